//! Columns as they cross to and from a plugin.

use geowarrant_geo::columns::{Column, Scalar};

use super::wit;

pub fn to_guest(column: &Column) -> wit::Column {
    let mut nulls = Vec::new();
    let (integers, reals) =
        (["bool", "int16", "int32", "int64"].contains(&column.dtype), column.dtype.starts_with("float"));
    // An integer beyond 64 bits is a text, and then so are the others.
    let fits = |value: Scalar| !matches!(value, Scalar::Text(_));
    let values = (0..).zip(column.scalars()).map(|(row, value)| {
        nulls.extend((value == Scalar::Null).then_some(row));
        value
    });
    let values = if integers && column.scalars().all(fits) {
        let whole =
            |value| if let Scalar::Integer(whole) = value { whole } else { (value == Scalar::Bool(true)).into() };
        wit::Values::Integers(values.map(whole).collect())
    } else if reals {
        wit::Values::Reals(values.map(|value| value.as_real().unwrap_or(0.0)).collect())
    } else {
        let mut all = String::new();
        let ends = values.map(|value| {
            all.push_str(&value.into_text().unwrap_or_default());
            all.len() as u32
        });
        let ends = ends.collect();
        wit::Values::Texts((all, ends))
    };
    wit::Column { values, nulls }
}

/// It ends early where a text's ends are out of order.
pub fn from_guest(column: &wit::Column) -> impl Iterator<Item = Scalar<'_>> {
    let mut nulls = column.nulls.iter().peekable();
    (0..).map_while(move |row: usize| {
        let value = match &column.values {
            wit::Values::Integers(all) => Scalar::Integer(*all.get(row)?),
            wit::Values::Reals(all) => Scalar::Real(*all.get(row)?),
            wit::Values::Texts((all, ends)) => {
                let start = row.checked_sub(1).map_or(0, |before| ends[before]);
                Scalar::Text(all.get(start as usize..*ends.get(row)? as usize)?.into())
            }
        };
        Some(nulls.next_if(|null| **null as usize == row).map_or(value, |_| Scalar::Null))
    })
}
