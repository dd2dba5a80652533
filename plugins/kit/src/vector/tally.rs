//! Counting features as their batches pass.

use std::collections::BTreeMap;

use crate::prelude::*;

const LISTED_IDS: usize = 10;

/// Features that something befell, for one warning about them all.
#[derive(Default)]
pub struct Tally {
    pub count: u64,
    first_ids: Vec<i64>,
}

impl Tally {
    /// Adds the features at these indices of a batch with these ids.
    pub fn add(&mut self, indices: &[u32], ids: &[i64]) {
        self.count += indices.len() as u64;
        self.first_ids.extend(
            indices.iter().filter_map(|index| ids.get(*index as usize)).take(LISTED_IDS - self.first_ids.len()),
        );
    }

    /// `what` completes "3 features ...".
    pub fn warn(&self, code: &str, what: &str) {
        let ids: Vec<_> = self.first_ids.iter().map(i64::to_string).collect();
        let more = if self.count > LISTED_IDS as u64 { ", …" } else { "" };
        if self.count > 0 {
            call::warn(code, format!("{} feature(s) (FID {}{more}) {what}", self.count, ids.join(", ")));
        }
    }
}

/// What a run of geometries really holds, whatever a header says.
#[derive(Default)]
#[non_exhaustive]
pub struct Census {
    pub features: u64,
    pub without_geometry: u64,
    pub types: BTreeMap<WkbType, u64>,
    pub bounds: Option<Bounds>,
}

impl Census {
    pub fn add(&mut self, geometries: &Geometries) {
        for found in geometries.wkb_types() {
            self.features += 1;
            match found.flat {
                GeometryType::Unknown => self.without_geometry += 1,
                _ => *self.types.entry(found).or_default() += 1,
            }
        }
        self.bounds = geometries.extent().into_iter().chain(self.bounds).reduce(Bounds::union);
    }
}
