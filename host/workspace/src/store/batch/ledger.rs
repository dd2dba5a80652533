//! What became of each item, a line at a time. Each part has its own file, so that no two machines append to one.
//!
//! Lines are not synced. An item whose line was lost is recognised by the record of its output.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};

use cap_std::fs::OpenOptions;
use geowarrant_protocol::{Error, Object, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Batch, FORMAT_VERSION, Round};
use crate::CheckedPath;

/// Room for a whole result from each of a part's items, in many rounds.
const MAX_PART_BYTES: u64 = 64 << 20;

/// In the order of a report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Held,
    Failed,
    Done,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    pub index: usize,
    pub round: u32,
    pub status: Status,
    /// Some of `outputs`, `warnings`, `result`, `code`, `message` and `hazards`.
    #[serde(flatten)]
    pub details: Object,
}

/// An entry without its details.
#[derive(Deserialize)]
struct Mark {
    version: u32,
    index: usize,
    round: u32,
    status: Status,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub done: usize,
    pub failed: usize,
    pub held: usize,
    pub total: usize,
}

impl Counts {
    pub fn finished(self) -> usize {
        self.done + self.failed + self.held
    }
}

/// One part's file, open for appending.
pub struct Ledger {
    file: File,
    round: u32,
}

impl Ledger {
    pub fn note(&self, index: usize, status: Status, details: Object) -> Result<()> {
        let entry = Entry { version: FORMAT_VERSION, index, round: self.round, status, details };
        // The line before may have been cut off.
        (&self.file).write_all(format!("\n{}", json!(entry)).as_bytes()).map_err(failed)
    }
}

fn failed(cause: io::Error) -> Error {
    Error::io("record the batch's progress", &cause)
}

impl Batch {
    pub fn ledger(&self, round: &Round, part: usize) -> Result<Ledger> {
        let (path, dir) = (self.part_file(part), self.folder.root().dir());
        // Not the folders above, so that a job which was swept away does not come back.
        let _ = dir.create_dir(self.folder.child("items").relative());
        let is_odd = path.metadata().is_ok_and(|found| !found.is_file());
        let open = || dir.open_with(path.relative(), OpenOptions::new().append(true).create(true));
        let file = if is_odd { Err(io::Error::other("it is not a file")) } else { open() };
        Ok(Ledger { file: file.map_err(failed)?.into_std(), round: round.number })
    }

    /// The part's items that are done, or that this round has tried.
    pub fn finished(&self, round: &Round, part: usize) -> BTreeMap<usize, Status> {
        self.standing(round, part, |mark: &Mark| Mark { ..*mark })
            .into_iter()
            .map(|(index, mark)| (index, mark.status))
            .collect()
    }

    pub fn entries(&self, round: &Round, part: usize) -> impl Iterator<Item = Entry> + use<> {
        let mark = |entry: &Entry| Mark {
            version: entry.version,
            index: entry.index,
            round: entry.round,
            status: entry.status,
        };
        self.standing(round, part, mark).into_values()
    }

    /// Held items first, then failed ones, then those with warnings. Also how many items had each warning.
    pub fn report(&self, offset: usize, limit: usize) -> Result<Value> {
        let (round, plan) = (self.round()?, self.plan()?);
        let (mut order, mut warned) = (Vec::new(), BTreeMap::<String, usize>::new());
        for (part, entry) in
            (0..round.parts()).flat_map(|part| self.entries(&round, part).map(move |entry| (part, entry)))
        {
            let warnings = entry.details.get("warnings").and_then(Value::as_array).into_iter().flatten();
            let codes = std::collections::BTreeSet::from_iter(warnings.filter_map(|warning| warning["code"].as_str()));
            codes.iter().for_each(|code| *warned.entry((*code).to_owned()).or_default() += 1);
            order.push((entry.status, codes.is_empty(), entry.index, part));
        }
        order.sort_unstable();
        // Only the page's details are held, since all of them may take gigabytes.
        let mut parts = BTreeMap::<usize, Vec<Entry>>::new();
        let row = |(_, _, index, part): &(Status, bool, usize, usize)| {
            let entries = parts.entry(*part).or_insert_with(|| self.entries(&round, *part).collect());
            let entry = entries.iter().find(|entry| entry.index == *index)?;
            let item = geowarrant_protocol::without_secrets(&plan.items.get(*index)?.uri);
            let mut row = json!({"item": item, "status": entry.status});
            row.as_object_mut()?.extend(entry.details.clone());
            Some(row)
        };
        let rows = Vec::from_iter(order.iter().skip(offset).take(limit).filter_map(row));
        Ok(json!({"rows": rows, "total": order.len(), "warnings": warned}))
    }

    /// By index. Once an item is done it stays so.
    fn standing<T: DeserializeOwned>(
        &self,
        round: &Round,
        part: usize,
        mark: impl Fn(&T) -> Mark,
    ) -> BTreeMap<usize, T> {
        let (mut found, items) = (BTreeMap::<usize, T>::new(), round.items_of(part));
        let Ok(file) = self.part_file(part).open() else { return found };
        let lines = BufReader::new(file.take(MAX_PART_BYTES)).split(b'\n').map_while(Result::ok);
        for entry in lines.filter_map(|line| serde_json::from_slice::<T>(&line).ok()) {
            let Mark { version, index, round: number, status } = mark(&entry);
            let counts = version == FORMAT_VERSION
                && items.contains(&index)
                && (status == Status::Done || number == round.number);
            if counts && found.get(&index).is_none_or(|earlier| mark(earlier).status != Status::Done) {
                found.insert(index, entry);
            }
        }
        found
    }

    fn part_file(&self, part: usize) -> CheckedPath {
        self.folder.child("items").child(&format!("{part}.jsonl"))
    }
}

/// Counts again and again, reading only the parts that have grown.
pub struct Counter {
    batch: Batch,
    round: Round,
    /// Each part's size in bytes, and its counts then.
    parts: Vec<(u64, Counts)>,
}

impl Counter {
    pub fn new(batch: &Batch, round: &Round) -> Self {
        let unread = |part| (0, Counts { total: round.items_of(part).len(), ..Counts::default() });
        Self { batch: batch.clone(), round: round.clone(), parts: (0..round.parts()).map(unread).collect() }
    }

    pub fn count(&mut self) -> Counts {
        let mut all = Counts { total: self.round.total, ..Counts::default() };
        for (part, (seen, counts)) in self.parts.iter_mut().enumerate() {
            let size = (counts.finished() < counts.total).then(|| self.batch.part_file(part).size()).flatten();
            if let Some(size) = size.filter(|size| size != seen) {
                let finished = self.batch.finished(&self.round, part);
                let count = |wanted| finished.values().filter(|status| **status == wanted).count();
                (*seen, [counts.done, counts.failed, counts.held]) =
                    (size, [Status::Done, Status::Failed, Status::Held].map(count));
            }
            (all.done, all.failed, all.held) =
                (all.done + counts.done, all.failed + counts.failed, all.held + counts.held);
        }
        all
    }
}
