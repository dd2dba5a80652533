//! `vector_overlay` with one layer.

use crate::support::*;

const TOOL: &str = "vector_overlay";
const ACROSS: &str = "MULTIPOLYGON(((178 -1,180 -1,180 1,178 1,178 -1)),((-180 -1,-179 -1,-179 1,-180 1,-180 -1)))";

fn apply(server: &mut Server, operation: &str, more: Value) -> Reply {
    server.justified(TOOL, &with(&io("in.geojson", "out.geojson", json!({"operation": operation})), more))
}

fn plain(epsg: u32, shapes: &[&str]) -> String {
    layer_of(epsg, &Vec::from_iter((0..).zip(shapes).map(|(row, shape)| (shape, json!({"row": row})))))
}

#[test]
fn dissolve_keeps_a_null_group_and_passes_over_null_values() {
    let space = Space::new();
    let feature = |west: i32, kind: Value, n: Value, day: &str| {
        (rectangle([west, 0, west + 10, 10]), json!({"kind": kind, "n": n, "day": day}))
    };
    let big = 9_007_199_254_740_993_i64;
    let features = [
        feature(0, json!("b"), json!(1), "2024-03-01"),
        feature(10, json!("b"), Value::Null, "2024-02-29"),
        feature(20, json!("b"), json!(4), "2024-03-01"),
        feature(50, Value::Null, json!(big), "2020-01-01"),
        feature(70, json!("a"), Value::Null, "2020-01-01"),
    ];
    space.write("in.geojson", layer_of(32633, &features));
    let mut server = space.serve();
    let aggregates = json!({"n": ["sum", "count", "mean", "std", "p25"], "day": ["min", "majority"]});
    apply(&mut server, "dissolve", json!({"by": ["KIND"], "aggregates": aggregates, "output": "out.gpkg"})).ok();
    let rows = ogr_rows(&space, "out.gpkg");
    assert_eq!(
        (column(&rows, "kind"), column(&rows, "count"), column(&rows, "n_sum")),
        (json!(["a", "b", null]), json!([1, 3, 1]), json!([null, 5, big]))
    );
    assert_near(
        &json!([rows[1]["n_count"], rows[1]["n_mean"], rows[1]["n_std"], rows[1]["n_p25"]]),
        [2.0, 2.5, 4.5f64.sqrt(), 1.75],
        1e-12,
    );
    assert_eq!((&rows[1]["day_min"], &rows[1]["day_majority"]), (&json!("2024-02-29"), &json!("2024-03-01")));
    assert_eq!(ogr_features(&space, "out.gpkg")[1]["geometry"]["coordinates"].as_array().unwrap().len(), 1);

    assert_eq!(apply(&mut server, "dissolve", json!({})).ok()["feature_count"], 1);
    apply(&mut server, "convex_hull", json!({"by": []})).ok();
    assert_near(&space.oracle("shapes", &["areas", "out.geojson"]), [800], 1e-6);
    assert_contains(
        apply(&mut server, "dissolve", json!({"aggregates": {"kind": "sum"}})).fails("invalid_argument"),
        "CAST",
    );
}

#[test]
fn explode_numbers_the_parts_and_repair_keeps_every_feature() {
    let space = Space::new();
    let parts = "MULTIPOLYGON(((0 0,10 0,10 10,0 10,0 0)),((20 0,50 0,50 10,20 10,20 0)))";
    let shapes =
        [parts, "", "GEOMETRYCOLLECTION(MULTIPOINT(1 1,2 2),POINT(3 3))", "POLYGON((0 0,10 10,10 0,0 10,0 0))"];
    space.write("in.geojson", layer_of(3857, &shapes.map(|shape| (shape, json!({"people": 120})))));
    let mut server = space.serve();
    apply(&mut server, "explode", json!({})).ok();
    assert_eq!(column(&ogr_rows(&space, "out.geojson"), "part"), json!([0, 1, 0, 0, 1, 2, 0]));
    apply(&mut server, "explode", json!({"apportion": ["people"]})).ok();
    assert_near(&column(&ogr_rows(&space, "out.geojson"), "people"), [30, 90, 120, 40, 40, 40, 60, 60], 1e-5);
    assert_eq!(apply(&mut server, "repair", json!({})).ok()["repaired_count"], 1);
    assert_eq!(space.oracle("shapes", &["areas", "out.geojson"]), json!([400.0, null, 0.0, 50.0]));
}

#[test]
fn centres_and_hulls_of_a_shape_across_the_antimeridian_stay_beside_it() {
    let space = Space::new();
    let (cap, horseshoe) =
        ("POLYGON((-180 -90,180 -90,180 -80,-180 -80,-180 -90))", "POLYGON((0 0,3 0,3 3,2 3,2 1,1 1,1 3,0 3,0 0))");
    space.write("in.geojson", plain(4326, &[ACROSS, cap, horseshoe]));
    let mut server = space.serve();
    let place = |index: usize| ogr_features(&space, "out.geojson")[index]["geometry"]["coordinates"].take();
    assert_contains(warning(&apply(&mut server, "centroid", json!({})).ok(), "centroid_outside"), "2)");
    assert_near(&place(0), [179.5, 0.0], 1e-4);
    assert_near(&place(1)[1], -90, 1e-3);
    assert_near(&place(2), [1.5, 9.5 / 7.0], 2e-3);
    apply(&mut server, "point_on_surface", json!({})).ok();
    assert!(place(2)[1].as_f64() < Some(1.0) || (place(2)[0].as_f64().unwrap() - 1.5).abs() > 0.5);
    apply(&mut server, "convex_hull", json!({})).ok();
    assert_near(&space.oracle("shapes", &["areas", "out.geojson"]), [6, 3600, 9], 1e-9);
}

#[test]
fn measures_are_true_in_any_crs_and_long_edges_are_pointed_out() {
    let space = Space::new();
    space.write("square.geojson", layer_of(32633, &[(rectangle([0, 0, 1000, 1000]), json!({"area_km2": 7}))]));
    let mut server = space.serve();
    for crs in ["EPSG:32633", "EPSG:4326", "EPSG:3857", "EPSG:2263"] {
        space.run(&format!("ogr2ogr -overwrite -t_srs {crs} in.gpkg square.geojson"));
        apply(&mut server, "measure", json!({"uri": "in.gpkg", "unit": "km", "output": "out.gpkg"})).ok();
        let row = &ogr_rows(&space, "out.gpkg")[0];
        assert_near(
            &json!([row["area_km2"], row["perimeter_km"], row["area_km2_1"]]),
            [0.9996f64.powi(-2), 4.0 / 0.9996, 7.0],
            1e-6,
        );
    }
    let world = "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))";
    space.write("in.geojson", plain(4326, &[world, "POLYGON((0 0,90 0,90 30,0 30,0 0))", "LINESTRING(0 0,90 0)"]));
    assert_contains(warning(&apply(&mut server, "measure", json!({})).ok(), "long_edges"), "1 feature(s) (FID 1)");
    let rows = ogr_rows(&space, "out.geojson");
    assert_near(
        &json!([rows[0]["area_m2"].as_f64().unwrap() / 1e12, rows[2]["length_m"]]),
        [510.065_621_7, 6_378_137.0 * std::f64::consts::FRAC_PI_2],
        1e-3,
    );
    apply(&mut server, "measure", json!({"edges": "straight"})).ok();
    let expected = space.oracle("shapes", &["ground_areas", "in.geojson"])[1].as_f64().unwrap();
    assert_near(&ogr_rows(&space, "out.geojson")[1]["area_m2"], expected, expected * 1e-8);
}

#[test]
fn a_voronoi_cell_holds_the_ground_that_is_nearest_to_its_point() {
    let space = Space::new();
    // At 70 degrees north a degree of longitude is a third of one of latitude, and these lie across the antimeridian.
    let scatter = |seed: usize, count: usize, span: f64| {
        let place = |row| {
            format!(
                "POINT({} {})",
                (360.0 + (noise(row, seed) - 0.5) * span) % 360.0 - 180.0,
                70.0 + (noise(row, seed + 1) - 0.5) * span / 3.0
            )
        };
        layer_of(4326, &Vec::from_iter((0..count).map(|row| (place(row), json!({format!("row{seed}"): row})))))
    };
    space.write("in.geojson", scatter(1, 30, 2.0));
    space.write("probes.geojson", scatter(5, 300, 1.6));
    let mut server = space.serve();
    assert_eq!(apply(&mut server, "voronoi", json!({"output": "cells.gpkg"})).ok()["feature_count"], 30);
    let [inside, nearest] = [("cells.gpkg", "within"), ("in.geojson", "nearest")].map(|(other, predicate)| {
        server
            .call("vector_join", &io("probes.geojson", "out.gpkg", json!({"other": other, "predicate": predicate})))
            .ok();
        column(&ogr_rows(&space, "out.gpkg"), "row1")
    });
    assert_eq!(inside, nearest);

    space.write(
        "in.geojson",
        plain(32633, &["POINT(500000 5000000)", "POINT(500100 5000000)", "", "POINT(500100 5000000)"]),
    );
    assert_contains(warning(&apply(&mut server, "voronoi", json!({})).ok(), "shared_cells"), "FID 1, 3");
    assert_eq!(space.oracle("shapes", &["areas", "out.geojson"]), json!([1200.0, 1200.0, null, 1200.0]));
    space.write("in.geojson", plain(4326, &[ACROSS]));
    assert_contains(apply(&mut server, "voronoi", json!({})).fails("invalid_argument"), "centroid");
}
