//! Outputs arrive whole or not at all, with their provenance.

use std::process::Stdio;

use crate::support::*;

const TOOL: &str = "raster_reproject";

#[test]
fn case_12_an_existing_file_needs_overwrite_even_as_its_own_input() {
    let space = Space::new();
    let mut server = space.serve();
    let original = space.read("dem.tif");
    for output in ["landcover.tif", "dem.tif", "./new/../dem.tif"] {
        std::fs::create_dir_all(space.path("new")).unwrap();
        let arguments = with(&warp("dem.tif", "EPSG:32632", "cubic"), json!({"output": output, "overwrite": false}));
        assert_contains(server.call(TOOL, &arguments).fails("output_exists"), "overwrite: true");
    }
    assert_eq!(space.read("dem.tif"), original);

    server.justified(TOOL, &warp("dem.tif", "EPSG:32632", "cubic")).ok();
    server.call(TOOL, &with(&warp("dem.tif", "EPSG:32632", "cubic"), json!({"output": "dem.tif"}))).ok();
    assert_eq!(Cells::read(space.path("dem.tif"), 1).differences_from(&Cells::read(space.path("out.tif"), 1)), 0);
}

#[test]
fn case_12_a_call_that_fails_leaves_the_old_file_whole() {
    let space = Space::new();
    let (before, original) = (space.visible_files(), space.read("landcover.tif"));
    let arguments =
        json!({"fault": "fail_after_writing", "uri": "dem.tif", "output": "landcover.tif", "overwrite": true});
    space.serve_unruly(&[]).call("misbehave", &arguments).fails("gave_up");
    assert_eq!((space.visible_files(), space.read("landcover.tif")), (before, original));
}

#[test]
fn overwriting_removes_stale_sidecars_and_only_those() {
    let space = Space::new();
    let mut server = space.serve();
    space.run("gdaladdo -q -ro landcover.tif 2");
    space.write("landcover.txt", "notes");
    server.justified(TOOL, &with(&warp("dem.tif", "EPSG:32632", "cubic"), json!({"output": "landcover.tif"}))).ok();
    assert_eq!(space.visible_files(), ["dem.tif", "landcover.tif", "landcover.txt", "sites.geojson"]);

    space.write("orphan.tif.aux.xml", "<PAMDataset><SRS>EPSG:4326</SRS></PAMDataset>");
    let orphan = with(&warp("dem.tif", "EPSG:32632", "cubic"), json!({"output": "orphan.tif", "overwrite": false}));
    assert_contains(server.call(TOOL, &orphan).fails("output_exists"), "orphan.tif.aux.xml");
    space.run("gdal_translate -q -of EHdr dem.tif grid.bil");
    let beside_input = with(&orphan, json!({"uri": "grid.bil", "output": "grid.asc", "overwrite": true}));
    assert_contains(server.call(TOOL, &beside_input).fails("output_exists"), "grid.bil");
    space.run("ogr2ogr roads.shp sites.geojson");
    assert_contains(
        server.call(TOOL, &with(&orphan, json!({"output": "roads.asc", "overwrite": true}))).fails("output_exists"),
        "roads.shp",
    );
}

#[test]
fn missing_folders_are_made_and_odd_names_work() {
    let space = Space::new();
    let mut server = space.serve();
    let name = "résultats/année 1/a'b #%.tif";
    let result = server.justified(TOOL, &with(&warp("dem.tif", "EPSG:32632", "cubic"), json!({"output": name}))).ok();
    assert!(space.path(name).is_file());
    assert_eq!(
        server.call("raster_info", &json!({"uri": result["output"]["uri"]})).ok()["path"],
        json!(space.path(name))
    );
}

#[test]
fn in_a_geopackage_the_unit_is_the_layer() {
    for flags in [&[][..], &["--no-os-sandbox"]] {
        let space = Space::new();
        let mut server = space.serve_with(flags);
        space.run("ogr2ogr -nln kept shared.gpkg sites.geojson");
        let kept = ogr_features(&space, "shared.gpkg kept");
        let arguments = json!({"uri": "sites.geojson", "output": "shared.gpkg", "dst_crs": "EPSG:32632"});
        assert_eq!(server.justified("vector_reproject", &arguments).ok()["output"]["layer"], "shared");
        assert_contains(server.call("vector_reproject", &arguments).fails("output_exists"), "output_layer");
        server.call("vector_reproject", &with(&arguments, json!({"overwrite": true}))).ok();

        let side_by_side: Vec<_> = (0..4)
            .map(|n| server.begin("vector_reproject", &with(&arguments, json!({"output_layer": format!("copy{n}")}))))
            .collect();
        side_by_side.into_iter().for_each(|id| drop(server.reply(id).ok()));
        assert_eq!(space.run("ogrinfo -q shared.gpkg").lines().count(), 6);
        assert_eq!(ogr_features(&space, "shared.gpkg kept"), kept);

        let in_place =
            |n| with(&arguments, json!({"uri": "shared.gpkg", "layer": "kept", "output_layer": format!("own{n}")}));
        let side_by_side = [0, 1].map(|n| server.begin("vector_reproject", &in_place(n)));
        side_by_side.into_iter().for_each(|id| drop(server.reply(id).ok()));
    }
}

#[test]
fn a_geopackage_that_is_open_elsewhere_is_read_whole_or_not_at_all() {
    let space = Space::new();
    space.run("ogr2ogr -nln sites live.gpkg sites.geojson");
    // Ending without closing leaves the change in the log, as it is while an editor has the file open.
    let edit = "import os, sqlite3; db = sqlite3.connect('live.gpkg'); db.execute('pragma journal_mode=wal'); db.execute('delete from sites where fid = 1'); db.commit(); os._exit(0)";
    succeed(python().args(["-c", edit]).current_dir(space.path("")));
    let mut plain = space.serve_with(&["--no-os-sandbox"]);
    plain.call("vector_info", &json!({"uri": "live.gpkg"})).fails("dataset_busy");
    plain
        .call("vector_reproject", &json!({"uri": "sites.geojson", "output": "live.gpkg", "dst_crs": "EPSG:4326"}))
        .fails("dataset_busy");
    if cfg!(target_os = "linux") {
        assert_eq!(space.serve().call("vector_info", &json!({"uri": "live.gpkg"})).ok()["feature_count"], 2);
    }
}

#[test]
fn a_geopackage_is_not_swapped_under_an_editor_that_has_changed_nothing_yet() {
    let space = Space::new();
    space.run("ogr2ogr -nln sites live.gpkg sites.geojson");
    let hold = "import sqlite3; db = sqlite3.connect('live.gpkg'); db.execute('pragma journal_mode=wal'); db.execute('select * from sites').fetchall(); open('ready', 'w'); input()";
    let mut editor = python()
        .args(["-c", hold])
        .current_dir(space.path(""))
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the editor has it open", || space.path("ready").exists());
    let (mut server, arguments) =
        (space.serve(), json!({"uri": "sites.geojson", "output": "live.gpkg", "dst_crs": "EPSG:4326"}));
    server.call("vector_reproject", &arguments).fails("dataset_busy");
    editor.wait().unwrap();
    server.justified("vector_reproject", &arguments).ok();
    assert_eq!(space.run("ogrinfo -q live.gpkg").lines().count(), 2);
}

#[test]
fn a_source_that_changes_behind_a_vrt_stops_the_commit() {
    let space = Space::new();
    space.run("gdalbuildvrt -q mosaic.vrt dem.tif");
    let mut server = space.serve();
    let arguments =
        server.answer(TOOL, &with(&warp("mosaic.vrt", "EPSG:32632", "lanczos"), json!({"width": 3000}))).ok().unwrap();
    let id = server.begin_and_see_progress(TOOL, &arguments);
    server.signal_host("STOP");
    space.write("dem.tif", space.read("dem.tif"));
    server.signal_host("CONT");
    assert_contains(server.reply(id).fails("input_changed"), "dem.tif");
    assert!(!space.path("out.tif").exists());
}

#[test]
fn of_two_servers_racing_for_one_output_only_one_wins() {
    let space = Space::new();
    let mut servers = [space.serve(), space.serve()];
    servers[0].justified(TOOL, &warp("dem.tif", "EPSG:32632", "cubic")).ok();
    let race =
        with(&warp("dem.tif", "EPSG:32632", "cubic"), json!({"output": "race.tif", "overwrite": false, "width": 1200}));
    let ids = [servers[0].begin(TOOL, &race), servers[1].begin(TOOL, &race)];
    let mut outcomes = [0, 1].map(|index| servers[index].reply(ids[index]).details()["code"].to_string());
    outcomes.sort();
    assert_eq!(outcomes, ["\"output_exists\"", "null"]);
}

#[test]
fn the_next_host_finishes_a_journal_and_sweeps_the_rest() {
    let space = Space::new();
    // A host that died between two moves, and one that died while writing.
    space.write("pair.dbf", "new, already moved");
    space.write("pair.shp", "old");
    space.write("pair.qix", "stale");
    space.write(".preflight/staging/1/files/pair.shp", "new");
    let moves = ["dbf", "shp"]
        .map(|extension| [format!(".preflight/staging/1/files/pair.{extension}"), format!("pair.{extension}")]);
    space.write(
        ".preflight/staging/1/journal.json",
        json!({"version": 1, "moves": moves, "removals": ["pair.qix"]}).to_string(),
    );
    space.write(".preflight/staging/2/files/half.tif", "half");
    space.serve().stats("dem.tif");
    assert_eq!(space.read("pair.shp"), b"new");
    assert_eq!(
        space.visible_files(),
        ["dem.tif", "landcover.tif", "landcover.tif.aux.xml", "pair.dbf", "pair.shp", "sites.geojson"]
    );
}

#[test]
fn provenance_records_how_an_output_was_made() {
    let space = Space::new();
    space.serve().justified(TOOL, &warp("landcover.tif", "EPSG:32632", "mode")).ok();
    let [name] = &space.files(".preflight/provenance")[..] else { panic!("one record") };
    let record: Value = serde_json::from_slice(&space.read(name)).unwrap();
    let sha256 = |path: std::path::PathBuf| {
        succeed(
            python()
                .args([
                    "-c",
                    "import hashlib, sys; print(hashlib.sha256(open(sys.argv[1], 'rb').read()).hexdigest(), end='')",
                ])
                .arg(path),
        )
    };
    let described = |name: &str| json!({"name": name, "size": space.read(name).len(), "digest": format!("sha256:{}", sha256(space.path(name)))});
    assert_eq!(
        record["inputs"],
        json!([{"name": "landcover.tif", "files": [described("landcover.tif"), described("landcover.tif.aux.xml")]}])
    );
    assert_eq!(record["output"]["files"][0], described("out.tif"));
    assert_eq!(record["plugin"]["digest"], sha256(component_file("tool-reproject")));
    assert_eq!(
        (&record["version"], &record["tool"], &record["arguments"]),
        (&json!(1), &json!(TOOL), &warp("landcover.tif", "EPSG:32632", "mode"))
    );
    assert_eq!(record["decisions"][1]["answer"]["justification"]["choice"], reason("", "mode")["choice"]);
    assert_eq!(record["libraries"]["gdal"], gdal::version::VersionInfo::release_name());
    assert!(!record.to_string().contains(space.path("").to_str().unwrap()));
}

fn fills_the_disk(space: &Space, mut server: Server) {
    let points: Vec<_> =
        (0..30_000).map(|n| json!({"type": "Point", "coordinates": [10.0 + f64::from(n) * 1e-5, 47.0]})).collect();
    std::fs::write(space.outside("many.geojson"), feature_collection(4326, &points)).unwrap();
    std::fs::copy(space.path("dem.tif"), space.outside("dem.tif")).unwrap();
    let small = with(&warp("", "EPSG:32632", "cubic"), json!({"uri": space.outside("dem.tif")}));
    server.justified(TOOL, &small).ok();
    let mean = server.stats("out.tif")["mean"].clone();
    assert_contains(server.call(TOOL, &with(&small, json!({"width": 2000}))).fails("disk_full"), "Free some space");
    for output in ["many.gpkg", "many.shp", "many.geojson", "many.fgb"] {
        server
            .call(
                "vector_reproject",
                &json!({"uri": space.outside("many.geojson"), "output": output, "dst_crs": "EPSG:32632"}),
            )
            .fails("disk_full");
        server.call("vector_info", &json!({"uri": output})).fails("not_found");
    }
    assert_eq!(server.stats("out.tif")["mean"], mean);
    server.call(TOOL, &small).ok();
}

#[test]
fn a_file_size_limit_fails_the_call_and_leaves_nothing() {
    let space = Space::new();
    fills_the_disk(&space, space.serve_after(&["sh"], "ulimit -f 1000"));
    assert_eq!(space.files(".preflight/staging"), [""; 0]);
}

#[test]
#[ignore = "needs user namespaces; runs with the tests on real files"]
fn a_full_disk_fails_the_call_and_frees_its_space() {
    let space = Space::new();
    fills_the_disk(
        &space,
        space
            .serve_after(&["unshare", "--map-root-user", "--mount", "sh"], "mount -t tmpfs -o size=600k none \"$PWD\""),
    );
}

#[test]
#[ignore = "needs user namespaces; runs with the tests on real files"]
fn a_full_disk_mounted_inside_the_workspace_keeps_the_old_dataset_whole() {
    let space = Space::new();
    let line: Vec<_> = (0..30_000).map(|n| [10.0 + f64::from(n) * 1e-5, 47.0]).collect();
    space.write("long.geojson", feature_collection(4326, &[json!({"type": "LineString", "coordinates": line})]));
    let setup = "mkdir small && mount -t tmpfs -o size=200k none small";
    let mut server = space.serve_after(&["unshare", "--map-root-user", "--mount", "sh"], setup);
    let from = |uri| json!({"uri": uri, "output": "small/out.shp", "dst_crs": "EPSG:32632", "overwrite": true});
    server.justified("vector_reproject", &from("sites.geojson")).ok();
    server.call("vector_reproject", &from("long.geojson")).fails("disk_full");
    assert_eq!(server.call("vector_info", &json!({"uri": "small/out.shp"})).ok()["feature_count"], 3);
    assert_eq!(space.files(".preflight/staging"), [""; 0]);
}
