//! `vector_overlay` with two layers.

use crate::support::*;

const TOOL: &str = "vector_overlay";
/// On its central meridian, UTM shows the ground at 0.9996 of its size.
const M2: f64 = 1.0 / (0.9996 * 0.9996);

/// Three parcels in a row, and a zone over half of the first and a quarter of the second.
fn parcels_and_zone() -> Space {
    let space = Space::new();
    let parcel = |west: i32, name: &str, people: Value| {
        (rectangle([west, 0, west + 100, 100]), json!({"name": name, "people": people}))
    };
    space.write(
        "parcels.geojson",
        layer_of(32633, &[parcel(0, "a", json!(10)), parcel(100, "b", json!(40)), parcel(200, "c", Value::Null)]),
    );
    space.write(
        "zone.geojson",
        layer_of(32633, &[(rectangle([-50, 50, 150, 100]), json!({"NAME": "flood", "cost": 800}))]),
    );
    space
}

fn overlay(operation: &str, more: Value) -> Value {
    with(&io("parcels.geojson", "out.gpkg", json!({"operation": operation, "other": "zone.geojson"})), more)
}

#[test]
fn each_operation_keeps_its_pieces_with_both_sides_attributes_and_their_sizes() {
    let space = parcels_and_zone();
    let mut server = space.serve();
    let (a, b, c, none, flood) = (json!("a"), json!("b"), json!("c"), Value::Null, json!("flood"));
    for (operation, own, others, areas) in [
        ("intersection", json!([a, b]), json!([flood, flood]), vec![5000, 2500]),
        ("difference", json!([a, b, c]), json!([none, none, none]), vec![5000, 7500, 10_000]),
        (
            "identity",
            json!([a, a, b, b, c]),
            json!([flood, none, flood, none, none]),
            vec![5000, 5000, 2500, 7500, 10_000],
        ),
        (
            "symmetric_difference",
            json!([a, b, c, none]),
            json!([none, none, none, flood]),
            vec![5000, 7500, 10_000, 2500],
        ),
        (
            "union",
            json!([a, a, b, b, c, none]),
            json!([flood, none, flood, none, none, flood]),
            vec![5000, 5000, 2500, 7500, 10_000, 2500],
        ),
    ] {
        let result = server.call(TOOL, &overlay(operation, json!({}))).ok();
        let (rows, areas) =
            (ogr_rows(&space, "out.gpkg"), Vec::from_iter(areas.into_iter().map(|area| f64::from(area) * M2)));
        assert_eq!((column(&rows, "name"), column(&rows, "NAME_2")), (own, others), "{operation}");
        assert_near(&result["totals"]["area_m2"], areas.iter().sum::<f64>(), 1e-3);
        assert_near(&column(&rows, "area_m2"), areas, 1e-3);
        assert_near(&rows[0]["share"], 0.5, 1e-7);
        let renamed = if operation == "difference" {
            json!([])
        } else {
            json!([{"input": "other", "field": "NAME", "name": "NAME_2"}])
        };
        assert_eq!(
            (&result["renamed"], &result["sliver_count"], &result["reconciled"]),
            (&renamed, &json!(0), &Value::Null)
        );
    }
}

#[test]
fn a_new_area_keeps_its_name_beside_a_stale_one_and_types_and_keys_survive() {
    let space = parcels_and_zone();
    space.run("ogr2ogr -lco FID=parcel -mapFieldType Integer=Integer(Int16) parcels.gpkg parcels.geojson");
    let mut server = space.serve();
    server.call(TOOL, &overlay("identity", json!({"uri": "parcels.gpkg", "output": "first.gpkg"}))).ok();
    space.write("zone.geojson", layer_of(32633, &[(rectangle([0, 0, 10, 10]), json!({}))]));
    server.call(TOOL, &overlay("intersection", json!({"uri": "first.gpkg"}))).ok();
    let row = &ogr_rows(&space, "out.gpkg")[0];
    assert_near(&json!([row["area_m2"], row["area_m2_1"], row["parcel"]]), [100.0 * M2, 5000.0 * M2, 1.0], 1e-3);
    assert_contains(&space.run("ogrinfo -so out.gpkg out"), "people: Integer(Int16)");
}

#[test]
fn amounts_of_either_side_are_split_by_area_once_that_is_justified() {
    let space = parcels_and_zone();
    let (mut server, call) = (space.serve(), overlay("union", json!({"apportion": ["people", "cost"]})));
    let refused = server.call(TOOL, &call);
    assert_eq!((refused.open_domains(), refused.hazards()), (vec!["aggregation"], vec![]));
    let result =
        server.call(TOOL, &with(&call, json!({"justifications": [reason("aggregation", "areal weighting")]}))).ok();
    let rows = ogr_rows(&space, "out.gpkg");
    assert_near(&json!(numbers(&rows, "people")), [5, 5, 10, 30], 1e-6);
    assert_near(&json!(numbers(&rows, "cost")), [400, 200, 200], 1e-4);
    assert_near(&column(&result["apportioned"], "output_total"), [50, 800], 1e-4);
    assert_eq!(column(&result["apportioned"], "input_total"), json!([50.0, 800.0]));

    space.write(
        "zone.geojson",
        layer_of(32633, &[(rectangle([0, 0, 80, 100]), json!({})), (rectangle([20, 0, 100, 100]), json!({}))]),
    );
    let doubled = server.call(TOOL, &overlay("intersection", json!({"apportion": "people"}))).ok();
    assert_contains(warning(&doubled, "pieces_overlap"), "dissolve other first");
    assert_near(&doubled["apportioned"][0]["output_total"], 16, 1e-5);
}

#[test]
fn rates_codes_and_marks_for_missing_values_are_hazards_and_their_look_alikes_are_not() {
    let space = parcels_and_zone();
    let fields = |last: i32| json!({"popDensity": 3.5, "zip_code": 90210, "income": last, "class_size": 30, "persons": 4, "change": -12, "strategy": 2});
    space.write(
        "parcels.geojson",
        layer_of(
            32633,
            &[(rectangle([0, 0, 100, 100]), fields(52_000)), (rectangle([100, 0, 200, 100]), fields(-9999))],
        ),
    );
    let mut server = space.serve();
    let mut hazards =
        |names: Value| server.call(TOOL, &overlay("intersection", json!({"apportion": names}))).hazards().join(" ");
    assert_eq!(
        hazards(json!(["popDensity", "zip_code", "income"])),
        "rate_taken_for_amount arithmetic_on_classes undeclared_nodata"
    );
    assert_eq!(hazards(json!(["class_size", "persons", "change", "strategy"])), "");
    let dissolve = |statistic: &str| {
        io(
            "parcels.geojson",
            "out.gpkg",
            json!({"operation": "dissolve", "aggregates": {"popDensity": statistic, "zip_code": "first"}}),
        )
    };
    assert_eq!(server.call(TOOL, &dissolve("sum")).hazards(), ["rate_taken_for_amount"]);
    server.call(TOOL, &dissolve("mean")).ok();
}

#[test]
fn other_is_brought_from_any_crs_and_a_ballpark_shift_is_a_hazard() {
    let space = parcels_and_zone();
    let mut server = space.serve();
    for crs in ["EPSG:4326", "EPSG:3857", "EPSG:3035"] {
        space.run(&format!("ogr2ogr -overwrite -t_srs {crs} zone.gpkg zone.geojson"));
        let result = server.call(TOOL, &overlay("intersection", json!({"other": "zone.gpkg"}))).ok();
        assert_near(&result["totals"]["area_m2"], 7500.0 * M2, 0.1);
        assert_eq!((&result["reconciled"]["from"], &result["reconciled"]["to"]), (&json!(crs), &json!("EPSG:32633")));
        assert_contains(result["reconciled"]["operation"].as_str().unwrap(), "UTM zone 33N");
    }
    let unshifted = overlay("intersection", json!({"other_crs": "+proj=utm +zone=33 +ellps=bessel"}));
    assert_eq!(server.call(TOOL, &unshifted).hazards(), ["ballpark_datum"]);
    assert_eq!(server.justified(TOOL, &unshifted).ok()["reconciled"]["ballpark"], true);

    space.write("zone.geojson", layer_of(4326, &[("POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))", json!({}))]));
    assert_eq!(server.call(TOOL, &overlay("intersection", json!({}))).ok()["feature_count"], 3);
    assert_contains(server.call(TOOL, &overlay("union", json!({}))).fails("no_transformation"), "vector_clip");
    space.write("bare.csv", format!("wkt\n\"{}\"\n", rectangle([0, 0, 9, 9])));
    assert_contains(
        server.call(TOOL, &overlay("union", json!({"other": "bare.csv"}))).fails("missing_crs"),
        "other_crs",
    );
}

#[test]
fn longitudes_from_0_meet_longitudes_from_minus_180() {
    let space = Space::new();
    space.write("parcels.geojson", layer_of(4326, &[("POLYGON((170 0,190 0,190 1,170 1,170 0))", json!({}))]));
    space.write("zone.geojson", layer_of(4326, &[("POLYGON((-180 0,-175 0,-175 1,-180 1,-180 0))", json!({}))]));
    let mut server = space.serve();
    for (call, share) in [(json!({}), 0.25), (json!({"uri": "zone.geojson", "other": "parcels.geojson"}), 1.0)] {
        server.call(TOOL, &overlay("intersection", call)).ok();
        assert_near(&column(&ogr_rows(&space, "out.gpkg"), "share"), [share], 1e-9);
    }
}

#[test]
fn invalid_empty_missing_and_mixed_geometries_have_a_defined_result() {
    let space = Space::new();
    let shapes = [
        "POLYGON((0 0,100 100,100 0,0 100,0 0))",
        "",
        "POLYGON EMPTY",
        "POLYGON((0 0,9 9,0 0,0 0))",
        "MULTIPOINT(10 10,90 10)",
        "LINESTRING(0 20,100 20)",
        "GEOMETRYCOLLECTION(POLYGON((0 0,100 0,100 10,0 10,0 0)),LINESTRING(0 50,100 50),POINT(99 99))",
        "POLYGON((50 0,60 0,60 9,50 9,50 0))",
    ];
    space.write(
        "parcels.geojson",
        layer_of(3857, &Vec::from_iter((0..).zip(shapes).map(|(row, shape)| (shape, json!({"row": row}))))),
    );
    space.write("zone.geojson", layer_of(3857, &[("POLYGON((-500 0,50 0,50 100,-500 100,-500 0))", json!({}))]));
    let mut server = space.serve();
    let result = server.call(TOOL, &overlay("intersection", json!({}))).ok();
    let rows = ogr_rows(&space, "out.gpkg");
    assert_eq!((column(&rows, "row"), &result["repaired_count"]), (json!([0, 4, 5, 6]), &json!(2)));
    assert_near(&column(&rows, "share"), [0.5; 4], 1e-6);
    assert_contains(warning(&result, "without_geometry"), "3 feature(s)");
    server.call(TOOL, &overlay("difference", json!({}))).ok();
    assert_eq!(column(&ogr_rows(&space, "out.gpkg"), "row"), json!([0, 1, 2, 3, 4, 5, 6, 7]));
}

#[test]
fn slivers_are_counted_and_layers_that_do_not_overlap_say_why() {
    let space = parcels_and_zone();
    let mut server = space.serve();
    let mut against = |shape: String| {
        space.write("zone.geojson", layer_of(32633, &[(shape, json!({}))]));
        server.call(TOOL, &overlay("intersection", json!({}))).ok()
    };
    let result = against(rectangle([0.0, 0.0, 100.1, 100.0]));
    assert_eq!((&result["feature_count"], &result["sliver_count"]), (&json!(2), &json!(1)));
    assert_eq!(against(rectangle([0, 0, 101, 1]))["sliver_count"], 0);
    assert_contains(warning(&against(rectangle([0, 100, 50, 150])), "no_overlap"), "only touch");
    assert_contains(warning(&against(rectangle([0, 900, 50, 950])), "no_overlap"), "do not meet");
    assert_near(
        &against("LINESTRING(499000 5000010,500150 5000010)".to_owned())["totals"]["length_m"],
        150.0 / 0.9996,
        1e-4,
    );
}

#[test]
fn arguments_that_cannot_work_are_refused_before_the_gate() {
    let space = parcels_and_zone();
    let mut server = space.serve();
    for (call, code, hint) in [
        (overlay("dissolve", json!({})), "invalid_argument", "other does not apply"),
        (overlay("union", json!({"other": null})), "invalid_argument", "Pass other"),
        (overlay("union", json!({"apportion": ["name"]})), "invalid_argument", "only numbers"),
        (overlay("union", json!({"apportion": ["peple"]})), "unknown_field", "people"),
        (overlay("union", json!({"other_layer": "x"})), "unknown_layer", "zone"),
    ] {
        assert_contains(server.call(TOOL, &call).fails(code), hint);
    }
}

#[test]
fn a_route_there_and_back_keeps_its_riders() {
    let space = Space::new();
    let routes = [("LINESTRING(500005 5000005,500030 5000005,500005 5000005)", json!({"riders": 100}))];
    space.write("bus.geojson", layer_of(32633, &routes));
    space.write(
        "stops.geojson",
        layer_of(
            32633,
            &[("MULTIPOINT(500005 5000005,500005 5000005,500030 5000005,500030 5000005)", json!({"riders": 100}))],
        ),
    );
    space.write("zone.geojson", layer_of(32633, &[(rectangle([0, 0, 10, 10]), json!({}))]));
    let mut server = space.serve();
    for (uri, expected) in [("bus.geojson", [20.0, 80.0]), ("stops.geojson", [50.0, 50.0])] {
        let more = json!({"other": "zone.geojson", "operation": "identity", "apportion": ["riders"]});
        warning(&server.justified("vector_overlay", &io(uri, "out.gpkg", more)).ok(), "retraced");
        assert_near(&column(&json!(server.rows(json!({"uri": "out.gpkg"}))), "riders"), expected, 1e-6);
    }
}

#[test]
fn a_large_area_goes_into_a_shapefile_without_a_false_alarm() {
    let space = Space::new();
    space.write("county.geojson", layer_of(32633, &[(rectangle([-20_000, 0, 20_000, 40_000]), json!({}))]));
    let more = json!({"other": "county.geojson", "operation": "intersection"});
    let result = space.serve().call("vector_overlay", &io("county.geojson", "out.shp", more)).ok();
    assert!(!codes(&result["warnings"]).contains(&"gdal_warning"), "{result}");
    // UTM's scale is 0.9996 there.
    assert_near(&column(&ogr_rows(&space, "out.shp"), "area_m2"), [1.6e9 / 0.9996f64.powi(2)], 1e4);
}
