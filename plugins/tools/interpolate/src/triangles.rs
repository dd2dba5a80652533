//! The Delaunay triangles of the points, and their hull.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::GroundGrid;
use spade::handles::FixedVertexHandle;
use spade::{DelaunayTriangulation, HasPosition, Point2, PositionInTriangulation, Triangulation};

use crate::samples::Samples;

/// The share of the grid beyond the hull is judged from so many cells each way.
const PROBES: usize = 48;

/// A place on the plane, and its value.
pub struct Corner(pub [f64; 2], pub f64);

impl HasPosition for Corner {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        spade::mitigate_underflow(self.0.into())
    }
}

/// A corner, the two rows that give a place's shares of the others, and the three values.
type Triangle = ([f64; 2], [[f64; 2]; 2], [f64; 3]);

pub struct Triangles {
    mesh: DelaunayTriangulation<Corner>,
    hint: FixedVertexHandle,
    last: Option<Triangle>,
}

impl Triangles {
    pub fn new(corners: impl Iterator<Item = Corner>) -> Self {
        let mesh = DelaunayTriangulation::bulk_load(
            corners.filter(|corner| (corner.0[0] + corner.0[1]).abs() < 1e30).collect(),
        );
        Self { mesh: mesh.unwrap_or_default(), hint: FixedVertexHandle::from_index(0), last: None }
    }

    /// NaN beyond the hull.
    #[inline]
    pub fn at(&mut self, place: [f64; 2]) -> f64 {
        self.in_last(place, 0.0).or_else(|| self.locate(place)).unwrap_or(f64::NAN)
    }

    #[inline]
    fn in_last(&self, [x, y]: [f64; 2], slack: f64) -> Option<f64> {
        let (corner, rows, [first, second, third]) = self.last?;
        let [u, v] = rows.map(|[across, up]| across * (x - corner[0]) + up * (y - corner[1]));
        (u >= -slack && v >= -slack && u + v <= 1.0 + slack)
            .then_some(first + u * (second - first) + v * (third - first))
    }

    fn locate(&mut self, place: [f64; 2]) -> Option<f64> {
        if self.mesh.num_inner_faces() == 0 || !(place[0] + place[1]).is_finite() {
            return None;
        }
        let face = match self.mesh.locate_with_hint(spade::mitigate_underflow(place.into()), self.hint) {
            PositionInTriangulation::OnFace(face) => self.mesh.face(face),
            PositionInTriangulation::OnVertex(vertex) => return Some(self.mesh.vertex(vertex).data().1),
            PositionInTriangulation::OnEdge(edge) | PositionInTriangulation::OutsideOfConvexHull(edge) => {
                let edge = self.mesh.directed_edge(edge);
                edge.face().as_inner().or(edge.rev().face().as_inner())?
            }
            PositionInTriangulation::NoTriangulation => return None,
        };
        let corners = face.vertices();
        let [a, b, c] = corners.map(|vertex| vertex.data().0);
        let ([ux, uy], [vx, vy]) = ([b[0] - a[0], b[1] - a[1]], [c[0] - a[0], c[1] - a[1]]);
        let rows = [[vy, -vx], [-uy, ux]].map(|row| row.map(|part| part / (ux * vy - uy * vx)));
        (self.hint, self.last) = (corners[0].fix(), Some((a, rows, corners.map(|vertex| vertex.data().1))));
        // A place on the hull may lie beyond it by rounding.
        self.in_last(place, 1e-7)
    }
}

/// Only the hull, so that it is quick for any number of points.
pub fn hull(samples: &Samples) -> Triangles {
    let mut places = Vec::from_iter(samples.all.iter().map(|sample| samples.plane.project(sample.position)));
    while places.len() > 4096 {
        let outer = |some: &[[f64; 2]]| {
            Vec::from_iter(
                Triangles::new(some.iter().map(|place| Corner(*place, 0.0)))
                    .mesh
                    .convex_hull()
                    .map(|edge| edge.from().data().0),
            )
        };
        // What lies within the hull of a few cannot be on the hull of all.
        let mut kept = outer(&Vec::from_iter(places.iter().step_by(places.len().div_ceil(2048)).copied()));
        let mut inner = Triangles::new(kept.iter().map(|place| Corner(*place, 0.0)));
        kept.extend(places.iter().filter(|place| inner.at(**place).is_nan()));
        if std::mem::replace(&mut places, kept).len() < 2 * places.len() {
            break;
        }
    }
    Triangles::new(places.into_iter().map(|place| Corner(place, 0.0)))
}

pub fn share_outside(samples: &Samples, grid: &GroundGrid) -> Result<f64> {
    let along = |axis: usize, probe: usize| (probe as f64 + 0.5) / PROBES as f64 * f64::from(grid.size[axis]) - 0.5;
    let positions =
        grid.positions((0..PROBES * PROBES).map(|probe| [along(0, probe % PROBES), along(1, probe / PROBES)]))?;
    let (mut hull, on_earth) = (hull(samples), Vec::from_iter(positions.into_iter().filter(|own| !own[0].is_nan())));
    Ok(on_earth.iter().filter(|own| hull.at(samples.plane.project(**own)).is_nan()).count() as f64
        / on_earth.len().max(1) as f64)
}
