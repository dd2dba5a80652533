//! The cells above each outlet, and their measurements.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::routing::Network;
use crate::site::Site;

pub struct Basins {
    /// For each cell, the number of the first outlet on its path; 0 for none.
    pub labels: Vec<u16>,
    /// By that number, from 1. An outlet that is nowhere, or repeats another, has no cells.
    pub all: Vec<Basin>,
    /// The numbers of the nested ones, each after the one below it.
    upwards: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Basin {
    /// The next outlet downstream; 0 for none.
    pub below: u16,
    /// How many outlets lie downstream, plus one.
    depth: u16,
    /// Along the flow to that outlet, in metres.
    distance_below: f64,
    /// Short of any outlet upstream.
    pub local: Measures,
    pub whole: Measures,
}

#[derive(Clone, Copy, Default)]
pub struct Measures {
    pub cells: u64,
    pub area: f64,
    pub longest_path: f64,
    /// Those on the edge or beside nodata, short of the outlet.
    pub edge_cells: u64,
    pub void_cells: u64,
    /// The lowest and the highest, in the heights' unit.
    pub heights: Option<(f64, f64)>,
}

impl Measures {
    fn cover(&mut self, (low, high): (f64, f64)) {
        self.heights = Some(self.heights.map_or((low, high), |own| (own.0.min(low), own.1.max(high))));
    }
}

impl Basins {
    /// `outlets` gives each outlet's cell its number, up to `count`. Heights are read from `dem` as they were before conditioning.
    pub fn delineate(
        site: &Site,
        network: &Network,
        outlets: &BTreeMap<usize, u16>,
        count: usize,
        dem: Option<&Channel>,
        bridged: &[u32],
    ) -> Result<Self> {
        let (mut labels, mut all) = (vec![0u16; site.lattice.len()], vec![Basin::default(); count + 1]);
        outlets.iter().for_each(|(cell, label)| labels[*cell] = *label);
        let mut slope = Vec::new();
        for (outlet, label) in outlets.iter().map(|(cell, label)| (*cell, *label)) {
            let mut local = Measures::default();
            slope.push((outlet, 0.0));
            while let Some((cell, length)) = slope.pop() {
                labels[cell] = label;
                (local.cells, local.longest_path) = (local.cells + 1, local.longest_path.max(length));
                for donor in network.donors(cell) {
                    let length = length + network.way(donor).map_or(0.0, |way| site.steps(donor).length(way));
                    local.edge_cells += u64::from(network.is_at_edge(donor));
                    match usize::from(labels[donor]) {
                        0 => slope.push((donor, length)),
                        above => (all[above].below, all[above].distance_below) = (label, length),
                    }
                }
            }
            all[usize::from(label)].local = local;
        }
        site.for_each_area(|cell, area| all[usize::from(labels[cell])].local.area += area);
        bridged.iter().for_each(|cell| all[usize::from(labels[*cell as usize])].local.void_cells += 1);
        if let Some(dem) = dem {
            site.read(dem, |first, heights| {
                for (label, height) in
                    labels[first..].iter().zip(heights).filter(|(label, height)| **label != 0 && !height.is_nan())
                {
                    all[usize::from(*label)].local.cover((*height, *height));
                }
                Ok(())
            })?;
        }
        let upwards = nest(&mut all);
        Ok(Self { labels, all, upwards })
    }

    /// By label, whether its cells belong to this outlet's watershed: the local one, or the whole.
    pub fn members(&self, outlet: u16, is_local: bool) -> Vec<bool> {
        let mut members = vec![false; self.all.len()];
        members[usize::from(outlet)] = outlet != 0;
        for label in self.upwards.iter().filter(|_| !is_local) {
            members[*label] |= members[usize::from(self.all[*label].below)];
        }
        members
    }

    /// The outlets whose whole watersheds hold cells labelled `inside`, and none labelled `outside`.
    pub fn parted(&self, mut inside: u16, mut outside: u16) -> impl Iterator<Item = u16> {
        std::iter::from_fn(move || {
            let basin = |label: u16| &self.all[usize::from(label)];
            while basin(outside).depth > basin(inside).depth {
                outside = basin(outside).below;
            }
            let below = basin(inside).below;
            (inside != outside).then(|| std::mem::replace(&mut inside, below))
        })
    }
}

/// Adds each watershed to those below it, and returns the nested ones from the bottom up.
fn nest(all: &mut [Basin]) -> Vec<usize> {
    for label in 1..all.len() {
        let path = std::iter::successors(Some(label), |label| {
            Some(usize::from(all[*label].below)).filter(|below| *below != 0)
        });
        (all[label].depth, all[label].whole) = (path.count() as u16, all[label].local);
    }
    let mut order: Vec<usize> = (1..all.len()).filter(|label| all[*label].below != 0).collect();
    order.sort_by_key(|label| all[*label].depth);
    for label in order.iter().rev().copied() {
        let Basin { below, distance_below, whole: above, .. } = all[label];
        let whole = &mut all[usize::from(below)].whole;
        whole.cells += above.cells;
        whole.area += above.area;
        whole.edge_cells += above.edge_cells;
        whole.void_cells += above.void_cells;
        whole.longest_path = whole.longest_path.max(above.longest_path + distance_below);
        above.heights.into_iter().for_each(|range| whole.cover(range));
    }
    order
}
