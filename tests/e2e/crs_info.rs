//! `crs_info`.

use crate::support::*;

const TOOL: &str = "crs_info";

fn pyproj(expression: &str) -> Value {
    let program = format!("import json; from pyproj import *; print(json.dumps({expression}))");
    succeed(python().args(["-c", &program])).parse().unwrap()
}

#[test]
fn a_crs_is_described_from_any_spelling_and_found_by_words() {
    let space = Space::new();
    let mut server = space.serve();
    let feet = server.call(TOOL, &json!({"crs": "urn:ogc:def:crs:EPSG::2263"})).ok();
    let facts = ["id", "unit", "datum", "projection"].map(|name| feet[name].clone());
    assert_eq!(
        json!(facts),
        json!(["EPSG:2263", "US survey foot", "North American Datum 1983", "Lambert Conic Conformal (2SP)"])
    );
    assert_eq!(server.call(TOOL, &json!({"uri": "dem.tif"})).ok()["axes"], "geodetic latitude, geodetic longitude");
    for (query, first) in [
        ("utm 33n", "EPSG:32633"),
        ("web mercator", "EPSG:3857"),
        ("British National Grid", "EPSG:27700"),
        ("WGS84", "EPSG:4326"),
        ("EPSG 3035", "EPSG:3035"),
    ] {
        assert_eq!(server.call(TOOL, &json!({"query": query})).ok()["matches"][0]["id"], first, "{query}");
    }
    let here = server.call(TOOL, &json!({"query": "WGS 84 UTM", "uri": "dem.tif", "limit": 1})).ok();
    assert_eq!(
        (&here["matches"][0]["id"], server.call(TOOL, &json!({"query": "zzz"})).ok()["match_count"].as_u64()),
        (&json!("EPSG:32632"), Some(0))
    );
}

#[test]
fn points_move_as_in_pyproj_and_the_operation_is_named() {
    let space = Space::new();
    let mut server = space.serve();
    let moved = server.call(TOOL, &json!({"points": [[-1.5, 52.5]], "dst_crs": "EPSG:27700"})).ok();
    assert_near(
        &moved["points"][0],
        pyproj("Transformer.from_crs(4326, 27700, always_xy=True).transform(-1.5, 52.5)"),
        3.0,
    );
    assert_contains(moved["operations"][0]["name"].as_str().unwrap(), "OSGB");
    assert!(moved["operations"][0]["accuracy_m"].as_f64() > Some(0.0) && moved["warnings"] == json!([]));
    let swapped = server.call(TOOL, &json!({"points": [52.5, -1.5], "dst_crs": "EPSG:27700"})).ok();
    assert_eq!(
        (codes(&swapped["warnings"]), &swapped["operations"][0]["ballpark"]),
        (vec!["ballpark_datum", "outside_area_of_use"], &json!(true))
    );
    assert_contains(
        server.call(TOOL, &json!({"points": [40, -120], "dst_crs": "EPSG:3857"})).fails("invalid_argument"),
        "longitude first",
    );
}

#[test]
fn distances_are_pyprojs_geodesics_from_any_crs() {
    let space = Space::new();
    let mut server = space.serve();
    let route = server.call(TOOL, &json!({"points": [[174.8, -41.3], [-5.5, 40.96], [-5.5, 41]]})).ok();
    let expected = pyproj("Geod(ellps='WGS84').inv([174.8, -5.5], [-41.3, 40.96], [-5.5, -5.5], [40.96, 41])");
    assert_near(&column(&route["legs"], "distance_m"), expected[2].clone(), 1e-6);
    assert_near(&column(&route["legs"], "azimuth_degrees"), expected[0].clone(), 1e-9);
    let projected = server.call(TOOL, &json!({"crs": "EPSG:32633", "points": [[5e5, 5e6], [5e5, 5.1e6]]})).ok();
    assert_near(&projected["distance_m"], 1e5 / 0.9996, 1e-3);
}

#[test]
fn candidates_are_ranked_by_the_distortion_that_pyproj_finds_and_pass_the_gate() {
    let space = Space::new();
    let mut server = space.serve();
    let europe =
        server.call(TOOL, &json!({"bounds": [-5, 40, 25, 60], "preserve": "area", "candidates": ["EPSG:3857"]})).ok();
    let (errors, last) =
        (numbers(&europe["candidates"], "max_error"), europe["candidates"].as_array().unwrap().last().unwrap());
    assert!(errors.is_sorted() && errors[0] == 0.0);
    assert_eq!((&europe["recommended"], &last["crs"]), (&json!("EPSG:3035"), &json!("EPSG:3857")));
    assert_near(&last["max_error"], 2.9866, 1e-3);

    let town = server.call(TOOL, &json!({"bounds": [-74.2, 40.5, -73.7, 40.9], "preserve": "distance"})).ok();
    let scale = pyproj(&format!("Proj({}).get_factors(-74.2, 40.5).meridional_scale", town["recommended"]));
    assert_near(&scale, 1, 1e-3);
    let pacific = server.call(TOOL, &json!({"bounds": [177, -19, -178, -16], "preserve": "distance"})).ok();
    assert!(pacific["candidates"][0]["max_error"].as_f64() < Some(1e-3), "{pacific}");
    assert_contains(
        warning(
            &server.call(TOOL, &json!({"bounds": [-180, -60, 180, 80], "preserve": "distance"})).ok(),
            "no_crs_suits",
        ),
        "ellipsoid",
    );

    for preserve in ["area", "distance", "shape"] {
        let advice = server.call(TOOL, &json!({"uri": "sites.geojson", "preserve": preserve})).ok();
        assert!(advice["current"]["max_error"].as_f64() > Some(0.4));
        let (crs, reason) = (advice["recommended"].as_str().unwrap(), |crs| {
            with(&reason("crs_datum", crs), json!({"preserve": preserve}))
        });
        server
            .call(
                "vector_reproject",
                &io("sites.geojson", "out.gpkg", json!({"dst_crs": crs, "justifications": [reason(crs)]})),
            )
            .ok();
    }
    assert_contains(server.call(TOOL, &json!({"bounds": [0, 0, 1, 1]})).fails("invalid_argument"), "preserve");
}
