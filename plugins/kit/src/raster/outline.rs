//! Tracing the borders of cells into valid polygons.

use std::collections::HashMap;

/// A cell's corner, as a column and a row.
type Corner = [i32; 2];
/// Closed. A shell has a positive area in columns and rows, and a hole a negative one.
pub type Ring = Vec<[f64; 2]>;

/// Each heading along a border, and from its start the cells ahead on the inside and on the outside.
const HEADINGS: [(Corner, Corner, Corner); 4] =
    [([1, 0], [0, 0], [0, -1]), ([0, 1], [-1, 0], [0, 0]), ([-1, 0], [-1, -1], [-1, 0]), ([0, -1], [0, -1], [-1, -1])];

/// Cells are numbered row by row, `stride` to a row, on a grid with a border of one cell that is outside.
///
/// The polygons of the cells that `is_inside`, each a shell and then its holes. `tops` are, in order, all of those whose
/// neighbour in the row before is not. Cells that only meet at a corner are not joined there.
pub fn polygons(stride: usize, tops: &[u32], is_inside: impl Fn(usize) -> bool) -> Vec<Vec<Ring>> {
    let cell = |[x, y]: Corner, [across, down]: Corner| (y + down + 1) as usize * stride + (x + across + 1) as usize;
    let (mut is_traced, mut rings) = (vec![false; tops.len()], Vec::new());
    for first in 0..tops.len() {
        if is_traced[first] {
            continue;
        }
        let start = [tops[first] as usize % stride, tops[first] as usize / stride].map(|index| index as i32 - 1);
        let (mut corner, mut heading, mut path) = (start, 0, Vec::new());
        loop {
            if heading == 0
                && let Ok(top) = tops.binary_search(&(cell(corner, [0, 0]) as u32))
            {
                is_traced[top] = true;
            }
            corner = [0, 1].map(|axis| corner[axis] + HEADINGS[heading].0[axis]);
            let (_, inside, outside) = HEADINGS[heading];
            let turn = match (is_inside(cell(corner, inside)), is_inside(cell(corner, outside))) {
                (false, _) => 1,
                (true, false) => 0,
                (true, true) => 3,
            };
            path.extend((turn != 0).then_some(corner));
            heading = (heading + turn) % 4;
            if corner == start && heading == 0 {
                break;
            }
        }
        split_at_touches(path, &mut rings);
    }
    gather(rings)
}

/// A ring may not touch itself, but a hole may touch its shell.
fn split_at_touches(path: Vec<Corner>, rings: &mut Vec<Ring>) {
    let close = |corners: &[Corner]| corners.iter().chain(&corners[..1]).map(|corner| corner.map(f64::from)).collect();
    if path.len() < 8 {
        return rings.push(close(&path));
    }
    let (mut open, mut seen) = (Vec::new(), HashMap::new());
    for corner in path {
        match seen.get(&corner).copied().filter(|at| open.get(*at) == Some(&corner)) {
            Some(at) => {
                rings.push(close(&open[at..]));
                open.truncate(at + 1);
            }
            None => {
                seen.insert(corner, open.len());
                open.push(corner);
            }
        }
    }
    rings.push(close(&open));
}

/// Each hole goes to the smallest shell round it.
fn gather(rings: Vec<Ring>) -> Vec<Vec<Ring>> {
    let (mut shells, holes): (Vec<_>, Vec<_>) =
        rings.into_iter().map(|ring| (ring_area(&ring), ring)).partition(|(area, _)| *area > 0.0);
    shells.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut polygons: Vec<_> = shells.into_iter().map(|(_, shell)| (corners(&shell), vec![shell])).collect();
    for (_, hole) in holes {
        // The centre of a cell beside the hole, on the polygon's side.
        let (start, step) = (hole[0], [0, 1].map(|axis| (hole[1][axis] - hole[0][axis]).clamp(-1.0, 1.0)));
        let centre = [start[0] + (step[0] - step[1]) / 2.0, start[1] + (step[1] + step[0]) / 2.0];
        let is_round =
            |[low, high]: &[[f64; 2]; 2]| (0..2).all(|axis| low[axis] < centre[axis] && centre[axis] < high[axis]);
        let last = polygons.len() - 1;
        let smaller =
            polygons[..last].iter().position(|(corners, rings)| is_round(corners) && holds(&rings[0], centre));
        polygons[smaller.unwrap_or(last)].1.push(hole);
    }
    polygons.into_iter().rev().map(|(_, rings)| rings).collect()
}

fn corners(ring: &Ring) -> [[f64; 2]; 2] {
    [f64::min, f64::max]
        .map(|extreme| ring.iter().fold(ring[0], |all, place| [0, 1].map(|axis| extreme(all[axis], place[axis]))))
}

fn holds(ring: &Ring, [x, y]: [f64; 2]) -> bool {
    ring.windows(2).filter(|ends| ends[0][0] < x && (ends[0][1] < y) != (ends[1][1] < y)).count() % 2 == 1
}

/// By the shoelace formula, with or without its closing vertex. It is positive for a ring that turns from x towards y.
pub fn ring_area(ring: &[[f64; 2]]) -> f64 {
    let Some([x, y]) = ring.first() else { return 0.0 };
    ring.windows(2).map(|ends| (ends[0][0] - x) * (ends[1][1] - y) - (ends[1][0] - x) * (ends[0][1] - y)).sum::<f64>()
        / 2.0
}
