//! Medians and majorities, from a histogram that slides along each row (Huang, Yang and Tang 1979).
//! Its bins are the ranks of a tile's values, so it is exact for any numbers.

use geowarrant_kit::space::Area;

use super::stencil::{Frame, Stencil};

const GROUP: usize = 16;
/// A smaller tile has fewer bins to search, and more margin to sort.
const LEAST_TILE: usize = 24;

#[derive(Default)]
pub struct Histogram {
    /// The distinct values, in order. The bin after theirs counts nodata.
    levels: Vec<f64>,
    counts: Vec<i32>,
    /// Of each `GROUP` of bins.
    groups: Vec<i32>,
    cells: i32,
    /// Where the last search ended, and the count in the groups before that.
    group: usize,
    before: i32,
}

impl Histogram {
    /// Gives each cell's bin.
    fn reset(&mut self, cells: &[f64]) -> Vec<u32> {
        // These order as the numbers do.
        let key = |cell: f64| (cell.to_bits() as i64) ^ ((cell.to_bits() as i64 >> 63) as u64 >> 1) as i64;
        let mut order = Vec::from_iter(
            cells.iter().zip(0u32..).filter(|(cell, _)| !cell.is_nan()).map(|(cell, place)| (key(*cell), place)),
        );
        order.sort_unstable_by_key(|(key, _)| *key);
        let mut bins = vec![u32::MAX; cells.len()];
        self.levels.clear();
        for (_, place) in order {
            self.levels.extend(Some(cells[place as usize]).filter(|cell| self.levels.last() != Some(cell)));
            bins[place as usize] = self.levels.len() as u32 - 1;
        }
        bins.iter_mut().for_each(|bin| *bin = (*bin).min(self.levels.len() as u32));
        (self.counts, self.groups) = (vec![0; self.levels.len() + 1], vec![0; self.levels.len() / GROUP + 1]);
        (self.cells, self.group, self.before) = (0, 0, 0);
        bins
    }

    #[inline]
    fn change(&mut self, bin: u32, by: i32) {
        self.counts[bin as usize] += by;
        self.groups[bin as usize / GROUP] += by;
        self.before += by * i32::from(bin as usize / GROUP < self.group);
    }

    fn valid(&self) -> i32 {
        self.cells - self.counts[self.levels.len()]
    }

    /// The value with so many before it.
    #[inline]
    fn at(&mut self, rank: i32) -> f64 {
        while self.before > rank {
            self.group -= 1;
            self.before -= self.groups[self.group];
        }
        while self.before + self.groups[self.group] <= rank {
            self.before += self.groups[self.group];
            self.group += 1;
        }
        let (first, mut passed, mut bins) = (self.group * GROUP, self.before, 0);
        for count in self.counts[first..].iter().take(GROUP) {
            passed += count;
            bins += usize::from(passed <= rank);
        }
        self.levels[first + bins]
    }

    pub fn median(&mut self) -> f64 {
        match self.valid() {
            0 => f64::NAN,
            odd if odd % 2 == 1 => self.at(odd / 2),
            even => f64::midpoint(self.at(even / 2 - 1), self.at(even / 2)),
        }
    }

    /// Of those that tie, the lowest.
    pub fn majority(&mut self) -> f64 {
        let (mut most, mut value) = (0, f64::NAN);
        for ((levels, counts), all) in self.levels.chunks(GROUP).zip(self.counts.chunks(GROUP)).zip(&self.groups) {
            for (level, count) in levels.iter().zip(counts).take(if *all > most { GROUP } else { 0 }) {
                (most, value) = if *count > most { (*count, *level) } else { (most, value) };
            }
        }
        value
    }
}

pub fn slide(
    frame: &Frame,
    cells: &[f64],
    stencils: &[(Area, Stencil)],
    pick: impl Fn(&mut Histogram) -> f64,
) -> Vec<f64> {
    let (reach, inner) = (frame.reach.map(|cells| cells as usize), frame.inner);
    let (side, mut found, mut histogram) =
        (LEAST_TILE.max(4 * reach[1]), vec![f64::NAN; inner.cells()], Histogram::default());
    for (row, column) in
        inner.rows().step_by(side).flat_map(|row| inner.columns().step_by(side).map(move |column| (row, column)))
    {
        let tile = inner.overlap(Area { column, row, width: side, height: side });
        let around = tile.grown(reach);
        let bins = histogram.reset(&frame.area.cut(cells, around));
        for (part, stencil) in
            stencils.iter().map(|(patch, stencil)| (patch.overlap(tile), stencil)).filter(|(part, _)| part.cells() > 0)
        {
            let step = |row: i64, column: i64| (row * around.width as i64 + column) as isize;
            let spans = Vec::from_iter(
                stencil.0.iter().map(|(row, columns)| [step(*row, columns.start), step(*row, columns.end)]),
            );
            let whole = |histogram: &mut Histogram, centre: usize, by: i32| {
                let row = |[first, end]: &[isize; 2]| {
                    &bins[centre.wrapping_add_signed(*first)..centre.wrapping_add_signed(*end)]
                };
                spans.iter().flat_map(row).for_each(|bin| histogram.change(*bin, by));
            };
            histogram.cells = stencil.cells() as i32;
            for row in part.rows() {
                let (first, line) =
                    (around.index(part.column, row), &mut found[inner.index(part.column, row)..][..part.width]);
                whole(&mut histogram, first, 1);
                line[0] = pick(&mut histogram);
                for (centre, value) in (first..).zip(&mut line[1..]) {
                    for [start, end] in &spans {
                        histogram.change(bins[centre.wrapping_add_signed(*start)], -1);
                        histogram.change(bins[centre.wrapping_add_signed(*end)], 1);
                    }
                    *value = pick(&mut histogram);
                }
                whole(&mut histogram, first + part.width - 1, -1);
            }
        }
    }
    found
}
