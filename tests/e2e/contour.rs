//! `raster_contour`.

use std::collections::BTreeMap;

use crate::support::*;

const TOOL: &str = "raster_contour";

/// The sum of a measure over the features that share a value of a field.
fn totals(space: &Space, name: &str, measure: &str, field: &str) -> BTreeMap<i64, f64> {
    let mut totals = BTreeMap::new();
    for (feature, size) in
        ogr_features(space, name).iter().zip(space.oracle("shapes", &[measure, name]).as_array().unwrap())
    {
        *totals.entry(feature["properties"][field].as_f64().unwrap().floor() as i64).or_default() +=
            size.as_f64().unwrap();
    }
    totals
}

#[test]
fn a_cones_contours_are_whole_circles_across_blocks() {
    let space = Space::new();
    Grid::utm(700, 700).write(&space, "cone.tif", |x, y| 1000.0 - (x as f64 - 480.3).hypot(y as f64 - 490.7));
    let mut server = space.serve();
    let lines = server.justified(TOOL, &io("cone.tif", "out.geojson", json!({"levels": [900, 850, 5000]}))).ok();
    assert_eq!(
        (&lines["feature_count"], &lines["levels"], &lines["crs"]),
        (&json!(2), &json!([850.0, 900.0]), &json!("EPSG:32633"))
    );
    let lengths: Vec<_> = totals(&space, "out.geojson", "lengths", "level").into_values().collect();
    assert_near(&json!(lengths), [1500.0, 1000.0].map(|radius| std::f64::consts::TAU * radius), 0.2);
    assert_near(&lines["bounds"], [503_308, 4_993_588, 506_308, 4_996_588], 0.1);

    server.justified(TOOL, &io("cone.tif", "out.geojson", json!({"levels": [850, 900], "kind": "bands"}))).ok();
    let disc = |radius: f64| std::f64::consts::PI * radius * radius;
    let areas: Vec<_> = totals(&space, "out.geojson", "areas", "min").into_values().collect();
    assert_near(&json!(areas), [7000.0 * 7000.0 - disc(1500.0), disc(1500.0) - disc(1000.0), disc(1000.0)], 150.0);
}

#[test]
fn lines_are_as_long_as_gdal_contours() {
    let space = Space::new();
    let height = |x: usize, y: usize| 50.0 * (x as f64 / 23.0).sin() * (y as f64 / 13.0).cos() + x as f64 / 7.0 + 0.123;
    Grid::utm(560, 90)
        .nodata(-999.0)
        .write(&space, "hills.tif", |x, y| if (x / 9, y / 9) == (57, 4) { -999.0 } else { height(x, y) });
    space.run("gdal_contour -q -a level -i 20 -off 5 hills.tif theirs.geojson");
    space.serve().justified(TOOL, &io("hills.tif", "out.geojson", json!({"interval": 20, "base": 5}))).ok();
    let [ours, theirs] = ["out.geojson", "theirs.geojson"].map(|name| totals(&space, name, "lengths", "level"));
    assert!(ours.keys().eq(theirs.keys()));
    assert_near(&ours.into_values().collect(), theirs.into_values().collect::<Value>(), 0.01);
}

#[test]
fn bands_are_valid_and_cover_the_data_exactly_among_holes_and_values_on_a_level() {
    let space = Space::new();
    let mut server = space.serve();
    for (seed, share_missing, south_up) in [(0, 0.0, false), (1, 0.05, true), (2, 0.4, false)] {
        let mut grid = Grid::utm(530, 14).nodata(-1.0);
        grid.transform[5] *= if south_up { -1.0 } else { 1.0 };
        grid.write(&space, "rough.tif", |x, y| {
            if noise(y + 99 * seed, x) < share_missing { -1 } else { (noise(x + seed, y) * 9.0) as i16 }
        });
        server.justified(TOOL, &io("rough.tif", "out.geojson", json!({"interval": 3, "kind": "bands"}))).ok();
        let (measured, area) = (
            space.oracle("shapes", &["coverage", "out.geojson"]),
            totals(&space, "out.geojson", "areas", "min").values().sum::<f64>(),
        );
        assert_eq!(measured["valid"], true);
        assert_near(
            &json!([measured["overlap"], area]),
            [0.0, space.cells("rough.tif").valid().len() as f64 * 100.0],
            0.01,
        );
    }
}

#[test]
fn too_many_levels_are_refused_and_none_crossed_is_said() {
    let space = Space::new();
    let mut server = space.serve();
    assert_contains(
        server.justified(TOOL, &io("dem.tif", "out.gpkg", json!({"interval": 1e-9}))).fails("limit_exceeded"),
        "10000 levels",
    );
    server.call(TOOL, &io("dem.tif", "out.gpkg", json!({"interval": 0}))).fails("invalid_argument");
    warning(&server.justified(TOOL, &io("dem.tif", "out.gpkg", json!({"levels": [-500]}))).ok(), "empty_output");
}
