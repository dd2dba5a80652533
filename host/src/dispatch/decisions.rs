//! A call's decisions: those that its tool planned, and those that domains watch for.

use serde_json::Value;

use super::grant::{Grant, Input};
use crate::capabilities::READING_SETTINGS;
use crate::capabilities::bindings::exports::geowarrant::plugin::tool as wit;
use crate::capabilities::bindings::geowarrant::plugin::types::{Dataset, Setting};
use crate::plugins::{Catalog, ToolEntry};
use crate::protocol::{Object, Result, clip};
use crate::reflection::Decision;

const MAX_DECISIONS: usize = 16;
const MAX_CHOICE_BYTES: usize = 64 << 10;

pub fn planned(tool: &ToolEntry, plan: Vec<wit::Decision>) -> Result<Vec<Decision>> {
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
                "a decision in the domain {:?}, which its manifest does not list",
                clip(&domain, 60)
            )));
        }
        Ok(Decision { domain, choice: object(&choice)?, context: object(&context)?, datasets, defaulted })
    };
    plan.into_iter().map(check).collect()
}

/// A watch makes no decision of a call that gives none of its arguments.
pub fn watched(catalog: &Catalog, tool: &str, arguments: &Object, grant: &Grant) -> Vec<Decision> {
    let given = |name: &str| Some((name.to_owned(), arguments.get(name)?.clone()));
    let mut reading: Object = ["band", "bands", "scaled"].into_iter().filter_map(given).collect();
    reading.insert("tool".to_owned(), tool.into());
    let mut decisions = Vec::new();
    for (domain, watch) in catalog.watchers(tool) {
        let choice: Object = watch.arguments.iter().filter_map(|name| given(name)).collect();
        if !choice.is_empty() || watch.arguments.is_empty() {
            decisions.push(Decision {
                domain: domain.manifest.name.clone(),
                choice: choice.into(),
                context: reading.clone().into(),
                datasets: grant.inputs.iter().map(|input| dataset(input, arguments)).collect(),
                defaulted: false,
            });
        }
    }
    decisions
}

fn dataset(input: &Input, arguments: &Object) -> Dataset {
    let setting = |name: &&str| {
        let value = arguments.get(*name).filter(|_| input.is_main)?;
        Some(Setting { name: name.to_string(), value: value.as_str().map_or(value.to_string(), str::to_owned) })
    };
    Dataset {
        name: input.path.to_string(),
        kind: input.kind.clone(),
        settings: READING_SETTINGS.iter().filter_map(setting).collect(),
    }
}
