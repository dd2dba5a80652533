//! `map`, and its page in headless Chromium with no network.

use crate::support::browser::{at, browser, seen};
use crate::support::*;

const MARKUP: &str = "</script><img src=x onerror=alert(1)><u>&amp;";

/// A raster whose north-west quarter is white, under a red square that shares that quarter's corner.
fn two_layers(space: &Space) -> Server {
    let value = |column, row| if column < 50 && row < 30 { 9000.0 } else { column as f32 + row as f32 / 100.0 };
    Grid::utm(100, 60).write(space, "cells.tif", value);
    space.write(
        "utm.geojson",
        layer_of(
            32633,
            &[(rectangle([500, -500, 700, -300]), json!({"note": MARKUP, "id64": 9_007_199_254_740_993u64}))],
        ),
    );
    space.run("ogr2ogr -t_srs EPSG:4326 square.gpkg utm.geojson");
    let mut server = space.serve();
    server.call("map", &json!({"action": "add", "uri": "cells.tif", "colormap": "gray", "range": [1000, 2000]})).ok();
    server.call("map", &json!({"action": "add", "uri": "square.gpkg", "name": MARKUP, "color": "red", "opacity": 1, "fields": ["note", "id64"], "title": MARKUP})).ok();
    server
}

#[test]
fn layers_line_up_switch_and_answer_clicks_and_markup_stays_text() {
    let space = Space::new();
    two_layers(&space).call("map", &json!({"action": "view"})).ok();
    let steps = json!([
        at("click", 615.0, 435.0),
        ["count", "body img, body u"],
        ["panel"],
        at("click", 905.0, 125.0),
        at("zoom", 500.0, 300.0),
        at("color", 499.6, 299.6),
        at("color", 500.4, 299.6),
        at("color", 499.6, 300.4),
        at("color", 500.4, 300.4),
        ["opacity", 0, "0.4"],
        at("color", 505.0, 305.0),
        ["switch", 0],
        at("color", 505.0, 305.0),
        at("click", 505.0, 305.0),
    ]);
    let page = seen(browser(&steps).arg(space.path("maps/main.html")));
    let steps = page["steps"].as_array().unwrap();
    assert_eq!(page["requests"], json!([]));
    assert_eq!(steps[0], json!(["cells.tif", "value", "61.43", MARKUP, "note", MARKUP, "id64", "9007199254740993"]));
    assert_eq!((&steps[1], steps[2].as_str().unwrap().matches(MARKUP).count()), (&json!(0), 3));
    assert_eq!(steps[3], json!(["cells.tif", "value", "90.12"]));
    assert_eq!(steps[5..9], ["#ffffff", "#000000", "#000000", "#ff0000"]);
    assert_eq!(
        [&steps[10], &steps[12], &steps[13]],
        [&json!("#660000"), &json!("#000000"), &json!(["cells.tif", "value", "50.3"])]
    );
}

#[test]
fn as_an_app_it_gets_its_data_from_the_client() {
    let space = Space::new();
    let mut server = two_layers(&space);
    assert!(!server.request("tools/list", json!({})).to_string().contains("ui://"));
    let mut app = browser(&json!([at("click", 905.0, 125.0)]));
    app.args(["app", env!("CARGO_BIN_EXE_geowarrant"), "--config", "/dev/null"]).current_dir(space.path(""));
    let page = seen(app.env("GEOWARRANT_CACHE_DIR", Space::code_cache()));
    assert_eq!((&page["requests"], &page["steps"][0]), (&json!([]), &json!(["cells.tif", "value", "90.12"])));
}

#[test]
fn the_page_gives_reasons_and_works_without_its_base_map_and_with_the_cdns_library() {
    let space = Space::new();
    let mut server = space.serve();
    server.justified("raster_reproject", &warp("landcover.tif", "EPSG:32632", "cubic")).ok();
    server
        .call("map", &json!({"action": "add", "uri": "out.tif", "basemap": "https://tiles.invalid/{z}/{x}/{y}.png"}))
        .ok();
    server.call("map", &json!({"action": "view", "output": "page.html"})).ok();
    let steps = json!([["await", "text=does not answer"], ["open", ".methods summary"], ["texts", ".methods[open]"]]);
    let page = seen(browser(&steps).arg(space.path("page.html")));
    for part in [
        "landcover.tif was resampled by cubic convolution into EPSG:32632",
        "Resolution: ",
        "has 6 classes",
        "The survey was made that way",
        "Accepted hazards",
    ] {
        assert_contains(page["steps"][2][0].as_str().unwrap(), part);
    }
    // The tile that holds 10.48 E, 46.84 N.
    let is_middle = |zoom: i32| {
        let [x, y] = [190.48 / 360.0, 0.5 - 46.84f64.to_radians().tan().asinh() / std::f64::consts::TAU]
            .map(|share| (share * 2f64.powi(zoom)) as u32);
        page["requests"].as_array().unwrap().contains(&json!(format!("https://tiles.invalid/{zoom}/{x}/{y}.png")))
    };
    assert!((11..15).any(is_middle), "{}", page["requests"]);

    // The tags of a build without Leaflet, answered from npm's copy, which the browser checks against their hashes.
    server.call("map", &json!({"action": "view", "basemap": "none", "output": "page.html", "overwrite": true})).ok();
    let html = String::from_utf8(space.read("page.html")).unwrap();
    let tags = std::fs::read_to_string(repository().join("plugins/tools/render/web/cdn.html")).unwrap();
    space.write("cdn.html", format!("{tags}{}", html.split_once("</script>").unwrap().1));
    let copy = repository().join("target/tools/leaflet/node_modules/leaflet");
    let steps = json!([["count", ".leaflet-tile >> nth=0 >> visible=true"]]);
    let page = seen(browser(&steps).arg(space.path("cdn.html")).env("CDN_COPY", copy));
    assert_eq!((page["requests"].as_array().unwrap().len(), &page["steps"][0]), (2, &json!(1)));
}

#[test]
fn a_map_outlasts_the_server_and_never_overwrites_what_it_did_not_write() {
    let space = Space::new();
    let names = |reply: Reply| column(&reply.ok()["layers"], "name");
    let act = |action: &str, more| with(&json!({"action": action, "map": "valley"}), more);
    let mut server = space.serve();
    let adding =
        ["dem.tif", "landcover.tif", "sites.geojson"].map(|uri| server.begin("map", &act("add", json!({"uri": uri}))));
    adding.into_iter().for_each(|id| drop(server.reply(id).ok()));
    let mut server = space.serve();
    assert_eq!(server.call("map", &json!({"action": "list"})).ok()["maps"], json!(["valley"]));
    assert_eq!(names(server.call("map", &act("remove", json!({"name": "dem.tif"})))).as_array().unwrap().len(), 2);
    server.call("map", &act("remove", json!({"name": "dem.tif"}))).fails("not_found");
    server.call("map", &act("view", json!({}))).ok();
    std::fs::remove_file(space.path("sites.geojson")).unwrap();
    assert_contains(warning(&server.call("map", &act("view", json!({}))).ok(), "layer_not_visible"), "sites.geojson");
    space.write("maps/valley.html", "mine");
    server.call("map", &act("view", json!({}))).fails("output_exists");
    assert_eq!(space.read("maps/valley.html"), b"mine");
    assert_eq!(names(server.call("map", &act("clear", json!({})))), json!([]));
    server.call("map", &act("view", json!({}))).fails("nothing_to_draw");
    server.call("map", &json!({"action": "list", "map": "../x"})).fails("invalid_argument");
    server.call("map", &act("list", json!({"basemap": "https://a\";b/{z}/{x}/{y}"}))).fails("invalid_argument");
}
