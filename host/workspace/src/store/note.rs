//! The short record that an output carries in its own metadata.
//!
//! It has no folder, no time and not the output's name, so it tells a stranger nothing of this machine, and the same call
//! gives the same bytes.

use geowarrant_protocol::{clip, list};
use serde_json::{Value, json};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: usize = 3000;
const MAX_ARGUMENT_BYTES: usize = 200;
/// They change nothing in the result.
const IDLE_ARGUMENTS: &[&str] = &["overwrite", "output", "outputs", "output_layer", "limit", "offset"];

/// Their values may be personal, or the very ones that were filtered out.
const PRIVATE_ARGUMENTS: &[&str] = &["where", "sql", "params", "add_fields", "json", "rows", "text"];

/// `steps` are records, the earliest first. The earliest give way when there is no room.
pub fn of(steps: &[Value]) -> String {
    let mut short = Vec::from_iter(steps.iter().map(shorten));
    loop {
        let mut note = json!({"geowarrant": env!("CARGO_PKG_VERSION"), "version": FORMAT_VERSION, "steps": short});
        if short.len() < steps.len() {
            note["is_cut"] = true.into();
        }
        let text = note.to_string();
        if text.len() <= MAX_BYTES || short.len() <= 1 {
            return text;
        }
        short.remove(0);
    }
}

fn shorten(step: &Value) -> Value {
    let names = Vec::from_iter(list(&step["inputs"]).iter().filter_map(|input| input["name"].as_str()));
    let mut arguments = step["arguments"].clone();
    drop_private(&mut arguments, &names);
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|name, value| {
            !IDLE_ARGUMENTS.contains(&name.as_str()) && value.to_string().len() <= MAX_ARGUMENT_BYTES
        });
        arguments.sort_keys();
    }
    let choices: Value = list(&step["decisions"]).iter().filter_map(choice).collect();
    json!({"tool": step["tool"], "arguments": arguments, "choices": choices})
}

fn choice(decision: &Value) -> Option<Value> {
    let (answer, short) = (&decision["answer"], |text: &Value, limit| text.as_str().map(|text| clip(text, limit)));
    let mut choice = json!({
        "domain": decision["domain"],
        "method": short(&decision["method"], 100),
        "rationale": short(&answer["justification"]["choice"]["rationale"], 300)?,
    });
    let hazards = list(&decision["findings"]).iter().filter(|finding| finding["severity"] == "hazard");
    let hazards = Vec::from_iter(hazards.map(|hazard| &hazard["code"]));
    if !hazards.is_empty() {
        choice["accepted_hazards"] = json!(hazards);
    }
    Some(choice)
}

fn drop_private(value: &mut Value, inputs: &[&str]) {
    match value {
        Value::String(text) if inputs.contains(&text.as_str()) || text.starts_with('/') || text.contains("://") => {
            *text = text.rsplit('/').next().unwrap_or_default().to_owned();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_private(item, inputs)),
        Value::Object(members) => {
            for (name, member) in members {
                if PRIVATE_ARGUMENTS.contains(&name.as_str()) {
                    *member = "(withheld)".into()
                } else {
                    drop_private(member, inputs)
                }
            }
        }
        _ => {}
    }
}
