//! Public real-world files, against values that rasterio, NumPy and pyogrio gave for them (`expected.json`).

use crate::support::*;

const TOOL: &str = "raster_reproject";

fn expected(section: &str) -> Vec<(String, Value)> {
    let all: Value = serde_json::from_slice(&std::fs::read(real_data().join("expected.json")).unwrap()).unwrap();
    let files = all[section].as_object().unwrap().iter();
    files.map(|(name, facts)| (real(&format!("{section}/{name}")), facts.clone())).collect()
}

#[track_caller]
fn assert_same(actual: &Value, expected: &Value, relative: f64, context: &str) {
    match (actual, expected) {
        (Value::Number(a), Value::Number(b)) => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            assert!((a - b).abs() <= relative * b.abs(), "{context}: {a} is not {b}");
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_same(a, b, relative, context))
        }
        _ => assert_eq!(actual, expected, "{context}"),
    }
}

#[track_caller]
fn assert_same_crs(described: &Value, expected: &Value, context: &str) {
    assert_eq!(described["crs_is_geographic"], expected["geographic"], "{context}");
    assert_eq!(described["crs_name"], expected["name"], "{context}");
    let unit = |name: &Value| name.to_string().to_lowercase().replace("meter", "metre");
    assert_eq!(unit(&described["crs_unit"]), unit(&expected["unit"]), "{context}");
    let code = described["crs"].as_str().filter(|text| !text.contains('['));
    assert_eq!(code, expected["id"].as_str(), "{context}");
}

fn check_raster(server: &mut Server, arguments: &Value, facts: &Value) {
    let context = arguments.to_string();
    let info = server.call("raster_info", arguments).ok();
    for key in ["driver", "width", "height", "count", "dtype", "nodata", "bounds"] {
        assert_same(&info[key], &facts[key], 1e-12, &format!("{context} {key}"));
    }
    let transform = facts["geotransform"].as_array().map(|gdal| [1, 2, 0, 4, 5, 3].map(|index| &gdal[index]));
    assert_same(&info["transform"], &json!(transform), 1e-12, &context);
    match facts.get("gcps") {
        Some(points) => assert_eq!((&info["gcp_count"], &info["crs"]), (&points["count"], &points["crs"])),
        None => assert_same_crs(&info, &facts["crs"], &context),
    }
    if let Some(bounds) = facts.get("bounds_wgs84") {
        assert_same(&info["bounds_wgs84"], bounds, 1e-7, &context);
    }
    let statistics = server.call("raster_stats", arguments).ok();
    let is_jpeg = context.contains(".jpg") || context.contains("goes");
    for (index, band) in facts["bands"].as_array().unwrap().iter().enumerate() {
        check_band(
            &info["bands"][index],
            &statistics["band_stats"][index],
            band,
            if is_jpeg { 0.01 } else { 1e-10 },
            &context,
        );
    }
}

fn check_band(described: &Value, measured: &Value, facts: &Value, tolerance: f64, context: &str) {
    assert_eq!(
        (&described["description"], &described["color_interpretation"]),
        (&facts["description"], &facts["colorinterp"]),
        "{context}"
    );
    let flags = facts["mask_flags"].to_string();
    let mask = [("alpha", "alpha"), ("per_dataset", "mask"), ("nodata", "nodata"), ("all_valid", "none")]
        .into_iter()
        .find(|(flag, _)| flags.contains(flag));
    assert_eq!(described["mask_kind"], mask.unwrap().1, "{context}");
    assert_eq!(measured["valid_count"], facts["valid_count"], "{context}");
    for key in ["min", "max", "mean", "std"] {
        assert_same(&measured[key], &facts[key], tolerance, &format!("{context} {key}"));
        assert_same(&measured["scaled"][key], &facts["scaled"][key], 1e-9, &format!("{context} scaled {key}"));
    }
    for key in ["scale", "offset"].into_iter().filter(|key| facts.get(key).is_some()) {
        assert_same(&described[key], &facts[key], 1e-12, context);
    }
    if let Some(time) = facts.get("time") {
        assert_eq!(described["dimensions"]["time"], time.to_string(), "{context}");
    }
    for (index, (value, class)) in facts["classes"].as_object().into_iter().flatten().enumerate() {
        let (found, [red, green, blue]) =
            (&measured["classes"][index], [0, 1, 2].map(|channel| class["rgba"][channel].as_u64().unwrap()));
        assert_eq!((found["value"].as_f64(), &found["count"]), (value.parse().ok(), &class["count"]));
        assert_eq!(found["color"], format!("#{red:02x}{green:02x}{blue:02x}"));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn every_raster_matches() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (uri, facts) in expected("raster") {
        let Some(variables) = facts["subdatasets"].as_object() else {
            check_raster(&mut server, &json!({"uri": uri}), &facts);
            continue;
        };
        let listed = server.call("raster_info", &json!({"uri": uri})).ok()["subdatasets"].take();
        assert!(
            listed.as_array().unwrap().iter().map(|entry| entry["variable"].as_str().unwrap()).eq(variables.keys())
        );
        variables
            .iter()
            .for_each(|(variable, facts)| check_raster(&mut server, &json!({"uri": uri, "variable": variable}), facts));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn every_vector_matches() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (uri, facts) in expected("vector") {
        let (info, layers) =
            (server.call("vector_info", &json!({"uri": uri})).ok(), facts["layers"].as_object().unwrap());
        assert_eq!((&info["driver"], &info["layer_count"]), (&facts["driver"], &json!(layers.len())));
        for (name, layer) in layers {
            let (found, context) = (
                info["layers"].as_array().unwrap().iter().find(|found| found["name"] == *name).unwrap(),
                format!("{uri} {name}"),
            );
            let found = &if layers.len() == 1 { with(&info, found.clone()) } else { found.clone() };
            assert_same_crs(found, &layer["crs"], &context);
            assert_eq!(
                (&found["feature_count"], &found["geometry_types"][0]),
                (&layer["feature_count"], &layer["geometry_type"]),
                "{context}"
            );
            assert_same(&found["bounds"], &layer["bounds"], 1e-12, &context);
            // The reference was made with a GDAL whose KML driver adds a field of its own.
            let is_the_files = |name: &&Value| facts["driver"] != "LIBKML" || *name != "id";
            let names = found["fields"].as_array().unwrap().iter().map(|field| &field[0]).filter(is_the_files);
            assert!(names.eq(layer["fields"].as_array().unwrap().iter().filter(is_the_files)), "{context}");
            if let Some(types) = layer.get("geometry_types_found") {
                assert_eq!(
                    (&found["geometry_types_found"], &found["null_geometry_count"]),
                    (types, &layer["null_geometries"]),
                    "{context}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn cases_1_to_3_statistics_honour_what_hides_cells() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (name, count, mean) in [
        ("rgb_nodata.tif", 382_776, 44.434),
        ("nz_elev.tif", 268_111, 489.746),
        ("aerial_alpha.tif", 78_812, 99.803),
        ("aerial_mask.tif", 86_117, 99.670),
        ("sar_undeclared_nan.tif", 147_316, 0.181),
    ] {
        let band = server.stats(&real(&format!("raster/{name}")));
        assert_near(&json!([band["valid_count"], band["mean"]]), [f64::from(count), mean], 5e-4);
    }
    let empty = server.stats(&real("raster/all_nodata.tif"));
    assert_eq!((&empty["valid_count"], &empty["mean"], &empty["median"]), (&json!(0), &Value::Null, &Value::Null));
    assert_eq!(server.call("raster_info", &json!({"uri": real("raster/nz_elev.tif")})).ok()["nodata"], "nan");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn case_7_colours_names_and_scales_are_kept() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (name, keys) in
        [("raster/zion_nlcd.tif", ["colorTable", "categories"]), ("raster/scale_offset.tif", ["scale", "offset"])]
    {
        server.justified(TOOL, &warp(&real(name), "EPSG:4326", "nearest")).ok();
        let (before, after) = (space.gdalinfo(&real(name)), space.gdalinfo("out.tif"));
        for (index, band) in before["bands"].as_array().unwrap().iter().enumerate() {
            assert_eq!(keys.map(|key| &after["bands"][index][key]), keys.map(|key| &band[key]));
        }
        let names = |server: &mut Server, uri: &str| {
            server.call("raster_info", &json!({"uri": uri})).ok()["class_names"].take()
        };
        assert_eq!(names(&mut server, "out.tif"), names(&mut server, &real(name)));
    }
    assert_eq!(server.stats(&real("raster/zion_nlcd.tif"))["classes"][3]["name"], "Forest");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn case_8_the_antimeridian() {
    let space = Space::new();
    let (mut server, uri) = (space.serve_real_data(), real("raster/antimeridian_utm60.tif"));
    let info = server.call("raster_info", &json!({"uri": uri})).ok();
    assert_near(&json!([info["bounds_wgs84"][0], info["bounds_wgs84"][2]]), [177.9986, -178.5138], 5e-5);
    let result = server.justified(TOOL, &warp(&uri, "EPSG:4326", "bilinear")).ok();
    assert_near(&json!([result["bounds"][0], result["bounds"][2]]), [177.9986, 181.4862], 2e-3);
    // 100 m are 0.0009 degrees of latitude and 0.00145 of longitude here.
    assert_near(&result["resolution"], [0.0012, 0.0012], 3e-4);
    assert_near(&server.stats("out.tif")["mean"], 14_907.1, 150.0);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn case_11_every_layer_is_listed() {
    let space = Space::new();
    let (mut server, uri) = (space.serve_real_data(), real("vector/world_multilayer.gpkg"));
    assert_eq!(server.call("vector_info", &json!({"uri": uri})).ok()["layers"].as_array().unwrap().len(), 7);
    assert_eq!(server.call("vector_info", &json!({"uri": uri, "layer": "country"})).ok()["feature_count"], 506);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn case_13_a_dems_reason_does_not_unlock_land_cover() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    server.justified(TOOL, &warp(&real("raster/texas_dem.tif"), "EPSG:5070", "cubic")).ok();
    let refusal = server.call(TOOL, &warp(&real("raster/zion_nlcd.tif"), "EPSG:5070", "cubic"));
    assert_contains(refusal.fails("justification_required"), "has 8 classes");
    space.run(&format!("gdal_translate -q -ot Float32 -of ENVI {} bare.bin", real("raster/zion_nlcd.tif")));
    let values = Cells::read(space.path("bare.bin"), 1).valid();
    Grid::new((1073, 1359), "EPSG:26912", (301_903.0, 4_154_086.0), 31.5)
        .write(&space, "bare.tif", |x, y| values[x + 1073 * y] as f32);
    assert_eq!(
        server.call(TOOL, &warp("bare.tif", "EPSG:5070", "cubic")).hazards(),
        ["interpolates_classes"],
        "without its colours and names"
    );
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_directions_and_counts_are_recognised() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let directions =
        with(&warp(&real("raster/texas_flowdir.asc"), "EPSG:32614", "bilinear"), json!({"src_crs": "EPSG:4326"}));
    assert_eq!(server.call(TOOL, &directions).hazards(), ["interpolates_classes"]);
    let people = |method| {
        with(&warp(&real("raster/sao_miguel_population.tif"), "EPSG:32626", method), json!({"resolution": 2000}))
    };
    assert_eq!(server.call(TOOL, &people("bilinear")).hazards(), ["counts_not_conserved"]);
    assert_eq!(server.justified(TOOL, &people("sum")).ok()["warnings"], json!([]));
    assert_near(&json!(Cells::read(space.path("out.tif"), 1).valid().iter().sum::<f64>()), 145_603, 1.0);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_rasters_equal_gdalwarp_and_raise_no_false_alarm() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (name, dst_crs) in [
        ("texas_dem.tif", "EPSG:32614"),
        ("kentucky_dem_feet.tif", "EPSG:5070"),
        ("mongon_dem.tif", "EPSG:4326"),
        ("nz_elev.tif", "EPSG:4326"),
        ("sao_miguel_dem.tif", "EPSG:32626"),
        ("olinda_landsat7.tif", "EPSG:4326"),
        ("luxembourg_sentinel2.tif", "EPSG:3035"),
        ("rgb_nodata.tif", "EPSG:3857"),
        ("aerial_alpha.tif", "EPSG:4326"),
        ("sar_undeclared_nan.tif", "EPSG:4326"),
        ("scale_offset.tif", "EPSG:4326"),
        ("rotated.tif", "EPSG:4326"),
        ("slope.tif", "EPSG:4326"),
    ] {
        let uri = real(&format!("raster/{name}"));
        for method in ["cubic", "bilinear", "nearest"] {
            let result = server.justified(TOOL, &warp(&uri, dst_crs, method)).ok();
            assert!(
                result["justifications"].as_array().unwrap().iter().all(|reason| reason["acknowledged"] == json!([])),
                "{name}: {result}"
            );
            assert_eq!(
                Cells::read(space.path("out.tif"), 1).differences_from(&gdalwarp(&space, &uri, &result)),
                0,
                "{name} {method}"
            );
        }
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_vectors_keep_their_features_and_their_text() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (uri, facts) in expected("vector") {
        for (name, layer) in facts["layers"].as_object().unwrap() {
            let reply = server.justified(
                "vector_reproject",
                &json!({"uri": uri, "layer": name, "output": "out.gpkg", "dst_crs": "EPSG:8857", "overwrite": true}),
            );
            if layer["geometry_type"].is_null() {
                reply.fails("no_geometry");
                continue;
            }
            assert_eq!(reply.ok()["feature_count"], layer["feature_count"]);
            let written = ogr_features(&space, "out.gpkg");
            assert_eq!(layer["feature_count"], written.len());
            if let Some(text) = layer.get("non_ascii") {
                assert_eq!(
                    written[text["row"].as_u64().unwrap() as usize]["properties"][text["field"].as_str().unwrap()],
                    text["value"]
                );
            }
        }
    }
}
