//! How a CRS stretches the ground under the data: Tissot's indicatrix, by finite differences (Snyder 1987, chapter 4).
//!
//! A geographic CRS is measured as the plain grid that software treats it as, true along the equator.

use crate::ground::{length, stretches};
use crate::prelude::*;

/// In radians: about 6 m.
const STEP: f64 = 1e-6;
/// In radians. Longitude has no length at a pole.
const HIGHEST_LATITUDE: f64 = 1.569;

/// Each range is of map size over true size.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Distortion {
    pub area: (f64, f64),
    pub scale: (f64, f64),
    /// The most that a circle is longer than wide, less one.
    pub shape_error: f64,
}

impl Distortion {
    /// None if the target can show none of the data.
    pub fn measure(survey: &Survey, target: &Crs) -> Result<Option<Self>> {
        let places = survey.crs.transformer_to(&target.geographic()?)?.transform(&survey.native())?;
        Ok(Self::at(&places, target)?.into_iter().flatten().reduce(Self::union))
    }

    /// At each of these longitudes and latitudes on the target's own datum, if it can show the place.
    pub fn at(places: &[Point], target: &Crs) -> Result<Vec<Option<Self>>> {
        let base = target.geographic()?;
        let Some(globe) = Globe::of(&base) else { return Ok(vec![None; places.len()]) };
        let (step, highest) = (STEP / globe.radians, HIGHEST_LATITUDE / globe.radians);
        // Stepping towards the middle of the map keeps clear of the antimeridian and the poles.
        let stencil = |place: Point| {
            let place = Point::new(place.x, place.y.clamp(-highest, highest));
            [
                place,
                Point::new(place.x - step.copysign(place.x), place.y),
                Point::new(place.x, place.y - step.copysign(place.y)),
            ]
        };
        let ground: Vec<Point> = places.iter().copied().flat_map(stencil).collect();
        let map = base.transformer_to(target)?.transform(&ground)?;
        let radius = base.ellipsoid().map_or(1.0, |ellipsoid| ellipsoid.semi_major);
        let metres = target.unit().factor * if target.is_geographic() { radius } else { 1.0 };

        let at_place = |(ground, map): (&[Point], &[Point])| {
            let per_metre = |end: usize| {
                let factor = metres / length(globe.chord(ground[0], ground[end]));
                Point::new((map[end].x - map[0].x) * factor, (map[end].y - map[0].y) * factor)
            };
            let (most, least) = stretches(per_metre(1), per_metre(2));
            // Far more than any real stretch means a step over the map's edge.
            (most < 1e5 && least > 0.0).then_some(Self {
                area: (most * least, most * least),
                scale: (least, most),
                shape_error: most / least - 1.0,
            })
        };
        Ok(ground.chunks_exact(3).zip(map.chunks_exact(3)).map(at_place).collect())
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let span = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        Self {
            area: span(self.area, other.area),
            scale: span(self.scale, other.scale),
            shape_error: self.shape_error.max(other.shape_error),
        }
    }

    /// The largest, as a fraction of the true area.
    pub fn area_error(&self) -> f64 {
        (1.0 - self.area.0).max(self.area.1 - 1.0)
    }

    /// The largest, as a fraction of the true distance.
    pub fn distance_error(&self) -> f64 {
        (1.0 - self.scale.0).max(self.scale.1 - 1.0)
    }

    pub(crate) fn angle_error_degrees(&self) -> f64 {
        2.0 * (self.shape_error / (self.shape_error + 2.0)).asin().to_degrees()
    }

    /// The figures in words, for a finding.
    pub fn describe(&self, target: &Crs, dataset: &str) -> String {
        let signed = |ratio: f64| format!("{}{}", if ratio >= 1.000_005 { "+" } else { "" }, percent(ratio - 1.0));
        let range = |(low, high): (f64, f64)| {
            if signed(low) == signed(high) { signed(low) } else { format!("{} to {}", signed(low), signed(high)) }
        };
        let treated = if target.is_geographic() { ", taken as a flat grid," } else { "" };
        let name = target.label();
        format!(
            "Over {dataset}, {name}{treated} changes areas by {}, distances by {} and angles by up to {} degrees.",
            range(self.area),
            range(self.scale),
            rounded((self.angle_error_degrees() * 1e3).round() / 1e3)
        )
    }

    /// The `crs_datum` domain reads the three errors by name.
    pub fn evidence(&self) -> Value {
        json!({
            "area_ratio": [self.area.0, self.area.1],
            "distance_ratio": [self.scale.0, self.scale.1],
            "max_angle_error_degrees": self.angle_error_degrees(),
            "max_area_error": self.area_error(),
            "max_distance_error": self.distance_error(),
            "max_shape_error": self.shape_error,
        })
    }
}
