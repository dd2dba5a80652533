//! The `workspace` import.

use serde_json::json;

use super::bindings::geowarrant::plugin::types::Dataset;
use super::bindings::geowarrant::plugin::workspace::Host;
use super::{Answer, Guest};
use crate::{geo, store};

impl Host for Guest {
    fn fingerprint(&mut self, dataset: Dataset) -> Answer<String> {
        let source = self.source(&dataset)?;
        let files = geo::files_of(&source.path)?;
        let digests: Vec<_> = store::fingerprint_files(&files)?.into_iter().map(|file| file.digest).collect();
        self.files_read.extend(files);
        let mut identity = json!({
            "files": digests,
            "variable": source.variable,
            "layer": source.layer,
            "src_crs": source.crs.as_ref().map(|crs| crs.id.as_ref().unwrap_or(&crs.wkt)),
            "src_nodata": source.nodata.map(|value| value.to_string()),
        });
        if let Some(window) = source.window {
            identity["window"] = json!(window);
        }
        if let Some(axes) = source.x_field.zip(source.y_field) {
            identity["axes"] = json!(axes);
        }
        Ok(format!("content:{}", store::digest(&identity)))
    }
}
