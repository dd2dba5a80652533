//! A trail, short enough for a reply.

use geowarrant_kit::prelude::*;
use geowarrant_kit::provenance;

use crate::record::{Data, Decision, Finding, Notice, State, Step};
use crate::trail::Trail;

const LIST_BYTES: usize = 2000;
const ARGUMENT_BYTES: usize = 600;
const TEXT_CHARACTERS: usize = 500;

#[output]
pub struct Lineage {
    /// For lineage: the steps, the earliest first.
    steps: Vec<Shown>,
    /// The inputs that no step made.
    sources: Vec<Named>,
    /// The inputs that have changed since a step read them.
    changed: Vec<String>,
    /// Without a record here: what the file's own metadata says, which anybody could have written.
    #[field(omit_if_empty)]
    embedded: Option<Value>,
}

#[output]
struct Shown {
    /// The step's number, from 1.
    step: u32,
    /// The tool called.
    tool: String,
    /// When, in UTC.
    created_at: String,
    /// Long values are cut.
    arguments: Value,
    /// What it read.
    inputs: Vec<Named>,
    /// What it wrote.
    outputs: Vec<Named>,
    /// The step's choices of method.
    decisions: Vec<Chosen>,
    /// What it warned of.
    warnings: Vec<Notice>,
}

#[output]
struct Named {
    /// A path in the workspace, or a URL.
    name: String,
    /// The one written.
    #[field(omit_if_empty)]
    layer: Option<String>,
    /// What has become of it since. A remote file is not asked.
    state: State,
    /// The steps that wrote it.
    #[field(omit_if_empty)]
    made_in: Vec<u32>,
    /// Another program changed it between those and this one.
    #[field(omit_if_empty)]
    edited: Option<bool>,
}

#[output]
struct Chosen {
    /// Such as resampling.
    domain: String,
    /// What was chosen.
    method: String,
    /// What was measured for this very call.
    findings: Vec<Finding>,
    /// Null where none was asked for.
    justification: Option<Reason>,
}

#[output]
struct Reason {
    /// What the result is for.
    intent: String,
    /// Why the method suits it.
    rationale: String,
    /// What it gives up.
    tradeoffs: String,
    /// The methods turned down.
    alternatives: Vec<String>,
    /// The hazards gone ahead with.
    acknowledged: Vec<String>,
    /// The person who confirmed those.
    #[field(omit_if_empty)]
    accepted: Option<Value>,
    /// It was given for an earlier call.
    reused: bool,
    /// The justification's key in the cache.
    key: String,
}

/// With the next page's offset.
pub fn summary(trail: &Trail, page: &Page) -> Result<(Lineage, Option<u64>)> {
    let sources = fitted(trail.sources().into_iter().map(|source| named(source, trail)).collect());
    let changed = fitted(trail.changed().into_iter().map(str::to_owned).collect());
    let mut embedded = None;
    if trail.steps.is_empty() && trail.cells.is_empty() {
        warning!("no_provenance", "No tool wrote {} in this workspace under that name.", trail.subject);
        let note = provenance::embedded(&trail.subject, trail.layer.as_deref())?;
        embedded =
            note.filter(|note| note.len() < report::RESULT_BYTES).map(|note| from_json(&note)).transpose()?.map(inert);
    }
    let rows = page.rows(50);
    let wanted = (1..).zip(&trail.steps).filter(|(number, _)| rows.contains(&u64::from(number - 1_u32)));
    let mut steps = Vec::from_iter(wanted.map(|(number, step)| shown(number, step, trail)));
    let room = report::RESULT_BYTES - report::size_of(&(&sources, &changed));
    let next_offset = page.finish(&mut steps, trail.steps.len() as u64, room);
    Ok((Lineage { steps, sources, changed, embedded }, next_offset))
}

fn fitted<T: report::Row>(mut rows: Vec<T>) -> Vec<T> {
    if report::fit(&mut rows, &mut { LIST_BYTES }) > 0 {
        call::warn("truncated", "A long list names only its first entries. An output holds them all.");
    }
    rows
}

/// The host takes an object with one of these keys for a reference to a file.
fn inert(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(inert).collect(),
        Value::Object(members) => {
            let kept = members.into_iter().filter(|(key, _)| key != "$input" && key != "$output");
            kept.map(|(key, member)| (key, inert(member))).collect()
        }
        other => other,
    }
}

fn shown(number: u32, step: &Step, trail: &Trail) -> Shown {
    let short = |value: &Value| match report::size_of(value) > ARGUMENT_BYTES {
        true => clip(&plain(value), ARGUMENT_BYTES / 2).into(),
        false => value.clone(),
    };
    let [inputs, outputs] =
        [&step.inputs, &step.outputs].map(|side| fitted(side.iter().map(|data| named(data, trail)).collect()));
    let notice = |notice: &Notice| Notice { message: clip(&notice.message, TEXT_CHARACTERS), ..notice.clone() };
    Shown {
        step: number,
        tool: step.tool.clone(),
        created_at: step.created_at.clone(),
        arguments: inert(step.arguments.iter().map(|(name, value)| (name.clone(), short(value))).collect()),
        inputs,
        outputs,
        decisions: step.decisions.iter().map(chosen).collect(),
        warnings: fitted(step.warnings.iter().map(notice).collect()),
    }
}

fn named(data: &Data, trail: &Trail) -> Named {
    Named {
        name: data.name.clone(),
        layer: data.layer.clone(),
        state: data.state,
        made_in: data.made_in.iter().filter_map(|call| trail.number_of(call)).collect(),
        edited: data.edited.then_some(true),
    }
}

fn chosen(decision: &Decision) -> Chosen {
    let finding = |finding: &Finding| Finding { message: clip(&finding.message, TEXT_CHARACTERS), ..finding.clone() };
    let justification = decision.answer.as_ref().map(|answer| {
        let says = |pointer| clip(answer.says(pointer), TEXT_CHARACTERS);
        let others = list(&answer.justification["alternatives"]).iter().take(5);
        Reason {
            intent: says("/intent"),
            rationale: says("/choice/rationale"),
            tradeoffs: says("/choice/tradeoffs"),
            alternatives: others.map(|other| clip(text(&other["method"]), 100)).collect(),
            acknowledged: decision.hazards().map(|hazard| hazard.code.clone()).collect(),
            accepted: answer.accepted.clone(),
            reused: decision.reused,
            key: answer.key.clone(),
        }
    });
    let (domain, method) = (decision.domain.clone(), clip(&decision.method, TEXT_CHARACTERS));
    Chosen { domain, method, findings: decision.findings.iter().map(finding).collect(), justification }
}
