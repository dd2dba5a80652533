//! What the tests share.

pub mod browser;
mod data;
mod earth_engine;
mod mock;
mod picture;
mod plugins;
mod server;
mod services;
mod settings;
mod site;
mod space;
mod tiles;

pub use data::{
    Cells, Grid, feature_collection, gdalwarp, labelled, layer_of, ogr_features, ogr_rows, rectangle, scale_options,
    scaled, square, squares,
};
pub use earth_engine::EarthEngine;
pub use mock::{Asked, Mock, Said};
pub use plugins::{Ran, component, component_file, edited, parrot, with_manifest};
pub use serde_json::{Value, json};
pub use server::{Reply, Server, reason, reckless_warp};
pub use services::Service;
pub use settings::{SETTINGS, Setting, assert_agrees};
pub use site::{Caller, Site, files_of};
pub use space::{Space, files_under};
pub use tiles::{counts, justified_warp_of_tiles, warp_tiles};

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A configuration under which no tool is left out.
pub fn every_tool() -> String {
    repository().join("tests/every_tool.toml").display().to_string()
}

/// The folder of real files. It is only ever a second workspace, so nothing is written there.
pub fn real_data() -> PathBuf {
    let folder = std::env::var("GEOWARRANT_TEST_DATA").expect("GEOWARRANT_TEST_DATA names the folder of real files");
    repository().join(folder).canonicalize().unwrap()
}

pub fn real(name: &str) -> String {
    real_data().join(name).to_str().unwrap().to_owned()
}

/// A part of what is known of the real files that needs more than one of them, or some analysis.
pub fn derived(section: &str) -> Value {
    serde_json::from_slice::<Value>(&std::fs::read(real("expected.json")).unwrap()).unwrap()["derived"][section].take()
}

/// One field of each row.
/// The language and the text of each block of code in Markdown.
pub fn fenced_blocks(markdown: &str) -> Vec<(String, String)> {
    let parts = markdown.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    parts.map(|(language, text)| (language.to_owned(), text.to_owned())).collect()
}

pub fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

pub fn numbers(rows: &Value, name: &str) -> Vec<f64> {
    rows.as_array().unwrap().iter().filter_map(|row| row[name].as_f64()).collect()
}

/// From 0 to 1, and the same on every run.
pub fn noise(column: usize, row: usize) -> f64 {
    let mixed = ((column as u64) << 32 | row as u64).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 11) as f64 / (1u64 << 53) as f64
}

/// The environment that `./x test` sets up.
pub fn python() -> Command {
    let mut python = Command::new(repository().join("target/tools/venv/bin/python"));
    // OpenBLAS's spare threads spin, on cores that other tests need.
    python.env("OPENBLAS_NUM_THREADS", "1");
    python
}

/// Runs a command that must succeed, and gives its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?} did not start: {cause}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The limit is only there so that a broken test ends.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Numbers, or lists of them, to within an absolute tolerance.
#[track_caller]
pub fn assert_near(actual: &Value, expected: impl Into<Value>, tolerance: f64) {
    let expected = expected.into();
    let numbers = |value: &Value| match value {
        Value::Array(items) => items.iter().map(Value::as_f64).collect::<Option<Vec<_>>>(),
        other => other.as_f64().map(|number| vec![number]),
    };
    let close = numbers(actual)
        .zip(numbers(&expected))
        .is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance));
    assert!(close, "{actual} is not within {tolerance} of {expected}");
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

/// The `code` of each item.
pub fn codes(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["code"].as_str().unwrap()).collect()
}

/// The message of the result's warning with this code.
#[track_caller]
pub fn warning<'a>(result: &'a Value, code: &str) -> &'a str {
    let found = result["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {}", result["warnings"]))["message"].as_str().unwrap()
}

/// Arguments for a tool that reads one file and replaces another.
pub fn io(uri: &str, output: &str, more: Value) -> Value {
    with(&json!({"uri": uri, "output": output, "overwrite": true}), more)
}

/// `base` with the members of `more` added.
pub fn with(base: &Value, more: Value) -> Value {
    let mut merged = base.clone();
    merged.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    merged
}

/// Arguments for `raster_reproject` into `out.tif`.
pub fn warp(uri: &str, dst_crs: &str, resampling: &str) -> Value {
    json!({"uri": uri, "output": "out.tif", "dst_crs": dst_crs, "resampling": resampling, "overwrite": true})
}

/// A reprojection that takes minutes.
pub fn endless_warp() -> Value {
    with(&warp("dem.tif", "EPSG:32632", "lanczos"), json!({"width": 60_000, "output": "huge.tif"}))
}

/// A Python expression for a JSON value.
pub fn in_python(value: &Value) -> String {
    format!("json.loads({})", json!(value.to_string()))
}
