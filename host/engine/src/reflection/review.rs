//! The rules that every justification must meet, whatever its domain. None of them judges what free text means.

use geowarrant_protocol::clip;
use geowarrant_protocol::plugins::JUSTIFICATION_SCHEMA;
use geowarrant_workspace::store::{Assessed, Justification};

const MAX_BYTES: usize = 16_000;

/// In the form that `words` gives.
const PLACEHOLDERS: &[&str] = &[
    "n a",
    "na",
    "none",
    "null",
    "nil",
    "todo",
    "to do",
    "tbd",
    "tba",
    "test",
    "testing",
    "text",
    "string",
    "placeholder",
    "foo",
    "bar",
    "asdf",
    "abc",
    "ok",
    "yes",
    "no",
    "because",
    "reason",
    "intent",
    "rationale",
    "tradeoffs",
    "why not",
    "unknown",
    "same",
    "dummy",
];

pub fn objections(decision: &Assessed, answer: &Justification) -> Vec<String> {
    let mut found = Vec::new();
    let choice = &answer.choice;
    let mut texts = vec![("intent", &answer.intent), ("choice.rationale", &choice.rationale)];
    // A choice may well cost nothing.
    if words(&choice.tradeoffs) != "none" {
        texts.push(("choice.tradeoffs", &choice.tradeoffs));
    }
    texts.extend(answer.alternatives.iter().map(|other| ("alternatives.why_not", &other.why_not)));
    for (field, _) in texts.into_iter().filter(|(_, text)| is_placeholder(text)) {
        found.push(format!("{field} is empty or a placeholder. Say it in your own words."));
    }
    found.dedup();

    for (field, value) in [("confidence", Some(&answer.confidence)), ("preserve", answer.preserve.as_ref())] {
        let allowed = &JUSTIFICATION_SCHEMA["properties"][field]["enum"];
        if value.is_some_and(|value| allowed.as_array().is_some_and(|allowed| !allowed.iter().any(|one| one == value)))
        {
            found.push(format!("{field} must be one of {allowed}."));
        }
    }
    if serde_json::to_vec(answer).map_or(true, |json| json.len() > MAX_BYTES) {
        found.push(format!("It is longer than {MAX_BYTES} bytes. A few sentences will do."));
    }
    for hazard in decision.hazards() {
        if !answer.acknowledged.iter().any(|code| code.trim().eq_ignore_ascii_case(&hazard.code)) {
            found.push(format!("The hazard {0} is not acknowledged. Change the choice, or add \"{0}\" to acknowledged and say why it is acceptable.", hazard.code));
        }
    }
    found
}

pub fn wrong_method(decision: &Assessed, answer: &Justification) -> Option<String> {
    let said = format!(" {} ", words(&answer.choice.method));
    let mut names = std::iter::once(&decision.method).chain(&decision.aliases).map(|name| words(name));
    if names.any(|name| !name.is_empty() && said.contains(&format!(" {name} "))) {
        return None;
    }
    Some(format!(
        "choice.method is {:?}, but the choice to justify is {}. Name that.",
        clip(&answer.choice.method, 100),
        clip(&decision.method, 300)
    ))
}

fn is_placeholder(text: &str) -> bool {
    let (text, words) = (text.trim(), words(text));
    let mut letters = words.chars().filter(|c| c.is_alphabetic());
    let first = letters.next();
    (text.starts_with('<') && text.ends_with('>'))
        || letters.all(|letter| Some(letter) == first)
        || PLACEHOLDERS.contains(&words.as_str())
        || words.starts_with("lorem ipsum")
}

/// Lower-case words and numbers with single spaces, so that `EPSG:3857` is in "epsg 3857" but not in "EPSG:38570".
fn words(text: &str) -> String {
    let lower = text.to_lowercase();
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
