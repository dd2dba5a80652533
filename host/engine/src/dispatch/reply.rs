//! Completing a tool's result with what only the host knows, and holding it to its schema before anything is committed.

use geowarrant_protocol::plugins::{JUSTIFICATIONS, ToolEntry};
use geowarrant_protocol::{Control, Image, Outcome, Warning, clip};
use geowarrant_workspace::store::Handle;
use geowarrant_workspace::store::provenance::Settled;
use serde_json::{Value, json};

use super::grant::Grant;
use crate::capabilities::Effects;

pub const MAX_RESULT_BYTES: usize = 25_000;
const MAX_NESTED_RESULT_BYTES: usize = 16 << 20;

/// A result that goes to a plugin, such as Python, fills no model's context.
pub fn result_limit(control: &Control) -> usize {
    if control.is_nested() { MAX_NESTED_RESULT_BYTES } else { MAX_RESULT_BYTES }
}

pub fn complete(
    tool: &ToolEntry,
    returned: &str,
    effects: &Effects,
    grant: &Grant,
    settled: &[Settled],
    warnings: &[Warning],
    limit: usize,
) -> Outcome {
    let fault = |what: &str| tool.plugin.fault(&format!("returned {what}"));
    let too_large = || fault(&format!("a result of more than {limit} bytes"));
    if returned.len() > limit {
        return Err(too_large());
    }
    let mut result: Value = serde_json::from_str(returned)
        .ok()
        .filter(Value::is_object)
        .ok_or_else(|| fault("something other than a JSON object"))?;
    if result.get(JUSTIFICATIONS).is_some() {
        return Err(fault("justifications of its own, which only the gate may give"));
    }
    if result.get(Image::FIELD).is_some() {
        return Err(fault(&format!("the field {}, which is the host's", Image::FIELD)));
    }
    fill_in(&mut result, grant, effects)
        .ok_or_else(|| fault("a reference to a file that it was not given, or did not finish writing"))?;
    // A reference at the root would have turned it into a text.
    if !result.is_object() {
        return Err(fault("something other than a JSON object"));
    }
    if tool.gated {
        result[JUSTIFICATIONS] = settled.iter().filter_map(summary).collect();
    }
    // Warnings give up their endings before a result is refused for its size.
    let fits = [usize::MAX, 200, 60].into_iter().any(|length| {
        let shortened = |warning: &Warning| json!({"code": warning.code, "message": clip(&warning.message, length)});
        result["warnings"] = warnings.iter().map(shortened).collect();
        result.to_string().len() <= limit
    });

    let [_, validator] = tool.validators()?;
    if let Err(error) = validator.validate(&result) {
        return Err(fault(&format!(
            "a result that breaks its own schema at {:?}: {}{}",
            error.instance_path().to_string(),
            clip(&error.to_string(), 200),
            if error.instance().is_null() {
                " (a NaN is written as null, so such a field must be optional)"
            } else {
                ""
            }
        )));
    }
    match result {
        Value::Object(result) if fits => Ok(result),
        _ => Err(too_large()),
    }
}

/// Guests know files only by display name, so the host writes the paths.
fn fill_in(value: &mut Value, grant: &Grant, effects: &Effects) -> Option<()> {
    if let Some(name) = value["$input"].as_str() {
        let input = grant.inputs.iter().find(|input| input.path.to_string() == name);
        let path = input.map(|input| &input.path).or(effects.admitted.get(name))?;
        *value = match value["as"].as_str() {
            Some("uri") => path.uri().into(),
            Some("workspace") => path.ancestors().last().as_ref().unwrap_or(path).shown().into(),
            Some("size") => path.size().into(),
            Some("given") => input?.given.as_str().into(),
            _ => path.shown().into(),
        };
    } else if let Some(name) = value["$output"].as_str() {
        let output = effects.staged.iter().find(|output| output.target.to_string() == name)?;
        let handle = grant.handles.iter().chain(&effects.reserved).find(|handle| name.contains(&handle.id));
        let mut reference = json!({
            "uri": handle.map_or_else(|| output.target.uri(), Handle::uri),
            "path": handle.map_or_else(|| output.target.shown(), Handle::uri),
            "size": output.main_file().size()?,
            "checksum": null,
            "driver": output.driver,
            "layer": output.layer,
            "meta": value["meta"],
        });
        *value = value["as"].as_str().map(|member| reference[member].take()).unwrap_or(reference);
    } else if let Value::Array(items) = value {
        items.iter_mut().try_for_each(|item| fill_in(item, grant, effects))?;
    } else if let Some(members) = value.as_object_mut() {
        members.values_mut().try_for_each(|member| fill_in(member, grant, effects))?;
    }
    Some(())
}

/// Provenance holds the whole text.
fn summary(settled: &Settled) -> Option<Value> {
    let (decision, stored) = (&settled.decision, settled.answer.as_ref()?);
    let findings = decision
        .findings
        .iter()
        .map(|found| json!({"code": found.code, "severity": found.severity, "message": clip(&found.message, 400)}));
    let mut summary = json!({
        "domain": decision.domain,
        "method": clip(&decision.method, 400),
        "intent": clip(&stored.justification.intent, 300),
        "rationale": clip(&stored.justification.choice.rationale, 400),
        "acknowledged": decision.hazards().map(|hazard| &hazard.code).collect::<Vec<_>>(),
        "findings": findings.collect::<Value>(),
        "key": stored.key,
        "reused": settled.reused,
        "created_at": stored.created_at,
        "first_dataset": stored.decision.datasets.first(),
    });
    stored.decision.holds_for().into_iter().for_each(|matter| summary["holds_for"] = clip(matter, 400).into());
    stored.accepted.iter().for_each(|acceptance| summary["accepted"] = json!(acceptance));
    Some(summary)
}
