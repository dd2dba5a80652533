//! `raster_info` and `vector_info` on files made here.

use crate::support::*;

#[test]
fn a_raster_is_described() {
    let space = Space::new();
    space.run("gdal_translate -q -a_scale 0.5 -a_offset 7 -mo SURVEY=2024 dem.tif described.tif");
    space.write(
        "described.tif.aux.xml",
        r#"<PAMDataset><PAMRasterBand band="1"><UnitType>m</UnitType></PAMRasterBand></PAMDataset>"#,
    );
    space.run("gdaladdo -q described.tif 2 4");
    let info = space.serve().call("raster_info", &json!({"uri": "described.tif"})).ok();
    let expected = json!({
        "path": space.path("described.tif"), "driver": "GTiff", "crs": "EPSG:4326", "crs_unit": "degree", "width": 160, "height": 120, "count": 1,
        "dtype": "float32", "nodata": -9999.0, "mask_kind": "nodata", "unit": "m", "scale": 0.5, "offset": 7.0, "overview_levels": [2, 4],
        "data_kind": "continuous", "transform": [0.001, 0.0, 10.4, 0.0, -0.001, 46.9], "warnings": [],
    });
    assert_eq!(with(&info, expected), info);
    assert_eq!((&info["tags"]["SURVEY"], &info["bands"][0]["description"]), (&json!("2024"), &json!("elevation")));
    assert_near(&info["bounds"], [10.4, 46.78, 10.56, 46.9], 1e-12);
}

#[test]
fn ground_cell_size_is_true_in_any_crs() {
    let space = Space::new();
    let mut server = space.serve();
    // A degree at 60 N is 55,800 m of longitude and 111,412 m of latitude; Web Mercator maps it to 111,319 m and twice that.
    for (grid, metres) in [
        (Grid::new((2, 2), "EPSG:4326", (10.0, 60.001), 0.001), [55.800, 111.412]),
        (
            Grid::new((2, 2), "EPSG:3857", (0.0, 8_399_837.89), 100.0),
            [5_580_000.0 / 111_319.49, 11_141_229.0 / 222_638.98],
        ),
        (Grid::new((2, 2), "EPSG:2263", (984_250.0, 200_000.0), 100.0), [30.480, 30.480]),
        (Grid::utm(2, 2), [10.0 / 0.9996, 10.0 / 0.9996]),
    ] {
        grid.write(&space, "cell.tif", |_, _| 1u8);
        assert_near(&server.call("raster_info", &json!({"uri": "cell.tif"})).ok()["ground_cell_size_m"], metres, 1e-3);
    }
}

#[test]
fn a_raster_round_a_pole_reaches_it() {
    let space = Space::new();
    Grid::new((10, 10), "EPSG:3031", (-1e6, 1e6), 2e5).write(&space, "pole.tif", |_, _| 1u8);
    let bounds = space.serve().call("raster_info", &json!({"uri": "pole.tif"})).ok()["bounds_wgs84"].take();
    // echo 1000000 1000000 | gdaltransform -s_srs EPSG:3031 -t_srs EPSG:4326
    assert_near(&bounds, [-180.0, -90.0, 180.0, -77.0374], 1e-4);
}

#[test]
fn a_file_of_several_rasters_is_never_answered_by_its_first() {
    let space = Space::new();
    let mut server = space.serve();
    space.run("gdal_translate -q dem.tif pages.tif");
    space.run("gdal_translate -q -co APPEND_SUBDATASET=YES -srcwin 0 0 7 5 dem.tif pages.tif");
    space.run("gdal_translate -q -of netCDF -b 1 -b 1 dem.tif two.nc");
    for (uri, second, width) in [("pages.tif", "2", 7), ("two.nc", "Band2", 160)] {
        let info = server.call("raster_info", &json!({"uri": uri})).ok();
        assert_eq!(
            (&info["count"], &info["subdatasets"][1]["variable"], codes(&info["warnings"])),
            (&json!(0), &json!(second), vec!["variable_required"])
        );
        assert_contains(server.call("raster_stats", &json!({"uri": uri})).fails("variable_required"), second);
        assert_contains(
            server.call("raster_stats", &json!({"uri": uri, "variable": "rain"})).fails("unknown_variable"),
            second,
        );
        assert_eq!(server.call("raster_info", &json!({"uri": uri, "variable": second})).ok()["width"], width);
    }
}

#[test]
fn long_tables_are_cut_and_can_be_paged() {
    let space = Space::new();
    let mut server = space.serve();
    space.run(&format!("gdal_create -outsize 4 4 -bands 400 -burn 3 -mo NOTE={} many.tif", "x".repeat(40_000)));
    let first = server.call("raster_info", &json!({"uri": "many.tif"})).ok();
    let next = first["bands"].as_array().unwrap().len() + 1;
    assert_contains(&first["warnings"].to_string(), &format!("Pass band: {next}"));
    assert_eq!(server.call("raster_info", &json!({"uri": "many.tif", "band": next})).ok()["bands"][0]["band"], next);
}

#[test]
fn a_layer_is_described_with_its_types_and_first_rows() {
    let space = Space::new();
    let row =
        json!({"big": 9_007_199_254_740_993u64, "flag": true, "day": "2024-02-29", "name": "São João", "depth": 1.5});
    let feature =
        |properties: &Value, geometry| json!({"type": "Feature", "properties": properties, "geometry": geometry});
    let features = [feature(&row, json!({"type": "Point", "coordinates": [1, 2]})), feature(&json!({}), Value::Null)];
    space.write("typed.geojson", json!({"type": "FeatureCollection", "features": features}).to_string());
    let info = space.serve().call("vector_info", &json!({"uri": "typed.geojson"})).ok();
    let expected = json!({
        "driver": "GeoJSON", "crs": "EPSG:4326", "layer_count": 1, "geometry_types": ["Point"], "feature_count": 2, "bounds": [1.0, 2.0, 1.0, 2.0],
        "fields": [["big", "int64"], ["flag", "bool"], ["day", "datetime64[D]"], ["name", "object"], ["depth", "float64"]],
    });
    assert_eq!(with(&info, expected), info);
    let layer = &info["layers"][0];
    assert_eq!(info.to_string().matches("datetime64").count(), 1, "the only layer is described once");
    assert_eq!(
        (&layer["sample_rows"][0], &layer["sample_rows"][1]["big"], &layer["null_geometry_count"]),
        (&row, &Value::Null, &json!(1))
    );
}

#[test]
fn a_file_of_several_layers_is_never_answered_by_its_first() {
    let space = Space::new();
    let mut server = space.serve();
    space.run("ogr2ogr -nln all two.gpkg sites.geojson");
    space.run("ogr2ogr -update -nln one -limit 1 two.gpkg sites.geojson");
    let info = server.call("vector_info", &json!({"uri": "two.gpkg"})).ok();
    assert_eq!(
        [&info["feature_count"], &info["layers"][0]["feature_count"], &info["layers"][1]["feature_count"]],
        [&Value::Null, &json!(3), &json!(1)]
    );
    assert_eq!(server.call("vector_info", &json!({"uri": "two.gpkg", "layer": "one"})).ok()["feature_count"], 1);

    let reproject = json!({"uri": "two.gpkg", "output": "out.gpkg", "dst_crs": "EPSG:32632"});
    assert_contains(server.call("vector_reproject", &reproject).fails("layer_required"), "all, one");
    assert_contains(
        server.call("vector_reproject", &with(&reproject, json!({"layer": "two"}))).fails("unknown_layer"),
        "all, one",
    );
    assert_eq!(
        server.justified("vector_reproject", &with(&reproject, json!({"layer": "one"}))).ok()["feature_count"],
        1
    );
}
