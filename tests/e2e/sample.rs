//! `raster_sample`.

use crate::support::*;

const TOOL: &str = "raster_sample";

#[test]
fn points_keep_their_order_in_any_crs_and_one_outside_is_null() {
    let space = Space::new();
    scaled(Grid::utm(600, 600).nodata(0.0).write(&space, "numbers.tif", |x, y| (y * 1000 + x) as i32), 0.5, 0.0);
    let mut server = space.serve();
    let points = json!([
        [505_995, 4_994_005],
        [500_025, 4_999_965],
        [500_005, 4_999_995],
        [499_000, 4_999_995],
        [500_025, 4_999_965]
    ]);
    for place in [json!({"points": points}), json!({"geometry": {"type": "MultiPoint", "coordinates": points}})] {
        let result = server.call(TOOL, &with(&place, json!({"uri": "numbers.tif"}))).ok();
        assert_eq!(column(&result["rows"], "value"), json!([299_799.5, 1501.0, null, null, 1501.0]));
        assert_contains(warning(&result, "outside_extent"), "number 3");
    }
    // (500000, 5000000) is 15 E, 45.153477 N, and a metre north is 0.000009 degrees.
    let in_degrees = json!({"uri": "numbers.tif", "points": [[15.00019, 45.153252]]});
    assert_eq!(server.call(TOOL, &in_degrees).hazards(), ["extent_in_other_crs"]);
    let stored = server.call(TOOL, &with(&in_degrees, json!({"geometry_crs": "EPSG:4326", "scaled": false}))).ok();
    assert_eq!(
        stored["rows"],
        json!([{"point": 0, "x": 15.00019, "y": 45.153252, "band": 1, "date": null, "value": 2001.0}])
    );
    assert_contains(
        server.call(TOOL, &json!({"uri": "numbers.tif", "points": [[9e5, 9e5]]})).fails("outside_extent"),
        "500000",
    );
}

#[test]
fn a_stack_on_any_grids_gives_a_dated_series() {
    let space = Space::new();
    Grid::utm(10, 10).write(&space, "ndvi_20240701.tif", |x, _| 0.5 + x as f32);
    Grid::new((9, 9), "EPSG:4326", (14.99, 45.2), 0.01).write(&space, "ndvi_2023-06-15.tif", |_, _| 2.5f32);
    let (mut server, stack) = (space.serve(), json!({"uris": ["ndvi_20240701.tif", "ndvi_2023-06-15.tif"]}));
    let region = with(
        &stack,
        json!({"geometry": [500_000, 4_999_900, 500_040, 5_000_000], "stats": ["mean"], "output": "series.csv"}),
    );
    assert_eq!(server.call(TOOL, &region).open_domains(), ["aggregation"]);
    let rows = server.justified(TOOL, &region).ok()["rows"].take();
    assert_eq!(
        (column(&rows, "date"), column(&rows, "mean")),
        (json!(["2023-06-15", "2024-07-01"]), json!([2.5, 2.0]))
    );
    assert_contains(
        &String::from_utf8(space.read("series.csv")).unwrap(),
        "uri,band,date,mean,data_fraction\nndvi_2023-06-15.tif,1,2023-06-15,2.5,1",
    );
    let later = server.call(TOOL, &with(&stack, json!({"geometry": [500_015, 4_999_995], "start": "2024"}))).ok();
    assert_eq!(column(&later["rows"], "value"), json!([1.5]));
    server
        .call(TOOL, &with(&stack, json!({"geometry": [500_015, 4_999_995], "start": "01/02/2024"})))
        .fails("invalid_argument");
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn netcdf_gives_dates_and_longitudes_from_either_meridian() {
    let space = Space::new();
    let (mut server, climate) = (space.serve_real_data(), real("raster/climate_monthly_1999.nc"));
    let series =
        server.call(TOOL, &json!({"uri": climate, "variable": "pr", "points": [[-79.01, 35.51]]})).ok()["rows"].take();
    let located = space.run(&format!("gdallocationinfo -valonly -geoloc NETCDF:{climate}:pr -79.01 35.51"));
    assert_near(
        &column(&series, "value"),
        located.lines().map(|line| line.parse().unwrap()).collect::<Vec<f64>>(),
        1e-9,
    );
    assert_eq!((&series[0]["date"], &series[11]["date"]), (&json!("1999-01-31"), &json!("1999-12-31")));

    let sea = json!({"uri": real("raster/sst_lon_0_360.nc"), "variable": "sst", "stats": ["count", "mean"]});
    for west in [-169, 191] {
        let row =
            server.justified(TOOL, &with(&sea, json!({"geometry": [west, 10, west + 20, 30]}))).ok()["rows"][0].take();
        assert_near(&json!([row["count"], row["mean"]]), [100.0, 24.963], 1e-3);
        assert_eq!(row["date"], "1981-12-31");
    }
}
