//! Sizes and places on the ellipsoid, whatever CRS the data is in.

use crate::{Bounds, Crs, Point, Result, message};

/// The ellipsoid under a geographic CRS.
#[message]
#[derive(Clone, Copy)]
pub struct Globe {
    semi_major: f64,
    eccentricity_squared: f64,
    /// Per unit of longitude and latitude.
    pub radians: f64,
}

impl Globe {
    /// None unless the CRS is geographic.
    pub fn of(crs: &Crs) -> Option<Self> {
        let ellipsoid = crs.ellipsoid().filter(|_| crs.is_geographic())?;
        Some(Self::new(ellipsoid.semi_major, ellipsoid.semi_minor, crs.unit().factor))
    }

    fn new(semi_major: f64, semi_minor: f64, radians: f64) -> Self {
        Self { semi_major, eccentricity_squared: 1.0 - (semi_minor / semi_major).powi(2), radians }
    }

    /// The straight line between two nearby places, in metres along geocentric axes. Poles and the antimeridian are nothing special to it.
    pub fn chord(&self, from: Point, to: Point) -> [f64; 3] {
        let (from, to) = (self.position(from), self.position(to));
        [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
    }

    /// The way over the ground that a chord spans, in metres. It is the geodesic to 1 in 100,000 up to 3,000 km, and to 0.2% beyond.
    #[inline]
    pub fn arc(&self, [x, y, z]: [f64; 3]) -> f64 {
        // Stretched along its axis the ellipsoid is a sphere, on which the chord tells the angle.
        let squared = x * x + y * y + z * z;
        let stretch = z * z * (self.eccentricity_squared / (1.0 - self.eccentricity_squared));
        let sine_squared = (squared + stretch) * (0.25 / (self.semi_major * self.semi_major));
        if sine_squared < 1e-4 {
            return squared.sqrt() * (1.0 + sine_squared / 6.0);
        }
        let sine = sine_squared.sqrt().clamp(0.0, 1.0);
        squared.sqrt() * sine.asin() / sine
    }

    /// Unit vectors at a place, along geocentric axes.
    pub(crate) fn up_and_north(&self, place: Point) -> [[f64; 3]; 2] {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            ((place.x * self.radians).sin_cos(), (place.y * self.radians).sin_cos());
        [[cos_lat * cos_lon, cos_lat * sin_lon, sin_lat], [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat]]
    }

    /// In metres along geocentric axes.
    pub fn position(&self, place: Point) -> [f64; 3] {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            ((place.x * self.radians).sin_cos(), (place.y * self.radians).sin_cos());
        let normal = self.semi_major / (1.0 - self.eccentricity_squared * sin_lat * sin_lat).sqrt();
        [normal * cos_lat * cos_lon, normal * cos_lat * sin_lon, normal * (1.0 - self.eccentricity_squared) * sin_lat]
    }

    /// The exact area in m² between two parallels and two meridians `width` apart (Snyder 1987, equation 3-12).
    pub fn zone_area(&self, latitudes: [f64; 2], width: f64) -> f64 {
        let (e2, e) = (self.eccentricity_squared, self.eccentricity_squared.sqrt());
        let q = |latitude: f64| {
            let sin = (latitude * self.radians).clamp(-std::f64::consts::FRAC_PI_2, std::f64::consts::FRAC_PI_2).sin();
            if e < 1e-9 { 2.0 * sin } else { (1.0 - e2) * (sin / (1.0 - e2 * sin * sin) + (e * sin).atanh() / e) }
        };
        (self.semi_major.powi(2) * width * self.radians * (q(latitudes[1]) - q(latitudes[0])) / 2.0).abs()
    }
}

pub fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

pub fn cross(u: [f64; 3], v: [f64; 3]) -> [f64; 3] {
    [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]]
}

/// The largest and smallest factor by which the linear map with these columns stretches a length.
pub fn stretches(first: Point, second: Point) -> (f64, f64) {
    let (sum, difference) =
        ((first.x + second.y).hypot(first.y - second.x), (first.x - second.y).hypot(first.y + second.x));
    ((sum + difference) / 2.0, (sum - difference).abs() / 2.0)
}

/// Degrees into -180 to 180.
pub fn wrap_longitude(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 { degrees } else { (degrees + 180.0).rem_euclid(360.0) - 180.0 }
}

/// How many degrees of longitude some bounds span, across the antimeridian if need be.
pub fn degrees_across(area: &Bounds) -> f64 {
    if area.width() < 0.0 { area.width() + 360.0 } else { area.width() }
}

/// How far a place lies outside an area, in degrees of longitude or latitude.
pub fn degrees_outside(area: &Bounds, place: Point) -> f64 {
    let (width, east_of_start) = (degrees_across(area), (place.x - area.min_x).rem_euclid(360.0));
    let sideways = if east_of_start <= width { 0.0 } else { (east_of_start - width).min(360.0 - east_of_start) };
    sideways.max(area.min_y - place.y).max(place.y - area.max_y)
}

/// Of bounds in degrees.
pub fn middle(area: &Bounds) -> Point {
    Point::new(wrap_longitude(area.min_x + degrees_across(area) / 2.0), area.min_y + area.height() / 2.0)
}

/// The longitudes and latitudes that a rectangle covers, where `locate` takes its points to degrees.
/// West exceeds east across the antimeridian. None if no part of it is on the Earth.
pub fn geographic_bounds(
    rectangle: &Bounds,
    locate: impl Fn(&[Point]) -> Result<Vec<Point>>,
) -> Result<Option<Bounds>> {
    let mut ring = locate(&rectangle.outline(32))?;
    if !ring.iter().all(Point::is_somewhere) {
        return Ok(bounds_of_places(&locate(&on_the_earth(rectangle, &locate)?)?));
    }
    for index in 1..ring.len() {
        ring[index].x -= 360.0 * ((ring[index].x - ring[index - 1].x) / 360.0).round();
    }
    let Some(mut bounds) = Bounds::of(ring.iter().copied()) else { return Ok(None) };
    // A ring that does not come back to its own longitude has gone round a pole.
    if (ring[0].x - ring[ring.len() - 1].x).abs() > 180.0 {
        let centre = locate(&rectangle.lattice(2)[4..5])?[0];
        if centre.y > 0.0 { bounds.max_y = 90.0 } else { bounds.min_y = -90.0 }
    }
    let (west, east) = match (wrap_longitude(bounds.min_x), wrap_longitude(bounds.max_x)) {
        _ if bounds.width() > 360.0 - 1e-6 => (-180.0, 180.0),
        (west, east) if west < east + 1e-9 => (west, east),
        // An edge on the antimeridian does not cross it.
        (west, east) => {
            (if west > 180.0 - 1e-9 { -180.0 } else { west }, if east < -180.0 + 1e-9 { 180.0 } else { east })
        }
    };
    Ok(Some(Bounds::new(west, bounds.min_y.max(-90.0), east, bounds.max_y.min(90.0))))
}

/// Points spread over a rectangle that `locate` can place, with more along the edge of what it can, such as the limb of a full disc.
pub fn on_the_earth(rectangle: &Bounds, locate: impl Fn(&[Point]) -> Result<Vec<Point>>) -> Result<Vec<Point>> {
    const STEPS: usize = 64;
    let lattice = rectangle.lattice(STEPS as u32);
    let placed: Vec<bool> = locate(&lattice)?.iter().map(Point::is_somewhere).collect();
    let beside = (1..lattice.len()).filter(|index| index % (STEPS + 1) != 0).map(|index| (index - 1, index));
    let pairs = beside.chain((STEPS + 1..lattice.len()).map(|index| (index - STEPS - 1, index)));
    let on_then_off =
        |(a, b): (usize, usize)| if placed[a] { (lattice[a], lattice[b]) } else { (lattice[b], lattice[a]) };
    let mut crossings: Vec<(Point, Point)> = pairs.filter(|(a, b)| placed[*a] != placed[*b]).map(on_then_off).collect();
    for _ in 0..20 {
        let middles: Vec<Point> = crossings.iter().map(|(on, off)| on.towards(*off, 0.5)).collect();
        for ((on, off), (middle, place)) in crossings.iter_mut().zip(middles.iter().zip(locate(&middles)?)) {
            *(if place.is_somewhere() { on } else { off }) = *middle;
        }
    }
    let inside = lattice.iter().zip(&placed).filter(|(_, placed)| **placed).map(|(point, _)| *point);
    Ok(inside.chain(crossings.iter().map(|(on, _)| *on)).collect())
}

/// The narrowest bounds round scattered places in degrees. West exceeds east across the antimeridian.
pub fn bounds_of_places(places: &[Point]) -> Option<Bounds> {
    /// With no wider gap in longitude than this, the places go all the way round.
    const GLOBAL_GAP: f64 = 25.0;
    let plain = Bounds::of(places.iter().copied())?;
    let mut longitudes: Vec<f64> =
        places.iter().filter(|place| place.is_somewhere()).map(|place| wrap_longitude(place.x)).collect();
    longitudes.sort_by(f64::total_cmp);
    let (first, last) = (longitudes[0], longitudes[longitudes.len() - 1]);
    let gaps = longitudes.windows(2).map(|pair| (pair[1] - pair[0], pair[1], pair[0])).chain([(
        first + 360.0 - last,
        first,
        last,
    )]);
    let (gap, west, east) = gaps.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let (west, east) = if gap < GLOBAL_GAP { (-180.0, 180.0) } else { (west, east) };
    Some(Bounds::new(west, plain.min_y.max(-90.0), east, plain.max_y.min(90.0)))
}

/// Finds where `map` tears the segment between two points, as a map's edge does, by halving it.
/// Returns the images just either side of the tear, or none if the segment is merely stretched.
pub fn find_tear(
    mut from: Point,
    mut to: Point,
    map: impl Fn(&[Point]) -> Result<Vec<Point>>,
) -> Result<Option<(Point, Point)>> {
    let ends = map(&[from, to])?;
    let (mut near, mut far) = (ends[0], ends[1]);
    let whole = near.distance_to(far);
    for _ in 0..36 {
        let middle = from.towards(to, 0.5);
        let image = map(&[middle])?[0];
        if near.distance_to(image) > image.distance_to(far) {
            (to, far) = (middle, image);
        } else {
            (from, near) = (middle, image);
        }
        let gap = near.distance_to(far);
        if gap.is_nan() || gap <= whole / 4.0 {
            return Ok(None);
        }
    }
    Ok(Some((near, far)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wgs84() -> Globe {
        Globe::new(6_378_137.0, 6_356_752.314_245_179, 1f64.to_radians())
    }

    #[test]
    fn the_whole_ellipsoid_has_its_published_area() {
        assert!((wgs84().zone_area([-90.0, 90.0], 360.0) / 510_065_621.724e6 - 1.0).abs() < 1e-10);
    }

    #[test]
    fn a_chord_across_the_antimeridian_is_short() {
        let metres = length(wgs84().chord(Point::new(179.9995, 0.0), Point::new(-179.9995, 0.0)));
        assert!((metres - 111.319_49).abs() < 1e-4);
    }

    #[test]
    fn stretches_are_singular_values_with_or_without_a_flip() {
        assert_eq!(stretches(Point::new(0.0, 2.0), Point::new(-3.0, 0.0)), (3.0, 2.0));
        assert_eq!(stretches(Point::new(2.0, 0.0), Point::new(0.0, -3.0)), (3.0, 2.0));
    }

    #[test]
    fn bounds_cross_the_antimeridian_only_when_the_data_does() {
        let wrapped =
            |points: &[Point]| Ok(points.iter().map(|point| Point::new(wrap_longitude(point.x), point.y)).collect());
        let of =
            |west, east| geographic_bounds(&Bounds::new(west, 0.0, east, 10.0), wrapped).unwrap().unwrap().to_array();
        assert_eq!(of(170.0, 190.0), [170.0, 0.0, -170.0, 10.0]);
        assert_eq!(of(180.0, 200.0), [-180.0, 0.0, -160.0, 10.0]);
        assert_eq!(of(-1.0, 359.0), [-180.0, 0.0, 180.0, 10.0]);
        assert_eq!(of(-170.0, 170.0), [-170.0, 0.0, 170.0, 10.0]);
    }
}
