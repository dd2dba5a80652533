//! What is known of the shift between two datums, in position and in height.

use crate::MissingOperation;
use crate::prelude::*;

/// The radii in metres of the spheres that stand for the Earth, from the polar one to the equatorial.
const EARTH_RADII: std::ops::RangeInclusive<f64> = 6_356_000.0..=6_378_138.0;

#[easy_ext::ext(CrsDatum)]
pub impl Crs {
    /// Whether it rests on a sphere, as MODIS's and weather models' grids do. They take longitudes and latitudes as they are.
    fn is_spherical(&self) -> bool {
        self.ellipsoid()
            .is_some_and(|shape| shape.semi_major - shape.semi_minor < 0.01 && EARTH_RADII.contains(&shape.semi_major))
    }

    /// Whether its longitudes and latitudes are within a few metres of WGS 84's without any shift.
    fn needs_no_shift(&self) -> bool {
        self.is_modern() || self.is_spherical()
    }

    /// The most accurate way to `target` at one of its own points that lacks a grid: for positions, or else for heights.
    fn best_missing(&self, target: &Self, point: Point, heights: bool) -> Result<Option<MissingOperation>> {
        let Ok(to_degrees) = self.transformer_to(&Self::wgs84()?) else { return Ok(None) };
        let (place, way) = (to_degrees.transform(&[point])?[0], self.transformer_to(target)?);
        Ok(place
            .is_somewhere()
            .then(|| way.best_missing(Point::new(wrap_longitude(place.x), place.y), heights))
            .flatten())
    }

    /// Likewise for positions, if it would do better than the way that is taken. It comes as a sentence too.
    fn better_with_grid(&self, target: &Self, point: Point) -> Result<Option<(MissingOperation, String)>> {
        if self.geographic()?.text() == target.geographic()?.text() {
            return Ok(None);
        }
        let used = self.transformer_to(target)?.operations(&[point])?.pop().flatten();
        let accuracy = used.filter(|used| !used.ballpark).and_then(|used| used.accuracy).unwrap_or(f64::INFINITY);
        let missing = if accuracy > 0.0 { self.best_missing(target, point, false)? } else { None };
        Ok(missing.filter(|missing| missing.accuracy.unwrap_or(f64::MAX) < accuracy).map(|missing| {
            let advice = missing.advice();
            (missing, advice)
        }))
    }

    /// For a transformation that no decision covers, at some of its own points.
    fn warn_of_unknown_shift(&self, target: &Self, points: &[Point]) -> Result<()> {
        let (from, to) = (self.geographic()?, target.geographic()?);
        let operations = self.transformer_to(target)?.operations(points)?;
        let unknown = points.iter().zip(operations).find(|(_, way)| way.as_ref().is_some_and(|way| way.ballpark));
        let Some((point, _)) =
            unknown.filter(|_| from.text() != to.text() && !(from.needs_no_shift() && to.needs_no_shift()))
        else {
            return Ok(());
        };
        let advice = self.better_with_grid(target, *point)?.map(|(_, advice)| format!(" {advice}")).unwrap_or_default();
        let (from, to) = (from.label(), to.label());
        let effect = "Positions may be off by tens to hundreds of metres";
        warning!(
            "ballpark_datum",
            "No shift from {from} to {to} is known there, so none was applied. {effect}.{advice}"
        );
        Ok(())
    }

    /// Why heights at one of its points cannot be converted, and how they could be.
    fn heights_not_convertible(&self, target: &Self, point: Point) -> Result<Error> {
        let [from, to] = [self, target].map(|crs| crs.height_reference().unwrap_or_default());
        let advice = self
            .best_missing(target, point, true)?
            .map_or("PROJ knows no way between them there.".to_owned(), |missing| missing.advice());
        let horizontal = clip(&target.horizontal()?.short_text(), 200);
        Ok(err!(
            "missing_grid",
            "Heights cannot be converted from {from} to {to}. {advice} To move only the positions, give {horizontal} as the CRS."
        ))
    }
}

#[easy_ext::ext]
impl MissingOperation {
    fn advice(&self) -> String {
        let accuracy =
            self.accuracy.map(|metres| format!(", which is accurate to {} m", rounded(metres))).unwrap_or_default();
        let (name, grids) = (clip(&self.name, 160), self.grids.join(" "));
        format!(
            "A grid is missing for \"{name}\"{accuracy}. The operator can install it with `geowarrant grids add {grids}`."
        )
    }
}
