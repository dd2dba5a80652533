//! A methods section. Every statement in it comes from a record, a file or the user.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;

use crate::document::{Block, Line, Style};
use crate::record::{Data, State, Step, is_handle, is_remote};
use crate::sources::{Credit, Credits};
use crate::trail::Trail;
use crate::wording::{Names, finding, listed, short_name};
use crate::{reasons, sentence};

/// They fetch data from a catalog, and put what it says into their output.
const LOADERS: [&str; 2] = ["ee_load", "stac_load"];
/// They are about a reply or a format, and not the data.
const PASSING_WARNINGS: [&str; 3] = ["truncated", "justification_unused", "promoted_to_multi"];
/// By the name under which a record has its version.
const LIBRARIES: [(&str, &str, &str); 3] = [
    (
        "gdal",
        "GDAL",
        "GDAL/OGR contributors. GDAL/OGR Geospatial Data Abstraction software Library. Open Source Geospatial Foundation. doi:10.5281/zenodo.5884351",
    ),
    (
        "proj",
        "PROJ",
        "PROJ contributors. PROJ coordinate transformation software library. Open Source Geospatial Foundation. doi:10.5281/zenodo.5884394",
    ),
    (
        "geos",
        "GEOS",
        "GEOS contributors. GEOS computational geometry library. Open Source Geospatial Foundation. doi:10.5281/zenodo.11396894",
    ),
];

pub struct Methods {
    /// Each with its heading. None is empty.
    pub parts: Vec<(&'static str, Vec<Block>)>,
    pub appendix: Vec<Block>,
    pub has_hazards: bool,
}

#[derive(Default)]
struct References(Vec<String>);

impl References {
    fn cite(&mut self, work: &str) -> String {
        let index = self.0.iter().position(|known| known == work).unwrap_or(self.0.len());
        self.0.extend((index == self.0.len()).then(|| work.to_owned()));
        format!(" [{}]", index + 1)
    }
}

impl Methods {
    pub fn of(trail: &Trail, credits: &Credits) -> Result<Self> {
        let (mut references, names) = (References::default(), Names { steps: &trail.steps });
        let data = data(trail, credits, &mut references)?;
        let (mut processing, mut long) = (Vec::new(), Vec::new());
        for (number, step) in numbered(trail) {
            let described = sentence::describe(step, &names);
            let cited: String = step.citations.iter().map(|work| references.cite(work)).collect();
            processing.push(Block::Item(Some(number), described.sentence.then(&cited)));
            processing.extend(described.details.into_iter().chain(step.decisions.iter().filter_map(reasons::choice)));
            for (name, json) in described.long {
                long.extend([bullet(Line::plain(&format!("Step {number}, {name}:"))), Block::Listing(json)]);
            }
        }
        let hazards = Vec::from_iter(numbered(trail).flat_map(|(number, step)| reasons::hazards(number, step)));
        let appendix = [software(trail, &mut references), digests(trail), long].concat();
        let cited = (1..).zip(&references.0).map(|(number, work)| Block::Item(Some(number), Line::plain(work)));
        let (has_hazards, mut parts) = (
            !hazards.is_empty(),
            vec![
                ("Data", data),
                ("Processing", processing),
                ("Accepted hazards", hazards),
                ("Caveats", caveats(trail)),
                ("References", cited.collect()),
            ],
        );
        parts.retain(|(_, blocks)| !blocks.is_empty());
        Ok(Self { parts, appendix, has_hazards })
    }

    /// With a heading for each part.
    pub fn blocks(self) -> Vec<Block> {
        let appendix = ("Appendix: software and files", self.appendix);
        let parts = self.parts.into_iter().chain([appendix]).filter(|(_, blocks)| !blocks.is_empty());
        parts.flat_map(|(heading, blocks)| [Block::Heading(heading.to_owned())].into_iter().chain(blocks)).collect()
    }
}

fn numbered(trail: &Trail) -> impl Iterator<Item = (usize, &Step)> {
    (1..).zip(&trail.steps)
}

fn bullet(line: Line) -> Block {
    Block::Item(None, line)
}

/// The scenes that a loader read are told as one dataset.
fn data(trail: &Trail, credits: &Credits, references: &mut References) -> Result<Vec<Block>> {
    let loaders = || trail.steps.iter().filter(|step| LOADERS.contains(&step.tool.as_str()));
    let is_scene = |data: &Data| {
        is_remote(&data.name) && loaders().any(|step| step.inputs.iter().any(|own| own.name == data.name))
    };
    let mut sources = trail.sources();
    sources.retain(|source| !is_scene(source));
    sources.extend(loaders().flat_map(|step| &step.outputs));
    let is_of = |key: &str, source: &Data| source.name == key || source.name.ends_with(&format!("/{key}"));
    if let Some(key) = credits.keys().find(|key| !sources.iter().any(|source| is_of(key, source))) {
        let names = Vec::from_iter(sources.iter().take(20).map(|source| short_name(&source.name))).join(", ");
        bail_argument!("sources names {:?}, which the work did not begin with. It began with {names}.", clip(key, 100));
    }
    let credited = Vec::from_iter(sources.into_iter().map(|source| {
        let given = credits.iter().find(|(key, _)| is_of(key, source)).map(|(_, credit)| credit.clone());
        let reader = trail.steps.iter().find(|step| step.arguments.get("uri").is_some_and(|uri| *uri == source.name));
        let variable = reader.and_then(|step| step.arguments.get("variable")?.as_str());
        let name = if is_handle(&source.name) { "not kept" } else { &source.name };
        (name, given.unwrap_or_default().or(Credit::in_file(source, variable)))
    }));
    // A stack's files differ only in the digits of their names.
    let letters = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let mut items = Vec::new();
    for run in credited.chunk_by(|a, b| a.1 == b.1 && letters(a.0) == letters(b.0)) {
        for files in run.chunks(if run.len() > 3 { run.len() } else { 1 }) {
            let credit = &files[0].1;
            let cited = credit.citation.as_ref().map(|work| references.cite(work)).unwrap_or_default();
            items.push(bullet(credit.line(&Vec::from_iter(files.iter().map(|(name, _)| *name)), &cited)));
        }
    }
    Ok(items)
}

fn caveats(trail: &Trail) -> Vec<Block> {
    let mut found = Vec::<(String, Vec<usize>)>::new();
    for (number, step) in numbered(trail) {
        let about_data = step.warnings.iter().filter(|notice| !PASSING_WARNINGS.contains(&notice.code.as_str()));
        for words in about_data.map(|notice| finding(&notice.message)) {
            match found.iter_mut().find(|(known, _)| *known == words) {
                Some((_, steps)) => steps.push(number),
                None => found.push((words, vec![number])),
            }
        }
    }
    let mut lines = Vec::from_iter(found.into_iter().map(|(words, steps)| {
        let numbers = listed(steps.iter().map(|number| Line::plain(&number.to_string())));
        Line::plain(if steps.len() > 1 { "Steps " } else { "Step " }).and(numbers).then(": ").then(&words)
    }));
    let mut tell = |names: BTreeSet<&str>, before: &str, after: &str| {
        lines.extend(names.into_iter().map(|name| Line::plain(before).with(Style::Code, short_name(name)).then(after)));
    };
    tell(trail.changed(), "", " has changed since it was read.");
    let missing = trail.sources().into_iter().filter(|source| source.state == State::Missing);
    tell(missing.map(|source| source.name.as_str()).collect(), "", " is no longer in the workspace.");
    tell(trail.edited(), "Another program changed ", "; these records do not say how.");
    let all = trail.steps.iter().flat_map(|step| step.inputs.iter().chain(&step.outputs));
    let sampled = all.filter(|data| data.is_sampled()).map(|data| data.name.as_str());
    tell(sampled.collect(), "Only samples of ", " were recorded, so an edit to it cannot be ruled out.");
    lines.extend(trail.is_cut.then(|| Line::plain("Some steps are left out, since there are too many.")));
    lines.into_iter().map(bullet).collect()
}

fn software(trail: &Trail, references: &mut References) -> Vec<Block> {
    if trail.steps.is_empty() {
        return Vec::new();
    }
    let versions = |key: &str| {
        let found = BTreeSet::from_iter(trail.steps.iter().filter_map(|step| step.libraries.get(key)?.as_str()));
        Vec::from_iter(found).join(" and ")
    };
    let libraries =
        LIBRARIES.map(|(key, name, work)| Line::plain(&format!("{name} {}{}", versions(key), references.cite(work))));
    let opening = Line::plain(&format!("The work was done with geowarrant {}, on ", versions("geowarrant")));
    let step = |(number, step): (usize, &Step)| {
        let (day, plugin) = (String::from_iter(step.created_at.chars().take(10)), &step.plugin);
        let line = Line::plain(&format!("Step {number}: ")).with(Style::Code, &step.tool);
        let line = line.then(&format!(" on {day}, from the plugin {} {}, ", plugin.name, plugin.version));
        bullet(line.with(Style::Code, &plugin.digest))
    };
    [Block::Paragraph(opening.and(listed(libraries)).then("."))].into_iter().chain(numbered(trail).map(step)).collect()
}

fn digests(trail: &Trail) -> Vec<Block> {
    let item = |data: &Data| {
        let (name, bytes) =
            (Line::of(Style::Code, short_name(&data.name)), data.files.iter().map(|file| file.size).sum::<u64>());
        bullet(if data.digest().is_empty() {
            name
        } else {
            name.then(&format!(": {bytes} bytes, ")).with(Style::Code, data.digest())
        })
    };
    trail.sources().into_iter().map(item).collect()
}
