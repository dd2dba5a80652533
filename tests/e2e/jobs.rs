//! Background jobs on stdio, through the tool and through the tasks extension.

use crate::support::*;

fn start(server: &mut Server, arguments: &Value) -> Value {
    server.justified("raster_reproject", &with(arguments, json!({"background": true}))).ok()["job_id"].take()
}

fn job(server: &mut Server, action: &str, id: &Value, wait: u32) -> Reply {
    server.call("jobs", &json!({"action": action, "job_id": id, "wait": wait}))
}

fn wait_for_progress(server: &mut Server, id: &Value) {
    wait_until("the job is at work", || job(server, "status", id, 0).ok()["progress"].as_f64() > Some(0.0));
}

fn as_task_client(server: &mut Server, method: &str, params: Value) -> Value {
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities});
    server.request(method, with(&params, json!({"_meta": meta})))
}

#[test]
fn a_job_passes_the_gate_first_and_gives_what_the_call_would_have() {
    let space = Space::new();
    let (mut server, arguments) = (space.serve(), warp("dem.tif", "EPSG:32632", "cubic"));
    let in_background = |more: Value| with(&with(&arguments, json!({"background": "true"})), more);
    server.call("raster_reproject", &in_background(json!({}))).fails("justification_required");
    server.call("raster_reproject", &in_background(json!({"uri": "none.tif"}))).fails("not_found");
    assert_eq!(server.call("jobs", &json!({"action": "list"})).ok()["jobs"], json!([]));

    let id = start(&mut server, &arguments);
    let (mut report, written) = (job(&mut server, "result", &id, 50).ok(), space.read("out.tif"));
    assert_eq!(
        (&report["state"], &report["progress"], &report["arguments"]),
        (&json!("completed"), &json!(1.0), &arguments)
    );
    let mut direct = server.call("raster_reproject", &arguments).ok();
    assert_eq!(
        column(&report["result"]["justifications"].take(), "key"),
        column(&direct["justifications"].take(), "key")
    );
    direct.as_object_mut().unwrap().remove("replaced").unwrap();
    assert_eq!((&report["result"], written), (&direct, space.read("out.tif")));
    assert_eq!(job(&mut server, "cancel", &id, 0).ok()["state"], "completed");

    for id in [json!("../../dem.tif"), json!("6f1b1f0e-0000-4000-8000-000000000000")] {
        job(&mut server, "status", &id, 0).fails("not_found");
    }
    server.call("jobs", &json!({"action": "status"})).fails("invalid_argument");
}

#[test]
fn a_job_that_fails_keeps_its_error() {
    let space = Space::new();
    let mut server = space.serve_unruly(&[]);
    let id = server.call("misbehave", &json!({"fault": "panic", "uri": "dem.tif", "background": true})).ok()["job_id"]
        .take();
    assert_eq!(job(&mut server, "status", &id, 50).ok()["state"], "failed");
    assert_contains(job(&mut server, "result", &id, 0).fails("plugin_failed"), "as requested");
}

#[test]
fn a_job_is_cancelled_from_here_or_from_another_process() {
    let space = Space::new();
    let (mut server, before) = (space.serve(), space.visible_files());
    for is_own in [true, false] {
        let id = start(&mut server, &endless_warp());
        wait_for_progress(&mut server, &id);
        assert_contains(job(&mut server, "result", &id, 0).fails("job_unfinished"), "running");
        let mut other = space.serve();
        assert_eq!(job(if is_own { &mut server } else { &mut other }, "cancel", &id, 50).ok()["state"], "cancelled");
        job(&mut server, "result", &id, 0).fails("cancelled");
        assert_eq!(space.visible_files(), before);
    }
}

#[test]
fn after_a_restart_finished_jobs_are_there_and_interrupted_ones_say_so() {
    for signal in ["KILL", "TERM"] {
        let space = Space::new();
        let mut server = space.serve();
        let finished = start(&mut server, &warp("dem.tif", "EPSG:32632", "cubic"));
        let result = job(&mut server, "result", &finished, 50).ok();
        let cut_off = start(&mut server, &endless_warp());
        wait_for_progress(&mut server, &cut_off);
        Site::signal(signal, server.process.id());
        server.process.wait().unwrap();

        let mut server = space.serve();
        let listed = server.call("jobs", &json!({"action": "list"})).ok()["jobs"].take();
        assert_eq!(
            (column(&listed, "job_id"), column(&listed, "state")),
            (json!([cut_off, finished]), json!(["interrupted", "completed"]))
        );
        assert_eq!(job(&mut server, "result", &finished, 0).ok(), result);
        assert_contains(job(&mut server, "result", &cut_off, 0).fails("interrupted"), "repeat the call");
        assert!(!space.path("huge.tif").exists());
        let task = as_task_client(&mut Server::spawn(&mut space.command()), "tasks/get", json!({"taskId": cut_off}));
        assert_eq!(task["result"]["status"], "failed");
    }
}

#[test]
fn tasks_and_the_tool_are_two_views_of_one_store() {
    let space = Space::new();
    let (mut plain, mut tasks) = (space.serve(), Server::spawn(&mut space.command()));
    let call = json!({"name": "raster_stats", "arguments": {"uri": "dem.tif", "background": true}});
    let created = as_task_client(&mut tasks, "tools/call", call)["result"].take();
    assert_eq!((&created["resultType"], &created["status"]), (&json!("task"), &json!("working")));
    let by_tool = job(&mut plain, "result", &created["taskId"], 50).ok();
    let mut by_task = as_task_client(&mut tasks, "tasks/get", json!({"taskId": created["taskId"]}))["result"].take();
    assert_eq!(
        (by_task["status"].take(), Reply(by_task["result"].take()).ok()),
        (json!("completed"), by_tool["result"].clone())
    );

    let id = start(&mut plain, &endless_warp());
    assert_eq!(as_task_client(&mut tasks, "tasks/get", json!({"taskId": id}))["result"]["status"], "working");
    assert!(as_task_client(&mut tasks, "tasks/cancel", json!({"taskId": id}))["result"].is_object());
    assert_eq!(job(&mut plain, "status", &id, 50).ok()["state"], "cancelled");
    assert_eq!(as_task_client(&mut tasks, "tasks/get", json!({"taskId": id}))["result"]["status"], "cancelled");
    assert_eq!(as_task_client(&mut tasks, "tasks/get", json!({"taskId": "none"}))["error"]["code"], -32602);
}

#[test]
fn the_command_line_stays_until_its_job_has_ended() {
    let space = Space::new();
    let started = space.geowarrant(&["call", "raster_stats", "uri=dem.tif", "background=true", "--json"]).ok();
    let id = serde_json::from_str::<Value>(&started).unwrap()["job_id"].take();
    assert_eq!(job(&mut space.serve(), "status", &id, 0).ok()["state"], "completed");
}
