//! The versions of files, and answers that hold for as long as the files that they came from do not change.

use std::hash::Hash;
use std::sync::Arc;
use std::time::SystemTime;

use geowarrant_protocol::sync::BoundedCache;

use super::{CheckedPath, Stamp};

#[derive(Clone)]
pub struct Versions(Arc<[(CheckedPath, Option<Stamp>)]>);

impl Versions {
    pub fn of(files: impl IntoIterator<Item = CheckedPath>) -> Self {
        Self(files.into_iter().map(|file| (file.clone(), file.stamp())).collect())
    }

    pub fn files(&self) -> impl Iterator<Item = &CheckedPath> {
        self.0.iter().map(|(file, _)| file)
    }

    /// The first file that is no longer as it was.
    pub fn changed(&self) -> Option<&CheckedPath> {
        self.0.iter().find(|(file, stamp)| file.stamp() != *stamp).map(|(file, _)| file)
    }
}

pub struct FileCache<K, V>(BoundedCache<K, (V, Versions)>);

impl<K: Eq + Hash, V: Clone> FileCache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self(BoundedCache::new(capacity))
    }

    /// `work` returns its answer and the files that it read. Without any, the answer is not kept.
    pub fn get_or_insert_with<E>(
        &self,
        key: K,
        work: impl FnOnce() -> Result<(V, Vec<CheckedPath>), E>,
    ) -> Result<V, E> {
        if let Some((answer, _)) = self.0.get(&key).filter(|(_, versions)| versions.changed().is_none()) {
            return Ok(answer);
        }
        let started = SystemTime::now();
        let (answer, files) = work()?;
        // A folder's stamp changes when a sidecar or a partition appears in it.
        let depth = |file: &CheckedPath| if super::partitions::is_parquet(file) { usize::MAX } else { 1 };
        let versions =
            Versions::of(files.iter().flat_map(|file| file.ancestors().take(depth(file)).chain([file.clone()])));
        let is_settled = |(_, stamp): &(_, Option<Stamp>)| stamp.is_some_and(|stamp| stamp.was_settled_by(started));
        if !files.is_empty() && versions.0.iter().all(is_settled) {
            self.0.insert(key, (answer.clone(), versions));
        }
        Ok(answer)
    }
}
