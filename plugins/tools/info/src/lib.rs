//! `raster_info` and `vector_info`: what a file holds, before anything is done to it.

mod checks;
mod raster;
mod resources;
mod vector;

use geowarrant_kit::prelude::*;

plugin! {
    name: "info",
    tools: [raster::RasterInfo, vector::VectorInfo],
    resources: [resources::Format, resources::RasterFacts, resources::VectorFacts, resources::Bands],
}

#[output]
#[derive(Clone, Default)]
struct CrsFacts {
    /// The authority's code, such as EPSG:4326, or else WKT.
    crs: Option<String>,
    /// The CRS's name.
    crs_name: Option<String>,
    /// The unit of its coordinates.
    crs_unit: Option<String>,
    /// Whether those are longitudes and latitudes.
    crs_is_geographic: Option<bool>,
}

impl CrsFacts {
    fn of(crs: Option<&Crs>) -> Self {
        Self {
            crs: crs.map(Crs::text),
            crs_name: crs.map(Crs::name),
            crs_unit: crs.map(|crs| crs.unit().name),
            crs_is_geographic: crs.map(Crs::is_geographic),
        }
    }
}

fn warn_of_missing_crs(what: &str) {
    warning!(
        "missing_crs",
        "{what} has no CRS, so its place on the ground is unknown. Tools that need one take it from src_crs."
    );
}
