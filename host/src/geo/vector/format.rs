//! What an output layer will be, and whether its format and its destination allow that.

use std::io::Read;

use gdal::vector::LayerAccess;

use super::Layer;
use crate::geo::Destination;
use crate::geo::crs::Crs;
use crate::geo::open::{self, Kind};
use crate::geo::output::unsupported_format;
use crate::protocol::{Error, Result};
use crate::workspace::{Delivery, sidecars};

/// Which CRSs a format can name. Given another, drivers write the coordinates anyway, and readers take them for degrees.
#[derive(PartialEq)]
enum CrsSupport {
    Any,
    EpsgCodes,
    Wgs84,
}

pub(super) struct Format {
    pub driver: &'static str,
    extensions: &'static [&'static str],
    crs: CrsSupport,
    enforces_geometry_type: bool,
    pub layer_options: &'static [&'static str],
    /// The field types that it can hold only as text.
    pub as_text: &'static [&'static str],
}

const FORMATS: &[Format] = &[
    Format {
        driver: "GPKG",
        as_text: &["list"],
        extensions: &["gpkg"],
        crs: CrsSupport::Any,
        enforces_geometry_type: true,
        layer_options: &[],
    },
    Format {
        driver: "ESRI Shapefile",
        as_text: &["list", "time"],
        extensions: &["shp"],
        crs: CrsSupport::Any,
        enforces_geometry_type: false,
        layer_options: &["ENCODING=UTF-8"],
    },
    Format {
        driver: "GeoJSON",
        as_text: &[],
        extensions: &["geojson", "json"],
        crs: CrsSupport::EpsgCodes,
        enforces_geometry_type: false,
        layer_options: &[],
    },
    Format {
        driver: "FlatGeobuf",
        as_text: &["list"],
        extensions: &["fgb"],
        crs: CrsSupport::Any,
        enforces_geometry_type: true,
        layer_options: &[],
    },
    Format {
        driver: "GML",
        as_text: &[],
        extensions: &["gml"],
        crs: CrsSupport::EpsgCodes,
        enforces_geometry_type: true,
        layer_options: &[],
    },
    Format {
        driver: "KML",
        as_text: &["list", "int64", "date", "time", "datetime", "binary"],
        extensions: &["kml"],
        crs: CrsSupport::Wgs84,
        enforces_geometry_type: false,
        layer_options: &[],
    },
];

#[derive(Clone)]
pub struct Layout {
    pub destination: Destination,
    pub like: Layer,
    pub crs: Crs,
    /// An ISO code.
    pub geometry_type: u32,
}

impl Layout {
    pub(super) fn format(&self) -> Result<&'static Format> {
        let path = &self.destination.path;
        let format = FORMATS.iter().find(|format| format.extensions.contains(&path.extension().as_str()));
        format.ok_or_else(|| {
            unsupported_format(path, "vector", FORMATS.iter().flat_map(|format| format.extensions).copied())
        })
    }

    pub fn enforces_geometry_type(&self) -> bool {
        self.format().is_ok_and(|format| format.enforces_geometry_type)
    }

    pub(super) fn layer_name(&self) -> String {
        self.destination.layer.clone().unwrap_or_else(|| self.destination.path.stem())
    }

    /// Says how the layer would reach its destination.
    pub fn check(&self) -> Result<Delivery> {
        let (format, path) = (self.format()?, &self.destination.path);
        self.like.require_one_geometry_column()?;
        let id = self.crs.id.as_deref().unwrap_or_default();
        let lacking = match format.crs {
            CrsSupport::EpsgCodes if !id.starts_with("EPSG:") => Some("a CRS that has no EPSG code"),
            CrsSupport::Wgs84 if id != "EPSG:4326" => Some("any CRS but EPSG:4326"),
            _ => None,
        };
        if let Some(lacking) = lacking {
            return Err(Error::new(
                "unsupported_format",
                format!(
                    "{path}: {} cannot record {lacking}, so readers would misplace the data. Write a .gpkg or .fgb.",
                    format.driver
                ),
            ));
        }
        if self.layer_name().trim().is_empty()
            || (format.driver == "ESRI Shapefile" && self.layer_name() != path.stem())
        {
            return Err(Error::invalid_argument(
                "output_layer cannot be empty, and a shapefile's layer is named after its file. Leave it out.",
            ));
        }
        let delivery = match path.stamp() {
            Some(stamp) if format.driver == "GPKG" && self.joins_geopackage()? => Delivery::Update(stamp),
            // If another server makes the file meanwhile, its layers must not be replaced with it.
            None if format.driver == "GPKG" && sidecars::existing(path).is_empty() => Delivery::New,
            _ => self.destination.delivery(),
        };
        delivery.check(path).map(|()| delivery)
    }

    /// Whether the existing file is a GeoPackage, in which only this one layer may change.
    fn joins_geopackage(&self) -> Result<bool> {
        let (path, name) = (&self.destination.path, self.layer_name());
        if !path.open().and_then(starts_as_sqlite).map_err(|cause| Error::io(&format!("read {path}"), &cause))? {
            return Ok(false);
        }
        let existing = open::open(path, Kind::Any, &[])?.dataset;
        if !self.destination.overwrite && existing.layers().any(|layer| layer.name().eq_ignore_ascii_case(&name)) {
            return Err(Error::new(
                "output_exists",
                format!(
                    "{path} already has a layer {name}. Pass overwrite: true to replace that layer, or name another with output_layer."
                ),
            ));
        }
        Ok(true)
    }
}

fn starts_as_sqlite(file: std::fs::File) -> std::io::Result<bool> {
    let mut magic = Vec::new();
    file.take(16).read_to_end(&mut magic)?;
    Ok(magic == b"SQLite format 3\0")
}
