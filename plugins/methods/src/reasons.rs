//! A step's choices with their reasons, and the hazards that were accepted.

use geowarrant_kit::prelude::*;

use crate::document::{Block, Line, Style};
use crate::record::{Answer, Decision, Step};
use crate::wording::{finding, sentence, short_name, term};

/// None where no reason was asked for, and nothing was measured.
pub fn choice(decision: &Decision) -> Option<Block> {
    let mut sentences = Vec::from_iter(decision.answer.iter().flat_map(reasons));
    sentences.extend(decision.answer.as_ref().filter(|_| decision.reused).map(origin));
    let notes = decision.findings.iter().filter(|found| found.severity != "hazard");
    let notes = Vec::from_iter(notes.map(|found| finding(&found.message)));
    sentences.extend((!notes.is_empty()).then(|| format!("Measured: {}", notes.join(" "))));
    let heading = format!("Choice of {}: {}.", term("domain", &decision.domain), decision.method.replace('_', " "));
    (!sentences.is_empty()).then(|| Block::Note(Line::of(Style::Strong, &heading).then(" ").then(&sentences.join(" "))))
}

fn reasons(answer: &Answer) -> Vec<String> {
    let own = [("Purpose", "/intent"), ("Reason", "/choice/rationale"), ("Trade-off", "/choice/tradeoffs")];
    let own = own.iter().map(|(label, pointer)| format!("{label}: {}", sentence(answer.says(pointer))));
    let turned_down = |other: &Value| format!("Not {}: {}", text(&other["method"]), sentence(text(&other["why_not"])));
    own.chain(list(&answer.justification["alternatives"]).iter().map(turned_down)).collect()
}

/// Of a reason that was reused. Its author may have had other data in mind.
fn origin(answer: &Answer) -> String {
    let first = &answer.decision;
    let datasets =
        Vec::from_iter(list(&first["datasets"]).iter().take(3).map(|name| short_name(text(name)))).join(", ");
    let subject = match (first["choice"]["holds_for"].as_str(), datasets.as_str()) {
        (Some(matter), _) => format!("for {matter}, in {datasets},"),
        (None, "") => "ahead of any data,".to_owned(),
        (None, _) => format!("for {datasets}"),
    };
    let day = String::from_iter(answer.created_at.chars().take(10));
    format!("This reason was first given {subject} on {day}, and was checked again on these data.")
}

pub fn hazards(number: usize, step: &Step) -> Vec<Block> {
    let mut items = Vec::new();
    for (decision, answer) in step.answered() {
        let who = answer
            .accepted
            .as_ref()
            .map_or("The caller acknowledged it; no person was asked.".to_owned(), |accepted| {
                format!("Accepted by {} at {}.", text(&accepted["by"]), text(&accepted["at"]))
            });
        let reason = sentence(answer.says("/choice/rationale"));
        for hazard in decision.hazards() {
            let line = Line::plain(&format!("Step {number}: {} Reason: {reason} {who}", finding(&hazard.message)));
            items.push(Block::Item(None, line));
        }
    }
    items
}
