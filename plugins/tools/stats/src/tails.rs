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
const UNSEEN: u16 = u16::MAX;
const NO_TABLE: u16 = u16::MAX - 1;

#[derive(Default)]
struct Table {
    waiting: Vec<u16>,
    counted: u64,
    /// Empty until the first batch, so a rare digit stays small.
    counters: Vec<u8>,
    /// A tail, for each time that its counter wrapped.
    carries: Vec<u16>,
}

pub struct Tails {
    table_of_digit: Vec<u16>,
    tables: Vec<Table>,
    max_tables: usize,
}

impl Tails {
    pub fn new(max_bytes: usize) -> Self {
        Self { table_of_digit: vec![UNSEEN; TAILS], tables: Vec::new(), max_tables: max_bytes / (TAILS + 2 * BATCH) }
    }

    /// Digits without a table are counted in `first_counts`. False once it has outgrown its memory, and should be dropped.
    #[must_use]
    pub fn count<T: Cell>(&mut self, values: &[T], first_counts: &mut [u64]) -> bool {
        let table_of_digit = &mut self.table_of_digit[..TAILS];
        for key in values.iter().map(|value| (value.key() >> 32) as u32) {
            let number = &mut table_of_digit[(key >> 16) as usize];
            if *number == UNSEEN {
                *number = add_table(&mut self.tables, self.max_tables);
            }
            let Some(table) = self.tables.get_mut(usize::from(*number)) else {
                first_counts[(key >> 16) as usize] += 1;
                continue;
            };
            table.waiting.push(key as u16);
            if table.waiting.len() == BATCH {
                table.count_waiting();
            }
        }
        self.tables.iter().map(|table| table.carries.len()).sum::<usize>() <= MAX_CARRIES
    }

    /// Adds the digits that have a table.
    pub fn complete(&self, first_counts: &mut [u64]) {
        for (count, number) in first_counts.iter_mut().zip(&self.table_of_digit) {
            *count +=
                self.tables.get(usize::from(*number)).map_or(0, |table| table.counted + table.waiting.len() as u64);
        }
    }

    /// How many keys with this first digit had each tail.
    pub fn counts(&self, digit: usize) -> Option<Vec<u64>> {
        let table = self.tables.get(usize::from(self.table_of_digit[digit]))?;
        let mut counts: Vec<u64> = table.counters.iter().map(|count| u64::from(*count)).collect();
        counts.resize(TAILS, 0);
        table.waiting.iter().for_each(|tail| counts[usize::from(*tail)] += 1);
        table.carries.iter().for_each(|tail| counts[usize::from(*tail)] += 256);
        Some(counts)
    }
}

impl Table {
    #[inline(never)]
    fn count_waiting(&mut self) {
        self.counted += self.waiting.len() as u64;
        self.counters.resize(TAILS, 0);
        let counters = &mut self.counters[..TAILS];
        // Reading the table in order brings it into the cache far faster than the increments would.
        std::hint::black_box(counters.iter().step_by(64).fold(0, |any, counter| any | counter));
        for tail in self.waiting.drain(..) {
            let counter = &mut counters[usize::from(tail)];
            *counter = counter.wrapping_add(1);
            if *counter == 0 {
                self.carries.push(tail);
            }
        }
    }
}

#[cold]
fn add_table(tables: &mut Vec<Table>, max_tables: usize) -> u16 {
    if tables.len() >= max_tables {
        return NO_TABLE;
    }
    tables.push(Table::default());
    tables.len() as u16 - 1
}
