//! `render`'s maps: colours at known places, orientation, and the figures that go with them.

use crate::support::*;

/// The ends of matplotlib's viridis.
const LOW: &str = "#440154";
const HIGH: &str = "#fde725";
const WEST: f64 = 500_000.0;
const NORTH: f64 = 5_000_000.0;

/// High in the north-west quarter, nodata in the south-east, and low elsewhere.
fn quarters(column: usize, row: usize) -> f32 {
    match (column < 50, row < 30) {
        (true, true) => 10.5,
        (false, false) => -9999.0,
        _ => 0.5,
    }
}

#[test]
fn north_is_up_and_nodata_is_clear_however_the_grid_is_stored() {
    let space = Space::new();
    let grid = Grid::utm(100, 60).nodata(-9999.0);
    grid.write(&space, "usual.tif", quarters);
    Grid { transform: [WEST, 10.0, 0.0, NORTH - 600.0, 0.0, 10.0], ..grid }.write(
        &space,
        "south_up.tif",
        |column, row| quarters(column, 59 - row),
    );
    Grid { size: (60, 100), transform: [WEST, 0.0, 10.0, NORTH, -10.0, 0.0], ..grid }.write(
        &space,
        "turned.tif",
        |column, row| quarters(row, column),
    );
    let mut server = space.serve();
    for uri in ["usual.tif", "south_up.tif", "turned.tif"] {
        let map = server.render(json!({"uri": uri, "range": [0.5, 10.5]}));
        let colors = [(495.0, 295.0), (505.0, 295.0), (495.0, 305.0), (505.0, 305.0)]
            .map(|(east, south)| map.color_at(WEST + east, NORTH - south));
        assert_eq!(colors, [HIGH, LOW, LOW, "clear"], "{uri}");
        assert_eq!(json!(map.size), json!([map.result["width"], map.result["height"]]));
        // A kilometre of the grid is 1000.4 m of ground.
        let bar = &map.result["scale_bar"];
        let metres = bar["length_m"].as_f64().unwrap() / bar["pixels"].as_f64().unwrap()
            * map.result["frame"]["width"].as_f64().unwrap();
        assert_near(&json!(metres), 1000.4, 0.01);
        let thumbnail = server.render(json!({"uri": uri, "range": [0.5, 10.5], "width": 50}));
        assert_eq!(
            (thumbnail.size, thumbnail.pixel(0, 0), thumbnail.pixel(49, 0)),
            ((50, 30), HIGH.into(), LOW.into())
        );
    }
}

#[test]
fn the_stretch_is_in_real_values_and_leaves_out_fill() {
    let space = Space::new();
    scaled(Grid::utm(101, 1).write(&space, "ramp.tif", |column, _| column as u16), 0.5, 100.0);
    Grid::utm(120, 40).write(
        &space,
        "filled.tif",
        |column, row| if column < 20 { -9999.0 } else { 5.0 + noise(column, row) as f32 },
    );
    let mut server = space.serve();
    let layer = server.render(json!({"uri": "ramp.tif"})).result["legends"][0].take();
    assert_eq!(layer["stretch"], json!([{"min": 101.0, "max": 149.0, "data_min": 100.0, "data_max": 150.0}]));
    assert_eq!((&layer["legend"][0]["color"], &layer["legend"][10]["color"]), (&json!(LOW), &json!(HIGH)));
    let filled = server.render(json!({"uri": "filled.tif"})).result;
    assert_contains(warning(&filled, "undeclared_nodata"), "-9999");
    assert_near(&filled["legends"][0]["stretch"][0]["min"], 5.02, 0.01);
}

#[test]
fn classes_keep_their_colours_and_names_and_bands_make_colour() {
    let space = Space::new();
    for (name, lit) in [("r.tif", 0), ("g.tif", 1), ("b.tif", 2)] {
        Grid::utm(30, 10).write(&space, name, |column, _| if column / 10 == lit { 3000u16 } else { 1000 });
    }
    space.run("gdalbuildvrt -q -separate rgb.vrt r.tif g.tif b.tif");
    let mut server = space.serve();
    let cover = server.render(json!({"uri": "landcover.tif"}));
    assert_eq!(cover.color_at(10.4455, 46.8355), "#c83c32");
    assert_eq!(cover.result["legends"][0]["legend"][1]["label"], "Settlement");
    let colour = server.render(json!({"uri": "rgb.vrt", "bands": [3, 2, 1]}));
    assert_eq!(
        [50.0, 150.0, 250.0].map(|east| colour.color_at(WEST + east, NORTH - 50.0)),
        ["#0000ff", "#00ff00", "#ff0000"]
    );
}

#[test]
fn layers_in_different_crss_line_up_and_choropleths_follow_their_breaks() {
    let space = Space::new();
    Grid::utm(100, 60).nodata(-9999.0).write(&space, "quarters.tif", quarters);
    let zones = [
        (rectangle([500, -600, 750, -300]), json!({"people": 10})),
        (rectangle([750, -600, 1000, -300]), json!({"people": 50})),
    ];
    space.write("utm.geojson", layer_of(32633, &zones));
    space.run("ogr2ogr -t_srs EPSG:4326 zones.gpkg utm.geojson");
    let zones = json!({"uri": "zones.gpkg", "field": "people", "breaks": [50], "colormap": "red,blue", "opacity": 1});
    let mut server = space.serve();
    let map = server.render(json!({"uri": "quarters.tif", "range": [0.5, 10.5], "layers": [zones]}));
    let colors = [(495.0, 450.0), (505.0, 450.0), (745.0, 305.0), (755.0, 305.0), (755.0, 295.0)]
        .map(|(east, south)| map.color_at(WEST + east, NORTH - south));
    assert_eq!(colors, [LOW, "#ff0000", "#ff0000", "#0000ff", LOW]);
    assert_eq!(column(&map.result["legends"][1]["legend"], "count"), json!([1, 1]));

    space.run("gdalwarp -q -t_srs EPSG:3035 -tr 1 1 quarters.tif warped.tif");
    let [ours, gdals] = ["quarters.tif", "warped.tif"]
        .map(|uri| server.render(json!({"uri": uri, "range": [0.5, 10.5], "crs": "EPSG:3035"})));
    let [west, south, east, north] = [0, 1, 2, 3].map(|edge| ours.result["bounds"][edge].as_f64().unwrap());
    let places =
        (0..2000).map(|step| (west + (east - west) * noise(step, 0), south + (north - south) * noise(step, 1)));
    assert!(places.filter(|(x, y)| ours.color_at(*x, *y) != gdals.color_at(*x, *y)).count() < 20);
}

#[test]
fn relief_is_lit_from_the_north_west() {
    let space = Space::new();
    Grid::utm(101, 101)
        .write(&space, "cone.tif", |column, row| 900.0 - 4.0 * (column as f32 - 50.0).hypot(row as f32 - 50.0));
    let map = space.serve().render(json!({"uri": "cone.tif", "colormap": "hillshade"}));
    let [lit, side, other_side, dark] = [(255.0, 255.0), (755.0, 255.0), (255.0, 755.0), (755.0, 755.0)]
        .map(|(east, south)| map.color_at(WEST + east, NORTH - south));
    assert!(lit > side && side > dark && lit > other_side && other_side > dark, "{lit} {side} {other_side} {dark}");
}

#[test]
fn measurements_come_from_overviews_and_classes_never_do() {
    let space = Space::new();
    Grid::utm(1024, 1024).write(&space, "smooth.tif", |column, row| noise(column, row) as f32);
    Grid::utm(1024, 1024).write(&space, "codes.tif", |column, row| if noise(column, row) < 0.5 { 10u8 } else { 90 });
    ["smooth.tif", "codes.tif"]
        .iter()
        .for_each(|name| drop(space.run(&format!("gdaladdo -q -r average {name} 2 4 8"))));
    let mut server = space.serve();
    let read = server.render(json!({"uri": "smooth.tif", "width": 128})).result["legends"][0]["read"].take();
    assert_eq!((&read["source"], &read["width"]), (&json!("overviews"), &json!(128)));
    let codes = server.render(json!({"uri": "codes.tif", "width": 128, "data_kind": "categorical"})).result["legends"]
        [0]
    .take();
    assert_eq!(
        (&codes["read"]["source"], column(&codes["legend"], "value")),
        (&json!("decimated"), json!([10.0, 90.0]))
    );
}

#[test]
fn an_animation_has_a_frame_for_each_date_in_one_stretch() {
    let space = Space::new();
    for (name, level) in [("s_2024-07-01.tif", 20.0), ("s_2024-05-01.tif", 0.0), ("s_2024-06-01.tif", 10.0)] {
        Grid::utm(20, 20).write(&space, name, |column, _| level + column as f32 / 100.0);
    }
    let arguments = json!({"kind": "animation", "uris": ["s_2024-07-01.tif", "s_2024-05-01.tif", "s_2024-06-01.tif"], "colormap": "gray", "percentiles": [0, 100], "width": 200, "output": "film.gif"});
    let result = space.serve().render(arguments).result;
    assert_eq!(result["steps"], json!(["2024-05-01", "2024-06-01", "2024-07-01"]));
    // The middle of each is 0.1 above its level, of 20.19 in all.
    assert_near(&space.oracle("film", &["film.gif"]), json!([1, 128, 254]), 3.0);
}

#[test]
fn distortion_agrees_with_the_projections_formula() {
    let space = Space::new();
    let map = space.serve().render(json!({"kind": "distortion", "bounds": [0, 0, 40, 60], "crs": "+proj=merc +R=6371000", "geometry_crs": "+proj=longlat +R=6371000"}));
    assert_near(&map.result["distortion"]["area_ratio"], json!([1.0, 4.0]), 0.01);
    for latitude in [12f64, 33.0, 47.0, 57.0] {
        let (error, y) =
            (100.0 * (latitude.to_radians().cos().powi(-2) - 1.0), 6_371_000.0 * latitude.to_radians().tan().asinh());
        let steps = map.result["legends"][0]["legend"].as_array().unwrap();
        let step = steps.iter().find(|step| step["to"].as_f64().unwrap() > error).unwrap();
        assert_eq!(map.color_at(1_670_000.0, y), step["color"], "{latitude}");
    }
    assert!(map.result["scale_bar"].is_null());
}

#[test]
fn mistakes_are_named_and_files_are_written() {
    let space = Space::new();
    space.write("far.geojson", squares());
    let mut server = space.serve();
    for (more, code, part) in [
        (json!({"bounds": [46, 10, 47, 11]}), "nothing_to_draw", "x comes first"),
        (json!({"colormap": "jet"}), "invalid_argument", "viridis"),
        (json!({"field": "name"}), "invalid_argument", "to a raster"),
        (json!({"range": [5, 1]}), "invalid_argument", "must rise"),
        (json!({"points": [[1, 2]]}), "invalid_argument", "does not apply"),
        (json!({"output": "map.tif"}), "unsupported_format", "raster_convert"),
        (json!({"width": 100_000}), "invalid_argument", "4096"),
        (json!({"kind": "animation"}), "invalid_argument", "one step"),
    ] {
        assert_contains(server.call("render", &with(&json!({"uri": "dem.tif"}), more)).fails(code), part);
    }
    let arguments = json!({"uri": "dem.tif", "layers": [{"uri": "far.geojson"}], "bounds": [10.4, 46.8, 10.5, 46.9], "output": "map.png"});
    let result = server.render(arguments.clone()).result;
    assert_contains(warning(&result, "layer_not_visible"), "far.geojson");
    assert_eq!(space.gdalinfo("map.png")["size"], json!([result["width"], result["height"]]));
    server.call("render", &arguments).fails("output_exists");
    let large = server.render(json!({"uri": "dem.tif", "width": 3000}));
    assert!(large.size.0.max(large.size.1) <= 2000 && codes(&large.result["warnings"]) == ["image_reduced"]);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn every_real_file_is_drawn() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let listed = server.call("workspace_list", &json!({"folder": real(""), "glob": "[rv]*/*", "limit": 100})).ok();
    assert_eq!(listed["total"], 35);
    for dataset in listed["datasets"].as_array().unwrap() {
        let part = match (dataset["layers"].as_array(), dataset["kind"] == "raster") {
            (None, _) => json!({}),
            (Some(layers), true) => json!({"variable": layers[0]}),
            (Some(layers), false) => json!({"layer": layers[0]}),
        };
        let map = server.render(with(&part, json!({"uri": dataset["uri"], "width": 200})));
        let pixels = (0..map.size.0 * map.size.1).map(|index| map.pixel(index % map.size.0, index / map.size.0));
        let colors = std::collections::HashSet::<String>::from_iter(pixels).len();
        assert_eq!(colors == 1, dataset["uri"] == real("raster/all_nodata.tif"), "{dataset}");
    }
    // Land is nodata, on a grid that runs from 0 to 360 degrees.
    let sea = server
        .render(json!({"uri": real("raster/sst_lon_0_360.nc"), "variable": "sst", "bounds": [-180, -90, 180, 90]}));
    assert!(sea.color_at(-60.0, -10.0) == "clear" && sea.color_at(-20.0, -10.0) != "clear");
}
