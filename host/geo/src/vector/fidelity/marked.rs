//! For drivers that cannot be told a field's type. They are given a copy in which each value is a marked text, which they
//! leave alone, and the layers are then made again in memory with the types that the values have.

use gdal::vector::LayerAccess;
use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::CheckedPath;
use serde_json::value::RawValue;

use super::property::Property;
use super::{Found, copy_of, layers};
use crate::columns::Scalar;
use crate::vector::feature::Feature;
use crate::vector::{Field, memory};

/// A quote and a text follow it, or else a JSON literal.
pub const MARK: char = '\u{e000}';

pub fn marked_json(value: &RawValue) -> serde_json::Value {
    match serde_json::from_str::<Option<String>>(value.get()) {
        Ok(text) => text.map(|text| format!("{MARK}\"{text}")).into(),
        Err(_) => format!("{MARK}{}", value.get()).into(),
    }
}

/// `declared` gives the type that the file states for a field, which holds if its values allow.
pub fn reopen(
    found: Found,
    path: &CheckedPath,
    copy: &str,
    declared: impl Fn(&str) -> Option<&'static str>,
) -> Result<Found> {
    let found = found.reopen_from(copy_of(path, &path.file_name(), copy.as_bytes())?)?;
    let dataset = memory::dataset()?;
    for (mut source, (name, fields)) in found.dataset.layers().zip(layers(&found.dataset)) {
        let text = |feature: &gdal::vector::Feature, field: &Field| {
            feature.field_as_string(field.index as usize).ok().flatten().filter(|_| field.dtype == "text")
        };
        let mut properties = Vec::from_iter(fields.iter().map(|_| None::<Property>));
        for feature in source.features() {
            for (field, property) in fields.iter().zip(&mut properties) {
                if let Some(raw) = text(&feature, field).as_deref().and_then(|text| text.strip_prefix(MARK)) {
                    property.get_or_insert_default().add(raw);
                }
            }
        }
        let dtype = |(field, property): (&Field, &Option<Property>)| match (declared(&field.name), property) {
            (declared, None) => declared.unwrap_or(field.dtype),
            (declared, Some(property)) => property.dtype_beside(declared),
        };
        let dtypes = Vec::from_iter(fields.iter().zip(&properties).map(dtype));
        // SAFETY: both layers are live, and the new one has a field for each of the source's. It copies each feature.
        unsafe {
            let target = memory::add_layer_like(&dataset, &name, source.c_layer())?;
            if !fields.iter().zip(&dtypes).all(|(field, dtype)| memory::add_field(target, &field.name, dtype)) {
                return Err(Error::internal("a field could not be made in memory"));
            }
            let copied = |(field, property): (&Field, &Option<Property>)| property.as_ref().map_or(field.index, |_| -1);
            let map = Vec::from_iter(fields.iter().zip(&properties).map(copied));
            for feature in source.features() {
                let mut copy = Feature::blank(target);
                gdal_sys::OGR_F_SetFromWithMap(copy.0, feature.c_feature(), 1, map.as_ptr());
                for (field, dtype) in fields.iter().zip(&dtypes).filter(|(field, _)| map[field.index as usize] < 0) {
                    copy.set(field.index, &text(&feature, field).map_or(Scalar::Null, |text| unmarked(&text, dtype)));
                }
                gdal_sys::OGR_L_CreateFeature(target, copy.0);
            }
        }
    }
    Ok(Found { dataset, ..found })
}

fn unmarked(text: &str, dtype: &str) -> Scalar<'static> {
    let raw = text.strip_prefix(MARK).unwrap_or(text);
    match dtype {
        "bool" => Scalar::Integer((raw == "true").into()),
        "int16" | "int32" | "int64" => raw.parse().map_or(Scalar::Null, Scalar::Integer),
        "float32" | "float64" => raw.parse().map_or(Scalar::Null, Scalar::Real),
        _ => Scalar::Text(raw.strip_prefix('"').unwrap_or(raw).to_owned().into()),
    }
}
