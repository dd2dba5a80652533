//! All use of GDAL, GEOS and PROJ, behind safe types.

mod cells;
pub mod columns;
mod confine;
pub mod content;
mod context;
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
mod reach;
mod table;
pub mod threads;
pub mod vector;

pub use confine::data_folders;
pub use context::Context;
pub use datasets::Datasets;
pub use geowarrant_common::WkbType;
pub use installation::{grid_folder, use_own_data};
pub use open::{Mark, Source, files_of};
pub use output::{Destination, Staged};

pub use table::read as read_table;

use std::path::Path;
use std::sync::Arc;

use geowarrant_protocol::{Libraries, Result};
use geowarrant_workspace::Workspace;
use geowarrant_workspace::remote::Remote;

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

pub fn start(workspace: &Workspace, scratch: &Path, remote: &Arc<Remote>, sandboxed: bool) -> Result<Arc<Context>> {
    confine::start(workspace, scratch, remote, sandboxed)?;
    raster::Raster::register_lending();
    Ok(Arc::new(Context::new()))
}

/// With those that we read without GDAL.
pub fn drivers() -> Vec<String> {
    let own = ["CSV", "XLSX", "XLS", "ODS", vector::parquet::DRIVER].map(String::from);
    gdal::DriverManager::all().map(|driver| driver.short_name()).chain(own).collect()
}
