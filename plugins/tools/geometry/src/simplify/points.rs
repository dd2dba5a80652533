//! The distinct places of some vertices, numbered and indexed.

use std::cell::OnceCell;
use std::cmp::Ordering;

use geowarrant_kit::prelude::{Result, bail};
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};

pub type Point = [f64; 2];
/// x, y, z and m.
pub type Vertex = [f64; 4];
/// An index into the distinct points.
pub type Id = usize;

/// So few are searched sooner than indexed.
const FEW: usize = 128;

pub struct Points {
    /// Sorted by x and then y.
    pub all: Vec<Point>,
    index: OnceCell<RTree<GeomWithData<Point, Id>>>,
    /// What rounding can move a point by: 5 µm in UTM.
    slack: f64,
}

/// Adding zero turns -0 into 0.
pub fn place(vertex: &Vertex) -> Point {
    [vertex[0] + 0.0, vertex[1] + 0.0]
}

fn order(a: &Point, b: &Point) -> Ordering {
    a[0].total_cmp(&b[0]).then_with(|| a[1].total_cmp(&b[1]))
}

impl Points {
    pub fn of(mut all: Vec<Point>) -> Result<Self> {
        if all.iter().any(|[x, y]| !(x + y).is_finite()) {
            bail!("invalid_geometry", "A geometry has a vertex that is no number. Correct or remove it.");
        }
        all.sort_unstable_by(order);
        all.dedup();
        all.shrink_to_fit();
        let slack = all.iter().flatten().fold(0.0, |largest: f64, n| largest.max(n.abs())) * 1e-12;
        Ok(Self { all, index: OnceCell::new(), slack })
    }

    /// Of a vertex that is among them.
    pub fn id(&self, vertex: &Vertex) -> Id {
        let sought = place(vertex);
        self.all.partition_point(|point| order(point, &sought).is_lt())
    }

    /// Shows `is_it` those in the box until it says yes.
    pub fn any_within(&self, around: AABB<Point>, mut is_it: impl FnMut(Id, Point) -> bool) -> bool {
        if self.all.len() <= FEW {
            let ([west, south], [east, north]) = (around.lower(), around.upper());
            let strip = self.all.iter().enumerate().skip_while(|(_, [x, _])| *x < west);
            let mut inside =
                strip.take_while(|(_, [x, _])| *x <= east).filter(|(_, [_, y])| (south..=north).contains(y));
            return inside.any(|(id, point)| is_it(id, *point));
        }
        let entries = || self.all.iter().enumerate().map(|(id, point)| GeomWithData::new(*point, id)).collect();
        let index = self.index.get_or_init(|| RTree::bulk_load(entries()));
        index.locate_in_envelope(around).any(|found| is_it(found.data, *found.geom()))
    }

    /// A path's ids, with those of other paths' vertices that lie in the middle of its segments, so that the border is shared.
    pub fn along(&self, vertices: &[Vertex]) -> Vec<Id> {
        let (mut ids, slack) = (Vec::with_capacity(vertices.len()), self.slack);
        ids.extend(vertices.first().map(|first| self.id(first)));
        for [from, to] in vertices.array_windows() {
            let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
            let (length, mut touching) = (dx.hypot(dy), Vec::new());
            let around = AABB::from_corners(
                [0, 1].map(|axis| from[axis].min(to[axis]) - slack),
                [0, 1].map(|axis| from[axis].max(to[axis]) + slack),
            );
            self.any_within(around, |id, [x, y]| {
                let along = ((x - from[0]) * dx + (y - from[1]) * dy) / length;
                let aside = ((x - from[0]) * dy - (y - from[1]) * dx) / length;
                touching
                    .extend((aside.abs() <= slack && along > slack && along < length - slack).then_some((along, id)));
                false
            });
            touching.sort_by(|a, b| a.0.total_cmp(&b.0));
            ids.extend(touching.into_iter().map(|(_, id)| id).chain([self.id(to)]));
        }
        ids
    }
}
