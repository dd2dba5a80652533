//! The workflow file: calls in order, with their reasons, and digests of what each read and wrote.

use geowarrant_kit::prelude::*;
use geowarrant_kit::provenance;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::record::{Answer, Arguments, Data, File, Plugin, State, Step, is_same_layer};
use crate::trail::Trail;

const FORMAT: &str = "geowarrant-workflow";
const FORMAT_VERSION: u64 = 1;
const FILING: &str = "workspace_manage";

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Workflow {
    format: String,
    version: u64,
    /// The files that it needs.
    pub inputs: Vec<Seen>,
    pub steps: Vec<Task>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Task {
    pub tool: String,
    pub arguments: Arguments,
    pub reasons: Vec<Reason>,
    pub inputs: Vec<Seen>,
    pub outputs: Vec<Seen>,
    plugin: Plugin,
    libraries: Map<String, Value>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Reason {
    /// Of the decision that it answered, hazards included.
    pub decision_id: String,
    pub justification: Value,
}

/// A file as the first run saw it.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Seen {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<String>,
    pub files: Vec<File>,
    /// Of an output: the digest of its cells or features, if it was still there to be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// Of an output: it is a query's result, and has another name each time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_handle: bool,
    /// Of an input: another program changed it after the step that wrote it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub edited: bool,
}

impl Workflow {
    pub fn of(trail: &Trail) -> Result<Self> {
        let steps = repeatable(trail)?;
        if steps.is_empty() {
            let remedy = "Export it as a script or a notebook";
            bail!("not_found", "No step of {} wrote a file that can be made again. {remedy}.", trail.subject);
        }
        let mut inputs: Vec<Seen> = Vec::new();
        let is_source = |input: &&Data| !steps.iter().any(|step| input.made_in.contains(&step.call));
        for source in steps.iter().flat_map(|step| &step.inputs).filter(is_source) {
            if inputs.iter().all(|known| known.name != source.name) {
                inputs.push(Seen { layers: Vec::new(), ..Seen::of(source) });
            }
        }
        let steps = steps.iter().map(Task::of).collect::<Result<_>>()?;
        Ok(Self { format: FORMAT.to_owned(), version: FORMAT_VERSION, inputs, steps })
    }

    /// From a file, or as it is given.
    pub fn read(given: &Value) -> Result<Self> {
        let refuse = |cause: String| {
            err_argument!("That is not a workflow: {cause}. The action export writes one, in the format workflow.")
        };
        let parse = |text: &str| serde_json::from_str::<Value>(text).map_err(|cause| refuse(cause.to_string()));
        let document = match given.as_str() {
            Some(text) if text.trim_start().starts_with('{') => parse(text)?,
            Some(path) => parse(&documents::read(path)?)?,
            None => given.clone(),
        };
        if document["format"] != FORMAT || !document["version"].is_u64() {
            return Err(refuse(format!("it lacks \"format\": \"{FORMAT}\" or a version")));
        } else if document["version"] != FORMAT_VERSION {
            bail!(
                "unsupported_format",
                "The workflow has version {}, from a later release. Replay it with that.",
                document["version"]
            );
        }
        let workflow: Self = serde_json::from_value(document).map_err(|cause| refuse(cause.to_string()))?;
        match workflow.steps.iter().find(|task| !is_repeatable(&task.tool, &task.arguments)) {
            Some(task) => Err(refuse(format!("{} cannot be a step", task.tool))),
            None if workflow.steps.is_empty() => Err(refuse("it has no steps".to_owned())),
            None => Ok(workflow),
        }
    }

    /// Whether a step after this one writes over the output.
    pub fn is_superseded(&self, index: usize, output: &Seen) -> bool {
        let mut later = self.steps[index + 1..].iter().flat_map(|task| &task.outputs);
        later.any(|other| other.name == output.name && is_same_layer(other.layer.as_deref(), output.layer.as_deref()))
    }
}

/// A move becomes a copy, since making a result again should remove nothing.
pub fn repeatable(trail: &Trail) -> Result<Vec<Step>> {
    trail.require_whole()?;
    let (mut steps, mut written) = (trail.steps.clone(), std::collections::HashSet::new());
    steps.retain_mut(|step| {
        if step.tool == FILING && step.arguments.get("action").is_some_and(|action| action == "move") {
            step.arguments["action"] = "copy".into();
        }
        // It may have named only a folder, which no step makes.
        if let Some(output) =
            step.outputs.first().filter(|_| step.tool == FILING && step.arguments.contains_key("output"))
        {
            step.arguments["output"] = output.name.as_str().into();
        }
        // It was moved away or deleted in between, and here it stays.
        if step.outputs.iter().any(|output| !written.insert((output.name.clone(), output.layer.clone()))) {
            step.arguments.insert("overwrite".to_owned(), true.into());
        }
        let is_kept = is_repeatable(&step.tool, &step.arguments);
        if !is_kept {
            let cause = "since its record cannot make its file again";
            warning!("step_left_out", "A step of {} is left out, {cause}.", step.tool);
        }
        is_kept
    });
    Ok(steps)
}

/// Whether what a call does depends only on its arguments and files.
fn is_repeatable(tool: &str, arguments: &Arguments) -> bool {
    match tool {
        FILING => arguments.get("action").is_some_and(|action| action == "copy"),
        other => !["jobs", "map", "provenance", "run_code"].contains(&other),
    }
}

impl Task {
    fn of(step: &Step) -> Result<Self> {
        let output = |data: &Data| {
            let is_there = data.state == State::Unchanged;
            let digest = || provenance::content_digest(&documents::admit(&data.name)?, data.layer.as_deref());
            Ok(Seen { content: is_there.then(digest).transpose()?.flatten(), ..Seen::of(data) })
        };
        let mut arguments = step.arguments.clone();
        arguments.shift_remove("overwrite");
        Ok(Self {
            tool: step.tool.clone(),
            arguments,
            reasons: step.answered().map(|(_, answer)| Reason::of(answer)).collect(),
            inputs: step.inputs.iter().map(Seen::of).collect(),
            outputs: step.outputs.iter().map(output).collect::<Result<_>>()?,
            plugin: step.plugin.clone(),
            libraries: step.libraries.clone(),
        })
    }
}

impl Seen {
    fn of(data: &Data) -> Self {
        let Data { name, layer, layers, files, handle, edited, .. } = data.clone();
        Self { name, layer, layers, files, content: None, is_handle: handle.is_some(), edited }
    }
}

impl Reason {
    pub fn of(answer: &Answer) -> Self {
        let mut justification = answer.justification.clone();
        if let Some(fields) = justification.as_object_mut() {
            fields.retain(|name, value| !value.is_null() && name != "decision_id" && name != "remember");
        }
        Self { decision_id: answer.id(), justification }
    }

    /// It is not stored: somebody else's reason should not answer for this workspace's later calls.
    pub fn offered(&self, with_hazards: bool) -> Value {
        let mut fields = self.justification.as_object().cloned().unwrap_or_default();
        fields.retain(|name, _| with_hazards || name != "acknowledged");
        fields.extend([("decision_id".to_owned(), json!(self.decision_id)), ("remember".to_owned(), json!(false))]);
        fields.into()
    }
}
