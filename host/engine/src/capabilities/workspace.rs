//! The `workspace` import.

use geowarrant_protocol::bail;
use geowarrant_workspace::store;
use serde_json::json;

use super::bindings::geowarrant::plugin::types::Dataset;
use super::bindings::geowarrant::plugin::workspace::Host;
use super::{Answer, Guest};

const MAX_WRITTEN_BYTES: u64 = 256 << 20;

impl Host for Guest {
    fn fingerprint(&mut self, dataset: Dataset) -> Answer<String> {
        let source = self.source(&dataset)?;
        let files = self.call.datasets.files_of(&source.path)?;
        let digests: Vec<_> = store::fingerprint_files(&files)?.into_iter().map(|file| file.digests.digest).collect();
        self.effects.files_read.extend(files);
        let mut identity = json!({
            "files": digests,
            "variable": source.variable,
            "layer": source.layer,
            "src_crs": source.crs.as_ref().map(|crs| crs.id.as_ref().unwrap_or(&crs.wkt)),
            "src_nodata": source.nodata.iter().map(f64::to_string).reduce(|list, next| format!("{list},{next}")),
        });
        for (name, setting) in [("select", source.select), ("geometry_field", source.geometry_field)] {
            setting.into_iter().for_each(|text| identity[name] = text.into());
        }
        if let Some(window) = source.window {
            identity["window"] = json!(window);
        }
        if let Some(axes) = source.x_field.zip(source.y_field) {
            identity["axes"] = json!(axes);
        }
        Ok(format!("content:{}", store::digest(&identity)))
    }

    fn statements(&mut self, dataset: Dataset) -> wasmtime::Result<String> {
        let variable = dataset.settings.iter().find(|setting| setting.name == "variable");
        let part = variable.map_or("", |setting| &setting.value);
        let known = self.input(&dataset.name).and_then(|_| self.call.statements().of(&dataset.name));
        Ok(json!(known.map(|record| record.stated_of(part)).unwrap_or_default()).to_string())
    }

    fn write(&mut self, output: String, content: Vec<u8>) -> Answer<()> {
        let destination = self.destination(&output)?;
        self.begin_writing(&destination)?;
        let limit = MAX_WRITTEN_BYTES.min(self.limits.output_bytes);
        if content.len() as u64 > limit {
            bail!(
                "limit_exceeded",
                "{output} would take {} bytes, and the limit is {limit}. Ask for less.",
                content.len()
            );
        }
        Ok(self.stage_whole(destination.path.clone(), destination.delivery(), &content)?)
    }
}
