//! The two promises: what a release offered still works, and what it stored still opens.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use wit_parser::{ManglingAndAbi, Resolve};

use crate::support::*;

fn releases() -> Vec<PathBuf> {
    let entries = repository().join("tests/releases").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found = Vec::from_iter(entries.filter(|folder| folder.join("wit").is_dir()));
    assert!(!found.is_empty());
    found
}

/// Each release's workspace, in a place of its own.
fn stored() -> impl Iterator<Item = Space> {
    releases().into_iter().map(|release| {
        let space = Space::new();
        succeed(Command::new("cp").arg("-R").arg(release.join("workspace/.")).arg(space.path("")));
        space
    })
}

#[test]
fn the_tool_list_equals_its_snapshots() {
    let list = |more: &[&str]| -> Vec<Value> {
        serde_json::from_str(
            &Space::new().geowarrant(&[&["tools", "--json", "--config", &every_tool()], more].concat()).ok(),
        )
        .unwrap()
    };
    let mut listed = list(&["--toolsets", "all"]);
    listed.extend(list(&[]).into_iter().filter(|tool| tool["name"] == "call_tool"));
    let folder = repository().join("tests/snapshots");
    for tool in &listed {
        let (file, text) = (folder.join(format!("{}.json", tool["name"].as_str().unwrap())), format!("{tool:#}\n"));
        if std::env::var_os("GEOWARRANT_BLESS").is_some() {
            std::fs::write(&file, &text).unwrap();
        }
        assert!(std::fs::read_to_string(&file).ok() == Some(text), "{file:?} is out of date; run ./x generate");
    }
    assert_eq!(folder.read_dir().unwrap().count(), listed.len(), "a tool has gone");
}

#[test]
fn nothing_that_was_offered_has_gone_and_nothing_more_is_needed() {
    let script = repository().join("tests/releases/surface.py");
    let today = succeed(python().arg(script).arg(env!("CARGO_BIN_EXE_geowarrant")));
    let today = BTreeSet::from_iter(today.lines());
    for release in releases() {
        let then = std::fs::read_to_string(release.join("surface.txt")).unwrap();
        let then = BTreeSet::from_iter(then.lines());
        assert_eq!(Vec::from_iter(then.difference(&today).filter(|line| !line.contains(" needs "))), [&""; 0]);
        // A new optional object may need members of its own.
        let binds_old_callers = |(subject, place): &(&str, &str)| match place.rsplit_once('.') {
            Some((parent, _)) => then.contains(format!("{subject} takes {parent}: object").as_str()),
            None => then.contains(subject),
        };
        let needed = today.difference(&then).filter_map(|line| line.split_once(" needs "));
        assert_eq!(Vec::from_iter(needed.filter(binds_old_callers)), []);
    }
}

#[test]
fn every_function_of_a_released_wit_still_links() {
    for release in releases() {
        let mut resolve = Resolve::new();
        let (package, _) = resolve.push_dir(release.join("wit")).unwrap();
        let world = resolve.select_world(&[package], Some("plugin")).unwrap();
        let mut module = wit_component::dummy_module(&resolve, world, ManglingAndAbi::Standard32);
        wit_component::embed_component_metadata(&mut module, &resolve, world, Default::default()).unwrap();
        let wasm = wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
        let names = resolve.worlds[world].imports.values().filter_map(|import| match import {
            wit_parser::WorldItem::Interface { id, .. } => resolve.interfaces[*id].name.clone(),
            _ => None,
        });
        let capabilities = Vec::from_iter(names.filter(|name| name != "types" && name != "call"));
        let space = Space::new();
        space.configure(format!("version = 1\n[plugins.veteran]\ncapabilities = {capabilities:?}\n"));
        let file =
            space.plugin("veteran", with_manifest(wasm, "veteran", |own| own["capabilities"] = json!(capabilities)));
        assert_contains(&space.geowarrant(&["plugin", "check", &file]).ok(), "provenance");
    }
}

#[test]
fn a_plugin_of_the_first_release_still_runs() {
    let space = Space::new();
    space.plugin("veteran", with_manifest(component("guest-veteran"), "veteran", |_| ()));
    Grid::new((3, 2), "EPSG:32632", (5e5, 52e5), 10.0)
        .write(&space, "steps.tif", |column, row| (column + 3 * row) as f32);
    let (mut server, call) = (space.serve_plugins(), json!({"uri": "steps.tif", "output": "pits.tif"}));
    assert_eq!(server.call("negate", &call).finding("loses_sign")["message"], "It lies in EPSG:32632.");
    assert_eq!(codes(&server.justified("negate", &call).ok()["warnings"]), ["upside_down"]);
    assert_eq!(space.run("gdallocationinfo -valonly pits.tif 2 1"), "-5\n");
    assert_eq!(server.read("veteran://ridge")["echo"], "ridge");
    let asked =
        json!({"ref": {"type": "ref/resource", "uri": "veteran://{word}"}, "argument": {"name": "word", "value": "r"}});
    assert_eq!(server.request("completion/complete", asked)["result"]["completion"]["values"], json!(["ridge"]));
}

#[test]
fn stored_reasons_still_answer_their_decisions() {
    for space in stored() {
        let mut server = space.serve();
        let listed = server.provenance("justifications", json!({})).ok();
        assert_eq!(column(&listed["stored"], "hit_count"), json!([1, 0, 0]));
        for uri in ["dem.tif", "landcover.tif"] {
            let used = server.call("raster_reproject", &warp(uri, "EPSG:32632", "cubic")).ok();
            assert_eq!(column(&used["justifications"], "reused"), json!([true, true]));
        }
        let id = space.files(".preflight/decisions")[0].replace(".preflight/decisions/", "").replace(".json", "");
        let answer =
            json!({"decision_id": id, "domain": "crs_datum", "justification": reason("crs_datum", "EPSG:3035")});
        server.call("store_justification", &answer).ok();
        server.call("vector_reproject", &io("sites.geojson", "sites.gpkg", json!({"dst_crs": "EPSG:3035"}))).ok();
    }
}

#[test]
fn stored_provenance_and_workflows_still_open() {
    for space in stored() {
        let mut server = space.serve();
        let steps = server.provenance("lineage", json!({"uri": "slope.tif"})).ok()["steps"].take();
        assert_eq!(column(&steps, "tool"), json!(["raster_reproject", "raster_terrain"]));
        assert_eq!(steps[0]["decisions"][0]["justification"]["intent"], "Compare with a survey");
        assert_eq!(column(&steps[1]["inputs"], "state"), json!(["unchanged"]));

        std::fs::remove_dir_all(space.path(".preflight/provenance")).unwrap();
        let embedded = server.provenance("lineage", json!({"uri": "slope.tif"})).ok()["embedded"].to_string();
        assert_contains(&embedded, "raster_terrain");
        let replayed = server.provenance("replay", json!({"workflow": "workflow.json", "overwrite": true})).ok();
        assert_eq!(column(&replayed["replayed"], "status"), json!(["ran", "ran"]));
    }
}

#[test]
fn stored_jobs_maps_handles_and_the_trash_still_open() {
    for space in stored() {
        let handle = space.files(".preflight/queries").remove(0);
        let mut record: Value = serde_json::from_slice(&space.read(&handle)).unwrap();
        // It has long expired.
        record["expires_at"] = json!("2999-01-01T00:00:00Z");
        space.write(&handle, record.to_string());
        let mut server = space.serve();
        let uri = format!("query://result/{}", record["id"].as_str().unwrap());
        assert_eq!(server.call("vector_info", &json!({"uri": uri})).ok()["feature_count"], 3);

        let jobs = server.call("jobs", &json!({"action": "list"})).ok()["jobs"].take();
        assert_eq!(column(&jobs, "state"), json!(["completed", "completed"]));
        for job in jobs.as_array().unwrap() {
            let ended = server.call("jobs", &json!({"action": "result", "job_id": job["job_id"]})).ok();
            match job["total"].as_u64() {
                Some(_) => assert_eq!(column(&ended["report"], "item"), json!(["dem.tif", "utm.tif"])),
                None => assert_eq!(ended["result"]["width"], 32),
            }
        }
        let drawn = server.call("map", &json!({"action": "view", "map": "valley"})).ok();
        assert_eq!(column(&drawn["legends"], "name"), json!(["Steepness"]));
        server.call("workspace_manage", &json!({"action": "restore", "uri": "blurred.tif"})).ok();
        assert_eq!(space.gdalinfo("blurred.tif")["stac"]["proj:epsg"], 32632);
    }
}

#[test]
fn a_stored_session_keeps_its_variables_and_its_history() {
    for space in stored() {
        let mut server = space.serve();
        assert_contains(&server.read("session://notes").to_string(), "def doubled");
        assert_eq!(server.run_code("notes", "doubled()").ok()["value"], 64);
    }
}

#[test]
fn a_stated_quantity_and_a_model_still_open() {
    // Release 0.1 had neither.
    let spaces = Vec::from_iter(stored().filter(|space| space.path("belts.json").exists()));
    assert_eq!(spaces.len(), releases().len() - 1);
    for space in spaces {
        let mut server = space.serve();
        let rain = server.call("vector_info", &json!({"uri": "gauges.geojson"})).ok()["quantities"]["rain_mm"].take();
        assert_eq!((&rain["unit"], &rain["evidence"]), (&json!("mm/yr"), &json!("stated")));
        server.call("raster_learn", &io("dem.tif", "again.tif", json!({"model": "belts.json"}))).ok();
        assert_eq!(space.cells("again.tif").differences_from(&space.cells("belts.tif")), 0);
    }
}

#[test]
fn a_stored_configuration_still_opens() {
    for release in releases() {
        let file = release.join("geowarrant.toml");
        assert_contains(
            &Space::new().geowarrant(&["tenant", "list", "--config", file.to_str().unwrap()]).ok(),
            "surveys",
        );
    }
}
