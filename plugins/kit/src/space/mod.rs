//! Places as positions in space, between which distances are true on the ground in any CRS.
//!
//! Poles and the antimeridian are nothing special there. The nearest by chord is also the nearest over the ground.

mod cells;
mod ground;
mod plane;
mod points;
mod staged;
mod target;

pub use cells::{Area, GroundGrid, Lattice};
pub use ground::Ground;
pub use plane::Plane;
pub use points::{Points, narrowest_bounds};
pub use staged::Staged;
pub use target::GridChoice;

/// In metres: along geocentric axes, or on a flat map with a third of 0.
pub type Position = [f64; 3];

pub const NOWHERE: Position = [f64::NAN; 3];

#[inline]
pub fn step(from: Position, to: Position) -> Position {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

/// So many times a step further.
#[inline]
pub fn along(from: Position, step: Position, times: f64) -> Position {
    [from[0] + step[0] * times, from[1] + step[1] * times, from[2] + step[2] * times]
}

#[inline]
pub fn dot(u: Position, v: Position) -> f64 {
    u[0] * v[0] + u[1] * v[1] + u[2] * v[2]
}

/// The square of the straight line between them.
#[inline]
pub fn squared(from: Position, to: Position) -> f64 {
    dot(step(from, to), step(from, to))
}

#[inline]
pub fn chord(from: Position, to: Position) -> f64 {
    squared(from, to).sqrt()
}

/// How far along a segment, from 0 to 1, it comes nearest to a position.
#[inline]
pub fn nearest_share([start, end]: [Position; 2], position: Position) -> f64 {
    let whole = step(start, end);
    (dot(step(start, position), whole) / dot(whole, whole).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}

/// A sphere round some positions.
#[crate::message]
#[derive(Clone, Copy)]
pub struct Ball {
    pub centre: Position,
    pub radius: f64,
}

impl Ball {
    /// Of those that are somewhere.
    pub fn round(positions: impl Iterator<Item = Position> + Clone) -> Option<Self> {
        let [low, high] = corners(positions.clone())?;
        let centre = along(low, step(low, high), 0.5);
        Some(Self { centre, radius: positions.map(|own| squared(centre, own)).fold(0.0, f64::max).sqrt() })
    }
}

fn corners(positions: impl Iterator<Item = Position>) -> Option<[Position; 2]> {
    let (mut low, mut high) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
    for position in positions {
        for axis in 0..3 {
            low[axis] = if position[axis] < low[axis] { position[axis] } else { low[axis] };
            high[axis] = if position[axis] > high[axis] { position[axis] } else { high[axis] };
        }
    }
    (low[0] <= high[0]).then_some([low, high])
}

/// Orders items as a k-d tree would, so that each run of `length` from the start lies close together.
pub fn order_in_runs<T>(items: &mut [T], length: usize, position: &impl Fn(&T) -> Position) {
    if items.len() <= length {
        return;
    }
    let seen = items.iter().step_by(items.len().div_ceil(64)).map(position);
    let sides = corners(seen).map_or([0.0; 3], |[low, high]| step(low, high));
    let axis = (0..3).max_by(|a, b| sides[*a].total_cmp(&sides[*b])).unwrap_or(0);
    let half = items.len().div_ceil(length) / 2 * length;
    items.select_nth_unstable_by(half, |a, b| position(a)[axis].total_cmp(&position(b)[axis]));
    let (first, second) = items.split_at_mut(half);
    order_in_runs(first, length, position);
    order_in_runs(second, length, position);
}
