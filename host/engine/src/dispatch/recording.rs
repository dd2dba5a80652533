//! What is written down of a call: the record of each output, and the note inside it.

use std::collections::BTreeSet;

use chrono::{SecondsFormat, Utc};
use geowarrant_geo::Staged;
use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::store::lineage::{Tracer, current_files};
use geowarrant_workspace::store::provenance::{self, Dataset, Record};
use geowarrant_workspace::store::{FileFingerprint, fingerprint_files, note};
use geowarrant_workspace::{CheckedPath, Delivery, sidecars};
use serde_json::{Value, json};

use super::delivery::{Passed, staged_files};
use crate::capabilities::Effects;

/// More would not fit in a note.
const NOTED_STEPS: usize = 8;

type Layers = BTreeSet<(String, String)>;

impl Passed<'_> {
    /// With the steps behind the inputs.
    pub fn note(&self, inputs: &[CheckedPath], layers_read: &Layers) -> Result<String> {
        if !(self.tool.writes_outputs() && self.call.host.settings.notes) {
            return Ok(String::new());
        }
        let (mut tracer, mut steps) =
            (Tracer::new(&self.call.host.workspace, &self.call.host.handles), Vec::<Value>::new());
        for input in inputs.iter().take(NOTED_STEPS) {
            let name = input.to_string();
            if tracer.knows(&name) {
                let dataset =
                    json!({"name": name, "files": current_files(input)?, "layers": layers_of(input, layers_read)});
                let earlier = tracer.trace(&dataset, NOTED_STEPS);
                steps.extend(earlier.steps.into_iter().filter(|_| !earlier.is_edited));
            }
        }
        let mut seen = BTreeSet::new();
        steps.retain(|step| seen.insert(step["call"].to_string()));
        let named = Value::from_iter(inputs.iter().map(|input| json!({"name": input.to_string()})));
        let tool = &self.tool.manifest.name;
        steps.push(json!({"tool": tool, "arguments": self.arguments, "inputs": named, "decisions": self.settled}));
        Ok(self.call.host.workspace.redact(&note::of(&steps)))
    }

    /// One for each output, with the fingerprints of its files.
    pub fn records(&self, effects: &Effects) -> Result<Vec<(Value, Vec<FileFingerprint>)>> {
        let (plugin, inputs, warnings) = (&self.tool.plugin, self.inputs(effects)?, self.call.control.warnings());
        let outputs = effects.staged.iter().map(|output| self.output(output, effects)).collect::<Result<Vec<_>>>()?;
        let (call, created_at) = (
            self.call.id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true),
        );
        let record = |output| Record {
            version: provenance::FORMAT_VERSION,
            call: &call,
            created_at: &created_at,
            tool: &self.tool.manifest.name,
            plugin: provenance::Plugin {
                name: &plugin.manifest.name,
                version: &plugin.manifest.version,
                digest: &plugin.digest,
            },
            arguments: self.arguments,
            inputs: &inputs,
            output,
            outputs: &outputs,
            decisions: self.settled,
            warnings: &warnings,
            citations: &effects.citations,
            libraries: &self.call.host.libraries,
        };
        outputs
            .iter()
            .map(|output| Ok((serde_json::to_value(record(output)).map_err(Error::internal)?, output.files.clone())))
            .collect()
    }

    /// Those that the call names, then those that its tool chose.
    fn inputs(&self, effects: &Effects) -> Result<Vec<Dataset>> {
        let mut chosen = Vec::from_iter(&effects.admitted);
        chosen.sort_by_key(|(name, _)| *name);
        let named = self.grant.inputs.iter().map(|input| Ok((&input.path, self.call.datasets.files_of(&input.path)?)));
        let is_file = |path: &&CheckedPath| path.is_file() || sidecars::is_folder_format(path);
        let files_behind = |path| Vec::from_iter(sidecars::existing(path).into_iter().filter(CheckedPath::is_file));
        let chosen =
            chosen.into_iter().map(|(_, path)| path).filter(is_file).map(|path| Ok((path, files_behind(path))));
        let describe = |found: Result<(&CheckedPath, Vec<CheckedPath>)>| {
            let (path, files) = found?;
            Ok(Dataset {
                name: path.to_string(),
                files: fingerprint_files(&files)?,
                layers: layers_of(path, &effects.layers_read),
                made_by: self.call.host.handles.provenance_of(&path.to_string()),
                ..Dataset::default()
            })
        };
        named.chain(chosen).map(describe).collect()
    }

    fn output(&self, output: &Staged, effects: &Effects) -> Result<Dataset> {
        let is_joined = matches!(output.delivery, Delivery::Update(_)) && output.driver == "GPKG";
        let handle = self
            .grant
            .handles
            .iter()
            .chain(&effects.reserved)
            .find(|handle| self.call.host.handles.file_of(handle) == output.target);
        Ok(Dataset {
            name: output.target.to_string(),
            layer: output.layer.clone(),
            files: fingerprint_while_syncing(&staged_files(output)?)?,
            previous: fingerprint_files(is_joined.then(|| output.target.clone()).as_slice())?,
            handle: handle.map(|handle| handle.uri()),
            argument: self
                .grant
                .handles
                .iter()
                .zip(&self.grant.handled)
                .find(|(own, _)| handle.is_some_and(|handle| handle.id == own.id))
                .map(|(_, argument)| argument.clone()),
            ..Dataset::default()
        })
    }
}

/// The commit waits for the disk, and a large output is digested from memory meanwhile.
fn fingerprint_while_syncing(files: &[CheckedPath]) -> Result<Vec<FileFingerprint>> {
    std::thread::scope(|scope| {
        let large = files.iter().filter(|file| file.is_in_workspace() && file.size() > Some(4 << 20));
        let sync = |file: &CheckedPath| {
            file.open().and_then(|open| open.sync_all()).map_err(|cause| Error::io("write an output", &cause))
        };
        let syncs: Vec<_> = large.map(|file| scope.spawn(move || sync(file))).collect();
        let fingerprints = fingerprint_files(files);
        // A failed write is told only once.
        syncs
            .into_iter()
            .try_for_each(|sync| sync.join().map_err(|_| Error::internal("a sync panicked"))?)
            .and(fingerprints)
    })
}

/// Only in a GeoPackage does each layer have a history of its own.
fn layers_of(path: &CheckedPath, read: &Layers) -> Vec<String> {
    let name = path.to_string();
    let own = read.iter().filter(|(file, _)| *file == name && path.extension() == "gpkg");
    own.map(|(_, layer)| layer.clone()).collect()
}
