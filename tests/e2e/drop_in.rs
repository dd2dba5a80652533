//! A client written for gdal-mcp 1.1.3 or 1.2.0: its argument shapes, and every field that it may read.

use crate::support::*;

const REFERENCE: &str = "uri path size checksum driver meta";
const RASTER_INFO: &str = "path driver crs width height count dtype transform bounds nodata overview_levels tags";
const VECTOR_INFO: &str = "path driver crs layer_count geometry_types feature_count fields bounds";
const BAND_STATS: &str = "band min max mean std median percentile_25 percentile_75 valid_count nodata_count histogram";
const METADATA: &str = "id created_at expires_at kind source_uri geometry filters counts size_bytes persisted output";

#[track_caller]
fn assert_has(object: &Value, fields: &str) {
    fields.split(' ').for_each(|field| assert!(object.get(field).is_some(), "no {field} in {object}"));
}

fn absolute(space: &Space, name: &str) -> String {
    space.path(name).to_str().unwrap().to_owned()
}

fn old_reason(method: &str) -> Value {
    json!({
        "intent": "Line the data up with a survey",
        "alternatives": [{"method": "another", "why_not": "The survey did not use it"}],
        "choice": {"method": method, "rationale": "The survey was made that way", "tradeoffs": "Some detail is lost"},
        "confidence": "medium",
    })
}

#[test]
fn all_thirteen_tools_take_its_arguments_and_give_its_fields() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    space.write("mask.geojson", feature_collection(32633, &[square(500_050.0, 5_000_050.0, 100.0)]));
    let mut server = Server::start(
        space.command().args(["--transport", "stdio", "--port", "8000"]).env("GDAL_MCP_WORKSPACES", space.path("")),
    );
    let (dem, squares, out) =
        (absolute(&space, "dem.tif"), absolute(&space, "squares.geojson"), |name| absolute(&space, name));
    let mut called = std::collections::BTreeSet::new();
    let mut call = |tool: &'static str, arguments: Value, fields: &str, meta: &str| {
        let result = server.call(tool, &arguments).ok();
        assert_has(&result, fields);
        if !meta.is_empty() {
            assert_has(&result["output"], REFERENCE);
            assert_has(&result["output"]["meta"], meta);
            assert_eq!(
                result["output"]["size"],
                std::fs::metadata(arguments["output"].as_str().unwrap()).unwrap().len()
            );
        }
        called.insert(tool);
        result
    };

    for (domain, prompt, arguments, method) in [
        ("crs_datum", "justify_crs_selection", json!({"dst_crs": "EPSG:32632"}), "EPSG:32632"),
        ("crs_datum", "justify_crs_selection", json!({"dst_crs": "EPSG:4326"}), "EPSG:4326"),
        ("resampling", "justify_resampling_method", json!({"method": "cubic"}), "cubic"),
        (
            "spatial_query",
            "justify_query_extent",
            json!({"geometry": [10.4, 46.8, 10.5, 46.9], "purpose": null}),
            "bbox of the valley",
        ),
    ] {
        let store = json!({"tool_name": "raster_reproject", "domain": domain, "prompt_name": prompt, "prompt_args": arguments, "justification": old_reason(method)});
        assert_eq!(
            call("store_justification", store, "status domain prompt_name cache_key message", "")["status"],
            "stored"
        );
    }
    call("raster_info", json!({"uri": dem, "band": null}), RASTER_INFO, "");
    let params = json!({"bands": [1], "include_histogram": true, "histogram_bins": 4, "percentiles": [25.0, 50.0, 75.0], "sample_size": null});
    let stats = call("raster_stats", json!({"uri": dem, "params": params}), "path total_pixels band_stats", "");
    assert_has(&stats["band_stats"][0], BAND_STATS);
    assert_has(&stats["band_stats"][0]["histogram"][3], "min_value max_value count");
    let options = json!({
        "driver": "GTiff", "compression": "lzw", "tiled": true, "blockxsize": 64, "blockysize": 64, "photometric": null,
        "overviews": [2, 4], "overview_resampling": "average", "creation_options": {"PREDICTOR": 3, "BIGTIFF": "IF_SAFER"},
    });
    let converted = call(
        "raster_convert",
        json!({"uri": dem, "output": out("c.tif"), "options": options}),
        "output driver compression size_bytes overviews_built",
        "compression tiled",
    );
    assert_eq!((&converted["compression"], &converted["overviews_built"]), (&json!("lzw"), &json!([2, 4])));
    let warp = json!({
        "uri": dem, "output": out("w.tif"), "dst_crs": "EPSG:32632", "resampling": "cubic",
        "src_crs": null, "resolution": [100, 100], "width": null, "height": null, "bounds": null, "nodata": null,
    });
    call(
        "raster_reproject",
        warp,
        "output src_crs dst_crs resampling transform width height bounds",
        "src_crs dst_crs resampling",
    );

    let cells = json!({"uri": dem, "geometry": [10.4, 46.89, 10.42, 46.9], "output": out("q.tif"), "bands": [1], "purpose": "a look"});
    let features = json!({"uri": squares, "geometry": square(500_010.0, 5_000_010.0, 100.0), "output": out("q.gpkg"), "attributes": ["row"], "where": "row < 11", "purpose": null});
    for (tool, arguments, filters, counts) in [
        ("raster_query", cells, "bands purpose", json!({"pixel_count": 200})),
        ("vector_query", features, "attributes where purpose", json!({"feature_count": 3})),
    ] {
        let result = call(tool, arguments, "query output metadata", "");
        [&result["query"], &result["output"]].into_iter().for_each(|reference| assert_has(reference, REFERENCE));
        assert_has(&result["metadata"], METADATA);
        assert_has(&result["metadata"]["filters"], filters);
        assert_eq!((&result["metadata"]["counts"], &result["metadata"]["persisted"]), (&counts, &json!(true)));
        assert_eq!(result["query"]["uri"], format!("query://result/{}", result["metadata"]["id"].as_str().unwrap()));
    }

    call("vector_info", json!({"uri": squares}), VECTOR_INFO, "");
    let reproject = json!({"uri": squares, "output": out("r.shp"), "dst_crs": "EPSG:4326", "src_crs": null});
    call(
        "vector_reproject",
        reproject,
        "output src_crs dst_crs feature_count geometry_type bounds",
        "src_crs dst_crs geometry_type",
    );
    let convert = json!({"uri": squares, "output": out("c.shp"), "driver": "ESRI Shapefile", "encoding": "UTF-8"});
    call(
        "vector_convert",
        convert,
        "output src_driver dst_driver feature_count geometry_type encoding",
        "src_driver dst_driver encoding",
    );
    for (name, bounds, mask, method) in [
        ("b.gpkg", json!([500_050, 5_000_050, 500_150, 5_000_150]), json!(null), "bbox"),
        ("m.gpkg", json!(null), json!(out("mask.geojson")), "mask"),
    ] {
        let clip = json!({"uri": squares, "output": out(name), "bounds": bounds, "mask": mask});
        let result = call(
            "vector_clip",
            clip,
            "output feature_count geometry_type bounds clip_method",
            "clip_method feature_count",
        );
        assert_eq!((&result["clip_method"], &result["feature_count"]), (&json!(method), &json!(4)));
    }
    let buffer = json!({"uri": squares, "output": out("u.geojson"), "distance": 10.0, "resolution": 8});
    let buffered = call(
        "vector_buffer",
        buffer,
        "output feature_count buffer_distance resolution bounds",
        "buffer_distance resolution",
    );
    assert_near(&buffered["bounds"], [499_990, 4_999_990, 501_010, 5_001_010], 1e-6);
    let simplify = json!({"uri": squares, "output": out("s.gpkg"), "tolerance": 1.0, "method": "douglas-peucker", "preserve_topology": true});
    call(
        "vector_simplify",
        simplify,
        "output feature_count tolerance method preserve_topology bounds",
        "tolerance method preserve_topology",
    );
    assert_eq!(called.len(), 13);
}

#[test]
fn all_sixteen_templates_give_its_fields() {
    let space = Space::new();
    space.write("maps/dem.tif", space.read("dem.tif"));
    let mut server = space.serve();
    let query = server.call("vector_query", &json!({"uri": "sites.geojson"})).ok();
    let (listing, entry) = ("kind entries total", "uri path size checksum driver meta kind workspace");
    let templates = [
        (
            "catalog://workspace/all/{subpath}{?limit,include_hidden,extensions}",
            "catalog://workspace/all/maps?limit=5&include_hidden=false&extensions=.tif",
            listing,
            entry,
        ),
        (
            "catalog://workspace/raster/{subpath}{?limit,include_hidden,extensions}",
            "catalog://workspace/raster/all",
            listing,
            entry,
        ),
        (
            "catalog://workspace/vector/{subpath}{?limit,include_hidden,extensions}",
            "catalog://workspace/vector/all",
            listing,
            entry,
        ),
        (
            "catalog://workspace/by-crs/{epsg}{?kind,include_hidden}",
            "catalog://workspace/by-crs/EPSG:4326?kind=vector",
            listing,
            entry,
        ),
        (
            "catalog://workspace/summary/{_dummy}",
            "catalog://workspace/summary/x",
            "workspaces dataset_counts crs_distribution format_distribution size_statistics scan_timestamp metadata",
            "",
        ),
        (
            "metadata://{file}/format",
            "metadata://maps%2Fdem.tif/format",
            "path name suffix size category driver driver_description details",
            "",
        ),
        ("metadata://{file}/raster", "metadata://maps%2Fdem.tif/raster", RASTER_INFO, ""),
        ("metadata://{file}/vector", "metadata://sites.geojson/vector", VECTOR_INFO, ""),
        (
            "metadata://{file}/bands/{_dummy}{?include_statistics}",
            "metadata://dem.tif/bands/x?include_statistics=true",
            "path band_count bands",
            "",
        ),
        (
            "metadata://{file}/statistics",
            "metadata://dem.tif/statistics",
            "path total_pixels band_stats spatial_extent",
            "",
        ),
        ("query://result/{query_id}", query["query"]["uri"].as_str().unwrap(), METADATA, ""),
        (
            "reference://crs/common/{coverage}",
            "reference://crs/common/all",
            "entries total",
            "code name coverage area notes",
        ),
        (
            "reference://compression/available/{kind}",
            "reference://compression/available/all",
            "entries total",
            "name description best_for lossless",
        ),
        (
            "reference://resampling/available/{category}",
            "reference://resampling/available/all",
            "entries total",
            "name value description recommended_usage category op_type gdal_name aliases",
        ),
        (
            "reference://resampling/guide/{method}",
            "reference://resampling/guide/all",
            "entries total",
            "method best_for notes op_type",
        ),
        (
            "reference://glossary/geospatial/{term}",
            "reference://glossary/geospatial/all",
            "entries total",
            "term definition category example",
        ),
    ];
    let listed = server.request("resources/templates/list", json!({}))["result"]["resourceTemplates"].take();
    // Fifteen others are for STAC, as are the seven that need no variable, and one each for maps and sessions.
    assert_eq!(listed.as_array().unwrap().len(), templates.len() + 17);
    let fixed = column(&server.request("resources/list", json!({}))["result"]["resources"], "uri");
    assert_eq!(
        fixed.as_array().unwrap().iter().filter(|uri| server.read(uri.as_str().unwrap()).is_object()).count(),
        7
    );
    let read = templates.map(|(template, uri, fields, entry_fields)| {
        assert!(listed.as_array().unwrap().iter().any(|found| found["uriTemplate"] == template), "{template}");
        let content = server.read(uri);
        assert_has(&content, fields);
        if !entry_fields.is_empty() {
            assert_has(&content["entries"][0], entry_fields);
        }
        content
    });

    let [.., summary, format, raster, _, bands, statistics, metadata, _, _, _, _, _] = &read;
    assert_has(&summary["dataset_counts"], "raster vector other total");
    assert_has(&summary["crs_distribution"][0], "crs_code count percentage");
    assert_has(&summary["format_distribution"][0], "format_name extension count percentage");
    assert_has(&summary["size_statistics"], "total_bytes total_mb total_gb average_bytes largest_file largest_size_mb");
    assert_has(&summary["metadata"], "scan_method hidden_files_included");
    assert_has(&format["details"], "band_count dtype width height crs");
    assert_has(&server.read("metadata://sites.geojson/format")["details"], "layer_count geometry_type");
    assert_eq!(raster["path"], "maps/dem.tif");
    assert_has(&bands["bands"][0], "band description dtype nodata color_interpretation statistics");
    assert_has(&bands["bands"][0]["statistics"], "min max mean std");
    assert_has(&statistics["band_stats"][0], BAND_STATS);
    assert_has(&statistics["band_stats"][0]["percentiles"], "25.0 50.0 75.0");
    assert_has(&statistics["spatial_extent"], "bounds crs bounds_wgs84");
    assert_has(&statistics["spatial_extent"]["bounds"], "left bottom right top");
    assert_has(&statistics["spatial_extent"]["bounds_wgs84"], "west south east north");
    assert_eq!(*metadata, with(&query["metadata"], json!({"warnings": []})));
    assert!(!space.path("dem.tif.aux.xml").exists());
}

#[test]
fn every_prompt_can_be_got() {
    let space = Space::new();
    let mut server = space.serve();
    let prompts = [
        ("justify_crs_selection", json!({"dst_crs": "EPSG:3035"}), "EPSG:3035"),
        ("justify_aggregation_strategy", json!({"aggregation_type": "zonal", "statistic": "mean"}), "to: mean"),
        (
            "justify_hydrology_conditioning",
            json!({"conditioning_method": "fill", "intent": "floods"}),
            "Purpose: floods",
        ),
        ("justify_quantity", json!({"operation": "sql"}), "allow it: sql"),
        ("justify_threshold", json!({"method": "otsu"}), "by: otsu"),
        ("justify_interpolation", json!({"method": "idw"}), "places by idw"),
        ("justify_neighbourhood", json!({"neighbourhood": "queen"}), "near it: queen"),
        ("justify_weighting", json!({"weights": "slope 2"}), "weights slope 2"),
        ("justify_change", json!({"method": "ccdc"}), "change by ccdc"),
        ("justify_validation", json!({"method": "kmeans"}), "a map by kmeans"),
        ("justify_distance_unit", json!({"unit": "degree"}), "unit degree"),
        ("justify_format_selection", json!({"driver": "JPEG"}), "as JPEG"),
        ("justify_resampling_method", json!({"method": "cubic"}), "with cubic"),
        (
            "justify_query_extent",
            json!({"geometry": "[1, 2, 3, 4]", "purpose": "a look"}),
            "[1, 2, 3, 4]. Purpose: a look",
        ),
    ];
    let listed = server.request("prompts/list", json!({}))["result"]["prompts"].take();
    let is_a_domains = |prompt: &&Value| prompt["name"].as_str().unwrap().starts_with("justify_");
    assert_eq!(listed.as_array().unwrap().iter().filter(is_a_domains).count(), prompts.len());
    for (name, arguments, part) in prompts {
        let message =
            server.request("prompts/get", json!({"name": name, "arguments": arguments}))["result"]["messages"][0]
                .take();
        assert_eq!(message["role"], "user");
        assert_contains(message["content"]["text"].as_str().unwrap(), part);
    }
}

/// The names under which gdal-mcp 1.2.0 stored reasons for EPSG:3857 and for cubic.
const OLD_RECORDS: [(&str, &str); 2] = [
    ("crs_datum/sha256:c7633f2013f0a0302a7215b8b491c03d551b69bf4ace567e940e2e3a145940d8.json", "EPSG:3857"),
    ("resampling/sha256:df4c148bbaab31964baf8f6ef4df21644f4f09b25e5fc05f00a24c31cbdc1ba8.json", "cubic"),
];

fn write_old_records(space: &Space, folder: &str, change: Value) {
    for (name, method) in OLD_RECORDS {
        let record = with(&with(&old_reason(method), json!({"_meta": {"created_at": 1_760_000_000}})), change.clone());
        space.write(&format!("{folder}/.preflight/justifications/{name}"), format!("{record:#}"));
    }
}

#[test]
fn its_stored_reasons_count_where_they_pass_review_and_are_never_rewritten() {
    for folder in [".", "../outside"] {
        let space = Space::new();
        write_old_records(&space, folder, json!({}));
        let stored = || {
            space
                .files(&format!("{folder}/.preflight/justifications"))
                .iter()
                .map(|name| space.read(name))
                .collect::<Vec<_>>()
        };
        let before = stored();
        // It kept them in the folder that it was started in, which need not be a workspace.
        let mut server =
            Server::start(space.command().current_dir(space.path(folder)).env("GDAL_MCP_WORKSPACES", space.path("")));
        let reasons = server.call("raster_reproject", &warp("dem.tif", "WGS 84 / Pseudo-Mercator", "CUBIC")).ok()["justifications"].take();
        assert_eq!((&reasons[0]["reused"], &reasons[1]["created_at"]), (&json!(true), &json!("2025-10-09T08:53:20Z")));
        assert_eq!(
            server.call("raster_reproject", &warp("landcover.tif", "EPSG:3857", "cubic")).hazards(),
            ["interpolates_classes"]
        );
        assert_eq!(stored(), before);
    }
    for change in [
        json!({"intent": ""}),
        json!({"choice": {"method": "banana", "rationale": "It is ripe", "tradeoffs": "It bruises"}}),
    ] {
        let space = Space::new();
        write_old_records(&space, ".", change);
        let refusal = space.serve().call("raster_reproject", &warp("dem.tif", "EPSG:3857", "cubic"));
        assert_eq!(refusal.open_domains(), ["crs_datum", "resampling"]);
        assert_contains(refusal.text(), "your earlier reason does not hold here");
    }
}
