//! `help`.

use crate::support::*;

fn help(server: &mut Server, arguments: Value) -> Value {
    server.call("help", &arguments).ok()
}

#[test]
fn every_example_runs_twice_in_an_empty_workspace_and_leaves_no_reason_behind() {
    let space = Space::new();
    std::fs::create_dir(space.path("empty")).unwrap();
    let mut server = space.serve_with(&["--workspace", "empty"]);
    let examples = column(&help(&mut server, json!({}))["server"]["examples"], "name");
    assert!(examples.as_array().unwrap().len() >= 10);
    for name in examples.as_array().unwrap().iter().flat_map(|name| [name, name]) {
        for step in help(&mut server, json!({"example": name}))["example"]["steps"].as_array().unwrap() {
            let reply = server.call(step["tool"].as_str().unwrap(), &step["arguments"]);
            match step["refused"].as_str() {
                Some(code) => drop(reply.fails(code)),
                None => drop(reply.ok()),
            }
        }
    }
    assert_eq!(space.files("empty/.preflight/justifications"), [""; 0]);
}

#[test]
fn search_covers_tools_domains_references_the_manual_and_third_parties() {
    let space = Space::new();
    let mut server = space.serve_unruly(&[]);
    for (query, kind, name) in [
        ("how do I compute slope?", "tool", "raster_terrain"),
        ("hydrology", "domain", "hydrology"),
        ("antimeridian", "reference", "Antimeridian"),
        ("error codes", "topic", "limits#Error codes"),
        ("misbehave", "tool", "misbehave"),
    ] {
        let matches = help(&mut server, json!({"query": query}))["matches"].take();
        let found =
            matches.as_array().unwrap().iter().take(3).find(|found| found["kind"] == kind && found["name"] == name);
        help(&mut server, found.unwrap_or_else(|| panic!("{query}: {matches}"))["more"].clone());
    }
    assert_eq!(help(&mut server, json!({"query": "zzyzx"}))["matches"], json!([]));
    assert_contains(server.call("help", &json!({"tool": "slope"})).fails("not_found"), "raster_terrain");
    let facts = help(&mut server, json!({}))["server"].take();
    assert_contains(&space.run("gdalinfo --version"), facts["versions"]["gdal"].as_str().unwrap());
    assert_eq!(
        (&facts["third_party_plugins"], &facts["limits"]["call_seconds"]),
        (&json!([concat!("unruly ", env!("CARGO_PKG_VERSION"))]), &json!(3600))
    );
}

#[test]
fn whatever_a_schema_resource_or_prompt_holds_can_be_had() {
    let space = Space::new();
    (0..400).for_each(|number| space.write(&format!("many/é{number}.txt"), ""));
    let mut server = space.serve();
    for name in help(&mut server, json!({}))["server"]["tools"].as_array().unwrap() {
        assert!(help(&mut server, json!({"tool": name}))["tool"]["output_schema"]["properties"].is_object(), "{name}");
    }
    let uri = "metadata://dem.tif/raster";
    assert_eq!(help(&mut server, json!({"resource": uri}))["resource"], server.read(uri));
    let (uri, mut text, mut offset) = ("catalog://workspace/all/many?limit=400", String::new(), json!(0));
    while !offset.is_null() {
        let mut piece = help(&mut server, json!({"resource": uri, "offset": offset}));
        text += piece["text"].as_str().unwrap();
        offset = piece["next_offset"].take();
    }
    assert_eq!(text.parse::<Value>().unwrap()["resource"], server.read(uri));
    let (name, arguments) = ("justify_crs_selection", json!({"dst_crs": "EPSG:3035"}));
    let prompt = server.request("prompts/get", json!({"name": name, "arguments": arguments}));
    assert_eq!(
        help(&mut server, json!({"prompt": name, "arguments": arguments}))["text"],
        prompt["result"]["messages"][0]["content"]["text"]
    );
}

#[test]
fn a_task_leads_to_its_tool_by_plain_words_or_by_its_name_elsewhere() {
    let space = Space::new();
    let mut server = space.serve();
    for (query, tool, how) in [
        ("native:zonalstatisticsfb", "zonal_stats", ""),
        ("average rainfall in each district", "zonal_stats", ""),
        ("arcpy.sa.ExtractByMask", "raster_query", "geometry"),
        ("gdal_polygonize.py", "raster_polygonize", ""),
        ("ST_MakeValid", "vector_overlay", "repair"),
        ("kriging of points to a raster", "points_interpolate", "kriging"),
        ("viewshed from a DEM", "raster_viewshed", ""),
        ("ST_Snap", "vector_edit", "snap_to"),
        ("how many schools are in each county?", "vector_join", "aggregates"),
        ("resample with bilinear interpolation", "raster_reproject", ""),
    ] {
        let answer = help(&mut server, json!({"query": query}));
        assert_eq!((&answer["matches"][0]["name"], &answer["note"]), (&json!(tool), &Value::Null), "{query}");
        assert_contains(answer["matches"][0]["how"].as_str().unwrap_or_default(), how);
    }
    for query in ["solar radiation on a roof", "travelling salesman tour", "book a table for dinner", "ST_LineMerge"] {
        let answer = help(&mut server, json!({"query": query}));
        assert_contains(answer["note"].as_str().unwrap(), "no tool");
        assert_eq!(answer["matches"], json!([]), "{query}");
    }
}

#[test]
fn the_table_of_operations_covers_every_tool_and_no_other() {
    let table = std::fs::read_to_string(repository().join("plugins/tools/help/operations.txt")).unwrap();
    let rows = table.lines().filter(|line| line.contains('|') && !line.starts_with('#'));
    let rows = rows.map(|row| Vec::from_iter(row.split('|'))).inspect(|cells| assert_eq!(cells.len(), 4, "{cells:?}"));
    let mut named = std::collections::BTreeSet::from_iter(rows.map(|cells| cells[0].trim()).chain(["help"]));
    named.remove("none");
    let space = Space::new();
    assert_eq!(help(&mut space.serve_with(&["--geocoder", "places.gpkg"]), json!({}))["server"]["tools"], json!(named));
}
