//! What a raster's numbers mean goes from step to step, on files with neutral names.

use crate::support::*;

const SIDE: usize = 60;

fn write(space: &Space, name: &str, [label, unit]: [&str; 2], value: impl Fn(usize, usize) -> f64) {
    labelled(Grid::utm(SIDE, SIDE).write(space, name, |column, row| value(column, row) as f32), label, unit);
}

fn hill(column: usize, row: usize) -> f64 {
    400.0 + 30.0 * (column as f64 / 9.0).sin() + 20.0 * (row as f64 / 7.0).cos() + noise(column, row)
}

fn people(column: usize, row: usize) -> f64 {
    (noise(column / 6, row / 6) * 5.0).floor() * 3.0
}

fn total(value: impl Fn(usize, usize) -> f64) -> f64 {
    (0..SIDE * SIDE).map(|cell| value(cell % SIDE, cell / SIDE)).sum()
}

fn calc(expression: &str, inputs: Value, output: &str) -> Value {
    json!({"expression": expression, "inputs": inputs, "output": output, "overwrite": true})
}

fn resample(uri: &str, method: &str, cell: f64, output: &str) -> Value {
    io(uri, output, json!({"dst_crs": "EPSG:32633", "resampling": method, "resolution": [cell, cell]}))
}

fn zonal(space: &Space, uri: &str, statistic: &str) -> Value {
    space.write("z.geojson", layer_of(32633, &[(rectangle([0, -600, 600, 0]), json!({"n": 1}))]));
    json!({"uri": uri, "zones": "z.geojson", "stats": [statistic]})
}

/// The result of a call that may want a reason, and raises no hazard.
#[track_caller]
fn sound(server: &mut Server, tool: &str, arguments: &Value) -> Value {
    let reply = server.call(tool, arguments);
    if reply.details()["code"] == "justification_required" {
        assert_eq!(reply.hazards(), [""; 0], "{}", reply.text());
    }
    reply.answered(arguments).map_or_else(Reply::ok, |answered| server.call(tool, &answered).ok())
}

#[test]
fn an_amount_stays_one_through_a_factor_a_mask_and_a_conversion() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "people"], people);
    write(&space, "b.tif", ["", "m"], hill);
    server.call("raster_calc", &calc("a * 1.05", json!({"a": "a.tif"}), "c.tif")).ok();
    for copy in ["d.img", "d.nc", "d.asc"] {
        server.justified("raster_convert", &io("c.tif", copy, json!({}))).ok();
        let refusal = server.call("raster_reproject", &resample(copy, "bilinear", 2.5, "e.tif"));
        assert_eq!(refusal.hazards(), ["counts_not_conserved"], "{copy}");
    }
    let whole = json!({"uri": "c.tif", "geometry": [500_000, 4_999_400, 500_600, 5_000_000]});
    let handle = server.justified("raster_query", &whole).ok()["query"]["uri"].clone();
    let quantity = server.call("raster_info", &json!({"uri": handle})).ok()["quantity"].clone();
    assert_eq!([&quantity["kind"], &quantity["unit"], &quantity["evidence"]], ["amount", "people", "derived"]);

    server.call("raster_calc", &calc("a * (b < 400)", json!({"a": "a.tif", "b": "b.tif"}), "f.tif")).ok();
    let flooded = total(|column, row| people(column, row) * f64::from((hill(column, row) as f32) < 400.0));
    assert_near(&sound(&mut server, "zonal_stats", &zonal(&space, "f.tif", "sum"))["rows"][0]["sum"], flooded, 1e-3);
}

#[test]
fn units_are_converted_and_known_factors_understood() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "ft"], |column, row| hill(column, row) / 0.3048);
    write(&space, "b.tif", ["", "metres"], hill);
    write(&space, "k.tif", ["", "K"], |column, _| 280.0 + column as f64);
    write(&space, "c.tif", ["", "degC"], |column, _| 6.85 + column as f64);
    let inputs = json!({"a": "a.tif", "b": "b.tif", "k": "k.tif", "c": "c.tif"});
    for (expression, is_converted) in
        [("a - b", true), ("a * 0.3048 - b", false), ("k - c", true), ("k - 273.15 - c", false)]
    {
        let result = server.call("raster_calc", &calc(expression, inputs.clone(), "o.tif")).ok();
        assert_near(&json!([result["min"], result["max"]]), [0.0, 0.0], 1e-3);
        assert_eq!(codes(&result["warnings"]).contains(&"units_converted"), is_converted, "{expression}");
    }
    for (expression, hazard) in
        [("b * 0.3048", "wrong_conversion"), ("c - 273.15", "wrong_conversion"), ("b + c", "units_differ")]
    {
        assert_eq!(server.call("raster_calc", &calc(expression, inputs.clone(), "o.tif")).hazards(), [hazard]);
    }
    let lapsed = server.call("raster_calc", &calc("c - 0.0065 * b", inputs, "o.tif")).ok();
    assert_eq!(lapsed["quantity"]["unit"], "degC");
}

#[test]
fn a_density_adds_up_once_it_is_multiplied_by_the_area_of_a_cell() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "t ha-1"], hill);
    assert_eq!(server.call("zonal_stats", &zonal(&space, "a.tif", "sum")).hazards(), ["rate_taken_for_amount"]);
    server.call("raster_calc", &calc("a * 0.47 * 100 / 10000", json!({"a": "a.tif"}), "b.tif")).ok();
    let carbon = sound(&mut server, "zonal_stats", &zonal(&space, "b.tif", "sum"));
    assert_near(&carbon["rows"][0]["sum"], total(hill) * 0.0047, 0.01);
}

#[test]
fn decibels_are_averaged_as_power() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "dB"], |column, _| if column % 2 == 0 { -10.0 } else { -20.0 });
    let hazard = ["arithmetic_on_logarithms"];
    assert_eq!(server.call("zonal_stats", &zonal(&space, "a.tif", "mean")).hazards(), hazard);
    assert_eq!(server.call("raster_reproject", &resample("a.tif", "average", 50.0, "o.tif")).hazards(), hazard);
    assert_eq!(
        server.call("raster_calc", &calc("(a + b) / 2", json!({"a": "a.tif", "b": "a.tif"}), "o.tif")).hazards(),
        hazard
    );
    assert_near(&server.stats("a.tif")["power_mean"], 10.0 * 0.055f64.log10(), 1e-6);
    server.call("raster_calc", &calc("10 ^ (a / 10)", json!({"a": "a.tif"}), "b.tif")).ok();
    assert_near(&sound(&mut server, "zonal_stats", &zonal(&space, "b.tif", "mean"))["rows"][0]["mean"], 0.055, 1e-6);
}

#[test]
fn an_index_checks_its_bands_and_a_threshold_its_scale() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["Red", ""], |column, row| 0.05 + 0.1 * noise(column, row));
    write(&space, "b.tif", ["Near infrared", ""], |column, row| 0.1 + 0.4 * noise(row, column));
    let ndvi = |red, nir| json!({"index": "ndvi", "inputs": {"red": red, "nir": nir}, "output": "c.tif"});
    assert_eq!(server.call("raster_calc", &ndvi("b.tif", "a.tif")).hazards(), ["bands_swapped"]);
    let backwards = calc("(x - y) / (x + y)", json!({"x": "a.tif", "y": "b.tif"}), "c.tif");
    assert_eq!(server.call("raster_calc", &backwards).hazards(), ["bands_swapped"]);
    server.call("raster_calc", &ndvi("a.tif", "b.tif")).ok();

    server.call("raster_calc", &calc("c * 10000", json!({"c": "c.tif"}), "d.tif")).ok();
    Grid::utm(SIDE, SIDE).write(&space, "e.tif", |column, row| (noise(column, row) * 9000.0) as i16 - 500);
    for stored in ["d.tif", "e.tif"] {
        let cut = |at: f64| io(stored, "o.tif", json!({"method": "breaks", "breaks": [at], "overwrite": true}));
        assert_eq!(server.call("raster_classify", &cut(0.3)).hazards(), ["threshold_scale"], "{stored}");
        assert_eq!(
            server.call("raster_calc", &calc("x > 0.3", json!({"x": stored}), "o.tif")).hazards(),
            ["threshold_scale"]
        );
        sound(&mut server, "raster_classify", &cut(3000.0));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn sentinel_2s_offset_is_noticed() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let scene = real("raster/luxembourg_sentinel2.tif");
    let inputs = json!({"red": {"uri": scene, "band": 3}, "nir": {"uri": scene, "band": 4}});
    let plain = json!({"index": "ndvi", "inputs": inputs, "output": "o.tif"});
    assert_eq!(server.call("raster_calc", &plain).hazards(), ["offset_not_applied"]);
    server.call("raster_calc", &calc("(nir - red) / (nir + red - 2000)", inputs, "o.tif")).ok();
}

#[test]
fn angles_know_their_unit_and_classes_take_no_arithmetic() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "m"], |column, _| 5.0 * column as f64);
    server.call("raster_terrain", &io("a.tif", "b.tif", json!({"product": "slope"}))).ok();
    for expression in ["tan(b)", "tan(radians(b))", "tan(b * pi / 180)"] {
        assert_near(
            &server.call("raster_calc", &calc(expression, json!({"b": "b.tif"}), "o.tif")).ok()["mean"],
            0.5,
            1e-3,
        );
    }
    assert_eq!(
        server.call("raster_terrain", &io("b.tif", "p.tif", json!({"product": "slope"}))).hazards(),
        ["not_elevation"]
    );

    Grid::utm(SIDE, SIDE)
        .write(&space, "c.tif", |column, row| [11u8, 21, 41, 82][(noise(column / 6, row / 6) * 4.0) as usize]);
    let refusal = server.call("raster_terrain", &io("c.tif", "p.tif", json!({"product": "slope"})));
    assert_eq!((refusal.hazards(), refusal.better()[0]), (vec!["not_elevation"], "data_kind: continuous"));
    server.call("render", &json!({"uri": "c.tif", "hillshade": true})).fails("not_a_surface");
    let two = json!({"c": "c.tif", "d": "c.tif"});
    for harmful in ["c - d", "(c + d) / 2", "sqrt(c)"] {
        assert_eq!(
            server.call("raster_calc", &calc(harmful, two.clone(), "o.tif")).hazards(),
            ["arithmetic_on_classes"]
        );
    }
    for idiom in ["c * 100 + d", "c - d != 0", "floor(c / 10)", "c * (d > 20)"] {
        server.call("raster_calc", &calc(idiom, two.clone(), "o.tif")).ok();
    }
}

#[test]
fn terrain_knows_how_its_surface_was_resampled() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "m"], hill);
    sound(&mut server, "raster_reproject", &resample("a.tif", "nearest", 2.5, "b.tif"));
    sound(&mut server, "raster_reproject", &resample("a.tif", "cubic", 2.5, "c.tif"));
    space.run("gdalwarp -q -r near -tr 2.5 2.5 a.tif d.tif");
    let slope = |uri| io(uri, "o.tif", json!({"product": "slope", "overwrite": true}));
    for stepped in ["b.tif", "d.tif"] {
        assert_eq!(server.call("raster_terrain", &slope(stepped)).hazards(), ["stepped_surface"], "{stepped}");
    }
    assert_eq!(codes(&server.call("raster_terrain", &slope("c.tif")).ok()["warnings"]), ["refined_surface"]);
}

#[test]
fn the_average_of_a_mask_is_its_cover() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(SIDE, SIDE).write(&space, "a.tif", |column, _| u8::from(column % 10 < 3));
    let result = sound(&mut server, "raster_reproject", &resample("a.tif", "average", 100.0, "b.tif"));
    assert_eq!(result["dtype"], "float32");
    assert_near(&json!(space.cells("b.tif").distinct()), [0.3], 1e-6);
    assert_eq!(server.call("raster_info", &json!({"uri": "b.tif"})).ok()["quantity"]["kind"], "ratio");
}

#[test]
fn a_statement_is_remembered_for_the_content_and_travels_with_a_replay() {
    let (space, other) = (Space::new(), Space::new());
    for place in [&space, &other] {
        write(place, "a.tif", ["", ""], hill);
    }
    let mut server = space.serve();
    let info =
        |server: &mut Server, uri: &str| server.call("raster_info", &json!({"uri": uri})).ok()["quantity"].clone();
    server
        .call("raster_info", &json!({"uri": "a.tif", "quantity": {"unit": "x".repeat(101)}}))
        .fails("invalid_argument");
    assert_eq!(info(&mut server, "a.tif")["evidence"], "guessed");
    server.call("raster_info", &json!({"uri": "a.tif", "quantity": {"kind": "amount", "unit": "people"}})).ok();
    assert_eq!(info(&mut server, "a.tif")["evidence"], "stated");

    let mut server = space.serve();
    space.write("b.tif", space.read("a.tif"));
    assert_eq!(
        server.call("raster_reproject", &resample("b.tif", "cubic", 5.0, "o.tif")).hazards(),
        ["counts_not_conserved"]
    );
    let arguments =
        json!({"output": "{stem}_5.tif", "dst_crs": "EPSG:32633", "resampling": "cubic", "resolution": [5, 5]});
    let batch = json!({"action": "batch", "tool": "raster_reproject", "inputs": "b.tif", "arguments": arguments});
    assert_eq!(server.call("jobs", &batch).hazards(), ["counts_not_conserved"]);
    write(&space, "b.tif", ["", ""], |column, row| hill(row, column));
    assert_eq!(info(&mut server, "b.tif")["kind"], "measure");

    server.call("raster_calc", &calc("a * 2", json!({"a": "a.tif"}), "c.tif")).ok();
    server.provenance("export", json!({"uri": "c.tif", "output": "flow.json"})).ok();
    succeed(other.command().arg("replay").arg(space.path("flow.json")));
    assert_eq!(info(&mut other.serve(), "c.tif")["kind"], "amount");
}

#[test]
fn a_guess_from_values_is_no_hazard_on_what_a_tool_derived() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", ""], hill);
    let stepped = "where(a > 420, 70, where(a > 400, 15, where(a > 380, 90, 40)))";
    server.call("raster_calc", &calc(stepped, json!({"a": "a.tif"}), "b.tif")).ok();
    sound(&mut server, "zonal_stats", &zonal(&space, "b.tif", "mean"));
}

#[test]
fn nothing_is_asked_or_offered_without_need() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(SIDE, SIDE).write(&space, "a.tif", |column, _| [11u8, 41][column / 30]);
    server
        .call("raster_classify", &io("a.tif", "b.tif", json!({"method": "remap", "remap": {"11": 11, "41": 41}})))
        .ok();
    // Lambert-93 is off by over 0.5% in area on Corsica.
    space.write("p.geojson", feature_collection(4326, &[json!({"type": "Point", "coordinates": [9.2, 41.4]})]));
    assert_eq!(
        server.call("vector_reproject", &io("p.geojson", "q.gpkg", json!({"dst_crs": "EPSG:2154"}))).better(),
        [""; 0]
    );
    let query = json!({"inputs": {"p": "p.geojson"}, "sql": "SELECT ST_X(geometry) FROM p", "crs": "EPSG:2154"});
    assert_eq!(server.call("vector_sql", &query).open_domains(), ["crs_datum"]);
}

#[test]
fn a_result_that_its_scale_type_or_legend_would_spoil_is_a_hazard() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", ""], |column, row| (hill(column, row) * 10.0).round());
    space.run("gdal_translate -ot Int16 -a_scale 0.0001 a.tif s.tif");
    let grid = Grid::utm(SIDE, SIDE);
    for (name, codes) in [("b.tif", [11u8, 90, 41, 21]), ("c.tif", [10, 80, 50, 30]), ("d.tif", [90, 11, 21, 41])] {
        grid.write(&space, name, |column, row| codes[(column / 7 + row / 5 * 2) % 4]);
    }
    let mut hazards = |expression: &str, [a, b]: [&str; 2], dtype: &str| {
        let call = with(&calc(expression, json!({"a": a, "b": b}), "o.tif"), json!({"dtype": dtype}));
        server.call("raster_calc", &call)
    };
    assert_eq!(hazards("a * 0.0001", ["s.tif"; 2], "float32").hazards(), ["wrong_conversion"]);
    hazards("a * 0.0001", ["a.tif"; 2], "float32").ok();
    assert_eq!(hazards("a * 0.0001", ["a.tif"; 2], "int16").hazards(), ["values_do_not_fit"]);
    assert_eq!(hazards("a != b", ["b.tif", "c.tif"], "uint8").hazards(), ["classes_differ"]);
    hazards("a != b", ["b.tif", "d.tif"], "uint8").ok();
}

#[test]
fn a_tools_arguments_must_agree_with_what_is_known() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["elevation", "m"], hill);
    let slope = |unit: &str| io("a.tif", "b.tif", json!({"product": "slope", "z_unit": unit}));
    assert_eq!(server.call("raster_terrain", &slope("ft")).hazards(), ["wrong_conversion"]);
    server.call("raster_terrain", &slope("m")).ok();
    assert_eq!(server.call("raster_polygonize", &io("b.tif", "c.gpkg", json!({}))).hazards(), ["not_classes"]);
}

#[test]
fn a_filler_is_no_value_and_ranks_compare_only_on_the_same_breaks() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["elevation", "m"], hill);
    write(&space, "b.tif", ["elevation", "m"], |column, row| 0.6 * hill(column, row));
    for (expression, expected) in [
        ("a * (a > 400)", vec!["filler_as_data", "undeclared_nodata"]),
        ("where(a > 400, a, 0)", vec!["filler_as_data", "undeclared_nodata"]),
        ("where(a > 400, a, nodata)", vec![]),
        ("where(a > 400, a, 400)", vec![]),
    ] {
        server.call("raster_calc", &calc(expression, json!({"a": "a.tif"}), "c.tif")).ok();
        assert_eq!(server.call("zonal_stats", &zonal(&space, "c.tif", "mean")).hazards(), expected, "{expression}");
    }
    for (uri, output) in [("a.tif", "d.tif"), ("b.tif", "e.tif"), ("a.tif", "f.tif")] {
        server.justified("raster_classify", &io(uri, output, json!({"method": "quantile"}))).ok();
    }
    let change = |other: &str| calc("b - a", json!({"a": "d.tif", "b": other}), "g.tif");
    assert_eq!(server.call("raster_calc", &change("e.tif")).hazards(), ["classes_differ"]);
    server.call("raster_calc", &change("f.tif")).ok();
}

#[test]
fn a_cell_has_its_area_on_the_ground_and_a_file_keeps_its_place() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["elevation", "m"], hill);
    space.run("gdalwarp -t_srs EPSG:3857 -tr 20 20 -dstnodata nan a.tif b.tif");
    let hectares = |uri: &str, factor: f64| calc(&format!("(a > 400) * {factor}"), json!({"a": uri}), "c.tif");
    assert_eq!(server.call("raster_calc", &hectares("b.tif", 0.04)).hazards(), ["planar_size"]);
    assert_eq!(server.call("raster_calc", &hectares("a.tif", 0.09)).hazards(), ["planar_size"]);
    server.call("raster_calc", &hectares("a.tif", 0.01)).ok();
    let chosen = calc("where(a > 400, 0.04, 0)", json!({"a": "b.tif"}), "c.tif");
    assert_eq!(server.call("raster_calc", &chosen).hazards(), ["planar_size"]);

    let relabel = json!({"src_crs": "EPSG:32632", "dst_crs": "EPSG:32632", "resampling": "bilinear"});
    assert_eq!(server.call("raster_reproject", &io("a.tif", "d.tif", relabel)).hazards(), ["crs_relabelled"]);
}

#[test]
fn a_composite_must_hide_its_clouds_and_compare_like_seasons() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["NDVI", ""], |column, row| hill(column, row) / 600.0);
    write(&space, "q.tif", ["QA_PIXEL", ""], |column, _| if column < 9 { 22_280.0 } else { 21_824.0 });
    write(&space, "s.tif", ["SCL", ""], |column, _| if column < 9 { 9.0 } else { 4.0 });
    let mut hazards = |more: Value| {
        let call = json!({"uris": vec!["a.tif"; 3], "method": "mean", "output": "b.tif"});
        server.call("raster_composite", &with(&call, more)).hazards().join(" ")
    };
    for (mask, rule, numbers, expected) in [
        ("q.tif", "mask_values", [3, 4], "clouds_kept"),
        ("q.tif", "mask_bits", [3, 4], ""),
        ("s.tif", "mask_values", [4, 5], "clouds_kept"),
        ("s.tif", "mask_bits", [8, 9], "clouds_kept"),
        ("s.tif", "mask_values", [8, 9], ""),
    ] {
        assert_eq!(hazards(json!({"masks": vec![mask; 3], rule: numbers})), expected, "{mask} {rule}");
    }
    let trend = |last: &str| json!({"method": "trend", "dates": ["2019-12-14", "2021-01-02", last]});
    assert_eq!([hazards(trend("2022-07-01")), hazards(trend("2022-02-01"))], ["seasons_differ", ""]);
}

#[test]
fn an_inputs_name_says_what_its_file_does_not() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", ""], |column, row| 280.0 + hill(column, row) / 40.0);
    let heat = |expression: &str| calc(expression, json!({"tmax": "a.tif", "tmin": "a.tif"}), "b.tif");
    assert_eq!(server.call("raster_calc", &heat("max((tmax + tmin) / 2 - 10, 0)")).hazards(), ["wrong_conversion"]);
    server.call("raster_calc", &heat("max((tmax + tmin) / 2 - 273.15 - 10, 0)")).ok();
    server.call("raster_calc", &calc("z * 0.3048", json!({"z": "a.tif"}), "c.tif")).ok();
    let slope = io("c.tif", "d.tif", json!({"product": "slope", "z_unit": "ft"}));
    assert_eq!(server.call("raster_terrain", &slope).hazards(), ["wrong_conversion"]);
}

#[test]
fn a_statistic_must_suit_the_cells_that_it_takes() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "people"], hill);
    let small = layer_of(32633, &[(rectangle([105, -195, 195, -105]), json!({}))]);
    space.write("small.geojson", small);
    let touched = json!({"uri": "a.tif", "zones": "small.geojson", "stats": ["sum"], "rule": "all_touched"});
    assert_eq!(server.call("zonal_stats", &touched).hazards(), ["edges_counted_whole"]);
    assert_eq!(server.call("zonal_stats", &zonal(&space, "a.tif", "majority")).hazards(), ["not_classes"]);

    write(&space, "b.tif", ["", "m"], hill);
    space.run("gdal_translate -a_srs EPSG:4326 -a_ullr 0 80 60 20 b.tif c.tif");
    for (north, expected) in [(80, vec!["unweighted_mean"]), (30, vec![])] {
        let call = json!({"uri": "c.tif", "geometry": [0, 20, 60, north], "stats": ["mean"], "area_weighted": false});
        assert_eq!(server.call("raster_sample", &call).hazards(), expected);
    }

    let sum = |order: [usize; 4]| json!({"uris": order.map(|step| format!("r{step}.tif")), "method": "sum", "output": "d.tif"});
    for step in 1..=4 {
        space.run(&format!("gdal_translate -scale 0 1 0 {step} b.tif r{step}.tif"));
        space.write(&format!("r{step}.tif.aux.xml"), r#"<PAMDataset><PAMRasterBand band="1"><Metadata><MDI key="long_name">Accumulated snow</MDI></Metadata></PAMRasterBand></PAMDataset>"#);
    }
    assert_eq!(server.call("raster_composite", &sum([1, 2, 3, 4])).hazards(), ["sums_running_totals"]);
    assert_eq!(server.call("raster_composite", &sum([2, 1, 4, 3])).hazards(), [""; 0]);
}

#[test]
fn metres_win_wherever_they_stand_in_the_expression() {
    let space = Space::new();
    let mut server = space.serve();
    write(&space, "a.tif", ["", "ft"], |column, row| (hill(column, row) + 7.0) / 0.3048);
    write(&space, "b.tif", ["", "m"], hill);
    for (expression, expected) in [("a - b", 7.0), ("b - a", -7.0), ("2 * (max(a, b) - b)", 14.0), ("a - b > 8", 0.0)] {
        let result = server.call("raster_calc", &calc(expression, json!({"a": "a.tif", "b": "b.tif"}), "c.tif")).ok();
        assert_near(&json!([result["min"], result["max"]]), [expected; 2], 1e-3);
    }
}
