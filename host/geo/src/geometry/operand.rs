//! One geometry that many calls of SQL functions work on, with what is costly to derive from it.

use std::sync::{Arc, OnceLock};

use geowarrant_protocol::{Control, Result};

use super::prepared::{Predicate, Prepared};
use super::rings::Rings;
use super::size::Size;
use super::{Edges, Geometries, Geometry, Surface, Surroundings};
use crate::crs::Crs;

pub struct Operand {
    /// Repaired if need be. None where it is empty.
    pub valid: Option<Geometry>,
    pub was_repaired: bool,
    prepared: OnceLock<Result<Prepared>>,
    rings: OnceLock<Option<Rings>>,
    outline: OnceLock<Result<Surroundings>>,
}

impl Operand {
    pub fn of(geometry: Geometry) -> Result<Self> {
        let was_repaired = geometry.fault()?.is_some();
        let valid = if was_repaired { geometry.repaired(false)? } else { Some(geometry) };
        let valid = valid.filter(|valid| valid.bounds().is_some());
        Ok(Self { valid, was_repaired, prepared: OnceLock::new(), rings: OnceLock::new(), outline: OnceLock::new() })
    }

    pub fn vertices(&self) -> usize {
        self.valid.as_ref().map_or(0, |valid| valid.vertex_count() as usize)
    }

    fn prepared(&self) -> Result<Option<&Prepared>> {
        self.valid
            .as_ref()
            .map(|valid| self.prepared.get_or_init(|| Prepared::of(valid)).as_ref().map_err(Clone::clone))
            .transpose()
    }

    pub fn relates(&self, predicate: Predicate, other: &Self) -> Result<bool> {
        let by_rings = |point: &Self, predicate, polygon: &Self| {
            let point = point.valid.as_ref()?.as_point()?;
            Some(polygon.rings.get_or_init(|| Rings::of(polygon.valid.as_ref()?)).as_ref()?.relates(point, predicate))
        };
        if let Some(relates) = by_rings(self, predicate, other).or_else(|| by_rings(other, predicate.converse(), self))
        {
            return Ok(relates);
        }
        self.prepared()?.zip(other.prepared()?).map_or(Ok(false), |(own, other)| own.relates(predicate, other))
    }

    pub fn intersection(&self, other: &Self) -> Result<Option<Geometry>> {
        self.prepared()?.zip(other.prepared()?).map_or(Ok(None), |(own, other)| own.intersection(other, true))
    }

    pub fn without(&self, other: &Self) -> Result<Option<Geometry>> {
        let others = Vec::from_iter(other.prepared()?);
        self.prepared()?.map_or(Ok(None), |own| own.without(&others))
    }

    pub fn derive(&self, shape: &str, surface: Option<&Surface>) -> Result<Option<Geometry>> {
        self.valid.as_ref().map_or(Ok(None), |valid| valid.derive(shape, surface.and_then(Surface::ground)))
    }

    pub fn batch(&self) -> Geometries {
        Geometries(vec![self.valid.clone()])
    }

    /// In metres.
    pub fn size(&self, surface: &Surface, crs: Option<&Crs>) -> Result<Size> {
        // An envelope or an intersection may have got a long edge.
        let drawn = crs.map_or_else(|| Ok(self.batch()), |crs| self.batch().with_long_edges_drawn(crs))?;
        match (&drawn.0[0], surface) {
            (None, _) => Ok(Size::default()),
            (Some(valid), Surface::Ellipsoid(ground)) => ground.size(valid, Edges::Geodesic),
            (_, Surface::Flat(metres)) => {
                let (area, length) = self.batch().measures()[0];
                let [perimeter, length] = if area > 0.0 { [length * metres, 0.0] } else { [0.0, length * metres] };
                Ok(Size { area: area * metres * metres, perimeter, length })
            }
        }
    }

    pub fn buffer(&self, distance: f64, surface: &Surface, control: &Control) -> Result<Geometries> {
        let distance = if let Surface::Flat(metres) = surface { distance / metres } else { distance };
        self.batch().buffer(distance, 16, surface.ground(), control)
    }

    /// None where it is beyond `most` metres, or either is empty.
    pub fn distance(&self, other: &Self, most: f64, surface: &Arc<Surface>, control: &Control) -> Result<Option<f64>> {
        let (large, small) = if self.vertices() >= other.vertices() { (self, other) } else { (other, self) };
        let Some(small_geometry) = &small.valid else { return Ok(None) };
        if self.relates(Predicate::Intersects, other)? {
            return Ok(Some(0.0).filter(|_| most >= 0.0));
        }
        let outline = large.outline.get_or_init(|| Surroundings::of(&large.batch(), surface, surface.clone(), control));
        Ok(outline
            .as_ref()
            .map_err(Clone::clone)?
            .near(small_geometry, most, 1, control)?
            .first()
            .map(|(_, metres)| *metres))
    }
}
