//! What an output takes the place of: telling of it beforehand, and keeping it in the trash.

use geowarrant_geo::{Datasets, Staged, content};
use geowarrant_protocol::{Error, IN_THE_WAY, REPLACES_WHOLE, Result};
use geowarrant_workspace::store::{Reason, Trash};
use geowarrant_workspace::{CheckedPath, Delivery, sidecars};
use serde_json::{Value, json};

use super::delivery::Passed;
use super::grant::Grant;
use crate::call::Call;

impl Passed<'_> {
    /// Gives the entry, if anything is replaced. The files stay in place until the commit.
    pub fn keep_replaced(&self, output: &Staged) -> Result<Option<Value>> {
        // They are closed again before the file is replaced.
        let (target, control, datasets) = (&output.target, &self.call.control, &Datasets::new(&self.call.host.geo));
        let fetched = self.call.remote.fetch_replaced(target)?;
        let is_lost = fetched.is_some()
            || match (output.delivery, &output.layer) {
                (Delivery::New, _) => false,
                (Delivery::Replace, _) => !sidecars::belongings(target).is_empty(),
                _ if self.arguments.get("overwrite").is_none_or(|flag| flag != true) => false,
                (_, Some(layer)) => {
                    content::parts(target, datasets).1.iter().any(|name| name.eq_ignore_ascii_case(layer))
                }
                (_, None) => true,
            };
        if !is_lost {
            return Ok(None);
        }
        if let Some(parts) =
            content::several_parts(target, datasets).filter(|_| matches!(output.delivery, Delivery::Replace))
        {
            control.warn(
                "replaced_whole",
                &format!("{target} was replaced whole, with its {parts}. The old file is in the trash."),
            );
        }
        let home = self.home_of(target);
        let entry =
            Trash::of(home.root()).put_as(fetched.as_ref().unwrap_or(target), &home, Reason::Replaced, control)?;
        Ok(Some(json!({"uri": target.to_string(), "trash_id": entry.id})))
    }

    /// Where it would be restored: an object of a bucket comes back into the workspace, under `s3/`.
    pub fn home_of(&self, target: &CheckedPath) -> CheckedPath {
        if target.origin().is_none() {
            return target.clone();
        }
        let url = target.to_string();
        let parts = url
            .trim_start_matches("s3://")
            .split('/')
            .map(|part| part.trim_start_matches('.'))
            .filter(|part| !part.is_empty());
        parts.fold(self.call.host.workspace.first().state().sibling("s3"), |folder, part| folder.child(part))
    }
}

impl Call {
    /// A refusal that offers `overwrite` says what that would cost.
    pub fn with_cost_of_overwriting(&self, mut error: Error, grant: &Grant) -> Error {
        let (name, is_whole) =
            (error.details.shift_remove(IN_THE_WAY), error.details.shift_remove(REPLACES_WHOLE).is_some());
        let mut outputs = grant.outputs.iter().map(|output| &output.path);
        let Some(path) = name.and_then(|name| outputs.find(|path| name == path.to_string())) else { return error };
        if grant.inputs.iter().any(|input| input.path == *path || input.path.is_same_file(path)) {
            error.message += &format!(" {path} is also an input of this call, so overwrite would replace the source.");
        }
        if let Some(parts) = is_whole.then(|| content::several_parts(path, &self.datasets)).flatten() {
            error.message += &format!(" All of its {parts} would go.");
        }
        error.message += " What is replaced goes to the trash.";
        error
    }
}
