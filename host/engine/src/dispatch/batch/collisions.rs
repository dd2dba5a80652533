//! No item may write what another writes or reads.

use std::collections::HashMap;

use geowarrant_protocol::plugins::ToolEntry;
use geowarrant_protocol::plugins::manifest::Role;
use geowarrant_protocol::{Object, Result, bail, err, without_secrets};
use geowarrant_workspace::store::batch::Plan;
use serde_json::Value;

use crate::call::Call;
use crate::dispatch::arguments;

/// By the places that paths lead to, however they are spelled.
pub fn refuse(plan: &Plan, tool: &ToolEntry, call: &Call) -> Result<()> {
    // Each with its item, and for an output with its layer.
    let mut readers = HashMap::<String, [usize; 2]>::new();
    let mut writers = HashMap::<String, HashMap<Option<String>, usize>>::new();
    let item = |index: usize| without_secrets(&plan.items[index].uri);
    for (index, own) in plan.items.iter().enumerate() {
        call.control.check()?;
        let mut arguments = arguments::coerced(tool, plan.arguments_for(own))?;
        for input in paths(tool, &mut arguments, Role::Input).iter().chain([&own.uri]) {
            readers.entry(place(input, call)).or_insert([index; 2])[1] = index;
        }
        let layer = arguments.get("output_layer").and_then(Value::as_str).map(str::to_lowercase);
        let unmarked = plan.outputs.iter().map(|template| own.fill(template));
        for output in paths(tool, &mut arguments, Role::Output).into_iter().chain(unmarked) {
            let layer = layer.clone().filter(|_| output.to_lowercase().ends_with(".gpkg"));
            let earlier = writers.entry(place(&output, call)).or_default().insert(layer, index);
            if let Some(other) = earlier.filter(|other| *other != index) {
                let remedy = "Put {stem} or {uri} in each output's path, so that every item has its own";
                let cause = format!("{} and {} would both write {output}", item(other), item(index));
                bail!("outputs_collide", "{cause}, so nothing was started. {remedy}.");
            }
        }
    }
    let written = writers.iter().flat_map(|(path, layers)| layers.values().map(move |writer| (*writer, path)));
    let read_by_another = |(writer, path): (usize, &String)| {
        Some((writer, *readers.get(path)?.iter().find(|reader| **reader != writer)?, path.clone()))
    };
    match written.filter_map(read_by_another).min() {
        Some((writer, reader, path)) => {
            let cause = format!("The item {} would write {path}, which the item {} reads", item(writer), item(reader));
            Err(err!("outputs_collide", "{cause}, so nothing was started. Send the outputs to another folder."))
        }
        None => Ok(()),
    }
}

pub fn paths(tool: &ToolEntry, arguments: &mut Object, role: Role) -> Vec<String> {
    let marked = tool.manifest.paths.iter().filter(|path| path.role == role);
    marked.flat_map(|path| Vec::from_iter(path.texts_in(arguments).into_iter().map(|text| text.clone()))).collect()
}

/// A path that is refused fails its own item later.
pub fn display_name(text: &str, call: &Call) -> String {
    let local = (!call.is_remote(text)).then(|| call.host.workspace.resolve(text).ok()).flatten();
    local.map_or_else(|| without_secrets(text), |path| path.to_string())
}

fn place(text: &str, call: &Call) -> String {
    let name = display_name(text, call);
    // Its file systems usually take no notice of case.
    if cfg!(target_os = "macos") { name.to_lowercase() } else { name }
}
