//! Layers, batches of features, and their geometries.

use std::collections::BTreeMap;

pub use crate::bindings::geowarrant::plugin::geometry::Geometries;
pub use crate::bindings::geowarrant::plugin::vector::{Batch, Field, Layer, Vector, VectorLayout, VectorWriter};
use crate::{Bounds, Dataset, Result};

/// Enough features to make a host call cheap, and few enough to keep memory level.
pub const BATCH_SIZE: u32 = 4096;

const SHAPES: &[&str] = &[
    "Unknown",
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
    "CircularString",
    "CompoundCurve",
    "CurvePolygon",
    "MultiCurve",
    "MultiSurface",
    "Curve",
    "Surface",
    "PolyhedralSurface",
    "TIN",
    "Triangle",
];

/// The name for an ISO WKB type code, such as `MultiPolygon Z`.
pub fn type_name(code: u32) -> String {
    let dimensions = ["", " Z", " M", " ZM"][code as usize / 1000 % 4];
    format!("{}{dimensions}", SHAPES.get(code as usize % 1000).unwrap_or(&SHAPES[0]))
}

impl Dataset {
    /// The layer that the settings name, or the only one.
    pub fn layer(&self) -> Result<Layer> {
        Vector::open(self)?.layer(None)
    }
}

/// What a run of geometries really holds, whatever a header says.
#[derive(Default)]
pub struct Census {
    pub features: u64,
    pub without_geometry: u64,
    /// By ISO WKB type code.
    pub types: BTreeMap<u32, u64>,
    pub bounds: Option<Bounds>,
}

impl Census {
    pub fn add(&mut self, geometries: &Geometries) {
        for code in geometries.type_codes() {
            self.features += 1;
            match code {
                0 => self.without_geometry += 1,
                _ => *self.types.entry(code).or_default() += 1,
            }
        }
        self.bounds = geometries.bounds().into_iter().flatten().chain(self.bounds).reduce(Bounds::union);
    }
}

impl Batch {
    /// The attributes of the first features, each as an object.
    pub fn first_rows(&self, limit: u32) -> Result<Vec<crate::Value>> {
        Ok(serde_json::from_str(&self.rows(limit))?)
    }
}
