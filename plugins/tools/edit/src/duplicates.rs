//! Telling the features that have been seen before.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use geowarrant_kit::prelude::*;

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Alike {
    Geometry,
    Attributes,
    All,
}

pub struct Duplicates {
    alike: Alike,
    /// Digests of 128 bits.
    seen: HashSet<[u64; 2]>,
}

impl Duplicates {
    pub fn new(alike: Alike) -> Self {
        Self { alike, seen: HashSet::new() }
    }

    /// `kept` are places among the shapes, and `owners` has each shape's row in the columns.
    pub fn keep_new(
        &mut self,
        kept: &mut Vec<u32>,
        shapes: &Geometries,
        owners: &[u32],
        columns: impl FnOnce() -> Result<Vec<Vec<Value>>>,
    ) -> Result<()> {
        let digests = if self.alike == Alike::Attributes { vec![None; owners.len()] } else { shapes.digests()? };
        let columns = if self.alike == Alike::Geometry { Vec::new() } else { columns()? };
        kept.retain(|place| {
            let (shape, row) = (digests[*place as usize], owners[*place as usize] as usize);
            let values = Value::from_iter(columns.iter().map(|column| column[row].clone())).to_string();
            let digest = [0u8, 1].map(|half| {
                let mut hasher = DefaultHasher::new();
                (half, shape, &values).hash(&mut hasher);
                hasher.finish()
            });
            // Features that lie nowhere do not lie in the same place.
            (self.alike == Alike::Geometry && shape.is_none()) || self.seen.insert(digest)
        });
        Ok(())
    }
}
