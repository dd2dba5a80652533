//! Dijkstra's search from one node, on as many cores as there are origins.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use geowarrant_kit::blocks::in_workers;
use geowarrant_kit::prelude::*;

#[message]
#[derive(Clone, Copy)]
pub struct Arc {
    pub to: u32,
    /// What is minimised, and the other of metres and minutes.
    pub cost: f64,
    pub beside: f64,
}

/// In order of the nodes that they leave.
#[message]
#[derive(Clone)]
pub struct Arcs {
    pub starts: Vec<u32>,
    pub arcs: Vec<Arc>,
}

impl Arcs {
    #[inline]
    pub fn leaving(&self, node: u32) -> std::ops::Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    fn origin_of(&self, arc: u32) -> u32 {
        self.starts.partition_point(|start| *start <= arc) as u32 - 1
    }
}

#[message]
pub struct Search {
    pub arcs: Arcs,
    /// It ends when so many of these nodes are reached. Without any, it gives all nodes within the limit.
    pub targets: Vec<u32>,
    pub wanted: usize,
    pub limit: f64,
    pub gives_paths: bool,
}

/// A node that was reached.
#[message]
pub struct Reached {
    pub node: u32,
    /// The cost, and what was added up beside it.
    pub totals: [f64; 2],
    pub path: Vec<u32>,
}

/// A cost and a node. The cheapest is the greatest, and ties are left alone, which saves a branch in the heap.
struct Waiting(u64, u32);

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Waiting {}

impl Search {
    /// In the order of the origins. Each list is in the order of cost.
    pub fn from(&self, origins: &[u32]) -> Result<Vec<Vec<Reached>>> {
        if let [only] = origins { Ok(vec![self.run(*only)]) } else { in_workers(self, origins.iter().copied()) }
    }

    fn run(&self, origin: u32) -> Vec<Reached> {
        let count = self.arcs.starts.len() - 1;
        let (mut costs, mut lasts, mut is_wanted) =
            (vec![f64::INFINITY; count], vec![(0.0, u32::MAX); count], vec![self.targets.is_empty(); count]);
        self.targets.iter().for_each(|target| is_wanted[*target as usize] = true);
        // Costs are never negative, so their bits are in their order.
        let (mut queue, mut reached) = (BinaryHeap::from([Waiting(0, origin)]), Vec::new());
        costs[origin as usize] = 0.0;
        while let Some(Waiting(bits, node)) = queue.pop().filter(|_| reached.len() < self.wanted) {
            let (cost, beside) = (costs[node as usize], lasts[node as usize].0);
            if bits != cost.to_bits() {
                continue;
            } else if is_wanted[node as usize] {
                let last_arc =
                    |node: u32| Some(lasts[node as usize].1).filter(|arc| self.gives_paths && *arc != u32::MAX);
                let mut path =
                    Vec::from_iter(std::iter::successors(last_arc(node), |arc| last_arc(self.arcs.origin_of(*arc))));
                path.reverse();
                reached.push(Reached { node, totals: [cost, beside], path });
            }
            let leaving = self.arcs.leaving(node);
            for (arc, number) in self.arcs.arcs[leaving.clone()].iter().zip(leaving) {
                let total = cost + arc.cost;
                if total < costs[arc.to as usize] && total <= self.limit {
                    (costs[arc.to as usize], lasts[arc.to as usize]) = (total, (beside + arc.beside, number as u32));
                    queue.push(Waiting(total.to_bits(), arc.to));
                }
            }
        }
        reached
    }
}

impl Kernel for Search {
    type Task = u32;
    type Summary = Vec<Reached>;

    fn work(&self, _: &mut Block, origin: u32) -> Result<Vec<Reached>> {
        Ok(self.run(origin))
    }
}
