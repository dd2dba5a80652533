//! Draining flats towards lower and away from higher ground, without changing a height.
//!
//! Barnes, Lehman and Mulla (2014), "An efficient assignment of drainage direction over flat surfaces in raster digital
//! elevation models", Computers & Geosciences 62, which improves on Garbrecht and Martz (1997). A cell's rank is twice
//! its steps from the flat's exits, less its steps from higher ground. A step towards an exit always lowers that, so no
//! flat with an exit is left with a pit.

use std::collections::VecDeque;

use super::SINK;
use crate::height::Height;
use crate::lattice::{Lattice, PREFERRED_WAYS};
use crate::spacing::{Spacing, Steps};

pub const REFERENCE: &str = "Barnes, R., Lehman, C. and Mulla, D. (2014). An efficient assignment of drainage direction over flat \
    surfaces in raster digital elevation models. Computers & Geosciences 62.";
/// The upper half of a flat cell's byte tells how far the work on it has come.
const WAY: u8 = 0x0F;
const FOUND: u8 = 0x10;
const RANKED_FROM_ABOVE: u8 = 0x20;
const RANKED: u8 = 0x40;

/// Gives a way to every sink that lies on a flat with an exit.
pub fn drain<H: Height>(lattice: &Lattice, spacing: &Spacing, heights: &[H], ways: &mut [u8]) {
    geowarrant_kit::call::cite(REFERENCE);
    let mut flat =
        Flat { lattice: *lattice, ways, ranks: vec![0; heights.len()], upper: VecDeque::new(), lower: VecDeque::new() };
    let mut queue = VecDeque::new();
    for cell in lattice.cells() {
        if flat.ways[cell] == SINK {
            flat.find_edges(heights, spacing, cell, &mut queue);
            flat.rank_from_above();
            flat.descend(spacing);
        }
    }
    ways.iter_mut().for_each(|way| *way &= WAY);
}

/// One flat at a time. Sinks that touch are level with each other, so they need no labels.
struct Flat<'a> {
    lattice: Lattice,
    ways: &'a mut [u8],
    ranks: Vec<i32>,
    /// Its cells beside higher ground.
    upper: VecDeque<u32>,
    /// Its cells beside an exit: one of the same height that has a way.
    lower: VecDeque<u32>,
}

impl Flat<'_> {
    fn find_edges<H: Height>(&mut self, heights: &[H], spacing: &Spacing, start: usize, queue: &mut VecDeque<u32>) {
        let Self { lattice, ways, upper, lower, .. } = self;
        let level = heights[start];
        ways[start] |= FOUND;
        queue.push_back(start as u32);
        while let Some(cell) = queue.pop_front() {
            let (mut is_upper, mut exits) = (false, [0; 8]);
            let around = lattice.gather(ways, cell as usize);
            for (_, next) in lattice.each(cell as usize, around.matching(u8::MAX, SINK)) {
                ways[next] |= FOUND;
                queue.push_back(next as u32);
            }
            // Those with a way, and on no flat.
            for (way, next) in lattice.each(cell as usize, around.matching(FOUND | SINK, 0)) {
                exits[way] = i32::from(heights[next] == level);
                is_upper |= heights[next] != level;
            }
            if is_upper {
                ways[cell as usize] |= RANKED_FROM_ABOVE;
                upper.push_back(cell);
            }
            if exits != [0; 8] {
                let nearest = steepest(spacing.at(lattice.position(cell as usize)), exits);
                ways[cell as usize] = ways[cell as usize] & !WAY | nearest;
                lower.push_back(cell);
            }
        }
    }

    fn rank_from_above(&mut self) {
        let Self { lattice, ways, ranks, upper, lower } = self;
        // A flat without an exit stays a sink.
        if lower.is_empty() {
            upper.clear();
        }
        while let Some(cell) = upper.pop_front() {
            for (_, next) in lattice.each(cell as usize, lattice.gather(ways, cell as usize).matching(!WAY, FOUND)) {
                ways[next] |= RANKED_FROM_ABOVE;
                ranks[next] = ranks[cell as usize] - 1;
                upper.push_back(next as u32);
            }
        }
    }

    /// Ring by ring from the exits. Only cells of the same ring or an earlier one can rank lower, and those are done.
    fn descend(&mut self, spacing: &Spacing) {
        let Self { lattice, ways, ranks, lower, .. } = self;
        lower.iter().for_each(|cell| ways[*cell as usize] |= RANKED);
        let mut ring = 0;
        while !lower.is_empty() {
            ring += 1;
            for _ in 0..lower.len() {
                let cell = lower.pop_front().unwrap_or_default() as usize;
                let around = lattice.gather(ways, cell);
                for (_, next) in lattice.each(cell, around.matching(FOUND | RANKED, FOUND)) {
                    ways[next] |= RANKED;
                    ranks[next] += 2 * ring;
                    lower.push_back(next as u32);
                }
                if ring > 1 {
                    let mut drops = [0; 8];
                    for (way, next) in lattice.each(cell, around.matching(RANKED, RANKED)) {
                        drops[way] = ranks[cell] - ranks[next];
                    }
                    ways[cell] = ways[cell] & !WAY | steepest(spacing.at(lattice.position(cell)), drops);
                }
            }
        }
    }
}

#[inline]
pub fn steepest(steps: &Steps, drops: [i32; 8]) -> u8 {
    let steeper = |(best, most): (u8, f32), way: usize| {
        let slope = drops[way] as f32 * steps.weight(way);
        if slope > most { (way as u8, slope) } else { (best, most) }
    };
    PREFERRED_WAYS.into_iter().fold((SINK, 0.0), steeper).0
}
