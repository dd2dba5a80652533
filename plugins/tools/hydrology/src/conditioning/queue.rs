//! Cells from the lowest up.
//!
//! They wait unsorted in narrow bands of height, and a band is sorted when its turn comes. That takes four bytes a cell,
//! and far fewer steps than one great heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::height::Height;

pub struct Rising<H: Height> {
    lowest: u64,
    shift: u32,
    bands: Vec<Vec<u32>>,
    /// How many bands have had their turn.
    opened: usize,
    /// The last of them, from the top down.
    sorted: Vec<(H::Key, u32)>,
    /// What came too late for it.
    late: BinaryHeap<Reverse<(H::Key, u32)>>,
}

impl<H: Height> Rising<H> {
    /// For cells within the range of these heights.
    pub fn new(heights: &[H]) -> Self {
        let (mut low, mut high) = (H::of(f64::INFINITY), H::of(f64::NEG_INFINITY));
        for height in heights.iter().copied() {
            (low, high) = (if height < low { height } else { low }, if height > high { height } else { high });
        }
        let (lowest, count) = (low.key().into(), (heights.len() / 64).clamp(16, 1 << 17));
        let span = high.key().into().saturating_sub(lowest);
        let shift = (u64::BITS - span.leading_zeros()).saturating_sub(count.ilog2());
        let bands = vec![Vec::new(); (span >> shift) as usize + 1];
        Self { lowest, shift, bands, opened: 0, sorted: Vec::new(), late: BinaryHeap::new() }
    }

    fn band(&self, height: H) -> usize {
        (height.key().into().saturating_sub(self.lowest) >> self.shift).min(self.bands.len() as u64 - 1) as usize
    }

    #[inline]
    pub fn push(&mut self, cell: usize, height: H) {
        match self.band(height) {
            band if band < self.opened => self.late.push(Reverse((height.key(), cell as u32))),
            band => self.bands[band].push(cell as u32),
        }
    }

    /// The lowest cell, unless it is above `limit`. Those that are no longer `wanted` when their band opens are dropped.
    #[inline]
    pub fn pop(&mut self, heights: &[H], limit: H, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        while self.sorted.is_empty() && self.late.is_empty() {
            if self.opened > self.band(limit) {
                return None;
            }
            let mut band = std::mem::take(&mut self.bands[self.opened]);
            // Without a branch, so that the processor waits for many cells' memory at once.
            let mut kept = 0;
            for index in 0..band.len() {
                band[kept] = band[index];
                kept += usize::from(wanted(band[index] as usize));
            }
            band.truncate(kept);
            self.sorted.extend(band.into_iter().map(|cell| (heights[cell as usize].key(), cell)));
            self.sorted.sort_unstable_by(|a, b| b.cmp(a));
            self.opened += 1;
        }
        let (sorted, late) = (self.sorted.last().copied(), self.late.peek().map(|entry| entry.0));
        let (key, cell) = sorted.into_iter().chain(late).min().filter(|(key, _)| *key <= limit.key())?;
        if sorted == Some((key, cell)) {
            self.sorted.pop();
        } else {
            self.late.pop();
        }
        Some(cell as usize)
    }
}
