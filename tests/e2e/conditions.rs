//! `where`, in every format, and files that are one page of more.

use crate::support::*;

#[test]
fn where_gives_what_sql_does_in_every_format() {
    let space = Space::new();
    let keys = [Some("A"), Some("a"), Some("B"), None, None];
    let rows = (0..).zip(keys).map(|(n, k)| (format!("POINT({n} 45)"), json!({"n": n, "k": k, "v": k.map(|_| n)})));
    space.write("t.geojson", layer_of(4326, &Vec::from_iter(rows)));
    let mut server = space.serve();
    for uri in ["t.geojson", "t.gpkg", "t.shp", "t.fgb", "t.csv", "t.xlsx", "t.gdb"] {
        if uri != "t.geojson" {
            space.run(&format!("ogr2ogr {uri} t.geojson"));
        }
        for (condition, expected) in [
            ("k = 'a'", &[1][..]),
            ("k <> 'a'", &[0, 2]),
            ("k NOT IN ('B')", &[0, 1]),
            ("k LIKE 'a%'", &[1]),
            ("k ILIKE 'a%'", &[0, 1]),
            ("k > 'Z'", &[1]),
            ("NOT (v > 0)", &[0]),
            ("v NOT BETWEEN 1 AND 2", &[0]),
            ("NOT (k = 'A' OR v = 2)", &[1]),
            ("k IS NULL OR lower(k) = 'b'", &[2, 3, 4]),
            ("upper(k || 'é') = 'BÉ'", &[2]),
        ] {
            let sql = json!({"inputs": {"t": {"uri": uri}}, "sql": format!("SELECT n FROM t WHERE {condition}")});
            for rows in [
                json!(server.rows(json!({"uri": uri, "where": condition}))),
                server.justified("vector_sql", &sql).ok()["rows"].take(),
            ] {
                let mut found = numbers(&rows, "n");
                found.sort_by(f64::total_cmp);
                assert_eq!(found, Vec::from_iter(expected.iter().copied().map(f64::from)), "{uri}: {condition}");
            }
        }
    }
}

#[test]
fn an_invalid_shape_in_a_large_layer_is_not_skipped() {
    let space = Space::new();
    // The shell is not closed, which GDAL's own spatial filter takes for no shape at all.
    let open = json!({"type": "Polygon", "coordinates": [[[0, 0], [10, 0], [10, 10], [0, 10]]]});
    let far = (0..60_000).map(|n| square(20.0 + f64::from(n) * 1e-3, 20.0, 1e-3));
    space.write("many.geojson", feature_collection(4326, &Vec::from_iter(far.chain([open]))));
    space.run("ogr2ogr --config OGR2OGR_USE_ARROW_API NO many.gpkg many.geojson");
    let mut server = space.serve();
    for uri in ["many.geojson", "many.gpkg"] {
        let found = server.justified("vector_query", &json!({"uri": uri, "geometry": [4, 4, 5, 5]})).ok();
        assert_eq!(column(&found["rows"], "row"), json!([60_000]), "{uri}");
    }
}

#[test]
fn a_page_of_more_is_not_taken_for_the_whole() {
    let space = Space::new();
    let page: Value = feature_collection(4326, &[square(0.0, 0.0, 1.0), square(1.0, 0.0, 1.0)]).parse().unwrap();
    let (mut server, query) = (space.serve(), json!({"uri": "page.geojson"}));
    for claim in [
        json!({"exceededTransferLimit": true}),
        json!({"properties": {"exceededTransferLimit": true}}),
        json!({"numberMatched": 177, "numberReturned": 2}),
        json!({"links": [{"rel": "next", "href": "items?offset=2"}]}),
    ] {
        space.write("page.geojson", with(&page, claim).to_string());
        assert_contains(server.call("vector_query", &query).fails("incomplete_dataset"), "partial: true");
        server.call("vector_convert", &io("page.geojson", "out.gpkg", json!({}))).fails("incomplete_dataset");
        warning(&server.call("vector_info", &query).ok(), "incomplete_dataset");
        assert_eq!(server.rows(with(&query, json!({"partial": true}))).len(), 2);
    }
    space.write(
        "page.geojson",
        with(&page, json!({"numberMatched": 2, "links": [{"rel": "next", "href": "x"}]})).to_string(),
    );
    assert_eq!(server.rows(query).len(), 2);
}

#[test]
fn a_value_of_another_type_is_read_as_meant_or_refused() {
    let space = Space::new();
    let row = |n: u32, b: bool, t: &str, d: &str| ("POINT(0 0)", json!({"n": n, "b": b, "t": t, "d": d}));
    space.write("t.geojson", layer_of(4326, &[row(0, true, "8", "2024-02-29"), row(1, false, "100", "2024-03-02")]));
    let (mut server, query) = (space.serve(), |condition: &str| json!({"uri": "t.geojson", "where": condition}));
    for (condition, expected) in [
        ("b = 'true'", 0.0),
        ("'FALSE' = b", 1.0),
        ("b NOT IN ('t')", 1.0),
        ("d = DATE '2024-02-29'", 0.0),
        ("t = 8", 0.0),
        ("CAST(t AS REAL) > 9", 1.0),
        ("0 + t > 9", 1.0),
    ] {
        assert_eq!(numbers(&json!(server.rows(query(condition))), "n"), [expected], "{condition}");
    }
    for condition in
        ["t > 9", "9 <= \"t\"", "t BETWEEN 1 AND 9", "d > 2024-03-01", "d < 20240301", "n < 'one'", "b = 'maybe'"]
    {
        assert_contains(server.call("vector_query", &query(condition)).fails("invalid_argument"), "cannot be compared");
    }
}
