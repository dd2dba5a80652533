//! Where lines join, and the graph of the stretches between those places.

use geowarrant_kit::Sets;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Position, nearest_share};
use rstar::RTree;
use rstar::primitives::{GeomWithData, Line};
use rustc_hash::FxHashMap;

use crate::lines::Lines;
use crate::search::{Arc, Arcs};

/// In metres. Places that are nearer than this along a line are one, whichever way it may be travelled.
const SAME_PLACE: f64 = 1e-3;

/// In metres. How far the chord of an edge may lie from the edge as the map draws it.
const SAG: f64 = 5.0;

/// In metres, and in radians. Edges this near and this parallel are one street, as when each direction has a row.
const SAME_STREET: [f64; 2] = [0.01, 1e-3];

type Segments = RTree<GeomWithData<Line<Position>, u32>>;

pub struct Junctions {
    /// Each segment, with its first vertex.
    tree: Segments,
    /// Places on the lines, each with its node.
    cuts: Vec<(f64, u32)>,
    node_count: u32,
    /// For each line: the first line of its piece, and if it is that, the piece's length.
    pieces: Vec<(u32, f64)>,
    largest: u32,
    /// For each place that was put on a line: the piece, and how far it moved.
    snapped: Vec<(u32, f64)>,
}

impl Junctions {
    pub fn find(lines: &Lines, tolerance: f64) -> Self {
        let segment = |vertex: usize| {
            GeomWithData::new(Line::new(lines.positions[vertex], lines.positions[vertex + 1]), vertex as u32)
        };
        let has_length =
            |vertex: &usize| !lines.is_end(*vertex)[1] && lines.positions[*vertex] != lines.positions[vertex + 1];
        let tree = RTree::bulk_load((0..lines.places.len()).filter(has_length).map(segment).collect());
        // For each vertex, the first in the same place; and how many segments meet at that.
        let mut seen = FxHashMap::with_capacity_and_hasher(lines.places.len() / 2, Default::default());
        let firsts = Vec::from_iter(
            (0u32..)
                .zip(&lines.places)
                .map(|(vertex, Point { x, y })| *seen.entry([x + 0.0, y + 0.0].map(f64::to_bits)).or_insert(vertex)),
        );
        let (mut degrees, mut sets) = (vec![0u32; firsts.len()], Sets::new(lines.count()));
        for (vertex, first) in firsts.iter().enumerate() {
            degrees[*first as usize] += lines.is_end(vertex).iter().filter(|is_end| !**is_end).count() as u32;
            sets.join(lines.owners[vertex], lines.owners[*first as usize]);
        }
        let (mut nodes, mut node_count, mut cuts) = (vec![u32::MAX; firsts.len()], 0, Vec::new());
        let half = lines.crs.period().map_or(f64::INFINITY, |turn| turn * (0.5 - 1e-9));
        for (vertex, first) in firsts.iter().map(|first| *first as usize).enumerate() {
            let is_end = lines.is_end(vertex).contains(&true);
            if degrees[first] <= 2 && !is_end {
                continue;
            } else if nodes[first] == u32::MAX {
                (nodes[first], node_count) = (node_count, node_count + 1);
            }
            cuts.push((vertex as f64, nodes[first]));
            // Across the antimeridian one place has two spellings.
            if is_end && (degrees[first] == 1 || lines.places[vertex].x.abs() >= half) {
                for at in touched(&tree, lines, vertex, tolerance, if degrees[first] == 1 { 1 } else { usize::MAX }) {
                    cuts.push((at, nodes[first]));
                    sets.join(lines.owners[vertex], lines.owners[at as usize]);
                }
            }
        }
        let mut pieces = Vec::from_iter((0..lines.count() as u32).map(|line| (sets.root(line), 0.0)));
        for vertex in (0..firsts.len()).filter(|vertex| lines.is_end(*vertex)[1]) {
            let root = pieces[lines.owners[vertex] as usize].0;
            pieces[root as usize].1 += lines.metres_to(vertex as f64);
        }
        let largest = pieces.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |piece| piece.0);
        Self { tree, cuts, node_count, pieces, largest, snapped: Vec::new() }
    }

    /// Gives the new node on the nearest line.
    pub fn snap(&mut self, lines: &Lines, position: Position, on_largest: bool) -> u32 {
        let piece = |vertex: u32| self.pieces[lines.owners[vertex as usize] as usize].0;
        let nearest = self
            .tree
            .nearest_neighbor_iter_with_distance_2(position)
            .find(|(own, _)| !on_largest || piece(own.data) == self.largest);
        let Some((segment, square)) = nearest else { return 0 };
        self.snapped.push((piece(segment.data), square.sqrt()));
        self.cuts.extend(on_street(&self.tree, lines, segment, position).map(|at| (at, self.node_count)));
        self.node_count += 1;
        self.node_count - 1
    }

    pub fn facts(&self, on_largest: bool) -> facts::Network {
        let total: f64 = self.pieces.iter().map(|(_, length)| length).sum();
        facts::Network {
            pieces: (0..).zip(&self.pieces).filter(|(line, (root, _))| line == root).count(),
            largest_share: self.pieces[self.largest as usize].1 / total.max(f64::MIN_POSITIVE),
            stranded: self.snapped.iter().filter(|(piece, _)| *piece != self.largest).count(),
            furthest: self.snapped.iter().map(|(_, metres)| *metres).fold(0.0, f64::max),
            keeps_largest: on_largest,
        }
    }
}

/// The places where a loose end meets other lines, or its own further along. At most so many streets, the nearest first.
fn touched(tree: &Segments, lines: &Lines, vertex: usize, tolerance: f64, most: usize) -> Vec<f64> {
    let (position, place, reach) = (lines.positions[vertex], lines.places[vertex], tolerance.max(1e-6));
    let is_elsewhere = |at: f64| {
        lines.owners[at as usize] != lines.owners[vertex]
            || (lines.metres_to(at) - lines.metres_to(vertex as f64)).abs() > 4.0 * tolerance + SAME_PLACE
    };
    let near = tree
        .nearest_neighbor_iter_with_distance_2(position)
        .take_while(|(_, square)| square.sqrt() <= reach + SAG)
        .filter(|(own, square)| square.sqrt() <= reach || lines.offset_on_map(own.data as usize, place) <= reach);
    let met = near.map(|(segment, _)| segment).filter(|segment| is_elsewhere(nearest_on(segment, position)));
    met.take(most).flat_map(|segment| on_street(tree, lines, segment, position)).collect()
}

fn nearest_on(segment: &GeomWithData<Line<Position>, u32>, position: Position) -> f64 {
    f64::from(segment.data) + nearest_share([segment.geom().from, segment.geom().to], position)
}

/// The nearest place on a segment, and the same place on each that runs along it there.
fn on_street<'a>(
    tree: &'a Segments,
    lines: &'a Lines,
    segment: &GeomWithData<Line<Position>, u32>,
    position: Position,
) -> impl Iterator<Item = f64> + 'a {
    let (at, own, foot) = (nearest_on(segment, position), segment.data, segment.geom().nearest_point(&position));
    let heading = |vertex: u32| {
        let [from, to] = [0, 1].map(|end| lines.places[vertex as usize + end]);
        (to.y - from.y).atan2(to.x - from.x)
    };
    let runs_along = move |other: u32| {
        lines.owners[other as usize] != lines.owners[own as usize]
            && lines.offset_on_map(other as usize, lines.place(at)) <= SAME_STREET[0]
            && (heading(other) - heading(own)).sin().abs() <= SAME_STREET[1]
    };
    let others = tree.locate_within_distance(foot, SAG * SAG).filter(move |other| runs_along(other.data));
    others.map(move |other| nearest_on(other, foot)).chain([at])
}

pub struct Graph {
    pub arcs: Arcs,
    /// For each arc, the places on its line that it runs from and to.
    pub courses: Vec<[f64; 2]>,
    pub is_by_time: bool,
}

impl Graph {
    pub fn new(lines: &Lines, Junctions { mut cuts, node_count, .. }: Junctions, is_by_time: bool) -> Self {
        cuts.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut all = Vec::with_capacity(2 * cuts.len());
        for [one, other] in
            cuts.array_windows().filter(|[one, other]| lines.owners[one.0 as usize] == lines.owners[other.0 as usize])
        {
            let (rule, metres) =
                (lines.rules[lines.owners[one.0 as usize] as usize], lines.metres_to(other.0) - lines.metres_to(one.0));
            let minutes = metres / rule.speed * 0.06;
            let [cost, beside] = if is_by_time { [minutes, metres] } else { [metres, minutes] };
            for ((from, to), _) in [(one, other), (other, one)]
                .into_iter()
                .zip(rule.is_open)
                .filter(|(_, is_open)| *is_open || metres < SAME_PLACE)
            {
                all.push((from.1, Arc { to: to.1, cost, beside }, [from.0, to.0]));
            }
        }
        all.sort_unstable_by_key(|(from, ..)| *from);
        let mut starts = vec![0; node_count as usize + 1];
        all.iter().for_each(|(from, ..)| starts[*from as usize + 1] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let (arcs, courses) = all.into_iter().map(|(_, arc, course)| (arc, course)).unzip();
        Self { arcs: Arcs::new(starts, arcs), courses, is_by_time }
    }

    /// Metres and minutes, from a cost and what was added up beside it.
    pub fn in_order(&self, [cost, beside]: [f64; 2]) -> [f64; 2] {
        if self.is_by_time { [beside, cost] } else { [cost, beside] }
    }
}
