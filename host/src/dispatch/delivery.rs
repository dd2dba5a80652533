//! Committing a call's outputs, each with its provenance.

use serde_json::{Value, json};

use super::grant::{Grant, Versions};
use crate::geo::{self, Staged};
use crate::plugins::{Ran, ToolEntry};
use crate::protocol::{Control, Error, Event, Libraries, Object, Result};
use crate::store::provenance::{self, Dataset, Record, Settled};
use crate::store::{self, Handle, Handles, fingerprint_files};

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
}

impl Call<'_> {
    pub fn commit(&self, ran: &Ran<String>, versions: &Versions, control: &Control) -> Result<()> {
        let outputs = &ran.staged;
        if outputs.is_empty() {
            return Ok(());
        }
        let describe_input = |path| {
            Ok(Dataset { name: format!("{path}"), layer: None, files: fingerprint_files(&geo::files_of(path)?)? })
        };
        let inputs = self.grant.inputs.iter().map(|input| describe_input(&input.path)).collect::<Result<Vec<_>>>()?;
        let records = outputs.iter().map(|output| self.record(&inputs, output, control)).collect::<Result<Vec<_>>>()?;
        versions.require_unchanged()?;
        self.require_room(outputs)?;
        outputs.iter().try_for_each(|output| spare_inputs(output, versions))?;
        outputs.iter().try_for_each(|output| output.delivery.check(&output.target))?;

        control.check()?;
        control.send(Event::Committing);
        for (output, record) in outputs.iter().zip(records) {
            let handle = ran.reserved.as_ref().filter(|handle| self.handles.file_of(handle) == output.target);
            let (path, record) = match handle {
                Some(handle) => {
                    (self.handles.record_of(handle).relative().to_owned(), self.handle_record(handle, record))
                }
                None => (provenance::new_record_path(&output.target), record),
            };
            output.stage.commit(&output.target, output.delivery, &path, format!("{record:#}").as_bytes())?;
        }
        if ran.reserved.is_some() {
            self.handles.sweep(&self.grant.inputs.iter().map(|input| input.path.clone()).collect::<Vec<_>>());
        }
        Ok(())
    }

    fn require_room(&self, outputs: &[Staged]) -> Result<()> {
        let Some((room, quota)) = self.room else { return Ok(()) };
        let files = outputs.iter().flat_map(|output| output.stage.staged_files(&output.target).unwrap_or_default());
        let added: u64 = files.filter_map(|file| file.size()).sum();
        let freed: u64 = outputs.iter().filter_map(|output| output.target.size()).sum();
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
        let files = output
            .stage
            .staged_files(&output.target)
            .map_err(|cause| Error::io(&format!("write {}", output.target), &cause))?;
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
