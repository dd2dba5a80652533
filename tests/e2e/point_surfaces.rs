//! `points_density` and `points_interpolate`.

use crate::support::*;

const DENSITY: &str = "points_density";
const SURFACE: &str = "points_interpolate";

#[test]
fn densities_are_per_square_kilometre_of_ground_and_keep_the_total() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        for (count, kernel, bandwidth) in [(3, "gaussian", 90), (900, "gaussian", 300), (900, "quartic", 400)] {
            let (sources, output) =
                (setting.write_points(&space, count), setting.file(&format!("{kernel}{count}.tif")));
            let how = json!({"bandwidth": bandwidth, "kernel": kernel, "field": "weight"});
            let result = server.justified(DENSITY, &io(&sources, &output, with(&how, json!({"resolution": 40})))).ok();
            let total = space.cells(&output).valid().iter().sum::<f64>() * 0.04 * 0.04;
            assert_near(&json!(total / result["total"].as_f64().unwrap()), 1.0, 2e-3);
            checks.push((
                with(
                    &how,
                    json!({"check": "density", "output": output, "sources": sources, "is_flat": setting.is_flat()}),
                ),
                2e-4,
            ));
        }
    }
    assert_agrees(&space, "surfaces", &checks);
    let mut hazards = |more: Value| {
        server.hazards(DENSITY, &io("north_900.geojson", "out.tif", with(&json!({"resolution": 100}), more)))
    };
    assert_eq!(hazards(json!({"bandwidth": 0.01})), ["radius_under_cell"]);
    assert_eq!(hazards(json!({"bandwidth": 20_000})), ["radius_beyond_data"]);
    assert_eq!([json!({}), json!({"bandwidth": 150})].map(hazards), [[""; 0]; 2]);
}

#[test]
fn surfaces_equal_scipys_and_pykriges_in_any_crs() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        setting.grid(100, 80).write(&space, "like.tif", |_, _| 0u8);
        let given =
            json!({"method": "kriging", "variogram": {"model": "gaussian", "sill": 300, "range": 1500, "nugget": 2}});
        let methods = ["idw", "linear", "kriging", "nearest"].map(|method| json!({"method": method}));
        let cases =
            [40, 700].into_iter().flat_map(|count| methods.clone().map(|how| (count, how))).chain([(40, given)]);
        for (number, (count, how)) in cases.enumerate() {
            let (sources, output) = (setting.write_points(&space, count), setting.file(&format!("{number}.tif")));
            let result = server
                .justified(SURFACE, &io(&sources, &output, with(&how, json!({"field": "z", "like": "like.tif"}))))
                .ok();
            let told = Value::from_iter(
                ["method", "neighbours", "variogram", "cross_validation"].map(|name| (name, result[name].clone())),
            );
            let check = json!({"check": "estimate", "output": output, "sources": sources, "field": "z", "result": told, "is_flat": setting.is_flat()});
            checks.push((check, if setting.is_flat() { 1e-5 } else { 2e-3 }));
        }
    }
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn the_gate_cross_validates_and_sees_extrapolation_and_classes() {
    let (space, setting) = (Space::new(), SETTINGS[1]);
    let sources = setting.write_points(&space, 120);
    setting.grid(300, 240).write(&space, "wide.tif", |_, _| 0u8);
    let (mut server, usual) =
        (space.serve(), io(&sources, "out.tif", json!({"field": "z", "method": "idw", "resolution": 100})));
    let asked = server.call(SURFACE, &usual);
    assert_eq!((asked.hazards().len(), asked.better().contains(&"kriging")), (0, true), "{}", asked.text());
    assert_eq!(
        column(&asked.finding("cross_validation")["evidence"]["trials"], "method"),
        json!(["idw", "linear", "kriging"])
    );
    server.call("vector_info", &json!({"uri": sources, "quantities": {"weight": {"kind": "class"}}})).ok();
    let mut hazards = |more: Value| server.hazards(SURFACE, &with(&usual, more));
    for method in ["idw", "linear", "kriging"] {
        assert_eq!(hazards(json!({"field": "noise", "method": method})), ["no_better_than_mean"]);
    }
    assert_eq!(hazards(json!({"resolution": null, "like": "wide.tif"})), ["mostly_extrapolated"]);
    assert_eq!(hazards(json!({"field": "weight"})), ["interpolates_classes"]);
    assert_eq!(hazards(json!({"field": "weight", "method": "nearest"})), [""; 0]);
    let within = with(&usual, json!({"resolution": null, "like": "wide.tif", "extrapolate": false}));
    assert_eq!(hazards(within.clone()), [""; 0]);
    assert!((6500..8000).contains(&server.justified(SURFACE, &within).ok()["valid_count"].as_u64().unwrap()));
    server.call(SURFACE, &with(&usual, json!({"resolution": null, "like": "dem.tif"}))).fails("outside_extent");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_points_get_the_same_surfaces() {
    let (space, mut checks) = (Space::new(), Vec::new());
    space.run(&format!(
        "gdal vector pipeline read {} ! reproject --dst-crs EPSG:31985 ! write tracts.gpkg",
        real("vector/olinda_tracts.shp")
    ));
    let mut server = space.serve();
    server.justified("vector_overlay", &io("tracts.gpkg", "all.gpkg", json!({"operation": "centroid"}))).ok();
    server.justified("vector_query", &io("all.gpkg", "some.gpkg", json!({"where": "fid % 8 = 0"}))).ok();
    server
        .justified(DENSITY, &io("all.gpkg", "people.tif", json!({"field": "V014", "bandwidth": 400, "resolution": 50})))
        .ok();
    checks.push((json!({"check": "density", "output": "people.tif", "sources": "all.gpkg", "field": "V014", "bandwidth": 400, "is_flat": true}), 2e-4));
    for method in ["idw", "linear", "kriging"] {
        let output = format!("{method}.tif");
        let result = server
            .justified(
                SURFACE,
                &io("some.gpkg", &output, json!({"field": "V014", "method": method, "resolution": 100})),
            )
            .ok();
        checks.push((json!({"check": "estimate", "output": output, "sources": "some.gpkg", "field": "V014", "result": result, "is_flat": true}), 1e-5));
    }
    assert_agrees(&space, "surfaces", &checks);
}

#[test]
fn classes_that_differ_in_one_place_stop_the_call() {
    let space = Space::new();
    let mut server = space.serve();
    let mut nearest = |second: u8| {
        let points = [(0, 1), (0, second), (100, 2)]
            .map(|(x, soil)| (format!("POINT({} {})", 500_000 + x, 5_000_000 + x), json!({"soil": soil})));
        let name = format!("pits{second}.geojson");
        space.write(&name, layer_of(32633, &points));
        server.call("vector_info", &json!({"uri": name, "quantities": {"soil": {"kind": "class"}}})).ok();
        server
            .justified(SURFACE, &io(&name, "out.tif", json!({"field": "soil", "method": "nearest", "resolution": 10})))
    };
    assert_eq!(codes(&nearest(1).ok()["warnings"]), ["points_merged"]);
    assert_eq!(space.cells("out.tif").distinct(), [1.0, 2.0]);
    nearest(3).fails("conflicting_points");
}
