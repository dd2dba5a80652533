//! Making geometry from a table's columns.

use geowarrant_protocol::{Result, clip, err};

use super::angles::Angle;
use super::degrees;
use super::field::Field;
use crate::columns::Scalar;
use crate::geometry::Geometry;
use crate::table::Role;

#[derive(Clone)]
pub enum Places {
    Points {
        axes: [Field; 2],
        /// They are named as longitude and latitude, and no CRS was stated.
        assumes_wgs84: bool,
    },
    /// Longitude and latitude, each spread over several columns.
    Angles(Box<[Angle; 2]>),
    /// Well-known text or binary.
    Text(Field),
}

impl Places {
    /// The same columns of coordinates in a layer that has borrowed them.
    pub fn among<'a>(&self, borrowed: impl Fn(&Field) -> Option<&'a Field>) -> Option<Self> {
        let Self::Points { axes: [x, y], assumes_wgs84 } = self else { return None };
        Some(Self::Points { axes: [borrowed(x)?.clone(), borrowed(y)?.clone()], assumes_wgs84: *assumes_wgs84 })
    }

    /// Those that the geometry is made from.
    pub fn fields(&self) -> Vec<&Field> {
        match self {
            Self::Points { axes, .. } => axes.iter().collect(),
            Self::Angles(angles) => angles.iter().flat_map(Angle::fields).collect(),
            Self::Text(field) => vec![field],
        }
    }

    /// None where the cells are blank.
    pub fn geometry<'a>(
        &self,
        cell: &dyn Fn(&Field) -> Scalar<'a>,
        row: &dyn Fn() -> String,
    ) -> Result<Option<Geometry>> {
        let fault = |field: &Field, what: &str| {
            let value = clip(&cell(field).into_text().unwrap_or_default(), 60);
            err!("invalid_geometry", "In {}, {} is {value:?}, {what}.", row(), field.name)
        };
        let (axes, assumes_wgs84) = match self {
            Self::Points { axes, assumes_wgs84 } => (axes, *assumes_wgs84),
            Self::Angles(angles) => {
                let [x, y] =
                    [&angles[0], &angles[1]].map(|angle| angle.read(cell).map_err(|(field, what)| fault(field, what)));
                return Ok(x?.zip(y?).map(|(x, y)| Geometry::point(x, y)));
            }
            Self::Text(field) => {
                let parsed = match cell(field) {
                    Scalar::Bytes(wkb) => Some(Geometry::from_wkb(wkb)),
                    other => other.into_text().map(|text| Geometry::from_wkt(&text).ok()),
                };
                let misfit = || fault(field, "which is not well-known text or binary. Correct that cell");
                return parsed.map(|geometry| geometry.ok_or_else(misfit)).transpose();
            }
        };
        let read = |field: &Field, role: Role, range: std::ops::RangeInclusive<f64>| {
            let number = match cell(field) {
                Scalar::Null => return Ok(None),
                // NaN is how Parquet's writers often say that there is none.
                Scalar::Real(real) if real.is_nan() => return Ok(None),
                Scalar::Text(text) => degrees::parse(&text, role),
                other => other.as_real().filter(|real| real.is_finite()),
            };
            match number {
                None => Err(fault(
                    field,
                    "which is no number. Correct that cell, or name other columns with x_field and y_field",
                )),
                Some(number) if assumes_wgs84 && !range.contains(&number) => Err(fault(
                    field,
                    "which is out of range for degrees. Correct that cell; if the columns are swapped, rename them; if they are projected, pass src_crs",
                )),
                Some(number) => Ok(Some(number)),
            }
        };
        let (x, y) = (read(&axes[0], Role::Longitude, -180.0..=360.0)?, read(&axes[1], Role::Latitude, -90.0..=90.0)?);
        Ok(x.zip(y).map(|(x, y)| Geometry::point(x, y)))
    }
}
