//! Parquet and GeoParquet, against pyarrow, GeoPandas, DuckDB and GDAL.

use crate::support::*;

fn sql(server: &mut Server, input: Value, sql: &str) -> Value {
    server.justified("vector_sql", &json!({"inputs": {"t": input}, "sql": sql})).ok()["rows"].clone()
}

#[test]
fn every_type_passes_through_every_kind_of_tool_unchanged() {
    let space = Space::new();
    space.oracle("tables", &["exotic", "a.parquet"]);
    space.write("all.geojson", layer_of(4326, &[("POLYGON ((0 50,20 50,20 70,0 70,0 50))", json!({"zone": 1}))]));
    let mut server = space.serve();
    for (tool, more) in [
        ("vector_convert", json!({})),
        ("vector_clip", json!({"bounds": [0, 50, 20, 70]})),
        ("vector_query", json!({"where": "tiny < 0 OR \"names.primary\" IS NULL"})),
        ("vector_join", json!({"other": "all.geojson", "predicate": "within"})),
        ("vector_edit", json!({"add_fields": {"year": 2024}})),
    ] {
        let output = format!("{tool}.parquet");
        server.justified(tool, &io("a.parquet", &output, more)).ok();
        assert_eq!(space.oracle("tables", &["differing", "a.parquet", &output]), json!([]), "{tool}");
    }
    let twice = json!({"merge": ["vector_convert.parquet"], "drop_duplicates": "all"});
    server.justified("vector_edit", &io("a.parquet", "merged.parquet", twice)).ok();
    assert_eq!(space.oracle("tables", &["differing", "a.parquet", "merged.parquet"]), json!([]));
    let selected = server.call("vector_query", &io("a.parquet", "selected.parquet", json!({}))).ok();
    assert!(codes(&selected["warnings"]).is_empty(), "{selected}");
    server.call("vector_convert", &io(selected["query"]["uri"].as_str().unwrap(), "kept.parquet", json!({}))).ok();
    assert_eq!(space.oracle("tables", &["differing", "a.parquet", "kept.parquet"]), json!([]));
    let copy =
        |sql: &str| json!({"inputs": {"t": "a.parquet"}, "sql": sql, "output": "sql.parquet", "overwrite": true});
    server.justified("vector_sql", &copy("SELECT * FROM t")).ok();
    assert_eq!(space.oracle("tables", &["differing", "a.parquet", "sql.parquet"]), json!(["kind", "names"]));
    assert_eq!(
        space.oracle("tables", &["schema", "sql.parquet"])["names.rules"],
        "list<element: struct<lang: string>>"
    );
    server.justified("vector_sql", &copy("SELECT tiny, price FROM t UNION ALL SELECT 300, 0.125")).ok();
    assert_eq!(space.oracle("tables", &["schema", "sql.parquet"]), json!({"tiny": "int16", "price": "double"}));
    let expected = json!({
        "h3": "9223372036854775813", "price": 1.1, "nanos": "2023-11-14T22:13:20.123456789", "oslo": "2024-02-29T23:30:01.123456Z",
        "day": "1899-12-31", "wait": "PT90.5S", "kind": "a", "names.primary": "Oslo", "names.rules": [{"lang": "nb"}], "tags": {"k": 1},
    });
    let first = server.rows(json!({"uri": "a.parquet"})).remove(0);
    assert_eq!(with(&first, expected), first);
    let flat =
        server.call("vector_query", &io("a.parquet", "a.geojson", json!({"attributes": ["names", "nanos"]}))).ok();
    assert_contains(warning(&flat, "precision_lost"), "1 in nanos");
    assert_eq!(ogr_rows(&space, "a.geojson")[0]["names.rules"], json!([{"lang": "nb"}]));
}

#[test]
fn we_read_theirs_and_they_read_ours() {
    let space = Space::new();
    space.oracle("tables", &["theirs"]);
    space.run("ogr2ogr gdal.parquet native.parquet");
    space.run("ogr2ogr -lco USE_PARQUET_GEO_TYPES=ONLY logical.parquet native.parquet");
    let mut server = space.serve();
    for uri in ["wkb.geoparquet", "native.parquet", "gdal.parquet", "logical.parquet", "duck.parquet"] {
        let more = json!({"overwrite": true, "src_crs": (uri == "duck.parquet").then_some("EPSG:32633")});
        server.call("vector_convert", &io(uri, "ours.geoparquet", more)).ok();
        let expected = json!({"crs": 32633, "columns": ["n", "geometry"], "areas": [36.5, null], "near": [1]});
        assert_eq!(space.oracle("tables", &["read", "ours.geoparquet"]), expected, "{uri}");
    }
    server.call("vector_convert", &io("native.parquet", "ours.parquet", json!({}))).ok();
    assert_eq!(ogr_features(&space, "ours.parquet"), ogr_features(&space, "native.parquet"));
}

#[test]
fn other_formats_get_parquets_own_types() {
    let space = Space::new();
    let values = json!({"n": 1, "ok": true, "day": "2024-02-29", "at": "2024-02-29T13:05:01+01:00", "ids": [1, 2]});
    space.write("a.geojson", layer_of(4326, &[("POINT (1 2)", values.clone())]));
    let mut server = space.serve();
    server.call("vector_convert", &io("a.geojson", "a.parquet", json!({}))).ok();
    let types = space.oracle("tables", &["schema", "a.parquet"]);
    let expected = json!({"n": "int32", "ok": "bool", "day": "date32[day]", "at": "timestamp[us, tz=UTC]", "ids": "list<element: int32>"});
    assert_eq!(with(&types, expected), types);
    assert_eq!(sql(&mut server, "a.parquet".into(), "SELECT at FROM t"), json!([{"at": "2024-02-29T12:05:01Z"}]));
    let times = ["2024-02-29T13:05:01+01:00", "2024-02-29T13:05:01"].map(|at| ("POINT (1 2)", json!({"at": at})));
    space.write("mixed.geojson", layer_of(4326, &times));
    server.call("vector_convert", &io("mixed.geojson", "mixed.parquet", json!({}))).fails("values_do_not_fit");
    server.call("vector_query", &io("a.geojson", "none.parquet", json!({"where": "n = 2"}))).ok();
    assert_eq!(space.oracle("tables", &["schema", "none.parquet"])["day"], "date32[day]");
}

#[test]
fn partitions_are_one_table_with_their_keys() {
    let space = Space::new();
    space.oracle("tables", &["partitions"]);
    let mut server = space.serve();
    let all = json!([{"count": 1.0, "year": 2023, "region": "a/b"}, {"count": 2.5, "year": 2024, "region": "007"}]);
    for uri in ["visits", "visits/*/*/*.parquet", "visits/**/*.parquet", "visits/year=202?"] {
        assert_eq!(sql(&mut server, uri.into(), "SELECT count, year, region FROM t"), all, "{uri}");
    }
    let count =
        |server: &mut Server| server.call("vector_info", &json!({"uri": "visits"})).ok()["feature_count"].clone();
    server.call("vector_convert", &io("visits/*/*/*.parquet", "all.gpkg", json!({}))).ok();
    assert_eq!(count(&mut server), 2);
    std::fs::create_dir(space.path("visits/year=2025")).unwrap();
    std::fs::copy(space.path("visits/year=2024/region=007/part.parquet"), space.path("visits/year=2025/part.parquet"))
        .unwrap();
    assert_eq!(count(&mut server), 3);
    std::fs::copy(space.path("plain.parquet"), space.path("visits/odd.parquet")).unwrap();
    assert_contains(
        server.call("vector_info", &json!({"uri": "visits"})).fails("unreadable_dataset"),
        "different geometry columns",
    );
    for uri in ["plain.parquet", "visits"] {
        server.call("raster_info", &json!({"uri": uri})).fails("wrong_dataset_kind");
    }
    let points = server.rows(json!({"uri": "plain.parquet", "x_field": "lon", "y_field": "lat"}));
    assert_eq!(points[0]["_geometry"]["coordinates"], json!([1.5, 2.5]));
    server.call("vector_info", &json!({"uri": "visits/*.gpkg"})).fails("not_found");
}

#[test]
fn a_remote_file_is_read_only_under_the_box() {
    let space = Space::new();
    space.oracle("tables", &["grid", "grid.parquet"]);
    let site = Mock::files(space.path(""));
    let mut server = space.serve_allowing(&[&site]);
    let (uri, bounds) = (site.url("/grid.parquet"), json!([10.05, 2.05, 10.55, 2.45]));
    for (tool, more) in [("vector_query", json!({"geometry": bounds})), ("vector_clip", json!({"bounds": bounds}))] {
        let result = server.justified(tool, &io(&uri, &format!("{tool}.gpkg"), more)).ok();
        assert_eq!(result["feature_count"], 5 * 4);
        assert!(site.take_bytes() < space.read("grid.parquet").len() / 8, "{tool}");
    }
}

#[test]
fn a_damaged_file_is_named() {
    let space = Space::new();
    space.oracle("tables", &["grid", "grid.parquet"]);
    let whole = space.read("grid.parquet");
    space.write("cut.parquet", &whole[..whole.len() / 2]);
    space.write("holed.parquet", [&whole[..4], &vec![0; 100_000], &whole[100_004..]].concat());
    for uri in ["cut.parquet", "holed.parquet"] {
        assert_contains(
            space.serve().call("vector_convert", &io(uri, "a.gpkg", json!({}))).fails("unreadable_dataset"),
            uri,
        );
    }
}

#[test]
fn a_workflow_knows_its_table_by_what_it_holds() {
    let space = Space::new();
    let mut server = space.serve();
    let mut digest = |output: &str, condition: &str| {
        server.call("vector_query", &io("sites.geojson", output, json!({"where": condition}))).ok();
        let workflow = format!("{output}.json");
        server.call("provenance", &json!({"action": "export", "uri": output, "output": workflow})).ok();
        let text = String::from_utf8(space.read(&workflow)).unwrap();
        text.rsplit_once("content-1:").unwrap().1[..64].to_owned()
    };
    let all = digest("a.parquet", "1 = 1");
    assert_eq!(all, digest("b.parquet", "2 = 2"));
    assert_ne!(all, digest("c.parquet", "1 = 2"));
}

#[test]
fn numbers_beyond_64_bits_keep_their_digits_or_stop_the_call() {
    let space = Space::new();
    space.oracle("tables", &["long_numbers", "a.parquet"]);
    let mut server = space.serve();
    for output in ["a.gpkg", "a.geojson"] {
        let refused = server.call("vector_convert", &io("a.parquet", output, json!({})));
        assert_contains(refused.fails("values_do_not_fit"), "cents");
    }
    let merged = server.justified("vector_edit", &io("a.parquet", "a.gpkg", json!({"merge": ["a.parquet"]})));
    assert_contains(merged.fails("values_do_not_fit"), "12345678901234567.88");
    let table = server.call("vector_convert", &io("a.parquet", "a.csv", json!({}))).ok();
    assert!(!codes(&table["warnings"]).contains(&"precision_lost"), "{table}");
    assert_contains(&String::from_utf8(space.read("a.csv")).unwrap(), "12345678901234567.89");
    server.justified("vector_edit", &io("a.parquet", "a.gpkg", json!({"cast_fields": {"cents": "float64"}}))).ok();
    let rows = ogr_rows(&space, "a.gpkg");
    assert_eq!(rows[0]["cents"], 12_345_678_901_234_568.0);
    assert_eq!(
        [&rows[0]["wide"], &rows[0]["cell"], &rows[1]["cell"]],
        ["-100000000000000000001", "18446744073709551615", "7"]
    );
    server.call("vector_convert", &io("a.parquet", "b.parquet", json!({}))).ok();
    assert_eq!(space.oracle("tables", &["differing", "a.parquet", "b.parquet"]), json!([]));
    let distinct = json!({"drop_fields": ["wide", "cell"], "drop_duplicates": "attributes"});
    assert_eq!(server.justified("vector_edit", &io("a.parquet", "c.parquet", distinct)).ok()["feature_count"], 2);
    server.justified("vector_edit", &io("a.parquet", "d.gpkg", json!({"cast_fields": {"cents": "text"}}))).ok();
    assert_eq!(ogr_rows(&space, "d.gpkg")[1]["cents"], "12345678901234567.89");
    let merge = json!({"merge": [{"uri": "b.parquet"}]});
    server.justified("vector_edit", &io("a.parquet", "e.parquet", merge)).ok();
    let merged = server.rows(json!({"uri": "e.parquet"}));
    assert_eq!([&merged[1]["cents"], &merged[3]["cents"]], ["12345678901234567.89"; 2]);
    for sql in ["SELECT count(DISTINCT cents) AS n FROM t", "SELECT 9007199254740993 AS n UNION ALL SELECT 0.5"] {
        let query = json!({"inputs": {"t": "a.parquet"}, "sql": sql, "output": "f.csv"});
        server.justified("vector_sql", &query).fails("values_do_not_fit");
    }
    let one = server.call("vector_convert", &io("two.parquet", "one.parquet", json!({"geometry_field": "other"}))).ok();
    assert_contains(warning(&one, "geometry_left_out"), "geometry");
}
