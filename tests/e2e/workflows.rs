//! The prompts that lay out whole analyses, each run as it is written.

use crate::support::*;

/// The results of the calls in a prompt, in order.
fn follow(server: &mut Server, name: &str, arguments: Value) -> Vec<Value> {
    let text = server.request("prompts/get", json!({"name": name, "arguments": arguments}))["result"]["messages"][0]["content"]["text"].take();
    let calls = text.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("    ")?.split_once(' '));
    calls.map(|(tool, arguments)| server.justified(tool, &serde_json::from_str(arguments).unwrap()).ok()).collect()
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
fn a_workflow_is_offered_only_with_its_tools() {
    let space = Space::new();
    let count = |flags: &[&str]| {
        let names = column(&space.serve_with(flags).request("prompts/list", json!({}))["result"]["prompts"], "name");
        names.as_array().unwrap().iter().filter(|name| !name.as_str().unwrap().starts_with("justify_")).count()
    };
    assert_eq!([count(&[]), count(&["--read-only"]), count(&["--toolsets", "vector"])], [8, 3, 0]);
}
