//! Exports, and running them again: workflows, scripts and notebooks.

use crate::support::*;

const STUDY: &str = "
def why(domain, method):
    choice = {'method': method, 'rationale': 'It suits heights in this basin', 'tradeoffs': 'Some detail is lost'}
    return {'domain': domain, 'intent': 'Find how steep the basin is', 'choice': choice, 'confidence': 'high'}

raster_reproject(uri='dem.tif', output='utm.tif', dst_crs=crs, resampling='bilinear',
                 justifications=[why('crs_datum', crs), why('resampling', 'bilinear')])
raster_terrain(uri='utm.tif', product='slope', output='slope.tif')
basin = hydro_watershed(uri='utm.tif', conditioning='fill', outlets=[outlet], outlets_crs='EPSG:4326', snap_distance=300,
                        output='basin.gpkg', justifications=[why('hydrology', 'fill')])
zones = zonal_stats(uri='slope.tif', zones='basin.gpkg', stats=['mean'], output='steepness.gpkg',
                    justifications=[why('aggregation', 'mean')])
render(uri='slope.tif', layers=[{'uri': 'steepness.gpkg'}], output='map.png')
print(basin['watersheds'][0]['cell_count'])";

fn replay(space: &Space, flow: &std::path::Path, flags: &[&str]) -> Value {
    let output = space.command().arg("replay").arg(flow).arg("--json").args(flags).output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), result["error"].is_null(), "{result}");
    result
}

fn verdicts(result: &Value) -> Vec<String> {
    let steps = result["replayed"].as_array().unwrap_or_else(|| panic!("{result}"));
    steps.iter().map(|step| format!("{} {}", step["status"].as_str().unwrap(), step["identical"])).collect()
}

fn study_is_repeated(dem: &[u8], setting: &str) {
    let spaces = [(); 4].map(|()| Space::new());
    for space in &spaces {
        space.files("").iter().for_each(|name| std::fs::remove_file(space.path(name)).unwrap());
        space.write("dem.tif", dem);
    }
    let [first, replayed, scripted, notebook] = &spaces;
    let mut server = first.serve();
    let reply = server.run_code("study", &format!("{setting}{STUDY}"));
    assert_eq!(reply.0["content"][1]["type"], "image", "{}", reply.text());
    let cells = reply.ok()["stdout"].take();
    assert!(cells.as_str().unwrap().trim().parse::<u32>().unwrap() > 1000, "{cells}");
    for output in ["flow.json", "flow.py", "flow.ipynb"] {
        server.provenance("export", json!({"session": "study", "output": output})).ok();
    }

    let flow = first.path("flow.json");
    assert_eq!(verdicts(&replay(replayed, &flow, &[])), ["ran true"; 5]);
    assert_eq!(verdicts(&replay(replayed, &flow, &[])), ["skipped true"; 5]);
    assert_eq!(replayed.files(".preflight/justifications"), [""; 0]);
    assert_eq!(succeed(scripted.python().arg(first.path("flow.py"))), cells);
    succeed(notebook.python().arg(repository().join("tests/oracles/notebook.py")).arg(first.path("flow.ipynb")));
    for other in [replayed, scripted, notebook] {
        assert!(["slope.tif", "map.png"].iter().all(|name| other.read(name) == first.read(name)));
        assert_eq!(ogr_features(other, "steepness.gpkg"), ogr_features(first, "steepness.gpkg"));
    }
}

#[test]
fn a_study_in_one_call_is_repeated_by_its_workflow_script_and_notebook() {
    study_is_repeated(&Space::new().read("dem.tif"), "crs, outlet = 'EPSG:32632', [10.42, 46.831]");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn so_is_one_of_a_real_dem() {
    study_is_repeated(
        &std::fs::read(real("raster/texas_dem.tif")).unwrap(),
        "crs, outlet = 'EPSG:32614', [-97.294, 32.737]",
    );
}

/// Warps the DEM and takes its slope, and gives the workflow's path.
fn exported(space: &Space) -> std::path::PathBuf {
    let mut server = space.serve();
    server.justified("raster_reproject", &warp("dem.tif", "EPSG:32632", "bilinear")).ok();
    server.call("raster_terrain", &io("out.tif", "slope.tif", json!({"product": "slope"}))).ok();
    server.provenance("export", json!({"uri": "slope.tif", "output": "flow.json"})).ok();
    space.path("flow.json")
}

#[test]
fn only_the_steps_after_a_change_run_again() {
    let space = Space::new();
    let flow = exported(&space);
    assert_eq!(verdicts(&replay(&space, &flow, &[])), ["skipped true"; 2]);
    assert_eq!(verdicts(&replay(&space, &flow, &["--set", "product=aspect"])), ["skipped true", "ran false"]);
    assert_eq!(replay(&space, &flow, &[])["error"]["code"], "output_exists", "the aspect is not this workflow's");
    assert_eq!(verdicts(&replay(&space, &flow, &["--overwrite"])), ["skipped true", "ran true"]);
    assert_eq!(verdicts(&replay(&space, &flow, &["--set", "2.output=steep.tif"])), ["skipped true", "ran true"]);
    assert!(space.path("steep.tif").exists());

    // The same cells in other bytes, then other cells.
    space.write("first.tif", space.read("dem.tif"));
    space.run("gdal_translate -q -co COMPRESS=LZW first.tif dem.tif");
    assert_eq!(verdicts(&replay(&space, &flow, &[])), ["ran true", "skipped true"]);
    space.run("gdal_translate -q -scale 0 1 0 2 first.tif dem.tif");
    let result = replay(&space, &flow, &[]);
    assert_eq!(verdicts(&result), ["ran false"; 2]);
    warning(&result, "results_differ");

    for record in space.files(".preflight/provenance") {
        let mut stored: Value = serde_json::from_slice(&space.read(&record)).unwrap();
        if stored["tool"] == "raster_terrain" {
            stored["plugin"]["digest"] = "another".into();
        }
        space.write(&record, stored.to_string());
    }
    assert_eq!(verdicts(&replay(&space, &flow, &[])), ["skipped false", "ran false"]);
}

#[test]
fn a_new_hazard_stops_a_replay_until_it_is_answered() {
    let (first, space) = (Space::new(), Space::new());
    let (flow, set) = (exported(&first), ["--set", "dem.tif=landcover.tif"]);
    let error = replay(&space, &flow, &set)["error"].take();
    assert_eq!(error["code"], "justification_required");
    assert_contains(error["message"].as_str().unwrap(), "stopped at step 1");
    assert!(codes(&error["decisions"][0]["findings"]).contains(&"interpolates_classes"));
    assert!(!space.path("out.tif").exists());

    let accepted = with(&reason("resampling", "bilinear"), json!({"acknowledged": ["interpolates_classes"]}));
    let answer = json!({"domain": "resampling", "decision_id": error["decisions"][0]["id"], "justification": accepted});
    space.serve().call("store_justification", &answer).ok();
    replay(&space, &flow, &set);
    assert!(space.path("out.tif").exists());
}

#[test]
fn an_accepted_hazard_holds_for_the_same_data_only() {
    let first = Space::new();
    let mut server = first.serve();
    server.call("raster_reproject", &reckless_warp()).ok();
    for output in ["flow.json", "flow.py"] {
        server.provenance("export", json!({"uri": "out.tif", "output": output})).ok();
    }
    assert_eq!(verdicts(&replay(&Space::new(), &first.path("flow.json"), &[])), ["ran true"]);
    succeed(Space::new().python().arg(first.path("flow.py")));

    let other = Space::new();
    other.write("whole.tif", other.read("landcover.tif"));
    other.run("gdal_translate -q -srcwin 0 0 100 100 whole.tif landcover.tif");
    assert_eq!(replay(&other, &first.path("flow.json"), &[])["error"]["code"], "justification_required");
    Ran::of(other.python().arg(first.path("flow.py"))).fails("interpolates_classes is not acknowledged");
    assert!(!other.path("out.tif").exists());
}

#[test]
fn a_replay_loses_no_file_and_says_what_is_wrong_with_its_request() {
    let (first, space) = (Space::new(), Space::new());
    let flow = exported(&first);
    let fails = |flags: &[&str], hint| Ran::of(space.command().arg("replay").arg(&flow).args(flags)).fails(hint);
    fails(&["--set", "dem.tif=absent.tif"], "Step 1 needs absent.tif");
    fails(&["--set", "colour=red"], "nothing called \"colour\"");
    fails(&["--set", "uri=dem.tif"], "different values in different steps");
    fails(&["--set", "9.uri=dem.tif"], "no step 9");
    fails(&["--set", "dem.tif"], "NAME=VALUE");
    assert!(!space.path("out.tif").exists());

    space.write("slope.tif", space.read("landcover.tif"));
    fails(&[], "stopped at step 2");
    assert_eq!(space.read("slope.tif"), space.read("landcover.tif"));
    assert_eq!(verdicts(&replay(&space, &flow, &["--overwrite"])), ["skipped true", "ran true"]);

    let sound: Value = serde_json::from_slice(&first.read("flow.json")).unwrap();
    let deleting =
        json!({"steps": [{"tool": "workspace_manage", "arguments": {"action": "delete", "uri": "dem.tif"}}]});
    let mut server = space.serve();
    for (change, code) in [
        (json!({"version": 2}), "unsupported_format"),
        (json!({"format": "x"}), "invalid_argument"),
        (deleting, "invalid_argument"),
    ] {
        server.provenance("replay", json!({"workflow": with(&sound, change)})).fails(code);
    }
    // As Windows editors save it.
    space.write("saved.json", format!("\u{feff}{sound:#}").replace('\n', "\r\n"));
    assert_eq!(verdicts(&server.provenance("replay", json!({"workflow": "saved.json"})).ok()), ["skipped true"; 2]);
    assert_eq!(verdicts(&replay(&space, &space.path("saved.json"), &[])), ["skipped true"; 2]);
}

#[test]
fn a_script_holds_the_part_of_failed_code_that_ran() {
    let space = Space::new();
    let mut server = space.serve();
    let failing = "name = 'a.tif'\nraster_convert(uri='dem.tif', output=name)\nfor n in [1, 2, 0]:\n    raster_calc(inputs={'a': {'uri': name}}, expression=f'a * {4 // n}', output='b1.tif', overwrite=True)";
    server.run_code("s", failing).fails("code_failed");
    server.run_code("s", "not python at all").fails("code_failed");
    // Its reason was given outside the session, and it writes nothing.
    let zonal = json!({"uri": "dem.tif", "zones": "sample://districts.geojson", "stats": ["mean"]});
    server.justified("zonal_stats", &zonal).ok();
    let code = format!(
        "import json\nprint(raster_stats(uri='b1.tif')['band_stats'][0]['max'], name, zonal_stats(**{})['rows'])",
        in_python(&zonal)
    );
    let printed = server.run_code("s", &code).ok()["stdout"].take();
    server.provenance("export", json!({"session": "s", "output": "s.py"})).ok();
    let other = Space::new();
    assert_eq!(succeed(other.python().arg(space.path("s.py"))), printed);
    Ran::of(other.python().arg(space.path("s.py"))).fails("output_exists");
    assert_eq!(succeed(other.python().arg(space.path("s.py")).env("GEOWARRANT_OVERWRITE", "1")), printed);
}

#[test]
fn a_sidecar_or_a_source_of_a_vrt_counts_as_a_change_and_statistics_do_not() {
    let space = Space::new();
    let mut server = space.serve();
    space.write("parts/a.tif", space.read("dem.tif"));
    space.run("gdalbuildvrt -q all.vrt parts/a.tif");
    for (uri, output) in [("dem.tif", "one.tif"), ("all.vrt", "two.tif")] {
        let call = json!({"inputs": {"a": {"uri": uri}}, "expression": "a + 1", "output": output});
        server.run_code("s", &format!("import json\nraster_calc(**{})", in_python(&call))).ok();
    }
    server
        .run_code(
            "s",
            "vector_sql(inputs={'t': {'uri': 'sites.geojson'}}, sql='select count(*) n from t', output='n.csv')",
        )
        .ok();
    server.provenance("export", json!({"session": "s", "output": "flow.json"})).ok();
    let again = || verdicts(&replay(&space, &space.path("flow.json"), &[]));
    ["dem.tif", "one.tif"].iter().for_each(|name| drop(space.run(&format!("gdalinfo -stats -hist {name}"))));
    assert_eq!(again(), ["skipped true"; 3]);

    space.write(
        "dem.tif.aux.xml",
        "<PAMDataset><PAMRasterBand band='1'><Scale>0.1</Scale></PAMRasterBand></PAMDataset>",
    );
    space.run("gdal_translate -q -scale 0 1 0 2 one.tif parts/a.tif");
    space.write("sites.geojson", layer_of(4326, &[("POINT(1 1)", json!({}))]));
    assert_eq!(again(), ["ran false"; 3]);
}

#[test]
fn a_workflow_that_changed_its_own_source_does_not_run_on_its_result() {
    let space = Space::new();
    let mut server = space.serve();
    server.call("raster_calc", &json!({"inputs": {"a": {"uri": "dem.tif"}}, "expression": "a * 2", "output": "dem.tif", "overwrite": true})).ok();
    server.provenance("export", json!({"uri": "dem.tif", "output": "flow.json"})).ok();
    let (doubled, flow) = (space.read("dem.tif"), space.path("flow.json"));
    assert_eq!(replay(&space, &flow, &["--overwrite"])["error"]["code"], "input_changed");
    assert_eq!(space.read("dem.tif"), doubled);
    assert_eq!(verdicts(&replay(&Space::new(), &flow, &["--overwrite"])), ["ran true"]);
}
