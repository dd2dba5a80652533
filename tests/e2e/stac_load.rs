//! `stac_load`, and the whole way from a search to a published result.

use sha2::{Digest, Sha256};

use crate::support::*;

/// On a 10 m grid in UTM 33N, 8 x 8 cells from this corner.
const CORNER: (f64, f64) = (500_000.0, 5_000_000.0);
const ROUND_IT: [f64; 4] = [14.9, 45.1, 15.1, 45.2];

pub fn small(space: &Space, name: &str, west: f64, value: impl Fn(usize, usize) -> u16) -> gdal::Dataset {
    Grid::new((8, 8), "EPSG:32633", (CORNER.0 + west, CORNER.1), 10.0).write(space, name, value)
}

pub fn scene(id: &str, time: &str, assets: Value, properties: Value) -> Value {
    with(
        &crate::stac_search::item(id, ROUND_IT, with(&properties, json!({"datetime": time}))),
        json!({"assets": assets}),
    )
}

/// Gives the arguments that load them whole.
pub fn listed(space: &Space, scenes: &[Value], assets: Value) -> Value {
    space.write("items.json", json!({"type": "FeatureCollection", "features": scenes}).to_string());
    json!({"items": "items.json", "assets": assets, "output": "stack.tif", "overwrite": true})
}

fn band_names(space: &Space, name: &str) -> Value {
    column(&space.gdalinfo(name)["bands"], "description")
}

#[test]
fn from_a_search_to_a_published_ndvi() {
    let space = Space::new();
    let (served, files) = (space.outside("scenes"), Mock::files(space.outside("scenes")));
    let bbox = space.oracle("scenes", &["make", served.to_str().unwrap(), &files.url("")])["bbox"].take();
    let api = Service::rustac([&served.join("collection.json"), &served.join("items.json")]);
    let serve = || space.serve_with(&["--catalog", &format!("own={}", api.url()), "--allow-host", &files.host]);
    let mut server = serve();
    let search = json!({"collections": ["scenes"], "bbox": bbox, "datetime": "2024-06", "query": {"eo:cloud_cover": {"lt": 50}}});
    assert_eq!(server.call("stac_search", &with(&search, json!({"output": "items.json"}))).ok()["count"], 5);

    let wanted = json!({"assets": ["red", "nir"], "cloud_mask": true, "bbox": bbox});
    let estimate = server.call("stac_load", &with(&search, with(&wanted, json!({"dry_run": true})))).ok();
    assert!(files.take().iter().all(|asked| asked.headers["range"] == "bytes=0-32767"), "it reads only headers");
    let mut server = serve();
    let loaded = server.call("stac_load", &with(&wanted, json!({"items": "items.json", "output": "stack.tif"}))).ok();
    for (estimated, actual) in
        [("bytes_to_transfer", files.take_bytes()), ("bytes_to_store", space.read("stack.tif").len())]
    {
        assert_near(&json!(estimate[estimated].as_f64().unwrap() / actual as f64), 1.0, 0.25);
    }
    assert_eq!(
        (&loaded["warnings"], &loaded["resampling"], &loaded["resolution"]),
        (&json!([]), &Value::Null, &json!([10.0, 10.0]))
    );
    let red = Value::from_iter(
        loaded["scaling"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["band"] == "red")
            .map(|row| json!([row["offset"], row["source"], row["item_count"]])),
    );
    assert_eq!(red, json!([[0.0, "sentinel2_baseline", 2], [-0.1, "sentinel2_baseline", 1], [-0.1, "item", 2]]));

    let composite =
        server.justified("raster_composite", &io("stack.tif", "median.tif", json!({"method": "median"}))).ok();
    assert_eq!((&composite["step_count"], band_names(&space, "median.tif")), (&json!(5), json!(["red", "nir"])));
    let inputs = json!({"red": {"uri": "median.tif", "band": 1}, "nir": {"uri": "median.tif", "band": 2}});
    server.justified("raster_calc", &json!({"inputs": inputs, "index": "ndvi", "output": "ndvi.tif"})).ok();
    let expected = space.oracle("scenes", &["ndvi", "ndvi.tif"]);
    assert_near(&expected["error"], 0.0, 1e-6);
    space.write("farm.geojson", layer_of(32633, &[(rectangle([3300, -4200, 4700, -3000]), json!({"name": "farm"}))]));
    let zonal =
        server.justified("zonal_stats", &json!({"uri": "ndvi.tif", "zones": "farm.geojson", "stats": ["mean"]})).ok();
    assert_near(&zonal["rows"][0]["mean"], expected["mean"].clone(), 1e-6);
    let sampled =
        server.justified("raster_sample", &json!({"uri": "stack.tif", "points": [[504_005, 4_996_495]]})).ok()["rows"]
            .take();
    for (step, expected) in expected["series"].as_array().unwrap().iter().enumerate() {
        let row = &sampled[2 * step + 1];
        assert_eq!((&row["date"], row["value"].is_null()), (&loaded["steps"][step]["date"], expected.is_null()));
        assert_near(&json!(row["value"].as_f64().unwrap_or(0.0)), expected.as_f64().unwrap_or(0.0), 1e-6);
    }

    let create = |more: Value| with(&more, json!({"action": "create", "catalog_url": "published"}));
    server.call("stac_edit", &create(json!({"fields": {"description": "Farm results"}}))).ok();
    server
        .call(
            "stac_edit",
            &create(json!({"collection_id": "ndvi", "fields": {"description": "Summer NDVI", "license": "CC-BY-4.0"}})),
        )
        .ok();
    let published = server.call("stac_edit", &create(json!({"collection_id": "ndvi", "uri": "ndvi.tif"}))).ok();
    assert_eq!(published["datetime"], json!(["2024-06-03T00:00:00Z", "2024-06-23T23:59:59.999Z"]));
    let checksum = format!("1220{}", hex::encode(Sha256::digest(space.read("ndvi.tif"))));
    let read = json!({"id": "ndvi", "collection": "ndvi", "file": space.path("ndvi.tif"), "checksum": checksum, "epsg": 32633, "shape": [loaded["height"], loaded["width"]]});
    assert_eq!(space.oracle("scenes", &["validate", "published/catalog.json"]), json!([read]));
    let item: Value = serde_json::from_slice(&space.read(published["href"].as_str().unwrap())).unwrap();
    assert_near(&item["bbox"], bbox, 3e-4);
    let reason = &item["properties"]["geowarrant:justifications"][0];
    assert_eq!(
        [&reason["tool"], &reason["method"], &reason["choice"]["rationale"]],
        ["raster_composite", "median", "The survey was made that way"]
    );
    assert_contains(
        item["properties"]["processing:lineage"].as_str().unwrap(),
        "stac_load made stack.tif from 15 input(s)",
    );
}

#[test]
fn another_grid_passes_the_gates_and_equals_gdalwarp() {
    let space = Space::new();
    Grid::new((1500, 1200), "EPSG:32633", CORNER, 10.0)
        .write(&space, "height.tif", |column, row| (column * 2 + row) as f32 + noise(column, row) as f32);
    let mock = Mock::files(space.path(""));
    let whole = listed(
        &space,
        &[scene("a", "2024-06-01T10:00:00Z", json!({"height": {"href": mock.url("/height.tif")}}), json!({}))],
        json!(["height"]),
    );
    let mut server = space.serve_allowing(&[&mock]);
    server.call("stac_load", &whole).ok();
    assert_eq!(space.cells("stack.tif").differences_from(&space.cells("height.tif")), 0);
    assert_eq!(server.call("stac_load", &with(&whole, json!({"resolution": 100}))).hazards(), ["aliasing"]);
    assert_eq!(
        server.call("stac_load", &with(&whole, json!({"dst_crs": "EPSG:32610"}))).hazards()[0],
        "outside_area_of_use"
    );

    let moved =
        with(&whole, json!({"dst_crs": "EPSG:3035", "resampling": "bilinear", "bbox": [15.01, 45.06, 15.18, 45.14]}));
    assert_eq!(server.call("stac_load", &moved).open_domains(), ["crs_datum", "resampling"]);
    let result = server.justified("stac_load", &moved).ok();
    let extent = Vec::from_iter(result["bounds"].as_array().unwrap().iter().map(Value::to_string)).join(" ");
    assert!(result["resolution"] == json!([10.0, 10.0]) && result["width"].as_u64() > Some(1024), "{result}");
    space.run(&format!(
        "gdalwarp -q -t_srs EPSG:3035 -r bilinear -tr 10 10 -te {extent} -dstnodata nan height.tif expected.tif"
    ));
    let (found, expected) = (space.cells("stack.tif").valid(), space.cells("expected.tif").valid());
    // Each places cells to an eighth of a cell, on a slope of 2 and 1 to a cell with noise of 1.
    assert!(
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.8)
    );
}

#[test]
fn scale_and_offset_are_applied_once_from_one_source() {
    let space = Space::new();
    scaled(small(&space, "both.tif", 0.0, |_, _| 3000), 1e-4, -0.1);
    small(&space, "plain.tif", 0.0, |_, _| 3000);
    small(&space, "dark.tif", 0.0, |_, _| 400);
    let (old, mut server) = (json!({"raster:bands": [{"scale": 1e-4, "offset": -0.1}]}), space.serve());
    let applied = json!({"earthsearch:boa_offset_applied": true});
    for (file, asset, properties, more, expected, warned) in [
        ("both.tif", old.clone(), json!({}), json!({}), 0.2, None),
        ("both.tif", json!({}), json!({}), json!({}), 0.2, None),
        (
            "plain.tif",
            json!({"bands": [{"raster:scale": 0.5, "raster:offset": 1}]}),
            json!({}),
            json!({}),
            1501.0,
            None,
        ),
        ("plain.tif", json!({"raster:scale": 2}), json!({}), json!({}), 6000.0, None),
        ("plain.tif", json!({}), json!({"raster:scale": 3}), json!({}), 9000.0, None),
        ("both.tif", json!({"raster:scale": 2}), json!({}), json!({"value_scale": 2, "value_offset": 0}), 6000.0, None),
        ("both.tif", old.clone(), json!({}), json!({"scaled": false}), 3000.0, None),
        ("plain.tif", old.clone(), applied.clone(), json!({}), 0.3, Some("offset_already_applied")),
        ("plain.tif", old.clone(), applied, json!({"value_offset": -0.1}), 0.2, None),
        ("dark.tif", old.clone(), json!({}), json!({}), -0.06, Some("many_negative")),
        ("dark.tif", old.clone(), json!({}), json!({"value_offset": 0}), 0.04, None),
    ] {
        let assets = json!({"red": with(&asset, json!({"href": file}))});
        let result = server
            .call(
                "stac_load",
                &with(&listed(&space, &[scene("a", "2024-06-01T10:00:00Z", assets, properties)], json!("red")), more),
            )
            .ok();
        assert_eq!(codes(&result["warnings"]), Vec::from_iter(warned), "{asset}");
        assert_near(&json!(space.cells("stack.tif").distinct()), [expected], 1e-6);
        assert!(space.gdalinfo("stack.tif")["bands"][0]["scale"].is_null());
    }
    let mixed = [("a", json!({})), ("b", old)].map(|(id, asset)| {
        scene(id, "2024-06-01T10:00:00Z", json!({"red": with(&asset, json!({"href": "plain.tif"}))}), json!({}))
    });
    server.call("stac_load", &listed(&space, &mixed, json!("red"))).fails("mixed_scaling");
    let conflicting =
        scene("a", "2024-06-01T10:00:00Z", json!({"red": {"href": "both.tif", "raster:scale": 2}}), json!({}));
    server.call("stac_load", &listed(&space, &[conflicting], json!("red"))).fails("scaling_conflict");
}

#[test]
fn tiles_of_one_day_are_mosaicked_after_masking() {
    let space = Space::new();
    let mut scenes = Vec::new();
    for (id, time, west, value) in [
        ("left", "2024-06-01T10:00:00Z", 0.0, 1),
        ("right", "2024-06-01T10:00:05Z", 40.0, 2),
        ("late", "2024-06-01T23:30:00Z", 0.0, 3),
    ] {
        small(&space, &format!("{id}.tif"), west, |_, _| value);
        // Bit 3 is cloud, in the top two rows of the first; bit 6 is clear.
        small(&space, &format!("{id}_qa.tif"), west, |_, row| if value == 1 && row < 2 { 8 } else { 64 });
        let assets = json!({"SR_B5": {"href": format!("{id}.tif"), "eo:bands": [{"common_name": "nir08"}]}, "QA_PIXEL.TIF": {"href": format!("{id}_qa.tif")}});
        scenes.push(scene(id, time, assets, json!({})));
    }
    let (load, mut server) = (listed(&space, &scenes, json!(["nir"])), space.serve());
    warning(&server.call("stac_load", &load).ok(), "clouds_not_masked");
    let result = server.call("stac_load", &with(&load, json!({"cloud_mask": true}))).ok();
    // At 15 degrees east, 23:30 in UTC is the next day.
    assert_eq!(band_names(&space, "stack.tif"), json!(["nir 2024-06-01", "nir 2024-06-02"]));
    let cells = space.cells("stack.tif").valid();
    assert_eq!([1.0, 2.0].map(|value| cells.iter().filter(|cell| **cell == value).count()), [48, 40]);
    assert_eq!(
        result["steps"][0],
        json!({"date": "2024-06-01", "items": ["left", "right"], "valid_fraction": 0.9167, "masked_fraction": 0.0833})
    );
    let latest = server.justified("raster_composite", &io("stack.tif", "last.tif", json!({"method": "last"}))).ok();
    assert_eq!((space.cells("last.tif").distinct(), &latest["band_count"]), (vec![2.0, 3.0], &json!(1)));

    let apart = server
        .call("stac_load", &with(&load, json!({"group_by": "item", "mask_asset": "QA_PIXEL.TIF", "mask_values": [64]})))
        .ok();
    assert_eq!(column(&apart["steps"], "masked_fraction"), json!([0.5, 0.6667, 0.6667]));
    warning(&apart, "empty_steps");
    space.write(
        "field.geojson",
        layer_of(32633, &[("POLYGON((500000 5000000,500041 5000000,500000 4999959,500000 5000000))", json!({}))]),
    );
    server.call("stac_load", &with(&load, json!({"boundary": "field.geojson", "cloud_mask": false}))).ok();
    assert_eq!(space.cells("stack.tif").valid().len(), 4 + 3 + 2 + 1);

    for (more, code, hint) in [
        (json!({"assets": ["red"]}), "unknown_asset", "SR_B5 (nir08)"),
        (json!({"bbox": [45.1, 14.9, 45.2, 15.1]}), "no_items", "longitude comes first"),
        (json!({"bbox": [15.05, 45.1, 15.06, 45.11]}), "outside_extent", "rasters do not"),
        (json!({"output": "stack.nc"}), "unsupported_format", ".tif"),
        (json!({"resolution": 1e-4}), "limit_exceeded", "cells"),
    ] {
        assert_contains(server.call("stac_load", &with(&load, more)).fails(code), hint);
    }
    warning(&server.call("stac_load", &with(&load, json!({"limit": 1}))).ok(), "more_items");
}

#[test]
fn an_area_across_the_antimeridian_is_one_grid() {
    let space = Space::new();
    let scenes = [("west", 179.0, 1u16), ("east", -180.0, 2)].map(|(id, west, value)| {
        Grid::new((100, 100), "EPSG:4326", (west, -16.0), 0.01).write(&space, &format!("{id}.tif"), |_, _| value);
        let item =
            crate::stac_search::item(id, [west, -17.0, west + 1.0, -16.0], json!({"datetime": "2021-01-01T00:00:00Z"}));
        with(&item, json!({"assets": {"data": {"href": format!("{id}.tif")}}}))
    });
    let result = space
        .serve()
        .justified(
            "stac_load",
            &with(&listed(&space, &scenes, json!("data")), json!({"bbox": [179.8, -16.6, -179.9, -16.5]})),
        )
        .ok();
    assert_near(&result["bounds"], [179.8, -16.6, 180.1, -16.5], 1e-9);
    let cells = space.cells("stack.tif").valid();
    assert_eq!([1.0, 2.0].map(|value| cells.iter().filter(|cell| **cell == value).count()), [200, 100]);
}

#[test]
fn a_dry_run_downloads_nothing_and_a_remote_item_leads_to_no_local_file() {
    let space = Space::new();
    Grid::new((300, 300), "EPSG:32633", CORNER, 10.0).write(&space, "a.tif", |column, row| noise(column, row) as f32);
    space.run("gdal_translate -q a.tif a.img");
    let mock = Mock::files(space.path(""));
    let assets = json!({"tiff": {"href": "a.tif"}, "imagine": {"href": "a.img"}, "local": {"href": format!("file://{}", space.path("a.tif").display())}});
    let load = with(
        &listed(&space, &[scene("a", "2024-06-01T10:00:00Z", assets, json!({}))], json!(["tiff", "imagine"])),
        json!({"items": mock.url("/items.json")}),
    );
    let mut server = space.serve_allowing(&[&mock]);
    let estimate = server.call("stac_load", &with(&load, json!({"dry_run": true}))).ok();
    assert_eq!(estimate["bytes_to_transfer"], space.read("a.tif").len() + space.read("a.img").len());
    assert!(
        warning(&estimate, "whole_downloads").starts_with("1 asset")
            && mock.take_bytes() < 70_000
            && !space.path("stack.tif").exists()
    );
    server.call("stac_load", &load).ok();
    assert_eq!(Cells::read(space.path("stack.tif"), 2).differences_from(&space.cells("a.tif")), 0);
    server.call("stac_load", &with(&load, json!({"assets": "local"}))).fails("unknown_asset");
}

fn only(space: &Space, assets: Value, wanted: Value) -> Value {
    listed(space, &[scene("a", "2024-06-01T10:00:00Z", assets, json!({}))], wanted)
}

#[test]
fn no_cloud_is_blended_into_a_clear_cell() {
    let space = Space::new();
    let is_cloud = |column, row| (column, row) == (0, 0);
    small(&space, "red.tif", 0.0, |column, row| if is_cloud(column, row) { 9000 } else { 500 });
    small(&space, "scl.tif", 0.0, |column, row| if is_cloud(column, row) { 9 } else { 4 });
    let load = only(&space, json!({"red": {"href": "red.tif"}, "SCL": {"href": "scl.tif"}}), json!("red"));
    let mut server = space.serve();
    for (method, resolution, hidden) in [
        ("average", 40, 1),
        ("average", 20, 1),
        ("bilinear", 20, 4),
        ("cubic", 20, 9),
        ("bilinear", 5, 16),
        ("cubic", 5, 36),
    ] {
        server
            .justified(
                "stac_load",
                &with(&load, json!({"cloud_mask": true, "resampling": method, "resolution": resolution})),
            )
            .ok();
        let cells = space.cells("stack.tif");
        assert_eq!(cells.hidden(), hidden, "{method} at {resolution}");
        assert!(cells.valid().iter().all(|value| (value - 500.0).abs() < 0.01), "{method} at {resolution}");
    }
    // This mask covers the right half, where its nodata value means clear.
    Grid::new((8, 8), "EPSG:32633", (CORNER.0 + 40.0, CORNER.1), 10.0)
        .nodata(0.0)
        .write(&space, "half.tif", |_, _| 0u8);
    let load = only(&space, json!({"red": {"href": "red.tif"}, "half": {"href": "half.tif"}}), json!("red"));
    for resolution in [10, 5] {
        let result =
            server.call("stac_load", &with(&load, json!({"mask_asset": "half", "resolution": resolution}))).ok();
        assert_eq!(result["steps"][0]["valid_fraction"], 0.5);
    }
}

#[test]
fn each_band_of_one_file_keeps_its_own_nodata_scale_and_method() {
    let space = Space::new();
    small(&space, "red.tif", 0.0, |column, row| if row < 2 { 0 } else { 1000 + 2000 * (column as u16 % 2) });
    small(&space, "nir.tif", 0.0, |_, row| if row < 4 { 7 } else { 0 });
    small(&space, "qa.tif", 0.0, |_, _| 0);
    space.run("gdalbuildvrt -q -separate all.vrt red.tif nir.tif qa.tif");
    let bands = json!([
        {"name": "red", "nodata": 0, "raster:scale": 1e-4, "unit": "m"},
        {"name": "nir", "nodata": 7},
        {"name": "qa", "classification:classes": [{"value": 0, "name": "clear"}]},
    ]);
    let load = only(&space, json!({"all": {"href": "all.vrt", "bands": bands}}), json!(["red", "nir"]));
    let mut server = space.serve();
    server
        .justified("stac_load", &with(&load, json!({"mask_asset": "qa", "resolution": 20, "resampling": "average"})))
        .ok();
    let [red, nir] = [1, 2].map(|band| Cells::read(space.path("stack.tif"), band));
    assert_near(&json!(red.distinct()), [0.2], 1e-6);
    assert_eq!((red.hidden(), nir.hidden(), nir.distinct()), (4, 8, vec![0.0]));

    let again = only(&space, json!({"data": {"href": "stack.tif"}}), json!("data"));
    assert_contains(server.call("stac_load", &again).fails("invalid_argument"), "dated stack itself");
    let units = ["m", "ft"]
        .map(|unit| scene(unit, "2024-06-01T10:00:00Z", json!({"z": {"href": "red.tif", "unit": unit}}), json!({})));
    let mixed = server.call("stac_load", &listed(&space, &units, json!("z")));
    assert_contains(mixed.fails("mixed_scaling"), "in ft, m");
}

#[test]
fn a_scene_across_the_antimeridian_gets_a_narrow_grid_in_degrees() {
    let space = Space::new();
    Grid::new((100, 100), "EPSG:32660", (700_000.0, 5_600_000.0), 1000.0).write(&space, "far.tif", |_, _| 1u8);
    let load = with(
        &only(&space, json!({"data": {"href": "far.tif"}}), json!("data")),
        json!({"dst_crs": "EPSG:4326", "resolution": 0.01}),
    );
    // The corners are from `gdalinfo`.
    let corners = space.gdalinfo("far.tif")["wgs84Extent"]["coordinates"][0].take();
    let longitudes =
        Vec::from_iter(corners.as_array().unwrap().iter().map(|corner| corner[0].as_f64().unwrap().rem_euclid(360.0)));
    let bounds = space.serve().justified("stac_load", &load).ok()["bounds"].take();
    assert_near(
        &json!([bounds[0], bounds[2]]),
        [f64::min, f64::max].map(|pick| longitudes.iter().copied().reduce(pick).unwrap()),
        0.011,
    );
    assert_near(&json!(space.cells("stack.tif").valid().len() as f64 * 1.112 * 0.713), 10_000.0, 150.0);
}
