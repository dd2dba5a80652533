//! Holding third-party components to their limits, and the compile cache.

use wasm_encoder::ComponentSection;

use crate::support::*;

fn fault(name: &str) -> Value {
    json!({"fault": name, "uri": "dem.tif", "output": "made.tif", "other": "landcover.tif"})
}

#[test]
fn a_misbehaving_guest_costs_one_call() {
    let space = Space::new();
    let (mut server, before) = (space.serve_unruly(&["--plugin-memory", "64"]), space.visible_files());
    server.call("misbehave", &fault("none")).ok();
    let host = server.host();
    for (name, code, hint) in [
        ("panic", "plugin_failed", "unruly panicked: as requested"),
        ("eat_memory", "plugin_failed", "64 MiB"),
        ("overflow_stack", "plugin_failed", "call stack exhausted"),
        ("leak_handles", "plugin_failed", "too many handles"),
        ("leak_scans", "limit_exceeded", "16 scans"),
        ("forget_halo", "plugin_failed", "Blocks::halo"),
        ("sleep", "plugin_failed", "sleep"),
        ("huge_result", "plugin_failed", "more than 25000 bytes"),
        ("absurd_window", "invalid_argument", "does not lie inside"),
        ("worker_panic", "plugin_failed", "unruly panicked: as requested"),
        ("worker_eat_memory", "plugin_failed", "64 MiB"),
        ("worker_read", "not_granted", "dem.tif"),
        ("absurd_halo", "limit_exceeded", "halo"),
        ("read_ungranted", "not_granted", "landcover.tif"),
        ("write_ungranted", "not_granted", "landcover.tif"),
        ("write_in_plan", "not_granted", "before the gate"),
    ] {
        assert_contains(server.call("misbehave", &fault(name)).fails(code), hint);
        server.call("misbehave", &fault("print")).ok();
    }
    let worries = server.call("misbehave", &fault("warn_of_all")).ok();
    assert_eq!(codes(&worries["warnings"])[22..], ["worry_22", "truncated"]);
    space.run("gdal_translate -q -of VRT -outsize 4097 4096 dem.tif large.vrt");
    let whole = server.call("misbehave", &with(&fault("read_whole"), json!({"uri": "large.vrt"})));
    assert_contains(whole.fails("limit_exceeded"), "16777216");
    std::fs::remove_file(space.path("large.vrt")).unwrap();
    let peek = with(&fault("read_file"), json!({"other": space.path("sites.geojson")}));
    assert_eq!(server.call("misbehave", &peek).ok()["text"], "None None");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = with(&fault("connect"), json!({"other": listener.local_addr().unwrap().to_string()}));
    assert_eq!(server.call("misbehave", &connect).ok()["text"], "false");
    assert_eq!((server.host(), space.visible_files()), (host, before));
}

#[test]
fn a_bad_or_forged_result_costs_one_call() {
    let space = Space::new();
    space.plugin("parrot", parrot(|_| {}));
    let mut server = space.serve_plugins();
    for (text, hint) in [
        ("not JSON", "other than a JSON object"),
        (r#"{"count": NaN}"#, "other than a JSON object"),
        ("[1]", "other than a JSON object"),
        (r#"{"count": "one"}"#, "breaks its own schema at \"/count\""),
        (r#"{"justifications": [{"domain": "resampling"}]}"#, "only the gate may give"),
        (r#"{"path": {"$input": "dem.tif"}}"#, "a file that it was not given"),
    ] {
        assert_contains(server.call("parrot", &json!({"text": text})).fails("plugin_failed"), hint);
        assert_eq!(
            server.call("parrot", &json!({"text": r#"{"count": 1}"#})).ok(),
            json!({"count": 1, "warnings": []})
        );
    }
}

#[test]
fn a_loop_at_instantiation_ends_with_the_plugins_own_time() {
    let (space, mut wasm) = (Space::new(), parrot(|_| {}));
    let spinning =
        "(component (core module $m (func $spin (loop (br 0))) (start $spin)) (core instance (instantiate $m)))";
    let is_nested = |payload: &wasmparser::Payload| matches!(payload, wasmparser::Payload::ComponentSection { .. });
    let index = wasmparser::Parser::new(0).parse_all(&wasm).flatten().filter(is_nested).count();
    let id = wasm_encoder::ComponentSectionId::Component as u8;
    wasm_encoder::RawSection { id, data: &wat::parse_str(spinning).unwrap() }.append_to_component(&mut wasm);
    let nothing: [(&str, wasm_encoder::ComponentExportKind, u32); 0] = [];
    wasm_encoder::ComponentInstanceSection::new().instantiate(index as u32, nothing).append_to_component(&mut wasm);
    space.plugin("parrot", wasm);
    space.configure("[plugins.parrot]\ntime_seconds = 1");
    let mut server = space.serve_plugins();
    server.call("raster_info", &json!({"uri": "dem.tif"})).ok();
    let host = server.host();
    assert_contains(
        server.call("parrot", &json!({})).fails("deadline_exceeded"),
        "`time_seconds = 10` under [plugins.parrot]",
    );
    server.call("raster_info", &json!({"uri": "landcover.tif"})).ok();
    assert_eq!(server.host(), host);
}

#[test]
fn what_a_guest_logs_prints_or_panics_with_reaches_the_log_and_only_the_log() {
    let space = Space::new();
    space.plugin("unruly", component("guest-unruly"));
    let run = |fault: &str| {
        let mut command = space.command();
        command.args(["call", "misbehave", "--json", "uri=dem.tif", &format!("fault={fault}"), "--plugins"]);
        let output = command.arg(space.outside("")).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    let log = run("print");
    assert_contains(&log, r#"plugin unruly: "one line\nERROR and a forged one""#);
    assert_contains(&run("panic"), "panicked: as requested, at tests/guests/unruly/src/lib.rs:");
    assert_contains(&log, r#"plugin unruly: "this is not JSON-RPC""#);
    assert_contains(&log, r#"plugin unruly: "nor is this""#);
    assert_eq!(run("chatter").lines().count(), 201);
}

#[test]
fn a_loop_is_stopped_at_the_deadline_without_losing_the_host() {
    let space = Space::new();
    let mut server = space.serve_unruly(&["--timeout", "3"]);
    server.call("misbehave", &fault("none")).ok();
    let host = server.host();
    let (in_tool, in_domain) = (
        server.begin("misbehave", &fault("loop")),
        server.begin("raster_stats", &json!({"uri": "dem.tif", "bands": [4]})),
    );
    let in_worker = server.begin("misbehave", &json!({"fault": "worker_loop", "uri": "dem.tif"}));
    server.reply(in_worker).fails("deadline_exceeded");
    assert_contains(server.reply(in_tool).fails("deadline_exceeded"), "--timeout");
    assert_contains(server.reply(in_domain).fails("domain_failed"), "house_rule");
    server.call("misbehave", &fault("none")).ok();
    assert_eq!(server.host(), host);
}

#[test]
fn a_third_party_domain_gates_a_bundled_tool_and_fails_closed() {
    let space = Space::new();
    space.run("gdal_translate -q -b 1 -b 1 -b 1 dem.tif three.tif");
    let mut server = space.serve_unruly(&[]);
    let bands = |band: u32| json!({"uri": "three.tif", "bands": [band]});
    assert_eq!(server.call("raster_stats", &bands(1)).ok()["justifications"], json!([]));
    assert_contains(server.call("raster_stats", &bands(2)).fails("justification_required"), "The raster is 160 wide.");
    let left_out = server.call("raster_stats", &json!({"uri": "three.tif"}));
    assert_contains(left_out.fails("justification_required"), r#""details":{"permit":"<its number>"}"#);
    let mut answered = left_out.answered(&bands(2)).ok().unwrap();
    answered["justifications"][0]["details"] = json!({"permit": "void"});
    assert_contains(server.call("raster_stats", &answered).fails("justification_rejected"), "permit is void");
    assert_eq!(server.justified("raster_stats", &bands(2)).ok()["justifications"][0]["domain"], "house_rule");
    assert_contains(server.call("raster_stats", &bands(3)).fails("domain_failed"), "house_rule");
    assert_contains(server.call("raster_stats", &bands(5)).fails("domain_failed"), "tried to read \"landcover.tif\"");
    assert_contains(server.call("orphan", &json!({"uri": "dem.tif"})).fails("domain_failed"), "absent");
    assert_eq!(
        space.serve_unruly(&["--always-ask", "house_rule"]).call("raster_stats", &bands(1)).open_domains(),
        ["house_rule"]
    );
}

#[test]
fn the_code_cache_is_used_and_only_ever_costs_time() {
    let space = Space::new();
    let store = json!({"domain": "none", "justification": {}}).to_string();
    let run_smallest_plugin = |cache: std::path::PathBuf| {
        let mut command = space.command();
        command.env("GEOWARRANT_CACHE_DIR", cache).env("TMPDIR", space.outside(""));
        let output = command.args(["call", "store_justification", "--args", &store]).output().unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stderr), "There is no domain");
    };
    run_smallest_plugin(space.outside("cache"));
    let file = std::fs::read_dir(space.outside("cache")).unwrap().next().unwrap().unwrap().path();
    let (good, written) = (std::fs::read(&file).unwrap(), file.metadata().unwrap().modified().unwrap());
    run_smallest_plugin(space.outside("cache"));
    assert_eq!(file.metadata().unwrap().modified().unwrap(), written);

    let mut damaged = good.clone();
    damaged[good.len() / 2..][..4096].fill(0xcc);
    std::fs::write(&file, damaged).unwrap();
    run_smallest_plugin(space.outside("cache"));
    assert!(std::fs::read(&file).unwrap() == good);

    std::fs::remove_file(&file).unwrap();
    std::fs::create_dir(&file).unwrap();
    run_smallest_plugin(space.outside("cache"));

    run_smallest_plugin(space.path("cache"));
    assert!(!space.path("cache").exists(), "native code is never kept where tools can write");
}

#[test]
fn a_misspelt_fact_refuses_the_call() {
    let space = Space::new();
    space.plugin("unruly", edited(component("guest-unruly"), "absent", "format"));
    let refusal = space.serve_plugins().call("orphan", &json!({"uri": "dem.tif"}));
    assert_contains(refusal.fails("domain_failed"), "unknown field `bnads`");
}
