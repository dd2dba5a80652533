//! The lines that can be travelled, with all their vertices in one list. A place on them is a fractional index into that.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Ground, Position, along, chord, narrowest_bounds, nearest_share, step};

use rustc_hash::FxHashMap;

use crate::roads::Roads;
use crate::rule::Rule;

/// In metres. The chord of a longer edge would sink too far below the ground to snap to.
const LONGEST_EDGE: f64 = 5000.0;
const MOST_VERTICES: usize = 12_000_000;
/// In metres. A place may lie this far beyond twice the network's own extent.
const NEAR: f64 = 20_000.0;

pub type Repeats = FxHashMap<usize, (usize, bool)>;

pub struct Lines {
    pub crs: Crs,
    pub ground: Ground,
    pub places: Vec<Point>,
    pub positions: Vec<Position>,
    /// For each vertex: its line, and the metres to it along that.
    pub owners: Vec<u32>,
    along: Vec<f64>,
    pub rules: Vec<Rule>,
    ball: Ball,
    metres_per_unit: f64,
}

impl Lines {
    pub fn read(dataset: &Dataset, layer: &Layer, roads: &mut Roads) -> Result<Self> {
        let crs = Crs::required(layer.crs()?, &dataset.name)?;
        let (mut places, mut owners, mut rules, longest) =
            (Vec::new(), Vec::new(), Vec::new(), LONGEST_EDGE / crs.metres_per_unit());
        layer.read_only(&roads.fields(), true)?;
        layer.for_each_batch(|batch| {
            let (shapes, own) = (batch.geometries(), roads.rules(&batch)?);
            let mut outlines = shapes.outlines();
            let is_long = |[from, to]: &[Point; 2]| (from.x - to.x).abs().max((from.y - to.y).abs()) > longest;
            if crs.kind() != "local"
                && outlines.iter().flatten().flat_map(|path| path.points.array_windows()).any(is_long)
            {
                outlines = shapes.densify_on_ground(LONGEST_EDGE, &crs)?.outlines();
            }
            for (paths, rule) in outlines.iter().zip(own).filter(|(_, rule)| rule.is_open.contains(&true)) {
                for path in paths.iter().filter(|path| path.fill == 0 && path.points.len() > 1) {
                    places.extend(&path.points);
                    owners.resize(places.len(), rules.len() as u32);
                    rules.push(rule);
                }
            }
            if places.len() > MOST_VERTICES {
                bail!(
                    "limit_exceeded",
                    "{} has over {MOST_VERTICES} vertices. Clip it to the area of the trips.",
                    dataset.name
                );
            }
            Ok(())
        })?;
        roads.check_letters()?;
        roads.check_classes()?;
        if places.is_empty() {
            bail!(
                "no_data",
                "{} has no line that can be travelled. Choose a layer of lines with speeds above 0; if they are no roads of OpenStreetMap's, pass mode: any.",
                dataset.name
            );
        }
        narrowest_bounds(
            dataset,
            &crs,
            &Vec::from_iter(Bounds::of(places.iter().copied()).iter().flat_map(|own| own.lattice(1))),
        )?;
        let ground = Ground::of(&crs);
        let (positions, mut along) = (ground.positions(&places)?, vec![0.0; places.len()]);
        for vertex in (1..places.len()).filter(|vertex| owners[*vertex] == owners[vertex - 1]) {
            along[vertex] = along[vertex - 1] + ground.distance(positions[vertex - 1], positions[vertex]);
        }
        let ball = Ball::round(positions.iter().copied()).filter(|_| along.iter().all(|own| own.is_finite()));
        let ball = ball.ok_or_else(|| {
            err!(
                "source_crs_implausible",
                "Part of {} lies off the Earth. State its true CRS with src_crs.",
                dataset.name
            )
        })?;
        Ok(Self { metres_per_unit: crs.metres_per_unit(), crs, ground, places, positions, owners, along, rules, ball })
    }

    pub fn count(&self) -> usize {
        self.rules.len()
    }

    pub fn have_speeds(&self) -> bool {
        self.rules.iter().all(|rule| !rule.speed.is_nan())
    }

    pub fn is_near(&self, position: Position) -> bool {
        chord(position, self.ball.centre) < 2.0 * self.ball.radius + NEAR
    }

    /// Whether it is its line's first vertex, and its last.
    pub fn is_end(&self, vertex: usize) -> [bool; 2] {
        [vertex.wrapping_sub(1), vertex + 1].map(|beside| self.owners.get(beside) != Some(&self.owners[vertex]))
    }

    /// In metres, from the edge that starts at a vertex. People snap a line's end to an edge as the map draws it.
    pub fn offset_on_map(&self, vertex: usize, place: Point) -> f64 {
        let [from, to, place] = [self.places[vertex], self.places[vertex + 1], place].map(|Point { x, y }| [x, y, 0.0]);
        let share = nearest_share([from, to], place);
        chord(along(from, step(from, to), share), place) * self.metres_per_unit
    }

    pub fn place(&self, at: f64) -> Point {
        self.places[at as usize].towards(self.places[at.ceil() as usize], at.fract())
    }

    /// For each edge that repeats an earlier one: the first vertex of that, and whether it runs the other way.
    pub fn repeats(&self) -> Repeats {
        let (mut seen, mut repeats) = (FxHashMap::default(), Repeats::default());
        for vertex in (0..self.places.len()).filter(|vertex| !self.is_end(*vertex)[1]) {
            let [from, to] = [vertex, vertex + 1].map(|end| [self.places[end].x, self.places[end].y].map(f64::to_bits));
            let (first, is_forward) = *seen.entry([from.min(to), from.max(to)]).or_insert((vertex, from < to));
            if first != vertex {
                repeats.insert(vertex, (first, is_forward != (from < to)));
            }
        }
        repeats
    }

    /// From the start of its line.
    pub fn metres_to(&self, at: f64) -> f64 {
        let (before, after) = (self.along[at as usize], self.along[at.ceil() as usize]);
        before + (after - before) * at.fract()
    }

    /// The place so many metres from one towards another on the same line.
    pub fn advanced(&self, [from, to]: [f64; 2], metres: f64) -> f64 {
        let (goal, first) = (self.metres_to(from) + metres.copysign(to - from), from.min(to) as usize);
        let after = first + 1 + self.along[first + 1..from.max(to).ceil() as usize].partition_point(|own| *own < goal);
        let share = (goal - self.along[after - 1]) / (self.along[after] - self.along[after - 1]).max(f64::MIN_POSITIVE);
        ((after - 1) as f64 + share).clamp(from.min(to), from.max(to))
    }

    /// The vertices from one place to another on the same line.
    pub fn between(&self, [from, to]: [f64; 2]) -> Vec<[f64; 2]> {
        let (low, high) = (from.min(to), from.max(to));
        let inner = (low as usize + 1..high.ceil() as usize).map(|vertex| self.places[vertex]);
        let mut path = Vec::from_iter(
            [self.place(low)].into_iter().chain(inner).chain([self.place(high)]).map(|Point { x, y }| [x, y]),
        );
        if from > to {
            path.reverse();
        }
        path
    }
}
