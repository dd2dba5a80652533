//! Batches on a real Temporal server, with real workers. `./x test cluster` installs it.

use std::process::{Child, Stdio};

use crate::support::*;

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn worker(space: &Space, temporal: &Service, flags: &[&str]) -> Worker {
    let mut command = space.command();
    command.args(["worker", "--temporal", &temporal.host, "--log-level", "error"]).args(flags);
    Worker(command.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

fn status(server: &mut Server, job: &Value) -> Value {
    server.call("jobs", &json!({"action": "status", "job_id": job["job_id"], "wait": 0.2})).ok()
}

fn wait_for_done(server: &mut Server, job: &Value, count: u64) {
    wait_until("more items are done", || status(server, job)["done"].as_u64() >= Some(count));
}

#[test]
fn two_workers_give_the_embedded_outputs_through_the_loss_of_a_worker_the_server_and_the_front() {
    const TILES: usize = 600;
    let [space, embedded] = [Space::new(), Space::new()];
    for space in [&space, &embedded] {
        space.write_tiles(TILES);
        std::fs::copy(space.path("landcover.tif"), space.path("tiles/cover.tif")).unwrap();
    }
    let mut alone = embedded.serve();
    let job = alone.call("jobs", &justified_warp_of_tiles()).ok();
    let expected = alone.batch_to_end(&job);

    let temporal = Service::temporal(&space.outside(""), None);
    let [first, _second] = [worker(&space, &temporal, &[]), worker(&space, &temporal, &[])];
    let (host, mut server) = (temporal.host.clone(), space.serve_with(&["--temporal", &temporal.host]));
    let job = server.call("jobs", &justified_warp_of_tiles()).ok();
    wait_for_done(&mut server, &job, 60);
    drop(first);
    wait_for_done(&mut server, &job, 150);
    drop(temporal);
    let temporal = Service::temporal(&space.outside(""), Some(&host));
    let before = status(&mut server, &job);
    assert!(before["state"] == "running" && before["done"].as_u64() < Some(TILES as u64), "{before}");
    wait_for_done(&mut server, &job, before["done"].as_u64().unwrap() + 60);
    server.process.kill().unwrap();
    server.process.wait().unwrap();

    let mut server = space.serve_with(&["--temporal", &host]);
    server.call("jobs", &json!({"action": "resume", "job_id": job["job_id"]})).ok();
    let ended = server.batch_to_end(&job);
    assert_eq!(counts(&ended), json!(["completed", TILES, 0, 1, TILES + 1]));
    assert_eq!(ended["report"], expected["report"]);
    space.assert_tiles_warped_once(TILES);
    assert!(space.files("out").iter().all(|name| space.read(name) == embedded.read(name)));
    let histories = temporal.histories(&job);
    assert!(histories.iter().all(|history| !history.to_string().contains("tiles")) && !histories.is_empty());
}

#[test]
fn a_worker_with_other_plugins_refuses_the_work() {
    let space = Space::new();
    space.write_tiles(3);
    let temporal = Service::temporal(&space.outside(""), None);
    space.plugin("unruly", component("guest-unruly"));
    let stranger = worker(&space, &temporal, &["--plugins", space.outside("").to_str().unwrap()]);
    let mut server = space.serve_with(&["--temporal", &temporal.host]);
    let job = server.call("jobs", &justified_warp_of_tiles()).ok();
    wait_until("it says why", || status(&mut server, &job)["message"].as_str().unwrap().contains("A worker refused"));
    assert_eq!(space.files("out"), [""; 0]);
    let _alike = worker(&space, &temporal, &[]);
    drop(stranger);
    assert_eq!(counts(&server.batch_to_end(&job)), json!(["completed", 3, 0, 0, 3]));
}

#[test]
fn cancelling_stops_the_worker_and_the_workflow() {
    let space = Space::new();
    let temporal = Service::temporal(&space.outside(""), None);
    let (_worker, mut server) = (worker(&space, &temporal, &[]), space.serve_with(&["--temporal", &temporal.host]));
    let arguments = with(&server.answer("raster_reproject", &endless_warp()).ok().unwrap(), json!({"uri": "{uri}"}));
    let job = server
        .call(
            "jobs",
            &json!({"action": "batch", "tool": "raster_reproject", "inputs": ["dem.tif"], "arguments": arguments}),
        )
        .ok();
    wait_until("the worker writes", || !space.files(".preflight/staging").is_empty());
    let cancelled = server.call("jobs", &json!({"action": "cancel", "job_id": job["job_id"]})).ok();
    assert_eq!(counts(&cancelled), json!(["cancelled", 0, 0, 0, 1]));
    wait_until("the worker has stopped", || space.files(".preflight/staging").is_empty());
    wait_until("the workflow has ended", || {
        temporal.ask("workflow list")[0]["status"] != "WORKFLOW_EXECUTION_STATUS_RUNNING"
    });
    assert!(!space.path("huge.tif").exists());
}

#[test]
fn a_worker_keeps_each_tenant_to_its_own_workspace() {
    let space = Space::new();
    space.write_tiles(2);
    let (token, _) = (space.add_tenant("alice"), space.add_tenant("bob"));
    let theirs = space.folder_of("bob").join("secret.tif");
    std::fs::copy(space.path("dem.tif"), &theirs).unwrap();
    std::os::unix::fs::symlink(&theirs, space.path("link.tif")).unwrap();
    let temporal = Service::temporal(&space.outside(""), None);
    let (_worker, site) = (worker(&space, &temporal, &[]), space.serve_http(&["--temporal", &temporal.host]));
    let (alice, inputs) =
        (site.caller(&token), json!(["tiles/t0000.tif", "tiles/t0001.tif", "../outside/bob/secret.tif", "link.tif"]));
    let job = alice.call("jobs", &with(&justified_warp_of_tiles(), json!({"inputs": inputs}))).ok();
    wait_until("it ends", || alice.job("status", &job["job_id"]).ok()["state"] == "completed");
    let ended = alice.job("status", &job["job_id"]).ok();
    assert_eq!(column(&ended["report"], "code"), json!(["outside_workspace", "outside_workspace", null, null]));
    space.assert_tiles_warped_once(2);
}

#[test]
fn a_hundred_thousand_items_keep_within_temporals_limits() {
    let space = Space::new();
    let temporal = Service::temporal(&space.outside(""), None);
    let (_worker, mut server) = (worker(&space, &temporal, &[]), space.serve_with(&["--temporal", &temporal.host]));
    // What a part costs Temporal does not depend on its items, and missing files are the quickest.
    let inputs = Value::from_iter((0..100_000).map(|n| if n == 0 { "dem.tif".to_owned() } else { format!("x/{n}") }));
    let job = server.call("jobs", &json!({"action": "batch", "tool": "raster_info", "inputs": inputs})).ok();
    assert_eq!(counts(&server.batch_to_end(&job)), json!(["completed", 1, 99_999, 0, 100_000]));
    let histories = temporal.histories(&job);
    assert_eq!(histories.len(), 2);
    // Temporal warns at 10,240 events or 10 MB, and stops at five times those.
    assert!(histories.iter().all(|history| history["events"].as_array().unwrap().len() < 10_240 && history.to_string().len() < 10 << 20));
}

#[test]
fn without_its_server_a_batch_fails_and_can_be_resumed_anywhere() {
    let space = Space::new();
    space.write_tiles(2);
    let host = Service::temporal(&space.outside(""), None).host.clone();
    let mut server = space.serve_with(&["--temporal", &host]);
    let job = server.call("jobs", &justified_warp_of_tiles()).ok();
    let ended = server.batch_to_end(&job);
    assert_eq!(counts(&ended), json!(["failed", 0, 0, 0, 2]));
    assert_contains(ended["message"].as_str().unwrap(), "Temporal did not take");
    space.geowarrant(&["batch", "--resume", job["job_id"].as_str().unwrap()]).ok();
    space.assert_tiles_warped_once(2);
}
