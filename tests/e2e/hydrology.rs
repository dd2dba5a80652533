//! The `hydrology` domain.

use crate::support::*;

fn call(uri: &str, conditioning: &str, more: Value) -> Value {
    with(&json!({"uri": uri, "conditioning": conditioning, "outputs": {}}), more)
}

#[test]
fn wrong_rasters_and_open_pits_are_hazards_and_look_alikes_are_not() {
    let space = Space::new();
    let (grid, hill) = (Grid::utm(60, 60), |x: usize, y: usize| 500.0 + x as f32 * 1.5 + y as f32 / 3.0);
    for name in ["hill.tif", "north_slope_dem.tif", "ndvi.tif"] {
        grid.write(&space, name, hill);
    }
    grid.write(&space, "pitted.tif", |x, y| if x % 20 == 9 && y % 20 == 9 { 400.0 } else { hill(x, y) });
    grid.write(&space, "terraces.tif", |x, y| (x / 6 + y / 9 + 40) as i16);
    grid.write(&space, "seabed.tif", |x, y| hill(x, y) * 9.0 - 14_000.0);
    grid.write(&space, "filled.tif", |x, y| if x < 9 { -9999.0 } else { hill(x, y) });
    grid.write(&space, "pascals.tif", |x, y| hill(x, y) * 200.0);
    grid.write(&space, "codes.tif", |x, y| 1u8 << (noise(x, y) * 8.0) as u8);
    space.run("gdalbuildvrt -q -separate image.vrt hill.tif hill.tif hill.tif");
    let mut server = space.serve();
    server.call("raster_terrain", &io("hill.tif", "steepness.tif", json!({"product": "slope"}))).ok();
    server
        .justified(
            "hydro_flow",
            &call(
                "pitted.tif",
                "breach",
                json!({"routing": "dinf", "outputs": {"conditioned": "a.tif", "hand": "b.tif"}}),
            ),
        )
        .ok();
    for (uri, conditioning, more, expected) in [
        ("hill.tif", "none", json!({}), None),
        ("terraces.tif", "none", json!({}), None),
        ("a.tif", "none", json!({}), None),
        ("pitted.tif", "none", json!({}), Some("unconditioned_pits")),
        ("pitted.tif", "fill", json!({}), None),
        ("filled.tif", "fill", json!({}), Some("undeclared_nodata")),
        ("filled.tif", "fill", json!({"src_nodata": -9999}), None),
        ("seabed.tif", "fill", json!({}), None),
        ("north_slope_dem.tif", "fill", json!({}), None),
        ("ndvi.tif", "fill", json!({"data_kind": "continuous"}), None),
        ("ndvi.tif", "fill", json!({}), Some("not_elevation")),
        ("landcover.tif", "fill", json!({}), Some("not_elevation")),
        ("steepness.tif", "fill", json!({}), Some("not_elevation")),
        ("b.tif", "fill", json!({}), Some("not_elevation")),
        ("pascals.tif", "fill", json!({}), Some("not_elevation")),
        ("image.vrt", "fill", json!({}), Some("not_elevation")),
        ("codes.tif", "fill", json!({}), Some("not_elevation")),
    ] {
        let refusal = server.call("hydro_flow", &call(uri, conditioning, more));
        assert_eq!((refusal.open_domains(), refusal.hazards()), (vec!["hydrology"], Vec::from_iter(expected)), "{uri}");
    }
    assert_eq!(server.call("hydro_flow", &call("codes.tif", "fill", json!({}))).better(), ["uri_kind: direction"]);
    let mut measured = |uri: &str| {
        server.call("hydro_flow", &call(uri, "fill", json!({}))).finding("pits_and_flats")["evidence"].clone()
    };
    assert_eq!(measured("pitted.tif"), json!({"sampled_cells": 3600, "complete": true, "pits": 9, "flat_cells": 0}));
    // Away from the edge, a cell has a lower neighbour only in the first column or row of a terrace: 9 and 6 of 58.
    assert_eq!(measured("terraces.tif")["flat_cells"], (58 - 9) * (58 - 6));
}

#[test]
fn one_reason_serves_both_tools_and_no_other_method() {
    let space = Space::new();
    Grid::utm(30, 30).write(&space, "hill.tif", |x, y| 500.0 + x as f32 * 1.5 + y as f32 / 3.0);
    let mut server = space.serve();
    let answer = |method: &str| call("hill.tif", "fill", json!({"justifications": [reason("hydrology", method)]}));
    server.call("hydro_flow", &answer("breach")).fails("justification_rejected");
    server.call("hydro_flow", &answer("Priority-Flood filling")).ok();
    server
        .call("hydro_watershed", &json!({"uri": "hill.tif", "conditioning": "Fill", "outlets": [[500_005, 4_999_995]]}))
        .ok();
    for other in [
        call("hill.tif", "breach", json!({})),
        call("hill.tif", "fill", json!({"routing": "mfd"})),
        call("landcover.tif", "fill", json!({})),
    ] {
        server.call("hydro_flow", &other).fails("justification_required");
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_dems_pass_and_other_real_rasters_do_not() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let mut hazards = |name: &str| {
        server.call("hydro_flow", &call(&real(&format!("raster/{name}")), "fill", json!({}))).hazards().join(" ")
    };
    for name in ["texas_dem.tif", "kentucky_dem_feet.tif", "mongon_dem.tif", "sao_miguel_dem.tif", "nz_elev.tif"] {
        assert_eq!(hazards(name), "", "{name}");
    }
    for name in [
        "texas_flowdir.asc",
        "zion_nlcd.tif",
        "slope.tif",
        "olinda_landsat7.tif",
        "rgb_nodata.tif",
        "sao_miguel_population.tif",
    ] {
        assert_contains(&hazards(name), "not_elevation");
    }
}
