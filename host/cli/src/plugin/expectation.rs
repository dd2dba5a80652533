//! What a test case expects, against what happened.

use std::collections::BTreeMap;
use std::path::Path;

use geowarrant_geo::inline::{self, Rows};
use geowarrant_protocol::{Object, Outcome, clip};
use serde::Deserialize;
use serde_json::{Value, json};

/// Of the larger number, or of 1. It leaves room for float32.
const DEFAULT_TOLERANCE: f64 = 1e-6;

/// The call must succeed unless `error` is given. Whatever else is left out is not checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// Whether the plugin's domains asked for a reason.
    asks: Option<bool>,
    /// The codes of all their hazards.
    hazards: Option<Vec<String>>,
    /// A part of a finding, a warning or the error.
    says: Option<String>,
    /// The error's code.
    error: Option<String>,
    /// The codes of all the result's warnings.
    warnings: Option<Vec<String>>,
    /// Some of the result's fields.
    result: Option<Object>,
    /// By the output's name.
    #[serde(default)]
    cells: BTreeMap<String, Rows>,
    /// Likewise, some attributes of each feature.
    #[serde(default)]
    pub rows: BTreeMap<String, Vec<Object>>,
    tolerance: Option<f64>,
}

pub struct Happened {
    /// What the plugin's domains asked.
    pub decisions: Vec<Value>,
    pub outcome: Outcome,
    /// A query of each output that `rows` names.
    pub rows: BTreeMap<String, Outcome>,
}

impl Expectation {
    pub fn faults(&self, happened: &Happened, workspace: &Path) -> Vec<String> {
        let result = match (&happened.outcome, &self.error) {
            (Err(error), wanted) if wanted.as_ref() != Some(&error.code) => {
                return vec![format!("The call failed with {}: {}", error.code, error.message)];
            }
            (Ok(_), Some(wanted)) => return vec![format!("The call succeeded, and should have failed with {wanted}.")],
            (outcome, _) => json!(outcome.as_ref().ok()),
        };
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let findings: Vec<Value> =
            happened.decisions.iter().flat_map(|decision| items(&decision["findings"])).collect();
        let hazards: Vec<Value> = findings.iter().filter(|finding| finding["severity"] == "hazard").cloned().collect();
        let warnings = items(&result["warnings"]);

        let mut faults = Vec::new();
        let mut compare = |place: &str, wanted: Value, found: Value| self.compare(place, &wanted, &found, &mut faults);
        self.asks.into_iter().for_each(|asks| compare("asks", json!(asks), json!(!happened.decisions.is_empty())));
        for (place, wanted, found) in [("hazards", &self.hazards, &hazards), ("warnings", &self.warnings, &warnings)] {
            let codes = found.iter().filter_map(|item| item["code"].as_str());
            wanted
                .iter()
                .for_each(|wanted| compare(place, sorted(wanted.iter().map(String::as_str)), sorted(codes.clone())));
        }
        self.result.iter().for_each(|wanted| compare("result", json!(wanted), result.clone()));
        for (name, wanted) in &self.cells {
            let found = inline::read_cells(&workspace.join(name));
            compare(name, json!(wanted), found.map_or_else(|cause| json!(cause.to_string()), |rows| json!(rows)));
        }
        for ((name, wanted), found) in self.rows.iter().zip(happened.rows.values()) {
            compare(
                name,
                json!(wanted),
                found.as_ref().map_or_else(|error| json!(error.message), |found| json!(found.get("rows"))),
            );
        }
        let messages = findings.iter().chain(&warnings).filter_map(|item| item["message"].as_str());
        let said: Vec<_> =
            messages.chain(happened.outcome.as_ref().err().map(|error| error.message.as_str())).collect();
        if let Some(part) = self.says.as_ref().filter(|part| !said.iter().any(|message| message.contains(*part))) {
            faults.push(format!("says: {part:?} is in none of {said:#?}"));
        }
        faults
    }

    fn compare(&self, place: &str, wanted: &Value, found: &Value, faults: &mut Vec<String>) {
        let is_close =
            |(a, b): (f64, f64)| (a - b).abs() <= self.tolerance.unwrap_or(DEFAULT_TOLERANCE * a.abs().max(1.0));
        match (wanted, found) {
            (Value::Object(fields), Value::Object(own)) => {
                fields.iter().for_each(|(name, wanted)| match own.get(name) {
                    Some(found) => self.compare(&format!("{place}.{name}"), wanted, found, faults),
                    None => faults.push(format!("{place} has no {name}, but {:?}", Vec::from_iter(own.keys()))),
                })
            }
            (Value::Array(items), Value::Array(own)) if items.len() == own.len() => {
                for (index, (wanted, found)) in items.iter().zip(own).enumerate() {
                    self.compare(&format!("{place}[{index}]"), wanted, found, faults);
                }
            }
            _ if wanted == found || wanted.as_f64().zip(found.as_f64()).is_some_and(is_close) => {}
            _ => faults.push(format!("{place}: expected {wanted}, found {}", clip(&found.to_string(), 600))),
        }
    }
}

fn sorted<'a>(codes: impl Iterator<Item = &'a str>) -> Value {
    std::collections::BTreeSet::from_iter(codes).into_iter().collect()
}
