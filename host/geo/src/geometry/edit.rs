//! Changes to one geometry that `vector_edit` and SQL share.

use geos::Precision;
use geowarrant_protocol::{Control, Result, bail_argument};
use sha2::{Digest, Sha256};

use super::ground::Scale;
use super::members::between;
use super::shape::{Geom, OrInvalid, Part, dimension, gather, merge, pieces};
use super::wkb::Vertex;
use super::{Geometries, Geometry, MAX_VERTICES, Surface, too_many_vertices};
use crate::Point;

impl Geometries {
    /// `change` gives none for a geometry of which nothing is left.
    pub fn edited(
        &self,
        control: &Control,
        change: impl Fn(&Geometry) -> Result<Option<Geometry>> + Sync,
    ) -> Result<Self> {
        self.in_parallel(control, |_, geometry| change(geometry)).map(Self)
    }

    /// Equal for shapes with the same vertices, wherever their rings start and whichever way they run.
    pub fn digests(&self, control: &Control) -> Result<Vec<Option<[u8; 32]>>> {
        let digest = |_, geometry: &Geometry| {
            let is_plain = geometry.as_point().is_none() && !geometry.wkb_type().has_m && !geometry.has_arcs();
            let mut shape = is_plain.then(|| geometry.to_shape().ok()).flatten();
            let normal = shape
                .as_mut()
                .and_then(|shape| shape.normalize().ok().and_then(|()| Geometry::from_shape(shape).ok()?));
            let own = normal.as_ref().unwrap_or(geometry);
            Ok(Some(Sha256::digest(own.to_multi().as_ref().unwrap_or(own).wkb()).into()))
        };
        self.in_parallel(control, digest)
    }
}

impl Surface {
    /// How a small step from a point is measured in metres.
    pub(super) fn scale_at(&self, point: Point) -> Result<Scale> {
        match self {
            Self::Ellipsoid(ground) => ground.scale_at(point),
            Self::Flat(metres) => Ok(Scale::even(*metres)),
        }
    }
}

impl Geometry {
    /// It must be valid, and stays so. None if it collapses.
    pub fn snapped_to_grid(&self, size: f64) -> Result<Option<Self>> {
        if !(size > 0.0 && size.is_finite()) {
            bail_argument!("The size of a grid must be above 0.");
        }
        let snapped =
            Self::from_shape(&self.to_shape().or_invalid()?.set_precision(size, Precision::ValidOutput).or_invalid()?)?;
        Ok(snapped.map(|own| own.measured_like(self).multi_like(self)))
    }

    /// By Douglas and Peucker's method, without coming to cross itself. No part moves by more than so many metres.
    pub fn simplified(&self, tolerance: f64, surface: &Surface) -> Result<Self> {
        let Some([west, south, east, north]) = self.bounds() else { return Ok(self.clone()) };
        let places = [[west, south], [east, north], [west, 0f64.clamp(south, north)], [east, south]];
        let longest = places
            .into_iter()
            .try_fold(0.0, |most, place| surface.scale_at(place).map(|own| own.longest().max(most)))?;
        let shape = self.to_shape().or_invalid()?.topology_preserve_simplify(tolerance / longest).or_invalid()?;
        Ok(Self::from_shape(&shape)?.map_or_else(|| self.clone(), |own| own.measured_like(self).multi_like(self)))
    }

    /// Cuts it along `x`, and moves by `shift` what lies east of that if `shift` is negative, or else west. It must be valid.
    pub fn wrapped(&self, x: f64, shift: f64) -> Result<Self> {
        let strays =
            |[west, _, east, _]: &crate::Bounds| if shift < 0.0 { *east > x } else { shift > 0.0 && *west < x };
        let Some([west, south, east, north]) = self.bounds().filter(strays) else { return Ok(self.clone()) };
        let (far, low, high) =
            (if shift < 0.0 { west.min(x) - 1.0 } else { east.max(x) + 1.0 }, south - 1.0, north + 1.0);
        let staying = Part::polygon(vec![[far, low], [x, low], [x, high], [far, high], [far, low]]).to_shape()?;
        let mut parts = Vec::new();
        for piece in pieces(self.to_shape().or_invalid()?)? {
            let kept = pieces(piece.intersection(&staying).or_invalid()?)?;
            parts.extend(kept.into_iter().filter(|part| dimension(part).ok() == dimension(&piece).ok()));
            let Some(beyond) = Self::from_shape(&piece.difference(&staying).or_invalid()?)? else { continue };
            let mut paths = beyond.paths();
            paths.iter_mut().flat_map(|path| &mut path.vertices).for_each(|vertex| vertex[0] += shift);
            parts.extend(pieces(beyond.with_paths(&paths).to_shape().or_invalid()?)?);
        }
        // Polygons that come to lie against each other would be invalid as members of one.
        let whole =
            if parts.iter().all(|part| matches!(dimension(part), Ok(2))) { merge(parts)? } else { gather(parts)? };
        Ok(Self::from_shape(&whole)?.map_or_else(|| self.clone(), |own| own.multi_like(self)))
    }

    /// With vertices evenly along each edge, which keeps its course, so that no piece is longer than so many metres.
    pub fn densified(&self, longest: f64, surface: &Surface) -> Result<Self> {
        if longest.is_nan() || longest <= 0.0 {
            bail_argument!("The longest piece must be above 0.");
        }
        let straight = self.straightened().unwrap_or_else(|| self.clone());
        let (mut paths, mut total) = (straight.paths(), 0.0);
        for path in paths.iter_mut().filter(|path| path.vertices.len() > 1) {
            let mut dense = vec![path.vertices[0]];
            for &[from, to] in path.vertices.array_windows() {
                // From one end, so that a neighbour's edge gets the very same vertices.
                let ([first, last], flat) =
                    (if from[..2] < to[..2] { [from, to] } else { [to, from] }, |own: Vertex| [own[0], own[1]]);
                // The pieces are equal on the map, so the one where a unit covers most ground is the longest.
                let length_at = |share: f64| {
                    surface.scale_at(flat(between(first, last, share))).map(|scale| scale.step(flat(first), flat(last)))
                };
                let lengths = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| length_at(share).map(|[x, y]| x.hypot(y)));
                let count = (lengths.into_iter().try_fold(0.0, |most, own| own.map(|own| own.max(most)))? / longest
                    - 1e-9)
                    .ceil()
                    .max(1.0);
                total += count;
                if total > MAX_VERTICES as f64 {
                    return Err(too_many_vertices());
                }
                let share =
                    |step: u32| if first == from { f64::from(step) / count } else { (count - f64::from(step)) / count };
                dense.extend((1..count as u32).map(|step| between(first, last, share(step))).chain([to]));
            }
            path.vertices = dense;
        }
        Ok(straight.with_paths(&paths))
    }
}
