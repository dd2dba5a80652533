//! Reading a resource, which is a call with no gate and no outputs, and completing its variables.

use std::sync::Arc;

use geowarrant_protocol::plugins::ResourceEntry;
use geowarrant_protocol::{Object, Outcome, Result, bail};
use serde_json::json;

use super::grant::Grant;
use super::{arguments, reply};
use crate::call::Call;
use crate::capabilities::ReadRights;

/// A client, not a model, decides how much of a resource to use.
const MAX_RESOURCE_BYTES: usize = 4 << 20;

impl Call {
    pub fn read(self: &Arc<Self>, uri: &str) -> Outcome {
        let (ResourceEntry { reading, .. }, variables) = self.host.catalog.resource(uri)?;
        let (mut variables, _) = arguments::read(reading, variables)?;
        let grant = Grant::of(reading, &mut variables, self)?;
        let rights = ReadRights { inputs: grant.input_paths() };
        let (content, effects) = self.resource_export(&reading.plugin, rights, |exports, store| {
            exports.call_read(store, &reading.manifest.name, &json!(variables).to_string())
        })?;
        // What a resource holds, such as a catalog's own document, is not the plugin's to shorten.
        if content.len() > MAX_RESOURCE_BYTES {
            bail!(
                "limit_exceeded",
                "The resource is larger than {} MiB. Use a tool, which can page.",
                MAX_RESOURCE_BYTES >> 20
            );
        }
        reply::complete(reading, &content, &effects, &grant, &[], &self.control.warnings(), MAX_RESOURCE_BYTES)
    }

    /// Values that begin with what has been typed come before those that only contain it.
    pub(super) fn complete(self: &Arc<Self>, template: &str, variable: &str, typed: &str) -> Outcome {
        let typed = percent_encoding::percent_decode_str(typed).decode_utf8_lossy().to_lowercase();
        let mut values = self.candidates(template, variable)?;
        values.retain(|value| value.to_lowercase().contains(&typed));
        values.sort_by_cached_key(|value| !value.to_lowercase().starts_with(&typed));
        let total = values.len();
        values.truncate(100);
        Ok(Object::from_iter([("values".to_owned(), json!(values)), ("total".to_owned(), json!(total))]))
    }

    fn candidates(self: &Arc<Self>, template: &str, variable: &str) -> Result<Vec<String>> {
        let Some(ResourceEntry { reading, .. }) =
            self.host.catalog.resources.iter().find(|resource| resource.uri_template == template)
        else {
            return Ok(Vec::new());
        };
        if reading.manifest.paths.iter().any(|path| path.at == [variable]) {
            // A file in a later workspace is named by its whole path.
            let spelling = |name: String| match name.starts_with("[workspace ") {
                true => self.host.workspace.named(&name).map(|path| path.shown()),
                false => Some(name),
            };
            return Ok(self.host.workspace.files(&self.control)?.into_iter().filter_map(spelling).collect());
        }
        let schema = &reading.input_schema()["properties"][variable];
        if schema["type"] == "boolean" {
            return Ok(["true", "false"].map(String::from).to_vec());
        } else if let Some(options) = schema["enum"].as_array() {
            return Ok(options.iter().filter_map(|option| option.as_str().map(str::to_owned)).collect());
        }
        Ok(self
            .resource_export(&reading.plugin, ReadRights::default(), |exports, store| {
                exports.call_complete(store, &reading.manifest.name, variable)
            })?
            .0)
    }
}
