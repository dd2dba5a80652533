//! Edges that span over 180 degrees of longitude: do they cross the antimeridian, or run across the map as drawn?
//!
//! Files mean either. This is the one rule, and `docs/vectors.md` states it. What it passes on can be read in only one way.

use std::sync::Arc;

use geowarrant_protocol::{Error, Result};

use super::members::{Member, between};
use super::seam::{Seam, is_pole};
use super::shape::{Geom, Part};
use super::wkb::Vertex;
use super::{Geometries, Geometry, Ground};
use crate::crs::Crs;

/// In degrees. An edge this near to a half or a whole turn is one.
const SLACK: f64 = 1e-3;
/// A short way of up to this many degrees is a hop over the antimeridian.
const HOP: f64 = 10.0;
/// In a path whose other edges are no longer than this, twice the longest of them is a hop too.
const STRIDE: f64 = 30.0;

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LongEdges {
    ByRule,
    Short,
    Drawn,
    /// For work that only passes geometry on.
    Kept,
}

impl LongEdges {
    /// The question about a geometry that the call itself gives.
    pub fn ask_for_vertices(_: usize, doubt: &str) -> String {
        format!(
            "The geometry has {doubt}. For the first, count its longitudes on past 180, as 190 for -170. For the second, add a vertex halfway along that edge."
        )
    }
}

type Edge = [Vertex; 2];

impl Geometries {
    /// Gives whether any was cut. `ask` completes the question about one of them, from its index and the doubt.
    pub fn read_long_edges(
        &mut self,
        crs: &Crs,
        reading: LongEdges,
        ask: impl Fn(usize, &str) -> String,
    ) -> Result<bool> {
        let mut was_cut = false;
        for (index, slot) in self.0.iter_mut().enumerate().filter(|_| crs.is_in_degrees() && reading != LongEdges::Kept)
        {
            let Some((geometry, bounds)) = slot.as_ref().and_then(|geometry| Some((geometry, geometry.wide_bounds()?)))
            else {
                continue;
            };
            let members = geometry.to_members();
            if members.iter().all(|member| leaps(member).is_empty()) {
                continue;
            }
            let (ground, mut read, mut uncut, mut is_cut) = (Ground::of(crs)?, Vec::new(), Vec::new(), false);
            for member in &members {
                let leaps = leaps(member);
                let is_short = match (reading, leaps.first()) {
                    (_, None) | (LongEdges::Drawn, _) => false,
                    (LongEdges::ByRule, Some(first)) => {
                        judge(member, &leaps).ok_or_else(|| Error::new("ambiguous_edge", ask(index, &doubt(first))))?
                    }
                    _ => true,
                };
                if is_short {
                    let rest =
                        in_steps(member, |edge| span(edge) > 180.0 && !leaps.contains(edge) && !is_along_a_pole(edge));
                    let pole = |ring: usize, _| 90f64.copysign(member.paths[ring].iter().map(|vertex| vertex[1]).sum());
                    read.extend(Seam::new(&ground, bounds)?.cut(&rest, pole)?);
                    uncut.push(rest);
                } else {
                    for all in [&mut read, &mut uncut] {
                        all.push(in_steps(member, |edge| leaps.contains(edge)));
                    }
                }
                is_cut |= is_short;
            }
            let mut whole = Geometry::from_members(&read, geometry)?;
            whole.uncut = is_cut.then(|| Geometry::from_members(&uncut, geometry).map(Arc::new)).transpose()?;
            was_cut |= is_cut;
            *slot = Some(whole);
        }
        Ok(was_cut)
    }

    /// For geometries that were made here, whose edges all run as drawn: with vertices that leave no doubt of it.
    pub fn with_long_edges_drawn(&self, crs: &Crs) -> Result<Self> {
        let mut drawn = self.clone();
        drawn.read_long_edges(crs, LongEdges::Drawn, |_, _| String::new()).map(|_| drawn)
    }
}

impl Geometry {
    /// None unless they are longitudes and latitudes, and have room for a long edge.
    fn wide_bounds(&self) -> Option<crate::Bounds> {
        self.bounds().filter(|[west, south, east, north]| {
            (180.0 + SLACK..=720.0).contains(&(east - west))
                && west.abs() <= 360.0
                && south.abs().max(north.abs()) < 90.001
        })
    }
}

fn span([from, to]: &Edge) -> f64 {
    (to[0] - from[0]).abs()
}

fn is_along_a_pole(edge: &Edge) -> bool {
    edge.iter().all(|end| is_pole([end[0], end[1]]))
}

/// The edges that may be meant the short way. One from edge to edge of the map goes round the world, unless the path
/// carries straight on from it.
fn leaps(member: &Member) -> Vec<Edge> {
    let mut found = Vec::new();
    for path in &member.paths {
        let edges: Vec<Edge> = path.array_windows().copied().collect();
        for (index, edge) in
            edges.iter().enumerate().filter(|(_, edge)| span(edge) > 180.0 + SLACK && !is_along_a_pole(edge))
        {
            let goes_on = |neighbour: usize| {
                let next = edges.get(if member.dimension == 2 {
                    neighbour % edges.len()
                } else {
                    neighbour.wrapping_sub(edges.len())
                });
                next.is_some_and(|next| {
                    (next[1][0] - next[0][0]) * (edge[1][0] - edge[0][0]) < 0.0 && span(next) <= STRIDE
                })
            };
            let is_jump = || {
                (edge[0][1] - edge[1][1]).abs() < SLACK
                    && goes_on(index + edges.len() - 1)
                    && goes_on(index + edges.len() + 1)
            };
            if span(edge) < 360.0 - SLACK || (span(edge) <= 360.0 + SLACK && is_jump()) {
                found.push(*edge);
            }
        }
    }
    found
}

/// Whether they are meant the short way. None where both readings are plausible.
fn judge(member: &Member, leaps: &[Edge]) -> Option<bool> {
    let spans = member.paths.iter().flat_map(|path| path.array_windows().map(span));
    let stride = spans.filter(|span| *span <= 180.0 + SLACK).fold(0.0, f64::max);
    let hop = if stride <= STRIDE { HOP.max(2.0 * stride) } else { HOP };
    let are_hops = leaps.iter().all(|edge| 360.0 - span(edge) <= hop + SLACK);
    if member.dimension < 2 {
        return are_hops.then_some(true);
    }
    let is_valid = |part: Part| part.to_shape().is_ok_and(|shape| shape.is_valid().unwrap_or(false));
    let (shell, is_valid_as_drawn) = (unwound(&member.paths[0], leaps), is_valid(member.in_the_plane()));
    if (shell[0][0] - shell[shell.len() - 1][0]).abs() > 180.0 {
        // Read the short way, it would go round a pole.
        let is_floor = |[from, to]: &Edge| {
            (from[1] - to[1]).abs() < SLACK && [from, to].iter().any(|end| (end[0].abs() - 180.0).abs() < SLACK)
        };
        // Web maps end Antarctica along a parallel, from the edge of the map.
        return if are_hops && !is_valid_as_drawn { Some(true) } else { leaps.iter().all(is_floor).then_some(false) };
    }
    let [width, height] = [0, 1].map(|axis| {
        let values = || shell.iter().map(|place| place[axis]);
        values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
    });
    let closed = [&shell[..shell.len() - 1], &shell[..1]].concat();
    if is_valid(Part::polygon(closed)) != is_valid_as_drawn {
        return Some(!is_valid_as_drawn);
    }
    // A box round nearly all of the world would be a tall sliver.
    let is_box = leaps.iter().all(|[from, to]| (from[1] - to[1]).abs() < SLACK) && height > HOP / 2.0;
    match height / width {
        100.0.. if is_box => Some(false),
        2.0.. if is_box => None,
        _ => are_hops.then_some(true),
    }
}

/// With these edges, and any along a pole, taken the short way.
fn unwound(ring: &[Vertex], leaps: &[Edge]) -> Vec<crate::Point> {
    let mut shift = 0.0;
    let rest = ring.array_windows().map(|edge: &Edge| {
        if span(edge) > 180.0 && (is_along_a_pole(edge) || leaps.contains(edge)) {
            shift -= 360f64.copysign(edge[1][0] - edge[0][0]);
        }
        [edge[1][0] + shift, edge[1][1]]
    });
    std::iter::once([ring[0][0], ring[0][1]]).chain(rest).collect()
}

/// With a vertex at each degree of the chosen edges, so that even as geodesics they keep to the line that was drawn.
fn in_steps(member: &Member, is_chosen: impl Fn(&Edge) -> bool) -> Member {
    let steps = |edge: &Edge| {
        let (count, [from, to]) = (if is_chosen(edge) { span(edge).ceil() as u32 } else { 1 }, *edge);
        // From the west, so that a neighbour gets the same vertices.
        let at = move |step: u32| match from[0] < to[0] {
            true => between(from, to, f64::from(step) / f64::from(count)),
            false => between(to, from, f64::from(count - step) / f64::from(count)),
        };
        (1..count).map(at).chain([to])
    };
    let paths =
        member.paths.iter().map(|path| std::iter::once(path[0]).chain(path.array_windows().flat_map(steps)).collect());
    Member { paths: paths.collect(), ..*member }
}

fn doubt(edge: &Edge) -> String {
    let [[x, y, ..], [next_x, next_y, ..]] = edge.map(|end| end.map(|value| (value * 1e4).round() / 1e4));
    let (short, drawn) = (360.0 - span(edge), span(edge));
    format!(
        "an edge from ({x}, {y}) to ({next_x}, {next_y}). It may go {short:.0} degrees across the antimeridian, or {drawn:.0} degrees as drawn"
    )
}
