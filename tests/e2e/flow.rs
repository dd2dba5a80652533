//! `hydro_flow`.

use crate::support::*;

/// Writes these products to `out/NAME.tif`.
fn arguments(uri: &str, conditioning: &str, products: &[&str], more: Value) -> Value {
    let outputs: Value = products.iter().map(|name| (*name, format!("out/{name}.tif"))).collect();
    with(&json!({"uri": uri, "conditioning": conditioning, "outputs": outputs, "overwrite": true}), more)
}

#[track_caller]
fn flow(server: &mut Server, uri: &str, conditioning: &str, products: &[&str], more: Value) -> Value {
    server.justified("hydro_flow", &arguments(uri, conditioning, products, more)).ok()
}

fn product(space: &Space, name: &str) -> Vec<f64> {
    space.cells(&format!("out/{name}.tif")).0.into_iter().map(|cell| cell.unwrap_or(f64::NAN)).collect()
}

/// It falls 1 m a cell to the south, and 5 m a cell towards column 10.
fn valley(x: usize, y: usize) -> f32 {
    200.0 - y as f32 + 5.0 * x.abs_diff(10) as f32
}

#[test]
fn a_high_flat_drains_through_its_one_notch_without_a_height_changing() {
    let space = Space::new();
    let height = |x: usize, y: usize| match (x, y) {
        (501, 250) => 3999f32,
        _ if [x, y].iter().any(|at| [0, 501].contains(at)) => 4010.0,
        _ => 4000.0,
    };
    Grid::utm(502, 502).write(&space, "flat.tif", height);
    let mut server = space.serve();
    for conditioning in ["fill", "breach", "none"] {
        let result =
            flow(&mut server, "flat.tif", conditioning, &["conditioned", "accumulation", "direction"], json!({}));
        assert_eq!((&result["sink_count"], &result["outlet_count"]), (&json!(0), &json!(1)));
        // The 250,000 of the flat, and the rim, which slopes into it.
        assert_eq!(product(&space, "accumulation")[250 * 502 + 501], 502.0 * 502.0);
        assert_eq!(space.cells("out/conditioned.tif").differences_from(&space.cells("flat.tif")), 0);
    }
    // Flow leaves the walls for the middle, where one that only sought the exit would run along them.
    let directions = product(&space, "direction");
    assert_eq!([directions[502 + 20], directions[500 * 502 + 20], directions[250 * 502 + 400]], [2.0, 128.0, 1.0]);
}

#[test]
fn directions_are_compass_codes_by_true_distance_on_any_grid() {
    let space = Space::new();
    let mut server = space.serve();
    let compass = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];
    for (power, (east, south)) in compass.into_iter().enumerate() {
        for [across, down] in [[1, 1], [1, -1], [-1, 1]] {
            let transform = [500_000.0, f64::from(10 * across), 0.0, 5_000_000.0, 0.0, f64::from(-10 * down)];
            Grid { transform, ..Grid::utm(3, 3) }
                .write(&space, "plane.tif", |x, y| 50 - east * across * x as i32 - south * down * y as i32);
            flow(&mut server, "plane.tif", "none", &["direction"], json!({}));
            assert_eq!(product(&space, "direction")[4], f64::from(1 << power));
        }
    }
    // At 70 degrees north a column is 38 m and a row 112 m, so 2 m down to the east beats 3 m down to the south.
    Grid::new((3, 3), "EPSG:4326", (10.0, 70.0), 0.001)
        .write(&space, "arctic.tif", |x, y| [20f32, 20.0, 20.0, 20.0, 10.0, 8.0, 20.0, 7.0, 20.0][y * 3 + x]);
    flow(&mut server, "arctic.tif", "none", &["direction"], json!({}));
    assert_eq!(product(&space, "direction")[4], 1.0);
}

#[test]
fn area_is_that_of_the_ground_in_degrees_and_in_web_mercator() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::new((1, 60), "+proj=longlat +R=6371000", (0.0, 60.0), 1.0)
        .write(&space, "strip.tif", |_, y| 100.0 - y as f32);
    flow(&mut server, "strip.tif", "fill", &["area"], json!({}));
    let zone = 6_371_000f64.powi(2) * 1f64.to_radians() * 60f64.to_radians().sin();
    assert_near(&json!(product(&space, "area")[59] / zone), 1.0, 1e-9);
    // 60 degrees north, where the ellipsoid makes a map metre 0.50126 m east and 0.50042 m north.
    Grid::new((21, 30), "EPSG:3857", (0.0, 8_399_738.0 + 150.0), 10.0).write(&space, "mercator.tif", valley);
    let result = flow(&mut server, "mercator.tif", "fill", &["area"], json!({}));
    assert_near(&json!(result["outputs"]["area"]["max"].as_f64().unwrap() / (630.0 * 5.0126 * 5.0042)), 1.0, 1e-4);
}

#[test]
fn a_dam_is_filled_behind_or_cut_through_within_limits() {
    let space = Space::new();
    // The dam's crest is at 186 m where the valley floor is at 180 and 179.
    Grid::utm(21, 30)
        .write(&space, "dam.tif", |x, y| if (20..22).contains(&y) { valley(x, y).max(186.0) } else { valley(x, y) });
    let mut server = space.serve();
    let mut changes =
        |conditioning: &str, more: Value| flow(&mut server, "dam.tif", conditioning, &["conditioned"], more);
    let filled = changes("fill", json!({}));
    let raised = &filled["conditioning"]["raised"];
    assert_eq!(
        (&raised["cell_count"], &raised["max_m"], &raised["max_at"]),
        (&json!(5), &json!(5.0), &json!([500_105.0, 4_999_805.0]))
    );
    assert_near(&raised["volume_m3"], (1.0 + 2.0 + 3.0 + 4.0 + 5.0) * 100.0 / 0.9996f64.powi(2), 0.01);
    assert!(codes(&filled["warnings"]).is_empty());

    let cut = changes("breach", json!({}))["conditioning"].take();
    assert_eq!([&cut["breach_count"], &cut["lowered"]["cell_count"], &cut["raised"]["cell_count"]], [1, 2, 0]);
    assert_eq!([19, 20, 21, 22].map(|row| product(&space, "conditioned")[row * 21 + 10]), [181.0, 181.0, 181.0, 178.0]);
    for (more, breaches) in [
        (json!({"max_breach_depth": 4.9}), 0),
        (json!({"max_breach_depth": 5}), 1),
        (json!({"max_breach_depth": 2, "z_unit": "ft"}), 1),
        (json!({"max_breach_length": 29}), 0),
        (json!({"max_breach_length": 31}), 1),
    ] {
        let changed = changes("breach", more.clone())["conditioning"].take();
        assert_eq!(
            [&changed["breach_count"], &changed["raised"]["cell_count"]],
            [breaches, 5 - 5 * breaches],
            "{more}"
        );
    }
    assert_contains(warning(&changes("none", json!({})), "undrained_cells"), "into 1 sink(s)");
}

#[test]
fn a_void_can_be_an_outlet_and_a_crater_is_heavy_to_fill() {
    let space = Space::new();
    let bowl = |x: usize, y: usize| (x as f32 - 20.0).hypot(y as f32 - 20.0);
    Grid::utm(41, 41).write(&space, "bowl.tif", bowl);
    Grid::utm(41, 41).nodata(-1.0).write(
        &space,
        "drain.tif",
        |x, y| if (x, y) == (20, 20) { -1.0 } else { bowl(x, y) },
    );
    let mut server = space.serve();
    assert_contains(
        warning(&flow(&mut server, "bowl.tif", "fill", &[], json!({})), "heavy_conditioning"),
        "up to 20 m",
    );
    let drained = flow(&mut server, "drain.tif", "fill", &["accumulation"], json!({"voids": "drain"}));
    assert_eq!(
        [&drained["conditioning"]["changed_count"], &drained["outlet_count"], &drained["valid_count"]],
        [0, 4, 1680]
    );
    assert_eq!(space.cells("out/accumulation.tif").hidden(), 1);
}

#[test]
fn heights_that_float32_would_merge_stay_apart() {
    let space = Space::new();
    Grid::utm(21, 30).write(&space, "fine.tif", |x, y| 4000.0 + f64::from(valley(x, y)) * 1e-7);
    scaled(Grid::utm(21, 30).write(&space, "depths.tif", |x, y| -valley(x, y) as i16), -0.1, 5.0);
    let mut server = space.serve();
    for (uri, last) in [("fine.tif", 4000.0 + 171e-7), ("depths.tif", 22.1)] {
        let result = flow(&mut server, uri, "fill", &["conditioned"], json!({}));
        assert_eq!(
            (&result["max_accumulation"], &result["main_outlet"]),
            (&json!(630), &json!([500_105.0, 4_999_705.0]))
        );
        assert_near(&result["outputs"]["conditioned"]["min"], last, 1e-10);
    }
}

#[test]
fn dinf_and_mfd_share_by_angle_and_by_slope() {
    let space = Space::new();
    // It falls to the south and a quarter as fast to the east.
    Grid::utm(9, 3).write(&space, "plane.tif", |x, y| 100.0 - x as f32 - 4.0 * y as f32);
    let mut server = space.serve();
    let mut second_row = |routing: &str| {
        let result = flow(&mut server, "plane.tif", "none", &["accumulation"], json!({"routing": routing}));
        assert_near(&result["outputs"]["accumulation"]["max"], 27.0, 1e-9);
        product(&space, "accumulation")
    };
    let to_the_corner = 0.25f64.atan() / 45f64.to_radians();
    assert_near(&json!(second_row("dinf")[9..11]), [2.0 - to_the_corner, 2.0], 1e-6);
    let [east, corner, south] = [1.0, 5.0 / 2f64.sqrt(), 4.0].map(|slope: f64| slope.powf(1.1));
    assert_near(&json!(second_row("mfd")[1]), 1.0 + east / (east + corner + south), 1e-6);
}

#[test]
fn streams_wetness_and_height_above_drainage_follow_from_a_valley() {
    let space = Space::new();
    Grid::utm(21, 30).write(&space, "valley.tif", valley);
    let mut server = space.serve();
    let result =
        flow(&mut server, "valley.tif", "fill", &["streams", "twi", "hand", "direction"], json!({"stream_cells": 21}));
    assert_eq!(
        [&result["streams"]["cell_count"], &result["streams"]["link_count"], &result["streams"]["max_order"]],
        [30, 1, 1]
    );
    assert_near(&result["streams"]["length_m"], 295.0 / 0.9996, 1e-3);
    let (side, hand, twi) = (10.0 / 0.9996f64, product(&space, "hand"), product(&space, "twi"));
    assert_eq!(hand[21 * 7..][..21], Vec::from_iter((0..21).map(|x: usize| 5.0 * x.abs_diff(10) as f64)));
    // Four cells drain through the first, which falls 5 m to the next; 168 through the second, which falls 1 m.
    assert_near(
        &json!([twi[21 * 7 + 3], twi[21 * 7 + 10]]),
        [(4.0 * side * side / 5.0).ln(), (168.0 * side * side).ln()],
        1e-5,
    );

    std::fs::rename(space.path("out/direction.tif"), space.path("given.tif")).unwrap();
    let given = json!({"uri_kind": "direction", "dem": {"uri": "valley.tif"}, "stream_area": 2050});
    server.call("hydro_flow", &arguments("given.tif", "none", &["hand", "twi"], given)).ok();
    assert_eq!((product(&space, "hand"), product(&space, "twi")), (hand, twi));
    let dry = flow(&mut server, "valley.tif", "fill", &["hand"], json!({"stream_cells": 631}));
    assert_eq!(codes(&dry["warnings"]), ["no_streams", "no_stream_reached", "empty_output"]);
}

#[test]
fn stream_lines_join_end_to_start_and_rise_in_order() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(90, 70).write(&space, "rough.tif", |x, y| (noise(x, y) * 3.0) as f32 + (x + y) as f32 / 5.0);
    let outputs = json!({"streams": "streams.gpkg", "accumulation": "counts.tif"});
    let result = flow(&mut server, "rough.tif", "breach", &[], json!({"outputs": outputs, "stream_cells": 20}));
    let links = ogr_features(&space, "streams.gpkg");
    assert!(
        links.len() > 20
            && result["streams"]["link_count"] == links.len()
            && result["streams"]["max_order"].as_u64() > Some(2)
    );
    let number = |link: &Value, name: &str| link["properties"][name].as_f64().unwrap();
    for link in &links {
        let above: Vec<_> =
            links.iter().filter(|other| other["properties"]["to_link"] == link["properties"]["link"]).collect();
        let highest = above.iter().map(|other| number(other, "strahler")).fold(0.0, f64::max);
        let rises = above.iter().filter(|other| number(other, "strahler") == highest).count() != 1;
        assert_eq!(number(link, "strahler"), highest + f64::from(u8::from(rises)));
        assert!(
            above.len() != 1
                && above.iter().map(|other| number(other, "area_m2")).sum::<f64>() < number(link, "area_m2")
        );
        for other in above {
            assert_eq!(
                other["geometry"]["coordinates"].as_array().unwrap().last(),
                Some(&link["geometry"]["coordinates"][0])
            );
        }
    }
    let paths = links
        .iter()
        .map(|link| serde_json::from_value::<Vec<[f64; 2]>>(link["geometry"]["coordinates"].clone()).unwrap());
    let on_map: f64 = paths
        .map(|path| path.windows(2).map(|ends| (ends[1][0] - ends[0][0]).hypot(ends[1][1] - ends[0][1])).sum::<f64>())
        .sum();
    let total: f64 = links.iter().map(|link| number(link, "length_m")).sum();
    assert_near(&result["streams"]["length_m"], total, 1e-6);
    assert_near(&json!(on_map / total), 0.9996, 1e-6);
}

#[test]
fn a_burned_stream_takes_the_flow_and_leaves_hand_to_the_ground() {
    let space = Space::new();
    Grid::utm(21, 30).write(&space, "plain.tif", |x, y| 100.0 - y as f32 / 4.0 + x as f32 / 128.0);
    let line =
        |coordinates: Value| feature_collection(32633, &[json!({"type": "LineString", "coordinates": coordinates})]);
    space.write("river.geojson", line(json!([[500_005, 4_999_995], [500_205, 4_999_795], [500_205, 4_999_600]])));
    space.write("far.geojson", line(json!([[400_000, 4_999_995], [400_205, 4_999_795]])));
    space.run("ogr2ogr -t_srs EPSG:4326 river.gpkg river.geojson");
    let mut server = space.serve();
    let burn = |uri: &str| json!({"burn": {"uri": uri, "depth": 8}, "stream_cells": 40});
    flow(&mut server, "plain.tif", "fill", &["accumulation"], json!({}));
    assert_eq!(product(&space, "accumulation")[28 * 21 + 20], 29.0);
    let burned = flow(&mut server, "plain.tif", "fill", &["conditioned", "accumulation", "hand"], burn("river.gpkg"));
    // Its 29 cells so far, the 210 north of its diagonal, and the 20 + 20 + 7 beside it on its other bank.
    assert_eq!(
        (&burned["conditioning"]["burned_count"], product(&space, "accumulation")[28 * 21 + 20]),
        (&json!(30), 286.0)
    );
    assert_eq!(product(&space, "conditioned")[..2], [92.0, 100.0 + 1.0 / 128.0]);
    // No cell stands 8 m above any other.
    assert!(burned["outputs"]["hand"]["max"].as_f64() < Some(7.5));
    server.justified("hydro_flow", &arguments("plain.tif", "fill", &["hand"], burn("far.geojson"))).fails("no_overlap");
    server
        .call("hydro_flow", &arguments("plain.tif", "fill", &["hand"], burn("sites.geojson")))
        .fails("unsupported_geometry");
}

#[test]
fn calls_that_cannot_work_are_refused_before_the_gate() {
    let space = Space::new();
    Grid { crs: "", ..Grid::utm(21, 30) }.write(&space, "bare.tif", valley);
    Grid::utm(9, 9).write(&space, "circles.tif", |x, _| [1u8, 16][x % 2]);
    Grid::utm(9, 9).nodata(0.0).write(&space, "empty.tif", |_, _| 0f32);
    space.write("huge.vrt", r#"<VRTDataset rasterXSize="90000" rasterYSize="90000"><GeoTransform>0,1,0,0,0,-1</GeoTransform><VRTRasterBand dataType="Float32"/></VRTDataset>"#);
    let mut server = space.serve();
    let directions = json!({"uri_kind": "direction"});
    for (uri, conditioning, products, more, code, part) in [
        ("dem.tif", "fill", &[][..], json!({"conditioning": null}), "invalid_argument", "fill, breach or none"),
        ("dem.tif", "fill", &[], json!({"max_breach_depth": 3}), "invalid_argument", "are for conditioning: breach"),
        ("dem.tif", "breach", &[], json!({"max_breach_length": 2}), "invalid_argument", "in metres"),
        ("dem.tif", "fill", &[], json!({"stream_cells": 2}), "invalid_argument", "streams and hand"),
        (
            "dem.tif",
            "fill",
            &[],
            json!({"outputs": {"acumulation": "a.tif"}}),
            "invalid_argument",
            "Did you mean accumulation?",
        ),
        ("dem.tif", "fill", &[], json!({"outputs": {"area": "a.png"}}), "unsupported_format", "float64"),
        ("dem.tif", "fill", &[], json!({"outputs": {"streams": "a.doc"}}), "unsupported_format", ".gpkg"),
        ("bare.tif", "fill", &["area"], json!({}), "missing_crs", "src_crs"),
        ("dem.tif", "none", &[], directions.clone(), "not_directions", "leave uri_kind out"),
        ("circles.tif", "none", &[], directions.clone(), "not_directions", "flow in circles"),
        ("circles.tif", "fill", &[], directions.clone(), "invalid_argument", "cannot be conditioned"),
        ("circles.tif", "none", &["hand"], directions.clone(), "invalid_argument", "Pass dem"),
        (
            "huge.vrt",
            "breach",
            &[],
            json!({}),
            "limit_exceeded",
            "12 bytes a cell, and a plugin has 2048 MiB, so the most that fits is 13296 x 13296",
        ),
        ("huge.vrt", "fill", &["accumulation"], json!({}), "limit_exceeded", "more than 4000000000 cells"),
    ] {
        assert_contains(server.call("hydro_flow", &arguments(uri, conditioning, products, more)).fails(code), part);
    }
    server.justified("hydro_flow", &arguments("empty.tif", "fill", &[], json!({}))).fails("no_data");
    let bare = flow(&mut server, "bare.tif", "fill", &["accumulation"], json!({}));
    assert_eq!((&bare["max_accumulation"], codes(&bare["warnings"])), (&json!(630), vec!["missing_crs"]));
}

#[test]
fn the_largest_grid_that_is_said_to_fit_does() {
    let space = Space::new();
    let mut server = space.serve_with(&["--plugin-memory", "48"]);
    let everything = ["conditioned", "accumulation", "area", "streams", "twi", "hand"];
    Grid::utm(1500, 1500).write(&space, "large.tif", |_, _| 1f32);
    for (conditioning, products, routing) in [("breach", &[][..], "d8"), ("fill", &everything[..], "mfd")] {
        let call = |uri: &str| arguments(uri, conditioning, products, json!({"routing": routing}));
        let refusal = server.call("hydro_flow", &call("large.tif"));
        let side = refusal
            .fails("limit_exceeded")
            .split("fits is ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        Grid::utm(side, side).write(&space, "rough.tif", |x, y| noise(x, y) as f32);
        assert_eq!(server.justified("hydro_flow", &call("rough.tif")).ok()["valid_count"], side * side);
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_dems_fill_and_drain_as_in_pyflwdir() {
    let space = Space::new();
    let (mut server, mut paths, mut expected) = (space.serve_real_data(), vec!["filled".to_owned()], Vec::new());
    for name in ["texas_dem", "kentucky_dem_feet", "mongon_dem", "sao_miguel_dem", "nz_elev"] {
        let (dem, ours) = (real(&format!("raster/{name}.tif")), format!("{name}.tif"));
        let result = flow(&mut server, &dem, "fill", &[], json!({"outputs": {"conditioned": ours}, "voids": "drain"}));
        expected.push(json!({"differences": 0, "raised": result["conditioning"]["changed_count"]}));
        paths.extend([dem, ours]);
    }
    assert_eq!(space.oracle("flow", &paths.iter().map(String::as_str).collect::<Vec<_>>()), json!(expected));
    let products = ["conditioned", "direction", "accumulation", "streams", "hand"];
    flow(&mut server, &real("raster/sao_miguel_dem.tif"), "fill", &products, json!({"stream_cells": 10}));
    assert_eq!(
        space.oracle("flow", &["network", "out"]),
        json!([{"is_valid": true, "accumulation": 0, "strahler": 0, "hand": 0}])
    );
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_directions_accumulate_as_expected() {
    let (space, expected) = (Space::new(), derived("hydrology")["computed"].take());
    let call =
        arguments(&real("raster/texas_flowdir.asc"), "none", &["accumulation"], json!({"uri_kind": "direction"}));
    let (result, counts) = (space.serve_real_data().call("hydro_flow", &call).ok(), product(&space, "accumulation"));
    let at = |row: u64, column: u64| counts[(row * 367 + column) as usize] as u64;
    let [row, column] = [0, 1].map(|axis| expected["max_accumulation_row_col"][axis].as_u64().unwrap());
    assert_eq!([&result["max_accumulation"], &json!(at(row, column))], [&expected["max_accumulation"]; 2]);
    assert_eq!(
        json!([100, 101, 102].map(|row| [228, 229, 230].map(|column| at(row, column)))),
        expected["accumulation_rows_100_102_cols_228_230"]
    );
}

#[test]
fn tiles_of_any_size_give_the_cells_of_the_whole_grid() {
    const PRODUCTS: [&str; 4] = ["conditioned", "direction", "accumulation", "area"];
    let space = Space::new();
    let rough = |x: usize, y: usize| {
        0.2 * x as f64 + 9.0 * (x as f64 / 11.0).sin() * (y as f64 / 7.0).cos() + 4.0 * noise(x, y)
    };
    let grid = Grid::utm(83, 61).nodata(-99.0);
    let is_void = |x: usize, y: usize| noise(x / 3 + 500, y / 3) < 0.06;
    grid.write(&space, "rough.tif", |x, y| rough(x, y) as f32);
    grid.write(&space, "terraced.tif", |x, y| (rough(x, y) / 6.0).round() as i16);
    grid.write(&space, "voids.tif", |x, y| if is_void(x, y) { -99.0 } else { (rough(x, y) / 2.0).round() });
    Grid::new((70, 50), "EPSG:4326", (10.0, 70.0), 0.01)
        .write(&space, "degrees.tif", |x, y| rough(x, y).round() as f32);
    let mut whole = space.serve();
    let mut tiled = ["4", "7", "32"].map(|side| space.serve_with(&["--block-size", side]));
    for uri in ["rough.tif", "terraced.tif", "voids.tif", "degrees.tif"] {
        for conditioning in ["fill", "none"] {
            // Streams are only found on the whole grid.
            let all = [&PRODUCTS[..], &["streams"]].concat();
            let said = flow(&mut whole, uri, conditioning, &all, json!({"stream_cells": 50}));
            let expected = PRODUCTS.map(|name| space.cells(&format!("out/{name}.tif")));
            for server in &mut tiled {
                let result = flow(server, uri, conditioning, &PRODUCTS, json!({}));
                let differences = PRODUCTS.iter().zip(&expected).map(|(name, cells)| {
                    let is_near = |(a, b): &(&Option<f64>, Option<f64>)| {
                        a.zip(*b).map_or(*a == b, |(a, b)| (a - b).abs() <= 1e-7 * a.abs())
                    };
                    cells.0.iter().zip(space.cells(&format!("out/{name}.tif")).0).filter(|pair| !is_near(pair)).count()
                });
                assert_eq!(Vec::from_iter(differences), [0; 4], "{uri} {conditioning}");
                for name in ["sink_count", "outlet_count", "valid_count", "main_outlet", "max_accumulation"] {
                    assert_eq!(result[name], said[name], "{name} of {uri} {conditioning}");
                }
            }
        }
    }
}
