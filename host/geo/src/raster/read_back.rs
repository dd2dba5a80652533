//! Drivers other than GeoTIFF's report success after dropping a rotation or a mask, or inventing a nodata value.

use gdal::raster::RasterBand;
use gdal::{Dataset, GeoTransformEx};
use geowarrant_protocol::{Result, err};

use super::copy::Job;
use super::opening::variables;
use crate::ffi;
use crate::open::{self, Kind};

impl Job<'_> {
    /// Compares the finished file with what it was copied from.
    pub fn read_back(&self, view: &Dataset) -> Result<()> {
        let open = |name: &str| {
            open::open_named(name, Kind::Raster, &[]).map_err(|said| open::damaged(&self.staged.target, &said.cause()))
        };
        let mut written = open(&self.staged.main_file().absolute().to_string_lossy())?;
        if let Some(first) =
            variables(&written).into_iter().find_map(|first| first.gdal_name).filter(|_| written.raster_count() == 0)
        {
            written = open(&first)?;
        }
        match ffi::listen(|| self.fault(view, &written)).0 {
            Some(fault) => {
                Err(err!("unsupported_format", "{}: {} {fault}. Write a .tif.", self.staged.target, self.staged.driver))
            }
            None => Ok(()),
        }
    }

    fn fault(&self, view: &Dataset, written: &Dataset) -> Option<String> {
        let transform = self.layout.grid.transform;
        let slack = transform[1].hypot(transform[4]) / 100.0;
        let is_kept = |corner: &(f64, f64)| {
            corners(written).iter().any(|kept| (kept.0 - corner.0).hypot(kept.1 - corner.1) <= slack)
        };
        if !self.layout.is_unplaced && !corners(view).iter().all(is_kept) {
            return Some(
                "cannot record where this raster lies, as for a grid that is rotated, south-up or one cell wide"
                    .to_owned(),
            );
        }
        let (before, after) = (view.rasterband(1).ok()?, written.rasterband(1).ok()?);
        let has_mask = |band: &RasterBand| band.mask_flags().is_ok_and(|flags| flags.is_per_dataset());
        if has_mask(&before) && !has_mask(&after) {
            return Some("cannot hold the mask that hides some cells, and no value is free to mark them unless raster_convert is given a wider dtype".to_owned());
        }
        let invented = after.no_data_value().filter(|_| before.no_data_value().is_none())?;
        let is_reached = |band: RasterBand| {
            band.compute_raster_min_max(false).is_ok_and(|range| (range.min..=range.max).contains(&invented))
        };
        view.rasterbands()
            .flatten()
            .any(is_reached)
            .then(|| format!("takes {invented} for nodata unless given another, and the values reach that"))
    }
}

/// In no fixed order, since some formats turn a grid the usual way up.
fn corners(dataset: &Dataset) -> Vec<(f64, f64)> {
    let (width, height) = dataset.raster_size();
    let cells = [(0, 0), (width, 0), (0, height), (width, height)];
    dataset
        .geo_transform()
        .iter()
        .flat_map(|transform| cells.map(|(column, row)| transform.apply(column as f64, row as f64)))
        .collect()
}
