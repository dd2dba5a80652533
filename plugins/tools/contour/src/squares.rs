//! Marching squares between cell centres, with saddles settled by the mean of the corners.
//!
//! A square with a missing corner is traced a quarter at a time, so that contours reach the very edge of the data.
//! Every piece has the higher ground, or its own band, on its left as columns and rows run.

use geowarrant_kit::prelude::*;

use crate::chains::{Chain, Chains, Joint, Place};

/// A block's chains must fit in the 128 MiB of a call to the host.
const MAX_PIECES: usize = 4_000_000;

/// A crossing keeps this share of its edge from either end, so that lines through a value equal to a level do not touch.
const CLEARANCE: f64 = 1e-6;
/// The marks of crossings are the levels' numbers, and lie below this.
const NODE: u32 = 1 << 30;

#[message]
pub struct Tracing {
    pub levels: Vec<f64>,
    pub makes_bands: bool,
    /// The raster's columns and rows.
    pub size: [u32; 2],
}

#[derive(Clone, Copy)]
struct Node {
    /// In quarters of a cell, from the centre of the cell before the first.
    at: [u32; 2],
    value: f64,
    mark: u32,
}

/// A joint that is yet to be given its line.
type Vertex = ([u32; 2], u32, Place);

impl Node {
    fn place(self) -> Place {
        self.at.map(|quarters| f64::from(quarters) / 4.0 - 0.5)
    }

    fn vertex(self) -> Vertex {
        (self.at, self.mark, self.place())
    }

    /// With its own value where the other has none.
    fn halfway_to(self, other: Self) -> Self {
        let value = if other.value.is_nan() { self.value } else { self.value.midpoint(other.value) };
        Self { at: [0, 1].map(|axis| self.at[axis].midpoint(other.at[axis])), value, mark: NODE }
    }
}

struct Tracer<'a> {
    tracing: &'a Tracing,
    chains: Chains,
    pieces: usize,
}

impl Kernel for Tracing {
    type Task = ();
    type Summary = Vec<Chain>;

    fn work(&self, block: &mut Block, (): ()) -> Result<Vec<Chain>> {
        let (window, stride, mut tracer) =
            (block.window, block.stride(), Tracer { tracing: self, chains: Chains::default(), pieces: 0 });
        // A block has the squares above and left of its cells, and the last also those beyond.
        let count = |start: u32, length: u32, whole: u32| length + u32::from(start + length == whole);
        for y in 0..count(window.row, window.height, self.size[1]) {
            // The values between which no level lies, where the last square was such.
            let mut calm = 0.0..0.0;
            for x in 0..count(window.column, window.width, self.size[0]) {
                let corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]].map(|[x, y]| Node {
                    at: [4 * (window.column + x), 4 * (window.row + y)],
                    value: block.inputs[0][y as usize * stride + x as usize],
                    mark: NODE,
                });
                if corners.iter().all(|corner| calm.contains(&corner.value)) {
                    continue;
                }
                let band = self.band_of(corners[1].value);
                calm = band.checked_sub(1).map_or(f64::MIN, |below| self.levels[below])
                    ..self.levels.get(band).copied().unwrap_or(f64::MAX);
                tracer.square(corners);
            }
            if tracer.pieces > MAX_PIECES {
                let remedy = "Use fewer levels, or smooth the raster by averaging it to coarser cells";
                bail!(
                    "limit_exceeded",
                    "The contours have more than {MAX_PIECES} segments in one block of cells. {remedy}."
                );
            }
        }
        Ok(tracer.chains.finish())
    }
}

impl Tracing {
    /// How many levels it reaches.
    fn band_of(&self, value: f64) -> usize {
        self.levels.partition_point(|level| *level <= value)
    }
}

impl Tracer<'_> {
    fn square(&mut self, corners: [Node; 4]) {
        let known = || corners.iter().map(|corner| corner.value).filter(|value| !value.is_nan());
        let count = known().count();
        if count == 4 {
            return self.quadrilateral(corners, [0, 1, 2, 3].map(|side| [corners[side], corners[(side + 1) % 4]]));
        }
        for number in (0..4).filter(|number| !corners[*number].value.is_nan()) {
            let [own, next, previous] = [0, 1, 3].map(|step| corners[(number + step) % 4]);
            let mut centre = Node {
                at: corners[0].at.map(|quarters| quarters + 2),
                value: known().sum::<f64>() / count as f64,
                mark: NODE,
            };
            if next.value.is_nan() && previous.value.is_nan() {
                // Cells that meet only at a corner stay apart.
                (centre.value, centre.mark) = (own.value, NODE + 1 + number as u32);
            }
            let (after, before) = (own.halfway_to(next), own.halfway_to(previous));
            // Half of an edge is crossed where the whole is, as the square beyond sees it.
            self.quadrilateral(
                [own, after, centre, before],
                [[own, next], [after, centre], [centre, before], [previous, own]],
            );
            for (neighbour, side) in [(next, [after, centre]), (previous, [centre, before])] {
                if neighbour.value.is_nan() && self.tracing.makes_bands {
                    self.border(side);
                }
            }
        }
    }

    /// The side from each corner to the next lies along the edge of the same number.
    fn quadrilateral(&mut self, corners: [Node; 4], edges: [[Node; 2]; 4]) {
        let values = corners.map(|corner| corner.value);
        let [first, last] =
            [f64::min, f64::max].map(|extreme| self.tracing.band_of(values.into_iter().fold(values[0], extreme)));
        for number in first..last {
            let level = self.tracing.levels[number];
            let is_high = |corner: usize| values[corner % 4] >= level;
            let is_centre_high = values.iter().sum::<f64>() / 4.0 >= level;
            for falling in (0..4).filter(|side| is_high(*side) && !is_high(side + 1)) {
                let mut others = (1..4).map(|step| (falling + if is_centre_high { step } else { 4 - step }) % 4);
                let Some(rising) = others.find(|side| !is_high(*side) && is_high(side + 1)) else { continue };
                let [from, to] = [falling, rising].map(|side| self.crossing(edges[side], number));
                if self.tracing.makes_bands {
                    self.piece(number + 1, from, to);
                    self.piece(number, to, from);
                } else {
                    self.piece(number, from, to);
                }
            }
        }
    }

    /// Shares a side on the edge of the data out among the bands that it passes through.
    fn border(&mut self, side: [Node; 2]) {
        let ([mut band, last], mut from) = (side.map(|end| self.tracing.band_of(end.value)), side[0].vertex());
        while band != last {
            let next = if band < last { band + 1 } else { band - 1 };
            let to = self.crossing(side, band.min(next));
            self.piece(band, from, to);
            (band, from) = (next, to);
        }
        self.piece(band, from, side[1].vertex());
    }

    fn crossing(&self, [a, b]: [Node; 2], level: usize) -> Vertex {
        let (from, to) = if a.at < b.at { (a, b) } else { (b, a) };
        let share =
            ((self.tracing.levels[level] - from.value) / (to.value - from.value)).clamp(CLEARANCE, 1.0 - CLEARANCE);
        let (start, end) = (from.place(), to.place());
        (from.halfway_to(to).at, level as u32, [0, 1].map(|axis| start[axis] + (end[axis] - start[axis]) * share))
    }

    fn piece(&mut self, line: usize, from: Vertex, to: Vertex) {
        let ends = [from, to].map(|(at, mark, _)| Joint { line: line as u32, at, mark });
        self.pieces += 1;
        self.chains.add(Chain { ends, places: [from.2, to.2].into() });
    }
}
