//! What the operator switches off: toolsets, and writing.

use crate::support::*;

fn tool_names(server: &mut Server) -> Vec<String> {
    server.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

/// Listed or not.
fn offered(server: &mut Server) -> Vec<String> {
    serde_json::from_value(server.call("help", &json!({})).ok()["server"]["tools"].take()).unwrap()
}

#[test]
fn toolsets_are_chosen_by_flag_or_by_gdal_mcps_variables() {
    let space = Space::new();
    let rasters = [
        "crs_info",
        "help",
        "hydro_flow",
        "hydro_watershed",
        "jobs",
        "map",
        "provenance",
        "raster_accuracy",
        "raster_calc",
        "raster_classify",
        "raster_composite",
        "raster_contour",
        "raster_convert",
        "raster_distance",
        "raster_fill",
        "raster_focal",
        "raster_info",
        "raster_learn",
        "raster_polygonize",
        "raster_query",
        "raster_reproject",
        "raster_sample",
        "raster_series",
        "raster_stack",
        "raster_stats",
        "raster_suitability",
        "raster_terrain",
        "raster_viewshed",
        "render",
        "report",
        "run_code",
        "stac_describe",
        "stac_edit",
        "stac_load",
        "stac_search",
        "store_justification",
        "workspace_list",
        "workspace_manage",
        "workspace_write",
        "zonal_stats",
    ];
    for mut server in [
        space.serve_with(&["--toolsets", "Raster,stac,view,workspace,code"]),
        Server::start(space.command().env("VECTOR", "False").env("RASTER", "nonsense")),
    ] {
        assert_eq!(offered(&mut server), rasters);
        assert_contains(
            server.call("vector_info", &json!({"uri": "sites.geojson"})).fails("unknown_tool"),
            "vector, is switched off",
        );
        assert_eq!(server.read("metadata://sites.geojson/vector")["feature_count"], 3);
    }
    assert_eq!(tool_names(&mut space.serve_with(&["--toolsets", "raster,stac,view,workspace,code"])), rasters);
    assert_eq!(offered(&mut Server::start(space.command().env("RASTER", "0"))).len(), 34);
    let refused = space.command().args(["tools", "--toolsets", "rastre"]).output().unwrap();
    assert!(!refused.status.success());
    assert_contains(&String::from_utf8_lossy(&refused.stderr), "core, geocoding, raster, stac, vector");
}

#[test]
fn read_only_answers_queries_and_writes_nothing() {
    let space = Space::new();
    let swapped = json!({"uri": "sites.geojson", "geometry": [46, 10, 47, 11]});
    space.serve().justified("vector_query", &swapped).ok();
    let contents = || space.files("").into_iter().map(|name| (space.read(&name), name)).collect::<Vec<_>>();
    let before = contents();
    for flags in [&["--read-only"][..], &["--read-only", "--no-os-sandbox"]] {
        let mut server = space.serve_with(flags);
        assert_eq!(
            offered(&mut server),
            [
                "crs_info",
                "help",
                "hydro_watershed",
                "jobs",
                "map",
                "network_route",
                "provenance",
                "raster_accuracy",
                "raster_info",
                "raster_query",
                "raster_sample",
                "raster_stats",
                "render",
                "run_code",
                "spatial_autocorrelation",
                "stac_describe",
                "stac_load",
                "stac_search",
                "store_justification",
                "vector_info",
                "vector_query",
                "vector_sql",
                "workspace_list",
                "zonal_stats"
            ]
        );
        assert_contains(
            server.call("raster_convert", &io("dem.tif", "out.tif", json!({}))).fails("unknown_tool"),
            "--read-only",
        );
        let query = json!({"uri": "dem.tif", "geometry": [10.4, 46.89, 10.41, 46.9]});
        server.call("raster_query", &with(&query, json!({"output": "out.tif"}))).fails("read_only");
        let handle = server.call("raster_query", &query).ok()["query"]["uri"].take();
        assert_eq!(server.stats(handle.as_str().unwrap())["valid_count"], 100);

        assert_eq!(server.call("vector_query", &swapped).ok()["justifications"][0]["reused"], true);
        let another = with(&swapped, json!({"geometry": [46, 10, 47, 12]}));
        server.justified("vector_query", &another).ok();
        server.call("vector_query", &another).ok();
    }
    assert!(contents() == before);
}
