//! Which cells of a grid some geometries cover.

use std::ptr::{null, null_mut};

use gdal::DriverManager;
use gdal::raster::GdalType;
use gdal_sys::CPLErr;
use geowarrant_protocol::{Error, Result, bail};

use super::Geometries;
use crate::MAX_CELLS_AT_ONCE;
use crate::ffi;

impl Geometries {
    /// Their coordinates are columns and rows.
    pub fn rasterize(&self, width: u32, height: u32, all_touched: bool) -> Result<Vec<u8>> {
        self.burn([0, 0, width, height], all_touched, |_| 1.0)
    }

    /// The window is a column, a row, a width and a height.
    pub fn label(&self, window: [u32; 4], all_touched: bool) -> Result<Vec<u32>> {
        self.burn(window, all_touched, |index| index as f64 + 1.0)
    }

    fn burn<T: GdalType + Copy>(
        &self,
        [column, row, width, height]: [u32; 4],
        all_touched: bool,
        mark: impl Fn(usize) -> f64,
    ) -> Result<Vec<T>> {
        if !(1..=MAX_CELLS_AT_ONCE).contains(&(u64::from(width) * u64::from(height))) {
            bail!("limit_exceeded", "From 1 to {MAX_CELLS_AT_ONCE} cells can be marked at once.");
        }
        let made = DriverManager::get_driver_by_name("MEM")
            .and_then(|driver| driver.create_with_band_type::<T, _>("", width as usize, height as usize, 1));
        let mut grid = made.map_err(Error::internal)?;
        grid.set_geo_transform(&[column.into(), 1.0, 0.0, row.into(), 0.0, 1.0]).map_err(Error::internal)?;
        let copy = |geometry: &super::Geometry| geometry.straightened().as_ref().unwrap_or(geometry).to_ogr();
        let copies = Vec::from_iter(self.0.iter().flatten().map(copy));
        let handles = Vec::from_iter(copies.iter().map(super::Ogr::handle));
        let marks: Vec<f64> = (0..self.0.len()).filter(|index| self.0[*index].is_some()).map(mark).collect();
        let options = ffi::c_list([format!("ALL_TOUCHED={all_touched}")])?;
        // SAFETY: there is one band, and one mark for each live geometry, which GDAL only reads.
        let (status, complaints) = ffi::listen(|| unsafe {
            gdal_sys::GDALRasterizeGeometries(
                grid.c_dataset(),
                1,
                [1].as_ptr(),
                handles.len() as i32,
                handles.as_ptr(),
                None,
                null_mut(),
                if marks.is_empty() { null() } else { marks.as_ptr() },
                options.as_ptr(),
                None,
                null_mut(),
            )
        });
        if status != CPLErr::CE_None {
            return Err(Error::internal(complaints.cause()));
        }
        let cells = grid.rasterband(1).and_then(|band| band.read_band_as::<T>()).map_err(Error::internal)?;
        Ok(cells.into_shape_and_vec().1)
    }
}
