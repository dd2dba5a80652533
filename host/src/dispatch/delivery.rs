//! Committing a call's outputs, each with its provenance.

use super::grant::{Grant, Versions};
use crate::geo::{self, Staged};
use crate::plugins::ToolEntry;
use crate::protocol::{Control, Error, Event, Libraries, Object, Result};
use crate::store::provenance::{self, Dataset, Record, Settled};
use crate::store::{self, fingerprint_files};

pub struct Call<'a> {
    pub tool: &'a ToolEntry,
    pub arguments: &'a Object,
    pub grant: &'a Grant,
    pub settled: &'a [Settled],
    pub libraries: &'a Libraries,
}

impl Call<'_> {
    pub fn commit(&self, outputs: &[Staged], versions: &Versions, control: &Control) -> Result<()> {
        if outputs.is_empty() {
            return Ok(());
        }
        let describe_input = |path| {
            Ok(Dataset { name: format!("{path}"), layer: None, files: fingerprint_files(&geo::files_of(path)?)? })
        };
        let inputs = self.grant.inputs.iter().map(|input| describe_input(&input.path)).collect::<Result<Vec<_>>>()?;
        let records = outputs.iter().map(|output| self.record(&inputs, output, control)).collect::<Result<Vec<_>>>()?;
        versions.require_unchanged()?;
        outputs.iter().try_for_each(|output| output.delivery.check(&output.target))?;

        control.check()?;
        control.send(Event::Committing);
        for (output, record) in outputs.iter().zip(records) {
            output.stage.commit(
                &output.target,
                output.delivery,
                &provenance::new_record_path(&output.target),
                &record,
            )?;
        }
        Ok(())
    }

    fn record(&self, inputs: &[Dataset], output: &Staged, control: &Control) -> Result<Vec<u8>> {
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
        serde_json::to_vec_pretty(&record).map_err(Error::internal)
    }
}
