//! The gate for a batch. Its answers stand for every item, and it asks once for all the items that decide alike.

use std::sync::Arc;

use geowarrant_protocol::{Control, Result};
use geowarrant_workspace::store::provenance::Settled;
use geowarrant_workspace::store::{Assessed, Justification};
use serde_json::Value;

use super::refusal::{self, Open, Share, Standing};
use super::{Decision, Gate, confirmation, review};
use crate::call::Call;

const MOST_GROUPS: usize = 12;
const EXAMPLES: usize = 3;

/// Where one item stands with the gate.
pub struct Examined {
    item: String,
    open: Vec<Unsettled>,
    /// Those that passed with a hazard.
    hazardous: Vec<Settled>,
}

struct Unsettled {
    prompt_args: Value,
    measured: Assessed,
    standing: Standing,
}

impl Unsettled {
    /// A hazard's scope is left out, or each file would be a group of its own.
    fn group(&self) -> (&str, &Value, Vec<&str>) {
        let mut codes = Vec::from_iter(self.measured.hazards().map(|hazard| hazard.code.as_str()));
        codes.sort_unstable();
        codes.dedup();
        (&self.measured.domain, &self.measured.choice, codes)
    }
}

impl Gate {
    /// The first of the batch's answers that holds, or else why one of them does not.
    pub(super) fn settle_by_batch(
        &self,
        measured: &Assessed,
        answers: &[Justification],
        call: &Arc<Call>,
    ) -> Result<Result<Settled, Option<Standing>>> {
        let mut own = Vec::from_iter(answers.iter().filter(|answer| answer.domain == measured.domain));
        // A reason that was written for a hazard should not stand for the items without it.
        own.sort_by_key(|answer| (review::wrong_method(measured, answer).is_some(), !answer.acknowledged.is_empty()));
        let mut rejection = None;
        for answer in own {
            let objections = self.review_new(measured, answer, call)?;
            if objections.is_empty() {
                let answer = Some(self.cache.store_once(measured, answer)?);
                return Ok(Ok(Settled { decision: measured.clone(), answer, reused: false }));
            }
            rejection.get_or_insert(Standing::Rejected(objections));
        }
        Ok(Err(rejection))
    }

    pub fn examine(&self, item: String, decisions: &[Decision], call: &Arc<Call>) -> Result<Examined> {
        let (mut open, mut hazardous) = (Vec::new(), Vec::new());
        for decision in decisions {
            let measured = self.domains.assess(decision, call)?;
            match self.settle(decision, &measured, None, call)? {
                Ok(settled) => hazardous.extend(measured.hazards().next().map(|_| settled)),
                Err(standing) => open.push(Unsettled { prompt_args: decision.choice.clone(), measured, standing }),
            }
        }
        Ok(Examined { item, open, hazardous })
    }

    /// Refuses if a choice has no reason at all, or if no item could run. Otherwise an open hazard only holds its item back.
    pub fn admit_batch(&self, tool: &str, mut items: Vec<Examined>, unseen: usize, control: &Control) -> Result<()> {
        let mut groups: Vec<(&Unsettled, Share)> = Vec::new();
        for (item, open) in
            items.iter().flat_map(|examined| examined.open.iter().map(move |open| (&examined.item, open)))
        {
            let key = open.group();
            let share = match groups.iter().position(|(first, _)| first.group() == key) {
                Some(index) => &mut groups[index].1,
                None => {
                    &mut groups
                        .push_mut((open, Share { count: 0, examined: items.len(), unseen, examples: Vec::new() }))
                        .1
                }
            };
            share.count += 1;
            share.examples.extend((share.examples.len() < EXAMPLES).then(|| item.clone()));
        }
        let held = items.iter().filter(|examined| !examined.open.is_empty()).count();
        if held > 0 && (held == items.len() || groups.iter().any(|(first, _)| first.group().2.is_empty())) {
            groups.sort_by_key(|(first, share)| (!first.group().2.is_empty(), std::cmp::Reverse(share.count)));
            let listed = groups.into_iter().take(MOST_GROUPS).map(|(first, share)| {
                let Unsettled { prompt_args, measured, standing } = first;
                self.cache.leave_open(measured);
                let domain = &self.domains.named(&measured.domain)?.manifest;
                Ok(Open { domain, prompt_args, measured, standing: standing.clone(), share: Some(share) })
            });
            return Err(refusal::refuse(tool, &listed.collect::<Result<Vec<_>>>()?));
        }
        if self.confirm_hazards {
            let ready = items.iter_mut().filter(|examined| examined.open.is_empty());
            let mut hazardous = Vec::from_iter(ready.flat_map(|examined| std::mem::take(&mut examined.hazardous)));
            // Without a yes, each of those items is held back when its turn comes.
            if let Err(error) = confirmation::obtain(tool, &mut hazardous, &self.cache, control) {
                control.warn(&error.code, &error.message);
            }
        }
        Ok(())
    }

    pub fn require_domains_of(&self, answers: &[Justification]) -> Result<()> {
        answers.iter().try_for_each(|answer| self.domains.named(&answer.domain).map(drop))
    }
}
