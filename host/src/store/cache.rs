//! The justification cache, and the decisions that refusals have left open.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Assessed, Justification, StoredJustification};
use crate::protocol::{Error, Result};
use crate::workspace::{Root, STATE_FOLDER};

const FORMAT_VERSION: u64 = 1;
const OPEN_DECISION_LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u64,
    #[serde(flatten)]
    content: T,
}

enum Found<T> {
    Whole(T),
    Damaged,
    /// Absent, or written by a later release.
    Nothing,
}

pub struct Cache {
    root: Arc<Root>,
    /// A cache that may be read but not written.
    behind: Option<Box<Cache>>,
}

impl Cache {
    pub fn new(root: Arc<Root>, behind: Option<Arc<Root>>) -> Self {
        Self { root, behind: behind.map(|root| Box::new(Self::new(root, None))) }
    }

    pub fn find(&self, decision: &Assessed) -> Option<StoredJustification> {
        let path = justification_path(decision);
        let whole = |cache: &Self| match cache.read::<StoredJustification>(&path) {
            Found::Whole(stored) if stored.decision.key() != decision.key() => Found::Damaged,
            other => other,
        };
        match whole(self) {
            Found::Whole(stored) => return Some(stored),
            Found::Nothing => {}
            Found::Damaged => {
                tracing::warn!("{} is damaged and is set aside", path.display());
                let dir = self.root.dir();
                let _ = dir.rename(&path, dir, path.with_extension("damaged"));
            }
        }
        match whole(self.behind.as_ref()?) {
            Found::Whole(stored) => Some(stored),
            _ => None,
        }
    }

    pub fn store(&self, decision: &Assessed, justification: &Justification) -> Result<StoredJustification> {
        let stored = StoredJustification {
            key: decision.key(),
            created_at: super::now(),
            decision: decision.clone(),
            justification: justification.clone(),
        };
        if justification.remember == Some(false) {
            return Ok(stored);
        }
        self.write(&justification_path(decision), &stored).map_err(|cause| {
            Error::io(&format!("store the justification under {STATE_FOLDER} in the first workspace"), &cause)
        })?;
        Ok(stored)
    }

    /// Keeps a refused decision for a day, so that any host can take an answer to its id.
    /// A failure only closes that route; answering inline still works.
    pub fn leave_open(&self, decision: &Assessed) {
        self.forget_old_decisions();
        if let Err(cause) = self.write(&decision_path(&decision.id()), decision) {
            tracing::warn!("could not keep the open decision: {cause}");
        }
    }

    pub fn open_decision(&self, id: &str) -> Option<Assessed> {
        if !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        match self.read::<Assessed>(&decision_path(id)) {
            Found::Whole(decision) if decision.id() == id => Some(decision),
            _ => None,
        }
    }

    fn forget_old_decisions(&self) {
        let Ok(entries) = self.root.dir().read_dir(decisions_folder()) else {
            return;
        };
        for entry in entries.flatten() {
            let age = entry.metadata().and_then(|found| found.modified()).map(|at| at.into_std().elapsed());
            if matches!(age, Ok(Ok(age)) if age > OPEN_DECISION_LIFETIME) {
                let _ = entry.remove_file();
            }
        }
    }

    fn read<T: DeserializeOwned>(&self, path: &Path) -> Found<T> {
        let Ok(text) = self.root.dir().read(path) else {
            return Found::Nothing;
        };
        match serde_json::from_slice::<Versioned<serde_json::Value>>(&text) {
            Ok(file) if file.version > FORMAT_VERSION => Found::Nothing,
            Ok(file) => serde_json::from_value(file.content).map_or(Found::Damaged, Found::Whole),
            Err(_) => Found::Damaged,
        }
    }

    fn write(&self, path: &Path, content: &impl Serialize) -> io::Result<()> {
        self.root.write_whole(path, &serde_json::to_vec_pretty(&Versioned { version: FORMAT_VERSION, content })?)
    }
}

fn justification_path(decision: &Assessed) -> PathBuf {
    Path::new(STATE_FOLDER).join("justifications").join(&decision.domain).join(format!("{}.json", decision.key()))
}

fn decisions_folder() -> PathBuf {
    Path::new(STATE_FOLDER).join("decisions")
}

fn decision_path(id: &str) -> PathBuf {
    decisions_folder().join(format!("{id}.json"))
}
