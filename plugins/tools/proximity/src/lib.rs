//! `raster_distance` and `points_density`: how far each cell is from things, and how many are near it.

mod density;
mod distance;
mod sites;

use geowarrant_kit::prelude::*;

plugin! { name: "proximity", tools: [distance::RasterDistance, density::PointsDensity] }
