//! Heights, and the grids that they need.

use crate::support::*;

/// The geoid lies this far above the ellipsoid, everywhere in the grid that the tests make.
const UNDULATION: f32 = -25.0;

fn serve(space: &Space) -> Server {
    Server::start(space.command().env("PROJ_USER_WRITABLE_DIRECTORY", space.outside("grids")))
}

fn reproject(server: &mut Server, uri: &str, dst_crs: &str) -> Reply {
    server.justified("vector_reproject", &io(uri, "out.gpkg", json!({"dst_crs": dst_crs})))
}

fn position(space: &Space) -> Value {
    space.run("ogr2ogr -overwrite -f CSV -lco GEOMETRY=AS_XYZ out.csv out.gpkg");
    let text = String::from_utf8(space.read("out.csv")).unwrap();
    text.lines().nth(1).unwrap().split(',').take(3).map(|number| number.parse::<f64>().unwrap()).collect()
}

#[test]
fn heights_are_refused_until_their_grid_is_added_and_then_converted() {
    let space = Space::new();
    space.write("mast.geojson", layer_of(6319, &[("POINT Z(-99 31 100)", json!({"n": 1}))]));
    Grid::new((20, 20), "EPSG:6318", (-99.1, 31.1), 0.01).write(&space, "ellipsoidal.tif", |x, _| 100.0 + x as f32);
    let mut server = serve(&space);
    let refusal = reproject(&mut server, "mast.geojson", "EPSG:6343+5703");
    assert_contains(refusal.fails("missing_grid"), "geowarrant grids add us_noaa_g2018u0.tif");
    assert_contains(refusal.text(), "accurate to 0.015 m");

    Grid::new((20, 20), "EPSG:6318", (-110.0, 40.0), 1.0).write(&space, "us_noaa_g2018u0.tif", |_, _| UNDULATION);
    let cdn = Mock::files(space.path(""));
    let grids = |arguments: &[&str]| {
        let mut command = space.command();
        command.env("PROJ_USER_WRITABLE_DIRECTORY", space.outside("grids")).env("PROJ_NETWORK_ENDPOINT", cdn.url(""));
        Ran::of(command.current_dir(space.outside("")).arg("grids").args(arguments))
    };
    grids(&["add", "no_such_grid.tif"]).fails("Check the name");
    grids(&["add", space.path("sites.geojson").to_str().unwrap()]).fails("no grid that PROJ reads");
    grids(&["add", "us_noaa_g2018u0.tif"]).ok();
    assert_contains(&grids(&["list"]).ok(), "us_noaa_g2018u0.tif");

    let mut server = serve(&space);
    reproject(&mut server, "mast.geojson", "EPSG:6343+5703").ok();
    assert_near(&position(&space)[2], 100.0 - UNDULATION, 1e-3);
    server
        .justified(
            "raster_reproject",
            &with(&warp("ellipsoidal.tif", "EPSG:6343+5703", "nearest"), json!({"src_crs": "EPSG:6319"})),
        )
        .ok();
    assert_near(&json!(space.cells("out.tif").distinct()[0]), 100.0 - UNDULATION, 1e-3);
}

#[test]
fn a_vertical_part_never_costs_the_horizontal_shift() {
    let space = Space::new();
    let tower = json!({"type": "Feature", "properties": {"n": 1}, "geometry": {"type": "Point", "coordinates": [5.387_203_5, 52.155_172_3, 10]}});
    space.write("tower.geojson", tower.to_string());
    let result = reproject(&mut serve(&space), "tower.geojson", "EPSG:7415").ok();
    // The origin of the Dutch grid.
    assert_near(&position(&space), [155_000, 463_000, 10], 2.0);
    warning(&result, "heights_unchanged");
    assert!(!space.run("ogrinfo -so -al out.gpkg").contains("NAP"), "the heights are not relabelled");
}

#[test]
fn a_missing_grid_is_named_and_the_modis_sphere_is_no_hazard() {
    let space = Space::new();
    space.write("london.geojson", layer_of(27700, &[("POINT(530000 180000)", json!({}))]));
    let sinusoidal = "+proj=sinu +R=6371007.181 +units=m";
    Grid::new((20, 20), sinusoidal, (1_170_000.0, 5_020_000.0), 463.3)
        .write(&space, "modis.tif", |x, y| noise(x, y) as f32);
    let mut server = serve(&space);
    let asked = server.call("vector_reproject", &io("london.geojson", "out.gpkg", json!({"dst_crs": "EPSG:4258"})));
    assert_contains(asked.finding("missing_grid")["message"].as_str().unwrap(), "uk_os_OSTN15");
    assert_eq!(server.call("raster_reproject", &warp("modis.tif", "EPSG:32633", "bilinear")).hazards(), [""; 0]);
}

const US_FOOT: f64 = 1200.0 / 3937.0;

#[test]
fn raster_heights_change_their_unit_and_direction_with_their_crs() {
    let space = Space::new();
    std::fs::create_dir(space.outside("grids")).unwrap();
    Grid::new((20, 20), "EPSG:6318", (-110.0, 40.0), 1.0).write(&space, "geoid.tif", |_, _| UNDULATION);
    std::fs::copy(space.path("geoid.tif"), space.outside("grids/us_noaa_g2018u0.tif")).unwrap();
    Grid::new((20, 20), "EPSG:6318", (-99.1, 31.1), 0.01).write(&space, "dem.tif", |_, _| 100f32);
    let mut server = serve(&space);
    for (from, to, expected) in [
        ("EPSG:6318+6360", "EPSG:6343+5703", 100.0 * US_FOOT),
        ("EPSG:6318+5703", "EPSG:6318+6360", 100.0 / US_FOOT),
        ("EPSG:6318+5703", "EPSG:6343+6357", -100.0),
        ("EPSG:6319", "EPSG:6343+6360", 125.0 / US_FOOT),
        ("EPSG:6319", "EPSG:6343+6357", -125.0),
        ("EPSG:6318+6360", "EPSG:6319", 100.0 * US_FOOT - 25.0),
    ] {
        server
            .justified(
                "raster_reproject",
                &with(&warp("dem.tif", to, "nearest"), json!({"src_crs": from, "overwrite": true})),
            )
            .ok();
        assert_near(&json!(space.cells("out.tif").distinct()[0]), expected, 1e-3);
    }
}

#[test]
fn heights_of_different_kinds_are_not_combined_and_a_formula_does_not_mislabel_them() {
    let space = Space::new();
    Grid::new((20, 20), "EPSG:6343+6360", (5e5, 3.4e6), 10.0).write(&space, "ft.tif", |x, _| 10.0 * x as f32);
    Grid::new((20, 20), "EPSG:6343+5703", (5e5, 3.4e6), 10.0).write(&space, "m.tif", |x, _| 3.0 * x as f32);
    let (mut server, both) = (space.serve(), json!({"a": {"uri": "ft.tif"}, "b": {"uri": "m.tif"}}));
    let calc =
        |expression: &str| json!({"inputs": both, "expression": expression, "output": "out.tif", "overwrite": true});
    server.call("raster_calc", &calc("a - b")).fails("heights_differ");
    let mosaic = json!({"uris": ["ft.tif", "m.tif"], "method": "first", "output": "mosaic.tif"});
    server.justified("raster_composite", &mosaic).fails("heights_differ");
    for expression in ["a * 0.3048006", "where(a > -5, a + 2, nodata)", "a * 30.48006"] {
        server.call("raster_calc", &calc(expression)).ok();
        let slope = json!({"uri": "out.tif", "output": "slope.tif", "product": "slope", "overwrite": true});
        assert_near(&server.justified("raster_terrain", &slope).ok()["max"], US_FOOT.atan().to_degrees(), 0.01);
    }
}
