//! What a plugin saves between calls, such as a cache. The oldest entries make room for new ones.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use geowarrant_protocol::{Control, Error, Result, bail, clip};
use serde::{Deserialize, Serialize};

use super::versioned::{self, MAX_LARGE_RECORD_BYTES};
use crate::{CheckedPath, Root};

const FORMAT_VERSION: u32 = 1;
const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 128 << 20;
const BLOCK_BYTES: u64 = 4096;
/// An entry's key lies within this many bytes of its start, if it is worth listing.
const HEAD_BYTES: u64 = 512;
const POLL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Saved(CheckedPath);

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    key: String,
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
        let entry: Entry = versioned::read(&self.file(plugin, key), FORMAT_VERSION, MAX_LARGE_RECORD_BYTES).whole()?;
        (chrono::Utc::now().timestamp().abs_diff(entry.saved_at) <= seconds).then_some(entry.text)
    }

    pub fn put(&self, plugin: &str, key: &str, text: String) -> Result<()> {
        let file = self.file(plugin, key);
        if is_later(&file) {
            bail!(
                "unsupported_format",
                "A later release has saved {:?}. Use that release, or another name.",
                clip(key, 100)
            );
        }
        let entry =
            Entry { version: FORMAT_VERSION, key: key.to_owned(), saved_at: chrono::Utc::now().timestamp(), text };
        let content = serde_json::to_vec(&entry).map_err(Error::internal)?;
        let takes_more_room = file.size().is_none_or(|earlier| room_for(content.len() as u64) > room_for(earlier));
        file.root().write_whole(file.relative(), &content).map_err(failed)?;
        // It looks at every entry, which costs more than a small call does.
        if takes_more_room {
            self.trim(plugin);
        }
        Ok(())
    }

    fn trim(&self, plugin: &str) {
        let mut bytes = 0;
        for (count, (size, file)) in self.files(plugin).iter().enumerate() {
            bytes += room_for(*size);
            if (count >= MOST_ENTRIES || bytes > MOST_BYTES) && !is_later(file) {
                let _ = file.root().dir().remove_file(file.relative());
            }
        }
    }

    /// Newest first.
    pub fn keys(&self, plugin: &str) -> Vec<String> {
        let entries = self.files(plugin).into_iter().filter(|(_, file)| file.extension() == "json");
        entries.filter_map(|(_, file)| key_of(&file)).collect()
    }

    /// Keys share 4,096 locks, so that none has to be swept up.
    pub fn hold(&self, plugin: &str, key: &str, control: &Control) -> Result<File> {
        let (folder, dir) = (self.0.child(".locks").child(plugin), self.0.root().dir());
        let path = folder.child(&super::sha256(key)[..3]);
        let lock = dir.create_dir_all(folder.relative()).and_then(|()| dir.create(path.relative()));
        let lock = lock.map_err(failed)?.into_std();
        let started = Instant::now();
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            if started.elapsed() > PATIENCE {
                return Err(Error::overloaded("another call is using the same session or map", PATIENCE));
            }
            control.check()?;
            std::thread::sleep(POLL);
        }
        Ok(lock)
    }

    /// Newest first, each with its size.
    fn files(&self, plugin: &str) -> Vec<(u64, CheckedPath)> {
        let folder = self.0.child(plugin);
        let dated = |name: String| {
            let found = folder.child(&name).metadata().ok()?;
            Some((found.modified().ok()?, found.len(), name))
        };
        let mut entries = Vec::from_iter(folder.list().unwrap_or_default().into_iter().filter_map(dated));
        entries.sort();
        entries.iter().rev().map(|(_, size, name)| (*size, folder.child(name))).collect()
    }
}

/// In whole blocks, as on a disk, so that most changes to an entry leave the total as it is.
fn room_for(bytes: u64) -> u64 {
    bytes.next_multiple_of(BLOCK_BYTES)
}

/// Of an entry in this version, from its first bytes alone.
fn key_of(file: &CheckedPath) -> Option<String> {
    let mut head = Vec::new();
    file.open().ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let rest = head.strip_prefix(format!(r#"{{"version":{FORMAT_VERSION},"key":"#).as_bytes())?;
    serde_json::Deserializer::from_slice(rest).into_iter().next()?.ok()
}

fn is_later(file: &CheckedPath) -> bool {
    key_of(file).is_none() && versioned::is_later(file, FORMAT_VERSION)
}

fn failed(cause: io::Error) -> Error {
    Error::io("save under .preflight", &cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entries_go_when_one_needs_more_room_and_only_then() {
        let folder = tempfile::tempdir().unwrap();
        let saved = Saved::new(&Root::open(folder.path(), 1).unwrap());
        let put = |key: &str, bytes: usize| saved.put("p", key, "x".repeat(bytes)).unwrap();
        let plant_a_full_one = || {
            let file = File::create(saved.file("p", "old").absolute()).unwrap();
            file.set_len(MOST_BYTES).and_then(|()| file.set_modified(std::time::UNIX_EPOCH)).unwrap();
        };
        put("a", 1);
        for (key, bytes, is_kept) in [("a", 2000, true), ("a", 5000, false), ("a", 1, true), ("b", 1, false)] {
            plant_a_full_one();
            put(key, bytes);
            assert_eq!(saved.file("p", "old").exists(), is_kept, "{bytes} bytes under {key}");
        }
        assert_eq!((saved.get("p", "a", 60).as_deref(), saved.keys("p").len()), (Some("x"), 2));
    }
}
