//! `raster_convert` and `vector_convert`: the same data in another format.

mod raster;
mod vector;

use geowarrant_kit::prelude::*;

plugin! { name: "convert", tools: [raster::RasterConvert, vector::VectorConvert] }
