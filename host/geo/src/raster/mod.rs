//! Rasters: what a file holds, its cells, and new files.

mod band;
mod cache_room;
mod cog;
mod copy;
mod description;
mod dtype;
mod feed;
mod format;
mod layout;
mod placement;
mod read_back;
mod remote;
mod resample;
mod scan;

mod tile;
mod utilities;
mod warp;
mod writer;

pub use band::Band;
pub use feed::{Area, Feed, Input, Readers};
pub use layout::Layout;
pub use resample::resample_all;
pub use scan::Scan;

pub use tile::{MAX_CELLS_AT_ONCE, Tile, Values, Window};
pub use warp::Warp;
pub use writer::Writer;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use gdal::{Dataset, Metadata};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, clip, err, err_argument};
use geowarrant_workspace::CheckedPath;

use super::crs::{Crs, Registry};
use super::open::{self, Kind, Source};
use super::{Point, ffi};

/// In GDAL's order: x of the corner, x per column, x per row, y of the corner, y per column, y per row.
pub type GeoTransform = [f64; 6];

#[derive(Clone, Copy)]
pub struct Grid {
    pub width: u32,
    pub height: u32,
    pub transform: GeoTransform,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub description: String,
    gdal_name: String,
}

pub struct Raster {
    pub(crate) source: Source,
    registry: Arc<Registry>,
    gdal_name: String,
    dataset: Mutex<Dataset>,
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
    pub(crate) fn open(source: Source, registry: &Arc<Registry>) -> Result<Arc<Self>> {
        let open::Opened { mut dataset, mut name, files } = open::open(&source.path, Kind::Raster, &[])?;
        let variables = variables(&dataset);
        let chosen = match (&source.variable, &variables[..]) {
            (Some(wanted), []) if only_variable(&dataset).as_ref() == Some(wanted) => None,
            (Some(wanted), _) => Some(find_variable(&source.path, &variables, wanted)?),
            (None, [only]) if dataset.raster_count() == 0 => Some(only),
            (None, _) => None,
        };
        if let Some(variable) = chosen {
            name.clone_from(&variable.gdal_name);
            dataset = open::open_named(&name, Kind::Raster, &[])
                .map_err(|said| open::damaged(&source.path, &said.cause()))?;
        }
        if let Some(window) = source.window {
            name = remote::view_of(&dataset, window)
                .ok_or_else(|| err_argument!("The window {window:?} does not lie inside {}.", source.path))?;
            dataset = open::open_named(&name, Kind::Raster, &[])
                .map_err(|said| open::damaged(&source.path, &said.cause()))?;
        }
        // A TIFF of several pages opens as its first, which would answer for the whole file.
        let undecided = chosen.is_none() && variables.len() > 1;
        let (width, height) = if undecided { (0, 0) } else { dataset.raster_size() };
        Ok(Arc::new(Self {
            driver: dataset.driver().short_name(),
            width: width as u32,
            height: height as u32,
            band_count: if undecided { 0 } else { dataset.raster_count() as u32 },
            dataset: Mutex::new(dataset),
            crs: OnceLock::new(),
            gdal_name: name,
            registry: registry.clone(),
            source,
            variables,
            files,
        }))
    }

    fn dataset(&self) -> MutexGuard<'_, Dataset> {
        self.dataset.locked()
    }

    /// The same raster for another thread to read.
    fn reopen(&self) -> Result<Arc<Self>> {
        let dataset = open::open_named(&self.gdal_name, Kind::Raster, &[]).map_err(|said| self.damaged(&said))?;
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
            crs: self.crs.clone(),
            driver: self.driver.clone(),
            variables: Vec::new(),
            files: Vec::new(),
            ..*self
        }))
    }

    fn damaged(&self, complaints: &ffi::Complaints) -> Error {
        open::damaged(&self.source.path, &complaints.cause())
    }

    pub fn tags(&self) -> Vec<(String, String)> {
        ffi::metadata(&*self.dataset(), "")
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

fn variables(dataset: &Dataset) -> Vec<Variable> {
    let entries: std::collections::HashMap<_, _> = ffi::metadata(dataset, "SUBDATASETS").into_iter().collect();
    let variable = |number: usize| {
        let gdal_name = entries.get(&format!("SUBDATASET_{number}_NAME"))?.clone();
        let name = match gdal_name.strip_prefix("GTIFF_DIR:") {
            Some(page_and_file) => page_and_file.split(':').next()?,
            None => gdal_name.rsplit_once("\":").or(gdal_name.rsplit_once(':'))?.1.trim_start_matches('/'),
        };
        Some(Variable {
            name: name.to_owned(),
            description: entries.get(&format!("SUBDATASET_{number}_DESC")).cloned().unwrap_or_default(),
            gdal_name,
        })
    };
    (1..).map_while(variable).collect()
}

/// A NetCDF file of one variable lists none.
fn only_variable(dataset: &Dataset) -> Option<String> {
    dataset.rasterband(1).ok()?.metadata_item("NETCDF_VARNAME", "")
}

fn find_variable<'a>(path: &CheckedPath, variables: &'a [Variable], wanted: &str) -> Result<&'a Variable> {
    variables.iter().find(|variable| variable.name == wanted).ok_or_else(|| {
        let names: Vec<_> = variables.iter().map(|variable| variable.name.as_str()).collect();
        let remedy = match names[..] {
            [] => "It holds one raster, so leave variable out".to_owned(),
            _ => format!("Choose one of: {}", clip(&names.join(", "), 1000)),
        };
        err!("unknown_variable", "{path} has no variable {:?}. {remedy}.", clip(wanted, 100))
    })
}
