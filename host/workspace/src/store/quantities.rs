//! What is known of the numbers in a dataset, where the file itself cannot hold it. A record goes with the content, so it
//! outlasts a copy or a new name, and not an edit.

use std::collections::HashSet;
use std::sync::Arc;

use geowarrant_protocol::{Error, Object, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::versioned::{self, MAX_LARGE_RECORD_BYTES};
use super::{FileFingerprint, fingerprint_files};
use crate::{CheckedPath, Root, sidecars};

const FORMAT_VERSION: u32 = 1;

pub struct Quantities(CheckedPath);

/// Each by layer or variable, which is empty for a file's only one, and then by field or band.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct QuantityRecord {
    /// By callers.
    pub stated: Object,
    /// By the tool that wrote the file.
    pub derived: Object,
}

impl Quantities {
    pub fn new(records: &Arc<Root>) -> Self {
        Self(records.state().child("quantities"))
    }

    /// The folders go by size, so that a file of which nothing is known is not read.
    fn folder(&self, size: u64) -> CheckedPath {
        self.0.child(&size.to_string())
    }

    fn file(&self, size: u64, files: &[FileFingerprint]) -> CheckedPath {
        let mut digests = Vec::from_iter(files.iter().filter(|file| !file.incidental).map(|file| &file.digests.digest));
        digests.sort();
        self.folder(size).child(&format!("{}.json", &super::digest(&json!(digests))[..32]))
    }

    fn file_of(&self, dataset: &CheckedPath) -> Result<CheckedPath> {
        let files = if dataset.is_file() { sidecars::existing(dataset) } else { sidecars::belongings(dataset) };
        let files = fingerprint_files(&Vec::from_iter(files.into_iter().filter(CheckedPath::is_file)))?;
        Ok(self.file(size_of(dataset), &files))
    }

    pub fn of(&self, dataset: &CheckedPath) -> Result<QuantityRecord> {
        if !self.0.exists() || !self.folder(size_of(dataset)).exists() {
            return Ok(QuantityRecord::default());
        }
        Ok(versioned::read(&self.file_of(dataset)?, FORMAT_VERSION, MAX_LARGE_RECORD_BYTES).whole().unwrap_or_default())
    }

    /// The records of none of these datasets. What a caller stated is left out, since no call could make it again.
    pub(super) fn unused(&self, datasets: &[CheckedPath]) -> Result<Vec<CheckedPath>> {
        let known = datasets.iter().filter(|dataset| self.folder(size_of(dataset)).exists());
        let used = known.map(|dataset| Ok(self.file_of(dataset)?.file_name())).collect::<Result<HashSet<_>>>()?;
        let is_derived = |file: &CheckedPath| {
            let record = versioned::read::<QuantityRecord>(file, FORMAT_VERSION, MAX_LARGE_RECORD_BYTES).whole();
            record.is_some_and(|record| record.stated.is_empty())
        };
        let files = self.0.children().into_iter().flat_map(|folder| folder.children());
        Ok(files.filter(|file| !used.contains(&file.file_name()) && is_derived(file)).collect())
    }

    pub fn keep(&self, dataset: &CheckedPath, record: &QuantityRecord) -> Result<()> {
        let file = self.file_of(dataset)?;
        if versioned::is_later(&file, FORMAT_VERSION) {
            return Ok(());
        }
        let text = json!({"version": FORMAT_VERSION, "stated": record.stated, "derived": record.derived}).to_string();
        let written = file.root().write_whole(file.relative(), text.as_bytes());
        written.map_err(|cause| Error::io(&format!("record what the numbers in {dataset} mean"), &cause))
    }
}

fn size_of(dataset: &CheckedPath) -> u64 {
    dataset.size().filter(|_| dataset.is_file()).unwrap_or_default()
}

impl QuantityRecord {
    /// What was stated of one layer or variable, by field or band.
    pub fn stated_of(&self, part: &str) -> Object {
        members_of(&self.stated, part)
    }

    pub fn derived_of(&self, part: &str) -> Object {
        members_of(&self.derived, part)
    }
}

fn members_of(parts: &Object, part: &str) -> Object {
    let own = ["", &part.to_lowercase()].map(|key| parts.get(key).and_then(Value::as_object).cloned());
    own.into_iter().flatten().flatten().collect()
}
