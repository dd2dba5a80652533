//! What `tools/list` gives: a core of tools with whole schemas, and `call_tool` for the rest.

use std::sync::Arc;

use geowarrant_protocol::plugins::{CALL_TOOL, Catalog, JUSTIFICATIONS, ToolEntry};
use geowarrant_protocol::{Error, HostSettings, NetworkAccess, Object, Result, bail_argument, err_argument};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::instructions;

/// Claude Code cuts a tool's description at 2 kB, so a longer index goes on in that of its argument.
const MOST_DESCRIPTION_BYTES: usize = 2000;

/// In order of name.
pub fn listed(catalog: &Catalog, settings: &HostSettings) -> Vec<Tool> {
    let (hidden, shown): (Vec<_>, Vec<_>) = catalog.tools.values().partition(|tool| catalog.index_line(tool).is_some());
    let mut tools = Vec::from_iter(shown.into_iter().map(|tool| describe(tool, &settings.network_access)));
    tools.extend((!hidden.is_empty()).then(|| describe_call_tool(catalog, &hidden, &settings.network_access)));
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    // Some clients drop the instructions, and every client lists this tool.
    if let Some(description) =
        tools.iter_mut().find(|tool| tool.name == "help").and_then(|help| help.description.as_mut())
    {
        description.to_mut().push_str(&instructions::of_site(settings));
    }
    tools
}

fn object(schema: Value) -> Arc<Object> {
    Arc::new(if let Value::Object(members) = schema { members } else { Object::new() })
}

fn describe(tool: &ToolEntry, access: &NetworkAccess) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.is_read_only())
        .destructive(tool.writes_outputs() || tool.plugin.has("tools"))
        .open_world(tool.is_open_to(access));
    Tool::new(tool.manifest.name.clone(), tool.manifest.description.clone(), object(tool.listed_input_schema()))
        .with_raw_output_schema(object(tool.listed_output_schema()))
        .with_annotations(annotations)
}

fn describe_call_tool(catalog: &Catalog, hidden: &[&ToolEntry], access: &NetworkAccess) -> Tool {
    let line = |tool: &&ToolEntry| format!("\n{}{}", tool.manifest.name, catalog.index_line(tool).unwrap_or_default());
    let mut description =
        "Run one of these further tools. A wrong argument returns its schema, as help(tool=name) does.".to_owned();
    let mut name = "The tool to run.".to_owned();
    for line in hidden.iter().map(line) {
        *if description.len() + line.len() <= MOST_DESCRIPTION_BYTES { &mut description } else { &mut name } += &line;
    }
    let text = |description: &str| json!({"description": description, "type": "string"});
    let schema = json!({
        "type": "object",
        "properties": {
            "name": text(&name),
            "arguments": {
                "description": "All of its arguments, with any justifications and background.",
                "type": "object",
                // Some clients hide an object that has none.
                "properties": {"uri": text("The input, for most."), "output": text("The file to write.")},
                "additionalProperties": true,
            },
        },
        "required": ["name"],
    });
    let annotations = ToolAnnotations::new()
        .read_only(hidden.iter().all(|tool| tool.is_read_only()))
        .destructive(hidden.iter().any(|tool| tool.writes_outputs()))
        .open_world(hidden.iter().any(|tool| tool.is_open_to(access)));
    Tool::new(CALL_TOOL, description, object(schema)).with_annotations(annotations)
}

/// The tool and the arguments that a call of `call_tool` stands for.
pub fn unwrap(catalog: &Catalog, mut outer: Object) -> Result<(String, Object)> {
    let misfit =
        |remedy: &str| err_argument!("{CALL_TOOL} takes a tool's name, and its arguments as an object. {remedy}.");
    let Some(Value::String(name)) = outer.shift_remove("name") else { return Err(misfit("Pass name")) };
    let tool = catalog.tool(name.trim())?;
    if tool.may_change_what_exists() {
        bail_argument!(
            "{name} can delete or change what exists, so {CALL_TOOL} does not run it. Call it by its own name."
        );
    }
    let mut arguments = match outer.shift_remove("arguments").filter(|given| given != "") {
        None | Some(Value::Null) => Object::new(),
        Some(Value::Object(arguments)) => arguments,
        Some(other) => other
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .ok_or_else(|| misfit("Correct arguments"))?,
    };
    // A refusal asks for one more argument, and models put it on either level.
    for (name, value) in outer {
        if arguments.get(&name).is_some_and(|inner| *inner != value) {
            return Err(misfit(&format!("Give {} only within arguments", geowarrant_protocol::clip(&name, 60))));
        }
        arguments.insert(name, value);
    }
    Ok((tool.manifest.name.clone(), arguments))
}

/// For a caller that has seen only the tool's line in the index.
pub fn with_schema(mut error: Error, tool: &ToolEntry) -> Error {
    if error.code == "invalid_argument" {
        let mut schema = tool.input_schema().clone();
        // A refusal lays out that form.
        schema["properties"]
            .as_object_mut()
            .and_then(|all| all.get_mut(JUSTIFICATIONS)?.as_object_mut()?.shift_remove("items"));
        error.message +=
            &format!("\n\n{}: {}\nIts input schema: {schema}", tool.manifest.name, tool.manifest.description);
    }
    error
}
