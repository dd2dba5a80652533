//! The `aggregation` domain.

use crate::support::*;

#[test]
fn harmful_statistics_are_hazards_and_look_alikes_are_not() {
    let space = Space::new();
    let grid = Grid::utm(60, 60);
    grid.write(&space, "aspect.tif", |x, _| [350f32, 10.0][x % 2]);
    grid.write(&space, "cover.tif", |x, y| [11u8, 90, 41, 21][(x / 7 + y / 5 * 2) % 4]);
    grid.write(&space, "water.tif", |x, _| u8::from(x < 15));
    grid.write(&space, "heights.tif", |x, y| (x + y) as f32 * 1.5);
    grid.write(&space, "a.tif", |x, y| (x + y) as f32 * 1.5);
    grid.write(&space, "filled.tif", |x, y| if x < 9 { -9999.0 } else { (x + y) as f32 });
    space.write("whole.geojson", feature_collection(32633, &[square(500_000.0, 4_999_400.0, 600.0)]));
    space.write(
        "specks.geojson",
        feature_collection(32633, &[square(500_011.0, 4_999_981.0, 2.0), square(500_100.0, 4_999_800.0, 50.0)]),
    );
    let mut server = space.serve();
    let call = |uri: &str, zones: &str, more: Value| {
        with(&json!({"uri": format!("{uri}.tif"), "zones": format!("{zones}.geojson")}), more)
    };
    for (uri, zones, more, expected) in [
        ("cover", "whole", json!({"stats": ["count", "mean"]}), Some("arithmetic_on_classes")),
        ("cover", "whole", json!({"stats": ["p90"]}), Some("arithmetic_on_classes")),
        ("cover", "whole", json!({"stats": ["majority", "fractions", "area"]}), None),
        ("water", "whole", json!({"stats": ["mean", "sum"], "data_kind": "categorical"}), None),
        ("aspect", "whole", json!({"stats": ["mean"]}), Some("arithmetic_on_angles")),
        ("aspect", "whole", json!({"stats": ["circular_mean"]}), None),
        ("heights", "whole", json!({"stats": ["mean"]}), None),
        ("filled", "whole", json!({"stats": ["mean"]}), Some("undeclared_nodata")),
        ("filled", "whole", json!({}), Some("undeclared_nodata")),
        ("filled", "whole", json!({"stats": ["mean"], "src_nodata": -9999}), None),
        ("heights", "specks", json!({"stats": ["mean"], "rule": "center"}), Some("zones_smaller_than_cells")),
        ("a", "specks", json!({"stats": ["sum"], "rule": "all_touched"}), Some("zones_smaller_than_cells")),
        ("heights", "specks", json!({"stats": ["mean"], "rule": "all_touched"}), None),
        ("a", "specks", json!({"stats": ["sum"]}), None),
        ("heights", "whole", json!({"stats": ["sum"]}), Some("sums_measurements")),
        ("heights", "whole", json!({"stats": ["mean"], "rule": "center"}), None),
    ] {
        let refusal = server.call("zonal_stats", &call(uri, zones, more.clone()));
        assert_eq!(
            (refusal.open_domains(), refusal.hazards()),
            (vec!["aggregation"], Vec::from_iter(expected)),
            "{uri} {more}"
        );
    }
    assert_eq!(server.call("zonal_stats", &call("aspect", "whole", json!({}))).ok()["rows"][0]["circular_mean"], 0.0);

    server
        .call(
            "zonal_stats",
            &call("heights", "whole", json!({"stats": ["Average"], "justifications": [reason("aggregation", "mean")]})),
        )
        .ok();
    server.call("zonal_stats", &call("cover", "whole", json!({"stats": ["mean"]}))).fails("justification_required");
    let composite = json!({"uris": ["heights.tif", "heights.tif"], "method": "mean", "output": "out.tif"});
    assert_eq!(server.call("raster_composite", &composite).ok()["justifications"][0]["reused"], true);
    let misnamed = json!({"stats": ["count", "max"], "justifications": [reason("aggregation", "count")]});
    server.call("zonal_stats", &call("heights", "whole", misnamed)).fails("justification_rejected");
}

#[test]
fn a_stack_in_two_units_is_a_hazard_and_one_that_declares_them_is_not() {
    let space = Space::new();
    let (grid, stored) = (Grid::utm(40, 40), |x: usize, y: usize| (3000 + x * 40 + y) as u16);
    scaled(grid.write(&space, "old.tif", stored), 0.0001, 0.0);
    scaled(grid.write(&space, "new.tif", |x, y| stored(x, y) + 1000), 0.0001, -0.1);
    grid.write(&space, "bare.tif", stored);
    grid.write(&space, "real.tif", |x, y| f32::from(stored(x, y)) / 10_000.0);
    let mut server = space.serve();
    for (uris, scaled, is_hazard) in [
        (["old.tif", "bare.tif"], true, true),
        (["real.tif", "bare.tif"], true, true),
        (["old.tif", "new.tif"], false, true),
        (["old.tif", "new.tif"], true, false),
        (["old.tif", "real.tif"], true, false),
        (["old.tif", "bare.tif"], false, false),
    ] {
        let refusal = server.call(
            "raster_composite",
            &json!({"uris": uris, "method": "median", "scaled": scaled, "output": "out.tif"}),
        );
        assert_eq!(refusal.hazards(), Vec::from_iter(is_hazard.then_some("mixed_scaling")), "{uris:?} {scaled}");
    }
    let both = server
        .justified("raster_composite", &json!({"uris": ["old.tif", "new.tif"], "method": "max", "output": "out.tif"}))
        .ok();
    assert_near(&both["min"], 0.3, 1e-6);
}
