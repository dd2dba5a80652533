//! The justification cache, and the decisions that refusals have left open.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use geowarrant_protocol::{Error, Result, clip, err};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::versioned::{self, Found};
use super::{Assessed, Justification, StoredJustification};
use crate::{CheckedPath, Root, STATE_FOLDER};

const FORMAT_VERSION: u32 = 1;
const JUSTIFICATIONS: &str = "justifications";
const DECISIONS: &str = "decisions";
const MAX_RECORD_BYTES: u64 = 16 << 20;
const OPEN_DECISION_LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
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
        let look = |cache: &Self| match read::<StoredJustification>(&cache.justification_file(decision)) {
            Found::Whole(stored) if stored.decision.key() != decision.key() => Found::Damaged,
            other => other,
        };
        match look(self) {
            Found::Whole(stored) => return Some(stored),
            Found::Later | Found::Unreadable(_) => {}
            Found::Damaged => {
                let (file, dir) = (self.justification_file(decision), self.root.dir());
                tracing::warn!("{file} is damaged and is set aside");
                let _ = dir.rename(file.relative(), dir, file.relative().with_extension("damaged"));
            }
        }
        look(self.behind.as_ref()?).whole()
    }

    /// A reason that was stored ahead of any data goes to the first matter that it meets, and to no other.
    pub fn claim(&self, decision: &Assessed) -> Option<StoredJustification> {
        let bare =
            decision.holds_for().map(|_| Assessed { choice: decision.choice["choice"].clone(), ..decision.clone() })?;
        let ahead = self.find(&bare).filter(|stored| stored.decision.datasets.is_empty())?;
        self.forget(&ahead.key).and_then(|()| self.store(decision, &ahead.justification)).ok()
    }

    /// The same reason given again keeps the yes that it had.
    pub fn store(&self, decision: &Assessed, justification: &Justification) -> Result<StoredJustification> {
        let is_same = |earlier: &StoredJustification| json!(earlier.justification) == json!(justification);
        let earlier = decision.hazards().next().and_then(|_| self.find(decision)).filter(is_same);
        let stored = StoredJustification {
            key: decision.key(),
            created_at: super::now(),
            decision: decision.clone(),
            justification: justification.clone(),
            accepted: earlier.and_then(|earlier| earlier.accepted),
        };
        self.keep(&stored).map(|()| stored)
    }

    /// For a reason that thousands of calls give.
    pub fn store_once(&self, decision: &Assessed, justification: &Justification) -> Result<StoredJustification> {
        let earlier = self.find(decision).filter(|earlier| json!(earlier.justification) == json!(justification));
        earlier.map_or_else(|| self.store(decision, justification), Ok)
    }

    pub fn keep(&self, stored: &StoredJustification) -> Result<()> {
        if stored.justification.remember == Some(false) {
            return Ok(());
        }
        write(&self.justification_file(&stored.decision), stored).map_err(|cause| {
            Error::io(&format!("store the justification under {STATE_FOLDER} in the first workspace"), &cause)
        })
    }

    /// A byte is appended for each, which any number of hosts can do at once.
    pub fn count_hit(&self, key: &str) {
        if let Err(cause) = CheckedPath::new(self.root.clone(), hits_path(key)).tally(1) {
            tracing::debug!("a hit was not counted: {cause}");
        }
    }

    /// Each with its `hits` and when it was `last_used`.
    pub fn all(&self) -> Vec<Value> {
        let describe = |stored: StoredJustification| {
            let hits = self.root.dir().metadata(hits_path(&stored.key)).ok();
            let used_at =
                hits.as_ref().and_then(|file| file.modified().ok()).map(|at| DateTime::<Utc>::from(at.into_std()));
            let mut entry = json!(stored);
            entry["hits"] = hits.map_or(0, |file| file.len()).into();
            entry["last_used"] = used_at.map(|at| at.to_rfc3339_opts(SecondsFormat::Secs, true)).into();
            entry
        };
        let mut all = Vec::from_iter(self.entries().map(describe));
        let behind = self.behind.iter().flat_map(|cache| cache.all());
        all.extend(Vec::from_iter(behind.filter(|entry| all.iter().all(|own| own["key"] != entry["key"]))));
        all
    }

    pub fn forget(&self, key: &str) -> Result<()> {
        let find = |cache: &Self| cache.entries().find(|stored| stored.key == key);
        if self.behind.as_deref().and_then(find).is_some() {
            return Err(Error::read_only("Only the operator can change that."));
        }
        let stored = find(self)
            .ok_or_else(|| err!("not_found", "No justification has the key {:?}. List them again.", clip(key, 80)))?;
        let _ = self.root.dir().remove_file(hits_path(key));
        let removed = self.root.dir().remove_file(self.justification_file(&stored.decision).relative());
        removed.map_err(|cause| Error::io("forget the justification", &cause))
    }

    fn entries(&self) -> impl Iterator<Item = StoredJustification> {
        let files = self.root.state().child(JUSTIFICATIONS).children().into_iter().flat_map(|folder| folder.children());
        files.filter_map(|file| {
            read::<StoredJustification>(&file)
                .whole()
                .filter(|stored| self.justification_file(&stored.decision) == file)
        })
    }

    /// Keeps a refused decision for a day, so that any host can take an answer to its id.
    /// A failure only closes that route; answering inline still works.
    pub fn leave_open(&self, decision: &Assessed) {
        self.forget_old_decisions();
        if let Err(cause) = write(&self.decision_file(&decision.id()), decision) {
            tracing::warn!("could not keep the open decision: {cause}");
        }
    }

    pub fn open_decision(&self, id: &str) -> Option<Assessed> {
        if !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        read::<Assessed>(&self.decision_file(id)).whole().filter(|decision| decision.id() == id)
    }

    fn forget_old_decisions(&self) {
        for file in self.root.state().child(DECISIONS).children() {
            if file.age().is_some_and(|age| age > OPEN_DECISION_LIFETIME) && !versioned::is_later(&file, FORMAT_VERSION)
            {
                let _ = self.root.dir().remove_file(file.relative());
            }
        }
    }

    fn justification_file(&self, decision: &Assessed) -> CheckedPath {
        self.root.state().child(JUSTIFICATIONS).child(&decision.domain).child(&format!("{}.json", decision.key()))
    }

    fn decision_file(&self, id: &str) -> CheckedPath {
        self.root.state().child(DECISIONS).child(&format!("{id}.json"))
    }
}

fn read<T: DeserializeOwned>(file: &CheckedPath) -> Found<T> {
    versioned::read(file, FORMAT_VERSION, MAX_RECORD_BYTES)
}

/// Where a later release has written, a reason serves its own call and is asked for again.
fn write(file: &CheckedPath, content: &impl Serialize) -> io::Result<()> {
    if versioned::is_later(file, FORMAT_VERSION) {
        tracing::warn!("{file} is from a later release, and is left as it is");
        return Ok(());
    }
    let text = serde_json::to_vec_pretty(&Versioned { version: FORMAT_VERSION, content })?;
    file.root().write_whole(file.relative(), &text)
}

/// The folder's name is the format's version.
fn hits_path(key: &str) -> PathBuf {
    Path::new(STATE_FOLDER).join("hits/1").join(super::sha256(key))
}
