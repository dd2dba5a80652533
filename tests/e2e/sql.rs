//! `vector_sql`.

use crate::support::*;

const TOOL: &str = "vector_sql";

fn squares_and_sites() -> Space {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let site = |x: u32, name: &str| {
        (format!("POINT({} 5000050)", 500_000 + x), json!({"name": name, "open": x < 100, "day": "2024-02-29"}))
    };
    space.write("own.geojson", layer_of(32633, &[site(10, "O'Neil"), site(20, "b"), site(250, "c"), site(1030, "d")]));
    space.run("ogr2ogr -t_srs EPSG:4326 places.gpkg own.geojson");
    space
}

fn query(sql: &str, more: Value) -> Value {
    with(&json!({"inputs": {"squares": {"uri": "squares.geojson"}, "sites": {"uri": "places.gpkg"}}, "sql": sql}), more)
}

#[test]
fn layers_in_two_crss_are_joined_and_measured_on_the_ground() {
    let space = squares_and_sites();
    let mut server = space.serve();
    let sql = r#"SELECT s."row", count(p.name) AS n, ST_Area(s.geometry) AS m2 FROM squares s
                 LEFT JOIN sites p ON ST_Contains(s.geometry, p.geom) WHERE s."row" < 3 GROUP BY 1"#;
    for crs in [Value::Null, json!("EPSG:4326"), json!("EPSG:3857")] {
        let result = server.justified(TOOL, &query(sql, json!({"crs": crs}))).ok();
        assert_eq!(
            (column(&result["rows"], "n"), &result["reconciled"][0]["ballpark"]),
            (json!([2, 0, 1]), &json!(false))
        );
        assert_near(&column(&result["rows"], "m2"), [10_000.0 / 0.9996 / 0.9996; 3], 0.01);
    }
    let sql = "SELECT ST_Distance(s.geometry, p.geometry) AS m, ST_Area(ST_Buffer(p.geometry, 100)) AS m2 FROM sites p, squares s
               WHERE ST_DWithin(p.geometry, s.geometry, :reach) AND p.name = :name";
    let rows = server.call(TOOL, &query(sql, json!({"params": {"name": "d", "reach": 40}}))).ok()["rows"].take();
    assert_near(&column(&rows, "m"), [30.0 / 0.9996], 1e-3);
    assert_near(&column(&rows, "m2"), [32.0 * 1e4 * (std::f64::consts::PI / 32.0).sin()], 1.0);
    let sql = "SELECT count(*) AS n FROM squares WHERE ST_Intersects(geometry, ST_Point(15.0001, 45.154, 4326))";
    assert_eq!(server.call(TOOL, &query(sql, json!({}))).ok()["rows"], json!([{"n": 1}]));
}

#[test]
fn values_are_bound_rows_are_paged_and_an_output_keeps_the_types() {
    let space = squares_and_sites();
    let mut server = space.serve();
    let names = |server: &mut Server, text: &str| {
        column(
            &server.call(TOOL, &query("SELECT name FROM sites WHERE name = ?", json!({"params": [text]}))).ok()["rows"],
            "name",
        )
    };
    assert_eq!([names(&mut server, "O'Neil"), names(&mut server, "' OR 1=1 --")], [json!(["O'Neil"]), json!([])]);
    let page = server
        .call(TOOL, &query(r#"SELECT "row" FROM squares ORDER BY 1 DESC;"#, json!({"limit": 2, "offset": 5})))
        .ok();
    assert_eq!(
        (column(&page["rows"], "row"), &page["row_count"], &page["next_offset"]),
        (json!([94, 93]), &json!(100), &json!(7))
    );

    let sql = "SELECT *, name, 1.5 AS x, x'00ff' AS bytes, ST_Centroid(geometry) AS second FROM sites";
    let result = server.call(TOOL, &query(sql, json!({"output": "out.gpkg", "limit": 1}))).ok();
    assert_eq!(
        column(&result["columns"], "dtype"),
        json!(["text", "bool", "date", "text", "float64", "binary", "text"])
    );
    assert_eq!(
        (&result["written"]["feature_count"], &result["written"]["crs"], &result["rows"][0]["open"]),
        (&json!(4), &json!("EPSG:32633"), &json!(true))
    );
    let described = space.run("ogrinfo out.gpkg out");
    [
        "open (Integer(Boolean)) = 1",
        "day (Date) = 2024/02/29",
        "bytes (Binary) = 00FF",
        "name_2 (String) = O'Neil",
        "POINT (500250",
    ]
    .iter()
    .for_each(|line| assert_contains(&described.replace("500249.99999", "500250"), line));
    server
        .call(
            TOOL,
            &query(
                r#"SELECT "row" / 50 AS half, ST_Union(geometry) FROM squares GROUP BY 1"#,
                json!({"output": "halves.geojson"}),
            ),
        )
        .ok();
    assert_near(&space.oracle("shapes", &["areas", "halves.geojson"]), [500_000; 2], 1e-6);
    server.call(TOOL, &query("SELECT count(*) AS n FROM sites", json!({"output": "n.csv"}))).ok();
    assert_eq!(String::from_utf8(space.read("n.csv")).unwrap().split_whitespace().last(), Some("4"));
}

#[test]
fn lookups_by_key_and_place_give_what_a_scan_does() {
    let space = squares_and_sites();
    space.write("codes.csv", "code,label\n007,Seven\n8,eight\nx,ten\n");
    let mut server = space.serve();
    for condition in [
        r#"s."row" = c.code"#,
        "c.label = 'SEVEN' COLLATE NOCASE",
        r#"s."row" IN (1, 2.0, '3') OR c.code = 8"#,
        "c.code = NULL",
        "ST_Touches(s.geometry, (SELECT geometry FROM squares WHERE fid = 11)) AND c.code = 'x'",
        "NOT ST_DWithin(s.geometry, ST_Point(500000, 5000000), 150)",
    ] {
        let [looked_up, scanned] = [condition.to_owned(), format!("coalesce({condition}, 0)")].map(|condition| {
            let inputs = json!({"squares": {"uri": "squares.geojson"}, "c": {"uri": "codes.csv"}});
            let sql = format!(r#"SELECT count(*), total(ALL s."row") FROM squares s, c WHERE {condition}"#);
            server.call(TOOL, &json!({"inputs": inputs, "sql": sql})).ok()["rows"].take()
        });
        assert_eq!(looked_up, scanned, "{condition}");
    }
}

#[test]
fn invalid_and_equal_geometries_are_seen_for_what_they_are() {
    let space = Space::new();
    let bow_tie = "POLYGON((0 0,100 100,100 0,0 100,0 0))";
    space.write("in.geojson", layer_of(6933, &[bow_tie, bow_tie, ""].map(|shape| (shape, json!({})))));
    let sql =
        "SELECT count(*) AS n, ST_IsValid(geometry) AS valid, round(ST_Area(geometry)) AS m2 FROM t GROUP BY geometry";
    let result = space.serve().call(TOOL, &json!({"inputs": {"t": {"uri": "in.geojson"}}, "sql": sql})).ok();
    assert_eq!(result["rows"], json!([{"n": 1, "valid": null, "m2": null}, {"n": 2, "valid": 0, "m2": 5000.0}]));
    assert_contains(warning(&result, "geometry_repaired"), "ST_IsValid");
}

#[test]
fn nothing_but_a_query_over_the_inputs_runs_even_without_the_os_sandbox() {
    let space = squares_and_sites();
    let (mut server, before) = (space.serve_with(&["--no-os-sandbox"]), space.visible_files());
    for sql in [
        "ATTACH 'places.gpkg' AS other",
        "VACUUM INTO 'copy.db'",
        "CREATE TABLE t AS SELECT 1",
        "CREATE VIRTUAL TABLE t USING VirtualOGR('sites.geojson')",
        "DELETE FROM sites",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "SELECT * FROM sqlite_master",
        "SELECT load_extension('x')",
        "SELECT ogr_datasource_load_layers('sites.geojson')",
        "SELECT readfile('sites.geojson')",
        "SELECT 1; SELECT 2",
        "BEGIN",
        "",
    ] {
        server.call(TOOL, &query(sql, json!({}))).fails("invalid_sql");
    }
    assert_eq!(space.visible_files(), before);
    let sql = "WITH w AS (SELECT value FROM json_each(?)) SELECT sum(value) AS n, count(*) AS c FROM w";
    assert_eq!(server.call(TOOL, &query(sql, json!({"params": [[1, 2]]}))).ok()["rows"], json!([{"n": 3, "c": 2}]));
}

#[test]
fn a_query_stops_at_its_deadline_and_the_host_lives_on() {
    let space = squares_and_sites();
    let mut server = space.serve_with(&["--timeout", "4"]);
    server.call(TOOL, &query("SELECT 1", json!({}))).ok();
    let (host, endless) =
        (server.host(), "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT count(*) FROM c");
    server.call(TOOL, &query(endless, json!({}))).fails("deadline_exceeded");
    assert_eq!(server.host(), host);
}

#[test]
fn mistakes_are_named_with_what_there_is() {
    let space = squares_and_sites();
    let mut server = space.serve();
    for (sql, params, code, hint) in [
        (r#"SELECT "nmae" FROM sites"#, json!([]), "invalid_sql", "Did you mean name?"),
        ("SELECT * FROM site", json!([]), "invalid_sql", "sites(name, open, day, geometry)"),
        ("SELECT ST_Transform(geometry, 4326) FROM sites", json!([]), "invalid_sql", "argument crs"),
        ("SELECT ST_Area(name) FROM sites", json!([]), "invalid_sql", "no geometry"),
        ("SELECT ST_X(geometry) FROM squares", json!([]), "invalid_sql", "ST_Centroid"),
        ("SELECT ?, ?", json!([1]), "invalid_argument", "parameter 2"),
        ("SELECT :a", json!({"a": 1, "b": 2}), "invalid_argument", "uses 1"),
    ] {
        assert_contains(server.call(TOOL, &query(sql, json!({"params": params}))).fails(code), hint);
    }
}

#[test]
fn arithmetic_on_text_takes_plain_numbers_and_stops_at_the_rest() {
    let space = Space::new();
    let row = |level: &str| ("POINT (1 2)", json!({"level": level}));
    space.write("t.geojson", layer_of(4326, &["1.5", " 7", "", "(2.25)"].map(row)));
    let mut server = space.serve();
    let mut ask = |sql: &str| server.justified("vector_sql", &json!({"inputs": {"t": "t.geojson"}, "sql": sql}));
    let plain = ask("SELECT avg(t.level), max(level / 2) AS half FROM t WHERE level NOT LIKE '(%'").ok();
    assert_eq!(plain["rows"], json!([{"avg(t.level)": 4.25, "half": 3.5}]));
    for sql in ["SELECT level * 2 FROM t", "SELECT sum(level) FROM t", "SELECT 1 FROM t WHERE 0 - level > 0"] {
        assert_contains(ask(sql).fails("invalid_sql"), "(2.25)");
    }
}
