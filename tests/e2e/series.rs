//! `raster_series` and the `change` domain.

use crate::support::*;

const TOOL: &str = "raster_series";

fn analyse(server: &mut Server, uri: &str, more: Value) -> Value {
    server.justified(TOOL, &io(uri, "out.tif", with(&more, json!({"overwrite": true})))).ok()
}

/// A file for each date. `value` takes a step, a column and a row.
fn write_steps(space: &Space, stem: &str, dates: &[String], value: impl Fn(usize, usize, usize) -> f64) -> Value {
    let write = |(step, date): (usize, &String)| {
        let name = format!("{stem}_{date}.tif");
        Grid::utm(12, 10).write(space, &name, |x, y| value(step, x, y) as f32);
        name
    };
    dates.iter().enumerate().map(write).collect()
}

fn summers(count: usize) -> Vec<String> {
    (2001..).take(count).map(|year| format!("{year}-07-15")).collect()
}

#[test]
fn trends_cycles_anomalies_and_fills_equal_pymannkendalls_and_numpys() {
    let space = Space::new();
    space.oracle("series", &["make"]);
    let mut server = space.serve();
    for (source, arguments, check, tolerance) in [
        ("yearly.tif", json!({"method": "mann_kendall"}), &["mann_kendall"][..], 1e-6),
        ("monthly.tif", json!({"method": "mann_kendall", "seasonal": true}), &["mann_kendall", "seasonal"], 1e-6),
        ("uneven.tif", json!({"method": "harmonic"}), &["harmonic", "1"], 1e-6),
        ("uneven.tif", json!({"method": "harmonic", "harmonics": 3}), &["harmonic", "3"], 1e-6),
        ("monthly.tif", json!({"method": "anomaly", "baseline": [2011, 2016]}), &["anomaly"], 1e-6),
        (
            "monthly.tif",
            json!({"method": "anomaly", "baseline": [2011, 2016], "standardize": true}),
            &["anomaly", "z"],
            1e-6,
        ),
        // Our times are in calendar years, whose days differ by a part in 365.
        ("uneven.tif", json!({"method": "gap_fill", "max_gap": 90}), &["gap_fill", "90"], 3e-4),
    ] {
        analyse(&mut server, source, arguments.clone());
        let error = space.oracle("series", &[&[check[0], source, "out.tif"], &check[1..]].concat());
        assert!(error.as_f64().unwrap() < tolerance, "{arguments}: {error}");
    }
    let filled = server.call("raster_info", &json!({"uri": "out.tif"})).ok();
    assert_eq!(filled["count"], 70);
    let names = analyse(&mut server, "out.tif", json!({"method": "harmonic"}))["band_names"].take();
    assert_eq!(names, json!(["amplitude", "phase", "trend", "residual", "mean"]));
}

#[test]
fn landtrendr_finds_planted_years_and_leaves_the_rest() {
    let space = Space::new();
    let planted = Vec::<f64>::from_iter(
        space.oracle("series", &["make_losses"]).as_array().unwrap().iter().filter_map(Value::as_f64),
    );
    let mut server = space.serve();
    let check = |what: &str| {
        let pairs = Vec::from_iter(
            planted.iter().zip(space.cells("out.tif").0).map(|(own, found)| [*own, found.unwrap_or(0.0)]),
        );
        for has_loss in [true, false] {
            let some = Vec::from_iter(pairs.iter().filter(|[own, _]| (*own > 0.0) == has_loss));
            let share = some.iter().filter(|[own, found]| own == found).count() as f64 / some.len() as f64;
            assert!(share >= 0.95, "{what} {has_loss}: {share}");
        }
    };
    let result = analyse(&mut server, "losses.tif", json!({"method": "landtrendr"}));
    assert_eq!(result["band_names"].as_array().unwrap()[..4], ["year", "magnitude", "duration", "fitted 1990"]);
    check("loss");
    let turned =
        json!({"inputs": {"a": {"uri": "losses.tif"}}, "bands": "all", "expression": "1 - a", "output": "turned.tif"});
    server.justified("raster_calc", &turned).ok();
    analyse(&mut server, "turned.tif", json!({"method": "landtrendr", "loss_is": "rise"}));
    check("rise");
    analyse(&mut server, "turned.tif", json!({"method": "landtrendr", "change": "gain", "min_magnitude": 0.15}));
    check("gain");
}

/// A pixel's NBR from 1985 to 2017, and its fit, as published in the LT-GEE guide (Kennedy et al. 2018).
#[test]
fn landtrendr_gives_the_published_fit_and_render_draws_it() {
    let source = [
        811, 809, 821, 813, 836, 834, 833, 818, 826, 820, 765, 827, 775, 67, 367, 366, 494, 601, 544, 490, 638, 681,
        714, 749, 783, 790, 815, 782, 812, 814, 807, 798, 804,
    ];
    let published = json!([
        827, 825, 823, 821, 819, 817, 814, 812, 810, 808, 806, 804, 802, 67, 211, 355, 499, 642, 656, 669, 683, 697,
        710, 724, 737, 751, 764, 778, 792, 805, 819, 832, 846,
    ]);
    let (space, dates) = (Space::new(), Vec::from_iter((1985..2018).map(|year| format!("{year}-08-01"))));
    let (uris, mut server) = (write_steps(&space, "nbr", &dates, |step, _, _| source[step].into()), space.serve());
    server.justified(TOOL, &json!({"uris": uris, "method": "landtrendr", "output": "out.tif"})).ok();
    let bands = Vec::from_iter((1..=36).map(|band| Cells::read(space.path("out.tif"), band).0[0]));
    // The guide gives whole numbers.
    assert_near(&json!(bands[..3]), [1998.0, 735.0, 1.0], 1.0);
    assert_near(&json!(bands[3..]), published.clone(), 1.0);
    let chart = json!({"kind": "series", "uris": uris, "points": [[500_005, 4_999_995]], "fit": "landtrendr"});
    let series = server.call("render", &chart).ok()["series"].take();
    assert_near(&series[0]["values"], json!(source[..]), 0.0);
    assert_near(&series[1]["values"], published, 1.0);
}

#[test]
fn ccdc_agrees_with_pyxccd() {
    let space = Space::new();
    space.oracle("series", &["make_breaks"]);
    let mut server = space.serve();
    let one =
        json!({"inputs": {"nir": {"uri": "breaks.tif"}}, "bands": "all", "expression": "nir", "output": "nir.tif"});
    server.justified("raster_calc", &one).ok();
    for source in ["breaks.tif", "nir.tif"] {
        analyse(&mut server, source, json!({"method": "ccdc", "max_breaks": 8}));
        let found = space.oracle("series", &["ccdc", source, "out.tif"]);
        let [ours, theirs, same, error] =
            ["ours", "theirs", "same", "size_error"].map(|name| found[name].as_f64().unwrap());
        assert!(theirs > 100.0 && same >= 0.95 * ours.max(theirs) && error < 0.01, "{source}: {found}");
    }
}

#[test]
fn masks_hide_values_and_cells_with_too_few_are_nodata() {
    let space = Space::new();
    let is_cloud = |step: usize, x: usize| (step > 6 && x < 6) || (x == 0 && step > 1);
    let uris =
        write_steps(
            &space,
            "height",
            &summers(12),
            |step, x, _| if is_cloud(step, x) { 900.0 } else { 30.0 + 2.0 * step as f64 },
        );
    let masks = write_steps(&space, "cloud", &summers(12), |step, x, _| is_cloud(step, x).into());
    let result = space
        .serve()
        .justified(TOOL, &json!({"uris": uris, "masks": masks, "method": "mann_kendall", "output": "out.tif"}))
        .ok();
    assert_eq!([&result["masked_count"], &result["short_count"], &result["changed_count"]], [350, 10, 110]);
    assert_eq!((space.cells("out.tif").distinct(), space.cells("out.tif").hidden()), (vec![2.0], 10));
}

#[test]
fn the_gate_sees_short_series_seasons_and_sensors() {
    let space = Space::new();
    let mut server = space.serve();
    let mut hazards = |stem: &str, dates: &[String], more: Value| {
        let month = |step: usize| dates[step][5..7].parse::<f64>().unwrap();
        let cycle = |step: usize| {
            if stem == "lake" { 40.0 } else { 0.4 - 0.3 * (month(step) / 6.0 * std::f64::consts::PI).cos() }
        };
        let uris = write_steps(&space, stem, dates, |step, x, y| cycle(step) + 0.05 * noise(x + 20 * step, y));
        server.hazards(TOOL, &with(&json!({"uris": uris, "output": "out.tif", "overwrite": true}), more))
    };
    let method = |name: &str| json!({"method": name});
    let months = |among: &[u32]| {
        Vec::from_iter((2011..2016).flat_map(|year| among.iter().map(move |month| format!("{year}-{month:02}-01"))))
    };
    let drifting =
        Vec::from_iter((0..12).map(|year| format!("{}-{:02}-01", 2001 + year, if year < 6 { 7 } else { 11 })));
    let all_year = months(&[1, 3, 5, 7, 9, 11]);
    let none = [""; 0];
    assert_eq!(hazards("ndvi", &summers(5), method("mann_kendall")), ["too_few_observations"]);
    assert_eq!(hazards("ndvi", &summers(12), method("mann_kendall")), none);
    assert_eq!(hazards("ndvi", &summers(7), method("landtrendr")), ["too_few_observations"]);
    assert_eq!(hazards("ndvi", &summers(12), method("landtrendr")), none);
    for name in ["mann_kendall", "landtrendr", "anomaly"] {
        assert_eq!(hazards("ndvi", &drifting, method(name)), ["seasons_differ"], "{name}");
        assert_eq!(hazards("lake", &drifting, method(name)), none, "{name}");
    }
    assert_eq!(hazards("ndvi", &all_year, method("mann_kendall")), ["seasons_differ"]);
    assert_eq!(hazards("lake", &all_year, method("mann_kendall")), none);
    assert_eq!(hazards("ndvi", &all_year, json!({"method": "mann_kendall", "seasonal": true})), none);
    assert_eq!(hazards("ndvi", &months(&[6, 7, 8]), method("harmonic")), ["part_of_year"]);
    assert_eq!(hazards("ndvi", &all_year, method("harmonic")), none);
    let until = |count: usize| {
        Vec::from_iter((0..count).map(|month| format!("{}-{:02}-01", 2001 + month / 12, month % 12 + 1)))
    };
    assert_eq!(hazards("ndvi", &until(123), method("landtrendr")), ["seasons_differ"]);
    assert_eq!(hazards("ndvi", &until(131), method("landtrendr")), none);
    assert_eq!(
        hazards("ndvi", &all_year, json!({"method": "anomaly", "baseline": [2011, 2012]})),
        ["too_few_observations"]
    );
    assert_eq!(hazards("ndvi", &all_year, method("anomaly")), none);

    let mut of_two = |stems: [&str; 2], name: &str| {
        let halves = stems
            .iter()
            .zip(summers(12).chunks(6))
            .map(|(stem, dates)| (stem, dates, if *stem == "stored" { 1e4 } else { 1.0 }))
            .map(|(stem, dates, scale)| {
                write_steps(&space, stem, dates, |step, x, y| scale * (0.5 + 0.1 * noise(x + 20 * step, y)))
            })
            .collect::<Vec<_>>();
        let uris = Value::from_iter(halves.iter().flat_map(|half| half.as_array().unwrap().clone()));
        server.hazards(TOOL, &json!({"uris": uris, "method": name, "output": "out.tif", "overwrite": true}))
    };
    assert_eq!(of_two(["LE07_ndvi", "LC08_ndvi"], "mann_kendall"), ["sensor_changes"]);
    assert_eq!(of_two(["LE07_ndvi", "LC08_ndvi"], "landtrendr"), none);
    assert_eq!(of_two(["stored", "scaled"], "landtrendr"), ["mixed_scaling"]);
    assert_eq!(of_two(["LC08_ndvi", "LC09_ndvi"], "mann_kendall"), none);
    assert_eq!(of_two(["S2A_N0301_red", "S2B_N0400_red"], "landtrendr"), ["baseline_changes"]);
    assert_eq!(of_two(["S2A_N0400_red", "S2B_N0511_red"], "mann_kendall"), none);
}

#[test]
fn gaps_that_are_stored_as_zero_stop_the_call() {
    let space = Space::new();
    let uris = write_steps(&space, "ndvi", &summers(12), |step, x, y| {
        if x == 0 && step == 11 { 0.0 } else { 7000.0 + 100.0 * noise(x + 20 * step, y) }
    });
    let (call, mut server) = (json!({"uris": uris, "method": "landtrendr"}), space.serve());
    assert_eq!(server.hazards(TOOL, &call), ["undeclared_nodata"]);
    assert_eq!(server.hazards(TOOL, &with(&call, json!({"src_nodata": 0}))), [""; 0]);
}

#[test]
fn series_that_cannot_be_meant_are_refused() {
    let space = Space::new();
    let (uris, mut server) = (write_steps(&space, "ndvi", &summers(4), |step, _, _| step as f64), space.serve());
    let mut refusal = |more: Value, code: &str| {
        server.call(TOOL, &with(&json!({"uris": uris, "output": "out.tif"}), more)).fails(code).to_owned()
    };
    assert_contains(&refusal(json!({"method": "landtrendr"}), "too_few_steps"), "needs 6 years, and there are 4");
    assert_contains(&refusal(json!({"method": "mann_kendall", "harmonics": 2}), "invalid_argument"), "is for harmonic");
    assert_contains(
        &refusal(json!({"method": "anomaly", "baseline": [1981, 2003]}), "invalid_argument"),
        "2001 to 2004",
    );
    assert_contains(
        &refusal(json!({"method": "gap_fill", "uris": ["dem.tif", "dem.tif"]}), "invalid_argument"),
        "needs dates",
    );
    labelled(Grid::utm(12, 10).write(&space, "t_2001.tif", |_, _| 290f32), "t", "K");
    labelled(Grid::utm(12, 10).write(&space, "t_2002.tif", |_, _| 17f32), "t", "degC");
    refusal(json!({"method": "anomaly", "uris": ["t_2001.tif", "t_2002.tif"]}), "mixed_scaling");
}
