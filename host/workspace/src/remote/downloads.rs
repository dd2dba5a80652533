//! Whole files that earlier calls downloaded, kept for as long as their servers say that they have not changed.

use std::collections::VecDeque;
use std::sync::Mutex;

use geowarrant_protocol::sync::Locked;

use crate::CheckedPath;
use crate::store::sha256;

const MOST_FILES: usize = 1024;

pub struct Downloads {
    folder: CheckedPath,
    capacity: u64,
    /// The oldest first.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    name: String,
    etag: String,
    content_type: Option<String>,
    size: u64,
}

impl Downloads {
    pub fn new(folder: CheckedPath, capacity: u64) -> Self {
        Self { folder, capacity, kept: Mutex::default() }
    }

    /// Links the kept copy as `target`, and gives its ETag and content type.
    pub fn lend(&self, url: &str, target: &CheckedPath) -> Option<(String, Option<String>)> {
        let (name, kept, dir) = (sha256(url), self.kept.locked(), self.folder.root().dir());
        let copy = kept.iter().find(|copy| copy.name == name)?;
        dir.hard_link(self.folder.child(&name).relative(), dir, target.relative()).ok()?;
        Some((copy.etag.clone(), copy.content_type.clone()))
    }

    pub fn keep(&self, url: &str, file: &CheckedPath, etag: &str, content_type: Option<&str>) {
        let (name, mut kept, dir) = (sha256(url), self.kept.locked(), self.folder.root().dir());
        let remove = |name: &str| _ = dir.remove_file(self.folder.child(name).relative());
        kept.retain(|copy| copy.name != name);
        remove(&name);
        let linked = dir
            .create_dir_all(self.folder.relative())
            .and_then(|()| dir.hard_link(file.relative(), dir, self.folder.child(&name).relative()));
        if let Some(size) = linked.ok().and(file.size()) {
            kept.push_back(Kept { name, etag: etag.to_owned(), content_type: content_type.map(str::to_owned), size });
        }
        while (kept.len() > MOST_FILES || kept.iter().map(|copy| copy.size).sum::<u64>() > self.capacity)
            && let Some(oldest) = kept.pop_front()
        {
            remove(&oldest.name);
        }
    }
}
