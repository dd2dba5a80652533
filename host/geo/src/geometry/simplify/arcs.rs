//! Splitting paths into the stretches that they share.

use std::collections::{HashMap, HashSet};

use geowarrant_protocol::{Control, Result};
use rstar::{AABB, RTree};

use crate::Point;
use crate::geometry::wkb::{Path, Vertex};

/// An index into the distinct points.
pub type Id = usize;

pub struct Arcs {
    pub points: Vec<Point>,
    /// From junction to junction, each once however many paths run along it.
    pub arcs: Vec<Vec<Id>>,
    /// For each path, its vertices.
    ids: Vec<Vec<Id>>,
}

impl Arcs {
    pub fn of(paths: &[Path]) -> Self {
        let (mut points, mut known) = (Vec::new(), HashMap::new());
        let mut identify = |vertex: &Vertex| {
            // Adding zero turns -0 into 0.
            *known.entry([vertex[0] + 0.0, vertex[1] + 0.0].map(f64::to_bits)).or_insert_with(|| {
                points.push([vertex[0], vertex[1]]);
                points.len() - 1
            })
        };
        let ids: Vec<Vec<Id>> = paths.iter().map(|path| path.vertices.iter().map(&mut identify).collect()).collect();
        let walks: Vec<Walk> = paths.iter().zip(&ids).map(|(path, ids)| Walk::new(ids, path.is_ring)).collect();
        let mut is_junction = junctions(&walks, points.len());

        let (mut arcs, mut first_steps) = (Vec::new(), HashSet::new());
        for Walk { mut ids, is_ring } in walks {
            if is_ring {
                let start = ids.iter().position(|id| is_junction[*id]).unwrap_or(0);
                ids.rotate_left(start);
                ids.push(ids[0]);
                is_junction[ids[0]] = true;
            }
            let stops: Vec<usize> = (0..ids.len()).filter(|at| is_junction[ids[*at]]).collect();
            for arc in stops.windows(2).map(|ends| &ids[ends[0]..=ends[1]]) {
                if first_steps.insert((arc[0], arc[1])) {
                    first_steps.insert((arc[arc.len() - 1], arc[arc.len() - 2]));
                    arcs.push(arc.to_vec());
                }
            }
        }
        Self { points, arcs, ids }
    }

    /// Takes the dropped vertices out of the paths that this was made from.
    pub fn retain(&self, paths: &mut [Path], kept: &[bool]) {
        for (path, ids) in paths.iter_mut().zip(&self.ids).filter(|(path, _)| !path.vertices.is_empty()) {
            let mut keeps = ids.iter().map(|id| kept[*id]);
            path.vertices.retain(|_| keeps.next().unwrap_or(true));
            if path.is_ring && !kept[ids[0]] {
                path.vertices.push(path.vertices[0]);
            }
        }
    }
}

/// A path without repeated vertices, and without a ring's closing one.
struct Walk {
    ids: Vec<Id>,
    is_ring: bool,
}

impl Walk {
    fn new(ids: &[Id], is_ring: bool) -> Self {
        let mut ids = ids.to_vec();
        ids.dedup();
        let is_ring = is_ring && ids.len() > 3 && ids.first() == ids.last();
        ids.truncate(ids.len() - usize::from(is_ring));
        Self { ids, is_ring }
    }
}

/// The ends of lines, and every point that is not always passed between the same two neighbours.
fn junctions(walks: &[Walk], point_count: usize) -> Vec<bool> {
    let (mut is_junction, mut neighbours) = (vec![false; point_count], vec![None; point_count]);
    for Walk { ids, is_ring } in walks {
        for (at, id) in ids.iter().copied().enumerate() {
            let (before, after) = (ids[(at + ids.len() - 1) % ids.len()], ids[(at + 1) % ids.len()]);
            let pair = (before.min(after), before.max(after));
            let is_end = !is_ring && (at == 0 || at + 1 == ids.len());
            is_junction[id] |= is_end || before == after || *neighbours[id].get_or_insert(pair) != pair;
        }
    }
    is_junction
}

/// Where one path has a vertex in the middle of another's segment, gives it to that segment too, so that the border is shared.
pub fn add_touching_vertices(paths: &mut [Path], control: &Control) -> Result<()> {
    let mut points: Vec<Point> =
        paths.iter().flat_map(|path| &path.vertices).map(|vertex| [vertex[0], vertex[1]]).collect();
    points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    points.dedup();
    // What rounding can move a point by: 5 µm in UTM.
    let slack = points.iter().flatten().fold(0.0, |largest: f64, n| largest.max(n.abs())) * 1e-12;
    let index = RTree::bulk_load(points);
    for path in paths.iter_mut().filter(|path| path.vertices.len() > 1) {
        control.check()?;
        let mut vertices = vec![path.vertices[0]];
        for ends in path.vertices.windows(2) {
            let (from, to) = (ends[0], ends[1]);
            let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
            let length = dx.hypot(dy);
            let around = AABB::from_corners(
                [0, 1].map(|axis| from[axis].min(to[axis]) - slack),
                [0, 1].map(|axis| from[axis].max(to[axis]) + slack),
            );
            let on_the_segment = |[x, y]: &Point| {
                let (along, aside) = (
                    ((x - from[0]) * dx + (y - from[1]) * dy) / length,
                    ((x - from[0]) * dy - (y - from[1]) * dx) / length,
                );
                let between = |axis: usize| from[axis] + (to[axis] - from[axis]) * along / length;
                (aside.abs() <= slack && along > slack && along < length - slack)
                    .then(|| (along, [*x, *y, between(2), between(3)]))
            };
            let mut touching: Vec<(f64, Vertex)> =
                index.locate_in_envelope(around).filter_map(on_the_segment).collect();
            touching.sort_by(|a, b| a.0.total_cmp(&b.0));
            vertices.extend(touching.into_iter().map(|(_, vertex)| vertex).chain([to]));
        }
        path.vertices = vertices;
    }
    Ok(())
}
