//! `provenance`: how results were made, and making them again.

mod lineage;

mod prov;
mod python;
mod reasons;

mod replay;

mod workflow;

use geowarrant_kit::prelude::*;
use geowarrant_methods::{Credits, Methods, document, record, trail};
use serde_json::Map;

use trail::Trail;
use workflow::Workflow;

plugin! {
    name: "provenance",
    capabilities: ["directory", "documents", "handles", "justifications", "provenance", "tools"],
    tools: [Provenance],
    examples: "examples.json",
}

/// How a file or a run_code session was made, and why: lineage, a methods section, or an export. Also lists and
/// forgets justifications.
#[input]
struct Provenance {
    /// What to give or do. replay runs a workflow again.
    action: Action,
    /// A file that a tool wrote.
    uri: Option<String>,
    /// One layer of that file.
    layer: Option<String>,
    /// A run_code session, in place of uri.
    session: Option<String>,
    /// The form of an export. Default: by output's extension.
    format: Option<Format>,
    /// A file for an export, lineage or methods.
    output: Option<OutputDocument>,
    #[arg(default)]
    overwrite: bool,
    /// Keep queries' values in output.
    #[arg(default)]
    query_values: bool,
    /// Words to find justifications by.
    query: Option<String>,
    /// The key of the justification to forget.
    key: Option<String>,
    /// The workflow to replay: its file, or its JSON.
    workflow: Option<Value>,
    /// For replay: {file or argument: new value}.
    set: Option<Map<String, Value>>,
    #[arg(flatten)]
    page: Page,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Lineage,
    Methods,
    Justifications,
    Forget,
    Export,
    Replay,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Workflow,
    Script,
    Notebook,
    Prov,
}

#[output]
#[derive(Default)]
struct Report {
    #[field(flatten)]
    lineage: Option<lineage::Lineage>,
    /// For lineage in the format prov, without output.
    #[field(omit_if_empty)]
    prov: Option<Value>,
    /// For methods: the section as Markdown.
    #[field(omit_if_empty)]
    markdown: Option<String>,
    /// For justifications, the most used or best matching first; for forget, the one forgotten.
    #[field(omit_if_empty)]
    stored: Option<Vec<reasons::Stored>>,
    /// For replay: what became of each step.
    #[field(omit_if_empty)]
    replayed: Option<Vec<replay::Replayed>>,
    /// How many steps or justifications there are.
    total: u64,
    /// Pass it as offset for more.
    #[field(omit_if_empty)]
    next_offset: Option<u64>,
    /// The file written.
    #[field(omit_if_empty)]
    output: Option<OutputRef>,
}

impl Tool for Provenance {
    const TOOLSET: Option<&str> = Some("code");
    type Output = Report;

    fn run(&self) -> Result<Report> {
        self.refuse_idle_arguments()?;
        match self.action {
            Action::Lineage => self.lineage(&self.fit_to_travel(self.trail()?)),
            Action::Methods => self.methods(&self.fit_to_travel(self.recorded_trail()?)),
            Action::Export if self.format == Some(Format::Prov) => {
                self.export(&self.fit_to_travel(self.recorded_trail()?))
            }
            Action::Export => {
                let trail = self.recorded_trail()?;
                let has_query =
                    |step: &record::Step| record::QUERY_ARGUMENTS.iter().any(|name| step.arguments.contains_key(*name));
                if trail.steps.iter().any(has_query) {
                    call::warn(
                        "holds_queries",
                        "To run again, the export holds each where, sql and params in full. Read it before you pass it on.",
                    );
                }
                self.export(&trail)
            }
            Action::Justifications => reasons::list(self.query.as_deref(), &self.page),
            Action::Forget => {
                reasons::forget(needed(self.key.as_deref(), "key. The action justifications lists them")?)
            }
            Action::Replay => {
                let workflow =
                    Workflow::read(needed(self.workflow.as_ref(), "workflow. The action export writes one")?)?;
                replay::run(workflow, &self.set.clone().unwrap_or_default(), self.overwrite)
            }
        }
    }
}

impl Provenance {
    /// One that was passed over could leave the caller believing that it had its effect.
    fn refuse_idle_arguments(&self) -> Result<()> {
        use Action::{Export, Forget, Justifications, Lineage, Methods, Replay};
        let uses: [(&str, bool, &[Action]); 9] = [
            ("uri", self.uri.is_some(), &[Lineage, Methods, Export]),
            ("layer", self.layer.is_some(), &[Lineage, Methods, Export]),
            ("session", self.session.is_some(), &[Lineage, Methods, Export]),
            ("output", self.output.is_some(), &[Lineage, Methods, Export]),
            ("format", self.format.is_some(), &[Lineage, Export]),
            ("query", self.query.is_some(), &[Justifications]),
            ("key", self.key.is_some(), &[Forget]),
            ("workflow", self.workflow.is_some(), &[Replay]),
            ("set", self.set.is_some(), &[Replay]),
        ];
        match uses.iter().find(|(_, is_given, actions)| *is_given && !actions.contains(&self.action)) {
            Some((name, ..)) => Err(err_argument!("This action takes no {name}. Leave it out.")),
            None => Ok(()),
        }
    }

    fn trail(&self) -> Result<Trail> {
        match (&self.uri, &self.session) {
            (Some(uri), None) => Trail::of_file(uri, self.layer.as_deref()),
            (None, Some(session)) => Trail::of_session(session),
            _ => Err(Error::invalid_argument("This action needs uri or session. Give one of them.")),
        }
    }

    fn fit_to_travel(&self, mut trail: Trail) -> Trail {
        trail
            .steps
            .iter_mut()
            .filter(|_| self.output.is_some() && !self.query_values)
            .for_each(record::Step::withhold_values);
        trail
    }

    fn recorded_trail(&self) -> Result<Trail> {
        let trail = self.trail()?;
        let is_code = self.action == Action::Export && !trail.cells.is_empty();
        if trail.steps.is_empty() && !is_code {
            let remedy = "Name a file that a tool wrote here; lineage shows what a file says of itself";
            bail!("not_found", "This workspace has no record of {}. {remedy}.", trail.subject);
        }
        Ok(trail)
    }

    fn lineage(&self, trail: &Trail) -> Result<Report> {
        if self.format.is_some_and(|format| format != Format::Prov) {
            bail_argument!("lineage has only the format prov. Use the action export for the others.");
        }
        trail.warn_of_changes();
        let mut report = Report { total: trail.steps.len() as u64, ..Report::default() };
        if self.format.is_some() && self.output.is_none() {
            let document = prov::document(trail);
            if report::size_of(&document) > report::RESULT_BYTES {
                bail!("limit_exceeded", "The PROV document is too long for a reply. Pass output.");
            }
            return Ok(Report { prov: Some(document), ..report });
        }
        report.output = self.write(|| Ok(pretty(&prov::document(trail))))?;
        let (lineage, next_offset) = lineage::summary(trail, &self.page)?;
        Ok(Report { lineage: Some(lineage), next_offset, ..report })
    }

    fn methods(&self, trail: &Trail) -> Result<Report> {
        trail.warn_of_changes();
        let whole = document::markdown("Methods", &Methods::of(trail, &Credits::new())?.blocks());
        let output = self.write(|| Ok(whole.clone()))?;
        let mut lines = Vec::from_iter(whole.lines());
        if report::fit(&mut lines, &mut { report::RESULT_BYTES }) > 0 {
            call::warn("truncated", "markdown holds only the start. An output holds it all.");
        }
        Ok(Report { markdown: Some(lines.join("\n")), output, total: trail.steps.len() as u64, ..Report::default() })
    }

    fn export(&self, trail: &Trail) -> Result<Report> {
        let extension = needed(self.output.as_ref(), "output: a .json, .py or .ipynb file")?.extension();
        let format = self.format.unwrap_or(match extension.as_str() {
            "py" => Format::Script,
            "ipynb" => Format::Notebook,
            _ => Format::Workflow,
        });
        let output = self.write(|| match format {
            Format::Workflow => Ok(pretty(&Workflow::of(trail)?)),
            Format::Prov => Ok(pretty(&prov::document(trail))),
            Format::Script => Ok(python::Program::of(trail)?.script()),
            Format::Notebook => Ok(pretty(&python::Program::of(trail)?.notebook())),
        })?;
        trail.warn_of_changes();
        Ok(Report { output, total: trail.steps.len() as u64, ..Report::default() })
    }

    fn write(&self, text: impl FnOnce() -> Result<String>) -> Result<Option<OutputRef>> {
        self.output.as_ref().map(|output| output.write(text()?.as_bytes())).transpose()
    }
}

fn needed<T>(argument: Option<T>, what: &str) -> Result<T> {
    argument.ok_or_else(|| err_argument!("This action needs {what}."))
}

fn pretty(document: &impl report::Row) -> String {
    format!("{:#}\n", json!(document))
}
