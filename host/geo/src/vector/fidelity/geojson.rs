//! GeoJSON. GDAL takes any text like `2:3` for a time, rounds long integers, turns `true` among numbers into 1, and drops some ids.
//! Without a word, it also leaves out a feature that lacks its `type`, and a part or hole with a null in a position.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};

use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::property::Property;
use super::{Found, copy_of, layers, range_in, spliced, text_of};
use crate::vector::field::Field;

type Members<'a> = HashMap<String, &'a RawValue>;

#[derive(Default)]
pub struct Survey {
    properties: HashMap<String, Property>,
    count: u64,
    /// The ids that GDAL can keep as such.
    whole_ids: HashSet<u64>,
    has_other_ids: bool,
    /// An id says more than the row's number, or than the property of that name.
    has_own_ids: bool,
    /// The first feature that GDAL would lose in whole or in part, counted from 1.
    loss: Option<(u64, Loss)>,
}

#[derive(Clone, Copy)]
enum Loss {
    Untyped,
    NullInPosition,
    AfterTheEnd,
}

/// A feature, or a geometry by itself. At the top of a file it may also be a collection.
#[derive(Default, Deserialize)]
struct Object {
    #[serde(rename = "type")]
    kind: Option<Box<RawValue>>,
    features: Option<Survey>,
    id: Option<Box<RawValue>>,
    properties: Option<Box<RawValue>>,
    geometry: Option<Box<RawValue>>,
    coordinates: Option<Box<RawValue>>,
}

impl Object {
    fn is_feature(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.get() == r#""Feature""#)
    }
}

/// GDAL reads no more than three numbers of a position.
fn has_null_in_position(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().take(3).any(Value::is_null) || items.iter().any(has_null_in_position),
        // A point without x and y is a row that was never located.
        Value::Object(_) if value["type"] == "Point" && (0..2).all(|axis| value["coordinates"][axis].is_null()) => {
            false
        }
        Value::Object(_) => ["coordinates", "geometries"].iter().any(|member| has_null_in_position(&value[member])),
        _ => false,
    }
}

impl Survey {
    fn add(&mut self, Object { id, properties, geometry, coordinates, .. }: Object, is_typed: bool) {
        let has_null = geometry
            .or(coordinates)
            .filter(|raw| raw.get().contains("null"))
            .is_some_and(|raw| serde_json::from_str(raw.get()).is_ok_and(|geometry| has_null_in_position(&geometry)));
        let loss = if is_typed { has_null.then_some(Loss::NullInPosition) } else { Some(Loss::Untyped) };
        self.loss = self.loss.or(loss.map(|loss| (self.count + 1, loss)));
        // PHP writes an empty object as [].
        let properties: Members =
            properties.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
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

    /// GDAL reads one object of a file, or of a record.
    fn add_rest(&mut self, rest: impl BufRead) {
        if rest.bytes().map_while(Result::ok).any(|byte| byte == b'{') {
            self.loss = self.loss.or(Some((self.count + 1, Loss::AfterTheEnd)));
        }
    }

    fn refuse_loss(&self, path: &CheckedPath) -> Result<()> {
        match self.loss {
            None => Ok(()),
            Some((number, Loss::Untyped)) => bail!(
                "unreadable_dataset",
                r#"Feature {number} of {path} lacks "type": "Feature", and would be left out. Add that in this exact spelling, or remove the entry."#
            ),
            Some((number, Loss::AfterTheEnd)) => bail!(
                "unreadable_dataset",
                "Feature {number} of {path} follows the end of a JSON object, and would be left out. Give one FeatureCollection, or one feature on each line with no comma after it."
            ),
            Some((number, Loss::NullInPosition)) => bail!(
                "invalid_geometry",
                "Feature {number} of {path} has null or NaN among its coordinates, and would lose its geometry or a part of it. Put the number in, or remove that vertex or that height."
            ),
        }
    }
}

impl<'de> Visitor<'de> for Survey {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of features")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut features: A) -> Result<Self, A::Error> {
        while let Some(feature) = features.next_element::<Option<Object>>()? {
            let feature = feature.unwrap_or_default();
            let is_typed = feature.is_feature();
            self.add(feature, is_typed);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Survey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

fn reader(path: &CheckedPath) -> Option<impl BufRead> {
    let mut file = BufReader::with_capacity(1 << 16, path.open().ok()?);
    let mark = if file.fill_buf().ok()?.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    file.consume(mark);
    Some(file)
}

/// None for what is not strict JSON of that shape.
pub fn survey(path: &CheckedPath) -> Option<Survey> {
    let mut file = reader(path)?;
    let mut document = Object::deserialize(&mut serde_json::Deserializer::from_reader(&mut file)).ok()?;
    let mut survey = document.features.take().unwrap_or_else(|| {
        let mut survey = Survey::default();
        survey.add(document, true);
        survey
    });
    survey.add_rest(file);
    Some(survey)
}

/// The records of a sequence, which are lines unless each begins with a record separator.
fn records(path: &CheckedPath) -> Option<impl Iterator<Item = Vec<u8>>> {
    let mut file = reader(path)?;
    let separator = if file.fill_buf().ok()?.starts_with(b"\x1e") { b'\x1e' } else { b'\n' };
    Some(file.split(separator).map_while(Result::ok).filter(|record| !record.trim_ascii().is_empty()))
}

pub fn mend(mut found: Found, path: &CheckedPath, survey: &Survey) -> Result<Found> {
    survey.refuse_loss(path)?;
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

/// Python writes a missing number as NaN, which GDAL takes although it is not JSON.
pub fn mend_without_nan(found: Found, path: &CheckedPath) -> Result<Found> {
    let Some(text) = text_of(path).and_then(|text| without_nan(text.as_bytes())) else { return Ok(found) };
    let copy = copy_of(path, &path.file_name(), &text)?;
    let found = found.reopen_from(copy.clone())?;
    match found.driver.as_str() {
        "GeoJSONSeq" => mend_sequence(found, &copy.path),
        _ if let Some(survey) = survey(&copy.path) => mend(found, &copy.path, &survey),
        _ => Ok(found),
    }
}

/// With null for NaN, and Infinity as a text, as in a table. None if it has neither.
fn without_nan(mut text: &[u8]) -> Option<Vec<u8>> {
    const WORDS: [(&[u8], &[u8]); 3] =
        [(b"NaN", b"null"), (b"Infinity", br#""Infinity""#), (b"-Infinity", br#""-Infinity""#)];
    let (mut strict, mut is_quoted, mut is_changed) = (Vec::with_capacity(text.len()), false, false);
    while let [first, ..] = text {
        let word = WORDS.into_iter().find(|(word, _)| !is_quoted && text.starts_with(word));
        let plain = &text[..text.len().min(if *first == b'\\' { 2 } else { 1 })];
        let (read, written) = word.unwrap_or((plain, plain));
        is_quoted ^= *first == b'"';
        is_changed |= word.is_some();
        strict.extend(written);
        text = &text[read.len()..];
    }
    is_changed.then_some(strict)
}

/// With quotes round the values that need them, and each id among the properties.
fn rewritten(text: &str, survey: &Survey, id_property: Option<&str>) -> Option<String> {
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
        let properties = own.and_then(|own| serde_json::from_str::<Members>(own).ok()).unwrap_or_default();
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

/// The driver for lines of features cannot be told a type, so a file with values to mend is read as a collection.
pub fn mend_sequence(found: Found, path: &CheckedPath) -> Result<Found> {
    let (mut survey, mut first_other) = (Survey::default(), None);
    for record in records(path).into_iter().flatten() {
        let mut objects = serde_json::Deserializer::from_slice(&record).into_iter::<Object>();
        let object = match objects.next() {
            Some(Ok(object)) => object,
            _ if !record.trim_ascii_start().starts_with(b"{") => Object::default(),
            _ if without_nan(&record).is_some() => return mend_without_nan(found, path),
            // GDAL takes what strict JSON does not, such as a comma before a bracket.
            _ => {
                survey.count += 1;
                continue;
            }
        };
        let is_typed = object.kind.is_some();
        first_other = first_other.or((!object.is_feature()).then_some((survey.count + 1, Loss::Untyped)));
        survey.add(object, is_typed);
        survey.add_rest(&record[objects.byte_offset()..]);
    }
    survey.refuse_loss(path)?;
    let has_moments = layers(&found.dataset).iter().flat_map(|(_, fields)| fields).any(Field::is_moment);
    let needs_mending = has_moments || survey.properties.values().any(Property::needs_text);
    let Some(records) = records(path).filter(|_| needs_mending) else { return Ok(found) };
    // A collection cannot hold a geometry by itself.
    survey.loss = first_other;
    survey.refuse_loss(path)?;
    let list = Vec::from_iter(records).join(&b',');
    let collection = [br#"{"type":"FeatureCollection","features":["#, &list[..], b"]}"].concat();
    let copy = copy_of(path, &format!("{}.geojson", path.stem()), &collection)?;
    mend(found.reopen_from(copy.clone())?, &copy.path, &survey)
}
