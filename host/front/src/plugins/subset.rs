//! Holding a third party's schemas to what every MCP client and model API accepts. One bad schema can make a client
//! drop the whole tool list.

use geowarrant_protocol::plugins::manifest::{Manifest, Tool};
use geowarrant_protocol::plugins::{BACKGROUND, JUSTIFICATIONS};
use geowarrant_protocol::{Object, clip};
use serde_json::Value;

const KEYWORDS: &[&str] = &[
    "type",
    "description",
    "default",
    "enum",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minLength",
    "maxLength",
    "minProperties",
    "maxProperties",
];
/// Some clients cut a description here.
const MAX_DESCRIPTION_BYTES: usize = 2048;

pub fn check(manifest: &Manifest) -> Result<(), String> {
    manifest
        .tools
        .iter()
        .chain(manifest.resources.iter().map(|resource| &resource.reading))
        .try_for_each(|tool| check_tool(tool))
}

fn check_tool(tool: &Tool) -> Result<(), String> {
    let name = &tool.name;
    if !(1..=MAX_DESCRIPTION_BYTES).contains(&tool.description.trim().len()) {
        return Err(format!(
            "{name} needs a description of 1 to {MAX_DESCRIPTION_BYTES} bytes; in Rust, its struct's doc comment"
        ));
    }
    let sides = [
        ("input", &tool.input_schema, [JUSTIFICATIONS, BACKGROUND]),
        ("output", &tool.output_schema, [JUSTIFICATIONS, "warnings"]),
    ];
    for (side, schema, reserved) in sides {
        let fault = |what: String| format!("the {side} schema of {name} {what}");
        let whole = Value::Object(schema.clone());
        if schema.contains_key("anyOf") {
            return Err(fault("has anyOf at its root".to_owned()));
        } else if let Some(own) = reserved.iter().find(|field| whole["properties"].get(field).is_some()) {
            return Err(fault(format!("has {own}, which only the host may fill")));
        }
        check_node(schema, "").map_err(fault)?;
        jsonschema::validator_for(&whole)
            .map_err(|cause| fault(format!("is invalid: {}", clip(&cause.to_string(), 200))))?;
    }
    let arguments = Value::Object(tool.input_schema.clone());
    match tool
        .paths
        .iter()
        .find(|path| path.at.first().is_none_or(|first| arguments["properties"].get(first).is_none()))
    {
        Some(path) => {
            Err(format!("{name} marks {:?} as a path, and has no such argument", clip(&path.at.join("."), 100)))
        }
        None => Ok(()),
    }
}

fn check_node(node: &Object, place: &str) -> Result<(), String> {
    let fault = |what: &str| {
        format!("has {what} at {:?}, which some clients refuse", clip(if place.is_empty() { "/" } else { place }, 100))
    };
    if let Some(keyword) = node.keys().find(|keyword| !KEYWORDS.contains(&keyword.as_str())) {
        return Err(fault(&format!("the keyword {:?}", clip(keyword, 40))));
    }
    if let Some(default) = node.get("default")
        && jsonschema::validator_for(&Value::Object(without_children(node))).is_ok_and(|own| !own.is_valid(default))
    {
        return Err(format!("has a default at {:?} that breaks its own rules", clip(place, 100)));
    }
    match node.get("type") {
        Some(Value::Array(_)) => return Err(fault("a list of types in place of anyOf")),
        Some(kind) if kind == "array" && !node.contains_key("items") => return Err(fault("an array without items")),
        _ => {}
    }
    let child = |step: &str, schema: &Value| {
        check_node(schema.as_object().ok_or_else(|| fault("a schema that is no object"))?, &format!("{place}/{step}"))
    };
    node.iter().try_for_each(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(children)) => children.iter().try_for_each(|(name, schema)| child(name, schema)),
        ("anyOf", Value::Array(options)) => options.iter().try_for_each(|schema| child(keyword, schema)),
        ("additionalProperties", Value::Bool(_)) => Ok(()),
        ("items" | "additionalProperties", schema) => child(keyword, schema),
        _ => Ok(()),
    })
}

/// They have not been checked yet.
fn without_children(node: &Object) -> Object {
    let mut own = node.clone();
    own.retain(|keyword, _| !["properties", "additionalProperties", "items", "anyOf"].contains(&keyword.as_str()));
    own
}
