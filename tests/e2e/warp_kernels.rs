//! The cells of a warp, whichever kernels make them, against gdalwarp's.

use crate::support::*;

const TOOL: &str = "raster_reproject";

#[test]
fn every_method_equals_gdalwarp() {
    let space = Space::new();
    let mut server = space.serve();
    for method in [
        "nearest",
        "bilinear",
        "cubic",
        "cubic_spline",
        "lanczos",
        "average",
        "rms",
        "mode",
        "max",
        "min",
        "med",
        "q1",
        "q3",
        "sum",
    ] {
        let result = server.justified(TOOL, &warp("dem.tif", "EPSG:32632", method)).ok();
        assert_eq!(space.cells("out.tif").differences_from(&gdalwarp(&space, "dem.tif", &result)), 0, "{method}");
    }
}

#[test]
fn sources_with_holes_or_without_nodata_equal_gdalwarp() {
    let space = Space::new();
    let mut server = space.serve();
    let surface = |x: usize, y: usize| 500.0 + 90.0 * (x as f32 / 9.0).sin() * (y as f32 / 5.0).cos();
    Grid::utm(90, 70).write(&space, "bare.tif", surface);
    Grid::utm(90, 70).write(&space, "whole.tif", |x, y| surface(x, y) as i16);
    Grid::utm(90, 70)
        .nodata(-1.0)
        .write(&space, "holed.tif", |x, y| if (x / 7 + y / 9) % 5 == 0 { -1.0 } else { surface(x, y) });
    for source in ["bare.tif", "whole.tif", "holed.tif"] {
        for (method, width) in [("nearest", 150), ("bilinear", 150), ("cubic", 150), ("bilinear", 30), ("cubic", 30)] {
            let result =
                server.justified(TOOL, &with(&warp(source, "EPSG:3035", method), json!({"width": width}))).ok();
            assert_eq!(
                space.cells("out.tif").differences_from(&gdalwarp(&space, source, &result)),
                0,
                "{source} {method} {width}"
            );
        }
    }
}

/// Three bands, each with holes of its own and some in common.
fn write_scene(space: &Space, grid: Grid, dtype: &str, nodata: f64) {
    for band in 0..3 {
        let is_hole = |x: usize, y: usize| noise(x / 5, y / 4) < 0.1 || noise(x + 500 * band, y + 7) < 0.03;
        let value = |x, y| if is_hole(x, y) { nodata } else { 1.0 + (254.0 * noise(x + 999 * band, y + 300)).floor() };
        Grid::utm(grid.size.0, grid.size.1).nodata(nodata).write(space, &format!("{band}.tif"), value);
    }
    space.run("gdalbuildvrt -q -overwrite -separate scene.vrt 0.tif 1.tif 2.tif");
    space.run(&format!(
        "gdal_translate -q -ot {dtype} -a_srs {} -co PHOTOMETRIC=MINISBLACK scene.vrt scene.tif",
        grid.crs
    ));
    let update = gdal::DatasetOptions { open_flags: gdal::GdalOpenFlags::GDAL_OF_UPDATE, ..Default::default() };
    gdal::Dataset::open_ex(space.path("scene.tif"), update).unwrap().set_geo_transform(&grid.transform).unwrap();
}

#[test]
fn every_band_equals_gdalwarps_on_turned_bent_and_coarser_grids() {
    let space = Space::new();
    let mut server = space.serve();
    let degrees = Grid::new((130, 90), "EPSG:4326", (5.0, 70.0), 0.05);
    let sheared = Grid { transform: [500_000.0, 9.0, 3.0, 5_000_000.0, 4.0, -8.0], ..Grid::utm(110, 80) };
    let south_up = Grid { transform: [500_000.0, 10.0, 0.0, 5_000_000.0, 0.0, 10.0], ..Grid::utm(100, 100) };
    for (grid, crs, dtype, nodata) in [
        (degrees, "EPSG:3413", "Byte", 0.0),
        (degrees, "EPSG:3035", "Byte", 0.0),
        (degrees, "EPSG:3857", "Float32", f64::NAN),
        (sheared, "EPSG:4326", "Int16", -9999.0),
        (south_up, "EPSG:32633", "UInt16", 65535.0),
        (Grid::utm(120, 120), "EPSG:32633", "Byte", 255.0),
        (Grid::utm(120, 120), "EPSG:32634", "Float32", -1.0),
    ] {
        write_scene(&space, grid, dtype, nodata);
        for (method, width) in [
            ("nearest", 47),
            ("nearest", 410),
            ("bilinear", 410),
            ("cubic", 410),
            ("average", 410),
            ("average", 60),
            ("average", 17),
        ] {
            let more = json!({"width": width, "data_kind": "continuous"});
            let result = server.justified(TOOL, &with(&warp("scene.tif", crs, method), more)).ok();
            gdalwarp(&space, "scene.tif", &result);
            for band in 1..=3 {
                let [ours, theirs] = ["out.tif", "peer.tif"].map(|name| Cells::read(space.path(name), band));
                let apart = |(a, b): (&Option<f64>, &Option<f64>)| {
                    a.zip(*b).map_or(if a == b { 0.0 } else { 99.0 }, |(a, b)| (a - b).abs())
                };
                let misses = Vec::from_iter(ours.0.iter().zip(&theirs.0).map(apart).filter(|by| *by > 1e-4));
                // A kernel's sum is taken in another order, so an exact half may round the other way.
                let halves = if dtype != "Float32" && ["bilinear", "cubic"].contains(&method) { 5 } else { 0 };
                assert!(ours.valid().len() > width, "{crs} {dtype} {method} {width}");
                assert!(
                    misses.len() <= halves && misses.iter().all(|by| *by == 1.0),
                    "{crs} {dtype} {method} {width}: {misses:?}"
                );
            }
        }
    }
}

#[test]
fn a_source_too_large_for_one_reading_is_averaged_in_parts() {
    let space = Space::new();
    Grid::utm(2400, 2000).write(&space, "fine.tif", |x, y| (x + 3 * y) as f32);
    let coarse = with(&warp("fine.tif", "EPSG:32633", "average"), json!({"resolution": 1000}));
    space.serve().justified(TOOL, &coarse).ok();
    let means = Vec::from_iter((0..24 * 20).map(|cell| f64::from(cell % 24 * 100 + cell / 24 * 300) + 4.0 * 49.5));
    assert_near(&json!(space.cells("out.tif").valid()), json!(means), 1e-3);
}
