//! `raster_convert`, and the `format` domain.

use gdal::Metadata;

use crate::support::*;

const TOOL: &str = "raster_convert";

pub fn rio_accepts(space: &Space, name: &str) -> bool {
    let rio = repository().join("target/tools/venv/bin/rio");
    let said = succeed(std::process::Command::new(rio).args(["cogeo", "validate"]).arg(space.path(name)));
    assert_contains(&said, "valid cloud optimized GeoTIFF");
    !said.contains("is NOT")
}

fn hills(space: &Space, name: &str, side: usize) -> gdal::Dataset {
    Grid::utm(side, side)
        .nodata(-9999.0)
        .write(space, name, |x, y| if x < 9 { -9999.0 } else { 500.0 + (x as f32 / 7.0).sin() * 90.0 + y as f32 / 3.0 })
}

fn picture(space: &Space, name: &str, options: &str) {
    Grid::utm(1100, 1100).write(space, "gray.tif", |x, y| if x < 100 { 0 } else { (40 + (x + y) / 11) as u8 });
    space.run(&format!("gdal_translate -q -b 1 -b 1 -b 1 {options} gray.tif {name}"));
}

#[test]
fn a_cog_has_the_overviews_and_tiles_asked_for_and_stays_rgb() {
    let space = Space::new();
    picture(&space, "rgb.tif", "-colorinterp red,green,blue");
    hills(&space, "hills.tif", 1100);
    let mut server = space.serve();
    for (uri, levels) in [("rgb.tif", json!([2, 4, 8, 16])), ("hills.tif", json!([4, 10]))] {
        let nested = json!({"options": {"driver": "cog", "compression": "DEFLATE", "blockxsize": 256, "blockysize": 256, "overviews": levels}});
        let result = server.call(TOOL, &io(uri, "cog.tif", nested)).ok();
        assert_eq!(
            (&result["cog_valid"], &result["overviews_built"], &result["block_size"]),
            (&json!(true), &levels, &json!([256, 256]))
        );
        assert_eq!((&result["overview_resampling"], &result["warnings"]), (&json!("average"), &json!([])));
        assert!(rio_accepts(&space, "cog.tif"));
        assert_eq!(Cells::read(space.path("cog.tif"), 1).differences_from(&Cells::read(space.path(uri), 1)), 0);
        let bands = space.gdalinfo("cog.tif")["bands"].take();
        assert_eq!(bands[0]["overviews"].as_array().unwrap().len(), levels.as_array().unwrap().len());
        assert_eq!(bands[2]["colorInterpretation"] == "Blue", uri == "rgb.tif");
    }
    assert_eq!(space.visible_files().iter().filter(|name| name.starts_with("cog")).count(), 1);
}

#[test]
fn cog_valid_agrees_with_rio_cogeo() {
    let space = Space::new();
    hills(&space, "hills.tif", 1100);
    let mut server = space.serve();
    for (options, is_valid) in [
        (json!({"driver": "COG"}), true),
        (json!({"driver": "COG", "dtype": "uint8", "rescale": true, "compression": "jpeg"}), true),
        (json!({"tiled": false}), false),
        (json!({"overviews": [2, 4]}), false),
    ] {
        let result = server.justified(TOOL, &io("hills.tif", "out.tif", options.clone())).ok();
        assert_eq!((&result["cog_valid"], rio_accepts(&space, "out.tif")), (&json!(is_valid), is_valid), "{options}");
        assert_eq!(result["cog_faults"] == json!([]), is_valid);
    }
}

#[test]
fn classes_without_a_colour_table_keep_their_codes_in_overviews() {
    let space = Space::new();
    Grid::utm(1024, 1024).write(&space, "stripes.tif", |x, _| if x / 5 % 2 == 0 { 10u8 } else { 90 });
    let mut server = space.serve();
    let result = server.call(TOOL, &io("stripes.tif", "cog.tif", json!({"driver": "COG", "overviews": [2, 4]}))).ok();
    assert_eq!(result["overview_resampling"], "nearest");
    space.run("gdal_translate -q -oo OVERVIEW_LEVEL=1 cog.tif level.tif");
    assert_eq!(Cells::read(space.path("level.tif"), 1).distinct(), [10.0, 90.0]);

    let averaged = io(
        "stripes.tif",
        "averaged.tif",
        json!({"driver": "COG", "overviews": [2, 4], "overview_resampling": "average"}),
    );
    assert_eq!(server.call(TOOL, &averaged).hazards(), ["interpolates_classes"]);
    server.justified(TOOL, &averaged).ok();
    space.run("gdal_translate -q -oo OVERVIEW_LEVEL=1 averaged.tif level.tif");
    assert!(Cells::read(space.path("level.tif"), 1).distinct().len() > 2);
    for uri in ["cog.tif", "averaged.tif"] {
        server
            .justified("raster_reproject", &with(&warp(uri, "EPSG:32633", "nearest"), json!({"resolution": [40, 40]})))
            .ok();
        assert_eq!(Cells::read(space.path("out.tif"), 1).distinct(), [10.0, 90.0]);
    }
    server.call(TOOL, &io("averaged.tif", "again.tif", json!({"driver": "COG", "overviews": [2, 4]}))).ok();
    space.run("gdal_translate -q -oo OVERVIEW_LEVEL=1 again.tif level.tif");
    assert_eq!(Cells::read(space.path("level.tif"), 1).distinct(), [10.0, 90.0]);
}

#[test]
fn the_extension_picks_the_format_and_every_lossless_one_keeps_cells_and_meaning() {
    let space = Space::new();
    let source = Grid::utm(70, 50).nodata(0.0).write(&space, "in.tif", |x, y| (x * 2 + y * 2) as u8);
    let mut band = source.rasterband(1).unwrap();
    band.set_scale(0.5).and(band.set_offset(-3.0)).and(band.set_description("heat")).unwrap();
    drop(source);
    let (mut server, cells) = (space.serve(), Cells::read(space.path("in.tif"), 1));
    let formats = [
        ("tif", "GTiff"),
        ("PNG", "PNG"),
        ("img", "HFA"),
        ("jp2", "JP2OpenJPEG"),
        ("asc", "AAIGrid"),
        ("nc", "netCDF"),
        ("dat", "ENVI"),
        ("bil", "EHdr"),
        ("gif", "GIF"),
        ("bmp", "BMP"),
    ];
    for (extension, driver) in formats {
        let output = format!("{driver}.{extension}");
        let result = server.call(TOOL, &io("in.tif", &output, json!({}))).ok();
        let info = space.gdalinfo(&output);
        assert_eq!((&info["driverShortName"], &result["driver"]), (&json!(driver), &json!(driver)));
        assert_near(&info["geoTransform"], Grid::utm(1, 1).transform, 1e-6);
        assert_eq!(Cells::read(space.path(&output), 1).differences_from(&cells), 0, "{driver}");
        let said = result["warnings"].to_string();
        assert_eq!(
            info["bands"][0]["scale"] == 0.5 && info["bands"][0]["offset"] == -3.0,
            !said.contains("scale and offset"),
            "{driver}: {said}"
        );
        assert_eq!(info["bands"][0]["description"] == "heat", !said.contains("band names"), "{driver}: {said}");
    }
    let mismatched = server.call(TOOL, &io("in.tif", "odd.tif", json!({"driver": "png"}))).ok();
    assert_contains(warning(&mismatched, "unusual_extension"), ".png");
    assert!(space.read("odd.tif").starts_with(b"\x89PNG"));
    assert_contains(server.call(TOOL, &io("in.tif", "out.xyz", json!({}))).fails("unsupported_format"), ".tif");
    server.call(TOOL, &io("in.tif", "out.tif", json!({"compression": "jpeg2000"}))).fails("unsupported_format");
}

#[test]
fn colours_class_names_and_units_survive() {
    let space = Space::new();
    let vrt = space.run("gdal_translate -q -of VRT -a_scale 2 dem.tif /vsistdout/");
    space.write(
        "heights.vrt",
        vrt.replace("<Scale>", "<UnitType>ft</UnitType><Metadata><MDI key=\"sensor\">lidar</MDI></Metadata><Scale>"),
    );
    let mut server = space.serve();
    for more in
        [json!({}), json!({"driver": "COG"}), json!({"driver": "COG", "overviews": [3]}), json!({"dtype": "float64"})]
    {
        server.call(TOOL, &io("heights.vrt", "out.tif", more)).ok();
        let band = space.gdalinfo("out.tif")["bands"][0].take();
        assert_eq!(
            json!([band["unit"], band["scale"], band["noDataValue"], band["metadata"][""]["sensor"]]),
            json!(["ft", 2.0, -9999.0, "lidar"])
        );
    }
    let before = space.gdalinfo("landcover.tif")["bands"][0].take();
    for (output, more) in
        [("out.tif", json!({"driver": "COG"})), ("out.png", json!({})), ("wide.tif", json!({"dtype": "UInt16"}))]
    {
        server.call(TOOL, &io("landcover.tif", output, more)).ok();
        let after = space.gdalinfo(output)["bands"][0].take();
        assert_eq!(
            (&after["categories"], &after["colorTable"]["entries"][3]),
            (&before["categories"], &before["colorTable"]["entries"][3]),
            "{output}"
        );
    }
}

#[test]
fn values_that_do_not_fit_are_a_hazard_and_those_that_do_are_not() {
    let space = Space::new();
    hills(&space, "hills.tif", 400);
    Grid::utm(400, 400).write(&space, "index.tif", |x, y| (x as f32 - y as f32) / 400.0);
    Grid::utm(40, 40).write(&space, "lake.tif", |x, y| 3812.0 + (x + y) as f32 / 100.0);
    Grid::utm(2000, 2000).write(
        &space,
        "spike.tif",
        |x, y| if (x, y) == (1001, 333) { 300 } else { ((x + y) % 200) as i16 },
    );
    Grid::utm(40, 40).write(&space, "ids.tif", |x, y| 16_777_200 + (x * 40 + y) as i32);
    let mut server = space.serve();
    for (uri, dtype, part) in [
        ("hills.tif", "byte", "0 to 255"),
        ("index.tif", "int16", "fractions"),
        ("lake.tif", "int16", "fractions"),
        ("spike.tif", "uint8", "to 300"),
        ("ids.tif", "float32", "rounded"),
    ] {
        let refusal = server.call(TOOL, &io(uri, "out.tif", json!({"dtype": dtype})));
        assert_eq!(refusal.hazards(), ["values_do_not_fit"]);
        assert_contains(refusal.text(), part);
    }
    assert_contains(
        warning(&server.justified(TOOL, &io("spike.tif", "out.tif", json!({"dtype": "uint8"}))).ok(), "values_clamped"),
        "1 cell(s)",
    );
    server.call(TOOL, &io("spike.tif", "out.png", json!({}))).ok();

    let result = server.call(TOOL, &io("hills.tif", "out.tif", json!({"dtype": "uint16"}))).ok();
    assert_eq!((&result["nodata"], codes(&result["warnings"])), (&json!(65_535.0), vec!["values_rounded"]));
    let rounded: Vec<_> = Cells::read(space.path("hills.tif"), 1).0.iter().map(|cell| cell.map(f64::round)).collect();
    assert!(Cells::read(space.path("out.tif"), 1).0 == rounded);
}

#[test]
fn rescaling_records_the_way_back_and_keeps_nodata_apart() {
    let space = Space::new();
    hills(&space, "hills.tif", 200);
    let (mut server, source) = (space.serve(), Cells::read(space.path("hills.tif"), 1));
    server.call(TOOL, &io("hills.tif", "out.png", json!({"dtype": "uint8", "rescale": true}))).ok();
    let (band, cells) = (space.gdalinfo("out.png")["bands"][0].take(), Cells::read(space.path("out.png"), 1));
    let [scale, offset] = ["scale", "offset"].map(|name| band[name].as_f64().unwrap());
    assert_eq!((cells.hidden(), cells.distinct()[0], cells.distinct().pop()), (9 * 200, 0.0, Some(254.0)));
    assert!(
        cells
            .valid()
            .iter()
            .zip(source.valid())
            .all(|(stored, real)| (stored * scale + offset - real).abs() <= scale * 0.5001)
    );

    let stretch = json!({"dtype": "uint8", "rescale": [500, 600, 0, 100]});
    server.call(TOOL, &io("hills.tif", "out.tif", stretch)).ok();
    let expected: Vec<f64> = source.valid().iter().map(|real| (real - 500.0).round().clamp(0.0, 254.0) + 0.0).collect();
    assert!(Cells::read(space.path("out.tif"), 1).valid() == expected);
    server.call(TOOL, &io("landcover.tif", "out.tif", json!({"rescale": true}))).fails("invalid_argument");
    server.call(TOOL, &io("hills.tif", "out.tif", json!({"dtype": "int16", "nodata": 500}))).fails("invalid_argument");
}

#[test]
fn lossy_compression_suits_pictures_and_keeps_their_holes() {
    let space = Space::new();
    picture(&space, "rgb.tif", "-colorinterp red,green,blue -a_nodata 0");
    space.run("gdalwarp -q -dstalpha -dstnodata None rgb.tif rgba.tif");
    let mut server = space.serve();
    for uri in ["rgb.tif", "rgba.tif"] {
        for (output, more) in [
            ("out.jpg", json!({})),
            ("out.webp", json!({})),
            ("out.tif", json!({"compression": "JPEG", "driver": "COG"})),
        ] {
            server.call(TOOL, &io(uri, output, more)).ok();
            assert_eq!(Cells::read(space.path(output), 1).hidden(), 100 * 1100, "{uri} to {output}");
        }
    }
    for uri in ["gray.tif", "landcover.tif"] {
        assert_eq!(server.call(TOOL, &io(uri, "out.jpg", json!({}))).hazards(), ["lossy_on_measurements"]);
    }
    server
        .call(TOOL, &io("dem.tif", "out.tif", json!({"compression": "lerc", "creation_options": {"max_z_error": 0.1}})))
        .ok();
}

#[test]
fn hidden_cells_stay_hidden_and_valid_ones_valid_whatever_marks_them() {
    let space = Space::new();
    Grid::utm(20, 20).nodata(255.0).write(&space, "few.tif", |x, y| if x < 5 { 255 } else { (y % 16) as u8 });
    Grid::utm(20, 20).write(&space, "ramp.tif", |x, y| (y * 20 + x) as i16);
    space.run("gdalwarp -q -dstalpha -dstnodata None few.tif alpha.tif");
    space.run("gdal_translate -q -ot UInt16 alpha.tif widened.tif");
    space.run("gdal_translate -q -b 1 -b 1 -b 1 -a_nodata none few.tif tagged.tif");
    let mut tagged = gdal::Dataset::open_ex(
        space.path("tagged.tif"),
        gdal::DatasetOptions { open_flags: gdal::GdalOpenFlags::GDAL_OF_UPDATE, ..Default::default() },
    )
    .unwrap();
    tagged.set_metadata_item("NODATA_VALUES", "255 255 255", "").unwrap();
    drop(tagged);
    let (mut server, expected) = (space.serve(), Cells::read(space.path("few.tif"), 1));
    for (uri, output, more) in [
        ("tagged.tif", "out.tif", json!({"driver": "COG"})),
        ("few.tif", "out.tif", json!({"creation_options": {"NBITS": 4}})),
        ("alpha.tif", "out.tif", json!({"dtype": "float32"})),
        ("alpha.tif", "out.asc", json!({})),
        ("widened.tif", "out.png", json!({"dtype": "uint8"})),
    ] {
        server.call(TOOL, &io(uri, output, more)).ok();
        assert_eq!(Cells::read(space.path(output), 1).differences_from(&expected), 0, "{uri} to {output}");
    }
    assert_eq!(Cells::read(space.path("out.png"), 2).distinct(), [0.0, 255.0]);
    server.call(TOOL, &io("ramp.tif", "out.nc", json!({"dtype": "uint16", "rescale": true}))).ok();
    assert_eq!(Cells::read(space.path("out.nc"), 1).hidden(), 0);
    for options in [json!({"NBITS": 16}), json!({"PHOTOMETRIC": "CMYK"})] {
        server.call(TOOL, &io("dem.tif", "out.tif", json!({"creation_options": options}))).fails("invalid_argument");
    }
}

#[test]
fn a_format_that_would_misplace_the_grid_or_take_an_inputs_sidecar_is_refused() {
    let space = Space::new();
    Grid { transform: [500_000.0, 8.0, 6.0, 5_000_000.0, 6.0, -8.0], ..Grid::utm(20, 20) }.write(
        &space,
        "turned.tif",
        |x, y| (x * y) as f32,
    );
    space.run("gdal_translate -q -of ENVI dem.tif scene.img");
    space.run("gdal_translate -q -gcp 0 0 10 47 -gcp 9 0 11 47 -gcp 0 9 10 46 dem.tif tied.tif");
    space.run("gdal_translate -q -co WORLDFILE=YES landcover.tif map.png");
    let (mut server, everywhere) = (space.serve(), json!({"geometry": [-1e7, -1e7, 1e7, 1e7]}));
    let contents = || space.visible_files().iter().map(|name| space.read(name)).collect::<Vec<_>>();
    let before = contents();
    for (tool, more) in [(TOOL, json!({})), ("raster_query", everywhere)] {
        for output in ["out.asc", "out.nc"] {
            assert_contains(
                server.call(tool, &io("turned.tif", output, more.clone())).fails("unsupported_format"),
                "rotated",
            );
        }
        for (uri, output) in [("scene.img", "scene.dat"), ("map.png", "map.bmp")] {
            assert_contains(server.call(tool, &io(uri, output, more.clone())).fails("output_exists"), uri);
        }
    }
    assert_contains(
        server.call(TOOL, &io("scene.img", "scene.xyz", json!({"driver": "ENVI"}))).fails("output_exists"),
        "scene.hdr",
    );
    assert_contains(
        server.call(TOOL, &io("tied.tif", "out.asc", json!({}))).fails("unsupported_format"),
        "upside down",
    );
    let halved = io("turned.tif", "out.tif", json!({"creation_options": {"NBITS": "16"}}));
    assert_contains(server.call(TOOL, &halved).fails("invalid_argument"), "NBITS");
    assert!(contents() == before);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_rasters_convert_whole_and_harmful_choices_are_refused() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let dem = real("raster/mongon_dem.tif");
    assert_eq!(server.call(TOOL, &io(&dem, "out.tif", json!({"dtype": "Byte"}))).hazards(), ["values_do_not_fit"]);
    assert!(
        server
            .call(TOOL, &io(&dem, "out.tif", json!({"compression": "jpeg"})))
            .hazards()
            .contains(&"lossy_on_measurements")
    );
    let months = io(&real("raster/climate_monthly_1999.nc"), "months.jpg", json!({"variable": "tas"}));
    assert_contains(server.call(TOOL, &months).fails("unsupported_format"), "12 band(s)");
    assert!(!space.visible_files().iter().any(|name| name.contains("months") || name.contains("out")));

    for name in
        std::fs::read_dir(real("raster")).unwrap().flatten().map(|entry| entry.file_name().into_string().unwrap())
    {
        if !name.ends_with(".xml") && !name.ends_with(".nc") {
            let uri = real(&format!("raster/{name}"));
            let result = server.call(TOOL, &io(&uri, "cog.tif", json!({"driver": "COG"}))).ok();
            assert_eq!((&result["cog_valid"], &result["warnings"]), (&json!(true), &json!([])), "{name}");
            assert_eq!(Cells::read(space.path("cog.tif"), 1).differences_from(&Cells::read(&uri, 1)), 0, "{name}");
        }
    }
}
