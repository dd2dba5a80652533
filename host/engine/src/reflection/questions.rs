//! Taking a justification apart from the call that needs it, as `store_justification` does.

use std::sync::Arc;

use geowarrant_protocol::{Result, clip, err};
use geowarrant_workspace::store::{Assessed, Justification};
use serde_json::Value;

use super::{Gate, refusal};
use crate::call::Call;

impl Gate {
    pub fn about_choice(&self, domain: &str, choice: Value, call: &Arc<Call>) -> Result<Assessed> {
        self.domains.canonicalise(domain, &choice, call)
    }

    pub fn open_decision(&self, id: &str) -> Result<Assessed> {
        let is_current = |decision: &Assessed| {
            self.domains.named(&decision.domain).is_ok_and(|domain| domain.manifest.revision == decision.revision)
        };
        self.cache.open_decision(id).filter(is_current).ok_or_else(|| {
            err!(
                "unknown_decision",
                "No refusal of the last day listed the decision {:?}. Repeat the refused call to get its id.",
                clip(id, 40)
            )
        })
    }

    /// Gives the key.
    pub fn answer(&self, decision: &Assessed, mut justification: Value, call: &Arc<Call>) -> Result<String> {
        if let Some(fields) = justification.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            fields.insert("domain".to_owned(), decision.domain.clone().into());
            for choice in ["confidence", "preserve"] {
                if let Some(Value::String(text)) = fields.get_mut(choice) {
                    text.make_ascii_lowercase();
                }
            }
        }
        let answer: Justification = serde_json::from_value(justification).map_err(|cause| {
            refusal::reject(&[format!(
                "It needs intent, choice {{method, rationale, tradeoffs}} and confidence: {}.",
                clip(&cause.to_string(), 200)
            )])
        })?;
        match self.review_new(decision, &answer, call)? {
            objections if objections.is_empty() => Ok(self.cache.store(decision, &answer)?.key),
            objections => Err(refusal::reject(&objections)),
        }
    }
}
