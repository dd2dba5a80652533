//! The ellipsoid under a CRS: where its coordinates lie, and how far apart.
//!
//! A *place* is a longitude and latitude in degrees on the CRS's own datum.

use std::collections::HashMap;

use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic};
use geowarrant_protocol::{Error, Result, err};

use super::{MAX_VERTICES, too_many_vertices};
use crate::Point;
use crate::crs::{Crs, Transformer};

pub(super) const EARTH_RADIUS: f64 = 6_371_000.0;
/// Scale changes by less than 0.1% over this many metres, short of a map's most stretched edges.
const SCALE_PATCH: f64 = 5000.0;

pub struct Ground {
    /// To places and back; none where the CRS is geographic.
    projection: Option<[Transformer; 2]>,
    degrees_per_unit: f64,
    /// What a unit of the CRS nominally spans.
    pub(super) metres_per_unit: f64,
    pub(super) central_meridian: f64,
    pub(super) geodesic: Geodesic,
    pub(super) semi_axes: (f64, f64),
    name: String,
}

/// Turns a small step in a CRS into one in metres, as an upper triangular matrix.
#[derive(Clone, Copy)]
pub struct Scale(pub [f64; 3]);

impl Scale {
    pub fn even(metres: f64) -> Self {
        Self([metres, 0.0, metres])
    }

    pub fn step(self, from: Point, to: Point) -> Point {
        let (Self([xx, xy, yy]), x, y) = (self, to[0] - from[0], to[1] - from[1]);
        [xx * x + xy * y, yy * y]
    }

    /// How many m² a square unit covers.
    pub fn area(self) -> f64 {
        self.0[0] * self.0[2]
    }

    /// The point that lies such a step in metres from `from`.
    pub fn after(self, from: Point, [east, north]: Point) -> Point {
        let Self([xx, xy, yy]) = self;
        [from[0] + (east - xy * north / yy) / xx, from[1] + north / yy]
    }

    /// The most metres that a unit spans, in any direction.
    pub fn longest(self) -> f64 {
        let Self([xx, xy, yy]) = self;
        ((xx + yy).hypot(xy) + (xx - yy).hypot(xy)) / 2.0
    }

    /// By what share of its length the two can disagree about a step, roughly.
    pub fn difference(self, other: Self) -> f64 {
        (0..3).map(|index| (self.0[index] - other.0[index]).abs()).fold(0.0, f64::max) / self.0[0].min(self.0[2])
    }
}

impl Ground {
    pub fn of(crs: &Crs) -> Result<Self> {
        Self::on_datum(crs, crs)
    }

    /// With places on the datum of another CRS.
    pub(super) fn on_datum(crs: &Crs, datum: &Crs) -> Result<Self> {
        let base = datum.geographic()?;
        let (major, minor) =
            base.semi_axes.ok_or_else(|| err!("unknown_crs", "{} has no ellipsoid. Leave out unit.", crs.name))?;
        let is_geographic = crs.kind == "geographic";
        let parameter = |word: &str| word.strip_prefix("+lon_0=")?.parse::<f64>().ok();
        let degrees = base.unit.1.to_degrees();
        Ok(Self {
            projection: if is_geographic && crs.geographic()? == base {
                None
            } else {
                Some([Transformer::new(crs, &base, None)?, Transformer::new(&base, crs, None)?])
            },
            // The factor is given to 15 digits, and 180 must stay 180.
            degrees_per_unit: if (degrees - 1.0).abs() < 1e-9 { 1.0 } else { degrees },
            metres_per_unit: crs.metres_per_unit(),
            central_meridian: crs
                .proj_string
                .iter()
                .flat_map(|text| text.split(' '))
                .find_map(parameter)
                .filter(|_| !is_geographic)
                .unwrap_or(0.0),
            geodesic: Geodesic::new(major, (major - minor) / major),
            semi_axes: (major, minor),
            name: crs.name.clone(),
        })
    }

    pub fn is_in_degrees(&self) -> bool {
        self.is_geographic() && self.degrees_per_unit == 1.0
    }

    pub(super) fn is_geographic(&self) -> bool {
        self.projection.is_none()
    }

    /// NaN where there is none.
    fn try_places(&self, points: &[Point]) -> Result<Vec<Point>> {
        let places = self.project(0, points)?.into_iter().map(|place| place.map(|angle| angle * self.degrees_per_unit));
        Ok(places
            .map(|[x, y]| if y.abs() < 90.001 && x.abs() < 721.0 { [x, y.clamp(-90.0, 90.0)] } else { [f64::NAN; 2] })
            .collect())
    }

    pub(super) fn places(&self, points: &[Point]) -> Result<Vec<Point>> {
        let places = self.try_places(points)?;
        match places.iter().zip(points).find(|(place, _)| place[0].is_nan()) {
            Some((_, point)) => Err(self.off_the_earth(*point)),
            None => Ok(places),
        }
    }

    /// NaN where the CRS cannot show the place.
    pub(super) fn coordinates(&self, places: &[Point]) -> Result<Vec<Point>> {
        let angles: Vec<Point> = places.iter().map(|place| place.map(|angle| angle / self.degrees_per_unit)).collect();
        self.project(1, &angles)
    }

    fn project(&self, direction: usize, points: &[Point]) -> Result<Vec<Point>> {
        let Some(projection) = &self.projection else { return Ok(points.to_vec()) };
        projection[direction].transform_all(points)
    }

    fn off_the_earth(&self, [x, y]: Point) -> Error {
        err!(
            "no_transformation",
            "({x}, {y}) is no place on the Earth in {}, so nothing can be measured from it. Correct the CRS with src_crs.",
            self.name
        )
    }

    pub(super) fn beyond_the_map(&self) -> Error {
        err!(
            "no_transformation",
            "The result reaches a place that {} cannot show, such as a pole. Reproject to EPSG:4326 first.",
            self.name
        )
    }

    /// Where `place` lies on the azimuthal equidistant map about `centre`, in metres.
    pub(super) fn flatten(&self, centre: Point, place: Point) -> Point {
        let (distance, azimuth, _, _): (f64, f64, f64, f64) =
            self.geodesic.inverse(centre[1], centre[0], place[1], place[0]);
        let (sin, cos) = azimuth.to_radians().sin_cos();
        [distance * sin, distance * cos]
    }

    pub(super) fn unflatten(&self, centre: Point, [east, north]: Point) -> Point {
        let (latitude, longitude): (f64, f64) =
            self.geodesic.direct(centre[1], centre[0], east.atan2(north).to_degrees(), east.hypot(north));
        [longitude, latitude]
    }

    /// In metres along geocentric axes.
    pub(super) fn position(&self, place: Point) -> [f64; 3] {
        let (major, minor) = self.semi_axes;
        let [(sin_lon, cos_lon), (sin_lat, cos_lat)] = place.map(|angle| angle.to_radians().sin_cos());
        let factor = 1.0 / (major * cos_lat).hypot(minor * sin_lat);
        let radius = factor * major * major * cos_lat;
        [radius * cos_lon, radius * sin_lon, factor * minor * minor * sin_lat]
    }

    /// Of a position on or just under the surface.
    pub(super) fn place_at(&self, [x, y, z]: [f64; 3]) -> Point {
        let (major, minor) = self.semi_axes;
        [y.atan2(x), z.atan2(x.hypot(y) * (minor / major).powi(2))].map(f64::to_degrees)
    }

    /// The straight line between two places.
    fn chord(&self, from: Point, to: Point) -> [f64; 3] {
        let [from, to] = [from, to].map(|place| self.position(place));
        [0, 1, 2].map(|axis| to[axis] - from[axis])
    }

    /// Along the geodesic. Up to 2 km, the arc over the chord is the same to a tenth of a micrometre.
    pub(super) fn distance(&self, from: Point, to: Point) -> f64 {
        match self.span(from, to) {
            chord if chord < 2000.0 => chord * (1.0 + (chord / self.semi_axes.0).powi(2) / 24.0),
            _ => self.geodesic.inverse(from[1], from[0], to[1], to[0]),
        }
    }

    /// The length and the first azimuth of the geodesic from each point to the next.
    pub fn geodesics(&self, points: &[Point]) -> Result<Vec<(f64, f64)>> {
        let leg = |ends: &[Point]| {
            let (metres, azimuth, _, _): (f64, f64, f64, f64) =
                self.geodesic.inverse(ends[0][1], ends[0][0], ends[1][1], ends[1][0]);
            (metres, azimuth.rem_euclid(360.0))
        };
        Ok(self.places(points)?.windows(2).map(leg).collect())
    }

    /// The places along a path in the CRS, close enough together to follow its straight edges to a millionth of its size.
    pub(super) fn follow(&self, path: &[Point]) -> Result<Vec<Point>> {
        let reach = path.iter().map(|point| (point[0] - path[0][0]).hypot(point[1] - path[0][1])).fold(0.0, f64::max);
        let tolerance = (reach * self.metres_per_unit * 1e-7).clamp(0.001, 0.5);
        self.trace(path, self.metres_per_unit, tolerance, |points| self.places(points))
    }

    pub(super) fn span(&self, from: Point, to: Point) -> f64 {
        let chord = self.chord(from, to);
        dot(chord, chord).sqrt()
    }

    pub fn scales(&self, points: &[Point]) -> Result<Vec<Scale>> {
        if self.is_geographic() {
            return points.iter().map(|point| self.scale_at(*point)).collect();
        }
        let mut known: HashMap<[i64; 2], Scale> = HashMap::new();
        let scale = |point: &Point| {
            let patch = point.map(|coordinate| (coordinate * self.metres_per_unit / SCALE_PATCH).floor() as i64);
            let scale = known.get(&patch).copied().map_or_else(|| self.scale_at(*point), Ok)?;
            known.insert(patch, scale);
            Ok(scale)
        };
        points.iter().map(scale).collect()
    }

    pub(super) fn scale_at(&self, [x, y]: Point) -> Result<Scale> {
        // Towards the middle of the map, where there is still ground.
        let [dx, dy] = [x, y].map(|coordinate| -coordinate.signum() / self.metres_per_unit);
        let places = self.try_places(&[[x, y], [x + dx, y], [x, y + dy]])?;
        let (along, across) =
            (self.chord(places[0], places[1]).map(|n| n / dx), self.chord(places[0], places[2]).map(|n| n / dy));
        if (dot(along, along) + dot(across, across)).is_nan() {
            return Err(self.off_the_earth([x, y]));
        }
        let xx = dot(along, along).sqrt();
        let xy = if xx > 0.0 { dot(along, across) / xx } else { 0.0 };
        Ok(Scale([xx, xy, (dot(across, across) - xy * xy).max(0.0).sqrt()]))
    }

    /// The places along a path whose segments are straight on some map, so close together that joining them
    /// with straight lines on another map strays by no more than `tolerance` metres.
    pub(super) fn trace(
        &self,
        path: &[Point],
        metres_per_unit: f64,
        tolerance: f64,
        locate: impl Fn(&[Point]) -> Result<Vec<Point>>,
    ) -> Result<Vec<Point>> {
        let (mut points, mut places) = (path.to_vec(), locate(path)?);
        // Each pass splits by at most 8, because the step shrinks towards a pole.
        for _ in 0..12 {
            let mut added = Vec::new();
            for index in 1..points.len() {
                let (from, to) = (points[index - 1], points[index]);
                // A segment right round the world begins and ends in one place.
                let on_the_map = (to[0] - from[0]).hypot(to[1] - from[1]) * metres_per_unit / 500_000.0;
                let on_the_ground = self.span(places[index - 1], places[index])
                    / step(places[index - 1][1].abs().max(places[index][1].abs()), tolerance);
                let count = on_the_map.max(on_the_ground).ceil().min(8.0);
                let between =
                    |part: u32| [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(part) / count);
                added.extend((1..count as u32).map(|part| (index, between(part))));
            }
            if added.is_empty() {
                break;
            }
            if points.len() + added.len() > MAX_VERTICES {
                return Err(too_many_vertices());
            }
            let found = locate(&added.iter().map(|(_, point)| *point).collect::<Vec<_>>())?;
            let (mut new, mut merged) = (added.into_iter().zip(found).peekable(), Vec::new());
            for (index, old) in points.into_iter().zip(places).enumerate() {
                merged.extend(
                    std::iter::from_fn(|| new.next_if(|((before, _), _)| *before == index))
                        .map(|((_, point), place)| (point, place)),
                );
                merged.push(old);
            }
            (points, places) = merged.into_iter().unzip();
        }
        Ok(places)
    }
}

/// An arc of radius r strays from a chord of length l by l² / 8r. A map's straight lines bend more tightly near a pole.
fn step(latitude: f64, tolerance: f64) -> f64 {
    let radius = (90.0 - latitude).to_radians().min(1.0) * EARTH_RADIUS / 2.0;
    (8.0 * tolerance * radius).sqrt().clamp(tolerance, 100_000.0)
}

pub(super) fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
