//! One item of a batch, as an ordinary call that is never made twice.
//!
//! The call's id is that of the job and the item, so the record of an output tells whether this item has already made it.

use std::sync::Arc;

use geowarrant_protocol::plugins::JUSTIFICATIONS;
use geowarrant_protocol::plugins::manifest::Role;
use geowarrant_protocol::{Error, Image, Object, Outcome, clip, list};
use geowarrant_workspace::store::provenance;
use serde_json::{Value, json};

use super::collisions::{display_name, paths};
use crate::call::Call;
use crate::dispatch::{Called, arguments};

const MOST_WARNINGS: usize = 6;

impl Call {
    /// Gives `outputs`, `warnings` and the `bytes` written, and the `result` of a call that names no output.
    pub(in crate::dispatch) fn run_item(self, job_id: &str, index: usize) -> Outcome {
        let host = self.host.clone();
        let batch = host.jobs.batch(job_id)?;
        let plan = host.plans.get_or_insert_with(job_id, || batch.plan().map(Arc::new))?;
        let item = plan.items.get(index).ok_or_else(|| Error::internal("the batch has no such item"))?;
        let (tool, call_id) = (host.catalog.tool(&plan.tool)?, format!("{job_id}-{index}"));
        let mut arguments = arguments::coerced(tool, plan.arguments_for(item))?;
        let outputs =
            Vec::from_iter(paths(tool, &mut arguments, Role::Output).iter().map(|text| display_name(text, &self)));

        let record_of = |name: &String| {
            provenance::history_of(&host.workspace, name).records().find(|record| record["call"] == call_id).cloned()
        };
        let exists = |name: &&String| host.workspace.named(name).is_some_and(|path| path.exists());
        let made = || Some(report(outputs.iter().map(record_of).collect::<Option<Vec<_>>>()?.first()?));
        if outputs.iter().any(|name| exists(&name)) {
            // Whoever had the item may have died in the middle of its commit.
            geowarrant_workspace::recover(&host.workspace);
            if outputs.iter().filter(exists).all(|name| record_of(name).is_some()) {
                arguments.insert("overwrite".to_owned(), true.into());
            }
        }
        if let Some(earlier) = made() {
            return Ok(earlier);
        }
        let call = Self { batch_answers: Some(batch.round()?.answers.into()), id: Some(call_id.clone()), ..self };
        match call.carry_out(|call| call.tool(&plan.tool, arguments)) {
            Ok(Called { step: Some(record), .. }) if !outputs.is_empty() => Ok(report(&record)),
            Ok(Called { result, .. }) => {
                Ok(with_result(result, plan.outputs.iter().map(|template| item.fill(template))))
            }
            Err(error) => made().ok_or(error),
        }
    }
}

fn report(record: &Value) -> Object {
    let outputs = list(&record["outputs"]);
    let bytes: u64 =
        outputs.iter().flat_map(|output| list(&output["files"])).filter_map(|file| file["size"].as_u64()).sum();
    let names = outputs.iter().map(|output| output["name"].clone()).collect();
    fields([("outputs", names), ("warnings", brief(&record["warnings"])), ("bytes", bytes.into())])
}

fn with_result(result: Object, outputs: impl Iterator<Item = String>) -> Object {
    let mut result = Image::withhold(result);
    let warnings = result.shift_remove("warnings").unwrap_or_default();
    result.shift_remove(JUSTIFICATIONS);
    fields([("outputs", outputs.collect()), ("warnings", brief(&warnings)), ("result", result.into())])
}

fn brief(warnings: &Value) -> Value {
    let short = |warning: &Value| json!({"code": warning["code"], "message": clip(warning["message"].as_str().unwrap_or_default(), 300)});
    list(warnings).iter().take(MOST_WARNINGS).map(short).collect()
}

fn fields(pairs: [(&str, Value); 3]) -> Object {
    pairs.into_iter().filter(|(_, value)| *value != json!([])).map(|(name, value)| (name.to_owned(), value)).collect()
}
