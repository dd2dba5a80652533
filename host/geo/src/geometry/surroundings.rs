//! Distances on the ground between the outlines of geometries.
//!
//! Outlines become short chords through the Earth, so poles and the antimeridian are nothing special. The nearest two points
//! are found on those, and the geodesic between them is measured. No chord is longer than its geodesic, so none is missed.

use std::collections::BTreeMap;
use std::sync::Arc;

use geowarrant_protocol::{Control, Result};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, Envelope, RTree};

use super::ground::dot;
use super::pairs::PairBudget;
use super::{Geometries, Geometry, Ground, Pair};
use crate::crs::Crs;

const RUN_SEGMENTS: usize = 12;
/// In metres: more than a chord sinks below the ground.
const SAG: f64 = 0.5;
/// Distances that differ by fewer metres are the same.
const TIE: f64 = 1e-6;

type Position = [f64; 3];

/// What distances are measured on.
pub enum Surface {
    Ellipsoid(Box<Ground>),
    /// A local CRS, with its metres per unit.
    Flat(f64),
}

impl Surface {
    /// For coordinates in `crs`, on the datum of `datum`.
    pub fn of(crs: &Crs, datum: &Crs) -> Result<Self> {
        Ok(if crs.kind == "local" {
            Self::Flat(crs.unit.1)
        } else {
            Self::Ellipsoid(Box::new(Ground::on_datum(crs, datum)?))
        })
    }

    pub fn ground(&self) -> Option<&Ground> {
        if let Self::Ellipsoid(ground) = self { Some(ground) } else { None }
    }

    /// A geometry's outline in short stretches.
    fn runs(&self, geometry: &Geometry) -> Result<Vec<Box<[Position]>>> {
        let mut runs = Vec::new();
        for (path, _) in geometry.outline().into_iter().filter(|(path, _)| !path.is_empty()) {
            let positions: Vec<Position> = match self {
                Self::Ellipsoid(ground) => {
                    ground.follow(&path)?.into_iter().map(|place| ground.position(place)).collect()
                }
                Self::Flat(metres) => path.iter().map(|[x, y]| [x * metres, y * metres, 0.0]).collect(),
            };
            let starts = (0..(positions.len() - 1).max(1)).step_by(RUN_SEGMENTS);
            runs.extend(starts.map(|start| positions[start..positions.len().min(start + RUN_SEGMENTS + 1)].into()));
        }
        Ok(runs)
    }

    fn distance(&self, [from, to]: [Position; 2]) -> f64 {
        self.ground()
            .map_or_else(|| span(from, to), |ground| ground.distance(ground.place_at(from), ground.place_at(to)))
    }
}

struct Run {
    owner: u32,
    positions: Box<[Position]>,
}

pub struct Surroundings {
    tree: RTree<GeomWithData<Rectangle<Position>, Run>>,
    /// Of the batches.
    surface: Arc<Surface>,
}

impl Surroundings {
    pub fn of(geometries: &Geometries, own: &Surface, batches: Arc<Surface>, control: &Control) -> Result<Self> {
        let entries = |owner: usize, geometry: &Geometry| {
            let entry = |positions: Box<[Position]>| {
                GeomWithData::new(AABB::from_points(positions.iter()).into(), Run { owner: owner as u32, positions })
            };
            Ok(own.runs(geometry)?.into_iter().map(entry).collect::<Vec<_>>())
        };
        let tree = RTree::bulk_load(geometries.in_parallel(control, entries)?.into_iter().flatten().collect());
        Ok(Self { tree, surface: batches })
    }

    pub fn neighbours(
        &self,
        batch: &Geometries,
        metres: f64,
        nearest: usize,
        control: &Control,
    ) -> Result<Vec<(Pair, f64)>> {
        let budget = PairBudget::default();
        let of_one = |own: usize, geometry: &Geometry| {
            let found = self.near(geometry, metres, nearest, control)?;
            budget.spend(found.into_iter().map(|(other, metres)| ([own as u32, other], metres)).collect())
        };
        Ok(batch.in_parallel(control, of_one)?.concat())
    }

    /// In order, each with its distance. Unless `nearest` is 0, only so many of the nearest, and any that tie with the last.
    pub(crate) fn near(
        &self,
        geometry: &Geometry,
        metres: f64,
        nearest: usize,
        control: &Control,
    ) -> Result<Vec<(u32, f64)>> {
        // For each owner, the shortest chord so far and its geodesic.
        let (mut best, mut limit) = (BTreeMap::<u32, (f64, f64)>::new(), metres);
        let last_of_nearest =
            |best: &BTreeMap<u32, (f64, f64)>| match nearest.checked_sub(1).filter(|last| *last < best.len()) {
                Some(last) => {
                    *Vec::from_iter(best.values().map(|(_, distance)| *distance))
                        .select_nth_unstable_by(last, f64::total_cmp)
                        .1
                }
                None => f64::INFINITY,
            };
        for run in self.surface.runs(geometry)? {
            control.check()?;
            let envelope = AABB::from_points(run.iter());
            let (centre, radius) = (envelope.center(), span(envelope.lower(), envelope.upper()) / 2.0);
            for (entry, squared) in self.tree.nearest_neighbor_iter_with_distance_2(centre) {
                let (least, owner) = (squared.sqrt() - radius, entry.data.owner);
                if least > limit + SAG {
                    break;
                }
                let shortest = best.get(&owner).map_or(f64::INFINITY, |(chord, _)| *chord);
                if least >= shortest {
                    continue;
                }
                let (chord, ends) = closest(&run, &entry.data.positions);
                if chord < shortest && chord <= limit + SAG {
                    let distance = self.surface.distance(ends);
                    best.insert(owner, (chord, distance));
                    limit = limit.min(last_of_nearest(&best));
                }
            }
        }
        let least = metres.min(last_of_nearest(&best));
        Ok(best
            .into_iter()
            .map(|(owner, (_, distance))| (owner, distance))
            .filter(|(_, distance)| *distance <= least + TIE)
            .collect())
    }
}

fn step(from: Position, to: Position) -> Position {
    [0, 1, 2].map(|axis| to[axis] - from[axis])
}

fn span(from: Position, to: Position) -> f64 {
    dot(step(from, to), step(from, to)).sqrt()
}

/// The distance between two runs, and where each comes nearest.
fn closest(one: &[Position], other: &[Position]) -> (f64, [Position; 2]) {
    fn segments(run: &[Position]) -> impl Iterator<Item = [Position; 2]> {
        (0..(run.len() - 1).max(1)).map(|start| [run[start], run[(start + 1).min(run.len() - 1)]])
    }
    let all = segments(one).flat_map(|a| segments(other).map(move |b| closest_on_segments(a, b)));
    let nowhere = (f64::INFINITY, [one[0], other[0]]);
    all.map(|ends| (span(ends[0], ends[1]), ends)).fold(nowhere, |best, next| if next.0 < best.0 { next } else { best })
}

/// After Ericson 2005, Real-Time Collision Detection, section 5.1.9.
fn closest_on_segments([a, a_end]: [Position; 2], [b, b_end]: [Position; 2]) -> [Position; 2] {
    let (u, v, apart) = (step(a, a_end), step(b, b_end), step(b, a));
    let (uu, vv, uv, u_apart, v_apart) = (dot(u, u), dot(v, v), dot(u, v), dot(u, apart), dot(v, apart));
    let share = |above: f64, below: f64| if below > 0.0 { (above / below).clamp(0.0, 1.0) } else { 0.0 };
    let along_b = share(uv * share(uv * v_apart - u_apart * vv, uu * vv - uv * uv) + v_apart, vv);
    let along_a = share(uv * along_b - u_apart, uu);
    [[0, 1, 2].map(|axis| a[axis] + u[axis] * along_a), [0, 1, 2].map(|axis| b[axis] + v[axis] * along_b)]
}
