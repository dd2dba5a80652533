//! Hosts that crash or will not stop are replaced, and none outlives its front.

use std::process::Command;

use crate::support::*;

fn is_running(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "state=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.first().is_some_and(|state| *state != b'Z')
}

/// A server in the middle of writing, and that call's id.
fn writing(space: &Space) -> (Server, u64) {
    let mut server = space.serve();
    let arguments = server.answer("raster_reproject", &endless_warp()).ok().unwrap();
    let id = server.begin_and_see_progress("raster_reproject", &arguments);
    assert_ne!(space.files(".preflight/staging"), [""; 0]);
    (server, id)
}

#[test]
fn a_crash_costs_its_call_and_its_staging_is_swept() {
    for signal in ["KILL", "ABRT"] {
        let space = Space::new();
        let before = space.visible_files();
        let (mut server, id) = writing(&space);
        server.signal_host(signal);
        assert_contains(server.reply(id).fails("host_crashed"), &format!("SIG{signal}"));
        assert_eq!(space.visible_files(), before);
        // The reasons were stored before the crash.
        server.call("raster_reproject", &with(&endless_warp(), json!({"width": 50}))).ok();
    }
}

#[test]
fn a_host_that_ignores_a_cancellation_is_replaced_and_its_other_calls_are_retried() {
    let space = Space::new();
    let before = space.visible_files();
    let (mut server, stuck) = writing(&space);
    let host = server.host().unwrap();
    server.signal_host("STOP");
    let bystander = server.begin("raster_info", &json!({"uri": "dem.tif"}));
    server.notify("notifications/cancelled", json!({"requestId": stuck}));
    assert_eq!(server.reply(bystander).ok()["width"], 160);
    assert!(!is_running(host));
    assert_eq!(space.visible_files(), before);
}

#[test]
fn a_host_that_ignores_a_deadline_is_replaced() {
    let space = Space::new();
    let mut server = space.serve_unruly(&["--timeout", "3"]);
    let id = server.begin_and_see_progress("misbehave", &json!({"fault": "loop", "uri": "dem.tif"}));
    let host = server.host().unwrap();
    server.signal_host("STOP");
    server.reply(id).fails("deadline_exceeded");
    assert!(!is_running(host));
    server.call("misbehave", &json!({"fault": "none", "uri": "dem.tif"})).ok();
}

#[test]
fn calls_that_crash_together_are_retried_once() {
    let space = Space::new();
    let mut server = space.serve();
    server.stats("dem.tif");
    server.signal_host("STOP");
    let ids = ["dem.tif", "landcover.tif"].map(|uri| server.begin("raster_stats", &json!({"uri": uri})));
    server.request("ping", json!({}));
    std::thread::sleep(std::time::Duration::from_millis(300));
    server.signal_host("KILL");
    ids.into_iter().for_each(|id| assert_eq!(server.reply(id).ok()["total_pixels"], 19_200));
}

#[test]
fn no_host_outlives_its_front() {
    for ending in ["closed", "TERM", "KILL"] {
        let space = Space::new();
        let before = space.visible_files();
        let (mut server, _) = writing(&space);
        let host = server.host().unwrap();
        match ending {
            "closed" => server.close_input(),
            signal => {
                drop(succeed(Command::new("sh").arg("-c").arg(format!("kill -s {signal} {}", server.process.id()))))
            }
        }
        wait_until("both have ended", || server.process.try_wait().unwrap().is_some() && !is_running(host));
        if ending == "KILL" {
            space.serve().stats("dem.tif");
        }
        assert_eq!(space.visible_files(), before, "{ending}");
    }
}
