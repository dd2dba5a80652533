//! Exports, tasks and assets.

use super::*;
use crate::support::*;

fn export(to: &str) -> Value {
    json!({"expression": DEM, "bbox": [11, 46, 11.1, 46.1], "to": to})
}

#[test]
fn a_write_needs_every_place_that_it_changes_to_be_open() {
    let mock = EarthEngine::start();
    mock.space.serve().call("ee_export", &export("work/a")).fails("write_not_allowed");
    let mut server = mock.space.serve_with(&[
        "--allow-write",
        "ee://projects/my-project/assets/work",
        "--allow-write",
        "gs://bucket/maps",
    ]);
    for to in [
        "workshop",
        "drive://maps/a",
        "gs://bucket/other/a",
        "gs://bucket/maps/../a",
        "projects/other-project/assets/work",
    ] {
        server.call("ee_export", &export(to)).fails("write_not_allowed");
    }
    for (action, id, to) in
        [("copy", "work/map1", "elsewhere"), ("move", "work/map1", "elsewhere"), ("move", "open", "work/open")]
    {
        server.call("ee_manage", &json!({"action": action, "id": id, "to": to})).fails("write_not_allowed");
    }
    assert!(mock.asked("").iter().all(|request| {
        [":export", ":copy", ":move"].iter().all(|write| !request["path"].as_str().unwrap().ends_with(write))
    }));
    let id = server.call("ee_export", &export("gs://bucket/maps/a")).ok()["task"]["id"].take();
    assert_eq!(server.call("ee_manage", &json!({"action": "cancel", "id": id})).ok()["task"]["state"], "CANCELLED");
    mock.space.serve_with(&["--allow-write", &mock.service.url()]).call("ee_export", &export("drive://a")).ok();

    let mut reader = mock.space.serve_with(&["--read-only", "--allow-write", "ee://projects/my-project"]);
    assert_contains(reader.call("ee_export", &export("work/a")).text(), "read-only");
    reader.call("ee_load", &json!({"expression": DEM, "bbox": [11, 46, 11.01, 46.01]})).ok();
}

#[test]
fn an_export_starts_once_and_replaces_or_publishes_nothing_unasked() {
    let mock = EarthEngine::start();
    let mut server = mock.serve_writable();
    // Every answer of the first call is lost, after its task has started.
    mock.misbehave(json!({"fail": [[":export", 503, 4, true]]}));
    server.call("ee_export", &export("work/a")).fails("remote_unavailable");
    let [second, third] = [(); 2].map(|()| server.call("ee_export", &export("work/a")).ok());
    assert_eq!((&second["task"], &third["is_new"]), (&third["task"], &json!(false)));
    assert_eq!(server.call("ee_tasks", &json!({})).ok()["tasks"], json!([second["task"]]));

    let [first, again] = [(); 2].map(|()| server.call("ee_export", &export("work/failed")).ok()["task"].take());
    assert!(first["id"] != again["id"] && first["error"] == "Out of memory." && first["state"] == "FAILED");
    assert_eq!(
        [(); 2].map(|()| server.call("ee_export", &export("work/succeeded")).ok()["is_new"].take()),
        [true, false]
    );
    server.call("ee_export", &with(&export("work/succeeded"), json!({"scale": 60}))).fails("output_exists");
    for to in ["work/map1", "gs://bucket/maps/taken.tif"] {
        server.call("ee_export", &export(to)).fails("output_exists");
        server.call("ee_export", &with(&export(to), json!({"overwrite": true}))).ok();
    }
    // Enough for a second page. A name that others only begin with is free.
    (0..9).for_each(|n| {
        drop(server.call("ee_export", &with(&export("gs://bucket/maps/take"), json!({"scale": 40 + n}))).ok())
    });
    assert_eq!(
        column(&server.call("ee_tasks", &json!({"description": "FAIL"})).ok()["tasks"], "id"),
        json!([again["id"], first["id"]])
    );
    assert_contains(server.call("ee_export", &export("open/a")).fails("invalid_argument"), "would be public");

    let code = format!("ee.Image('{DEM}').addBands(ee.ImageCollection('{COVER}').first()).serialize()");
    let classes = with(&export("work/classes"), json!({"expression": server.run_code("s", &code).ok()["value"]}));
    assert_eq!(server.hazards("ee_export", &with(&classes, json!({"pyramiding": "mean"}))), ["classes_averaged"]);
    server.call("ee_export", &classes).ok();
    assert_eq!(
        mock.asked(":export").last().unwrap()["body"]["assetExportOptions"]["pyramidingPolicyOverrides"],
        json!({"Map": "MODE"})
    );
}

#[test]
fn a_move_loses_no_asset_and_sharing_keeps_the_owners() {
    let mock = EarthEngine::start();
    let mut server = mock.serve_writable();
    let mut manage = |action: &str, id: &str, more: Value| {
        server.call("ee_manage", &with(&json!({"action": action, "id": id}), more))
    };
    let mut reader = mock.space.serve();
    let mut children = || {
        let all = column(
            &reader.call("ee_describe", &json!({"asset": "projects/my-project/assets/work"})).ok()["children"],
            "id",
        );
        let mut names = Vec::from_iter(
            all.as_array().unwrap().iter().map(|id| id.as_str().unwrap().rsplit('/').next().unwrap().to_owned()),
        );
        names.sort();
        names
    };
    let (before, onto) = (children(), json!({"to": "work/map2", "overwrite": true}));
    manage("move", "work/map1", json!({"to": "work/map2"})).fails("output_exists");
    manage("move", "work/map2", onto.clone()).fails("invalid_argument");
    manage("move", "work/none", onto.clone()).fails("not_found");
    manage("copy", "work/map1", json!({"to": "open", "overwrite": true})).fails("output_exists");
    manage("copy", "work/map1", json!({"to": "open/a"})).fails("invalid_argument");
    manage("delete", "work", json!({})).fails("invalid_argument");
    mock.misbehave(json!({"fail": [["map1:move", 403, 1, false]]}));
    assert_contains(
        manage("move", "work/map1", onto.clone()).fails("remote_denied"),
        "Both assets are where they were",
    );
    assert_eq!(children(), before);
    mock.misbehave(json!({"fail": [["map1:move", 503, 1, true]]}));
    manage("move", "work/map1", onto).ok();
    assert_eq!(children(), Vec::from_iter(before.into_iter().filter(|name| name != "map1")));

    manage("share", "work/map2", json!({"readers": ["allUsers"]})).fails("invalid_argument");
    manage("share", "work/map2", json!({"readers": ["a@example.org"], "public": true})).ok();
    assert_eq!(manage("share", "work/map2", json!({"public": false})).ok()["readers"], json!(["user:a@example.org"]));
    let policy = mock.asked(":setIamPolicy").pop().unwrap()["body"]["policy"].take();
    assert_eq!((&policy["etag"], &policy["bindings"][0]["role"]), (&json!("BwX="), &json!("roles/owner")));
    manage("create_collection", "work/deep/er/series", json!({})).ok();
    assert_eq!(manage("delete", "work", json!({"recursive": true})).ok()["deleted_count"], 15);
}
