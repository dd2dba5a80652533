//! Some features of a layer, held in the host.

use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Object, Result, bail, clip};
use serde_json::Value;

use super::feature::Feature;
use super::layer::Layer;
use crate::geometry::Geometries;

#[derive(Clone)]
pub struct Batch {
    // Declared before `layer`, so that they go before the file is closed. Reading a value changes a feature, hence the lock.
    features: Arc<Mutex<Vec<Feature>>>,
    /// Which of them are in this batch.
    picked: Vec<u32>,
    pub(super) layer: Arc<Layer>,
    /// The ids say more than the row numbers do.
    pub(super) has_own_ids: bool,
    pub geometries: Geometries,
}

impl Batch {
    /// `first_row` is the first feature's place in the layer, if they follow one another there.
    pub(super) fn new(layer: Arc<Layer>, mut features: Vec<Feature>, first_row: Option<u64>) -> Result<Self> {
        let geometry = |feature: &mut Feature| match &layer.places {
            Some(places) => places.geometry(feature, &layer),
            None => Ok(layer.geometry_type.and_then(|_| feature.take_geometry(layer.geometry_index))),
        };
        let geometries = features.iter_mut().map(geometry).collect::<Result<_>>()?;
        let is_own = |(row, feature): (u64, &Feature)| {
            feature.id() >= 0 && !matches!((feature.id() as u64).checked_sub(row), Some(0 | 1))
        };
        Ok(Self {
            has_own_ids: first_row
                .filter(|_| !layer.ids_are_a_field)
                .is_some_and(|first| (first..).zip(&features).any(is_own)),
            picked: (0..features.len() as u32).collect(),
            features: Arc::new(Mutex::new(features)),
            layer,
            geometries,
        })
    }

    /// Of features that were not read from the layer, and have no geometry.
    pub(super) fn made(layer: Arc<Layer>, features: Vec<Feature>, has_own_ids: bool) -> Self {
        let (picked, geometries) = ((0..features.len() as u32).collect(), features.iter().map(|_| None).collect());
        Self { features: Arc::new(Mutex::new(features)), picked, layer, has_own_ids, geometries }
    }

    /// Gives whether any geometry was cut at the antimeridian.
    pub(super) fn read_long_edges(&mut self) -> Result<bool> {
        let Some((crs, reading)) = self.layer.long_edges() else { return Ok(false) };
        let ask = |index: usize, doubt: &str| {
            let (id, path) = (self.features.locked()[self.picked[index] as usize].id(), self.layer.path());
            format!(
                "The feature with FID {id} of {path} has {doubt}. Say which, with long_edges: short or drawn. For an input that does not take that argument, such as a mask, first make a copy with it in vector_convert."
            )
        };
        self.geometries.read_long_edges(crs, reading, ask)
    }

    pub fn count(&self) -> usize {
        self.picked.len()
    }

    pub fn select(&self, indices: &[u32]) -> Result<Self> {
        Ok(Self {
            // This checks the indices.
            geometries: self.geometries.select(indices)?,
            picked: indices.iter().map(|index| self.picked[*index as usize]).collect(),
            features: self.features.clone(),
            layer: self.layer.clone(),
            has_own_ids: self.has_own_ids,
        })
    }

    pub(super) fn with_features<T>(&self, work: impl FnOnce(&mut dyn Iterator<Item = &Feature>) -> T) -> T {
        let features = self.features.locked();
        work(&mut self.picked.iter().map(|index| &features[*index as usize]))
    }

    /// Gives `visit` each pick's place and its feature, unless the batch has none there.
    pub(super) fn for_each_picked(&self, picks: &[u32], mut visit: impl FnMut(usize, &Feature)) {
        let features = self.features.locked();
        for (place, pick) in picks.iter().enumerate() {
            self.picked.get(*pick as usize).into_iter().for_each(|index| visit(place, &features[*index as usize]));
        }
    }

    /// Takes the features of a batch that has just been read.
    pub(super) fn append(&mut self, more: Self) {
        let mut features = self.features.locked();
        let first = features.len() as u32;
        self.picked.extend(more.picked.iter().map(|index| first + index));
        features.append(&mut more.features.locked());
        self.geometries.0.extend(more.geometries.0);
        self.has_own_ids |= more.has_own_ids;
    }

    pub fn ids(&self) -> Vec<i64> {
        self.with_features(|features| features.map(Feature::id).collect())
    }

    pub fn rows(&self, limit: u32) -> Vec<Object> {
        let row = |feature: &Feature| {
            self.layer.fields.iter().map(|field| (field.name.clone(), feature.value(field))).collect()
        };
        self.with_features(|features| features.take(limit as usize).map(row).collect())
    }

    pub fn column(&self, name: &str) -> Result<Vec<Value>> {
        if self.layer.is_key(name) {
            return Ok(self.ids().into_iter().map(Value::from).collect());
        }
        let field = self.layer.field(name)?;
        // Texts that differ only in garbled letters would be joined or grouped as one.
        self.require_utf8_in(std::slice::from_ref(field))?;
        Ok(self.with_features(|features| features.map(|feature| feature.value(field)).collect()))
    }

    /// Text in an undeclared encoding would be written as if it were UTF-8, and be garbled for good.
    pub(super) fn require_utf8(&self) -> Result<()> {
        self.require_utf8_in(&self.layer.fields)
    }

    pub(super) fn require_utf8_in(&self, fields: &[super::memory::Field]) -> Result<()> {
        for field in fields.iter().filter(|field| field.dtype == "text") {
            let garbled = |feature: &Feature| {
                feature
                    .text(field)
                    .filter(|text| text.to_str().is_err())
                    .map(|text| text.to_string_lossy().into_owned())
            };
            if let Some(text) = self.with_features(|features| features.filter_map(garbled).next()) {
                bail!(
                    "unknown_encoding",
                    "The field {} of {} holds text that is not UTF-8 ({:?}), and the file does not say what it is. \
                         For a shapefile pass src_encoding, such as CP1252 or CP1251; save any other format as UTF-8.",
                    field.name,
                    self.layer.path(),
                    clip(&text, 40)
                );
            }
        }
        Ok(())
    }
}
