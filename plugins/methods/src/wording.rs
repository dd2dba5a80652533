//! Arguments and messages in a reader's words.

use geowarrant_kit::prelude::*;

use crate::document::{Line, Style};
use crate::record::{Data, Step, is_handle};

const TERMS: &str = include_str!("../terms.txt");
/// How the name of a file outside the first workspace starts.
const OTHER_WORKSPACE: &str = "[workspace ";
/// Their values are a tool's own words, where others are the user's.
const CHOICES: &[&str] =
    &["domain", "index", "method", "operation", "predicate", "product", "resampling", "statistic", "stats", "to"];
/// A sentence that starts so tells the caller what to do.
const ADVICE: &[&str] = &[
    "Add",
    "Ask",
    "Call",
    "Check",
    "Choose",
    "Clip",
    "Correct",
    "Give",
    "If",
    "Leave",
    "Look",
    "Narrow",
    "Pass",
    "Put",
    "Raise",
    "Read",
    "Repair",
    "Reproject",
    "Run",
    "Say",
    "See",
    "Set",
    "To",
    "Try",
    "Unless",
    "Use",
];
const TOOL_FAMILIES: &[&str] = &["raster_", "vector_", "crs_info", "zonal_stats", "hydro_", "stac_", "ee_"];

/// The lines of a table of `key | words`.
pub fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" | "))
}

pub fn term(argument: &str, value: &str) -> String {
    match rows(TERMS).find(|(key, _)| key.split_once('=') == Some((argument, value))) {
        Some((_, words)) => words.to_owned(),
        None if CHOICES.contains(&argument) => value.replace('_', " "),
        None => value.to_owned(),
    }
}

pub fn listed(parts: impl IntoIterator<Item = Line>) -> Line {
    Line::joined(parts, ", ", " and ")
}

/// Names the files of a trail's steps.
pub struct Names<'a> {
    pub steps: &'a [Step],
}

impl Names<'_> {
    pub fn of(&self, data: &Data) -> Line {
        let maker = self.steps.iter().position(|step| step.outputs.iter().any(|output| output.name == data.name));
        match (&data.layer, maker) {
            (_, Some(place)) if is_handle(&data.name) => Line::plain(&format!("the result of step {}", place + 1)),
            _ if is_handle(&data.name) => Line::plain("an intermediate result"),
            (Some(layer), _) if data.name.to_lowercase().ends_with(".gpkg") && !data.name.contains(layer.as_str()) => {
                Line::of(Style::Code, short_name(&data.name)).then(" (layer ").with(Style::Code, layer).then(")")
            }
            _ => Line::of(Style::Code, short_name(&data.name)),
        }
    }

    pub fn value(&self, step: &Step, argument: &str, value: &Value) -> Line {
        match value {
            Value::String(own) => {
                let is_it =
                    |data: &&Data| data.name == *own || data.handle.as_ref().is_some_and(|handle| own.contains(handle));
                let files = self.steps.iter().flat_map(|step| &step.outputs);
                step.inputs
                    .iter()
                    .chain(files)
                    .find(is_it)
                    .map_or_else(|| Line::plain(&term(argument, own)), |data| self.of(data))
            }
            Value::Bool(is_set) => Line::plain(if *is_set { "yes" } else { "no" }),
            Value::Array(items) if items.iter().any(Value::is_array) => {
                Line::plain(&value.to_string().replace(',', ", "))
            }
            Value::Array(sides) if argument == "resolution" => {
                Line::joined(sides.iter().map(|side| self.value(step, argument, side)), " × ", " × ")
            }
            Value::Array(items) => listed(items.iter().map(|item| self.value(step, argument, item))),
            Value::Object(members) => {
                let member = |(name, value): (&String, &Value)| match argument {
                    "inputs" => self.value(step, name, value).then(&format!(" (called {name})")),
                    _ => Line::plain(&format!("{} ", name.replace('_', " "))).and(self.value(step, name, value)),
                };
                let others = members.iter().filter(|(name, value)| *name != "uri" && !value.is_null()).map(member);
                match (
                    members.get("uri"),
                    Line::joined(others, ", ", if argument == "inputs" { " and " } else { ", " }),
                ) {
                    (Some(uri), others) if others.is_empty() => self.value(step, "uri", uri),
                    (Some(uri), others) => self.value(step, "uri", uri).then(" (").and(others).then(")"),
                    (None, others) => others,
                }
            }
            Value::Number(number) => {
                let digits =
                    number.as_f64().filter(|_| number.is_f64()).map_or(number.to_string(), |own| own.to_string());
                let unit = rows(TERMS).find(|(key, _)| key.strip_prefix("unit of ") == Some(argument));
                Line::plain(&unit.map_or(digits.clone(), |(_, unit)| format!("{digits} {unit}")))
            }
            other => Line::plain(&other.to_string()),
        }
    }
}

/// A reader has no use for the folders of the author's machine.
pub fn short_name(name: &str) -> &str {
    if name.starts_with('/') || name.starts_with(OTHER_WORKSPACE) {
        name.rsplit('/').next().unwrap_or(name)
    } else {
        name
    }
}

/// With a full stop.
pub fn sentence(text: &str) -> String {
    let text = text.trim();
    if text.is_empty() || text.ends_with(['.', '?', '!']) { text.to_owned() } else { format!("{text}.") }
}

/// What a message found, without what it tells the caller to do about it.
pub fn finding(message: &str) -> String {
    let is_advice = |part: &str| {
        ADVICE.contains(&part.split(' ').next().unwrap_or_default())
            || part.split(' ').any(|word| {
                !word.trim_end_matches('.').contains('.') && TOOL_FAMILIES.iter().any(|start| word.starts_with(start))
            })
    };
    let parts = message.split_inclusive(". ").enumerate().filter(|(place, part)| *place == 0 || !is_advice(part));
    let facts = String::from_iter(parts.map(|(_, part)| part));
    let mut pieces = facts.split(OTHER_WORKSPACE);
    let first = pieces.next().unwrap_or_default();
    sentence(&String::from_iter([first].into_iter().chain(pieces.map(without_folders))))
}

/// Of a text that starts with the rest of a workspace's number.
fn without_folders(text: &str) -> &str {
    let path = text.split(' ').next().unwrap_or(text);
    &text[path.rfind('/').map_or(0, |at| at + 1)..]
}

#[cfg(test)]
mod tests {
    use super::finding;

    #[test]
    fn a_finding_keeps_its_facts_and_loses_its_advice() {
        let message = "3 of raster_a.tif are lost. They lie in [workspace 2]/in/raster_b.tif. Pass band. Or else vector_info shows it.";
        assert_eq!(finding(message), "3 of raster_a.tif are lost. They lie in raster_b.tif.");
    }
}
