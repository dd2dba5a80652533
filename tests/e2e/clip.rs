//! `vector_clip`.

use crate::support::*;

const TOOL: &str = "vector_clip";

fn areas(space: &Space, name: &str) -> Vec<f64> {
    space
        .oracle("shapes", &["areas", name])
        .as_array()
        .unwrap()
        .iter()
        .map(|area| area.as_f64().unwrap_or(f64::NAN))
        .collect()
}

#[test]
fn a_mask_cuts_alike_in_any_crs() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    space.write(
        "mask.geojson",
        feature_collection(32633, &[square(500_050.0, 5_000_050.0, 120.0), square(500_150.0, 5_000_050.0, 20.0)]),
    );
    let mut server = space.serve();
    for crs in ["EPSG:32633", "EPSG:4326", "EPSG:3857", "EPSG:3035"] {
        space.run(&format!("ogr2ogr -overwrite -t_srs {crs} mask.gpkg mask.geojson"));
        let result = server.call(TOOL, &io("squares.geojson", "out.geojson", json!({"mask": "mask.gpkg"}))).ok();
        assert_eq!((&result["input_count"], &result["warnings"]), (&json!(100), &json!([])));
        assert_near(&json!(areas(&space, "out.geojson")), [2500, 3500, 3500, 4900], 0.2);
    }
    space.write("world.geojson", feature_collection(4326, &[json!({"type": "Polygon", "coordinates": [[[-180, -90], [180, -90], [180, 90], [-180, 90], [-180, -90]]]})]));
    assert_eq!(
        server.call(TOOL, &io("squares.geojson", "out.gpkg", json!({"mask": "world.geojson"}))).ok()["feature_count"],
        100
    );
}

#[test]
fn parcels_cut_along_their_own_edges_stay_polygons() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    space.write("mask.geojson", feature_collection(32633, &[square(500_200.0, 5_000_200.0, 200.0)]));
    space.run("ogr2ogr -t_srs EPSG:4326 degrees.gpkg mask.geojson");
    let mut server = space.serve();
    for cutter in [
        json!({"bounds": [500_200, 5_000_200, 500_400, 5_000_400]}),
        json!({"mask": "mask.geojson"}),
        json!({"mask": "degrees.gpkg"}),
    ] {
        let result = server.call(TOOL, &io("squares.geojson", "out.geojson", cutter)).ok();
        assert_eq!((&result["feature_count"], &result["geometry_type"]), (&json!(4), &json!("Polygon")));
        assert_near(&json!(areas(&space, "out.geojson")), [10_000; 4], 0.2);
    }
}

#[test]
fn lines_keep_their_heights_and_a_cut_in_two_widens_the_layer() {
    let space = Space::new();
    let line = |points: Value| json!({"type": "LineString", "coordinates": points});
    let lines = [
        line(json!([[1, 1, 5], [2, 2, 5]])),
        line(json!([[5, 5, 0], [15, 5, 10], [15, 8, 10], [5, 8, 20]])),
        line(json!([[10, 10, 0], [12, 12, 0]])),
        json!(null),
    ];
    space.write("lines.geojson", feature_collection(32633, &lines));
    let result = space.serve().call(TOOL, &io("lines.geojson", "out.gpkg", json!({"bounds": [0, 0, 10, 10]}))).ok();
    assert_eq!(
        (&result["geometry_type"], codes(&result["warnings"])),
        (&json!("MultiLineString Z"), vec!["promoted_to_multi", "without_geometry"])
    );
    assert_eq!(
        ogr_features(&space, "out.gpkg")[1]["geometry"]["coordinates"],
        json!([[[5.0, 5.0, 0.0], [10.0, 5.0, 5.0]], [[10.0, 8.0, 15.0], [5.0, 8.0, 20.0]]])
    );
}

#[test]
fn a_line_keeps_what_it_retraces_and_its_vertical_steps() {
    let space = Space::new();
    let route = json!([[0, 0, 0], [4, 0, 0], [1, 0, 0], [1, 0, 50], [1, 3, 50], [9, 3, 58]]);
    space.write("route.geojson", feature_collection(32633, &[json!({"type": "LineString", "coordinates": route})]));
    space.serve().call(TOOL, &io("route.geojson", "out.geojson", json!({"bounds": [-1, -2, 8, 5]}))).ok();
    let expected =
        [[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 0.0, 50.0], [1.0, 3.0, 50.0], [8.0, 3.0, 57.0]];
    assert_eq!(ogr_features(&space, "out.geojson")[0]["geometry"]["coordinates"], json!(expected));
}

#[test]
fn a_stale_extent_in_the_header_hides_no_feature() {
    let space = Space::new();
    space.write("far.csv", "lon,lat\n9,48\n9,60\n");
    let mut server = space.serve();
    server.justified("vector_reproject", &io("far.csv", "far.gpkg", json!({"dst_crs": "EPSG:25832"}))).ok();
    succeed(
        std::process::Command::new("ogrinfo")
            .arg(space.path("far.gpkg"))
            .args(["-sql", "UPDATE gpkg_contents SET max_y = min_y + 1"]),
    );
    let clip = io("far.gpkg", "out.gpkg", json!({"bounds": [0, 40, 20, 70], "mask_crs": "EPSG:4326"}));
    assert_eq!(server.call(TOOL, &clip).ok()["feature_count"], 2);
    assert_eq!(
        server.rows(json!({"uri": "far.gpkg", "geometry": [8, 59, 10, 61], "geometry_crs": "EPSG:4326"})).len(),
        1
    );
}

#[test]
fn a_large_layer_is_cut_through_its_index() {
    let space = Space::new();
    let points: String = (0..100_000).map(|n| format!("{},{}\n", n % 400, n / 400)).collect();
    space.write("many.csv", format!("x,y\n{points}"));
    let mut server = space.serve();
    server.call("vector_convert", &io("many.csv", "many.gpkg", json!({"src_crs": "EPSG:32633"}))).ok();
    let result = server.call(TOOL, &io("many.gpkg", "out.gpkg", json!({"bounds": [10, 20, 19.5, 24]}))).ok();
    assert_eq!((&result["input_count"], &result["feature_count"]), (&json!(100_000), &json!(10 * 5)));
    assert_eq!(
        server.rows(json!({"uri": "many.gpkg", "geometry": [10, 20, 19.5, 24], "where": "x < 12"})).len(),
        2 * 5
    );
}

#[test]
fn invalid_geometry_is_repaired_and_reported_never_dropped() {
    let space = Space::new();
    let ring = |points: Value| json!({"type": "Polygon", "coordinates": [points]});
    let overlapping = json!({"type": "MultiPolygon", "coordinates": [square(0.0, 0.0, 2.0)["coordinates"], square(1.0, 1.0, 2.0)["coordinates"]]});
    let shapes = [
        ring(json!([[0, 0], [4, 4], [4, 0], [0, 4], [0, 0]])),
        overlapping,
        ring(json!([[0, 0], [2, 0], [2, 2]])),
        ring(json!([[0, 0], [2, 2], [1, 1], [0, 0]])),
    ];
    space.write("bad.geojson", feature_collection(32633, &shapes));
    let result = space.serve().call(TOOL, &io("bad.geojson", "out.geojson", json!({"bounds": [-1, -1, 9, 9]}))).ok();
    assert_eq!((&result["feature_count"], &result["repaired_count"]), (&json!(4), &json!(4)));
    assert_eq!(space.oracle("shapes", &["areas", "out.geojson"]), json!([8.0, 7.0, 2.0, null]));
    assert_contains(warning(&result, "geometry_repaired"), "Self-intersection");
    assert_contains(warning(&result, "geometry_collapsed"), "FID 3");
}

#[test]
fn a_box_may_cross_the_antimeridian() {
    let space = Space::new();
    space.write(
        "islands.geojson",
        feature_collection(4326, &[square(178.0, 0.0, 2.0), square(-180.0, 0.0, 2.0), square(0.0, 0.0, 2.0)]),
    );
    space.serve().call(TOOL, &io("islands.geojson", "out.geojson", json!({"bounds": [179, -5, -179.5, 5]}))).ok();
    assert_eq!(areas(&space, "out.geojson"), [2.0, 1.0]);
}

#[test]
fn what_cannot_cut_is_refused() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    space.run("ogr2ogr bare.shp squares.geojson");
    std::fs::remove_file(space.path("bare.prj")).unwrap();
    let mut server = space.serve();
    for (more, code, part) in [
        (json!({}), "invalid_argument", "exactly one"),
        (json!({"mask": "sites.geojson"}), "invalid_argument", "no polygon"),
        (json!({"mask": "bare.shp"}), "missing_crs", "mask_crs"),
        (json!({"uri": "bare.shp", "mask": "squares.geojson"}), "missing_crs", "src_crs"),
        (json!({"bounds": [5, 5, 1, 9]}), "invalid_argument", "minx exceeds"),
    ] {
        assert_contains(server.call(TOOL, &io("squares.geojson", "out.gpkg", more)).fails(code), part);
    }
    assert_eq!(
        server
            .call(TOOL, &io("squares.geojson", "out.gpkg", json!({"mask": "bare.shp", "mask_crs": "EPSG:32633"})))
            .ok()["feature_count"],
        100
    );
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn a_bow_tie_over_counties_is_repaired_and_says_so() {
    let space = Space::new();
    let bow_tie = json!({"type": "Polygon", "coordinates": [[[-82, 35], [-78, 36], [-78, 35], [-82, 36], [-82, 35]]]});
    space.write("bow_tie.geojson", feature_collection(4267, &[bow_tie]));
    let (counties, mut server) = (real("vector/nc_counties_nad27.shp"), space.serve_real_data());
    let result = server.call(TOOL, &io(&counties, "out.geojson", json!({"mask": "bow_tie.geojson"}))).ok();
    assert_contains(warning(&result, "geometry_repaired"), "bow_tie.geojson");
    let triangles = "MULTIPOLYGON(((-82 35,-80 35.5,-82 36,-82 35)),((-78 35,-78 36,-80 35.5,-78 35)))";
    succeed(
        std::process::Command::new("ogr2ogr")
            .args(["-clipsrc", triangles])
            .arg(space.path("expected.geojson"))
            .arg(counties),
    );
    assert_near(&json!(areas(&space, "out.geojson")), areas(&space, "expected.geojson"), 1e-9);
}
