//! Dijkstra's search from one node, on as many cores as there are origins.
//!
//! Nodes wait in buckets of cost, in place of a heap (Dial 1969). Within a bucket they are visited until none gets cheaper.

use geowarrant_kit::blocks::in_workers;
use geowarrant_kit::prelude::*;

/// The dearest arc spans at most so many.
const MOST_BUCKETS: f64 = 16_000.0;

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
    /// The cost that a bucket spans, and how many of them a ring needs.
    buckets: (f64, usize),
}

impl Arcs {
    pub fn new(starts: Vec<u32>, arcs: Vec<Arc>) -> Self {
        let mut costs = Vec::from_iter(arcs.iter().map(|arc| arc.cost));
        let dearest = costs.iter().copied().fold(1e-9, f64::max);
        let width = median(&mut costs).unwrap_or(0.0).max(dearest / MOST_BUCKETS);
        Self { starts, arcs, buckets: (width, ((dearest / width) as usize + 3).next_power_of_two()) }
    }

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

/// The cheapest way to a node so far.
#[derive(Clone, Copy)]
struct Label {
    cost: f64,
    beside: f64,
    last_arc: u32,
    is_wanted: bool,
    /// Its arcs have been followed at this cost.
    is_visited: bool,
}

impl Search {
    /// In the order of the origins. Each list is in the order of cost.
    pub fn from(&self, origins: &[u32]) -> Result<Vec<Vec<Reached>>> {
        if let [only] = origins { Ok(vec![self.run(*only)]) } else { in_workers(self, origins.iter().copied()) }
    }

    fn run(&self, origin: u32) -> Vec<Reached> {
        let unreached = Label {
            cost: f64::INFINITY,
            beside: 0.0,
            last_arc: u32::MAX,
            is_wanted: self.targets.is_empty(),
            is_visited: false,
        };
        let mut labels = vec![unreached; self.arcs.starts.len() - 1];
        self.targets.iter().for_each(|target| labels[*target as usize].is_wanted = true);
        labels[origin as usize].cost = 0.0;
        let (per_cost, size) = (self.arcs.buckets.0.recip(), self.arcs.buckets.1);
        let (mut ring, mut waiting, mut found, mut wave) = (vec![Vec::new(); size], 1, Vec::new(), Vec::new());
        ring[0].push(origin);
        for bucket in (0..size).cycle() {
            if waiting == 0 || found.len() >= self.wanted {
                break;
            }
            while !ring[bucket].is_empty() {
                std::mem::swap(&mut wave, &mut ring[bucket]);
                waiting -= wave.len();
                for node in wave.drain(..) {
                    let own = &mut labels[node as usize];
                    if std::mem::replace(&mut own.is_visited, true) {
                        continue;
                    }
                    found.extend(std::mem::take(&mut own.is_wanted).then_some(node));
                    let (Label { cost, beside, .. }, leaving) = (*own, self.arcs.leaving(node));
                    for (arc, number) in self.arcs.arcs[leaving.clone()].iter().zip(leaving) {
                        let (cost, next) = (cost + arc.cost, &mut labels[arc.to as usize]);
                        if cost < next.cost && cost <= self.limit {
                            *next = Label {
                                cost,
                                beside: beside + arc.beside,
                                last_arc: number as u32,
                                is_visited: false,
                                ..*next
                            };
                            ring[(cost * per_cost) as u64 as usize & (size - 1)].push(arc.to);
                            waiting += 1;
                        }
                    }
                }
            }
        }
        found.sort_unstable_by(|a, b| labels[*a as usize].cost.total_cmp(&labels[*b as usize].cost).then(a.cmp(b)));
        found.into_iter().take(self.wanted).map(|node| self.reached(node, &labels)).collect()
    }

    fn reached(&self, node: u32, labels: &[Label]) -> Reached {
        let last_arc =
            |node: u32| Some(labels[node as usize].last_arc).filter(|arc| self.gives_paths && *arc != u32::MAX);
        let mut path = Vec::from_iter(std::iter::successors(last_arc(node), |arc| last_arc(self.arcs.origin_of(*arc))));
        path.reverse();
        Reached { node, totals: [labels[node as usize].cost, labels[node as usize].beside], path }
    }
}

impl Kernel for Search {
    type Task = u32;
    type Summary = Vec<Reached>;

    fn work(&self, _: &mut Block, origin: u32) -> Result<Vec<Reached>> {
        Ok(self.run(origin))
    }
}
