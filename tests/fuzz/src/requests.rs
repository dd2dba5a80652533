//! What a call brings: its paths, its arguments, and the frames that carry it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use futures_util::FutureExt;
use geowarrant_engine::read_arguments;
use geowarrant_protocol::plugins::Catalog;
use geowarrant_protocol::plugins::manifest::Manifest;
use geowarrant_protocol::{FromHost, PluginListing, ToHost, ToolFilter, frame, without_secrets};
use geowarrant_workspace::{STATE_FOLDER, Workspace, sidecars};
use serde_json::{Value, json};

use super::{Parser, files_under, repository, scratch_folder, texts};

pub const PATHS: Parser = Parser {
    name: "paths",
    check: no_path_leads_out,
    seeds: || {
        texts(&[
            "a/file.tif",
            "a/../in/new.shp",
            "out/x",
            "state/x",
            "loop",
            "[workspace 2]/x",
            "file://$/a/%2e%2e/b",
            "$/../second/x",
            "https://u:p@h/x?sig=1",
        ])
    },
};

pub const ARGUMENTS: Parser = Parser { name: "arguments", check: arguments_settle_at_once, seeds: argument_seeds };

pub const PIPE: Parser = Parser { name: "pipe", check: frames_survive_a_second_crossing, seeds: frame_seeds };

/// `$` stands for the first workspace's own path.
fn no_path_leads_out(text: &[u8]) {
    let folders = ["first", "second"].map(scratch_folder);
    let first = &folders[0];
    if std::fs::create_dir(first.join("a")).is_ok() {
        std::fs::write(first.join("a/file.tif"), "").unwrap();
        for (name, target) in
            [("in", "a"), ("out", ".."), ("state", STATE_FOLDER), ("loop", "loop"), ("gone", "../gone")]
        {
            symlink(target, first.join(name)).unwrap();
        }
    }
    let (workspace, text) = (Workspace::open(&folders).unwrap(), String::from_utf8_lossy(text));
    let text = text.replace('$', &first.to_string_lossy());
    let real = |path: &Path| -> PathBuf { path.ancestors().find_map(|above| above.canonicalize().ok()).unwrap() };
    drop((without_secrets(&text), workspace.link_at(&text), workspace.input(&text)));
    if let Ok(path) = workspace.resolve(&text) {
        assert!(folders.iter().any(|folder| real(&path.absolute()).starts_with(folder)), "{path} lies outside");
        assert!(path.relative().iter().all(|part| part != ".."));
        drop((path.uri(), sidecars::existing(&path)));
    }
    if let Ok(path) = workspace.output(&text) {
        assert!(path.absolute().iter().all(|part| part != STATE_FOLDER));
    }
}

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let manifests = files_under(&repository("plugins")).into_iter().filter(|file| file.ends_with("manifest.json"));
    let listing = |file| PluginListing {
        digest: String::new(),
        manifest: Manifest::parse(&std::fs::read(file).unwrap()).unwrap(),
        allowance: None,
    };
    Catalog::new(&Vec::from_iter(manifests.map(listing)), &ToolFilter::default()).unwrap()
});

/// A tool's name, a space and its arguments; or a resource's URI. A batch or a replay reads arguments a second time.
fn arguments_settle_at_once(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    let (name, arguments) = text.split_once(' ').unwrap_or((&text, "{}"));
    let call = CATALOG.tool(name).ok().zip(serde_json::from_str(arguments).ok());
    let reading = || CATALOG.resource(&text).ok().map(|(resource, variables)| (&resource.reading, variables));
    if let Some((tool, arguments)) = call.or_else(reading)
        && let Ok((once, _)) = read_arguments(tool, arguments)
    {
        assert_eq!(read_arguments(tool, once.clone()).unwrap().0, once);
    }
}

fn argument_seeds() -> Vec<Vec<u8>> {
    let loosely = |schema: &Value| match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("array") => json!("1,2,3,4"),
        Some("boolean") => json!("True"),
        Some("object") => json!("{}"),
        _ => json!("1"),
    };
    let mut seeds = Vec::from_iter(CATALOG.resources.iter().map(|resource| resource.uri_template.clone()));
    for (name, tool) in &CATALOG.tools {
        let schema = tool.input_schema();
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for optional in schema["properties"].as_object().into_iter().flat_map(|known| known.keys()) {
            let names = required.clone().chain([optional.as_str()]);
            seeds.push(format!(
                "{name} {}",
                Value::from_iter(names.map(|key| (key, loosely(&schema["properties"][key]))))
            ));
        }
    }
    seeds.into_iter().map(String::into_bytes).collect()
}

/// As it is, and as the JSON of a sound frame, since a length is hard to hit by chance.
fn frames_survive_a_second_crossing(bytes: &[u8]) {
    let framed = [&(bytes.len() as u64).to_le_bytes(), bytes].concat();
    for mut pipe in [bytes, &framed] {
        if let Ok((message, attachment)) = frame::read::<ToHost>(&mut { pipe }) {
            let again = frame::read::<ToHost>(&mut &frame::encode(&message, &attachment).unwrap()[..]).unwrap();
            assert_eq!(json!(again), json!((message, attachment)));
        }
        if let Some(Ok(message)) = frame::receive::<FromHost>(&mut pipe).now_or_never() {
            let again = frame::receive::<FromHost>(&mut &frame::encode(&message, &[]).unwrap()[..]).now_or_never();
            assert_eq!(json!(again.unwrap().unwrap()), json!(message));
        }
    }
}

fn frame_seeds() -> Vec<Vec<u8>> {
    texts(&[
        r#"{"Call":{"id":1,"request":{"Call":{"tool":"help","arguments":{"a":[1.5]}}},"room":9}}"#,
        r#"{"Verdict":{"id":1,"verdict":{"Accepted":{"by":"","account":"","client":"","at":""}}}}"#,
        r#"{"Fetched":{"id":1,"outcome":{"Err":{"code":"remote_failed","message":"No."}}}}"#,
        r#"{"Event":{"id":1,"event":{"Progress":{"fraction":0.5,"message":"Warping"}}}}"#,
        r#"{"Event":{"id":1,"event":{"Done":{"Ok":{"width":2}}}}}"#,
        r#"{"Fetch":{"id":1,"fetch":{"method":"GET","url":"s3://b/k","headers":[["a","b"]],"range":[0,9],"before_writing":false}}}"#,
    ])
}
