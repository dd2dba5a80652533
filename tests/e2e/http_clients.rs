//! The official clients and the conformance suite, over HTTP.

use std::process::Command;

use sha2::{Digest, Sha256};

use crate::support::*;

/// As `./x test` sets it up.
fn node() -> Command {
    let (tools, mut node) = (repository().join("target/tools"), Command::new("node"));
    let usual = std::env::var_os("PATH").unwrap();
    node.env(
        "PATH",
        std::env::join_paths([tools.join("node/bin")].into_iter().chain(std::env::split_paths(&usual))).unwrap(),
    );
    node.env("NODE_PATH", tools.join("npm/node_modules"));
    node
}

#[test]
fn the_official_clients_complete_the_main_job_over_tls() {
    let space = Space::new();
    space.oracle("issuer", &["{}"]);
    space.configure(
        "[http]\ntls_certificate = '../../workspace/certificate.pem'\ntls_key = '../../workspace/key.pem'\n",
    );
    space.add_tenant("first");
    let (site, certificate) = (space.serve_http(&[]), space.path("certificate.pem"));
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        for (mut client, language) in [(python(), "py"), (node(), "cjs")] {
            let name = format!("{language}-{mode}");
            client
                .arg(repository().join(format!("tests/client/remote.{language}")))
                .env("NODE_EXTRA_CA_CERTS", &certificate);
            client.args([mode, &site.base.replace("http", "https"), &space.add_tenant(&name)]).arg(&certificate);
            let seen: Value = serde_json::from_str(&succeed(&mut client)).unwrap();
            let sha256 =
                hex::encode(Sha256::digest(std::fs::read(space.folder_of(&name).join("dem_utm.tif")).unwrap()));
            assert_eq!(
                seen,
                json!({"revision": revision, "refusal": "justification_required", "job": "completed", "sha256": sha256})
            );
        }
    }
    space.geowarrant(&["tenant", "add", "alice", "--workspace", "."]).fails("certificate.pem, which is the operator's");
}

#[test]
fn the_conformance_suite_passes_every_scenario_that_needs_no_fixture() {
    let space = Space::new();
    let site = space.serve_http(&[]);
    let both =
        ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection", "server-sse-multiple-streams"];
    for (revision, own) in [
        ("2025-11-25", &["server-initialize", "ping", "server-session-lifecycle"][..]),
        ("2026-07-28", &["caching", "http-header-validation", "sep-2164-resource-not-found", "server-stateless"]),
    ] {
        for scenario in both.iter().chain(own) {
            let mut suite = node();
            suite
                .arg(repository().join("target/tools/npm/node_modules/.bin/conformance"))
                .current_dir(space.outside(""));
            suite.args([
                "server",
                "--url",
                &format!("{}/mcp", site.base),
                "--scenario",
                scenario,
                "--spec-version",
                revision,
            ]);
            let failures = if *scenario == "server-stateless" { 2 } else { 0 };
            if failures > 0 {
                suite.arg("--expected-failures").arg(repository().join("tests/client/conformance_baseline.yml"));
            }
            let printed = Ran::of(&mut suite).ok();
            assert_contains(&printed, &format!(", {failures} failed"));
            assert!(!printed.contains("Passed: 0/"), "{printed}");
        }
    }
}
