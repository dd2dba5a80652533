//! `raster_reproject` and `vector_reproject`.

mod heights;
mod raster;
mod vector;

use geowarrant_sdk::prelude::*;

plugin! { name: "reproject", tools: [raster::RasterReproject, vector::VectorReproject] }
