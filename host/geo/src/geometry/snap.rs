//! Snapping shapes onto others, by distances on the ground.

use std::collections::HashSet;

use geowarrant_protocol::Result;
use rstar::primitives::Line;
use rstar::{AABB, RTree};

use super::ground::Scale;
use super::members::between;
use super::wkb::Vertex;
use super::{Geometries, Geometry, Surface};
use crate::Point;

/// The edges to snap to. A point is an edge of no length.
pub struct SnapTargets(RTree<Line<Point>>);

/// The share of the way along an edge that is nearest to a point, and how many metres away that is.
fn nearest_on([from, to]: [Point; 2], point: Point, scale: Scale) -> (f64, f64) {
    let ([x, y], [dx, dy]) = (scale.step(from, point), scale.step(from, to));
    let share = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (share, (x - share * dx).hypot(y - share * dy))
}

fn flat([x, y, ..]: Vertex) -> Point {
    [x, y]
}

impl SnapTargets {
    pub fn of(geometries: &Geometries) -> Self {
        let paths = geometries.0.iter().flatten().flat_map(Geometry::outline).map(|(path, _)| path);
        let edges = |path: Vec<Point>| {
            Vec::from_iter((0..path.len()).map(|at| Line::new(path[at], path[(at + 1).min(path.len() - 1)])))
        };
        Self(RTree::bulk_load(
            paths.flat_map(edges).filter(|edge| (edge.from.iter().chain(&edge.to).sum::<f64>()).is_finite()).collect(),
        ))
    }

    fn near(&self, ends: [Point; 2], metres: f64, scale: Scale) -> impl Iterator<Item = &Line<Point>> {
        let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]].map(|signs| signs.map(|sign| sign * metres));
        let reach = Vec::from_iter(ends.iter().flat_map(|end| corners.map(|step| scale.after(*end, step))));
        self.0.locate_in_envelope_intersecting(AABB::from_points(&reach))
    }

    /// Each vertex goes to the nearest vertex within reach, or else with `to_edges` to the nearest edge. Vertices of the
    /// targets that lie within reach of an edge are put into it, so that the two run together.
    pub fn snap(&self, geometry: &Geometry, metres: f64, to_edges: bool, surface: &Surface) -> Result<Geometry> {
        let straight = geometry.straightened().unwrap_or_else(|| geometry.clone());
        let (mut paths, key) = (straight.paths(), |point: Point| point.map(f64::to_bits));
        for path in paths.iter_mut().filter(|path| !path.vertices.is_empty()) {
            let scales =
                path.vertices.iter().map(|vertex| surface.scale_at(flat(*vertex))).collect::<Result<Vec<_>>>()?;
            let moved = |(vertex, scale): (&Vertex, &Scale)| {
                let (point, [.., z, m]) = (flat(*vertex), *vertex);
                let place = |ends: [Point; 2]| {
                    let (share, distance) = nearest_on(ends, point, *scale);
                    (distance, between([ends[0][0], ends[0][1], z, m], [ends[1][0], ends[1][1], z, m], share))
                };
                let nearest = |ends: fn(&Line<Point>) -> [Point; 2]| {
                    let places = self
                        .near([point; 2], metres, *scale)
                        .map(|edge| place(ends(edge)))
                        .filter(|(distance, _)| *distance <= metres);
                    places.min_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal))
                };
                nearest(|edge| [edge.from; 2])
                    .or_else(|| nearest(|edge| [edge.from, edge.to]).filter(|_| to_edges))
                    .map_or(*vertex, |(_, own)| own)
            };
            let snapped = Vec::from_iter(path.vertices.iter().zip(&scales).map(moved));
            let (mut used, mut all) =
                (HashSet::<_>::from_iter(snapped.iter().map(|own| key(flat(*own)))), vec![snapped[0]]);
            for (&[from, to], scale) in snapped.array_windows().zip(&scales) {
                let ends = [flat(from), flat(to)];
                let beside =
                    self.near(ends, metres, *scale).map(|edge| (nearest_on(ends, edge.from, *scale), edge.from));
                let mut beside = Vec::from_iter(beside.filter(|((share, distance), point)| {
                    *distance <= metres && 0.0 < *share && *share < 1.0 && used.insert(key(*point))
                }));
                beside.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
                let put = |((share, _), [x, y]): ((f64, f64), Point)| {
                    [x, y, between(from, to, share)[2], between(from, to, share)[3]]
                };
                all.extend(beside.into_iter().map(put).chain([to]));
            }
            all.dedup_by_key(|vertex| flat(*vertex));
            // One that has collapsed is left for a repair to find.
            all.resize(all.len().max(path.vertices.len().min(if path.is_ring { 4 } else { 2 })), all[0]);
            path.vertices = all;
        }
        Ok(straight.with_paths(&paths))
    }
}
