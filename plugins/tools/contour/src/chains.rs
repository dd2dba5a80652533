//! Joining directed pieces end to end: segments within a block, then the blocks' open lines.

use std::collections::VecDeque;

use geowarrant_kit::message;
use rustc_hash::FxHashMap;

/// A column and a row.
pub type Place = [f64; 2];

/// Names a point that two pieces share, whatever rounding does to its place.
#[message]
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Joint {
    /// The level or band that the pieces belong to.
    pub line: u32,
    /// In quarters of a cell.
    pub at: [u32; 2],
    /// Tells apart the points that share all else.
    pub mark: u32,
}

#[message]
pub struct Chain {
    pub ends: [Joint; 2],
    /// With both ends.
    pub places: VecDeque<Place>,
}

#[derive(Default)]
pub struct Chains {
    by_start: FxHashMap<Joint, Chain>,
    /// The start of the chain that ends there.
    by_end: FxHashMap<Joint, Joint>,
    /// The rings, until they are taken.
    pub closed: Vec<Chain>,
}

impl Chains {
    pub fn add(&mut self, mut chain: Chain) {
        if let Some(before) = self.by_end.remove(&chain.ends[0]).and_then(|start| self.by_start.remove(&start)) {
            chain = join(before, chain);
        }
        if chain.ends[0] == chain.ends[1] {
            return self.closed.push(chain);
        }
        if let Some(after) = self.by_start.remove(&chain.ends[1]) {
            chain = join(chain, after);
        }
        self.by_end.insert(chain.ends[1], chain.ends[0]);
        self.by_start.insert(chain.ends[0], chain);
    }

    /// The rings, then the open lines in a fixed order.
    pub fn finish(mut self) -> Vec<Chain> {
        let mut open: Vec<Chain> = self.by_start.into_values().collect();
        open.sort_by_key(|chain| chain.ends[0]);
        self.closed.extend(open);
        self.closed
    }
}

/// The shorter is moved into the longer.
fn join(mut first: Chain, mut second: Chain) -> Chain {
    let ends = [first.ends[0], second.ends[1]];
    first.places.pop_back();
    if first.places.len() >= second.places.len() {
        first.places.append(&mut second.places);
        return Chain { ends, places: first.places };
    }
    first.places.into_iter().rev().for_each(|place| second.places.push_front(place));
    Chain { ends, places: second.places }
}
