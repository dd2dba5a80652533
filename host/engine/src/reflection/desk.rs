//! Taking a justification apart from the call that needs it, as `store_justification` does.

use geowarrant_protocol::{Error, Result, clip};
use geowarrant_workspace::store::{Assessed, Cache, Justification};
use serde_json::Value;

use super::{Gate, refusal};
use crate::capabilities::{Desk, Rights};

impl Desk for Gate {
    fn domains(&self) -> Vec<(String, String)> {
        self.domains.all().map(|domain| (domain.manifest.name.clone(), domain.manifest.prompt.name.clone())).collect()
    }

    fn cache(&self) -> &Cache {
        &self.cache
    }

    fn about_choice(&self, domain: &str, choice: Value, rights: &Rights) -> Result<Assessed> {
        self.domains.canonicalise(domain, &choice, rights)
    }

    fn open_decision(&self, id: &str) -> Result<Assessed> {
        let is_current = |decision: &Assessed| {
            self.domains.named(&decision.domain).is_ok_and(|domain| domain.manifest.revision == decision.revision)
        };
        self.cache.open_decision(id).filter(is_current).ok_or_else(|| {
            Error::new(
                "unknown_decision",
                format!(
                    "No refusal of the last day listed the decision {:?}. Repeat the refused call to get its id.",
                    clip(id, 40)
                ),
            )
        })
    }

    fn answer(&self, decision: &Assessed, mut justification: Value, rights: &Rights) -> Result<String> {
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
        match self.review_new(decision, &answer, rights)? {
            objections if objections.is_empty() => Ok(self.cache.store(decision, &answer)?.key),
            objections => Err(refusal::reject(&objections)),
        }
    }
}
