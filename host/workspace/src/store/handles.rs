//! Results that are kept for a while, each in a folder of its own.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use geowarrant_protocol::{Error, Result, Retention, clip, err};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::versioned::{self, MAX_LARGE_RECORD_BYTES};
use crate::{CheckedPath, Root};

const SCHEME: &str = "query://result/";
const RECORD: &str = "handle.json";
const FORMAT_VERSION: u32 = 1;
/// Of those that nothing holds.
const MOST_BYTES: u64 = 8 << 30;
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

/// Keeps some handles past their expiry and their turn, for a call or a session that still needs them.
#[derive(Serialize, Deserialize)]
struct Hold {
    version: u32,
    until: String,
    ids: Vec<String>,
}

fn in_words(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

fn is_ahead(time: &str) -> bool {
    DateTime::parse_from_rfc3339(time).is_ok_and(|end| end > Utc::now())
}

impl Handle {
    /// In the place of a raster output's path, it asks for a handle.
    pub const ANY: &str = "query://";

    pub fn uri(&self) -> String {
        format!("{SCHEME}{}", self.id)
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
        let now = Utc::now();
        Handle {
            version: FORMAT_VERSION,
            id: uuid::Uuid::new_v4().to_string(),
            file: file.to_owned(),
            created_at: in_words(now),
            expires_at: in_words(now + self.retention.lifetime),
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

    /// The id of the handle whose file this is.
    pub fn id_of(&self, file: &CheckedPath) -> Option<String> {
        Some(file.to_string().strip_prefix(&format!("{}/", self.folder))?.split_once('/')?.0.to_owned())
    }

    /// For a handle whose provenance lies with that of files. Its lifetime starts now.
    pub fn publish(&self, handle: &Handle) -> Result<()> {
        let (record, expires_at) = (self.record_of(handle), in_words(Utc::now() + self.retention.lifetime));
        let text = serde_json::json!(Handle { expires_at, ..handle.clone() }).to_string();
        record
            .root()
            .write_whole(record.relative(), text.as_bytes())
            .map_err(|cause| Error::io("keep a result", &cause))
    }

    /// In place of whatever the holder held before.
    pub fn hold(&self, holder: &str, ids: Vec<String>, time: Duration) -> Result<()> {
        let file = self.folder.sibling("holds").child(&format!("{}.json", &super::sha256(holder)[..32]));
        if ids.is_empty() {
            let _ = file.root().dir().remove_file(file.relative());
            return Ok(());
        }
        let text =
            serde_json::json!(Hold { version: FORMAT_VERSION, until: in_words(Utc::now() + time), ids }).to_string();
        file.root().write_whole(file.relative(), text.as_bytes()).map_err(|cause| Error::io("keep a result", &cause))
    }

    /// It removes the holds that have ended.
    fn held(&self) -> HashSet<String> {
        let (folder, mut ids) = (self.folder.sibling("holds"), HashSet::new());
        for file in folder.children() {
            match versioned::read::<Hold>(&file, FORMAT_VERSION, MAX_LARGE_RECORD_BYTES).whole() {
                Some(hold) if is_ahead(&hold.until) => ids.extend(hold.ids),
                Some(_) => _ = file.root().dir().remove_file(file.relative()),
                None => {}
            }
        }
        ids
    }

    /// None for a text that is neither a handle nor the display name of its file.
    pub fn resolve(&self, text: &str) -> Option<Result<CheckedPath>> {
        let by_name = || text.strip_prefix(&format!("{}/", self.folder))?.split_once("/result.").map(|(id, _)| id);
        Some(self.find(text.trim().strip_prefix(SCHEME).or_else(by_name)?).map(|handle| self.file_of(&handle)))
    }

    /// The record of the handle whose file has this display name.
    pub fn provenance_of(&self, name: &str) -> Option<Value> {
        let (id, _) = name.strip_prefix(&format!("{}/", self.folder))?.split_once('/')?;
        self.read(id).map(|handle| handle.provenance).filter(Value::is_object)
    }

    pub fn find(&self, id: &str) -> Result<Handle> {
        self.read(id).filter(|handle| is_ahead(&handle.expires_at) || self.held().contains(id)).ok_or_else(|| {
            let Retention { lifetime, count } = self.retention;
            err!(
                "not_found",
                "{SCHEME}{} has expired, or never was: a result is kept for {} s, and only the latest {count} are. Repeat the call, with output to keep it for good.",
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
        let (ids, held) = (self.folder.list().unwrap_or_default(), self.held());
        let is_live = |handle: &Handle| is_ahead(&handle.expires_at) || held.contains(&handle.id);
        let mut handles = Vec::from_iter(ids.iter().filter_map(|id| self.read(id)).filter(is_live));
        handles.sort_by(|a, b| b.created_at.cmp(&a.created_at));
        handles
    }

    /// Removes the expired ones, and the oldest beyond the count or the bytes. Those that the caller has `in_use` count as new.
    /// Those that others hold stay, and do not count.
    pub fn sweep(&self, in_use: &[String]) {
        // First, so that one which another call commits meanwhile is not taken for surplus.
        let whole =
            Vec::from_iter(self.folder.list().unwrap_or_default().into_iter().map(|id| (self.read(&id).is_some(), id)));
        let (mut live, held, mut bytes) = (self.live(), self.held(), 0);
        let mut kept = HashSet::<String>::from_iter(held.iter().chain(in_use).cloned());
        live.retain(|handle| !kept.contains(&handle.id));
        for handle in live.into_iter().take(self.retention.count.saturating_sub(in_use.len())) {
            bytes += self.file_of(&handle).size().unwrap_or(0);
            kept.extend((bytes <= MOST_BYTES).then_some(handle.id));
        }
        for (has_record, id) in whole.iter().filter(|(_, id)| !kept.contains(id)) {
            let folder = self.folder.child(id);
            let is_orphan = || {
                folder.age().is_some_and(|age| age > ORPHAN_AGE.max(self.retention.lifetime))
                    && !versioned::is_later(&folder.child(RECORD), FORMAT_VERSION)
            };
            if *has_record || is_orphan() {
                self.remove(id);
            }
        }
    }

    pub fn remove(&self, id: &str) {
        let folder = self.folder.child(id);
        // The record goes first, so that a half-removed result is not found.
        let _ = folder.root().dir().remove_file(folder.child(RECORD).relative());
        let _ = folder.root().dir().remove_dir_all(folder.relative());
    }
}
