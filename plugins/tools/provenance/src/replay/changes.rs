//! `set`: other files and other arguments for a workflow.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use serde_json::Map;

use crate::record::Arguments;
use crate::workflow::Workflow;

#[derive(Default)]
pub struct Changes {
    /// By recorded name.
    files: BTreeMap<String, String>,
    /// By the index of the step.
    arguments: BTreeMap<usize, Arguments>,
}

impl Changes {
    pub fn of(workflow: &Workflow, set: &Map<String, Value>) -> Result<Self> {
        let mut changes = Self::default();
        for (name, value) in set {
            if is_file_of(workflow, name) {
                changes.move_file(name, value)?;
                continue;
            }
            let (steps, argument) = targets(workflow, name)?;
            for index in steps {
                let task = &workflow.steps[index];
                let recorded = task.arguments.get(argument).unwrap_or(&Value::Null);
                // Later steps must read what this one writes.
                match task.outputs.iter().find(|output| *recorded == output.name && argument.starts_with("output")) {
                    Some(output) => changes.move_file(&output.name, value)?,
                    None => drop(
                        changes.arguments.entry(index).or_default().insert(argument.to_owned(), typed(value, recorded)),
                    ),
                }
            }
        }
        Ok(changes)
    }

    fn move_file(&mut self, name: &str, value: &Value) -> Result<()> {
        let path = value.as_str().ok_or_else(|| err_argument!("{name} is a file. Set it to a path."))?;
        self.rename(name, path);
        Ok(())
    }

    pub fn rename(&mut self, recorded: &str, name: &str) {
        self.files.insert(recorded.to_owned(), name.to_owned());
    }

    pub fn name_of<'a>(&'a self, recorded: &'a str) -> &'a str {
        self.files.get(recorded).map_or(recorded, String::as_str)
    }

    /// Whether the step's own arguments are as recorded, apart from the names of files.
    pub fn leave_alone(&self, index: usize, recorded: &Arguments) -> bool {
        self.arguments.get(&index).into_iter().flatten().all(|(name, value)| recorded.get(name) == Some(value))
    }

    pub fn applied(&self, index: usize, recorded: &Arguments) -> Arguments {
        let mut arguments = recorded.clone();
        arguments.values_mut().for_each(|value| self.rename_in(value));
        arguments.extend(self.arguments.get(&index).cloned().unwrap_or_default());
        arguments.retain(|name, value| !value.is_null() && name != "overwrite" && name != "justifications");
        arguments
    }

    fn rename_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.name_of(text).to_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rename_in(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.rename_in(member)),
            _ => {}
        }
    }
}

fn is_file_of(workflow: &Workflow, name: &str) -> bool {
    workflow.steps.iter().flat_map(|task| task.inputs.iter().chain(&task.outputs)).any(|file| file.name == name)
}

/// The steps that a name means, and the argument in them.
fn targets<'a>(workflow: &Workflow, name: &'a str) -> Result<(Vec<usize>, &'a str)> {
    let count = workflow.steps.len();
    if let Some((number, argument)) =
        name.split_once('.').and_then(|(number, rest)| Some((number.parse::<usize>().ok()?, rest)))
    {
        return match (1..=count).contains(&number) {
            true => Ok((vec![number - 1], argument)),
            false => Err(err_argument!("There is no step {number}. The workflow has 1 to {count}.")),
        };
    }
    let value_in = |index: &usize| workflow.steps[*index].arguments.get(name);
    let steps = Vec::from_iter((0..count).filter(|index| value_in(index).is_some()));
    match steps.first() {
        None => {
            let inputs = Vec::from_iter(workflow.inputs.iter().take(10).map(|input| input.name.as_str())).join(", ");
            let remedy = format!("Name one of its files ({inputs}), an argument, or STEP.ARGUMENT to add one");
            Err(err_argument!("The workflow has nothing called {name:?}. {remedy}."))
        }
        Some(first) if steps.iter().any(|index| value_in(index) != value_in(first)) => {
            let remedy = format!("Name the step, as in {}.{name}, or the file to replace", first + 1);
            Err(err_argument!("{name} has different values in different steps. {remedy}."))
        }
        Some(_) => Ok((steps, name)),
    }
}

/// A command line has only texts.
fn typed(value: &Value, recorded: &Value) -> Value {
    let text = value.as_str().filter(|_| !recorded.is_string());
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}
