//! `vector_buffer`, and the `distance` domain.

use crate::support::*;

const TOOL: &str = "vector_buffer";

fn point(x: f64, y: f64) -> Value {
    json!({"type": "Point", "coordinates": [x, y]})
}

/// Buffers shapes given in degrees but stored in another CRS, and holds every outline to pyproj's geodesics.
#[track_caller]
fn assert_true_on_the_ground(shapes: &[Value], epsg: u32, metres: f64, tolerance: f64) -> Value {
    let space = Space::new();
    space.write("degrees.geojson", feature_collection(4326, shapes));
    space.run(&format!("ogr2ogr -t_srs EPSG:{epsg} in.geojson degrees.geojson"));
    let result = space
        .serve()
        .call(TOOL, &io("in.geojson", "out.geojson", json!({"distance": metres, "unit": "m", "resolution": 32})))
        .ok();
    for found in space.oracle("shapes", &["buffer", "in.geojson", "out.geojson", &epsg.to_string()]).as_array().unwrap()
    {
        assert_eq!(found["sound"], true, "EPSG:{epsg}");
        assert_near(&found["range"], [metres.abs(); 2], metres.abs() * tolerance);
    }
    result
}

#[test]
fn a_kilometre_is_a_kilometre_in_every_direction_in_any_crs() {
    let line = json!({"type": "LineString", "coordinates": [[10.0, 60.0], [10.1, 60.0], [10.1, 60.03]]});
    for epsg in [4326, 3857, 32632, 3035, 6933] {
        assert_true_on_the_ground(&[point(10.0, 60.0), line.clone()], epsg, 1000.0, 0.002);
        // So small that one scale holds all over it.
        assert_true_on_the_ground(&[point(40.0, 60.0), square(40.0, 60.0, 0.001)], epsg, 50.0, 0.002);
    }
}

#[test]
fn buffers_are_cut_at_the_edge_of_the_map_only_where_it_has_one() {
    let shapes = [point(179.99, -17.0), point(-180.0, 65.0)];
    let degrees = assert_true_on_the_ground(&shapes, 4326, 20_000.0, 0.002);
    assert_eq!(
        (&degrees["geometry_type"], &degrees["bounds"][0], &degrees["bounds"][2]),
        (&json!("MultiPolygon"), &json!(-180.0), &json!(180.0))
    );
    assert_eq!(assert_true_on_the_ground(&shapes[..1], 3857, 20_000.0, 0.002)["geometry_type"], "MultiPolygon");
    for epsg in [3832, 32760] {
        assert_eq!(assert_true_on_the_ground(&shapes[..1], epsg, 20_000.0, 0.002)["geometry_type"], "Polygon");
    }
}

#[test]
fn a_buffer_may_hold_a_pole() {
    let result =
        assert_true_on_the_ground(&[point(30.0, 89.9), point(0.0, -90.0), point(-100.0, 89.5)], 4326, 50_000.0, 0.002);
    assert_near(&result["bounds"], [-180, -90, 180, 90], 0.0);
    assert_true_on_the_ground(&[point(30.0, 89.9), point(135.0, 89.0)], 3413, 50_000.0, 0.002);

    let space = Space::new();
    space.write("high.geojson", feature_collection(3857, &[point(0.0, 2e7)]));
    assert_contains(
        space
            .serve()
            .call(TOOL, &io("high.geojson", "out.gpkg", json!({"distance": 900, "unit": "km"})))
            .fails("no_transformation"),
        "pole",
    );
}

#[test]
fn large_shapes_grow_and_shrink_truly_and_a_maps_edge_is_no_outline() {
    let ring = |points: Value| json!([points]);
    let across = json!({"type": "MultiPolygon", "coordinates": [
        ring(json!([[160, 50], [180, 50], [180, 70], [160, 70], [160, 50]])),
        ring(json!([[-180, 50], [-170, 50], [-170, 70], [-180, 70], [-180, 50]])),
    ]});
    let cap = json!({"type": "Polygon", "coordinates": ring(json!([[-180, -90], [180, -90], [180, -80], [-180, -80], [-180, -90]]))});
    for metres in [150_000.0, -150_000.0] {
        // GEOS smooths shallow bays in an outline by up to 1% of the distance.
        assert_true_on_the_ground(&[square(0.0, 30.0, 40.0), across.clone(), cap.clone()], 4326, metres, 0.01);
    }
    assert_true_on_the_ground(&[point(10.0, 60.0)], 4326, 4_000_000.0, 0.002);
    assert_true_on_the_ground(&[square(-190.0, 0.0, 20.0)], 4326, -100_000.0, 0.01);
}

#[test]
fn units_convert_and_a_negative_distance_keeps_what_vanishes() {
    let space = Space::new();
    // On the central meridian a metre of UTM is 1 / 0.9996 m.
    space.write(
        "plots.geojson",
        feature_collection(32633, &[square(499_000.0, 0.0, 2000.0), square(500_000.0, 5000.0, 10.0)]),
    );
    let mut server = space.serve();
    for (distance, unit, metres) in [(0.1, "km", 100.0), (100.0, "ft", 30.48), (-0.25, "mi", -402.336)] {
        let result =
            server.call(TOOL, &io("plots.geojson", "out.gpkg", json!({"distance": distance, "unit": unit}))).ok();
        assert_near(&result["bounds"][0], 499_000.0 - metres * 0.9996, 0.01);
        assert_eq!(
            (&result["feature_count"], codes(&result["warnings"]) == ["buffer_vanished"]),
            (&json!(2), metres < 0.0)
        );
    }
    server.call(TOOL, &io("sites.geojson", "out.gpkg", json!({"distance": -5, "unit": "m"}))).fails("invalid_argument");
    server
        .call(TOOL, &io("sites.geojson", "out.gpkg", json!({"distance": 6000, "unit": "km"})))
        .fails("limit_exceeded");
}

#[test]
fn dissolving_merges_all_into_one_feature() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let result = space
        .serve()
        .call(TOOL, &io("squares.geojson", "out.geojson", json!({"distance": 10, "dissolve": true, "resolution": 1})))
        .ok();
    assert_eq!(
        (&result["feature_count"], &ogr_features(&space, "out.geojson")[0]["properties"]),
        (&json!(1), &json!({}))
    );
    // With one segment to a quarter circle, each corner loses half of a 10 m square.
    assert_near(&space.oracle("shapes", &["areas", "out.geojson"]), [1020.0 * 1020.0 - 4.0 * 50.0], 1e-6);
}

#[test]
fn without_a_unit_degrees_and_distorted_metres_are_hazards() {
    let space = Space::new();
    space.write("4326.geojson", feature_collection(4326, &[point(10.0, 60.0)]));
    space.write("equator.geojson", feature_collection(3857, &[point(0.0, 1000.0)]));
    for epsg in [3857, 32632] {
        space.run(&format!("ogr2ogr -t_srs EPSG:{epsg} {epsg}.geojson 4326.geojson"));
    }
    space.write("bare.csv", "x,y\n10,60\n");
    let mut server = space.serve();
    for (tool, amount) in [(TOOL, json!({"distance": 1000})), ("vector_simplify", json!({"tolerance": 1000}))] {
        let mut call = |uri| server.call(tool, &io(uri, "out.gpkg", amount.clone()));
        assert_eq!([call("4326.geojson").hazards(), call("bare.csv").hazards()], [["distance_in_degrees"]; 2]);
        assert_contains(
            call("3857.geojson").finding("distance_distorted")["message"].as_str().unwrap(),
            "500 to 501 m",
        );
        assert_eq!([&call("32632.geojson").ok()["unit"], &call("equator.geojson").ok()["unit"]], ["metre"; 2]);
    }
    let in_degrees = server.justified(TOOL, &io("4326.geojson", "out.gpkg", json!({"distance": 0.5}))).ok();
    assert_near(&in_degrees["bounds"], [9.5, 59.5, 10.5, 60.5], 1e-9);
    server.call(TOOL, &io("4326.geojson", "out.gpkg", json!({"distance": 0.2}))).ok();
    server.call(TOOL, &io("4326.geojson", "out.gpkg", json!({"distance": 500}))).fails("justification_required");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn boroughs_in_feet_and_countries_in_degrees() {
    let space = Space::new();
    let (boroughs, mut server) = (real("vector/nyc_boroughs.zip"), space.serve_real_data());
    let west = server.call("vector_info", &json!({"uri": boroughs})).ok()["bounds"][0].as_f64().unwrap();
    let metres = server.call(TOOL, &io(&boroughs, "out.gpkg", json!({"distance": 1000, "unit": "m"}))).ok();
    assert_near(&metres["bounds"][0], west - 1000.0 * 3937.0 / 1200.0, 5.0);
    let feet = server.call(TOOL, &io(&boroughs, "out.gpkg", json!({"distance": 1000}))).ok();
    assert_contains(warning(&feet, "distance_in_crs_units"), "US survey foot");

    let world = server
        .call(TOOL, &io(&real("vector/world_countries.shp"), "world.geojson", json!({"distance": 200, "unit": "km"})))
        .ok();
    assert_eq!(
        (&world["feature_count"], &space.oracle("shapes", &["coverage", "world.geojson"])["valid"]),
        (&json!(177), &json!(true))
    );
}
