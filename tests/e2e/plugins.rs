//! Loading third-party components, holding them to their limits, and the compile cache.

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
        ("leak_handles", "plugin_failed", "was stopped"),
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
    let peek = with(&fault("read_file"), json!({"other": space.path("sites.geojson")}));
    assert_eq!(server.call("misbehave", &peek).ok()["text"], "None None");
    assert_eq!((server.host(), space.visible_files()), (host, before));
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
    assert_eq!(server.justified("raster_stats", &bands(2)).ok()["justifications"][0]["domain"], "house_rule");
    assert_contains(server.call("raster_stats", &bands(3)).fails("domain_failed"), "house_rule");
    assert_contains(server.call("orphan", &json!({"uri": "dem.tif"})).fails("domain_failed"), "absent");
    assert_eq!(
        space.serve_unruly(&["--always-ask", "house_rule"]).call("raster_stats", &bands(1)).open_domains(),
        ["house_rule"]
    );
}

#[test]
fn a_plugin_that_fails_its_checks_stops_the_start() {
    let space = Space::new();
    let edited = |from: &str, to: &str| {
        let mut wasm = Space::unruly_wasm();
        let manifest = wasm.windows(18).position(|bytes| bytes == b"\"manifest_version\"").unwrap();
        let at = manifest + wasm[manifest..].windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
        wasm[at..at + from.len()].copy_from_slice(format!("{to:width$}", width = from.len()).as_bytes());
        wasm
    };
    for (wasm, hint) in [
        (b"not wasm".to_vec(), "not a WebAssembly component"),
        (edited("\"crs\",", ""), "imports crs without listing it"),
        (edited("\"crs\",\n    \"raster\"", "\"justifications\""), "may only have"),
        (edited("\"unruly\"", "\"info\""), "name info is taken"),
        (edited("\"house_rule\"", "\"../../x\""), "lower-case letters"),
        (edited("\"raster_stats\"", "\"raster_stat\""), "no such tool"),
    ] {
        std::fs::write(space.outside("plugin.wasm"), wasm).unwrap();
        let output = space.command().args(["tools", "--plugins"]).arg(space.outside("")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&String::from_utf8_lossy(&output.stderr), hint);
    }
    let inside = space.command().args(["tools", "--plugins", "."]).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&inside.stderr), "inside a workspace");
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
