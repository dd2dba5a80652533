//! `raster_viewshed` and `raster_suitability`: what can be seen from a site, and which site is best.

mod suitability;
mod viewshed;

use geowarrant_kit::prelude::*;

plugin! { name: "siting", tools: [viewshed::RasterViewshed, suitability::RasterSuitability] }
