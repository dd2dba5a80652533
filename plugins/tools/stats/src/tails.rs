//! Counting the last 16 bits of float32 keys during the first pass, which usually saves decoding the raster again.
//!
//! Each first digit gets a table when it is first seen, until the memory is spent.
//! A digit that came too late has none, and is searched in a second pass as usual.

use crate::cell::Cell;

const TAILS: usize = 1 << 16;
/// Tails wait until there are this many for one table. Counting each at once would miss the cache every time.
const BATCH: usize = 1 << 14;
/// One is noted for every 256 cells at most.
const MAX_CARRIES: usize = 1 << 22;
/// The cursor of a digit without a table: the last place of a batch that belongs to none, so that it is always full.
const NO_TABLE: u32 = BATCH as u32 - 1;

#[derive(Default)]
struct Table {
    counted: u64,
    /// Empty until the first batch, so a rare digit stays small.
    counters: Vec<u8>,
    /// A tail, for each time that its counter wrapped.
    carries: Vec<u16>,
}

pub struct Tails {
    /// For each digit, where in `batches` its next tail goes.
    cursors: Vec<u32>,
    /// One batch for each table, end to end. Table 0 and its batch stand for none.
    batches: Vec<u16>,
    tables: Vec<Table>,
    max_tables: usize,
}

impl Tails {
    pub fn new(max_bytes: usize) -> Self {
        let max_tables = max_bytes / (TAILS + 2 * BATCH);
        // Reserved at once, since growing would hold two copies. Pages cost nothing until they are touched.
        let mut batches = Vec::with_capacity((max_tables + 1) * BATCH);
        batches.resize(BATCH, 0);
        Self { cursors: vec![NO_TABLE; TAILS], batches, tables: vec![Table::default()], max_tables }
    }

    /// Digits without a table are counted in `first_counts`. False once it has outgrown its memory, and should be dropped.
    #[must_use]
    pub fn count<T: Cell>(&mut self, values: &[T], first_counts: &mut [u64]) -> bool {
        let mut keys = values.iter().map(|value| (value.key() >> 32) as u32);
        while let Some(key) = append_until_full(&mut self.cursors, &mut self.batches, &mut keys) {
            self.make_room(key, first_counts);
        }
        self.tables.iter().map(|table| table.carries.len()).sum::<usize>() <= MAX_CARRIES
    }

    /// `key` has just taken the last place of its digit's batch.
    fn make_room(&mut self, key: u32, first_counts: &mut [u64]) {
        let cursor = &mut self.cursors[(key >> 16) as usize];
        let number = *cursor as usize / BATCH;
        if *cursor != NO_TABLE {
            self.tables[number].count(&self.batches[number * BATCH..][..BATCH]);
            *cursor = (number * BATCH) as u32;
        } else if self.tables.len() <= self.max_tables {
            *cursor = self.batches.len() as u32 + 1;
            self.batches.resize(self.batches.len() + BATCH, key as u16);
            self.tables.push(Table::default());
        } else {
            first_counts[(key >> 16) as usize] += 1;
        }
    }

    /// A digit's table, and the tails that wait for it.
    fn table(&self, digit: usize) -> Option<(&Table, &[u16])> {
        let cursor = Some(self.cursors[digit]).filter(|cursor| *cursor != NO_TABLE)? as usize;
        Some((&self.tables[cursor / BATCH], &self.batches[cursor / BATCH * BATCH..cursor]))
    }

    /// Adds the digits that have a table.
    pub fn complete(&self, first_counts: &mut [u64]) {
        for (digit, count) in first_counts.iter_mut().enumerate() {
            *count += self.table(digit).map_or(0, |(table, waiting)| table.counted + waiting.len() as u64);
        }
    }

    /// How many keys with this first digit had each tail.
    pub fn counts(&self, digit: usize) -> Option<Vec<u64>> {
        let (table, waiting) = self.table(digit)?;
        let mut counts: Vec<u64> = table.counters.iter().map(|count| u64::from(*count)).collect();
        counts.resize(TAILS, 0);
        waiting.iter().for_each(|tail| counts[usize::from(*tail)] += 1);
        table.carries.iter().for_each(|tail| counts[usize::from(*tail)] += 256);
        Some(counts)
    }
}

/// The hot loop, kept free of calls. Returns the key that filled a batch.
fn append_until_full(cursors: &mut [u32], batches: &mut [u16], keys: &mut impl Iterator<Item = u32>) -> Option<u32> {
    let cursors = &mut cursors[..TAILS];
    keys.find(|key| {
        let cursor = &mut cursors[(key >> 16) as usize];
        batches[*cursor as usize] = *key as u16;
        let is_full = *cursor as usize % BATCH == BATCH - 1;
        if !is_full {
            *cursor += 1;
        }
        is_full
    })
}

impl Table {
    fn count(&mut self, tails: &[u16]) {
        self.counted += tails.len() as u64;
        self.counters.resize(TAILS, 0);
        let counters = &mut self.counters[..TAILS];
        // Reading the table in order brings it into the cache far faster than the increments would.
        std::hint::black_box(counters.iter().step_by(64).fold(0, |any, counter| any | counter));
        for tail in tails {
            let counter = &mut counters[usize::from(*tail)];
            *counter = counter.wrapping_add(1);
            if *counter == 0 {
                self.carries.push(*tail);
            }
        }
    }
}
