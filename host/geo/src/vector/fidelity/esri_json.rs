//! Esri JSON. GDAL cuts integers to 32 bits, misplaces times before 1970, and drops attributes that `fields` does not list.
//! It also drops the geometry that has a curve, or a null for a height or a measure.

use chrono::{DateTime, SecondsFormat};
use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::marked::{self, MARK, marked_json};
use super::{Found, Members, lax_json};

/// Without their prefix `esriFieldType`.
const TYPES: &[(&str, &str)] = &[
    ("SmallInteger", "int32"),
    ("Integer", "int32"),
    ("BigInteger", "int64"),
    ("OID", "int32"),
    ("Single", "float64"),
    ("Double", "float64"),
    ("Date", "datetime"),
    ("TimestampOffset", "datetime"),
    ("DateOnly", "date"),
    ("TimeOnly", "time"),
];

pub fn mend(found: Found, path: &CheckedPath) -> Result<Found> {
    let mut fault = None;
    let copy = lax_json::read(path, |text| marked_copy(text, &mut fault))?;
    if let Some((number, fault)) = fault {
        bail!("invalid_geometry", "Feature {number} of {path} would lose its geometry, since it has {fault}.");
    }
    let Some((copy, declared)) = copy else { return Ok(found) };
    marked::reopen(found, path, &copy, |name| *declared.get(name)?)
}

/// Puts a lone mark for each height or measure that is missing. The error is a cause and its remedy.
fn mend_geometry(raw: &mut Box<RawValue>) -> Result<(), &'static str> {
    let Ok(mut geometry) = serde_json::from_str::<Value>(raw.get()) else { return Ok(()) };
    if ["curvePaths", "curveRings"].iter().any(|member| geometry[member].is_array()) {
        return Err("true curves. Export the layer as a GeoPackage, which keeps them, or densify it first");
    }
    let mut is_changed = false;
    for (member, value) in geometry.as_object_mut().into_iter().flatten() {
        let lines = match (member.as_str(), value) {
            ("paths" | "rings", Value::Array(lines)) => lines.as_mut_slice(),
            ("points", line) => std::slice::from_mut(line),
            _ => continue,
        };
        for vertex in lines.iter_mut().filter_map(Value::as_array_mut).flatten() {
            if !(vertex[0].is_number() && vertex[1].is_number()) {
                return Err("a vertex without a number for x or y. Put the number in, or remove that vertex");
            }
            for missing in vertex.as_array_mut().into_iter().flatten().filter(|one| one.is_null() || **one == "NaN") {
                (*missing, is_changed) = (MARK.to_string().into(), true);
            }
        }
    }
    if is_changed && let Ok(mended) = to_raw_value(&geometry) {
        *raw = mended;
    }
    Ok(())
}

/// With each field's declared type. `fault` gets the first feature that cannot be mended.
fn marked_copy(
    text: &str,
    fault: &mut Option<(usize, &'static str)>,
) -> Option<(String, IndexMap<String, Option<&'static str>>)> {
    let mut document: Members = serde_json::from_str(text).ok()?;
    let listed: Vec<Value> =
        document.get("fields").and_then(|fields| serde_json::from_str(fields.get()).ok()).unwrap_or_default();
    let declare = |field: &Value| {
        let kind = field["type"].as_str()?.strip_prefix("esriFieldType").filter(|kind| *kind != "Geometry")?;
        let dtype = TYPES.iter().find(|(known, _)| *known == kind).map_or("text", |(_, dtype)| dtype);
        Some((field["name"].as_str()?.to_owned(), Some(dtype)))
    };
    let mut declared: IndexMap<_, _> = listed.iter().filter_map(declare).collect();
    let listed: Vec<Option<Members>> = serde_json::from_str(document.get("features")?.get()).ok()?;
    let mut features = Vec::from_iter(listed.into_iter().flatten());
    *fault = (1..)
        .zip(&mut features)
        .find_map(|(number, feature)| Some((number, mend_geometry(feature.get_mut("geometry")?).err()?)));
    for attributes in features.iter_mut().filter_map(|feature| feature.get_mut("attributes")) {
        let mark = |(name, value): (String, Box<RawValue>)| {
            let is_moment = *declared.entry(name.clone()).or_default() == Some("datetime");
            let moment = value.get().parse().ok().filter(|_| is_moment).and_then(DateTime::from_timestamp_millis);
            let moment =
                moment.and_then(|moment| to_raw_value(&moment.to_rfc3339_opts(SecondsFormat::Millis, true)).ok());
            (name, marked_json(&moment.unwrap_or(value)))
        };
        let given = serde_json::from_str::<Option<Members>>(attributes.get()).ok()?.unwrap_or_default();
        *attributes = to_raw_value(&Value::from_iter(given.into_iter().map(mark))).ok()?;
    }
    let fields = Value::from_iter(declared.keys().map(|name| json!({"name": name, "type": "esriFieldTypeString"})));
    document.insert("fields".to_owned(), to_raw_value(&fields).ok()?);
    document.insert("features".to_owned(), to_raw_value(&features).ok()?);
    // GDAL reads NaN, which serde cannot write.
    Some((serde_json::to_string(&document).ok()?.replace(&format!("\"{MARK}\""), "NaN"), declared))
}
