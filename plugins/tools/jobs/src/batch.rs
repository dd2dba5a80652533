//! The plan of a batch, for a tool or for an exported workflow.

use geowarrant_kit::prelude::*;
use serde_json::Map;

use crate::inputs::Item;

const PLACEHOLDERS: [&str; 3] = ["{uri}", "{name}", "{stem}"];
/// In the place of an output.
const HANDLE: &str = "query://";
/// Arguments that are parsed, where a file's name could pass for part of the language.
const PARSED: [&str; 5] = ["code", "expression", "filter", "sql", "where"];

pub fn of_tool(tool: &str, mut arguments: Map<String, Value>, items: Vec<Item>) -> Result<Value> {
    if !arguments.contains_key("uri")
        && !reads_item(&arguments, &["{uri}"])
        && !names_item(&json!(arguments.get("ids")), &PLACEHOLDERS)
    {
        arguments.insert("uri".to_owned(), "{uri}".into());
    }
    check(&arguments, &items)?;
    Ok(json!({"tool": tool, "arguments": arguments, "items": items}))
}

/// Each item is a replay, and the arguments are what that sets.
pub fn of_workflow(given: &Value, mut set: Map<String, Value>, items: Vec<Item>) -> Result<Value> {
    let workflow = read(given)?;
    let overwrite = set.shift_remove("overwrite").is_some_and(|flag| flag == true || flag == "true");
    let sources = Vec::from_iter(list(&workflow["inputs"]).iter().map(|input| text(&input["name"])));
    match sources[..] {
        _ if names_item(&json!(set), &["{uri}"]) => {}
        [only] if !set.contains_key(only) => drop(set.insert(only.to_owned(), "{uri}".into())),
        _ => {
            bail_argument!("In arguments, set one of the workflow's inputs to {{uri}}: {}.", sources.join(", "));
        }
    }
    let written = list(&workflow["steps"])
        .iter()
        .flat_map(|step| list(&step["outputs"]))
        .filter(|output| output["is_handle"] != true);
    let (mut outputs, mut shared) = (Vec::new(), Vec::new());
    let written = Vec::from_iter(written.map(|output| text(&output["name"])));
    // A raster that only leads to the next step needs no file, unless the caller gives it one.
    let steps = list(&workflow["steps"]);
    let is_passed_on = |name: &str| {
        let names = |step: &Value, side: &str| list(&step[side]).iter().any(|file| file["name"] == name);
        let once = written.iter().filter(|own| **own == name).count() == 1;
        // A copy takes its file's name and sidecars along.
        let is_copied = steps
            .iter()
            .any(|step| step["tool"] == "workspace_manage" && (names(step, "inputs") || names(step, "outputs")));
        name.to_lowercase().ends_with(".tif")
            && once
            && !is_copied
            && !sources.contains(&name)
            && steps.iter().any(|step| names(step, "inputs"))
    };
    for name in written.iter().copied() {
        if set.get(name).map_or_else(|| is_passed_on(name), |own| own == HANDLE) {
            set.insert(name.to_owned(), HANDLE.into());
            continue;
        }
        match set.get(name).filter(|path| names_item(path, &PLACEHOLDERS)) {
            Some(path) if !outputs.contains(path) => outputs.push(path.clone()),
            None if !shared.contains(&name) => shared.push(name),
            _ => {}
        }
    }
    if let Some(first) = shared.first().filter(|_| items.len() > 1) {
        let remedy = format!(
            "In arguments, give each a path of its own, as in {}",
            json!({*first: format!("out/{{stem}}/{first}")})
        );
        bail!("outputs_collide", "Every item would write {}, so nothing was started. {remedy}.", shared.join(", "));
    }
    check(&set, &items)?;
    let constants = json!({"action": "replay", "workflow": workflow, "overwrite": overwrite});
    Ok(
        json!({"tool": "provenance", "arguments": {"set": set}, "constants": constants, "outputs": outputs, "items": items}),
    )
}

/// It is kept whole in the plan, so that every item runs the same one.
fn read(given: &Value) -> Result<Value> {
    let workflow = match given.as_str() {
        Some(text) if text.trim_start().starts_with('{') => serde_json::from_str(text).ok(),
        Some(path) => serde_json::from_str(&documents::read(path)?).ok(),
        None => Some(given.clone()),
    };
    workflow.filter(|workflow: &Value| workflow["steps"].is_array()).ok_or_else(|| {
        Error::invalid_argument(
            "That is not a workflow. provenance's action export writes one, in the format workflow.",
        )
    })
}

fn check(arguments: &Map<String, Value>, items: &[Item]) -> Result<()> {
    let is_plain = |text: &str| {
        text.chars().all(|letter| letter.is_alphanumeric() || " ._-/:@".contains(letter)) && !text.contains("--")
    };
    let is_parsed = |name: &str| PARSED.contains(&name.rsplit('.').next().unwrap_or(name));
    let parsed = arguments.iter().find(|(name, value)| is_parsed(name) && names_item(value, &PLACEHOLDERS));
    let odd = items.iter().find(|item| !is_plain(&item.uri) || !is_plain(&item.name));
    if let Some(((name, _), item)) = parsed.zip(odd) {
        let cause =
            format!("{:?} has characters that could change the meaning of {name}", report::clip(&item.name, 100));
        bail_argument!("{cause}. Rename that file, or pass it in another argument, such as params.");
    }
    match reads_item(arguments, &PLACEHOLDERS) {
        true => Ok(()),
        false => Err(Error::invalid_argument(
            "Every item would read the same data. Put {uri} where the item belongs in arguments.",
        )),
    }
}

fn reads_item(arguments: &Map<String, Value>, placeholders: &[&str]) -> bool {
    arguments.iter().any(|(name, value)| !name.starts_with("output") && names_item(value, placeholders))
}

fn names_item(value: &Value, placeholders: &[&str]) -> bool {
    let spelled = value.to_string();
    placeholders.iter().any(|placeholder| spelled.contains(placeholder))
}
