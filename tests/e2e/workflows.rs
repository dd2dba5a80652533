//! The prompts that lay out whole analyses, each run as it is written.

use crate::support::*;

/// The calls in a prompt, in order.
fn calls(server: &mut Server, name: &str, arguments: Value) -> Vec<(String, Value)> {
    let text = server.request("prompts/get", json!({"name": name, "arguments": arguments}))["result"]["messages"][0]["content"]["text"].take();
    let lines = text.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("    ")?.split_once(' '));
    lines.map(|(tool, arguments)| (tool.to_owned(), serde_json::from_str(arguments).unwrap())).collect()
}

fn follow(server: &mut Server, name: &str, arguments: Value) -> Vec<Value> {
    calls(server, name, arguments).iter().map(|(tool, arguments)| server.justified(tool, arguments).ok()).collect()
}

/// Green, red, near and shortwave infrared, of a lake 20 cells wide, a town of this width, and forest.
fn write_scene(space: &Space, name: &str, town: usize) {
    for (band, [lake, built, forest]) in
        [[600u16, 1200, 500], [400, 1500, 300], [200, 1800, 3500], [100, 2500, 1500]].into_iter().enumerate()
    {
        let value = |x: usize, y: usize| {
            if x < 20 || (x, y) == (80, 9) {
                lake
            } else if x < 20 + town {
                built
            } else {
                forest
            }
        };
        Grid::utm(100, 50).write(space, &format!("{name}{band}.tif"), |x, y| value(x, y) + (noise(x, y) * 30.0) as u16);
    }
    space.run(&format!("gdalbuildvrt -q -separate {name}.vrt {name}0.tif {name}1.tif {name}2.tif {name}3.tif"));
}

#[test]
fn terrain_is_described_whatever_the_file_is_called() {
    let space = Space::new();
    let name = "my \"hill\" {folder}.tif";
    Grid::utm(50, 30).write(&space, name, |x, _| 101.0 + 4.0 * x as f32);
    let results = follow(&mut space.serve(), "analyse_terrain", json!({"dem": name, "interval": ""}));
    assert_eq!(column(&results[4]["classes"], "count"), json!([0, 0, 0, 1500, 0]));
    assert_eq!(results[5]["levels"], json!([150.0, 200.0, 250.0]));
    assert!(space.path("results/hillshade.tif").exists());
}

#[test]
fn a_watershed_is_delineated_and_summarised_from_a_dammed_valley() {
    let space = Space::new();
    let height =
        |x: usize, y: usize| (200.0 - y as f32 + 5.0 * x.abs_diff(10) as f32).max(if y == 12 { 191.0 } else { 0.0 });
    Grid::utm(21, 30).write(&space, "valley.tif", height);
    let outlet = json!({"dem": "valley.tif", "x": "500125", "y": "4999795", "crs": "EPSG:32633"});
    let results = follow(&mut space.serve(), "analyse_watershed", outlet);
    assert_eq!(results[1]["conditioning"]["breach_count"], 1);
    assert_eq!(
        [&results[2]["watersheds"][0]["cell_count"], &results[2]["watersheds"][0]["relief_m"]],
        [&json!(21 * 21), &json!(70.0)]
    );
    let mean = (0..21 * 21).map(|cell| f64::from(height(cell % 21, cell / 21))).sum::<f64>() / 441.0;
    assert_near(&results[3]["rows"][0]["mean"], mean, 1e-6);
    assert_near(&results[5]["rows"][0]["median"], 0.5f64.hypot(0.1).atan().to_degrees(), 0.02);
}

#[test]
fn water_towns_and_change_are_mapped_and_measured() {
    let space = Space::new();
    write_scene(&space, "before", 10);
    write_scene(&space, "after", 25);
    let mut server = space.serve();
    let water = follow(
        &mut server,
        "map_water_bodies",
        json!({"green": "before0.tif", "swir1": "before.vrt", "swir1_band": "4"}),
    );
    assert_eq!(column(&water[2]["classes"], "count"), json!([4000, 1000]));
    assert_eq!(water[3]["feature_count"], 2);
    let town = follow(
        &mut server,
        "map_built_up_areas",
        json!({"image": "after.vrt", "green_band": "1", "red_band": "2", "nir_band": "3", "swir1_band": "4"}),
    );
    assert_eq!(column(&town[4]["classes"], "count"), json!([3750, 1250]));
    let change = follow(
        &mut server,
        "detect_change",
        json!({"before": "before.vrt", "after": "after.vrt", "red_band": "2", "nir_band": "3"}),
    );
    assert_eq!(column(&change[4]["classes"], "count"), json!([750, 4250, 0]));
}

#[test]
fn change_is_followed_from_a_catalog_to_its_year_area_and_interval() {
    let space = Space::new();
    let site = Mock::files(space.outside("archive"));
    let made = space.oracle("archive", &["make", space.outside("archive").to_str().unwrap(), &site.url("")]);
    let (mut server, bbox) = (space.serve_allowing(&[&site]), made["bbox"].to_string());
    let place = json!({"catalog_url": site.url("/items.json"), "collection": "summers", "bbox": bbox[1..bbox.len() - 1], "datetime": "2008/2019"});
    let mut steps = calls(&mut server, "detect_change", place);
    let (tool, arguments) = steps.pop().unwrap();
    steps.iter().for_each(|(tool, arguments)| drop(server.justified(tool, arguments).ok()));
    let years = Vec::from_iter(space.cells("results/loss.tif").0.into_iter().map(|year| year.unwrap_or(0.0) as i64));
    assert_eq!(json!(years), made["years"]);
    assert!(space.path("results/year_of_loss.png").exists());

    // Whoever labels the points finds that a tenth of those mapped as loss are none.
    let mut sample: Value = serde_json::from_slice(&space.read("results/sample.geojson")).unwrap();
    let mut lost = 0;
    for point in sample["features"].as_array_mut().unwrap() {
        lost += usize::from(point["properties"]["mapped"] == "loss");
        point["properties"]["reference"] =
            json!(if point["properties"]["mapped"] == "loss" && lost > 5 { "Loss" } else { "no loss" });
    }
    space.write("results/sample.geojson", sample.to_string());
    let area = server.justified(&tool, &arguments).ok()["classes"][1]["area_m2"].take();
    let mapped = 600.0 * (30.0f64 / 0.9996).powi(2);
    assert_near(&json!([area["value"], area["margin"]]), [0.9 * mapped, 1.96 * mapped * (0.09f64 / 49.0).sqrt()], 1.0);

    let lacking = server.request("prompts/get", json!({"name": "detect_change", "arguments": {"before": "a.tif"}}));
    assert_contains(lacking["error"]["message"].as_str().unwrap(), "datetime; or else after, red_band, nir_band");
}

#[test]
fn four_satellites_load_under_one_set_of_names_and_a_trend_across_them_is_stopped() {
    let space = Space::new();
    space.oracle("archive", &["make", "archive", "."]);
    let (mut server, names) = (space.serve(), ["blue", "green", "red", "nir", "swir1", "swir2"]);
    let load = json!({"items": "archive/items.json", "assets": names, "cloud_mask": true, "output": "stack.tif"});
    assert_eq!(server.call("stac_load", &load).ok()["band_names"], json!(names));
    let inputs = Value::from_iter(names.map(|name| (name, json!({"uri": "stack.tif"}))));
    server
        .call("raster_calc", &json!({"inputs": inputs, "index": "tasselled_cap", "bands": "all", "output": "cap.tif"}))
        .ok();
    // Sentinel-2 stores four decimals.
    assert_near(&space.oracle("archive", &["errors", "stack.tif", "cap.tif"]), [0.0, 0.0], 1.2e-4);
    let trend = json!({"uri": "cap.tif", "method": "mann_kendall", "output": "trend.tif"});
    assert_eq!(server.hazards("raster_series", &trend), ["sensor_changes"]);
    assert_eq!(server.hazards("raster_series", &with(&trend, json!({"end": "2013"}))), ["too_few_observations"]);
}

#[test]
fn a_workflow_is_offered_only_with_its_tools() {
    let space = Space::new();
    let count = |flags: &[&str]| {
        let names = column(&space.serve_with(flags).request("prompts/list", json!({}))["result"]["prompts"], "name");
        names.as_array().unwrap().iter().filter(|name| !name.as_str().unwrap().starts_with("justify_")).count()
    };
    assert_eq!([count(&[]), count(&["--read-only"]), count(&["--toolsets", "vector"])], [8, 3, 0]);
}
