//! What real clients and models do, each under the name that it declares.

use std::sync::{Arc, RwLock};

use crate::support::*;

fn serve_to(space: &Space, name: &str, version: &str, flags: &[&str]) -> Server {
    let mut server = Server::spawn(space.command().args(flags));
    server.initialize_as("2025-06-18", name, version);
    server
}

#[test]
fn a_picture_reaches_a_model_that_is_shown_only_structured_content() {
    let space = Space::new();
    for (name, version, hides_content) in [
        ("codex-mcp-client", "0.104.0", true),
        ("claude-code", "2.1.99", true),
        ("claude-code", "2.1.128", false),
        ("cursor", "1", false),
    ] {
        let mut server = serve_to(&space, name, version, &[]);
        let reply = server.call("render", &json!({"uri": "dem.tif"}));
        assert_eq!(column(&reply.0["content"], "type"), json!(["text", "image"]));
        assert_eq!(reply.text().parse::<Value>().unwrap()["kind"], "map");
        assert_eq!(reply.0["structuredContent"].is_null(), hides_content, "{name} {version}");
        assert_eq!(server.tools().iter().all(|tool| tool["outputSchema"].is_null()), hides_content);
        assert_eq!(server.call("raster_info", &json!({"uri": "dem.tif"})).ok()["width"], 160);
    }
}

#[test]
fn a_call_that_its_client_would_give_up_goes_on_as_a_job() {
    let (space, gate) = (Space::new(), Arc::new(RwLock::new(())));
    let (closed, folder, waiting) = (gate.write().unwrap(), space.path(""), gate.clone());
    let slow = Mock::start(move |asked| waiting.read().map(|_open| Said::file(&folder, asked)).unwrap());
    space.configure("[network]\nstall_seconds = 170");
    let (uri, flags) = (slow.url("/dem.tif"), ["--allow-host", &slow.host]);
    let (mut desktop, mut patient) =
        (serve_to(&space, "claude-ai", "0.1.0", &flags), serve_to(&space, "cursor", "1", &flags));
    let slope = |output| json!({"name": "raster_terrain", "arguments": io(&uri, output, json!({"product": "slope"}))});
    let [plain, kept, cancelled] = [
        patient.begin("call_tool", &slope("plain.tif")),
        desktop.begin("call_tool", &slope("kept.tif")),
        desktop.begin("call_tool", &slope("cancelled.tif")),
    ];

    let [kept, cancelled] = [kept, cancelled].map(|id| desktop.reply(id).ok());
    assert_contains(warning(&kept, "became_a_job"), "jobs");
    let mut job = |action: &str, of: &Value| {
        desktop.call("jobs", &json!({"action": action, "job_id": of["job_id"], "wait": 50})).ok()
    };
    assert_eq!(job("cancel", &cancelled)["state"], "cancelled");
    drop(closed);
    assert_contains(&job("result", &kept).to_string(), "kept.tif");
    assert!(patient.reply(plain).ok()["job_id"].is_null());
    assert_eq!(space.cells("kept.tif").differences_from(&space.cells("plain.tif")), 0);
    assert!(!space.path("cancelled.tif").exists());
}

/// As GPT models send it: every optional argument, empty if it has no use.
fn padded(arguments: &Value, schema: &Value) -> Value {
    let empty = |(name, property): (&String, &Value)| {
        let value = match property["type"].as_str().or(property["anyOf"][0]["type"].as_str())? {
            "array" => json!([]),
            "object" if property["minProperties"].is_null() => padded(&json!({}), property),
            "string" => json!(""),
            _ => return None,
        };
        Some((name.clone(), value))
    };
    let all = serde_json::Map::from_iter(schema["properties"].as_object().into_iter().flatten().filter_map(empty));
    with(&all.into(), arguments.clone())
}

#[test]
fn an_empty_optional_argument_is_absent() {
    let spaces = [Space::new(), Space::new()];
    let [mut plain, mut gpt] = spaces.each_ref().map(|space| space.serve_with(&["--toolsets", "all"]));
    let tools = gpt.tools();
    let examples = column(&plain.call("help", &json!({})).ok()["server"]["examples"], "name");
    for name in examples.as_array().unwrap() {
        for step in plain.call("help", &json!({"example": name})).ok()["example"]["steps"].as_array().unwrap() {
            let (tool, arguments) = (step["tool"].as_str().unwrap(), &step["arguments"]);
            let schema = &tools.iter().find(|listed| listed["name"] == tool).unwrap()["inputSchema"];
            let (expected, found) = (plain.call(tool, arguments), gpt.call(tool, &padded(arguments, schema)));
            assert_eq!(found.details()["code"], expected.details()["code"], "{tool}: {}", found.text());
        }
    }
    let every_field = json!({"uri": "sites.geojson", "attributes": [], "where": "", "layer": ""});
    assert_eq!(
        gpt.call("vector_query", &every_field).ok()["rows"],
        plain.call("vector_query", &json!({"uri": "sites.geojson"})).ok()["rows"]
    );
    gpt.call("raster_info", &json!({"uri": ""})).fails("invalid_argument");
}

#[test]
fn a_refusal_says_each_finding_once_to_the_model_and_once_to_programs() {
    let refusal = Space::new().serve().call("raster_reproject", &warp("landcover.tif", "EPSG:32632", "cubic"));
    for finding in refusal.findings() {
        let spelled = finding["message"].to_string();
        let counts = [&refusal.0["content"], &refusal.0["_meta"]]
            .map(|part| part.to_string().matches(spelled.trim_matches('"')).count());
        assert_eq!(counts, [1, 1], "{spelled}");
    }
}

#[test]
fn doctor_configures_codex_and_gemini() {
    let space = Space::new();
    let printed = |client| succeed(space.command().args(["doctor", "--client", client, "--read-only"]));
    let read_toml = "import json, sys, tomllib; print(json.dumps(tomllib.loads(sys.argv[1])))";
    let codex: Value = succeed(python().args(["-c", read_toml, &printed("codex")])).parse().unwrap();
    let gemini: Value = printed("gemini-cli").parse().unwrap();
    let entry = &codex["mcp_servers"]["geowarrant"];
    assert_eq!(entry, &gemini["mcpServers"]["geowarrant"]);
    let mut command = std::process::Command::new(entry["command"].as_str().unwrap());
    command
        .args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()))
        .envs(space.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(Server::start(&mut command).call("raster_info", &json!({"uri": "dem.tif"})).ok()["width"], 160);
}
