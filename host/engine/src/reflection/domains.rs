//! Calling the domains, and believing nothing that they return unchecked.

use std::sync::Arc;

use geowarrant_protocol::plugins::{Catalog, DomainEntry};
use geowarrant_protocol::sync::Memo;
use geowarrant_protocol::{Error, Result, clip};
use geowarrant_workspace::Remembered;
use geowarrant_workspace::store::batch::SURVEY_MEMO_CAPACITY;
use geowarrant_workspace::store::{self, Alternative, Assessed, Finding, Justification, Severity};
use serde_json::{Value, json};

use super::Decision;
use crate::capabilities::Rights;
use crate::capabilities::bindings::exports::geowarrant::plugin::domain as wit;
use crate::instances::{Ran, Runtime};

const MAX_FINDINGS: usize = 12;
const MAX_ASSESSMENT_BYTES: usize = 16_000;

pub struct Domains {
    catalog: Arc<Catalog>,
    runtime: Arc<Runtime>,
    assessments: Remembered<Assessed>,
    /// Objections, by a digest of the decision and the answer, which are all that a review can read.
    reviews: Memo<String, Vec<String>>,
}

impl Domains {
    pub fn new(catalog: Arc<Catalog>, runtime: Arc<Runtime>) -> Self {
        let assessments = Remembered::with_capacity(SURVEY_MEMO_CAPACITY);
        Self { catalog, runtime, assessments, reviews: Memo::new(SURVEY_MEMO_CAPACITY) }
    }

    pub fn all(&self) -> impl Iterator<Item = &DomainEntry> {
        self.catalog.domains.values()
    }

    pub fn named(&self, name: &str) -> Result<&DomainEntry> {
        self.catalog.domains.get(name).ok_or_else(|| {
            let known: Vec<_> = self.catalog.domains.keys().map(String::as_str).collect();
            Error::new(
                "unknown_domain",
                format!("There is no domain {:?}. Use one of: {}.", clip(name, 100), known.join(", ")),
            )
        })
    }

    pub fn canonicalise(&self, name: &str, choice: &Value, rights: &Rights) -> Result<Assessed> {
        let domain = self.named(name)?;
        let ran = self.runtime.domain(&domain.plugin, reading(rights, &[]), |exports, store| {
            exports.call_canonicalise(store, name, &choice.to_string())
        });
        let choice = closed(domain, ran)?.value;
        checked(domain, wit::Assessment { choice, findings: Vec::new(), better: Vec::new() }, Vec::new())
    }

    pub fn assess(&self, decision: &Decision, rights: &Rights) -> Result<Assessed> {
        let Decision { domain: name, choice, context, datasets, .. } = decision;
        let domain =
            self.named(name).map_err(|_| failed(name, "It is not loaded; the operator must add its plugin."))?;
        let names: Vec<_> = datasets.iter().map(|dataset| dataset.name.clone()).collect();
        // A stand-in belongs to one call, and its URL may since have come to mean another file.
        let stand_ins =
            Vec::from_iter(rights.inputs.iter().filter(|input| input.origin().is_some()).map(|input| input.relative()));
        let key = store::digest(&json!([name, choice, context, format!("{datasets:?} {stand_ins:?}")]));
        self.assessments.get_or_try(key, || {
            let ran = self.runtime.domain(&domain.plugin, reading(rights, &names), |exports, store| {
                exports.call_assess(store, name, &choice.to_string(), &context.to_string(), datasets)
            });
            let Ran { value, files_read, .. } = closed(domain, ran)?;
            Ok((checked(domain, value, names.clone())?, files_read))
        })
    }

    pub fn review(&self, decision: &Assessed, answer: &Justification, rights: &Rights) -> Result<Vec<String>> {
        let (name, domain) = (&decision.domain, self.named(&decision.domain)?);
        let (assessment, answer) = (to_wit(decision), json!(answer).to_string());
        self.reviews.get_or_try(store::sha256(format!("{name} {assessment:?} {answer}")), || {
            let ran = self.runtime.domain(&domain.plugin, reading(rights, &[]), |exports, store| {
                exports.call_review(store, name, &assessment, &answer)
            });
            Ok(closed(domain, ran)?.value.iter().take(MAX_FINDINGS).map(|objection| clip(objection, 600)).collect())
        })
    }
}

/// A domain reads the datasets of its decision, and nothing else.
fn reading(rights: &Rights, datasets: &[String]) -> Rights {
    let inputs = rights.inputs.iter().filter(|input| datasets.contains(&input.to_string()));
    Rights { inputs: inputs.cloned().collect(), outputs: Vec::new(), running: false, desk: None, ..rights.clone() }
}

/// The gate fails closed. A bundled domain's error about the data passes as it is; any other names the domain.
fn closed<T>(domain: &DomainEntry, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| match error.code.as_str() {
        "cancelled" => error,
        "plugin_failed" | "deadline_exceeded" | "not_granted" => failed(&domain.manifest.name, &error.message),
        _ if domain.plugin.allowance.is_some() => failed(&domain.manifest.name, &error.message),
        _ => error,
    })
}

fn failed(domain: &str, why: &str) -> Error {
    Error::new("domain_failed", format!("The call is refused, because the domain {domain} could not judge it. {why}"))
        .with("domain", domain.into())
}

fn checked(domain: &DomainEntry, assessment: wit::Assessment, datasets: Vec<String>) -> Result<Assessed> {
    let malformed =
        |what: &str| failed(&domain.manifest.name, &domain.plugin.fault(&format!("returned {what}")).message);
    let parse = |json: &str| serde_json::from_str(json).map_err(|_| malformed("text that is not JSON"));
    let finding = |finding: wit::Finding| {
        let severity = match finding.severity.as_str() {
            "note" => Severity::Note,
            "hazard" => Severity::Hazard,
            _ => return Err(malformed("a severity that is neither note nor hazard")),
        };
        Ok(Finding {
            severity,
            evidence: parse(&finding.evidence)?,
            code: finding.code,
            message: finding.message,
            scope: finding.scope,
        })
    };
    let wit::Assessment { choice, findings, better } = assessment;
    let assessed = Assessed {
        domain: domain.manifest.name.clone(),
        revision: domain.manifest.revision,
        choice: parse(&choice.value)?,
        method: choice.method,
        aliases: choice.aliases,
        findings: findings.into_iter().map(finding).collect::<Result<_>>()?,
        better: better.into_iter().map(|option| Alternative { method: option.method, reason: option.reason }).collect(),
        datasets,
    };
    if assessed.findings.len() > MAX_FINDINGS || json!(assessed).to_string().len() > MAX_ASSESSMENT_BYTES {
        return Err(malformed(&format!("more than {MAX_FINDINGS} findings or {MAX_ASSESSMENT_BYTES} bytes")));
    }
    Ok(assessed)
}

fn to_wit(decision: &Assessed) -> wit::Assessment {
    let Assessed { choice, method, aliases, findings, better, .. } = decision.clone();
    let finding = |Finding { code, severity, message, evidence, scope }| {
        let severity = if severity == Severity::Hazard { "hazard" } else { "note" };
        wit::Finding { code, severity: severity.to_owned(), message, evidence: evidence.to_string(), scope }
    };
    wit::Assessment {
        choice: wit::CanonicalChoice { value: choice.to_string(), method, aliases },
        findings: findings.into_iter().map(finding).collect(),
        better: better.into_iter().map(|Alternative { method, reason }| wit::Alternative { method, reason }).collect(),
    }
}
