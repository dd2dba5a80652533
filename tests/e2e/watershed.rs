//! `hydro_watershed`.

use crate::support::*;

/// On UTM's central meridian, a cell of 10 m is this long on the ground.
const SIDE: f64 = 10.0 / 0.9996;

fn centre(column: u32, row: u32) -> [f64; 2] {
    [500_005.0 + 10.0 * f64::from(column), 4_999_995.0 - 10.0 * f64::from(row)]
}

/// A valley down column 30 that takes columns 20 to 40 from row 5 on. The ground beyond those falls away to the edges.
fn write_valley(space: &Space) {
    Grid::utm(61, 60).write(space, "valley.tif", |x, y| match (x.abs_diff(30) as f32, y as f32) {
        (across @ ..=10.0, down @ 5.0..) => 200.0 - down + 5.0 * across,
        (across, down @ 5.0..) => 251.0 - down - 20.0 * (across - 11.0),
        (_, down) => 100.0 * down - 50.0 - 0.5 * x as f32,
    });
}

fn delineate(server: &mut Server, outlets: Value, more: Value) -> Value {
    let call = json!({"uri": "valley.tif", "conditioning": "fill", "outlets": outlets, "overwrite": true});
    server.justified("hydro_watershed", &with(&call, more)).ok()
}

/// All of it flows along its row to column 10, and then south.
fn write_directions(space: &Space, name: &str, change: impl Fn(usize, usize) -> Option<u8>) {
    let code = |x: usize, y: usize| match (x, y) {
        (0, _) => 16,
        (20, _) | (1..10, 1..) => 1,
        (_, 0) => 64,
        (10, _) => 4,
        _ => 16,
    };
    Grid::utm(21, 40).nodata(255.0).write(space, name, |x, y| change(x, y).unwrap_or(code(x, y)));
}

fn follow(server: &mut Server, uri: &str, outlets: Value, more: Value) -> Value {
    server
        .call(
            "hydro_watershed",
            &with(&json!({"uri": uri, "uri_kind": "direction", "outlets": outlets, "overwrite": true}), more),
        )
        .ok()
}

#[test]
fn nested_watersheds_are_measured_whole_and_labelled_by_their_first_outlet() {
    let space = Space::new();
    write_directions(&space, "ways.tif", |_, _| None);
    Grid::utm(21, 40).write(&space, "heights.tif", |x, y| 200.0 - y as f32 + 5.0 * x.abs_diff(10) as f32);
    let mut server = space.serve();
    let outlets = json!([centre(10, 30), centre(10, 10), centre(10, 20), centre(10, 10)]);
    let result = follow(
        &mut server,
        "ways.tif",
        outlets.clone(),
        json!({"dem": {"uri": "heights.tif"}, "z_unit": "ft", "output": "labels.tif"}),
    );
    let rows = &result["watersheds"];
    assert_eq!(column(rows, "cell_count"), json!([570, 190, 380, 190]));
    assert_eq!(column(rows, "local_cell_count"), json!([190, 190, 190, 190]));
    assert_eq!(column(rows, "drains_to"), json!([null, 3, 1, 3]));
    assert_near(&column(rows, "area_m2"), [570.0, 190.0, 380.0, 190.0].map(|cells| cells * SIDE * SIDE), 0.01);
    assert_near(&column(rows, "longest_flow_path_m"), [38.0, 18.0, 28.0, 18.0].map(|steps| steps * SIDE), 1e-4);
    assert_near(&column(rows, "relief_m"), [74.0, 54.0, 64.0, 54.0].map(|feet| feet * 0.3048), 1e-9);
    assert_eq!(codes(&result["warnings"]), ["duplicate_outlets"]);
    let labels = space.cells("labels.tif").0;
    assert_eq!([0, 5, 15, 25, 35].map(|row| labels[row * 21 + 3]), [None, Some(2.0), Some(3.0), Some(1.0), None]);

    for (split, tops) in [(false, [1, 1, 1, 1]), (true, [21, 1, 11, 1])] {
        follow(&mut server, "ways.tif", outlets.clone(), json!({"output": "basins.gpkg", "split": split}));
        for ((feature, top), bottom) in ogr_features(&space, "basins.gpkg").iter().zip(tops).zip([31, 11, 21, 11]) {
            let [north, south] = [top, bottom].map(|row| 5_000_000.0 - 10.0 * f64::from(row));
            let ring = json!([
                [500_200.0, north],
                [500_010.0, north],
                [500_010.0, south],
                [500_200.0, south],
                [500_200.0, north]
            ]);
            assert_eq!(feature["geometry"]["coordinates"], json!([[ring]]));
        }
    }
}

#[test]
fn an_outlet_beside_its_stream_is_reported_and_snaps_to_the_nearest_cell_of_it() {
    let space = Space::new();
    write_valley(&space);
    let mut server = space.serve();
    let beside = delineate(&mut server, json!([centre(32, 40)]), json!({}));
    assert_eq!(
        (&beside["watersheds"][0]["off_stream"], &beside["watersheds"][0]["moved_m"]),
        (&json!(true), &json!(0.0))
    );
    assert_contains(warning(&beside, "outlet_off_stream"), "snap_distance: 22");
    for distance in [22, 100] {
        let snapped =
            delineate(&mut server, json!([centre(32, 40), centre(30, 30)]), json!({"snap_distance": distance}));
        assert_eq!(column(&snapped["watersheds"], "point"), json!([centre(30, 40), centre(30, 30)]));
        assert_near(&column(&snapped["watersheds"], "moved_m"), [2.0 * SIDE, 0.0], 1e-4);
        assert!(codes(&snapped["warnings"]).is_empty(), "{}", snapped["warnings"]);
    }
    warning(&delineate(&mut server, json!([centre(39, 40)]), json!({})), "tiny_watershed");
}

#[test]
fn a_watershed_that_meets_the_edge_or_a_void_is_truncated() {
    let space = Space::new();
    write_directions(&space, "whole.tif", |_, _| None);
    write_directions(&space, "edge.tif", |x, y| ((x, y) == (0, 15)).then_some(1));
    write_directions(&space, "void.tif", |x, y| ((x, y) == (1, 15)).then_some(255));
    let mut server = space.serve();
    for (uri, is_truncated) in [("whole.tif", false), ("edge.tif", true), ("void.tif", true)] {
        let result = follow(&mut server, uri, json!([centre(10, 10), centre(10, 30)]), json!({}));
        assert_eq!(column(&result["watersheds"], "truncated"), json!([false, is_truncated]), "{uri}");
        assert_eq!(codes(&result["warnings"]).contains(&"truncated_catchment"), is_truncated);
    }
}

#[test]
fn a_few_cycles_and_foreign_sinks_are_named() {
    let space = Space::new();
    write_directions(&space, "cycle.tif", |x, y| ((x, y) == (10, 21)).then_some(64));
    let mut server = space.serve();
    let call =
        json!({"uri": "cycle.tif", "uri_kind": "direction", "conditioning": "none", "outlets": [centre(10, 30)]});
    assert_contains(server.call("hydro_watershed", &call).fails("not_directions"), "2 cell(s)");
    Grid::utm(5, 5).write(&space, "pysheds.tif", |x, _| if x == 2 { -2i16 } else { 1 });
    warning(&follow(&mut server, "pysheds.tif", json!([centre(2, 2)]), json!({})), "sinks_assumed");
}

#[test]
fn outlets_come_from_any_crs_or_table_and_keep_their_attributes() {
    let space = Space::new();
    write_directions(&space, "ways.tif", |_, _| None);
    let [x, y] = centre(10, 10);
    space.write("gauges.csv", format!("outlet,name,x,y\n007,Mill,{x},{y}\n008,Sea,1,2\n009,Lost,,\n"));
    space.write("one.geojson", feature_collection(32633, &[json!({"type": "MultiPoint", "coordinates": [[x, y]]})]));
    space.run("ogr2ogr -t_srs EPSG:4326 degrees.geojson one.geojson");
    let degrees = ogr_features(&space, "degrees.geojson")[0]["geometry"]["coordinates"][0].take();
    let mut server = space.serve();
    for (outlets, crs) in [
        (json!("degrees.geojson"), None),
        (json!([degrees]), Some("EPSG:4326")),
        (json!(format!("[[{x}, {y}]]")), None),
        (json!([x, y]), None),
    ] {
        assert_eq!(
            follow(&mut server, "ways.tif", outlets, json!({"outlets_crs": crs}))["watersheds"][0]["cell_count"],
            190
        );
    }
    let table = follow(
        &mut server,
        "ways.tif",
        json!("gauges.csv"),
        json!({"outlets_crs": "EPSG:32633", "output": "gauged.gpkg"}),
    );
    assert_eq!(column(&table["watersheds"], "cell_count"), json!([190, 0, 0]));
    assert_eq!(table["watersheds"][1]["attributes"]["name"], "Sea");
    assert_contains(warning(&table, "outlet_without_data"), "number 2, 3");
    let first = ogr_features(&space, "gauged.gpkg")[0]["properties"].take();
    assert_eq!([&first["outlet"], &first["outlet_2"], &first["cell_count"]], [&json!("007"), &json!(1), &json!(190)]);

    space.write("zones.geojson", squares());
    let call = |outlets: Value, more: Value| {
        with(&json!({"uri": "ways.tif", "uri_kind": "direction", "outlets": outlets}), more)
    };
    for (arguments, code, part) in [
        (call(json!([degrees]), json!({})), "outside_extent", "outlets_crs"),
        (call(json!([[degrees[1], degrees[0]]]), json!({"outlets_crs": "EPSG:4326"})), "outside_extent", "swapped"),
        (call(json!([]), json!({})), "invalid_argument", "no outlets"),
        (call(json!("zones.geojson"), json!({})), "unsupported_geometry", "single point"),
        (call(json!("gauges.csv"), json!({})), "missing_crs", "outlets_crs"),
        (call(json!([[x, y]]), json!({"snap_distance": 0.002})), "invalid_argument", "in metres"),
        (call(json!("../outside/gauges.csv"), json!({})), "outside_workspace", "outside"),
    ] {
        assert_contains(server.call("hydro_watershed", &arguments).fails(code), part);
    }
}

#[test]
fn ragged_outlines_are_valid_and_equal_the_labels() {
    let space = Space::new();
    Grid::utm(90, 90).write(&space, "valley.tif", |x, y| (noise(x, y) * 9.0) as f32 + (x + y) as f32 / 30.0);
    let outlets: Value = (0..144).map(|index| json!(centre(5 + index % 12 * 7, 5 + index / 12 * 7))).collect();
    let mut server = space.serve();
    delineate(&mut server, outlets.clone(), json!({"output": "labels.tif"}));
    delineate(&mut server, outlets.clone(), json!({"output": "parts.geojson", "split": true}));
    assert_eq!(
        space.oracle("flow", &["outlines", "labels.tif", "parts.geojson"]),
        json!(vec![json!({"is_valid": true, "mismatch": 0.0}); 144])
    );

    let whole = delineate(&mut server, outlets, json!({"output": "whole.gpkg", "limit": 5, "offset": 140}));
    assert_eq!(
        (column(&whole["watersheds"], "outlet"), &whole["next_offset"]),
        (json!([141, 142, 143, 144]), &Value::Null)
    );
    let features = ogr_features(&space, "whole.gpkg");
    assert!(features.iter().filter(|feature| !feature["properties"]["drains_to"].is_null()).count() > 20);
    for feature in features {
        let rings = serde_json::from_value::<Vec<Vec<Vec<[f64; 2]>>>>(feature["geometry"]["coordinates"].clone())
            .unwrap()
            .concat();
        let area: f64 =
            rings.iter().flat_map(|ring| ring.windows(2)).map(|ends| ends[0][0] * (ends[1][1] - ends[0][1])).sum();
        assert_eq!(Some(area / 100.0), feature["properties"]["cell_count"].as_f64());
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn the_published_catchment_is_found_and_its_neighbour_is_no_plain_success() {
    let (space, expected) = (Space::new(), derived("hydrology"));
    let (mut server, directions, dem) =
        (space.serve_real_data(), real("raster/texas_flowdir.asc"), real("raster/texas_dem.tif"));
    let (outlet, cells) = (&expected["computed"]["outlet_cell_centre"], &expected["published"]["catchment_cells"]);
    let beside = json!([outlet[0].as_f64().unwrap() - 1.0 / 1200.0, outlet[1]]);
    let bare = follow(&mut server, &directions, json!([beside, outlet]), json!({}));
    assert_eq!(
        (column(&bare["watersheds"], "cell_count"), &bare["watersheds"][1]["area_m2"]),
        (json!([1, cells]), &Value::Null)
    );
    assert_eq!(column(&bare["watersheds"], "off_stream"), json!([true, false]));
    assert_contains(warning(&bare, "outlet_off_stream"), "Outlet 1 drains 1 cell");

    let placed = json!({"src_crs": "EPSG:4326", "snap_distance": 200, "output": "basin.geojson"});
    let snapped = follow(&mut server, &directions, json!([beside]), placed)["watersheds"][0].take();
    assert_eq!(&snapped["cell_count"], cells);
    // 3 seconds of longitude at 32.737 degrees on WGS 84.
    assert_near(&snapped["moved_m"], 78.108, 0.01);
    let geodesic = space.oracle("flow", &["areas", "basin.geojson"])[0].as_f64().unwrap();
    assert_near(&json!(snapped["area_m2"].as_f64().unwrap() / geodesic), 1.0, 1e-6);

    for conditioning in ["fill", "breach"] {
        let call = json!({"uri": dem, "conditioning": conditioning, "outlets": [outlet], "snap_distance": 200});
        let count = server.justified("hydro_watershed", &call).ok()["watersheds"][0]["cell_count"].as_u64().unwrap();
        assert!((11_300..11_550).contains(&count), "{count}");
    }
}
