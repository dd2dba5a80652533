//! `raster_focal` and `raster_fill`.

use crate::support::*;

const TOOL: &str = "raster_focal";
const STATISTICS: [&str; 9] = ["sum", "mean", "median", "majority", "min", "max", "range", "std", "gaussian"];

fn rough(column: usize, row: usize) -> f32 {
    let is_void = (column as f64 - 40.0).hypot(row as f64 - 30.0) < 9.0 || noise(row, column) < 0.05;
    if is_void { -9999.0 } else { (1000.0 + 12.0 * noise(column, row) + 0.2 * column as f64).round() as f32 }
}

fn check(server: &mut Server, source: &str, statistic: &str, radius: f64, is_flat: bool) -> (Value, f64) {
    let output = format!("{statistic}_{radius}_{}", source.rsplit('/').next().unwrap());
    server.justified(TOOL, &io(source, &output, json!({"statistic": statistic, "radius": radius}))).ok();
    let asked = json!({"check": "focal", "output": output, "source": source, "statistic": statistic, "radius": radius, "is_flat": is_flat});
    (asked, if statistic == "gaussian" { 3e-4 } else { 1e-6 })
}

#[test]
fn every_statistic_is_of_the_cells_within_the_radius_on_the_ground() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        let source = setting.file("rough.tif");
        setting.grid(100, 60).nodata(-9999.0).write(&space, &source, rough);
        checks.extend(STATISTICS.map(|statistic| check(&mut server, &source, statistic, 150.0, setting.is_flat())));
    }
    let sheared = Grid::new((100, 60), "ESRI:54008", (6e6, 5e6), 40.0);
    sheared.nodata(-9999.0).write(&space, "sheared.tif", rough);
    checks.extend(
        ["sum", "median", "gaussian"].map(|statistic| check(&mut server, "sheared.tif", statistic, 170.0, false)),
    );
    Grid::new((180, 90), "EPSG:4326", (-180.0, 90.0), 2.0).nodata(-9999.0).write(&space, "globe.tif", rough);
    checks
        .extend(["sum", "max", "median"].map(|statistic| check(&mut server, "globe.tif", statistic, 700_000.0, false)));
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn large_windows_equal_scipys_across_blocks() {
    let (space, mut checks) = (Space::new(), Vec::new());
    Grid::utm(1100, 150).write(&space, "a.tif", |column, row| {
        if column < 300 { 0.0 } else { (100.0 * noise(column, row)).round() as f32 }
    });
    let mut server = space.serve();
    for (statistic, cells, more) in [
        ("sum", 3, json!({})),
        ("sum", 140, json!({})),
        ("gaussian", 6, json!({"statistic": "gaussian"})),
        ("square", 45, json!({"shape": "square"})),
    ] {
        let output = format!("{statistic}{cells}.tif");
        server
            .justified(TOOL, &io("a.tif", &output, with(&json!({"statistic": "sum", "radius": 10 * cells}), more)))
            .ok();
        checks.push((json!({"check": "scipy_filter", "output": output, "source": "a.tif", "statistic": statistic, "cells": cells}), 1e-6));
    }
    let sums = space.cells("sum140.tif").valid();
    assert!(sums[0] == 0.0 && sums.iter().all(|sum| sum.fract() == 0.0));
    // Each row has a stencil of its own here, and a cell on its rim is a 20,000th of a sum.
    SETTINGS[1].grid(420, 260).write(&space, "north.tif", |column, row| noise(column, row) as f32);
    let (mut asked, _) = check(&mut server, "north.tif", "sum", 4000.0, false);
    asked["rim"] = 0.into();
    checks.push((asked, 1e-3));
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn the_gate_measures_the_radius_and_knows_what_the_cells_hold() {
    let space = Space::new();
    let mut server = space.serve();
    let mut hazards = |uri: &str, statistic: &str, radius: f64| {
        server.hazards(TOOL, &io(uri, "out.tif", json!({"statistic": statistic, "radius": radius})))
    };
    assert_eq!(hazards("dem.tif", "mean", 0.01), ["radius_under_cell"]);
    assert_eq!(hazards("dem.tif", "mean", 50_000.0), ["radius_beyond_data"]);
    assert_eq!(hazards("dem.tif", "sum", 300.0), ["sums_measurements"]);
    assert_eq!(hazards("landcover.tif", "mean", 300.0), ["arithmetic_on_classes"]);
    for (uri, statistic, radius) in
        [("dem.tif", "mean", 120.0), ("dem.tif", "max", 5000.0), ("landcover.tif", "majority", 300.0)]
    {
        assert_eq!(hazards(uri, statistic, radius), [""; 0]);
    }
    assert_eq!(
        space.gdalinfo("out.tif")["bands"][0]["categories"],
        space.gdalinfo("landcover.tif")["bands"][0]["categories"]
    );
}

#[test]
fn voids_are_filled_as_gdal_fills_them_and_by_the_ground() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    Grid::utm(600, 70).nodata(-9999.0).write(&space, "a.tif", |column, row| rough(column % 475, row));
    space.run("gdal raster fill-nodata -q --max-distance 6 a.tif theirs.tif");
    for more in [json!({"max_distance": 60}), json!({"max_distance": 6, "unit": "cells"})] {
        server.justified("raster_fill", &io("a.tif", "ours.tif", more)).ok();
        let (ours, theirs) = (space.cells("ours.tif"), space.cells("theirs.tif"));
        assert!(ours.hidden() > 0 && ours.hidden() == theirs.hidden(), "{} {}", ours.hidden(), theirs.hidden());
        assert_near(&json!(ours.valid()), theirs.valid(), 1e-3);
    }
    let sheared = Setting { name: "sheared", crs: "ESRI:54008", corner: (6e6, 5.5e6), cell: 30.0 };
    for setting in SETTINGS[1..].iter().chain([&sheared]) {
        let [source, output] = ["voids.tif", "filled.tif"].map(|ending| setting.file(ending));
        setting.grid(100, 60).nodata(-9999.0).write(&space, &source, |column, row| {
            if rough(column, row) < 0.0 { -9999.0 } else { (column + 2 * row) as f32 }
        });
        server.justified("raster_fill", &io(&source, &output, json!({"max_distance": 310}))).ok();
        // Cells that are equally near on the map may be told apart either way.
        checks.push((json!({"check": "fill", "output": output, "source": source, "metres": 310}), 0.2));
    }
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn filling_the_sea_beside_a_coast_is_a_hazard_and_classes_stay_classes() {
    let space = Space::new();
    let land = |column: usize, row: usize| column < 30 && (column, row) != (9, 9);
    Grid::utm(60, 40).nodata(-9999.0).write(&space, "coast.tif", |column, row| {
        if land(column, row) { 50.0 + noise(column, row) as f32 } else { -9999.0 }
    });
    Grid::utm(60, 40).nodata(0.0).write(&space, "classes.tif", |column, row| {
        if column % 20 == 10 && row % 39 > 0 { 0u8 } else { 11 + 30 * ((column + 10) / 20) as u8 }
    });
    let (mut server, fill) = (space.serve(), io("coast.tif", "out.tif", json!({"max_distance": 100})));
    assert_eq!(server.hazards("raster_fill", &fill), ["mostly_extrapolated"]);
    assert_eq!(server.call("raster_fill", &with(&fill, json!({"enclosed": true}))).ok()["filled_count"], 1);
    let classes = with(&fill, json!({"uri": "classes.tif", "data_kind": "categorical"}));
    assert_eq!(server.hazards("raster_fill", &with(&classes, json!({"method": "idw"}))), ["interpolates_classes"]);
    server.call("raster_fill", &classes).ok();
    assert_eq!(
        (space.cells("out.tif").distinct(), space.cells("out.tif").hidden()),
        (vec![11.0, 41.0, 71.0, 101.0], 0)
    );
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_rasters_get_the_same_windows_and_fills() {
    let (space, people, dem) =
        (Space::new(), real("raster/sao_miguel_population.tif"), real("raster/sao_miguel_dem.tif"));
    let mut server = space.serve_real_data();
    let checks = [
        check(&mut server, &people, "sum", 5000.0, false),
        check(&mut server, &dem, "median", 700.0, false),
        check(&mut server, &dem, "std", 700.0, false),
    ];
    assert_agrees(&space, "surfaces", &checks);
    space.run(&format!("gdal raster fill-nodata -q --max-distance 10 {dem} theirs.tif"));
    server.justified("raster_fill", &io(&dem, "ours.tif", json!({"max_distance": 10, "unit": "cells"}))).ok();
    assert_near(&json!(space.cells("ours.tif").valid()), space.cells("theirs.tif").valid(), 1e-3);
}
