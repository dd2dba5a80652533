//! The surface that a CRS's places lie on.

use super::{Position, chord, step};
use crate::ground::stretches;
use crate::prelude::*;

/// A map whose scale is this near to 1 stands for the ground. A UTM zone's is.
const TRUE_SCALE: f64 = 1.001e-3;

/// The ellipsoid, or a flat map.
#[message]
#[derive(Clone)]
pub struct Ground {
    crs: String,
    globe: Option<Globe>,
    metres_per_unit: f64,
}

impl Ground {
    /// Flat only for a local CRS.
    pub fn of(crs: &Crs) -> Self {
        let globe = crs.geographic().ok().as_ref().and_then(Globe::of);
        Self { crs: crs.text(), globe, metres_per_unit: crs.unit().factor }
    }

    /// Also flat where the map is true to 0.1% within the bounds, so that a radius of three cells takes in the third cell.
    pub fn or_true_map(crs: &Crs, bounds: &Bounds) -> Self {
        let is_true = |scales: Vec<_>| {
            scales.into_iter().all(|crate::bindings::geowarrant::plugin::crs::Scale { xx, xy, yy }| {
                let (most, least) = stretches(Point::new(xx, 0.0), Point::new(xy, yy));
                [most, least].iter().all(|scale| (scale / crs.unit().factor - 1.0).abs() < TRUE_SCALE)
            })
        };
        let is_flat = !crs.is_geographic() && crs.scales(&bounds.lattice(4)).is_ok_and(is_true);
        let ground = Self::of(crs);
        Self { globe: ground.globe.filter(|_| !is_flat), ..ground }
    }

    /// Flat, in metres, and in no CRS.
    pub(super) fn plain() -> Self {
        Self { crs: String::new(), globe: None, metres_per_unit: 1.0 }
    }

    pub fn is_flat(&self) -> bool {
        self.globe.is_none()
    }

    pub fn crs(&self) -> Result<Crs> {
        Crs::parse(&self.crs)
    }

    /// Of points in its own CRS. NaN for one off the Earth.
    pub fn positions(&self, points: &[Point]) -> Result<Vec<Position>> {
        match self.globe {
            Some(_) => self.positions_from(&self.crs()?, points),
            None => Ok(self.placed(points)),
        }
    }

    /// Of points in any CRS.
    pub fn positions_from(&self, crs: &Crs, points: &[Point]) -> Result<Vec<Position>> {
        let base = if self.is_flat() { self.crs()? } else { self.crs()?.geographic()? };
        if crs.text() == base.text() {
            return Ok(self.placed(points));
        }
        let (transformer, mut positions) = (crs.transformer_to(&base)?, Vec::with_capacity(points.len()));
        for some in points.chunks(1 << 16) {
            positions.extend(self.placed(&transformer.transform(some)?));
        }
        Ok(positions)
    }

    fn placed(&self, points: &[Point]) -> Vec<Position> {
        let on_map = |point: &Point| [point.x * self.metres_per_unit, point.y * self.metres_per_unit, 0.0];
        points.iter().map(|point| self.globe.map_or_else(|| on_map(point), |globe| globe.position(*point))).collect()
    }

    /// In metres. It is never less than the chord.
    #[inline]
    pub fn distance(&self, from: Position, to: Position) -> f64 {
        match &self.globe {
            Some(globe) => globe.arc(step(from, to)),
            None => chord(from, to),
        }
    }
}
