//! `raster_focal` and `raster_fill`: each cell from those around it.

mod fill;
mod focal;
mod surround;

use geowarrant_kit::prelude::*;

plugin! { name: "focal", tools: [focal::RasterFocal, fill::RasterFill] }
