//! The gate: each decision is measured by its domain, and passes only with a reason that fits the measurements.

mod batch;
mod confirmation;

mod domains;
mod questions;
mod refusal;
mod review;

pub use batch::Examined;

use std::sync::Arc;

use geowarrant_geo::threads::Pending;
use geowarrant_protocol::plugins::Catalog;
use geowarrant_protocol::plugins::manifest::Asks;
use geowarrant_protocol::{HostSettings, Result};
use geowarrant_workspace::CheckedPath;
use geowarrant_workspace::store::provenance::Settled;
use geowarrant_workspace::store::{Assessed, Cache, Inherited, Justification, StoredJustification};
use serde_json::Value;

use crate::call::Call;
use crate::capabilities::bindings::geowarrant::plugin::types;
use domains::Domains;
use refusal::{Open, Standing};

/// In bytes.
const LARGE_INPUT: u64 = 16 << 20;

/// A choice of method that a call makes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Decision {
    pub domain: String,
    /// The arguments of the domain's prompt, as the call spelled them.
    pub choice: Value,
    pub context: Value,
    pub datasets: Vec<Dataset>,
    /// The files that those name.
    pub inputs: Vec<CheckedPath>,
    pub defaulted: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Dataset {
    pub name: String,
    pub kind: String,
    pub settings: Vec<(String, String)>,
}

impl From<types::Dataset> for Dataset {
    fn from(types::Dataset { name, kind, settings }: types::Dataset) -> Self {
        Self { name, kind, settings: settings.into_iter().map(|setting| (setting.name, setting.value)).collect() }
    }
}

impl From<Dataset> for types::Dataset {
    fn from(Dataset { name, kind, settings }: Dataset) -> Self {
        Self {
            name,
            kind,
            settings: settings.into_iter().map(|(name, value)| types::Setting { name, value }).collect(),
        }
    }
}

pub struct Gate {
    domains: Domains,
    pub cache: Cache,
    inherited: Inherited,
    always_ask: Vec<String>,
    confirm_hazards: bool,
}

impl Gate {
    pub fn new(catalog: Arc<Catalog>, cache: Cache, inherited: Inherited, settings: &HostSettings) -> Self {
        let (always_ask, confirm_hazards) = (settings.always_ask.clone(), settings.confirm_hazards);
        Self { domains: Domains::new(catalog), cache, inherited, always_ask, confirm_hazards }
    }

    /// Settles every decision, or refuses and lists all that are still open. Good answers are stored either way.
    pub fn pass(
        &self,
        tool: &str,
        decisions: &[Decision],
        answers: &[Justification],
        call: &Arc<Call>,
    ) -> Result<Vec<Settled>> {
        self.require_domains_of(answers)?;
        let assessed = self.assess_all(decisions, call)?;
        for unused in answers.iter().filter(|answer| assessed.iter().all(|decision| decision.domain != answer.domain)) {
            call.control.warn(
                "justification_unused",
                &format!("This call makes no {} decision, so that justification was not stored.", unused.domain),
            );
        }

        let (mut settled, mut open) = (Vec::new(), Vec::new());
        for (decision, measured) in decisions.iter().zip(&assessed) {
            match self.settle(decision, measured, answer_to(measured, &assessed, answers), call)? {
                Ok(passed) => settled.push(passed),
                Err(standing) => {
                    // A batch is answered as a whole, and may hold back thousands.
                    if call.batch_answers.is_none() {
                        self.cache.leave_open(measured);
                    }
                    open.push(Open {
                        domain: &self.domains.named(&decision.domain)?.manifest,
                        prompt_args: &decision.choice,
                        measured,
                        standing,
                        share: None,
                    });
                }
            }
        }
        if !open.is_empty() {
            return Err(refusal::refuse(tool, &open));
        } else if self.confirm_hazards {
            confirmation::obtain(tool, &mut settled, &self.cache, &call.control)?;
        }
        let reused = settled.iter().filter(|passed| passed.reused).filter_map(|passed| passed.answer.as_ref());
        reused.for_each(|stored| self.cache.count_hit(&stored.key));
        Ok(settled)
    }

    /// On a large input, one domain's sample is decoded while another waits for PROJ.
    fn assess_all(&self, decisions: &[Decision], call: &Arc<Call>) -> Result<Vec<Assessed>> {
        let start = |(place, decision): (usize, &Decision)| {
            let is_large = || decision.inputs.iter().any(|input| input.size() > Some(LARGE_INPUT));
            let (own, call) = (decision.clone(), call.clone());
            ((1..call.host.cores).contains(&place) && is_large())
                .then(|| Pending::start(move || call.host.gate.domains.assess(&own, &call)))
        };
        let started = Vec::from_iter(decisions.iter().enumerate().map(start));
        let finish = |(decision, started): (_, Option<_>)| {
            started.map_or_else(|| self.domains.assess(decision, call), Pending::wait)
        };
        decisions.iter().zip(started).map(finish).collect()
    }

    fn settle(
        &self,
        decision: &Decision,
        measured: &Assessed,
        answer: Option<&Justification>,
        call: &Arc<Call>,
    ) -> Result<Result<Settled, Standing>> {
        let passed = |answer, reused| Ok(Ok(Settled { decision: measured.clone(), answer, reused }));
        if let Some(answer) = answer {
            let objections = self.review_new(measured, answer, call)?;
            if !objections.is_empty() {
                return Ok(Err(Standing::Rejected(objections)));
            }
            return passed(Some(self.cache.store(measured, answer)?), false);
        }
        let mut standing =
            match self.settle_by_batch(measured, call.batch_answers.as_deref().unwrap_or_default(), call)? {
                Ok(settled) => return Ok(Ok(settled)),
                Err(rejection) => rejection.unwrap_or(Standing::Unanswered),
            };
        if let Some(stored) = self.cache.find(measured).or_else(|| self.cache.claim(measured)) {
            // The key shows that it is about this very choice, so its name for it is not checked again.
            match self.review(measured, &stored.justification, call)? {
                objections if objections.is_empty() => return passed(Some(stored), true),
                objections => standing = Standing::CachedFails(objections),
            }
        }
        let by_default = self.domains.named(&decision.domain)?.manifest.asks == Asks::Always && !decision.defaulted;
        let asks = by_default || self.always_ask.contains(&decision.domain) || measured.hazards().next().is_some();
        if !asks {
            return passed(None, false);
        }
        // gdal-mcp never looked at the data, so its reasons cannot cover a hazard.
        for stored in
            self.inherited_reasons(decision, measured)?.into_iter().filter(|_| measured.hazards().next().is_none())
        {
            match self.review_new(measured, &stored.justification, call)? {
                objections if objections.is_empty() => return passed(Some(stored), true),
                objections => standing = Standing::CachedFails(objections),
            }
        }
        Ok(Err(standing))
    }

    /// Under the call's own spelling of the choice, and under the canonical one.
    fn inherited_reasons(&self, decision: &Decision, measured: &Assessed) -> Result<Vec<StoredJustification>> {
        let domain = &self.domains.named(&decision.domain)?.manifest;
        let canonical =
            domain.prompt.arguments.first().map(|argument| serde_json::json!({&argument.name: measured.method}));
        let spellings: Vec<Value> = std::iter::once(decision.choice.clone()).chain(canonical).collect();
        Ok(self.inherited.find(measured, &spellings, &domain.gdal_mcp_prompts))
    }

    fn review_new(&self, decision: &Assessed, answer: &Justification, call: &Arc<Call>) -> Result<Vec<String>> {
        let mut objections = Vec::from_iter(review::wrong_method(decision, answer));
        objections.extend(self.review(decision, answer, call)?);
        Ok(objections)
    }

    fn review(&self, decision: &Assessed, answer: &Justification, call: &Arc<Call>) -> Result<Vec<String>> {
        let mut objections = review::objections(decision, answer);
        objections.extend(self.domains.review(decision, answer, call)?);
        Ok(objections)
    }
}

/// By id, then by domain and method. An answer that names no decision of its domain is still taken, so that it is told why not.
fn answer_to<'a>(decision: &Assessed, all: &[Assessed], answers: &'a [Justification]) -> Option<&'a Justification> {
    let of_domain = || answers.iter().filter(|answer| answer.domain == decision.domain);
    let has_id_of = |answer: &Justification, decision: &Assessed| answer.decision_id == Some(decision.id());
    let unclaimed = || of_domain().filter(|answer| !all.iter().any(|other| has_id_of(answer, other)));
    let names = |answer: &Justification, decision: &Assessed| {
        answer.domain == decision.domain && review::wrong_method(decision, answer).is_none()
    };
    of_domain()
        .find(|answer| has_id_of(answer, decision))
        .or_else(|| unclaimed().find(|answer| names(answer, decision)))
        .or_else(|| unclaimed().find(|answer| !all.iter().any(|other| names(answer, other))))
}
