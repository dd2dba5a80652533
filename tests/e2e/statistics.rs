//! `raster_stats` against arithmetic.

use gdal::raster::Buffer;

use crate::support::*;

#[test]
fn case_4_one_to_ten() {
    let space = Space::new();
    Grid::utm(5, 2).write(&space, "ten.tif", |x, y| (1 + x + 5 * y) as f32);
    let params = json!({"percentiles": [5, 95, 99.5], "include_histogram": true, "histogram_bins": 3});
    let result = space.serve().call("raster_stats", &json!({"uri": "ten.tif", "params": params})).ok();
    let band = &result["band_stats"][0];
    assert_near(&json!(["5", "95", "99.5"].map(|key| &band["percentiles"][key])), [1.45, 9.55, 9.955], 1e-12);
    let figures =
        ["min", "max", "mean", "std", "percentile_25", "median", "percentile_75", "valid_count", "nodata_count"];
    assert_near(
        &json!(figures.map(|key| &band[key])),
        [1.0, 10.0, 5.5, 8.25f64.sqrt(), 3.25, 5.5, 7.75, 10.0, 0.0],
        1e-12,
    );
    let bin = |low: f64, count| json!({"min_value": low, "max_value": low + 3.0, "count": count});
    assert_eq!(band["histogram"], json!([bin(1.0, 3), bin(4.0, 3), bin(7.0, 4)]));
    assert_eq!((&result["total_pixels"], &result["sampled"]), (&json!(10), &json!(false)));
}

#[test]
fn percentiles_are_exact_over_many_windows_in_every_type() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(900, 700).nodata(-5.0).write(&space, "f64.tif", |x, y| {
        if x % 11 == 0 { -5.0 } else { ((x * 7919 + y * 104_729) % 60_013) as f64 / 2.0001 - 900.0 }
    });
    for dtype in ["Float64", "Float32", "Int32", "Int16"] {
        space.run(&format!("gdal_translate -q -ot {dtype} -co TILED=YES f64.tif typed.tif"));
        let mut values = Cells::read(space.path("typed.tif"), 1).valid();
        values.sort_by(f64::total_cmp);
        let band = server.call("raster_stats", &json!({"uri": "typed.tif", "percentiles": [0, 0.1, 37, 100]})).ok()["band_stats"][0].take();
        for percent in [0.0, 0.1, 37.0, 100.0] {
            let rank: f64 = percent / 100.0 * (values.len() - 1) as f64;
            let (low, high) = (values[rank as usize], values[rank.ceil() as usize]);
            assert_near(&band["percentiles"][percent.to_string()], low + (high - low) * rank.fract(), 1e-9);
        }
        assert_near(&band["mean"], values.iter().sum::<f64>() / values.len() as f64, 1e-7);
        assert_eq!(band["valid_count"], values.len());
    }
}

#[test]
fn percentiles_of_a_large_float32_raster_are_exact() {
    let space = Space::new();
    // Every eighth from -100 to 162.375 once in each row, in an order that differs by row.
    Grid::utm(2100, 2100).write(&space, "large.tif", |x, y| ((x * 11 + y * 13) % 2100) as f32 / 8.0 - 100.0);
    let band = space.serve().stats("large.tif");
    assert_near(
        &json!(["percentile_25", "median", "percentile_75"].map(|key| &band[key])),
        [-34.40625, 31.1875, 96.78125],
        1e-9,
    );
}

#[test]
fn stored_statistics_are_ignored_and_none_are_written() {
    let space = Space::new();
    Grid::utm(2, 2).write(&space, "stale.tif", |_, _| 4u8);
    let stale = r#"<MDI key="STATISTICS_MEAN">99</MDI><MDI key="STATISTICS_MINIMUM">99</MDI>"#;
    space.write(
        "stale.tif.aux.xml",
        format!(r#"<PAMDataset><PAMRasterBand band="1"><Metadata>{stale}</Metadata></PAMRasterBand></PAMDataset>"#),
    );
    let before = space.files("");
    assert_eq!(space.serve().stats("stale.tif")["mean"], 4.0);
    assert_eq!(space.files(""), before);
}

#[test]
fn nodata_nan_infinity_and_a_mask_all_hide_cells_together() {
    let space = Space::new();
    let dataset = Grid::utm(6, 1)
        .nodata(-1.0)
        .write(&space, "hidden.tif", |x, _| [-1.0, f32::NAN, f32::INFINITY, 1000.0, 2.0, 4.0][x]);
    dataset.rasterband(1).unwrap().create_mask_band(true).unwrap();
    dataset
        .rasterband(1)
        .unwrap()
        .open_mask_band()
        .unwrap()
        .write((0, 0), (6, 1), &mut Buffer::new((6, 1), vec![255u8, 255, 255, 0, 255, 255]))
        .unwrap();
    drop(dataset);
    let result = space.serve().call("raster_stats", &json!({"uri": "hidden.tif"})).ok();
    assert_near(
        &json!(["valid_count", "nodata_count", "mean"].map(|key| &result["band_stats"][0][key])),
        [2, 4, 3],
        0.0,
    );
    assert_eq!(codes(&result["warnings"]), ["infinite_values"]);
}

#[test]
fn a_negative_scale_turns_the_order_round() {
    let space = Space::new();
    Grid::utm(5, 1).write(&space, "plain.tif", |x, _| [10i16, 20, 30, 40, 100][x]);
    space.run("gdal_translate -q -a_scale -0.5 -a_offset 1 plain.tif depth.tif");
    let band = space.serve().stats("depth.tif");
    assert_near(
        &json!(["min", "percentile_25", "mean", "max"].map(|key| &band["scaled"][key])),
        [-49, -19, -19, -4],
        1e-12,
    );
    assert_near(&band["scaled"]["std"], 1000f64.sqrt() / 2.0, 1e-12);
    assert_eq!(band["mean"], 40.0);
}

#[test]
fn signed_bytes_are_signed() {
    let space = Space::new();
    Grid::utm(2, 1).write(&space, "bytes.tif", |x, _| [253u8, 5][x]);
    space.run("gdal_translate -q -co PIXELTYPE=SIGNEDBYTE bytes.tif signed.tif");
    assert_eq!(space.serve().stats("signed.tif")["min"], -3.0);
}

#[test]
fn class_areas_are_true_on_the_ground() {
    let space = Space::new();
    let mut server = space.serve();
    let mut areas = |uri: &str| {
        let classes = server.call("raster_stats", &json!({"uri": uri, "data_kind": "categorical"})).ok()["band_stats"]
            [0]["classes"]
            .take();
        classes.as_array().unwrap().iter().map(|class| class["area_m2"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    // WGS 84 has 510,065,621.724 km², and the cap beyond 60 N has 34,415,850.5 km² (Snyder 1987, equation 3-12).
    Grid::new((36, 18), "EPSG:4326", (-180.0, 90.0), 10.0).write(&space, "world.tif", |_, y| u8::from(y >= 3));
    let world = areas("world.tif");
    assert_near(&json!([world[0] / 1e6, (world[0] + world[1]) / 1e6]), [34_415_850.5, 510_065_621.724], 1.0);

    // The band from 60 N to the edge of Web Mercator, which holds all of that cap but its last 959,471 km².
    let (edge, sixty) = (20_037_508.342_789, 8_399_737.889_818);
    let mercator = Grid {
        transform: [-edge, edge / 100.0, 0.0, edge, 0.0, (sixty - edge) / 600.0],
        ..Grid::new((200, 600), "EPSG:3857", (0.0, 0.0), 1.0)
    };
    mercator.write(&space, "band.tif", |_, _| 1u8);
    assert_near(&json!(areas("band.tif")[0] / (34_415_850.5e6 - 959_471e6)), 1.0, 2e-4);

    Grid::new((700, 600), "EPSG:3035", (4e6, 3e6), 100.0).write(&space, "europe.tif", |x, _| u8::from(x >= 100));
    assert_near(&json!(areas("europe.tif")), [6e8, 36e8], 10.0);
}

#[test]
fn classes_have_names_and_a_warning_about_their_mean() {
    let space = Space::new();
    let result = space.serve().call("raster_stats", &json!({"uri": "landcover.tif"})).ok();
    let water = &result["band_stats"][0]["classes"][0];
    let count = Cells::read(space.path("landcover.tif"), 1).valid().iter().filter(|code| **code == 1.0).count();
    assert_eq!([&water["name"], &water["color"], &water["count"]], [&json!("Water"), &json!("#466eb4"), &json!(count)]);
    assert_eq!(codes(&result["warnings"]), ["arithmetic_on_classes"]);
}

#[test]
fn a_sample_says_so_and_keeps_the_counts_exact() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(400, 400).nodata(-1.0).write(&space, "ramp.tif", |x, y| if x < 100 { -1.0 } else { y as f32 });
    let sample = |server: &mut Server, size: u32| {
        server.call("raster_stats", &json!({"uri": "ramp.tif", "sample_size": size})).ok()
    };
    let result = sample(&mut server, 5000);
    let band = &result["band_stats"][0];
    assert_eq!(
        (&result["sampled"], &band["sample_count"], &band["valid_count"]),
        (&json!(true), &json!(5000), &json!(120_000))
    );
    // Four standard errors: the rows have a deviation of 115.
    assert_near(&band["mean"], 199.5, 6.5);
    assert_eq!(codes(&result["warnings"]), ["sampled"]);
    assert_eq!(sample(&mut space.serve(), 5000), result);
    assert_eq!(sample(&mut server, 130_000)["sampled"], false);
}

#[test]
fn an_undeclared_fill_value_is_pointed_out() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(1000, 1000).write(
        &space,
        "holed.tif",
        |x, y| if (x, y) == (100, 100) { -9999.0 } else { (x + y) as f32 },
    );
    let result = server.call("raster_stats", &json!({"uri": "holed.tif"})).ok();
    assert_eq!(codes(&result["warnings"]), ["undeclared_nodata"]);
    assert_eq!(
        server.call("raster_stats", &json!({"uri": "holed.tif", "src_nodata": -9999})).ok()["band_stats"][0]["min"],
        0.0
    );
}

#[test]
fn long_results_are_cut_and_can_be_paged() {
    let space = Space::new();
    let mut server = space.serve();
    let (mut bins, mut pages) = (Vec::new(), 0);
    while bins.len() < 1024 {
        let page = server
            .call(
                "raster_stats",
                &json!({"uri": "dem.tif", "include_histogram": true, "histogram_bins": 1024, "offset": bins.len()}),
            )
            .ok();
        bins.extend(page["band_stats"][0]["histogram"].as_array().unwrap().clone());
        assert_eq!(page["warnings"].to_string().contains(&format!("offset: {}", bins.len())), bins.len() < 1024);
        pages += 1;
    }
    assert!(pages > 1);
    assert_eq!(bins.iter().map(|bin| bin["count"].as_u64().unwrap()).sum::<u64>(), 160 * 120);

    space.run("gdal_create -outsize 4 4 -bands 400 -burn 3 many.tif");
    assert_eq!(codes(&server.call("raster_stats", &json!({"uri": "many.tif"})).ok()["warnings"]), ["truncated"]);
    let crowded = server.call("raster_stats", &json!({"uri": "many.tif", "data_kind": "categorical"})).ok();
    assert_eq!(codes(&crowded["warnings"])[4..], ["arithmetic_on_classes", "truncated", "truncated"]);
}
