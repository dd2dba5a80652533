//! The `raster` import.

mod reading;
mod writing;

pub(super) use writing::from_grid;

use std::sync::Arc;

use geowarrant_geo::raster::{GeoTransform, Raster, Values, Window, Writer};

use super::Guest;
use super::bindings::geowarrant::plugin::raster as wit;

pub type SharedRaster = Arc<Raster>;
/// None once finished.
pub type OpenWriter = Option<Writer>;

impl wit::Host for Guest {}

fn to_affine([c, a, b, f, d, e]: GeoTransform) -> wit::Affine {
    wit::Affine { a, b, c, d, e, f }
}

fn from_affine(wit::Affine { a, b, c, d, e, f }: wit::Affine) -> GeoTransform {
    [c, a, b, f, d, e]
}

impl From<wit::Window> for Window {
    fn from(wit::Window { column, row, width, height }: wit::Window) -> Self {
        Self { column, row, width, height }
    }
}

impl From<Window> for wit::Window {
    fn from(Window { column, row, width, height }: Window) -> Self {
        Self { column, row, width, height }
    }
}

impl From<wit::Values> for Values {
    fn from(values: wit::Values) -> Self {
        match values {
            wit::Values::Single(values) => Self::Single(values),
            wit::Values::Double(values) => Self::Double(values),
        }
    }
}

impl From<Values> for wit::Values {
    fn from(values: Values) -> Self {
        match values {
            Values::Single(values) => Self::Single(values),
            Values::Double(values) => Self::Double(values),
        }
    }
}
