//! Running a workflow again, and comparing what comes out with the first run.

mod changes;
mod standing;

use geowarrant_kit::prelude::*;
use geowarrant_kit::{handles, provenance, tools};
use serde_json::Map;

use crate::Report;
use crate::record::{
    Arguments, Data, Step, are_sampled, files_now, handle_id, have_same_bytes, is_remote, reads_layer,
};
use crate::workflow::{Reason, Seen, Task, Workflow};
use changes::Changes;
use standing::Standing;

#[output]
pub struct Replayed {
    /// The step's number, from 1.
    step: u32,
    /// The tool called.
    tool: String,
    /// skipped: its inputs, arguments, plugin and outputs were as an earlier run here left them.
    status: Status,
    /// Whether cells and features are those of the first run. Null if that left nothing to compare.
    identical: Option<bool>,
    /// The files that it makes.
    outputs: Vec<String>,
}

#[output]
#[derive(Clone, Copy)]
enum Status {
    Ran,
    Skipped,
}

struct Replay {
    workflow: Workflow,
    changes: Changes,
    standing: Standing,
    overwrite: bool,
    /// The outputs so far, each with whether it holds what the first run's did.
    made: Vec<(Seen, bool)>,
}

pub fn run(workflow: Workflow, set: &Map<String, Value>, overwrite: bool) -> Result<Report> {
    let changes = Changes::of(&workflow, set)?;
    let mut replay = Replay { workflow, changes, standing: Standing::survey()?, overwrite, made: Vec::new() };
    replay.require_sources()?;
    replay.workflow.inputs.iter().try_for_each(|source| replay.look_at(source))?;
    let count = replay.workflow.steps.len();
    let mut replayed = (0..count).map(|index| replay.step(index)).collect::<Result<Vec<_>>>()?;
    let different = replayed.iter().filter(|step| step.identical == Some(false)).count();
    if different > 0 && set.is_empty() {
        warning!("results_differ", "{different} of {count} step(s) gave other cells or features than the first run.");
    }
    if report::fit(&mut replayed, &mut { report::RESULT_BYTES }) > 0 {
        warning!("truncated", "Only the first steps are listed. Of all {count}, {different} differ.");
    }
    Ok(Report { replayed: Some(replayed), total: count as u64, ..Report::default() })
}

impl Replay {
    /// Before anything is written.
    fn require_sources(&self) -> Result<()> {
        for (index, task) in self.workflow.steps.iter().enumerate() {
            let arguments = json!(self.changes.applied(index, &task.arguments));
            let sources =
                self.workflow.inputs.iter().filter(|source| task.inputs.iter().any(|input| input.name == source.name));
            for source in sources {
                let name = self.changes.name_of(&source.name);
                let is_used = mentions(&arguments, name);
                if is_used
                    && !is_remote(name)
                    && let Err(cause) = documents::admit(name)
                {
                    let remedy = format!("Put it there, or set {} to another file", source.name);
                    return Err(Error::new(
                        &cause.code,
                        format!("Step {} needs {name}. {remedy}. {}", index + 1, cause.message),
                    ));
                }
            }
            // A scene of a stack, say: another file names it, and replacing it here would change nothing.
            let is_hidden = |input: &&Seen| {
                self.changes.name_of(&input.name) != input.name && !mentions(&json!(task.arguments), &input.name)
            };
            if let Some(input) = task.inputs.iter().find(is_hidden) {
                let cause =
                    format!("Step {} reaches {} through another file, so it cannot be set", index + 1, input.name);
                bail_argument!("{cause}. Set the file that names it.");
            }
        }
        Ok(())
    }

    /// A source that the workflow also writes may by now hold its result, and a replay would then build on that.
    fn look_at(&self, source: &Seen) -> Result<()> {
        let name = self.changes.name_of(&source.name);
        if is_remote(name) || !files_now(name).is_ok_and(|files| !have_same_bytes(&files, &source.files)) {
            return Ok(());
        }
        let read = self.workflow.steps.iter().flat_map(|task| &task.inputs).find(|input| input.name == source.name);
        let mut written = self
            .workflow
            .steps
            .iter()
            .flat_map(|task| &task.outputs)
            .filter(|output| output.name == source.name)
            .peekable();
        let is_written = written.peek().is_some();
        let is_replaced =
            written.any(|output| read.is_none_or(|input| reads_layer(&input.layers, output.layer.as_deref())));
        if is_replaced && Step::maker_of(name, None).is_some() {
            let cause = format!("The workflow writes over its own source {name}, which already holds a tool's result");
            bail!("input_changed", "{cause}, so nothing ran. Put the original there, or replay in another workspace.");
        } else if name == source.name && !is_written {
            warning!("input_changed", "{name} is not the very file that the first run read.");
        }
        Ok(())
    }

    fn step(&mut self, index: usize) -> Result<Replayed> {
        let (task, count) = (&self.workflow.steps[index], self.workflow.steps.len());
        call::begin_step(&format!("{} (step {} of {count})", task.tool, index + 1), (index + 1) as f64 / count as f64);
        let mut arguments = self.changes.applied(index, &task.arguments);
        // A layer is called after its file, but a later step may ask for it by its old name.
        let is_renamed =
            |output: &&Seen| output.name.ends_with(".gpkg") && self.changes.name_of(&output.name) != output.name;
        let is_asked = |layer: &&String| {
            self.workflow.steps[index + 1..].iter().any(|later| mentions(&json!(later.arguments), layer))
        };
        let layer = task.outputs.iter().filter(is_renamed).find_map(|output| output.layer.as_ref().filter(is_asked));
        if let Some(layer) = layer.filter(|_| arguments.contains_key("output")) {
            arguments.entry("output_layer").or_insert(json!(layer));
        }
        let has_same_data = self.changes.leave_alone(index, &task.arguments)
            && task.inputs.iter().all(|input| self.is_as_recorded(input));
        let (status, record) = match self.standing.still_good(task, &arguments, &self.changes) {
            Some(record) => (Status::Skipped, record),
            None => (Status::Ran, self.call(index, arguments, has_same_data)?),
        };
        self.standing.note_written(&record);

        let mut verdicts = Vec::new();
        for (position, recorded) in task.outputs.iter().enumerate() {
            let name = self.changes.name_of(&recorded.name);
            let output = record.outputs.iter().find(|output| output.name == name).or(record.outputs.get(position));
            let is_superseded = self.workflow.is_superseded(index, recorded);
            let verdict = output.map_or(Ok(Some(false)), |output| compare(recorded, output, is_superseded))?;
            output.into_iter().for_each(|output| self.changes.rename(&recorded.name, &output.name));
            self.made.push((recorded.clone(), verdict.unwrap_or(has_same_data)));
            verdicts.push(verdict);
        }
        let identical = match verdicts.contains(&Some(false)) {
            true => Some(false),
            false => Some(true).filter(|_| !verdicts.is_empty() && !verdicts.contains(&None)),
        };
        self.discard_used_up(index)?;
        let outputs = record.outputs.into_iter().map(|output| output.handle.unwrap_or(output.name)).collect();
        Ok(Replayed { step: index as u32 + 1, tool: task.tool.clone(), status, identical, outputs })
    }

    /// Removes the handles that this step was the last to read, of those that earlier steps made.
    fn discard_used_up(&self, index: usize) -> Result<()> {
        let is_read_later = |input: &&Seen| {
            self.workflow.steps[index + 1..].iter().flat_map(|task| &task.inputs).any(|later| later.name == input.name)
        };
        let is_made_here = |input: &&Seen| self.made.iter().any(|(output, _)| output.name == input.name);
        let used_up =
            self.workflow.steps[index].inputs.iter().filter(is_made_here).filter(|input| !is_read_later(input));
        let ids =
            Vec::from_iter(used_up.filter_map(|input| handle_id(self.changes.name_of(&input.name))).map(str::to_owned));
        if ids.is_empty() { Ok(()) } else { handles::release(&ids, true) }
    }

    fn is_as_recorded(&self, input: &Seen) -> bool {
        let is_read = |(output, _): &&(Seen, bool)| {
            output.name == input.name && reads_layer(&input.layers, output.layer.as_deref())
        };
        let (mut makers, name) = (self.made.iter().filter(is_read).peekable(), self.changes.name_of(&input.name));
        match makers.peek() {
            Some(_) => !input.edited && makers.all(|(_, is_same)| *is_same),
            // The gate compares it by its version.
            None if is_remote(name) => false,
            None => files_now(name).is_ok_and(|files| have_same_bytes(&files, &input.files)),
        }
    }

    /// A hazard was accepted for certain data. On other data it holds only where the gate sees the very same decision.
    fn call(&self, index: usize, mut arguments: Arguments, has_same_data: bool) -> Result<Step> {
        let task = &self.workflow.steps[index];
        let has_named_output = task.outputs.iter().any(|output| !output.is_handle);
        if (self.overwrite && has_named_output)
            || self.standing.may_replace(&self.workflow, task, &arguments, &self.changes)
        {
            arguments.insert("overwrite".to_owned(), true.into());
        }
        let first = attempt(task, &arguments, task.reasons.iter().map(|reason| reason.offered(has_same_data)));
        let answer = first.or_else(|failure| match failure["code"] == "justification_rejected" {
            true => attempt(
                task,
                &arguments,
                task.reasons.iter().filter_map(|reason| second_offer(reason, &failure, has_same_data)),
            ),
            false => Err(failure),
        });
        let answer = answer.map_err(|failure| self.stop(index, &failure))?;
        let content: Value = from_json(&answer.content)?;
        let is_news = |warning: &&Value| !["truncated", "justification_unused"].contains(&text(&warning["code"]));
        for warning in list(&content["warnings"]).iter().filter(is_news) {
            call::warn(text(&warning["code"]), format!("Step {}: {}", index + 1, text(&warning["message"])));
        }
        answer.step.map_or(Ok(Step::default()), |step| from_json(&step))
    }

    fn stop(&self, index: usize, failure: &Value) -> Error {
        let (code, tool) = (text(&failure["code"]), &self.workflow.steps[index].tool);
        let done = if index > 0 { " The steps before it are done." } else { "" };
        let hint = match code.starts_with("justification_") {
            true => {
                "\nFor a replay: set another choice, or answer with store_justification, giving domain and decision_id, and replay again."
            }
            false => "",
        };
        Error::new(
            code,
            format!("The replay stopped at step {} ({tool}).{done} {}{hint}", index + 1, text(&failure["message"])),
        )
    }
}

fn attempt(task: &Task, arguments: &Arguments, reasons: impl Iterator<Item = Value>) -> Result<tools::Answer, Value> {
    let (mut arguments, reasons) = (arguments.clone(), Vec::from_iter(reasons));
    arguments.extend((!reasons.is_empty()).then(|| ("justifications".to_owned(), reasons.into())));
    tools::call(&task.tool, &json!(arguments).to_string(), None)
        .map_err(|failure| from_json(&failure).unwrap_or_default())
}

/// A reason that does not hold is withdrawn, so that one stored in this workspace may answer.
fn second_offer(reason: &Reason, refusal: &Value, has_same_data: bool) -> Option<Value> {
    let open = list(&refusal["decisions"]);
    if !has_same_data && open.iter().any(|decision| decision["id"] == reason.decision_id) {
        return Some(reason.offered(true));
    }
    open.iter()
        .all(|decision| decision["domain"] != reason.justification["domain"])
        .then(|| reason.offered(has_same_data))
}

fn compare(recorded: &Seen, output: &Data, is_superseded: bool) -> Result<Option<bool>> {
    if have_same_bytes(&recorded.files, &output.files) && !are_sampled(&recorded.files) {
        return Ok(Some(true));
    }
    let is_dataset = recorded.content.is_some();
    if is_dataset && !is_remote(&output.name) {
        return Ok(Some(
            provenance::content_digest(&documents::admit(&output.name)?, output.layer.as_deref())? == recorded.content,
        ));
    }
    // Other bytes may hold the same cells, but a picture or a text is only its bytes.
    let is_plain =
        [".png", ".gif", ".txt", ".md", ".csv", ".tsv"].iter().any(|end| recorded.name.to_lowercase().ends_with(end));
    Ok((is_plain && !is_superseded).then(|| have_same_bytes(&recorded.files, &output.files)))
}

fn mentions(value: &Value, name: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| mentions(item, name)),
        Value::Object(members) => members.values().any(|member| mentions(member, name)),
        other => other == name,
    }
}
