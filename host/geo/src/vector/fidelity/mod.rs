//! Opening a file so that no feature, coordinate, attribute or id is changed or dropped.
//!
//! Where GDAL's driver would do that, it is told the field's type, or is given a mended copy. What cannot be mended is refused.

mod esri_json;
mod geojson;
mod geopackage;
mod gml;
mod gpx;
mod kml;
mod lax_json;
mod marked;
mod osm;
mod property;
mod topojson;
mod xml_coordinates;

pub(super) use geopackage::{ask, quoted};

use std::collections::BTreeSet;
use std::sync::Arc;

use gdal::Dataset;
use gdal::vector::LayerAccess;
use geowarrant_protocol::{Error, Result, Warning};
use geowarrant_workspace::CheckedPath;
use serde_json::{Value, json};

use super::field::{Field, fields_of};
use crate::crs::Crs;
use crate::open::archive::Unpacked;
use crate::open::{self, Kind};
use crate::{Context, ffi};

/// For the column of the features' ids: the first that no attribute has.
const ID_NAMES: [&str; 3] = ["id", "feature_id", "geojson_id"];

/// A JSON object whose values stay as they were spelled.
type Members = indexmap::IndexMap<String, Box<serde_json::value::RawValue>>;

pub struct Found {
    pub dataset: Dataset,
    pub driver: String,
    pub files: Vec<CheckedPath>,
    pub copies: Vec<Arc<Unpacked>>,
    pub key: Option<String>,
    pub notes: Vec<Warning>,
    /// In place of the one that GDAL gives the layer.
    pub crs: Option<Option<Crs>>,
    crs_names: BTreeSet<String>,
}

pub fn open(path: &CheckedPath, options: &[String], context: &Context) -> Result<Found> {
    // On a second core, GeoJSON is looked through in less time than GDAL takes to open it.
    let (opened, survey) = std::thread::scope(|scope| {
        let survey = path.extension().ends_with("json").then(|| scope.spawn(|| geojson::survey(path)));
        (open::open(path, Kind::Vector, options), survey.and_then(|thread| thread.join().ok()?))
    });
    let open::Opened { dataset, files, warnings, .. } = opened?;
    let found = Found { notes: open::notes(path, &warnings), ..Found::of(dataset, files) };
    let mended = match found.driver.as_str() {
        "GeoJSON" if let Some(survey) = survey.or_else(|| geojson::survey(path)) => geojson::mend(found, path, &survey),
        "GeoJSON" => geojson::mend_lax(found, path),
        "GeoJSONSeq" => geojson::mend_sequence(found, path),
        "GPKG" => geopackage::mend(found, path),
        "GML" => gml::mend(found, path),
        "GPX" => gpx::mend(found, path),
        "ESRIJSON" => esri_json::mend(found, path),
        "TopoJSON" => topojson::mend(found, path),
        "LIBKML" => kml::mend(found, path, context),
        "OSM" => osm::convert(found, path, context),
        _ => Ok(found),
    };
    Ok(geojson::settle_crs(mended?, path, context))
}

impl Found {
    pub fn of(dataset: Dataset, files: Vec<CheckedPath>) -> Self {
        Self {
            driver: dataset.driver().short_name(),
            dataset,
            files,
            copies: Vec::new(),
            key: None,
            notes: Vec::new(),
            crs: None,
            crs_names: BTreeSet::new(),
        }
    }

    #[expect(clippy::wrong_self_convention, reason = "it says where the dataset is read from")]
    pub fn from_copy(mut self, copy: Arc<Unpacked>) -> Self {
        self.copies.push(copy);
        self
    }

    /// What GDAL said of the first reading no longer holds.
    fn reopen(self, path: &CheckedPath, options: &[String]) -> Result<Self> {
        let open::Opened { dataset, warnings, .. } = open::open(path, Kind::Vector, options)?;
        Ok(Self { dataset, notes: open::notes(path, &warnings), ..self })
    }

    /// With these fields of these layers as text.
    fn reopen_with_texts(self, path: &CheckedPath, layers: &[(String, Vec<String>)]) -> Result<Self> {
        let patch = |(name, fields): &(String, Vec<String>)| {
            let fields: Value =
                fields.iter().map(|name| json!({"name": name, "type": "String", "subType": "None"})).collect();
            json!({"name": name, "schemaType": "Patch", "fields": fields})
        };
        let patches = Vec::from_iter(layers.iter().filter(|(_, fields)| !fields.is_empty()).map(patch));
        if patches.is_empty() {
            return Ok(self);
        }
        let schema = copy_of(path, "schema.json", json!({"layers": patches}).to_string().as_bytes())?;
        self.reopen(path, &[format!("OGR_SCHEMA={}", schema.path.absolute().display())])
    }

    fn reopen_from(self, copy: Arc<Unpacked>) -> Result<Self> {
        Ok(self.reopen(&copy.path, &[])?.from_copy(copy))
    }
}

/// Each layer's name and fields.
fn layers(dataset: &Dataset) -> Vec<(String, Vec<Field>)> {
    // SAFETY: each layer is live.
    ffi::listen(|| dataset.layers().map(|layer| (layer.name(), unsafe { fields_of(layer.c_layer()) })).collect()).0
}

/// A file under `name`, which messages call by the original's.
fn copy_of(path: &CheckedPath, name: &str, content: &[u8]) -> Result<Arc<Unpacked>> {
    let write = |target: &std::path::Path| {
        std::fs::write(target, content).map_err(|cause| Error::io(&format!("make a copy of {path}"), &cause))
    };
    Unpacked::make(name, path.to_string(), write).map(Arc::new)
}

fn text_of(path: &CheckedPath) -> Option<String> {
    path.open().and_then(std::io::read_to_string).ok()
}

/// The text with each range replaced. They do not overlap.
fn spliced(text: &str, mut edits: Vec<(std::ops::Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut mended, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        mended.extend([&text[done..range.start], &replacement]);
        done = range.end;
    }
    mended + &text[done..]
}

/// Where a slice of `text` lies in it.
fn range_in(text: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}

/// Whether a date or time is in ISO 8601, with no finer digits than GDAL keeps.
fn is_exact_moment(text: &str) -> bool {
    let fraction = text.split_once('.').map_or("", |(_, rest)| rest.split(['Z', '+', '-']).next().unwrap_or_default());
    let has_seconds =
        !text.contains(':') || text.split(['Z', '+']).next().is_some_and(|time| time.matches(':').count() >= 2);
    crate::table::moment(text).is_some()
        && !text.contains('/')
        && has_seconds
        && fraction.trim_end_matches('0').len() <= 3
}
