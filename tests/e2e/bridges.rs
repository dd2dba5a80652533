//! `vector_rasterize` and `raster_polygonize`.

use crate::support::*;

const BURN: &str = "vector_rasterize";
const TRACE: &str = "raster_polygonize";

#[test]
fn cells_are_those_of_gdal_rasterize_across_strips_and_from_another_crs() {
    let space = Space::new();
    let at = |row: usize, part: usize| {
        format!("{} {}", 500_000.0 + noise(row, part) * 90_000.0, 4_994_000.0 + noise(row, part + 9) * 6000.0)
    };
    let shape = |row: usize| match row % 3 {
        0 => format!("POLYGON(({},{},{},{0}))", at(row, 0), at(row, 1), at(row, 2)),
        1 => format!("POINT({})", at(row, 0)),
        _ => format!("LINESTRING({},{})", at(row, 0), at(row, 1)),
    };
    space.write("in.geojson", layer_of(32633, &Vec::from_iter((0..12).map(|row| (shape(row), json!({"n": row + 1}))))));
    Grid::utm(9000, 600).write(&space, "like.tif", |_, _| 0u8);
    let mut server = space.serve();
    for (all_touched, flags) in [(false, "-q"), (true, "-q -at")] {
        let more = json!({"like": "like.tif", "field": "n", "all_touched": all_touched, "fill": 0});
        let result = server.call(BURN, &io("in.geojson", "out.tif", more)).ok();
        space.run(&format!("gdal_rasterize {flags} -a n -ot Byte -te 500000 4994000 590000 5000000 -tr 10 10 in.geojson {all_touched}.tif"));
        // Later versions declare the background to be nodata.
        space.run(&format!("gdal_translate -q -a_nodata none {all_touched}.tif expected.tif"));
        let expected = space.cells("expected.tif");
        assert_eq!((space.cells("out.tif").differences_from(&expected), &result["dtype"]), (0, &json!("uint8")));
        assert_eq!(result["marked_count"], expected.valid().iter().filter(|cell| **cell > 0.0).count());
    }
    space.write("in.geojson", layer_of(32633, &[(rectangle([0, -100, 200, 0]), json!({}))]));
    space.run("ogr2ogr -t_srs EPSG:4326 degrees.gpkg in.geojson");
    let result = server.call(BURN, &io("degrees.gpkg", "out.tif", json!({"like": "like.tif"}))).ok();
    assert_eq!((&result["valid_count"], &result["reconciled"]["to"]), (&json!(200), &json!("EPSG:32633")));
}

#[test]
fn features_in_one_cell_merge_as_asked_and_those_that_show_nowhere_are_named() {
    let space = Space::new();
    let features = [
        (rectangle([0, 0, 20, 10]), json!({"n": 200, "kind": "wood"})),
        (rectangle([10, 0, 30, 10]), json!({"n": 100, "kind": "field"})),
        (rectangle([31, 1, 33, 3]), json!({"n": 5, "kind": "wood"})),
        (rectangle([40, 0, 50, 10]), json!({"n": null, "kind": null})),
    ];
    space.write("in.geojson", layer_of(32633, &features));
    let mut server = space.serve();
    let mut burn = |more: Value| {
        server.call(BURN, &with(&io("in.geojson", "out.tif", json!({"resolution": 10, "field": "n"})), more))
    };
    for (merge, middle, rest) in
        [("last", 100, None), ("first", 200, None), ("min", 100, None), ("max", 200, None), ("sum", 300, Some(0))]
    {
        let result = burn(json!({"merge": merge})).ok();
        assert_eq!(
            space.cells("out.tif").0,
            [Some(200), Some(middle), Some(100), rest, rest].map(|cell| cell.map(f64::from)),
            "{merge}"
        );
        assert_contains(warning(&result, "features_missed"), "(FID 2)");
        assert_contains(warning(&result, "null_values"), "(FID 3)");
    }
    burn(json!({"field": null, "merge": "count"})).ok();
    assert_eq!(space.cells("out.tif").valid(), [1.0, 2.0, 1.0, 0.0, 1.0]);
    assert_eq!(burn(json!({"field": "kind"})).ok()["class_names"], json!({"1": "field", "2": "wood"}));
    assert_eq!(space.gdalinfo("out.tif")["bands"][0]["categories"], json!(["", "field", "wood"]));
    burn(json!({"merge": "sum", "dtype": "uint8"})).fails("values_do_not_fit");
    burn(json!({"nodata": 100})).fails("values_do_not_fit");
    burn(json!({"resolution": 1e-4})).fails("limit_exceeded");
    assert_contains(
        burn(json!({"uri": "sites.geojson", "field": null, "resolution": 30})).fails("invalid_argument"),
        "degrees",
    );
}

#[test]
fn every_point_on_the_edge_of_its_own_grid_is_counted() {
    let space = Space::new();
    space.write("in.csv", "x,y\n0,0\n20,20\n0,20\n20,0\n20,0\n");
    let more = json!({"src_crs": "EPSG:3857", "resolution": 10, "merge": "count"});
    assert_eq!(space.serve().call(BURN, &io("in.csv", "out.tif", more)).ok()["missed_count"], 0);
    assert_eq!(space.cells("out.tif").valid(), [1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 2.0]);
}

#[test]
fn patches_are_those_of_gdal_and_carry_their_class_and_ground_area() {
    let space = Space::new();
    let mut server = space.serve();
    let result = server.call(TRACE, &io("landcover.tif", "out.geojson", json!({}))).ok();
    let rows = ogr_rows(&space, "out.geojson");
    assert_eq!(result["cell_count"], space.cells("landcover.tif").valid().len());
    let first = &rows[0];
    assert_eq!(
        first["class"],
        space.gdalinfo("landcover.tif")["bands"][0]["categories"][first["value"].as_u64().unwrap() as usize]
    );

    Grid::new((60, 40), "EPSG:4326", (10.0, 60.0), 0.1)
        .nodata(0.0)
        .write(&space, "noise.tif", |x, y| (noise(x, y) * 3.0) as u8);
    for connectivity in [4, 8] {
        let result = server.call(TRACE, &io("noise.tif", "out.geojson", json!({"connectivity": connectivity}))).ok();
        assert_eq!(result["feature_count"], space.oracle("patches", &["noise.tif", &connectivity.to_string()]));
        let coverage = space.oracle("shapes", &["coverage", "out.geojson"]);
        assert_eq!(coverage["valid"], true);
        assert_near(&coverage["overlap"], 0, 1e-9);
    }
    assert_near(
        &column(&ogr_rows(&space, "out.geojson"), "area_m2"),
        space.oracle("shapes", &["ground_areas", "out.geojson"]),
        20.0,
    );
    let ones = server.call(TRACE, &io("noise.tif", "out.gpkg", json!({"values": [1]}))).ok();
    assert_eq!(ones["cell_count"], space.cells("noise.tif").valid().iter().filter(|cell| **cell == 1.0).count());
    assert_contains(
        warning(&server.call(TRACE, &io("dem.tif", "out.gpkg", json!({}))).ok(), "not_classes"),
        "raster_classify",
    );
}
