//! Lineage, methods, the list of reasons, and the note inside an output.

use crate::support::*;

fn slope_of_warped_dem(server: &mut Server) {
    server.justified("raster_reproject", &warp("dem.tif", "EPSG:32632", "bilinear")).ok();
    server.call("raster_terrain", &io("out.tif", "slope.tif", json!({"product": "slope"}))).ok();
}

fn lineage(server: &mut Server, uri: &str) -> Value {
    server.provenance("lineage", json!({"uri": uri})).ok()
}

#[test]
fn lineage_leads_to_the_sources_and_marks_what_changed() {
    let space = Space::new();
    let mut server = space.serve();
    slope_of_warped_dem(&mut server);
    let found = lineage(&mut server, "slope.tif");
    assert_eq!(column(&found["steps"], "tool"), json!(["raster_reproject", "raster_terrain"]));
    assert_eq!(
        (&found["sources"], &found["changed"]),
        (&json!([{"name": "dem.tif", "state": "unchanged"}]), &json!([]))
    );
    let resampling = &found["steps"][0]["decisions"][1];
    assert_eq!(
        (&resampling["method"], &resampling["justification"]["rationale"]),
        (&json!("bilinear"), &json!("The survey was made that way"))
    );
    assert!(codes(&resampling["findings"]).contains(&"data_kind"));
    let page = server.provenance("lineage", json!({"uri": "slope.tif", "limit": 1})).ok();
    assert_eq!((&page["total"], &page["next_offset"]), (&json!(2), &json!(1)));

    // The slope still comes from the first warp.
    server.justified("raster_reproject", &warp("dem.tif", "EPSG:32633", "cubic")).ok();
    space.run("gdaladdo -q dem.tif 2");
    let found = lineage(&mut server, "slope.tif");
    assert_eq!(
        (&found["steps"][0]["arguments"]["resampling"], &found["changed"]),
        (&json!("bilinear"), &json!(["dem.tif", "out.tif"]))
    );
    assert_contains(warning(&found, "input_changed"), "dem.tif, out.tif");
    space.run("gdaladdo -q slope.tif 2");
    assert_contains(warning(&lineage(&mut server, "slope.tif"), "edited_elsewhere"), "slope.tif");
}

#[test]
fn lineage_follows_layers_handles_and_moves() {
    let space = Space::new();
    let mut server = space.serve();
    let kept = server.call("vector_query", &json!({"uri": "sites.geojson"})).ok();
    server
        .call(
            "vector_convert",
            &io(kept["query"]["uri"].as_str().unwrap(), "both.gpkg", json!({"output_layer": "sites"})),
        )
        .ok();
    server
        .justified("raster_contour", &io("dem.tif", "both.gpkg", json!({"interval": 500, "output_layer": "lines"})))
        .ok();
    server.call("vector_convert", &io("both.gpkg", "sites.fgb", json!({"layer": "sites"}))).ok();
    server.call("workspace_manage", &json!({"action": "move", "uri": "sites.fgb", "output": "moved.fgb"})).ok();
    let found = lineage(&mut server, "moved.fgb");
    assert_eq!(
        column(&found["steps"], "tool"),
        json!(["vector_query", "vector_convert", "vector_convert", "workspace_manage"])
    );
    assert_eq!((column(&found["sources"], "name"), &found["warnings"]), (json!(["sites.geojson"]), &json!([])));
    assert_eq!(lineage(&mut server, "both.gpkg")["total"], 3);
    let lines = server.provenance("lineage", json!({"uri": "both.gpkg", "layer": "lines"})).ok();
    assert_eq!(column(&lines["steps"], "tool"), json!(["raster_contour"]));

    for (output, driver) in [("flow.json", "JSON"), ("flow.py", "file")] {
        let exported = server.provenance("export", json!({"uri": "moved.fgb", "output": output})).ok();
        assert_eq!(exported["output"]["driver"], driver);
    }
    let [replayed, scripted] = [Space::new(), Space::new()];
    let flow = space.path("flow.json");
    assert_eq!(replayed.geowarrant(&["replay", flow.to_str().unwrap()]).ok().matches(" identical ").count(), 4);
    succeed(scripted.python().arg(space.path("flow.py")));
    for other in [replayed, scripted] {
        assert_eq!(ogr_features(&other, "moved.fgb"), ogr_features(&space, "moved.fgb"));
    }
}

#[test]
fn the_prov_package_reads_the_lineage() {
    let space = Space::new();
    let mut server = space.serve();
    slope_of_warped_dem(&mut server);
    let inline = server.provenance("lineage", json!({"uri": "slope.tif", "format": "prov"})).ok();
    server.provenance("lineage", json!({"uri": "slope.tif", "output": "prov.json"})).ok();
    assert_eq!(inline["prov"], serde_json::from_slice::<Value>(&space.read("prov.json")).unwrap());
    let read = space.oracle("prov_document", &["prov.json"]);
    assert_eq!(read["derivations"], json!([["out.tif", "dem.tif"], ["slope.tif", "out.tif"]]));
    assert_eq!(["Activity", "Agent", "Generation"].map(|kind| read["counts"][kind].as_u64()), [Some(2); 3]);
}

#[test]
fn methods_give_reasons_hazards_versions_and_citations_and_keep_text_as_text() {
    let space = Space::new();
    let (mut server, mut warp) = (space.serve(), reckless_warp());
    warp["justifications"][1]["choice"]["rationale"] = "A backdrop\n# only <script>".into();
    server.call("raster_reproject", &warp).ok();
    server
        .justified(
            "raster_terrain",
            &io("out.tif", "slope.tif", json!({"product": "slope", "data_kind": "continuous"})),
        )
        .ok();
    let result = server.provenance("methods", json!({"uri": "slope.tif", "output": "methods.md"})).ok();
    let text = String::from_utf8(space.read("methods.md")).unwrap();
    assert_eq!(result["markdown"], text.trim_end());
    let (gdal, digest) = (space.run("gdal-config --version"), space.run("sha256sum landcover.tif"));
    for part in [
        "1. `landcover.tif` was resampled by cubic convolution into EPSG:32632, giving `out.tif`.",
        "- Step 1: `raster_reproject` on 20",
        "- Step 1: landcover.tif has 6 classes; cubic would invent values between them.",
        r"Reason: A backdrop # only \<script\>. The caller acknowledged it; no person was asked.",
        &format!("on GDAL {}", gdal.trim()),
        &digest[..64],
        "1. Horn, B. K. P. (1981)",
    ] {
        assert_contains(&text, part);
    }
    assert_contains(server.provenance("methods", json!({"uri": "dem.tif"})).fails("not_found"), "no record of dem.tif");
    server.provenance("methods", json!({})).fails("invalid_argument");
    server.provenance("methods", json!({"uri": "slope.tif", "key": "x"})).fails("invalid_argument");
}

#[test]
fn records_that_nothing_can_reach_are_bounded_and_all_others_stay() {
    let space = Space::new();
    let only_read = space.outside("");
    let mut server =
        space.serve_with(&["--workspace", ".", "--workspace", only_read.to_str().unwrap(), "--config", "/dev/null"]);
    let zones = json!({"zones": "sample://districts.geojson", "stats": ["mean"]});
    server.justified("zonal_stats", &io("dem.tif", "means.csv", zones)).ok();
    let quantities = || space.files(".preflight/quantities");
    let of_means = quantities().remove(0);
    let stated = json!({"version": 1, "stated": {"": {"1": {"kind": "class"}}}, "derived": {}});
    space.write(".preflight/quantities/1/stated.json", stated.to_string());
    let mut add = |from: &str, to: &str, step: u32| {
        let call = json!({"inputs": {"a": {"uri": from}}, "expression": format!("a + {step}"), "output": to, "overwrite": true});
        server.justified("raster_calc", &call).ok();
    };
    let chains =
        [("dem.tif", "middle.tif"), ("middle.tif", "end.tif"), ("dem.tif", "gone.tif"), ("dem.tif", "twice.tif")];
    chains.iter().for_each(|(from, to)| add(from, to, 1));
    add("dem.tif", "twice.tif", 2);
    ["middle.tif", "gone.tif"].iter().for_each(|name| std::fs::remove_file(space.path(name)).unwrap());
    let records = || space.files(".preflight/provenance");
    let text_of = |file: &String| String::from_utf8(space.read(file)).unwrap();
    let unreached = records().into_iter().find(|file| text_of(file).contains("gone.tif")).unwrap();
    let record: Value = text_of(&unreached).parse().unwrap();
    for n in 0..5100 {
        let later = with(&record, json!({"call": n.to_string()})).to_string();
        space.write(&format!(".preflight/provenance/copies/29990101T{n:06}.json"), later);
        space.write(&format!(".preflight/quantities/2/{n}.json"), space.read(&of_means));
    }
    space.write(".preflight/unpruned", ".".repeat(1999));
    add("dem.tif", "last.tif", 1);

    assert_eq!((records().len(), quantities().len()), (5000 + 6, 5000 + 2));
    assert!(space.path(&of_means).exists() && space.path(".preflight/quantities/1/stated.json").exists());
    assert!(!space.path(&unreached).parent().unwrap().exists());
    assert_eq!(only_read.read_dir().unwrap().count(), 0);
    assert_eq!(lineage(&mut server, "end.tif")["steps"].as_array().unwrap().len(), 2);
    std::fs::remove_file(space.path("twice.tif")).unwrap();
    server.call("workspace_manage", &json!({"action": "restore", "uri": "twice.tif"})).ok();
    assert_eq!(lineage(&mut server, "twice.tif")["steps"][0]["arguments"]["expression"], "a + 1");
}

#[test]
fn reasons_are_listed_with_their_hits_found_and_forgotten() {
    let space = Space::new();
    let (mut server, call) = (space.serve(), warp("dem.tif", "EPSG:32632", "bilinear"));
    server.justified("raster_reproject", &call).ok();
    server.call("raster_reproject", &call).ok();
    server.call("vector_reproject", &io("sites.geojson", "sites.gpkg", json!({"dst_crs": "EPSG:32632"}))).ok();
    let all = server.provenance("justifications", json!({})).ok()["stored"].take();
    assert_eq!((column(&all, "method"), column(&all, "hit_count")), (json!(["EPSG:32632", "bilinear"]), json!([2, 1])));
    let found = server.provenance("justifications", json!({"query": "bilinear"})).ok();
    assert_eq!(found["stored"], json!([all[1]]));

    let key = json!({"key": all[1]["key"]});
    space.serve_with(&["--read-only"]).provenance("forget", key.clone()).fails("read_only");
    server.provenance("forget", key.clone()).ok();
    server.provenance("forget", key).fails("not_found");
    server.provenance("forget", json!({"key": ""})).fails("invalid_argument");
    assert_eq!(server.call("raster_reproject", &call).open_domains(), ["resampling"]);
    assert_eq!(lineage(&mut server, "out.tif")["steps"][0]["decisions"][1]["justification"]["key"], all[1]["key"]);
}

#[test]
fn reasons_travel_inside_the_file_without_any_folder() {
    let space = Space::new();
    let mut server = space.serve();
    space.write("private/cover.tif", space.read("landcover.tif"));
    server.call("raster_reproject", &with(&reckless_warp(), json!({"uri": space.path("private/cover.tif")}))).ok();
    server.call("raster_convert", &io("out.tif", "cog.tif", json!({"options": {"driver": "COG"}}))).ok();
    for output in ["sites.gpkg", "sites.json"] {
        server.call("vector_reproject", &io("sites.geojson", output, json!({"dst_crs": "EPSG:32632"}))).ok();
    }
    let note = space.gdalinfo("cog.tif")["metadata"][""]["GEOWARRANT_PROVENANCE"].take();
    let (text, steps) = (note.as_str().unwrap(), note.as_str().unwrap().parse::<Value>().unwrap()["steps"].take());
    assert_eq!(column(&steps, "tool"), json!(["raster_reproject", "raster_convert"]));
    assert_eq!(steps[0]["choices"][1]["accepted_hazards"], json!(["interpolates_classes"]));
    assert!(!text.contains('/') && !text.contains("private"), "{text}");

    let stranger = Space::new();
    let mut theirs = stranger.serve();
    for name in ["cog.tif", "sites.gpkg", "sites.json"] {
        stranger.write(name, space.read(name));
        let found = lineage(&mut theirs, name);
        assert_eq!(found["embedded"]["steps"][0]["choices"][0]["rationale"], "The survey was made that way", "{name}");
        warning(&found, "no_provenance");
    }
}
