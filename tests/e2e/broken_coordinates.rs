//! Text formats in which GDAL would lose a feature or move it without a word.

use crate::support::*;

/// The geometry of each row as text, and the codes of the warnings.
fn shapes(server: &mut Server, input: Value) -> (Value, Vec<String>) {
    let result = server.call("vector_sql", &json!({"inputs": {"t": input}, "sql": "SELECT geometry FROM t"})).ok();
    (column(&result["rows"], "geometry"), codes(&result["warnings"]).into_iter().map(str::to_owned).collect())
}

#[track_caller]
fn assert_refused(server: &mut Server, uri: &str, cause: &str) {
    assert_contains(server.call("vector_info", &json!({"uri": uri})).fails("invalid_geometry"), cause);
}

#[test]
fn geojson_loses_no_feature_and_no_part_in_silence() {
    let space = Space::new();
    let mut server = space.serve();
    let feature = |kind: &str, coordinates: Value| json!({"type": "Feature", "properties": [], "geometry": {"type": kind, "coordinates": coordinates}});
    let mut first = feature("Point", json!([1, 2]));
    first["properties"] = json!({"long": 18_446_744_073_709_551_615u64});
    let mut read = |second: &Value| {
        space.write("a.geojson", json!({"type": "FeatureCollection", "features": [first, second, first]}).to_string());
        space.write("a.geojsonl", format!("{first}\n{second}\n{first}\n"));
        space.write("a.geojsons", format!("\x1e{first:#}\n\x1e{second:#}\n\x1e{first:#}\n"));
        ["a.geojson", "a.geojsonl", "a.geojsons"].map(|uri| server.call("vector_query", &json!({"uri": uri})))
    };
    let (ring, broken) = (json!([[0, 0], [9, 0], [9, 9], [0, 0]]), json!([[5, 1], [null, 1], [8, 4], [5, 1]]));
    let parts = json!({"type": "GeometryCollection", "geometries": [first["geometry"], {"type": "LineString", "coordinates": broken}]});
    for (second, code) in [
        (json!({"properties": {}, "geometry": first["geometry"]}), "unreadable_dataset"),
        (json!({"type": "feature", "properties": {}, "geometry": first["geometry"]}), "unreadable_dataset"),
        (first["geometry"].clone(), "unreadable_dataset"),
        (feature("Point", json!([1, 2, null])), "invalid_geometry"),
        (feature("Polygon", json!([ring, broken])), "invalid_geometry"),
        (feature("MultiPolygon", json!([[ring], [broken]])), "invalid_geometry"),
        (json!({"type": "Feature", "properties": {}, "geometry": parts}), "invalid_geometry"),
    ] {
        read(&second).iter().for_each(|answer| assert_contains(answer.fails(code), "Feature 2 of"));
    }
    for (coordinates, kept) in [(json!([null, null]), Value::Null), (json!([1, 2, 3, null]), json!([1.0, 2.0]))] {
        for answer in read(&feature("Point", coordinates)) {
            let rows = answer.ok()["rows"].take();
            assert_eq!(rows[1]["_geometry"]["coordinates"], kept);
            assert_eq!(rows[2]["long"], "18446744073709551615");
        }
    }
    for (text, lost) in [
        (format!("{first},\n{first}"), 2),
        (format!("{first}\nnull\n{first}"), 2),
        (format!("{first}\n{first} {first}"), 3),
        (format!("{first}\n{first}\n[{first}]"), 3),
    ] {
        space.write("b.geojson", text);
        let answer = server.call("vector_info", &json!({"uri": "b.geojson"}));
        assert_contains(answer.fails("unreadable_dataset"), &format!("Feature {lost} of"));
    }
}

#[test]
fn geojson_with_pythons_nan_or_a_spare_comma_is_read_as_faithfully_as_any() {
    let space = Space::new();
    let mut server = space.serve();
    let feature = |properties: &str, x: &str| {
        format!(
            r#"{{"type": "Feature", "properties": {{{properties}}}, "geometry": {{"type": "Point", "coordinates": [{x}, 2]}}}}"#
        )
    };
    let first = feature(r#""name": NaN, "long": 123456789012345678901234, "reach": -Infinity, "code": 1.10, "#, "1");
    for (x, is_whole) in [("3", true), ("NaN", false)] {
        let second = feature(r#""name": "a \" NaN \\", "long": NaN, "reach": 1.5, "code": "n/a""#, x);
        space.write("a.geojson", format!(r#"{{"type": "FeatureCollection", "features": [{first}, {second}]}}"#));
        space.write("a.geojsonl", format!("{first}\n{second}\n"));
        for uri in ["a.geojson", "a.geojsonl"] {
            if !is_whole {
                assert_refused(&mut server, uri, &format!("Feature 2 of {uri} "));
                continue;
            }
            let sql = "SELECT name, long, reach, code FROM t";
            let rows =
                server.call("vector_sql", &json!({"inputs": {"t": {"uri": uri}}, "sql": sql})).ok()["rows"].take();
            assert_eq!(column(&rows, "name"), json!([null, "a \" NaN \\"]), "{uri}");
            assert_eq!(column(&rows, "long"), json!(["123456789012345678901234", null]), "{uri}");
            assert_eq!(column(&rows, "reach"), json!(["-Infinity", "1.5"]), "{uri}");
            assert_eq!(column(&rows, "code"), json!(["1.10", "n/a"]), "{uri}");
        }
    }
    space.write("a.geojson", feature("'name': 1", "1"));
    assert_contains(server.call("vector_info", &json!({"uri": "a.geojson"})).fails("unreadable_dataset"), "line 1");
}

#[test]
fn topojson_keeps_features_without_a_shape_and_shapes_with_heights() {
    let space = Space::new();
    let mut server = space.serve();
    let write = |arc: Value, geometries: Value| {
        let objects = json!({"all": {"type": "GeometryCollection", "geometries": geometries}});
        space.write("a.topojson", json!({"type": "Topology", "arcs": [arc], "objects": objects}).to_string());
    };
    let (line, point) =
        (json!({"type": "LineString", "arcs": [-1]}), json!({"type": "Point", "coordinates": [1, 2, 3]}));
    write(json!([[0, 0, 7], [4, 5, 8]]), json!([{"type": null, "properties": {"n": 1}}, line, point]));
    let (read, warnings) = shapes(&mut server, json!({"uri": "a.topojson", "src_crs": "EPSG:4326"}));
    assert_eq!(read, json!([null, "LINESTRING (4 5,0 0)", "POINT (1 2)"]));
    assert!(warnings.contains(&"read_warning".to_owned()));
    for (x, geometry, cause) in [
        (Value::Null, line, "[null,5]"),
        (json!(4), json!({"type": "Polygon", "arcs": [[0], [1]]}), "missing arc 1"),
        (json!(4), json!({"type": "LineString", "arcs": [-2]}), "missing arc -2"),
        (json!(4), json!({"type": "point", "coordinates": [1, 2]}), "type point"),
        (json!(4), json!({"type": "GeometryCollection", "geometries": [point]}), "within another"),
    ] {
        write(json!([[0, 0], [x, 5]]), json!([point, geometry]));
        assert_refused(&mut server, "a.topojson", cause);
    }
}

#[test]
fn esri_json_keeps_a_line_with_missing_measures() {
    let space = Space::new();
    let mut server = space.serve();
    let write = |geometry: Value| {
        let features = [json!({"attributes": {"n": 1}, "geometry": geometry})];
        let layer = json!({"geometryType": "esriGeometryPolyline", "hasM": true, "spatialReference": {"wkid": 32632}, "fields": [], "features": features});
        space.write("a.json", layer.to_string());
    };
    write(json!({"hasM": true, "paths": [[[500000, 0, null], [500003, 4, "NaN"], [500003, 6, 7]]]}));
    let sql = "SELECT ST_NPoints(geometry) AS points, round(ST_Length(geometry)) AS metres FROM t";
    let rows = server.call("vector_sql", &json!({"inputs": {"t": {"uri": "a.json"}}, "sql": sql})).ok()["rows"].take();
    assert_eq!(rows, json!([{"points": 3, "metres": 7.0}]));
    server.justified("vector_convert", &io("a.json", "a.gpkg", json!({}))).ok();
    assert_contains(&space.run("ogrinfo -al -q a.gpkg"), "500003 6 7)");
    write(json!({"paths": [[[0, 0], [null, 4]]]}));
    assert_refused(&mut server, "a.json", "without a number");
    write(json!({"curvePaths": [[[0, 0], {"c": [[2, 0], [1, 1]]}]]}));
    assert_refused(&mut server, "a.json", "true curves");
}

#[test]
fn pythons_nan_does_not_stop_the_mending_of_esri_json_or_topojson() {
    let space = Space::new();
    let values = r#"{"rain": NaN, "geoid": 360610001001000, "score": "2:3"}"#;
    let fields = r#"[{"name": "geoid", "type": "esriFieldTypeInteger"}]"#;
    space.write(
        "a.json",
        format!(r#"{{"geometryType": "esriGeometryPoint", "fields": {fields}, "features": [{{"attributes": {values}, "geometry": {{"x": 1, "y": 2}}}}, null]}}"#),
    );
    space.write(
        "a.topojson",
        format!(r#"{{"type": "Topology", "arcs": [], "objects": {{"a": {{"type": "Point", "coordinates": [1, 2, 3], "properties": {values}}}}}}}"#),
    );
    let mut server = space.serve();
    for uri in ["a.json", "a.topojson"] {
        let row = server.rows(json!({"uri": uri})).remove(0);
        let read = json!([row["rain"], row["geoid"], row["score"], row["_geometry"]["coordinates"]]);
        assert_eq!(read, json!([null, 360610001001000i64, "2:3", [1.0, 2.0]]), "{uri}");
    }
}

#[test]
fn xml_coordinates_are_read_as_they_were_meant_or_refused() {
    let space = Space::new();
    let mut server = space.serve();
    let kml = |list: &str| {
        format!(
            r#"<kml xmlns="http://www.opengis.net/kml/2.2"><Placemark><LineString><coordinates>{list}</coordinates></LineString></Placemark></kml>"#
        )
    };
    let gml = |element: &str| {
        format!(
            r#"<?xml version="1.0"?><c:FeatureCollection xmlns:c="urn:c" xmlns:gml="http://www.opengis.net/gml"><gml:featureMember><c:road>
            <c:at><gml:LineString srsName="EPSG:4326">{element}</gml:LineString></c:at><c:pos>left, 1</c:pos></c:road></gml:featureMember></c:FeatureCollection>"#
        )
    };
    let listed = |list: &str| gml(&format!("<gml:posList>{list}</gml:posList>"));
    let gpx = |point: &str| {
        format!(
            r#"<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><rte>{point}<rtept lat="4" lon="3"/></rte></gpx>"#
        )
    };
    let start = r#"<rtept lat=" 2.5" lon="1.5"/>"#;
    for (uri, text, warned) in [
        ("a.kml", kml("\n\t1.5,2.5\r\n\t3,4\n"), false),
        ("a.kml", kml("1.5, 2.5 3 , 4"), false),
        ("a.kml", kml("<![CDATA[1.5,2.5]]>&#10;3,4"), false),
        ("a.gml", listed("1.5 2.5 3 4"), false),
        ("a.gml", listed("1.5,2.5 3,4"), false),
        ("a.gml", gml(r#"<gml:coordinates decimal="," cs=";" ts=" ">1,5;2,5 3;4</gml:coordinates>"#), false),
        ("a.gpx", gpx(start), false),
        ("a.gpx", gpx(&format!(r#"{start}<rtept lat="" lon=""/>"#)), true),
    ] {
        space.write(uri, &text);
        let (read, warnings) =
            shapes(&mut server, json!({"uri": uri, "layer": uri.ends_with("gpx").then_some("routes")}));
        assert_eq!(read, json!(["LINESTRING (1.5 2.5,3 4)"]), "{text}");
        assert_eq!(warnings, Vec::from_iter(warned.then_some("rows_skipped")), "{text}");
    }
    for (uri, text, quoted) in [
        ("a.kml", kml("1,5,2,5,0 3,4,0"), "1,5,2,5,0"),
        ("a.kml", kml("1.5,2.5,3,4,5,6"), "1.5,2.5,3,4,5,6"),
        ("a.kml", kml("1.5,2.5 None,None"), "None,None"),
        ("a.kml", kml("1.5,2.5 , 3,4"), "1.5,2.5,3,4"),
        ("a.kml", kml("1.5 2.5 3 4"), "1.5"),
        ("a.kml", kml("−1.5,2.5 3,4"), "−1.5,2.5"),
        ("a.gml", listed("1,5 2,5 3 4"), "1,5"),
        ("a.gml", listed("1.5 2.5 NaN NaN"), "NaN"),
        ("a.gml", gml(r#"<gml:coordinates ts=" ">1,5,2,5 3,4</gml:coordinates>"#), "1,5,2,5"),
        ("a.gpx", gpx(r#"<rtept lat="2,5" lon="1,5"/>"#), "lat=2,5 lon=1,5"),
        ("a.gpx", gpx(r#"<rtept lat="2.5S" lon="1.5W"/>"#), "lat=2.5S lon=1.5W"),
        ("a.gpx", gpx(start).replace("<rte>", r#"<wpt lat="" lon=""/><rte>"#), "lat= lon="),
        ("a.gpx", gpx(r#"<rtept lat="2.5"/>"#), "lat=2.5 lon="),
        ("a.gpx", gpx(r#"<rtept lat="2.5" lon="1.5"><ele>7,5</ele></rtept>"#), "7,5"),
    ] {
        space.write(uri, text);
        assert_refused(&mut server, uri, &format!("{quoted:?}"));
    }
    // Neither an older encoding nor an archive hides the fault.
    let named = kml("1,5,2,5 3,4").replace("<Placemark>", "<Placemark><name>Zürich</name>");
    let latin = format!(r#"<?xml version="1.0" encoding="ISO-8859-1"?>{named}"#);
    space.write("doc.kml", Vec::from_iter(latin.chars().map(|letter| letter as u8)));
    succeed(python().args(["-m", "zipfile", "-c", "a.kmz", "doc.kml"]).current_dir(space.path("")));
    ["doc.kml", "a.kmz"].iter().for_each(|uri| assert_refused(&mut server, uri, "1,5,2,5"));
}

#[test]
fn a_kml_polygon_keeps_every_hole_and_a_second_geometry_is_refused() {
    let space = Space::new();
    let mut server = space.serve();
    let ring = |corners: &str| format!("<LinearRing><coordinates>{corners}</coordinates></LinearRing>");
    let outer = format!("<outerBoundaryIs>{}</outerBoundaryIs>", ring("0,0 9,0 9,9 0,0"));
    let write = |geometry: String| {
        let text = format!(
            r##"<?xml version="1.0" encoding="ISO-8859-1"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document>
            <Schema name="s" id="s"><SimpleField name="rain" type="int"/><SimpleField name="name" type="string"/></Schema><Placemark><name>Zürich</name>
            <ExtendedData><SchemaData schemaUrl="#s"><SimpleData name="rain">7.75</SimpleData><SimpleData name="name">Genève</SimpleData></SchemaData></ExtendedData>
            {geometry}</Placemark></Document></kml>"##
        );
        space.write("a.kml", Vec::from_iter(text.chars().map(|letter| letter as u8)));
    };
    let holes = [ring("2,1 3,1 3,2 2,1"), ring("5,1 6,1 6,2 5,1")].join("\n");
    write(format!("<Polygon>{outer}<innerBoundaryIs>{holes}</innerBoundaryIs></Polygon>"));
    let (read, _) = shapes(&mut server, json!({"uri": "a.kml"}));
    assert_eq!(read, json!(["POLYGON ((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1),(5 1,6 1,6 2,5 1))"]));
    let row = server.rows(json!({"uri": "a.kml"})).remove(0);
    assert_eq!(json!([row["Name"], row["name_2"], row["rain"]]), json!(["Zürich", "Genève", 7.75]));
    let point = "<Point><coordinates>1,2</coordinates></Point>";
    for geometry in [format!("<Polygon>{outer}{outer}</Polygon>"), format!("{point}<Polygon>{outer}</Polygon>")] {
        write(geometry);
        assert_refused(&mut server, "a.kml", "Placemark 1 of");
    }
}

#[test]
fn geojson_has_the_crs_that_it_names_or_none() {
    let space = Space::new();
    let mut server = space.serve();
    let named = |name: &str| json!({"type": "name", "properties": {"name": name}});
    for (top, inner, expected) in [
        (named("urn:ogc:def:crs:OGC:1.3:CRS84"), [const { Value::Null }; 2], json!("EPSG:4326")),
        (named("urn:ogc:def:crs:EPSG::4267"), [const { Value::Null }; 2], json!("EPSG:4267")),
        (json!("EPSG:4267"), [const { Value::Null }; 2], json!("EPSG:4267")),
        (Value::Null, [named("EPSG:4267"), named("urn:ogc:def:crs:EPSG::4267")], json!("EPSG:4267")),
        (Value::Null, [named("EPSG:4267"), named("EPSG:4269")], Value::Null),
        (named("EPSG:99999"), [const { Value::Null }; 2], Value::Null),
    ] {
        let feature =
            |crs| json!({"type": "Feature", "geometry": {"type": "Point", "crs": crs, "coordinates": [-90, 40]}});
        let features = inner.map(feature);
        space.write("a.geojson", json!({"type": "FeatureCollection", "crs": top, "features": features}).to_string());
        space.write("a.geojsonl", format!("{}\n{}\n", features[0], features[1]));
        for uri in &["a.geojson", "a.geojsonl"][..if top.is_null() { 2 } else { 1 }] {
            let query = json!({"inputs": {"t": {"uri": uri}}, "sql": "SELECT geometry FROM t"});
            let result = server.call("vector_sql", &query).ok();
            assert_eq!(result["crs"], expected, "{uri} {top}");
            assert_eq!(codes(&result["warnings"]).contains(&"unreadable_crs"), expected.is_null());
        }
    }
}

#[test]
fn a_world_file_with_a_word_is_refused_and_so_is_kml_that_links_to_more() {
    let space = Space::new();
    Grid::utm(2, 2).write(&space, "a.tif", |_, _| 1u8);
    space.run("gdal_translate -q a.tif b.png");
    std::fs::remove_file(space.path("b.png.aux.xml")).unwrap();
    let mut server = space.serve();
    let mut info = |x: &str| {
        space.write("b.pgw", format!("2\n0\n0\n-2\n{x}\n7\n"));
        server.call("raster_info", &json!({"uri": "b.png"}))
    };
    assert_eq!(info("500001,5").ok()["bounds"], json!([500_000.5, 4.0, 500_004.5, 8.0]));
    ["None", "500,001.5"].iter().for_each(|x| assert_contains(info(x).fails("unreadable_dataset"), x));
    let content = "<Placemark><Point><coordinates>1,2</coordinates></Point></Placemark><NetworkLink><Link><href>b.kml</href></Link></NetworkLink>";
    space
        .write("a.kml", format!(r#"<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{content}</Document></kml>"#));
    let result = server.call("vector_info", &json!({"uri": "a.kml"})).ok();
    assert_contains(warning(&result, "incomplete_dataset"), "1 NetworkLink");
    assert_contains(server.call("vector_query", &json!({"uri": "a.kml"})).fails("incomplete_dataset"), "partial: true");
    assert_eq!(server.rows(json!({"uri": "a.kml", "partial": true})).len(), 1);
}
