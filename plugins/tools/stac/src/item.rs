//! One STAC item.

use std::cmp::Ordering;

use chrono::{DateTime, Utc};
use geowarrant_kit::prelude::*;

use crate::fetch::Document;
use crate::location::{self, is_url};
use crate::period::instant;

#[derive(Clone)]
pub struct Item(pub Document);

impl Item {
    pub fn meets(&self, area: &StudyArea) -> Result<bool> {
        let shapes = |member: &str| Place(self.0.json[member].clone()).geometries(Some(360.0)).ok();
        // Where a long edge could be read either way, the box says which.
        let Some(footprint) = shapes("geometry").or_else(|| shapes("bbox")) else {
            warning!("no_footprint", "The item {} has no geometry or bbox of numbers, so it meets no area.", self.id());
            return Ok(false);
        };
        area.meets(footprint)
    }

    /// `location` is that of the document in which it stands.
    pub fn within(json: Value, location: &str) -> Self {
        let mut item = Document { json, location: location.to_owned() };
        // An item that was copied into a list is relative to where it came from.
        let own = item.links("self").map(|link| text(&link["href"])).find(|href| is_url(href)).map(str::to_owned);
        item.location = own.unwrap_or(item.location);
        Self(item)
    }

    pub fn id(&self) -> &str {
        self.0.id()
    }

    pub fn collection(&self) -> Option<&str> {
        self.0.json["collection"].as_str()
    }

    /// An id is unique only within its collection.
    pub fn key(&self) -> String {
        json!([self.collection(), self.0.json["id"]]).to_string()
    }

    /// Null where it has none. A name may start with `properties.`, and lead on through dots.
    pub fn property(&self, name: &str) -> &Value {
        let (json, name) = (&self.0.json, name.strip_prefix("properties.").unwrap_or(name));
        match &json["properties"][name] {
            _ if name == "id" || name == "collection" => &json[name],
            Value::Null if name == "datetime" => &json["properties"]["start_datetime"],
            Value::Null => name.split('.').fold(&json["properties"], |value, step| &value[step]),
            value => value,
        }
    }

    pub fn time(&self) -> Option<DateTime<Utc>> {
        instant(text(self.property("datetime")))
    }

    pub fn period(&self) -> Option<[DateTime<Utc>; 2]> {
        let end = |name| instant(text(self.property(name))).or_else(|| self.time());
        Some([end("start_datetime")?, end("end_datetime")?])
    }

    /// With links and assets that lead to the same places from a document at `base`.
    pub fn moved_to(mut self, base: &str) -> Value {
        let from = std::mem::take(&mut self.0.location);
        let relink = |holder: &mut Value| {
            if let Some(target) = holder["href"].as_str().and_then(|href| location::resolve(&from, href)) {
                holder["href"] = location::link_to(base, &target).into();
            }
        };
        let mut json = self.0.json;
        json.get_mut("links").and_then(Value::as_array_mut).into_iter().flatten().for_each(relink);
        json.get_mut("assets")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|all| all.values_mut())
            .for_each(relink);
        json
    }
}

/// None for values of different kinds. Texts that are both times compare as times.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64()?.partial_cmp(&right.as_f64()?),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::String(left), Value::String(right)) => {
            Some(instant(left).zip(instant(right)).map_or_else(|| left.cmp(right), |(a, b)| a.cmp(&b)))
        }
        _ => None,
    }
}
