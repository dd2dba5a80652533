//! One call, from its arguments to its committed outputs.

mod arguments;
mod batch;
mod claims;
mod decisions;
mod delivery;
mod directory;
mod grant;
mod planning;
pub mod process;
mod recording;
mod replacing;
mod reply;
mod resources;

mod setup;
mod statements;

pub use arguments::read as read_arguments;
pub use reply::result_limit;
pub use statements::Statements;

use std::sync::Arc;

use geowarrant_protocol::plugins::{BACKGROUND, Catalog, ToolEntry};
use geowarrant_protocol::sync::BoundedCache;
use geowarrant_protocol::{
    Event, HostSettings, Image, Libraries, Object, Outcome, Request, Result, Warning, bail_argument,
};
use geowarrant_workspace::remote::Remote;
use geowarrant_workspace::store::{self, Handles, Jobs, Justification, Quantities, Saved};
use geowarrant_workspace::{FileCache, Workspace};
use serde_json::{Value, json};

use crate::call::Call;
use crate::capabilities::{Effects, RunRights};
use crate::instances::Runtime;
use crate::reflection::Gate;
use claims::Claims;
use delivery::Passed;
use grant::Grant;
use planning::{Planned, Proposal};

/// What outlasts a call.
pub struct Host {
    pub catalog: Arc<Catalog>,
    pub runtime: Runtime,
    pub gate: Gate,
    pub workspace: Workspace,
    pub settings: HostSettings,
    pub handles: Handles,
    pub jobs: Jobs,
    pub saved: Saved,
    pub quantities: Quantities,
    pub remote: Arc<Remote>,
    pub geo: Arc<geowarrant_geo::Context>,
    pub cores: usize,
    libraries: Libraries,
    claims: Claims,
    results: FileCache<CallKey, (String, Vec<Warning>, Vec<Image>)>,
    proposals: FileCache<CallKey, Proposal>,
    /// By job id.
    plans: BoundedCache<String, Arc<store::batch::Plan>>,
}

#[derive(PartialEq, Eq, Hash)]
struct CallKey {
    tool: String,
    /// Arguments may take megabytes.
    arguments_digest: String,
    statements_digest: String,
}

impl CallKey {
    fn new(tool: &ToolEntry, arguments: &str, call: &Call) -> Self {
        Self {
            tool: tool.manifest.name.clone(),
            arguments_digest: store::sha256(arguments),
            statements_digest: call.statements().digest(),
        }
    }
}

pub struct Called {
    pub result: Object,
    /// The provenance record of one of its outputs.
    pub step: Option<Value>,
}

impl Call {
    fn answer(self, request: Request) -> Outcome {
        match request {
            Request::Call { tool, arguments } => self.carry_out(|call| Ok(call.tool(&tool, arguments)?.result)),
            Request::Item { job_id, index } => self.run_item(&job_id, index),
            Request::Read { uri } => self.carry_out(|call| call.read(&uri)),
            Request::Complete { template, variable, typed } => {
                self.carry_out(|call| call.complete(&template, &variable, &typed))
            }
        }
    }

    pub fn tool(self: &Arc<Self>, name: &str, arguments: Object) -> Result<Called> {
        let tool = self.host.catalog.tool(name)?;
        let (mut arguments, answers) = arguments::read(tool, arguments)?;
        let grant = Grant::of(tool, &mut arguments, self)?;
        self.granted(tool, arguments, &answers, &grant).map_err(|error| self.with_cost_of_overwriting(error, &grant))
    }

    fn granted(
        self: &Arc<Self>,
        tool: &ToolEntry,
        mut arguments: Object,
        answers: &[Justification],
        grant: &Grant,
    ) -> Result<Called> {
        let (control, edits) = (&self.control, tool.manifest.edits);
        let is_job = tool.can_be_job && arguments.shift_remove(BACKGROUND).is_some_and(|flag| flag == true);
        if is_job && control.is_nested() {
            bail_argument!("Only the outermost call can go into the background. Set it there.");
        }
        let _claim = (!is_job).then(|| self.host.claims.claim(&grant.outputs, edits, control)).transpose()?;

        let Planned { inputs, decisions, versions, layers_read } = self.plan(tool, &arguments, grant)?;
        let settled = self.host.gate.pass(&tool.manifest.name, &decisions, answers, self)?;
        if is_job {
            control.send(Event::Admitted);
            return Ok(Called { result: Object::new(), step: None });
        }

        let recorded_arguments = grant.repeatable(tool, self.statements().recorded(&arguments), self);
        let passed = Passed { call: self, tool, arguments: &recorded_arguments, grant, settled: &settled };
        let rights =
            RunRights { note: passed.note(&inputs, &layers_read)?, inputs, outputs: grant.outputs.clone(), edits };
        let recorded = Vec::from_iter(versions.files().filter(|_| !grant.outputs.is_empty()).cloned());
        let run = || self.run(tool, &json!(arguments).to_string(), rights);
        let (value, effects) = store::digesting(&recorded, || control.check().is_ok(), run)?;

        let mut result =
            reply::complete(tool, &value, &effects, grant, &settled, &control.warnings(), result_limit(control))?;
        self.statements().remember(&self.host.quantities)?;
        let step = passed.commit(&effects, &mut result, &versions)?;
        Image::attach(&effects.images, &mut result);
        Ok(Called { result, step })
    }

    /// A pure tool that only reads is not run again until its files change.
    fn run(self: &Arc<Self>, tool: &ToolEntry, arguments: &String, rights: RunRights) -> Result<(String, Effects)> {
        let is_local = rights.inputs.iter().all(|input| input.origin().is_none());
        if !(tool.manifest.pure && tool.is_read_only() && is_local) {
            return self.run_export(tool, arguments, rights);
        }
        let (value, warnings, images) =
            self.host.results.get_or_insert_with(CallKey::new(tool, arguments, self), || {
                let earlier = self.control.warnings().len();
                let (value, effects) = self.run_export(tool, arguments, rights)?;
                Result::<_>::Ok((
                    (value, self.control.warnings().split_off(earlier), effects.images),
                    effects.files_read,
                ))
            })?;
        warnings.iter().for_each(|warning| self.control.warn(&warning.code, &warning.message));
        Ok((value, Effects { images, ..Effects::default() }))
    }
}
