//! Testing and cutting many geometries against one shape, and merging them into one.

mod line;

use geowarrant_protocol::sync::Pool;
use geowarrant_protocol::{Control, Result};

use super::prepared::Indexed;
use super::shape::{Geom, Shape, areas, dimension, gather, merge, pieces};
use super::{Geometries, Geometry};
use crate::geometry::shape::OrInvalid;

/// GEOS builds its indexes on first use, so each thread needs a copy of its own.
pub struct Region {
    /// Two-dimensional. One for each dimension, since GEOS cannot overlay a mixed collection.
    wkb: Vec<Vec<u8>>,
    copies: Pool<Vec<Indexed>>,
}

impl Region {
    pub fn of(geometries: &Geometries) -> Result<Self> {
        let mut by_dimension: [Vec<Shape>; 3] = Default::default();
        for geometry in geometries.0.iter().flatten() {
            for piece in pieces(geometry.with_axes(false, false).to_shape().or_invalid()?)? {
                by_dimension[dimension(&piece)?].push(piece);
            }
        }
        let merged = by_dimension
            .into_iter()
            .filter(|pieces| !pieces.is_empty())
            .map(|pieces| merge(pieces)?.to_wkb().or_invalid());
        Ok(Self { wkb: merged.collect::<Result<_>>()?, copies: Pool::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&[Indexed]) -> Result<T>) -> Result<T> {
        let index = |wkb: &Vec<u8>| Indexed::new(Shape::new_from_wkb(wkb).or_invalid()?);
        self.copies.lend(|| self.wkb.iter().map(index).collect(), |copies| work(copies))?
    }
}

impl Geometries {
    pub fn intersects(&self, region: &Region, control: &Control) -> Result<Vec<bool>> {
        self.in_parallel(control, |_, geometry| {
            let shape = geometry.to_shape().or_invalid()?;
            region.with(|parts| {
                parts.iter().try_fold(false, |found, part| Ok(found || part.index.intersects(&shape).or_invalid()?))
            })
        })
    }

    /// Only the region's highest dimension cuts.
    pub fn clip(&self, region: &Region, control: &Control) -> Result<Self> {
        let clip_one = |_, geometry: &Geometry| {
            let shape = geometry.to_shape().or_invalid()?;
            region.with(|parts| match parts.last() {
                Some(mask) if mask.index.covers(&shape).or_invalid()? => Ok(Some(geometry.clone())),
                Some(mask) if mask.index.intersects(&shape).or_invalid()? => {
                    Ok(Geometry::from_shape(&mask.cut(shape)?)?.map(|cut| cut.multi_like(geometry)))
                }
                _ => Ok(None),
            })
        };
        self.in_parallel(control, clip_one).map(Self)
    }

    pub fn union(&self, control: &Control) -> Result<Self> {
        let shapes = self.in_parallel(control, |_, geometry| Ok(Some(geometry.to_shape().or_invalid()?)))?;
        Ok([Geometry::from_shape(&merge(shapes.into_iter().flatten().collect())?)?].into_iter().collect())
    }
}

impl Indexed {
    /// Mere contact leaves a point or line of a lower dimension, which is not part of the answer.
    pub(super) fn cut(&self, shape: Shape) -> Result<Shape> {
        let mut kept = Vec::new();
        for piece in pieces(shape)? {
            if self.index.covers(&piece).or_invalid()? {
                kept.push(piece);
            } else if dimension(&piece)? == 1 {
                kept.extend(self.cut_line(&piece)?);
            } else if self.index.intersects(&piece).or_invalid()? {
                kept.extend(areas(piece.intersection(&self.shape).or_invalid()?)?);
            }
        }
        gather(kept)
    }
}
