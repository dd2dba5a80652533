//! Data cubes: NetCDF, Zarr, HDF5 and GRIB, read by what their coordinates and attributes mean.
//!
//! GDAL's flat view of these guesses the axes, evens out their spacing and honours one missing value. Here it only decodes.

mod calendar;
mod cf;
mod chunks;
mod coding;
mod coordinates;
mod dimensions;
mod grib;
mod grid_mapping;
mod mesh;
mod multidim;
mod stations;
mod tagged;
pub mod xyz;

pub use coding::Coding;
pub use dimensions::{Dimension, band_tags, select};
pub use mesh::Mesh;
pub use stations::read as read_stations;
pub use tagged::dimensions_in_tags;

use std::sync::Arc;

use gdal::raster::GdalType;
use geowarrant_protocol::{Result, Warning};
use geowarrant_workspace::CheckedPath;

use crate::cells::{Dtype, GeoTransform, Values, Variable, Window};
use crate::columns::Scalar;
use crate::crs::{Crs, Registry};
use crate::open::{self, Source};

/// Names and values, as GDAL's metadata has them.
#[derive(Clone, Default)]
pub struct Tags(pub Vec<(String, String)>);

impl Tags {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.trim())
    }

    pub fn or_insert(&mut self, name: &str, value: Option<String>) {
        let value = value.filter(|_| self.get(name).is_none());
        self.0.extend(value.map(|value| (name.to_owned(), value)));
    }

    /// Empty unless every item is a number.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        let items =
            self.get(name).unwrap_or_default().split(['{', '}', '[', ']', ',', ' ']).filter(|item| !item.is_empty());
        items
            .map(|item| item.parse().or_else(|_| item.trim_end_matches(['f', 's', 'b']).parse()).ok())
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.numbers(name).first().copied()
    }
}

/// A type that cells are read as.
pub trait Cell: GdalType + Copy + Default {
    fn wrap(cells: Vec<Self>) -> Values;
    /// Empty for values of the other type.
    fn within(values: &Values) -> &[Self];
}

macro_rules! cell {
    ($float:ty, $variant:ident) => {
        impl Cell for $float {
            fn wrap(cells: Vec<Self>) -> Values {
                Values::$variant(cells)
            }

            fn within(values: &Values) -> &[Self] {
                if let Values::$variant(cells) = values { cells } else { &[] }
            }
        }
    };
}

cell!(f32, Single);
cell!(f64, Double);

/// What the bands of one variable have in common.
pub struct Field {
    pub dtype: Dtype,
    pub unit: Option<String>,
    pub description: Option<String>,
    pub coding: Coding,
    pub tags: Tags,
}

/// Where a cube's cells come from. It counts its bands from 0.
pub trait Store: Send + Sync {
    fn field(&self, band: u32) -> &Field;
    /// The columns, rows and bands that are decoded together.
    fn chunk(&self) -> [u32; 3];
    /// Stored values, from the north-west.
    fn read(&self, bands: &[u32], window: Window) -> Result<Vec<Values>>;
}

pub enum Place {
    Even(GeoTransform),
    Uneven(Mesh),
}

/// One grid, with a band for each place along the other dimensions.
pub struct Cube {
    pub size: [u32; 2],
    pub place: Place,
    pub crs: Option<Crs>,
    pub tags: Tags,
    /// Each band's number in the store.
    pub bands: Vec<u32>,
    pub store: Box<dyn Store>,
}

#[derive(Default)]
pub struct Contents {
    pub driver: String,
    /// Empty where there is only one.
    pub variables: Vec<Variable>,
    /// None while a variable is yet to be chosen.
    pub cube: Option<Cube>,
    /// Of the cube, or else of all the variables.
    pub dimensions: Vec<Dimension>,
    pub files: Vec<CheckedPath>,
    pub notes: Vec<Warning>,
}

/// None for a file that is no cube, or whose arrays have no coordinates.
pub fn open(source: &Source, registry: &Arc<Registry>) -> Result<Option<Contents>> {
    let mut contents = match open::CubeFormat::of(&source.path) {
        Some(open::CubeFormat::Arrays) => cf::open(source, registry)?,
        Some(open::CubeFormat::Grib) => Some(grib::open(source, registry)?),
        Some(open::CubeFormat::Xyz) => Some(xyz::open(source)?),
        None => None,
    };
    if let Some(Contents { cube: Some(cube), dimensions, .. }) = &mut contents {
        if let Some(kept) = dimensions::select(dimensions, source)? {
            cube.bands = kept.iter().map(|band| cube.bands[*band]).collect();
        }
        cube.tags.0.extend(dimensions::axis_tags(dimensions));
    }
    Ok(contents)
}

fn note(code: &str, message: String) -> Warning {
    Warning { code: code.to_owned(), message }
}

/// One window of a plane that is held whole.
fn cut_out(plane: &[f64], width: u32, window: Window) -> Values {
    let rows = plane.chunks_exact(width as usize).skip(window.row as usize).take(window.height as usize);
    Values::Double(rows.flat_map(|row| &row[window.column as usize..][..window.width as usize]).copied().collect())
}

/// Stations or scattered samples, which are read as a layer.
#[derive(Default)]
pub struct PointTable {
    pub driver: String,
    /// Each with its name, its type and a value for every row.
    pub columns: Vec<(String, &'static str, Vec<Scalar<'static>>)>,
    /// The columns of x and y.
    pub axes: [usize; 2],
    pub is_in_degrees: bool,
    pub files: Vec<CheckedPath>,
    pub notes: Vec<Warning>,
}
