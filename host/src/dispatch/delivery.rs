//! Committing a call's outputs, each with its provenance.

use serde_json::{Value, json};

use super::grant::{Grant, Versions};
use crate::geo::{self, Staged};
use crate::plugins::{Ran, ToolEntry};
use crate::protocol::{Control, Error, Event, Libraries, Object, Result};
use crate::remote::Visit;
use crate::store::provenance::{self, Dataset, Record, Settled};
use crate::store::{self, Handle, Handles, fingerprint_files};
use crate::workspace::{CheckedPath, Workspace, sidecars};

pub struct Call<'a> {
    pub tool: &'a ToolEntry,
    pub arguments: &'a Object,
    pub grant: &'a Grant,
    pub settled: &'a [Settled],
    pub libraries: &'a Libraries,
    pub handles: &'a Handles,
    pub result: &'a Object,
    /// The bytes that are left of a disk quota, and that quota.
    pub room: Option<(u64, u64)>,
    pub visit: &'a Visit,
    pub workspace: &'a Workspace,
}

impl Call<'_> {
    pub fn commit(&self, ran: &Ran<String>, versions: &Versions, control: &Control) -> Result<()> {
        let outputs = &ran.staged;
        if outputs.is_empty() && ran.removed.is_empty() {
            return Ok(());
        }
        let inputs = self.inputs(ran)?;
        let records = outputs.iter().map(|output| self.record(&inputs, output, control)).collect::<Result<Vec<_>>>()?;
        versions.require_unchanged()?;
        self.require_room(ran)?;
        outputs.iter().try_for_each(|output| spare_inputs(output, versions))?;
        outputs.iter().try_for_each(|output| output.delivery.check(&output.target))?;

        ran.removed.iter().try_for_each(|(file, stamp)| file.require_version(*stamp))?;
        self.visit.failure().map_or(Ok(()), Err)?;

        // An upload may take long and can be given up, so it comes before the point of no return.
        for output in outputs.iter().filter(|output| output.target.origin().is_some()) {
            self.visit.upload(&output.target, &staged_files(output)?)?;
        }
        if outputs.iter().all(|output| output.target.origin().is_none()) {
            control.check()?;
        }
        control.send(Event::Committing);
        for (output, record) in outputs.iter().zip(records) {
            if output.target.origin().is_some() {
                let written = self
                    .workspace
                    .first()
                    .write_whole(&provenance::new_record_path(&output.target), format!("{record:#}").as_bytes());
                written.map_err(|cause| {
                    Error::io(&format!("record how {} was made, though it was uploaded", output.target), &cause)
                })?;
                continue;
            }
            let handle = ran.reserved.as_ref().filter(|handle| self.handles.file_of(handle) == output.target);
            let (path, record) = match handle {
                Some(handle) => {
                    (self.handles.record_of(handle).relative().to_owned(), self.handle_record(handle, record))
                }
                None => (provenance::new_record_path(&output.target), record),
            };
            output.stage.commit(&output.target, output.delivery, &path, format!("{record:#}").as_bytes())?;
        }
        ran.removed.iter().try_for_each(|(file, _)| remove(file))?;
        if ran.reserved.is_some() {
            self.handles.sweep(&self.grant.inputs.iter().map(|input| input.path.clone()).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Those that the call names, then those that its tool chose.
    fn inputs(&self, ran: &Ran<String>) -> Result<Vec<Dataset>> {
        let mut chosen = Vec::from_iter(&ran.admitted);
        chosen.sort_by_key(|(name, _)| *name);
        let named = self.grant.inputs.iter().map(|input| Ok((&input.path, geo::files_of(&input.path)?)));
        let is_file = |path: &&CheckedPath| path.is_file() || sidecars::is_folder_format(path);
        let files_behind = |path| Vec::from_iter(sidecars::existing(path).into_iter().filter(CheckedPath::is_file));
        let chosen =
            chosen.into_iter().map(|(_, path)| path).filter(is_file).map(|path| Ok((path, files_behind(path))));
        let describe = |found: Result<(&CheckedPath, Vec<CheckedPath>)>| {
            let (path, files) = found?;
            Ok(Dataset { name: path.to_string(), layer: None, files: fingerprint_files(&files)? })
        };
        named.chain(chosen).map(describe).collect()
    }

    fn require_room(&self, ran: &Ran<String>) -> Result<()> {
        let Some((room, quota)) = self.room else { return Ok(()) };
        let outputs = Vec::from_iter(ran.staged.iter().filter(|output| output.target.origin().is_none()));
        let files = outputs.iter().flat_map(|output| output.stage.staged_files(&output.target).unwrap_or_default());
        let added: u64 = files.filter_map(|file| file.size()).sum();
        let gone = outputs.iter().map(|output| &output.target).chain(ran.removed.iter().map(|(file, _)| file));
        let freed: u64 = gone.filter_map(CheckedPath::size).sum();
        if added > room + freed { Err(Error::over_disk_quota(quota)) } else { Ok(()) }
    }

    /// A handle's provenance goes when it does.
    fn handle_record(&self, reserved: &Handle, provenance: Value) -> Value {
        let mut handle = reserved.clone();
        (handle.metadata, handle.provenance) = (self.result.get("metadata").cloned().unwrap_or_default(), provenance);
        json!(handle)
    }

    fn record(&self, inputs: &[Dataset], output: &Staged, control: &Control) -> Result<Value> {
        let plugin = &self.tool.plugin;
        let files = staged_files(output)?;
        let record = Record {
            version: provenance::FORMAT_VERSION,
            created_at: store::now(),
            tool: &self.tool.manifest.name,
            plugin: provenance::Plugin {
                name: &plugin.manifest.name,
                version: &plugin.manifest.version,
                digest: &plugin.digest,
            },
            arguments: self.arguments,
            inputs,
            output: Dataset {
                name: output.target.to_string(),
                layer: output.layer.clone(),
                files: fingerprint_files(&files)?,
            },
            decisions: self.settled,
            warnings: &control.warnings(),
            libraries: self.libraries,
        };
        serde_json::to_value(&record).map_err(Error::internal)
    }
}

/// An output may replace an input that it is named as, but no sidecar of another.
fn spare_inputs(output: &Staged, versions: &Versions) -> Result<()> {
    let target = &output.target;
    let names = if versions.covers(target) { Vec::new() } else { output.stage.files().list().unwrap_or_default() };
    match names.iter().map(|name| target.sibling(name)).find(|file| versions.covers(file)) {
        Some(file) => Err(Error::new(
            "output_exists",
            format!("{target} comes with a file {file}, which is part of an input. Choose another output name."),
        )),
        None => Ok(()),
    }
}

fn staged_files(output: &Staged) -> Result<Vec<CheckedPath>> {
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
