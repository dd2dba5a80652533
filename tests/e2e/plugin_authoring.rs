//! The author's side of third-party plugins: the tutorial, the templates, the examples and the test runner.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const BINARY: &str = env!("CARGO_BIN_EXE_geowarrant");

/// A shell outside the checkout, with the binary installed. Builds share a folder, so that crates are compiled once.
fn shell(space: &Space, script: &str) -> Ran {
    let mut shell = Command::new("bash");
    shell.args(["-euc", script]).current_dir(space.outside(""));
    shell
        .envs(space.command().get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env_remove("GEOWARRANT_CONFIG");
    let folders = [Path::new(BINARY).parent().unwrap().to_owned(), repository().join("target/tools/venv/bin")];
    let usual = std::env::var_os("PATH").unwrap();
    shell.env("PATH", std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&usual))).unwrap());
    Ran::of(shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("authoring")))
}

/// The language and the text of each block under one of the manual's headings.
fn blocks(heading: &str) -> Vec<(String, String)> {
    let manual = std::fs::read_to_string(repository().join("docs/plugins.md")).unwrap();
    fenced_blocks(manual.split("\n## ").find(|section| section.starts_with(heading)).unwrap())
}

/// Its tests, in a folder that may be written.
fn copy_of(space: &Space, folder: &str) -> PathBuf {
    succeed(Command::new("cp").arg("-R").arg(repository().join(folder)).arg(space.outside("")));
    space.outside(folder.rsplit('/').next().unwrap())
}

fn run_cases(space: &Space, folder: &Path, package: &str) -> Ran {
    let file = space.plugin("built", component(package));
    space.geowarrant(&["plugin", "test", folder.to_str().unwrap(), "--component", &file])
}

#[test]
fn the_tutorial_leads_from_an_empty_folder_to_a_gated_call() {
    let space = Space::new();
    let gate = |arguments: Value| {
        let mut client = python();
        client.arg(repository().join("tests/client/answer.py")).args([
            BINARY,
            "raster_reproject",
            &arguments.to_string(),
        ]);
        client
            .current_dir(space.path(""))
            .envs(space.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        let seen: Value = serde_json::from_str(&succeed(&mut client)).unwrap();
        assert!(column(&seen["result"]["justifications"], "domain").as_array().unwrap().contains(&json!("house_rule")));
        let decisions = seen["refusal"]["decisions"].as_array().unwrap();
        let own = decisions.iter().find(|decision| decision["domain"] == "house_rule").unwrap();
        codes(&own["findings"]).join(" ")
    };
    let (mut printed, mut findings) = (String::new(), Vec::new());
    for (language, text) in blocks("Tutorial") {
        let (source, cases) = (space.outside("house_rule/src/lib.rs"), space.outside("house_rule/tests/cases.toml"));
        let read = |file: &Path| std::fs::read_to_string(file).unwrap();
        match language.as_str() {
            "sh" => printed = shell(&space, &text).ok(),
            "text" => text.lines().for_each(|line| assert_contains(&printed, line)),
            "rust" => {
                std::fs::write(&source, read(&source).replace("Ok(findings)", &format!("{text}Ok(findings)"))).unwrap()
            }
            "toml" => std::fs::write(&cases, read(&cases) + &text).unwrap(),
            other => panic!("the tutorial has a block of {other}"),
        }
        if language == "sh" && text.contains("plugin install") {
            findings.push(gate(warp("dem.tif", ["EPSG:4258", "EPSG:3857"][findings.len()], "bilinear")));
        }
    }
    assert_eq!(findings, ["change_of_crs not_in_metres", "change_of_crs web_mercator"]);
    assert!(!space.geowarrant(&["plugin", "list"]).ok().contains("house_rule"));

    let script = "geowarrant plugin new 'My Relief' --kind tool --name my-relief && cd 'My Relief' && rm -r .sdk
        geowarrant plugin test && geowarrant plugin install my-relief.wasm";
    assert_contains(&shell(&space, script).ok(), "1 passed, 0 failed");
    space.serve().call("my_relief", &io("dem.tif", "relief.tif", json!({"radius": 2}))).ok();
    shell(&space, "cd 'My Relief' && echo 'not Rust' >>src/lib.rs && geowarrant plugin build").fails("not Rust");
}

#[test]
fn new_keeps_what_is_there_and_refuses_a_name_that_cannot_work() {
    let space = Space::new();
    let before = space.visible_files();
    for (folder, hint) in
        [(".", "not an empty folder"), ("dem.tif", "not an empty folder"), ("3d", "--name"), ("raster-info", "own")]
    {
        space.geowarrant(&["plugin", "new", folder, "--kind", "tool"]).fails(hint);
    }
    space.geowarrant(&["plugin", "build"]).fails("no Cargo.toml");
    space.geowarrant(&["plugin", "test"]).fails("[[case]]");
    assert_eq!(space.visible_files(), before);
}

#[test]
fn the_rust_examples_pass_their_cases() {
    let space = Space::new();
    for name in ["tpi", "vertical_reference"] {
        let folder = copy_of(&space, &format!("sdk/examples/{name}"));
        assert_contains(&run_cases(&space, &folder, &format!("example-{name}")).ok(), "3 passed, 0 failed");
    }
}

#[test]
fn the_vector_template_makes_its_shapes_from_coordinates() {
    let space = Space::new();
    space.geowarrant(&["plugin", "new", "boxes", "--kind", "vector-tool"]).ok();
    assert_contains(&String::from_utf8(space.read("boxes/src/lib.rs")).unwrap(), r#"NAME: &str = "boxes""#);
    let folder = copy_of(&space, "sdk/templates/vector_tool");
    assert_contains(&run_cases(&space, &folder, "template-vector_tool").ok(), "1 passed, 0 failed");
    // More than one batch, so that several workers share them.
    let line = |n: u32| (format!("LINESTRING ({n} 0,{} 4)", n + 10), json!({"n": n}));
    space.write("lines.geojson", layer_of(32633, &Vec::from_iter((0..5000).map(line))));
    space.plugin("boxes.wasm", component("template-vector_tool"));
    space.serve_plugins().call("padded_boxes", &io("lines.geojson", "boxes.shp", json!({"padding": 0.1}))).ok();
    for (n, feature) in (0..).zip(ogr_features(&space, "boxes.shp")) {
        assert_eq!(
            (&feature["properties"]["n"], &feature["geometry"]["coordinates"][0][0]),
            (&json!(n), &json!([f64::from(n - 1), -1.0]))
        );
    }
}

#[test]
fn the_python_example_passes_its_cases() {
    let space = Space::new();
    copy_of(&space, "sdk/examples/gaps");
    let (_, script) = blocks("Other languages").into_iter().find(|(language, _)| language == "sh").unwrap();
    // Its code differs with every build, and would only fill the shared cache.
    let script = format!("export GEOWARRANT_CACHE_DIR=$PWD/cache; cd gaps\n{script}");
    assert_contains(&shell(&space, &script).ok(), "3 passed, 0 failed");
}

#[test]
fn a_case_fails_on_each_thing_that_it_expects_wrongly() {
    let space = Space::new();
    let folder = copy_of(&space, "sdk/examples/tpi");
    let cases = folder.join("tests/cases.toml");
    let data = std::fs::read_to_string(&cases).unwrap().split("[[case]]").next().unwrap().to_owned();
    let tpi = "tool = 'tpi'\narguments = { uri = 'dem.tif', output = 'o.tif', radius = 1 }";
    let convert = "tool = 'vector_convert'\narguments = { uri = 'a.geojson', output = 'b.gpkg' }
        files.'a.geojson' = { crs = 'EPSG:4326', features = [{ geometry = 'POINT (9 47)', name = 'Well' }] }";
    let wrong = [
        (tpi, "asks = false", "asks: expected false, found true"),
        (tpi, "hazards = ['window']", r#"hazards: expected ["window"], found []"#),
        (tpi, "warnings = ['odd']", "warnings: expected"),
        (tpi, "says = '31 m'", "is in none of"),
        (tpi, "error = 'no_data'", "should have failed with no_data"),
        (tpi, "result.max = 8.001", "result.max: expected 8.001, found 8"),
        (tpi, "result.most = 8", "result has no most"),
        (tpi, "cells.'o.tif' = [[0, 0, 0], [0, nan, 0], [0, 0, 0]]", "o.tif[1][1]: expected null, found 8"),
        (tpi, "cells.'other.tif' = [[0]]", "other.tif: expected"),
        (convert, "rows.'b.gpkg' = [{ name = 'Spring' }]", r#"b.gpkg[0].name: expected "Spring", found "Well""#),
        ("tool = 'tpi'", "asks = false", "failed with invalid_argument"),
        ("tool = 'tpi'\nfiles.'a.tif'.cells = [[1], [1, 2]]", "asks = false", "same number of cells"),
    ];
    let case = |(call, expect, _): &(&str, &str, &str)| format!("[[case]]\nname = 'wrong'\n{call}\nexpect.{expect}\n");
    std::fs::write(&cases, data.clone() + &wrong.iter().map(case).collect::<String>()).unwrap();
    let printed = run_cases(&space, &folder, "example-tpi").fails("0 passed, 12 failed");
    wrong.iter().for_each(|(.., hint)| assert_contains(&printed, hint));

    std::fs::write(&cases, data + &case(&(tpi, "hazard = []", ""))).unwrap();
    run_cases(&space, &folder, "example-tpi").fails("unknown field `hazard`");
}

#[test]
fn every_guarantee_names_a_test_that_exists() {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let files = ["tests/e2e", "host/workspace/src"]
        .into_iter()
        .flat_map(|folder| repository().join(folder).read_dir().unwrap());
    let tests: String = files.map(|file| read(file.unwrap().path())).collect();
    let manual = read(repository().join("docs/security.md"));
    let rows: Vec<_> = manual.lines().filter(|row| row.contains("| Yes") || row.contains("| No")).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let names: Vec<_> = row.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        assert!(!names.is_empty(), "{row}");
        names.iter().for_each(|name| assert!(tests.contains(&format!("fn {name}()")), "there is no test {name}"));
    }
}
