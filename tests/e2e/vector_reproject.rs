//! `vector_reproject` against ogr2ogr and arithmetic.

use crate::support::*;

const TOOL: &str = "vector_reproject";

fn to(uri: &str, output: &str, dst_crs: &str) -> Value {
    json!({"uri": uri, "output": output, "dst_crs": dst_crs})
}

fn square(west: f64, south: f64, side: f64) -> Value {
    json!([[[west, south], [west + side, south], [west + side, south + side], [west, south + side], [west, south]]])
}

#[test]
fn case_9_x_is_longitude_in_every_format() {
    let space = Space::new();
    let mut server = space.serve();
    space.write(
        "point.geojson",
        feature_collection(32633, &[json!({"type": "Point", "coordinates": [500_000, 5_000_000]})]),
    );
    for (output, driver) in [
        ("a.gpkg", "GPKG"),
        ("b.SHP", "ESRI Shapefile"),
        ("c.geojson", "GeoJSON"),
        ("d.json", "GeoJSON"),
        ("e.fgb", "FlatGeobuf"),
        ("f.gml", "GML"),
        ("g.kml", "KML"),
    ] {
        let result = server.justified(TOOL, &to("point.geojson", output, "EPSG:4326")).ok();
        assert_eq!(
            [&result["output"]["driver"], &result["src_crs"], &result["geometry_type"]],
            [driver, "EPSG:32633", "Point"]
        );
        assert_near(&result["bounds"], [15.0, 45.153477, 15.0, 45.153477], 1e-6);
        let coordinates = &ogr_features(&space, output)[0]["geometry"]["coordinates"];
        assert_near(&json!([coordinates[0], coordinates[1]]), [15.0, 45.153477], 1e-6);

        let back = server.justified(TOOL, &to(output, &format!("back_{}.gpkg", &output[..1]), "EPSG:32633")).ok();
        assert_near(&back["bounds"], [5e5, 5e6, 5e5, 5e6], 1e-3);
    }
}

#[test]
fn attributes_ids_nulls_and_heights_survive() {
    let space = Space::new();
    let rows = [
        json!({"big": 9_007_199_254_740_993u64, "flag": true, "day": "2024-02-29", "name": "Москва", "fid": "a", "geom": 1}),
        json!({"big": null, "flag": null, "day": null, "name": null, "fid": "a", "geom": 1}),
    ];
    let geometries = [json!({"type": "Point", "coordinates": [9.0, 0.0, 123.5]}), Value::Null];
    let features: Value = (0..2)
        .map(|row| json!({"type": "Feature", "id": 70 + row, "properties": rows[row], "geometry": geometries[row]}))
        .collect();
    space.write("typed.geojson", json!({"type": "FeatureCollection", "features": features}).to_string());
    let mut server = space.serve();
    for output in ["out.gpkg", "out.geojson"] {
        let result = server.justified(TOOL, &to("typed.geojson", output, "EPSG:32632")).ok();
        assert_eq!(result["warnings"], json!([]));
        assert_contains(&space.run(&format!("ogrinfo -al -q {output}")), "):71");
        let written = ogr_features(&space, output);
        assert_eq!(
            [&written[0]["properties"], &written[1]["properties"], &written[1]["geometry"]],
            [&rows[0], &rows[1], &Value::Null]
        );
        assert_near(&written[0]["geometry"]["coordinates"], [500_000.0, 0.0, 123.5], 1e-6);
    }
    assert_eq!(serde_json::from_slice::<Value>(&space.read("out.geojson")).unwrap()["features"][1]["id"], 71);
    // Either way, no feature may go missing.
    assert_contains(server.call(TOOL, &to("typed.geojson", "out.fgb", "EPSG:32632")).text(), ".gpkg");
    assert!(!space.path("out.fgb").exists());
}

#[test]
fn what_a_shapefile_cannot_hold_is_reported() {
    let space = Space::new();
    let feature = json!({"type": "Feature", "properties": {"a_very_long_name": "é", "flag": true}, "geometry": {"type": "Point", "coordinates": [9, 47]}});
    space.write("wide.geojson", feature.to_string());
    let result = space.serve().justified(TOOL, &to("wide.geojson", "out.shp", "EPSG:32632")).ok();
    assert_contains(&result["warnings"].to_string(), "a_very_lon");
    assert_eq!(ogr_features(&space, "out.shp")[0]["properties"]["a_very_lon"], "é");
}

#[test]
fn keys_and_lists_arrive_in_every_format_and_losses_are_named() {
    let space = Space::new();
    let mut server = space.serve();
    let properties = json!({"parcel_id": 205, "tags": ["a", "b c"], "tiny": 1.2e-20, "day": "2024-02-29"});
    let feature =
        json!({"type": "Feature", "properties": properties, "geometry": {"type": "Point", "coordinates": [9, 47]}});
    space.write("parcel.geojson", feature.to_string());
    space.run("ogr2ogr -lco FID=parcel_id -select parcel_id,day parcel.gpkg parcel.geojson");
    for extension in ["gpkg", "shp", "fgb", "kml"] {
        let output = format!("list.{extension}");
        let warnings = server.justified(TOOL, &to("parcel.geojson", &output, "EPSG:4326")).ok()["warnings"].to_string();
        assert_contains(&warnings, "tags was list and is text");
        assert_eq!(
            [warnings.contains("1 in tiny"), warnings.contains("day was date")],
            [extension == "shp", ["kml", "fgb"].contains(&extension)]
        );
        assert_contains(&space.run(&format!("ogrinfo -al {output}")), r#"["a","b c"]"#);
    }
    for output in ["key.geojson", "key.shp", "key.fgb"] {
        server.call(TOOL, &to("parcel.gpkg", output, "EPSG:4326")).ok();
        assert_eq!(ogr_features(&space, output)[0]["properties"]["parcel_id"], 205, "{output}");
    }
}

#[test]
fn a_shapefiles_multi_parts_widen_the_layer_type() {
    let space = Space::new();
    let shapes = [
        json!({"type": "Polygon", "coordinates": square(9.0, 47.0, 0.1)}),
        json!({"type": "MultiPolygon", "coordinates": [square(9.5, 47.0, 0.1), square(9.8, 47.0, 0.1)]}),
    ];
    space.write("shapes.geojson", feature_collection(4326, &shapes));
    space.run("ogr2ogr shapes.shp shapes.geojson");
    let result = space.serve().justified(TOOL, &to("shapes.shp", "out.gpkg", "EPSG:32632")).ok();
    assert_eq!(
        (&result["geometry_type"], codes(&result["warnings"])),
        (&json!("MultiPolygon"), vec!["promoted_to_multi"])
    );
    space.run("ogr2ogr -t_srs EPSG:32632 -nlt PROMOTE_TO_MULTI -nln out peer.gpkg shapes.shp");
    assert_eq!(ogr_features(&space, "out.gpkg"), ogr_features(&space, "peer.gpkg"));
}

#[test]
fn shapes_are_cut_at_the_antimeridian() {
    let space = Space::new();
    let mut server = space.serve();
    space.write(
        "date.geojson",
        feature_collection(
            32660,
            &[json!({"type": "Polygon", "coordinates": square(650_000.0, 5_700_000.0, 100_000.0)})],
        ),
    );
    let result = server.justified(TOOL, &to("date.geojson", "cut.gpkg", "EPSG:4326")).ok();
    assert!(codes(&result["warnings"]).contains(&"cut_at_antimeridian"), "{result}");
    let parts = ogr_features(&space, "cut.gpkg")[0]["geometry"]["coordinates"].take();
    assert_eq!(parts.as_array().unwrap().len(), 2);
    for ring in [&parts[0][0], &parts[1][0]] {
        assert!(
            ring.as_array()
                .unwrap()
                .iter()
                .all(|vertex| (vertex[0].as_f64().unwrap() - ring[0][0].as_f64().unwrap()).abs() < 1.0)
        );
    }
    assert_eq!(
        codes(&server.justified(TOOL, &to("date.geojson", "torn.gpkg", "EPSG:3857")).ok()["warnings"]),
        ["promoted_to_multi", "cut_at_map_edge"]
    );

    // A long edge is not a tear.
    space.write(
        "long.geojson",
        feature_collection(4326, &[json!({"type": "LineString", "coordinates": [[-170, 10], [170, 10]]})]),
    );
    assert_eq!(
        server
            .justified(TOOL, &with(&to("long.geojson", "long.gpkg", "EPSG:3857"), json!({"long_edges": "drawn"})))
            .ok()["warnings"],
        json!([])
    );
}

#[test]
fn a_feature_that_cannot_be_shown_stops_the_call() {
    let space = Space::new();
    let points = [[0, 0], [10, 10], [170, 0]].map(|place| json!({"type": "Point", "coordinates": place}));
    space.write("far.geojson", feature_collection(4326, &points));
    let before = space.visible_files();
    let reply = space.serve().justified(TOOL, &to("far.geojson", "out.gpkg", "+proj=ortho +datum=WGS84"));
    assert_contains(reply.fails("no_transformation"), "FID 2");
    assert_eq!(space.visible_files(), before);
}

#[test]
fn a_format_that_cannot_name_the_crs_is_refused() {
    let space = Space::new();
    let mut server = space.serve();
    for (output, dst_crs) in [
        ("out.geojson", "+proj=laea +lat_0=46 +lon_0=10 +datum=WGS84"),
        ("out.kml", "EPSG:32632"),
        ("out.xyz", "EPSG:4326"),
    ] {
        assert_contains(server.call(TOOL, &to("sites.geojson", output, dst_crs)).fails("unsupported_format"), ".gpkg");
    }
}

#[test]
fn a_missing_crs_or_encoding_is_asked_for() {
    let space = Space::new();
    let mut server = space.serve();
    space.write("city.geojson", json!({"type": "Feature", "properties": {"name": "Москва"}, "geometry": {"type": "Point", "coordinates": [37.6, 55.7]}}).to_string());
    space.run("ogr2ogr -lco ENCODING=CP1251 city.shp city.geojson");
    for sidecar in ["city.cpg", "city.prj"] {
        std::fs::remove_file(space.path(sidecar)).unwrap();
    }
    let mut arguments = to("city.shp", "out.gpkg", "EPSG:32637");
    assert_contains(server.call(TOOL, &arguments).fails("missing_crs"), "src_crs");
    arguments["src_crs"] = json!("EPSG:4326");
    assert_contains(server.justified(TOOL, &arguments).fails("unknown_encoding"), "src_encoding");
    server.call(TOOL, &with(&arguments, json!({"src_encoding": "no-such"}))).fails("invalid_argument");
    server.call(TOOL, &with(&arguments, json!({"src_encoding": "CP1251"}))).ok();
    assert_eq!(ogr_features(&space, "out.gpkg")[0]["properties"]["name"], "Москва");
}

#[test]
fn an_empty_layer_stays_an_empty_layer() {
    let space = Space::new();
    space.run("ogr2ogr -where 1=0 empty.gpkg sites.geojson");
    let result = space.serve().justified(TOOL, &to("empty.gpkg", "out.gpkg", "EPSG:32632")).ok();
    assert_eq!((&result["feature_count"], &result["bounds"]), (&json!(0), &Value::Null));
    assert_contains(&space.run("ogrinfo -so out.gpkg out"), "name: String");
}
