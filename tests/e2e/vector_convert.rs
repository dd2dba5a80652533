//! `vector_convert`.

use crate::support::*;

const TOOL: &str = "vector_convert";
const FORMATS: [(&str, &str); 11] = [
    ("gpkg", "GPKG"),
    ("shp", "ESRI Shapefile"),
    ("zip", "ESRI Shapefile"),
    ("geojson", "GeoJSON"),
    ("fgb", "FlatGeobuf"),
    ("kml", "KML"),
    ("gml", "GML"),
    ("gpx", "GPX"),
    ("csv", "CSV"),
    ("xlsx", "XLSX"),
    ("gdb", "OpenFileGDB"),
];

fn awkward_rows() -> [Value; 3] {
    [
        json!({"label": "Ünï <&> \"x\", y", "wide": 9_007_199_254_740_993i64, "small": 7, "flag": true, "day": "2024-02-29", "moment": "2024-02-29T13:05:01Z", "ratio": 0.123_456_789_012_345_68, "code": "01234"}),
        json!({"label": null, "wide": null, "small": null, "flag": null, "day": null, "moment": null, "ratio": null, "code": null}),
        json!({"label": "", "wide": -5, "small": 0, "flag": false, "day": "1999-12-31", "moment": "1999-12-31T23:59:59.250Z", "ratio": -2.5, "code": "7"}),
    ]
}

fn write_awkward(space: &Space) {
    let feature = |(x, properties)| json!({"type": "Feature", "properties": properties, "geometry": {"type": "Point", "coordinates": [x, 47]}});
    space.write(
        "awkward.geojson",
        json!({"type": "FeatureCollection", "features": (9..).zip(awkward_rows()).map(feature).collect::<Value>()})
            .to_string(),
    );
}

/// Read back by ogr2ogr, or for the two table formats, which it reads less well than they are written, by the server.
#[test]
fn every_format_keeps_each_value_or_names_its_field_in_a_warning() {
    let space = Space::new();
    write_awkward(&space);
    let (mut server, expected) = (space.serve(), ogr_features(&space, "awkward.geojson"));
    for (extension, driver) in FORMATS {
        let output = format!("{extension}/out.{extension}");
        let mut reply = server.call(TOOL, &io("awkward.geojson", &output, json!({})));
        if extension == "gdb" {
            assert_contains(reply.fails("values_do_not_fit"), "wide holds 9007199254740993");
            server
                .justified(
                    "vector_edit",
                    &io("awkward.geojson", "cast.geojson", json!({"cast_fields": {"wide": "text"}})),
                )
                .ok();
            reply = server.call(TOOL, &io("cast.geojson", &output, json!({})));
        }
        let result = reply.ok();
        assert_eq!((&result["dst_driver"], &result["feature_count"]), (&json!(driver), &json!(3)));
        let source = match extension {
            "zip" => format!("/vsizip/{output}"),
            "gpx" => format!("{output} waypoints"),
            "csv" | "xlsx" => server.call(TOOL, &io(&output, "back.geojson", json!({}))).ok()["output"]["path"]
                .as_str()
                .unwrap()
                .to_owned(),
            _ => output.clone(),
        };
        let (mut found, said) = (ogr_features(&space, &source), result["warnings"].to_string());
        found.sort_by_key(|feature| feature["geometry"]["coordinates"][0].as_f64().unwrap().round() as i32);
        for (before, after) in expected.iter().zip(&found) {
            assert_near(&after["geometry"]["coordinates"][0], before["geometry"]["coordinates"][0].clone(), 1e-8);
            for (name, value) in before["properties"].as_object().unwrap() {
                let kept = after["properties"].get(name).unwrap_or(&after["properties"][format!("ogr_{name}")]);
                let is_cast = extension == "gdb" && name == "wide" && kept.as_str() == Some(&value.to_string());
                assert!(
                    kept == value || is_cast || said.contains(&format!(" {name}")),
                    "{extension}: {name} was {value} and is {kept}; {said}"
                );
            }
        }
        assert_eq!(said == "[]", ["gpkg", "geojson"].contains(&extension), "{extension}: {said}");
    }
}

#[test]
fn nullable_integers_booleans_and_dates_are_unchanged_by_every_tool() {
    let space = Space::new();
    write_awkward(&space);
    space.run("ogr2ogr -t_srs EPSG:32632 awkward.gpkg awkward.geojson");
    let mut server = space.serve();
    let properties =
        |name: &str| ogr_features(&space, name).iter().map(|feature| feature["properties"].clone()).collect::<Vec<_>>();
    for (tool, more) in [
        (TOOL, json!({})),
        ("vector_query", json!({})),
        ("vector_reproject", json!({"dst_crs": "EPSG:3035"})),
        ("vector_clip", json!({"bounds": [0, 0, 1e7, 1e7]})),
        ("vector_buffer", json!({"distance": 1})),
        ("vector_simplify", json!({"tolerance": 1})),
    ] {
        server.justified(tool, &io("awkward.gpkg", "out.gpkg", more)).ok();
        assert_eq!(properties("out.gpkg"), properties("awkward.gpkg"), "{tool}");
        let schema = space.run("ogrinfo -so out.gpkg out").replace(" (0.0)", "");
        ["wide: Integer64", "flag: Integer(Boolean)", "day: Date\n"]
            .into_iter()
            .for_each(|field| assert_contains(&schema, field));
    }
}

#[test]
fn the_bytes_are_those_that_the_extension_promises() {
    let space = Space::new();
    let mut server = space.serve();
    for (output, start) in [
        ("a.csv", &b"longitude,latitude,name\n10.42,46.838,Lower gauge\n"[..]),
        ("a.FGB", b"fgb\x03"),
        ("a.xlsx", b"PK"),
        ("a.shp.zip", b"PK"),
    ] {
        server.call(TOOL, &io("sites.geojson", output, json!({}))).ok();
        assert!(space.read(output).starts_with(start), "{output}");
    }
    assert_contains(&space.run("ogrinfo -al a.csv"), "POINT (10.42 46.838)");
    assert_contains(server.call(TOOL, &io("sites.geojson", "a.dat", json!({}))).fails("unsupported_format"), ".gpkg");
    server.call(TOOL, &io("sites.geojson", "a.dat", json!({"driver": "geojson"}))).ok();
    assert!(space.read("a.dat").starts_with(b"{"));
    server.call(TOOL, &io("sites.geojson", "a.parquet", json!({}))).ok();
    assert_contains(&space.run("ogrinfo -al a.parquet"), "POINT (10.42 46.838)");
}

#[test]
fn heights_and_measures_survive_or_are_said_to_be_lost() {
    let space = Space::new();
    space.write("track.csv", "id,WKT\n1,\"LINESTRING ZM (9 47 100 5,10 48 200 6)\"\n");
    let mut server = space.serve();
    for (extension, _) in FORMATS {
        let output = format!("{extension}/out.{extension}");
        let result = server.call(TOOL, &io("track.csv", &output, json!({"src_crs": "EPSG:4326"}))).ok();
        let text = space.run(&format!("ogrinfo -al {}{output}", if extension == "zip" { "/vsizip/" } else { "" }));
        let spellings = ["47.0000000000001 100 5", "47 100 5", "47.0 100 5", "47.0 100.0 5.0"];
        let has_measures = spellings.iter().any(|vertex| text.contains(vertex));
        assert_eq!(has_measures, !codes(&result["warnings"]).contains(&"measures_dropped"), "{extension}: {text}");
        assert!(text.contains(" 200") && text.contains(" 100"), "{extension}: {text}");
    }
}

#[test]
fn a_field_does_not_fall_into_one_that_the_format_has() {
    let space = Space::new();
    space.write("odd.csv", "WKT,ele,time,begin\nPOINT Z (9 47 100),5,noon,spring\n");
    let mut server = space.serve();
    for (output, parts) in
        [("out.gpx", ["(9 47)", "ele (Real) = 100", "= noon"]), ("out.kml", ["(9 47 100)", "= noon", "= spring"])]
    {
        let result = server.call(TOOL, &io("odd.csv", output, json!({"src_crs": "EPSG:4326"}))).ok();
        assert_contains(warning(&result, "field_renamed"), "_2");
        parts.into_iter().for_each(|part| assert_contains(&space.run(&format!("ogrinfo -al {output}")), part));
    }
}

#[test]
fn text_never_becomes_a_formula() {
    let space = Space::new();
    let texts = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", "-5", "a=b"];
    let feature = |text| json!({"type": "Feature", "properties": {"=head": text, "n": -3}, "geometry": null});
    space.write("risky.geojson", json!({"type": "FeatureCollection", "features": texts.map(feature)}).to_string());
    let mut server = space.serve();
    assert_contains(
        warning(&server.call(TOOL, &io("risky.geojson", "out.csv", json!({}))).ok(), "formulas_escaped"),
        "6 text(s)",
    );
    let expected = "longitude,latitude,'=head,n\n,,'=1+1,-3\n,,'+cmd|' /C calc'!A0,-3\n,,'-2+3,-3\n,,'@SUM(A1),-3\n,,'\t=1,-3\n,,-5,-3\n,,a=b,-3\n";
    assert_eq!(String::from_utf8(space.read("out.csv")).unwrap(), expected);
    server.call(TOOL, &io("risky.geojson", "out.xlsx", json!({}))).ok();
    let rows = space.oracle("workbook", &["read", "out.xlsx"])["out"].take();
    for (row, text) in rows.as_array().unwrap().iter().zip(["=head"].iter().chain(&texts)) {
        assert_eq!(row[2], json!(["s", text]));
    }
}

#[test]
fn a_format_that_cannot_name_the_crs_gets_wgs84_and_says_so() {
    let space = Space::new();
    space.run("ogr2ogr -t_srs ESRI:54009 odd.gpkg sites.geojson");
    space.run("ogr2ogr -t_srs EPSG:32632 bare.shp sites.geojson");
    let mut server = space.serve();
    assert_eq!(
        codes(&server.call(TOOL, &io("bare.shp", "utm.geojson", json!({}))).ok()["warnings"]),
        ["geojson_not_wgs84"]
    );
    for (uri, output, layer) in
        [("odd.gpkg", "out.geojson", ""), ("bare.shp", "out.kml", ""), ("bare.shp", "out.gpx", " waypoints")]
    {
        let result = server.call(TOOL, &io(uri, output, json!({}))).ok();
        assert_contains(warning(&result, "reprojected_to_wgs84"), "WGS 84");
        assert_near(
            &ogr_features(&space, &format!("{output}{layer}"))[0]["geometry"]["coordinates"],
            [10.42, 46.838],
            1e-7,
        );
    }
    std::fs::remove_file(space.path("bare.prj")).unwrap();
    assert_contains(server.call(TOOL, &io("bare.shp", "out.geojson", json!({}))).fails("missing_crs"), "src_crs");
    assert_contains(warning(&server.call(TOOL, &io("bare.shp", "out.gpkg", json!({}))).ok(), "missing_crs"), "src_crs");
}

#[test]
fn all_layers_are_converted_or_one_is_asked_for() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    space.write("notes.csv", "note\nfirst\n");
    space.run("ogr2ogr two.gpkg sites.geojson");
    space.run("ogr2ogr -update two.gpkg squares.geojson");
    let mut server = space.serve();
    for output in ["all.gpkg", "all.zip", "all.gdb", "all.kml", "all.gml", "all.xlsx"] {
        let result = server.call(TOOL, &io("two.gpkg", output, json!({}))).ok();
        assert_eq!((&result["feature_count"], &result["layers"][1]["feature_count"]), (&json!(103), &json!(100)));
        assert_eq!(
            server.call("vector_info", &json!({"uri": output})).ok()["layer_names"],
            json!(["sites", "squares"]),
            "{output}"
        );
    }
    assert_contains(server.call(TOOL, &io("two.gpkg", "one.shp", json!({}))).fails("layer_required"), "sites, squares");

    let added = server
        .call(TOOL, &json!({"uri": "two.gpkg", "layer": "sites", "output": "all.gpkg", "output_layer": "more"}))
        .ok();
    assert_near(&added["bounds"], [10.42, 46.83, 10.54, 46.89], 0.0);
    assert_eq!(
        server.call(TOOL, &json!({"uri": "notes.csv", "output": "all.gpkg"})).ok()["geometry_type"],
        json!(null)
    );
    assert_eq!(
        ["sites", "squares", "more", "all"].map(|layer| ogr_features(&space, &format!("all.gpkg {layer}")).len()),
        [3, 100, 3, 1]
    );
    let before = space.read("all.gpkg");
    server.call(TOOL, &json!({"uri": "two.gpkg", "output": "all.gpkg"})).fails("output_exists");
    assert!(space.read("all.gpkg") == before);
}

#[test]
fn a_geopackages_index_is_sound_and_follows_later_edits() {
    let space = Space::new();
    let mut server = space.serve();
    let sql = |statement: &str| {
        succeed(std::process::Command::new("ogrinfo").arg(space.path("out.gpkg")).args(["-sql", statement]))
    };
    let within = |bounds: &str| ogr_features(&space, &format!("-spat {bounds} out.gpkg")).len();
    // A root alone, a full one, and trees of two and three levels.
    for count in [1, 51, 52, 3000] {
        let points: Vec<_> = (0..count)
            .map(|n| json!({"type": "Point", "coordinates": [f64::from(n % 60) + 0.1, f64::from(n / 60) + 0.1]}))
            .collect();
        space.write("points.geojson", feature_collection(32633, &[&points[..], &[json!(null)]].concat()));
        server.call(TOOL, &io("points.geojson", "out.gpkg", json!({"output_layer": "it's \"x\""}))).ok();
        assert_contains(&sql(r#"SELECT rtreecheck('rtree_it''s "x"_geom')"#), "= ok");
        assert_contains(&sql(r#"SELECT count(*) FROM "rtree_it's ""x""_geom""#), &format!("= {count}\n"));
        assert_eq!(within("0.1 0.1 9.1 9.1"), (0..count).filter(|n| n % 60 < 10 && n / 60 < 10).count());
    }
    sql(r#"DELETE FROM "it's ""x""" WHERE fid = 1"#);
    sql(r#"UPDATE "it's ""x""" SET geom = (SELECT geom FROM "it's ""x""" WHERE fid = 3000) WHERE fid = 2"#);
    assert_eq!([within("0 0 10 10"), within("59 49 60 50")], [98, 2]);
    assert_contains(&sql(r#"SELECT rtreecheck('rtree_it''s "x"_geom')"#), "= ok");
}

#[test]
fn a_geodatabase_is_replaced_whole_and_only_when_asked() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    space.run("ogr2ogr -f OpenFileGDB old.gdb sites.geojson");
    space.run("ogr2ogr -update old.gdb squares.geojson");
    space.write("old.gdb/readme.txt", "mine");
    let mut server = space.serve();
    assert_contains(
        server.call(TOOL, &json!({"uri": "sites.geojson", "output": "old.gdb"})).fails("output_exists"),
        "all its layers",
    );
    server.call(TOOL, &io("old.gdb", "old.gdb", json!({"layer": "squares"}))).ok();
    assert_eq!(server.call("vector_info", &json!({"uri": "old.gdb"})).ok()["layer_names"], json!(["old"]));
    assert_eq!((ogr_features(&space, "old.gdb").len(), space.read("old.gdb/readme.txt")), (100, b"mine".to_vec()));
}

#[test]
fn mixed_geometry_is_refused_where_the_format_has_one_kind() {
    let space = Space::new();
    let multi = json!({"type": "MultiPolygon", "coordinates": [square(5.0, 5.0, 1.0)["coordinates"]]});
    space.write("polygons.geojson", feature_collection(4326, &[square(0.0, 0.0, 1.0), multi]));
    space.write(
        "mixed.geojson",
        feature_collection(4326, &[square(0.0, 0.0, 1.0), json!({"type": "Point", "coordinates": [1, 2]})]),
    );
    let mut server = space.serve();
    for output in ["out.shp", "out.gdb"] {
        assert_contains(
            server.call(TOOL, &io("mixed.geojson", output, json!({}))).fails("unsupported_format"),
            "in one layer",
        );
        assert!(!space.path(output).exists());
        assert_eq!(server.call(TOOL, &io("polygons.geojson", output, json!({}))).ok()["feature_count"], 2);
    }
    server.call(TOOL, &io("polygons.geojson", "out.gpx", json!({}))).fails("unsupported_format");
}

#[test]
fn shapefile_text_is_decoded_once_with_or_without_its_sidecars() {
    let space = Space::new();
    space.write("city.csv", "name,lon,lat\nМосква,37.6,55.8\n");
    let mut server = space.serve();
    server.call(TOOL, &io("city.csv", "city.shp", json!({"encoding": "windows-1251"}))).ok();
    assert!(space.read("city.dbf").windows(6).any(|bytes| bytes == b"\xcc\xee\xf1\xea\xe2\xe0"));
    std::fs::remove_file(space.path("city.cpg")).unwrap();
    assert_contains(
        server.call(TOOL, &io("city.shp", "out.geojson", json!({}))).fails("unknown_encoding"),
        "src_encoding",
    );
    let joined = io("city.csv", "out.gpkg", json!({"other": "city.shp", "on": "name"}));
    server.call("vector_join", &joined).fails("unknown_encoding");
    server.call(TOOL, &io("city.shp", "out.geojson", json!({"src_encoding": "CP1251"}))).ok();
    assert_eq!(ogr_features(&space, "out.geojson")[0]["properties"]["name"], "Москва");
    assert_contains(
        server.call(TOOL, &io("city.csv", "latin.shp", json!({"encoding": "latin1"}))).fails("unknown_encoding"),
        "Москва",
    );

    // UTF-8 under a language byte that says Latin-1.
    server.call(TOOL, &io("city.csv", "Année 1/VILLE.SHP", json!({}))).ok();
    std::fs::remove_file(space.path("Année 1/VILLE.cpg")).unwrap();
    let mut table = space.read("Année 1/VILLE.dbf");
    table[29] = 0x57;
    space.write("Année 1/VILLE.dbf", table);
    assert_eq!(server.rows(json!({"uri": "Année 1/VILLE.SHP"}))[0]["name"], "Москва");
    std::fs::rename(space.path("Année 1/VILLE.shx"), space.path("index")).unwrap();
    let result = server.call(TOOL, &io("Année 1/VILLE.SHP", "out.geojson", json!({}))).ok();
    assert_contains(warning(&result, "missing_index"), "VILLE.shx");
    assert_eq!(ogr_features(&space, "out.geojson")[0]["geometry"]["coordinates"], json!([37.6, 55.8]));
    std::fs::rename(space.path("index"), space.path("Année 1/VILLE.shx")).unwrap();
    std::fs::remove_file(space.path("Année 1/VILLE.dbf")).unwrap();
    assert_contains(
        warning(&server.call("vector_info", &json!({"uri": "Année 1/VILLE.SHP"})).ok(), "missing_attributes"),
        "VILLE.dbf",
    );
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_layers_convert_whole() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    server.call(TOOL, &io(&real("vector/olinda_tracts.shp"), "olinda.gpkg", json!({}))).ok();
    assert_eq!(ogr_features(&space, "olinda.gpkg")[49]["properties"]["NM_BAIR"], "Alto da Nação");

    let counties = io(
        &real("vector/nc_counties_nad27.shp"),
        "nc.geojson",
        json!({"dst_crs": "+proj=aea +lat_1=34 +lat_2=36 +lon_0=-79 +datum=NAD27"}),
    );
    assert_contains(server.call("vector_reproject", &counties).fails("unsupported_format"), "no EPSG code");

    for name in
        ["world_multilayer.gpkg", "cerknica_lake.gpx", "nested_multigeometry.kml", "nyc_boroughs.zip", "countries.fgb"]
    {
        let (uri, output) = (real(&format!("vector/{name}")), format!("{name}.gpkg"));
        server.call(TOOL, &io(&uri, &output, json!({}))).ok();
        let counts = |path: &str| {
            let listing =
                space.run(&format!("ogrinfo -so -al {}{path}", if path.ends_with(".zip") { "/vsizip/" } else { "" }));
            let mut counts: Vec<_> =
                listing.lines().filter(|line| line.starts_with("Feature Count")).map(str::to_owned).collect();
            counts.sort();
            counts
        };
        assert_eq!(counts(&output), counts(&uri), "{name}");
    }
}
