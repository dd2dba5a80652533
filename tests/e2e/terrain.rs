//! `raster_terrain`.

use crate::support::*;

const TOOL: &str = "raster_terrain";

fn derive(server: &mut Server, uri: &str, product: &str, more: Value) -> Value {
    server.call(TOOL, &io(uri, "out.tif", with(&json!({"product": product}), more))).ok()
}

#[track_caller]
fn assert_all(result: &Value, expected: f64, tolerance: f64) {
    assert_near(&json!([result["min"], result["max"]]), [expected; 2], tolerance);
}

/// Away from edges and holes, where gdaldem gives nothing.
fn compare_with_gdaldem(space: &Space, server: &mut Server, dem: &str, scale: f64) {
    let slack = (scale - 1.0).abs() + 1e-5;
    for (product, more, command, tolerance) in [
        ("slope", json!({}), "slope", 30.0 * slack + 1e-3),
        ("slope", json!({"unit": "percent"}), "slope -p", 200.0 * slack + 1e-3),
        ("aspect", json!({}), "aspect", 0.05),
        ("hillshade", json!({"azimuth": 100, "altitude": 30}), "hillshade -az 100 -alt 30", 1.0),
        ("tpi", json!({}), "TPI", 1e-3),
        ("tri", json!({}), "TRI -alg Riley", 1e-3),
        ("roughness", json!({}), "roughness", 1e-3),
    ] {
        derive(server, dem, product, more);
        space.run(&format!("gdaldem {command} -q {dem} theirs.tif"));
        let (ours, theirs) = (space.cells("out.tif"), space.cells("theirs.tif"));
        let gap = |(ours, theirs): (&Option<f64>, &Option<f64>)| theirs.map(|theirs| (ours.unwrap() - theirs).abs());
        let worst =
            ours.0.iter().zip(&theirs.0).filter_map(gap).map(|gap| gap.min(360.0 - gap)).reduce(f64::max).unwrap();
        assert!(worst <= tolerance, "{command}: {worst}");
    }
}

#[test]
fn every_product_matches_gdaldem_on_a_projected_dem() {
    let space = Space::new();
    let height = |x: usize, y: usize| (40.0 * (x as f64 / 31.0).sin() * (y as f64 / 17.0).cos() + noise(x, y)) as f32;
    let grid =
        Grid { crs: "+proj=tmerc +lon_0=15 +x_0=500000 +k=1 +datum=WGS84", ..Grid::utm(600, 530) }.nodata(-9999.0);
    grid.write(&space, "hills.tif", |x, y| if (x / 4, y / 4) == (128, 128) { -9999.0 } else { height(x, y) });
    compare_with_gdaldem(&space, &mut space.serve(), "hills.tif", 1.0);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_dems_match_gdaldem_and_feet_are_noticed() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    // 300 km from its central meridian, UTM's scale is 1.0007, which gdaldem ignores.
    compare_with_gdaldem(&space, &mut server, &real("raster/mongon_dem.tif"), 1.001);
    let feet = derive(&mut server, &real("raster/kentucky_dem_feet.tif"), "slope", json!({}));
    assert_eq!((&feet["z_unit"], codes(&feet["warnings"])), (&json!("us_ft"), vec!["z_unit_assumed"]));
    server
        .call(TOOL, &io(&real("raster/zion_nlcd.tif"), "out.tif", json!({"product": "slope"})))
        .fails("not_elevation");
    let island = derive(&mut server, &real("raster/sao_miguel_dem.tif"), "slope", json!({}));
    assert!(codes(&island["warnings"]).is_empty() && island["max"].as_f64() < Some(70.0));
}

#[test]
fn slope_is_true_on_the_ground_in_degrees_web_mercator_and_feet() {
    let space = Space::new();
    let mut server = space.serve();
    // At 60 N, 0.001 degrees are 55.80 m to the east and 111.41 m to the north, and 100 m of Web Mercator are 50.126 m.
    let (degrees, mercator) = (
        Grid::new((9, 9), "EPSG:4326", (10.0, 60.0045), 0.001),
        Grid::new((9, 9), "EPSG:3857", (0.0, 8_400_188.0), 100.0),
    );
    let feet = Grid::new((9, 9), "EPSG:2263", (984_250.0, 200_000.0), 10.0);
    for (grid, rise, more) in [
        (degrees, [5.58, 0.0], json!({})),
        (degrees, [0.0, 11.141], json!({})),
        (degrees, [5.58 / 0.3048, 0.0], json!({"z_unit": "ft"})),
        (mercator, [5.0126, 0.0], json!({})),
        (feet, [0.6, 0.8], json!({})),
        (feet, [0.3048, 0.0], json!({"z_unit": "m"})),
    ] {
        grid.write(&space, "ramp.tif", |x, y| 1000.0 + x as f64 * rise[0] + y as f64 * rise[1]);
        let slope = derive(&mut server, "ramp.tif", "slope", more);
        assert_all(&slope, 5.7106, 0.002);
        assert_eq!(slope["valid_count"], 81);
    }
    // Each row has its own width: twice as much at the equator as at 60 N.
    Grid::new((3, 61), "+proj=longlat +R=6371000", (0.0, 60.5), 1.0)
        .write(&space, "tall.tif", |x, _| x as f64 * 1111.949);
    let percent = derive(&mut server, "tall.tif", "slope", json!({"unit": "percent"}));
    assert_near(&json!([percent["min"], percent["max"]]), [1, 2], 1e-4);
}

#[test]
fn a_plane_keeps_its_slope_and_aspect_any_way_up_and_beside_every_hole() {
    let space = Space::new();
    let mut server = space.serve();
    for [a, b, d, e] in [
        [10.0, 0.0, 0.0, -10.0],
        [10.0, 0.0, 0.0, 20.0],
        [-10.0, 0.0, 0.0, -5.0],
        [8.0, 6.0, 6.0, -8.0],
        [0.0, 10.0, 10.0, 3.0],
    ] {
        let grid = Grid { transform: [500_000.0, a, b, 5_000_000.0, d, e], ..Grid::utm(12, 12) }.nodata(-1.0);
        let height = |x: f64, y: f64| 500.0 + 0.3 * (a * x + b * y) + 0.4 * (d * x + e * y);
        grid.write(&space, "plane.tif", |x, y| {
            if [(4, 4), (5, 5), (8, 2)].contains(&(x, y)) { -1.0 } else { height(x as f64, y as f64) }
        });
        for (product, expected) in
            [("slope", (0.5f64 * 0.9996).atan().to_degrees()), ("aspect", 216.8699), ("curvature", 0.0)]
        {
            let result = derive(&mut server, "plane.tif", product, json!({}));
            assert_all(&result, expected, 1e-3);
            assert_eq!(result["valid_count"], 141);
        }
    }
}

#[test]
fn a_dome_is_convex_flats_face_nowhere_and_north_can_be_true() {
    let space = Space::new();
    let mut server = space.serve();
    // z = -0.001 (x² + y²), whose second derivatives add up to -0.004 per metre.
    Grid::utm(5, 5).write(&space, "dome.tif", |x, y| -0.1 * ((x as f64 - 2.0).powi(2) + (y as f64 - 2.0).powi(2)));
    derive(&mut server, "dome.tif", "curvature", json!({}));
    assert_near(&json!(space.cells("out.tif").0[12]), 0.4 * 0.9996 * 0.9996, 1e-5);
    assert_eq!(derive(&mut server, "dome.tif", "aspect", json!({}))["data_kind"], "circular");
    assert_eq!(space.cells("out.tif").0[12], None);

    // On this map the pole lies to the left, and the ground falls that way.
    Grid::new((5, 5), "EPSG:3413", (1e6, 25.0), 10.0).write(&space, "polar.tif", |x, y| x as f64 + 1e-3 * y as f64);
    let by_grid = derive(&mut server, "polar.tif", "aspect", json!({"north": "grid"}));
    assert_all(&by_grid, 270.057, 0.01);

    assert_all(&derive(&mut server, "polar.tif", "aspect", json!({"north": true})), 0.057, 0.01);
}

#[test]
fn what_would_mislead_is_refused() {
    let space = Space::new();
    Grid { crs: "", ..Grid::utm(9, 9) }.write(&space, "nowhere.tif", |x, y| (x * y) as f32);
    Grid::utm(40, 40).write(&space, "filled.tif", |x, y| if x < 5 { -9999.0 } else { (x + y) as f32 });
    let mut server = space.serve();
    server.call(TOOL, &io("nowhere.tif", "out.tif", json!({"product": "slope"}))).fails("missing_crs");
    assert_eq!(derive(&mut server, "nowhere.tif", "roughness", json!({}))["valid_count"], 81);
    assert_contains(
        server
            .call(TOOL, &io("dem.tif", "out.tif", json!({"product": "slope", "z_factor": 2})))
            .fails("invalid_argument"),
        "z_unit",
    );
    server.call(TOOL, &io("dem.tif", "out.png", json!({"product": "slope"}))).fails("unsupported_format");
    server.call(TOOL, &io("filled.tif", "out.tif", json!({"product": "slope"}))).fails("undeclared_nodata");
    assert!(derive(&mut server, "filled.tif", "slope", json!({"src_nodata": -9999}))["max"].as_f64() < Some(9.0));
}

#[test]
fn heights_are_compared_only_with_neighbours_that_are_there() {
    let space = Space::new();
    Grid::utm(3, 3)
        .nodata(-1.0)
        .write(&space, "cliff.tif", |x, y| [[364i16, 240, 98], [272, 16, -1], [91, -1, -1]][y][x]);
    let mut server = space.serve();
    let ruggedness = [348f64, 224.0, 82.0, 256.0, 75.0].map(|rise| rise * rise).iter().sum::<f64>().sqrt();
    for (product, expected) in [("roughness", 348.0), ("tpi", -197.0), ("tri", ruggedness)] {
        derive(&mut server, "cliff.tif", product, json!({}));
        assert_near(&json!(space.cells("out.tif").0[4]), expected, 1e-4);
    }
}

#[test]
fn depths_and_mislabelled_units_are_not_taken_at_face_value() {
    let space = Space::new();
    Grid { crs: "EPSG:32633+5715", ..Grid::utm(9, 9) }.write(&space, "depth.tif", |x, _| 20.0 + x as f32);
    Grid::new((9, 9), "EPSG:32633", (10.0, 46.0), 0.001).write(&space, "degrees.tif", |x, _| 20.0 + x as f32);
    let mut server = space.serve();
    assert_all(&derive(&mut server, "depth.tif", "aspect", json!({})), 90.0, 1e-3);
    let flow = json!({"uri": "depth.tif", "conditioning": "fill", "outputs": {"conditioned": "filled.tif"}});
    let routed = server.justified("hydro_flow", &flow).ok();
    assert_eq!([&routed["main_outlet"][0], &routed["outputs"]["conditioned"]["max"]], [500_085.0, 28.0]);
    server.call(TOOL, &io("degrees.tif", "out.tif", json!({"product": "slope"}))).fails("source_crs_implausible");
    derive(&mut server, "degrees.tif", "slope", json!({"src_crs": "EPSG:32633"}));
    server
        .call(TOOL, &io("depth.tif", "out.tif", json!({"product": "slope", "src_crs": "EPSG:4326"})))
        .fails("source_crs_implausible");
}
