//! Which polygons share an edge or a point. Most share their very vertices. Only the edges that have no twin are searched,
//! for neighbours that meet at T-junctions or overlap.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Position, along, chord, nearest_share, step};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{RTree, RTreeObject};
use rustc_hash::FxHashMap;

use crate::neighbours::check_links;

/// In metres. Borders that are nearer than this touch.
const TOLERANCE: f64 = 0.001;

#[derive(Default)]
pub struct Outlines {
    numbers: FxHashMap<[u64; 2], u32>,
    /// By number, in the plane of the CRS.
    vertices: Vec<Position>,
    /// The numbers of its ends, the lower first, and its feature.
    edges: Vec<([u32; 2], u32)>,
    /// In the CRS's unit.
    tolerance: f64,
    half_turn: f64,
}

impl Outlines {
    /// Gives the fields' values, with NaN for null and for a feature without geometry.
    pub fn read(&mut self, dataset: &Dataset, layer: &Layer, fields: &[Field]) -> Result<Vec<Vec<f64>>> {
        if let Some(field) = fields.iter().find(|field| !field.is_number()) {
            bail_argument!(
                "{} is {}, and numbers are needed. Choose another field, or cast it with vector_edit.",
                field.name,
                field.dtype
            );
        }
        let (crs, mut columns) = (layer.crs()?, vec![Vec::new(); fields.len()]);
        self.tolerance = crs.as_ref().map_or(1e-9, |crs| TOLERANCE / crs.metres_per_unit());
        self.half_turn = crs.and_then(|crs| crs.period()).map_or(f64::NAN, |turn| turn / 2.0);
        layer.for_each_batch(|batch| {
            let (first, outlines) = (columns[0].len() as u32, batch.geometries().outlines());
            for (feature, path) in
                (first..).zip(&outlines).flat_map(|(feature, paths)| paths.iter().map(move |path| (feature, path)))
            {
                if path.fill == 0 && !path.points.is_empty() {
                    bail!(
                        "unsupported_geometry",
                        "{} has points or lines, and only polygons share borders. Use neighbours: nearest or distance.",
                        dataset.name
                    );
                }
                let ring = Vec::from_iter(path.points.iter().map(|point| self.number(*point)));
                self.edges.extend(
                    ring.array_windows()
                        .filter(|[from, to]| from != to)
                        .map(|[from, to]| ([*from.min(to), *from.max(to)], feature)),
                );
            }
            for (column, field) in columns.iter_mut().zip(fields) {
                let is_there =
                    |(value, paths): (Option<f64>, &Vec<_>)| value.filter(|_| !paths.is_empty()).unwrap_or(f64::NAN);
                column.extend(batch.numbers(field)?.into_iter().zip(&outlines).map(is_there));
            }
            Ok(())
        })?;
        Ok(columns)
    }

    /// The two sides of the antimeridian are one.
    fn number(&mut self, Point { x, y }: Point) -> u32 {
        let x = if (x.abs() - self.half_turn).abs() < self.tolerance { self.half_turn } else { x };
        *self.numbers.entry([x + 0.0, y + 0.0].map(f64::to_bits)).or_insert_with(|| {
            self.vertices.push([x, y, 0.0]);
            self.vertices.len() as u32 - 1
        })
    }

    /// Among the tested features, by their places there.
    pub fn pairs(mut self, by_points: bool, tested: &[u32]) -> Result<Vec<[u32; 2]>> {
        let (mut pairs, mut places) = (Vec::new(), vec![u32::MAX; tested.last().map_or(0, |last| *last as usize + 1)]);
        (0..).zip(tested).for_each(|(place, feature)| places[*feature as usize] = place);
        self.edges.retain_mut(|(_, feature)| {
            *feature = places.get(*feature as usize).copied().unwrap_or(u32::MAX);
            *feature != u32::MAX
        });
        self.edges.sort_unstable_by_key(|([from, to], _)| (u64::from(*from) << 32) | u64::from(*to));
        let mut link = |features: &mut dyn Iterator<Item = [u32; 2]>| {
            pairs.extend(features.filter(|[one, other]| one != other));
            check_links(pairs.len())
        };
        let mut single = Vec::new();
        for twins in self.edges.chunk_by(|a, b| a.0 == b.0) {
            single.extend((twins.len() == 1).then_some(twins[0]));
            link(
                &mut twins.iter().flat_map(|one| twins.iter().map(|other| [one.1, other.1])).take_while(|_| !by_points),
            )?;
        }
        if by_points {
            let mut corners = Vec::from_iter(
                self.edges
                    .iter()
                    .flat_map(|(ends, feature)| ends.map(|end| (u64::from(end) << 32) | u64::from(*feature))),
            );
            corners.sort_unstable();
            corners.dedup();
            for same in corners.chunk_by(|a, b| a >> 32 == b >> 32) {
                link(&mut same.iter().flat_map(|one| same.iter().map(|other| [*one as u32, *other as u32])))?;
            }
        }
        let segments = single.into_iter().map(|(ends, feature)| (ends.map(|end| self.vertices[end as usize]), feature));
        let boxed = segments
            .filter(|([from, to], _)| {
                (from[0] - to[0]).abs().partial_cmp(&self.half_turn).is_none_or(|order| order.is_lt())
            })
            .map(|edge| {
                let ([from, to], slack) = (edge.0, self.tolerance);
                GeomWithData::new(
                    Rectangle::from_corners(
                        [0, 1].map(|axis| from[axis].min(to[axis]) - slack),
                        [0, 1].map(|axis| from[axis].max(to[axis]) + slack),
                    ),
                    edge,
                )
            });
        let tree = RTree::bulk_load(boxed.collect());
        for own in tree.iter() {
            let near = tree.locate_in_envelope_intersecting(own.envelope()).filter(|other| other.data.1 < own.data.1);
            let met = near.filter(|other| meet(own.data.0, other.data.0, by_points, self.tolerance));
            link(&mut met.flat_map(|other| [[own.data.1, other.data.1], [other.data.1, own.data.1]]))?;
        }
        Ok(pairs)
    }
}

/// Whether two edges cross or run together, or else share a point.
fn meet(one: [Position; 2], other: [Position; 2], by_points: bool, tolerance: f64) -> bool {
    let ends = [(one[0], other), (one[1], other), (other[0], one), (other[1], one)];
    let is_on = |(end, edge): &(Position, [Position; 2])| {
        chord(*end, along(edge[0], step(edge[0], edge[1]), nearest_share(*edge, *end))) <= tolerance
    };
    let touching = Vec::from_iter(ends.into_iter().filter(is_on).map(|(end, _)| end));
    let is_left = |(end, [from, to]): (Position, [Position; 2])| {
        (to[0] - from[0]) * (end[1] - from[1]) > (to[1] - from[1]) * (end[0] - from[0])
    };
    match touching.first() {
        Some(first) => by_points || touching.iter().any(|end| chord(*first, *end) > 10.0 * tolerance),
        None => is_left(ends[0]) != is_left(ends[1]) && is_left(ends[2]) != is_left(ends[3]),
    }
}
