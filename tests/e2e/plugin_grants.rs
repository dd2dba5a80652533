//! The operator's side of third-party plugins: loading, grants, pins and installing.

use crate::support::*;

fn unruly(from: &str, to: &str) -> Vec<u8> {
    edited(component("guest-unruly"), from, to)
}

fn parrot_with(pointer: &str, value: Value) -> Vec<u8> {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    parrot(|manifest| manifest.pointer_mut(parent).unwrap()[key] = value)
}

/// The line that a refusal says would allow it.
fn allowing(refusal: &str) -> &str {
    refusal.split('`').nth(1).unwrap()
}

#[test]
fn a_broken_plugin_is_skipped_with_its_reason() {
    let (space, whole) = (Space::new(), component("guest-unruly"));
    space.plugin("good", component("template-tool"));
    let text = "/tools/0/input_schema/properties/text";
    let resource = |uri: &str| {
        let object = json!({"type": "object"});
        json!([{"name": "r", "uri_template": uri, "description": "R", "input_schema": object, "output_schema": object}])
    };
    for (wasm, hint) in [
        (Vec::new(), "not a WebAssembly component"),
        (wat::parse_str("(module)").unwrap(), "plain module"),
        (whole[..whole.len() / 2].to_vec(), "not a sound WebAssembly component"),
        (component("guest-parrot"), "no manifest"),
        (unruly("@1.1.0", "@1.9.0"), "built for WIT \"1.9.0\""),
        (unruly("[method]raster.size", "[method]raster.sise"), "imports do not fit this host"),
        (unruly("\"crs\",\n", ""), "imports \"crs\" without listing it"),
        (unruly("\"house_rule\"", "\"../../x\""), "lower-case letters"),
        (unruly("\"raster_stats\"", "\"raster_stat\""), "the nearest is raster_stats"),
        (unruly("\"watches\"", "\"watchs\""), "unknown field `watchs`"),
        (unruly("\"name\": \"bands\"", "\"name\": \"bonds\""), "\"bonds\" of house_rule is no argument"),
        (unruly("\"required\": false", "\"required\": true"), "a call of raster_stats may lack it"),
        (parrot_with(text, json!({"type": "integer", "maximum": 5, "default": 9})), "breaks its own rules"),
        (parrot_with("/manifest_version", json!(2)), "manifest_version is 2"),
        (parrot_with("/capabilities", json!(["sockets"])), "capability \"sockets\", and there are only"),
        (parrot_with("/resources", resource("a://b")), "needs the export geowarrant:plugin/resources"),
        (parrot_with("/tools/0/toolset", json!("core")), "cannot be switched off"),
        (parrot_with("/tools/0/description", json!("")), "needs a description"),
        (
            parrot_with("/tools/0/paths", json!([{"at": ["uri"], "role": "input", "kind": "raster"}])),
            "no such argument",
        ),
        (parrot_with("/tools/0/input_schema/anyOf", json!([])), "anyOf at its root"),
        (parrot_with("/tools/0/output_schema/properties/justifications", json!({})), "only the host may fill"),
        (parrot_with(text, json!({"$ref": "file:///etc/passwd"})), "\"$ref\" at \"/text\""),
        (parrot_with(text, json!({"type": ["string", "null"]})), "a list of types"),
        (parrot_with(text, json!({"type": "array"})), "without items"),
        (parrot_with(text, json!({"type": "text"})), "is invalid"),
        (parrot_with("/tools/0/name", json!("local_relief")), "taken by the plugin template-tool"),
    ] {
        let file = space.plugin("odd", wasm);
        let listed = space.with_plugins(&["tools"]).ok();
        assert_contains(&listed, "local_relief");
        assert_contains(&listed, &format!("{file} cannot be loaded"));
        assert_contains(&listed, hint);
        space.with_plugins(&["plugin", "check", &file]).fails(hint);
    }
    assert_contains(&space.with_plugins(&["doctor"]).fails("SKIPPED"), "local_relief is taken");
    assert_contains(&space.with_plugins(&["plugin", "list"]).ok(), "SKIPPED");
}

#[test]
fn a_required_domain_that_is_broken_stops_the_start() {
    let space = Space::new();
    let file = space.plugin("unruly", component("guest-unruly"));
    space.geowarrant(&["plugin", "install", "--require", &file]).ok();
    space.geowarrant(&["tools"]).ok();
    std::fs::write(space.outside("geowarrant/plugins/unruly.wasm"), "lost").unwrap();
    assert_contains(
        &space.geowarrant(&["serve"]).fails("without the domain house_rule"),
        "not a WebAssembly component",
    );
    space.geowarrant(&["plugin", "install", &file]).ok();
    space.plugin("unruly", unruly("house_rule", "local_rule"));
    assert_contains(&space.geowarrant(&["plugin", "install", &file]).ok(), "require the domain local_rule");
    space.geowarrant(&["tools"]).ok();
    assert_contains(&space.geowarrant(&["plugin", "remove", "unruly"]).ok(), "local_rule is no longer required");
    assert!(!space.geowarrant(&["tools"]).ok().contains("misbehave"));
}

#[test]
fn removing_a_plugin_names_those_that_it_breaks() {
    let space = Space::new();
    let watched = parrot(|manifest| {
        manifest["tools"][0]["name"] = json!("parrot_stats");
        manifest["tools"][0]["input_schema"]["properties"]["bands"] = json!({});
    });
    for wasm in [watched, unruly("raster_stats", "parrot_stats")] {
        space.geowarrant(&["plugin", "install", &space.plugin("download", wasm)]).ok();
    }
    assert_contains(&space.geowarrant(&["plugin", "remove", "parrot"]).ok(), "unruly.wasm cannot be loaded");
}

#[test]
fn an_ungranted_import_is_refused_with_the_line_that_allows_it() {
    let space = Space::new();
    space.plugin("forger", component("guest-forger"));
    let mut server = space.serve_plugins();
    let refusal = server.call("forge", &json!({})).fails("unknown_tool").to_owned();
    assert_contains(&refusal, "asks for the capability justifications");
    assert!(
        server.call("raster_reproject", &warp("dem.tif", "EPSG:32632", "cubic")).open_domains().contains(&"resampling")
    );
    assert!(space.files(".preflight/justifications").is_empty());

    space.configure(format!("[plugins.forger]\n{}", allowing(&refusal)));
    space.serve_plugins().call("forge", &json!({})).ok();
    assert_eq!(space.files(".preflight/justifications").len(), 1);

    std::fs::rename(space.outside("forger.wasm"), space.outside("harmless.wasm")).unwrap();
    assert_contains(
        space.serve_plugins().call("forge", &json!({})).fails("unknown_tool"),
        "only for a file named forger.wasm",
    );
}

#[test]
fn capabilities_hosts_and_memory_follow_the_grant() {
    let space = Space::new();
    space.plugin("parrot", parrot_with("/hosts", json!(["tiles.example.org"])));
    space.plugin("unruly", component("guest-unruly"));
    space.configure("[plugins.unruly]\ncapabilities = ['crs', 'raster']");
    let (mut server, eat) = (space.serve_plugins(), json!({"fault": "eat_memory", "uri": "dem.tif"}));
    let hosts = allowing(server.call("parrot", &json!({})).fails("unknown_tool")).to_owned();
    assert_eq!(hosts, r#"hosts = ["tiles.example.org"]"#);
    assert_contains(server.call("misbehave", &eat).fails("unknown_tool"), "parallel");

    space.configure(format!("[plugins.parrot]\n{hosts}"));
    let mut server = space.serve_plugins();
    server.call("parrot", &json!({"text": "{}"})).ok();
    let memory = allowing(server.call("misbehave", &eat).fails("plugin_failed")).to_owned();
    assert_eq!(memory, "memory_mib = 1024");
    space.configure(format!("[plugins.unruly]\n{memory}"));
    assert_contains(space.serve_plugins().call("misbehave", &eat).fails("plugin_failed"), "its 1024 MiB");
}

#[test]
fn a_bundled_name_is_taken_only_with_the_operators_leave() {
    let space = Space::new();
    space.plugin("parrot", parrot_with("/tools/0/name", json!("raster_info")));
    assert_eq!(space.serve_plugins().call("raster_info", &json!({"uri": "dem.tif"})).ok()["width"], 160);
    assert_contains(&space.with_plugins(&["tools"]).ok(), r#"`replaces = ["raster_info"]` under [plugins.parrot]"#);
    space.configure("[plugins.parrot]\nreplaces = ['raster_info']");
    let mut server = space.serve_plugins();
    assert_eq!(server.call("raster_info", &json!({"text": r#"{"count": 2}"#})).ok()["count"], 2);
    server.call("vector_info", &json!({"uri": "sites.geojson"})).ok();
}

#[test]
fn installing_shows_what_is_asked_and_pins_the_file() {
    let (space, mine) = (Space::new(), "# Ours, with care.\n[plugins.other]\nmemory_mib = 64 # enough\n");
    space.configure(mine);
    let (file, stored) =
        (space.plugin("download", component("guest-forger")), || std::fs::read_to_string(space.config_file()).unwrap());
    let refusal = space.geowarrant(&["plugin", "install", &file]).fails("--grant");
    assert_contains(&refusal, "capabilities  justifications");
    assert_eq!(stored(), mine);

    let digest = succeed(python().args([
        "-c",
        "import hashlib, sys; print(hashlib.sha256(open(sys.argv[1], 'rb').read()).hexdigest())",
        &file,
    ]));
    assert_contains(&space.geowarrant(&["plugin", "install", "--grant", &file]).ok(), digest.trim());
    assert_contains(&stored(), mine);
    assert_contains(&stored(), &format!("sha256 = \"{}\"", digest.trim()));
    assert_contains(&space.geowarrant(&["plugin", "list"]).ok(), &format!("{} installed forge", &digest[..12]));
    space.serve().call("forge", &json!({})).ok();

    let installed = space.outside("geowarrant/plugins/forger.wasm");
    std::fs::write(&installed, edited(component("guest-forger"), "Nobody gave", "Someone had")).unwrap();
    assert_contains(space.serve().call("forge", &json!({})).fails("unknown_tool"), "not the one pinned");

    space.geowarrant(&["plugin", "remove", "forger"]).ok();
    assert_eq!((installed.exists(), stored().replace("version = 1\n", "").trim()), (false, mine.trim()));
    space.geowarrant(&["plugin", "remove", "stats"]).fails("--toolsets");
}

#[test]
fn a_configuration_that_is_not_understood_is_an_error() {
    let space = Space::new();
    for (text, hint) in [
        ("plugin = 1", "unknown field `plugin`"),
        ("[plugins.a]\nmemory = 64", "memory_mib"),
        ("[plugins.a]\nmemory_mib = 1", "from 16 to 4096"),
        ("[plugins.a]\ntime_seconds = 0", "time_seconds must be"),
        ("[plugins.a]\ncapabilities = ['rastr']", "\"rastr\""),
        ("[plugins.a]\nhosts = ['https://example.org/']", "is no host"),
        ("[plugins.a]\nsha256 = 'abc'", "64 hexadecimal"),
        ("[plugins.'../a']", "lower-case letters"),
        ("version = 2\nlater = true", "version is 2"),
        ("[plugins.a", "line 1"),
    ] {
        space.configure(text);
        assert_contains(&space.geowarrant(&["tools"]).fails(hint), "geowarrant.toml");
    }
    space.configure(b"\xff\xfev\0");
    space.geowarrant(&["tools"]).fails("UTF-8");
    space.configure("\u{feff}version = 1\r\n[plugins.a]\r\nmemory_mib = 64\r\n");
    space.geowarrant(&["tools"]).ok();
    space.geowarrant(&["tools", "--config", "/nowhere/geowarrant.toml"]).fails("does not exist");
}

#[test]
fn nothing_of_the_operators_is_loaded_from_or_written_through_a_workspace() {
    let space = Space::new();
    space.write("geowarrant.toml", "required_domains = ['absent']");
    space.write("parrot.wasm", parrot(|_| {}));
    assert!(!space.geowarrant(&["tools"]).ok().contains("parrot"));
    space.geowarrant(&["tools", "--plugins", "."]).fails("inside a workspace");
    space.geowarrant(&["tools", "--config", "geowarrant.toml"]).fails("inside a workspace");
    std::os::unix::fs::symlink(space.path("parrot.wasm"), space.outside("parrot.wasm")).unwrap();
    space.with_plugins(&["tools"]).fails("inside a workspace");

    let mut server = space.serve();
    for output in [".config/geowarrant/GeoWarrant.toml", "plugins/a.wasm", ".cache/geowarrant/a.compiled"] {
        let arguments = io("sites.geojson", output, json!({"driver": "CSV"}));
        server.call("vector_convert", &arguments).fails("protected_path");
    }
}
