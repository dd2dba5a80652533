//! `vector_edit`, the functions of SQL that share its code, and the nearest few in `vector_join`.

use crate::support::*;

const TOOL: &str = "vector_edit";

/// The result, and the output's shapes as text.
fn edited(space: &Space, epsg: u32, shapes: &[&str], edits: Value) -> (Value, Value) {
    space.write("in.geojson", layer_of(epsg, &Vec::from_iter(shapes.iter().map(|shape| (shape, json!({"n": 1}))))));
    let mut server = space.serve();
    let result = server.justified(TOOL, &with(&io("in.geojson", "out.gpkg", edits), json!({"overwrite": true}))).ok();
    let read = "import json, geopandas; print(json.dumps([shape and shape.wkt for shape in geopandas.read_file('out.gpkg').geometry]))";
    (result, succeed(python().args(["-c", read]).current_dir(space.path(""))).parse().unwrap())
}

#[test]
fn each_edit_of_shapes_gives_what_arithmetic_does() {
    let space = Space::new();
    space.write("road.geojson", layer_of(32633, &[("LINESTRING (500000 0,500050 0,500100 0)", json!({}))]));
    let snap = json!({"snap_to": "road.geojson", "snap_distance": 2});
    for (epsg, shapes, edits, expected) in [
        (32633, &["POINT (1 2)"][..], json!({"force": "multi"}), json!(["MULTIPOINT ((1 2))"])),
        (32633, &["MULTIPOINT (1 2,3 4)"], json!({"force": "single"}), json!(["POINT (1 2)", "POINT (3 4)"])),
        (
            32633,
            &["POLYGON ((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))"],
            json!({"orient": "cw"}),
            json!(["POLYGON ((0 0, 9 9, 9 0, 0 0), (5 1, 8 1, 8 4, 5 1))"]),
        ),
        (
            32633,
            &["LINESTRING (0.4 0.6,9.9 0)", "LINESTRING (0 0,0.1 0)"],
            json!({"snap_to_grid": 1}),
            json!(["LINESTRING (0 1, 10 0)", null]),
        ),
        (
            32633,
            &["POINT (500020 1)", "POINT (500049 1)", "POINT (500020 3)"],
            snap.clone(),
            json!(["POINT (500020 0)", "POINT (500050 0)", "POINT (500020 3)"]),
        ),
        (32633, &["LINESTRING (500001 1,500099 1)"], snap, json!(["LINESTRING (500000 0, 500050 0, 500100 0)"])),
        // At 60 degrees, one of longitude is 55.8 km.
        (
            4326,
            &["LINESTRING (0 60,1 60)"],
            json!({"densify": 30, "unit": "km"}),
            json!(["LINESTRING (0 60, 0.5 60, 1 60)"]),
        ),
        (
            4326,
            &["LINESTRING (179 0,-179 2)"],
            json!({"split_antimeridian": true}),
            json!(["MULTILINESTRING ((179 0, 180 1), (-180 1, -179 2))"]),
        ),
        (4326, &["POINT (190 1)"], json!({"split_antimeridian": true}), json!(["POINT (-170 1)"])),
        (
            32633,
            &["POLYGON ((0 0,9 0,9 9,0 0))", "POLYGON ((9 9,9 0,0 0,9 9))", "", "POLYGON EMPTY"],
            json!({"drop_duplicates": "all", "drop_empty": true}),
            json!(["POLYGON ((0 0, 9 0, 9 9, 0 0))"]),
        ),
    ] {
        assert_eq!(edited(&space, epsg, shapes, edits.clone()).1, expected, "{edits}");
    }
    let (result, shapes) = edited(&space, 4326, &["POINT (500000 100)"], json!({"assign_crs": "EPSG:32633"}));
    assert_eq!((&result["crs"], shapes), (&json!("EPSG:32633"), json!(["POINT (500000 100)"])));
    space
        .serve()
        .call(TOOL, &io("out.gpkg", "b.gpkg", json!({"assign_crs": "EPSG:4326"})))
        .fails("source_crs_implausible");
}

#[test]
fn fields_are_edited_in_place_and_no_value_changes_unasked() {
    let space = Space::new();
    space.write("a.geojson", layer_of(4326, &[("POINT (1 2)", json!({"a": "007", "b": 2.5, "c": 1, "d": "x"}))]));
    let mut server = space.serve();
    let edits = json!({"drop_fields": ["d"], "add_fields": {"day": "2024-02-29"}, "cast_fields": {"a": "int64", "day": "date"}, "rename_fields": {"b": "c", "c": "b"}});
    let result = server.call(TOOL, &io("a.geojson", "out.gpkg", edits)).ok();
    assert_eq!(column(&result["fields"], "dtype"), json!(["int64", "float64", "int32", "date"]));
    assert_eq!(ogr_rows(&space, "out.gpkg").to_string(), r#"[{"a":7,"c":2.5,"b":1,"day":"2024-02-29"}]"#);
    for (edits, code, hint) in [
        (json!({"cast_fields": {"b": "int32"}}), "values_do_not_fit", "b is 2.5 in the feature with FID 0"),
        (json!({"cast_fields": {"d": "date"}}), "values_do_not_fit", "\"x\""),
        (json!({"rename_fields": {"a": "B"}}), "invalid_argument", "taken"),
        (json!({"drop_fields": ["e"]}), "unknown_field", "a, b, c, d"),
        (json!({"snap_distance": 1}), "invalid_argument", "needs snap_to"),
    ] {
        assert_contains(server.call(TOOL, &io("a.geojson", "no.gpkg", edits)).fails(code), hint);
    }
}

#[test]
fn merged_layers_share_a_crs_and_their_fields() {
    let space = Space::new();
    space.write("a.geojson", layer_of(4326, &[("POINT (1 2)", json!({"Pop": 1, "only": "x"}))]));
    space.write("b.geojson", layer_of(32633, &[("POINT (500000 0)", json!({"pop": 2.5}))]));
    let edits = json!({"merge": ["b.geojson"], "source_field": "from"});
    let result = space.serve().justified(TOOL, &io("a.geojson", "out.gpkg", edits)).ok();
    assert_contains(warning(&result, "fields_differ"), "only");
    let expected =
        json!([{"Pop": 1.0, "only": "x", "from": "a.geojson"}, {"Pop": 2.5, "only": null, "from": "b.geojson"}]);
    assert_eq!(ogr_rows(&space, "out.gpkg"), expected);
    assert_near(&ogr_features(&space, "out.gpkg")[1]["geometry"]["coordinates"], json!([15.0, 0.0]), 1e-9);
    let crowd = json!({"merge": vec!["b.geojson"; 101]});
    assert_contains(
        space.serve().call(TOOL, &io("a.geojson", "all.gpkg", crowd)).fails("invalid_argument"),
        "more than 100",
    );
}

#[test]
fn sql_has_the_edits_and_measures_in_the_plane() {
    let space = Space::new();
    space.write("a.geojson", layer_of(3857, &[("POLYGON ((0 8000000,0 8000030,40 8000030,0 8000000))", json!({}))]));
    let mut server = space.serve();
    for (expression, expected) in [
        ("ST_PlanarArea(geometry)", json!(600.0)),
        ("ST_PlanarPerimeter(geometry) + ST_PlanarLength(geometry)", json!(120.0)),
        ("ST_PlanarLength(ST_Boundary(geometry))", json!(120.0)),
        ("ST_GeometryType(ST_GeometryN(ST_Multi(geometry), 1))", json!("POLYGON")),
        ("ST_AsText(ST_ForcePolygonCCW(geometry))", json!("POLYGON ((0 8000000,40 8000030,0 8000030,0 8000000))")),
        ("ST_MaxX(ST_SnapToGrid(geometry, 25))", json!(50.0)),
        // The map's scale is 1.9 there, so the sides are 16, 21 and 26 m.
        ("ST_NPoints(ST_Segmentize(geometry, 20))", json!(6)),
        ("ST_MaxX(ST_Snap(geometry, ST_Point(43, 8000030), 2))", json!(43.0)),
        ("ST_MinX(ST_WrapX(geometry, 30, -100))", json!(-70.0)),
        ("ST_PlanarArea(ST_GeometryN(ST_WrapX(geometry, 20, 100), 1)) IN (150, 450)", json!(1)),
        // The corner lies 24 units, or 12.6 m, from the line between the ends.
        ("ST_NPoints(ST_Simplify(ST_GeomFromText('LINESTRING (0 8000000,0 8000030,40 8000030)'), 12))", json!(3)),
        ("ST_NPoints(ST_Simplify(ST_GeomFromText('LINESTRING (0 8000000,0 8000030,40 8000030)'), 13))", json!(2)),
    ] {
        let query = json!({"inputs": {"t": "a.geojson"}, "sql": format!("SELECT {expression} AS v FROM t")});
        assert_eq!(server.justified("vector_sql", &query).ok()["rows"][0]["v"], expected, "{expression}");
    }
}

#[test]
fn the_nearest_few_come_in_order_with_their_ties() {
    let space = Space::new();
    space.write("home.geojson", layer_of(32633, &[("POINT (500000 1000)", json!({}))]));
    let shapes = [
        "POINT (500030 1000)",
        "POINT (500000 1010)",
        "POLYGON ((490000 -9000,510000 -9000,500000 9000,490000 -9000))",
        "POINT (499970 1000)",
        "POINT (500050 1000)",
    ];
    space.write(
        "other.geojson",
        layer_of(32633, &Vec::from_iter((0..).zip(shapes).map(|(n, shape)| (shape, json!({"n": n}))))),
    );
    let mut server = space.serve();
    for (more, expected) in [
        (json!({"k": 2}), vec![2, 1]),
        (json!({"k": 3}), vec![2, 1, 0, 3]),
        (json!({"k": 9, "distance": 20}), vec![2, 1]),
    ] {
        let join = with(&more, json!({"other": "other.geojson", "predicate": "nearest", "overwrite": true}));
        server.justified("vector_join", &io("home.geojson", "out.gpkg", join)).ok();
        let mut found = numbers(&ogr_rows(&space, "out.gpkg"), "n");
        found[2..].sort_by(f64::total_cmp);
        assert_eq!(found, Vec::from_iter(expected.into_iter().map(f64::from)), "{more}");
    }
}

#[test]
fn a_ring_order_that_the_format_would_undo_is_refused() {
    let space = Space::new();
    let mut server = space.serve();
    for (output, orient) in [("a.geojson", "cw"), ("a.shp", "ccw")] {
        server.call("vector_edit", &io("sites.geojson", output, json!({"orient": orient}))).fails("invalid_argument");
    }
}
