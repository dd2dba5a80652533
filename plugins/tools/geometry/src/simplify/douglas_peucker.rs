//! Douglas and Peucker (1973): keep the vertex furthest from the chord, until none is further than the tolerance.

use super::network::Network;
use super::points::{Id, Point};

pub fn simplify(network: &mut Network, arc: &[Id], tolerance: f64) {
    let mut pending = vec![arc];
    while let Some(stretch) = pending.pop() {
        let ends = [stretch[0], stretch[stretch.len() - 1]];
        let distances =
            (1..stretch.len() - 1).map(|at| (at, distance_from_origin(network.seen_from(stretch[at], ends))));
        let Some((furthest, distance)) = distances.reduce(|best, other| if other.1 > best.1 { other } else { best })
        else {
            continue;
        };
        if distance > tolerance || !network.cut_short(stretch) {
            pending.extend([&stretch[furthest..], &stretch[..=furthest]]);
        }
    }
}

fn distance_from_origin([from, to]: [Point; 2]) -> f64 {
    let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
    let squared = dx * dx + dy * dy;
    let along = if squared > 0.0 { (-(from[0] * dx + from[1] * dy) / squared).clamp(0.0, 1.0) } else { 0.0 };
    let (x, y) = (from[0] + along * dx, from[1] + along * dy);
    (x * x + y * y).sqrt()
}
