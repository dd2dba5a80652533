//! GeoJSON. GDAL takes any text like `2:3` for a time, rounds long integers, turns `true` among numbers into 1, and drops some ids.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};

use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::property::Property;
use super::{Found, copy_of, layers, range_in, spliced, text_of};
use crate::vector::field::Field;

#[derive(Default)]
pub struct Survey {
    properties: HashMap<String, Property>,
    count: u64,
    /// The ids that GDAL can keep as such.
    whole_ids: HashSet<u64>,
    has_other_ids: bool,
    /// An id says more than the row's number, or than the property of that name.
    has_own_ids: bool,
}

#[derive(Deserialize)]
struct Streamed {
    id: Option<Box<RawValue>>,
    properties: Option<HashMap<String, Box<RawValue>>>,
}

impl Survey {
    fn add(&mut self, Streamed { id, properties }: Streamed) {
        let properties = properties.unwrap_or_default();
        if let Some(id) = id.as_ref().map(|id| id.get()) {
            let whole = id.parse::<i64>().ok().and_then(|whole| u64::try_from(whole).ok());
            let is_repeated =
                properties.get("id").is_some_and(|own| own.get().trim_matches('"') == id.trim_matches('"'));
            self.has_other_ids |= !whole.is_some_and(|whole| self.whole_ids.insert(whole));
            self.has_own_ids |=
                !is_repeated && !matches!(whole.and_then(|whole| whole.checked_sub(self.count)), Some(0 | 1));
        }
        properties.into_iter().for_each(|(name, value)| self.properties.entry(name).or_default().add(value.get()));
        self.count += 1;
    }
}

impl<'de> Visitor<'de> for Survey {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of features")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut features: A) -> Result<Self, A::Error> {
        while let Some(feature) = features.next_element()? {
            self.add(feature);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Survey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

/// A collection, or one feature by itself.
#[derive(Deserialize)]
struct Document {
    features: Option<Survey>,
    id: Option<Box<RawValue>>,
    properties: Option<HashMap<String, Box<RawValue>>>,
}

/// None for what is not strict JSON of that shape.
pub fn survey(path: &CheckedPath) -> Option<Survey> {
    let mut file = BufReader::with_capacity(1 << 16, path.open().ok()?);
    let mark = if file.fill_buf().ok()?.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    file.consume(mark);
    let Document { features, id, properties } =
        Document::deserialize(&mut serde_json::Deserializer::from_reader(file)).ok()?;
    features.or_else(|| {
        let mut survey = Survey::default();
        survey.add(Streamed { id, properties });
        Some(survey)
    })
}

pub fn mend(mut found: Found, path: &CheckedPath, survey: &Survey) -> Result<Found> {
    let Some((_, fields)) = layers(&found.dataset).pop() else { return Ok(found) };
    let has = |name: &str| survey.properties.keys().any(|own| own.eq_ignore_ascii_case(name));
    let id_name = super::ID_NAMES.into_iter().find(|name| !has(name)).filter(|_| survey.has_own_ids);
    let is_a_field = id_name == Some("id") && fields.iter().any(|field| field.name == "id");
    let are_keys = !survey.has_other_ids && survey.whole_ids.len() as u64 == survey.count;
    let (id_property, mut path) = (id_name.filter(|_| !is_a_field && !are_keys), path.clone());
    found.key = id_name.filter(|_| !is_a_field && are_keys).map(str::to_owned);
    if (id_property.is_some() || survey.properties.values().any(Property::needs_text))
        && let Some(text) =
            text_of(&path).and_then(|text| rewritten(text.trim_start_matches('\u{feff}'), survey, id_property))
    {
        let copy = copy_of(&path, &path.file_name(), text.as_bytes())?;
        path = copy.path.clone();
        found = found.reopen_from(copy)?;
    }
    let is_misread = |field: &Field| {
        field.is_moment() && survey.properties.get(&field.name).is_none_or(|property| property.has_plain_text)
    };
    // GDAL can be told the type of one field only where it streams, and crashes otherwise.
    if fields.iter().any(is_misread) { found.reopen(&path, &["DATE_AS_STRING=YES".to_owned()]) } else { Ok(found) }
}

/// With quotes round the values that need them, and each id among the properties.
fn rewritten(text: &str, survey: &Survey, id_property: Option<&str>) -> Option<String> {
    type Members<'a> = HashMap<String, &'a RawValue>;
    let document: Members = serde_json::from_str(text).ok()?;
    let features: Vec<&RawValue> = document
        .get("features")
        .map_or(serde_json::from_str(text).map(|only| vec![only]), |list| serde_json::from_str(list.get()))
        .ok()?;
    let mut edits = Vec::new();
    let quoted = |raw: &str| if raw.starts_with(['"', 'n', '[', '{']) { raw.to_owned() } else { format!("\"{raw}\"") };
    for feature in features {
        let members: Members = serde_json::from_str(feature.get()).ok()?;
        let own = members.get("properties").map(|properties| properties.get());
        let properties = serde_json::from_str::<Option<Members>>(own.unwrap_or("null")).ok()?.unwrap_or_default();
        let to_quote =
            properties.iter().filter(|(name, _)| survey.properties.get(*name).is_some_and(Property::needs_text));
        edits.extend(to_quote.map(|(_, value)| (range_in(text, value.get()), quoted(value.get()))));
        if let Some((name, id)) = id_property.zip(members.get("id")) {
            let member = format!("\"{name}\":{}", quoted(id.get()));
            // Without the id itself, GDAL has none to renumber.
            edits.push((range_in(text, id.get()), "null".to_owned()));
            edits.push(match own {
                Some(own) if properties.is_empty() => (range_in(text, own), format!("{{{member}}}")),
                Some(own) => (range_in(text, &own[..1]), format!("{{{member},")),
                None => (range_in(text, &feature.get()[..1]), format!("{{\"properties\":{{{member}}},")),
            });
        }
    }
    Some(spliced(text, edits))
}

/// The driver for lines of features cannot be told a type, so a file in which it finds dates is read as a collection.
pub fn mend_sequence(found: Found, path: &CheckedPath) -> Result<Found> {
    let has_moments = layers(&found.dataset).iter().flat_map(|(_, fields)| fields).any(Field::is_moment);
    let Some(text) = has_moments.then(|| text_of(path)).flatten() else { return Ok(found) };
    let records = text
        .trim_start_matches('\u{feff}')
        .split(if text.contains('\x1e') { '\x1e' } else { '\n' })
        .filter(|record| !record.trim().is_empty());
    let collection = format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, Vec::from_iter(records).join(","));
    let copy = copy_of(path, &format!("{}.geojson", path.stem()), collection.as_bytes())?;
    let Some(survey) = survey(&copy.path) else { return Ok(found) };
    mend(found.reopen_from(copy.clone())?, &copy.path, &survey)
}
