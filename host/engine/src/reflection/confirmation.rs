//! Putting a hazard that the agent has acknowledged to the person.

use std::collections::BTreeMap;

use geowarrant_protocol::{Control, Error, Result, Verdict, clip};
use geowarrant_workspace::store::provenance::Settled;
use geowarrant_workspace::store::{Assessed, Cache, StoredJustification};
use serde_json::json;

/// One question covers the call. A yes is stored with each reason, and so holds wherever that does.
pub fn obtain(tool: &str, settled: &mut [Settled], cache: &Cache, control: &Control) -> Result<()> {
    let hazardous = settled.iter_mut().filter(|passed| passed.decision.hazards().next().is_some());
    let answered = hazardous.filter_map(|Settled { decision, answer, .. }| Some((&*decision, answer.as_mut()?)));
    let waiting = Vec::from_iter(answered.filter(|(_, answer)| answer.accepted.is_none()));
    if waiting.is_empty() {
        return Ok(());
    }
    let mut codes =
        Vec::from_iter(waiting.iter().flat_map(|(decision, _)| decision.hazards().map(|hazard| hazard.code.clone())));
    codes.sort();
    codes.dedup();
    let refusal = |code, message: String| Err(Error::new(code, message).with("hazards", json!(codes)));
    // The items of a batch that decide alike are shown once.
    let mut kinds = BTreeMap::<_, (String, usize)>::new();
    for (decision, answer) in &waiting {
        let kind = (&decision.domain, &decision.method, Vec::from_iter(decision.hazards().map(|hazard| &hazard.code)));
        kinds.entry(kind).and_modify(|(_, more)| *more += 1).or_insert_with(|| (describe(decision, answer), 0));
    }
    let counted = |(text, more)| {
        if more > 0 { format!("For {} datasets, of which this is the first:\n{text}", more + 1) } else { text }
    };
    let described = Vec::from_iter(kinds.into_values().map(counted)).join("\n\n");
    let question = format!("The agent wants to run {tool}, although the result will probably be wrong.\n\n{described}");
    match control.ask(question)? {
        Verdict::Accepted(acceptance) => waiting.into_iter().try_for_each(|(_, answer)| {
            answer.accepted = Some(acceptance.clone());
            cache.keep(answer)
        }),
        Verdict::Declined => {
            // Or the reason would pass once the option is off. One that was never kept is no loss.
            waiting.iter().for_each(|(_, answer)| drop(cache.forget(&answer.key)));
            let cause = format!("The person did not accept {}, so {tool} did not run", codes.join(", "));
            refusal("hazard_declined", format!("{cause}. Change the choice, or ask them what they want."))
        }
        Verdict::Unheard => refusal(
            "confirmation_unavailable",
            format!(
                "On this server a hazard ({}) needs the person's own yes (confirm_hazards), and none could be had, so {tool} did not run. \
                 Change the choice, or make the call from a client that supports MCP elicitation, and not in the background.",
                codes.join(", ")
            ),
        ),
    }
}

/// The agent's words come last and on one line, so that they cannot pass for a measurement.
fn describe(decision: &Assessed, answer: &StoredJustification) -> String {
    let one_line = |text: &str, limit| clip(text, limit).replace(char::is_control, " ");
    let mut lines = vec![format!(
        "{}: {}, on {}",
        decision.domain,
        one_line(&decision.method, 200),
        one_line(&decision.datasets.join(", "), 300)
    )];
    lines
        .extend(decision.hazards().map(|hazard| format!("Hazard {}: {}", hazard.code, one_line(&hazard.message, 600))));
    lines.push(format!("The agent says: \"{}\"", one_line(&answer.justification.choice.rationale, 600)));
    lines.join("\n")
}
