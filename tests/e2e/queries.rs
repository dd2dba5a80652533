//! `raster_query`, `vector_query`, their handles, and the `spatial_query` domain.

use crate::support::*;

/// 100 x 100 cells of 10 m from (500000, 5000000), each holding 1000 · row + column.
fn numbered(space: &Space) {
    Grid::utm(100, 100).write(space, "numbers.tif", |x, y| (y * 1000 + x) as i32);
}

fn handle(result: &Value) -> &str {
    result["query"]["uri"].as_str().unwrap()
}

fn polygon(corners: &[[f64; 2]]) -> Value {
    json!({"type": "Polygon", "coordinates": [corners.iter().chain(&corners[..1]).collect::<Vec<_>>()]})
}

fn row_numbers(result: &Value) -> Vec<u64> {
    let mut numbers: Vec<_> =
        result["rows"].as_array().unwrap().iter().map(|row| row["row"].as_u64().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn an_overhanging_box_gives_the_overlap_in_its_place_and_a_disjoint_one_both_extents() {
    let space = Space::new();
    numbered(&space);
    let mut server = space.serve();
    let result = server
        .call(
            "raster_query",
            &io("numbers.tif", "out.tif", json!({"geometry": [499_900, 4_999_975, 500_031, 5_000_200]})),
        )
        .ok();
    assert_eq!((&result["width"], &result["height"]), (&json!(4), &json!(3)));
    assert_near(&space.gdalinfo("out.tif")["geoTransform"], Grid::utm(1, 1).transform, 0.0);
    assert_eq!(
        Cells::read(space.path("out.tif"), 1).valid(),
        [0, 1, 2, 3, 1000, 1001, 1002, 1003, 2000, 2001, 2002, 2003].map(f64::from)
    );
    assert_eq!(
        (&result["summary"][0]["mean"], &result["rows"][5]),
        (&json!(1001.5), &json!({"x": 500_015.0, "y": 4_999_985.0, "values": [1001.0]}))
    );

    for geometry in [json!([600_000, 4_999_000, 600_100, 4_999_100]), json!([501_000, 4_999_000, 501_100, 4_999_100])] {
        let reply = server.call("raster_query", &json!({"uri": "numbers.tif", "geometry": geometry}));
        assert_contains(reply.fails("outside_extent"), "[500000.0, 4999000.0, 501000.0, 5000000.0]");
        assert_contains(reply.text(), &format!("[{}.0, 4999000.0", geometry[0]));
    }
}

#[test]
fn a_polygon_masks_as_gdalwarps_cutline_does_in_any_crs() {
    let space = Space::new();
    numbered(&space);
    let triangle = polygon(&[[500_103.0, 4_999_107.0], [500_802.0, 4_999_211.0], [500_309.0, 4_999_903.0]]);
    space.write("triangle.geojson", feature_collection(32633, std::slice::from_ref(&triangle)));
    space.run("gdalwarp -q -cutline triangle.geojson -dstnodata -1 numbers.tif expected.tif");
    let (mut server, expected) = (space.serve(), Cells::read(space.path("expected.tif"), 1).valid());
    let in_degrees = ogr_features(&space, "-t_srs EPSG:4326 triangle.geojson").remove(0);
    for place in
        [json!({"geometry": triangle}), json!({"geometry": in_degrees.to_string(), "geometry_crs": "EPSG:4326"})]
    {
        let result = server.call("raster_query", &io("numbers.tif", "out.tif", place)).ok();
        let cells = Cells::read(space.path("out.tif"), 1).valid();
        // An edge that is straight in degrees passes a few centres on their other side.
        assert!(
            cells.iter().filter(|cell| !expected.contains(cell)).count() + expected.len().abs_diff(cells.len())
                <= usize::from(result["metadata"]["geometry"] != triangle) * 6
        );
        assert_eq!(
            (&result["cell_count"], &server.stats(handle(&result))["valid_count"]),
            (&json!(cells.len()), &json!(cells.len()))
        );
        assert_near(&result["summary"][0]["mean"], cells.iter().sum::<f64>() / cells.len() as f64, 1e-6);
    }
}

#[test]
fn points_lines_and_specks_take_the_cells_that_they_touch() {
    let space = Space::new();
    numbered(&space);
    let mut server = space.serve();
    for (geometry, values) in [
        (json!({"type": "Point", "coordinates": [500_025, 4_999_965]}), vec![3002]),
        (json!([501_000, 4_999_000]), vec![99_099]),
        (
            json!({"type": "LineString", "coordinates": [[500_005, 4_999_995], [500_025, 4_999_995], [500_025, 4_999_985]]}),
            vec![0, 1, 2, 1002],
        ),
        (json!({"type": "MultiPoint", "coordinates": [[500_015, 4_999_985], [500_100, 4_999_950]]}), vec![1001, 5010]),
        (json!({"type": "MultiPoint", "coordinates": [[500_000, 5_000_000], [501_000, 4_999_000]]}), vec![0, 99_099]),
        (
            json!({"type": "LineString", "coordinates": [[500_010, 4_999_990], [500_020, 4_999_990], [500_020, 4_999_980]]}),
            vec![1001, 1002, 2002],
        ),
        (square(500_009.0, 4_999_991.0, 2.0), vec![0, 1]),
    ] {
        let rows =
            server.call("raster_query", &json!({"uri": "numbers.tif", "geometry": geometry})).ok()["rows"].take();
        assert_eq!(
            rows.as_array().unwrap().iter().map(|row| row["values"][0].as_f64().unwrap() as i32).collect::<Vec<_>>(),
            values
        );
    }
}

#[test]
fn longitudes_are_matched_across_a_grids_seam() {
    let space = Space::new();
    Grid::new((360, 10), "EPSG:4326", (0.0, 10.0), 1.0).write(&space, "pacific.tif", |x, _| x as f32);
    Grid::new((360, 10), "EPSG:4326", (-180.0, 10.0), 1.0).write(&space, "atlantic.tif", |x, _| x as f32 - 180.0);
    let mut server = space.serve();
    for (uri, [west, east], bounds, cells) in [
        ("pacific.tif", [-3, -1], [357, 359], vec![357.0, 358.0]),
        ("pacific.tif", [-2, 1], [-2, 1], vec![358.0, 359.0, 0.0]),
        ("atlantic.tif", [178, -179], [178, 181], vec![178.0, 179.0, -180.0]),
    ] {
        let result = server.call("raster_query", &io(uri, "out.tif", json!({"geometry": [west, 4, east, 5]}))).ok();
        assert_near(&result["bounds"], [bounds[0], 4, bounds[1], 5], 0.0);
        assert_eq!(Cells::read(space.path("out.tif"), 1).valid(), cells);
    }
}

#[test]
fn classes_keep_their_colours_and_are_counted() {
    let space = Space::new();
    let mut server = space.serve();
    let bounds = server.call("raster_info", &json!({"uri": "landcover.tif"})).ok()["bounds"].take();
    let result = server.call("raster_query", &io("landcover.tif", "out.tif", json!({"geometry": bounds}))).ok();
    let (class, cells) = (&result["summary"][0]["classes"][0], Cells::read(space.path("landcover.tif"), 1).valid());
    assert_eq!(class["count"], cells.iter().filter(|cell| class["value"].as_f64() == Some(**cell)).count());
    let [before, after] = ["landcover.tif", "out.tif"].map(|name| space.gdalinfo(name)["bands"][0].take());
    assert_eq!(
        (&after["colorTable"], &class["name"]),
        (&before["colorTable"], &before["categories"][class["value"].as_u64().unwrap() as usize])
    );
}

#[test]
fn a_triangle_selects_the_squares_that_it_touches() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let mut server = space.serve();
    // Its long side is x + y = 950 m, so a square is touched if its near corner lies below that.
    let triangle = polygon(&[[500_010.0, 5_000_010.0], [500_940.0, 5_000_010.0], [500_010.0, 5_000_940.0]]);
    let expected: Vec<u64> = (0..100).filter(|row| row % 10 + row / 10 <= 9).collect();
    for uri in ["squares.geojson", "squares.gpkg", "squares.fgb", "squares.shp"] {
        if uri != "squares.geojson" {
            space.run(&format!("ogr2ogr {uri} squares.geojson"));
        }
        let result = server.call("vector_query", &json!({"uri": uri, "geometry": triangle, "limit": 100})).ok();
        assert_eq!((row_numbers(&result), &result["warnings"]), (expected.clone(), &json!([])));
        assert_eq!(result["summary"][0]["sum"], expected.iter().sum::<u64>() as f64);
    }
    // 15 E, 45.1535 N is (500000, 5000002.5).
    let point = json!({"uri": "squares.gpkg", "geometry": {"type": "Point", "coordinates": [15.002, 45.1535]}, "geometry_crs": "EPSG:4326"});
    assert_eq!(row_numbers(&server.call("vector_query", &point).ok()), [1]);
}

#[test]
fn where_means_the_same_in_every_format_and_may_use_a_column_that_is_not_returned() {
    let space = Space::new();
    space.write("towns.csv", "name,pop,lon,lat\nAby,10,1,1\nO'Fallon,200,2,2\nZug,3000,3,3\nNil,,4,4\n");
    let mut server = space.serve();
    for uri in ["t.shp", "t.gpkg", "t.geojson", "t.xlsx"] {
        server.call("vector_convert", &io("towns.csv", uri, json!({}))).ok();
        for (condition, names) in [
            ("pop > 100", vec!["O'Fallon", "Zug"]),
            ("name = 'O''Fallon'", vec!["O'Fallon"]),
            ("\"pop\" IS NULL OR name LIKE 'A%'", vec!["Aby", "Nil"]),
        ] {
            let rows =
                server.rows(json!({"uri": uri, "geometry": [0, 0, 9, 9], "where": condition, "attributes": ["NAME"]}));
            assert_eq!(rows.iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>(), names, "{uri}");
            assert!(rows[0].get("pop").is_none());
        }
        assert_contains(
            server.call("vector_query", &json!({"uri": uri, "where": "\"pup\" > 1"})).fails("invalid_argument"),
            "name, pop",
        );
        server.call("vector_query", &json!({"uri": uri, "attributes": ["nmae"]})).fails("unknown_field");
    }
}

#[test]
fn repeated_ids_zoned_times_and_nulls_are_handled() {
    let space = Space::new();
    let feature = |n: Value, t: &str| json!({"type": "Feature", "properties": {"id": 7, "n": n, "N": "x", "t": t}, "geometry": null});
    let features = [feature(json!(1), "2024-03-01T05:00:00+09:00"), feature(json!(null), "2024-02-29T21:30:00Z")];
    space.write("odd.geojson", json!({"type": "FeatureCollection", "features": features}).to_string());
    let mut server = space.serve();
    let all = server.call("vector_query", &io("odd.geojson", "out.geojson", json!({}))).ok();
    assert_eq!(all["summary"][3]["min"], "2024-03-01T05:00:00+09:00");
    let written: Value = serde_json::from_slice(&space.read("out.geojson")).unwrap();
    assert_eq!(written["features"][0]["properties"], features[0]["properties"]);
    assert_eq!(server.rows(json!({"uri": "odd.geojson", "where": "t < '2024-02-29T21:00:00Z'"}))[0]["n"], 1);
    assert_eq!(server.rows(json!({"uri": "odd.geojson", "where": "t < '2024-02-29T23:00:00+02:00'"})).len(), 1);
    let negated = server.call("vector_query", &json!({"uri": "odd.geojson", "where": "NOT (n = 1)"})).ok();
    assert_eq!(negated["feature_count"], 0, "NOT of a null is unknown");
}

#[test]
fn pages_cover_every_row_once_while_the_output_holds_them_all() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let mut server = Server::start(space.command().env("GDAL_MCP_QUERY_MAX_RESULTS", "2"));
    let first =
        server.call("vector_query", &io("squares.geojson", "out.shp", json!({"where": "row >= 50", "limit": 7}))).ok();
    assert_eq!(ogr_features(&space, "out.shp").len(), 50);
    let (mut seen, mut offset) = (row_numbers(&first), first["next_offset"].clone());
    while !offset.is_null() {
        let mut page = server.call("vector_query", &json!({"uri": handle(&first), "limit": 7, "offset": offset})).ok();
        seen.extend(row_numbers(&page));
        offset = page["next_offset"].take();
    }
    assert_eq!(seen, Vec::from_iter(50..100));
}

#[test]
fn a_handle_serves_every_tool_and_outlives_a_restart_until_it_expires() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let start =
        || Server::start(space.command().env("GDAL_MCP_QUERY_MAX_RESULTS", "4").env("GDAL_MCP_QUERY_TTL_SECONDS", "1"));
    let mut server = start();
    let cells = server.call("raster_query", &json!({"uri": "dem.tif", "geometry": [10.4, 46.88, 10.42, 46.9]})).ok();
    let features = server.call("vector_query", &json!({"uri": "squares.geojson", "where": "row < 3"})).ok();
    let time = |name: &str| chrono::DateTime::parse_from_rfc3339(cells["metadata"][name].as_str().unwrap()).unwrap();
    assert_eq!((time("expires_at") - time("created_at")).num_seconds(), 60);

    let mut server = start();
    let (raster, vector) = (handle(&cells), handle(&features));
    assert_eq!(server.call("raster_info", &json!({"uri": raster})).ok()["width"], 20);
    assert_eq!(server.call("raster_convert", &io(raster, "out.asc", json!({}))).ok()["height"], 20);
    server.justified("raster_reproject", &warp(raster, "EPSG:32632", "cubic")).ok();
    for (tool, arguments) in [
        ("vector_convert", io(vector, "out.csv", json!({}))),
        ("vector_reproject", io(vector, "out.gpkg", json!({"dst_crs": "EPSG:4326"}))),
        ("vector_buffer", io(vector, "out.gpkg", json!({"distance": 5}))),
        ("vector_simplify", io(vector, "out.gpkg", json!({"tolerance": 5}))),
        ("vector_clip", io("squares.geojson", "out.gpkg", json!({"mask": vector}))),
        ("vector_info", json!({"uri": vector})),
    ] {
        assert_eq!(server.justified(tool, &arguments).ok()["feature_count"], 3, "{tool}");
    }

    let record = format!(".preflight/queries/{}/handle.json", features["metadata"]["id"].as_str().unwrap());
    let stored: Value = serde_json::from_slice(&space.read(&record)).unwrap();
    assert_eq!(stored["version"], 1);
    space.write(&record, with(&stored, json!({"expires_at": "2020-01-01T00:00:00Z"})).to_string());
    assert_contains(server.call("vector_info", &json!({"uri": vector})).fails("not_found"), "expired");
    (0..4).for_each(|_| drop(server.call("vector_query", &json!({"uri": "sites.geojson"})).ok()));
    server.call("raster_info", &json!({"uri": raster})).fails("not_found");
    assert_eq!(space.files(".preflight/queries").len(), 8);
}

#[test]
fn swapped_axes_and_another_crs_are_hazards_and_look_alikes_are_not() {
    let space = Space::new();
    numbered(&space);
    Grid::new((40, 40), "EPSG:3857", (-2e7, 2e7), 1e6).write(&space, "world.tif", |x, _| x as u8);
    Grid::new((36, 18), "EPSG:4326", (-180.0, 90.0), 10.0).write(&space, "globe.tif", |x, _| x as u8);
    Grid::new((50, 50), "EPSG:32633", (0.0, 500.0), 10.0).write(&space, "origin.tif", |x, _| x as u8);
    let mut server = space.serve();
    let mut ask = |uri: &str, geometry: Value, crs: Option<&str>| {
        server.call("raster_query", &json!({"uri": uri, "geometry": geometry, "geometry_crs": crs}))
    };
    for (uri, geometry, crs, hazard) in [
        ("dem.tif", json!([46.8, 10.4, 46.9, 10.5]), None, "axes_swapped"),
        ("globe.tif", json!([30, 100, 40, 120]), None, "axes_swapped"),
        ("dem.tif", json!([10.5, 46.8, 10.4, 46.9]), None, "axes_swapped"),
        ("numbers.tif", json!([45.14, 15.0, 45.16, 15.01]), Some("EPSG:4326"), "axes_swapped"),
        ("numbers.tif", json!([15.0, 45.14, 15.01, 45.16]), None, "extent_in_other_crs"),
        ("world.tif", json!([10, 50, 11, 51]), None, "extent_in_other_crs"),
        ("dem.tif", json!([607_000, 5_185_000, 608_000, 5_186_000]), None, "extent_in_other_crs"),
    ] {
        assert_eq!(ask(uri, geometry, crs).hazards(), [hazard], "{uri}");
    }
    for (uri, geometry, crs) in [
        ("globe.tif", json!([50, 10, 51, 11]), None),
        ("globe.tif", json!([-200, -100, 200, 100]), None),
        ("origin.tif", json!([0, 0, 50, 50]), None),
        ("world.tif", json!([10, 50, 11, 51]), Some("EPSG:3857")),
        ("numbers.tif", json!([-180, -90, 180, 90]), Some("EPSG:4326")),
        ("dem.tif", json!([607_000, 5_185_000, 608_000, 5_186_000]), Some("EPSG:32632")),
    ] {
        assert!(ask(uri, geometry, crs).ok()["cell_count"].as_u64() > Some(0), "{uri}");
    }
    let elsewhere = server.call("vector_query", &json!({"uri": "sites.geojson", "geometry": [20, 20, 21, 21]})).ok();
    assert_eq!((&elsewhere["feature_count"], codes(&elsewhere["warnings"])), (&json!(0), vec!["outside_extent"]));
    let clip = server.call("vector_clip", &io("sites.geojson", "out.gpkg", json!({"bounds": [46, 10, 47, 11]})));
    assert_eq!((clip.hazards(), clip.better()), (vec!["axes_swapped"], vec!["[10.0, 46.0, 11.0, 47.0]"]));
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn sea_temperature_is_found_west_of_the_antimeridian() {
    let space = Space::new();
    let query = json!({"uri": real("raster/sst_lon_0_360.nc"), "variable": "sst", "geometry": [-169, 10, -149, 30]});
    let band = space.serve_real_data().call("raster_query", &query).ok()["summary"][0].take();
    assert_eq!(band["valid_count"], 100);
    // NumPy, with weights of the cosine of latitude.
    assert_near(&band["scaled"]["mean"], 24.963, 1e-3);
}
