//! The host's side of the WIT imports: one module for each, holding its checks.
//!
//! No number or name from a guest is trusted. A bad argument is an error that the guest can pass on; a bad handle is a trap.

/// A method of a WIT resource that only reads it.
macro_rules! getter {
    ($name:ident($held:ident: $resource:ty) -> $returned:ty = $value:expr) => {
        fn $name(&mut self, $held: wasmtime::component::Resource<$resource>) -> $returned {
            let $held = self.table.get(&$held)?;
            Ok($value)
        }
    };
}

/// The `drop` of a WIT resource that needs only to leave the table.
macro_rules! released_on_drop {
    ($resource:ty) => {
        fn drop(&mut self, resource: wasmtime::component::Resource<$resource>) -> wasmtime::Result<()> {
            self.table.delete(resource)?;
            Ok(())
        }
    };
}

mod call;
mod catalog;
mod crs;
mod directory;
mod documents;
mod filing;
mod geometry;
mod guest;
mod handles;
mod http;
mod jobs;
mod justifications;
mod log;
mod parallel;
mod provenance;
mod raster;

mod rights;
mod scratch;
mod sql;
mod state;
mod tools;
mod vector;
mod wasi;
mod workspace;

pub use guest::{Effects, Guest, READING_SETTINGS};
pub use rights::{AssessRights, PlanRights, ReadRights, Rights, RunRights};

use geowarrant_geo::{Bounds, Point};
use geowarrant_protocol::{Error, Object, clip, err_argument};
use wasmtime::component::{HasSelf, Linker, ResourceTableError};

use bindings::geowarrant::plugin::types;

pub mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "plugin",
        imports: { default: trappable },
        trappable_error_type: { "geowarrant:plugin/types.error" => super::Failure },
        with: {
            "geowarrant:plugin/crs.crs": geowarrant_geo::crs::Crs,
            "geowarrant:plugin/crs.transformer": geowarrant_geo::crs::Transformer,
            "geowarrant:plugin/raster.raster": super::raster::SharedRaster,
            "geowarrant:plugin/raster.band": geowarrant_geo::raster::Band,
            "geowarrant:plugin/raster.tile-stream": geowarrant_geo::raster::Scan,
            "geowarrant:plugin/raster.warp-stream": geowarrant_geo::raster::Resampling,
            "geowarrant:plugin/raster.raster-layout": geowarrant_geo::raster::Layout,
            "geowarrant:plugin/raster.raster-writer": super::raster::OpenWriter,
            "geowarrant:plugin/raster.warp": geowarrant_geo::raster::Warp,
            "geowarrant:plugin/parallel.job": super::parallel::Job,
            "geowarrant:plugin/geometry.geometries": geowarrant_geo::geometry::Geometries,
            "geowarrant:plugin/geometry.region": geowarrant_geo::geometry::Region,
            "geowarrant:plugin/geometry.index": geowarrant_geo::geometry::Index,
            "geowarrant:plugin/geometry.surroundings": geowarrant_geo::geometry::Surroundings,
            "geowarrant:plugin/sql.database": geowarrant_geo::vector::sql::Database,
            "geowarrant:plugin/sql.answer": geowarrant_geo::vector::sql::Answer,
            "geowarrant:plugin/vector.vector": super::vector::SharedVector,
            "geowarrant:plugin/vector.layer": geowarrant_geo::vector::Reader,
            "geowarrant:plugin/vector.batch": geowarrant_geo::vector::Batch,
            "geowarrant:plugin/vector.vector-layout": geowarrant_geo::vector::Layout,
            "geowarrant:plugin/vector.vector-writer": super::vector::OpenWriter,
            "geowarrant:plugin/justifications.question": geowarrant_workspace::store::Assessed,
        },
    });
}

/// Every import. What a plugin may import is checked when it is loaded.
pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasi::link(linker)?;
    bindings::Plugin::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

pub enum Failure {
    Reported(Error),
    Trap(wasmtime::Error),
}

type Answer<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Reported(error)
    }
}

impl From<ResourceTableError> for Failure {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}

impl types::Host for Guest {
    fn convert_error(&mut self, failure: Failure) -> wasmtime::Result<types::Error> {
        match failure {
            Failure::Reported(error) => {
                let reported = types::Error { code: error.code.clone(), message: error.message.clone() };
                if !error.details.is_empty() {
                    self.last_failure = Some(error);
                }
                Ok(reported)
            }
            Failure::Trap(trap) => Err(trap),
        }
    }
}

impl From<types::Error> for Error {
    fn from(error: types::Error) -> Self {
        Self::new(clip(&error.code, 64), clip(&error.message, 8000))
    }
}

fn from_points(points: Vec<types::Point>) -> Vec<Point> {
    points.into_iter().map(|point| [point.x, point.y]).collect()
}

fn to_point([x, y]: Point) -> types::Point {
    types::Point { x, y }
}

fn to_points(points: Vec<Point>) -> Vec<types::Point> {
    points.into_iter().map(to_point).collect()
}

fn from_bounds(bounds: types::Bounds) -> Bounds {
    [bounds.min_x, bounds.min_y, bounds.max_x, bounds.max_y]
}

fn to_bounds([min_x, min_y, max_x, max_y]: Bounds) -> types::Bounds {
    types::Bounds { min_x, min_y, max_x, max_y }
}

fn parse_object(json: &str) -> Result<Object, Error> {
    serde_json::from_str(json).map_err(|cause| err_argument!("The text is no JSON object: {cause}."))
}

/// The case of an enum that WIT gives by its name.
fn named<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, Error> {
    T::deserialize(serde_json::Value::from(clip(name, 40))).map_err(|cause| err_argument!("An option is an {cause}."))
}

fn finished_writer() -> Error {
    Error::invalid_argument("The output has been finished already.")
}
