//! Many bands or dates in one call: stacks, formulas over them, periods and tidy tables.

use crate::support::*;

fn band(space: &Space, name: &str, number: usize) -> Vec<Option<f64>> {
    Cells::read(space.path(name), number).0
}

fn names(space: &Space, name: &str) -> Value {
    column(&space.gdalinfo(name)["bands"], "description")
}

/// From December 2019 to November 2021. A month's number from 0, plus 100 in the east half.
fn write_months(space: &Space) {
    std::fs::create_dir(space.path("months")).unwrap();
    for step in 0..24usize {
        let name = format!("months/tas_{}-{:02}-01.tif", 2019 + step.div_ceil(12), (step + 11) % 12 + 1);
        labelled(Grid::utm(4, 2).write(space, &name, |x, _| (step + x / 2 * 100) as f32), "tas", "degC");
    }
}

#[test]
fn monthly_climate_becomes_seasonal_means_by_county_in_two_calls() {
    let space = Space::new();
    write_months(&space);
    let county = |name: &str, west: f64| (rectangle([west, -20.0, west + 20.0, 0.0]), json!({"county": name}));
    space.write("counties.geojson", layer_of(32633, &[county("West", 0.0), county("East", 20.0)]));
    let mut server = space.serve();
    let seasons = json!({"uris": ["months/*.tif"], "method": "mean", "group_by": "season"});
    let seasons = server.justified("raster_composite", &seasons).ok();
    let zonal = json!({"uri": seasons["output"]["uri"], "zones": "counties.geojson", "bands": "all", "stats": ["mean"], "output": "means.csv"});
    assert_eq!(server.justified("zonal_stats", &zonal).ok()["row_count"], 16);

    let table = String::from_utf8(space.read("means.csv")).unwrap();
    let rows =
        Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(',').map(|cell| cell.trim_matches('"')))));
    let place = |name: &str| {
        rows[0].iter().position(|own| own.trim_start_matches('\u{feff}') == name).unwrap_or_else(|| panic!("{table}"))
    };
    for (number, row) in rows[1..].iter().enumerate() {
        let (county, season) = (number / 8, number % 8);
        let period = format!("{}-{}", 2020 + season / 4, ["DJF", "MAM", "JJA", "SON"][season % 4]);
        assert_eq!([row[place("county")], row[place("period")]], [["West", "East"][county], &period], "{table}");
        // Months may be weighed by their days, which moves a mean by less than this.
        assert_near(&json!(row[place("mean")].parse::<f64>().unwrap()), (3 * season + 1 + 100 * county) as f64, 0.03);
    }
}

#[test]
fn periods_pool_across_years_and_say_when_they_lack_steps() {
    let space = Space::new();
    write_months(&space);
    let (mut server, months) =
        (space.serve(), json!({"uris": ["months/*.tif"], "method": "max", "output": "out.tif", "overwrite": true}));
    let years = server.justified("raster_composite", &with(&months, json!({"group_by": "year"}))).ok();
    assert_eq!(column(&years["groups"], "is_complete"), json!([false, true, false]));
    assert_contains(warning(&years, "incomplete_periods"), "2019");
    assert_eq!([1, 2, 3].map(|number| band(&space, "out.tif", number)[0]), [None, Some(12.0), None]);
    server.justified("raster_composite", &with(&months, json!({"group_by": "year", "min_count": 1}))).ok();
    assert_eq!([1, 2, 3].map(|number| band(&space, "out.tif", number)[0]), [0.0, 12.0, 23.0].map(Some));
    // Each end of the series has the months that the other lacks.
    let pooled = json!({"group_by": "season", "across_years": true, "start": "2020-01", "end": "2020-12"});
    server.justified("raster_composite", &with(&months, pooled)).ok();
    assert_eq!(band(&space, "out.tif", 1)[0], Some(12.0));
    server.justified("raster_composite", &with(&months, json!({"group_by": "season", "across_years": true}))).ok();
    assert_eq!([1, 2, 3, 4].map(|number| band(&space, "out.tif", number)[0]), [14.0, 17.0, 20.0, 23.0].map(Some));
    for (method, date) in [("date_of_min", 20_191_201.0), ("date_of_max", 20_211_101.0)] {
        server.justified("raster_composite", &with(&months, json!({"method": method}))).ok();
        assert_eq!(space.cells("out.tif").distinct(), [date]);
    }
}

#[test]
fn a_stack_keeps_types_names_scales_and_dates_and_a_formula_maps_over_them() {
    let space = Space::new();
    for (date, factor) in [("2024-06-01", 1u16), ("2024-07-01", 2)] {
        for (name, value) in [("red", 1000), ("nir", 3000 * factor)] {
            let mut written =
                Grid::utm(2, 1).nodata(0.0).write(&space, &format!("{name}.tif"), |x, _| value * (1 - x as u16));
            gdal::Metadata::set_description(&mut written.rasterband(1).unwrap(), name).unwrap();
            written.flush_cache().unwrap();
            scaled(written, 1e-4, 0.0);
        }
        let stack = json!({"uris": ["red.tif", "nir.tif"], "output": format!("scene_{date}.tif")});
        space.serve().justified("raster_stack", &stack).ok();
    }
    assert_eq!(names(&space, "scene_2024-06-01.tif"), json!(["red", "nir"]));
    let mut server = space.serve();
    server.justified("raster_stack", &json!({"uris": ["scene_*.tif"], "output": "all.tif"})).ok();
    assert_eq!(
        names(&space, "all.tif"),
        json!(["red 2024-06-01", "nir 2024-06-01", "red 2024-07-01", "nir 2024-07-01"])
    );
    let last = &space.gdalinfo("all.tif")["bands"][3];
    assert_eq!((&last["type"], &last["scale"]), (&json!("UInt16"), &json!(1e-4)));
    assert_eq!(band(&space, "all.tif", 4), [Some(6000.0), None]);

    let inputs = json!({"red": {"uri": "all.tif"}, "nir": {"uri": "all.tif"}});
    let ndvi =
        json!({"inputs": inputs, "bands": "all", "expression": "(nir - red) / (nir + red)", "output": "ndvi.tif"});
    assert_eq!(server.justified("raster_calc", &ndvi).ok()["band_count"], 2);
    assert_near(&json!([1, 2].map(|number| band(&space, "ndvi.tif", number)[0])), [0.5, 5.0 / 7.0], 1e-6);
    let latest = json!({"uri": "ndvi.tif", "method": "date_of_max", "output": "peak.tif"});
    server.justified("raster_composite", &latest).ok();
    assert_eq!(space.cells("peak.tif").0, [Some(20_240_701.0), None]);

    let inputs = json!({"red": {"uri": "red.tif"}, "nir": {"uri": "nir.tif"}});
    let both = json!({"inputs": inputs, "expressions": {"difference": "nir - red", "ratio": "nir / red"}, "output": "both.tif"});
    server.justified("raster_calc", &both).ok();
    assert_eq!(names(&space, "both.tif"), json!(["difference", "ratio"]));
    assert_near(&json!([1, 2].map(|number| band(&space, "both.tif", number)[0])), [0.5, 6.0], 1e-6);
}

#[test]
fn series_of_other_dates_are_not_paired_by_their_order() {
    let space = Space::new();
    write_months(&space);
    let mut server = space.serve();
    let [a, b] = ["2020", "2021"].map(|year| {
        let stack = json!({"uris": [format!("months/tas_{year}-0*.tif")]});
        json!({"uri": server.justified("raster_stack", &stack).ok()["output"]["uri"]})
    });
    let change = json!({"inputs": {"a": a, "b": b}, "bands": "all", "expression": "b - a"});
    assert_contains(server.justified("raster_calc", &change).fails("dates_differ"), "2021-01-01");
}

#[test]
fn a_medoid_is_one_scenes_own_bands() {
    let space = Space::new();
    // The bands' medians, 20 and 200, are of different scenes.
    for (scene, values) in [("a", [10f32, 200.0]), ("b", [20.0, 900.0]), ("c", [30.0, 150.0])] {
        for (number, value) in values.into_iter().enumerate() {
            Grid::utm(1, 1).write(&space, &format!("{scene}{number}.tif"), |_, _| value);
        }
        space.run(&format!("gdalbuildvrt -q -separate {scene}.vrt {scene}0.tif {scene}1.tif"));
    }
    let medoid = json!({"uris": ["c.vrt", "b.vrt", "a.vrt"], "method": "medoid", "output": "out.tif"});
    space.serve().justified("raster_composite", &medoid).ok();
    assert_eq!([1, 2].map(|number| band(&space, "out.tif", number)[0]), [Some(10.0), Some(200.0)]);
}

#[test]
fn each_class_has_its_area_in_each_zone_and_year() {
    let space = Space::new();
    for (year, forest) in [(2010, 3), (2020, 1)] {
        Grid::utm(4, 2).write(&space, &format!("cover_{year}.tif"), |x, _| if x < forest { 41u8 } else { 21 });
    }
    space.write("zone.geojson", layer_of(32633, &[(rectangle([0, -20, 35, 0]), json!({}))]));
    let mut server = space.serve();
    let stack = server.justified("raster_stack", &json!({"uris": ["cover_*.tif"], "data_kind": "categorical"})).ok();
    let zonal = json!({"uri": stack["output"]["uri"], "zones": "zone.geojson", "bands": "all", "stats": ["class_areas"], "output": "areas.gpkg"});
    server.justified("zonal_stats", &zonal).ok();
    let rows = ogr_rows(&space, "areas.gpkg");
    // On the central meridian, UTM shrinks lengths to 0.9996 of those on the ground.
    assert_near(&column(&rows, "area_41"), [600.0, 200.0], 0.6);
    assert_near(&column(&rows, "area_21"), [100.0, 500.0], 0.6);
}

#[test]
fn a_mosaic_across_grids_needs_a_reason_and_gives_gdalwarps_cells() {
    let space = Space::new();
    let height = |x: usize, y: usize| (100.0 * noise(x, y)) as f32;
    Grid::utm(30, 40).write(&space, "west.tif", height);
    Grid::new((40, 20), "EPSG:32633", (500_300.0, 5_000_000.0), 20.0).write(&space, "east.tif", height);
    let (mut server, mosaic) =
        (space.serve(), json!({"uris": ["west.tif", "east.tif"], "method": "first", "output": "out.tif"}));
    assert_contains(server.justified("raster_composite", &mosaic).text(), "resampling");
    let mosaic = with(&mosaic, json!({"resampling": "bilinear"}));
    assert!(server.call("raster_composite", &mosaic).open_domains().contains(&"resampling"));
    server.justified("raster_composite", &mosaic).ok();
    space.run("gdalwarp -q -r bilinear -tr 10 10 -te 500000 4999600 501100 5000000 east.tif west.tif expected.tif");
    assert_near(&json!(space.cells("out.tif").0), space.cells("expected.tif").valid(), 1e-4);
}

#[test]
fn a_glob_takes_more_tiles_than_a_process_may_hold_open() {
    const SIDE: usize = 36;
    let space = Space::new();
    std::fs::create_dir(space.path("many")).unwrap();
    for (x, y) in (0..SIDE * SIDE).map(|n| (n % SIDE, n / SIDE)) {
        let corner = (500_000.0 + 20.0 * x as f64, 5_000_000.0 - 20.0 * y as f64);
        Grid::new((2, 2), "EPSG:32633", corner, 10.0)
            .write(&space, &format!("many/{x}_{y}.tif"), |_, _| (y * SIDE + x) as f32);
    }
    let mut server = space.serve_after(&["sh"], "ulimit -S -n 1024");
    let mosaic = json!({"uris": ["many/*.tif"], "method": "first", "output": "out.tif"});
    server.justified("raster_composite", &mosaic).ok();
    let expected = (0..4 * SIDE * SIDE).map(|n| Some((n / (4 * SIDE) * SIDE + n % (2 * SIDE) / 2) as f64));
    assert_eq!(space.cells("out.tif").differences_from(&Cells(expected.collect())), 0);
    let none = with(&mosaic, json!({"uris": ["many/*.tiff"], "overwrite": true}));
    assert_contains(server.call("raster_composite", &none).text(), "many/*.tiff");
}
