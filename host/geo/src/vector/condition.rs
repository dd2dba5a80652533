//! A condition in OGR SQL.
//!
//! Given to a source's own layer, it would go to SQLite as it is for a GeoPackage, where it could read other tables, and where
//! a misspelt name in quotes is taken for text. So it is set on a layer in memory, and each feature is tried there.

use gdal::Dataset;
use gdal_sys::{OGRErr, OGRLayerH};
use geowarrant_protocol::{Error, Result, clip};

use super::Batch;
use super::feature::Feature;
use super::layer::Layer;
use super::memory::{self, Field};
use crate::ffi;
use crate::table::Typed;

const MAX_BYTES: usize = 256 << 10;

pub struct Condition {
    _dataset: Dataset,
    trial: OGRLayerH,
    /// For each field of the source, its index here, or -1 if the condition does not name it.
    map: Vec<i32>,
    /// The fields here that hold the feature's id.
    id_fields: std::ops::Range<i32>,
    needs_geometry: bool,
    /// The source's fields that the condition names.
    named: Vec<Field>,
}

// SAFETY: the layer handle belongs to the dataset, which may move between threads, and moves with it.
unsafe impl Send for Condition {}

impl Condition {
    pub fn new(layer: &Layer, text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::new(
                "limit_exceeded",
                format!("where may be at most {MAX_BYTES} bytes long. Shorten it."),
            ));
        }
        let lower = text.to_lowercase();
        let named: Vec<_> = layer
            .fields
            .iter()
            .filter(|field| field.name.contains('"') || lower.contains(&field.name.to_lowercase()))
            .collect();
        let mut ids: Vec<String> =
            ["fid"].into_iter().chain(layer.id_column.as_deref()).map(str::to_lowercase).collect();
        ids.dedup();
        ids.retain(|name| layer.field(name).is_err());
        let dataset = memory::dataset()?;
        let fields = named
            .iter()
            .map(|field| (field.name.as_str(), field.dtype))
            .chain(ids.iter().map(|name| (name.as_str(), "int64")));
        let has_times = named.iter().any(|field| field.dtype == "datetime");
        let text = if has_times { with_times_in_utc(text) } else { text.to_owned() };
        let (trial, c_text) = (memory::add_layer(&dataset, fields)?, ffi::c_string(text)?);
        // SAFETY: the layer is live, and the text is a C string.
        let (status, complaints) =
            ffi::listen(|| unsafe { gdal_sys::OGR_L_SetAttributeFilter(trial, c_text.as_ptr()) });
        if status != OGRErr::OGRERR_NONE {
            return Err(Error::invalid_argument(format!(
                "where is not a condition in OGR SQL: {}. Put text in 'single quotes' and odd field names in \"double quotes\", and write true as 1. The fields are: {}.",
                clip(&complaints.cause(), 200),
                layer.field_list()
            )));
        }
        // SAFETY: the layer is live.
        let mut map = vec![-1; layer.with(|handle| unsafe { memory::fields_of(handle) }).len()];
        (0..).zip(&named).for_each(|(index, field)| map[field.index as usize] = index);
        let first_id = named.len() as i32;
        Ok(Self {
            _dataset: dataset,
            trial,
            map,
            id_fields: first_id..first_id + ids.len() as i32,
            needs_geometry: lower.contains("ogr_geom"),
            named: named.into_iter().cloned().collect(),
        })
    }

    /// The batch must be of the layer that this was made for.
    pub fn keep_matching(&mut self, batch: &Batch) -> Result<Batch> {
        let matches = |(index, feature): &(u32, &Feature)| {
            // SAFETY: the layer, the features and the geometry are live, and the map is used only if it has an entry for every field.
            unsafe {
                let mut candidate = Feature::blank(self.trial);
                assert_eq!(
                    gdal_sys::OGR_F_GetFieldCount(feature.0) as usize,
                    self.map.len(),
                    "a layer keeps its fields"
                );
                gdal_sys::OGR_F_SetFromWithMap(candidate.0, feature.0, 1, self.map.as_ptr());
                self.id_fields.clone().for_each(|field| candidate.set(field, &Typed::Integer(feature.id())));
                if let Some(geometry) = batch.geometries.0[*index as usize].as_ref().filter(|_| self.needs_geometry) {
                    gdal_sys::OGR_F_SetGeometry(candidate.0, geometry.handle());
                }
                // OGR SQL compares clock times, whatever their zones.
                for (field, own) in (0..).zip(&self.named).filter(|(_, own)| own.dtype == "datetime") {
                    if let Some(moment) =
                        feature.value(own).as_str().and_then(|text| chrono::DateTime::parse_from_rfc3339(text).ok())
                    {
                        candidate.set(field, &Typed::Text(moment.to_utc().to_rfc3339()));
                    }
                }
                candidate.set_id(0);
                gdal_sys::OGR_L_SetFeature(self.trial, candidate.0);
                gdal_sys::OGR_L_ResetReading(self.trial);
                Feature::next(self.trial).is_some()
            }
        };
        let (kept, complaints) = ffi::listen(|| {
            batch.with_features(|features| {
                (0..).zip(features).filter(matches).map(|(index, _)| index).collect::<Vec<_>>()
            })
        });
        if !complaints.failures.is_empty() {
            return Err(Error::invalid_argument(format!(
                "where cannot be worked out: {}. Correct it.",
                complaints.cause()
            )));
        }
        batch.select(&kept)
    }
}

fn with_times_in_utc(condition: &str) -> String {
    let in_utc = |piece: &str| {
        let zoned =
            chrono::DateTime::parse_from_rfc3339(piece).ok().filter(|time| time.offset().local_minus_utc() != 0);
        zoned.map_or_else(|| piece.to_owned(), |time| time.to_utc().to_rfc3339())
    };
    condition.split('\'').map(in_utc).collect::<Vec<_>>().join("'")
}
