//! What callers say that the numbers in a call's inputs mean. Only the host remembers it, so no plugin can put words in their mouth.

use std::collections::BTreeMap;

use geowarrant_geo::Staged;
use geowarrant_protocol::{Object, Result};
use geowarrant_workspace::CheckedPath;
use geowarrant_workspace::store::{self, Quantities, QuantityRecord};
use serde_json::{Value, json};

/// The argument by which a recorded call keeps the statements that it relied on, by where each input stands among its arguments.
pub const STATED: &str = "stated";

#[derive(Default)]
pub struct Statements {
    /// By display name.
    inputs: BTreeMap<String, Known>,
    /// For the record of the call.
    relied_on: Object,
}

struct Known {
    path: CheckedPath,
    stored: QuantityRecord,
    /// With what this call states.
    to_keep: QuantityRecord,
    /// And with what a replayed call relied on.
    in_force: QuantityRecord,
}

impl Statements {
    /// `arguments` have display names for their paths.
    pub fn gather(store: &Quantities, inputs: &[CheckedPath], arguments: &mut Object) -> Result<Self> {
        let (replayed, mut all) = (arguments.shift_remove(STATED).unwrap_or_default(), Self::default());
        for path in inputs {
            let stored = store.of(path)?;
            let known = Known { path: path.clone(), to_keep: stored.clone(), in_force: stored.clone(), stored };
            all.inputs.insert(path.to_string(), known);
        }
        all.read(arguments, "", &replayed);
        Ok(all)
    }

    fn read(&mut self, siblings: &Object, place: &str, replayed: &Value) {
        for (key, value) in siblings {
            let items = match value {
                Value::Array(items) => {
                    Vec::from_iter((0..).zip(items).map(|(at, item)| (format!("{place}/{key}/{at}"), item)))
                }
                _ => vec![(format!("{place}/{key}"), value)],
            };
            for (place, item) in items {
                if let Value::Object(members) = item {
                    self.read(members, &place, replayed);
                } else if let Some(known) = item.as_str().and_then(|name| self.inputs.get_mut(name)) {
                    known.in_force.stated.extend(replayed[&place].as_object().cloned().unwrap_or_default());
                    if !known.in_force.stated.is_empty() {
                        self.relied_on.insert(place, known.in_force.stated.clone().into());
                    }
                    if key == "uri" || key == "uris" {
                        [&mut known.to_keep, &mut known.in_force]
                            .into_iter()
                            .for_each(|record| state(record, siblings));
                    }
                }
            }
        }
    }

    pub fn of(&self, name: &str) -> Option<&QuantityRecord> {
        self.inputs.get(name).map(|known| &known.in_force)
    }

    /// For the keys of caches, since an answer depends on it. Empty where nothing is known.
    pub fn digest(&self) -> String {
        let records = self.inputs.iter().filter(|(_, known)| known.in_force != QuantityRecord::default());
        let records = Object::from_iter(records.map(|(name, known)| (name.clone(), json!(known.in_force))));
        if records.is_empty() { String::new() } else { store::digest(&records.into()) }
    }

    /// The arguments with which the call would do the same in another workspace.
    pub fn recorded(&self, arguments: &Object) -> Object {
        let relied_on = (!self.relied_on.is_empty()).then(|| (STATED.to_owned(), self.relied_on.clone().into()));
        arguments.clone().into_iter().chain(relied_on).collect()
    }

    /// Once the call has succeeded, and before its outputs may replace an input.
    pub fn remember(&self, store: &Quantities) -> Result<()> {
        let mut changed = self.inputs.values().filter(|known| known.to_keep != known.stored);
        changed.try_for_each(|known| store.keep(&known.path, &known.to_keep))
    }
}

/// Adds what the arguments beside a `uri` say.
fn state(record: &mut QuantityRecord, siblings: &Object) {
    let given = |name: &str| siblings.get(name);
    if ["data_kind", "quantity", "quantities"].iter().all(|name| given(name).is_none()) {
        return;
    }
    let part = given("variable").or(given("layer")).and_then(Value::as_str).unwrap_or_default().to_lowercase();
    let mut items = record.stated.get(&part).and_then(Value::as_object).cloned().unwrap_or_default();
    let fields = given("quantities").and_then(Value::as_object).into_iter().flatten();
    items.extend(fields.map(|(field, statement)| (field.to_lowercase(), statement.clone())));
    // Under `select`, a band's number depends on what was selected.
    let bands = match given("band").or(given("bands")).filter(|_| given("select").is_none()) {
        Some(Value::Array(bands)) => bands.iter().map(Value::to_string).collect(),
        Some(band) => vec![band.to_string()],
        None => vec!["*".to_owned()],
    };
    for band in bands.into_iter().filter(|_| given("quantities").is_none()) {
        let mut statement =
            given("quantity").or(items.get(&band)).and_then(Value::as_object).cloned().unwrap_or_default();
        statement.extend(given("data_kind").map(|kind| ("data_kind".to_owned(), kind.clone())));
        if band == "*" {
            items.clear();
        }
        items.insert(band, statement.into());
    }
    record.stated.insert(part, items.into());
}

/// What is to be kept of an output, asked before it is committed. A GeoPackage that gains a layer keeps what was stated of the others.
pub fn of_output(store: &Quantities, output: &Staged) -> Result<Option<QuantityRecord>> {
    let is_joined = matches!(output.delivery, geowarrant_workspace::Delivery::Update(_)) && output.driver == "GPKG";
    let mut stated = if is_joined { store.of(&output.target)?.stated } else { Object::new() };
    stated.retain(|part, _| output.layer.as_ref().is_none_or(|layer| !layer.eq_ignore_ascii_case(part)));
    let record = QuantityRecord { stated, derived: output.quantities.clone() };
    Ok((record != QuantityRecord::default()).then_some(record))
}
