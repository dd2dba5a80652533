//! Batches on the embedded engine.

use crate::support::*;

fn status(server: &mut Server, job: &Value) -> Value {
    server.call("jobs", &json!({"action": "status", "job_id": job["job_id"]})).ok()
}

fn run(server: &mut Server, request: &Value) -> Value {
    let job = server.call("jobs", request).ok();
    server.batch_to_end(&job)
}

#[test]
fn a_thousand_rasters_take_one_answer_and_outlast_a_kill() {
    let space = Space::new();
    space.write_tiles(1000);
    std::fs::copy(space.path("landcover.tif"), space.path("tiles/cover.tif")).unwrap();
    let mut server = space.serve();
    let refusal = server.call("jobs", &warp_tiles());
    let text = refusal.fails("justification_required");
    let hazardous = refusal.decisions().last().unwrap();
    assert_eq!(
        column(&refusal.details()["decisions"], "domain"),
        json!(["crs_datum", "resampling", "resampling"]),
        "{text}"
    );
    // On a slow machine the survey ends early, and says so.
    if !text.contains("assessed so far") {
        assert_eq!(column(&refusal.details()["decisions"], "count"), json!([1001, 1000, 1]));
    }
    assert_eq!(
        (&hazardous["examples"], refusal.hazards()),
        (&json!(["tiles/cover.tif"]), vec!["interpolates_classes"])
    );
    assert_eq!(space.files("out"), [""; 0]);

    let job = server.call("jobs", &justified_warp_of_tiles()).ok();
    let mut midway = Value::Null;
    while midway["done"].as_u64() < Some(400) {
        midway = server.call("jobs", &json!({"action": "status", "job_id": job["job_id"], "wait": 0.2})).ok();
    }
    assert!(midway["state"] == "running" && midway["seconds_left"].is_u64(), "{midway}");
    server.process.kill().unwrap();
    server.process.wait().unwrap();

    let mut server = space.serve();
    let stopped = status(&mut server, &job);
    assert!(stopped["state"] == "interrupted" && stopped["done"].as_u64() < Some(1000), "{stopped}");
    // As if the last lines had not reached the disk.
    let ledger = format!(".preflight/jobs/{}/items/3.jsonl", job["job_id"].as_str().unwrap());
    space.write(&ledger, &space.read(&ledger)[..200]);
    let ended = run(&mut server, &json!({"action": "resume", "job_id": job["job_id"]}));
    assert_eq!(counts(&ended), json!(["completed", 1000, 0, 1, 1001]));
    assert_eq!(
        (&ended["report"][0]["item"], &ended["report"][0]["hazards"]),
        (&json!("tiles/cover.tif"), &json!(["interpolates_classes"]))
    );
    warning(&ended, "items_held");
    space.assert_tiles_warped_once(1000);

    let mut items = Vec::new();
    let mut page = ended;
    while items.len() < 1001 {
        items.extend(column(&page["report"], "item").as_array().unwrap().iter().map(Value::to_string));
        page = server.call("jobs", &json!({"action": "result", "job_id": job["job_id"], "offset": items.len()})).ok();
    }
    assert_eq!(std::collections::HashSet::<_>::from_iter(items).len(), 1001);

    let accepted = with(&reason("resampling", "bilinear"), json!({"acknowledged": ["interpolates_classes"]}));
    let released =
        run(&mut server, &json!({"action": "resume", "job_id": job["job_id"], "justifications": [accepted]}));
    assert_eq!(counts(&released), json!(["completed", 1001, 0, 0, 1001]));
}

#[test]
fn one_failure_does_not_stop_the_rest_and_resume_tries_it_again() {
    let space = Space::new();
    space.write_tiles(4);
    let sound = space.read("tiles/t0002.tif");
    space.write("tiles/t0002.tif", "not a raster");
    let mut server = space.serve();
    let ended = run(&mut server, &justified_warp_of_tiles());
    assert_eq!(
        (counts(&ended), &ended["report"][0]["code"]),
        (json!(["completed", 3, 1, 0, 4]), &json!("unreadable_dataset"))
    );
    assert_eq!(ended["report"][1]["outputs"], json!(["out/t0000.tif"]));
    warning(&ended, "items_failed");
    space.write("tiles/t0002.tif", sound);
    let ended = run(&mut server, &json!({"action": "resume", "job_id": ended["job_id"]}));
    assert_eq!(counts(&ended), json!(["completed", 4, 0, 0, 4]));
    space.assert_tiles_warped_once(4);
}

#[test]
fn an_item_that_changes_its_own_input_does_so_once() {
    let space = Space::new();
    Grid::utm(4, 4).write(&space, "a.tif", |_, _| 10.0_f32);
    let arguments =
        json!({"inputs": {"a": {"uri": "{uri}"}}, "expression": "a + 1", "output": "{uri}", "overwrite": true});
    let mut server = space.serve();
    let ended = run(
        &mut server,
        &json!({"action": "batch", "tool": "raster_calc", "inputs": ["a.tif"], "arguments": arguments}),
    );
    std::fs::remove_dir_all(space.path(&format!(".preflight/jobs/{}/items", ended["job_id"].as_str().unwrap())))
        .unwrap();
    assert_eq!(run(&mut server, &json!({"action": "resume", "job_id": ended["job_id"]}))["done"], 1);
    assert_eq!(space.run("gdallocationinfo -valonly a.tif 0 0").trim(), "11");
}

#[test]
fn what_cannot_work_is_refused_before_anything_starts() {
    let space = Space::new();
    space.write_tiles(2);
    space.write("more/t0001.tif", space.read("tiles/t0001.tif"));
    space.write("it's.geojson", space.read("sites.geojson"));
    let (before, mut server, request) = (space.visible_files(), space.serve(), justified_warp_of_tiles());
    let arguments = |more| json!({"arguments": with(&request["arguments"], more)});
    let unanswered = json!([reason("crs_datum", "EPSG:32632"), reason("resampling", "cubic")]);
    for (change, code, says) in [
        (arguments(json!({"output": "out/all.tif"})), "outputs_collide", "both write out/all.tif"),
        (json!({"inputs": "*/*.tif"}), "outputs_collide", "more/t0001.tif and tiles/t0001.tif"),
        (json!({"inputs": ["tiles/t0000.tif", "./tiles/t0000.tif"]}), "outputs_collide", "both write"),
        (
            with(
                &arguments(json!({"output": "more/{stem}.tif"})),
                json!({"inputs": ["tiles/t0001.tif", "more/t0001.tiff", "more/t0001.tif"]}),
            ),
            "outputs_collide",
            "t0001",
        ),
        (
            with(
                &arguments(json!({"output": "{stem}.tif"})),
                json!({"inputs": ["tiles/dem.img", "dem.tif/../dem.tif"]}),
            ),
            "outputs_collide",
            "dem",
        ),
        (arguments(json!({"dst_crs": "EPSG:0"})), "unknown_crs", "None of the 2"),
        (arguments(json!({"colour": 1})), "invalid_argument", "no argument \"colour\""),
        (arguments(json!({"uri": "dem.tif"})), "invalid_argument", "the same data"),
        (arguments(json!({"output": "../outside/{name}"})), "outside_workspace", "None of the 2"),
        (arguments(json!({"output": "{uri}"})), "output_exists", "overwrite"),
        (json!({"inputs": "tiles/*.png"}), "no_items", "No file matches"),
        (json!({"inputs": ["landcover.tif"]}), "justification_rejected", "interpolates_classes"),
        (json!({"justifications": unanswered}), "justification_rejected", "bilinear"),
        (json!({"tool": "workspace_manage"}), "invalid_argument", "keep its items apart"),
        (json!({"tool": "raster_warp"}), "unknown_tool", "raster_warp"),
        (
            json!({"tool": "vector_query", "inputs": "*.geojson", "arguments": {"where": "name = '{stem}'"}}),
            "invalid_argument",
            "meaning of where",
        ),
    ] {
        // A stored reason would answer in place of a wrong one.
        let _ = std::fs::remove_dir_all(space.path(".preflight/justifications"));
        assert_contains(server.call("jobs", &with(&request, change)).fails(code), says);
    }
    assert_eq!((space.visible_files(), space.files(".preflight/jobs")), (before, Vec::new()));
}

#[test]
fn a_tool_that_only_reads_gives_its_results_even_on_a_read_only_server() {
    let space = Space::new();
    for (name, value) in [("a {stem}.tif", 3.0_f32), ("b.TIF", 5.0)] {
        Grid::utm(4, 4).write(&space, name, |_, _| value);
    }
    let mut server = space.serve_with(&["--read-only"]);
    let ended = run(&mut server, &json!({"action": "batch", "tool": "raster_stats", "inputs": "[abl]*"}));
    assert_eq!(
        column(&ended["report"], "item"),
        json!(["landcover.tif", "a {stem}.tif", "b.TIF"]),
        "warnings come first"
    );
    assert_eq!(
        [1, 2].map(|row| ended["report"][row]["result"]["band_stats"][0]["mean"].as_f64()),
        [Some(3.0), Some(5.0)]
    );
    assert!(!space.path(".preflight").exists());
}

#[test]
fn a_cancelled_batch_stops_and_can_go_on() {
    let space = Space::new();
    let mut server = space.serve();
    let arguments = server.answer("raster_reproject", &endless_warp()).ok().unwrap();
    let arguments = with(&arguments, json!({"uri": "{uri}"}));
    let job = server
        .call(
            "jobs",
            &json!({"action": "batch", "tool": "raster_reproject", "inputs": ["dem.tif"], "arguments": arguments}),
        )
        .ok();
    let act = |server: &mut Server, action| server.call("jobs", &json!({"action": action, "job_id": job["job_id"]}));
    for _ in 0..2 {
        act(&mut server, "resume").fails("job_unfinished");
        assert_eq!(counts(&act(&mut server, "cancel").ok()), json!(["cancelled", 0, 0, 0, 1]));
        assert!(!space.path("huge.tif").exists());
        assert_ne!(act(&mut server, "resume").ok()["state"], "cancelled");
    }
}

#[test]
fn a_workflow_runs_for_each_item_and_a_new_hazard_holds_that_one() {
    let space = Space::new();
    space.write_tiles(3);
    let mut server = space.serve();
    server.justified("raster_reproject", &warp("dem.tif", "EPSG:32632", "bilinear")).ok();
    server.call("raster_convert", &io("out.tif", "final.img", json!({}))).ok();
    server.provenance("export", json!({"uri": "final.img", "output": "flow.json"})).ok();
    let inputs = json!(["tiles/t0000.tif", "landcover.tif", "tiles/t0002.tif"]);
    let mut request = json!({"action": "batch", "workflow": "flow.json", "inputs": inputs, "arguments": {"final.img": "out/{stem}.img"}});
    let passing =
        with(&request, json!({"inputs": ["tiles/t0001.tif"], "arguments": {"final.img": "passed/{stem}.img"}}));
    assert_eq!(counts(&run(&mut server, &passing)), json!(["completed", 1, 0, 0, 1]));
    space.assert_tile_warped(1, "passed/t0001.img");
    request["arguments"]["out.tif"] = "work.tif".into();
    assert_contains(server.call("jobs", &request).fails("outputs_collide"), "Every item would write out.tif");
    request["arguments"]["out.tif"] = "work/{name}".into();
    let ended = run(&mut server, &request);
    assert_eq!(counts(&ended), json!(["completed", 2, 0, 1, 3]), "{ended}");
    space.assert_tile_warped(2, "out/t0002.img");

    let accepted = with(&reason("resampling", "bilinear"), json!({"acknowledged": ["interpolates_classes"]}));
    let ended = run(&mut server, &json!({"action": "resume", "job_id": ended["job_id"], "justifications": [accepted]}));
    assert_eq!(counts(&ended), json!(["completed", 3, 0, 0, 3]), "{ended}");
}

#[test]
fn a_stac_search_gives_the_items() {
    let space = Space::new();
    space.write_tiles(130);
    let item = |n: usize| {
        let item = json!({
            "type": "Feature", "stac_version": "1.0.0", "id": format!("scene/{n}"), "bbox": [10, 46, 11, 47], "links": [],
            "geometry": {"type": "Point", "coordinates": [10.5, 46.5]},
            "properties": {"datetime": format!("202{}-01-01T00:00:00Z", n.min(1))},
            "assets": {"data": {"href": format!("../tiles/t{n:04}.tif")}},
        });
        space.write(&format!("stac/{n}.json"), item.to_string());
        json!({"rel": "item", "href": format!("{n}.json")})
    };
    let catalog = json!({"type": "Catalog", "stac_version": "1.0.0", "id": "all", "description": "Tiles", "links": Value::from_iter((0..130).map(item))});
    space.write("stac/catalog.json", catalog.to_string());
    let search = json!({"catalog_url": "stac/catalog.json", "datetime": "2021", "asset": "data"});
    let ended = run(&mut space.serve(), &with(&justified_warp_of_tiles(), json!({"inputs": search})));
    assert_eq!(counts(&ended), json!(["completed", 129, 0, 0, 129]), "{ended}");
    space.assert_tile_warped(77, "out/scene_77.tif");
}

#[test]
fn the_command_line_follows_a_batch_and_fails_unless_all_is_done() {
    let space = Space::new();
    space.write_tiles(5);
    space.write("tiles/broken.tif", "x");
    let batch = [
        "batch",
        "raster_reproject",
        "output=out/{name}",
        "dst_crs=EPSG:32632",
        "resampling=bilinear",
        "--inputs",
        "tiles/*.tif",
    ];
    space.geowarrant(&batch).fails("for 5 of 5 item(s), such as tiles/t0000.tif");
    let answers = json!({"justifications": justified_warp_of_tiles()["justifications"]}).to_string();
    let said = space
        .geowarrant(&[&batch[..], &["--justifications", &answers]].concat())
        .fails("completed: 5 done, 1 failed and 0 held back, of 6");
    assert_contains(&said, "failed tiles/broken.tif: ");
    space.assert_tiles_warped_once(5);
    space.write("tiles/broken.tif", space.read("dem.tif"));
    let job_id = said.split("--resume ").nth(1).unwrap().trim();
    assert_contains(&space.geowarrant(&["batch", "--resume", job_id]).ok(), "6 done");
}

#[test]
fn items_that_change_after_a_survey_are_planned_and_assessed_again() {
    let space = Space::new();
    space.write_tiles(3);
    let mut server = space.serve();
    // Nothing is remembered of a file that has only just been written.
    std::thread::sleep(std::time::Duration::from_millis(100));
    server.call("jobs", &warp_tiles()).fails("justification_required");

    space.write("tiles/t0001.tif", space.read("landcover.tif"));
    let elsewhere = "<PAMDataset><SRS>EPSG:4326</SRS><GeoTransform>40,0.001,0,47,0,-0.001</GeoTransform></PAMDataset>";
    space.write("tiles/t0002.tif.aux.xml", elsewhere);
    let ended = run(&mut server, &justified_warp_of_tiles());
    assert_eq!(counts(&ended), json!(["completed", 1, 0, 2, 3]));
    assert_eq!(
        [&ended["report"][0]["hazards"], &ended["report"][1]["hazards"]],
        [&json!(["interpolates_classes"]), &json!(["outside_area_of_use"])]
    );
}
