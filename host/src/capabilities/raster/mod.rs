//! The `raster` import.

mod reading;
mod writing;

use std::sync::Arc;

use super::Guest;
use super::bindings::geowarrant::plugin::raster as wit;
use crate::geo::raster::{GeoTransform, Raster, Window, Writer};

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

fn from_window(wit::Window { column, row, width, height }: wit::Window) -> Window {
    Window { column, row, width, height }
}
