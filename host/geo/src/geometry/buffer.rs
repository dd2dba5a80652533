//! Buffers, in the plane or on the ground.
//!
//! On the ground, a shape so small that the CRS has one scale all over it is buffered under that scale. Any other is buffered on an azimuthal equidistant map about one of its own vertices. A large one has its
//! outline cut into short runs, each buffered on such a map, which are then added to the shape or taken from it.

use geowarrant_protocol::{Control, Result, bail, bail_argument};

use super::ground::Scale;
use super::seam::Seam;
use super::shape::{Geom, OrInvalid, Part, Shape, gather, merge, pieces};
use super::validity::valid;
use super::{Geometries, Geometry, Ground};
use crate::{Bounds, Point};

/// Within this many metres of its centre, the map's distances are off by less than 0.04%.
const REACH: f64 = 200_000.0;
/// Scales that differ by less count as one.
const EVEN_SCALE: f64 = 3e-4;
/// Then a buffer of one run cannot hold both poles.
const MAX_DISTANCE: f64 = 5_000_000.0;
/// In any unit. GEOS crashes where the squares of coordinates overflow.
const MAX_PLANAR_DISTANCE: f64 = 1e15;

impl Geometries {
    pub fn buffer(&self, distance: f64, segments: u32, ground: Option<&Ground>, control: &Control) -> Result<Self> {
        if !(0.0..=MAX_PLANAR_DISTANCE).contains(&distance.abs()) || !(1..=256).contains(&segments) {
            bail_argument!(
                "A buffer needs a distance of at most {MAX_PLANAR_DISTANCE:e}, and 1 to 256 segments. Correct them."
            );
        }
        if ground.is_some() && distance.abs() > MAX_DISTANCE {
            bail!(
                "limit_exceeded",
                "A buffer on the ground can be at most {} km wide. Check distance and unit.",
                MAX_DISTANCE / 1000.0
            );
        }
        let buffer_one = |_, geometry: &Geometry| {
            let (shape, segments) = (geometry.to_shape().or_invalid()?, segments as i32);
            let buffered = match (ground, geometry.bounds()) {
                (Some(ground), Some(bounds)) => {
                    let tolerance = (distance.abs() / 2000.0).max(0.005);
                    OnGround { ground, seam: Seam::new(ground, bounds)?, distance, segments, tolerance, control }
                        .buffer(shape, bounds)?
                }
                _ => shape.buffer(distance, segments).or_invalid()?,
            };
            Geometry::from_shape(&buffered)
        };
        self.in_parallel(control, buffer_one).map(Self)
    }
}

struct OnGround<'a> {
    ground: &'a Ground,
    seam: Seam<'a>,
    distance: f64,
    segments: i32,
    /// How far, in metres, an edge may stray between two vertices.
    tolerance: f64,
    control: &'a Control,
}

impl OnGround<'_> {
    fn buffer(&self, shape: Shape, bounds: Bounds) -> Result<Shape> {
        let centre = [(bounds[0] + bounds[2]) / 2.0, (bounds[1] + bounds[3]) / 2.0];
        let Some(scale) = self.even_scale(centre, bounds) else { return self.on_local_maps(shape) };
        let each = |shape: Shape, change: &dyn Fn(Point) -> Point| {
            let moved = |part: &Part| part.map(|path| Ok(path.iter().copied().map(change).collect()))?.to_shape();
            gather(Part::all_of(shape)?.iter().map(moved).collect::<Result<_>>()?)
        };
        let buffered =
            each(shape, &|point| scale.step(centre, point))?.buffer(self.distance, self.segments).or_invalid()?;
        each(buffered, &|step| scale.after(centre, step))
    }

    /// The scale at `centre`, if it holds as far as the buffer reaches, and the map's edge lies beyond that.
    fn even_scale(&self, centre: Point, [west, south, east, north]: Bounds) -> Option<Scale> {
        let (scale, reach) = (self.ground.scale_at(centre).ok()?, self.distance.max(0.0));
        let [along, across] = [[reach, 0.0], [0.0, reach]].map(|step| scale.after([0.0; 2], step));
        let [dx, dy] = [0, 1].map(|axis| along[axis].hypot(across[axis]));
        let corners =
            [[west - dx, south - dy], [east + dx, south - dy], [east + dx, north + dy], [west - dx, north + dy]];
        let is_even =
            |corner: &Point| self.ground.scale_at(*corner).is_ok_and(|there| scale.difference(there) < EVEN_SCALE);
        let places = corners.iter().all(is_even).then(|| self.ground.places(&corners).ok())??;
        (self.ground.span(places[0], places[2]) < REACH && self.seam.is_clear_of(&places)).then_some(scale)
    }

    fn on_local_maps(&self, shape: Shape) -> Result<Shape> {
        let ground = self.ground;
        let trace =
            |path: &[Point]| ground.trace(path, ground.metres_per_unit, self.tolerance, |points| ground.places(points));
        let mut parts = Part::all_of(shape)?;
        parts.retain(|part| part.is_polygon || self.distance > 0.0);
        let traced = parts.iter().map(|part| part.map(trace)).collect::<Result<Vec<_>>>()?;
        let paths = || traced.iter().flat_map(|part| &part.paths);
        let Some(centre) = paths().next().map(|path| path[0]) else { return gather(Vec::new()) };
        if paths().flatten().all(|place| ground.span(centre, *place) < REACH && !self.seam.holds(*place)) {
            return valid(gather(self.about(centre, &traced)?)?);
        }

        let mut margins = Vec::new();
        for run in self.seam.true_edges(&traced).iter().flat_map(|path| self.runs(path)) {
            self.control.check()?;
            margins.push(valid(gather(self.about_outline(run)?)?)?);
        }
        let polygons = parts
            .iter()
            .filter(|part| part.is_polygon)
            .map(|part| valid(part.map(|ring| self.seam.align(ring))?.to_shape()?))
            .collect::<Result<Vec<_>>>()?;
        if self.distance > 0.0 {
            return merge(margins.into_iter().chain(polygons).collect());
        }
        let (inside, margin) = (merge(polygons)?, merge(margins)?);
        if margin.is_empty().or_invalid()? { Ok(inside) } else { Ok(inside.difference(&margin).or_invalid()?) }
    }

    /// Stretches of a path that each stay within reach of their first place.
    fn runs<'p>(&self, path: &'p [Point]) -> Vec<&'p [Point]> {
        let (mut runs, mut start) = (Vec::new(), 0);
        for end in 0..path.len() {
            if end + 1 == path.len() || self.ground.span(path[start], path[end]) > REACH {
                runs.push(&path[start..=end]);
                start = end;
            }
        }
        runs
    }

    fn about_outline(&self, run: &[Point]) -> Result<Vec<Shape>> {
        let both_sides = Self { distance: self.distance.abs(), ..*self };
        both_sides.about(run[0], &[Part::line(run.to_vec())])
    }

    /// Buffers places near `centre`, and gives polygons in the CRS.
    fn about(&self, centre: Point, parts: &[Part]) -> Result<Vec<Shape>> {
        let ground = self.ground;
        let flatten = |path: &[Point]| Ok(path.iter().map(|place| ground.flatten(centre, *place)).collect());
        let unflatten = |path: &[Point]| Ok(path.iter().map(|point| ground.unflatten(centre, *point)).collect());
        let flat = parts.iter().map(|part| part.map(flatten)?.to_shape()).collect::<Result<Vec<_>>>()?;
        let mut polygons = Vec::new();
        for part in Part::all_of(valid(gather(flat)?)?.buffer(self.distance, self.segments).or_invalid()?)? {
            let places = part.map(|ring| ground.trace(ring, 1.0, self.tolerance, unflatten))?;
            polygons.extend(pieces(self.seam.draw(&places, centre)?)?);
        }
        Ok(polygons)
    }
}
