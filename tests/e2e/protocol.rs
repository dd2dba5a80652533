//! MCP itself: revisions, lists, progress, cancellation and how arguments are read.

use crate::support::*;

#[test]
fn every_revision_with_a_handshake_is_served() {
    let space = Space::new();
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut server = Server::spawn(&mut space.command());
        let greeting = server.initialize(revision);
        assert_eq!(
            (&greeting["protocolVersion"], &greeting["serverInfo"]["name"]),
            (&json!(revision), &json!("geowarrant"))
        );
        assert!((100..2000).contains(&greeting["instructions"].as_str().unwrap().len()));
        assert_eq!(server.call("raster_info", &json!({"uri": "dem.tif"})).ok()["width"], 160);
    }
}

#[test]
fn the_revision_without_a_handshake_is_served() {
    let space = Space::new();
    let mut server = Server::spawn(&mut space.command());
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let called =
        server.request("tools/call", json!({"name": "raster_info", "arguments": {"uri": "dem.tif"}, "_meta": meta}));
    assert_eq!(
        (&called["result"]["resultType"], &called["result"]["structuredContent"]["width"]),
        (&json!("complete"), &json!(160))
    );
    let discovered = server.request("server/discover", json!({"_meta": meta}));
    assert_eq!(discovered["result"]["supportedVersions"].as_array().unwrap().len(), 5);
}

#[test]
fn the_official_python_client_holds_the_demo_conversation() {
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let space = Space::new();
        let mut client = python();
        client.arg(repository().join("tests/client/conversation.py")).args([mode, env!("CARGO_BIN_EXE_geowarrant")]);
        let report: Value =
            serde_json::from_str(&succeed(client.arg(space.path("")).arg(Space::code_cache()))).unwrap();
        assert_eq!(
            report,
            json!({"revision": revision, "turns": 5, "calls": {"first": 2, "repeat": 1, "after_restart": 1}})
        );
    }
}

#[test]
fn the_tool_list_stays_in_the_subset_that_every_client_takes() {
    fn check(schema: &Value, is_root: bool) {
        let node = schema.as_object().unwrap_or_else(|| panic!("{schema} is not an object"));
        for banned in ["$ref", "$defs", "$schema", "format", "oneOf", "allOf"] {
            assert!(!node.contains_key(banned), "{banned} in {schema}");
        }
        assert!(node.get("type").is_none_or(Value::is_string), "{schema}");
        assert!(schema["type"] != "array" || node.contains_key("items"), "{schema}");
        assert!(!is_root || (schema["type"] == "object" && !node.contains_key("anyOf")));
        let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
        let others = schema["anyOf"].as_array().into_iter().flatten().chain(node.get("items"));
        properties.chain(others).for_each(|child| check(child, false));
    }
    let space = Space::new();
    let mut server = Server::spawn(space.command().args(["--toolsets", "all"]));
    let instructions = server.initialize("2025-11-25")["instructions"].as_str().unwrap().to_owned();
    assert!(instructions.len() < 1700, "a client may cut them at 2 kB, and catalogs and shares add to them");
    let tools = server.request("tools/list", json!({}))["result"]["tools"].take();
    let mut summary = Vec::new();
    for tool in tools.as_array().unwrap() {
        check(&tool["inputSchema"], true);
        check(&tool["outputSchema"], true);
        assert!((40..2000).contains(&tool["description"].as_str().unwrap().len()));
        let hint = |name: &str| tool["annotations"][name].as_bool().unwrap();
        summary.push((
            tool["name"].as_str().unwrap(),
            hint("readOnlyHint"),
            hint("destructiveHint"),
            tool["inputSchema"]["properties"]["justifications"].is_object(),
        ));
    }
    let expected = [
        ("crs_info", true, false, false),
        ("help", true, false, false),
        ("hydro_flow", false, true, true),
        ("hydro_watershed", false, true, true),
        ("jobs", false, true, true),
        ("map", false, true, false),
        ("network_route", false, true, true),
        ("points_density", false, true, true),
        ("points_interpolate", false, true, true),
        ("provenance", false, true, false),
        ("raster_accuracy", false, true, true),
        ("raster_calc", false, true, true),
        ("raster_classify", false, true, true),
        ("raster_composite", false, true, true),
        ("raster_contour", false, true, true),
        ("raster_convert", false, true, true),
        ("raster_distance", false, true, true),
        ("raster_fill", false, true, true),
        ("raster_focal", false, true, true),
        ("raster_info", true, false, false),
        ("raster_learn", false, true, true),
        ("raster_polygonize", false, true, true),
        ("raster_query", false, true, true),
        ("raster_reproject", false, true, true),
        ("raster_sample", false, true, true),
        ("raster_series", false, true, true),
        ("raster_stack", false, true, true),
        ("raster_stats", true, false, false),
        ("raster_suitability", false, true, true),
        ("raster_terrain", false, true, true),
        ("raster_viewshed", false, true, true),
        ("render", false, true, false),
        ("report", false, true, false),
        ("run_code", false, true, false),
        ("spatial_autocorrelation", false, true, true),
        ("stac_describe", true, false, false),
        ("stac_edit", false, true, false),
        ("stac_load", false, true, true),
        ("stac_search", false, true, false),
        ("store_justification", false, false, false),
        ("vector_buffer", false, true, true),
        ("vector_clip", false, true, true),
        ("vector_cluster", false, true, true),
        ("vector_convert", false, true, false),
        ("vector_edit", false, true, true),
        ("vector_grid", false, true, false),
        ("vector_info", true, false, false),
        ("vector_join", false, true, true),
        ("vector_overlay", false, true, true),
        ("vector_query", false, true, true),
        ("vector_rasterize", false, true, true),
        ("vector_reproject", false, true, true),
        ("vector_simplify", false, true, true),
        ("vector_sql", false, true, true),
        ("workspace_list", true, false, false),
        ("workspace_manage", false, true, false),
        ("workspace_write", false, true, false),
        ("zonal_stats", false, true, true),
    ];
    assert_eq!(summary, expected);
    check(&space.serve().tools().into_iter().find(|tool| tool["name"] == "call_tool").unwrap()["inputSchema"], true);
}

#[test]
fn prompts_are_listed_and_filled_in() {
    let space = Space::new();
    let mut server = space.serve();
    let listed = server.request("prompts/list", json!({}))["result"]["prompts"].take();
    assert_eq!(
        (&listed[2]["name"], &listed[2]["arguments"][0]["name"]),
        (&json!("justify_crs_selection"), &json!("dst_crs"))
    );
    assert_eq!(
        (&listed[9]["name"], &listed[9]["arguments"][0]["required"]),
        (&json!("justify_resampling_method"), &json!(true))
    );

    let got = server.request(
        "prompts/get",
        json!({"name": "justify_crs_selection", "arguments": {"dst_crs": "EPSG:3035 {dst_crs}"}}),
    );
    assert_eq!(got["result"]["messages"][0]["role"], "user");
    let text = got["result"]["messages"][0]["content"]["text"].as_str().unwrap();
    assert_contains(text, "to EPSG:3035 {dst_crs}.");
    assert_contains(text, "store_justification");
    for bad in [json!({"name": "justify_crs_selection"}), json!({"name": "no_such"})] {
        assert_eq!(server.request("prompts/get", bad)["error"]["code"], -32602);
    }
}

#[test]
fn a_long_call_reports_progress_blocks_nothing_and_can_be_cancelled() {
    let space = Space::new();
    let (mut server, before) = (space.serve(), space.visible_files());
    let arguments = server.answer("raster_reproject", &endless_warp()).ok().unwrap();
    let id = server.begin_and_see_progress("raster_reproject", &arguments);
    let mut step = || server.wait_for(|message| message["params"]["progressToken"] == id)["params"].take();
    let (first, second) = (step(), step());
    assert!(first["progress"].as_f64() < second["progress"].as_f64());
    assert_eq!((&second["total"], &second["message"]), (&json!(1.0), &json!("Reprojecting")));

    assert_eq!(server.request("ping", json!({}))["result"], json!({}));
    assert!(server.request("tools/list", json!({}))["result"]["tools"].is_array());
    assert_eq!(server.stats("dem.tif")["valid_count"], 160 * 120);
    assert!(server.inbox.iter().all(|message| message["id"] != id), "the long call is still running");

    let host = server.host();
    server.notify("notifications/cancelled", json!({"requestId": id}));
    wait_until("staging is empty", || space.visible_files() == before);
    assert_eq!(server.stats("dem.tif")["valid_count"], 160 * 120);
    assert_eq!(server.host(), host, "GDAL stopped by itself");
}

#[test]
fn lines_that_are_not_requests_do_not_end_the_session() {
    let space = Space::new();
    let mut server = space.serve();
    server.write_line("{not json");
    server.write_line(json!({"jsonrpc": "2.0", "nonsense": true}));
    assert_eq!(server.request("no/such", json!({}))["error"]["code"], -32601);
    assert_contains(server.call("raster_inf", &json!({})).fails("unknown_tool"), "raster_info");
    assert_eq!(server.call("raster_info", &json!({"uri": "dem.tif"})).ok()["count"], 1);
}

#[test]
fn arguments_are_read_as_models_send_them() {
    let space = Space::new();
    let mut server = space.serve();
    // Case 14: bounds as text.
    let sloppy = json!({
        "uri": format!("file://{}", space.path("dem.tif").display()), "output": "out.tif", "dst_crs": 4326, "resampling": "Cubic Spline",
        "bounds": "[10.4,46.8,10.5,46.9]", "width": "20", "height": 10.0, "src_crs": null, "nodata": "NaN", "overwrite": "True",
    });
    let result = server.justified("raster_reproject", &sloppy).ok();
    assert_near(&result["bounds"], [10.4, 46.8, 10.5, 46.9], 1e-12);
    assert_eq!(
        [&result["width"], &result["height"], &result["resampling"], &result["nodata"]],
        [&json!(20), &json!(10), &json!("cubic_spline"), &json!("nan")]
    );

    let nested = server
        .call("raster_stats", &json!({"uri": "dem.tif", "params": r#"{"bands": 1, "percentiles": "5, 95"}"#}))
        .ok();
    assert_eq!(nested["band_stats"][0]["percentiles"].as_object().unwrap().keys().collect::<Vec<_>>(), ["5", "95"]);
}

#[test]
fn wrong_arguments_are_named() {
    let space = Space::new();
    let mut server = space.serve();
    let good = warp("dem.tif", "EPSG:32632", "cubic");
    for (change, hint) in [
        (json!({"dest_crs": "EPSG:3857"}), "Did you mean dst_crs?"),
        (json!({"resampling": "gauss"}), "lanczos"),
        (json!({"bounds": [1, 2, 3]}), "bounds"),
        (json!({"width": 0}), "width"),
        (json!({"uri": null}), "uri"),
        (json!({"justifications": [{"domain": "resampling", "intend": "x"}]}), "Did you mean intent?"),
    ] {
        assert_contains(server.call("raster_reproject", &with(&good, change)).fails("invalid_argument"), hint);
    }
}
