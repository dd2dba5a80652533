//! The record of how one output was made.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Assessed, FileFingerprint, StoredJustification};
use crate::protocol::{Libraries, Object, Warning};
use crate::workspace::{CheckedPath, STATE_FOLDER};

pub const FORMAT_VERSION: u32 = 1;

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
    Path::new(STATE_FOLDER)
        .join("provenance")
        .join(&super::sha256(output.relative().to_string_lossy().as_bytes())[..32])
        .join(format!("{}.json", chrono::Utc::now().format("%Y%m%dT%H%M%S%.6fZ")))
}
