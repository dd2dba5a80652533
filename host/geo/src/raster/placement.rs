//! Where a raster's cells lie in another CRS, worked out as a warp would.

use std::ffi::c_void;
use std::ptr::null_mut;

use gdal_sys::CPLErr;

use geowarrant_protocol::{Error, Result, err};

use super::{Grid, Raster};
use crate::crs::Crs;
use crate::{Point, ffi};

/// GDAL's, from a raster's columns and rows to places in some CRS.
pub(super) struct CellTransformer(*mut c_void);

impl CellTransformer {
    pub fn transform(&self, points: &[Point], backwards: bool) -> Result<Vec<Point>> {
        // SAFETY: the transformer is live, and each array holds `count` items.
        ffi::transform_points(points, |count, x, y, z, succeeded| unsafe {
            gdal_sys::GDALGenImgProjTransform(self.0, backwards.into(), count, x, y, z, succeeded);
        })
    }
}

impl Drop for CellTransformer {
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        unsafe { gdal_sys::GDALDestroyGenImgProjTransformer(self.0) };
    }
}

impl Raster {
    pub fn locate(&self, cells: &[Point], target: &Crs) -> Result<Vec<Point>> {
        self.transform_points(cells, target, false)
    }

    pub fn cells_at(&self, places: &[Point], crs: &Crs) -> Result<Vec<Point>> {
        self.transform_points(places, crs, true)
    }

    fn transform_points(&self, points: &[Point], target: &Crs, backwards: bool) -> Result<Vec<Point>> {
        if let Some(mapping) = self.mapping(target)? {
            return mapping.transform(points, backwards);
        }
        self.transformer_to(target)?.transform(points, backwards)
    }

    pub fn suggest_grid(&self, target: &Crs) -> Result<Grid> {
        if let Some(mapping) = self.mapping(target)? {
            return mapping.suggest_grid(self);
        }
        // GDAL takes unit cells at the origin for no transform, and looks for another way to place the raster.
        let Some(transform) = self.transform().filter(|own| own.map(f64::abs) != [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]) else {
            return self.ask_for_grid(target);
        };
        let key = (self.required_crs()?, target.clone(), [self.width, self.height], transform.map(f64::to_bits));
        self.registry.warp_grids.get_or_insert_with(&key, || self.ask_for_grid(target))
    }

    fn ask_for_grid(&self, target: &Crs) -> Result<Grid> {
        let (mut transform, mut width, mut height, mut extent) = ([0.0; 6], 0, 0, [0.0; 4]);
        let (transformer, dataset) = (self.transformer_to(target)?, self.dataset());
        // SAFETY: the dataset and transformer are live, and the arrays have the lengths that GDAL fills.
        let (status, complaints) = ffi::listen(|| unsafe {
            gdal_sys::GDALSuggestedWarpOutput2(
                dataset.c_dataset(),
                Some(gdal_sys::GDALGenImgProjTransform as _),
                transformer.0,
                transform.as_mut_ptr(),
                &mut width,
                &mut height,
                extent.as_mut_ptr(),
                0,
            )
        });
        if status != CPLErr::CE_None {
            return Err(self.unplaceable(target, &complaints));
        }
        Ok(Grid { width: width as u32, height: height as u32, transform })
    }

    /// The CRS, for work that cannot do without one.
    pub(super) fn required_crs(&self) -> Result<Crs> {
        self.crs()?.ok_or_else(|| err!("missing_crs", "{} has no CRS. State it with src_crs.", self.source.path))
    }

    /// The CRS in which PROJ finds each of its cells, also those that lie past the edge of the map.
    pub(super) fn placing_crs(&self) -> Result<Crs> {
        let ends =
            |[x, across, skew, ..]: [f64; 6]| [x, x + across * f64::from(self.width) + skew * f64::from(self.height)];
        self.required_crs()?.spanning(self.transform().map_or([0.0; 2], ends))
    }

    pub(super) fn transformer_to(&self, target: &Crs) -> Result<CellTransformer> {
        let (from, to) = (self.placing_crs()?.horizontal()?, target.horizontal()?);
        let options = ffi::c_list([format!("SRC_SRS={}", from.wkt), format!("DST_SRS={}", to.wkt)])?;
        let dataset = self.dataset();
        // SAFETY: the dataset is open and the options are a string list.
        let (transformer, complaints) = ffi::listen(|| unsafe {
            gdal_sys::GDALCreateGenImgProjTransformer2(dataset.c_dataset(), null_mut(), options.as_ptr())
        });
        if transformer.is_null() {
            return Err(self.unplaceable(target, &complaints));
        }
        Ok(CellTransformer(transformer))
    }

    fn unplaceable(&self, target: &Crs, complaints: &ffi::Complaints) -> Error {
        err!(
            "no_transformation",
            "{} cannot be placed in {}: {}. Choose a CRS that covers the data, or correct the source's with src_crs.",
            self.source.path,
            target.name,
            geowarrant_protocol::clip(&complaints.cause(), 200)
        )
    }
}
