//! All use of GDAL, GEOS and PROJ, behind safe types.

pub mod columns;
mod confine;
pub mod content;
pub mod crs;
mod cube;
mod datasets;
mod ffi;
pub mod geometry;
pub mod inline;
mod installation;
mod open;
mod output;
pub mod raster;
mod table;
pub mod threads;
pub mod vector;

pub use confine::{data_folders, drivers, start};
pub use datasets::{Context, Datasets};
pub use geowarrant_common::WkbType;
pub use installation::{grid_folder, use_own_data};
pub use open::{Source, files_of};
pub use output::{Destination, Staged};
pub use table::Mark;
pub use table::read as read_table;

use geowarrant_protocol::Libraries;

pub const MAX_CELLS_AT_ONCE: u64 = 1 << 24;

/// The metadata item that holds the note. GeoJSON has only its `description`.
pub const NOTE_TAG: &str = "GEOWARRANT_PROVENANCE";

/// x, then y, whatever the CRS's official axis order. NaN where there is no position.
pub type Point = [f64; 2];

/// West, south, east, north.
pub type Bounds = [f64; 4];

pub const NOWHERE: Point = [f64::NAN; 2];

pub fn libraries() -> Libraries {
    let build = gdal::version::VersionInfo::build_info();
    let built_with = |key| build.get(key).cloned().unwrap_or_else(|| "none".to_owned());
    Libraries {
        geowarrant: env!("CARGO_PKG_VERSION").to_owned(),
        gdal: gdal::version::VersionInfo::release_name(),
        proj: built_with("PROJ_RUNTIME_VERSION"),
        geos: built_with("GEOS_VERSION"),
    }
}
