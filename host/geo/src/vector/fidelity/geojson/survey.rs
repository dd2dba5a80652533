//! One pass over GeoJSON, for what GDAL would change or lose without a word.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{BufRead, BufReader};

use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::vector::fidelity::property::Property;

pub type Members<'a> = HashMap<String, &'a RawValue>;

#[derive(Default)]
pub struct Survey {
    pub properties: HashMap<String, Property>,
    pub count: u64,
    /// The ids that GDAL can keep as such.
    pub whole_ids: HashSet<u64>,
    pub has_other_ids: bool,
    /// An id says more than the row's number, or than the property of that name.
    pub has_own_ids: bool,
    pub crs_names: BTreeSet<String>,
    /// The first feature that GDAL would lose in whole or in part, counted from 1.
    loss: Option<(u64, Loss)>,
    /// The first record of a sequence that is no feature.
    first_other: Option<u64>,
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
    crs: Option<Value>,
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
    fn add(&mut self, Object { id, properties, geometry, coordinates, crs, .. }: Object, is_typed: bool) {
        let with_crs = geometry.as_ref().filter(|raw| raw.get().contains(r#""crs""#));
        self.add_crs(with_crs.and_then(|raw| serde_json::from_str::<Object>(raw.get()).ok()?.crs).or(crs));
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

    fn add_crs(&mut self, member: Option<Value>) {
        const MOST_NAMES: usize = 8;
        self.crs_names.extend(member.filter(|_| self.crs_names.len() < MOST_NAMES).as_ref().map(super::crs::name));
    }

    /// GDAL reads one object of a file, or of a record.
    fn add_rest(&mut self, rest: impl BufRead) {
        if rest.bytes().map_while(Result::ok).any(|byte| byte == b'{') {
            self.loss = self.loss.or(Some((self.count + 1, Loss::AfterTheEnd)));
        }
    }

    /// A sequence may hold a geometry by itself, and a collection may not.
    pub fn into_collection(self) -> Self {
        Self { loss: self.first_other.map(|number| (number, Loss::Untyped)), ..self }
    }

    pub fn refuse_loss(&self, path: &CheckedPath) -> Result<()> {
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
    let crs = document.crs.take();
    let mut survey = document.features.take().unwrap_or_else(|| {
        let mut survey = Survey::default();
        survey.add(document, true);
        survey
    });
    survey.add_crs(crs);
    survey.add_rest(file);
    Some(survey)
}

/// The records of a sequence, which are lines unless each begins with a record separator.
pub fn records(path: &CheckedPath) -> Option<impl Iterator<Item = Vec<u8>>> {
    let mut file = reader(path)?;
    let separator = if file.fill_buf().ok()?.starts_with(b"\x1e") { b'\x1e' } else { b'\n' };
    Some(file.split(separator).map_while(Result::ok).filter(|record| !record.trim_ascii().is_empty()))
}

/// None if a record is not strict JSON.
pub fn survey_sequence(path: &CheckedPath) -> Option<Survey> {
    let mut survey = Survey::default();
    for record in records(path)? {
        let mut objects = serde_json::Deserializer::from_slice(&record).into_iter::<Object>();
        let object = match objects.next() {
            Some(Ok(object)) => object,
            _ if !record.trim_ascii_start().starts_with(b"{") => Object::default(),
            _ => return None,
        };
        let is_typed = object.kind.is_some();
        survey.first_other = survey.first_other.or((!object.is_feature()).then_some(survey.count + 1));
        survey.add(object, is_typed);
        survey.add_rest(&record[objects.byte_offset()..]);
    }
    Some(survey)
}
