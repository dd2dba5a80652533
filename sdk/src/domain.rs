//! Reflection domains: they measure the data behind a choice, and hold reasons to those measurements.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bindings::exports::geowarrant::plugin::domain as wit;
use crate::{Dataset, Result, Value, json};

/// Implement it on the struct of the choice. Its fields are the prompt's arguments, and its doc comment describes the prompt.
pub trait Domain: DeserializeOwned + JsonSchema {
    const NAME: &str;
    /// Raise it when earlier reasons should no longer count.
    const REVISION: u32 = 1;
    const ASKS: Asks = Asks::Always;
    const PROMPT_NAME: &str;
    /// `{field}` stands for a field of the choice.
    const PROMPT: &str;
    /// Further fields for the form that a refusal lays out, each with its placeholder.
    const EXTRA_FIELDS: &[(&str, &str)] = &[];
    /// Other plugins' tools to gate.
    const WATCHES: &[Watch] = &[];

    /// The hashes by which releases of gdal-mcp knew the same prompt, so that their stored reasons count.
    const GDAL_MCP_PROMPTS: &[&str] = &[];

    /// Spells the choice the same however it was asked for, without any data.
    fn canonicalise(&self) -> Result<Choice>;

    /// Measures a bounded sample of the data.
    fn assess(&self, case: &Case) -> Result<Findings>;

    /// Objects to claims that the findings contradict. The host has already checked what holds for every domain.
    fn review(_review: &Review) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Asks {
    /// Once for each choice.
    Always,
    OnHazard,
}

/// These arguments of that tool become the choice.
#[derive(Serialize)]
pub struct Watch {
    pub tool: &'static str,
    pub arguments: &'static [&'static str],
}

/// A choice in its canonical spelling.
pub struct Choice(pub(crate) wit::CanonicalChoice);

impl Choice {
    /// `value` goes into the key. `method` is what a justification must name.
    pub fn new(value: Value, method: impl Into<String>) -> Self {
        Self(wit::CanonicalChoice { value: value.to_string(), method: method.into(), aliases: Vec::new() })
    }

    /// Other names that will do.
    #[must_use]
    pub fn also_called<S: Into<String>>(mut self, aliases: impl IntoIterator<Item = S>) -> Self {
        self.0.aliases.extend(aliases.into_iter().map(Into::into));
        self
    }
}

/// What a decision concerns.
pub struct Case {
    pub datasets: Vec<Dataset>,
    /// An object of facts from the tool. It is empty for a watched tool.
    pub context: Value,
}

#[derive(Default)]
pub struct Findings {
    pub(crate) findings: Vec<wit::Finding>,
    pub(crate) better: Vec<wit::Alternative>,
}

impl Findings {
    pub fn new() -> Self {
        Self::default()
    }

    /// Informs. Put the measured number in the message.
    pub fn note(&mut self, code: &str, message: impl Into<String>, evidence: Value) {
        self.push("note", code, message.into(), evidence, String::new());
    }

    /// Says that the result will probably be wrong. An acknowledgement extends to every decision with the same `scope`,
    /// which is usually [`Dataset::fingerprint`].
    pub fn hazard(&mut self, code: &str, message: impl Into<String>, evidence: Value, scope: String) {
        self.push("hazard", code, message.into(), evidence, scope);
    }

    /// Names a choice that suits the data better.
    pub fn better(&mut self, method: impl Into<String>, reason: impl Into<String>) {
        let method = method.into();
        if self.better.iter().all(|option| option.method != method) {
            self.better.push(wit::Alternative { method, reason: reason.into() });
        }
    }

    pub fn has(&self, code: &str) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    fn push(&mut self, severity: &str, code: &str, message: String, evidence: Value, scope: String) {
        self.findings.push(wit::Finding {
            code: code.to_owned(),
            severity: severity.to_owned(),
            message,
            evidence: evidence.to_string(),
            scope,
        });
    }
}

/// A justification beside today's findings.
pub struct Review {
    /// The canonical method.
    pub method: String,
    /// Empty when the justification came without any data.
    pub findings: Vec<Finding>,
    pub justification: Justification,
}

pub struct Finding {
    pub code: String,
    pub evidence: Value,
}

/// The parts of a justification that a rule can check.
pub struct Justification {
    /// `choice.method`, as the agent wrote it.
    pub method: String,
    pub preserve: Option<String>,
    /// Whatever the domain defines, or null.
    pub details: Value,
}

impl Review {
    pub(crate) fn read(assessment: wit::Assessment, justification: &str) -> Result<Self> {
        let mut fields: Value = serde_json::from_str(justification)?;
        let finding = |found: wit::Finding| Finding {
            code: found.code,
            evidence: serde_json::from_str(&found.evidence).unwrap_or(json!({})),
        };
        Ok(Self {
            method: assessment.choice.method,
            findings: assessment.findings.into_iter().map(finding).collect(),
            justification: Justification {
                method: String::deserialize(&fields["choice"]["method"])?,
                preserve: Option::deserialize(&fields["preserve"])?,
                details: fields["details"].take(),
            },
        })
    }
}
