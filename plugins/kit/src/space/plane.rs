//! A flat map of some positions, for methods that need two coordinates.

use super::{Ground, Position, along, dot, step};
use crate::ground::{cross, length};
use crate::message;

/// The stereographic projection about a centre. It keeps circles, and so the Delaunay triangles of the globe.
#[message]
#[derive(Clone, Copy)]
pub struct Plane {
    centre: Position,
    /// East, north and up.
    axes: [Position; 3],
    /// One over the Earth's diameter, or 0.
    bend: f64,
}

impl Plane {
    /// `centre` lies on the ground.
    pub fn about(ground: &Ground, centre: Position) -> Self {
        if ground.is_flat() {
            return Self { centre, axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], bend: 0.0 };
        }
        let unit = |vector: Position| along([0.0; 3], vector, length(vector).recip());
        let up = unit(centre);
        let east = unit(cross(if up[2].abs() < 0.999 { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] }, up));
        Self { centre, axes: [east, cross(up, east), up], bend: 0.5 / length(centre) }
    }

    /// In metres from the centre.
    #[inline]
    pub fn project(&self, position: Position) -> [f64; 2] {
        let away = step(self.centre, position);
        let scale = (1.0 + dot(away, self.axes[2]) * self.bend).recip();
        [dot(away, self.axes[0]) * scale, dot(away, self.axes[1]) * scale]
    }
}
