//! The SDK's rasters, and what the bundled tools do with them.

mod dtype;
mod gaps;
mod height_unit;
pub mod outline;
mod placement;
mod quality;

pub use dtype::Dtype;
pub use gaps::{Gaps, Spread};
pub use geowarrant_sdk::raster::*;
pub use height_unit::HeightUnit;
pub use outline::ring_area;
pub use placement::{AffineOrigin, CellShape, GridPart, Placement, RasterPlacement, covering};
pub use quality::QualityRule;
