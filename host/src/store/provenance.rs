//! The record of how one output was made.

use std::collections::{HashSet, VecDeque};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::{Assessed, FileFingerprint, StoredJustification};
use crate::protocol::{Libraries, Object, Warning, is_url};
use crate::workspace::{CheckedPath, STATE_FOLDER, Workspace};

pub const FORMAT_VERSION: u32 = 1;
const MOST_ANCESTORS: usize = 200;

#[derive(Serialize)]
pub struct Record<'a> {
    pub version: u32,
    pub created_at: String,
    pub tool: &'a str,
    pub plugin: Plugin<'a>,
    /// With display names for paths.
    pub arguments: &'a Object,
    pub inputs: &'a [Dataset],
    pub output: Dataset,
    pub decisions: &'a [Settled],
    pub warnings: &'a [Warning],
    pub libraries: &'a Libraries,
}

#[derive(Serialize)]
pub struct Plugin<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub digest: &'a str,
}

#[derive(Serialize)]
pub struct Dataset {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    pub files: Vec<FileFingerprint>,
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
    Path::new(STATE_FOLDER).join("provenance").join(&super::sha256(name)[..32])
}

/// The record of the file that has this display name and digest, then those of its inputs as they were, and so on.
pub fn lineage(workspace: &Workspace, name: &str, digest: &str) -> Vec<Value> {
    let (mut records, mut pending) = (Vec::new(), VecDeque::from([(name.to_owned(), digest.to_owned())]));
    let mut seen = HashSet::new();
    while let Some((name, digest)) = pending.pop_front().filter(|_| records.len() < MOST_ANCESTORS) {
        let Some(record) =
            seen.insert((name.clone(), digest.clone())).then(|| find(workspace, &name, &digest)).flatten()
        else {
            continue;
        };
        let identity = |input: &Value| {
            Some((input["name"].as_str()?.to_owned(), input["files"][0]["digest"].as_str()?.to_owned()))
        };
        pending.extend(record["inputs"].as_array().into_iter().flatten().filter_map(identity));
        records.push(record);
    }
    records
}

fn find(workspace: &Workspace, name: &str, digest: &str) -> Option<Value> {
    let folder = match is_url(name) {
        true => workspace.first().state().sibling(&folder_of(name).to_string_lossy()),
        false => workspace.named(name).map(|path| {
            path.root().state().sibling(&folder_of(&path.relative().to_string_lossy()).to_string_lossy())
        })?,
    };
    let mut names = folder.list().ok()?;
    names.sort();
    let read =
        |name: &String| serde_json::from_reader::<_, Value>(BufReader::new(folder.child(name).open().ok()?)).ok();
    names.iter().rev().filter_map(read).find(|record| record["output"]["files"][0]["digest"] == digest)
}
