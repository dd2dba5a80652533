//! Overlays, joins and measures of real files, beside GeoPandas and pyproj.

use crate::support::*;

const WORLD: &str = "vector/world_countries.shp";
const OTHER_WORLD: &str = "vector/countries.fgb";
const INVALID: &str = "vector/world_multilayer.gpkg";
const COUNTIES: &str = "vector/nc_counties_nad27.shp";

/// The tool's result, and what the oracle makes of its output.
fn compare(space: &Space, server: &mut Server, check: &str, call: Value, for_oracle: Value) -> (Value, Value) {
    let (tool, call) = (
        if check == "join" { "vector_join" } else { "vector_overlay" },
        with(&call, json!({"output": "out.gpkg", "overwrite": true})),
    );
    let result = server.justified(tool, &call).ok();
    (result, space.oracle("frames", &[check, "out.gpkg", &with(&call, for_oracle).to_string()]))
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn every_overlay_agrees_with_geopandas() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    for operation in ["intersection", "union", "difference", "symmetric_difference", "identity"] {
        let call = json!({"uri": real(INVALID), "layer": "country", "other": real(WORLD), "operation": operation});
        let (result, found) = compare(
            &space,
            &mut server,
            "overlay",
            call,
            json!({"keys": ["_feature_id", "name"], "names": ["_feature_id", "name_2"]}),
        );
        assert_near(&found["share"], 0, 1e-9);
        assert_eq!((&result["repaired_count"], &found["valid"]), (&json!(53), &json!(true)), "{operation}");
    }
    for (call, keys, tolerance) in [
        // GeoPandas knows no antimeridian, and this file's Antarctica leaps it.
        (json!({"uri": real(OTHER_WORLD), "other": real(WORLD), "long_edges": "drawn"}), ["id", "iso_a3"], 1e-9),
        (json!({"uri": real(INVALID), "layer": "geo-lines", "other": real(WORLD)}), ["_feature_id", "iso_a3"], 1e-9),
        (json!({"uri": real(COUNTIES), "other": real(WORLD)}), ["FIPS", "iso_a3"], 1e-5),
    ] {
        let (_, found) = compare(
            &space,
            &mut server,
            "overlay",
            with(&call, json!({"operation": "intersection"})),
            json!({"keys": keys}),
        );
        assert_near(&found["share"], 0, tolerance);
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn joins_agree_with_geopandas() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let countries = json!({"uri": real(INVALID), "layer": "country", "other": real(WORLD)});
    let labels = json!({"uri": real(WORLD), "other": real(INVALID), "other_layer": "country-name"});
    for (call, predicate, keys, names) in [
        (&countries, "intersects", ["_feature_id", "name"], ["_feature_id", "name_2"]),
        (&countries, "within", ["_feature_id", "name"], ["_feature_id", "name_2"]),
        (&labels, "contains", ["name", "_feature_id"], ["name", "_feature_id"]),
        (&json!({"uri": real(WORLD), "other": real(WORLD)}), "touches", ["name", "name"], ["name", "name_2"]),
        (&json!({"uri": real(COUNTIES), "other": real(COUNTIES)}), "touches", ["FIPS", "FIPS"], ["FIPS", "FIPS_2"]),
    ] {
        let call = with(call, json!({"predicate": predicate, "how": "inner"}));
        let (result, found) = compare(&space, &mut server, "join", call, json!({"keys": keys, "names": names}));
        assert_eq!((&found["same"], &found["count"]), (&json!(true), &result["feature_count"]), "{predicate}");
        assert!(found["count"].as_u64() > Some(0));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn dissolves_agree_with_geopandas() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let statistics = ["sum", "mean", "min", "max", "median", "std", "count", "first", "last"];
    for (source, by, field) in [
        (json!({"uri": real(WORLD)}), json!(["continent"]), "pop_est"),
        (json!({"uri": real(INVALID), "layer": "country"}), json!(["ADMIN"]), "LabelRank"),
        (json!({"uri": real("vector/olinda_tracts.shp")}), json!(["TIPO", "CD_GEOCODB"]), "V014"),
    ] {
        let call = with(&source, json!({"operation": "dissolve", "by": by, "aggregates": {field: statistics}}));
        let (_, found) = compare(&space, &mut server, "dissolve", call, json!({}));
        assert_near(&found["share"], 0, 1e-9);
        assert_eq!((&found["statistics"], &found["groups"][0]), (&json!(vec![true; 9]), &found["groups"][1]));
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn measures_are_pyprojs_geodesic_values() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let files = [
        WORLD,
        OTHER_WORLD,
        COUNTIES,
        "vector/nyc_boroughs.zip",
        "vector/olinda_tracts.shp",
        "vector/zion.gpkg",
        "vector/sao_miguel_concelhos.gpkg",
    ];
    let layers = [(INVALID, "country"), (INVALID, "land-border-country"), ("vector/cerknica_lake.gpx", "tracks")];
    for (file, layer) in
        files.map(|file| (file, None)).into_iter().chain(layers.map(|(file, layer)| (file, Some(layer))))
    {
        let (result, found) = compare(
            &space,
            &mut server,
            "measure",
            json!({"uri": real(file), "layer": layer, "operation": "measure"}),
            json!({}),
        );
        assert!(
            found["worst"].as_array().unwrap().iter().all(|share| share.as_f64().unwrap() < 1e-6),
            "{file} {layer:?}: {found}"
        );
        assert_eq!(found["count"], result["input_count"]);
    }
}
