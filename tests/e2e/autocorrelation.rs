//! `spatial_autocorrelation`.

use crate::support::*;

const TOOL: &str = "spatial_autocorrelation";

fn check(server: &mut Server, source: &str, field: &str, arguments: Value, is_flat: bool) -> (Value, f64) {
    let name =
        format!("{}_{}_{}.gpkg", source.rsplit('/').next().unwrap(), arguments["statistic"], arguments["neighbours"])
            .replace('"', "");
    let output = Some(name).filter(|_| arguments["statistic"] != "moran");
    let result =
        server.justified(TOOL, &with(&arguments, json!({"uri": source, "field": field, "output": output}))).ok();
    let told = json!({"value": result["value"], "z": result["z"], "p": result["p"]});
    (
        json!({"check": "autocorrelation", "source": source, "field": field, "arguments": arguments, "result": told, "output": output, "is_flat": is_flat}),
        1e-9,
    )
}

/// Squares of 100 m, 12 to a side.
fn write_squares(space: &Space, fields: impl Fn(usize, usize) -> Value) {
    let square = |n: usize| {
        (rectangle([n % 12, n / 12, n % 12 + 1, n / 12 + 1].map(|edge| 100 * edge as u32)), fields(n % 12, n / 12))
    };
    space.write("squares.geojson", layer_of(32633, &Vec::from_iter((0..144).map(square))));
}

#[test]
fn statistics_equal_esdas_for_every_kind_of_neighbour() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        let source = setting.write_points(&space, 90);
        for (field, how) in [
            ("noise", json!({"statistic": "moran", "neighbours": "nearest", "k": 5})),
            ("z", json!({"statistic": "local_moran", "neighbours": "nearest", "k": 4})),
            ("z", json!({"statistic": "gi_star", "neighbours": "distance", "distance": 1100})),
        ] {
            checks.push(check(&mut server, &source, field, how, setting.is_flat()));
        }
    }
    write_squares(&space, |x, y| json!({"v": noise(x, y) + f64::from(x < 4 && y < 4)}));
    for (statistic, neighbours) in [("moran", "rook"), ("gi_star", "queen"), ("local_moran", "rook")] {
        checks.push(check(
            &mut server,
            "squares.geojson",
            "v",
            json!({"statistic": statistic, "neighbours": neighbours}),
            true,
        ));
    }
    assert_agrees(&space, "patterns", &checks);
}

#[test]
fn the_correction_keeps_a_planted_spot_and_finds_none_in_noise() {
    let space = Space::new();
    write_squares(
        &space,
        |x, y| json!({"chance": noise(x, y), "planted": noise(x, y) + 3.0 * f64::from((4..8).contains(&x) && (4..8).contains(&y))}),
    );
    let (mut server, local) =
        (space.serve(), io("squares.geojson", "out.gpkg", json!({"statistic": "gi_star", "neighbours": "queen"})));
    let mut clusters = |more: Value| server.call(TOOL, &with(&local, more)).ok()["clusters"].take();
    assert_eq!(clusters(json!({"field": "chance"})), json!({"not significant": 144}));
    assert!(clusters(json!({"field": "chance", "correction": "none"}))["not significant"].as_u64().unwrap() < 144);
    clusters(json!({"field": "planted"}));
    let rows = ogr_rows(&space, "out.gpkg");
    assert_eq!([5 * 12 + 5, 0].map(|row| rows[row]["cluster"].as_str().unwrap()), ["hot", "not significant"]);
    clusters(json!({"field": "planted"}));
    assert_eq!(ogr_rows(&space, "out.gpkg"), rows);
}

#[test]
fn neighbours_meet_at_t_junctions_and_across_the_antimeridian() {
    let space = Space::new();
    let boxes = [
        [178.0, 0.0, 180.0, 3.0],
        [-180.0, 0.0, -179.0, 3.0],
        [177.0, 1.0, 178.0, 2.0],
        [176.0, 2.0, 177.0, 2.5],
        [176.0, 1.2, 177.0, 1.5],
    ];
    let feature = |(n, [w, s, e, t]): (usize, [f64; 4])| {
        (format!("POLYGON(({w} {s},{e} {s},{e} {t},{w} {t},{w} {s}))"), json!({"v": noise(n, 0)}))
    };
    space.write("a.geojson", layer_of(4326, &Vec::from_iter(boxes.into_iter().enumerate().map(feature))));
    let mut server = space.serve();
    let mut links = |neighbours: &str| {
        server
            .justified(TOOL, &json!({"uri": "a.geojson", "field": "v", "statistic": "moran", "neighbours": neighbours}))
            .ok()["mean_neighbours"]
            .take()
    };
    assert_eq!([links("rook"), links("queen")], [1.2, 1.6]);
}

#[test]
fn the_gate_sees_islands_and_counts_that_only_follow_people() {
    let space = Space::new();
    write_squares(&space, |x, y| {
        let people = 1000 + 900 * (x + y);
        json!({"people": people, "cases": people / 100 + (9.0 * noise(x, y)) as usize, "wells": (30.0 * noise(y, x)) as usize, "height": 0.5 + x as f64, "tenth": 0.1 * (3 + x * y) as f64, "whole": 3 + x * y})
    });
    let mut server = space.serve();
    let usual = json!({"uri": "squares.geojson", "statistic": "gi_star", "neighbours": "queen"});
    assert_eq!(server.call(TOOL, &with(&usual, json!({"field": "cases"}))).better(), ["base: people"]);
    server.call(TOOL, &with(&usual, json!({"field": "tenth", "base": "whole"}))).fails("no_data");
    let mut hazards = |more: Value| server.hazards(TOOL, &with(&usual, more));
    assert_eq!(hazards(json!({"field": "cases"})), ["counts_follow_population"]);
    for sound in [
        json!({"field": "cases", "base": "people"}),
        json!({"field": "people"}),
        json!({"field": "wells"}),
        json!({"field": "height"}),
    ] {
        assert_eq!(hazards(sound), [""; 0]);
    }
    let (points, within) = (
        SETTINGS[1].write_points(&space, 90),
        |distance: u32| json!({"field": "z", "neighbours": "distance", "distance": distance}),
    );
    let found = [200, 1100, 30_000].map(|distance| hazards(with(&within(distance), json!({"uri": points}))).join(" "));
    assert_eq!(found, ["no_neighbours", "", "radius_beyond_data"]);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_counties_equal_esdas() {
    let (space, counties) = (Space::new(), real("vector/nc_counties_nad27.shp"));
    let mut server = space.serve_real_data();
    let tests = [("moran", "queen"), ("local_moran", "rook"), ("gi_star", "queen")]
        .map(|(statistic, neighbours)| json!({"statistic": statistic, "neighbours": neighbours}));
    assert_eq!(
        server.hazards(TOOL, &with(&tests[2], json!({"uri": counties, "field": "SID74"}))),
        ["counts_follow_population"]
    );
    let mut checks = Vec::from_iter(tests.clone().map(|how| check(&mut server, &counties, "SID74", how, false)));
    checks.push(check(&mut server, &real("vector/olinda_tracts.shp"), "V014", tests[0].clone(), false));
    assert_agrees(&space, "patterns", &checks);
}
