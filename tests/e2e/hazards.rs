//! Each hazard fires where it should, and stays quiet on a look-alike.

use crate::support::*;

const QUIET: [&str; 0] = [];

fn ask(server: &mut Server, uri: &str, dst_crs: &str, resampling: &str, more: Value) -> Reply {
    server.call("raster_reproject", &with(&warp(uri, dst_crs, resampling), more))
}

fn ask_point(space: &Space, server: &mut Server, epsg: u32, [x, y]: [f64; 2], dst_crs: &str) -> Reply {
    space.write("point.geojson", feature_collection(epsg, &[json!({"type": "Point", "coordinates": [x, y]})]));
    server.call("vector_reproject", &json!({"uri": "point.geojson", "output": "out.gpkg", "dst_crs": dst_crs}))
}

#[test]
fn distortion_is_measured() {
    let space = Space::new();
    let mut server = space.serve();
    let mut evidence =
        |place, dst_crs| ask_point(&space, &mut server, 4326, place, dst_crs).finding("distortion")["evidence"].clone();
    assert_near(&evidence([15.0, 45.0], "EPSG:32633")["distance_ratio"], [0.9996, 0.9996], 1e-6);
    assert_near(&evidence([30.0, 60.0], "EPSG:3035")["area_ratio"], [1.0, 1.0], 1e-5);
    // 1 / cos² 60° on a sphere, times (1 - e² sin² 60°)² / (1 - e²) for the ellipsoid.
    let area = 4.0 * (1.0 - 0.006_694_38 * 0.75f64).powi(2) / (1.0 - 0.006_694_38);
    assert_near(&evidence([10.0, 60.0], "EPSG:3857")["area_ratio"], [area, area], 1e-4);
    assert_near(&evidence([180.0, 60.0], "EPSG:4326")["max_shape_error"], 1.0, 0.01);
    assert_near(&evidence([-74.0, 40.8], "EPSG:2263")["max_distance_error"], 0.0, 1e-4);
}

#[test]
fn better_options_are_real_and_only_offered_when_better() {
    let space = Space::new();
    let mut server = space.serve();
    assert_eq!(ask(&mut server, "dem.tif", "EPSG:3857", "cubic", json!({})).better(), ["EPSG:32632", "EPSG:3035"]);
    assert_eq!(ask(&mut server, "dem.tif", "EPSG:32632", "cubic", json!({})).better(), QUIET);
    let peru = ask_point(&space, &mut server, 4326, [-78.2, -9.6], "EPSG:32632");
    assert_eq!(peru.better(), ["EPSG:32717", "+proj=laea +lat_0=-9.6 +lon_0=-78.2 +datum=WGS84"]);
    let taken = ask_point(&space, &mut server, 4326, [-78.2, -9.6], peru.better()[1]);
    assert_near(&taken.finding("distortion")["evidence"]["max_area_error"], 0.0, 1e-5);
    assert_eq!(taken.hazards(), QUIET);
}

#[test]
fn outside_area_of_use() {
    let space = Space::new();
    let mut server = space.serve();
    for wrong in ["EPSG:32610", "EPSG:32732", "EPSG:32634", "EPSG:3031", "+proj=utm +zone=40 +datum=WGS84 +units=km"] {
        assert_eq!(
            ask(&mut server, "dem.tif", wrong, "cubic", json!({})).hazards(),
            ["outside_area_of_use"],
            "{wrong}"
        );
    }
    // The next zone begins 1.5 degrees away.
    assert_eq!(ask(&mut server, "dem.tif", "EPSG:32633", "cubic", json!({})).hazards(), QUIET);
    for (place, dst_crs) in
        [([-179.0, 52.0], "EPSG:32660"), ([-175.0, -20.0], "EPSG:3832"), ([175.0, -20.0], "EPSG:3832")]
    {
        assert_eq!(ask_point(&space, &mut server, 4326, place, dst_crs).hazards(), QUIET);
    }
}

#[test]
fn case_10_ballpark_datum() {
    let space = Space::new();
    let mut server = space.serve();
    let rome = ask_point(&space, &mut server, 4806, [0.0, 42.0], "EPSG:4326");
    if rome.hazards() != ["ballpark_datum"] {
        let result = server
            .justified(
                "vector_reproject",
                &json!({"uri": "point.geojson", "output": "out.gpkg", "dst_crs": "EPSG:4326"}),
            )
            .ok();
        assert_near(&result["bounds"], [12.452145, 42.000644, 12.452145, 42.000644], 2e-6);
    }
}

#[test]
fn ballpark_datum() {
    let space = Space::new();
    let mut server = space.serve();
    let mut from = |src_crs: &str| ask(&mut server, "dem.tif", "EPSG:32632", "cubic", json!({"src_crs": src_crs}));
    assert_eq!(from("+proj=longlat +ellps=intl").hazards(), ["ballpark_datum"]);
    assert_eq!(from("+proj=longlat +ellps=intl +towgs84=-87,-98,-121").hazards(), QUIET);
    assert_eq!(from("+proj=longlat +ellps=GRS80").finding("ballpark_datum")["severity"], "note");
    let ed50 = from("EPSG:4230");
    assert_eq!(ed50.hazards(), QUIET);
    assert_contains(ed50.finding("datum_shift")["evidence"]["operation"].as_str().unwrap(), "ED50 to WGS 84");
}

#[test]
fn a_ballpark_acknowledgement_extends_to_its_source_crs() {
    let space = Space::new();
    let mut server = space.serve();
    let from = |uri, src_crs| with(&warp(uri, "EPSG:32632", "nearest"), json!({"src_crs": src_crs}));
    server.justified("raster_reproject", &from("dem.tif", "+proj=longlat +ellps=intl")).ok();
    server.call("raster_reproject", &from("landcover.tif", "+proj=longlat +ellps=intl")).ok();
    server.call("raster_reproject", &from("dem.tif", "+proj=longlat +ellps=bessel")).fails("justification_required");
}

#[test]
fn source_crs_implausible() {
    let space = Space::new();
    let mut server = space.serve();
    for (epsg, place) in [
        (4326, [500_000.0, 5e6]),
        (4326, [40.0, 120.0]),
        (32633, [15.2, 45.1]),
        (3857, [-74.0, 40.7]),
        (2263, [3e7, 1e7]),
    ] {
        assert_eq!(
            ask_point(&space, &mut server, epsg, place, "EPSG:3857").hazards(),
            ["source_crs_implausible"],
            "{epsg} {place:?}"
        );
    }
    assert_eq!(
        ask(&mut server, "dem.tif", "EPSG:4326", "cubic", json!({"src_crs": "EPSG:32632"})).hazards(),
        ["source_crs_implausible"]
    );
    // A longitude of 0 to 360, and the far east of Norway in the national zone.
    for (epsg, place) in [(4326, [350.0, 10.0]), (25833, [1_090_000.0, 7_880_000.0])] {
        assert_eq!(ask_point(&space, &mut server, epsg, place, "EPSG:3857").hazards(), QUIET);
    }
}

#[test]
fn interpolates_classes() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(100, 100)
        .write(&space, "codes.tif", |x, y| [11f32, 82.0, 41.0, 90.0, 21.0][(x / 10 * 3 + y / 10 * 7) % 5]);
    Grid::utm(100, 100).write(&space, "plain.tif", |x, y| (100 + (x + y) / 40) as i16);
    for method in ["bilinear", "cubic", "average", "lanczos"] {
        let refusal = ask(&mut server, "codes.tif", "EPSG:4326", method, json!({}));
        assert_contains(refusal.finding("interpolates_classes")["message"].as_str().unwrap(), "has 5 classes");
        assert_eq!(ask(&mut server, "plain.tif", "EPSG:4326", method, json!({})).hazards(), QUIET);
    }
    for method in ["nearest", "mode"] {
        assert_eq!(ask(&mut server, "codes.tif", "EPSG:4326", method, json!({"width": 10})).hazards(), QUIET);
    }
    assert_eq!(
        ask(&mut server, "plain.tif", "EPSG:4326", "cubic", json!({"data_kind": "categorical"})).hazards(),
        ["interpolates_classes"]
    );
    let overruled = ask(&mut server, "codes.tif", "EPSG:4326", "cubic", json!({"data_kind": "continuous"}));
    assert_contains(overruled.text(), "By itself it looks categorical");

    space.run("gdal_translate -q -ot Float32 plain.tif floats.tif");
    space.run("gdalbuildvrt -q -separate stack.vrt floats.tif codes.tif");
    assert_eq!(
        ask(&mut server, "stack.vrt", "EPSG:4326", "cubic", json!({})).finding("interpolates_classes")["evidence"]["band"],
        2
    );
}

#[test]
fn interpolates_angles() {
    let space = Space::new();
    let mut server = space.serve();
    space.run("gdalwarp -q -t_srs EPSG:32632 -r cubic dem.tif utm.tif");
    space.run("gdaldem aspect -q utm.tif a.tif");
    space.run("gdaldem slope -q utm.tif s.tif");
    space.run("gdal_translate -q -scale 900 2900 0 360 dem.tif low.tif");
    assert_eq!(ask(&mut server, "a.tif", "EPSG:4326", "bilinear", json!({})).hazards(), ["interpolates_angles"]);
    for (uri, method) in [("a.tif", "nearest"), ("s.tif", "bilinear"), ("low.tif", "bilinear")] {
        assert_eq!(ask(&mut server, uri, "EPSG:4326", method, json!({})).hazards(), QUIET, "{uri}");
    }
}

#[test]
fn counts_not_conserved() {
    let space = Space::new();
    let mut server = space.serve();
    for name in ["population.tif", "population_density.tif"] {
        Grid::utm(60, 60).write(&space, name, |x, y| (x * y) as f32 / 7.0);
    }
    let mut coarser =
        |uri, method, resolution| ask(&mut server, uri, "EPSG:32633", method, json!({"resolution": resolution}));
    let refusal = coarser("population.tif", "average", 20);
    assert_contains(refusal.finding("counts_not_conserved")["message"].as_str().unwrap(), "about 25%");
    assert_eq!(refusal.better(), ["data_kind: continuous", "sum"]);
    for (uri, method, resolution) in
        [("population.tif", "sum", 20), ("population.tif", "nearest", 10), ("population_density.tif", "average", 20)]
    {
        assert_eq!(coarser(uri, method, resolution).hazards(), QUIET, "{uri} {method}");
    }
}

#[test]
fn aliasing() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(120, 120).write(&space, "surface.tif", |x, y| (x * y) as f32 / 7.0);
    let mut coarser = |dst_crs, method, resolution: f64| {
        ask(&mut server, "surface.tif", dst_crs, method, json!({"resolution": resolution}))
    };
    assert_near(&coarser("EPSG:32633", "nearest", 40.0).finding("aliasing")["evidence"]["cell_side_ratio"], 4.0, 1e-6);
    assert_eq!(coarser("EPSG:4326", "nearest", 0.001).hazards(), ["aliasing"]);
    // At 45 degrees, 40 m of Web Mercator are 28 m of ground.
    for (dst_crs, method, resolution) in
        [("EPSG:32633", "nearest", 30.0), ("EPSG:32633", "average", 80.0), ("EPSG:3857", "nearest", 40.0)]
    {
        assert_eq!(coarser(dst_crs, method, resolution).hazards(), QUIET);
    }
}

#[test]
fn undeclared_nodata() {
    let space = Space::new();
    let mut server = space.serve();
    let holed = |x: usize, y: usize| if x < 6 { -9999 } else { (300 + x + y) as i16 };
    Grid::utm(60, 60).write(&space, "undeclared.tif", holed);
    Grid::utm(60, 60).nodata(-9999.0).write(&space, "declared.tif", holed);
    Grid::utm(60, 60).write(&space, "coast.tif", |x, y| (x + y).saturating_sub(40) as i16);
    let refusal = ask(&mut server, "undeclared.tif", "EPSG:4326", "bilinear", json!({}));
    assert_eq!(refusal.hazards(), ["undeclared_nodata"]);
    assert_contains(refusal.text(), "10% of sampled cells hold -9999");
    for (uri, method) in [("declared.tif", "bilinear"), ("coast.tif", "bilinear"), ("undeclared.tif", "nearest")] {
        assert_eq!(ask(&mut server, uri, "EPSG:4326", method, json!({})).hazards(), QUIET, "{uri}");
    }

    let remedy = with(&warp("undeclared.tif", "EPSG:4326", "bilinear"), json!({"src_nodata": -9999}));
    assert_eq!(server.call("raster_reproject", &remedy).hazards(), QUIET);
    server.justified("raster_reproject", &remedy).ok();
    assert!(Cells::read(space.path("out.tif"), 1).distinct()[0] >= 306.0);
}
