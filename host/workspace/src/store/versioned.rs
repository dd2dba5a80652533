//! Reading a JSON record that carries a `version`. One from a later release is never read, replaced or swept away.

use std::io::{self, Read};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::CheckedPath;

/// For the records that hold a call's arguments or a batch's items.
pub const MAX_LARGE_RECORD_BYTES: u64 = 256 << 20;

pub enum Found<T> {
    Whole(T),
    Damaged,
    Later,
    Unreadable(io::Error),
}

impl<T> Found<T> {
    pub fn whole(self) -> Option<T> {
        if let Self::Whole(record) = self { Some(record) } else { None }
    }
}

#[derive(Deserialize)]
struct Heading {
    version: u64,
}

/// The version comes first, since a later format may have any shape. A file beyond `limit` bytes counts as damaged.
pub fn read<T: DeserializeOwned>(file: &CheckedPath, known: u32, limit: u64) -> Found<T> {
    let mut text = Vec::new();
    if let Err(cause) = file.open().and_then(|file| file.take(limit).read_to_end(&mut text)) {
        return Found::Unreadable(cause);
    }
    match serde_json::from_slice(&text) {
        Ok(Heading { version }) if version > known.into() => Found::Later,
        Ok(Heading { version }) if version == u64::from(known) => {
            serde_json::from_slice(&text).map_or(Found::Damaged, Found::Whole)
        }
        _ => Found::Damaged,
    }
}

pub fn is_later(file: &CheckedPath, known: u32) -> bool {
    matches!(read::<Heading>(file, known, MAX_LARGE_RECORD_BYTES), Found::Later)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::{Duration, SystemTime};

    use serde_json::json;

    use super::*;
    use crate::Root;
    use crate::store::{Assessed, Cache, Handles, Jobs, Justification, Saved, Trash, sha256};
    use geowarrant_protocol::Retention;

    const LATER: &str = r#"{"shape": "unknown", "key": "theirs", "version": 2}"#;
    const ID: &str = "00000000-0000-4000-8000-000000000000";

    /// Plants old records of a later release, and checks that they outlast `work`.
    fn outlast(names: &[String], work: impl FnOnce(&Arc<Root>)) {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path(), 1).unwrap();
        let files = Vec::from_iter(names.iter().map(|name| root.state().child(name)));
        for file in &files {
            root.write_whole(file.relative(), LATER.as_bytes()).unwrap();
            for path in file.absolute().ancestors().take(2) {
                std::fs::File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            }
        }
        work(&root);
        for file in files {
            assert_eq!(file.open().and_then(io::read_to_string).ok().as_deref(), Some(LATER), "{file}");
        }
    }

    #[test]
    fn a_later_justification_is_a_miss_and_is_not_replaced() {
        let decision = json!({"domain": "d", "revision": 1, "choice": {}, "method": "m", "aliases": [], "findings": [], "better": [], "datasets": []});
        let choice = json!({"method": "m", "rationale": "r", "tradeoffs": "t"});
        let answer = json!({"domain": "d", "intent": "i", "choice": choice, "confidence": "low"});
        let (decision, answer) =
            (Assessed::deserialize(decision).unwrap(), Justification::deserialize(answer).unwrap());
        let names = [format!("justifications/d/{}.json", decision.key()), format!("decisions/{}.json", decision.id())];
        outlast(&names, |root| {
            let cache = Cache::new(root.clone(), None);
            cache.leave_open(&decision);
            cache.store(&decision, &answer).unwrap();
            assert!(cache.find(&decision).is_none() && cache.open_decision(&decision.id()).is_none());
            assert!(cache.all().is_empty());
        });
    }

    #[test]
    fn later_handles_jobs_and_trash_are_not_listed_or_swept() {
        let names =
            [format!("queries/{ID}/handle.json"), format!("jobs/{ID}/job.json"), "trash/1/entry.json".to_owned()];
        outlast(&names, |root| {
            let (handles, jobs) =
                (Handles::new(root, Retention { lifetime: Duration::ZERO, count: 1 }), Jobs::new(root));
            handles.sweep(&[]);
            jobs.create("tool", &Default::default()).unwrap();
            assert!(handles.find(ID).is_err() && jobs.find(ID).is_err() && Trash::of(root).entries().is_empty());
        });
    }

    #[test]
    fn a_later_saved_entry_is_not_read_listed_or_replaced() {
        outlast(&[format!("saved/p/{}.json", sha256("theirs"))], |root| {
            let saved = Saved::new(root);
            assert_eq!((saved.get("p", "theirs", u64::MAX), saved.keys("p")), (None, Vec::new()));
            assert_eq!(saved.put("p", "theirs", String::new()).unwrap_err().code, "unsupported_format");
            (0..500).for_each(|number| root.dir().write(format!(".preflight/saved/p/{number}.json"), "").unwrap());
            saved.put("p", "ours", String::new()).unwrap();
        });
    }
}
