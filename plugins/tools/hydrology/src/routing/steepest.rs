//! D8: all of a cell's water goes to the neighbour with the steepest descent on the ground.
//!
//! O'Callaghan and Mark (1984), "The extraction of drainage networks from digital elevation data", Computer Vision,
//! Graphics, and Image Processing 28.

use super::{Network, SINK, VOID, flats};
use crate::height::Height;
use crate::lattice::{Lattice, PREFERRED_WAYS};
use crate::spacing::Spacing;

pub const REFERENCE: &str = "O'Callaghan, J. F. and Mark, D. M. (1984). The extraction of drainage networks from digital \
    elevation data. Computer Vision, Graphics, and Image Processing 28.";
/// Short enough to stay in the processor's cache.
const RUN: usize = 256;

impl Network {
    /// A cell with no lower neighbour drains into nodata or off the grid if it can, and otherwise across its flat.
    /// What is left is a sink.
    pub fn steepest<H: Height>(lattice: &Lattice, spacing: &Spacing, heights: &[H]) -> Self {
        geowarrant_kit::call::cite(REFERENCE);
        let mut ways = descents(lattice, spacing, heights);
        flats::drain(lattice, spacing, heights, &mut ways);
        Self { lattice: *lattice, ways }
    }
}

/// The way of each cell, where flats are still sinks.
pub fn descents<H: Height>(lattice: &Lattice, spacing: &Spacing, heights: &[H]) -> Vec<u8> {
    let (mut ways, run) = (vec![VOID; heights.len()], |column: usize| spacing.run_from(column).min(RUN));
    for row in 0..lattice.height {
        for column in std::iter::successors(Some(0), |column| Some(column + run(*column)))
            .take_while(|column| *column < lattice.width)
        {
            let (first, steps) = (lattice.cell(column, row), spacing.at([column, row]));
            let own = &heights[first..][..run(column).min(lattice.width - column)];
            // One way at a time over the whole run, which is vectorised.
            let (mut slopes, mut best) = ([H::of(0.0); RUN], [u32::from(SINK); RUN]);
            for way in PREFERRED_WAYS {
                let (around, weight) = (&heights[lattice.next(first, way)..], H::of(steps.weight(way).into()));
                for (((own, next), steepest), best) in own.iter().zip(around).zip(&mut slopes).zip(&mut best) {
                    let slope = (*own - *next) * weight;
                    (*steepest, *best) = if slope > *steepest { (slope, way as u32) } else { (*steepest, *best) };
                }
            }
            for (cell, best) in (first..first + own.len()).zip(best).filter(|(cell, _)| !heights[*cell].is_void()) {
                let way_out = || PREFERRED_WAYS.into_iter().find(|way| heights[lattice.next(cell, *way)].is_void());
                ways[cell] = if best as u8 == SINK { way_out().map_or(SINK, |way| way as u8) } else { best as u8 };
            }
        }
    }
    ways
}
