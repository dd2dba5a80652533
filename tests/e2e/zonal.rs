//! `zonal_stats`.

use crate::support::*;

const TOOL: &str = "zonal_stats";

fn zonal(server: &mut Server, uri: &str, zones: &str, more: Value) -> Value {
    server.justified(TOOL, &with(&json!({"uri": uri, "zones": zones}), more)).ok()
}

#[track_caller]
fn assert_close(actual: &Value, expected: &Value, share: f64) {
    assert_near(actual, expected.clone(), expected.as_f64().unwrap().abs() * share);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_zones_match_the_reference_under_all_three_rules() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for case in derived("zonal").as_array().unwrap() {
        let [uri, zones] = ["raster", "vector"].map(|kind| real(&format!("{kind}/{}", case[kind].as_str().unwrap())));
        let has_classes = case["raster"] == "zion_nlcd.tif";
        let stats = if has_classes {
            json!(["count", "fractions"])
        } else {
            json!(["count", "min", "max", "mean", "std", "sum"])
        };
        for (rule, key) in
            [("center", "pixel_centre"), ("all_touched", "all_touched"), ("coverage", "coverage_weighted")]
        {
            let rows = zonal(
                &mut server,
                &uri,
                &zones,
                json!({"stats": stats, "rule": rule, "area_weighted": false, "attributes": [case["key_field"]]}),
            )["rows"]
                .take();
            assert_eq!(rows.as_array().unwrap().len(), case["zones"].as_array().unwrap().len());
            for (row, zone) in rows.as_array().unwrap().iter().zip(case["zones"].as_array().unwrap()) {
                assert_eq!(row["attributes"][case["key_field"].as_str().unwrap()], zone["key"]);
                for (name, expected) in zone[key].as_object().unwrap() {
                    match name.as_str() {
                        "classes" => expected.as_object().unwrap().iter().for_each(|(class, cells)| {
                            assert_close(
                                &json!(row["fractions"][class].as_f64().unwrap() * row["count"].as_f64().unwrap()),
                                cells,
                                1e-9,
                            );
                        }),
                        // exactextract keeps its shares as float32.
                        _ => assert_close(&row[name.trim_start_matches("valid_")], expected, 1e-6),
                    }
                }
            }
        }
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn zones_in_degrees_find_their_cells_and_land_cover_has_no_mean() {
    let space = Space::new();
    space.run(&format!("ogr2ogr -t_srs EPSG:4326 zion.gpkg {}", real("vector/zion.gpkg")));
    let (mut server, cover) = (space.serve_real_data(), real("raster/zion_nlcd.tif"));
    let result = zonal(&mut server, &cover, "zion.gpkg", json!({"rule": "center"}));
    assert_near(&result["rows"][0]["count"], 605_466, 20.0);
    assert_eq!((&result["rows"][0]["majority"], &result["class_names"]["4"]), (&json!(4), &json!("Forest")));
    assert_eq!(
        server.call(TOOL, &json!({"uri": cover, "zones": "zion.gpkg", "stats": "mean"})).hazards(),
        ["arithmetic_on_classes"]
    );

    let world = zonal(
        &mut server,
        &real("raster/nz_elev.tif"),
        &real("vector/world_countries.shp"),
        json!({"stats": ["count"], "output": "world.gpkg"}),
    );
    let met = server.rows(json!({"uri": "world.gpkg", "where": "\"count\" > 0"}));
    assert_eq!((&world["zone_count"], column(&json!(met), "name")), (&json!(177), json!(["New Zealand"])));
}

/// Stars, some with a hole. They overlap, overhang, and cross the seams between blocks; the first spans them all.
fn stars() -> String {
    let star = |number: usize| {
        let (size, centre) = if number == 0 {
            (4000.0, [3000.0; 2])
        } else {
            (30.0 + 700.0 * noise(number, 0), [1, 2].map(|axis| 6200.0 * noise(number, axis)))
        };
        let ring = |scale: f64| -> Vec<_> {
            let vertex = |step: usize| {
                let ((sin, cos), radius) = (
                    (step as f64 * std::f64::consts::TAU / 11.0).sin_cos(),
                    scale * size * (0.4 + noise(number, 9 + step)),
                );
                [500_000.0 + centre[0] + radius * cos, 5_000_000.0 - centre[1] + radius * sin]
            };
            (0..=11).map(|step| vertex(step % 11)).collect()
        };
        json!({"type": "Polygon", "coordinates": if number % 3 == 1 { vec![ring(1.0), ring(0.3)] } else { vec![ring(1.0)] }})
    };
    feature_collection(32633, &(0..40).map(star).collect::<Vec<_>>())
}

#[test]
fn awkward_zones_agree_with_exactextract_and_numpy() {
    let space = Space::new();
    let grid = Grid::utm(620, 620).nodata(-9999.0);
    grid.write(
        &space,
        "field.tif",
        |x, y| if noise(y, x) < 0.05 { -9999.0 } else { 1e4 + x as f64 + 300.0 * noise(x, y) },
    );
    grid.write(&space, "weights.tif", |x, y| (x % 7 * (y % 5)) as f32);
    space.write("stars.geojson", stars());
    let mut server = space.serve();
    let mut compare = |oracle: &[&str], more: Value, prefix: &str| {
        let (rows, expected) = (
            zonal(&mut server, "field.tif", "stars.geojson", more.clone())["rows"].take(),
            space.oracle("zones", oracle),
        );
        assert_eq!(rows.as_array().unwrap().len(), 40);
        for (row, expected) in rows.as_array().unwrap().iter().zip(expected.as_array().unwrap()) {
            for name in more["stats"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
                assert_close(
                    &row[name],
                    &expected[format!("{prefix}{name}")],
                    if oracle[0] == "coverage" { 1e-6 } else { 1e-12 },
                );
            }
        }
    };
    let exact = ["coverage", "field.tif", "stars.geojson", "weights.tif"];
    compare(&exact, json!({"stats": ["count", "sum", "mean", "min", "max", "stdev"]}), "");
    compare(&exact, json!({"stats": ["mean", "sum"], "weights": {"uri": "weights.tif"}}), "weighted_");
    for rule in ["center", "all_touched"] {
        compare(
            &[rule, "field.tif", "stars.geojson"],
            json!({"stats": ["count", "mean", "std", "median", "p10"], "rule": rule}),
            "",
        );
    }
}

#[test]
fn a_speck_has_its_cells_value_and_an_overhang_or_a_miss_is_flagged() {
    let space = Space::new();
    Grid::utm(10, 10).write(&space, "seven.tif", |_, _| 7u8);
    let line = json!({"type": "LineString", "coordinates": [[499_970, 4_999_995], [500_030, 4_999_995]]});
    let shapes = [
        square(500_010.0, 4_999_980.0, 2.0),
        square(499_980.0, 4_999_940.0, 40.0),
        square(400_000.0, 4_999_940.0, 40.0),
        Value::Null,
        line,
    ];
    space.write("zones.geojson", feature_collection(32633, &shapes));
    let result = zonal(
        &mut space.serve(),
        "seven.tif",
        "zones.geojson",
        json!({"stats": ["mean", "count", "sum", "median", "area"]}),
    );
    for name in ["mean", "median"] {
        assert_eq!(column(&result["rows"], name), json!([7.0, 7.0, null, null, 7.0]));
    }
    assert_near(&column(&result["rows"], "count"), [0.04, 8.0, 0.0, 0.0, 3.0], 1e-9);
    assert_near(&column(&result["rows"], "data_fraction"), [1.0, 0.5, 0.0, 0.0, 0.5], 1e-9);
    assert_near(&result["rows"][1]["area"], 800.0 / 0.9996 / 0.9996, 1e-3);
    assert_eq!(
        (&result["rows"][2]["sum"], codes(&result["warnings"])),
        (&Value::Null, vec!["empty_zones", "partial_coverage"])
    );
}

#[test]
fn zones_cross_the_seam_of_a_world_grid_and_are_weighed_by_area() {
    let space = Space::new();
    Grid::new((360, 180), "+proj=longlat +R=6371000", (0.0, 90.0), 1.0)
        .write(&space, "world.tif", |_, y| if y < 60 { 10.5f32 } else { 0.5 });
    space.write("zones.geojson", feature_collection(4326, &[square(-45.0, 0.0, 90.0), square(-100.0, 10.0, 1.0)]));
    let mut server = space.serve();
    let plain = zonal(&mut server, "world.tif", "zones.geojson", json!({"stats": ["count", "mean", "area"]}));
    assert_eq!(
        (column(&plain["rows"], "count"), column(&plain["rows"], "data_fraction")),
        (json!([8100, 1]), json!([1.0, 1.0]))
    );
    assert_close(&plain["rows"][0]["area"], &json!(std::f64::consts::FRAC_PI_2 * 6_371_000f64.powi(2)), 1e-9);

    // Half of a hemisphere lies beyond 30 degrees.
    assert_near(&plain["rows"][0]["mean"], 5.5, 1e-9);
    let by_cell = zonal(&mut server, "world.tif", "zones.geojson", json!({"stats": ["mean"], "area_weighted": false}));
    assert_near(&by_cell["rows"][0]["mean"], 0.5 + 10.0 * 2.0 / 3.0, 1e-9);
}

#[test]
fn pages_keep_the_zones_order_and_an_output_holds_them_all() {
    let space = Space::new();
    Grid::new((100, 100), "EPSG:32633", (500_000.0, 5_001_000.0), 10.0)
        .write(&space, "rows.tif", |x, y| if x % 10 < 2 { 200 } else { (9 - y / 10) as u8 });
    space.write("squares.geojson", squares().replace("\"row\"", "\"Count\""));
    let mut server = space.serve();
    let asked = json!({"stats": ["count", "majority", "fractions"], "limit": 30, "offset": 60});
    for output in ["out.gpkg", "out.csv", "out.geojson"] {
        let page = zonal(&mut server, "rows.tif", "squares.geojson", with(&asked, json!({"output": output})));
        assert_eq!(
            (&page["zone_count"], &page["next_offset"], column(&page["rows"], "zone")),
            (&json!(100), &json!(90), (60..90).collect())
        );
        assert_eq!(
            page["rows"][11],
            json!({"zone": 71, "attributes": {"Count": 71}, "count": 100, "majority": 7, "fractions": {"7": 0.8, "200": 0.2}, "data_fraction": 1.0})
        );
        assert_contains(warning(&page, "field_renamed"), "count is count_2");
        let written = ogr_features(&space, output);
        let fields = ["Count", "count_2", "majority", "frac_9", "frac_200", "frac_0"]
            .map(|name| written[99]["properties"][name].clone());
        assert_near(&json!(fields), [99.0, 100.0, 9.0, 0.8, 0.2, 0.0], 0.0);
        let shape = (output != "out.csv").then(|| square(500_900.0, 5_000_900.0, 100.0));
        assert_eq!(written[99]["geometry"], json!(shape));
    }
}

#[test]
fn a_table_of_points_gets_its_cells_values_and_what_cannot_work_is_refused() {
    let space = Space::new();
    Grid::new((4, 4), "EPSG:4326", (10.0, 50.0), 1.0).write(&space, "grid.tif", |x, y| 0.5 + (10 * y + x) as f32);
    space.write("wells.csv", "name;Lon;Lat\n=a;11,5;47,5\nb;14;46\n");
    space.write("flat.csv", "x,y\n11.5,47.5\n");
    let mut server = space.serve();
    let result = zonal(&mut server, "grid.tif", "wells.csv", json!({"stats": ["mean"], "output": "out.csv"}));
    assert_eq!(column(&result["rows"], "mean"), json!([21.5, 33.5]));
    assert_contains(
        &String::from_utf8(space.read("out.csv")).unwrap(),
        "Lon,Lat,name,mean,data_fraction\n11.5,47.5,'=a,21.5,1",
    );
    for (more, code, part) in [
        (json!({"zones": "flat.csv"}), "missing_crs", "zones_crs"),
        (json!({"stats": ["banana"]}), "invalid_argument", "not a statistic"),
        (json!({"attributes": ["nmae"]}), "unknown_field", "name"),
        (json!({"weights": {"uri": "dem.tif"}}), "grid_mismatch", "raster_reproject"),
    ] {
        assert_contains(
            server.call(TOOL, &with(&json!({"uri": "grid.tif", "zones": "wells.csv"}), more)).fails(code),
            part,
        );
    }
}
