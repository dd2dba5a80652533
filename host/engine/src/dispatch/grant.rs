//! The files that a call names, which are all that its plugins may touch.

use geowarrant_geo::Destination;
use geowarrant_protocol::plugins::ToolEntry;
use geowarrant_protocol::plugins::manifest::Role;
use geowarrant_protocol::{Error, Object, Result};
use geowarrant_workspace::remote::with_lower_scheme;
use geowarrant_workspace::{CheckedPath, Stamp};
use serde_json::Value;

use crate::capabilities::Rights;

pub struct Input {
    pub path: CheckedPath,
    /// As the caller spelled it.
    pub given: String,
    pub kind: String,
    /// It is the `uri` argument, which shared arguments such as `layer` describe.
    pub is_main: bool,
}

#[derive(Default)]
pub struct Grant {
    pub inputs: Vec<Input>,
    pub outputs: Vec<Destination>,
}

impl Grant {
    /// Checks each path, and puts its display name in its place.
    pub fn of(tool: &ToolEntry, arguments: &mut Object, rights: &Rights) -> Result<Self> {
        let overwrite = arguments.get("overwrite").is_some_and(|flag| flag == true);
        let layer = arguments.get("output_layer").and_then(Value::as_str).map(str::to_owned);
        let mut grant = Grant::default();
        for marked in &tool.manifest.paths {
            let Some(first) = marked.at.first() else { continue };
            for text in marked.texts_in(arguments) {
                let path = match marked.role {
                    Role::Input => rights.resolve_input(text, None)?,
                    Role::Output if rights.read_only => return Err(Error::read_only(&format!("Leave out {first}."))),
                    Role::Output if rights.is_remote(text) => {
                        rights.visit.output(&with_lower_scheme(text), overwrite)?
                    }
                    Role::Output => rights.workspace.output(text)?,
                };
                let given = std::mem::replace(text, path.to_string());
                match marked.role {
                    Role::Input => grant.inputs.push(Input {
                        path,
                        given,
                        kind: marked.kind.clone(),
                        is_main: marked.at == ["uri"],
                    }),
                    Role::Output if grant.outputs.iter().any(|other| other.path.to_string() == path.to_string()) => {
                        return Err(Error::invalid_argument(format!(
                            "Two outputs are both {path}. Give each its own name."
                        )));
                    }
                    Role::Output => grant.outputs.push(Destination { path, overwrite, layer: layer.clone() }),
                }
            }
        }
        Ok(grant)
    }

    pub fn added_to(&self, rights: &Rights) -> Rights {
        let inputs = self.inputs.iter().map(|input| input.path.clone()).collect();
        Rights { inputs, outputs: self.outputs.clone(), ..rights.clone() }
    }
}

/// The versions of the files behind a call's inputs, since what was justified must be what is read.
pub struct Versions(Vec<(CheckedPath, Option<Stamp>)>);

impl Versions {
    pub fn of(files: impl IntoIterator<Item = CheckedPath>) -> Self {
        // A folder changes when an output is staged in it, and a download when another call links to it.
        let files = files
            .into_iter()
            .filter(|file| file.is_in_workspace() && file.metadata().is_ok_and(|found| found.is_file()));
        Self(files.map(|file| (file.clone(), file.stamp())).collect())
    }

    pub fn files(&self) -> Vec<CheckedPath> {
        self.0.iter().map(|(file, _)| file.clone()).collect()
    }

    pub fn covers(&self, path: &CheckedPath) -> bool {
        self.0.iter().any(|(file, _)| file == path)
    }

    pub fn require_unchanged(&self) -> Result<()> {
        match self.0.iter().find(|(file, stamp)| file.stamp() != *stamp) {
            Some((file, _)) => Err(Error::new(
                "input_changed",
                format!("{file} changed while the call ran, so nothing was written. Repeat the call."),
            )),
            None => Ok(()),
        }
    }
}
