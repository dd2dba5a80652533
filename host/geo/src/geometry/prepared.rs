//! One valid geometry, made ready to be tested and cut against others.

use std::str::FromStr;

use geos::{GeometryTypes, PreparedGeometry};
use geowarrant_common::GeometryType;
use geowarrant_protocol::{Error, Result, clip, err_argument};

use super::Geometry;
use super::shape::{Geom, OrInvalid, Shape, dimension, gather, merge, pieces};

/// Taking one with more vertices away by itself costs less than merging it with the rest first.
const LARGE_SHAPE: usize = 256;

/// GEOS builds the index on first use, so only one thread at a time may use it.
pub(super) struct Indexed {
    // Declared before `shape`, so that it goes first.
    pub index: PreparedGeometry<'static>,
    pub shape: Shape,
    dimension: usize,
}

impl Indexed {
    /// The shape has one dimension throughout.
    pub fn new(shape: Shape) -> Result<Self> {
        let dimension = match shape.geometry_type().or_invalid()? {
            GeometryTypes::Point | GeometryTypes::MultiPoint => 0,
            GeometryTypes::Polygon | GeometryTypes::MultiPolygon => 2,
            _ => 1,
        };
        // SAFETY: the index points at GEOS's heap copy of the shape, which does not move with it and is freed later.
        let index = unsafe {
            std::mem::transmute::<PreparedGeometry<'_>, PreparedGeometry<'static>>(
                shape.to_prepared_geom().or_invalid()?,
            )
        };
        Ok(Self { index, shape, dimension })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Predicate {
    Intersects,
    Within,
    Contains,
    Touches,
    Covers,
    CoveredBy,
    Crosses,
    Overlaps,
    Equals,
}

impl Predicate {
    pub const ALL: [(&str, Self); 9] = [
        ("intersects", Self::Intersects),
        ("within", Self::Within),
        ("contains", Self::Contains),
        ("touches", Self::Touches),
        ("covers", Self::Covers),
        ("coveredby", Self::CoveredBy),
        ("crosses", Self::Crosses),
        ("overlaps", Self::Overlaps),
        ("equals", Self::Equals),
    ];

    /// With its two sides exchanged.
    #[must_use]
    pub fn converse(self) -> Self {
        match self {
            Self::Within => Self::Contains,
            Self::Contains => Self::Within,
            Self::Covers => Self::CoveredBy,
            Self::CoveredBy => Self::Covers,
            mutual => mutual,
        }
    }
}

impl FromStr for Predicate {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|(known, _)| *known == name).map(|(_, predicate)| *predicate);
        found.ok_or_else(|| err_argument!("{:?} is no spatial predicate.", clip(name, 40)))
    }
}

pub(super) struct Prepared {
    /// One for each dimension, the lowest first, since GEOS cannot relate or overlay a mixed collection.
    parts: Vec<Indexed>,
    pub vertices: usize,
}

impl Prepared {
    pub fn of(geometry: &Geometry) -> Result<Self> {
        let shape = geometry.to_shape().or_invalid()?;
        let vertices = shape.get_num_coordinates().or_invalid()?;
        if geometry.flat_type() <= GeometryType::MultiPolygon {
            return Ok(Self { parts: vec![Indexed::new(shape)?], vertices });
        }
        let mut by_dimension: [Vec<Shape>; 3] = Default::default();
        for piece in pieces(shape)? {
            by_dimension[dimension(&piece)?].push(piece);
        }
        // The polygons of a collection may overlap.
        let whole = |pieces: Vec<Shape>| {
            Indexed::new(if dimension(&pieces[0])? == 2 { merge(pieces)? } else { gather(pieces)? })
        };
        let parts = by_dimension.into_iter().filter(|pieces| !pieces.is_empty()).map(whole);
        Ok(Self { parts: parts.collect::<Result<_>>()?, vertices })
    }

    pub fn relates(&self, predicate: Predicate, other: &Self) -> Result<bool> {
        let (large, small) = if self.vertices >= other.vertices { (self, other) } else { (other, self) };
        let some = |test: fn(&Indexed, &Shape) -> geos::GResult<bool>| large.any(small, test);
        Ok(match predicate {
            Predicate::Within => other.relates(Predicate::Contains, self)?,
            Predicate::CoveredBy => other.covers(self)?,
            Predicate::Covers => self.covers(other)?,
            Predicate::Equals => self.covers(other)? && other.covers(self)?,
            Predicate::Contains => {
                self.any(other, |own, shape| own.index.contains(shape))?
                    && (other.parts.len() == 1 || self.covers(other)?)
            }
            Predicate::Intersects => some(|own, shape| own.index.intersects(shape))?,
            Predicate::Crosses => some(|own, shape| own.index.crosses(shape))?,
            Predicate::Overlaps => some(|own, shape| own.index.overlaps(shape))?,
            Predicate::Touches => {
                some(|own, shape| own.index.intersects(shape))?
                    && !some(|own, shape| Ok(own.index.intersects(shape)? && !own.index.touches(shape)?))?
            }
        })
    }

    fn any(&self, other: &Self, test: impl Fn(&Indexed, &Shape) -> geos::GResult<bool>) -> Result<bool> {
        let mut pairs = self.parts.iter().flat_map(|own| other.parts.iter().map(move |part| (own, &part.shape)));
        pairs.try_fold(false, |found, (own, shape)| Ok(found || test(own, shape).or_invalid()?))
    }

    fn covers(&self, other: &Self) -> Result<bool> {
        let covers = |part: &Indexed| {
            self.parts
                .iter()
                .try_fold(false, |found, own| Result::<_>::Ok(found || own.index.covers(&part.shape).or_invalid()?))
        };
        other.parts.iter().try_fold(!other.parts.is_empty(), |all, part| Ok(all && covers(part)?))
    }

    /// Without the points and lines of mere contact, unless `with_contacts`.
    pub fn intersection(&self, other: &Self, with_contacts: bool) -> Result<Option<Geometry>> {
        let mut kept = Vec::new();
        for (own, other_part) in self.parts.iter().flat_map(|own| other.parts.iter().map(move |part| (own, part))) {
            let [low, high] = if own.dimension <= other_part.dimension { [own, other_part] } else { [other_part, own] };
            if (low.dimension, high.dimension, with_contacts) == (1, 2, false) {
                kept.extend(pieces(high.cut(Geom::clone(&low.shape).or_invalid()?)?)?);
            } else if high.dimension == 2 && high.index.contains_properly(&low.shape).or_invalid()? {
                kept.extend(pieces(Geom::clone(&low.shape).or_invalid()?)?);
            } else {
                let shared = pieces(own.shape.intersection(&other_part.shape).or_invalid()?)?.into_iter();
                kept.extend(
                    shared.filter(|piece| with_contacts || dimension(piece).is_ok_and(|found| found == low.dimension)),
                );
            }
        }
        Geometry::from_shape(&gather(kept)?)
    }

    /// Only shapes of its own dimension or a higher one take anything from a part.
    pub fn without(&self, others: &[&Self]) -> Result<Option<Geometry>> {
        let mut kept = Vec::new();
        for own in &self.parts {
            let (mut rest, mut small) = (Geom::clone(&own.shape).or_invalid()?, [(); 3].map(|()| Vec::new()));
            for (other, part) in others.iter().flat_map(|other| other.parts.iter().map(move |part| (other, part))) {
                if part.dimension < own.dimension || rest.is_empty().or_invalid()? {
                    continue;
                } else if part.dimension == 2
                    && other.vertices >= self.vertices
                    && part.index.contains_properly(&own.shape).or_invalid()?
                {
                    rest = gather(Vec::new())?;
                } else if others.len() == 1 || other.vertices > LARGE_SHAPE.max(self.vertices) {
                    rest = rest.difference(&part.shape).or_invalid()?;
                } else {
                    small[part.dimension].push(Geom::clone(&part.shape).or_invalid()?);
                }
            }
            for shapes in small {
                if !shapes.is_empty() && !rest.is_empty().or_invalid()? {
                    rest = rest.difference(&merge(shapes)?).or_invalid()?;
                }
            }
            kept.extend(
                pieces(rest)?.into_iter().filter(|piece| dimension(piece).is_ok_and(|found| found == own.dimension)),
            );
        }
        Geometry::from_shape(&gather(kept)?)
    }
}
