//! One step in a sentence, followed by every argument that the sentence has not told.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;

use crate::document::{Block, Line, Style};
use crate::record::{Data, Step, is_handle};
use crate::wording::{Names, listed, rows};

const SENTENCES: &str = include_str!("../sentences.txt");
/// They change no value.
const INCIDENTAL: &[&str] = &["background", "justifications", "overwrite", "purpose", "limit", "offset"];
/// Code, which stands as it was typed.
const TYPED: [(&str, &str); 3] = [("expression", "Expression"), ("sql", "SQL"), ("where", "Condition")];
/// Longer values, such as shapes, go into the appendix.
const MOST_CHARACTERS: usize = 400;
const MOST_NAMED: usize = 6;

pub struct Described {
    pub sentence: Line,
    pub details: Vec<Block>,
    /// Each argument's name, and its JSON.
    pub long: Vec<(String, String)>,
}

struct Writer<'a> {
    step: &'a Step,
    names: &'a Names<'a>,
    told: BTreeSet<&'a str>,
}

pub fn describe(step: &Step, names: &Names) -> Described {
    let mut writer = Writer { step, names, told: BTreeSet::new() };
    let fits = |key: &str| {
        let (tool, condition) = key.split_once(' ').unwrap_or((key, ""));
        let holds = || match condition.split_once('=') {
            Some((name, value)) => step.arguments.get(name).is_some_and(|own| own == value),
            None => condition.is_empty() || step.arguments.contains_key(condition),
        };
        tool == step.tool && holds()
    };
    let own = rows(SENTENCES).filter(|(key, _)| fits(key)).find_map(|(key, template)| {
        let sentence = writer.fill(template)?;
        writer.told.extend(key.split_once(' ').and_then(|(_, condition)| Some(condition.split_once('=')?.0)));
        Some(sentence)
    });
    let sentence = own.unwrap_or_else(|| {
        let made = writer.fill("{out} was made[ from {in}] by the tool ").unwrap_or_default();
        made.with(Style::Code, &step.tool).then(".")
    });
    let mut described = Described { sentence: capitalised(sentence), details: Vec::new(), long: Vec::new() };
    let mut settings = Vec::new();
    let is_open =
        |name: &str| !writer.told.contains(name) && !INCIDENTAL.contains(&name) && !name.starts_with("output");
    for (name, value) in step.arguments.iter().filter(|(name, value)| is_open(name) && !value.is_null()) {
        let (label, details) = (name.replace('_', " "), &mut described.details);
        match (TYPED.iter().find(|(own, _)| own == name), value) {
            (Some((_, label)), Value::String(code)) => {
                let aside = if code.contains('…') { ", with … for each value that is withheld" } else { "" };
                details.extend([Block::Note(Line::plain(&format!("{label}{aside}:"))), Block::Listing(code.clone())]);
            }
            (_, Value::Object(each)) if name == "expressions" => {
                let lines = Vec::from_iter(each.iter().map(|(name, code)| format!("{name} = {}", text(code))));
                details.extend([Block::Note(Line::plain("Expressions:")), Block::Listing(lines.join("\n"))]);
            }
            (_, Value::Object(each)) if name == "criteria" => {
                let note =
                    |(name, value)| Line::plain(&format!("Criterion {name}: ")).and(names.value(step, "", value));
                details.extend(each.iter().map(|criterion| Block::Note(note(criterion).then("."))));
            }
            _ if is_long(value) => {
                settings.push(Line::plain(&format!("{label} as in the appendix")));
                described.long.push((label, value.to_string()));
            }
            _ => settings.push(Line::plain(&format!("{label} ")).and(names.value(step, name, value))),
        }
    }
    if !settings.is_empty() {
        described
            .details
            .push(Block::Note(Line::plain("Settings: ").and(Line::joined(settings, "; ", "; ")).then(".")));
    }
    described
}

fn is_long(value: &Value) -> bool {
    value.get("coordinates").is_some()
        || value.get("values").is_some_and(Value::is_object)
        || report::size_of(value) > MOST_CHARACTERS
}

fn capitalised(mut line: Line) -> Line {
    if let Some((Style::Plain, text)) = line.0.first_mut()
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    line
}

impl<'a> Writer<'a> {
    /// None if it needs an argument that the call does not have.
    fn fill(&mut self, template: &'a str) -> Option<Line> {
        let (mut line, mut told) = (Line::default(), Vec::new());
        for (place, part) in template.split(['[', ']']).enumerate() {
            match self.part(part) {
                Some((words, names)) => {
                    line = line.and(words);
                    told.extend(names);
                }
                None if place % 2 == 0 => return None,
                None => {}
            }
        }
        self.told.extend(told);
        Some(line)
    }

    fn part(&self, part: &'a str) -> Option<(Line, Vec<&'a str>)> {
        let (mut line, mut told) = (Line::default(), Vec::new());
        for (place, piece) in part.split(['{', '}']).enumerate() {
            let (name, usual) = piece.split_once('|').map_or((piece, None), |(name, usual)| (name, Some(usual)));
            line = match name {
                _ if place % 2 == 0 => line.then(piece),
                "in" => {
                    told.extend(["uri", "uris"]);
                    line.and(self.files(&self.step.inputs)?)
                }
                "out" if self.step.outputs.iter().all(|output| is_handle(&output.name)) => {
                    line.then("an intermediate result")
                }
                "out" => line.and(self.files(self.step.outputs.iter().filter(|output| !is_handle(&output.name)))?),
                _ => match self.step.arguments.get(name).filter(|value| !value.is_null()) {
                    Some(value) if is_long(value) && name != "inputs" => return None,
                    Some(value) => {
                        told.push(name);
                        line.and(self.names.value(self.step, name, value))
                    }
                    None => line.then(usual?),
                },
            };
        }
        Some((line, told))
    }

    /// The appendix names them all.
    fn files(&self, files: impl IntoIterator<Item = &'a Data>) -> Option<Line> {
        let mut names = Vec::from_iter(files.into_iter().map(|data| self.names.of(data)));
        names.dedup();
        if names.len() > MOST_NAMED {
            names = vec![names[0].clone(), Line::plain(&format!("{} other files", names.len() - 1))];
        }
        Some(listed(names)).filter(|line| !line.is_empty())
    }
}
