//! Which vertices stay, with shared borders kept together.
//!
//! Paths are split into arcs wherever they meet or part, and each arc is simplified once. Only vertices are ever dropped,
//! so Z and M values stay. GEOS's own coverage simplifier takes only polygons that do not overlap, and only by Visvalingam's method.

use geowarrant_kit::prelude::message;

use super::network::{Network, Scale};
use super::points::{Id, Points, Vertex, place};
use super::{Method, arcs, douglas_peucker, visvalingam};

/// A point, a line, or a ring whose last vertex repeats its first.
#[message]
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub vertices: Vec<Vertex>,
    pub is_ring: bool,
}

/// What must not come to cross or part.
#[message]
#[derive(Clone, Copy, PartialEq)]
pub enum Topology {
    Free,
    Feature,
    Coverage,
}

#[message]
#[derive(Clone, Copy)]
pub struct Simplification {
    pub method: Method,
    pub tolerance: f64,
    pub topology: Topology,
}

/// The outcome for some paths, which are then given to `apply` in the same order.
pub struct Thinning {
    points: Points,
    paths: std::vec::IntoIter<(Vec<Id>, bool)>,
    kept: Vec<bool>,
}

impl Simplification {
    /// `scales` has one for each of `points`, or none where the tolerance is in the CRS's unit.
    pub fn thin(&self, points: Points, scales: &[Scale], paths: impl Iterator<Item = impl AsRef<Path>>) -> Thinning {
        let identify = |path: &Path| match self.topology {
            Topology::Coverage => (points.along(&path.vertices), path.is_ring),
            _ => (path.vertices.iter().map(|vertex| points.id(vertex)).collect(), path.is_ring),
        };
        let paths = Vec::from_iter(paths.map(|path| identify(path.as_ref())));
        let arcs = arcs::arcs(&paths, points.all.len());
        let mut network = Network::new(&points, &arcs, scales, self.topology != Topology::Free);
        for arc in &arcs {
            match self.method {
                Method::Visvalingam => visvalingam::simplify(&mut network, arc, self.tolerance),
                Method::DouglasPeucker => douglas_peucker::simplify(&mut network, arc, self.tolerance),
            }
        }
        Thinning { kept: network.kept, paths: paths.into_iter(), points }
    }
}

impl AsRef<Self> for Path {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Thinning {
    /// Takes the dropped vertices out of the next path.
    pub fn apply(&mut self, path: &mut Path) {
        let (Some((ids, _)), mut next, mut left) = (self.paths.next(), 0, Vec::new()) else { return };
        for id in &ids {
            let ([x, y], to) = (self.points.all[*id], path.vertices[next]);
            let vertex = if [x, y] == place(&to) {
                next += 1;
                to
            } else {
                // A neighbour's vertex on this segment.
                let from = path.vertices[next - 1];
                let share = (x - from[0]).hypot(y - from[1]) / (to[0] - from[0]).hypot(to[1] - from[1]);
                [x, y, from[2] + (to[2] - from[2]) * share, from[3] + (to[3] - from[3]) * share]
            };
            left.extend(self.kept[*id].then_some(vertex));
        }
        if path.is_ring && ids.first().is_some_and(|first| !self.kept[*first]) {
            left.push(left[0]);
        }
        path.vertices = left;
    }
}
