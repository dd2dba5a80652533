//! Filling depressions by Priority-Flood.
//!
//! Barnes, Lehman and Mulla (2014), "Priority-Flood: an optimal depression-filling and watershed-labeling algorithm for
//! digital elevation models", Computers & Geosciences 62. Water rises from the outlets, and whatever it spills into is
//! raised to its level. Slopes that already drain are climbed without the priority queue, after Zhou, Sun and Fu (2016),
//! "An efficient variant of the Priority-Flood algorithm for filling depressions in raster digital elevation models",
//! Computers & Geosciences 90.

use std::collections::VecDeque;
use std::hint::black_box;

use super::queue::Rising;
use crate::height::Height;
use crate::lattice::Lattice;

pub const REFERENCE: &str = "Barnes, R., Lehman, C. and Mulla, D. (2014). Priority-Flood: an optimal depression-filling and \
    watershed-labeling algorithm for digital elevation models. Computers & Geosciences 62.";
/// Marks a cell that is nodata, or has a path to an outlet that never climbs. The other bits are for breaching.
pub const DRAINED: u8 = 0x80;

pub struct Flood<'a, H: Height> {
    pub lattice: Lattice,
    pub heights: &'a mut [H],
    pub marks: Vec<u8>,
    /// Empty, or one for each cell. A cell takes that of the cell that drains it.
    pub labels: Vec<u16>,
    /// Drained cells that may hold back lower ones.
    rim: Rising<H>,
    wave: VecDeque<u32>,
    /// Candidates for the rim. Most find their lower neighbours drained from another side before the wave ends.
    waiting: Vec<u32>,
}

/// Raises each cell to the lowest level from which it can reach an edge or nodata, and lowers none.
pub fn fill<H: Height>(lattice: &Lattice, heights: &mut [H]) {
    Flood::new(lattice, heights, |_, _| {}).rise_to(H::of(f64::INFINITY), &mut |_, _| {});
}

impl<'a, H: Height> Flood<'a, H> {
    /// Every cell on the edge or beside nodata is an outlet, and is shown to `outlet`.
    pub fn new(lattice: &Lattice, heights: &'a mut [H], mut outlet: impl FnMut(usize, H)) -> Self {
        geowarrant_kit::call::cite(REFERENCE);
        let mut marks: Vec<u8> = heights.iter().map(|height| if height.is_void() { DRAINED } else { 0 }).collect();
        let mut rim = Rising::new(heights);
        for void in (0..heights.len()).filter(|cell| heights[*cell].is_void()) {
            for cell in lattice.around(void) {
                if let Some(mark @ 0) = marks.get_mut(cell) {
                    *mark = DRAINED;
                    rim.push(cell, heights[cell]);
                    outlet(cell, heights[cell]);
                }
            }
        }
        Self { lattice: *lattice, heights, marks, labels: Vec::new(), rim, wave: VecDeque::new(), waiting: Vec::new() }
    }

    /// Drains every cell that spills at or below `level`, and the slopes above those. `drained` sees each at its new height.
    pub fn rise_to(&mut self, level: H, drained: &mut impl FnMut(usize, H)) {
        loop {
            let Self { lattice, heights, marks, rim, .. } = self;
            let holds_back = |cell: usize| {
                // Fetches the rows that spilling will read.
                black_box([cell - lattice.stride(), cell + lattice.stride()].map(|next| heights[next]));
                !lattice.gather(marks, cell).matching(DRAINED, 0).is_empty()
            };
            let Some(cell) = rim.pop(heights, level, holds_back) else { return };
            self.spill([cell], self.heights[cell], drained);
        }
    }

    /// Spreads from drained cells at `level`, which the flood has reached everywhere.
    #[inline]
    pub fn spill(&mut self, sources: impl IntoIterator<Item = usize>, level: H, drained: &mut impl FnMut(usize, H)) {
        let Self { lattice, heights, marks, labels, rim, wave, waiting } = self;
        let (heights, marks) = (&mut **heights, &mut marks[..]);
        wave.extend(sources.into_iter().map(|cell| cell as u32));
        while let Some(cell) = wave.pop_front() {
            let (own, mut holds_back) = (heights[cell as usize], false);
            drained(cell as usize, own);
            for (_, next) in lattice.each(cell as usize, lattice.gather(marks, cell as usize).matching(DRAINED, 0)) {
                if heights[next] < own {
                    if own > level {
                        holds_back = true;
                        continue;
                    }
                    heights[next] = level;
                }
                marks[next] |= DRAINED;
                if let Some(label) = labels.get(cell as usize).copied() {
                    labels[next] = label;
                }
                wave.push_back(next as u32);
            }
            if holds_back {
                waiting.push(cell);
            }
        }
        for cell in waiting.drain(..).map(|cell| cell as usize) {
            if !lattice.gather(marks, cell).matching(DRAINED, 0).is_empty() {
                rim.push(cell, heights[cell]);
            }
        }
    }
}
