//! Visvalingam and Whyatt (1993): drop the vertex whose triangle with its neighbours is smallest,
//! for as long as one is smaller than the square of the tolerance.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::network::Network;
use super::points::Id;

pub fn simplify(network: &mut Network, arc: &[Id], tolerance: f64) {
    let last = arc.len() - 1;
    // For each position, those of the vertices before and after it that are left.
    let mut links: Vec<[usize; 2]> = (0..=last).map(|at| [at.saturating_sub(1), at + 1]).collect();
    let candidate = |network: &Network, at: usize, link: [usize; 2]| {
        let [a, b] = (at > 0 && at < last).then(|| network.seen_from(arc[at], link.map(|other| arc[other])))?;
        let area = (a[0] * b[1] - a[1] * b[0]).abs() / 2.0;
        // The bits of floats without a sign sort as the floats do.
        (area < tolerance * tolerance).then_some(Reverse((area.to_bits(), at, link)))
    };
    let mut queue: BinaryHeap<_> = (1..last).filter_map(|at| candidate(network, at, links[at])).collect();
    while let Some(Reverse((_, at, [before, after]))) = queue.pop() {
        if links[at] == [before, after] && network.cut_short(&[arc[before], arc[at], arc[after]]) {
            (links[before][1], links[after][0]) = (after, before);
            queue.extend([before, after].into_iter().filter_map(|other| candidate(network, other, links[other])));
        }
    }
}
