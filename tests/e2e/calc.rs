//! `raster_calc`.

use crate::support::*;

const TOOL: &str = "raster_calc";

fn arguments(inputs: &[(&str, &str)], more: Value) -> Value {
    let inputs: Value = inputs.iter().map(|(name, uri)| (*name, json!({"uri": uri}))).collect();
    with(&json!({"inputs": inputs, "output": "out.tif", "overwrite": true}), more)
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn indices_of_bytes_do_not_wrap() {
    let space = Space::new();
    let (mut server, facts) = (space.serve_real_data(), derived("indices")["olinda_landsat7.tif"].take());
    let band = |name: &str| json!({"uri": real("raster/olinda_landsat7.tif"), "band": facts[format!("{name}_band")]});
    let inputs = json!({"inputs": {"green": band("green"), "red": band("red"), "nir": band("nir")}});
    for index in ["ndvi", "ndwi"] {
        let result = server.call(TOOL, &with(&arguments(&[], json!({"index": index})), inputs.clone())).ok();
        let written = server.stats("out.tif");
        ["valid_count", "min", "max", "mean"]
            .into_iter()
            .for_each(|key| assert_near(&result[key], facts[index][key].clone(), 1e-6));
        assert_near(&written["std"], facts[index]["std"].clone(), 1e-6);
        assert!(codes(&result["warnings"]).is_empty());
    }
    server.call(TOOL, &with(&arguments(&[], json!({"expression": "red > nir"})), inputs.clone())).ok();
    assert_eq!(space.cells("out.tif").valid().iter().sum::<f64>(), facts["pixels_red_above_nir"]);
    server.call(TOOL, &with(&arguments(&[], json!({"index": "savi"})), inputs)).fails("not_reflectance");
}

#[test]
fn every_index_follows_its_formula_after_scale_and_offset() {
    let space = Space::new();
    let bands = [("blue", 1500u16), ("green", 1800), ("red", 2000), ("NIR", 5000), ("swir1", 3000), ("swir2", 2200)];
    let files = bands.map(|(name, _)| format!("{name}.tif"));
    for ((_, value), file) in bands.iter().zip(&files) {
        scaled(Grid::utm(4, 4).write(&space, file, |_, _| *value), 0.0001, -0.1);
    }
    let (mut server, inputs) =
        (space.serve(), bands.iter().zip(&files).map(|((name, _), file)| (*name, file.as_str())).collect::<Vec<_>>());
    for (index, expected) in [
        ("ndvi", 0.6),
        ("ndwi", -0.32 / 0.48),
        ("mndwi", -0.12 / 0.28),
        ("ndbi", -0.2 / 0.6),
        ("nbr", 0.28 / 0.52),
        ("evi", 0.75 / 1.625),
        ("savi", 0.45),
    ] {
        assert_near(&server.call(TOOL, &arguments(&inputs, json!({"index": index}))).ok()["mean"], expected, 1e-6);
    }
    let ndvi = server.call(TOOL, &arguments(&inputs, json!({"index": "NDVI"}))).ok();
    assert_eq!(
        ndvi["inputs"],
        json!({"NIR": {"band": 1, "scale": 0.0001, "offset": -0.1}, "red": {"band": 1, "scale": 0.0001, "offset": -0.1}})
    );
    assert!(space.gdalinfo("out.tif")["bands"][0]["scale"].is_null());
    let stored = server.call(TOOL, &arguments(&inputs, json!({"index": "ndvi", "scaled": false}))).ok();
    assert_near(&json!([stored["mean"], stored["inputs"]["red"]["scale"]]), [3.0 / 7.0, 1.0], 1e-6);
    assert_contains(
        server.call(TOOL, &arguments(&inputs[..3], json!({"index": "ndvi"}))).fails("invalid_argument"),
        "named nir",
    );
    assert_contains(
        server
            .call(TOOL, &arguments(&[("red", "red.tif"), ("nir", "red.tif")], json!({"index": "ndvi"})))
            .fails("invalid_argument"),
        "both band 1",
    );
}

#[test]
fn nodata_spreads_and_division_by_zero_makes_more() {
    let space = Space::new();
    Grid::utm(4, 1).nodata(-1.0).write(&space, "a.tif", |x, _| [0.3f32, 6.0, -1.0, 8.0][x]);
    Grid::utm(4, 1).write(&space, "b.tif", |x, _| [0u8, 3, 5, 200][x]);
    let mut server = space.serve();
    let mut run = |more: Value| server.call(TOOL, &arguments(&[("a", "a.tif"), ("b", "b.tif")], more));
    assert_contains(warning(&run(json!({"expression": "a / b"})).ok(), "undefined_cells"), "1 cell");
    for (expression, dtype, expected) in [
        ("floor(a / b)", "float32", json!([null, 2.0, null, 0.0])),
        ("where(b > 4, b + b, nodata)", "float32", json!([null, null, 10.0, 400.0])),
        ("a == 0.3 or b > 100", "uint8", json!([1.0, 0.0, null, 1.0])),
        ("coalesce(round(a), -b)", "float32", json!([0.0, 6.0, -5.0, 8.0])),
    ] {
        assert_eq!(run(json!({"expression": expression})).ok()["dtype"], dtype);
        assert_eq!(json!(space.cells("out.tif").0), expected, "{expression}");
    }
    assert_contains(run(json!({"expression": "b + b", "dtype": "uint8"})).fails("values_do_not_fit"), "400");
    assert_eq!(space.cells("out.tif").0[2], Some(-5.0));
}

#[test]
fn a_bad_expression_is_pointed_at() {
    let space = Space::new();
    let mut server = space.serve();
    let mut run =
        |expression: &str| server.call(TOOL, &arguments(&[("höhe", "dem.tif")], json!({"expression": expression})));
    for (expression, part) in [
        ("höhe + * 2", "column 8: \"*\" stands where a number, a name or a bracket belongs.\nhöhe + * 2\n       ^"),
        ("(höhe", "column 6: it ends where a closing bracket"),
        ("hohe", "Use one of: höhe"),
        ("höhe = 1", "write =="),
        ("0 < höhe < 5", "column 10: comparisons do not chain"),
        ("(höhe & 8) == 0", "bitand"),
        ("system(1)", "no such function"),
        ("where(höhe, 1)", "takes 3"),
    ] {
        assert_contains(run(expression).fails("invalid_argument"), part);
    }
    assert_contains(run(&"(".repeat(1000)).fails("limit_exceeded"), "64 deep");
    assert_contains(run(&"1+".repeat(100_000)).fails("limit_exceeded"), "4000 bytes");
    assert_eq!(run(&("1+".repeat(1900) + "1")).ok()["max"], 1901.0);
}

#[test]
fn the_call_in_a_grid_refusal_aligns_the_inputs() {
    let space = Space::new();
    Grid::utm(20, 20).write(&space, "fine.tif", |x, _| 1000.0 + x as f32);
    let mut server = space.serve();
    for other in [
        Grid::new((10, 10), "EPSG:32633", (500_000.0, 5_000_000.0), 20.0),
        Grid::new((20, 20), "EPSG:32633", (500_005.0, 5_000_000.0), 10.0),
        Grid::utm(20, 19),
    ] {
        other.write(&space, "other.tif", |_, _| 2f32);
        let difference = |second| arguments(&[("a", "fine.tif"), ("b", second)], json!({"expression": "a - b"}));
        let refusal = server.call(TOOL, &difference("other.tif"));
        let remedy: Value =
            serde_json::from_str(refusal.fails("grid_mismatch").split_once("raster_reproject ").unwrap().1).unwrap();
        server.justified("raster_reproject", &with(&remedy, json!({"overwrite": true}))).ok();
        assert_eq!(server.call(TOOL, &difference(remedy["output"].as_str().unwrap())).ok()["max"], 1017.0);
    }
    Grid { crs: "EPSG:32634", ..Grid::utm(20, 20) }.write(&space, "other.tif", |_, _| 2f32);
    server
        .call(TOOL, &arguments(&[("a", "fine.tif"), ("b", "other.tif")], json!({"expression": "a - b"})))
        .fails("grid_mismatch");
}

#[test]
fn thresholds_hold_exactly_through_scales_and_functions() {
    let space = Space::new();
    scaled(Grid::utm(3, 1).write(&space, "offset.tif", |x, _| [2999u16, 3000, 4000][x]), 0.0001, -0.1);
    scaled(Grid::utm(3, 1).write(&space, "packed.tif", |x, _| [2799i16, 2800, 2801][x]), 0.01f32.into(), 0.0);
    Grid::utm(3, 1).write(&space, "single.tif", |x, _| [0.3f32, 0.7, -0.3][x]);
    let mut server = space.serve();
    let call = |uri: &str, expression: &str, more: Value| {
        with(
            &json!({"inputs": {"a": {"uri": uri}}, "expression": expression, "output": "out.tif", "overwrite": true}),
            more,
        )
    };
    for (uri, expression, expected) in [
        ("offset.tif", "a >= 0.2 and a <= 0.3", [0.0, 1.0, 1.0]),
        ("packed.tif", "a == 28", [0.0, 1.0, 0.0]),
        ("single.tif", "abs(a) <= 0.3", [1.0, 0.0, 1.0]),
        ("single.tif", "-a == 0.3 or min(coalesce(a, 0), 0.7) == 0.7", [0.0, 1.0, 1.0]),
        ("packed.tif", "~(a > 28) * 7", [7.0, 7.0, 0.0]),
    ] {
        server.call("raster_calc", &call(uri, expression, json!({}))).ok();
        assert_eq!(space.cells("out.tif").valid(), expected, "{expression}");
    }
    for (expression, code) in
        [("(a > 1) ^ (a > 2)", "invalid_argument"), ("~a", "invalid_argument"), ("exp(a * 4)", "values_do_not_fit")]
    {
        server.call("raster_calc", &call("packed.tif", expression, json!({}))).fails(code);
    }
    let mask =
        server.call("raster_calc", &call("packed.tif", "(a > 28) * 255", json!({"dtype": "uint8", "nodata": 1}))).ok();
    assert_eq!([&mask["max"], &mask["nodata"]], [255.0, 1.0]);
    let masked = server.call("raster_calc", &call("landcover.tif", "where(a == 1, nodata, a)", json!({}))).ok();
    assert_eq!((&masked["data_kind"], &masked["mean"]), (&json!("categorical"), &Value::Null));
}
