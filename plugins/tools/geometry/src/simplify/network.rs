//! The arcs as they stand, and whether a short cut would change what lies on which side of what.
//!
//! A short cut is safe if no other vertex lies between it and the stretch that it replaces (Saalfeld 1999).

use std::collections::HashSet;

use geowarrant_kit::prelude::message;
use rstar::AABB;

use super::points::{Id, Point, Points};

/// Turns a small step in a CRS into one in metres, as an upper triangular matrix.
#[message]
#[derive(Clone, Copy)]
pub struct Scale(pub [f64; 3]);

pub struct Network<'a> {
    points: &'a [Point],
    /// Empty where the tolerance is in the CRS's unit.
    scales: &'a [Scale],
    pub kept: Vec<bool>,
    edges: HashSet<(Id, Id)>,
    /// None where crossing is allowed.
    obstacles: Option<&'a Points>,
}

impl<'a> Network<'a> {
    pub fn new(points: &'a Points, arcs: &[Vec<Id>], scales: &'a [Scale], keeps_topology: bool) -> Self {
        let mut edges = HashSet::with_capacity(arcs.iter().map(Vec::len).sum());
        edges.extend(arcs.iter().flat_map(|arc| arc.windows(2)).map(|ends| edge(ends[0], ends[1])));
        Self {
            points: &points.all,
            scales,
            kept: vec![true; points.all.len()],
            edges,
            obstacles: keeps_topology.then_some(points),
        }
    }

    /// Where two points lie from `origin`, in the unit of the tolerance.
    pub fn seen_from(&self, origin: Id, others: [Id; 2]) -> [Point; 2] {
        let steps = others.map(|other| [0, 1].map(|axis| self.points[other][axis] - self.points[origin][axis]));
        let Some(own) = self.scales.get(origin) else { return steps };
        // A corner on a pole spans no ground by its own scale, though the outline through it encloses a cap.
        let wider = |scale: Scale, other: Scale| if scale.0[0] * 10.0 < other.0[0] { other } else { scale };
        let Scale([xx, xy, yy]) = others.map(|other| self.scales[other]).into_iter().fold(*own, wider);
        steps.map(|[x, y]| [xx * x + xy * y, yy * y])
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
        obstacles.any_within(AABB::from_points(&outline), |id, point| {
            self.kept[id] && !ends.contains(&id) && (right..=left).contains(&aside(&point)) && encloses(&outline, point)
        })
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
