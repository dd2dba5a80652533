//! The catalog, the reference texts and completion.

use crate::support::*;

fn names(listing: &Value) -> Vec<&str> {
    listing["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["path"].as_str().unwrap().rsplit_once("workspace/").unwrap().1)
        .collect()
}

#[test]
fn the_catalog_sees_new_files_at_once_and_filters_them() {
    let space = Space::new();
    let mut server = space.serve();
    assert_eq!(names(&server.read("catalog://workspace/raster/all")), ["dem.tif", "landcover.tif"]);
    space.write("a b/é/NEW.TIF", space.read("dem.tif"));
    space.write(".hidden/old.tif", space.read("dem.tif"));
    server.call("vector_convert", &io("sites.geojson", "a b/sites.gdb", json!({}))).ok();
    assert_eq!(names(&server.read("catalog://workspace/raster/all")), ["a b/é/NEW.TIF", "dem.tif", "landcover.tif"]);
    assert_eq!(names(&server.read("catalog://workspace/all/a%20b")), ["a b/sites.gdb", "a b/é/NEW.TIF"]);
    assert_eq!(server.read("catalog://workspace/all/all?include_hidden=true&extensions=tif,.geojson")["total"], 4);
    assert_eq!(names(&server.read("catalog://workspace/by-crs/4326?kind=vector")), ["a b/sites.gdb", "sites.geojson"]);
    assert_eq!(server.read("catalog://workspace/by-crs/EPSG%3A5070")["total"], 0);
    assert_contains(warning(&server.read("catalog://workspace/all/nowhere"), "not_found"), "nowhere");

    let summary = server.read("catalog://workspace/summary/all");
    assert_eq!(summary["dataset_counts"], json!({"raster": 3, "vector": 2, "other": 1, "total": 6}));
    assert_eq!(
        summary["format_distribution"][0],
        json!({"format_name": "GeoTIFF", "extension": ".tif", "count": 3, "percentage": 60.0})
    );
    assert_eq!(summary["workspaces"], json!([space.path("").canonicalize().unwrap()]));
    let entry = server.read("catalog://workspace/raster/a%20b%2F%C3%A9")["entries"][0].take();
    assert_eq!(entry["size"], space.read("dem.tif").len());
    assert_eq!(server.stats(entry["uri"].as_str().unwrap())["valid_count"], 19_200);
}

#[test]
fn the_catalog_pages_through_fifty_thousand_files() {
    let space = Space::new();
    for folder in 0..50 {
        space.write(&format!("tiles/{folder}/0.tif"), "");
        let first = space.path(&format!("tiles/{folder}/0.tif"));
        (1..1000).for_each(|file| std::fs::hard_link(&first, first.with_file_name(format!("{file}.tif"))).unwrap());
    }
    let (mut server, mut seen) = (space.serve(), Vec::new());
    let mut next = json!("catalog://workspace/raster/tiles?limit=5000");
    while let Some(uri) = next.as_str() {
        let mut page = server.read(uri);
        seen.extend(names(&page).into_iter().map(str::to_owned));
        // A file that has been listed goes, and the next page still begins where this one ended.
        std::fs::remove_file(space.path(seen.last().unwrap())).unwrap();
        next = page["next_uri"].take();
    }
    assert!(seen.is_sorted_by(|a, b| a < b));
    assert_eq!(seen.len(), 50_000);
}

#[test]
fn reference_texts_are_filtered_and_agree_with_the_tools() {
    let space = Space::new();
    let mut server = space.serve();
    for (uri, total) in [
        ("crs/common/all", 29),
        ("crs/common/North%20America", 5),
        ("compression/available/lossy", 2),
        ("resampling/available/categorical", 2),
        ("resampling/guide/categorical", 2),
        ("glossary/geospatial/nodata", 1),
    ] {
        assert_eq!(server.read(&format!("reference://{uri}"))["total"], total, "{uri}");
    }
    for entry in server.read("reference://crs/common/all")["entries"].as_array().unwrap() {
        assert_contains(
            &space.run(&format!("gdalsrsinfo -o wkt2 {}", entry["code"].as_str().unwrap())),
            entry["name"].as_str().unwrap(),
        );
    }
    for entry in server.read("reference://resampling/available/all")["entries"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["name"] != "gauss")
    {
        server
            .call("raster_reproject", &warp("dem.tif", "EPSG:32632", entry["name"].as_str().unwrap()))
            .fails("justification_required");
    }
}

#[test]
fn variables_are_completed() {
    let space = Space::new();
    space.write("maps/old/dem.tif", space.read("dem.tif"));
    let mut server = space.serve();
    let id = server.call("vector_query", &json!({"uri": "sites.geojson"})).ok()["metadata"]["id"].take();
    let (all, by_crs) = (
        "catalog://workspace/all/{subpath}{?limit,include_hidden,extensions}",
        "catalog://workspace/by-crs/{epsg}{?kind,include_hidden}",
    );
    for (template, name, typed, values) in [
        ("metadata://{file}/statistics", "file", "DEM", json!(["dem.tif", "maps/old/dem.tif"])),
        (all, "subpath", "m", json!(["maps", "maps/old"])),
        (all, "include_hidden", "t", json!(["true"])),
        (by_crs, "epsg", "43", json!(["4326"])),
        (by_crs, "kind", "v", json!(["vector"])),
        ("reference://crs/common/{coverage}", "coverage", "arc", json!(["arctic", "antarctic"])),
        ("query://result/{query_id}", "query_id", "", json!([id])),
        ("no://{such}", "such", "", json!([])),
    ] {
        let request =
            json!({"ref": {"type": "ref/resource", "uri": template}, "argument": {"name": name, "value": typed}});
        assert_eq!(
            server.request("completion/complete", request)["result"]["completion"]["values"],
            values,
            "{template} {name}"
        );
    }
}

#[test]
fn a_bad_uri_is_an_error_that_says_why() {
    let space = Space::new();
    space.write("notes.md", "# Notes");
    let mut server = space.serve();
    for (uri, part) in [
        ("metadata://dme.tif/raster", "nearest name in that folder is dem.tif"),
        ("metadata://dem.tif/rasters", "fits no resource template"),
        ("metadata://dem.tif/vector", "holds a raster"),
        ("catalog://workspace/all/all?limit=0", "limit"),
        ("catalog://workspace/by-crs/999999", "999999"),
        ("query://result/0", "has expired, or never was"),
    ] {
        assert_contains(server.try_read(uri).unwrap_err()["message"].as_str().unwrap(), part);
    }
    assert_eq!(server.read("metadata://notes.md/format")["category"], "unknown");
}
