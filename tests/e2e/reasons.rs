//! A reason is quoted only for the matter that it was given for.

use crate::support::*;

fn cut(uri: &str, output: &str, at: f64) -> Value {
    io(uri, output, json!({"method": "breaks", "breaks": [at]}))
}

#[test]
fn a_threshold_holds_for_its_numbers_and_its_kind_of_data() {
    let space = Space::new();
    for (name, most) in [("slope.tif", 40.0), ("slope_east.tif", 35.0), ("ndvi.tif", 0.9)] {
        Grid::utm(30, 30).write(&space, name, |x, y| (noise(x, y) * most) as f32);
    }
    let mut server = space.serve();
    server.justified("raster_classify", &cut("slope.tif", "steep.tif", 15.0)).ok();
    server.justified("raster_classify", &cut("slope.tif", "flat.tif", 0.3)).ok();
    for call in [cut("ndvi.tif", "green.tif", 0.3), cut("slope.tif", "steeper.tif", 25.0)] {
        assert_eq!(server.call("raster_classify", &call).open_domains(), ["threshold"]);
    }
    assert_eq!(
        server.call("raster_classify", &cut("slope_east.tif", "next.tif", 15.0)).ok()["justifications"][0]["reused"],
        true
    );
    let methods = server.provenance("methods", json!({"uri": "next.tif"})).ok().to_string();
    assert_contains(&methods, "first given for");
    assert_contains(&methods, "slope.tif");
}
