//! `geowarrant tools`: the tool list, and the reference page made from it.

use std::process::ExitCode;

use clap::Args;
use geowarrant_front::mcp;
use geowarrant_protocol::plugins::{Catalog, JUSTIFICATIONS, ToolEntry};
use geowarrant_protocol::{HostSettings, Result};
use serde_json::Value;

use super::print;

#[derive(Args)]
pub struct Arguments {
    /// Show this tool's arguments and result
    #[arg(conflicts_with_all = ["json", "markdown"])]
    tool: Option<String>,
    /// Print the list as MCP clients get it
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print the whole reference
    #[arg(long)]
    markdown: bool,
}

pub fn run(catalog: &Catalog, settings: &HostSettings, arguments: &Arguments) -> Result<ExitCode> {
    if let Some(name) = &arguments.tool {
        print(section(catalog.tool(name)?));
    } else if arguments.json {
        print(format!("{:#}", serde_json::json!(mcp::listed_tools(catalog, settings))));
    } else if arguments.markdown {
        print(
            "# Tool reference\n\nGenerated from the plugins' manifests by `./x generate`. Every result also has `warnings`, a list of `{code, message}`.",
        );
        catalog.tools.values().for_each(|tool| print(format!("\n{}", section(tool))));
        print(
            "\n## Resources\n\nEach gives JSON. In `{file}`, a `/` may be written as it is or as `%2F`.\n\n| Template | Content |\n|---|---|",
        );
        catalog.templates().for_each(|resource| {
            print(format!("| `{}` | {} |", resource.uri_template, resource.reading.manifest.description))
        });
    } else {
        for (name, tool) in &catalog.tools {
            let first_sentence = tool.manifest.description.split(". ").next().unwrap_or_default();
            print(format!("{name:<22}{}", first_sentence.trim_end_matches('.')));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn section(tool: &ToolEntry) -> String {
    let mut lines = vec![format!("## {}\n\n{}", tool.manifest.name, tool.manifest.description)];
    if !tool.manifest.domains.is_empty() {
        lines.push(format!("\nGated by `{}`; see [reflection](reflection.md).", tool.manifest.domains.join("` and `")));
    }
    for (heading, schema, mark_required) in
        [("Argument", tool.input_schema(), true), ("Result field", tool.output_schema(), false)]
    {
        lines.push(format!("\n| {heading} | Type | Meaning |\n|---|---|---|"));
        rows(schema, "", mark_required, &mut lines);
    }
    lines.join("\n")
}

fn rows(schema: &Value, prefix: &str, mark_required: bool, lines: &mut Vec<String>) {
    for (name, property) in
        schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| *name != "warnings")
    {
        let required =
            mark_required && schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name));
        let mut meaning = property["description"].as_str().unwrap_or_default().replace('|', "\\|");
        if let Some(default) = property.get("default") {
            meaning += &format!(" Default `{default}`.");
        }
        lines.push(format!(
            "| `{prefix}{name}` | {}{} | {} |",
            type_name(property),
            if required { ", required" } else { "" },
            meaning.trim()
        ));
        let inner = property["anyOf"].get(0).unwrap_or(property);
        if name != JUSTIFICATIONS {
            rows(inner, &format!("{prefix}{name}."), mark_required, lines);
            rows(&inner["items"], &format!("{prefix}{name}[]."), mark_required, lines);
        }
    }
}

fn type_name(schema: &Value) -> String {
    let joined = |options: &Vec<Value>, name: fn(&Value) -> String, separator| {
        options.iter().map(name).collect::<Vec<_>>().join(separator)
    };
    if let Some(options) = schema["anyOf"].as_array() {
        return joined(options, type_name, " or ");
    }
    if let Some(options) = schema["enum"].as_array() {
        return joined(options, |option| format!("`{}`", option.as_str().unwrap_or_default()), ", ");
    }
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", type_name(&schema["items"])),
        other => other.unwrap_or("any").to_owned(),
    }
}
