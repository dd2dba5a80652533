//! Completing a tool's result with what only the host knows, and holding it to its schema before anything is committed.

use serde_json::{Value, json};

use super::grant::Grant;
use crate::geo::Staged;
use crate::plugins::{JUSTIFICATIONS, Ran, ToolEntry};
use crate::protocol::{Outcome, Warning, clip};
use crate::store::provenance::Settled;

const MAX_RESULT_BYTES: usize = 25_000;

pub fn complete(
    tool: &ToolEntry,
    ran: &Ran<String>,
    grant: &Grant,
    settled: &[Settled],
    warnings: &[Warning],
) -> Outcome {
    let fault = |what: &str| tool.plugin.fault(&format!("returned {what}"));
    let too_large = || fault(&format!("a result of more than {MAX_RESULT_BYTES} bytes"));
    if ran.value.len() > MAX_RESULT_BYTES {
        return Err(too_large());
    }
    let mut result: Value = serde_json::from_str(&ran.value)
        .ok()
        .filter(Value::is_object)
        .ok_or_else(|| fault("something other than a JSON object"))?;
    fill_in(&mut result, grant, &ran.staged)
        .ok_or_else(|| fault("a reference to a file that it was not given, or did not finish writing"))?;
    if tool.gated {
        result[JUSTIFICATIONS] = settled.iter().filter_map(summary).collect();
    }
    // Warnings give up their endings before a result is refused for its size.
    for length in [usize::MAX, 200, 60] {
        let shortened = |warning: &Warning| json!({"code": warning.code, "message": clip(&warning.message, length)});
        result["warnings"] = warnings.iter().map(shortened).collect();
        if result.to_string().len() <= MAX_RESULT_BYTES {
            break;
        }
    }

    let [_, validator] = tool.validators()?;
    if let Err(error) = validator.validate(&result) {
        return Err(fault(&format!(
            "a result that breaks its own schema at {:?}: {}",
            error.instance_path().to_string(),
            clip(&error.to_string(), 200)
        )));
    }
    if result.to_string().len() > MAX_RESULT_BYTES {
        return Err(too_large());
    }
    serde_json::from_value(result).map_err(crate::protocol::Error::internal)
}

/// Guests know files only by display name, so the host writes the paths.
fn fill_in(value: &mut Value, grant: &Grant, staged: &[Staged]) -> Option<()> {
    if let Some(name) = value["$input"].as_str() {
        let input = grant.inputs.iter().find(|input| input.path.to_string() == name)?;
        *value = input.path.absolute().to_string_lossy().into();
    } else if let Some(name) = value["$output"].as_str() {
        let output = staged.iter().find(|output| output.target.to_string() == name)?;
        *value = json!({
            "uri": output.target.uri(),
            "path": output.target.absolute().to_string_lossy(),
            "size": output.main_file().metadata().ok()?.len(),
            "checksum": null,
            "driver": output.driver,
            "layer": output.layer,
            "meta": value["meta"],
        });
    } else if let Value::Array(items) = value {
        items.iter_mut().try_for_each(|item| fill_in(item, grant, staged))?;
    } else if let Value::Object(members) = value {
        members.values_mut().try_for_each(|member| fill_in(member, grant, staged))?;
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
    Some(json!({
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
    }))
}
