//! What a domain has measured.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Map;

use crate::bindings::exports::geowarrant::plugin::domain as wit;
use crate::{Case, Dataset, Result, Value, json};

/// Named values, on their way through the host as a JSON object.
#[derive(Default)]
pub(crate) struct Facts(Map<String, Value>);

impl Facts {
    pub fn from_json(text: &str) -> Result<Self> {
        Ok(Self(serde_json::from_str(text)?))
    }

    pub fn to_json(&self) -> String {
        json!(self.0).to_string()
    }

    pub fn set(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(name.to_owned(), json!(value));
    }

    pub fn extend(&mut self, fields: impl Serialize) {
        self.0.extend(json!(fields).as_object().cloned().unwrap_or_default());
    }

    pub fn whole<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        T::deserialize(&self.0)
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.0.get(name)?).ok()
    }
}

/// Something that a domain saw in the data. A hazard must be acknowledged.
pub struct Finding {
    pub code: String,
    pub is_hazard: bool,
    message: String,
    evidence: Facts,
    scope: Scope,
}

enum Scope {
    WholeCase,
    Dataset(Dataset),
    Named(String),
}

impl Finding {
    /// A measured value, which programs see and [`Domain::review`](crate::Domain::review) can read back.
    pub fn with(&mut self, name: &str, value: impl Serialize) -> &mut Self {
        self.evidence.set(name, value);
        self
    }

    /// Each field of a struct as such a value.
    pub fn with_all(&mut self, fields: impl Serialize) -> &mut Self {
        self.evidence.extend(fields);
        self
    }

    /// None if there is no such value of this type.
    pub fn measured<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.evidence.get(name)
    }

    /// Acknowledging the hazard holds for this dataset's content, whatever the others are.
    pub fn about(&mut self, dataset: &Dataset) -> &mut Self {
        self.scope = Scope::Dataset(dataset.clone());
        self
    }

    /// Acknowledging the hazard holds wherever it has the same `scope`, such as for all data in one CRS.
    pub fn scoped(&mut self, scope: impl Into<String>) -> &mut Self {
        self.scope = Scope::Named(scope.into());
        self
    }

    pub(crate) fn read(finding: wit::Finding) -> Result<Self> {
        let wit::Finding { code, severity, message, evidence, scope } = finding;
        let (evidence, scope) = (Facts::from_json(&evidence)?, Scope::Named(scope));
        Ok(Self { code, is_hazard: severity == "hazard", message, evidence, scope })
    }

    fn into_wit(self, case: &Case) -> Result<wit::Finding> {
        let scope = match self.scope {
            _ if !self.is_hazard => String::new(),
            Scope::WholeCase => case.datasets.iter().map(Dataset::fingerprint).collect::<Result<Vec<_>>>()?.join(" "),
            Scope::Dataset(dataset) => dataset.fingerprint()?,
            Scope::Named(scope) => scope,
        };
        let severity = if self.is_hazard { "hazard" } else { "note" }.to_owned();
        Ok(wit::Finding { code: self.code, severity, message: self.message, evidence: self.evidence.to_json(), scope })
    }
}

/// At most 12.
#[derive(Default)]
pub struct Findings {
    findings: Vec<Finding>,
    better: Vec<wit::Alternative>,
    holds_for: Option<String>,
}

impl Findings {
    pub fn new() -> Self {
        Self::default()
    }

    /// Informs. Put the measured number in the message.
    pub fn note(&mut self, code: &str, message: impl Into<String>) -> &mut Finding {
        let (code, message, evidence) = (code.to_owned(), message.into(), Facts::default());
        self.findings.push_mut(Finding { code, is_hazard: false, message, evidence, scope: Scope::WholeCase })
    }

    /// Says that the result will probably be wrong. The agent must acknowledge it, and by default that holds only
    /// for the content of these very datasets.
    pub fn hazard(&mut self, code: &str, message: impl Into<String>) -> &mut Finding {
        let finding = self.note(code, message);
        finding.is_hazard = true;
        finding
    }

    /// Names a choice that suits the data better.
    pub fn better(&mut self, method: impl Into<String>, reason: impl Into<String>) {
        let method = method.into();
        if self.better.iter().all(|option| option.method != method) {
            self.better.push(wit::Alternative { method, reason: reason.into() });
        }
    }

    /// Says what a reason for this choice is about, such as its numbers and kind of data. It is reused only where this is the same.
    /// The text completes "The reason was first given for ...".
    pub fn holds_for(&mut self, matter: impl Into<String>) {
        self.holds_for = Some(matter.into());
    }

    pub fn has(&self, code: &str) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    pub(crate) fn into_assessment(self, mut choice: wit::CanonicalChoice, case: &Case) -> Result<wit::Assessment> {
        let findings = self.findings.into_iter().map(|finding| finding.into_wit(case)).collect::<Result<_>>()?;
        if let Some(matter) = self.holds_for {
            choice.value =
                json!({"choice": serde_json::from_str::<Value>(&choice.value)?, "holds_for": matter}).to_string();
        }
        Ok(wit::Assessment { choice, findings, better: self.better })
    }
}
