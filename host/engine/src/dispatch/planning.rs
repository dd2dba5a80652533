//! Asking a tool what a call would decide and read.

use std::collections::BTreeSet;

use geowarrant_protocol::plugins::ToolEntry;
use geowarrant_protocol::{Object, Result};
use geowarrant_workspace::{CheckedPath, store};
use serde_json::json;

use super::grant::{Grant, Versions};
use super::{Host, decisions};
use crate::capabilities::Rights;
use crate::reflection::Decision;

/// A call that is ready for the gate.
pub struct Planned {
    pub rights: Rights,
    pub decisions: Vec<Decision>,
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
}

impl Host {
    pub(super) fn plan(&self, tool: &ToolEntry, arguments: &Object, grant: &Grant, bare: &Rights) -> Result<Planned> {
        let (edits, calls_tools) = (tool.manifest.edits, tool.plugin.has("tools"));
        let mut rights = Rights { desk: Some(self.gate.clone()), edits, calls_tools, ..grant.added_to(bare) };
        let Proposal { mut decisions, admitted, files_read, layers_read } =
            self.propose(tool, json!(arguments).to_string(), &rights)?;
        rights.inputs.extend(admitted);
        let versions = Versions::of([rights.inputs.clone(), files_read].concat());
        decisions.extend(decisions::watched(&self.catalog, tool, arguments, grant));
        Ok(Planned { rights, decisions, versions, layers_read })
    }

    /// A batch's item was planned by its survey, and a pure tool would plan it alike until its files change.
    /// Other calls plan afresh, so that they hear of an output in their way before the gate asks for reasons.
    fn propose(&self, tool: &ToolEntry, arguments: String, rights: &Rights) -> Result<Proposal> {
        let name = &tool.manifest.name;
        let ask = || -> Result<Proposal> {
            let ran = self
                .runtime
                .tool(&tool.plugin, rights.clone(), |exports, store| exports.call_plan(store, name, &arguments))?;
            Ok(Proposal {
                decisions: decisions::planned(tool, ran.value)?,
                admitted: ran.admitted.into_values().collect(),
                files_read: ran.files_read,
                layers_read: ran.layers_read,
            })
        };
        let is_local = rights.inputs.iter().all(CheckedPath::is_in_workspace);
        if !(tool.manifest.pure && rights.batch_answers.is_some() && is_local) {
            return ask();
        }
        self.proposals.get_or_try(store::sha256(format!("{name} {arguments}")), || {
            let proposal = ask()?;
            let files = [&rights.inputs[..], &proposal.files_read].concat();
            let evidence = if proposal.admitted.is_empty() { files } else { Vec::new() };
            Ok((proposal, evidence))
        })
    }
}
