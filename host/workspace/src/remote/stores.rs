//! Zarr stores behind URLs. The stand-in is a folder of the store's documents, and each chunk is fetched into it when GDAL looks for it.

use std::collections::HashSet;
use std::path::{Component, Path};
use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Fetch, Result, err};
use serde_json::Value;

use super::inputs::Spelling;
use super::{Remote, RemoteFiles, Traffic};
use crate::store::sha256;
use crate::{CheckedPath, Origin};

/// Past this, the chunks that have been fetched are let go.
const MOST_KEPT_BYTES: u64 = 1 << 30;

pub struct Store {
    url: String,
    plugin: Option<(String, Vec<String>)>,
    folder: CheckedPath,
    traffic: Arc<Traffic>,
    fetched: Mutex<Fetched>,
}

#[derive(Default)]
struct Fetched {
    keys: HashSet<String>,
    bytes: u64,
}

impl Store {
    /// Whether there is such a thing. A chunk that is missing is all fill, so nothing but a plain "not found" may count as that.
    fn fetch(&self, key: &str, absences: &[u16]) -> Result<bool> {
        let (url, file, dir) = (Spelling::of(&self.url).child(key), self.folder.child(key), self.folder.root().dir());
        file.ancestors().take(1).try_for_each(|folder| dir.create_dir_all(folder.relative())).map_err(unwritten)?;
        let download = Some(file.relative().to_string_lossy().into_owned());
        let answer = self.traffic.fetch(Fetch { download, plugin: self.plugin.clone(), ..Fetch::get(&url) })?;
        if answer.head.status == 200 {
            self.traffic.count(file.size().unwrap_or(0));
            return Ok(true);
        }
        let _ = dir.remove_file(file.relative());
        if absences.contains(&answer.head.status) { Ok(false) } else { Err(answer.refusal(&url)) }
    }

    /// A server cannot list a folder, so the documents come from the consolidated copy. Gives a digest of that.
    fn lay_out(&self, name: &str) -> Result<String> {
        let dir = self.folder.root().dir();
        for (index, place, suffix) in
            [(".zmetadata", "/metadata", ""), ("zarr.json", "/consolidated_metadata/metadata", "/zarr.json")]
        {
            if !self.fetch(index, &[403, 404])? {
                continue;
            }
            let text = dir.read(self.folder.child(index).relative()).map_err(unwritten)?;
            // Python writes these bare, which JSON does not allow.
            let plain = ["-Infinity", "Infinity", "NaN"]
                .iter()
                .fold(String::from_utf8_lossy(&text).into_owned(), |text, word| {
                    text.replace(&format!(": {word}"), &format!(": \"{word}\""))
                });
            let consolidated: Value = serde_json::from_str(&plain).unwrap_or_default();
            let Some(documents) = consolidated.pointer(place).and_then(Value::as_object) else { continue };
            for (key, document) in documents
                .iter()
                .filter(|(key, _)| Path::new(key).components().all(|part| matches!(part, Component::Normal(_))))
            {
                let file = self.folder.child(&format!("{key}{suffix}"));
                file.ancestors()
                    .take(1)
                    .try_for_each(|folder| dir.create_dir_all(folder.relative()))
                    .map_err(unwritten)?;
                dir.write(file.relative(), document.to_string()).map_err(unwritten)?;
            }
            return Ok(sha256(text));
        }
        Err(err!(
            "unreadable_dataset",
            "{name} is no Zarr store with consolidated metadata, which a remote one needs. Check the URL, or copy the store into the workspace."
        ))
    }
}

fn unwritten(cause: std::io::Error) -> Error {
    Error::io("keep a copy of a Zarr store's files", &cause)
}

impl RemoteFiles {
    /// None unless the URL ends in `.zarr`.
    pub(super) fn zarr_store(&self, url: &str, plugin: &Option<(String, Vec<String>)>) -> Result<Option<CheckedPath>> {
        let url = url.trim_end_matches('/').replacen(".zarr/?", ".zarr?", 1);
        let spelling = Spelling::of(&url);
        let Some(name) = spelling.file_name().filter(|name| name.ends_with(".zarr")) else { return Ok(None) };
        self.require_open(&url)?;
        let (folder, shown) = (self.new_folder()?.child(&name), spelling.display_name());
        let store = Store {
            url,
            plugin: plugin.clone(),
            folder: folder.clone(),
            traffic: self.traffic.clone(),
            fetched: Mutex::default(),
        };
        let version = sha256(format!("{shown} {}", store.lay_out(&shown)?));
        self.remote.stores.locked().insert(folder.absolute(), Arc::new(store));
        Ok(Some(folder.standing_in_for(Origin { name: shown, parts: Some((0, version)) })))
    }
}

impl Remote {
    /// If the path is that of a chunk in a remote store, it is in place afterwards, or missing there too, or else the call fails.
    pub fn fetch_chunk(&self, path: &Path) {
        let within = |(folder, store): (&std::path::PathBuf, &Arc<Store>)| {
            Some((store.clone(), path.strip_prefix(folder).ok()?.to_str()?.to_owned()))
        };
        let Some((store, key)) = self.stores.locked().iter().find_map(within) else { return };
        let name = key.rsplit('/').next().unwrap_or_default();
        let is_chunk = name == "c"
            || (name.ends_with(|c: char| c.is_ascii_digit())
                && name.trim_start_matches('c').bytes().all(|c| c == b'.' || c.is_ascii_digit()));
        let mut fetched = store.fetched.locked();
        if !is_chunk || key.contains("..") || fetched.keys.contains(&key) || store.folder.child(&key).exists() {
            return;
        } else if fetched.bytes > MOST_KEPT_BYTES {
            std::mem::take(&mut *fetched)
                .keys
                .iter()
                .for_each(|key| _ = store.folder.root().dir().remove_file(store.folder.child(key).relative()));
        }
        if let Err(error) = store.traffic.check().and_then(|()| store.fetch(&key, &[404])) {
            store.traffic.fail(&error);
        }
        fetched.bytes += store.folder.child(&key).size().unwrap_or(0);
        fetched.keys.insert(key);
    }
}
