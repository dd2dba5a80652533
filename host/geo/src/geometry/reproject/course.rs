//! Following an edge that is straight on one map across another.

use std::cell::Cell;

use geowarrant_protocol::Result;

use super::Fit;
use crate::Point;
use crate::crs::Crs;
use crate::geometry::members::between;
use crate::geometry::wkb::Vertex;
use crate::geometry::{MAX_VERTICES, too_many_vertices};

/// How far a piece may stray, as a share of its length. The probes can miss its furthest point by a few percent.
const PIECE_SHARE: f64 = 0.95e-3;
/// For `Fit::Line`, as a share of the whole edge.
const EDGE_SHARE: f64 = 1e-6;
/// An edge that spans fewer metres on both maps bends by less than that share, and gets no vertex.
const SHORT_EDGE: f64 = 2000.0;
/// In metres. Below this there is only rounding.
const NOISE: f64 = 1e-3;
const MOST_HALVINGS: u32 = 24;
/// They bring an edge round the world down to micrometres.
const TEAR_HALVINGS: u32 = 44;
/// In metres. Only a place that a map stretches without bound lies further out, as a pole does in Mercator.
const MAP_LIMIT: f64 = 8e7;

/// A vertex, and where it lies on the other map.
#[derive(Clone, Copy)]
pub struct Node {
    pub from: Vertex,
    pub to: Point,
}

pub struct Course<'a> {
    pub map: &'a dyn Fn(&[Point]) -> Result<Vec<Point>>,
    pub source_metres: f64,
    pub target: &'a Crs,
    pub fit: Fit,
    /// Whether the other map has torn an edge apart.
    pub is_torn: Cell<bool>,
}

impl Course<'_> {
    /// The path with the nodes that its edges need. Those that the other map cannot show are NaN there.
    pub fn follow(&self, path: &[Node]) -> Result<Vec<Node>> {
        let mut followed = path[..1].to_vec();
        for &[start, end] in path.array_windows() {
            if !self.is_short(start, end) {
                // In one direction, so that a neighbour's edge gets the very same vertices.
                let (is_reversed, first) = (end.from[..2] < start.from[..2], followed.len());
                let (ends, length) =
                    (if is_reversed { [end, start] } else { [start, end] }, distance(start.to, end.to));
                let most = if self.fit == Fit::Line && length * self.target.metres_per_unit() > SHORT_EDGE {
                    length * EDGE_SHARE
                } else {
                    f64::MAX
                };
                self.divide(ends, most, 0, &mut followed)?;
                if is_reversed {
                    followed[first..].reverse();
                }
            }
            followed.push(end);
        }
        Ok(followed)
    }

    pub fn is_short(&self, start: Node, end: Node) -> bool {
        let here = distance([start.from[0], start.from[1]], [end.from[0], end.from[1]]) * self.source_metres;
        here.max(distance(start.to, end.to) * self.target.metres_per_unit()) < SHORT_EDGE
    }

    pub fn nodes<const N: usize>(&self, vertices: [Vertex; N]) -> Result<[Node; N]> {
        let images = (self.map)(&vertices.map(|vertex| [vertex[0], vertex[1]]))?;
        Ok(std::array::from_fn(|index| Node { from: vertices[index], to: images[index] }))
    }

    /// Adds the nodes that lie between two.
    fn divide(&self, [start, end]: [Node; 2], most: f64, depth: u32, nodes: &mut Vec<Node>) -> Result<()> {
        if nodes.len() > MAX_VERTICES {
            return Err(too_many_vertices());
        }
        // Three probes, since an edge across the equator bends both ways and has its middle in place.
        let probes = self.nodes([0.25, 0.5, 0.75].map(|share| between(start.from, end.from, share)))?;
        if let Some(lost) = probes.iter().find(|probe| probe.to[0].is_nan()) {
            nodes.push(*lost);
            return Ok(());
        }
        let stations = [start, probes[0], probes[1], probes[2], end];
        let ends = match self.tear(&stations)? {
            Some([near, far]) => {
                self.is_torn.set(true);
                [near, far]
            }
            None if depth < MOST_HALVINGS && self.strays(&stations, most) => [probes[1]; 2],
            None => return Ok(()),
        };
        self.divide([start, ends[0]], most, depth + 1, nodes)?;
        nodes.extend(&ends[..if ends[0].to == ends[1].to { 1 } else { 2 }]);
        self.divide([ends[1], end], most, depth + 1, nodes)
    }

    fn strays(&self, stations: &[Node; 5], most: f64) -> bool {
        // A degree of longitude is shorter on the ground than on the page, and the edge must be near on both.
        let is_geographic = self.target.kind == "geographic";
        let squeeze = is_geographic.then(|| (stations[2].to[1] * self.target.unit.1).cos());
        [1.0].into_iter().chain(squeeze).any(|squeeze| {
            let [start, probes @ .., end] = stations.map(|node| [node.to[0] * squeeze, node.to[1]]);
            let allowed = (distance(start, end) * PIECE_SHARE).min(most).max(NOISE / self.target.metres_per_unit());
            probes.into_iter().any(|probe| distance_to_segment(probe, start, end) > allowed)
        })
    }

    /// The nodes on either side of a jump. None where the edge is at most stretched.
    fn tear(&self, stations: &[Node; 5]) -> Result<Option<[Node; 2]>> {
        let (gap, metres) = (|[near, far]: &[Node; 2]| distance(near.to, far.to), self.target.metres_per_unit());
        let mut ends =
            stations.array_windows().copied().max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or([stations[0]; 2]);
        let (first, whole) = (gap(&ends), stations.array_windows().map(gap).sum::<f64>());
        let is_unbounded = stations.iter().any(|node| distance(node.to, [0.0; 2]) * metres > MAP_LIMIT);
        if first < whole / 2.0 || first * metres < 1.0 || is_unbounded {
            return Ok(None);
        }
        for _ in 0..TEAR_HALVINGS {
            let [middle] = self.nodes([between(ends[0].from, ends[1].from, 0.5)])?;
            let [before, after] = [[ends[0], middle], [middle, ends[1]]];
            ends = if gap(&before) > gap(&after) { before } else { after };
            if gap(&ends).is_nan() || gap(&ends) < first / 4.0 {
                return Ok(None);
            }
        }
        Ok(Some(ends))
    }
}

pub fn distance(from: Point, to: Point) -> f64 {
    ((to[0] - from[0]).powi(2) + (to[1] - from[1]).powi(2)).sqrt()
}

fn distance_to_segment(point: Point, start: Point, end: Point) -> f64 {
    let ([x, y], [dx, dy]) = ([point[0] - start[0], point[1] - start[1]], [end[0] - start[0], end[1] - start[1]]);
    let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    distance([x, y], [along * dx, along * dy])
}
