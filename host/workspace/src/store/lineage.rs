//! Following records back from a dataset to its sources. A version of a dataset is known by its name and its digests.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use geowarrant_protocol::{Result, is_url, list};
use serde_json::{Value, json};

use super::provenance::History;
use super::{Handles, fingerprint_files, provenance};
use crate::{CheckedPath, Workspace, sidecars};

/// Gives the files that are read for a dataset, a VRT's sources among them.
pub type Parts = fn(&CheckedPath) -> Vec<CheckedPath>;

#[derive(Default)]
pub struct Lineage {
    /// The earliest first.
    pub steps: Vec<Value>,
    pub is_edited: bool,
    pub is_cut: bool,
}

pub struct Tracer<'a> {
    workspace: &'a Workspace,
    handles: &'a Handles,
    /// By display name.
    histories: HashMap<String, Rc<History>>,
}

impl<'a> Tracer<'a> {
    pub fn new(workspace: &'a Workspace, handles: &'a Handles) -> Self {
        Self { workspace, handles, histories: HashMap::new() }
    }

    pub fn knows(&mut self, name: &str) -> bool {
        self.history_of(name).records().next().is_some()
    }

    /// `dataset` has the form of a record's input.
    pub fn trace(&mut self, dataset: &Value, most: usize) -> Lineage {
        self.walk(dataset, most, &mut HashSet::new())
    }

    /// Adds the id of each call behind it, as JSON.
    pub fn reach(&mut self, dataset: &Value, calls: &mut HashSet<String>) {
        self.walk(dataset, usize::MAX, calls);
    }

    fn walk(&mut self, dataset: &Value, most: usize, seen: &mut HashSet<String>) -> Lineage {
        let (makers, is_edited) = self.makers(dataset, None);
        let (mut pending, mut steps) = (VecDeque::from(makers), Vec::new());
        let mut is_cut = false;
        while let Some(mut step) = pending.pop_front() {
            if !seen.insert(step["call"].to_string()) {
                continue;
            } else if steps.len() == most {
                is_cut = true;
                break;
            }
            let before = text(&step["created_at"]).to_owned();
            for input in members(&mut step, "inputs") {
                let (makers, is_edited) = self.makers(input, Some(&before));
                input["made_in"] = makers.iter().map(|maker| maker["call"].clone()).collect();
                input["edited"] = is_edited.into();
                input.as_object_mut().into_iter().for_each(|fields| drop(fields.shift_remove("made_by")));
                pending.extend(makers);
            }
            steps.push(step);
        }
        steps.sort_by(|a, b| text(&a["created_at"]).cmp(text(&b["created_at"])));
        Lineage { steps, is_edited, is_cut }
    }

    /// Says of each of a step's datasets what has become of it.
    pub fn mark_states(&mut self, step: &mut Value, parts: Parts) -> Result<()> {
        for side in ["inputs", "outputs"] {
            for dataset in members(step, side) {
                dataset["state"] = self.state(dataset, parts)?.into();
            }
        }
        Ok(())
    }

    fn history_of(&mut self, name: &str) -> Rc<History> {
        let read = || match self.handles.provenance_of(name) {
            Some(record) => History::of_one(record).into(),
            None => provenance::history_of(self.workspace, name).into(),
        };
        self.histories.entry(name.to_owned()).or_insert_with(read).clone()
    }

    /// The calls that wrote this version, or else the last before it, with a flag that something else then changed it.
    fn makers(&mut self, dataset: &Value, before: Option<&str>) -> (Vec<Value>, bool) {
        if dataset["made_by"].is_object() {
            return (vec![dataset["made_by"].clone()], false);
        }
        let history = self.history_of(text(&dataset["name"]));
        let earlier =
            || history.records().filter(|record| before.is_none_or(|time| text(&record["created_at"]) < time));
        let exact = earlier().position(|record| is_within(&dataset["files"], &record["output"]["files"]));
        let (mut wanted, mut written, mut makers) = (layers_of(dataset), HashSet::new(), Vec::new());
        let takes_all = wanted.is_empty();
        let (mut is_edited, mut expected) = (exact.is_none(), None);
        // Each layer of a GeoPackage has a maker of its own, as far back as the call that made the file.
        for record in earlier().skip(exact.unwrap_or(0)) {
            let output = &record["output"];
            is_edited |= expected.is_some_and(|files| !is_same(files, &output["files"]));
            let is_wanted = match output["layer"].as_str().map(str::to_lowercase) {
                Some(layer) if takes_all => written.insert(layer),
                Some(layer) => wanted.remove(&layer),
                None => true,
            };
            makers.extend(is_wanted.then(|| record.clone()));
            if !output["previous"].is_array() || (!takes_all && wanted.is_empty()) {
                break;
            }
            expected = Some(&output["previous"]);
        }
        // A remote file that was read in parts has no digest to compare.
        let is_unknown = text(&dataset["files"][0]["digest"]).starts_with("remote-version:");
        let is_edited = is_edited && !makers.is_empty() && !is_unknown;
        (makers, is_edited)
    }

    fn state(&mut self, dataset: &Value, parts: Parts) -> Result<&'static str> {
        let name = text(&dataset["name"]);
        if is_url(name) || name.contains("://") {
            return Ok("remote");
        }
        let path = self.handles.resolve(name).map_or_else(|| self.workspace.named(name), Result::ok);
        let Some(path) = path.filter(CheckedPath::exists) else { return Ok("missing") };
        let mut present = parts(&path);
        let recorded = list(&dataset["files"]).iter().map(|file| text(&file["name"]));
        let unlisted =
            recorded.filter(|name| !name.contains('/') && present.iter().all(|file| file.file_name() != *name));
        present.extend(Vec::from_iter(unlisted.map(|name| path.sibling(name))));
        present.retain(CheckedPath::is_file);
        let mut files = json!(fingerprint_files(&present)?);
        let layers = layers_of(dataset);
        // Other layers may have come since.
        for record in self.history_of(name).records() {
            let output = &record["output"];
            let is_other = output["layer"].as_str().is_some_and(|layer| !layers.contains(&layer.to_lowercase()));
            if layers.is_empty()
                || is_same(&files, &dataset["files"])
                || !is_other
                || !is_same(&files, &output["files"])
            {
                break;
            }
            files = output["previous"].clone();
        }
        Ok(match is_same(&files, &dataset["files"]) {
            true if list(&dataset["files"]).iter().any(|file| text(&file["digest"]).starts_with("sampled")) => {
                "unverified"
            }
            true => "unchanged",
            false => "changed",
        })
    }
}

/// Its own, as a record lists them.
pub fn current_files(path: &CheckedPath) -> Result<Value> {
    Ok(json!(fingerprint_files(&Vec::from_iter(sidecars::existing(path).into_iter().filter(CheckedPath::is_file)))?))
}

fn is_same(a: &Value, b: &Value) -> bool {
    is_within(a, b) && is_within(b, a)
}

/// Whether the second list has every file of the first that bears on its content.
fn is_within(some: &Value, all: &Value) -> bool {
    let agree =
        |a: &Value, b: &Value| a["digest"] == b["digest"] || a["digest"] == b["sampled"] || a["sampled"] == b["digest"];
    let has_twin = |file: &Value| list(all).iter().any(|other| other["name"] == file["name"] && agree(file, other));
    !list(some).is_empty() && list(some).iter().all(|file| file["incidental"] == true || has_twin(file))
}

/// In lower case.
fn layers_of(dataset: &Value) -> HashSet<String> {
    let named = dataset["layers"].as_array().into_iter().flatten().chain([&dataset["layer"]]);
    named.filter_map(Value::as_str).map(str::to_lowercase).collect()
}

fn members<'a>(step: &'a mut Value, side: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    step.get_mut(side).and_then(Value::as_array_mut).into_iter().flatten().filter(|dataset| dataset.is_object())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
