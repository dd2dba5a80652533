//! `vector_join`.

use crate::support::*;

const TOOL: &str = "vector_join";

/// Two districts side by side and an empty one, with homes in them, on their border, and outside.
fn town() -> Space {
    let space = Space::new();
    let district = |west: i32, name: &str| (rectangle([west, 0, west + 100, 100]), json!({"name": name}));
    space.write(
        "districts.geojson",
        layer_of(32633, &[district(0, "west"), district(100, "east"), district(500, "empty")]),
    );
    let homes = [(10, 1), (20, 2), (100, 4), (150, 8), (230, 16)]
        .map(|(x, people)| (format!("POINT({} 5000050)", 500_000 + x), json!({"people": people})));
    space.write("homes.geojson", layer_of(32633, &[&homes[..], &[(String::new(), json!({"people": 32}))]].concat()));
    space
}

fn counts(result: &Value) -> Value {
    ["matched_count", "unmatched_count", "multiply_matched_count", "other_unmatched_count"]
        .iter()
        .map(|name| result[name].clone())
        .collect()
}

#[test]
fn each_predicate_gives_a_row_for_each_match_and_says_what_did_not_match() {
    let space = town();
    let mut server = space.serve();
    for (more, names, expected) in [
        (json!({"predicate": "intersects"}), json!(["west", "west", "west", "east", "east", null, null]), [4, 2, 1, 1]),
        (json!({"predicate": "within"}), json!(["west", "west", null, "east", null, null]), [3, 3, 0, 1]),
        (json!({"predicate": "touches", "how": "inner"}), json!(["west", "east"]), [1, 5, 1, 1]),
        (
            json!({"predicate": "nearest", "how": "inner"}),
            json!(["west", "west", "west", "east", "east", "east"]),
            [5, 1, 1, 1],
        ),
        (
            json!({"predicate": "nearest", "how": "inner", "distance": 30}),
            json!(["west", "west", "west", "east", "east"]),
            [4, 2, 1, 1],
        ),
        (
            json!({"predicate": "within_distance", "how": "inner", "distance": 0.06, "unit": "km"}),
            json!(["west", "west", "west", "east", "west", "east", "east"]),
            [5, 1, 2, 1],
        ),
    ] {
        let result = server
            .call(TOOL, &io("homes.geojson", "out.gpkg", with(&more, json!({"other": "districts.geojson"}))))
            .ok();
        assert_eq!(
            (column(&ogr_rows(&space, "out.gpkg"), "name"), counts(&result)),
            (names, json!(expected)),
            "{more}"
        );
    }
    assert_near(
        &column(&ogr_rows(&space, "out.gpkg"), "distance_m"),
        [0.0, 0.0, 0.0, 0.0, 50.0 / 0.9996, 0.0, 30.0 / 0.9996],
        1e-4,
    );
}

#[test]
fn aggregates_are_the_same_whichever_layer_is_held_and_in_whichever_crs() {
    let space = town();
    space.run("ogr2ogr -t_srs EPSG:3857 -where people<>4 moved.gpkg homes.geojson");
    space.run("ogr2ogr -limit 3 few.gpkg homes.geojson");
    let mut server = space.serve();
    let mut sums = |other: &str, predicate: &str| {
        let more = json!({"other": other, "predicate": predicate, "aggregates": {"people": ["sum", "last"]}});
        let (result, rows) =
            (server.call(TOOL, &io("districts.geojson", "out.gpkg", more)).ok(), ogr_rows(&space, "out.gpkg"));
        (
            json!([column(&rows, "count"), column(&rows, "people_sum"), column(&rows, "people_last")]),
            codes(&result["warnings"]).join(" "),
        )
    };
    assert_eq!(
        sums("homes.geojson", "intersects"),
        (json!([[3, 2, 0], [7, 12, 0], [4, 8, null]]), "other_unmatched counted_twice unmatched".to_owned())
    );
    assert_eq!(
        sums("few.gpkg", "intersects"),
        (json!([[3, 1, 0], [7, 4, 0], [4, 4, null]]), "counted_twice unmatched".to_owned())
    );
    for other in ["homes.geojson", "moved.gpkg"] {
        assert_eq!(sums(other, "contains").0, json!([[2, 1, 0], [3, 8, 0], [2, 8, null]]));
    }
}

#[test]
fn distances_are_geodesic_across_the_antimeridian_over_a_pole_and_to_long_edges() {
    let space = Space::new();
    let points = ["POINT(179.9 10)", "POINT(20 89.5)", "POINT(-100 50)", "POINT(30 -40)", "POINT(10.5 60)"];
    let others = [
        "POINT(-179.9 10)",
        "POINT(179 10)",
        "POINT(-160 89.5)",
        "LINESTRING(-120 49,-80 49)",
        "POINT(11.5 60)",
        "POINT(10.5 60.6)",
    ];
    space.write("points.geojson", layer_of(4326, &points.map(|shape| (shape, json!({})))));
    space.write(
        "others.geojson",
        layer_of(4326, &Vec::from_iter((0..).zip(others).map(|(row, shape)| (shape, json!({"row": row}))))),
    );
    let call = io("points.geojson", "out.gpkg", json!({"other": "others.geojson", "predicate": "nearest"}));
    space.serve().call(TOOL, &call).ok();
    let rows = ogr_rows(&space, "out.gpkg");
    assert_eq!(column(&rows, "row"), json!([0, 2, 3, 4, 4]));
    let expected =
        space.oracle("frames", &["distances", "out.gpkg", &with(&call, json!({"step": 0.0005})).to_string()]);
    assert_near(&column(&rows, "distance_m"), expected, 0.5);
}

#[test]
fn keys_match_across_types_and_near_misses_are_reported_or_allowed() {
    let space = Space::new();
    let codes_of_places = [json!("37009"), json!("01001"), json!("x"), Value::Null];
    space.write("places.geojson", layer_of(4326, &codes_of_places.map(|code| ("POINT(1 2)", json!({"fips": code})))));
    space.write("table.csv", "FIPS,people\n37009,5\n37009,6\n1001,7\n,8\n");
    let mut server = space.serve();
    let mut join = |more: Value| {
        server.call(TOOL, &with(&io("places.geojson", "out.gpkg", json!({"other": "table.csv", "on": "fips"})), more))
    };
    let result = join(json!({})).ok();
    assert_eq!(
        (counts(&result), &result["near_miss_count"], &result["renamed"]),
        (json!([1, 3, 1, 2]), &json!(1), &json!([]))
    );
    assert_contains(warning(&result, "keys_nearly_match"), r#""01001" does from "1001""#);
    assert_contains(warning(&result, "key_types_differ"), "fips is text");
    assert_eq!(column(&ogr_rows(&space, "out.gpkg"), "people"), json!([5, 6, null, null, null]));

    join(json!({"loose_keys": true, "aggregates": {"people": "sum"}})).ok();
    assert_eq!(column(&ogr_rows(&space, "out.gpkg"), "people_sum"), json!([11, 7, 0, 0]));
    assert_contains(
        warning(&join(json!({"other_on": "people"})).ok(), "no_matches"),
        r#""37009", and that of other is "5""#,
    );
    let turned = join(json!({"uri": "table.csv", "other": "places.geojson"})).ok();
    assert_eq!((&turned["geometry_type"], &turned["bounds"]), (&json!("Point"), &json!([1.0, 2.0, 1.0, 2.0])));
    assert_contains(join(json!({"predicate": "within"})).fails("invalid_argument"), "exactly one");
    assert_contains(join(json!({"on": null, "predicate": "within"})).fails("no_geometry"), "other_x_field");
}

#[test]
fn a_geopackages_key_is_a_field_and_its_constraints_do_not_stop_a_join() {
    let space = town();
    space.run("ogr2ogr -lco FID=id -unsetFid districts.gpkg districts.geojson");
    let connection = rusqlite::Connection::open(space.path("districts.gpkg")).unwrap();
    connection.execute("ALTER TABLE districts ADD COLUMN mayor TEXT NOT NULL DEFAULT 'nobody'", []).unwrap();
    drop(connection);
    space.write("table.csv", "id,votes\n2,10\n2,11\n9,12\n");
    space.serve().call(TOOL, &io("table.csv", "out.gpkg", json!({"other": "districts.gpkg", "on": ["id"]}))).ok();
    let rows = ogr_rows(&space, "out.gpkg");
    assert_eq!(
        (column(&rows, "name"), column(&rows, "mayor")),
        (json!(["east", "east", null]), json!(["nobody", "nobody", null]))
    );
}
