//! Nobody starves anybody else.

use crate::support::*;

fn serve(space: &Space, quota: &str) -> (Site, Caller, Caller) {
    let alice = space.add_tenant("alice");
    space.configure_more(&format!("quota = {{ {quota} }}"));
    let (bob, site) = (space.add_tenant("bob"), space.serve_http(&[]));
    std::fs::copy(space.path("dem.tif"), space.outside("bob/dem.tif")).unwrap();
    let (alice, bob) = (site.caller(&alice), site.caller(&bob));
    (site, alice, bob)
}

#[test]
fn overload_is_refused_with_a_time_to_retry_and_leaves_others_their_turn() {
    let space = Space::new();
    let (_site, alice, bob) = serve(&space, "calls = 2, jobs = 2");
    let (info, second) = (json!({"uri": "dem.tif"}), with(&endless_warp(), json!({"output": "second.tif"})));
    let jobs = [alice.start_job("raster_reproject", &endless_warp()), alice.start_job("raster_reproject", &second)];
    let refused = alice.call("raster_stats", &with(&info, json!({"background": true})));
    assert_contains(refused.fails("overloaded"), "unfinished jobs");
    assert!(refused.details()["retry_after_seconds"].as_u64() > Some(0));
    wait_until("the first is at work", || alice.job("status", &jobs[0]).ok()["state"] == "running");
    assert_eq!(alice.job("status", &jobs[1]).ok()["state"], "queued", "jobs leave her a slot");
    alice.call("raster_info", &info).ok();
    bob.call("raster_info", &info).ok();
    for id in jobs.iter().rev() {
        assert_eq!(
            alice.call("jobs", &json!({"action": "cancel", "job_id": id, "wait": 50})).ok()["state"],
            "cancelled"
        );
    }
}

#[test]
fn calls_beyond_the_queue_are_refused_and_each_ends_at_the_tenants_time() {
    let space = Space::new();
    let (_site, alice, bob) = serve(&space, "calls = 1, time_seconds = 4");
    let arguments = alice.call("raster_reproject", &endless_warp()).answered(&endless_warp()).ok().unwrap();
    let mut codes: Vec<String> = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..6).map(|_| scope.spawn(|| alice.call("raster_reproject", &arguments))).collect();
        bob.call("raster_info", &json!({"uri": "dem.tif"})).ok();
        alice.call("jobs", &json!({"action": "list"})).ok();
        calls.into_iter().map(|call| call.join().unwrap().details()["code"].as_str().unwrap().to_owned()).collect()
    });
    codes.sort();
    assert_eq!(codes, [["deadline_exceeded"; 3], ["overloaded"; 3]].concat());
}

#[test]
fn submitting_a_batch_waits_for_one_of_the_tenants_calls() {
    let space = Space::new();
    let (_site, alice, _) = serve(&space, "calls = 1");
    let job = alice.start_job("raster_reproject", &endless_warp());
    wait_until("the job has her only call", || alice.job("status", &job).ok()["state"] == "running");
    let batch = |input: &str| json!({"action": "batch", "tool": "raster_info", "inputs": [input]});
    std::thread::scope(|scope| {
        let submission = scope.spawn(|| alice.call("jobs", &batch("missing.tif")));
        std::thread::sleep(std::time::Duration::from_secs(2));
        let has_waited = !submission.is_finished();
        alice.job("cancel", &job).ok();
        submission.join().unwrap().fails("not_found");
        assert!(has_waited);
    });
    let started = alice.call("jobs", &batch("dem.tif")).ok();
    wait_until("its item is done", || alice.job("status", &started["job_id"]).ok()["done"] == 1);
}

#[test]
fn at_the_cap_on_hosts_an_idle_one_makes_way_and_a_busy_one_is_waited_for() {
    let space = Space::new();
    let tokens = ["alice", "bob"].map(|name| space.add_tenant(name));
    space.configure_more("[http]\nmost_hosts = 1");
    std::fs::copy(space.path("dem.tif"), space.outside("bob/dem.tif")).unwrap();
    let (site, info) = (space.serve_http(&[]), json!({"uri": "dem.tif"}));
    let [alice, bob] = tokens.map(|token| site.caller(&token));
    let hosts = || ["alice", "bob"].map(|name| site.hosts(&space.folder_of(name)).len());
    for (caller, expected) in [(&alice, [1, 0]), (&bob, [0, 1])] {
        caller.call("raster_info", &info).ok();
        assert_eq!(hosts(), expected);
    }
    let job = alice.start_job("raster_reproject", &endless_warp());
    wait_until("her job is at work", || alice.job("status", &job).ok()["progress"].as_f64() > Some(0.0));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| bob.call("raster_info", &info).ok());
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert_eq!((waiting.is_finished(), hosts()), (false, [1, 0]));
        assert_eq!(alice.job("status", &job).ok()["state"], "running");
        alice.job("cancel", &job).ok();
        assert_eq!(waiting.join().unwrap()["driver"], "GTiff");
    });
}

#[test]
fn requests_beyond_the_rate_get_429() {
    let space = Space::new();
    let (_site, alice, bob) = serve(&space, "requests_per_minute = 1");
    assert_eq!((0..12).filter(|_| alice.status() == 200).count(), 10);
    let refused = alice.get("/files/dem.tif");
    assert_eq!((refused.status().as_u16(), bob.status()), (429, 200));
    assert!((1..=60).contains(&refused.headers()["retry-after"].to_str().unwrap().parse::<u32>().unwrap()));
}

#[test]
fn the_disk_quota_holds_for_uploads_and_outputs_and_deleting_makes_room() {
    let space = Space::new();
    Grid::utm(500, 500).write(&space, "noise.tif", |x, y| noise(x, y) as f32);
    let (_site, alice, bob) = serve(&space, "disk_mib = 3");
    let (mebibyte, convert) =
        (vec![7; 1 << 20], |output: &str| alice.call("raster_convert", &io("noise.tif", output, json!({}))));
    assert_eq!(
        [
            alice.put("/files/a.bin", &mebibyte),
            alice.put("/files/b.bin", &mebibyte),
            bob.put("/files/b.bin", &mebibyte)
        ],
        [201, 413, 201]
    );
    let unannounced = ureq::SendBody::from_owned_reader(std::io::Cursor::new(mebibyte.clone()));
    assert_eq!(alice.send("PUT", "/files/b.bin", &[], unannounced).status(), 413);
    assert_eq!(alice.put("/files/a.bin?overwrite=true", &mebibyte), 200);

    convert("first.tif").ok();
    let before = space.visible_files();
    assert_contains(convert("second.tif").fails("quota_exceeded"), "3 MiB");
    convert("first.tif").ok();
    alice.justified("raster_reproject", &endless_warp()).fails("quota_exceeded");
    assert_eq!(space.visible_files(), before);
    assert_eq!(alice.send("DELETE", "/files/a.bin", &[], ()).status(), 204);
    convert("second.tif").ok();
}

#[test]
fn a_host_beyond_its_memory_is_stopped() {
    let space = Space::new();
    space.plugin("unruly", component("guest-unruly"));
    space.configure("[plugins.unruly]\nmemory_mib = 4096\n");
    space.geowarrant(&["plugin", "install", space.outside("unruly.wasm").to_str().unwrap()]).ok();
    let (site, alice, _) = serve(&space, "memory_mib = 128");
    let misbehave = |fault: &str| alice.call("misbehave", &json!({"fault": fault, "uri": "dem.tif"}));
    assert_contains(misbehave("hoard_memory").fails("quota_exceeded"), "128 MiB");
    misbehave("print").ok();
    wait_until("the host's log is relayed", || site.logged("host").iter().any(|line| line["tenant"] == "alice"));
}
