//! Finding datasets, and bringing them home. The mock's values follow from arithmetic.

use super::*;
use crate::support::*;

#[test]
fn the_catalogs_are_read_once_and_an_asset_or_an_algorithm_is_described() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let mut ids = |query: Value| column(&server.call("ee_search", &query).ok()["datasets"], "id");
    let found = ids(json!({"query": "landsat reflectance"}));
    assert_eq!([&found[0], found.as_array().unwrap().last().unwrap()], [LANDSAT, "LANDSAT/LC08/C01/T1_SR"]);
    assert!(mock.asked(".json").iter().all(|request| request["token"].is_null()));
    assert_eq!(ids(json!({"query": "peat"})), json!(["projects/sat-io/open-datasets/peat"]));
    assert_eq!(ids(json!({"query": "landcover", "source": "official", "limit": 1})), json!([COVER]));
    assert!(mock.asked("").is_empty());

    let mut describe = |arguments: Value| server.call("ee_describe", &arguments).ok();
    let scenes = describe(json!({"asset": LANDSAT, "start": "2023-06-15", "bbox": [11, 46, 11.1, 46.1]}));
    assert_eq!(
        (&scenes["count"], &scenes["dates"]),
        (&json!(2), &json!(["2023-07-01T10:00:00", "2023-08-01T10:00:00"]))
    );
    assert_eq!(
        [&scenes["bands"][1]["offset"], &scenes["bands"][1]["dtype"]],
        [&json!(-0.2), &json!("int from 0 to 65535")]
    );
    assert_eq!(describe(json!({"asset": LANDSAT, "bbox": [0, 0, 1, 1]}))["count"], 0);
    assert_eq!(describe(json!({"asset": COVER}))["bands"][0]["classes"][1], json!([40.0, "Cropland", "f096ff"]));
    assert_eq!(describe(json!({"asset": "projects/my-project/assets/work"}))["children"].as_array().unwrap().len(), 12);
    assert_eq!(describe(json!({"algorithm": "ee.ImageCollection.median"}))["algorithms"][0]["name"], "reduce.median");
    assert_eq!(
        describe(json!({"algorithm": "random forest"}))["algorithms"][0]["name"],
        "Classifier.smileRandomForest"
    );
    server.call("ee_describe", &json!({"asset": "NO/SUCH"})).fails("not_found");
    server.call("ee_describe", &json!({"asset": "a/../../operations"})).fails("invalid_argument");
}

#[test]
fn tiles_make_one_raster_in_which_a_masked_cell_is_no_zero() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let load = json!({"expression": DEM, "bbox": [9.9, 45.9, 11.1, 46.05], "output": "heights.tif", "overwrite": true});
    let estimate = server.call("ee_load", &with(&load, json!({"dry_run": true}))).ok();
    assert_eq!(
        [&estimate["size"], &estimate["bytes"], &estimate["request_count"]],
        [&json!([4320, 540]), &json!(4320 * 540 * 4), &json!(3)]
    );
    assert!(mock.asked(":computePixels").is_empty() && !mock.space.path("heights.tif").exists());

    let expected = |place: usize| {
        let (x, y) = (9.9 + ((place % 4320) as f64 + 0.5) / 3600.0, 46.05 - ((place / 4320) as f64 + 0.5) / 3600.0);
        (x >= 10.0).then_some(1000.0 * (x - 11.0) + 2000.0 * (y - 46.0))
    };
    for (faults, requests) in [
        (json!({}), 3),
        (
            json!({"most_cells": 900_000, "fail": [[":computePixels", 429, 2, false], [":computePixels", 503, 1, false]]}),
            14,
        ),
    ] {
        mock.misbehave(faults);
        let loaded = server.call("ee_load", &load).ok();
        assert_eq!((mock.asked(":computePixels").len(), &loaded["bands"][0]["unit"]), (requests, &json!("m")));
        assert_near(&loaded["valid_share"], 11.0 / 12.0, 1e-9);
        let cells = mock.space.cells("heights.tif").0;
        let is_right = |(place, cell): (usize, &Option<f64>)| {
            cell.zip(expected(place)).map_or(*cell == expected(place), |(own, due)| (own - due).abs() < 0.501)
        };
        assert!(cells.iter().enumerate().all(is_right) && cells.contains(&Some(0.0)));
    }

    let before = mock.space.read("heights.tif");
    mock.misbehave(json!({"shift": 1}));
    server.call("ee_load", &load).fails("remote_failed");
    mock.misbehave(json!({"is_restricted": true}));
    server.call("ee_load", &with(&load, json!({"bbox": [9, 46, 9.1, 46.1]}))).fails("no_data");
    assert!(mock.space.read("heights.tif") == before);
    warning(&server.call("ee_compute", &json!({"expression": DEM})).ok(), "quota_restricted");
    assert_contains(server.call("ee_load", &json!({"expression": DEM})).fails("invalid_argument"), "Pass bbox");
    server.call("ee_load", &with(&load, json!({"bbox": [-100, -50, 100, 50]}))).fails("limit_exceeded");
}

#[test]
fn what_is_loaded_keeps_its_scale_classes_and_dates_for_every_tool() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let (bbox, reflectance) = (json!([10.99, 45.99, 11.01, 46.01]), |stored: f64| stored * 2.75e-5 - 0.2);
    let stack = server
        .call(
            "ee_load",
            &json!({"expression": LANDSAT, "bands": ["SR_B4", "SR_B5"], "bbox": bbox, "output": "stack.tif"}),
        )
        .ok();
    assert_eq!((&stack["date_count"], &stack["crs"]), (&json!(3), &json!("EPSG:32632")));
    assert_eq!(
        [2, 5].map(|place| stack["transform"][place].as_f64().unwrap() % 30.0),
        [600_015.0 % 30.0, 5_200_005.0 % 30.0]
    );
    assert_eq!(mock.space.gdalinfo("stack.tif")["bands"][2]["description"], "SR_B4 2023-07-01T10:00:00");
    server.justified("raster_composite", &json!({"uri": "stack.tif", "method": "median", "output": "median.tif"})).ok();
    assert_near(&server.stats("median.tif")["mean"], reflectance(11_000.0), 1e-6);

    // Scaled on the server, it must not be scaled again.
    for scaling in ["", ".multiply(2.75e-5).add(-0.2)"] {
        let code = format!(
            "ee_load(expression=ee.ImageCollection('{LANDSAT}').median().select('SR_B4'){scaling}, bbox={bbox}, output='red.tif', overwrite=True)"
        );
        assert_eq!(server.run_code("s", &code).ok()["value"]["scale"], 30.0);
        let stats = server.stats("red.tif");
        assert_near(
            if scaling.is_empty() { &stats["scaled"]["mean"] } else { &stats["mean"] },
            reflectance(11_000.0),
            1e-6,
        );
    }

    mock.space.write(
        "area.geojson",
        layer_of(
            4326,
            &[
                ("POLYGON((10.99 45.99,11.01 45.99,11.01 46.01,10.99 45.99))", json!({})),
                ("POLYGON((11 45.99,11.01 45.99,11.01 46,11 45.99))", json!({})),
            ],
        ),
    );
    let code = format!(
        "ee_load(expression=ee.ImageCollection('{COVER}').first(), boundary='area.geojson', output='cover.tif')"
    );
    assert_near(&server.run_code("s", &code).ok()["value"]["valid_share"], 0.5, 0.01);
    let band = mock.space.gdalinfo("cover.tif")["bands"][0].take();
    assert_eq!(
        (&band["categories"][80], &band["colorTable"]["entries"][80]),
        (&json!("Permanent water bodies"), &json!([0, 100, 200, 255]))
    );
    assert_eq!(
        server.hazards("raster_reproject", &warp("cover.tif", "EPSG:32632", "bilinear")),
        ["interpolates_classes"]
    );

    let code = format!(
        "image = ee.ImageCollection('{COVER}').mosaic(); table = ee.FeatureCollection('{DISTRICTS}')\n\
        render(uri=image, layers=[{{'uri': table}}], bounds=[10.5, 45.5, 11.5, 46.5])\nmap(action='add', uri=image.clip(table.geometry()))\nmap(action='view')"
    );
    let shown = server.run_code("s", &code);
    assert_eq!(shown.0["content"][1]["type"], "image");
    assert_contains(&shown.ok()["value"]["legends"].to_string(), "Cropland");
    let picture = server.call("ee_thumbnail", &json!({"expression": DEM, "bbox": bbox, "output": "a.png"}));
    assert_eq!(picture.0["content"][1]["mimeType"], "image/png");
}

#[test]
fn tables_samples_and_series_come_whole() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    assert_eq!(server.call("ee_load", &json!({"expression": DISTRICTS, "dry_run": true})).ok()["feature_count"], 25);
    server.call("ee_load", &json!({"expression": DISTRICTS, "output": "districts.gpkg"})).ok();
    let rows = ogr_rows(&mock.space, "districts.gpkg");
    assert_eq!(
        (rows.as_array().unwrap().len(), &rows[24]),
        (25, &json!({"name": "Distrikt 24 ß", "size": 24.5, "system_index": "24"}))
    );
    server.call("ee_load", &json!({"expression": DISTRICTS, "output": "a.tif"})).fails("unsupported_format");

    let zones = server
        .call(
            "ee_sample",
            &json!({"expression": DEM, "boundary": "districts.gpkg", "label": "name", "output": "zones.csv"}),
        )
        .ok();
    assert_near(
        &column(&zones["rows"], "elevation"),
        Vec::from_iter((0..25).map(|n| 100.0 * f64::from(n) - 850.0)),
        0.6,
    );
    assert_eq!(ogr_rows(&mock.space, "zones.csv")[3]["place"], "Distrikt 3 ß");
    let points = server.call("ee_sample", &json!({"expression": DEM, "points": [[11.5, 46.25], [9, 46]]})).ok();
    assert_eq!(points["rows"], json!([{"place": 1, "elevation": 1000.0}, {"place": 2, "elevation": null}]));
    let cover = server.call("ee_sample", &json!({"expression": COVER, "bbox": [10.99, 46, 11.1, 46.1]})).ok();
    assert_eq!(cover["rows"], json!([{"place": 1, "date": "2021-01-01", "Map": 40, "Map_class": "Cropland"}]));
    let series = json!({"expression": LANDSAT, "bbox": [11, 46, 11.1, 46.1], "end": "2023-07-15"});
    assert_eq!(server.hazards("ee_sample", &series), ["classes_averaged"]);
    let series = server.call("ee_sample", &with(&series, json!({"bands": ["SR_B4"]}))).ok();
    assert_near(&column(&series["rows"], "SR_B4"), vec![0.075, 0.1025], 1e-9);
    server.call("ee_sample", &json!({"expression": DEM, "points": [[5, 11]]})).fails("no_data");
}
