//! Where a result would be wrong, the call stops or the default changes. A warning would not do.

use crate::support::*;

#[test]
fn an_undeclared_fill_stops_the_tools_that_would_compute_with_it() {
    let space = Space::new();
    Grid::utm(30, 30).write(&space, "holed.tif", |x, y| if x < 3 { -9999.0 } else { 200.0 + (x + y) as f32 });
    let mut server = space.serve();
    let calc = |expression: &str| json!({"inputs": {"a": {"uri": "holed.tif"}}, "expression": expression, "output": "out.tif", "overwrite": true});
    for (tool, call) in [
        ("raster_terrain", io("holed.tif", "out.tif", json!({"product": "slope"}))),
        ("raster_contour", io("holed.tif", "out.gpkg", json!({"levels": [220]}))),
        ("raster_classify", io("holed.tif", "out.tif", json!({"method": "breaks", "breaks": [220]}))),
    ] {
        assert_contains(server.justified(tool, &call).fails("undeclared_nodata"), "src_nodata: -9999");
        server.justified(tool, &with(&call, json!({"src_nodata": -9999}))).ok();
    }
    server.justified("raster_calc", &calc("a * 2")).fails("undeclared_nodata");
    server.justified("raster_calc", &calc("where(a == -9999, 0, a)")).ok();
}

#[test]
fn declared_classes_have_no_slope() {
    let space = Space::new();
    let (mut server, slope) = (space.serve(), io("landcover.tif", "out.tif", json!({"product": "slope"})));
    assert_contains(server.call("raster_terrain", &slope).fails("not_elevation"), "data_kind: continuous");
    server.call("raster_terrain", &with(&slope, json!({"data_kind": "continuous"}))).ok();
}

#[test]
fn aspect_counts_from_true_north_where_the_grid_is_turned() {
    let space = Space::new();
    // A quarter turn east of this map's central meridian, true north lies to the left.
    Grid::new((9, 9), "EPSG:3413", (2_000_000.0, 45.0), 10.0)
        .write(&space, "ramp.tif", |x, y| x as f32 + 1e-6 * y as f32);
    let result = space
        .serve()
        .call("raster_terrain", &io("ramp.tif", "out.tif", json!({"product": "aspect", "data_kind": "continuous"})))
        .ok();
    let bearing = space.cells("out.tif").0[40].unwrap();
    assert!(result["north"] == "true" && !(0.1..359.9).contains(&bearing), "{bearing}");
}

#[test]
fn bands_are_matched_by_name_and_a_crop_is_told() {
    let space = Space::new();
    for (name, value) in [("red", 10u8), ("nir", 90)] {
        Grid::utm(4, 4).write(&space, &format!("{name}.tif"), |_, _| value);
    }
    for (file, order) in [("a.vrt", ["red", "nir"]), ("b.vrt", ["nir", "red"])] {
        let band = |name| {
            format!(
                "<VRTRasterBand dataType='Byte'><Description>{name}</Description><SimpleSource><SourceFilename relativeToVRT='1'>{name}.tif</SourceFilename></SimpleSource></VRTRasterBand>"
            )
        };
        let place = "<SRS>EPSG:32633</SRS><GeoTransform>500000,10,0,5000000,0,-10</GeoTransform>";
        space.write(
            file,
            format!("<VRTDataset rasterXSize='4' rasterYSize='4'>{place}{}</VRTDataset>", order.map(band).concat()),
        );
    }
    let mut server = space.serve();
    server
        .justified("raster_composite", &json!({"uris": ["a.vrt", "b.vrt"], "method": "mean", "output": "mean.tif"}))
        .ok();
    assert_eq!([1, 2].map(|band| Cells::read(space.path("mean.tif"), band).distinct()), [[10.0], [90.0]]);

    Grid::utm(16, 4).write(&space, "wide.tif", |x, y| noise(x, y) as f32);
    let aligned = server
        .justified("raster_reproject", &io("wide.tif", "out.tif", json!({"like": "red.tif", "resampling": "nearest"})))
        .ok();
    assert_near(&aligned["cropped"]["fraction"], 0.75, 0.01);

    Grid::new((2, 2), "EPSG:32633", (500_000.0, 5_000_000.0), 20.0)
        .write(&space, "coarse.tif", |x, y| noise(x, y) as f32);
    let sum = json!({"inputs": {"a": {"uri": "coarse.tif"}, "b": {"uri": "red.tif"}}, "expression": "a + b", "output": "sum.tif"});
    assert_contains(server.call("raster_calc", &sum).fails("grid_mismatch"), "\"like\":\"red.tif\"");
}

#[test]
fn bands_are_matched_past_an_unnamed_file_and_two_colours_are_not_blended() {
    let space = Space::new();
    for (name, value) in [("red", 1f32), ("nir", 10.0)] {
        let dataset = Grid::utm(4, 4).write(&space, &format!("{name}.tif"), |_, _| value);
        gdal::Metadata::set_description(&mut dataset.rasterband(1).unwrap(), name).unwrap();
    }
    space.run("gdal_create -if red.tif -bands 2 -burn 1 -burn 10 plain.tif");
    for (name, files) in [("a", "red.tif nir.tif"), ("b", "nir.tif red.tif")] {
        space.run(&format!("gdalbuildvrt -separate {name}.vrt {files}"));
        let options = gdal::DatasetOptions { open_flags: gdal::GdalOpenFlags::GDAL_OF_UPDATE, ..Default::default() };
        let stack = gdal::Dataset::open_ex(space.path(&format!("{name}.vrt")), options).unwrap();
        for (index, file) in (1..).zip(files.split(' ')) {
            gdal::Metadata::set_description(&mut stack.rasterband(index).unwrap(), &file[..3]).unwrap();
        }
    }
    let mut server = space.serve();
    let mut mean = |uris: Value| {
        server.justified("raster_composite", &json!({"uris": uris, "method": "mean", "output": "out.tif"}))
    };
    mean(json!(["red.tif", "nir.tif"])).fails("bands_differ");
    assert_eq!(mean(json!(["plain.tif", "a.vrt", "b.vrt"])).ok()["max"], 1.0);
}
