//! What a plugin saves between calls, such as a cache. The oldest entries make room for new ones.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::workspace::{CheckedPath, Root};

const FORMAT_VERSION: u32 = 1;
const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct Saved(CheckedPath);

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    /// In seconds since 1970.
    saved_at: i64,
    text: String,
}

impl Saved {
    pub fn new(records: &Arc<Root>) -> Self {
        Self(records.state().child("saved"))
    }

    fn file(&self, plugin: &str, key: &str) -> CheckedPath {
        self.0.child(plugin).child(&format!("{}.json", super::sha256(key)))
    }

    /// The text, if it was saved no more than `seconds` ago.
    pub fn get(&self, plugin: &str, key: &str, seconds: u64) -> Option<String> {
        let entry: Entry = serde_json::from_reader(io::BufReader::new(self.file(plugin, key).open().ok()?)).ok()?;
        let age = chrono::Utc::now().timestamp().abs_diff(entry.saved_at);
        (entry.version == FORMAT_VERSION && age <= seconds).then_some(entry.text)
    }

    pub fn put(&self, plugin: &str, key: &str, text: String) -> io::Result<()> {
        let (file, folder) = (self.file(plugin, key), self.0.child(plugin));
        let entry = Entry { version: FORMAT_VERSION, saved_at: chrono::Utc::now().timestamp(), text };
        file.root().write_whole(file.relative(), &serde_json::to_vec(&entry)?)?;
        let dated = |name: String| {
            let found = folder.child(&name).metadata().ok()?;
            Some((found.modified().ok()?, found.len(), name))
        };
        let (mut entries, mut bytes) = (Vec::from_iter(folder.list()?.into_iter().filter_map(dated)), 0);
        entries.sort();
        for (count, (_, size, name)) in entries.iter().rev().enumerate() {
            bytes += size;
            if count >= MOST_ENTRIES || bytes > MOST_BYTES {
                let _ = folder.root().dir().remove_file(folder.child(name).relative());
            }
        }
        Ok(())
    }
}
