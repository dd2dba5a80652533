//! `store_justification`: answering the gate in a call of its own, as gdal-mcp's clients do.

use std::collections::BTreeMap;

use geowarrant_kit::justifications::{self, Question};
use geowarrant_kit::prelude::*;

plugin! { name: "justify", capabilities: ["justifications"], tools: [StoreJustification] }

/// Store a reason for a choice of method, ahead of the call that needs it. Passing `justifications` to that call does the same in one step.
/// A hazard can be acknowledged here only with the `decision_id` from a refusal.
#[input]
struct StoreJustification {
    /// The domain that asks, such as crs_datum or resampling.
    domain: String,
    /// The reason. It needs intent, choice and confidence.
    justification: BTreeMap<String, Value>,
    /// The choice, as the arguments of the domain's prompt: {"dst_crs": "EPSG:32633"} or {"method": "cubic"}.
    prompt_args: Option<BTreeMap<String, Value>>,
    /// Answers that very decision of a refusal, hazards included, in place of prompt_args.
    decision_id: Option<String>,
    /// The domain's prompt, such as justify_crs_selection.
    prompt_name: Option<String>,
    /// Ignored: a reason serves every tool.
    #[expect(dead_code, reason = "gdal-mcp's clients send it")]
    tool_name: Option<String>,
}

#[output]
struct Stored {
    /// Always `stored`.
    status: &'static str,
    /// The domain.
    domain: String,
    /// The name of the domain's prompt.
    prompt_name: String,
    /// The key that the reason is stored under.
    cache_key: String,
    /// What to do next.
    message: &'static str,
}

impl Tool for StoreJustification {
    const TOOLSET: Option<&str> = Some("core");
    type Output = Stored;

    fn run(&self) -> Result<Stored> {
        let prompt_name = self.prompt_name()?;
        let cache_key = self.question()?.answer(&json!(self.justification).to_string())?;
        Ok(Stored {
            status: "stored",
            domain: self.domain.clone(),
            prompt_name,
            cache_key,
            message: "Repeat the call. The reason is checked against that call's data, and a hazard that it does not cover will be asked about.",
        })
    }
}

impl StoreJustification {
    fn prompt_name(&self) -> Result<String> {
        let domains = justifications::domains();
        let Some(domain) = domains.iter().find(|domain| domain.name == self.domain) else {
            let known: Vec<_> = domains.iter().map(|domain| domain.name.as_str()).collect();
            bail!(
                "unknown_domain",
                "There is no domain {:?}. Use one of: {}.",
                report::clip(&self.domain, 100),
                known.join(", ")
            );
        };
        if self.prompt_name.as_ref().is_some_and(|name| *name != domain.prompt_name) {
            bail_argument!("The prompt of {} is {}. Correct prompt_name or domain.", domain.name, domain.prompt_name);
        }
        Ok(domain.prompt_name.clone())
    }

    fn question(&self) -> Result<Question> {
        let id = self.decision_id.as_deref().or_else(|| self.justification.get("decision_id")?.as_str());
        let question = match (id, &self.prompt_args) {
            (Some(id), _) => Question::from_refusal(id)?,
            (None, Some(choice)) => Question::about_choice(&self.domain, &json!(choice).to_string())?,
            (None, None) => {
                bail_argument!("The choice is not named. Give prompt_args or decision_id.");
            }
        };
        if question.domain() != self.domain {
            bail_argument!("That decision belongs to {}. Correct decision_id or domain.", question.domain());
        }
        Ok(question)
    }
}
