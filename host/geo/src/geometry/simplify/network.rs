//! The arcs as they stand, and whether a short cut would change what lies on which side of what.
//!
//! A short cut is safe if no other vertex lies between it and the stretch that it replaces (Saalfeld 1999).

use std::collections::HashSet;

use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};

use super::arcs::{Arcs, Id};
use crate::Point;
use crate::geometry::ground::Scale;

pub struct Network<'a> {
    points: &'a [Point],
    scales: Vec<Scale>,
    pub kept: Vec<bool>,
    edges: HashSet<(Id, Id)>,
    /// None where crossing is allowed.
    obstacles: Option<RTree<GeomWithData<Point, Id>>>,
}

impl<'a> Network<'a> {
    pub fn new(arcs: &'a Arcs, scales: Vec<Scale>, keeps_topology: bool) -> Self {
        let entries = || arcs.points.iter().enumerate().map(|(id, point)| GeomWithData::new(*point, id)).collect();
        Self {
            points: &arcs.points,
            scales,
            kept: vec![true; arcs.points.len()],
            edges: arcs.arcs.iter().flat_map(|arc| arc.windows(2)).map(|ends| edge(ends[0], ends[1])).collect(),
            obstacles: keeps_topology.then(|| RTree::bulk_load(entries())),
        }
    }

    /// Where two points lie from `origin`, in the unit of the tolerance.
    pub fn seen_from(&self, origin: Id, others: [Id; 2]) -> [Point; 2] {
        // A corner on a pole spans no ground by its own scale, though the outline through it encloses a cap.
        let wider = |scale: Scale, other: Scale| if scale.is_pinched_beside(other) { other } else { scale };
        let scale = others.map(|other| self.scales[other]).into_iter().fold(self.scales[origin], wider);
        others.map(|other| scale.step(self.points[origin], self.points[other]))
    }

    /// Joins the two ends of a stretch and drops the rest of it, if that is safe.
    pub fn cut_short(&mut self, stretch: &[Id]) -> bool {
        let (from, inner, to) = (stretch[0], &stretch[1..stretch.len() - 1], stretch[stretch.len() - 1]);
        // A second edge between two points would flatten the polygon between them.
        if from == to || self.edges.contains(&edge(from, to)) {
            return false;
        }
        inner.iter().for_each(|id| self.kept[*id] = false);
        if self.sweeps_a_vertex(stretch) {
            inner.iter().for_each(|id| self.kept[*id] = true);
            return false;
        }
        self.edges.insert(edge(from, to))
    }

    fn sweeps_a_vertex(&self, stretch: &[Id]) -> bool {
        let Some(obstacles) = &self.obstacles else { return false };
        let outline: Vec<Point> = stretch.iter().map(|id| self.points[*id]).collect();
        let ends = [stretch[0], stretch[stretch.len() - 1]];
        let aside = |point: &Point| cross(self.points[ends[0]], self.points[ends[1]], *point);
        let (right, left) =
            outline.iter().map(aside).fold((0.0, 0.0), |(low, high): (f64, f64), n| (low.min(n), high.max(n)));
        obstacles
            .locate_in_envelope(AABB::from_points(&outline))
            .filter(|found| {
                self.kept[found.data] && !ends.contains(&found.data) && (right..=left).contains(&aside(found.geom()))
            })
            .any(|found| encloses(&outline, *found.geom()))
    }
}

fn edge(a: Id, b: Id) -> (Id, Id) {
    (a.min(b), a.max(b))
}

/// Positive where `point` lies left of the line from `from` to `to`.
fn cross(from: Point, to: Point, point: Point) -> f64 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

/// By winding number. A point on the outline counts as inside.
fn encloses(outline: &[Point], point: Point) -> bool {
    let mut winding = 0;
    for (from, to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        let side = cross(*from, *to, point);
        if side == 0.0 && (0..2).all(|axis| (from[axis] - point[axis]) * (to[axis] - point[axis]) <= 0.0) {
            return true;
        }
        winding += i32::from(from[1] <= point[1] && to[1] > point[1] && side > 0.0);
        winding -= i32::from(from[1] > point[1] && to[1] <= point[1] && side < 0.0);
    }
    winding != 0
}
