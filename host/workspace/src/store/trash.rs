//! Deleted and replaced datasets, each whole in a folder of its own in the workspace that it came from.

use std::path::{Component, Path};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

use geowarrant_protocol::{Control, Error, Event, Result, Tenancy, clip};
use serde::{Deserialize, Serialize};

use super::{fingerprint_files, versioned};
use crate::{CheckedPath, Root, Stage, sidecars};

const FORMAT_VERSION: u32 = 1;
const RECORD: &str = "entry.json";
const MAX_RECORD_BYTES: u64 = 1 << 20;

const MOST_BYTES: u64 = 5 << 30;
const KEPT_FOR: TimeDelta = TimeDelta::days(30);

pub struct Trash(CheckedPath);

/// Each has bounds of its own, so that no run of overwriting pushes out what was deleted.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[default]
    Deleted,
    Replaced,
}

impl Reason {
    fn most_entries(self) -> usize {
        if self == Self::Deleted { 200 } else { 5000 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// Within its workspace.
    path: String,
    pub deleted_at: String,
    /// Within its folder.
    pub files: Vec<String>,
    pub bytes: u64,
    #[serde(default)]
    reason: Reason,
}

pub struct TrashEntry {
    /// They sort by time.
    pub id: String,
    pub original: CheckedPath,
    pub record: Record,
    folder: CheckedPath,
}

impl Trash {
    pub fn of(root: &Arc<Root>) -> Self {
        Self(root.state().child("trash"))
    }

    pub fn folder(&self) -> &CheckedPath {
        &self.0
    }

    /// Keeps a dataset. One that is deleted leaves its place in the same step.
    pub fn put(&self, dataset: &CheckedPath, reason: Reason, control: &Control) -> Result<TrashEntry> {
        self.put_as(dataset, dataset, reason, control)
    }

    /// Keeps `source`, to be restored as `dataset`.
    pub fn put_as(
        &self,
        source: &CheckedPath,
        dataset: &CheckedPath,
        reason: Reason,
        control: &Control,
    ) -> Result<TrashEntry> {
        let removes = reason == Reason::Deleted;
        let id = format!("{}-{}", Utc::now().format("%Y%m%dT%H%M%S%6f"), &uuid::Uuid::new_v4().to_string()[..4]);
        let (folder, stage, own) = (self.0.child(&id), Stage::create(dataset)?, sidecars::own_belongings(source));
        let path = dataset.relative().to_string_lossy().into_owned();
        let mut record =
            Record { version: FORMAT_VERSION, path, deleted_at: super::now(), files: Vec::new(), bytes: 0, reason };
        let mut moves = Vec::new();
        for part in sidecars::belongings(source) {
            let name = sidecars::renamed(&part, source, dataset);
            part.duplicate(&stage.files().child(&name), own.contains(&part) && source == dataset, control)?;
            moves.push((stage.files().child(&name), folder.child("files").child(&name)));
            record.bytes += part.size().unwrap_or_default();
            record.files.push(name);
        }
        let draft = stage.draft(RECORD);
        let written =
            draft.root().write_whole(draft.relative(), &serde_json::to_vec_pretty(&record).map_err(Error::internal)?);
        written.map_err(|cause| Error::io(&format!("put {dataset} in the trash"), &cause))?;
        moves.push((draft, folder.child(RECORD)));
        if removes {
            control.send(Event::Committing);
        }
        stage.rearrange(&moves, if removes { &own } else { &[] })?;
        if removes && sidecars::is_folder_format(dataset) {
            let _ = dataset.root().dir().remove_dir(dataset.relative());
        }
        Ok(TrashEntry { id, original: dataset.clone(), record, folder })
    }

    /// Newest first.
    pub fn entries(&self) -> Vec<TrashEntry> {
        self.list(false)
    }

    fn list(&self, is_recalled: bool) -> Vec<TrashEntry> {
        let mut ids = self.0.list().unwrap_or_default();
        ids.sort();
        ids.into_iter().rev().filter_map(|id| self.read(id, is_recalled)).collect()
    }

    /// The front reads these too, and trusts no file that a host could have written.
    fn read(&self, id: String, is_recalled: bool) -> Option<TrashEntry> {
        let folder = self.0.child(&id);
        let read = || versioned::read(&folder.child(RECORD), FORMAT_VERSION, MAX_RECORD_BYTES).whole().ok_or(());
        let record: Record =
            if is_recalled { folder.root().known.trash.get_or_insert_with(&id, read) } else { read() }.ok()?;
        let is_plain = |name: &String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let is_usable = record.files.iter().chain([&record.path]).all(is_plain);
        is_usable.then(|| TrashEntry { id, original: self.0.root().state().sibling(&record.path), record, folder })
    }

    /// Removes the oldest beyond the bounds, and tells the caller which. The `spared` newest stay however large they are.
    pub fn make_room(&self, reason: Reason, spared: usize, tenancy: Option<&Tenancy>, control: &Control) {
        let (mut bytes, mut purged, most_bytes) =
            (0u64, Vec::new(), tenancy.map_or(MOST_BYTES, |own| MOST_BYTES.min(own.disk / 4)));
        for (count, entry) in self.list(true).into_iter().filter(|entry| entry.record.reason == reason).enumerate() {
            bytes = bytes.saturating_add(entry.record.bytes);
            let is_old =
                DateTime::parse_from_rfc3339(&entry.record.deleted_at).is_ok_and(|at| at + KEPT_FOR < Utc::now());
            if count >= spared && (count >= reason.most_entries() || bytes > most_bytes || is_old) {
                entry.remove();
                purged.push(entry.original.to_string());
            }
        }
        if !purged.is_empty() {
            let (count, names) = (purged.len(), clip(&purged.join(", "), 400));
            control.announce(
                "trash_purged",
                &format!("The trash is bounded, so {count} earlier dataset(s) in it are now gone for good: {names}."),
            );
        }
    }
}

impl TrashEntry {
    /// Its main file in the trash.
    pub fn kept(&self) -> CheckedPath {
        self.folder.child("files").child(&self.original.file_name())
    }

    /// Each file in the trash, and where it came from.
    fn moves(&self) -> Vec<(CheckedPath, CheckedPath)> {
        let pair = |name: &String| (self.folder.child("files").child(name), self.original.sibling(name));
        self.record.files.iter().rev().map(pair).collect()
    }

    /// A file that it would replace or be read with. A shared sidecar that stayed as it was is none.
    pub fn obstacle(&self) -> Option<CheckedPath> {
        let (moves, present) = (self.moves(), sidecars::belongings(&self.original));
        let is_as_it_was = |file: &CheckedPath| {
            let kept = moves.iter().find(|(_, place)| place == file && *place != self.original);
            let both = kept.and_then(|(kept, _)| fingerprint_files(&[kept.clone(), file.clone()]).ok());
            both.is_some_and(|both| both[0].digests.digest == both[1].digests.digest)
        };
        present.into_iter().find(|file| !is_as_it_was(file))
    }

    pub fn restore(&self) -> Result<()> {
        Stage::create(&self.original)?.rearrange(&self.moves(), &[self.folder.child(RECORD)])?;
        self.remove();
        Ok(())
    }

    /// The record goes first, so that a half-removed entry is not found.
    fn remove(&self) {
        let dir = self.folder.root().dir();
        let _ = dir.remove_file(self.folder.child(RECORD).relative());
        let _ = dir.remove_dir_all(self.folder.relative());
    }
}
