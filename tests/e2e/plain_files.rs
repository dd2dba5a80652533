//! Outputs for the web and for people: GeoJSON by its RFC, tiles, plain files and tables of zones.

use crate::support::*;

fn text(space: &Space, name: &str) -> String {
    String::from_utf8(space.read(name)).unwrap()
}

#[test]
fn geojson_has_the_rfcs_ring_order_and_takes_members() {
    let space = Space::new();
    space.write("a.geojson", layer_of(4326, &[("POLYGON ((0 0,9 9,9 0,0 0),(5 1,8 1,8 4,5 1))", json!({}))]));
    let mut server = space.serve();
    let members = json!({"name": "Plots", "description": "Mine", "metadata": {"licence": "CC0 \"1\""}});
    server.call("vector_convert", &io("a.geojson", "b.geojson", json!({"members": members}))).ok();
    let written: Value = text(&space, "b.geojson").parse().unwrap();
    assert_eq!(with(&written, members), written);
    let rings =
        json!([[[0.0, 0.0], [9.0, 0.0], [9.0, 9.0], [0.0, 0.0]], [[5.0, 1.0], [8.0, 4.0], [8.0, 1.0], [5.0, 1.0]]]);
    assert_eq!(written["features"][0]["geometry"]["coordinates"], rings);
    for (output, members) in [("c.geojson", json!({"features": []})), ("c.gpkg", json!({"a": 1}))] {
        server.call("vector_convert", &io("a.geojson", output, json!({"members": members}))).fails("invalid_argument");
    }
}

#[test]
fn tiles_hold_every_feature_where_it_lies() {
    let space = Space::new();
    space.write(
        "a.geojson",
        layer_of(
            32633,
            &[("POINT (500000 1000)", json!({"name": "Ås"})), ("POINT (501000 1000)", json!({"name": "b"}))],
        ),
    );
    let mut server = space.serve();
    let result = server.call("vector_convert", &io("a.geojson", "a.pmtiles", json!({}))).ok();
    assert_contains(warning(&result, "generalised"), "zoom 0 to 14");
    space.run("ogr2ogr -t_srs EPSG:32633 -explodecollections back.gpkg a.pmtiles");
    let first = ogr_features(&space, "back.gpkg").into_iter().find(|own| own["properties"]["name"] == "Ås").unwrap();
    assert_near(&first["geometry"]["coordinates"], json!([500_000.0, 1000.0]), 1.0);
    assert_contains(server.call("vector_info", &json!({"uri": "a.pmtiles"})).fails("unsupported_format"), "map tiles");
    space.write("world.geojson", layer_of(4326, &[("POLYGON ((-80 -80,80 -80,80 80,-80 -80))", json!({}))]));
    server.call("vector_convert", &io("world.geojson", "w.pmtiles", json!({"max_zoom": 18}))).fails("limit_exceeded");
}

#[test]
fn plain_files_are_written_as_any_output_is() {
    let space = Space::new();
    let mut server = space.serve();
    let rows = json!([{"name": "=1+1", "n": -2}, {"name": "a|b, <c>", "more": true}]);
    for (output, content, expected) in [
        (
            "a.json",
            json!({"json": {"a": [1, null], "b": ""}}),
            "{\n  \"a\": [\n    1,\n    null\n  ],\n  \"b\": \"\"\n}\n",
        ),
        ("empty.json", json!({"json": []}), "[]\n"),
        ("a.csv", json!({"rows": rows}), "name,n,more\n'=1+1,-2,\n\"a|b, <c>\",,true\n"),
        (
            "a.md",
            json!({"rows": rows}),
            "| name | n | more |\n| --- | --- | --- |\n| =1+1 | -2 |  |\n| a\\|b, \\<c> |  | true |\n",
        ),
        ("notes/a.txt", json!({"text": "Ås\n"}), "Ås\n"),
    ] {
        server.call("workspace_write", &with(&content, json!({"output": output}))).ok();
        assert_eq!(text(&space, output), expected);
    }
    server.call("workspace_write", &json!({"output": "null.json", "rows": [{"a": null, "b": ""}]})).ok();
    assert_eq!(text(&space, "null.json").parse::<Value>().unwrap(), json!([{"a": null, "b": ""}]));
    for (arguments, code) in [
        (json!({"output": "a.json", "json": 1}), "output_exists"),
        (json!({"output": ".mcp.json", "json": 1}), "protected_path"),
        (json!({"output": "a.html", "text": "a"}), "unsupported_format"),
        (json!({"output": "b.json", "text": "{"}), "invalid_argument"),
        (json!({"output": "b.csv", "rows": []}), "invalid_argument"),
        (json!({"output": "b.csv", "text": "a\n\"=1+1\""}), "invalid_argument"),
    ] {
        server.call("workspace_write", &arguments).fails(code);
    }
    server.run_code("s", "workspace_write(output='code.json', json={'n': 2})").ok();
    assert_eq!(text(&space, "code.json").parse::<Value>().unwrap(), json!({"n": 2}));
}

#[test]
fn a_table_of_zones_has_names_and_no_shapes() {
    let space = Space::new();
    Grid::new((4, 1), "EPSG:32633", (500_000.0, 5_000_010.0), 10.0)
        .write(&space, "cover.tif", |column, _| [11u8, 42, 42, 42][column]);
    space.write("table.csv", "Value,Name\n11,Water\n42,Forest\n");
    space.run("ogr2ogr -oo AUTODETECT_TYPE=YES table.dbf table.csv");
    std::fs::rename(space.path("table.dbf"), space.path("cover.tif.vat.dbf")).unwrap();
    space.write("zones.geojson", layer_of(32633, &[(rectangle([0, 0, 40, 10]), json!({"zone": "a"}))]));
    let mut server = space.serve();
    let asked = json!({"zones": "zones.geojson", "stats": ["majority", "fractions"]});
    server.justified("zonal_stats", &io("cover.tif", "a.csv", asked.clone())).ok();
    assert!(
        text(&space, "a.csv")
            .starts_with("zone,majority_name,majority,frac_11_Water,frac_42_Forest,data_fraction\na,Forest,42.0,0.2")
    );
    server.justified("zonal_stats", &io("cover.tif", "b.csv", with(&asked, json!({"with_geometry": true})))).ok();
    assert_contains(&text(&space, "b.csv"), "POLYGON");
}

#[test]
fn a_table_of_one_column_keeps_its_nulls() {
    let space = Space::new();
    space.write("a.csv", "a\n1\n\"\"\n2\n\n \n");
    let query = json!({"inputs": {"t": "a.csv"}, "sql": "SELECT a FROM t"});
    assert_eq!(space.serve().call("vector_sql", &query).ok()["rows"], json!([{"a": 1}, {"a": null}, {"a": 2}]));
}
