//! A trail as a program for CPython and the official MCP client: a script, or a notebook.
//!
//! A session gives its own code. A file gives one call for each step. Recorded text is only ever written as a literal.

mod literal;

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::prelude::*;

use crate::reasons;
use crate::record::{Answer, Data, Step};
use crate::trail::{Cell, Trail};
use crate::workflow::{Reason, repeatable};
use literal::{Variables, is_name, keywords, literal};

const CLIENT: &str = include_str!("client.py");

pub struct Program {
    cells: Vec<String>,
}

impl Program {
    pub fn of(trail: &Trail) -> Result<Self> {
        trail.require_whole()?;
        let mut calls = Calls::default();
        let work = match trail.cells.is_empty() {
            true => Vec::from_iter(repeatable(trail)?.iter().map(|step| calls.write("call_tool", step))),
            false => trail.cells.iter().map(|cell| calls.of_cell(cell)).filter(|code| !code.is_empty()).collect(),
        };
        let opening = [CLIENT.trim_end().to_owned(), setup(trail)?];
        Ok(Self { cells: opening.into_iter().chain(work).collect() })
    }

    pub fn script(&self) -> String {
        self.cells.join("\n\n\n# %%\n") + "\n"
    }

    pub fn notebook(&self) -> Value {
        let cell = |(index, code): (usize, &String)| {
            let source = Vec::from_iter(code.split_inclusive('\n'));
            json!({"cell_type": "code", "id": format!("cell-{index}"), "metadata": {}, "execution_count": null, "outputs": [], "source": source})
        };
        json!({
            "cells": Value::from_iter(self.cells.iter().enumerate().map(cell)),
            "metadata": {
                "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
                "language_info": {"name": "python"},
            },
            "nbformat": 4,
            "nbformat_minor": 5,
        })
    }
}

/// Connects with the reasons that were given, and makes a function of each tool that the code names.
fn setup(trail: &Trail) -> Result<String> {
    let mut given = BTreeMap::new();
    let mut keep = |method: &str, answer: &Answer| {
        let Reason { decision_id, justification } = Reason::of(answer);
        given.insert(
            decision_id.clone(),
            json!({"decision_id": decision_id, "method": method, "justification": justification}),
        );
    };
    // A call that wrote nothing left no record, only its key.
    let keys = BTreeSet::from_iter(trail.cells.iter().flat_map(|cell| &cell.reasons));
    let stored = if keys.is_empty() { Vec::new() } else { reasons::entries()? };
    stored
        .iter()
        .filter(|entry| keys.contains(&entry.answer.key))
        .for_each(|entry| keep(&entry.decision.method, &entry.answer));
    trail.steps.iter().flat_map(Step::answered).for_each(|(decision, answer)| keep(&decision.method, answer));

    let listed: String =
        given.values().map(|reason| format!("    {},\n", literal(reason, &Variables::new()))).collect();
    let mut lines = vec![format!("connect([\n{listed}])")];
    let words =
        trail.cells.iter().flat_map(|cell| cell.code.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    let (words, tools) = (BTreeSet::from_iter(words), from_json::<Vec<String>>(&directory::describe("tool_names")?)?);
    let named = tools.iter().filter(|tool| is_name(tool) && words.contains(tool.as_str()));
    lines.extend(named.map(|tool| format!("{tool} = tool(\"{tool}\")")));
    if let Some(project) = from_json::<Value>(&directory::describe("server")?)?["network"]
        .get("earth_engine")
        .filter(|_| words.contains("ee"))
    {
        lines.push(format!("\nimport ee  # The earthengine-api package.\n\nif not ee.data.is_initialized():\n    ee.Initialize(project={project})"));
    }
    Ok(lines.join("\n"))
}

#[derive(Default)]
struct Calls {
    /// A query's result has another name each time.
    handles: Variables,
}

impl Calls {
    fn write(&mut self, function: &str, step: &Step) -> String {
        let call = format!("{function}(\n    {},\n{})", json!(step.tool), keywords(&step.arguments, &self.handles));
        let mut kept = Vec::from_iter(step.outputs.iter().filter(|output| output.handle.is_some()));
        if kept.is_empty() {
            return call;
        }
        // A result lists its products in the order of their names.
        kept.sort_by_key(|output| &output.argument);
        let name = |output: &&Data| {
            let variable = format!("kept_{}", self.handles.len() + 1);
            self.handles.insert(output.name.clone(), variable.clone());
            variable
        };
        let variables = Vec::from_iter(kept.iter().map(name)).join(", ");
        format!("[{variables}] = handles_of({})", call.replacen(function, "call_tool", 1))
    }

    /// Of code that failed: the statements that had ended, then whatever else it had written.
    fn of_cell(&mut self, cell: &Cell) -> String {
        if cell.error.is_none() {
            return cell.code.trim_end().to_owned();
        }
        let completed = cell.code.get(..cell.completed).unwrap_or_default().trim_end().to_owned();
        let first_word = cell.code[completed.len()..]
            .split(|letter: char| letter.is_whitespace() || letter == ':')
            .find(|word| !word.is_empty());
        if first_word.is_some_and(|word| ["for", "while", "if", "try", "with", "#"].contains(&word)) {
            let cause = "Some code stopped inside a loop or a block. The export writes its files, but lacks the variables that it had set";
            warning!("variables_left_out", "{cause}. Check that later code does not need them.");
        }
        let written = cell.steps.iter().map(|step| self.write("unless_made", step));
        let parts = Vec::from_iter([completed].into_iter().chain(written).filter(|part| !part.is_empty()));
        match parts.is_empty() {
            true => String::new(),
            false => {
                format!("# This code stopped early. Here is the part that ran.\nbegin_part()\n{}", parts.join("\n"))
            }
        }
    }
}
