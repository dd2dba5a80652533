//! Means and shares count each cell by its area on the ground.

use crate::support::*;

/// 10.5 beyond 30 degrees north, which is a third of the rows and a quarter of the sphere, and 0.5 elsewhere.
fn write_world(space: &Space) {
    let grid = Grid::new((360, 180), "+proj=longlat +R=6371000", (-180.0, 90.0), 1.0);
    let stored = grid.write(space, "world.tif", |_, y| if y < 60 { 1050i16 } else { 50 });
    // SAFETY: the dataset is open, and the unit is a C string.
    unsafe {
        gdal_sys::GDALSetRasterUnitType(gdal_sys::GDALGetRasterBand(stored.c_dataset(), 1), c"degree_C".as_ptr())
    };
    scaled(stored, 0.01, 0.0);
}

#[test]
fn regions_and_whole_rasters_are_averaged_by_area() {
    let space = Space::new();
    write_world(&space);
    let mut server = space.serve();
    let world = json!({"uri": "world.tif", "geometry": [-180, -90, 180, 90], "data_kind": "continuous"});
    let sampled = server.justified("raster_sample", &with(&world, json!({"stats": ["mean"]}))).ok();
    assert_near(&sampled["rows"][0]["mean"], 3.0, 1e-6);
    assert_near(&server.justified("raster_query", &world).ok()["summary"][0]["scaled"]["mean"], 3.0, 1e-6);

    let stats = server.stats("world.tif");
    assert_near(
        &json!([stats["mean"], stats["ground_mean"], stats["scaled"]["ground_mean"]]),
        [1150.0 / 3.0, 300.0, 3.0],
        1e-4,
    );
    assert_eq!((&stats["unit"], &stats["scaled"]["unit"]), (&Value::Null, &json!("degree_C")));
}

#[test]
fn class_shares_are_by_area_in_web_mercator_too() {
    let space = Space::new();
    let top = 6_378_137.0 * 60f64.to_radians().tan().asinh();
    Grid::new((4, 1000), "EPSG:3857", (0.0, top), top / 1000.0)
        .write(&space, "cover.tif", |_, y| if y < 500 { 1u8 } else { 2 });
    space.write("all.geojson", feature_collection(3857, &[square(0.0, 0.0, top)]));
    let zonal = json!({"uri": "cover.tif", "zones": "all.geojson", "stats": ["fractions"], "data_kind": "categorical"});
    let shares = space.serve().justified("zonal_stats", &zonal).ok()["rows"][0]["fractions"].take();
    // Half of the way up the map, the sine of latitude is 1 / sqrt(3). The ellipsoid adds a little.
    assert_near(&shares["2"], 2.0 / 3.0, 3e-3);
}

#[test]
fn a_sum_says_how_much_lies_in_no_zone() {
    let space = Space::new();
    Grid::utm(10, 10).write(&space, "people.tif", |_, _| 3f32);
    // The two overlap, and leave out the last two columns.
    let zones = [[0, -100, 50, 0], [30, -100, 80, 0]].map(|edges| (rectangle(edges), json!({})));
    space.write("zones.geojson", layer_of(32633, &zones));
    let call = json!({"uri": "people.tif", "zones": "zones.geojson", "stats": ["sum"], "data_kind": "count"});
    let result = space.serve().justified("zonal_stats", &call).ok();
    assert_near(&json!([result["in_no_zone"]["sum"], result["in_no_zone"]["fraction"]]), [60.0, 0.2], 1e-9);
    assert_contains(warning(&result, "count_in_no_zone"), "20%");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn the_sea_and_an_islands_people() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let sea = json!({"uri": real("raster/sst_lon_0_360.nc"), "variable": "sst", "stats": ["mean"], "geometry": [-180, -90, 180, 90]});
    assert_near(&server.justified("raster_sample", &sea).ok()["rows"][0]["mean"], 17.583, 0.03);
    let people = json!({"uri": real("raster/sao_miguel_population.tif"), "zones": real("vector/sao_miguel_concelhos.gpkg"), "stats": ["sum"]});
    assert_near(&server.justified("zonal_stats", &people).ok()["in_no_zone"]["fraction"], 0.094, 1e-3);
}
