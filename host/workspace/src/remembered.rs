//! Answers that hold for as long as the files that they came from do not change.

use std::sync::Arc;
use std::time::SystemTime;

use geowarrant_protocol::sync::Memo;

use super::{CheckedPath, Stamp};

const CAPACITY: usize = 512;

type Evidence = Arc<[(CheckedPath, Stamp)]>;

pub struct Remembered<T>(Memo<String, (T, Evidence)>);

impl<T: Clone> Default for Remembered<T> {
    fn default() -> Self {
        Self::with_capacity(CAPACITY)
    }
}

impl<T: Clone> Remembered<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Memo::new(capacity))
    }

    pub fn get(&self, key: &String) -> Option<T> {
        let (answer, evidence) = self.0.get(key)?;
        evidence.iter().all(|(path, stamp)| path.stamp() == Some(*stamp)).then_some(answer)
    }

    /// `work` returns its answer and the files that it read. Without any, the answer is not kept.
    pub fn get_or_try<E>(&self, key: String, work: impl FnOnce() -> Result<(T, Vec<CheckedPath>), E>) -> Result<T, E> {
        if let Some(answer) = self.get(&key) {
            return Ok(answer);
        }
        let started = SystemTime::now();
        let (answer, files) = work()?;
        // A folder's stamp changes when a sidecar appears in it.
        let paths = files.iter().flat_map(|file| file.ancestors().take(1).chain([file.clone()]));
        let stamped =
            paths.map(|path| path.stamp().filter(|stamp| stamp.was_settled_by(started)).map(|stamp| (path, stamp)));
        if let Some(evidence) = stamped.collect::<Option<Evidence>>().filter(|evidence| !evidence.is_empty()) {
            self.0.insert(key, (answer.clone(), evidence));
        }
        Ok(answer)
    }
}
