//! Breaching depressions along paths of least cost, and filling what that leaves.
//!
//! After Lindsay and Dhun (2015), "Modelling surface drainage patterns in altered landscapes using LiDAR", International
//! Journal of Geographical Information Science 29. A path costs the ground that it removes. Pits are taken from the
//! lowest up while the flood rises beside them, so a channel always ends at a cell that is known to drain, and never in
//! another hollow. A channel is level with its pit, and drains as any flat does.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::flood::{DRAINED, Flood};
use super::queue::Rising;
use crate::height::Height;
use crate::lattice::{Lattice, PREFERRED_WAYS, opposite};
use crate::spacing::{Spacing, Steps};

/// The floor of a pit that has had its turn.
const TRIED: u8 = 0x40;
/// Reached by the search in hand. The lowest three bits are the way back.
const SEEN: u8 = 0x20;
const WAY: u8 = 7;
/// The side of the squares whose lowest exit is remembered, as a power of two.
const SQUARE_SHIFT: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// From the pit's floor, in metres.
    pub length: f64,
    /// In the heights' unit.
    pub depth: f64,
}

/// Afterwards every cell can reach an edge or nodata without climbing. Returns how many channels were cut.
pub fn breach<H: Height>(lattice: &Lattice, spacing: &Spacing, heights: &mut [H], limits: Limits) -> u64 {
    geowarrant_kit::call::cite(
        "Lindsay, J. B. and Dhun, K. (2015). Modelling surface drainage patterns in altered landscapes using \
         LiDAR. International Journal of Geographical Information Science 29.",
    );
    let mut pits = Rising::new(heights);
    for cell in lattice.cells() {
        // One cell stands for a level floor.
        let is_above = |next: usize| heights[next] > heights[cell] || (heights[next] == heights[cell] && next > cell);
        if lattice.around(cell).into_iter().all(is_above) {
            pits.push(cell, heights[cell]);
        }
    }
    let (mut exits, mut search, mut channels) = (Exits::new(lattice), Search::default(), 0);
    // An outlet can be cut down as any other cell can.
    let mut flood = Flood::new(lattice, heights, |cell, height| exits.note(cell, height.into() - limits.depth));
    let top = H::of(f64::INFINITY);
    while let Some(pit) = pits.pop(flood.heights, top, |_| true) {
        if flood.marks[pit] & (DRAINED | TRIED) != 0 {
            continue;
        }
        let level = flood.heights[pit];
        flood.rise_to(level, &mut |cell, height| exits.note(cell, height.into()));
        if flood.marks[pit] & DRAINED != 0 {
            continue;
        }
        let mut path = search.run(&mut flood, &exits, spacing.at(lattice.position(pit)), pit, limits);
        channels += u64::from(!path.is_empty());
        path.retain(|cell| {
            flood.heights[*cell] = if flood.heights[*cell] > level { level } else { flood.heights[*cell] };
            flood.marks[*cell] & DRAINED != 0
        });
        flood.spill(path, level, &mut |cell, height| exits.note(cell, height.into()));
    }
    flood.rise_to(top, &mut |_, _| {});
    channels
}

/// For each square of cells, the lowest level that could drain there. It spares the pits of a wide closed basin
/// a search to their full limit.
struct Exits {
    lattice: Lattice,
    across: usize,
    lowest: Vec<f64>,
}

impl Exits {
    fn new(lattice: &Lattice) -> Self {
        let [across, down] = [lattice.width, lattice.height].map(|cells| cells.div_ceil(1 << SQUARE_SHIFT));
        Self { lattice: *lattice, across, lowest: vec![f64::INFINITY; across * down] }
    }

    #[inline]
    fn note(&mut self, cell: usize, level: f64) {
        let [column, row] = self.lattice.position(cell).map(|index| index >> SQUARE_SHIFT);
        let lowest = &mut self.lowest[row * self.across + column];
        *lowest = if level < *lowest { level } else { *lowest };
    }

    /// Whether there may be one within `reach` columns and rows of a rectangle.
    fn any_near(&self, [first, last]: [[usize; 2]; 2], reach: [f64; 2], level: f64) -> bool {
        let span = |axis: usize, cells: usize| {
            let margin = reach[axis].ceil() as usize;
            first[axis].saturating_sub(margin) >> SQUARE_SHIFT
                ..=last[axis].saturating_add(margin).min(cells - 1) >> SQUARE_SHIFT
        };
        span(1, self.lattice.height)
            .any(|row| self.lowest[row * self.across..][span(0, self.lattice.width)].iter().any(|exit| *exit <= level))
    }
}

/// Dijkstra's search. It keeps its lists from pit to pit.
#[derive(Default)]
struct Search {
    floor: VecDeque<usize>,
    /// The cost and the length as the bits of `f32`, which sort alike, and the cell.
    open: BinaryHeap<Reverse<(u32, u32, u32)>>,
    seen: Vec<u32>,
}

impl Search {
    /// The cells from the exit back to the pit's floor. Empty if there is no exit within the limits.
    fn run<H: Height>(
        &mut self,
        flood: &mut Flood<H>,
        exits: &Exits,
        steps: &Steps,
        pit: usize,
        limits: Limits,
    ) -> Vec<usize> {
        let (lattice, heights, marks) = (flood.lattice, &*flood.heights, &mut flood.marks[..]);
        let Self { floor, open, seen } = self;
        let level = heights[pit];
        let mut extend = |marks: &mut [u8],
                          open: &mut BinaryHeap<_>,
                          cell: usize,
                          way: usize,
                          [cost, length]: [f32; 2]| {
            let next = lattice.next(cell, way);
            let (cut, length) = (heights[next].into() - level.into(), f64::from(length) + steps.length(way));
            if marks[next] & SEEN == 0 && cut <= limits.depth && length <= limits.length * (1.0 + 1e-6) {
                marks[next] = marks[next] & !WAY | SEEN | opposite(way) as u8;
                seen.push(next as u32);
                open.push(Reverse(((cost + cut.max(0.0) as f32).to_bits(), (length as f32).to_bits(), next as u32)));
            }
        };
        let is_floor = |marks: &[u8], cell: usize| marks[cell] & (TRIED | DRAINED) == TRIED && heights[cell] == level;

        let mut corners = [lattice.position(pit); 2];
        marks[pit] |= TRIED;
        floor.push_back(pit);
        while let Some(cell) = floor.pop_front() {
            for (axis, index) in lattice.position(cell).into_iter().enumerate() {
                (corners[0][axis], corners[1][axis]) = (corners[0][axis].min(index), corners[1][axis].max(index));
            }
            for way in PREFERRED_WAYS {
                let next = lattice.next(cell, way);
                if heights[next] != level {
                    extend(marks, open, cell, way, [0.0; 2]);
                } else if marks[next] & TRIED == 0 {
                    marks[next] |= TRIED;
                    floor.push_back(next);
                }
            }
        }

        let mut path = Vec::new();
        let is_hopeful = exits.any_near(corners, steps.reach(limits.length), level.into());
        while is_hopeful && let Some(Reverse((cost, length, cell))) = open.pop() {
            let mut cell = cell as usize;
            let is_outlet = || lattice.around(cell).into_iter().any(|next| heights[next].is_void());
            if marks[cell] & DRAINED != 0 && (heights[cell] <= level || is_outlet()) {
                while !is_floor(marks, cell) {
                    path.push(cell);
                    cell = lattice.next(cell, usize::from(marks[cell] & WAY));
                }
                break;
            }
            for way in PREFERRED_WAYS {
                if !is_floor(marks, lattice.next(cell, way)) {
                    extend(marks, open, cell, way, [cost, length].map(f32::from_bits));
                }
            }
        }
        open.clear();
        self.seen.drain(..).for_each(|cell| marks[cell as usize] &= !SEEN);
        path
    }
}
