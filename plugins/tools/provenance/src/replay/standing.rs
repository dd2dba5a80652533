//! What an earlier run left in the workspace: whether it can stay, and whether it may be replaced.

use std::collections::HashSet;

use geowarrant_kit::prelude::*;
use serde_json::Map;

use super::changes::Changes;
use crate::record::{Arguments, Data, Plugin, State, Step, is_handle, is_remote};
use crate::workflow::{Task, Workflow};

pub struct Standing {
    plugins: Vec<Plugin>,
    libraries: Map<String, Value>,
    /// The files that this run has written.
    written: HashSet<String>,
}

impl Standing {
    pub fn survey() -> Result<Self> {
        let server: Value = from_json(&directory::describe("server")?)?;
        let libraries = server["versions"].as_object().cloned().unwrap_or_default();
        Ok(Self { plugins: from_json(&directory::describe("plugins")?)?, libraries, written: HashSet::new() })
    }

    pub fn note_written(&mut self, step: &Step) {
        self.written.extend(step.outputs.iter().map(|output| output.name.clone()));
    }

    /// The record of a call that made the task's outputs just as it would now.
    pub fn still_good(&self, task: &Task, arguments: &Arguments, changes: &Changes) -> Option<Step> {
        let first = task.outputs.first().filter(|output| !output.is_handle)?;
        let name = Some(changes.name_of(&first.name)).filter(|name| !is_remote(name))?;
        let maker = Step::maker_of(name, layer_of(first.layer.as_deref(), name, arguments).as_deref())?;
        // A search or a remote file may give something else today.
        let is_settled = |data: &Data| data.state == State::Unchanged || data.name.starts_with("sample://");
        let is_same = was_called(&maker, task, arguments)
            && !maker.inputs.iter().any(|input| is_handle(&input.name))
            && self.plugins.contains(&maker.plugin)
            && maker.libraries == self.libraries
            && !maker.inputs.is_empty()
            && maker.inputs.iter().chain(&maker.outputs).all(is_settled);
        is_same.then_some(maker)
    }

    /// Only what one of the workflow's own steps made, and nobody has touched since.
    pub fn may_replace(&self, workflow: &Workflow, task: &Task, arguments: &Arguments, changes: &Changes) -> bool {
        let is_ours = |recorded: &str, layer: Option<&str>| {
            let name = changes.name_of(recorded);
            let Some(name) = Some(name).filter(|name| !is_remote(name)).map(documents::admit) else { return false };
            let Ok(name) = name else { return true };
            let is_source = workflow.inputs.iter().any(|input| changes.name_of(&input.name) == name);
            let mut writers = workflow
                .steps
                .iter()
                .enumerate()
                .filter(|(_, other)| other.outputs.iter().any(|output| output.name == recorded));
            let layer = layer_of(layer, &name, arguments);
            let maker =
                Step::maker_of(&name, layer.as_deref()).filter(|maker| !maker.outputs.iter().any(Data::is_sampled));
            let is_own_layer =
                |maker: &Step| maker.outputs.iter().any(|output| output.name == name && output.layer == layer);
            maker.is_some_and(|maker| {
                let is_made_here = self.written.contains(&name)
                    || writers.any(|(index, writer)| {
                        [&writer.arguments, &changes.applied(index, &writer.arguments)]
                            .into_iter()
                            .any(|arguments| was_called(&maker, writer, arguments))
                    });
                is_made_here && (!is_source || (layer.is_some() && is_own_layer(&maker)))
            })
        };
        let mut named = task.outputs.iter().filter(|output| !output.is_handle).peekable();
        named.peek().is_some() && named.all(|output| is_ours(&output.name, output.layer.as_deref()))
    }
}

fn was_called(maker: &Step, task: &Task, arguments: &Arguments) -> bool {
    let mut recorded = maker.arguments.clone();
    recorded.shift_remove("overwrite");
    maker.tool == task.tool && is_alike(&json!(recorded), &json!(arguments))
}

/// A layer that no argument names is called after its file.
fn layer_of(recorded: Option<&str>, name: &str, arguments: &Arguments) -> Option<String> {
    let file = name.rsplit('/').next().unwrap_or(name);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    recorded.map(|_| arguments.get("output_layer").and_then(Value::as_str).unwrap_or(stem).to_owned())
}

/// A record has arguments as the host read them: 30 for "30", and a display name for a path.
fn is_alike(recorded: &Value, given: &Value) -> bool {
    match (recorded, given) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| is_alike(a, b)))
        }
        (Value::String(a), Value::String(b)) => {
            a == b
                || (is_handle(a) && is_handle(b))
                || (b.contains('/') && !is_remote(b) && documents::admit(b).is_ok_and(|name| name == *a))
        }
        _ => recorded == given,
    }
}
