//! `raster_classify`, and the `threshold` domain.

use crate::support::*;

const TOOL: &str = "raster_classify";

fn classify(server: &mut Server, uri: &str, more: Value) -> Value {
    server.justified(TOOL, &io(uri, "out.tif", more)).ok()
}

#[test]
fn breaks_give_named_coloured_classes_with_their_ground_areas() {
    let space = Space::new();
    Grid::new((10, 60), "EPSG:4326", (0.0, 60.0), 1.0)
        .nodata(9.0)
        .write(&space, "bands.tif", |x, y| if x == 9 { 9.0 } else { [0.1f32, 0.3, 0.7][y / 20] });
    let box_of = |south: f64| json!({"type": "Polygon", "coordinates": [[[0, south], [9, south], [9, south + 20.0], [0, south + 20.0], [0, south]]]});
    space.write("boxes.geojson", feature_collection(4326, &[40.0, 20.0, 0.0].map(box_of)));
    let mut server = space.serve();
    let legend = json!({"method": "breaks", "breaks": [0.3, 0.7], "names": ["low", "mid", "hoch ü"], "colors": ["#000000", "#102030", "#ffffff"]});
    let result = classify(&mut server, "bands.tif", legend.clone());
    assert_eq!(column(&result["classes"], "count"), json!([180, 180, 180]));
    assert_near(
        &column(&result["classes"], "area_m2"),
        space.oracle("shapes", &["ground_areas", "boxes.geojson"]),
        1e4,
    );
    for output in ["out.tif", "out.png", "out.img"] {
        server.call(TOOL, &io("bands.tif", output, legend.clone())).ok();
        let band = space.gdalinfo(output)["bands"][0].take();
        assert_eq!(
            (&band["categories"][3], &band["colorTable"]["entries"][2]),
            (&json!("hoch ü"), &json!([16, 32, 48, 255])),
            "{output}"
        );
        assert_eq!(space.cells(output).hidden(), 60);
    }
    server.call(TOOL, &io("bands.tif", "css.tif", with(&legend, json!({"colors": ["red", "teal", "blue"]})))).ok();
    assert_eq!(space.gdalinfo("css.tif")["bands"][0]["colorTable"]["entries"][2], json!([0, 128, 128, 255]));
    for bad in [
        json!({"names": ["a", "b"]}),
        json!({"breaks": [2, 1]}),
        json!({"colors": ["reddish", "green", "blue"]}),
        json!({"method": "otsu"}),
    ] {
        server.call(TOOL, &io("bands.tif", "out.tif", with(&legend, bad))).fails("invalid_argument");
    }
}

#[test]
fn found_breaks_are_those_of_arithmetic_and_can_be_given_back() {
    let space = Space::new();
    Grid::utm(601, 601).write(&space, "ranks.tif", |x, y| ((y * 601 + x) * 7919 % 361_201) as f32);
    Grid::utm(90, 90).write(&space, "lumps.tif", |x, y| [10.0, 20.0, 100.0][x / 30] + (y % 3) as f32 - 1.0);
    let mut server = space.serve();
    for (uri, method, classes, expected) in [
        ("ranks.tif", "quantile", 4, json!([90_300, 180_600, 270_900])),
        ("lumps.tif", "equal_interval", 4, json!([32, 55, 78])),
        ("lumps.tif", "jenks", 3, json!([15, 60])),
        ("lumps.tif", "otsu", 2, json!([60])),
    ] {
        let found = classify(&mut server, uri, json!({"method": method, "classes": classes}));
        assert_near(&found["breaks"], expected, 1e-9);
        assert_eq!(
            classify(&mut server, uri, json!({"method": "breaks", "breaks": found["breaks"]}))["classes"],
            found["classes"]
        );
    }
    let few = classify(&mut server, "lumps.tif", json!({"method": "jenks", "classes": 12}));
    assert_contains(warning(&few, "fewer_classes"), "9 class");
}

#[test]
fn remap_merges_classes_and_says_what_it_left_out() {
    let space = Space::new();
    Grid::utm(5, 1).write(&space, "codes.tif", |x, _| [11u8, 21, 24, 41, 90][x]);
    let mut server = space.serve();
    let result =
        classify(&mut server, "codes.tif", json!({"method": "remap", "remap": {"11": 0, "21..24": 300, "90..": 0}}));
    assert_eq!(json!(space.cells("out.tif").0), json!([0.0, 300.0, 300.0, null, 0.0]));
    assert_eq!(
        (column(&result["classes"], "name"), &result["dtype"]),
        (json!(["11, 90..", "21..24"]), &json!("uint16"))
    );
    assert_contains(warning(&result, "values_unmapped"), "1 cell");
    classify(&mut server, "codes.tif", json!({"method": "remap", "remap": {"11": 1, "*": 2}}));
    assert_eq!(space.cells("out.tif").valid(), [1.0, 2.0, 2.0, 2.0, 2.0]);
    let twice = io("codes.tif", "out.tif", json!({"method": "remap", "remap": {"0..21": 1, "21..30": 2}}));
    assert_contains(server.call(TOOL, &twice).fails("invalid_argument"), "both hold 21");
}

#[test]
fn a_sieve_takes_out_specks_across_blocks_and_the_areas_follow() {
    let space = Space::new();
    let is_in = |x: usize, y: usize, from: usize, side: usize| {
        (from..from + side).contains(&x) && (from..from + side).contains(&y)
    };
    let value = |x, y| {
        if is_in(x, y, 9, 1) { -1 } else { i16::from(is_in(x, y, 511, 2) || is_in(x, y, 255, 3) || is_in(x, y, 20, 1)) }
    };
    Grid::utm(520, 520).nodata(-1.0).write(&space, "specks.tif", value);
    let result = classify(&mut space.serve(), "specks.tif", json!({"method": "breaks", "breaks": [1], "sieve": 5}));
    assert_eq!(column(&result["classes"], "count"), json!([520 * 520 - 10, 9]));
    assert_near(&result["classes"][1]["area_m2"], 900.0 / 0.9996 / 0.9996, 0.01);
    assert_eq!(
        (space.cells("out.tif").hidden(), &space.gdalinfo("out.tif")["bands"][0]["categories"][2]),
        (1, &json!("1 and above"))
    );
}

#[test]
fn thresholds_that_divide_nothing_are_hazards_and_look_alikes_are_not() {
    let space = Space::new();
    scaled(Grid::utm(50, 50).write(&space, "ndvi.tif", |x, y| (x * 100 + y) as i16), 0.0001, 0.0);
    Grid::utm(900, 900).write(
        &space,
        "peak.tif",
        |x, y| if (x, y) == (100, 100) { 900.0 } else { (x + y) as f32 / 100.0 },
    );
    Grid::utm(50, 50).write(&space, "steps.tif", |x, y| ((x + y) / 10) as i16);
    Grid::utm(50, 50).write(&space, "rough.tif", |x, y| 100.0 * noise(x, y));
    let mut server = space.serve();
    let (outside, fine) = (vec!["threshold_outside_range"], vec!["interval_too_fine"]);
    for (tool, uri, more, expected) in [
        (TOOL, "ndvi.tif", json!({"method": "breaks", "breaks": [2000, 4000]}), &outside),
        (TOOL, "ndvi.tif", json!({"method": "breaks", "breaks": [2000, 4000], "scaled": false}), &vec![]),
        (TOOL, "ndvi.tif", json!({"method": "breaks", "breaks": [-1, 0.3, 1]}), &vec![]),
        (TOOL, "peak.tif", json!({"method": "breaks", "breaks": [500]}), &vec![]),
        (TOOL, "steps.tif", json!({"method": "remap", "remap": {"41": 1}}), &outside),
        (TOOL, "steps.tif", json!({"method": "remap", "remap": {"0": 1, "41": 1}}), &vec![]),
        ("raster_contour", "ndvi.tif", json!({"levels": [5]}), &outside),
        ("raster_contour", "ndvi.tif", json!({"interval": 10}), &outside),
        ("raster_contour", "ndvi.tif", json!({"interval": 0.0002}), &fine),
        ("raster_contour", "ndvi.tif", json!({"interval": 0.05}), &vec![]),
        ("raster_contour", "steps.tif", json!({"interval": 0.5}), &fine),
        ("raster_contour", "steps.tif", json!({"interval": 1}), &vec![]),
        ("raster_contour", "rough.tif", json!({"interval": 1}), &fine),
        ("raster_contour", "rough.tif", json!({"interval": 20}), &vec![]),
    ] {
        let refusal = server.call(tool, &io(uri, if tool == TOOL { "out.tif" } else { "out.gpkg" }, more.clone()));
        assert_eq!((refusal.open_domains(), &refusal.hazards()), (vec!["threshold"], expected), "{uri} {more}");
    }
    classify(&mut server, "ndvi.tif", json!({"method": "breaks", "breaks": [0.2]}));
    server
        .call(TOOL, &io("steps.tif", "out.tif", json!({"method": "breaks", "breaks": [3]})))
        .fails("justification_required");
    server.call(TOOL, &io("ndvi.tif", "out.tif", json!({"method": "otsu"}))).fails("justification_required");
}

#[test]
fn found_breaks_are_exact_and_keys_that_match_nothing_are_named() {
    let space = Space::new();
    Grid::utm(101, 1).write(&space, "ramp.tif", |x, _| x as i16);
    Grid::utm(100, 1).write(&space, "zeros.tif", |x, _| x.saturating_sub(84) as f32);
    let mut server = space.serve();
    let mut classify = |uri: &str, more: Value| server.justified("raster_classify", &io(uri, "out.tif", more)).ok();
    let even = classify("ramp.tif", json!({"method": "equal_interval", "classes": 25}));
    assert_eq!(even["breaks"], (1..25).map(|class| f64::from(4 * class)).collect::<Value>());
    assert_eq!(column(&classify("zeros.tif", json!({"method": "quantile"}))["classes"], "count"), json!([85, 15]));
    assert_contains(
        warning(
            &classify("ramp.tif", json!({"method": "remap", "remap": {"1": 1, "410": 2, "*": 0}})),
            "empty_classes",
        ),
        "class 2",
    );
    server.justified(TOOL, &io("landcover.tif", "out.tif", json!({"method": "jenks"}))).fails("not_a_surface");
}
