//! What the functions and tables of one query share: its geometries, and how far a join has come.

use super::rows::Rows;
use super::shapes::Shapes;
use crate::Bounds;
use crate::crs::Crs;
use crate::geometry::Predicate;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Result};
use rusqlite::types::ValueRef;
use std::sync::{Arc, Mutex};

pub struct Session {
    shapes: Shapes,
    join: Mutex<Join>,
}

/// What lets a join be done many rows at a time, though SQLite asks for one.
#[derive(Default)]
struct Join {
    /// The row whose geometry was read last.
    place: Option<(Arc<Rows>, usize)>,
    /// The first of two values is known to stand in this relation to the second.
    proved: Option<Predicate>,
    values: [Vec<u8>; 2],
}

impl std::ops::Deref for Session {
    type Target = Shapes;

    fn deref(&self) -> &Shapes {
        &self.shapes
    }
}

impl Session {
    pub fn new(crs: Option<Crs>, extent: Option<Bounds>, control: Arc<Control>) -> Result<Self> {
        Ok(Self { shapes: Shapes::new(crs, extent, control)?, join: Mutex::default() })
    }

    pub fn note_place(&self, rows: &Arc<Rows>, row: usize) {
        match &mut self.join.locked().place {
            Some((known, place)) if Arc::ptr_eq(known, rows) => *place = row,
            other => *other = Some((rows.clone(), row)),
        }
    }

    /// As `Rows::partners`, if the value is the geometry that was read last.
    pub fn find_partners(
        &self,
        value: ValueRef,
        predicate: Predicate,
        partner: &Arc<Rows>,
        found: &mut Vec<u32>,
    ) -> bool {
        let Some((rows, row)) = &self.join.locked().place else { return false };
        rows.with_token(*row, self, |token| token == value.as_blob().ok()).unwrap_or(false)
            && rows.partners(*row, predicate, partner, self, found)
    }

    pub fn prove(&self, predicate: Predicate, first: &[u8], second: Option<&[u8]>) {
        let mut join = self.join.locked();
        join.proved = second.map(|_| predicate);
        join.values
            .iter_mut()
            .zip([first, second.unwrap_or_default()])
            .for_each(|(kept, value)| value.clone_into(kept));
    }

    pub fn is_proved(&self, predicate: Predicate, values: [ValueRef; 2]) -> bool {
        let Join { proved, values: [first, second], .. } = &*self.join.locked();
        let are = |known: [&Vec<u8>; 2]| values == known.map(|own| ValueRef::Blob(own));
        (*proved == Some(predicate) && are([first, second]))
            || (*proved == Some(predicate.converse()) && are([second, first]))
    }
}
