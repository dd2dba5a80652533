//! The host's crates keep to the rules in docs/architecture.md.

use std::process::Command;

use crate::support::*;

/// The crates that end up in it.
fn dependencies(package: &str) -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["tree", "--frozen", "--edges", "normal", "--prefix", "none", "--package", package]);
    succeed(cargo.current_dir(repository())).lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn the_front_knows_no_gdal_and_the_engine_no_network() {
    for (package, known, unknown) in [
        ("geowarrant-front", "rmcp", ["gdal-sys", "geos-sys", "geowarrant-bundle"]),
        ("geowarrant-engine", "gdal-sys", ["rmcp", "reqwest", "geowarrant-bundle"]),
    ] {
        let crates = dependencies(package);
        assert!(crates.iter().any(|name| name == known), "{crates:?}");
        assert_eq!(crates.iter().find(|name| unknown.contains(&name.as_str())), None, "in {package}");
    }
}

/// A remedy may mention one. Names of one word are left out, since `jobs` and `format` mean other things too.
#[test]
fn only_the_command_line_knows_a_tool_or_domain_by_name() {
    let folder = repository().join("plugins");
    let mut names = Vec::new();
    for file in files_under(&folder, "").iter().filter(|file| file.ends_with("/manifest.json")) {
        let manifest: Value = serde_json::from_slice(&std::fs::read(folder.join(file)).unwrap()).unwrap();
        let offered = ["tools", "domains"].iter().filter_map(|kind| manifest[kind].as_array()).flatten();
        names.extend(offered.map(|one| one["name"].to_string()).filter(|name| name.contains('_')));
    }
    assert!(!names.is_empty(), "the manifests were not found");
    let folder = repository().join("host");
    let sources =
        files_under(&folder, "").into_iter().filter(|file| file.ends_with(".rs") && !file.starts_with("cli/"));
    for file in sources {
        let text = std::fs::read_to_string(folder.join(&file)).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = String::from_iter(lines.filter(|line| !line.trim_start().starts_with("//")));
        assert_eq!(names.iter().find(|name| code.contains(*name)), None, "in {file}");
    }
}
