//! `raster_viewshed` and `raster_suitability`.

use crate::support::*;

const VIEW: &str = "raster_viewshed";
const OVERLAY: &str = "raster_suitability";

fn hills(column: usize, row: usize) -> f32 {
    (100.0 + 40.0 * (column as f64 / 37.0).sin() * (row as f64 / 23.0).cos() + 2.0 * noise(column, row)) as f32
}

#[test]
fn a_viewshed_is_gdals_in_every_quadrant_and_tile() {
    let space = Space::new();
    Grid::utm(1100, 600).write(&space, "hills.tif", hills);
    let (mut server, mut counts) = (space.serve(), vec![0.0; 1100 * 600]);
    let observers = [[505_605.0, 4_996_995.0], [500_005.0, 4_994_005.0], [505_115.0, 4_994_875.0]];
    for [x, y] in observers {
        space.run(&format!("gdal_viewshed -q -vv 1 -ox {x} -oy {y} -oz 60 -tz 1.5 hills.tif theirs.tif"));
        server
            .justified(
                VIEW,
                &io(
                    "hills.tif",
                    "ours.tif",
                    json!({"observers": [[x, y]], "observer_height": 60, "target_height": 1.5}),
                ),
            )
            .ok();
        let (ours, theirs) = (space.cells("ours.tif"), space.cells("theirs.tif"));
        assert!(
            ours.differences_from(&theirs) < 5 && ours.distinct() == [0.0, 1.0],
            "{}",
            ours.differences_from(&theirs)
        );
        counts.iter_mut().zip(ours.valid()).for_each(|(count, seen)| *count += seen);
    }
    server
        .justified(
            VIEW,
            &io("hills.tif", "all.tif", json!({"observers": observers, "observer_height": 60, "target_height": 1.5})),
        )
        .ok();
    assert!(space.cells("all.tif").valid() == counts);
}

#[test]
fn the_horizon_at_sea_lies_where_the_earths_curve_puts_it() {
    let space = Space::new();
    let mut server = space.serve();
    let mut seen = |grid: Grid, observer: [f64; 2], more: Value| {
        grid.write(&space, "sea.tif", |_, _| 0f32);
        server
            .justified(
                VIEW,
                &io("sea.tif", "out.tif", with(&json!({"observers": [observer], "data_kind": "continuous"}), more)),
            )
            .ok()["visible_km2"]
            .as_f64()
            .unwrap()
    };
    // An eye at the height h sees a disc of 2πRh, and with refraction a sixth more.
    let disc = |height: f64| std::f64::consts::TAU * 6378.137 * height / 1000.0 * 7.0 / 6.0;
    for setting in SETTINGS {
        let (grid, middle) = (setting.grid(260, 260), setting.place(130.5, 130.5));
        assert_near(&json!(seen(grid, middle, json!({"observer_height": 0.5})) / disc(0.5)), 1.0, 0.04);
        assert_near(
            &json!(seen(grid, middle, json!({"max_distance": 2, "unit": "km"}))),
            4.0 * std::f64::consts::PI,
            0.06,
        );
    }
    let round = Grid::new((3600, 60), "EPSG:4326", (-180.0, 3.0), 0.1);
    let [middle, edge] = [0.05, 179.95].map(|x| seen(round, [x, 0.05], json!({"observer_height": 3000})));
    assert_near(&json!([edge / middle, middle / disc(3000.0)]), [1.0, 1.0], 0.1);
    assert_near(&json!(edge), middle, 1.0);
    assert_contains(
        server.call(VIEW, &io("dem.tif", "out.tif", json!({"observers": [[46.85, 10.45]]}))).fails("outside_extent"),
        "swapped",
    );
}

fn overlay(criteria: Value, more: Value) -> Value {
    with(&json!({"criteria": criteria, "output": "out.tif", "overwrite": true}), more)
}

#[test]
fn an_overlay_is_the_weighted_mean_of_its_scores_under_its_constraints() {
    let space = Space::new();
    let mut server = space.serve();
    for setting in SETTINGS {
        setting
            .grid(40, 30)
            .nodata(-1.0)
            .write(&space, "a.tif", |column, row| if (column, row) == (3, 3) { -1.0 } else { column as f32 });
        setting.grid(40, 30).write(&space, "b.tif", |_, row| 100.0 * row as f32);
        setting.grid(40, 30).write(&space, "c.tif", |column, row| (1 + (column + row) % 2) as u8);
        let criteria = json!({
            "a": {"uri": "a.tif", "weight": 5, "best": 10, "worst": 30},
            "b": {"uri": "b.tif", "weight": 3, "prefer": "high"},
            "c": {"uri": "c.tif", "weight": 1, "scores": {"1": 0.25, "2": 1}},
            "d": {"uri": "b.tif", "weight": 1, "curve": [[0, 0], [1000, 1], [2000, 0]]},
        });
        let result =
            server.justified(OVERLAY, &overlay(criteria, json!({"constraints": [{"uri": "a.tif", "max": 35}]}))).ok();
        let expected = |cell: usize| {
            let (column, row) = ((cell % 40) as f64, (cell / 40) as f64);
            let scores = [
                ((30.0 - column) / 20.0).clamp(0.0, 1.0),
                row / 29.0,
                [0.25, 1.0][(column + row) as usize % 2],
                (1.0 - (row - 10.0).abs() / 10.0).max(0.0),
            ];
            if column > 35.0 { 0.0 } else { 0.5 * scores[0] + 0.3 * scores[1] + 0.1 * scores[2] + 0.1 * scores[3] }
        };
        assert_near(
            &json!(space.cells("out.tif").valid()),
            Vec::from_iter((0..1200).filter(|cell| *cell != 123).map(expected)),
            1e-6,
        );
        assert_eq!(
            [&result["excluded_count"], &result["criteria"][1]["worst_and_best"]],
            [&json!(120), &json!([0.0, 2900.0])]
        );
        let moved =
            |criterion: usize| result["criteria"][criterion]["sensitivity"]["rank_correlation"].as_f64().unwrap();
        assert!(0.9 < moved(0) && moved(0) < moved(2) && moved(2) < 1.0, "{result}");
    }
    let lacking = overlay(json!({"c": {"uri": "c.tif", "weight": 1, "scores": {"1": 0.25}}}), json!({}));
    assert_contains(server.justified(OVERLAY, &lacking).fails("invalid_argument"), "class 2");
    let apart = overlay(json!({"a": {"uri": "a.tif", "weight": 1}, "b": {"uri": "dem.tif", "weight": 1}}), json!({}));
    server.call(OVERLAY, &apart).fails("grid_mismatch");
}

#[test]
fn weights_need_a_reason_and_criteria_one_scale() {
    let space = Space::new();
    let mut server = space.serve();
    server.call("raster_terrain", &io("dem.tif", "slope.tif", json!({"product": "slope"}))).ok();
    let of = |first: Value, second: Value| {
        overlay(
            json!({"height": with(&json!({"uri": "dem.tif", "weight": 1}), first), "slope": with(&json!({"uri": "slope.tif", "weight": 2}), second)}),
            json!({}),
        )
    };
    let (low, classes) = (json!({"prefer": "low"}), json!({"uri": "landcover.tif", "prefer": "high"}));
    assert_eq!(server.hazards(OVERLAY, &of(json!({}), json!({}))), ["unlike_scales"]);
    assert_eq!(server.hazards(OVERLAY, &of(low.clone(), json!({"curve": [[0, 10], [30, 1]]}))), ["unlike_scales"]);
    assert_eq!(server.hazards(OVERLAY, &of(classes, low.clone())), ["arithmetic_on_classes"]);
    let sound = of(low.clone(), low.clone());
    let asked = server.call(OVERLAY, &sound);
    assert_eq!((asked.open_domains(), asked.hazards().len()), (vec!["weighting"], 0));
    server.justified(OVERLAY, &sound).ok();
    server.call(OVERLAY, &sound).ok();
    server.call(OVERLAY, &of(json!({"prefer": "low", "weight": 9}), low)).fails("justification_required");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn a_real_study_takes_six_calls() {
    let (space, dem, land) =
        (Space::new(), real("raster/sao_miguel_dem.tif"), real("vector/sao_miguel_concelhos.gpkg"));
    let mut server = space.serve_real_data();
    let mut step = |tool: &str, arguments: Value| server.call(tool, &arguments).ok();
    let slope = step("raster_terrain", json!({"uri": dem, "product": "slope"}));
    let coast = step("raster_distance", json!({"sources": land, "to": "edge", "like": dem}));
    let people = step(
        "raster_focal",
        json!({"uri": real("raster/sao_miguel_population.tif"), "statistic": "sum", "radius": 5, "unit": "km"}),
    );
    let people = step(
        "raster_reproject",
        json!({"uri": people["output"]["uri"], "like": dem, "resampling": "bilinear", "justifications": [reason("resampling", "bilinear"), reason("crs_datum", "EPSG:4326")]}),
    );
    let criterion =
        |result: &Value, prefer: &str| json!({"uri": result["output"]["uri"], "weight": 1, "prefer": prefer});
    let criteria = json!({"slope": criterion(&slope, "low"), "coast": criterion(&coast, "low"), "people": criterion(&people, "high")});
    step(OVERLAY, overlay(criteria, json!({"justifications": [reason("weighting", "weighted overlay")]})));
    let table = step(
        "zonal_stats",
        json!({"uri": "out.tif", "zones": land, "stats": ["mean"], "justifications": [reason("aggregation", "mean")]}),
    );
    let means = numbers(&table["rows"], "mean");
    assert!(means.len() == 6 && means.iter().all(|mean| (0.3..0.9).contains(mean)), "{table}");

    let dem = real("raster/mongon_dem.tif");
    let by_height = json!({"uri": dem, "weight": 3, "worst": 300, "best": 900});
    let criteria =
        json!({"high": by_height, "low": with(&by_height, json!({"weight": 1, "worst": 1000, "best": 500}))});

    server.justified(OVERLAY, &overlay(criteria, json!({"output": "both.tif"}))).ok();
    let score = |height: f64| {
        0.75 * ((height - 300.0) / 600.0).clamp(0.0, 1.0) + 0.25 * ((1000.0 - height) / 500.0).clamp(0.0, 1.0)
    };
    assert_near(
        &json!(space.cells("both.tif").valid()),
        Vec::from_iter(space.cells(&dem).valid().into_iter().map(score)),
        1e-6,
    );
    let [x, y] = [0, 1].map(|axis| space.gdalinfo(&dem)["cornerCoordinates"]["center"][axis].as_f64().unwrap() + 3.0);
    space.run(&format!("gdal_viewshed -q -vv 1 -ox {x} -oy {y} -oz 30 {dem} theirs.tif"));
    server.call(VIEW, &io(&dem, "ours.tif", json!({"observers": [[x, y]], "observer_height": 30}))).ok();
    assert!(space.cells("ours.tif").differences_from(&space.cells("theirs.tif")) < 3);
}
