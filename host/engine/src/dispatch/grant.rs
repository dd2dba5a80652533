//! The files that a call names, which are all that its plugins may touch.

use geowarrant_geo::Destination;
use geowarrant_protocol::plugins::ToolEntry;
use geowarrant_protocol::plugins::manifest::Role;
use geowarrant_protocol::{Error, Object, Result, bail_argument};
use geowarrant_workspace::CheckedPath;
use geowarrant_workspace::remote::with_lower_scheme;
use geowarrant_workspace::store::Handle;
use serde_json::Value;

use super::Statements;
use crate::call::Call;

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
    /// Those that stand in for some of the outputs.
    pub handles: Vec<Handle>,
    /// For each of those, its argument.
    pub handled: Vec<String>,
}

impl Grant {
    /// Checks each path, and puts its display name in its place.
    pub fn of(tool: &ToolEntry, arguments: &mut Object, call: &Call) -> Result<Self> {
        let overwrite = arguments.get("overwrite").is_some_and(|flag| flag == true);
        let layer = arguments.get("output_layer").and_then(Value::as_str).map(str::to_owned);
        let mut grant = Grant::default();
        if tool.can_leave_handle() {
            arguments.entry("output").or_insert(Handle::ANY.into());
        }
        for marked in &tool.manifest.paths {
            let Some(first) = marked.at.first() else { continue };
            if marked.role == Role::Input && marked.kind == "raster" {
                for items in marked.lists_in(arguments) {
                    *items = expanded(std::mem::take(items), call)?;
                }
            }
            for text in marked.texts_in(arguments) {
                let path = match marked.role {
                    Role::Input => call.resolve_input(text, None)?,
                    Role::Output if call.host.settings.tool_filter.read_only => {
                        return Err(Error::read_only(&format!("Leave out {first}.")));
                    }
                    Role::Output if text == Handle::ANY && marked.kind != "document" && marked.kind != "vector" => {
                        grant.handled.push(marked.at.join("."));
                        let handle = grant.handles.push_mut(call.host.handles.reserve("result.tif"));
                        call.host.handles.file_of(handle)
                    }
                    Role::Output if call.is_remote(text) => call.remote.output(&with_lower_scheme(text), overwrite)?,
                    Role::Output => call.host.workspace.output(text)?,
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
                        bail_argument!("Two outputs are both {path}. Give each its own name.");
                    }
                    Role::Output => grant.outputs.push(Destination { path, overwrite, layer: layer.clone() }),
                }
            }
        }
        _ = call.statements.set(Statements::gather(&call.host.quantities, &grant.input_paths(), arguments)?);
        Ok(grant)
    }

    /// The arguments with which the call can be made again.
    pub fn repeatable(&self, tool: &ToolEntry, mut arguments: Object, call: &Call) -> Object {
        let names = Vec::from_iter(self.handles.iter().map(|handle| call.host.handles.file_of(handle).to_string()));
        for marked in tool.manifest.paths.iter().filter(|marked| marked.role == Role::Output) {
            marked
                .texts_in(&mut arguments)
                .into_iter()
                .filter(|text| names.contains(text))
                .for_each(|text| Handle::ANY.clone_into(text));
        }
        arguments
    }

    pub fn input_paths(&self) -> Vec<CheckedPath> {
        self.inputs.iter().map(|input| input.path.clone()).collect()
    }
}

/// With the files that each glob matches in its place.
fn expanded(items: Vec<Value>, call: &Call) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for item in items {
        let local = item.as_str().filter(|text| !text.contains("://"));
        match local.map(|text| call.host.workspace.matching(text, &call.control)).transpose()?.flatten() {
            Some(files) => all.extend(files.iter().map(|file| Value::from(file.to_string()))),
            None => all.push(item),
        }
    }
    Ok(all)
}
