//! A map's page in headless Chromium. `tests/client/page.cjs` has the steps.

use std::process::Command;

use gdal::spatial_ref::{AxisMappingStrategy, CoordTransform, SpatialRef};

use super::{Value, json, repository, succeed};

pub fn browser(steps: &Value) -> Command {
    let mut node = Command::new("node");
    node.env("NODE_PATH", repository().join("target/tools/npm/node_modules"));
    node.arg(repository().join("tests/client/page.cjs")).arg(steps.to_string());
    node
}

pub fn seen(browser: &mut Command) -> Value {
    let seen: Value = succeed(browser).parse().unwrap();
    assert_eq!(seen["errors"], json!([]));
    seen
}

/// A step at a place, in Web Mercator as GDAL has it.
pub fn step(action: &str, epsg: u32, [x, y]: [f64; 2]) -> Value {
    let [mut own, mercator] = [epsg, 3857].map(|code| SpatialRef::from_epsg(code).unwrap());
    own.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
    let (mut x, mut y) = ([x], [y]);
    CoordTransform::new(&own, &mercator).unwrap().transform_coords(&mut x, &mut y, &mut []).unwrap();
    json!([action, x[0], y[0]])
}

/// A step so many metres east and south of the corner of `Grid::utm`.
pub fn at(action: &str, east: f64, south: f64) -> Value {
    step(action, 32633, [500_000.0 + east, 5_000_000.0 - south])
}
