//! Asking a tool what a call would decide and read.

use std::collections::BTreeSet;
use std::sync::Arc;

use geowarrant_protocol::plugins::ToolEntry;
use geowarrant_protocol::{Object, Result, Warning};
use geowarrant_workspace::{CheckedPath, Versions};
use serde_json::json;

use super::grant::Grant;
use super::{CallKey, decisions};
use crate::call::Call;
use crate::capabilities::PlanRights;
use crate::reflection::Decision;

/// A call that is ready for the gate.
pub struct Planned {
    /// Those that it names, and those that its tool chose.
    pub inputs: Vec<CheckedPath>,
    pub decisions: Vec<Decision>,
    /// Of the files behind them, since what was justified must be what is read.
    pub versions: Versions,
    pub layers_read: BTreeSet<(String, String)>,
}

/// What a tool's `plan` gave and did.
#[derive(Clone)]
pub struct Proposal {
    decisions: Vec<Decision>,
    admitted: Vec<CheckedPath>,
    files_read: Vec<CheckedPath>,
    layers_read: BTreeSet<(String, String)>,
    warnings: Vec<Warning>,
}

impl Call {
    pub(super) fn plan(self: &Arc<Self>, tool: &ToolEntry, arguments: &Object, grant: &Grant) -> Result<Planned> {
        let Proposal { mut decisions, admitted, files_read, layers_read, warnings } =
            self.propose(tool, json!(arguments).to_string(), grant)?;
        warnings.iter().for_each(|warning| self.control.warn(&warning.code, &warning.message));
        let inputs = [grant.input_paths(), admitted].concat();
        // A folder changes when an output is staged in it, and a download when another call links to it.
        let files = inputs.iter().cloned().chain(files_read).filter(|file| file.is_in_workspace() && file.is_file());
        let versions = Versions::of(files);
        decisions.extend(decisions::watched(&self.host.catalog, tool, arguments, grant));
        Ok(Planned { inputs, decisions, versions, layers_read })
    }

    /// A pure tool would plan alike until its files change, and a batch's item was planned by its survey.
    /// Other calls that write plan afresh, so that they hear of an output in their way before the gate asks for reasons.
    fn propose(self: &Arc<Self>, tool: &ToolEntry, arguments: String, grant: &Grant) -> Result<Proposal> {
        let inputs = grant.input_paths();
        let ask = || -> Result<Proposal> {
            let rights = PlanRights { inputs: inputs.clone(), outputs: grant.outputs.clone() };
            let earlier = self.control.warnings().len();
            let (plan, effects) = self.plan_export(tool, &arguments, rights)?;
            let admitted = Vec::from_iter(effects.admitted.into_values());
            let decisions = decisions::planned(tool, plan, &[&inputs[..], &admitted].concat())?;
            Ok(Proposal {
                decisions,
                admitted,
                files_read: effects.files_read,
                layers_read: effects.layers_read,
                warnings: self.control.warnings().split_off(earlier),
            })
        };
        let may_be_kept = tool.manifest.pure && (tool.is_read_only() || self.batch_answers.is_some());
        if !(may_be_kept && inputs.iter().all(CheckedPath::is_in_workspace)) {
            return ask();
        }
        self.host.proposals.get_or_insert_with(CallKey::new(tool, &arguments, self), || {
            let proposal = ask()?;
            let files =
                if proposal.admitted.is_empty() { [&inputs[..], &proposal.files_read].concat() } else { Vec::new() };
            Ok((proposal, files))
        })
    }
}
