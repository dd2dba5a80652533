//! Reading a resource, which is a call with no gate and no outputs, and completing its variables.

use geowarrant_protocol::plugins::ResourceEntry;
use geowarrant_protocol::{Error, Object, Outcome, Result};
use serde_json::json;

use super::grant::Grant;
use super::{Host, arguments, reply};
use crate::capabilities::Rights;

/// A client, not a model, decides how much of a resource to use.
const MAX_RESOURCE_BYTES: usize = 4 << 20;

impl Host {
    pub(super) fn read(&self, uri: &str, bare: &Rights) -> Outcome {
        let (ResourceEntry { reading, .. }, variables) = self.catalog.resource(uri)?;
        let (mut variables, _) = arguments::read(reading, variables)?;
        let grant = Grant::of(reading, &mut variables, bare)?;
        let rights = Rights { running: true, ..grant.added_to(bare) };
        let ran = self.runtime.resources(&reading.plugin, rights, |exports, store| {
            exports.call_read(store, &reading.manifest.name, &json!(variables).to_string())
        })?;
        // What a resource holds, such as a catalog's own document, is not the plugin's to shorten.
        if ran.value.len() > MAX_RESOURCE_BYTES {
            let message =
                format!("The resource is larger than {} MiB. Use a tool, which can page.", MAX_RESOURCE_BYTES >> 20);
            return Err(Error::new("limit_exceeded", message));
        }
        reply::complete(reading, &ran, &grant, &[], &bare.control.warnings(), MAX_RESOURCE_BYTES)
    }

    /// Values that begin with what has been typed come before those that only contain it.
    pub(super) fn complete(&self, template: &str, variable: &str, typed: &str, rights: &Rights) -> Outcome {
        let typed = percent_encoding::percent_decode_str(typed).decode_utf8_lossy().to_lowercase();
        let mut values = self.candidates(template, variable, rights)?;
        values.retain(|value| value.to_lowercase().contains(&typed));
        values.sort_by_cached_key(|value| !value.to_lowercase().starts_with(&typed));
        let total = values.len();
        values.truncate(100);
        Ok(Object::from_iter([("values".to_owned(), json!(values)), ("total".to_owned(), json!(total))]))
    }

    fn candidates(&self, template: &str, variable: &str, rights: &Rights) -> Result<Vec<String>> {
        let Some(ResourceEntry { reading, .. }) =
            self.catalog.resources.iter().find(|resource| resource.uri_template == template)
        else {
            return Ok(Vec::new());
        };
        if reading.manifest.paths.iter().any(|path| path.at == [variable]) {
            // A file in a later workspace is named by its whole path.
            let spelling = |name: String| match name.starts_with("[workspace ") {
                true => self.workspace.named(&name).map(|path| path.shown()),
                false => Some(name),
            };
            return Ok(self.workspace.files(&rights.control)?.into_iter().filter_map(spelling).collect());
        }
        let schema = &reading.input_schema()["properties"][variable];
        if schema["type"] == "boolean" {
            return Ok(["true", "false"].map(String::from).to_vec());
        } else if let Some(options) = schema["enum"].as_array() {
            return Ok(options.iter().filter_map(|option| option.as_str().map(str::to_owned)).collect());
        }
        Ok(self
            .runtime
            .resources(&reading.plugin, rights.clone(), |exports, store| {
                exports.call_complete(store, &reading.manifest.name, variable)
            })?
            .value)
    }
}
