//! A shape's outline on a raster, cut along the raster's blocks.

use std::collections::BTreeMap;

use geowarrant_kit::blocks::SIDE;
use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::ring_area;

/// A column and a row.
pub type Place = [f64; 2];
/// Without its closing vertex. A shell has a positive area, and a hole a negative one.
pub type Ring = Vec<Place>;

/// What lies on the raster of a shape, or in one block.
#[message]
#[derive(Clone, Default)]
pub struct Outline {
    pub rings: Vec<Ring>,
    /// Those that its points and lines lie in, each once. Only for a shape without area.
    pub cells: Vec<[u32; 2]>,
}

pub struct Zone {
    pub outline: Outline,
    /// Of the whole shape, in cells; 0 for points and lines.
    pub area: f64,
    /// The share of it that lies on the raster.
    pub inside: f64,
}

/// What lies above or below a limit on one axis (Sutherland and Hodgman 1974). Separate parts stay joined along the limit, by edges that cancel.
pub fn cut(ring: Ring, axis: usize, limit: f64, keeps_above: bool) -> Ring {
    let is_kept = |place: &Place| if keeps_above { place[axis] >= limit } else { place[axis] <= limit };
    if ring.iter().all(is_kept) {
        return ring;
    }
    let mut kept = Vec::new();
    for (from, to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        kept.extend(is_kept(from).then_some(*from));
        if is_kept(from) != is_kept(to) {
            // Measured the same way by the neighbour that shares this edge.
            let (low, high) = if from[axis] < to[axis] { (from, to) } else { (to, from) };
            let mut crossing = [limit; 2];
            let (start, end) = (low[1 - axis], high[1 - axis]);
            // Rounding must not take it past an earlier limit.
            crossing[1 - axis] = (start + (end - start) * (limit - low[axis]) / (high[axis] - low[axis]))
                .max(start.min(end))
                .min(start.max(end));
            kept.push(crossing);
        }
    }
    kept
}

impl Outline {
    /// The first column and row, and those after the last.
    pub fn span(&self) -> Option<[[u32; 2]; 2]> {
        let rings =
            self.rings.iter().flatten().map(|place| [place.map(|at| at as u32), place.map(|at| at.ceil() as u32)]);
        let span = rings.chain(self.cells.iter().map(|cell| [*cell, cell.map(|at| at + 1)])).reduce(union)?;
        (0..2).all(|axis| span[0][axis] < span[1][axis]).then_some(span)
    }

    /// Its parts, by the row and column of their block. Halving keeps a long outline from being cut once for every block.
    pub fn by_block(&self) -> BTreeMap<[u32; 2], Self> {
        let (mut parts, mut pending) = (BTreeMap::new(), vec![self.clone()]);
        while let Some(part) = pending.pop() {
            let Some([first, end]) = part.span() else { continue };
            let (first, last) = (first.map(|at| at / SIDE), end.map(|at| (at - 1) / SIDE));
            let Some(axis) =
                (0..2).filter(|axis| first[*axis] < last[*axis]).max_by_key(|axis| last[*axis] - first[*axis])
            else {
                parts.insert([first[1], first[0]], part);
                continue;
            };
            let limit = (first[axis].midpoint(last[axis]) + 1) * SIDE;
            pending.extend([false, true].map(|above| {
                Self {
                    rings: part
                        .rings
                        .iter()
                        .map(|ring| cut(ring.clone(), axis, limit.into(), above))
                        .filter(|ring| ring_area(ring) != 0.0)
                        .collect(),
                    cells: part.cells.iter().copied().filter(|cell| (cell[axis] >= limit) == above).collect(),
                }
            }));
        }
        parts
    }
}

pub fn union(a: [[u32; 2]; 2], b: [[u32; 2]; 2]) -> [[u32; 2]; 2] {
    [[0, 1].map(|axis| a[0][axis].min(b[0][axis])), [0, 1].map(|axis| a[1][axis].max(b[1][axis]))]
}
