//! `vector_simplify`.

use crate::support::*;

const TOOL: &str = "vector_simplify";

/// Three strips side by side. Their rings start at different places along the wavy borders that they share.
fn strips() -> String {
    let border = |x: f64| {
        (0..=200).map(move |step| {
            [x + (f64::from(step) / 9.0 + x).sin() * 30.0 + (f64::from(step) * 1.7).sin() * 4.0, f64::from(step) * 5.0]
        })
    };
    let strip = |index: u32| {
        let west = 500_000.0 + f64::from(index) * 200.0;
        let mut ring: Vec<_> = border(west + 200.0).chain(border(west).rev()).collect();
        ring.rotate_left(37 + 53 * index as usize);
        ring.push(ring[0]);
        json!({"type": "Polygon", "coordinates": [ring]})
    };
    feature_collection(32633, &(0..3).map(strip).collect::<Vec<_>>())
}

#[test]
fn a_coverage_keeps_its_borders_together_and_the_methods_differ() {
    let space = Space::new();
    space.write("strips.geojson", strips());
    let mut server = space.serve();
    let mut simplify = |method: &str, coverage: bool| {
        let result = server
            .call(
                TOOL,
                &io("strips.geojson", "out.geojson", json!({"tolerance": 12, "method": method, "coverage": coverage})),
            )
            .ok();
        let measured = space.oracle("shapes", &["coverage", "out.geojson"]);
        assert_eq!(
            (&result["vertices_before"], &result["vertices_after"], &measured["valid"]),
            (&json!(3 * 403), &measured["vertices"], &json!(true))
        );
        assert!(measured["vertices"].as_u64() < Some(400));
        (measured["overlap"].as_f64().unwrap().abs() + measured["gaps"].as_f64().unwrap(), space.read("out.geojson"))
    };
    let [(_, by_distance), (_, by_area)] =
        ["douglas-peucker", "Visvalingam"].map(|method| simplify(method, true)).map(|outcome| {
            assert!(outcome.0 < 1e-6);
            outcome
        });
    assert!(by_distance != by_area);
    assert!(simplify("douglas_peucker", false).0 > 100.0);
}

#[test]
fn a_tolerance_with_a_unit_is_true_on_the_ground_and_heights_stay() {
    let space = Space::new();
    // At 60 N, 0.001 degrees are 55.8 m to the east and 111.4 m to the north.
    let lines = [
        json!([[10, 60, 1], [10.001, 60.01, 2], [10, 60.02, 3]]),
        json!([[10, 60, 1], [10.01, 60.001, 2], [10.02, 60, 3]]),
    ];
    space.write(
        "degrees.geojson",
        feature_collection(4326, &lines.map(|line| json!({"type": "LineString", "coordinates": line}))),
    );
    space.run("ogr2ogr -t_srs EPSG:3857 mercator.geojson degrees.geojson");
    let mut server = space.serve();
    for uri in ["degrees.geojson", "mercator.geojson"] {
        for (tolerance, heights) in
            [(55, [vec![1, 2, 3], vec![1, 2, 3]]), (57, [vec![1, 3], vec![1, 2, 3]]), (113, [vec![1, 3], vec![1, 3]])]
        {
            server.call(TOOL, &io(uri, "out.geojson", json!({"tolerance": tolerance, "unit": "m"}))).ok();
            let of = |feature: &Value| {
                feature["geometry"]["coordinates"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|vertex| vertex[2].as_f64().unwrap() as i32)
                    .collect::<Vec<_>>()
            };
            assert_eq!(
                ogr_features(&space, "out.geojson").iter().map(of).collect::<Vec<_>>(),
                heights,
                "{uri} {tolerance}"
            );
        }
    }
}

#[test]
fn douglas_peucker_agrees_with_geos() {
    let (space, mut random) = (Space::new(), fastrand::Rng::with_seed(3));
    let mut line = || Vec::from_iter((0..random.u32(2..300)).map(|x| [f64::from(x), random.f64() * 10.0 - 5.0]));
    let lines = Vec::from_iter((0..300).map(|_| json!({"type": "LineString", "coordinates": line()})));
    space.write("lines.geojson", feature_collection(32633, &lines));
    let mut server = space.serve();
    for tolerance in [0.1, 1.7, 6.1] {
        let how = json!({"tolerance": tolerance, "preserve_topology": false, "overwrite": true});
        server.justified(TOOL, &io("lines.geojson", "out.geojson", how)).ok();
        let expected = space.oracle("shapes", &["simplified", "lines.geojson", &tolerance.to_string()]);
        let lines = ogr_features(&space, "out.geojson");
        let vertices = lines.iter().flat_map(|own| own["geometry"]["coordinates"].as_array().unwrap());
        assert_near(&vertices.flat_map(|own| own.as_array().unwrap().clone()).collect(), expected, 1e-9);
    }
}

#[test]
fn squares_with_wandering_borders_gain_no_gap_or_overlap() {
    const STEPS: usize = 6;
    let (space, mut random) = (Space::new(), fastrand::Rng::with_seed(3));
    let offsets = Vec::from_iter((0..100 * 100).map(|_| [(); 2].map(|()| random.f64() * 0.48 - 0.24)));
    let square = |index: usize| {
        let (left, bottom) = (index % 16 * STEPS, index / 16 * STEPS);
        let steps = (0..STEPS).map(|n| (n, 0)).chain((0..STEPS).map(|n| (STEPS, n)));
        let ring = steps.clone().chain(steps.map(|(x, y)| (STEPS - x, STEPS - y))).chain([(0, 0)]);
        let at = |(x, y): (usize, usize)| [x as f64 + offsets[y * 100 + x][0], y as f64 + offsets[y * 100 + x][1]];
        json!({"type": "Polygon", "coordinates": [Vec::from_iter(ring.map(|(x, y)| at((left + x, bottom + y))))]})
    };
    space.write("squares.geojson", feature_collection(32633, &Vec::from_iter((0..256).map(square))));
    let mut server = space.serve();
    for (method, tolerance) in ["douglas-peucker", "visvalingam"].into_iter().flat_map(|own| [(own, 0.2), (own, 20.0)])
    {
        let how = json!({"tolerance": tolerance, "method": method, "overwrite": true});
        let result = server.justified(TOOL, &io("squares.geojson", "out.geojson", how)).ok();
        assert!(result["vertices_after"].as_u64() < result["vertices_before"].as_u64());
        let measured = space.oracle("shapes", &["coverage", "out.geojson"]);
        assert_eq!((&measured["valid"], measured["gaps"].as_f64()), (&json!(true), Some(0.0)), "{method} {tolerance}");
        assert!(measured["overlap"].as_f64().unwrap().abs() < 1e-6);
    }
}

#[test]
fn no_polygon_disappears_however_large_the_tolerance() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let mut server = space.serve();
    for more in [json!({"preserve_topology": false}), json!({"algorithm": "visvalingam", "coverage": false})] {
        server.call(TOOL, &io("squares.geojson", "out.geojson", with(&more, json!({"tolerance": 5000})))).ok();
        assert_eq!(space.oracle("shapes", &["areas", "out.geojson"]), json!(vec![5000.0; 100]));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_coverages_gain_no_gap_or_overlap() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for (name, metres) in
        [("nc_counties_nad27.shp", 5000), ("sao_miguel_concelhos.gpkg", 500), ("world_countries.shp", 150_000)]
    {
        let uri = real(&format!("vector/{name}"));
        server.call(TOOL, &io(&uri, "before.geojson", json!({"tolerance": 1e-9, "unit": "m", "coverage": true}))).ok();
        let before = space.oracle("shapes", &["coverage", "before.geojson"]);
        for method in ["douglas-peucker", "visvalingam"] {
            server
                .call(
                    TOOL,
                    &io(
                        &uri,
                        "out.geojson",
                        json!({"tolerance": metres, "unit": "m", "coverage": true, "method": method}),
                    ),
                )
                .ok();
            let after = space.oracle("shapes", &["coverage", "out.geojson"]);
            assert!(
                after["valid"] == true
                    && after["vertices"].as_f64().unwrap() < before["vertices"].as_f64().unwrap() * 0.6,
                "{name}: {after}"
            );
            assert_near(&after["overlap"], before["overlap"].clone(), 1e-4);
            assert_eq!(after["gaps"].as_f64() > Some(1e-9), before["gaps"].as_f64() > Some(1e-9), "{name}");
        }
    }
}

#[test]
fn a_cap_keeps_its_corners_on_the_pole_and_shared_borders_stay_shared() {
    let space = Space::new();
    let coast = (-18..=18).map(|step| [f64::from(step) * 10.0, -75.0 + f64::from(step % 2) * 3.0]);
    let ring: Vec<_> = coast.chain([[180.0, -90.0], [-180.0, -90.0], [-180.0, -75.0]]).collect();
    space.write("cap.geojson", feature_collection(4326, &[json!({"type": "Polygon", "coordinates": [ring]})]));
    space.write("strips.geojson", strips());
    let mut server = space.serve();
    for method in ["visvalingam", "douglas-peucker"] {
        let arguments = io("cap.geojson", "out.geojson", json!({"tolerance": 1, "unit": "km", "method": method}));
        assert!(codes(&server.call(TOOL, &arguments).ok()["warnings"]).is_empty());
        let kept = ogr_features(&space, "out.geojson")[0]["geometry"]["coordinates"][0].take();
        assert_eq!(kept.as_array().unwrap().iter().filter(|vertex| vertex[1] == -90.0).count(), 2, "{method}");
    }
    let together = server.call(TOOL, &io("strips.geojson", "out.geojson", json!({"tolerance": 12}))).ok();
    assert_eq!(together["coverage"], true);
}
