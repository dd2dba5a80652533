//! `raster_distance`.

use crate::support::*;

const TOOL: &str = "raster_distance";

fn from(sources: &str, output: &str, more: Value) -> Value {
    with(&json!({"sources": sources, "output": output, "overwrite": true}), more)
}

#[test]
fn distances_are_geodesics_in_any_crs() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        let marks = setting.file("marks.tif");
        let blob = |column: usize, row: usize| (column as f64 - 520.0).hypot(row as f64 - 40.0) < 12.0;
        setting.grid(600, 90).write(&space, &marks, |column, row| {
            if blob(column, row) { 9u8 } else { u8::from(noise(column, row) < 3e-4) * (1 + column % 5) as u8 }
        });
        let shapes = [
            format!("LINESTRING({})", setting.path(&[[5.0, 5.0], [30.0, 70.0], [45.0, 20.0]])),
            format!("POLYGON(({}))", setting.path(&[[200.0, 10.0], [400.0, 20.0], [330.0, 80.0], [200.0, 10.0]])),
            format!("POINT({})", setting.path(&[[700.0, -50.0]])),
        ];
        let shapes = setting.write_layer(&space, "shapes.geojson", &shapes.map(|shape| (shape, json!({}))));
        let cases = [
            (&marks, json!({"nearest": true})),
            (&shapes, json!({"like": marks, "nearest": true})),
            (&setting.write_points(&space, 60), json!({"resolution": 50})),
        ];
        for (number, (sources, more)) in cases.into_iter().enumerate() {
            let output = setting.file(&format!("{number}.tif"));
            let result = server.justified(TOOL, &from(sources, &output, more)).ok();
            assert!(result["width"].as_u64().unwrap() <= 600, "{result}");
            checks.push((json!({"check": "distance", "output": output, "sources": sources}), 1e-3));
        }
    }
    Grid::new((180, 90), "EPSG:4326", (-180.0, 90.0), 2.0)
        .write(&space, "globe.tif", |column, row| u8::from([(0, 20), (100, 70)].contains(&(column, row))));
    server.call(TOOL, &from("globe.tif", "far.tif", json!({}))).ok();
    checks.push((json!({"check": "distance", "output": "far.tif", "sources": "globe.tif"}), 2e-3));
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn least_costs_equal_those_of_other_programs_across_tiles() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    // A wall with its gap at the far end makes the way pass from tile to tile and back.
    let friction = |column: usize, row: usize| {
        if row / 2 == 10 && column < 280 { -1.0 } else { 1.0 + 4.0 * noise(column, row) as f32 }
    };
    for setting in SETTINGS {
        let [costs, output] = ["costs.tif", "total.tif"].map(|ending| setting.file(ending));
        setting.grid(300, 40).nodata(-1.0).write(&space, &costs, friction);
        let start = setting.write_layer(
            &space,
            "start.geojson",
            &[(format!("POINT({})", setting.path(&[[3.5, 2.5]])), json!({}))],
        );
        let more = json!({"cost": {"uri": costs}, "destinations": [setting.place(4.5, 35.5), setting.place(4.5, 20.5)], "paths": setting.file("paths.gpkg")});
        let result = server.justified(TOOL, &from(&start, &output, more)).ok();
        let path = &result["paths"]["sample_rows"][0];
        assert_near(&json!(path["cost"].as_f64().unwrap() / space.cells(&output).0[35 * 300 + 4].unwrap()), 1.0, 1e-6);
        assert!(
            path["length_m"].as_f64().unwrap() > 550.0 * 27.0 && result["paths"]["unreached_count"] == 1,
            "{result}"
        );
        checks.push((json!({"check": "cost", "output": output, "costs": costs}), 3e-4));
    }
    // The map is 0.04% smaller than the ground.
    checks.push((json!({"check": "cost", "output": "utm_total.tif", "costs": "utm_costs.tif", "is_flat": true}), 5e-4));
    let band = Grid::new((360, 30), "EPSG:4326", (-180.0, 40.0), 1.0);
    band.nodata(-1.0).write(&space, "round.tif", friction);
    band.write(&space, "origin.tif", |column, row| u8::from((column, row) == (2, 3)));
    server.justified(TOOL, &from("origin.tif", "total.tif", json!({"cost": {"uri": "round.tif"}}))).ok();
    checks.push((json!({"check": "cost", "output": "total.tif", "costs": "round.tif", "wraps": true}), 1e-5));
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn the_edge_of_polygons_leaves_out_the_borders_between_them() {
    let space = Space::new();
    space.write(
        "two.geojson",
        layer_of(
            32633,
            &[[0, -100, 100, 0], [100, -100, 200, 0]].map(|edges| (rectangle(edges), json!({"n": edges[0]}))),
        ),
    );
    Grid::utm(30, 10).write(&space, "like.tif", |_, _| 0u8);
    let mut server = space.serve();
    let mut at = |more: Value, cell: usize| {
        server.call(TOOL, &from("two.geojson", "out.tif", with(&json!({"like": "like.tif"}), more))).ok();
        space.cells("out.tif").0[cell].map(|metres| (metres * 0.9996 * 100.0).round() / 100.0)
    };
    assert_eq!(["shapes", "outlines", "edge"].map(|to| at(json!({"to": to}), 4 * 30 + 9)), [0.0, 5.0, 45.0].map(Some));
    assert_eq!(at(json!({"where": "n = 100", "unit": "ft"}), 0), Some(311.68));
    assert_eq!([22, 29].map(|cell| at(json!({"max_distance": 50}), cell)), [Some(25.0), None]);
    server.call(TOOL, &from("two.geojson", "out.tif", json!({"like": "like.tif", "where": "n = 7"}))).fails("no_data");
    server.call(TOOL, &from("like.tif", "out.tif", json!({}))).fails("no_data");
    let classes = from("sites.geojson", "out.tif", json!({"cost": {"uri": "landcover.tif"}}));
    assert_eq!(server.hazards(TOOL, &classes), ["arithmetic_on_classes"]);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn the_distance_to_a_real_coast_is_geodesic() {
    let (space, dem, land) =
        (Space::new(), real("raster/sao_miguel_dem.tif"), real("vector/sao_miguel_concelhos.gpkg"));
    let mut server = space.serve_real_data();
    server.call(TOOL, &from(&dem, "sea.tif", json!({"to": "nodata"}))).ok();
    server.call(TOOL, &from(&land, "coast.tif", json!({"like": dem, "to": "edge"}))).ok();
    let start = json!({"cost": {"uri": real("raster/mongon_dem.tif")}});
    server
        .call("raster_calc", &json!({"inputs": {"z": start["cost"]}, "expression": "z > 1000", "output": "peaks.tif"}))
        .ok();
    server.justified(TOOL, &from("peaks.tif", "total.tif", start.clone())).ok();
    let checks = [
        (json!({"check": "distance", "output": "sea.tif", "sources": dem, "to": "nodata"}), 5e-4),
        (json!({"check": "distance", "output": "coast.tif", "sources": land, "to": "edge"}), 5e-4),
        (json!({"check": "cost", "output": "total.tif", "costs": start["cost"]["uri"]}), 3e-4),
    ];
    assert_agrees(&space, "surfaces", &checks);
}
