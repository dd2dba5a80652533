//! Nodata inside a DEM.

use crate::support::*;

/// All of it drains down column 10 and off the bottom edge.
fn write_valley(space: &Space, is_void: impl Fn(usize, usize) -> bool) {
    let height = |x: usize, y: usize| if is_void(x, y) { -1.0 } else { 100.0 - y as f32 + 5.0 * x.abs_diff(10) as f32 };
    Grid::utm(21, 30).nodata(-1.0).write(space, "valley.tif", height);
}

fn basin(server: &mut Server, conditioning: &str, more: Value) -> Value {
    let call = json!({"uri": "valley.tif", "conditioning": conditioning, "outlets": [[500_105, 4_999_705]]});
    server.justified("hydro_watershed", &with(&call, more)).ok()
}

#[test]
fn a_river_crosses_a_void_unless_that_is_named_as_a_sink() {
    let space = Space::new();
    let mut server = space.serve();
    for conditioning in ["fill", "breach"] {
        write_valley(&space, |x, y| (9..12).contains(&x) && (14..16).contains(&y));
        let whole = basin(&mut server, conditioning, json!({}));
        assert_eq!([&whole["watersheds"][0]["cell_count"], &whole["watersheds"][0]["void_cell_count"]], [21 * 30, 6]);
        assert_contains(warning(&whole, "voids_crossed"), "sinks");
        for more in [json!({"sinks": [[500_105, 4_999_855]]}), json!({"voids": "drain"})] {
            let rest = basin(&mut server, conditioning, more)["watersheds"][0]["cell_count"].as_u64().unwrap();
            assert!((21 * 13..=21 * 16).contains(&rest), "{rest}");
        }
    }
}

#[test]
fn an_inlet_of_the_sea_still_drains() {
    let space = Space::new();
    write_valley(&space, |x, y| y == 15 && x <= 10);
    let result = basin(&mut space.serve(), "fill", json!({}));
    assert!(result["watersheds"][0]["cell_count"].as_u64() <= Some(21 * 16), "{result}");
    assert_eq!(result["conditioning"]["voids"], Value::Null);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn one_lost_cell_in_a_real_river_costs_no_area() {
    let space = Space::new();
    std::fs::write(space.path("holed.tif"), std::fs::read(real("raster/texas_dem.tif")).unwrap()).unwrap();
    let options = gdal::DatasetOptions { open_flags: gdal::GdalOpenFlags::GDAL_OF_UPDATE, ..Default::default() };
    let dataset = gdal::Dataset::open_ex(space.path("holed.tif"), options).unwrap();
    let mut band = dataset.rasterband(1).unwrap();
    let mut hole = gdal::raster::Buffer::new((1, 1), vec![band.no_data_value().unwrap()]);
    band.write((214, 147), (1, 1), &mut hole).unwrap();
    drop(dataset);
    let call = json!({"uri": "holed.tif", "conditioning": "breach", "outlets": [[-97.29375, 32.737083]], "snap_distance": 250});
    assert_near(&space.serve().justified("hydro_watershed", &call).ok()["watersheds"][0]["area_m2"], 82.7e6, 1e5);
}
