//! Running an analysis on each cell of a block.

use geowarrant_kit::blocks::MOST_CELLS;
use geowarrant_kit::prelude::*;
use geowarrant_series::{Analysis, Method, Scratch, Timeline};

use crate::masks::{self, Hiding};

/// Of the output's tiles.
const SIDE: u32 = 256;
/// A long series gets larger blocks, so that it is not read in crumbs.
const LEAST_CELLS: u32 = 1024;
/// So many cells are turned from planes into series at once, and stay in the processor's cache.
const RUN: usize = 32;
const SIGNIFICANT: f64 = 0.05;

/// Its inputs are each step's bands, and then each step's mask.
#[message]
#[derive(Clone)]
pub struct Cells {
    pub method: Method,
    pub analysis: Analysis,
    /// Of each step.
    pub bands: usize,
    pub hiding: Vec<Hiding>,
    /// For each band of the output, its place among what the analysis gives.
    pub order: Vec<usize>,
}

#[message]
#[derive(Default)]
pub struct Tally {
    pub masked: u64,
    pub short: u64,
    pub changed: u64,
    /// Cells with more breaks than have bands.
    pub beyond: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.masked += other.masked;
        self.short += other.short;
        self.changed += other.changed;
        self.beyond += other.beyond;
    }
}

/// Tile by tile, each in as many strips as its bands need. A small grid has more, for every core to have some.
pub fn windows(size: Size, inputs: usize, outputs: usize) -> Result<Vec<(Window, ())>> {
    size.check_limit(inputs)?;
    let fitting = MOST_CELLS / (inputs + outputs) as u32;
    let cells = (fitting / 2)
        .max(LEAST_CELLS.min(4 * fitting))
        .min((size.cells() / 16).min(u32::MAX.into()) as u32)
        .clamp(16, SIDE * SIDE);
    let strip =
        Size { width: SIDE.min(1 << cells.ilog2()), height: 1 << (cells / size.width.min(SIDE)).max(1).ilog2() };
    let strips = |tile: Window| {
        let parts = Size { width: tile.width, height: tile.height }.cover(strip).into_iter();
        parts.map(move |part| (Window { column: tile.column + part.column, row: tile.row + part.row, ..part }, ()))
    };
    Ok(size.cover(Size { width: SIDE, height: SIDE }).into_iter().flat_map(strips).collect())
}

impl Cells {
    /// Of one cell's series, which has band after band.
    pub fn length(&self) -> usize {
        self.bands * self.analysis.timeline.len()
    }

    /// Gives `visit` the series of some cells at a time. Returns how many values the masks hid.
    pub fn for_each(&self, inputs: &mut [Vec<f64>], cells: usize, mut visit: impl FnMut(&[f64])) -> u64 {
        let (masked, timeline, length) =
            (masks::hide(&self.hiding, inputs, self.bands), &self.analysis.timeline, self.length());
        let (mut series, mut spare) = (vec![0.0; RUN * length], Vec::new());
        for first in (0..cells).step_by(RUN) {
            let series = &mut series[..RUN.min(cells - first) * length];
            for (place, (band, steps)) in
                (0..self.bands).flat_map(|band| timeline.steps.iter().map(move |steps| (band, steps))).enumerate()
            {
                // A file that lies elsewhere has no plane.
                let plane = |step: usize| inputs[step * self.bands + band].get(first..).unwrap_or_default();
                let values = series.chunks_exact_mut(length).map(|own| &mut own[place]);
                match steps[..] {
                    [only] if !plane(only).is_empty() => values.zip(plane(only)).for_each(|(value, own)| *value = *own),
                    _ => values.enumerate().for_each(|(cell, value)| {
                        *value = Timeline::merge(
                            steps.iter().filter_map(|step| plane(*step).get(cell).copied()),
                            &mut spare,
                        );
                    }),
                }
            }
            visit(series);
        }
        masked
    }
}

impl Kernel for Cells {
    type Task = ();
    type Summary = Tally;

    fn work(&self, block: &mut Block, (): ()) -> Result<Tally> {
        let (cells, mut tally, mut scratch) = (block.window.cells() as usize, Tally::default(), Scratch::default());
        let (mut all, length, width) = (Vec::new(), self.length(), self.order.len());
        block.outputs.iter_mut().for_each(|band| band.reserve(cells));
        tally.masked = self.for_each(&mut block.inputs, cells, |series| {
            all.clear();
            all.resize(series.len() / length * width, f64::NAN);
            for (series, found) in series.chunks(length).zip(all.chunks_mut(width)) {
                tally.short += u64::from(self.analysis.run(series, found, &mut scratch));
                tally.changed +=
                    u64::from(if self.method == Method::MannKendall { found[2] < SIGNIFICANT } else { found[0] > 0.0 });
                tally.beyond += u64::from(found[0] > self.analysis.most_breaks());
            }
            for (band, place) in block.outputs.iter_mut().zip(&self.order) {
                band.extend(all.chunks_exact(width).map(|found| found[*place]));
            }
        });
        Ok(tally)
    }
}
