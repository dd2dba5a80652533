//! One call, from its arguments to its committed outputs.

mod arguments;
mod batch;
mod claims;
mod decisions;
mod delivery;
mod grant;
mod planning;
pub mod process;
mod recording;
mod replacing;
mod reply;
mod resources;
mod server;
mod setup;

pub use arguments::read as read_arguments;

use std::sync::Arc;

use geowarrant_protocol::plugins::{BACKGROUND, Catalog, ToolEntry};
use geowarrant_protocol::sync::Memo;
use geowarrant_protocol::{
    Control, Error, Event, HostSettings, Image, Libraries, Object, Outcome, Request, Result, Warning,
};
use geowarrant_workspace::remote::Remote;
use geowarrant_workspace::store::{self, Handles, Jobs, Saved};
use geowarrant_workspace::{Remembered, Workspace};
use serde_json::json;

use crate::capabilities::{Called, Rights};
use crate::instances::{Ran, Runtime};
use crate::reflection::Gate;
use claims::Claims;
use grant::Grant;
use planning::{Planned, Proposal};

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
    proposals: Remembered<Proposal>,
    /// By job id.
    plans: Memo<String, Arc<store::batch::Plan>>,
    libraries: Libraries,
    cores: usize,
}

impl Host {
    fn answer(self: &Arc<Self>, request: Request, room: Option<u64>, control: &Arc<Control>) -> Outcome {
        let rights = Rights { room: room.map(|bytes| Arc::new(bytes.into())), ..self.bare_rights(control) };
        let outcome = match request {
            Request::Call { tool, arguments } => self.call(&tool, arguments, &rights).map(|called| called.result),
            Request::Item { job_id, index } => self.run_item(&job_id, index, &rights),
            Request::Read { uri } => self.read(&uri, &rights),
            Request::Complete { template, variable, typed } => self.complete(&template, &variable, &typed, &rights),
        };
        // GDAL tells of a failed request only as a damaged file, if at all.
        rights.visit.failure().map_or(outcome, Err)
    }

    fn call(&self, name: &str, arguments: Object, bare: &Rights) -> Result<Called> {
        let tool = self.catalog.tool(name)?;
        let (mut arguments, answers) = arguments::read(tool, arguments)?;
        let grant = Grant::of(tool, &mut arguments, bare)?;
        self.call_with(tool, arguments, &answers, &grant, bare).map_err(|error| replacing::explained(error, &grant))
    }

    fn call_with(
        &self,
        tool: &ToolEntry,
        mut arguments: Object,
        answers: &[store::Justification],
        grant: &Grant,
        bare: &Rights,
    ) -> Result<Called> {
        let (name, control) = (&tool.manifest.name, &bare.control);
        let is_job = tool.can_be_job && arguments.shift_remove(BACKGROUND).is_some_and(|flag| flag == true);
        if is_job && control.is_nested() {
            return Err(Error::invalid_argument("Only the outermost call can go into the background. Set it there."));
        }
        let _claim = (!is_job).then(|| self.claims.claim(&grant.outputs, tool.manifest.edits, control)).transpose()?;
        let Planned { rights, decisions, versions, layers_read } = self.plan(tool, &arguments, grant, bare)?;
        let settled = self.gate.pass(name, &decisions, answers, &rights)?;
        if is_job {
            control.send(Event::Admitted);
            return Ok(Called { result: Object::new(), step: None });
        }

        let call = delivery::Call { host: self, tool, arguments: &arguments, grant, settled: &settled, rights: bare };
        let note = call.note(&rights.inputs, &layers_read)?.into();
        let recorded = if grant.outputs.is_empty() { Vec::new() } else { versions.files() };
        let run = || self.run(tool, &json!(arguments).to_string(), Rights { running: true, note, ..rights });
        let ran = store::digesting(&recorded, || control.check().is_ok(), run)?;
        let mut result = reply::complete(tool, &ran, grant, &settled, &control.warnings(), reply::MAX_RESULT_BYTES)?;

        let step = call.commit(&ran, &mut result, &versions)?;
        Image::attach(&ran.images, &mut result);
        Ok(Called { result, step })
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
            rasters: Arc::default(),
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
            room: None,
            tenancy: self.settings.tenancy.clone().map(Arc::new),
            note: "".into(),
            calls_tools: false,
            batch_answers: None,
            call_id: None,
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
