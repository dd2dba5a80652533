//! Testing a point against a small polygon by counting crossings. It needs a twentieth of the memory that GEOS's index does,
//! and all threads can share it. Sides are told exactly (Shewchuk 1997), so the answers are the same.

use robust::{Coord, orient2d};

use super::{Geometry, Predicate};
use crate::Point;

/// With more, an index is faster.
const MOST_VERTICES: u32 = 256;

/// Closed rings one after the other, each followed by a NaN.
pub struct Rings(Box<[Point]>);

impl Rings {
    /// None unless it is a small polygon or multipolygon. It must be valid.
    pub fn of(geometry: &Geometry) -> Option<Self> {
        let suits = geometry.flat_type().is_polygonal() && geometry.vertex_count() <= MOST_VERTICES;
        suits.then(|| {
            Self(geometry.outline().into_iter().flat_map(|(ring, _)| ring.into_iter().chain([[f64::NAN; 2]])).collect())
        })
    }

    /// Whether the point stands in that relation to the polygon.
    pub fn relates(&self, [x, y]: Point, predicate: Predicate) -> bool {
        let (mut is_inside, at) = (false, |[x, y]: Point| Coord { x, y });
        for &[from, to] in self.0.array_windows() {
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
