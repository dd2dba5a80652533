//! What an output layer will be, and whether its format and its destination allow that.

use std::io::Read;
use std::sync::Arc;

use gdal::DriverManager;
use gdal::vector::LayerAccess;
use geowarrant_common::{GeometryType, WkbType};
use geowarrant_protocol::{Error, Result, bail_argument, err};
use geowarrant_workspace::{Delivery, MAX_NAME_BYTES, sidecars};

use super::format::{CrsSupport, FORMATS, Format, SHAPEFILE, Shapes};
use crate::Destination;
use crate::crs::Crs;
use crate::open::{self, Kind};
use crate::output::choose_format;
use crate::vector::field::Field;
use crate::vector::layer::Layer;
use crate::vector::{Reader, encoding};

#[derive(Clone)]
pub struct Layout {
    pub destination: Destination,
    pub(super) like: Arc<Layer>,
    pub crs: Option<Crs>,
    /// An ISO code; none for a table.
    pub geometry_type: Option<WkbType>,
    pub driver: Option<String>,
    pub fields: Option<Vec<String>>,
    pub encoding: Option<String>,
    /// A JSON object, for the top level of a GeoJSON file.
    pub members: Option<String>,
    /// The closest zoom level of tiles.
    pub max_zoom: Option<u8>,
    /// How it was made, for a format that has room.
    pub(super) note: Arc<str>,
}

impl Layout {
    pub fn new(destination: Destination, like: &Reader, note: &str) -> Self {
        let like = like.layer.clone();
        Self {
            destination,
            geometry_type: like.geometry_type,
            like,
            crs: None,
            driver: None,
            fields: None,
            encoding: None,
            members: None,
            max_zoom: None,
            note: note.into(),
        }
    }

    pub(super) fn format(&self) -> Result<&'static Format> {
        let path = &self.destination.path;
        let format = choose_format(path, "vector", self.driver.as_deref(), FORMATS, |format| {
            (format.driver, format.aliases, format.extensions)
        })?;
        if !format.extensions.contains(&path.extension().as_str())
            && [SHAPEFILE, "OpenFileGDB"].contains(&format.driver)
        {
            return Err(
                self.unsupported(&format!("be written under that name. End it with .{}", format.extensions[0]), format)
            );
        }
        if format.shapes != Shapes::Columns
            && format.driver != crate::vector::parquet::DRIVER
            && DriverManager::get_driver_by_name(format.driver).is_err()
        {
            return Err(self.unsupported("be written by this build of GDAL. Write a .gpkg or .fgb", format));
        }
        Ok(format)
    }

    pub fn driver_name(&self) -> Result<&'static str> {
        Ok(self.format()?.driver)
    }

    pub fn has(&self, format_trait: &str) -> bool {
        self.format().is_ok_and(|format| match format_trait {
            "layers" => format.has_layers,
            "typed" => matches!(format.shapes, Shapes::OneKind | Shapes::Columns),
            "encodings" => [SHAPEFILE, "CSV"].contains(&format.driver),
            "wgs84" => matches!(format.crs, CrsSupport::EpsgCodes | CrsSupport::Wgs84),
            _ => false,
        })
    }

    pub fn takes(&self, found: WkbType) -> bool {
        self.format().is_ok_and(|format| self.geometry_type.is_some_and(|declared| format.takes(declared, found)))
    }

    pub fn records_crs(&self) -> bool {
        let id = self.crs.as_ref().and_then(|crs| crs.id.as_deref()).unwrap_or_default();
        self.format().is_ok_and(|format| match format.crs {
            CrsSupport::Any => true,
            CrsSupport::EpsgCodes => id.starts_with("EPSG:"),
            // The second is the first with heights.
            CrsSupport::Wgs84 => ["EPSG:4326", "EPSG:4979"].contains(&id),
            CrsSupport::None => false,
        })
    }

    pub(super) fn layer_name(&self) -> String {
        let stem = self.destination.path.stem();
        self.destination.layer.clone().unwrap_or_else(|| stem.strip_suffix(".shp").unwrap_or(&stem).to_owned())
    }

    pub(super) fn written_fields(&self) -> Result<Vec<Field>> {
        let Some(names) = &self.fields else { return Ok(self.like.fields.clone()) };
        let mut fields: Vec<Field> = Vec::new();
        for name in names {
            for field in self.like.fields_named(name)? {
                fields.extend(fields.iter().all(|earlier| earlier.name != field.name).then(|| field.clone()));
            }
        }
        Ok(fields)
    }

    /// The name that GDAL knows the encoding by, and whether a byte-order mark was asked for.
    pub(super) fn text_encoding(&self) -> Result<(String, bool)> {
        match self
            .encoding
            .as_ref()
            .filter(|_| self.has("encodings"))
            .map(|name| name.to_uppercase().replace('_', "-"))
            .as_deref()
        {
            None => Ok(("UTF-8".to_owned(), false)),
            Some("UTF-8-SIG" | "UTF-8-BOM") => Ok(("UTF-8".to_owned(), true)),
            Some(name) => Ok((encoding::known("encoding", name)?, false)),
        }
    }

    /// Says how the layer would reach its destination.
    pub fn check(&self) -> Result<Delivery> {
        let (format, path) = (self.format()?, &self.destination.path);
        self.check_geometry(format)?;
        self.written_fields()?;
        self.text_encoding()?;
        self.check_options(format)?;
        let name = self.layer_name();
        if name.len() > MAX_NAME_BYTES {
            bail_argument!("A layer's name may have {MAX_NAME_BYTES} bytes. Pass a shorter output_layer.");
        }
        if name.trim().is_empty()
            || (path.extension() == "shp" && self.destination.layer.is_some() && name != path.stem())
        {
            bail_argument!(
                "output_layer cannot be empty, and a shapefile's layer is named after its file. Leave it out."
            );
        }
        let delivery = match path.stamp() {
            Some(stamp) if format.driver == "GPKG" && self.joins_geopackage()? => Delivery::Update(stamp),
            // If another server makes the file meanwhile, its layers must not be replaced with it.
            None if format.driver == "GPKG" && sidecars::existing(path).is_empty() => Delivery::New,
            _ => self.destination.delivery(),
        };
        delivery.check(path).map(|()| delivery)
    }

    fn check_options(&self, format: &Format) -> Result<()> {
        /// RFC 7946 gives these a meaning, or forbids them in a collection.
        const RESERVED: &[&str] =
            &["type", "features", "bbox", "crs", "geometry", "geometries", "coordinates", "properties"];
        let members = self.members.as_deref().map(serde_json::from_str::<geowarrant_protocol::Object>).transpose();
        let members = members.map_err(|_| Error::invalid_argument("members must be a JSON object."))?;
        if members.is_some() && format.driver != "GeoJSON" {
            bail_argument!("members applies to a .geojson file, and the output is {}. Leave it out.", format.driver);
        } else if let Some((name, _)) = members.iter().flatten().find(|(name, _)| RESERVED.contains(&name.as_str())) {
            bail_argument!("GeoJSON keeps the member {name} for itself. Give it another name in members.");
        } else if self
            .max_zoom
            .is_some_and(|zoom| zoom > super::format::MOST_ZOOM || format.driver != super::format::TILES_DRIVER)
        {
            bail_argument!("max_zoom applies to a .pmtiles file, and may be up to {}.", super::format::MOST_ZOOM);
        }
        Ok(())
    }

    fn check_geometry(&self, format: &Format) -> Result<()> {
        let name = self.like.name();
        let Some(WkbType { flat, .. }) = self.geometry_type else {
            let fault = format!(
                "hold {name}, which is a table without geometry. If it has coordinates, pass x_field and y_field; or choose another with layer, or write a .gpkg"
            );
            return if format.needs_geometry { Err(self.unsupported(&fault, format)) } else { Ok(()) };
        };
        if format.shapes == Shapes::OneKind && flat.dimension().is_none() {
            return Err(self.unsupported(
                &format!(
                    "hold collections, or points, lines and polygons in one layer, as {name} does. Write a .gpkg or .geojson"
                ),
                format,
            ));
        }
        if format.driver == "GPX"
            && !matches!(flat, GeometryType::Point | GeometryType::LineString | GeometryType::MultiLineString)
        {
            return Err(self.unsupported("hold anything but single points or lines. Write a .kml or .gpkg", format));
        }
        match &self.crs {
            _ if self.records_crs() || !self.has("wgs84") => Ok(()),
            None => Err(err!(
                "missing_crs",
                "{} has no CRS, and readers of {} would take its coordinates for WGS 84. State it with src_crs.",
                self.like.path(),
                format.driver
            )),
            Some(_) => {
                let lacking = if format.crs == CrsSupport::Wgs84 {
                    "any CRS but EPSG:4326"
                } else {
                    "a CRS that has no EPSG code"
                };
                Err(self.unsupported(
                    &format!("record {lacking}, so readers would misplace the data. Write a .gpkg or .fgb"),
                    format,
                ))
            }
        }
    }

    fn unsupported(&self, what_and_remedy: &str, format: &Format) -> Error {
        err!("unsupported_format", "{}: {} cannot {what_and_remedy}.", self.destination.path, format.driver)
    }

    /// Whether the existing file is a GeoPackage, in which only this one layer may change.
    fn joins_geopackage(&self) -> Result<bool> {
        let (path, name) = (&self.destination.path, self.layer_name());
        if !path.open().and_then(starts_as_sqlite).map_err(|cause| Error::io(&format!("read {path}"), &cause))? {
            return Ok(false);
        }
        let existing = open::open(path, Kind::Any, &[])?.dataset;
        if !self.destination.overwrite && existing.layers().any(|layer| layer.name().eq_ignore_ascii_case(&name)) {
            return Err(Error::in_the_way(
                path,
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
