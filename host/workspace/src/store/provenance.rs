//! The record of how one output was made.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use geowarrant_protocol::{Libraries, Object, Warning, is_url};
use serde::Serialize;
use serde_json::Value;

use super::versioned::{self, MAX_LARGE_RECORD_BYTES};
use super::{Assessed, FileFingerprint, StoredJustification};
use crate::{CheckedPath, Root, STATE_FOLDER, Workspace};

pub const FORMAT_VERSION: u32 = 1;
const FOLDER: &str = "provenance";

#[derive(Serialize)]
pub struct Record<'a> {
    pub version: u32,
    /// The records of one call's outputs share it.
    pub call: &'a str,
    pub created_at: &'a str,
    pub tool: &'a str,
    pub plugin: Plugin<'a>,
    /// With display names for paths.
    pub arguments: &'a Object,
    pub inputs: &'a [Dataset],
    pub output: &'a Dataset,
    /// All that the call wrote.
    pub outputs: &'a [Dataset],
    pub decisions: &'a [Settled],
    pub warnings: &'a [Warning],
    pub citations: &'a [String],
    pub libraries: &'a Libraries,
}

#[derive(Serialize)]
pub struct Plugin<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub digest: &'a str,
}

#[derive(Default, Serialize)]
pub struct Dataset {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    pub files: Vec<FileFingerprint>,
    /// Of an input: those that were read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<String>,
    /// Of an input that is a handle: its record, which would otherwise expire with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<Value>,
    /// Of an output that joined a GeoPackage: that file as it was.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub previous: Vec<FileFingerprint>,
    /// Of an output: the URI under which it is kept for a while.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<String>,
    /// Of a handle that stood in for an output: the argument, such as `outputs.area`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
}

/// A decision that the gate let through, with what was measured for this very call.
#[derive(Clone, Serialize)]
pub struct Settled {
    #[serde(flatten)]
    pub decision: Assessed,
    /// None where the domain did not ask.
    pub answer: Option<StoredJustification>,
    pub reused: bool,
}

/// Each output path has a folder, and each writing of it a file there, so overwriting keeps the history.
pub fn new_record_path(output: &CheckedPath) -> PathBuf {
    folder_of(
        &output.origin().map_or_else(|| output.relative().to_string_lossy(), |origin| origin.name.as_str().into()),
    )
    .join(format!("{}.json", chrono::Utc::now().format("%Y%m%dT%H%M%S%.6fZ")))
}

/// Of a path within its workspace, or of a URL.
fn folder_of(name: &str) -> PathBuf {
    Path::new(STATE_FOLDER).join(FOLDER).join(&super::sha256(name)[..32])
}

pub(super) fn folder(root: &Arc<Root>) -> CheckedPath {
    root.state().child(FOLDER)
}

/// The output that a record is about, whichever number its workspace had when `name` was written.
pub(super) fn subject_of(record: &CheckedPath, name: &str) -> CheckedPath {
    let numbered = name.strip_prefix("[workspace ").and_then(|rest| rest.split_once("]/"));
    record.root().state().sibling(numbered.map_or(name, |(_, relative)| relative))
}

/// The records of one file. Each is read only once it is reached, since a file may have been written thousands of times.
#[derive(Default)]
pub struct History(Vec<(Option<CheckedPath>, OnceCell<Option<Value>>)>);

impl History {
    pub fn of_one(record: Value) -> Self {
        Self(vec![(None, Some(record).into())])
    }

    /// The latest first.
    pub fn records(&self) -> impl Iterator<Item = &Value> {
        let read = |file: &Option<CheckedPath>| {
            let record = versioned::read(file.as_ref()?, FORMAT_VERSION, MAX_LARGE_RECORD_BYTES).whole();
            record.filter(|record: &Value| record["call"].is_string())
        };
        self.0.iter().filter_map(move |(file, record)| record.get_or_init(|| read(file)).as_ref())
    }
}

/// Of the file with this display name.
pub fn history_of(workspace: &Workspace, name: &str) -> History {
    let in_root = |path: CheckedPath| {
        path.root().state().sibling(&folder_of(&path.relative().to_string_lossy()).to_string_lossy())
    };
    let folder = match is_url(name) {
        true => Some(workspace.first().state().sibling(&folder_of(name).to_string_lossy())),
        false => workspace.named(name).map(in_root),
    };
    let Some(folder) = folder else { return History::default() };
    let mut names = folder.list().unwrap_or_default();
    names.sort();
    History(names.iter().rev().map(|name| (Some(folder.child(name)), OnceCell::new())).collect())
}
