//! The short tool list, and `call_tool` for the rest.

use crate::support::*;

const GDAL_MCPS: &str = "raster_info raster_convert raster_reproject raster_stats raster_query vector_info vector_convert \
vector_reproject vector_clip vector_buffer vector_simplify vector_query store_justification";

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

fn through(server: &mut Server, name: &str, arguments: &Value) -> Reply {
    server.call("call_tool", &json!({"name": name, "arguments": arguments}))
}

#[test]
fn the_list_is_short_and_indexes_all_that_it_leaves_out() {
    let space = Space::new();
    let flags = ["--geocoder", "places.gpkg", "--catalog", "earth-search"];
    let [short, all] = [&[][..], &["--toolsets", "all"]].map(|more| space.serve_with(&[&flags, more].concat()).tools());
    let size = |tool: &Value| json!([tool["name"], tool["description"], tool["inputSchema"]]).to_string().len();
    let bytes: usize = short.iter().map(size).sum();
    assert!(short.len() <= 30 && bytes <= 60_000, "{} tools in {bytes} bytes", short.len());
    for name in GDAL_MCPS.split(' ').chain(["workspace_manage", "stac_edit", "run_code", "jobs", "provenance"]) {
        assert!(names(&short).contains(&name), "{name}");
    }
    let described =
        |name: &str| short.iter().find(|tool| tool["name"] == name).unwrap()["description"].as_str().unwrap();
    let rest = &short.iter().find(|tool| tool["name"] == "call_tool").unwrap()["inputSchema"]["properties"]["name"];
    let index = format!("{}\n{}", described("call_tool"), rest["description"].as_str().unwrap());
    assert!(short.iter().all(|tool| tool["description"].as_str().unwrap().len() <= 2000));
    assert_contains(described("help"), "earth-search");
    assert!(!names(&all).contains(&"call_tool"));
    for tool in &all {
        let name = tool["name"].as_str().unwrap();
        let Some(line) = index.lines().find_map(|line| line.strip_prefix(&format!("{name}("))) else {
            assert!(short.contains(tool), "{name}");
            continue;
        };
        // What a line says stays true: it names every required argument, and none that the tool lacks.
        let (schema, mut depth) = (&tool["inputSchema"], 0);
        let outer = String::from_iter(line.split_once("): ").unwrap().0.chars().filter(|letter| {
            depth += i32::from(*letter == '{') - i32::from(*letter == '}');
            depth == 0
        }));
        let named = Vec::from_iter(outer.split(", ").flat_map(|part| part.split(':').next().unwrap().split(" or ")));
        assert!(named.iter().all(|argument| schema["properties"][argument].is_object()), "{name}: {named:?}");
        assert!(
            schema["required"].as_array().into_iter().flatten().all(|needed| named.contains(&needed.as_str().unwrap())),
            "{name}"
        );
    }
}

#[test]
fn every_argument_is_explained_where_it_stands() {
    fn check(schema: &Value, place: &str) {
        for (name, argument) in schema["properties"].as_object().into_iter().flatten() {
            let (place, text) = (format!("{place}.{name}"), argument["description"].as_str().unwrap_or_default());
            let leans_on_another = ["Default", "Likewise", "Or ", "Its ", "Their ", "As ", "Of ", "And "]
                .iter()
                .any(|start| text.starts_with(start));
            assert!(text.contains(' ') && !leans_on_another, "{place}: {text:?}");
            match name.as_str() {
                "justifications" => {
                    assert!(argument["items"]["properties"]["choice"]["properties"]["rationale"].is_object(), "{place}")
                }
                "justification" => assert!(argument["properties"]["intent"].is_object(), "{place}"),
                _ => check(argument, &place),
            }
        }
        let inner = schema["anyOf"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(schema.get("items"))
            .chain(schema.get("additionalProperties"));
        inner.for_each(|inner| check(inner, place));
    }
    for tool in Space::new().serve_with(&["--toolsets", "all", "--geocoder", "places.gpkg"]).tools() {
        check(&tool["inputSchema"], tool["name"].as_str().unwrap());
    }
}

#[test]
fn call_tool_takes_the_same_path_as_a_call_by_name() {
    let space = Space::new();
    let mut server = space.serve();
    let classes = io("dem.tif", "classes.tif", json!({"method": "quantile"}));
    let refusal = through(&mut server, "raster_classify", &classes);
    assert_eq!(refusal.text(), server.call("raster_classify", &classes).fails("justification_required"));
    let reasons = refusal.answered(&classes).ok().unwrap()["justifications"].take();
    server
        .call(
            "call_tool",
            &json!({"name": "raster_classify", "arguments": classes.to_string(), "justifications": reasons}),
        )
        .ok();
    assert_eq!(space.cells("classes.tif").distinct(), [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_contains(&server.provenance("lineage", json!({"uri": "classes.tif"})).ok().to_string(), "raster_classify");

    let slope = io("dem.tif", "slope.tif", json!({"product": "slope"}));
    through(&mut server, "raster_terrain", &with(&slope, json!({"output": "../slope.tif"}))).fails("outside_workspace");
    let wrong = through(&mut server, "raster_terrain", &with(&slope, json!({"units": "percent"})));
    let schema: Value = wrong.fails("invalid_argument").split_once("Its input schema: ").unwrap().1.parse().unwrap();
    assert_eq!(schema["properties"]["unit"]["enum"], json!(["degrees", "percent"]));
    let job = through(&mut server, "raster_terrain", &with(&slope, json!({"background": true}))).ok();
    server.call("jobs", &json!({"action": "result", "job_id": job["job_id"], "wait": 50})).ok();
    assert!(space.path("slope.tif").exists());
    assert_contains(through(&mut server, "raster_terain", &slope).fails("unknown_tool"), "raster_terrain");
    let twice = json!({"name": "raster_terrain", "arguments": slope, "product": "aspect"});
    server.call("call_tool", &twice).fails("invalid_argument");
    through(&mut space.serve_with(&["--read-only"]), "raster_terrain", &slope).fails("unknown_tool");
}

#[test]
fn what_deletes_is_never_run_under_another_name() {
    let space = Space::new();
    let mut server = space.serve();
    for (name, arguments) in [
        ("workspace_manage", json!({"action": "delete", "uri": "dem.tif"})),
        ("run_code", json!({"code": "workspace_manage(action='delete', uri='dem.tif')"})),
    ] {
        assert_contains(through(&mut server, name, &arguments).fails("invalid_argument"), "by its own name");
    }
    assert!(space.path("dem.tif").exists());
}

#[test]
fn a_third_partys_tool_stays_listed() {
    let space = Space::new();
    space.plugin("parrot", parrot(|manifest| manifest["tools"][0]["index_line"] = json!("(text): repeat")));
    assert_eq!(space.serve_plugins().tools().len(), space.serve().tools().len() + 1);
}
