//! Areas and lengths on the ellipsoid. Geodesic polygons are Karney's (2013, J. Geodesy 87), as in pyproj and PostGIS.

use geographiclib_rs::{PolygonArea, Winding};
use geowarrant_protocol::{Control, Result};

use super::members::between;
use super::wkb::Vertex;
use super::{Geometries, Geometry, Ground};
use crate::Point;

/// Up to this many metres across, the scale at a ring's centroid gives its area to a hundred-millionth.
const SMALL_RING: f64 = 1000.0;

/// How an edge runs between its vertices.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edges {
    Geodesic,
    /// In the CRS. The pieces of an overlay add up to their whole only so.
    Straight,
}

impl Geometries {
    /// For edges that are geodesics: with the vertices that keep them so once they are read as straight.
    pub(crate) fn along_geodesics(&self, ground: &Ground) -> Self {
        /// In metres. Such a piece strays by about a metre in middle latitudes.
        const LONGEST: f64 = 5000.0;
        let steps = |&[from, to]: &[Vertex; 2]| {
            let (start, [east, north]) = ([from[0], from[1]], ground.flatten([from[0], from[1]], [to[0], to[1]]));
            let count = (east.hypot(north) / LONGEST).ceil() as u32;
            let at = move |step: u32| {
                let share = f64::from(step) / f64::from(count);
                let ([x, y], [.., z, m]) =
                    (ground.unflatten(start, [east * share, north * share]), between(from, to, share));
                [x, y, z, m]
            };
            (1..count).map(at).chain([to])
        };
        let follow = |geometry: &Geometry| {
            let mut paths = geometry.paths();
            for path in &mut paths {
                path.vertices = path
                    .vertices
                    .first()
                    .copied()
                    .into_iter()
                    .chain(path.vertices.array_windows().flat_map(steps))
                    .collect();
            }
            Some(geometry.with_paths(&paths))
        };
        Self(self.each(follow))
    }

    /// Area and length.
    pub fn ground_measures(&self, ground: &Ground, edges: Edges, control: &Control) -> Result<Vec<(f64, f64)>> {
        self.in_parallel(control, |_, geometry| {
            let Size { area, perimeter, length } = ground.size(geometry, edges)?;
            Ok((area, perimeter + length))
        })
    }
}

#[derive(Default)]
pub struct Size {
    pub area: f64,
    pub perimeter: f64,
    /// Of lines.
    pub length: f64,
}

impl Ground {
    pub(super) fn size(&self, geometry: &Geometry, edges: Edges) -> Result<Size> {
        // A geodesic takes the short way by itself, and the cut is no part of the outline.
        let geometry = geometry.uncut.as_deref().filter(|_| edges == Edges::Geodesic).unwrap_or(geometry);
        let mut size = Size::default();
        for (path, fill) in geometry.outline().into_iter().filter(|(path, _)| path.len() > 1) {
            if fill == 0 {
                size.length += self.length(&self.course(&path, edges)?);
                continue;
            }
            let (area, perimeter) = self.ring(&path, edges)?;
            (size.area, size.perimeter) = (size.area + f64::from(fill) * area, size.perimeter + perimeter);
        }
        Ok(Size { area: size.area.max(0.0), ..size })
    }

    fn length(&self, places: &[Point]) -> f64 {
        places.windows(2).map(|ends| self.distance(ends[0], ends[1])).sum()
    }

    /// The places between which a path is geodesic. An edge round half or all of the world has no one geodesic, and keeps to its parallel.
    fn course(&self, path: &[Point], edges: Edges) -> Result<Vec<Point>> {
        if edges == Edges::Straight {
            return self.follow(path);
        }
        let places = self.places(path)?;
        let mut course = vec![places[0]];
        for (ends, points) in places.windows(2).zip(path.windows(2)) {
            let is_undefined = [180.0, 360.0].iter().any(|turn| ((ends[1][0] - ends[0][0]).abs() - turn).abs() < 1e-3);
            course.extend(if is_undefined { self.follow(points)?.split_off(1) } else { vec![ends[1]] });
        }
        Ok(course)
    }

    /// Area and perimeter.
    fn ring(&self, ring: &[Point], edges: Edges) -> Result<(f64, f64)> {
        let (flat_area, centroid) = area_and_centroid(ring);
        let is_near = |point: &Point| {
            (0..2).all(|axis| (point[axis] - centroid[axis]).abs() * self.metres_per_unit < SMALL_RING / 2.0)
        };
        if edges == Edges::Straight && !self.is_geographic() && ring.iter().all(is_near) {
            let scale = self.scale_at(centroid)?;
            let steps = ring.windows(2).map(|ends| scale.step(ends[0], ends[1]));
            return Ok((flat_area.abs() * scale.area(), steps.map(|[x, y]| (x * x + y * y).sqrt()).sum()));
        }
        let course = self.course(ring, edges)?;
        if edges == Edges::Straight && self.is_geographic() {
            return Ok((self.swept_area(&course), self.length(&course)));
        }
        let mut polygon = PolygonArea::new(&self.geodesic, Winding::CounterClockwise);
        course.iter().for_each(|[longitude, latitude]| polygon.add_point(*latitude, *longitude));
        let (perimeter, area, _) = polygon.compute(true);
        // A ring bounds two parts of the Earth. The smaller is meant, unless the map plainly shows the other.
        let whole = 2.0 * std::f64::consts::TAU * self.zone(90.0);
        let leaps = self.is_geographic() && course.windows(2).any(|ends| (ends[1][0] - ends[0][0]).abs() > 180.0);
        let is_larger =
            !leaps && flat_area.abs() * self.metres_per_unit.powi(2) > whole / 4.0 && area * flat_area <= 0.0;
        Ok((if is_larger { whole - area.abs() } else { area.abs() }, perimeter))
    }

    /// The area between the equator and a parallel, for each radian of longitude (Snyder 1987, equation 3-12).
    fn zone(&self, latitude: f64) -> f64 {
        let ((major, minor), sin) = (self.semi_axes, latitude.to_radians().sin());
        let e = (1.0 - (minor / major).powi(2)).sqrt();
        minor * minor / 2.0 * if e < 1e-9 { 2.0 * sin } else { sin / (1.0 - (e * sin).powi(2)) + (e * sin).atanh() / e }
    }

    /// Within short edges that are straight in longitude and latitude, by Simpson's rule.
    fn swept_area(&self, ring: &[Point]) -> f64 {
        let base = self.zone(ring[0][1]);
        let swept = |ends: &[Point]| {
            let [from, middle, to] =
                [ends[0][1], (ends[0][1] + ends[1][1]) / 2.0, ends[1][1]].map(|at| self.zone(at) - base);
            (from + 4.0 * middle + to) / 6.0 * (ends[1][0] - ends[0][0]).to_radians()
        };
        ring.windows(2).map(swept).sum::<f64>().abs()
    }
}

/// In the plane. The area is positive anticlockwise, and a ring without any has no centroid.
fn area_and_centroid(ring: &[Point]) -> (f64, Point) {
    let (origin, mut twice, mut moment) = (ring[0], 0.0, [0.0; 2]);
    for ends in ring.windows(2) {
        let [a, b] = [ends[0], ends[1]].map(|point| [point[0] - origin[0], point[1] - origin[1]]);
        let cross = a[0] * b[1] - a[1] * b[0];
        (twice, moment) = (twice + cross, [0, 1].map(|axis| moment[axis] + (a[axis] + b[axis]) * cross));
    }
    (twice / 2.0, [0, 1].map(|axis| origin[axis] + moment[axis] / (3.0 * twice)))
}
