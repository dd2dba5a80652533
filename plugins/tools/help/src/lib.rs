//! `help`: all that the server offers, for clients that show the model nothing but tools.

mod index;
mod manual;
mod operations;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

plugin! { name: "help", capabilities: ["directory"], tools: [Help], examples: "examples.json" }

/// A text's quotes and line breaks take two bytes each in a result.
const PAGE_BYTES: usize = 14_000;

/// Find the tool for a task, or read a schema, an example or the manual. With no argument: versions, workspaces, limits.
/// Always tell the user of a result's warnings, and of any hazard that you acknowledged.
#[input]
struct Help {
    /// A task in plain words, or its name in QGIS, ArcGIS, GDAL or PostGIS.
    query: Option<String>,
    /// A tool whose schemas to show.
    tool: Option<String>,
    /// An example whose calls to show.
    example: Option<String>,
    /// A domain, or a page of the manual, to read.
    topic: Option<String>,
    /// The URI of a resource to read.
    resource: Option<String>,
    /// A prompt to fill in.
    prompt: Option<String>,
    /// The prompt's arguments.
    arguments: Option<BTreeMap<String, Value>>,
    /// The last result's next_offset, to read on.
    offset: Option<u32>,
}

#[output]
#[derive(Default)]
struct Answer {
    /// For query: what was found, the best first.
    #[field(omit_if_empty)]
    matches: Option<Vec<index::Entry>>,
    /// For query: what to do where no tool fits.
    #[field(omit_if_empty)]
    note: Option<String>,
    /// Its description, domains, schemas and examples.
    #[field(omit_if_empty)]
    tool: Option<Value>,
    /// Its steps, each with a tool and arguments. One with refused is meant to fail with that code.
    #[field(omit_if_empty)]
    example: Option<Value>,
    /// When it asks, and its prompt.
    #[field(omit_if_empty)]
    domain: Option<Value>,
    /// The content of the resource.
    #[field(omit_if_empty)]
    resource: Option<Value>,
    /// Versions, workspaces, limits, and the names of all that help can show.
    #[field(omit_if_empty)]
    server: Option<Value>,
    /// A prompt or a topic; or a piece of the JSON of something too long for one result.
    #[field(omit_if_empty)]
    text: Option<String>,
    /// Where the rest begins.
    #[field(omit_if_empty)]
    next_offset: Option<usize>,
}

impl Tool for Help {
    const TOOLSET: Option<&str> = Some("core");
    type Output = Answer;

    fn run(&self) -> Result<Answer> {
        let (mut answer, offset) = (Answer::default(), self.offset.unwrap_or(0) as usize);
        match (&self.query, &self.tool, &self.example, &self.topic, &self.resource, &self.prompt) {
            (None, None, None, None, None, None) => answer.server = Some(overview()?),
            (Some(query), None, None, None, None, None) => {
                let index::Found { matches, note, next_offset } = index::search(query, offset)?;
                return Ok(Answer { matches: Some(matches), note, next_offset, ..answer });
            }
            (None, Some(name), None, None, None, None) => answer.tool = Some(tool(name)?),
            (None, None, Some(name), None, None, None) => answer.example = Some(named("examples", name)?),
            (None, None, None, Some(name), None, None) => {
                answer.domain = section("domains")?.into_iter().find(|domain| domain["name"] == *name);
                answer.text = manual::find(name);
                if answer.domain.is_none() && answer.text.is_none() {
                    return Err(unknown("topic", name, [names("domains")?, manual::pages()].concat()));
                }
            }
            (None, None, None, None, Some(uri), None) => answer.resource = Some(from_json(&directory::read(uri)?)?),
            (None, None, None, None, None, Some(name)) => {
                let arguments = self.arguments.as_ref().map_or("{}".to_owned(), |given| json!(given).to_string());
                answer.text = Some(named("prompts", name).and_then(|_| directory::prompt(name, &arguments))?);
            }
            _ => bail_argument!("Pass one of query, tool, example, topic, resource and prompt."),
        }
        Ok(answer.paged(offset))
    }
}

impl Answer {
    fn paged(mut self, offset: usize) -> Self {
        if offset == 0 && report::size_of(&self) <= report::RESULT_BYTES {
            return self;
        }
        let whole = self.text.take().unwrap_or_else(|| json!(self).to_string());
        let start = whole.floor_char_boundary(offset);
        let end = whole.floor_char_boundary(start + PAGE_BYTES);
        Self {
            text: Some(whole[start..end].to_owned()),
            next_offset: (end < whole.len()).then_some(end),
            ..Self::default()
        }
    }
}

fn section(name: &str) -> Result<Vec<Value>> {
    from_json(&directory::describe(name)?)
}

fn names(of: &str) -> Result<Vec<String>> {
    Ok(section(of)?.iter().map(|item| text(&item["name"]).to_owned()).collect())
}

fn named(of: &str, name: &str) -> Result<Value> {
    match section(of)?.into_iter().find(|item| text(&item["name"]).eq_ignore_ascii_case(name.trim())) {
        Some(item) => Ok(item),
        None => Err(unknown(of.trim_end_matches('s'), name, names(of)?)),
    }
}

fn unknown(what: &str, name: &str, known: Vec<String>) -> Error {
    err!(
        "not_found",
        "There is no {what} {:?}. Search with query, or pass one of: {}.",
        report::clip(name, 60),
        known.join(", ")
    )
}

fn tool(name: &str) -> Result<Value> {
    let mut tool = named("tools", name)?;
    let uses_it =
        |example: &Value| example["steps"].as_array().into_iter().flatten().any(|step| step["tool"] == tool["name"]);
    let examples: Value =
        section("examples")?.into_iter().filter(uses_it).map(|example| example["name"].clone()).collect();
    tool["examples"] = examples;
    Ok(tool)
}

fn overview() -> Result<Value> {
    let mut server: Value = from_json(&directory::describe("server")?)?;
    for of in ["tools", "domains", "prompts"] {
        server[of] = names(of)?.into();
    }
    let plugin = |plugin: &Value| format!("{} {}", text(&plugin["name"]), text(&plugin["version"]));
    server["third_party_plugins"] =
        section("plugins")?.iter().filter(|plugin| plugin["bundled"] == false).map(plugin).collect();
    server["examples"] = section("examples")?
        .iter()
        .map(|example| json!({"name": example["name"], "description": example["description"]}))
        .collect();
    server["resources"] = section("resources")?.iter().map(|resource| resource["uri_template"].clone()).collect();
    server["topics"] = manual::pages().into();
    Ok(server)
}
