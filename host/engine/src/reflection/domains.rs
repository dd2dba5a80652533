//! Calling the domains, and believing nothing that they return unchecked.

use std::sync::Arc;

use geowarrant_protocol::plugins::{Catalog, DomainEntry};
use geowarrant_protocol::sync::BoundedCache;
use geowarrant_protocol::{Error, Result, clip, err};
use geowarrant_workspace::FileCache;
use geowarrant_workspace::store::batch::SURVEY_CACHE_CAPACITY;
use geowarrant_workspace::store::{Alternative, Assessed, Finding, Justification, Severity};
use serde_json::{Value, json};

use super::Decision;
use crate::call::Call;
use crate::capabilities::AssessRights;
use crate::capabilities::bindings::exports::geowarrant::plugin::domain as wit;
use crate::capabilities::bindings::geowarrant::plugin::types;

const MAX_FINDINGS: usize = 12;
const MAX_ASSESSMENT_BYTES: usize = 16_000;
/// They only label a decision. An output's record lists every input.
const MAX_NAMED_DATASETS: usize = 400;

pub struct Domains {
    catalog: Arc<Catalog>,
    /// By the decision, and what was stated of its datasets.
    assessments: FileCache<(Decision, String), Assessed>,
    /// Objections, by the decision and the answer, which are all that a review can read.
    reviews: BoundedCache<(Assessed, Justification), Vec<String>>,
}

impl Domains {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        let assessments = FileCache::new(SURVEY_CACHE_CAPACITY);
        Self { catalog, assessments, reviews: BoundedCache::new(SURVEY_CACHE_CAPACITY) }
    }

    pub fn named(&self, name: &str) -> Result<&DomainEntry> {
        self.catalog.domains.get(name).ok_or_else(|| {
            let known: Vec<_> = self.catalog.domains.keys().map(String::as_str).collect();
            err!("unknown_domain", "There is no domain {:?}. Use one of: {}.", clip(name, 100), known.join(", "))
        })
    }

    pub fn canonicalise(&self, name: &str, choice: &Value, call: &Arc<Call>) -> Result<Assessed> {
        let domain = self.named(name)?;
        let ran = call.domain_export(&domain.plugin, AssessRights::default(), |exports, store| {
            exports.call_canonicalise(store, name, &choice.to_string())
        });
        let choice = closed(domain, ran)?.0;
        checked(domain, wit::Assessment { choice, findings: Vec::new(), better: Vec::new() }, Vec::new())
    }

    pub fn assess(&self, decision: &Decision, call: &Arc<Call>) -> Result<Assessed> {
        let Decision { domain: name, choice, context, datasets, inputs, .. } = decision;
        let domain =
            self.named(name).map_err(|_| failed(name, "It is not loaded; the operator must add its plugin."))?;
        self.assessments.get_or_insert_with((decision.clone(), call.statements().digest()), || {
            let datasets: Vec<types::Dataset> = datasets.iter().cloned().map(Into::into).collect();
            let ran =
                call.domain_export(&domain.plugin, AssessRights { datasets: inputs.clone() }, |exports, store| {
                    exports.call_assess(store, name, &choice.to_string(), &context.to_string(), &datasets)
                });
            let (value, effects) = closed(domain, ran)?;
            Ok((
                checked(domain, value, datasets.into_iter().map(|dataset| dataset.name).collect())?,
                effects.files_read,
            ))
        })
    }

    pub fn review(&self, decision: &Assessed, answer: &Justification, call: &Arc<Call>) -> Result<Vec<String>> {
        let (name, domain) = (&decision.domain, self.named(&decision.domain)?);
        let key = (Assessed { datasets: Vec::new(), ..decision.clone() }, answer.clone());
        self.reviews.get_or_insert_with(&key, || {
            let ran = call.domain_export(&domain.plugin, AssessRights::default(), |exports, store| {
                exports.call_review(store, name, &to_wit(decision), &json!(answer).to_string())
            });
            Ok(closed(domain, ran)?.0.iter().take(MAX_FINDINGS).map(|objection| clip(objection, 600)).collect())
        })
    }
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
    err!("domain_failed", "The call is refused, because the domain {domain} could not judge it. {why}")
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
            // One that lists thousands of files.
            scope: if finding.scope.len() > MAX_ASSESSMENT_BYTES {
                geowarrant_workspace::store::sha256(&finding.scope)
            } else {
                finding.scope
            },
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
        datasets: Vec::new(),
    };
    let scopes: usize = assessed.findings.iter().map(|finding| finding.scope.len()).sum();
    if assessed.findings.len() > MAX_FINDINGS || json!(assessed).to_string().len() > MAX_ASSESSMENT_BYTES + scopes {
        return Err(malformed(&format!("more than {MAX_FINDINGS} findings or {MAX_ASSESSMENT_BYTES} bytes")));
    }
    Ok(Assessed { datasets: datasets.into_iter().take(MAX_NAMED_DATASETS).collect(), ..assessed })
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
