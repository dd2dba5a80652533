//! The shapes of stored reasons. They are a file format: fields may be added, never changed.

use geowarrant_protocol::{Acceptance, Object};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An agent's reason for a choice.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Justification {
    pub domain: String,
    pub intent: String,
    #[serde(default)]
    pub alternatives: Vec<Rejected>,
    pub choice: Choice,
    pub confidence: String,
    #[serde(default)]
    pub acknowledged: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preserve: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Object>,
    /// False for a reason that serves one call, and is not cached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remember: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rejected {
    pub method: String,
    pub why_not: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Choice {
    pub method: String,
    pub rationale: String,
    pub tradeoffs: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Hazard,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    pub message: String,
    pub evidence: Value,
    /// What acknowledging this hazard extends to.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub scope: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Alternative {
    pub method: String,
    pub reason: String,
}

/// A decision after its domain has measured the data.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assessed {
    pub domain: String,
    pub revision: u32,
    /// The canonical choice.
    pub choice: Value,
    pub method: String,
    pub aliases: Vec<String>,
    pub findings: Vec<Finding>,
    pub better: Vec<Alternative>,
    /// Display names.
    pub datasets: Vec<String>,
}

impl Assessed {
    pub fn hazards(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Hazard)
    }

    /// One reason serves every decision with this key.
    pub fn key(&self) -> String {
        let mut hazards: Vec<_> = self.hazards().map(|hazard| (&hazard.code, &hazard.scope)).collect();
        hazards.sort();
        hazards.dedup();
        let digest = super::digest(&serde_json::json!({
            "domain": self.domain,
            "revision": self.revision,
            "choice": self.choice,
            "hazards": hazards,
        }));
        format!("sha256:{digest}")
    }

    /// The start of the key's digest.
    pub fn id(&self) -> String {
        self.key()["sha256:".len()..][..12].to_owned()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredJustification {
    pub key: String,
    pub created_at: String,
    /// The decision that it first answered.
    pub decision: Assessed,
    pub justification: Justification,
    /// The person who confirmed its hazards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Acceptance>,
}

impl Assessed {
    /// What a reason for it is about, where its domain says more than the choice does.
    pub fn holds_for(&self) -> Option<&str> {
        self.choice.get("holds_for")?.as_str()
    }
}
