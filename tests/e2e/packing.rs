//! Rasters large enough to be warped in chunks and compressed by the host, read back by GDAL and libtiff.

use crate::support::*;

fn hills(x: usize, y: usize) -> f64 {
    120.0 + 90.0 * (x as f64 / 90.0).sin() * (y as f64 / 70.0).cos() + 2.0 * noise(x, y)
}

/// Red, green and blue without a nodata value.
fn write_photo(space: &Space, width: usize, height: usize) {
    for band in 0..3 {
        Grid::utm(width, height).write(space, &format!("{band}.tif"), |x, y| hills(x + 50 * band, y) as u8);
    }
    space.run("gdalbuildvrt -q -separate photo.vrt 0.tif 1.tif 2.tif");
    space.run("gdal_translate -q -colorinterp red,green,blue -co TILED=YES photo.vrt photo.tif");
}

/// Of every band, overview and mask.
fn checksums(space: &Space, name: &str) -> Vec<String> {
    let said = space.run(&format!("gdalinfo -checksum {name}"));
    said.lines().filter(|line| line.contains("hecksum") || line.contains("Mask Flags")).map(String::from).collect()
}

fn structure(space: &Space, name: &str, item: &str) -> Value {
    space.gdalinfo(name)["metadata"]["IMAGE_STRUCTURE"][item].take()
}

#[test]
fn every_type_layout_and_predictor_keeps_every_cell() {
    let space = Space::new();
    write_photo(&space, 701, 523);
    let mut server = space.serve();
    for (dtype, options, predictor) in [
        ("Byte", json!({}), "2"),
        ("Byte", json!({"TILED": "NO", "ZLEVEL": "9", "PREDICTOR": "2"}), "2"),
        ("Int16", json!({"INTERLEAVE": "BAND", "BIGTIFF": "YES"}), "2"),
        ("UInt32", json!({"BLOCKXSIZE": "64", "BLOCKYSIZE": "128", "PREDICTOR": "2"}), "2"),
        ("Int64", json!({}), "1"),
        ("Float32", json!({"PREDICTOR": "3"}), "3"),
        ("Float32", json!({"PREDICTOR": "2", "ZLEVEL": "1"}), "2"),
        ("Float64", json!({"PREDICTOR": "3", "INTERLEAVE": "BAND", "TILED": "NO"}), "3"),
    ] {
        let scale = if dtype == "Byte" {
            "0 255"
        } else if dtype == "UInt32" {
            "0 4000000000"
        } else {
            "-30000 30000"
        };
        space.run(&format!("gdal_translate -q -ot {dtype} -scale 0 255 {scale} photo.tif in.tif"));
        let more = json!({"creation_options": options, "overwrite": true});
        server.call("raster_convert", &io("in.tif", "out.tif", more)).ok();
        assert_eq!(structure(&space, "out.tif", "COMPRESSION"), "DEFLATE");
        assert_eq!(structure(&space, "out.tif", "PREDICTOR").as_str().unwrap_or("1"), predictor, "{dtype} {options}");
        for band in 1..=3 {
            let [ours, source] = ["out.tif", "in.tif"].map(|name| Cells::read(space.path(name), band));
            assert_eq!(ours.differences_from(&source), 0, "{dtype} {options}");
        }
    }
}

#[test]
fn blocks_that_are_compressed_as_they_come_keep_every_cell() {
    let space = Space::new();
    write_photo(&space, 1701, 1123);
    let mut server = space.serve();
    for (dtype, options) in [
        ("uint8", json!({})),
        ("int16", json!({"INTERLEAVE": "BAND", "PREDICTOR": "2", "BIGTIFF": "YES"})),
        ("float32", json!({"BLOCKXSIZE": "64", "BLOCKYSIZE": "128"})),
        // Some of these are filled by one block of the work, and some by several.
        ("uint32", json!({"BLOCKXSIZE": "192", "BLOCKYSIZE": "192", "PREDICTOR": "1"})),
        ("float64", json!({"TILED": "NO", "PREDICTOR": "3"})),
    ] {
        let inputs = json!({"a": {"uri": "photo.tif"}});
        let calc =
            json!({"inputs": inputs, "bands": "all", "expression": "a", "dtype": dtype, "creation_options": options});
        server.justified("raster_calc", &with(&calc, json!({"output": "out.tif", "overwrite": true}))).ok();
        assert_eq!(structure(&space, "out.tif", "COMPRESSION"), "DEFLATE");
        for band in 1..=3 {
            let [ours, source] = ["out.tif", "photo.tif"].map(|name| Cells::read(space.path(name), band));
            assert_eq!(ours.differences_from(&source), 0, "{dtype}");
        }
    }
}

#[test]
fn a_plugin_may_write_over_compressed_blocks_and_leave_others_unwritten() {
    let space = Space::new();
    Grid::utm(700, 600).write(&space, "grid.tif", |_, _| 0u8);
    let mut server = space.serve_unruly(&[]);
    for layout in
        ["float32 PREDICTOR=3", "int16 PREDICTOR=2 INTERLEAVE=BAND", "float64 PREDICTOR=2 INTERLEAVE=BAND TILED=NO"]
    {
        let call =
            json!({"fault": "write_twice", "uri": "grid.tif", "output": "out.tif", "other": layout, "overwrite": true});
        server.call("misbehave", &call).ok();
        let expected = |cell: u32| match (cell % 700, cell / 700) {
            (250..260, 250..260) => None,
            (_, 512..) => Some(0.0),
            _ => Some(f64::from(cell * 37 % 30_011)),
        };
        assert_eq!(
            space.cells("out.tif").differences_from(&Cells((0..700 * 600).map(expected).collect())),
            0,
            "{layout}"
        );
    }
}

#[test]
fn a_cog_with_a_mask_has_the_layout_and_the_cells_of_gdals() {
    let space = Space::new();
    write_photo(&space, 1300, 1100);
    Grid::utm(1300, 1100).write(&space, "mask.tif", |x, y| 255 * u8::from(x + y > 600));
    space.run("gdalbuildvrt -q -separate four.vrt 0.tif 1.tif 2.tif mask.tif");
    space.run("gdal_translate -q -b 1 -b 2 -b 3 -mask 4 four.vrt masked.tif");
    space.run("gdal_translate -q -of COG --config COG_TMP_COMPRESSION NONE -co OVERVIEW_RESAMPLING=AVERAGE masked.tif theirs.tif");
    let mut server = space.serve();
    for big in ["NO", "YES"] {
        let options = json!({"driver": "COG", "creation_options": {"OVERVIEW_RESAMPLING": "AVERAGE", "BIGTIFF": big}});
        let result = server
            .call("raster_convert", &io("masked.tif", "ours.tif", json!({"options": options, "overwrite": true})))
            .ok();
        assert_eq!((&result["cog_valid"], structure(&space, "ours.tif", "LAYOUT")), (&json!(true), json!("COG")));
        assert!(crate::raster_convert::rio_accepts(&space, "ours.tif"));
        assert_eq!(checksums(&space, "ours.tif"), checksums(&space, "theirs.tif"));
        assert_eq!(space.cells("ours.tif").differences_from(&space.cells("masked.tif")), 0);
    }
    // Over HTTP, GDAL finds each tile's length before it and its mask after it.
    let site = Mock::files(space.path(""));
    let remote = format!("/vsicurl/{}", site.url("/ours.tif"));
    space.run(&format!("gdal_translate -q --config GDAL_DISABLE_READDIR_ON_OPEN EMPTY_DIR {remote} fetched.tif"));
    assert_eq!(space.cells("fetched.tif").differences_from(&space.cells("masked.tif")), 0);
}

#[test]
fn the_predictor_suits_the_cells() {
    let space = Space::new();
    // The top is empty, so the first blocks say nothing.
    let grid = Grid::utm(1500, 1200).nodata(-1.0);
    grid.write(&space, "smooth.tif", |x, y| if y < 300 { -1.0 } else { hills(x, y) as f32 });
    grid.write(&space, "parcels.tif", |x, y| if y < 300 { -1.0 } else { 1e5 * noise((x + y / 3) / 9, y / 11) as f32 });
    let mut server = space.serve();
    for name in ["smooth.tif", "parcels.tif"] {
        let calc = json!({"inputs": {"a": {"uri": name}}, "expression": "a", "output": "out.tif", "overwrite": true});
        server.justified("raster_calc", &calc).ok();
        assert_eq!(space.cells("out.tif").differences_from(&space.cells(name)), 0);
        let best = [1, 3].map(|predictor| {
            space.run(&format!(
                "gdal_translate -q -co TILED=YES -co COMPRESS=DEFLATE -co PREDICTOR={predictor} {name} theirs.tif"
            ));
            space.read("theirs.tif").len()
        });
        let ours = space.read("out.tif").len();
        assert!(ours as f64 <= 1.15 * best[0].min(best[1]) as f64, "{name}: {ours} beside {best:?}");
    }
}

#[test]
fn a_warp_in_chunks_equals_gdalwarp() {
    let space = Space::new();
    let (grid, is_hole) = (Grid::utm(1250, 1150), |x: usize, y: usize| (x / 90 + y / 70).is_multiple_of(7) && y < 500);
    grid.nodata(-1.0).write(&space, "float.tif", |x, y| if is_hole(x, y) { -1.0 } else { hills(x, y) as f32 });
    grid.nodata(0.0)
        .write(&space, "byte.tif", |x, y| if is_hole(x, y) { 0 } else { 1 + 250 * u8::from(noise(x / 3, y) > 0.5) });
    write_photo(&space, 1250, 1150);
    let mut server = space.serve();
    for (source, method) in [
        ("float.tif", "cubic"),
        ("float.tif", "average"),
        ("byte.tif", "nearest"),
        ("byte.tif", "bilinear"),
        ("byte.tif", "cubic"),
        ("photo.tif", "nearest"),
    ] {
        let arguments = with(&warp(source, "EPSG:3035", method), json!({"data_kind": "continuous"}));
        let result = server.justified("raster_reproject", &arguments).ok();
        let (ours, theirs) = (space.cells("out.tif"), gdalwarp(&space, source, &result));
        assert!(ours.hidden() > 100_000 && ours.valid().len() > 1_000_000, "{source} {method}");
        let differences = Vec::from_iter(
            ours.0
                .iter()
                .zip(&theirs.0)
                .map(|(a, b)| a.zip(*b).map_or(if a == b { 0.0 } else { 99.0 }, |(a, b)| (a - b).abs())),
        );
        // GDAL's kernels with and without masks differ in the last place, which now and then rounds the other way.
        let (most, count) =
            (differences.iter().copied().fold(0.0, f64::max), differences.iter().filter(|by| **by > 1e-4).count());
        assert!(
            count == 0 || ((source, method, most) == ("byte.tif", "cubic", 1.0) && count < 100),
            "{source} {method}: {count} by {most}"
        );
    }
}
