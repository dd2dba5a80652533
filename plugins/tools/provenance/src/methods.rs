//! A methods section in Markdown. Every statement in it comes from a record.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;

use crate::record::{Answer, Data, Decision, State, Step, is_handle};
use crate::trail::Trail;

const ARGUMENT_CHARACTERS: usize = 300;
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

pub fn section(trail: &Trail) -> String {
    let mut references = References::default();
    let processing = Vec::from_iter(numbered(trail).map(|(number, step)| processing(number, step, &mut references)));
    let software = software(trail, &mut references);
    let parts = [
        ("Data", Vec::from_iter(trail.sources().into_iter().map(source))),
        ("Processing", processing),
        ("Accepted hazards", numbered(trail).flat_map(|(number, step)| hazards(number, step)).collect()),
        ("Caveats", caveats(trail)),
        ("Software", software),
        ("References", (1..).zip(&references.0).map(|(number, work)| format!("{number}. {}", prose(work))).collect()),
    ];
    let filled = parts.iter().filter(|(_, lines)| !lines.is_empty());
    filled.fold("## Methods\n".to_owned(), |text, (title, lines)| {
        format!("{text}\n### {title}\n\n{}\n", lines.join("\n"))
    })
}

fn numbered(trail: &Trail) -> impl Iterator<Item = (usize, &Step)> {
    (1..).zip(&trail.steps)
}

#[derive(Default)]
struct References(Vec<String>);

impl References {
    fn cite(&mut self, work: &str) -> String {
        let index = self.0.iter().position(|known| known == work).unwrap_or(self.0.len());
        self.0.extend((index == self.0.len()).then(|| work.to_owned()));
        format!(" \\[{}\\]", index + 1)
    }
}

fn source(data: &Data) -> String {
    let bytes: u64 = data.files.iter().map(|file| file.size).sum();
    match data.digest() {
        "" => format!("- {}", code(&data.name)),
        digest => format!("- {} ({bytes} bytes, {})", code(&data.name), code(digest)),
    }
}

fn processing(number: usize, step: &Step, references: &mut References) -> String {
    let (made, read) = (names(&step.outputs), names(&step.inputs));
    let from = if read.is_empty() { String::new() } else { format!(" from {read}") };
    let cited: String = step.citations.iter().map(|work| references.cite(work)).collect();
    let day: String = step.created_at.chars().take(10).collect();
    let marker = format!("{number}. ");
    let mut lines =
        vec![format!("{marker}{} made {made}{from} on {}{}{cited}.", code(&step.tool), prose(&day), settings(step))];
    let indent = " ".repeat(marker.len());
    lines.extend(step.decisions.iter().map(|decision| format!("{indent}- {}", choice(decision))));
    lines.join("\n")
}

fn names(datasets: &[Data]) -> String {
    let name = |data: &Data| match data.layer.as_ref().filter(|_| data.name.to_lowercase().ends_with(".gpkg")) {
        _ if is_handle(&data.name) => "a query's result".to_owned(),
        Some(layer) => format!("{} (layer {})", code(&data.name), code(layer)),
        None => code(&data.name),
    };
    let mut names = Vec::from_iter(datasets.iter().map(name));
    names.dedup();
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

/// The arguments that the sentence has not told already.
fn settings(step: &Step) -> String {
    let is_told = |name: &str, value: &Value| {
        ["overwrite", "output", "outputs", "output_layer"].contains(&name)
            || (name == "uri" && step.inputs.iter().any(|input| *value == input.name))
    };
    let untold = step.arguments.iter().filter(|(name, value)| !is_told(name, value));
    let pairs = Vec::from_iter(
        untold.map(|(name, value)| code(&report::clip(&format!("{name}={value}"), ARGUMENT_CHARACTERS))),
    );
    if pairs.is_empty() { String::new() } else { format!(", with {}", pairs.join(", ")) }
}

fn choice(decision: &Decision) -> String {
    let mut sentences = vec![format!("**{}: {}.**", prose(&decision.domain), prose(&decision.method))];
    match &decision.answer {
        Some(answer) => sentences.extend(decision.reused.then(|| origin(answer)).into_iter().chain(reasons(answer))),
        None => sentences.push("No reason was asked for.".to_owned()),
    }
    let notes = decision.findings.iter().filter(|finding| finding.severity != "hazard");
    let notes = Vec::from_iter(notes.map(|finding| sentence(&finding.message)));
    sentences.extend((!notes.is_empty()).then(|| format!("Measured: {}", notes.join(" "))));
    sentences.join(" ")
}

/// Of a reason that was reused. Its author may have had other data in mind.
fn origin(answer: &Answer) -> String {
    let first = &answer.decision;
    let matter = first["choice"]["holds_for"].as_str().map(prose);
    let datasets = Vec::from_iter(list(&first["datasets"]).iter().take(3).map(|name| code(text(name)))).join(", ");
    let subject = match (matter, datasets.as_str()) {
        (Some(matter), _) => format!("for {matter}, in {datasets},"),
        (None, "") => "ahead of any data,".to_owned(),
        (None, _) => format!("for {datasets}"),
    };
    let day = prose(&String::from_iter(answer.created_at.chars().take(10)));
    format!("This reason was first given {subject} on {day}, and was checked again on these data.")
}

fn reasons(answer: &Answer) -> Vec<String> {
    let own = [("Purpose", "/intent"), ("Reason", "/choice/rationale"), ("Trade-off", "/choice/tradeoffs")];
    let own = own.iter().map(|(label, pointer)| format!("{label}: {}", sentence(answer.says(pointer))));
    let turned_down =
        |other: &Value| format!("Not {}: {}", prose(text(&other["method"])), sentence(text(&other["why_not"])));
    own.chain(list(&answer.justification["alternatives"]).iter().map(turned_down)).collect()
}

fn hazards(number: usize, step: &Step) -> Vec<String> {
    let mut lines = Vec::new();
    for (decision, answer) in step.answered() {
        let who = answer
            .accepted
            .as_ref()
            .map_or("The caller acknowledged it; no person was asked.".to_owned(), |accepted| {
                format!("Accepted by {} at {}.", prose(text(&accepted["by"])), prose(text(&accepted["at"])))
            });
        let reason = sentence(answer.says("/choice/rationale"));
        for hazard in decision.hazards() {
            lines.push(format!(
                "- Step {number}, {}: {} Reason: {reason} {who}",
                code(&hazard.code),
                sentence(&hazard.message)
            ));
        }
    }
    lines
}

fn caveats(trail: &Trail) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, step) in numbered(trail) {
        let about_data = step
            .warnings
            .iter()
            .filter(|notice| !["truncated", "justification_unused"].contains(&notice.code.as_str()));
        lines.extend(about_data.map(|notice| format!("- Step {number}: {}", sentence(&notice.message))));
    }
    lines.extend(trail.changed().into_iter().map(|name| format!("- {} has changed since it was read.", code(name))));
    let missing = trail.sources().into_iter().filter(|source| source.state == State::Missing);
    lines.extend(missing.map(|source| format!("- {} is no longer in the workspace.", code(&source.name))));
    let edit = |name| format!("- Another program changed {}; these records do not say how.", code(name));
    lines.extend(trail.edited().into_iter().map(edit));
    let sampled =
        trail.steps.iter().flat_map(|step| step.inputs.iter().chain(&step.outputs)).filter(|data| data.is_sampled());
    let sampled = BTreeSet::from_iter(sampled.map(|data| code(&data.name)));
    lines.extend(
        sampled
            .into_iter()
            .map(|name| format!("- Only samples of {name} were recorded, so an edit to it cannot be ruled out.")),
    );
    lines.extend(trail.is_cut.then(|| "- Some steps are left out, since there are too many.".to_owned()));
    lines
}

fn software(trail: &Trail, references: &mut References) -> Vec<String> {
    let versions = |key: &str| {
        let found = BTreeSet::from_iter(trail.steps.iter().filter_map(|step| step.libraries.get(key)?.as_str()));
        Vec::from_iter(found.into_iter().map(prose)).join(" and ")
    };
    let mut lines = vec![format!("- geowarrant {}", versions("geowarrant"))];
    lines.extend(LIBRARIES.map(|(key, name, work)| format!("- {name} {}{}", versions(key), references.cite(work))));
    let plugins = trail.steps.iter().map(|step| &step.plugin);
    let plugins = plugins
        .map(|plugin| format!("- Plugin {} {} ({})", code(&plugin.name), prose(&plugin.version), code(&plugin.digest)));
    lines.extend(BTreeSet::from_iter(plugins));
    lines
}

fn sentence(text: &str) -> String {
    let text = prose(text);
    if text.ends_with(['.', '?', '!']) { text } else { text + "." }
}

/// On one line, with nothing that Markdown or HTML would act on.
fn prose(text: &str) -> String {
    let escape = |letter: char| "\\`*_[]<>&|~$".contains(letter).then_some('\\').into_iter().chain([letter]);
    one_line(text).chars().flat_map(escape).collect()
}

fn code(text: &str) -> String {
    let text = one_line(text);
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_persons_text_stays_text() {
        assert_eq!(prose("a\n# <b>[x](y)"), r"a # \<b\>\[x\](y)");
        assert_eq!([code("a_b"), code("`x``")], ["`a_b`", "``` `x`` ```"]);
    }
}
