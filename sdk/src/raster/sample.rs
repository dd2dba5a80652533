//! A bounded look at one band: patches at full resolution, so that neighbouring cells stay neighbours.

use super::{Band, Size, Window};
use crate::Result;

/// Each way. Every patch of a remote raster costs a request and a whole block.
const MOST_REMOTE_PATCHES: u32 = 3;

/// A cell of a cube costs all the steps of its chunk.
const MOST_DECODED_CELLS: u64 = 1 << 23;
/// A row of a patch costs a whole strip. Where that would decode this many times the sample's cells, patches are flatter.
const MOST_WASTE: u64 = 50;
const FLATTEST: u32 = 4;

/// Some cells of a band, at a cost that does not grow with its size.
pub struct Sample {
    /// Row by row.
    pub(super) patches: Vec<Patch>,
    patches_per_row: usize,
    /// It is the whole band.
    pub complete: bool,
}

pub(super) struct Patch {
    pub width: usize,
    /// Row by row; NaN where hidden.
    pub cells: Vec<f64>,
}

impl Sample {
    /// One small patch from the middle.
    pub fn glance(band: &Band, size: Size) -> Result<Self> {
        Self::take(band, size, 1, 32)
    }

    /// At most 83,000 cells, unless hardly any of those are valid.
    pub fn standard(band: &Band, size: Size) -> Result<Self> {
        let sample = Self::take(band, size, 6, 48)?;
        if sample.complete || sample.values().nth(2000).is_some() { Ok(sample) } else { Self::thorough(band, size) }
    }

    /// At most 2.4 million cells.
    pub fn thorough(band: &Band, size: Size) -> Result<Self> {
        Self::take(band, size, 12, 128)
    }

    /// Cells that were read some other way, row by row with NaN for the hidden ones.
    pub fn of_cells(width: usize, cells: Vec<f64>) -> Self {
        Self { patches: vec![Patch { width, cells }], patches_per_row: 1, complete: false }
    }

    /// Up to `count` by `count` patches of `side` cells, from edge to edge.
    fn take(band: &Band, size: Size, count: u32, side: u32) -> Result<Self> {
        let count = if band.is_remote() { count.min(MOST_REMOTE_PATCHES) } else { count };
        let (block, depth) = (band.block_size(), u64::from(band.block_depth()));
        let affordable = (MOST_DECODED_CELLS / depth).max(block.cells());
        // Patches of small chunks: the fewest that still spread over the grid, and each within few chunks.
        let (count, side) = match depth > 1 && size.cells() > affordable {
            true if block.cells() * 9 <= affordable => {
                (count.min(3), side.min((affordable / 9).isqrt() as u32).min(block.width.min(block.height).max(8)))
            }
            true => (1, side.max(block.width.min(block.height).min(count * side))),
            false => (count, side),
        };
        let complete = size.cells() <= u64::from(count * side).pow(2);
        let budget = (MOST_WASTE * u64::from(count * side).pow(2)).max(MOST_DECODED_CELLS / 2);
        let rows =
            ((budget / u64::from(block.width) / u64::from(count)) as u32).max(FLATTEST).max(block.height).min(side);
        let spans = |length: u32, side: u32| {
            // A start on a round number keeps a patch inside one of the file's blocks.
            let round = |start: u64| start as u32 / side.next_power_of_two() * side.next_power_of_two();
            let start = |index: u32| match count {
                1 => round(u64::from(length - side) / 2),
                _ if index + 1 == count => length - side,
                _ => round(u64::from(length - side) * u64::from(index) / u64::from(count - 1)),
            };
            match complete || length <= count * side {
                true => vec![(0, length)],
                false => (0..count).map(|index| (start(index), side)).collect(),
            }
        };
        let columns = spans(size.width, side * side / rows);
        let across = |(row, height)| columns.iter().map(move |&(column, width)| Window { column, row, width, height });
        let windows = Vec::from_iter(spans(size.height, rows).into_iter().flat_map(across));
        band.prefetch(&windows)?;
        let patch =
            |window: &Window| Ok(Patch { width: window.width as usize, cells: band.read(*window)?.into_cells() });
        let patches = windows.iter().map(patch).collect::<Result<_>>()?;
        Ok(Self { patches, patches_per_row: columns.len(), complete })
    }

    /// Each patch's width, and its cells row by row with NaN for the hidden ones.
    pub fn patches(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.patches.iter().map(|patch| (patch.width, &patch.cells[..]))
    }

    /// The valid, finite values.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.patches.iter().flat_map(|patch| &patch.cells).copied().filter(|value| value.is_finite())
    }

    /// Whether any cell is nodata, masked or NaN.
    pub fn has_hidden_cells(&self) -> bool {
        self.patches.iter().flat_map(|patch| &patch.cells).any(|cell| cell.is_nan())
    }

    /// The lowest and highest value.
    pub fn range(&self) -> Option<(f64, f64)> {
        range(self.values())
    }

    /// The distinct values in order, each with its count. None if there are more than `limit`.
    pub fn levels(&self, limit: usize) -> Option<Vec<(f64, u64)>> {
        // Where each whole number was last found, which saves most of the searches.
        let (mut levels, mut places) = (Vec::<(f64, u64)>::new(), [0; 1024]);
        for value in self.values() {
            let at = &mut places[value as i64 as usize % 1024];
            if levels.get(*at).is_none_or(|level| level.0 != value) {
                *at = levels.partition_point(|level| level.0 < value);
                if levels.get(*at).is_none_or(|level| level.0 != value) {
                    levels.insert(*at, (value, 0));
                }
            }
            levels[*at].1 += 1;
            if levels.len() > limit {
                return None;
            }
        }
        Some(levels)
    }

    /// Every pair of valid cells that share an edge.
    pub fn neighbours(&self) -> impl Iterator<Item = (f64, f64)> {
        let pairs = self.patches.iter().flat_map(|patch| {
            let beside = patch.cells.chunks_exact(patch.width).flat_map(|row| row.iter().zip(&row[1..]));
            beside.chain(patch.cells.iter().zip(&patch.cells[patch.width..]))
        });
        pairs.map(|(a, b)| (*a, *b)).filter(|(a, b)| a.is_finite() && b.is_finite())
    }

    /// Treats every cell that holds `value` as hidden.
    pub fn hide(&mut self, value: f64) {
        self.patches
            .iter_mut()
            .flat_map(|patch| &mut patch.cells)
            .filter(|cell| **cell == value)
            .for_each(|cell| *cell = f64::NAN);
    }

    /// The values in the raster's four corners.
    pub(super) fn corners(&self) -> Vec<f64> {
        let (Some(first), Some(last)) = (self.patches.first(), self.patches.last()) else { return Vec::new() };
        let per_row = self.patches_per_row;
        let (right, below) = (&self.patches[per_row - 1], &self.patches[self.patches.len() - per_row]);
        vec![
            first.cells[0],
            right.cells[right.width - 1],
            below.cells[below.cells.len() - below.width],
            last.cells[last.cells.len() - 1],
        ]
    }

    #[cfg(test)]
    pub(crate) fn of(side: usize, mut value: impl FnMut(f64, f64) -> f64) -> Self {
        let cells = (0..side * side).map(|index| value((index % side) as f64, (index / side) as f64)).collect();
        Self { patches: vec![Patch { width: side, cells }], patches_per_row: 1, complete: true }
    }
}

pub(super) fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strip_of_patches_has_the_rasters_corners() {
        let corners = |patches_per_row| {
            let patch =
                |number: u8| Patch { width: 2, cells: (1..=4).map(|cell| f64::from(10 * number + cell)).collect() };
            Sample { patches: (0..6).map(patch).collect(), patches_per_row, complete: false }.corners()
        };
        assert_eq!(corners(6), [1.0, 52.0, 3.0, 54.0]);
        assert_eq!(corners(1), [1.0, 2.0, 53.0, 54.0]);
    }
}
