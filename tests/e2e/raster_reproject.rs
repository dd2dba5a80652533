//! `raster_reproject` against gdalwarp and arithmetic.

use gdal::raster::Buffer;

use crate::support::*;

const TOOL: &str = "raster_reproject";

fn out(space: &Space) -> Cells {
    Cells::read(space.path("out.tif"), 1)
}

#[test]
fn the_default_grid_is_gdalwarps_and_the_result_describes_the_file() {
    let space = Space::new();
    let result = space.serve().justified(TOOL, &warp("dem.tif", "EPSG:32632", "cubic")).ok();
    space.run("gdalwarp -q -t_srs EPSG:32632 dem.tif peer.tif");
    let (ours, peer) = (space.gdalinfo("out.tif"), space.gdalinfo("peer.tif"));
    assert_eq!((&ours["size"], &ours["coordinateSystem"]), (&peer["size"], &peer["coordinateSystem"]));
    assert_near(&ours["geoTransform"], peer["geoTransform"].clone(), 1e-6);
    assert_near(&result["transform"], json!([1, 2, 0, 4, 5, 3].map(|index| &peer["geoTransform"][index])), 1e-6);
    assert_eq!(
        (&ours["metadata"]["IMAGE_STRUCTURE"]["COMPRESSION"], &ours["bands"][0]["block"]),
        (&json!("DEFLATE"), &json!([0, 1].map(|axis| peer["size"][axis].as_u64().unwrap().next_multiple_of(16))))
    );
    let meta = json!({"src_crs": "EPSG:4326", "dst_crs": "EPSG:32632", "resampling": "cubic"});
    let reference = json!({
        "uri": format!("file://{}", space.path("out.tif").display()), "path": space.path("out.tif"), "size": space.read("out.tif").len(),
        "checksum": null, "driver": "GTiff", "layer": null, "meta": meta,
    });
    assert_eq!(result["output"], reference);
}

#[test]
fn case_5_the_margin_is_never_valid_zeros() {
    let space = Space::new();
    let mut server = space.serve();
    let grid = Grid::new((50, 50), "EPSG:4326", (10.0, 60.0), 0.1);
    grid.write(&space, "int16.tif", |_, _| 100i16);
    grid.write(&space, "float.tif", |_, _| 100f32);
    grid.write(&space, "white.tif", |_, _| 255u8);
    for (uri, nodata, value) in
        [("int16.tif", json!(-32768.0), 100.0), ("float.tif", json!("nan"), 100.0), ("white.tif", json!(0.0), 255.0)]
    {
        assert_eq!(server.justified(TOOL, &warp(uri, "EPSG:3413", "nearest")).ok()["nodata"], nodata);
        assert_eq!(out(&space).distinct(), [value]);
        assert!(out(&space).hidden() > 1000);
        assert_eq!(server.stats("out.tif")["mean"], value);
    }
}

#[test]
fn a_margin_far_larger_than_the_data_is_all_hidden() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(30, 30).write(&space, "bare.tif", |_, _| 7f32);
    Grid::utm(30, 30).nodata(-9999.0).write(&space, "declared.tif", |_, _| 7f64);
    Grid::utm(30, 30).write(&space, "whole.tif", |_, _| 7i16);
    for uri in ["bare.tif", "declared.tif", "whole.tif"] {
        let wide = json!({"bounds": [495_000, 4_990_000, 515_000, 5_010_000], "resolution": 10});
        server.justified(TOOL, &with(&warp(uri, "EPSG:32633", "nearest"), wide)).ok();
        assert!(out(&space).valid() == [7.0; 900], "{uri}");
    }
}

#[test]
fn the_default_extent_reaches_poles_and_limbs_and_goes_round_once() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::new((76, 112), "EPSG:3413", (-3_850_000.0, 5_850_000.0), 1e5).write(&space, "arctic.tif", |_, _| 1f32);
    assert_near(&server.justified(TOOL, &warp("arctic.tif", "EPSG:4326", "nearest")).ok()["bounds"][3], 90.0, 1e-9);
    let mercator = server.justified(TOOL, &warp("arctic.tif", "EPSG:3857", "nearest")).ok();
    assert_near(&mercator["bounds"][3], 20_048_966.1, 1.0);
    assert_eq!(codes(&mercator["warnings"]), ["clipped_to_area_of_use"]);

    // From 35,786 km up, the limb lies acos(6378.137 / 42164.137) = 81.3 degrees away.
    Grid::new((110, 110), "+proj=geos +h=35786000 +datum=WGS84", (-5.5e6, 5.5e6), 1e5).write(
        &space,
        "disc.tif",
        |_, _| 1f32,
    );
    assert_near(
        &server.call("raster_info", &json!({"uri": "disc.tif"})).ok()["bounds_wgs84"],
        [-81.3, -81.3, 81.3, 81.3],
        0.1,
    );
    assert_near(
        &server.justified(TOOL, &warp("disc.tif", "EPSG:4326", "nearest")).ok()["bounds"],
        [-81.3, -81.3, 81.3, 81.3],
        1.5,
    );

    Grid::new((180, 90), "EPSG:4326", (-1.0, 90.0), 2.0).write(&space, "pacific.tif", |_, _| 1f32);
    let result = server.justified(TOOL, &warp("pacific.tif", "EPSG:4326", "nearest")).ok();
    assert_eq!((&result["width"], &result["height"], out(&space).hidden()), (&json!(180), &json!(90), 0));
    assert_eq!(result["bounds"][0].as_f64().unwrap().rem_euclid(2.0), 1.0, "cell edges stay on odd degrees");
}

#[test]
fn the_corners_of_a_world_map_stay_empty() {
    let space = Space::new();
    let mut server = space.serve();
    for west in [-180.0, 0.0] {
        Grid::new((180, 90), "EPSG:4326", (west, 90.0), 2.0).write(&space, "world.tif", |_, _| 1f32);
        // Sinusoidal, Equal Earth, Eckert IV and Mollweide are equal-area, so the valid cells must add up to the Earth.
        for dst_crs in ["ESRI:54008", "EPSG:8857", "ESRI:54012", "ESRI:54009"] {
            let cell =
                server.justified(TOOL, &warp("world.tif", dst_crs, "nearest")).ok()["resolution"][0].as_f64().unwrap();
            assert_near(&json!(out(&space).valid().len() as f64 * cell * cell / 510.07e12), 1.0, 0.02);
        }
    }
}

#[test]
fn a_sum_that_changes_the_total_says_so() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::new((180, 90), "EPSG:4326", (-180.0, 90.0), 2.0).write(&space, "ones.tif", |_, _| 1f32);
    let result = server.justified(TOOL, &warp("ones.tif", "EPSG:6933", "sum")).ok();
    // echo 0 -90 | gdaltransform -s_srs EPSG:4326 -t_srs EPSG:6933
    assert!(result["bounds"][1].as_f64().unwrap() <= -7_342_230.13, "the last half cell holds the whole Antarctic");
    // With approximate places, gdalwarp loses cells along 180 degrees.
    let total: f64 = gdalwarp(&space, "-et 0 ones.tif", &result).valid().iter().sum();
    assert_near(&json!(out(&space).valid().iter().sum::<f64>()), total, 1e-6);
    assert_eq!(codes(&result["warnings"]).contains(&"total_changed"), (total - 16_200.0).abs() > 0.162);
    let half = with(&warp("ones.tif", "EPSG:4326", "sum"), json!({"bounds": [-90, -90, 90, 90]}));
    assert_contains(
        &server.justified(TOOL, &half).ok()["warnings"].to_string(),
        "8100 in the output and 16200 in the source",
    );
}

#[test]
fn integers_that_the_warper_rounds_are_pointed_out() {
    let space = Space::new();
    let mut server = space.serve();
    for (first, expected) in [(1 << 60, &["precision_lost"][..]), (1 << 40, &[])] {
        Grid::utm(4, 4).write(&space, "ids.tif", |x, _| first + x as i64);
        assert_eq!(codes(&server.justified(TOOL, &warp("ids.tif", "EPSG:32633", "near")).ok()["warnings"]), expected);
    }
}

#[test]
fn a_mask_band_marks_the_margin_when_no_value_is_free() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(64, 64).write(&space, "full.tif", |x, y| ((x + 64 * y) % 256) as u8);
    let result = server.justified(TOOL, &warp("full.tif", "EPSG:3413", "nearest")).ok();
    assert_eq!((&result["nodata"], codes(&result["warnings"])), (&Value::Null, vec!["mask_band"]));
    space.run("gdalwarp -q -t_srs EPSG:3413 -dstalpha full.tif peer.tif");
    assert_eq!(out(&space).differences_from(&Cells::read(space.path("peer.tif"), 1)), 0);
    assert_eq!(space.gdalinfo("out.tif")["bands"].as_array().unwrap().len(), 1);
}

#[test]
fn cells_hidden_by_a_mask_or_by_nodata_both_stay_hidden() {
    let space = Space::new();
    let mut server = space.serve();
    let dataset = Grid::utm(30, 10).nodata(9.0).write(&space, "both.tif", |x, _| [9u8, 200, 50][x / 10]);
    dataset.rasterband(1).unwrap().create_mask_band(true).unwrap();
    let mask = (0..300).map(|index| if index % 30 / 10 == 1 { 0u8 } else { 255 }).collect();
    dataset
        .rasterband(1)
        .unwrap()
        .open_mask_band()
        .unwrap()
        .write((0, 0), (30, 10), &mut Buffer::new((30, 10), mask))
        .unwrap();
    drop(dataset);
    for dtype in ["Byte", "UInt16", "Float32"] {
        space.run(&format!("gdal_translate -q -ot {dtype} both.tif typed.tif"));
        server.justified(TOOL, &warp("typed.tif", "EPSG:32633", "bilinear")).ok();
        assert_eq!(out(&space).valid(), [50.0; 100], "{dtype}");
    }
}

#[test]
fn undeclared_nan_does_not_spread() {
    let space = Space::new();
    Grid::utm(40, 40).write(&space, "nan.tif", |x, y| if x % 4 == 0 && y % 4 == 0 { f32::NAN } else { 7.0 });
    space.serve().justified(TOOL, &with(&warp("nan.tif", "EPSG:32633", "average"), json!({"resolution": 40}))).ok();
    assert_eq!(out(&space).valid(), [7.0; 100]);
}

#[test]
fn a_requested_nodata_must_fit_and_be_free() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(20, 20).nodata(255.0).write(&space, "bytes.tif", |x, _| if x == 19 { 255 } else { x as u8 });
    let mut using =
        |nodata| server.justified(TOOL, &with(&warp("bytes.tif", "EPSG:32633", "nearest"), json!({"nodata": nodata})));
    assert_contains(using(-9999).fails("invalid_argument"), "does not fit the type uint8");
    assert_contains(using(0).fails("invalid_argument"), "20 valid cells hold that value");
    using(99).ok();
    assert_eq!((space.gdalinfo("out.tif")["bands"][0]["noDataValue"].as_f64(), out(&space).hidden()), (Some(99.0), 20));
}

#[test]
fn case_6_bounds_sizes_and_resolution_shape_the_grid() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(100, 50).write(&space, "ramp.tif", |x, _| x as f32);
    let whole = [500_000, 4_999_500, 501_000, 5_000_000];
    for (options, size, bounds, mean) in [
        (
            json!({"bounds": [500_200, 4_999_600, 500_400, 4_999_900]}),
            [20, 30],
            [500_200, 4_999_600, 500_400, 4_999_900],
            29.5,
        ),
        (json!({"width": 20}), [20, 10], whole, 49.5),
        (json!({"height": 5}), [10, 5], whole, 49.5),
        (json!({"width": 10, "height": 25}), [10, 25], whole, 49.5),
        (json!({"resolution": [50, 20]}), [20, 25], whole, 49.5),
        (json!({"resolution": [100, 300], "width": 3}), [10, 2], [500_000, 4_999_400, 501_000, 5_000_000], 49.5),
    ] {
        let result = server.justified(TOOL, &with(&warp("ramp.tif", "EPSG:32633", "average"), options)).ok();
        assert_eq!(space.gdalinfo("out.tif")["size"], json!(size));
        assert_near(&result["bounds"], bounds, 1e-6);
        assert_near(&server.stats("out.tif")["mean"], mean, 1e-4);
    }
}

#[test]
fn grids_that_cannot_be_meant_are_refused_before_the_gate() {
    let space = Space::new();
    let mut server = space.serve();
    for (dst_crs, options, code, hint) in [
        ("EPSG:32632", json!({"bounds": [10.4, 46.8, 10.5, 46.9]}), "outside_extent", "the data lies at [606"),
        ("EPSG:32632", json!({"bounds": [2, 2, 1, 1]}), "invalid_argument", "no area"),
        ("EPSG:4326", json!({"resolution": 30}), "invalid_argument", "unit of dst_crs (degree)"),
        ("EPSG:32632", json!({"resolution": 0}), "invalid_argument", "above zero"),
        ("EPSG:32632", json!({"resolution": 0.001}), "limit_exceeded", "coarser resolution"),
        ("EPSG:32632", json!({"like": "landcover.tif"}), "invalid_argument", "Leave out dst_crs"),
        ("EPSG:4326", json!({"like": "landcover.tif", "width": 5}), "invalid_argument", "whole grid"),
        ("EPSG:4978", json!({}), "unknown_crs", "geocentric"),
        ("EPSG:32632+5703", json!({"src_crs": "EPSG:4326+5773"}), "missing_grid", "Heights cannot be converted"),
    ] {
        assert_contains(server.call(TOOL, &with(&warp("dem.tif", dst_crs, "cubic"), options)).fails(code), hint);
    }
}

#[test]
fn like_takes_another_rasters_grid_even_a_rotated_one() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(200, 200).write(&space, "easting.tif", |x, _| 10.0 * x as f64 + 5.0);
    let rotated = [500_800.0, 16.0, 12.0, 4_999_200.0, 12.0, -16.0];
    Grid { transform: rotated, ..Grid::utm(20, 10) }.write(&space, "model.tif", |_, _| 0u8);
    server
        .justified(
            TOOL,
            &json!({"uri": "easting.tif", "output": "out.tif", "like": "model.tif", "resampling": "bilinear"}),
        )
        .ok();
    assert_eq!(space.gdalinfo("out.tif")["geoTransform"], json!(rotated));
    let expected: Vec<f64> = (0..200)
        .map(|index| 800.0 + 16.0 * (f64::from(index % 20) + 0.5) + 12.0 * (f64::from(index / 20) + 0.5))
        .collect();
    assert_near(&json!(out(&space).valid()), expected, 0.5);

    let result = server
        .justified(
            TOOL,
            &json!({"uri": "out.tif", "output": "upright.tif", "dst_crs": "EPSG:32633", "resampling": "cubic"}),
        )
        .ok();
    assert_eq!(Cells::read(space.path("upright.tif"), 1).differences_from(&gdalwarp(&space, "out.tif", &result)), 0);
}

#[test]
fn control_points_place_a_raster() {
    let space = Space::new();
    space.run("gdal_translate -q -a_srs EPSG:4326 -gcp 0 0 10 47 -gcp 160 0 10.2 47.02 -gcp 0 120 10.01 46.9 -gcp 160 120 10.21 46.92 dem.tif gcp.tif");
    let result = space.serve().justified(TOOL, &warp("gcp.tif", "EPSG:32632", "bilinear")).ok();
    assert_eq!(out(&space).differences_from(&gdalwarp(&space, "gcp.tif", &result)), 0);
    assert_eq!(codes(&result["warnings"]), ["placed_by_control_points"]);
}

#[test]
fn the_antimeridian_does_not_tear_a_raster() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::new((200, 100), "EPSG:32660", (600_000.0, 5_800_000.0), 1000.0).write(&space, "date.tif", |x, _| x as f32);
    for (dst_crs, edge) in [("EPSG:4326", 180.0), ("EPSG:3857", 20_037_508.34)] {
        let result = server.justified(TOOL, &warp("date.tif", dst_crs, "nearest")).ok();
        let [west, east] = [0, 2].map(|side| result["bounds"][side].as_f64().unwrap() / edge);
        assert!((0.99..1.0).contains(&west) && (1.0..1.01).contains(&east), "{result}");
        assert_eq!(out(&space).distinct().len(), 200, "every column arrives");
        assert_near(&server.stats("out.tif")["mean"], 99.5, 0.5);
    }
    let crossing = with(
        &warp("date.tif", "EPSG:4326", "nearest"),
        json!({"bounds": [179.5, 51.6, -179.5, 52.0], "output": "part.tif"}),
    );
    assert_near(&server.justified(TOOL, &crossing).ok()["bounds"], [179.5, 51.6, 180.5, 52.0], 1e-9);
    let back = server.justified(TOOL, &warp("part.tif", "EPSG:32660", "nearest")).ok();
    assert!(out(&space).hidden() * 5 < out(&space).0.len(), "{back}");
    assert_contains(server.call(TOOL, &warp("date.tif", "ESRI:54009", "nearest")).fails("invalid_argument"), "tear");
}

#[test]
fn the_poles_do_not_stretch_a_world_raster_without_end() {
    let space = Space::new();
    let mut server = space.serve();
    for west in [-180.0, 0.0] {
        Grid::new((180, 90), "EPSG:4326", (west, 90.0), 2.0).write(&space, "world.tif", |x, _| x as f32);
        let result = server.justified(TOOL, &warp("world.tif", "EPSG:3857", "nearest")).ok();
        assert_near(&result["bounds"], [-2e7, -2e7, 2e7, 2e7], 5e5);
        assert!(out(&space).hidden() < 400 && out(&space).distinct().len() > 130, "{result}");
    }
}

#[test]
fn sums_keep_the_total_and_do_not_overflow() {
    let space = Space::new();
    Grid::utm(40, 40).write(&space, "counts.tif", |_, _| 200u8);
    let result =
        space.serve().justified(TOOL, &with(&warp("counts.tif", "EPSG:32633", "sum"), json!({"resolution": 100}))).ok();
    assert_eq!((&result["dtype"], &result["data_kind"]), (&json!("float64"), &json!("count")));
    assert_near(&json!(out(&space).valid()), [20_000.0; 16], 1e-6);
}

#[test]
fn averaged_overviews_are_never_read() {
    let space = Space::new();
    Grid::utm(400, 400).write(&space, "stripes.tif", |x, _| [10u8, 90][x / 5 % 2]);
    space.run("gdaladdo -q -r average stripes.tif 2 4");
    space.serve().justified(TOOL, &with(&warp("stripes.tif", "EPSG:32633", "nearest"), json!({"resolution": 40}))).ok();
    assert_eq!(out(&space).distinct(), [10.0, 90.0]);
}

#[test]
fn what_the_bands_mean_is_kept_in_every_format() {
    let space = Space::new();
    let mut server = space.serve();
    space.run("gdal_translate -q -stats -a_scale 0.1 -a_offset -3 dem.tif scaled.tif");
    let band = |name: &str| space.gdalinfo(name)["bands"][0].take();
    server.justified(TOOL, &warp("scaled.tif", "EPSG:32632", "cubic")).ok();
    for key in ["scale", "offset", "unit", "description", "type"] {
        assert_eq!(band("out.tif")[key], band("scaled.tif")[key], "{key}");
    }
    assert_eq!(
        (&band("out.tif")["mean"], &space.gdalinfo("out.tif")["metadata"][""]["DATA_KIND"]),
        (&Value::Null, &json!("continuous"))
    );

    let classes = warp("landcover.tif", "EPSG:32632", "nearest");
    server.justified(TOOL, &classes).ok();
    for (output, driver) in
        [("a.tif", "GTiff"), ("b.TIFF", "COG"), ("c.img", "HFA"), ("d.png", "PNG"), ("e.asc", "AAIGrid")]
    {
        let result = server
            .call(TOOL, &with(&classes, json!({"output": output, "driver": (driver == "COG").then_some("cog")})))
            .ok();
        assert_eq!(result["output"]["driver"], driver);
        assert_eq!(Cells::read(space.path(output), 1).differences_from(&out(&space)), 0, "{output}");
        assert_eq!(band(output)["categories"][3], "Forest", "{output}");
        assert_eq!(band(output)["colorTable"]["entries"][3], json!([40, 110, 60, 255]), "{output}");
        assert_eq!(server.call("raster_info", &json!({"uri": output})).ok()["crs"], "EPSG:32632", "{output}");
    }
}

#[test]
fn an_attribute_table_keeps_its_names_and_loses_its_stale_counts() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(10, 10).write(&space, "rat.tif", |x, _| [11u8, 42][x / 5]);
    let field = |index, name, kind, usage| {
        format!(
            r#"<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>"#
        )
    };
    let rows =
        r#"<Row index="0"><F>11</F><F>50</F><F>Lake</F></Row><Row index="1"><F>42</F><F>50</F><F>Pine</F></Row>"#;
    let table = [field(0, "Value", 0, 5), field(1, "Count", 0, 1), field(2, "Cover", 2, 2), rows.to_owned()].concat();
    space.write("rat.tif.aux.xml", format!(r#"<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable>{table}</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"#));
    server.justified(TOOL, &warp("rat.tif", "EPSG:4326", "nearest")).ok();
    assert_eq!(
        server.call("raster_info", &json!({"uri": "out.tif"})).ok()["class_names"],
        json!({"11": "Lake", "42": "Pine"})
    );
    assert!(!space.run("gdalinfo out.tif").contains("Count"));
}

#[test]
fn four_byte_bands_do_not_become_rgba_and_rgba_stays() {
    let space = Space::new();
    let mut server = space.serve();
    for (photometric, expected) in [
        ("MINISBLACK", ["Gray", "Undefined", "Undefined", "Undefined"]),
        ("RGB -co ALPHA=YES", ["Red", "Green", "Blue", "Alpha"]),
    ] {
        space.run(&format!("gdal_create -outsize 30 30 -bands 4 -burn 255 -a_srs EPSG:4326 -a_ullr 10 61 11 60 -co PHOTOMETRIC={photometric} four.tif"));
        server.justified(TOOL, &warp("four.tif", "EPSG:3413", "bilinear")).ok();
        let bands = space.gdalinfo("out.tif")["bands"].take();
        assert_eq!([0, 1, 2, 3].map(|index| bands[index]["colorInterpretation"].as_str().unwrap()), expected);
        assert_eq!(out(&space).distinct(), [255.0]);
        let misread = if expected[3] == "Alpha" { "out.img" } else { "out.png" };
        let arguments = with(&warp("four.tif", "EPSG:3413", "bilinear"), json!({"output": misread}));
        assert_contains(server.call(TOOL, &arguments).fails("unsupported_format"), "alpha");
    }
}

#[test]
fn compression_and_creation_options_are_honoured_or_refused() {
    let space = Space::new();
    let mut server = space.serve();
    let base = warp("dem.tif", "EPSG:32632", "cubic");
    server
        .justified(
            TOOL,
            &with(&base, json!({"compression": "LZW", "creation_options": {"blockxsize": 64, "BLOCKYSIZE": "32"}})),
        )
        .ok();
    let info = space.gdalinfo("out.tif");
    assert_eq!(
        (&info["metadata"]["IMAGE_STRUCTURE"]["COMPRESSION"], &info["bands"][0]["block"]),
        (&json!("LZW"), &json!([64, 32]))
    );
    for (change, code) in [
        (json!({"creation_options": {"COMPRESS": "JPEG"}}), "invalid_argument"),
        (json!({"creation_options": {"TILED": "maybe"}}), "invalid_argument"),
        (json!({"output": "out.png"}), "unsupported_format"),
        (json!({"output": "out.gpkg"}), "unsupported_format"),
        (json!({"driver": "PNG"}), "unsupported_format"),
    ] {
        server.call(TOOL, &with(&base, change)).fails(code);
    }
}

#[test]
fn a_small_output_has_one_tile_that_fits_it_unless_the_caller_sets_the_tiles() {
    let space = Space::new();
    let mut server = space.serve();
    for (more, block) in [
        (json!({"width": 50, "height": 64}), "Block=64x64"),
        (json!({"width": 1, "height": 241}), "Block=16x256"),
        (json!({"width": 50, "height": 257}), "Block=256x256"),
        (json!({"width": 50, "height": 64, "creation_options": {"blockxsize": "32"}}), "Block=32x256"),
    ] {
        let result = server.justified(TOOL, &with(&warp("dem.tif", "EPSG:32632", "average"), more)).ok();
        assert!(space.run("gdalinfo out.tif").contains(block), "{block}");
        assert_eq!(out(&space).differences_from(&gdalwarp(&space, "dem.tif", &result)), 0, "{block}");
    }
}

#[test]
fn signed_bytes_stay_signed_bytes() {
    let space = Space::new();
    space.run("gdal_translate -q -ot Int8 -scale 0 9000 -3 -3 -a_nodata -128 dem.tif signed.tif");
    let mut server = space.serve();
    server.justified("raster_reproject", &warp("signed.tif", "EPSG:32632", "nearest")).ok();
    server
        .justified(
            "raster_composite",
            &json!({"uris": ["signed.tif", "signed.tif"], "method": "first", "output": "both.tif"}),
        )
        .ok();
    for output in ["out.tif", "both.tif"] {
        assert_eq!(space.gdalinfo(output)["bands"][0]["type"], "Int8");
        assert_eq!(server.stats(output)["max"], -3.0);
    }
}
