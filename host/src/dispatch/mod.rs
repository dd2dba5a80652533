//! One call, from its arguments to its committed outputs.

mod arguments;
mod claims;
mod decisions;
mod delivery;
mod grant;
pub mod process;
mod reply;
mod threads;

use std::sync::Arc;

use serde_json::json;

use crate::capabilities::Rights;
use crate::plugins::{Catalog, Runtime};
use crate::protocol::{Control, Libraries, Limits, Outcome, Request};
use crate::reflection::Gate;
use crate::workspace::Workspace;
use claims::Claims;
use grant::Grant;

pub struct Host {
    catalog: Arc<Catalog>,
    runtime: Arc<Runtime>,
    gate: Arc<Gate>,
    workspace: Workspace,
    claims: Claims,
    libraries: Libraries,
    limits: Limits,
    cores: usize,
}

impl Host {
    fn call(&self, request: Request, control: &Arc<Control>) -> Outcome {
        let (name, tool) = (&request.tool, self.catalog.tool(&request.tool)?);
        let (mut arguments, answers) = arguments::read(tool, request.arguments)?;
        let grant = Grant::resolve(&self.workspace, tool, &mut arguments)?;
        let rights = Rights {
            control: control.clone(),
            limits: self.limits,
            cores: self.cores,
            inputs: grant.inputs.iter().map(|input| input.path.clone()).collect(),
            outputs: grant.outputs.clone(),
            running: false,
            desk: Some(self.gate.clone()),
        };
        let json = json!(arguments).to_string();

        let planned =
            self.runtime.tool(&tool.plugin, rights.clone(), |exports, store| exports.call_plan(store, name, &json))?;
        let mut decisions = decisions::planned(tool, planned.value)?;
        decisions.extend(decisions::watched(&self.catalog, name, &arguments, &grant));
        let settled = self.gate.pass(name, &decisions, &answers, &rights)?;

        let _claim = self.claims.claim(&grant.outputs, control)?;
        let running = Rights { running: true, ..rights };
        let ran = self.runtime.tool(&tool.plugin, running, |exports, store| exports.call_run(store, name, &json))?;
        let result = reply::complete(tool, &ran, &grant, &settled, &control.warnings())?;

        let call = delivery::Call {
            tool,
            arguments: &arguments,
            grant: &grant,
            settled: &settled,
            libraries: &self.libraries,
        };
        call.commit(&ran.staged, control)?;
        Ok(result)
    }
}
