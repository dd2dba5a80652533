//! `raster_composite`.

use crate::support::*;

const TOOL: &str = "raster_composite";

fn composite(server: &mut Server, more: Value) -> Value {
    server.justified(TOOL, &with(&json!({"output": "out.tif", "overwrite": true}), more)).ok()
}

const YEARS: [&str; 4] = ["s_2001.tif", "s_2005.tif", "s_2009.tif", "s_2021.tif"];

/// Three cells: one that has every year, one that has two, and one that has none.
fn write_years(space: &Space) {
    for (name, values) in YEARS.into_iter().zip([[10i16, -1, -1], [30, 8, -1], [30, -1, -1], [70, 4, -1]]) {
        Grid::utm(3, 1).nodata(-1.0).write(space, name, |x, _| values[x]);
    }
}

#[test]
fn each_method_gives_what_arithmetic_does_and_skips_nodata() {
    let space = Space::new();
    write_years(&space);
    let mut server = space.serve();
    for (method, expected, dtype) in [
        ("first", [10.0, 8.0], "int16"),
        ("last", [70.0, 4.0], "int16"),
        ("min", [10.0, 4.0], "int16"),
        ("max", [70.0, 8.0], "int16"),
        ("mode", [30.0, 4.0], "int16"),
        ("count", [4.0, 2.0], "uint16"),
        ("mean", [35.0, 6.0], "float32"),
        ("sum", [140.0, 12.0], "float32"),
        ("median", [30.0, 6.0], "float32"),
        ("percentile", [58.0, 7.6], "float32"),
        ("std", [475f64.sqrt(), 2.0], "float32"),
        ("trend", [640.0 / 224.0, -0.25], "float32"),
    ] {
        let result = composite(
            &mut server,
            json!({"uris": YEARS, "method": method, "percentile": (method == "percentile").then_some(90), "min_count": (method == "sum").then_some(2)}),
        );
        let cells = space.cells("out.tif").0;
        assert_near(&json!(cells[..2]), expected, 1e-5);
        assert_eq!((cells[2], &result["dtype"]), ((method == "count").then_some(0.0), &json!(dtype)), "{method}");
    }
    let whole = composite(&mut server, json!({"uris": YEARS, "method": "sum"}));
    assert_eq!(space.cells("out.tif").0, [Some(140.0), None, None]);
    assert_contains(warning(&whole, "incomplete_sums"), "1 cell(s)");
    let some = composite(
        &mut server,
        json!({"uris": YEARS, "method": "mean", "start": "2002", "end": "2009", "min_count": 2}),
    );
    assert_eq!(
        (&some["date_range"], space.cells("out.tif").0),
        (&json!(["2005-01-01", "2009-01-01"]), vec![Some(30.0), None, None])
    );
    let redated =
        composite(&mut server, json!({"uris": YEARS[..2], "method": "trend", "dates": ["2020-01-01", "2000-01-01"]}));
    assert_eq!((&redated["max"], &redated["unit"]), (&json!(-1.0), &json!("per year")));
}

#[test]
fn quality_masks_hide_by_value_or_by_bit() {
    let space = Space::new();
    let grid = Grid::utm(3, 1);
    for (name, value, quality) in [("a", 100u16, [0u16, 8, 4]), ("b", 200, [9, 0, 4])] {
        grid.write(&space, &format!("{name}.tif"), |_, _| value);
        grid.write(&space, &format!("{name}_qa.tif"), |x, _| quality[x]);
        space.run(&format!("gdalbuildvrt -q -separate {name}.vrt {name}.tif {name}_qa.tif"));
    }
    let (mut server, apart) =
        (space.serve(), json!({"uris": ["a.tif", "b.tif"], "masks": ["a_qa.tif", "b_qa.tif"], "method": "mean"}));
    for (arguments, expected, masked) in [
        (apart.clone(), json!([100.0, 200.0, null]), 4),
        (with(&apart, json!({"mask_values": [9]})), json!([100.0, 150.0, 150.0]), 1),
        (
            json!({"uris": ["a.vrt", "b.vrt"], "mask_band": 2, "mask_bits": [3], "method": "max"}),
            json!([100.0, 200.0, 200.0]),
            2,
        ),
    ] {
        let result = composite(&mut server, arguments);
        assert_eq!(
            (json!(space.cells("out.tif").0), &result["masked_count"], &result["band_count"]),
            (expected, &json!(masked), &json!(1))
        );
    }
    for bad in
        [json!({"masks": ["a_qa.tif"]}), json!({"masks": null, "mask_bits": [1]}), json!({"uris": ["a.tif", "b.vrt"]})]
    {
        server.call(TOOL, &with(&with(&apart, bad), json!({"output": "bad.tif"}))).fails("invalid_argument");
    }
}

#[test]
fn a_mosaic_gives_back_the_raster_that_its_tiles_were_cut_from() {
    let space = Space::new();
    space.run("gdal_translate -q -outsize 700 600 landcover.tif whole.tif");
    for (name, window) in [("c", "300 290 400 310"), ("a", "0 0 700 300"), ("b", "0 280 310 320")] {
        space.run(&format!("gdal_translate -q -srcwin {window} whole.tif {name}.tif"));
    }
    let mut server = space.serve();
    let result = composite(&mut server, json!({"uris": ["c.tif", "a.tif", "b.tif"], "method": "last"}));
    let [ours, whole] = ["out.tif", "whole.tif"].map(|name| space.gdalinfo(name));
    assert_near(&ours["geoTransform"], whole["geoTransform"].clone(), 1e-9);
    ["colorTable", "categories", "type", "noDataValue"]
        .into_iter()
        .for_each(|key| assert_eq!(ours["bands"][0][key], whole["bands"][0][key]));
    assert_eq!(
        (space.cells("out.tif").differences_from(&space.cells("whole.tif")), &result["data_kind"]),
        (0, &json!("categorical"))
    );
    server
        .call(TOOL, &json!({"uris": ["a.tif", "dem.tif"], "method": "first", "output": "bad.tif"}))
        .fails("grid_mismatch");
}

#[test]
fn a_gap_between_tiles_never_passes_for_data() {
    let space = Space::new();
    Grid::utm(2, 1).write(&space, "west.tif", |x, _| [0u8, 255][x]);
    Grid::new((1, 1), "EPSG:32633", (500_030.0, 5_000_000.0), 10.0).write(&space, "east.tif", |_, _| 7u8);
    let result = composite(&mut space.serve(), json!({"uris": ["east.tif", "west.tif"], "method": "first"}));
    assert_eq!(json!(space.cells("out.tif").0), json!([0.0, 255.0, null, 7.0]));
    assert_contains(warning(&result, "dtype_changed"), "uint16");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn a_time_axis_is_reduced_between_two_dates() {
    let space = Space::new();
    let file = real("raster/climate_monthly_1999.nc");
    let summer = json!({"uri": file, "variable": "tas", "method": "mean", "start": "1999-06", "end": "1999-08"});
    let result = composite(&mut space.serve_real_data(), summer);
    assert_eq!((&result["step_count"], &result["date_range"]), (&json!(3), &json!(["1999-06-30", "1999-08-31"])));
    space.run(&format!("gdal_translate -q NETCDF:{file}:tas months.tif"));
    let [june, july, august] = [6, 7, 8].map(|month| Cells::read(space.path("months.tif"), month).valid());
    let expected: Vec<f64> = (0..june.len()).map(|cell| (june[cell] + july[cell] + august[cell]) / 3.0).collect();
    assert_near(&json!(space.cells("out.tif").valid()), expected, 1e-5);
}

#[test]
fn the_advice_for_a_tile_off_the_grid_keeps_all_of_it() {
    let space = Space::new();
    Grid::utm(4, 4).write(&space, "a.tif", |_, _| 1f32);
    Grid::new((4, 4), "EPSG:32633", (500_033.0, 5_000_000.0), 10.0).write(&space, "b.tif", |_, _| 2f32);
    let mut server = space.serve();
    let refusal = server.call(TOOL, &json!({"uris": ["a.tif", "b.tif"], "method": "first", "output": "out.tif"}));
    let advice = refusal.fails("grid_mismatch").split_once("raster_reproject ").unwrap().1;
    server.justified("raster_reproject", &serde_json::from_str(advice).unwrap()).ok();
    composite(&mut server, json!({"uris": ["a.tif", "b_aligned.tif"], "method": "first"}));
    assert_eq!(space.cells("out.tif").0[..7], [1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0].map(Some));
}

#[test]
fn longitudes_match_whether_counted_from_0_or_from_180_west() {
    let space = Space::new();
    for (name, west, width, value) in
        [("a.tif", 350.0, 4, 1f32), ("b.tif", -10.0, 4, 2.0), ("c.tif", 0.0, 360, 1.0), ("d.tif", -180.0, 360, 1.0)]
    {
        Grid::new((width, 4), "EPSG:4326", (west, 10.0), 1.0).write(&space, name, |_, _| value);
    }
    let mut server = space.serve();
    let mean = composite(&mut server, json!({"uris": ["a.tif", "b.tif"], "method": "mean"}));
    assert_eq!((&mean["width"], &mean["max"]), (&json!(4), &json!(1.5)));
    server
        .call(TOOL, &json!({"uris": ["c.tif", "d.tif"], "method": "mean", "output": "world.tif"}))
        .fails("grid_mismatch");
}

#[test]
fn what_the_scenes_disagree_on_is_named_and_not_passed_on() {
    use gdal::Metadata;
    let space = Space::new();
    for (name, date, class, bands) in
        [("a", "2020-01-05 10:30:00", "water", ["red", "nir"]), ("b", "2023-07-05 10:30:00", "forest", ["nir", "red"])]
    {
        Grid::utm(3, 1)
            .write(&space, &format!("{name}.tif"), |_, _| 1u8)
            .set_metadata_item("ACQUISITIONDATETIME", date, "")
            .unwrap();
        let vrt = |bands: &str| {
            format!(
                "<VRTDataset rasterXSize='3' rasterYSize='1'><SRS>EPSG:32633</SRS><GeoTransform>500000,10,0,5000000,0,-10</GeoTransform>{bands}</VRTDataset>"
            )
        };
        let band = |inside: String| format!("<VRTRasterBand dataType='Byte'>{inside}</VRTRasterBand>");
        space.write(
            &format!("{name}_classes.vrt"),
            vrt(&band(format!("<CategoryNames><Category>{class}</Category></CategoryNames>"))),
        );
        space.write(
            &format!("{name}_bands.vrt"),
            vrt(&bands.map(|name| band(format!("<Description>{name}</Description>"))).concat()),
        );
    }
    let mut server = space.serve();
    let pair = |ending: &str| json!({"uris": [format!("a{ending}"), format!("b{ending}")], "method": "last"});
    composite(&mut server, pair(".tif"));
    assert_eq!(space.gdalinfo("out.tif")["metadata"][""]["ACQUISITIONDATETIME"], Value::Null);
    server.justified(TOOL, &with(&pair("_classes.vrt"), json!({"output": "classes.tif"}))).fails("classes_differ");
    warning(&composite(&mut server, json!({"uris": ["a_bands.vrt"], "method": "mean"})), "bands_as_steps");
    assert_eq!(composite(&mut server, with(&pair(".tif"), json!({"start": "2020-01-05T09:00:00"})))["step_count"], 2);
    let too_many = json!({"uri": "a_bands.vrt", "masks": ["a.tif", "b.tif"], "method": "mean", "output": "masked.tif"});
    assert_contains(server.call(TOOL, &too_many).fails("invalid_argument"), "one raster for each");
}

#[test]
fn one_odd_file_in_a_long_stack_is_found() {
    let space = Space::new();
    let names: Vec<_> = (0..20).map(|step| format!("s{step}.tif")).collect();
    let mut server = space.serve();
    for (odd, hazard) in [(-9999f32, "undeclared_nodata"), (400_000.0, "mixed_scaling")] {
        for (step, name) in names.iter().enumerate() {
            let is_odd = |x: usize| step == 1 && (x < 5 || odd > 0.0);
            Grid::utm(20, 20).write(&space, name, |x, y| if is_odd(x) { odd } else { (x + y + step) as f32 });
        }
        assert_eq!(
            server.call(TOOL, &json!({"uris": names, "method": "mean", "output": "out.tif"})).hazards(),
            [hazard]
        );
        let sampled = server.call("raster_sample", &json!({"uris": names, "points": [[500_005, 4_999_995]]}));
        assert_eq!(sampled.details()["code"] == "undeclared_nodata", odd < 0.0);
    }
}

#[test]
fn a_sum_of_rates_has_the_unit_of_their_amount() {
    let space = Space::new();
    let mut server = space.serve();
    let (months, days) = (["2020-01-31", "2020-02-29"], ["2020-01-01", "2020-01-02"]);
    for (unit, dates, total) in [
        ("mm/month", months, Some("mm")),
        ("mm/m", months, Some("mm")),
        ("kg m-2 d-1", days, Some("kg m-2")),
        ("t/ha", days, Some("t/ha")),
        ("mm", days, Some("mm")),
        ("mm/day", months, None),
    ] {
        let uris = ["a.tif", "b.tif"];
        for name in uris {
            labelled(Grid::utm(3, 1).write(&space, name, |x, _| x as f32 + 0.5), "rain", unit);
        }
        let summed = composite(&mut server, json!({"uris": uris, "dates": dates, "method": "sum"}));
        let written = &space.gdalinfo("out.tif")["bands"][0]["unit"];
        assert_eq!([&summed["unit"], &summed["quantity"]["unit"], written].map(Value::as_str), [total; 3], "{unit}");
    }
}
