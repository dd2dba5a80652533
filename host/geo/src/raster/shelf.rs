//! The small GeoTIFFs that one call has opened. Its plan, its domains and its run each ask for the same file,
//! and for a small one opening costs more than reading.

use std::sync::Arc;

use geowarrant_protocol::Result;
use geowarrant_workspace::{CheckedPath, Remembered};

use super::Raster;
use crate::{Source, files_of};

const MOST_KEPT: usize = 8;
/// An open raster keeps what it has decoded.
const MOST_CELLS: u64 = 1 << 20;

pub struct Shelf(Remembered<Arc<Raster>>);

impl Default for Shelf {
    fn default() -> Self {
        Self(Remembered::with_capacity(MOST_KEPT))
    }
}

impl Shelf {
    pub fn open(&self, source: Source) -> Result<Arc<Raster>> {
        let raster = self.0.get_or_try(key(&source), || -> Result<_> {
            let raster = Raster::open(source.clone())?;
            let evidence = if is_worth_keeping(&raster) { raster.files.clone() } else { Vec::new() };
            Ok((raster, evidence))
        })?;
        // Whoever opens a file twice at once may read both at once. The shelf and this function are the other two holders.
        if Arc::strong_count(&raster) > 2 { Raster::open(source) } else { Ok(raster) }
    }

    /// The files that make up the dataset at `path`, of whatever kind.
    pub fn files_of(&self, path: &CheckedPath) -> Result<Vec<CheckedPath>> {
        let kept = self.0.get(&key(&Source::plain(path.clone())));
        kept.map_or_else(|| files_of(path), |raster| Ok(raster.files.clone()))
    }
}

/// Other formats may hold a lock, or read files that are not their own.
fn is_worth_keeping(raster: &Raster) -> bool {
    let (path, cells) = (&raster.source.path, u64::from(raster.width) * u64::from(raster.height));
    raster.driver == "GTiff"
        && path.origin().is_none()
        && path.extension() != "zip"
        && cells.saturating_mul(raster.band_count.into()) <= MOST_CELLS
}

fn key(source: &Source) -> String {
    let Source {
        path,
        variable,
        crs,
        nodata,
        window,
        alpha_is_data,
        layer: _,
        encoding: _,
        decimal: _,
        x_field: _,
        y_field: _,
        long_edges: _,
        allows_partial: _,
    } = source;
    format!("{:?}", (path.absolute(), variable, crs.as_ref().map(|crs| &crs.wkt), nodata, window, alpha_is_data))
}
