//! The steps behind a file, or those of a session, in one form.

use std::collections::{BTreeSet, HashSet};

use geowarrant_kit::prelude::*;
use serde::Deserialize;

use crate::record::{Data, State, Step, files_now, have_same_bytes, is_remote, is_same_layer};

pub const MOST_STEPS: u32 = 1000;
const MOST_NAMED: usize = 8;

#[derive(Default)]
pub struct Trail {
    /// The file's display name, or words for the session.
    pub subject: String,
    pub layer: Option<String>,
    /// The earliest first.
    pub steps: Vec<Step>,
    /// Empty for a file.
    pub cells: Vec<Cell>,
    /// Something else has changed the file since its last step.
    pub is_edited: bool,
    /// Likewise, of several files.
    pub edited_since: Vec<String>,
    /// Those of several files that no step made.
    pub untouched: Vec<Data>,
    pub is_cut: bool,
}

/// One call of `run_code`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cell {
    pub code: String,
    pub error: Option<String>,
    /// How many bytes of the code ran to their end.
    pub completed: usize,
    pub steps: Vec<Step>,
    /// The keys of the justifications that it ran under.
    pub reasons: Vec<String>,
}

#[derive(Deserialize)]
struct History {
    cells: Vec<Cell>,
    is_cut: bool,
}

impl Trail {
    pub fn of_file(uri: &str, layer: Option<&str>) -> Result<Self> {
        let subject = documents::admit(uri)?;
        let (steps, lineage) = Step::behind(&subject, layer, MOST_STEPS)?;
        if let Some(layer) = layer.filter(|_| steps.is_empty() && Step::maker_of(&subject, None).is_some()) {
            bail!("unknown_layer", "No tool wrote a layer {layer:?} in {subject}. vector_info lists its layers.");
        }
        let (is_edited, is_cut) = (lineage.is_edited, lineage.is_cut);
        Ok(Self { subject, layer: layer.map(str::to_owned), steps, is_edited, is_cut, ..Self::default() })
    }

    /// Of several of the call's inputs, each with its layer. One that no step made is a source.
    pub fn of_inputs(inputs: &[(String, Option<String>)], most: u32) -> Result<Self> {
        let mut trail = Self::default();
        for (name, layer) in inputs {
            let (steps, lineage) = if is_remote(name) {
                (Vec::new(), None)
            } else {
                Step::behind(name, layer.as_deref(), most).map(|(steps, lineage)| (steps, Some(lineage)))?
            };
            if steps.is_empty() {
                let files = if is_remote(name) { Vec::new() } else { files_now(name).unwrap_or_default() };
                trail.untouched.push(Data { name: name.clone(), files, ..Data::default() });
            }
            trail.is_cut |= lineage.as_ref().is_some_and(|lineage| lineage.is_cut);
            trail.edited_since.extend(lineage.filter(|lineage| lineage.is_edited).map(|_| name.clone()));
            let new = Vec::from_iter(steps.into_iter().filter(|step| trail.number_of(&step.call).is_none()));
            trail.steps.extend(new);
        }
        Ok(trail)
    }

    pub fn of_session(session: &str) -> Result<Self> {
        let History { cells, is_cut } = from_json(&directory::read(&format!("session://{session}"))?)?;
        let mut steps: Vec<Step> = Vec::new();
        for mut step in cells.iter().flat_map(|cell| cell.steps.clone()) {
            step.inputs.iter_mut().for_each(|input| link(input, &steps));
            for output in &mut step.outputs {
                output.state = state_of_output(output, &step.call);
            }
            steps.push(step);
        }
        Ok(Self { subject: format!("the session {session}"), steps, cells, is_cut, ..Self::default() })
    }

    /// From 1.
    pub fn number_of(&self, call: &str) -> Option<u32> {
        self.steps.iter().position(|step| step.call == call).map(|index| index as u32 + 1)
    }

    /// The inputs that no step here wrote, each version once.
    pub fn sources(&self) -> Vec<&Data> {
        let mut seen = HashSet::new();
        let is_source = |input: &&Data| input.made_in.iter().all(|call| self.number_of(call).is_none());
        self.inputs()
            .filter(is_source)
            .chain(&self.untouched)
            .filter(|input| {
                // Without a digest, it is taken for the version that is known.
                let is_known = input.digest().is_empty() && seen.iter().any(|(name, _)| *name == &input.name);
                !is_known && seen.insert((&input.name, input.digest()))
            })
            .collect()
    }

    fn inputs(&self) -> impl Iterator<Item = &Data> {
        self.steps.iter().flat_map(|step| &step.inputs)
    }

    /// The inputs that are no longer what a step read, other than by these very steps.
    pub fn changed(&self) -> BTreeSet<&str> {
        let (mut changed, mut rewritten) = (BTreeSet::new(), HashSet::new());
        for step in self.steps.iter().rev() {
            let current = step
                .outputs
                .iter()
                .filter(|output| output.state == State::Unchanged && !output.name.ends_with(".gpkg"));
            rewritten.extend(current.map(|output| &output.name));
            let stale =
                step.inputs.iter().filter(|input| input.state == State::Changed && !rewritten.contains(&input.name));
            changed.extend(stale.map(|input| input.name.as_str()));
        }
        changed
    }

    /// The files that something else changed after a step wrote them.
    pub fn edited(&self) -> BTreeSet<&str> {
        let inputs = self.inputs().filter(|input| input.edited).map(|input| input.name.as_str());
        inputs
            .chain(self.edited_since.iter().map(String::as_str))
            .chain(self.is_edited.then_some(self.subject.as_str()))
            .collect()
    }

    pub fn require_whole(&self) -> Result<()> {
        match self.is_cut {
            true => Err(Error::new("limit_exceeded", "There are too many steps to export. Export an earlier file's.")),
            false => Ok(()),
        }
    }

    pub fn warn_of_changes(&self) {
        let warn = |code, names: BTreeSet<&str>, what: &str| {
            let more = if names.len() > MOST_NAMED { ", and more" } else { "" };
            let named = Vec::from_iter(names.iter().copied().take(MOST_NAMED)).join(", ");
            if !names.is_empty() {
                call::warn(code, format!("{what}: {named}{more}."));
            }
        };
        warn("input_changed", self.changed(), "These changed after a step read them, so its result may be out of date");
        warn("edited_elsewhere", self.edited(), "Another program changed these, and no step here says how");
        if self.is_cut {
            warning!(
                "truncated",
                "Some steps are left out: a lineage holds {MOST_STEPS}, and a session 4 MB of history."
            );
        }
    }
}

/// Within a session a file is known by its name.
fn link(input: &mut Data, earlier: &[Step]) {
    let mut taken: Vec<&Data> = Vec::new();
    for step in earlier.iter().rev() {
        for output in &step.outputs {
            let is_replaced = taken.iter().any(|later| is_same_layer(later.layer.as_deref(), output.layer.as_deref()));
            if input.reads(output) && !is_replaced {
                taken.push(output);
                input.made_in.push(step.call.clone());
            }
        }
    }
    let last = earlier.iter().rev().flat_map(|step| &step.outputs).find(|output| output.name == input.name);
    input.edited = !taken.is_empty()
        && !is_remote(&input.name)
        && last.is_some_and(|last| last.digest() != input.digest() && !have_same_bytes(&last.files, &input.files));
    input.state = match taken.first() {
        Some(output) if !input.edited => output.state,
        _ if is_remote(&input.name) => State::Remote,
        _ => state_by_bytes(input),
    };
}

fn state_of_output(output: &Data, call: &str) -> State {
    if is_remote(&output.name) {
        return State::Remote;
    }
    match Step::maker_of(&output.name, output.layer.as_deref()) {
        Some(maker) if maker.call == call && !output.is_sampled() => State::Unchanged,
        _ => state_by_bytes(output),
    }
}

fn state_by_bytes(data: &Data) -> State {
    match files_now(&data.name) {
        Ok(files) if !have_same_bytes(&files, &data.files) => State::Changed,
        Ok(_) if data.is_sampled() => State::Unverified,
        Ok(_) => State::Unchanged,
        Err(_) => State::Missing,
    }
}
