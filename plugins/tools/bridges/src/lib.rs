//! `vector_rasterize` and `raster_polygonize`: from features to cells, and back.

mod burning;
mod patches;
mod polygonize;
mod rasterize;

use geowarrant_kit::prelude::*;

plugin! { name: "bridges", tools: [rasterize::VectorRasterize, polygonize::RasterPolygonize] }
