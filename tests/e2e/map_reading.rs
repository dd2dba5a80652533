//! Reading a map's page: across 180 degrees, by keyboard, on a phone, and where things are crowded or tiny.

use crate::support::browser::{at, browser, seen, step};
use crate::support::*;

const WORLD: f64 = 40_075_016.685_578_49;

fn publish(server: &mut Server, layers: &[Value]) {
    layers.iter().for_each(|layer| drop(server.call("map", &with(layer, json!({"action": "add"}))).ok()));
    server.call("map", &json!({"action": "view"})).ok();
}

fn try_out(space: &Space, steps: impl Into<Value>) -> Vec<Value> {
    seen(browser(&steps.into()).arg(space.path("maps/main.html")))["steps"].as_array().unwrap().clone()
}

/// Brings the place into view first, `turns` worlds to the east.
fn click(place: [f64; 2], turns: f64) -> [Value; 2] {
    ["centre", "click"].map(|action| {
        let mut step = step(action, 4326, place);
        step[1] = json!(step[1].as_f64().unwrap() + turns * WORLD);
        step
    })
}

fn answers(steps: &[Value]) -> Vec<String> {
    steps.iter().filter(|step| step.is_array()).map(Value::to_string).collect()
}

#[test]
fn every_layer_answers_on_both_sides_of_180_degrees() {
    let space = Space::new();
    Grid::new((36, 16), "EPSG:4326", (0.0, 80.0), 10.0).write(&space, "sea.tif", |column, _| column as f32 + 0.5);
    Grid::new((30, 20), "EPSG:32660", (560_000.0, 5_800_000.0), 10_000.0).write(&space, "scene.tif", |_, _| 7.5f32);
    let ring = |west: f64| format!("POLYGON(({west} 45, {0} 45, {0} 55, {west} 55, {west} 45))", west + 10.0);
    let lands =
        [(-180.0, "east"), (170.0, "west"), (0.0, "far")].map(|(west, name)| (ring(west), json!({"name": name})));
    space.write("land.geojson", layer_of(4326, &lands));
    let layers =
        [json!({"uri": "sea.tif"}), json!({"uri": "land.geojson", "fields": ["name"]}), json!({"uri": "scene.tif"})];
    publish(&mut space.serve(), &layers);
    let places = [([-179.1, 51.5], 0.0), ([-179.1, 51.5], 1.0), ([179.1, 51.5], 0.0)];
    let found =
        answers(&try_out(&space, Vec::from_iter(places.into_iter().flat_map(|(place, turns)| click(place, turns)))));
    let expected = |sea: &str, land: &str| {
        json!(["scene.tif", "value", "7.5", "sea.tif", "value", sea, "land.geojson", "name", land]).to_string()
    };
    assert_eq!(found, [expected("18.5", "east"), expected("18.5", "east"), expected("17.5", "west")]);
}

#[test]
fn a_click_beside_a_cells_edge_reads_that_cell_in_a_country_wide_raster() {
    let space = Space::new();
    Grid::new((1100, 1400), "EPSG:2193", (1_000_000.0, 6_200_000.0), 1000.0).write(
        &space,
        "wide.tif",
        |column, row| (2000 * row + column) as f32,
    );
    publish(&mut space.serve(), &[json!({"uri": "wide.tif"})]);
    let cells = Vec::from_iter((0..12).map(|n| [1100.0 * noise(n, 1), 1400.0 * noise(n, 2)].map(f64::floor)));
    // A hundredth of a cell from one of its corners, at a zoom where a pixel is finer than that.
    let place = |n: usize| {
        let inset = if n.is_multiple_of(2) { 10.0 } else { 990.0 };
        [1_000_000.0 + 1000.0 * cells[n][0] + inset, 6_200_000.0 - 1000.0 * cells[n][1] - inset]
    };
    let clicks = (0..12).flat_map(|n| ["centre", "click"].map(|action| step(action, 2193, place(n))));
    let found = try_out(&space, Vec::from_iter(vec![step("zoom", 2193, place(0)); 3].into_iter().chain(clicks)));
    let expected =
        |[column, row]: &[f64; 2]| json!(["wide.tif", "value", (2000.0 * row + column).to_string()]).to_string();
    assert_eq!(answers(&found), Vec::from_iter(cells.iter().map(expected)));
}

#[test]
fn the_keyboard_alone_reads_a_place_on_a_map_that_has_a_name() {
    let space = Space::new();
    Grid::utm(3, 3).write(&space, "cells.tif", |column, row| (10 * row + column) as f32 + 0.5);
    publish(&mut space.serve(), &[json!({"uri": "cells.tif", "title": "Nine cells"})]);
    let [enter, status] = [json!(["key", "Enter"]), json!(["texts", "[role=status]"])];
    let east = vec![[json!(["key", "ArrowRight"]), json!(["rest"])]; 2].concat();
    let first =
        [json!(["key", "Tab"]), json!(["spoken", "#map"]), enter.clone(), status.clone(), json!(["key", "Escape"])];
    let steps = try_out(&space, [&first[..], &east, &[enter, status]].concat());
    assert_contains(steps[1].as_str().unwrap(), "application \"Map: Nine cells. Arrow keys");
    assert_contains(steps[3][0].as_str().unwrap(), "cells.tif, value, 11.5");
    assert_contains(steps[10][0].as_str().unwrap(), "cells.tif, value, 12.5");
}

/// The data's edges, with the frame of each thing that `selector` finds.
fn on_a_phone(space: &Space, corners: [Value; 2], tap: Value) -> Vec<Value> {
    let targets = ".layer label, .controls > *, .methods summary, .leaflet-bar a, .leaflet-popup-close-button";
    let boxes = ["#map", ".leaflet-popup", targets].map(|selector| json!(["boxes", selector]));
    let steps = Value::from([&corners[..], &[tap, json!(["rest"])], &boxes].concat());
    let page = seen(browser(&steps).arg(space.path("maps/main.html")).env("PHONE", "1"));
    let steps = page["steps"].as_array().unwrap();
    let edges = |one: &Value| {
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|name| one[name].as_f64().unwrap());
        [x, y, x + width, y + height]
    };
    let (map, popup) = (edges(&steps[4][0]), edges(&steps[5][0]));
    for (axis, name) in ["x", "y"].into_iter().enumerate() {
        let [low, high] = [0, 1].map(|corner| steps[corner][name].as_f64().unwrap());
        assert!(map[axis] <= low && high <= map[axis + 2], "{low} to {high} in {map:?}");
        assert_near(&json!(low + high), map[axis] + map[axis + 2], 24.0);
        assert!(map[axis] <= popup[axis] && popup[axis + 2] <= map[axis + 2], "{popup:?} in {map:?}");
    }
    for [left, top, right, bottom] in steps[6].as_array().unwrap().iter().map(edges) {
        assert!(right - left > 43.9 && bottom - top > 43.9, "{}", steps[6]);
    }
    steps[2].as_array().unwrap().clone()
}

#[test]
fn on_a_phone_the_data_are_centred_and_the_answer_fits_with_the_cell_first() {
    let space = Space::new();
    Grid::utm(60, 80).write(&space, "cells.tif", |_, _| 4.5f32);
    let fields = serde_json::Map::from_iter((0..30).map(|n| (format!("field_{n}"), json!("a long text ".repeat(8)))));
    let names = Vec::from_iter(fields.keys().cloned());
    space.write("park.geojson", layer_of(32633, &[(rectangle([50, -750, 550, -50]), Value::Object(fields))]));
    publish(&mut space.serve(), &[json!({"uri": "cells.tif"}), json!({"uri": "park.geojson", "fields": names})]);
    let answer = on_a_phone(&space, [at("pixel", 0.0, 0.0), at("pixel", 600.0, 800.0)], at("click", 500.0, 200.0));
    assert_eq!(answer[..4], ["cells.tif", "value", "4.5", "park.geojson"]);
}

/// No two overlap, and zooming in shows others.
fn check_labels(space: &Space, zoom: Value) {
    let [boxes, texts] = ["boxes", "texts"].map(|action| json!([action, ".label span"]));
    let steps = try_out(space, [boxes, texts.clone(), zoom, texts]);
    let [xs, ys, widths, heights] = ["x", "y", "width", "height"].map(|name| numbers(&steps[0], name));
    assert!((20..300).contains(&xs.len()), "{}", xs.len());
    for (a, b) in (0..xs.len()).flat_map(|a| (0..xs.len()).map(move |b| (a, b))).filter(|(a, b)| a != b) {
        let meets = |from: &[f64], size: &[f64]| from[a] < from[b] + size[b] - 1.0 && from[b] < from[a] + size[a] - 1.0;
        assert!(!(meets(&xs, &widths) && meets(&ys, &heights)), "{} and {}", steps[1][a], steps[1][b]);
    }
    assert!(steps[3].as_array().unwrap().iter().any(|text| !steps[1].as_array().unwrap().contains(text)));
}

#[test]
fn many_labels_thin_out_by_zoom() {
    let space = Space::new();
    let tract = |n: i32| {
        let (west, north) = (n % 30 * 10, -(n / 30) * 10);
        (rectangle([west, north - 10, west + 10, north]), json!({"name": format!("Tract {n}")}))
    };
    space.write("tracts.geojson", layer_of(32633, &Vec::from_iter((0..900).map(tract))));
    publish(&mut space.serve(), &[json!({"uri": "tracts.geojson", "label": "name"})]);
    check_labels(&space, at("zoom", 150.0, 150.0));
}

#[test]
fn stacked_points_long_legends_and_tiny_shapes_can_all_be_reached() {
    let space = Space::new();
    let point = |n: i32| {
        (
            format!("POINT({} 4950000)", 550_000 + if n < 8 { 0 } else { 100 * n + 9000 }),
            json!({"name": format!("n{n}")}),
        )
    };
    space.write("points.geojson", layer_of(32633, &Vec::from_iter((0..170).map(point))));
    let plot = |n: i32| (rectangle([50_000 * n, -9000 * n * n - 5, 50_000 * n + 5, -9000 * n * n]), json!({"plot": n}));
    space.write("plots.geojson", layer_of(32633, &[0, 1, 3].map(plot)));
    let plots = json!({"uri": "plots.geojson", "color": "red", "fields": ["plot"], "opacity": 1});
    publish(&mut space.serve(), &[plots, json!({"uri": "points.geojson", "field": "name"})]);
    let steps = try_out(
        &space,
        json!([
            at("color", 50_002.0, 9002.0),
            at("click", 50_002.0, 9002.0),
            at("click", 50_000.0, 50_000.0),
            ["open", ".answer summary"],
            ["await", ".answer details table"],
            ["texts", ".answer td"],
            ["open", ".legend summary"],
            ["await", ".legend details .entry"],
            ["count", ".layer >> nth=0 >> .entry >> visible=true"],
        ]),
    );
    assert_eq!((&steps[0], &steps[1]), (&json!("#ff0000"), &json!(["plots.geojson", "plot", "1"])));
    assert_eq!((&steps[5], &steps[8]), (&Value::from_iter((0..8).map(|n| format!("n{n}"))), &json!(170)));
}

#[test]
fn a_layer_that_is_switched_off_neither_shades_nor_answers() {
    let space = Space::new();
    Grid::utm(40, 40).write(&space, "dem.tif", |column, _| 500.0 - 8.0 * column as f32);
    Grid::utm(40, 40).write(&space, "flat.tif", |_, _| 1.5f32);
    let over = json!({"uri": "flat.tif", "colormap": "red,red", "range": [0, 3]});
    publish(&mut space.serve(), &[json!({"uri": "dem.tif", "colormap": "hillshade"}), over]);
    let (color, names) = (at("color", 200.0, 300.0), json!(["texts", ".answer h2"]));
    let steps = try_out(&space, json!([color, at("click", 200.0, 200.0), names, ["switch", 1], names, color]));
    assert!(steps[0] != "#ff0000" && steps[5] == "#ff0000", "{steps:?}");
    assert_eq!((&steps[2], &steps[4]), (&json!(["flat.tif", "dem.tif"]), &json!(["flat.tif"])));
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_layers_meet_at_180_degrees() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let sea = json!({"uri": real("raster/sst_lon_0_360.nc"), "variable": "sst", "name": "Sea"});
    let countries = json!({"uri": real("vector/world_countries.shp"), "fields": ["name"], "name": "Land"});
    publish(&mut server, &[sea, countries, json!({"uri": real("raster/antimeridian_utm60.tif"), "name": "Scene"})]);
    let places = [[-179.080_22, 51.546_68], [-179.9, -16.3]];
    let clicks = places.into_iter().flat_map(|place| [0.0, 1.0].map(|turns| click(place, turns))).flatten();
    let found = answers(&try_out(&space, Vec::from_iter([step("zoom", 4326, places[0])].into_iter().chain(clicks))));
    for (answer, parts) in found.iter().zip([["Scene", "Sea"], ["Scene", "Sea"], ["Fiji", "Sea"], ["Fiji", "Sea"]]) {
        parts.iter().for_each(|part| assert_contains(answer, part));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_pages_read_true_cells_fit_a_phone_and_label_many_tracts() {
    let published = |layers: &[Value]| {
        let space = Space::new();
        publish(&mut space.serve_real_data(), layers);
        space
    };
    let (heights, place) = (real("raster/nz_elev.tif"), [170.775_82, -45.375_23]);
    let space = published(&[json!({"uri": heights})]);
    let steps = try_out(&space, ["zoom", "zoom", "click"].map(|action| step(action, 4326, place)));
    let read = space.run(&format!("gdallocationinfo -valonly -wgs84 {heights} {} {}", place[0], place[1]));
    assert_near(
        &json!(steps[2][2].as_str().unwrap().parse::<f64>().unwrap()),
        read.trim().parse::<f64>().unwrap(),
        1e-4,
    );

    let cover = real("raster/zion_nlcd.tif");
    let space = published(&[json!({"uri": cover}), json!({"uri": real("vector/zion.gpkg"), "fields": ["UNIT_NAME"]})]);
    let corners = ["upperLeft", "lowerRight"].map(|corner| {
        step(
            "pixel",
            26912,
            serde_json::from_value(space.gdalinfo(&cover)["cornerCoordinates"][corner].take()).unwrap(),
        )
    });
    let answer = on_a_phone(&space, corners, step("click", 4326, [-113.02, 37.29]));
    assert_eq!((&answer[0], &answer[5]), (&json!("zion_nlcd.tif"), &json!("Zion National Park")));

    let space = published(&[json!({"uri": real("vector/olinda_tracts.shp"), "label": "CD_GEOCODI"})]);
    check_labels(&space, step("zoom", 4326, [-34.86, -8.0]));
}
