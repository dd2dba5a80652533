//! Holding a domain's fields to the tools that it watches. A field that is never filled would leave a rule idle without a word.

use geowarrant_protocol::plugins::manifest::{Domain, Manifest, Tool, Watch};
use geowarrant_protocol::{clip, nearest};
use serde_json::Value;

pub fn check(domain: &Domain, own: &Manifest, tools: &[&Tool]) -> Result<(), String> {
    let find = |watch: &Watch| {
        tools.iter().copied().find(|tool| tool.name == watch.tool).ok_or_else(|| {
            let nearest = nearest(&watch.tool, tools.iter().map(|tool| tool.name.as_str())).unwrap_or_default();
            format!("it watches {:?}, which no loaded plugin has; the nearest is {nearest}", clip(&watch.tool, 60))
        })
    };
    let watched = domain.watches.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    // A tool that plans the decision itself may fill any field.
    let is_planned = watched.is_empty() || own.tools.iter().any(|tool| tool.domains.contains(&domain.name));
    let known: Vec<&str> = watched.iter().flat_map(|tool| arguments(tool)).collect();
    for field in &domain.prompt.arguments {
        let about = format!("the field {:?} of {}", clip(&field.name, 60), domain.name);
        if !is_planned && !known.contains(&field.name.as_str()) {
            return Err(format!("{about} is no argument of a tool that it watches; those have {}", known.join(", ")));
        } else if let Some(tool) = watched.iter().find(|tool| field.required && !always_has(tool, &field.name)) {
            return Err(format!(
                "{about} is required, and a call of {} may lack it; make it optional, or give it a default",
                tool.name
            ));
        }
    }
    Ok(())
}

fn arguments(tool: &Tool) -> impl Iterator<Item = &str> {
    tool.input_schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(|all| all.keys().map(String::as_str))
}

fn always_has(tool: &Tool, argument: &str) -> bool {
    let schema = |key: &str| tool.input_schema.get(key).unwrap_or(&Value::Null);
    schema("required").as_array().is_some_and(|names| names.iter().any(|name| name == argument))
        || schema("properties")[argument].get("default").is_some()
}
