//! The places that have a value.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Ground, GroundGrid, Plane, Points, Position, chord, squared};

/// In metres. Points that are nearer than about this are one place.
const SAME_PLACE: f64 = 1e-3;

#[message]
#[derive(Clone, Copy)]
pub struct Sample {
    pub position: Position,
    pub value: f64,
}

#[message]
pub struct Samples {
    /// In order along the first axis.
    pub all: Vec<Sample>,
    pub ball: Ball,
    /// About their middle.
    pub plane: Plane,
}

impl Samples {
    /// Several numbers in one place count as their mean. Classes there must agree.
    pub fn new(points: &Points, ground: &Ground, are_numbers: bool) -> Result<Self> {
        let given = points
            .positions(ground)?
            .into_iter()
            .zip(&points.columns[0])
            .map(|(position, value)| Sample { position, value: *value });
        let mut known = Vec::from_iter(
            given
                .filter(|own| !(own.position[0] + own.value).is_nan())
                .map(|own| (own.position.map(|at| (at / SAME_PLACE).round_ties_even() as i64), own)),
        );
        known.sort_by_key(|(place, _)| *place);
        let differ = |[one, other]: &&[(_, Sample); 2]| one.0 == other.0 && one.1.value != other.1.value;
        if let Some([(_, one), (_, other)]) = known.array_windows().find(differ).filter(|_| !are_numbers) {
            let cause = format!(
                "Two points in one place have the classes {} and {}, which have no mean",
                one.value, other.value
            );
            bail!("conflicting_points", "{cause}. Keep one point for each place, with vector_sql or vector_query.");
        }
        let merged = |same: &[(_, Sample)]| match are_numbers {
            true => {
                Sample { value: same.iter().map(|(_, own)| own.value).sum::<f64>() / same.len() as f64, ..same[0].1 }
            }
            false => same[0].1,
        };
        let all = Vec::from_iter(known.chunk_by(|a, b| a.0 == b.0).map(merged));
        let ball = Ball::round(all.iter().map(|own| own.position))
            .ok_or_else(|| err!("no_data", "No feature has both a geometry and a value. Choose another field."))?;
        if known.len() < points.places.len() {
            warning!(
                "null_values",
                "{} feature(s) have no geometry or no value, and were left out.",
                points.places.len() - known.len()
            );
        }
        if all.len() < known.len() {
            let rule = if are_numbers { "has the mean of its values" } else { "counts once" };
            warning!(
                "points_merged",
                "{} point(s) lie in the same place as another. Each such place {rule}.",
                known.len() - all.len()
            );
        }
        let middle = all
            .iter()
            .map(|own| own.position)
            .min_by(|a, b| squared(*a, ball.centre).total_cmp(&squared(*b, ball.centre)));
        Ok(Self { plane: Plane::about(ground, middle.unwrap_or(ball.centre)), all, ball })
    }

    pub fn span_an_area(&self) -> bool {
        let [[x, y], [far_x, far_y]] = [0, self.all.len() - 1].map(|end| self.plane.project(self.all[end].position));
        let aside = |[own_x, own_y]: [f64; 2]| {
            ((far_x - x) * (own_y - y) - (far_y - y) * (own_x - x)).abs() / (far_x - x).hypot(far_y - y)
        };
        self.all.iter().any(|own| aside(self.plane.project(own.position)) > SAME_PLACE)
    }

    /// Further than either is across.
    pub fn lie_far_from(&self, grid: &GroundGrid) -> Result<bool> {
        let probes = grid.positions(grid.whole().probes().into_iter().map(|cell| cell.map(|at| at as f64)))?;
        Ok(Ball::round(probes.into_iter())
            .is_some_and(|own| chord(own.centre, self.ball.centre) > 3.0 * (own.radius + self.ball.radius)))
    }
}
