//! A call's decisions: those that its tool planned, and those that domains watch for.

use geowarrant_protocol::plugins::{Catalog, DomainEntry, ToolEntry};
use geowarrant_protocol::{Object, Result, clip};
use geowarrant_workspace::CheckedPath;
use serde_json::Value;

use super::grant::{Grant, Input};
use crate::capabilities::READING_SETTINGS;
use crate::capabilities::bindings::exports::geowarrant::plugin::tool as wit;
use crate::reflection::{Dataset, Decision};

const MAX_DECISIONS: usize = 16;
const MAX_CHOICE_BYTES: usize = 64 << 10;

pub fn planned(tool: &ToolEntry, plan: Vec<wit::Decision>, inputs: &[CheckedPath]) -> Result<Vec<Decision>> {
    let fault = |what: &str| tool.plugin.fault(&format!("planned {what}"));
    if plan.len() > MAX_DECISIONS {
        return Err(fault(&format!("more than {MAX_DECISIONS} decisions")));
    }
    let object = |json: &str| {
        let parsed =
            serde_json::from_str(json).ok().filter(|value: &Value| value.is_object() && json.len() <= MAX_CHOICE_BYTES);
        parsed.ok_or_else(|| fault("a choice or context that is not a small JSON object"))
    };
    let check = |wit::Decision { domain, choice, context, datasets, defaulted }| {
        if !tool.manifest.domains.contains(&domain) {
            return Err(fault(&format!(
                "a decision in the domain {:?}, which its manifest does not list (in Rust, DOMAINS)",
                clip(&domain, 60)
            )));
        }
        let names = std::collections::HashSet::<String>::from_iter(datasets.iter().map(|dataset| dataset.name.clone()));
        let inputs = inputs.iter().filter(|input| names.contains(&input.to_string()));
        let (inputs, datasets) = (inputs.cloned().collect(), datasets.into_iter().map(Into::into).collect());
        Ok(Decision { domain, choice: object(&choice)?, context: object(&context)?, datasets, inputs, defaulted })
    };
    plan.into_iter().map(check).collect()
}

/// An argument that was left out counts with the default in its schema, if it has one there.
pub fn watched(catalog: &Catalog, tool: &ToolEntry, arguments: &Object, grant: &Grant) -> Vec<Decision> {
    let given = |name: &str| {
        let value = arguments.get(name).or(tool.input_schema()["properties"][name].get("default"))?;
        Some((name.to_owned(), value.clone()))
    };
    let mut reading: Object = ["band", "bands", "scaled"].into_iter().filter_map(given).collect();
    reading.insert("tool".to_owned(), tool.manifest.name.as_str().into());
    let decision = |DomainEntry { manifest, .. }: &DomainEntry| Decision {
        domain: manifest.name.clone(),
        choice: manifest.prompt.arguments.iter().filter_map(|field| given(&field.name)).collect(),
        context: reading.clone().into(),
        datasets: grant.inputs.iter().map(|input| dataset(input, arguments)).collect(),
        inputs: grant.input_paths(),
        defaulted: false,
    };
    catalog.watchers(&tool.manifest.name).map(decision).collect()
}

fn dataset(input: &Input, arguments: &Object) -> Dataset {
    let setting = |name: &&str| {
        let value = arguments.get(*name).filter(|_| input.is_main)?;
        Some((name.to_string(), geowarrant_protocol::plain(value)))
    };
    Dataset {
        name: input.path.to_string(),
        kind: input.kind.clone(),
        settings: READING_SETTINGS.iter().filter_map(setting).collect(),
    }
}
