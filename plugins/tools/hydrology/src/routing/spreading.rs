//! Routing that shares a cell's water among its lower neighbours. Across a flat it follows D8.

use geowarrant_kit::prelude::*;

use super::Network;
use crate::height::Height;
use crate::spacing::{Spacing, Steps};

/// Freeman's, with which flow down a cone stays round.
const MFD_EXPONENT: f64 = 1.1;

#[value]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Routing {
    #[default]
    D8,
    Dinf,
    Mfd,
}

/// Adds to each cell's amount its share of those above it. None is lost on the way.
pub fn accumulate<H: Height>(
    routing: Routing,
    network: &Network,
    spacing: &Spacing,
    heights: &[H],
    amounts: &mut [f64],
) {
    match routing {
        Routing::D8 => {}
        Routing::Dinf => geowarrant_kit::call::cite(
            "Tarboton, D. G. (1997). A new method for the determination of flow directions and upslope areas in grid \
             digital elevation models. Water Resources Research 33(2).",
        ),
        Routing::Mfd => geowarrant_kit::call::cite(
            "Freeman, T. G. (1991). Calculating catchment area with divergent flow based on a regular grid. \
             Computers & Geosciences 17(3).",
        ),
    }
    const PASSED: u8 = u8::MAX;
    if routing == Routing::D8 {
        return network.accumulate(amounts);
    }
    let lattice = &network.lattice;
    let may_feed = |cell: usize, way: usize| {
        let (own, next) = (heights[cell], heights[lattice.next(cell, way)]);
        next < own || (next == own && network.way(cell) == Some(way))
    };
    let mut waiting = vec![0u8; heights.len()];
    for cell in network.cells() {
        (0..8).for_each(|way| waiting[lattice.next(cell, way)] += u8::from(may_feed(cell, way)));
    }
    let mut ready = Vec::new();
    for source in network.cells() {
        ready.extend((waiting[source] == 0).then_some(source));
        while let Some(cell) = ready.pop() {
            waiting[cell] = PASSED;
            let (Some(steepest), Some(receiver)) = (network.way(cell), network.receiver(cell)) else { continue };
            let (around, steps) = (lattice.around(cell), spacing.at(lattice.position(cell)));
            let drops = around.map(|next| heights[cell].into() - heights[next].into());
            let shares = match routing {
                _ if heights[receiver] == heights[cell] => all_to(steepest),
                Routing::Dinf => down_the_steepest_facet(steps, drops, steepest),
                _ => by_slope(steps, drops, steepest),
            };
            for way in (0..8).filter(|way| may_feed(cell, *way)) {
                amounts[around[way]] += amounts[cell] * shares[way];
                waiting[around[way]] -= 1;
                ready.extend((waiting[around[way]] == 0).then_some(around[way]));
            }
        }
    }
}

fn all_to(way: usize) -> [f64; 8] {
    std::array::from_fn(|other| f64::from(u8::from(other == way)))
}

/// Tarboton (1997), "A new method for the determination of flow directions and upslope areas in grid digital elevation
/// models", Water Resources Research 33. Two neighbours share by how near the flow's angle is to theirs.
fn down_the_steepest_facet(steps: &Steps, drops: [f64; 8], steepest: usize) -> [f64; 8] {
    let cross = |p: [f64; 2], q: [f64; 2]| p[0] * q[1] - p[1] * q[0];
    let angle = |p: [f64; 2], q: [f64; 2]| cross(p, q).abs().atan2(p[0] * q[0] + p[1] * q[1]);
    let (mut most, mut best) = ((drops[steepest] / steps.length(steepest)).powi(2), None);
    // Where the flow runs inside a facet and one corner is not lower, as on very skewed cells, an edge has to do.
    for (first, second) in (0..8).map(|way| (way, (way + 1) % 8)).filter(|(a, b)| drops[*a] > 0.0 && drops[*b] > 0.0) {
        let (u, v) = (steps.vector(first), steps.vector(second));
        let turn = cross(u, v);
        let downhill = [drops[first] * v[1] - drops[second] * u[1], drops[second] * u[0] - drops[first] * v[0]]
            .map(|part| part / turn);
        let slope = downhill[0] * downhill[0] + downhill[1] * downhill[1];
        if slope > most && cross(u, downhill) * turn > 0.0 && cross(downhill, v) * turn > 0.0 {
            (most, best) = (slope, Some((first, second, downhill)));
        }
    }
    let Some((first, second, downhill)) = best else { return all_to(steepest) };
    let mut shares = [0.0; 8];
    shares[second] = (angle(steps.vector(first), downhill) / angle(steps.vector(first), steps.vector(second))).min(1.0);
    shares[first] = 1.0 - shares[second];
    shares
}

/// Freeman (1991), "Calculating catchment area with divergent flow based on a regular grid", Computers & Geosciences 17.
fn by_slope(steps: &Steps, drops: [f64; 8], steepest: usize) -> [f64; 8] {
    let relative = |way: usize| drops[way] / drops[steepest] * steps.length(steepest) / steps.length(way);
    let weights: [f64; 8] =
        std::array::from_fn(|way| if drops[way] > 0.0 { relative(way).powf(MFD_EXPONENT) } else { 0.0 });
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}
