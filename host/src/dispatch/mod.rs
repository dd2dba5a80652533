//! One call, from its arguments to its committed outputs.

mod arguments;
mod claims;
mod decisions;
mod delivery;
mod directory;
mod grant;
pub mod process;
mod reply;
mod resources;

use std::sync::Arc;

use serde_json::json;

use crate::capabilities::Rights;
use crate::plugins::{BACKGROUND, Catalog, Ran, Runtime, ToolEntry};
use crate::protocol::{Control, Event, HostSettings, Image, Libraries, Object, Outcome, Request, Result, Warning};
use crate::reflection::Gate;
use crate::remote::Remote;
use crate::store::{self, Handles, Jobs, Saved};
use crate::workspace::{Remembered, Workspace};
use claims::Claims;
use grant::{Grant, Versions};

pub struct Host {
    catalog: Arc<Catalog>,
    runtime: Arc<Runtime>,
    gate: Arc<Gate>,
    workspace: Workspace,
    settings: HostSettings,
    handles: Arc<Handles>,
    jobs: Jobs,
    remote: Arc<Remote>,
    saved: Saved,
    claims: Claims,
    results: Remembered<(String, Vec<Warning>, Vec<Image>)>,
    libraries: Libraries,
    cores: usize,
}

impl Host {
    fn answer(self: &Arc<Self>, request: Request, room: Option<u64>, control: &Arc<Control>) -> Outcome {
        let rights = self.bare_rights(control);
        let outcome = match request {
            Request::Call { tool, arguments } => self.call(&tool, arguments, room, &rights),
            Request::Read { uri } => self.read(&uri, &rights),
            Request::Complete { template, variable, typed } => self.complete(&template, &variable, &typed, &rights),
        };
        // GDAL tells of a failed request only as a damaged file, if at all.
        rights.visit.failure().map_or(outcome, Err)
    }

    fn call(&self, name: &str, arguments: Object, room: Option<u64>, bare: &Rights) -> Outcome {
        let (tool, control) = (self.catalog.tool(name)?, &bare.control);
        let (mut arguments, answers) = arguments::read(tool, arguments)?;
        let grant = Grant::of(tool, &mut arguments, bare)?;
        let is_job = tool.can_be_job && arguments.shift_remove(BACKGROUND).is_some_and(|flag| flag == true);
        let _claim = (!is_job).then(|| self.claims.claim(&grant.outputs, tool.manifest.edits, control)).transpose()?;
        let mut rights = Rights { desk: Some(self.gate.clone()), edits: tool.manifest.edits, ..grant.added_to(bare) };
        let json = json!(arguments).to_string();

        let planned =
            self.runtime.tool(&tool.plugin, rights.clone(), |exports, store| exports.call_plan(store, name, &json))?;
        rights.inputs.extend(planned.admitted.into_values());
        let versions = Versions::of([rights.inputs.clone(), planned.files_read].concat());
        let mut decisions = decisions::planned(tool, planned.value)?;
        decisions.extend(decisions::watched(&self.catalog, tool, &arguments, &grant));
        let settled = self.gate.pass(name, &decisions, &answers, &rights)?;
        if is_job {
            control.send(Event::Admitted);
            return Ok(Object::new());
        }

        let running = Rights { running: true, ..rights };
        let ran = self.run(tool, &json, running)?;
        let mut result = reply::complete(tool, &ran, &grant, &settled, &control.warnings(), reply::MAX_RESULT_BYTES)?;

        let call = delivery::Call {
            tool,
            arguments: &arguments,
            grant: &grant,
            settled: &settled,
            libraries: &self.libraries,
            handles: &self.handles,
            result: &result,
            room: room.zip(self.settings.tenancy.as_ref().map(|tenancy| tenancy.disk)),
            visit: &bare.visit,
            workspace: &self.workspace,
        };
        call.commit(&ran, &versions, control)?;
        Image::attach(&ran.images, &mut result);
        Ok(result)
    }

    /// Before any file is granted.
    fn bare_rights(self: &Arc<Self>, control: &Arc<Control>) -> Rights {
        Rights {
            control: control.clone(),
            limits: self.settings.limits,
            cores: self.cores,
            inputs: Vec::new(),
            outputs: Vec::new(),
            running: false,
            desk: None,
            handles: self.handles.clone(),
            workspace: self.workspace.clone(),
            jobs: self.jobs.clone(),
            visit: self.remote.visit(control),
            saved: self.saved.clone(),
            hosts: None,
            edits: false,
            read_only: self.settings.offer.read_only,
            server: self.clone(),
        }
    }

    /// A pure tool that only reads is not run again until its files change.
    fn run(&self, tool: &ToolEntry, arguments: &str, rights: Rights) -> Result<Ran<String>> {
        let (name, control) = (&tool.manifest.name, rights.control.clone());
        let is_local = rights.inputs.iter().all(|input| input.origin().is_none());
        let run = || {
            self.runtime
                .tool(&tool.plugin, rights, |exports, store| exports.call_run(store, name, &arguments.to_owned()))
        };
        if !(tool.manifest.pure && tool.is_read_only() && is_local) {
            return run();
        }
        let (value, warnings, images) =
            self.results.get_or_try(store::sha256(format!("{name} {arguments}")), || {
                let earlier = control.warnings().len();
                run().map(|ran| ((ran.value, control.warnings().split_off(earlier), ran.images), ran.files_read))
            })?;
        warnings.iter().for_each(|warning| control.warn(&warning.code, &warning.message));
        Ok(Ran { images, ..Ran::remembered(value) })
    }
}
