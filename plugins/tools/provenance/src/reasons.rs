//! The justification cache, listed and pruned.

use geowarrant_kit::justifications;
use geowarrant_kit::prelude::*;
use geowarrant_kit::search::{Document, matching};
use serde::Deserialize;

use crate::Report;
use crate::record::{Answer, Decision};

/// The least of a key that names it: as much as a decision's id.
const SHORTEST_KEY: usize = 12;

#[derive(Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub answer: Answer,
    pub decision: Decision,
    hits: u64,
    last_used: Option<String>,
}

#[output]
pub struct Stored {
    /// What forget takes.
    key: String,
    /// Such as resampling.
    domain: String,
    /// What was chosen.
    method: String,
    /// What the result was for.
    intent: String,
    /// Why the method suits it.
    rationale: String,
    /// The hazards that it goes ahead with.
    acknowledged: Vec<String>,
    /// The person who confirmed those.
    #[field(omit_if_empty)]
    accepted: Option<Value>,
    /// The dataset that it was given for.
    first_dataset: Option<String>,
    /// When, in UTC.
    created_at: String,
    /// How many later calls ran under it.
    hit_count: u64,
    /// When the last of those did.
    last_used_at: Option<String>,
}

pub fn entries() -> Result<Vec<Entry>> {
    justifications::stored()?.iter().map(|entry| from_json(entry)).collect()
}

pub fn list(query: Option<&str>, page: &Page) -> Result<Report> {
    let mut found = entries()?;
    found.sort_by(|a, b| {
        (b.hits, &b.answer.created_at, &b.answer.key).cmp(&(a.hits, &a.answer.created_at, &a.answer.key))
    });
    if let Some(query) = query.filter(|query| !query.trim().is_empty()) {
        found = matching(found, query, Entry::document);
    }
    let (rows, total) = (page.rows(50), found.len() as u64);
    let mut stored =
        Vec::from_iter((0..).zip(found).filter(|(index, _)| rows.contains(index)).map(|(_, entry)| entry.shown()));
    let next_offset = page.finish(&mut stored, total, report::RESULT_BYTES);
    Ok(Report { stored: Some(stored), total, next_offset, ..Report::default() })
}

pub fn forget(key: &str) -> Result<Report> {
    let start = key.trim().trim_start_matches("sha256:");
    let is_named = |entry: &Entry| {
        start.len() >= SHORTEST_KEY && entry.answer.key.trim_start_matches("sha256:").starts_with(start)
    };
    let entry = entries()?.into_iter().find(is_named).ok_or_else(|| {
        err!("not_found", "No justification has the key {:?}. The action justifications lists them.", clip(key, 80))
    })?;
    justifications::forget(&entry.answer.key)?;
    Ok(Report { stored: Some(vec![entry.shown()]), total: 1, ..Report::default() })
}

impl Entry {
    fn document(&self) -> Document {
        let (decision, answer) = (&self.decision, &self.answer);
        let hazards = decision.hazards().map(|hazard| hazard.code.as_str());
        let labels = Vec::from_iter(hazards.chain(decision.datasets.iter().map(String::as_str))).join(" ");
        let reasons = format!("{} {}", answer.says("/choice/rationale"), answer.says("/choice/tradeoffs"));
        Document::new([&format!("{} {}", decision.domain, decision.method), answer.says("/intent"), &labels, &reasons])
    }

    fn shown(self) -> Stored {
        let Self { answer, decision, hits, last_used } = self;
        Stored {
            method: clip(&decision.method, 400),
            intent: clip(answer.says("/intent"), 400),
            rationale: clip(answer.says("/choice/rationale"), 600),
            acknowledged: decision.hazards().map(|hazard| hazard.code.clone()).collect(),
            first_dataset: decision.datasets.first().cloned(),
            domain: decision.domain,
            key: answer.key,
            accepted: answer.accepted,
            created_at: answer.created_at,
            hit_count: hits,
            last_used_at: last_used,
        }
    }
}
