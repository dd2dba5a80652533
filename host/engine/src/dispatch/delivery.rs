//! Committing a call's outputs, each with its provenance.

use std::sync::atomic::Ordering;

use geowarrant_geo::Staged;
use geowarrant_protocol::plugins::{REPLACED, ToolEntry};
use geowarrant_protocol::{Error, Event, Object, Result, bail, err};
use geowarrant_workspace::store::provenance::{self, Settled};
use geowarrant_workspace::store::{Handle, Reason, Trash, count_records};
use geowarrant_workspace::{CheckedPath, Delivery, Versions, sidecars};
use serde_json::{Value, json};

use super::grant::Grant;
use crate::call::Call;
use crate::capabilities::Effects;

/// Of what a call has replaced. The trash lists the rest.
const MOST_LISTED: usize = 8;

/// A call that has passed the gate.
pub struct Passed<'a> {
    pub call: &'a Call,
    pub tool: &'a ToolEntry,
    pub arguments: &'a Object,
    pub grant: &'a Grant,
    pub settled: &'a [Settled],
}

impl Passed<'_> {
    /// Gives the record of one output, which lists them all.
    pub fn commit(&self, effects: &Effects, result: &mut Object, versions: &Versions) -> Result<Option<Value>> {
        let (outputs, Call { host, control, remote, datasets, .. }) = (&effects.staged, self.call);
        let (handles, workspace) = (&host.handles, &host.workspace);
        if outputs.is_empty() && effects.removed.is_empty() {
            return Ok(None);
        }
        let stamps = outputs
            .iter()
            .map(|output| Ok(Vec::from_iter(staged_files(output)?.iter().map(CheckedPath::stamp))))
            .collect::<Result<Vec<_>>>()?;
        let records = self.records(effects)?;
        let step = records.first().map(|(record, _)| record.clone());
        if let Some(file) = versions.changed() {
            bail!("input_changed", "{file} changed while the call ran, so nothing was written. Repeat the call.");
        }
        datasets.close();
        self.require_room(effects)?;
        outputs.iter().try_for_each(|output| spare_inputs(output, versions))?;
        outputs.iter().try_for_each(|output| output.delivery.check(&output.target))?;

        effects.removed.iter().try_for_each(|(file, stamp)| file.require_version(*stamp))?;
        remote.failure().map_or(Ok(()), Err)?;

        let (told, mut replaced) = (control.warnings().len(), Vec::new());
        // An upload may take long and can be given up, so it comes before the point of no return.
        for output in outputs.iter().filter(|output| output.target.origin().is_some()) {
            replaced.extend(self.keep_replaced(output)?);
            remote.upload(&output.target, &staged_files(output)?)?;
        }
        if outputs.iter().all(|output| output.target.origin().is_none()) {
            control.check()?;
        }
        let kept = || self.grant.handles.iter().chain(&effects.reserved);
        kept().try_for_each(|handle| self.call.holding.add(&handle.id, true))?;
        control.send(Event::Committing);

        for ((output, (record, fingerprints)), stamps) in outputs.iter().zip(records).zip(stamps) {
            if output.target.origin().is_some() {
                let written = workspace
                    .first()
                    .write_whole(&provenance::new_record_path(&output.target), format!("{record:#}").as_bytes());
                written.map_err(|cause| {
                    Error::io(&format!("record how {} was made, though it was uploaded", output.target), &cause)
                })?;
                continue;
            }
            let handle = effects.reserved.as_ref().filter(|handle| handles.file_of(handle) == output.target);
            let (path, record) = match handle {
                Some(handle) => {
                    (handles.record_of(handle).relative().to_owned(), handle_record(handle, result, record))
                }
                None => (provenance::new_record_path(&output.target), record),
            };
            let quantities = super::statements::of_output(&host.quantities, output)?;
            let entry = self.keep_replaced(output)?;
            // Its link in the trash has changed its stamp.
            let delivery = match (output.delivery, output.target.stamp()) {
                (Delivery::Update(copied), Some(now)) if entry.is_some() && now.is_unwritten_since(&copied) => {
                    Delivery::Update(now)
                }
                (delivery, _) => delivery,
            };
            output.stage.commit(&output.target, delivery, &path, format!("{record:#}").as_bytes())?;
            for (fingerprint, stamp) in fingerprints.iter().zip(stamps) {
                stamp
                    .iter()
                    .for_each(|staged| fingerprint.holds_for(&output.target.sibling(&fingerprint.name), staged));
            }
            let mut standing_in = self.grant.handles.iter().filter(|handle| handles.file_of(handle) == output.target);
            standing_in.try_for_each(|handle| handles.publish(&described(handle, self.tool, output)))?;
            quantities.iter().try_for_each(|record| host.quantities.keep(&output.target, record))?;
            replaced.extend(entry);
        }
        if !replaced.is_empty() {
            for home in outputs.iter().map(|output| self.home_of(&output.target)) {
                Trash::of(home.root()).make_room(
                    Reason::Replaced,
                    replaced.len(),
                    host.settings.tenancy.as_ref(),
                    control,
                );
            }
            replaced.truncate(MOST_LISTED);
            result.insert(REPLACED.to_owned(), replaced.into());
            let news = control.warnings().split_off(told);
            result
                .get_mut("warnings")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|all| all.extend(news.iter().map(|warning| json!(warning))));
        }
        effects.removed.iter().try_for_each(|(file, _)| remove(file))?;
        if kept().next().is_some() {
            handles.sweep(&self.call.holding.ids());
        }
        if !host.settings.tool_filter.read_only {
            count_records(workspace, handles, outputs.len());
        }
        Ok(step)
    }

    fn require_room(&self, effects: &Effects) -> Result<()> {
        let Some((room, tenancy)) = self.call.room.as_ref().zip(self.call.host.settings.tenancy.as_ref()) else {
            return Ok(());
        };
        let outputs = Vec::from_iter(effects.staged.iter().filter(|output| output.target.origin().is_none()));
        let files = outputs.iter().flat_map(|output| output.stage.staged_files(&output.target).unwrap_or_default());
        let added: u64 = files.filter_map(|file| file.size()).sum();
        let gone = outputs.iter().map(|output| &output.target).chain(effects.removed.iter().map(|(file, _)| file));
        let freed: u64 = gone.filter_map(CheckedPath::size).sum();
        let take = |left: u64| left.saturating_add(freed).checked_sub(added);
        room.try_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .map(drop)
            .map_err(|_| Error::over_disk_quota(tenancy.disk))
    }
}

/// For one that stands in for an output. Its provenance is a file's, so that a chain of any length can be traced.
fn described(reserved: &Handle, tool: &ToolEntry, output: &Staged) -> Handle {
    let mut handle = reserved.clone();
    handle.metadata = json!({"id": handle.id, "created_at": handle.created_at, "kind": "raster", "tool": tool.manifest.name, "size_bytes": output.target.size()});
    handle
}

/// A query's provenance goes when its handle does.
fn handle_record(reserved: &Handle, result: &Object, provenance: Value) -> Value {
    let mut handle = reserved.clone();
    (handle.metadata, handle.provenance) = (result.get("metadata").cloned().unwrap_or_default(), provenance);
    json!(handle)
}

/// An output may replace an input that it is named as, but no sidecar of another.
fn spare_inputs(output: &Staged, versions: &Versions) -> Result<()> {
    let (target, is_input) = (&output.target, |path: &CheckedPath| versions.files().any(|file| file == path));
    let names = if is_input(target) { Vec::new() } else { output.stage.files().list().unwrap_or_default() };
    match names.iter().map(|name| target.sibling(name)).find(is_input) {
        Some(file) => Err(err!(
            "output_exists",
            "{target} comes with a file {file}, which is part of an input. Choose another output name."
        )),
        None => Ok(()),
    }
}

pub fn staged_files(output: &Staged) -> Result<Vec<CheckedPath>> {
    output.stage.staged_files(&output.target).map_err(|cause| Error::io(&format!("write {}", output.target), &cause))
}

/// And a document's or a geodatabase's folder, if that is left empty.
fn remove(file: &CheckedPath) -> Result<()> {
    let dir = file.root().dir();
    dir.remove_file(file.relative()).map_err(|cause| Error::io(&format!("remove {file}"), &cause))?;
    let is_its_own = |folder: &CheckedPath| sidecars::is_folder_format(folder) || file.extension() == "json";
    file.ancestors().take(1).filter(is_its_own).for_each(|folder| _ = dir.remove_dir(folder.relative()));
    Ok(())
}
