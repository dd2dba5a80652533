//! `raster_reproject` and `vector_reproject`.

mod heights;
mod raster;
mod vector;

use geowarrant_kit::prelude::*;

plugin! { name: "reproject", tools: [raster::RasterReproject, vector::VectorReproject] }
