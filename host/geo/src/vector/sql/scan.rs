//! One statement's use of a table. The largest passes by in batches, and is held only if it is needed a second time.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;

use super::rows::Rows;
use super::session::Session;
use super::table::{Content, Source, Table};
use super::{MAX_HELD_BYTES, too_much};
use crate::vector::{Batch, Reader};

const BATCH_ROWS: u32 = 16_384;

pub struct Scan {
    pub table: Arc<Table>,
    pub row_count: u64,
    pub streams: bool,
    /// SQLite's mask of the columns that the statement uses. The last bit stands for all the rest.
    pub used: AtomicU64,
    has_begun: AtomicBool,
    held: OnceLock<Result<Arc<Rows>>>,
}

impl Scan {
    pub fn new(table: Arc<Table>, row_count: u64, streams: bool) -> Self {
        Self { table, row_count, streams, used: 0.into(), has_begun: false.into(), held: OnceLock::new() }
    }

    fn is_used(&self, column: usize) -> bool {
        self.used.load(Ordering::Relaxed) >> column.min(63) & 1 == 1
    }

    /// Which of the layer's columns the statement uses, and whether it uses the geometry.
    pub fn needs(&self) -> (Vec<bool>, bool) {
        let (mut columns, mut has_geometry) = (vec![false; self.table.layer.column_count], false);
        for (_, column) in self.table.columns.iter().enumerate().filter(|(index, _)| self.is_used(*index)) {
            match &column.content {
                Content::Field(field) => columns[field.index as usize] = true,
                Content::Geometry => has_geometry = true,
                Content::Id => {}
            }
        }
        (columns, has_geometry)
    }

    fn rewind(&self, reader: &mut Reader) {
        let (columns, has_geometry) = self.needs();
        reader.read_columns(columns, has_geometry);
    }

    /// Whether the cursor that asks may stream. Only the first may.
    pub fn begin(&self) -> bool {
        let may_stream = self.streams && !self.has_begun.swap(true, Ordering::Relaxed);
        if let (true, Source::Reader(reader)) = (may_stream, &self.table.source) {
            self.rewind(&mut reader.locked());
        }
        may_stream
    }

    /// For the cursor that streams: rows among which is the one at this place. None after the last.
    pub fn next(&self, place: usize, session: &Session) -> Result<Option<Arc<Rows>>> {
        let (Source::Reader(reader), None) = (&self.table.source, self.held.get()) else {
            return Ok(Some(self.all(session)?).filter(|all| place < all.count()));
        };
        session.control.progress(place as f64 / self.row_count as f64)?;
        let batch = reader.locked().next_batch(BATCH_ROWS, &session.control)?;
        batch.map(|batch| Rows::new(&self.table, place, batch, |column| self.is_used(column)).map(Arc::new)).transpose()
    }

    pub fn all(&self, session: &Session) -> Result<Arc<Rows>> {
        let hold = || {
            let batch = match &self.table.source {
                Source::Batches(batches) => Batch::concat(&self.table.layer, batches.clone())?,
                Source::Reader(reader) => {
                    let mut reader = reader.locked();
                    self.rewind(&mut reader);
                    let remedy = "Select fewer features first, with vector_query, or use fewer fields";
                    reader
                        .read_within(MAX_HELD_BYTES, &session.control)?
                        .ok_or_else(|| too_much("The inputs' attributes", remedy))?
                }
            };
            Rows::new(&self.table, 0, batch, |column| self.is_used(column)).map(Arc::new)
        };
        self.held.get_or_init(hold).clone()
    }
}
