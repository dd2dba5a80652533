//! The parts of the host's records that are read here.

use geowarrant_kit::prelude::*;
use geowarrant_kit::provenance;
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Map;

pub type Arguments = Map<String, Value>;

pub const QUERY_ARGUMENTS: [&str; 3] = ["where", "sql", "params"];
/// They hold the data themselves.
const DATA_ARGUMENTS: [&str; 4] = ["add_fields", "json", "rows", "text"];

/// One call that wrote something.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Step {
    pub call: String,
    pub created_at: String,
    pub tool: String,
    pub plugin: Plugin,
    pub arguments: Arguments,
    pub inputs: Vec<Data>,
    pub outputs: Vec<Data>,
    pub decisions: Vec<Decision>,
    pub warnings: Vec<Notice>,
    pub citations: Vec<String>,
    pub libraries: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Plugin {
    pub name: String,
    pub version: String,
    pub digest: String,
}

/// A file as it was when a step read or wrote it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Data {
    pub name: String,
    pub layer: Option<String>,
    /// Of an input: those that were read.
    pub layers: Vec<String>,
    pub files: Vec<File>,
    pub handle: Option<String>,
    /// Of a handle that stood in for an output: the argument.
    pub argument: Option<String>,
    pub state: State,
    /// Of an input: the calls that wrote it.
    pub made_in: Vec<String>,
    /// Of an input: something else changed it after those.
    pub edited: bool,
}

#[value]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Unchanged,
    Changed,
    Unverified,
    Missing,
    Remote,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct File {
    pub name: String,
    pub size: u64,
    pub digest: String,
    /// What the records of release 0.1 call the same file, where it is large.
    #[serde(skip_serializing_if = "Option::is_none")]
    sampled: Option<String>,
    /// It changes no value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Decision {
    pub domain: String,
    pub method: String,
    pub findings: Vec<Finding>,
    pub datasets: Vec<String>,
    pub answer: Option<Answer>,
    pub reused: bool,
}

#[value]
#[derive(Clone)]
pub struct Finding {
    /// The finding's code.
    pub code: String,
    /// note or hazard.
    pub severity: String,
    /// What was measured.
    pub message: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub key: String,
    pub created_at: String,
    /// The one that it first answered.
    pub decision: Value,
    pub justification: Value,
    pub accepted: Option<Value>,
}

#[value]
#[derive(Clone)]
pub struct Notice {
    /// The finding's code.
    pub code: String,
    /// What it said.
    pub message: String,
}

impl Step {
    /// The earliest first, and whether something else has changed the file since.
    pub fn behind(name: &str, layer: Option<&str>, most: u32) -> Result<(Vec<Self>, provenance::Lineage)> {
        let lineage = provenance::trace(name, layer, most)?;
        let unreadable = |_| err!("unsupported_format", "A record of {name} is damaged. Make the file again.");
        let steps = lineage.steps.iter().map(|step| from_json(step).map_err(unreadable)).collect::<Result<_>>()?;
        Ok((steps, lineage))
    }

    /// The call that wrote a file or layer, if nothing has changed it since.
    pub fn maker_of(name: &str, layer: Option<&str>) -> Option<Self> {
        let (mut steps, lineage) = Self::behind(&documents::admit(name).ok()?, layer, 1).ok()?;
        steps.pop().filter(|_| !lineage.is_edited)
    }

    /// Values may be personal, and a file is passed on. So a query's quoted texts and long numbers are left out, and so are
    /// typed-in data and the cells that a message quotes.
    pub fn withhold_values(&mut self) {
        fn withhold(arguments: &mut Arguments, values: &Regex) {
            for (name, value) in arguments {
                match (QUERY_ARGUMENTS.contains(&name.as_str()), &mut *value) {
                    (true, Value::String(query)) => *query = values.replace_all(query, "${kept}…").into_owned(),
                    (true, _) => *value = json!("(withheld)"),
                    _ if DATA_ARGUMENTS.contains(&name.as_str()) => *value = json!("(withheld)"),
                    (_, Value::Object(inner)) => withhold(inner, values),
                    (_, Value::Array(items)) => {
                        items.iter_mut().filter_map(Value::as_object_mut).for_each(|inner| withhold(inner, values))
                    }
                    _ => {}
                }
            }
        }
        // SQLite takes an unknown name in double quotes for a text, so one that is compared with goes too.
        let values = r#"'(?:[^']|'')*'?|(?P<kept>(?:[=<>]|(?i:\blike\b))\s*)"[^"]*"?|--.*|(?s:/\*.*?\*/)|\b\d{6,}\b"#;
        let quoted = r#"(?P<label>its (?:name says|unit is|band is named) )?"(?:[^"\\]|\\.)*""#;
        let [values, quoted] = [values, quoted].map(|pattern| Regex::new(pattern).expect("the pattern is whole"));
        // A band's name and unit are no data, and stand in its legend too.
        let shown = |found: &Captures| found.name("label").map_or("(withheld)", |_| &found[0]).to_owned();
        withhold(&mut self.arguments, &values);
        // Messages about datums quote only the names of transformations.
        let warnings =
            self.warnings.iter_mut().filter(|notice| notice.code != "missing_grid" && notice.code != "ballpark_datum");
        let findings =
            self.decisions.iter_mut().filter(|own| own.domain != "crs_datum").flat_map(|own| &mut own.findings);
        for message in warnings.map(|notice| &mut notice.message).chain(findings.map(|found| &mut found.message)) {
            *message = quoted.replace_all(message, shown).into_owned();
        }
    }

    pub fn answered(&self) -> impl Iterator<Item = (&Decision, &Answer)> {
        self.decisions.iter().filter_map(|decision| Some((decision, decision.answer.as_ref()?)))
    }
}

impl Data {
    /// Whether it is known only by samples, which can miss an edit.
    pub fn is_sampled(&self) -> bool {
        are_sampled(&self.files)
    }

    /// Whether this input takes in that output.
    pub fn reads(&self, output: &Data) -> bool {
        self.name == output.name && reads_layer(&self.layers, output.layer.as_deref())
    }

    /// That of the main file.
    pub fn digest(&self) -> &str {
        let own = self.files.iter().find(|file| self.name.ends_with(&file.name));
        own.or(self.files.first()).map_or("", |file| &file.digest)
    }
}

impl Decision {
    pub fn hazards(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == "hazard")
    }
}

impl Answer {
    /// As a refusal names its decision.
    pub fn id(&self) -> String {
        self.key.trim_start_matches("sha256:").chars().take(12).collect()
    }

    /// A text of the justification, by JSON pointer.
    pub fn says(&self, pointer: &str) -> &str {
        self.justification.pointer(pointer).map_or("", text)
    }
}

pub fn reads_layer(read: &[String], written: Option<&str>) -> bool {
    read.is_empty() || written.is_none_or(|layer| read.iter().any(|own| own.to_lowercase() == layer.to_lowercase()))
}

/// Whether two outputs of one file take each other's place.
pub fn is_same_layer(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a.to_lowercase() == b.to_lowercase())
}

/// The file of a query's result, which has another name each time.
pub fn is_handle(name: &str) -> bool {
    handle_id(name).is_some()
}

pub fn handle_id(name: &str) -> Option<&str> {
    name.strip_prefix(".preflight/queries/")?.split('/').next()
}

pub fn is_remote(name: &str) -> bool {
    name.contains("://")
}

pub fn files_now(name: &str) -> Result<Vec<File>> {
    from_json(&provenance::files(&documents::admit(name)?)?)
}

pub fn are_sampled(files: &[File]) -> bool {
    files.iter().any(|file| file.digest.starts_with("sampled"))
}

/// Whatever the dataset is called.
pub fn have_same_bytes(a: &[File], b: &[File]) -> bool {
    let covers = |own: &[File], other: &[File]| {
        own.iter().filter(|file| !file.incidental).all(|file| {
            other.iter().any(|twin| {
                twin.digest == file.digest
                    || twin.sampled.as_ref() == Some(&file.digest)
                    || file.sampled.as_ref() == Some(&twin.digest)
            })
        })
    };
    !a.is_empty() && !b.is_empty() && covers(a, b) && covers(b, a)
}
