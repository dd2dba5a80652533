//! Rasters: what a file holds, its cells, and new files.

mod band;
mod cache_room;
mod cog;
mod copy;
mod description;

mod feed;
mod format;
mod layout;
mod lending;
mod opening;
mod packing;
mod placement;
mod planes;
mod prefetch;
mod read_back;
mod remote;
mod resample;
mod scan;

mod tile;
mod uneven;
mod utilities;
mod warp;

mod writer;

pub(crate) use crate::cells::Dtype;
pub use crate::cells::{GeoTransform, Grid, Values, Variable, Window};
pub use crate::cube::Dimension;
pub use band::Band;
pub use feed::{Area, Feed, Input, Readers};
pub use layout::Layout;
pub use resample::Resampling;
pub use scan::Scan;

pub use tile::Tile;
pub use warp::Warp;
pub use writer::Writer;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use gdal::Dataset;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, Warning};
use geowarrant_workspace::CheckedPath;

use super::crs::{Crs, Registry};
use super::cube::{self, Coding, Cube, Tags};
use super::open::archive::Unpacked;
use super::open::{self, Kind, Source};
use super::{Point, ffi};

/// How the cells are read, where that is not as GDAL would.
#[derive(Default)]
struct Reading {
    cube: Option<Cube>,
    /// Of a NetCDF or HDF variable that GDAL lays out.
    coding: Option<Coding>,
    /// What GDAL opens it with.
    options: Vec<String>,
    /// What must last as long as it is read.
    _unpacked: Vec<Arc<Unpacked>>,
    _loan: Option<lending::Loan>,
}

pub struct Raster {
    pub(crate) source: Source,
    registry: Arc<Registry>,
    gdal_name: String,
    /// For a cube, only its size and place.
    dataset: Mutex<Dataset>,
    handles: Mutex<prefetch::Handles>,
    reading: Arc<Reading>,
    dimensions: OnceLock<Vec<Dimension>>,
    /// The band that hides the others.
    alpha: Option<u32>,
    /// What was assumed in reading it.
    pub notes: Vec<Warning>,
    crs: OnceLock<Result<Option<Crs>>>,
    pub driver: String,
    pub width: u32,
    pub height: u32,
    /// 0 while a variable is yet to be chosen.
    pub band_count: u32,
    pub variables: Vec<Variable>,
    pub files: Vec<CheckedPath>,
}

impl Raster {
    fn dataset(&self) -> MutexGuard<'_, Dataset> {
        self.dataset.locked()
    }

    /// The same raster for another thread to read.
    fn reopen(&self) -> Result<Arc<Self>> {
        self.reopen_for(1)
    }

    /// The same, with a local GeoTIFF's blocks decoded on so many threads.
    fn reopen_for(&self, cores: usize) -> Result<Arc<Self>> {
        let is_local_tiff = self.driver == "GTiff" && self.source.path.remote_parts().is_none();
        let threads = (is_local_tiff && cores > 1).then(|| format!("NUM_THREADS={cores}"));
        let options = &Vec::from_iter(self.reading.options.iter().cloned().chain(threads));
        let dataset = open::open_named(&self.gdal_name, Kind::Raster, options).map_err(|said| self.damaged(&said))?;
        if (dataset.raster_size(), dataset.raster_count())
            != ((self.width as usize, self.height as usize), self.band_count as usize)
        {
            return Err(open::damaged(&self.source.path, "it changed while it was being read"));
        }
        Ok(Arc::new(Self {
            source: self.source.clone(),
            registry: self.registry.clone(),
            gdal_name: self.gdal_name.clone(),
            dataset: Mutex::new(dataset),
            handles: Mutex::default(),
            crs: self.crs.clone(),
            driver: self.driver.clone(),
            variables: Vec::new(),
            reading: self.reading.clone(),
            dimensions: OnceLock::new(),
            notes: Vec::new(),
            files: Vec::new(),
            ..*self
        }))
    }

    fn cube(&self) -> Option<&Cube> {
        self.reading.cube.as_ref()
    }

    /// What tells its bands apart, such as time and level.
    pub fn dimensions(&self) -> &[Dimension] {
        self.dimensions.get_or_init(|| {
            let (own, dataset) = (Tags(self.tags()), self.dataset());
            let of_band = |band: u32| {
                Tags(dataset.rasterband(band as usize + 1).map(|band| ffi::metadata(&band, "")).unwrap_or_default())
            };
            cube::dimensions_in_tags(&own, self.band_count, of_band)
        })
    }

    fn damaged(&self, complaints: &ffi::Complaints) -> Error {
        open::damaged(&self.source.path, &complaints.cause())
    }

    pub fn tags(&self) -> Vec<(String, String)> {
        self.cube().map_or_else(|| ffi::metadata(&*self.dataset(), ""), |cube| cube.tags.0.clone())
    }

    pub fn structure(&self) -> Vec<(String, String)> {
        ffi::metadata(&*self.dataset(), "IMAGE_STRUCTURE")
    }

    pub fn transform(&self) -> Option<GeoTransform> {
        // Some drivers report this one when they have none.
        const IDENTITY: GeoTransform = [0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        let (transform, _) = ffi::listen(|| self.dataset().geo_transform().ok());
        transform.filter(|transform| *transform != IDENTITY && self.band_count > 0)
    }

    /// Pairs of a cell position and a place.
    pub fn control_points(&self) -> Vec<(Point, Point)> {
        let dataset = self.dataset();
        dataset.gcps().iter().map(|point| ([point.pixel(), point.line()], [point.x(), point.y()])).collect()
    }

    pub fn crs(&self) -> Result<Option<Crs>> {
        self.crs.get_or_init(|| self.read_crs()).clone()
    }

    fn read_crs(&self) -> Result<Option<Crs>> {
        if self.source.crs.is_some() || self.band_count == 0 {
            return Ok(self.source.crs.clone());
        }
        if let Some(cube) = self.cube() {
            return Ok(cube.crs.clone());
        }
        let by_control_points = self.transform().is_none() && !self.control_points().is_empty();
        let dataset = self.dataset();
        // SAFETY: the dataset is open, and returns null or a reference that it keeps alive.
        let (crs, _) = ffi::listen(|| unsafe {
            Crs::from_handle(
                &self.registry,
                match by_control_points {
                    true => gdal_sys::GDALGetGCPSpatialRef(dataset.c_dataset()),
                    false => gdal_sys::GDALGetSpatialRef(dataset.c_dataset()),
                },
            )
        });
        crs
    }
}
