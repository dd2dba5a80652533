//! `stac_edit`, in the workspace and on an API.

use crate::stac_search::{collection, item, root};
use crate::support::*;

fn edit(server: &mut Server, action: &str, more: Value) -> Reply {
    server.call("stac_edit", &with(&json!({"action": action, "catalog_url": "stac"}), more))
}

fn read(space: &Space, name: &str) -> Value {
    serde_json::from_slice(&space.read(name)).unwrap()
}

fn start(space: &Space) -> Server {
    let mut server = space.serve();
    edit(&mut server, "create", json!({"fields": {"description": "Ours"}})).ok();
    edit(&mut server, "create", json!({"collection_id": "maps", "fields": {"description": "Maps"}})).ok();
    server
}

#[test]
fn a_catalog_stays_valid_through_creating_updating_and_deleting() {
    let space = Space::new();
    let mut server = start(&space);
    let valid_ids = || column(&space.oracle("scenes", &["validate", "stac/catalog.json"]), "id");
    let dem = json!({"collection_id": "maps", "uri": "dem.tif", "datetime": "2020-05-01T12:00:00+02:00"});
    warning(&edit(&mut server, "create", dem.clone()).ok(), "no_provenance");
    edit(&mut server, "create", json!({"collection_id": "maps", "uri": "sites.geojson", "datetime": "2021"})).ok();
    let bare = json!({"geometry": {"type": "Point", "coordinates": [11, 50]}, "properties": {"datetime": "2019-01-01 00:00:00"}});
    edit(&mut server, "create", json!({"collection_id": "maps", "item_id": "note", "fields": bare})).ok();
    assert_eq!(valid_ids(), json!(["dem", "sites", "note"]));
    let extent = read(&space, "stac/maps/collection.json")["extent"].take();
    assert_eq!(
        (&extent["temporal"]["interval"], &extent["spatial"]["bbox"][0][3]),
        (&json!([["2019-01-01T00:00:00Z", "2021-12-31T23:59:59.999Z"]]), &json!(50.0))
    );
    assert_eq!(
        server.call("stac_search", &json!({"catalog_url": "stac", "datetime": "2021-06"})).ok()["items"][0]["id"],
        "sites"
    );
    server
        .call("stac_load", &json!({"catalog_url": "stac", "ids": ["dem"], "assets": ["data"], "output": "back.tif"}))
        .ok();
    assert_eq!(space.cells("back.tif").valid(), space.cells("dem.tif").valid());

    let update = |more: Value| with(&json!({"collection_id": "maps", "item_id": "dem"}), more);
    edit(&mut server, "update", update(json!({"fields": {"properties": {"title": "Heights", "proj:bbox": null}}})))
        .ok();
    edit(&mut server, "update", update(json!({"uri": "sites.geojson"}))).ok();
    let properties = read(&space, "stac/maps/dem/dem.json")["properties"].take();
    assert_eq!(
        [&properties["title"], &properties["datetime"], &properties["proj:shape"]],
        [&json!("Heights"), &json!("2020-05-01T10:00:00Z"), &Value::Null]
    );

    let before = Vec::from_iter(space.visible_files().iter().map(|name| space.read(name)));
    for (action, more, code) in [
        ("create", dem, "output_exists"),
        ("create", json!({"fields": {"description": "Again"}}), "output_exists"),
        ("create", json!({"collection_id": "bare"}), "invalid_argument"),
        ("create", json!({"collection_id": "../up", "fields": {"description": "Up"}}), "invalid_argument"),
        ("create", json!({"collection_id": "map", "uri": "dem.tif", "datetime": "2020"}), "not_found"),
        ("create", json!({"uri": "landcover.tif"}), "invalid_argument"),
        ("create", json!({"catalog_url": ".preflight/stac", "fields": {"description": "In"}}), "protected_path"),
        ("create", json!({"catalog_url": "../outside", "fields": {"description": "Out"}}), "outside_workspace"),
        ("update", update(json!({"fields": {"id": "other"}})), "invalid_argument"),
        ("update", update(json!({"fields": {"properties": {"datetime": "June"}}})), "invalid_argument"),
        ("update", update(json!({"fields": {"properties": 1}})), "invalid_argument"),
        ("update", update(json!({"fields": {"bbox": [1, 2]}})), "invalid_argument"),
        ("delete", update(json!({"item_id": "absent"})), "not_found"),
        ("delete", json!({"collection_id": "maps"}), "collection_not_empty"),
    ] {
        edit(&mut server, action, more).fails(code);
    }
    assert_eq!(Vec::from_iter(space.visible_files().iter().map(|name| space.read(name))), before);
    edit(&mut space.serve_with(&["--read-only"]), "delete", update(json!({}))).fails("unknown_tool");

    edit(&mut server, "delete", update(json!({}))).ok();
    assert_eq!(valid_ids(), json!(["sites", "note"]));
    edit(&mut server, "delete", json!({"collection_id": "maps", "recursive": true})).ok();
    assert_eq!((valid_ids(), space.files("stac")), (json!([]), vec!["stac/catalog.json".to_owned()]));
    edit(&mut server, "delete", json!({})).ok();
    assert!(!space.path("stac").exists() && space.path("sites.geojson").exists());
}

#[test]
fn items_made_side_by_side_all_arrive_and_one_across_the_antimeridian_is_split() {
    let space = Space::new();
    let mut server = start(&space);
    Grid::new((100, 100), "EPSG:32660", (700_000.0, 5_600_000.0), 1000.0).write(&space, "far.tif", |_, _| 1u8);
    let create = |n| json!({"action": "create", "catalog_url": "stac", "collection_id": "maps", "item_id": format!("n{n}"), "uri": "far.tif", "datetime": "2020"});
    let ids = [0, 1, 2, 3, 4, 5].map(|n| server.begin("stac_edit", &create(n)));
    ids.into_iter().for_each(|id| drop(server.reply(id).ok()));
    assert_eq!(space.oracle("scenes", &["validate", "stac/catalog.json"]).as_array().unwrap().len(), 6);
    let item = read(&space, "stac/maps/n0/n0.json");
    assert!(
        item["geometry"]["type"] == "MultiPolygon"
            && item["bbox"][0].as_f64() > Some(179.0)
            && item["bbox"][2].as_f64() < Some(-178.0),
        "{item}"
    );
    assert_near(&read(&space, "stac/maps/collection.json")["extent"]["spatial"]["bbox"][0], item["bbox"].clone(), 1e-9);
}

#[test]
fn a_file_that_was_changed_since_claims_no_justification() {
    let space = Space::new();
    let mut server = start(&space);
    server.justified("raster_reproject", &warp("dem.tif", "EPSG:32632", "bilinear")).ok();
    let publish = |id: &str| json!({"item_id": id, "uri": "out.tif", "datetime": "2020"});
    assert_eq!(edit(&mut server, "create", publish("ours")).ok()["justification_count"], 2);
    space.run("gdalwarp -q -overwrite -t_srs EPSG:32632 dem.tif out.tif");
    assert_eq!(edit(&mut server, "create", publish("theirs")).ok()["justification_count"], 0);
}

#[test]
fn an_api_is_written_only_where_it_can_be_and_the_operator_allows() {
    let space = Space::new();
    let api = |classes: &'static [&'static str]| {
        Mock::start(move |asked| match (asked.method.as_str(), asked.path.as_str()) {
            ("GET", "/") => root(asked, "POST", classes),
            ("GET", "/collections/scenes") => Said::json(collection("scenes", "Scenes")),
            ("GET", _) => Said::json(item("a", [0.0, 0.0, 1.0, 1.0], json!({"datetime": "2020-01-01T00:00:00Z"}))),
            (_, "/collections/shaky/items") => Said::text(500, ""),
            _ => Said::text(201, ""),
        })
    };
    let (open, closed) = (api(&["/ogcapi-features/extensions/transaction"]), api(&[]));
    let new = json!({"catalog_url": open.url(""), "collection_id": "scenes", "uri": "dem.tif", "datetime": "2020", "asset_href": open.url("/dem.tif")});
    edit(&mut space.serve_allowing(&[&open]), "create", new.clone()).fails("write_not_allowed");
    let mut server = space.serve_with(&["--allow-write", &open.url(""), "--allow-write", &closed.url("")]);
    assert_contains(
        edit(&mut server, "create", with(&new, json!({"catalog_url": closed.url("")}))).fails("read_only"),
        "transaction extension",
    );
    assert_contains(
        edit(&mut server, "create", with(&new, json!({"asset_href": null}))).fails("invalid_argument"),
        "asset_href",
    );
    assert!(open.take().iter().chain(&closed.take()).all(|asked| asked.method == "GET"));

    edit(&mut server, "create", new.clone()).ok();
    let old = json!({"catalog_url": open.url(""), "collection_id": "scenes", "item_id": "a"});
    edit(&mut server, "update", with(&old, json!({"fields": {"properties": {"title": "A"}}}))).ok();
    edit(&mut server, "delete", old).ok();
    assert_contains(
        edit(&mut server, "create", with(&new, json!({"collection_id": "shaky"}))).fails("remote_unavailable"),
        "may or may not",
    );
    let writes = Vec::from_iter(open.take().into_iter().filter(|asked| asked.method != "GET"));
    let lines = Vec::from_iter(writes.iter().map(|asked| format!("{} {}", asked.method, asked.path)));
    assert_eq!(
        lines,
        [
            "POST /collections/scenes/items",
            "PUT /collections/scenes/items/a",
            "DELETE /collections/scenes/items/a",
            "POST /collections/shaky/items"
        ]
    );
    assert_eq!(
        (&writes[0].body["assets"]["data"]["href"], &writes[1].body["properties"]),
        (&new["asset_href"], &json!({"datetime": "2020-01-01T00:00:00Z", "title": "A"}))
    );
}
