//! `--confirm-hazards`: the person's yes, through the official client.

use crate::support::*;

const MODES: [(&str, &str); 2] = [("legacy", "2025-11-25"), ("auto", "2026-07-28")];

fn converse(space: &Space, mode: &str, calls: Value, answers: Value) -> Value {
    let mut client = space.python();
    client.arg(repository().join("tests/client/confirming.py")).args([mode, env!("CARGO_BIN_EXE_geowarrant")]);
    serde_json::from_str(&succeed(client.args([calls.to_string(), answers.to_string()]))).unwrap()
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"accept": true, "name": "The surveyor"}})
}

#[test]
fn only_a_yes_lets_a_hazard_through_and_the_record_says_whose() {
    for (mode, revision) in MODES {
        let (space, call) = (Space::new(), json!(["raster_reproject", reckless_warp()]));
        let noes =
            json!([{"action": "decline"}, {"action": "cancel"}, {"action": "accept", "content": {"accept": false}}]);
        let talk = converse(&space, mode, json!([call, call, call]), noes);
        assert_eq!((codes(&talk["results"]), &talk["revision"]), (vec!["hazard_declined"; 3], &json!(revision)));
        assert_contains(talk["questions"][0].as_str().unwrap(), "Hazard interpolates_classes");
        assert!(!space.path("out.tif").exists());

        let again = json!(["raster_reproject", warp("landcover.tif", "EPSG:32632", "cubic")]);
        let methods = json!(["provenance", {"action": "methods", "uri": "out.tif"}]);
        let talk = converse(&space, mode, json!([call, again, methods]), json!([yes()]));
        assert_eq!(talk["questions"].as_array().unwrap().len(), 1);
        assert_eq!(talk["results"][1]["justifications"][1]["accepted"]["by"], "The surveyor");
        assert_contains(talk["results"][2]["markdown"].as_str().unwrap(), "Accepted by The surveyor at 20");
    }
}

#[test]
fn code_that_a_question_interrupts_goes_on_and_runs_once() {
    let second = with(&reckless_warp(), json!({"uri": "part.tif", "output": "second.tif"}));
    // Run twice, the first call would find its output in the way.
    let code = format!(
        "import json\nraster_convert(uri='dem.tif', output='once.tif')\nprint('before')\nraster_reproject(**{})\nraster_reproject(**{})\nprint('after')",
        in_python(&reckless_warp()),
        in_python(&second)
    );
    for (mode, _) in MODES {
        let space = Space::new();
        space.run("gdal_translate -q -srcwin 0 0 100 100 landcover.tif part.tif");
        let talk = converse(&space, mode, json!([["run_code", {"code": code}]]), json!([yes(), yes()]));
        let ran = &talk["results"][0];
        assert_eq!((&ran["stdout"], &ran["call_count"]), (&json!("before\nafter\n"), &json!(3)), "{talk}");
        assert_eq!(talk["questions"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_client_that_cannot_ask_is_refused_even_under_a_stored_reason() {
    let space = Space::new();
    space.serve().call("raster_reproject", &reckless_warp()).ok();
    std::fs::write(space.outside("strict.toml"), "version = 1\nconfirm_hazards = true\n").unwrap();
    let mut server = space.serve_with(&["--config", space.outside("strict.toml").to_str().unwrap()]);
    for arguments in [reckless_warp(), warp("landcover.tif", "EPSG:32632", "cubic")] {
        assert_contains(server.call("raster_reproject", &arguments).fails("confirmation_unavailable"), "elicitation");
    }
    server.justified("raster_reproject", &warp("landcover.tif", "EPSG:32632", "nearest")).ok();
    let made_up = json!({"name": "raster_reproject", "arguments": reckless_warp(), "requestState": "x", "inputResponses": {"confirm_hazards": yes()}});
    Reply(server.request("tools/call", made_up)["result"].take()).fails("confirmation_unavailable");
}
