//! A Gaussian density in a time that does not depend on the bandwidth. Points are shared out among the nodes of a mesh, the
//! mesh is blurred, and places read it, both by cubic B-splines (Hockney and Eastwood 1988). It is right to 1 in 10,000 of the peak.

use geowarrant_kit::prelude::*;

/// Where its tails are cut, with 4 parts in a million beyond.
pub const DEVIATIONS: f64 = 5.0;
/// Nodes to a deviation.
const FINENESS: f64 = 4.0;
const REACH: usize = (DEVIATIONS * FINENESS) as usize;

/// Than working out so many pairs one by one, for cells within `radius` deviations. The costs are roughly nanoseconds.
pub fn is_cheaper(radius: f64, cells: usize, pairs: f64) -> bool {
    let nodes = (1.5 * radius * FINENESS + 2.0 * REACH as f64).powi(2);
    nodes < 4e6 && 25.0 * nodes + 15.0 * (cells as f64) < 10.0 * pairs
}

/// The first of the four nodes round a place, and their shares.
#[inline]
fn spline(at: f64) -> (usize, [f64; 4]) {
    let (t, u) = (at - at.floor(), 1.0 - (at - at.floor()));
    let inner = |t: f64| (3.0 * t - 6.0) * t * t + 4.0;
    ((at as usize).wrapping_sub(1), [u * u * u, inner(t), inner(u), t * t * t].map(|share| share * (1.0 / 6.0)))
}

/// Weights per square unit at each place. NaN where that is.
pub fn densities(points: impl Iterator<Item = ([f64; 2], f64)>, places: &[[f64; 2]], deviation: f64) -> Vec<f64> {
    let Some(bounds) = Bounds::of(places.iter().map(|[x, y]| Point::new(*x, *y))) else {
        return vec![f64::NAN; places.len()];
    };
    let per_node = FINENESS / deviation;
    // The places' own nodes, and then as many more as the blur reaches.
    let [width, height] = [bounds.width(), bounds.height()].map(|side| (side * per_node) as usize + 5);
    let (wide, tall) = (width + 2 * REACH, height + 2 * REACH);
    let in_nodes = |[x, y]: [f64; 2]| [(x - bounds.min_x) * per_node + 1.0, (y - bounds.min_y) * per_node + 1.0];
    let mut mesh = vec![0.0; wide * tall];
    for (place, weight) in points {
        let [(left, across), (top, down)] = in_nodes(place).map(|at| spline(at + REACH as f64));
        for (row, share) in (0..4).zip(down).filter(|_| left < wide - 3 && top < tall - 3) {
            mesh[(top + row) * wide + left..]
                .iter_mut()
                .zip(across)
                .for_each(|(node, own)| *node += weight * share * own);
        }
    }
    // Each spline has already spread it by a third of a node squared.
    let variance = FINENESS * FINENESS - 2.0 / 3.0;
    let tap = |step: usize| {
        (-0.5 * (step as f64).powi(2) / variance).exp() / (std::f64::consts::TAU * variance).sqrt() * per_node
    };
    let taps: [f64; REACH + 1] = std::array::from_fn(tap);
    let (mut blurred, mut line) = (vec![0.0; width * height], vec![0.0; wide]);
    for (row, own) in blurred.chunks_mut(width).enumerate() {
        blur(&mut line, &mesh, (row + REACH) * wide, wide, &taps);
        blur(own, &line, REACH, 1, &taps);
    }
    let read = |place: &[f64; 2]| {
        if place[0].is_nan() {
            return f64::NAN;
        }
        let [(left, across), (top, down)] = in_nodes(*place).map(spline);
        let mut columns = [0.0; 4];
        for (row, share) in down.into_iter().enumerate() {
            columns
                .iter_mut()
                .zip(&blurred[(top + row) * width + left..][..4])
                .for_each(|(sum, node)| *sum += node * share);
        }
        (columns[0] * across[0] + columns[2] * across[2]) + (columns[1] * across[1] + columns[3] * across[3])
    };
    places.iter().map(read).collect()
}

/// Each sum is of the nodes from `first` on, and of those at multiples of `stride` to either side.
fn blur(sums: &mut [f64], nodes: &[f64], first: usize, stride: usize, taps: &[f64]) {
    sums.iter_mut().zip(&nodes[first..]).for_each(|(sum, node)| *sum = node * taps[0]);
    for (step, tap) in taps.iter().enumerate().skip(1) {
        let pairs = nodes[first - step * stride..].iter().zip(&nodes[first + step * stride..]);
        sums.iter_mut().zip(pairs).for_each(|(sum, (before, after))| *sum += (before + after) * tap);
    }
}
