//! Some or all of a table's rows in memory, with indexes that are built when a query first needs them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;
use rusqlite::types::ValueRef;

use super::dialect::in_utc;
use super::shapes::{LongToken, Shapes};
use super::table::{Content, Table};
use crate::columns::{Column, Scalar};
use crate::geometry::{Geometries, Geometry, Index, Pair, Predicate, Surroundings};
use crate::vector::Batch;

/// So many rows are joined with another table at once, over all cores.
const WINDOW: usize = 8192;
/// That is done once so many of them have been looked up singly.
const SINGLE_LOOKUPS: u32 = 8;

pub struct Rows {
    /// The first one's place in the table.
    pub first: usize,
    batch: Batch,
    /// For each of the table's columns, if it is a field that the query uses.
    columns: Vec<Option<Column>>,
    by_value: Vec<OnceLock<HashMap<String, Vec<u32>>>>,
    /// The large geometries as values of SQL.
    tokens: OnceLock<Vec<OnceLock<LongToken>>>,
    boxes: OnceLock<Index>,
    outlines: OnceLock<Result<Surroundings>>,
    are_valid: OnceLock<bool>,
    /// The latest window of these rows to be joined, for each table and test.
    probes: Mutex<Vec<Probe>>,
}

struct Probe {
    partner: std::sync::Weak<Rows>,
    predicate: Predicate,
    window: usize,
    lookups: u32,
    /// None until the window is joined, and if it cannot be.
    pairs: Option<Vec<Pair>>,
}

impl Rows {
    pub fn new(table: &Table, first: usize, batch: Batch, is_used: impl Fn(usize) -> bool) -> Result<Self> {
        let read = |(index, column): (usize, &super::table::Column)| match &column.content {
            Content::Field(field) if is_used(index) => batch.within_64_bits(field).map(Some),
            _ => Ok(None),
        };
        let columns: Vec<_> = table.columns.iter().enumerate().map(read).collect::<Result<_>>()?;
        let (by_value, (tokens, boxes, outlines, are_valid, probes)) =
            (columns.iter().map(|_| OnceLock::new()).collect(), Default::default());
        Ok(Self { first, batch, columns, by_value, tokens, boxes, outlines, are_valid, probes })
    }

    pub fn count(&self) -> usize {
        self.batch.count()
    }

    /// Of a field, or else the id.
    pub fn value(&self, column: usize, row: usize) -> Scalar<'_> {
        self.columns[column].as_ref().map_or_else(|| Scalar::Integer(self.batch.ids()[row]), |values| values.at(row))
    }

    pub fn with_token<T>(&self, row: usize, shapes: &Shapes, look: impl FnOnce(Option<&[u8]>) -> T) -> Result<T> {
        let Some(geometry) = &self.batch.geometries.0[row] else { return Ok(look(None)) };
        if let Some((token, length)) = super::shapes::short_token(geometry) {
            return Ok(look(Some(&token[..length])));
        }
        let known = &self.tokens.get_or_init(|| vec![OnceLock::new(); self.count()])[row];
        if known.get().is_none() {
            _ = known.set(shapes.keep(geometry)?);
        }
        Ok(look(known.get().map(|token| &token[..])))
    }

    /// Every row that might equal the value, under any of SQLite's affinities and collations. SQLite then tests each.
    pub fn like(&self, column: usize, value: ValueRef) -> &[u32] {
        let by_value = self.by_value[column].get_or_init(|| {
            let mut rows: HashMap<String, Vec<u32>> = HashMap::new();
            for row in 0..self.count() {
                rows.entry(likeness((&self.value(column, row)).into())).or_default().push(row as u32);
            }
            rows
        });
        by_value.get(&likeness(value)).filter(|_| value != ValueRef::Null).map_or(&[], Vec::as_slice)
    }

    fn index(&self) -> &Index {
        self.boxes.get_or_init(|| Index::of(&self.batch.geometries))
    }

    /// Every row that might meet the geometry, or come within so many metres of it.
    pub fn near(&self, geometry: &Geometry, metres: Option<f64>, shapes: &Shapes) -> Result<Vec<u32>> {
        let mut rows = self.index().candidates(geometry.bounds());
        if let Some(metres) = metres {
            let (surface, control) = (shapes.surface()?, &shapes.control);
            let outlines = self
                .outlines
                .get_or_init(|| Surroundings::of(&self.batch.geometries, surface, surface.clone(), control));
            // A metre more, since the distance is measured again from the other side.
            let near = outlines.as_ref().map_err(Clone::clone)?.near(geometry, metres + 1.0, 0, control)?;
            rows.extend(near.into_iter().map(|(row, _)| row));
            rows.sort_unstable();
            rows.dedup();
        }
        Ok(rows)
    }

    /// Puts into `found` exactly the rows of `partner` to which one of these stands in that relation.
    /// False where that is not known yet, or must be left to the function, which repairs invalid shapes and says so.
    pub fn partners(
        &self,
        row: usize,
        predicate: Predicate,
        partner: &Arc<Self>,
        shapes: &Shapes,
        found: &mut Vec<u32>,
    ) -> bool {
        let (mut probes, window) = (self.probes.locked(), row / WINDOW);
        let is_it = |probe: &Probe| probe.predicate == predicate && probe.partner.as_ptr() == Arc::as_ptr(partner);
        let place = probes.iter().position(|probe| is_it(probe) && probe.window == window).unwrap_or_else(|| {
            probes.retain(|probe| !is_it(probe));
            probes.push(Probe { partner: Arc::downgrade(partner), predicate, window, lookups: 0, pairs: None });
            probes.len() - 1
        });
        let probe = &mut probes[place];
        probe.lookups = probe.lookups.saturating_add(1);
        if probe.lookups == SINGLE_LOOKUPS {
            let are_valid =
                |all: &Geometries| all.faults(&shapes.control).is_ok_and(|faults| faults.iter().all(Option::is_none));
            let own = Geometries(self.batch.geometries.0.iter().skip(window * WINDOW).take(WINDOW).cloned().collect());
            let can_join = *partner.are_valid.get_or_init(|| are_valid(&partner.batch.geometries)) && are_valid(&own);
            probe.pairs = can_join.then(|| partner.index().pairs(&own, predicate, &shapes.control).ok()).flatten();
        }
        let (Some(pairs), own) = (&probe.pairs, (row % WINDOW) as u32) else { return false };
        let partners = pairs[pairs.partition_point(|pair| pair[0] < own)..].iter().take_while(|pair| pair[0] == own);
        found.extend(partners.map(|pair| pair[1]));
        true
    }
}

fn likeness(value: ValueRef) -> String {
    // A real that is compared with a text is first written to 15 digits.
    let number = |real: f64| format!("{:.14e}", real + 0.0);
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(whole) => number(whole as f64),
        ValueRef::Real(real) => number(real),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let text = String::from_utf8_lossy(bytes);
            text.trim().parse().map_or_else(|_| in_utc(text.trim_end()).to_ascii_lowercase(), number)
        }
    }
}
