//! What a plugin saves between calls, such as a cache. The oldest entries make room for new ones.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::protocol::{Control, Error, Result};
use crate::workspace::{CheckedPath, Root};

const FORMAT_VERSION: u32 = 1;
const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 128 << 20;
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
        let entry: Entry = serde_json::from_reader(io::BufReader::new(self.file(plugin, key).open().ok()?)).ok()?;
        let age = chrono::Utc::now().timestamp().abs_diff(entry.saved_at);
        (entry.version == FORMAT_VERSION && age <= seconds).then_some(entry.text)
    }

    pub fn put(&self, plugin: &str, key: &str, text: String) -> io::Result<()> {
        let file = self.file(plugin, key);
        let entry =
            Entry { version: FORMAT_VERSION, key: key.to_owned(), saved_at: chrono::Utc::now().timestamp(), text };
        file.root().write_whole(file.relative(), &serde_json::to_vec(&entry)?)?;
        let mut bytes = 0;
        for (count, (size, file)) in self.files(plugin).iter().enumerate() {
            bytes += size;
            if count >= MOST_ENTRIES || bytes > MOST_BYTES {
                let _ = file.root().dir().remove_file(file.relative());
            }
        }
        Ok(())
    }

    /// Newest first.
    pub fn keys(&self, plugin: &str) -> Vec<String> {
        let key = |(_, file): (u64, CheckedPath)| {
            let mut head = Vec::new();
            file.open().ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
            let head = String::from_utf8_lossy(&head);
            serde_json::Deserializer::from_str(head.split_once("\"key\":")?.1).into_iter().next()?.ok()
        };
        self.files(plugin).into_iter().filter_map(key).collect()
    }

    /// Keys share 4,096 locks, so that none has to be swept up.
    pub fn hold(&self, plugin: &str, key: &str, control: &Control) -> Result<File> {
        let (folder, dir) = (self.0.child(".locks").child(plugin), self.0.root().dir());
        let path = folder.child(&super::sha256(key)[..3]);
        let lock = dir.create_dir_all(folder.relative()).and_then(|()| dir.create(path.relative()));
        let lock = lock.map_err(|cause| Error::io("save under .preflight", &cause))?.into_std();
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
