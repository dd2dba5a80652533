//! Small polygons, tested without GEOS. That needs a twentieth of the memory that its index does, and all threads
//! can share it. Sides are told exactly (Shewchuk 1997), so the answers are the same.

use robust::{Coord, orient2d};

use super::{Geometry, Predicate};
use crate::Point;

/// With more, an index is faster.
const MOST_VERTICES: u32 = 256;

/// So many edges are passed over at once where a point lies above, below or east of them all.
const RUN: usize = 6;

pub struct Rings {
    /// Closed rings one after the other, each followed by a NaN.
    vertices: Box<[Point]>,
    /// The south, north and east of each run of edges.
    runs: Box<[[f64; 3]]>,
}

impl Rings {
    /// None unless it is a small polygon or multipolygon. It must be valid.
    pub fn of(geometry: &Geometry) -> Option<Self> {
        let suits = geometry.flat_type().is_polygonal() && geometry.vertex_count() <= MOST_VERTICES;
        let rings = suits.then(|| geometry.outline())?;
        let vertices: Box<[Point]> =
            rings.into_iter().flat_map(|(ring, _)| ring.into_iter().chain([[f64::NAN; 2]])).collect();
        let widen = |[south, north, east]: [f64; 3], [x, y]: &Point| [south.min(*y), north.max(*y), east.max(*x)];
        let reach = |first| vertices[first..].iter().take(RUN + 1).fold([f64::NAN; 3], widen);
        Some(Self { runs: (0..vertices.len()).step_by(RUN).map(reach).collect(), vertices })
    }

    /// Whether the point stands in that relation to the polygon.
    pub fn relates(&self, [x, y]: Point, predicate: Predicate) -> bool {
        let (mut is_inside, at) = (false, |[x, y]: Point| Coord { x, y });
        let runs = self
            .runs
            .iter()
            .enumerate()
            .filter(|(_, [south, north, east])| (*south <= y) & (y <= *north) & (x <= *east));
        for &[from, to] in runs.flat_map(|(run, _)| self.vertices[run * RUN..].array_windows().take(RUN)) {
            if !((from[1] <= y && y <= to[1]) || (to[1] <= y && y <= from[1])) {
                continue;
            }
            let side = orient2d(at(from), at(to), Coord { x, y });
            if side == 0.0 && from[0].min(to[0]) <= x && x <= from[0].max(to[0]) {
                return matches!(predicate, Predicate::Intersects | Predicate::Touches | Predicate::CoveredBy);
            }
            is_inside ^= (from[1] > y) != (to[1] > y) && (side > 0.0) == (to[1] > y);
        }
        is_inside && matches!(predicate, Predicate::Intersects | Predicate::Within | Predicate::CoveredBy)
    }
}

/// Whether a small ring is closed and never meets itself. False too where a vertex repeats, or the ring is large.
pub fn is_simple(ring: &[Point]) -> bool {
    let side = |[from, to]: &[Point; 2], [x, y]: Point| {
        orient2d(Coord { x: from[0], y: from[1] }, Coord { x: to[0], y: to[1] }, Coord { x, y })
    };
    let lies_aside = |edge, other: &[Point; 2]| side(edge, other[0]) * side(edge, other[1]) > 0.0;
    let goes_on = |edge @ [from, corner]: &[Point; 2], to: Point| {
        let onwards = (corner[0] - from[0]) * (to[0] - corner[0]) + (corner[1] - from[1]) * (to[1] - corner[1]);
        onwards > 0.0 || side(edge, to) != 0.0
    };
    if !(4..=MOST_VERTICES as usize).contains(&ring.len()) || ring.first() != ring.last() {
        return false;
    }
    let edges = Vec::from_iter(ring.array_windows::<2>());
    let boxes =
        Vec::from_iter(edges.iter().map(|[a, b]| [a[0].min(b[0]), a[1].min(b[1]), a[0].max(b[0]), a[1].max(b[1])]));
    (0..edges.len()).all(|one| {
        let [west, south, east, north] = boxes[one];
        let is_clear_of = |other: usize| {
            let far = boxes[other];
            ((far[0] > east) | (far[1] > north) | (far[2] < west) | (far[3] < south))
                || lies_aside(edges[one], edges[other])
                || lies_aside(edges[other], edges[one])
        };
        goes_on(edges[one], edges[(one + 1) % edges.len()][1])
            && (one + 2..edges.len() - usize::from(one == 0)).all(is_clear_of)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::geometry::shape::{Geom, Part};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        // On so small a grid, vertices often repeat or lie on an edge.
        #[test]
        fn a_ring_that_passes_is_valid_for_geos(corners in prop::collection::vec([0..4u8, 0..4u8], 3..7)) {
            let ring = Vec::from_iter(corners.iter().chain(&corners[..1]).map(|corner| corner.map(f64::from)));
            let is_valid = Part::polygon(ring.clone()).to_shape().unwrap().is_valid().unwrap();
            prop_assert!(is_valid || !super::is_simple(&ring));
            prop_assert!(corners.len() > 3 || is_valid == super::is_simple(&ring));
        }
    }
}
