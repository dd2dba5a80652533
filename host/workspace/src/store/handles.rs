//! Query results that are kept for a while, each in a folder of its own.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use geowarrant_protocol::{Result, Retention, clip, err};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::versioned::{self, MAX_LARGE_RECORD_BYTES};
use crate::{CheckedPath, Root};

const SCHEME: &str = "query://result/";
const RECORD: &str = "handle.json";
const FORMAT_VERSION: u32 = 1;
/// A folder without a record is being committed, or was left by a crash.
const ORPHAN_AGE: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Handle {
    version: u32,
    pub id: String,
    file: String,
    pub created_at: String,
    pub expires_at: String,
    pub metadata: Value,
    pub provenance: Value,
}

impl Handle {
    pub fn uri(&self) -> String {
        format!("{SCHEME}{}", self.id)
    }

    fn is_live(&self) -> bool {
        DateTime::parse_from_rfc3339(&self.expires_at).is_ok_and(|end| end > Utc::now())
    }
}

pub struct Handles {
    folder: CheckedPath,
    retention: Retention,
}

impl Handles {
    pub fn new(root: &Arc<Root>, retention: Retention) -> Self {
        Self { folder: root.state().child("queries"), retention }
    }

    /// Nothing is written until the call commits.
    pub fn reserve(&self, file: &str) -> Handle {
        let (now, text) = (Utc::now(), |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::Micros, true));
        Handle {
            version: FORMAT_VERSION,
            id: uuid::Uuid::new_v4().to_string(),
            file: file.to_owned(),
            created_at: text(now),
            expires_at: text(now + self.retention.lifetime),
            metadata: Value::Null,
            provenance: Value::Null,
        }
    }

    pub fn file_of(&self, handle: &Handle) -> CheckedPath {
        self.folder.child(&handle.id).child(&handle.file)
    }

    pub fn record_of(&self, handle: &Handle) -> CheckedPath {
        self.folder.child(&handle.id).child(RECORD)
    }

    /// None for a text that is neither a handle nor the display name of its file.
    pub fn resolve(&self, text: &str) -> Option<Result<CheckedPath>> {
        let by_name = || text.strip_prefix(&format!("{}/", self.folder))?.split_once("/result.").map(|(id, _)| id);
        Some(self.find(text.trim().strip_prefix(SCHEME).or_else(by_name)?).map(|handle| self.file_of(&handle)))
    }

    /// The record of the handle whose file has this display name.
    pub fn provenance_of(&self, name: &str) -> Option<Value> {
        let (id, _) = name.strip_prefix(&format!("{}/", self.folder))?.split_once('/')?;
        self.read(id).map(|handle| handle.provenance)
    }

    pub fn find(&self, id: &str) -> Result<Handle> {
        self.read(id).filter(Handle::is_live).ok_or_else(|| {
            let Retention { lifetime, count } = self.retention;
            err!(
                "not_found",
                "{SCHEME}{} has expired, or never was: a result is kept for {} s, and only the latest {count} are. Repeat the query, with output to keep it for good.",
                clip(id, 60),
                lifetime.as_secs()
            )
        })
    }

    fn read(&self, id: &str) -> Option<Handle> {
        uuid::Uuid::try_parse(id).ok()?;
        let found = versioned::read(&self.folder.child(id).child(RECORD), FORMAT_VERSION, MAX_LARGE_RECORD_BYTES);
        found.whole().filter(|handle: &Handle| handle.id == id && !handle.file.contains('/'))
    }

    /// Newest first.
    pub fn live(&self) -> Vec<Handle> {
        let mut handles: Vec<_> = self
            .folder
            .list()
            .unwrap_or_default()
            .iter()
            .filter_map(|id| self.read(id))
            .filter(Handle::is_live)
            .collect();
        handles.sort_by(|a, b| b.created_at.cmp(&a.created_at));
        handles
    }

    /// Removes the expired ones and the oldest beyond the count. One that is `in_use` counts as new, so paging through it cannot end it.
    pub fn sweep(&self, in_use: &[CheckedPath]) {
        let mut live = self.live();
        if let Some((_, older)) = live.split_first_mut() {
            older.sort_by_key(|handle| !in_use.contains(&self.file_of(handle)));
        }
        let surplus = live.split_off(self.retention.count.min(live.len()));
        for id in self.folder.list().unwrap_or_default() {
            let folder = self.folder.child(&id);
            let is_orphan = || {
                folder.age().is_some_and(|age| age > ORPHAN_AGE.max(self.retention.lifetime))
                    && !versioned::is_later(&folder.child(RECORD), FORMAT_VERSION)
            };
            let has_ended = self.read(&id).map_or_else(is_orphan, |handle| !handle.is_live());
            if has_ended || surplus.iter().any(|handle| handle.id == id) {
                // The record goes first, so that a half-removed result is not found.
                let _ = folder.root().dir().remove_file(folder.child(RECORD).relative());
                let _ = folder.root().dir().remove_dir_all(folder.relative());
            }
        }
    }
}
