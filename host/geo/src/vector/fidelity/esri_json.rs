//! Esri JSON. GDAL cuts integers to 32 bits, misplaces times before 1970, and drops attributes that `fields` does not list.

use chrono::{DateTime, SecondsFormat};
use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::marked::{self, marked_json};
use super::{Found, Members, text_of};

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
    let Some((copy, declared)) = text_of(path).and_then(|text| marked_copy(text.trim_start_matches('\u{feff}'))) else {
        return Ok(found);
    };
    marked::reopen(found, path, &copy, |name| *declared.get(name)?)
}

/// With each field's declared type.
fn marked_copy(text: &str) -> Option<(String, IndexMap<String, Option<&'static str>>)> {
    let mut document: Members = serde_json::from_str(text).ok()?;
    let listed: Vec<Value> =
        document.get("fields").and_then(|fields| serde_json::from_str(fields.get()).ok()).unwrap_or_default();
    let declare = |field: &Value| {
        let kind = field["type"].as_str()?.strip_prefix("esriFieldType").filter(|kind| *kind != "Geometry")?;
        let dtype = TYPES.iter().find(|(known, _)| *known == kind).map_or("text", |(_, dtype)| dtype);
        Some((field["name"].as_str()?.to_owned(), Some(dtype)))
    };
    let mut declared: IndexMap<_, _> = listed.iter().filter_map(declare).collect();
    let mut features: Vec<Members> = serde_json::from_str(document.get("features")?.get()).ok()?;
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
    Some((serde_json::to_string(&document).ok()?, declared))
}
