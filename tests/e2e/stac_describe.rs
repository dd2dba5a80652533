//! `stac_describe`, and the resources and prompts that go with it.

use crate::stac_search::{collection, root, rustac};
use crate::support::*;

#[test]
fn each_part_of_a_real_api_is_described_as_a_tool_and_as_a_resource() {
    let space = Space::new();
    let api = rustac(&space);
    let mut server = space.serve_with(&["--catalog", &format!("own={}", api.url())]);
    let mut describe = |arguments: Value| server.call("stac_describe", &arguments).ok();
    assert_eq!(describe(json!({}))["abilities"], json!(["search"]));
    assert!(
        describe(json!({"what": "conformance"}))["conforms_to"]
            .as_array()
            .unwrap()
            .contains(&json!("https://api.stacspec.org/v1.0.0/core"))
    );
    assert_eq!(column(&describe(json!({"what": "collections"}))["collections"], "id"), json!(["scenes"]));
    assert_eq!(describe(json!({"collection_id": "scenes"}))["collection"]["license"], "MIT");
    assert_eq!(
        describe(json!({"collection_id": "scenes", "item_id": "n2"}))["item"]["properties"]["eo:cloud_cover"],
        74
    );
    assert_eq!(
        describe(json!({"what": "queryables", "collection_id": "scenes"}))["queryables"]["eo:cloud_cover"]["type"],
        "number"
    );
    assert_eq!(describe(json!({"what": "assets", "collection_id": "scenes"}))["assets"][0]["key"], "red");
    let counts = describe(json!({"what": "aggregations", "collections": ["scenes"], "datetime": "2024-01/2024-02", "query": {"platform": "a"}}))["aggregations"].take();
    assert_eq!(
        (&counts[0]["value"], &counts[3]["buckets"]),
        (&json!(30), &json!([{"key": "2024-01", "frequency": 16}, {"key": "2024-02", "frequency": 14}]))
    );
    server.call("stac_describe", &json!({"what": "item"})).fails("invalid_argument");
    server.call("stac_describe", &json!({"what": "collections", "bbox": [0, 0, 1, 1]})).fails("invalid_argument");
    server.call("stac_describe", &json!({"collection_id": "scenes", "item_id": "../../x?y"})).fails("not_found");

    for (uri, pointer, expected) in [
        ("catalog://root", "/is_api", json!(true)),
        ("catalog://collections?catalog=own", "/collections/0/title", json!("Scenes")),
        ("catalog://available", "/catalogs/0/url", json!(api.url())),
        ("catalog://own/conformance", "/abilities/0", json!("search")),
        ("catalog://own/queryables", "/queryables/platform/type", json!("string")),
        ("collection://scenes/metadata", "/type", json!("Collection")),
        ("collection://scenes/schema", "/assets/0/key", json!("red")),
        ("collection://scenes/extent", "/extent/spatial/bbox/0/1", json!(-90.0)),
        ("item://scenes/n2/properties", "/properties/platform", json!("a")),
        ("item://scenes/n2/assets?catalog=items.json", "/assets/red/href", json!("./red.tif")),
        ("item://scenes/across/geometry", "/geometry/type", json!("MultiPolygon")),
        ("reference://stac-extensions", "/extensions/0/name", json!("eo")),
        ("workspace://catalogs", "/catalogs/0/path", json!("collection.json")),
        ("workspace://configuration", "/allowed_hosts", json!([api.host])),
    ] {
        assert_eq!(server.read(uri).pointer(pointer), Some(&expected), "{uri}");
    }
    let listed = server.request("resources/list", json!({}))["result"]["resources"].take();
    assert_eq!(listed.as_array().unwrap().len(), 7);
    listed.as_array().unwrap().iter().for_each(|resource| drop(server.read(resource["uri"].as_str().unwrap())));
    let typing = json!({"ref": {"type": "ref/resource", "uri": "collection://{id}/extent{?catalog}"}, "argument": {"name": "id", "value": "sc"}});
    assert_eq!(server.request("completion/complete", typing)["result"]["completion"]["values"], json!(["scenes"]));
    for name in ["stac_search_methodology", "choose_temporal_filter", "choose_stac_collection"] {
        let prompt = server.request("prompts/get", json!({"name": name, "arguments": {"goal": "summer NDVI"}}));
        assert_contains(prompt["result"]["messages"][0]["content"]["text"].as_str().unwrap(), "for summer NDVI.");
    }
}

#[test]
fn collections_are_paged_ranked_and_cached_and_a_server_aggregates_for_itself() {
    let space = Space::new();
    let mock = Mock::start(|asked| match (asked.path.as_str(), asked.query.get("page")) {
        ("/", _) => root(asked, "POST", &["/aggregation"]),
        ("/aggregate", _) => {
            Said::json(json!({"aggregations": [{"name": "total_count", "value": asked.query["collections"]}]}))
        }
        ("/collections/long", _) => {
            Said::json(with(&collection("long", "Long"), json!({"summaries": {"tiles": Vec::from_iter(0..20_000)}})))
        }
        (_, None) => Said::json(
            json!({"collections": [collection("sentinel-1-grd", "Sentinel 1 radar"), collection("dem", "Elevation")], "links": [{"rel": "next", "href": "?page=2"}]}),
        ),
        _ => Said::json(json!({"collections": [collection("sentinel-2-l2a", "Sentinel-2 surface reflectance")]})),
    });
    let flags = ["--catalog", &format!("own={}", mock.url(""))];
    let ranked = |more: Value| column(&space.serve_with(&flags).call("stac_describe", &more).ok()["collections"], "id");
    let listings = || mock.take().iter().filter(|asked| asked.path == "/collections").count();
    assert_eq!((ranked(json!({"query": "Sentinel2"})), listings()), (json!(["sentinel-2-l2a", "sentinel-1-grd"]), 2));
    assert_eq!((ranked(json!({"query": "elevations"})), listings()), (json!(["dem"]), 0));
    assert_eq!((ranked(json!({"query": "lidar", "refresh": true})), listings()), (json!([]), 2));
    for name in space.files(".preflight/saved") {
        let entry: Value = serde_json::from_slice(&space.read(&name)).unwrap();
        space.write(&name, with(&entry, json!({"saved_at": entry["saved_at"].as_i64().unwrap() - 86_401})).to_string());
    }
    assert_eq!((ranked(json!({"what": "collections", "limit": 1})), listings()), (json!(["sentinel-1-grd"]), 2));

    let mut server = space.serve_with(&flags);
    assert_eq!(
        server.call("stac_describe", &json!({"what": "aggregations", "collection_id": "dem"})).ok()["aggregations"][0]
            ["value"],
        "dem"
    );
    let long = server.call("stac_describe", &json!({"collection_id": "long"})).ok();
    assert!(warning(&long, "truncated").contains("/summaries/tiles") && long["collection"]["license"] == "MIT");
}
