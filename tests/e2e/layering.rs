//! The host's sources keep to the rules in docs/architecture.md.

use std::path::Path;

use crate::support::*;

/// How code begins to name a library, and the only folder that may.
const KEEPERS: &[(&str, &str)] = &[
    ("rmcp::", "mcp/"),
    ("gdal::", "geo/"),
    ("gdal_sys", "geo/"),
    ("geos::", "geo/"),
    // PROJ is linked through GDAL, and its functions are declared by hand.
    ("extern \"C\" {", "geo/"),
    ("temporalio_", "supervisor/cluster/"),
    ("reqwest::", "net/"),
];

/// Each file in a folder of `host/src`, with its code: no comment lines and no unit tests.
fn sources() -> Vec<(String, String)> {
    let folder = repository().join("host/src");
    let read = |name: String| {
        let text = std::fs::read_to_string(folder.join(&name)).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        (name, Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n"))
    };
    let all = Vec::from_iter(
        files_under(&folder, "").into_iter().filter(|name| name.contains('/') && name.ends_with(".rs")).map(read),
    );
    assert!(all.iter().any(|(name, _)| name == "dispatch/mod.rs"), "the sources were not found");
    all
}

/// From the top of the code map down.
fn layers() -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| *line != "| Module | Job |").take_while(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

/// The first name of each path that starts at the crate's root.
fn modules_named(file: &str, code: &str) -> Vec<String> {
    let depth = file.trim_end_matches("/mod.rs").split('/').count();
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let first_name = |path: &str| path.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let branches = |rest: &str| -> Vec<String> {
        let Some(group) = rest.strip_prefix('{') else { return vec![first_name(rest)] };
        let mut nesting = 0;
        let ends_branch = |c| {
            nesting += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && nesting == 0
        };
        group.split(';').next().unwrap().split(ends_branch).map(first_name).collect()
    };
    code.split("crate::").skip(1).flat_map(branches).collect()
}

#[test]
fn imports_run_down_the_code_map() {
    let layers = layers();
    for (file, code) in sources() {
        let own = layers.iter().position(|layer| Path::new(&file).starts_with(layer));
        let above = &layers[..own.unwrap_or_else(|| panic!("{file} is in no module of the code map"))];
        for module in modules_named(&file, &code) {
            assert!(!above.contains(&module), "{file} uses {module}, which lies above it");
        }
    }
}

#[test]
fn an_import_is_seen_however_it_is_spelled() {
    let code = "use crate::{net::{a, b}, store};\nuse super::super::geo::Crs;\nuse super::own;\ncrate::mcp::serve()";
    assert_eq!(modules_named("sync/threads.rs", code), ["net", "store", "geo", "mcp"]);
}

#[test]
fn each_library_is_known_to_one_module() {
    for (file, code) in sources() {
        for (library, keeper) in KEEPERS {
            assert!(file.starts_with(keeper) || !code.contains(library), "{file} has {library}, which is for {keeper}");
        }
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
    for (file, code) in sources().into_iter().filter(|(file, _)| !file.starts_with("cli/")) {
        assert_eq!(names.iter().find(|name| code.contains(*name)), None, "in {file}");
    }
}
