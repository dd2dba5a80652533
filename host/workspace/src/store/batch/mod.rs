//! What a batch adds to its job's folder: the plan, the current round, and a ledger of what became of each item.
//!
//! A host writes the plan and the round. Fronts and workers read only the round, and trust nothing in it.

mod ledger;
mod plan;

pub use ledger::{Counter, Counts, Ledger, Status};
pub use plan::{Item, Plan};

use std::ops::Range;

use geowarrant_protocol::{Error, Object, Result, bail, err};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Justification;
use super::versioned::{self, Found, MAX_LARGE_RECORD_BYTES};
use crate::CheckedPath;

pub const MOST_ITEMS: usize = 200_000;
/// How many items are planned and assessed before a batch starts.
pub const MOST_SURVEYED: usize = 2000;
/// The capacity of each memo that a survey fills, so that its items still find their entries when they run.
pub const SURVEY_CACHE_CAPACITY: usize = MOST_SURVEYED * 5 / 2;
const FORMAT_VERSION: u32 = 1;
const PLAN: &str = "batch.json";
const ROUND: &str = "round.json";
const MAX_ROUND_BYTES: u64 = 1 << 20;
/// Few items make small parts, so that every worker gets some.
const FEWEST_PARTS: usize = 64;
const LARGEST_PART: usize = 100;

/// One pass over the items that are not done. Resuming begins another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    /// From 1.
    pub number: u32,
    pub total: usize,
    /// What the job's record shows.
    pub tool: String,
    pub arguments: Object,
    /// Each answers for every item whose decision it fits.
    pub answers: Vec<Justification>,
}

impl Round {
    /// A part is what one worker takes at a time, and has a ledger file of its own.
    pub fn parts(&self) -> usize {
        self.total.div_ceil(self.part_size())
    }

    pub fn items_of(&self, part: usize) -> Range<usize> {
        let edge = |part: usize| part.saturating_mul(self.part_size()).min(self.total);
        edge(part)..edge(part.saturating_add(1))
    }

    fn part_size(&self) -> usize {
        (self.total / FEWEST_PARTS).clamp(1, LARGEST_PART)
    }
}

#[derive(Clone)]
pub struct Batch {
    pub job_id: String,
    pub(super) folder: CheckedPath,
}

impl Batch {
    pub fn exists(&self) -> bool {
        self.folder.child(ROUND).exists()
    }

    pub fn plan(&self) -> Result<Plan> {
        self.read(PLAN, MAX_LARGE_RECORD_BYTES)
    }

    pub fn round(&self) -> Result<Round> {
        let round: Round = self.read(ROUND, MAX_ROUND_BYTES)?;
        Some(round).filter(|round| (1..=MOST_ITEMS).contains(&round.total)).ok_or_else(|| self.unreadable("its size"))
    }

    pub fn write_plan(&self, plan: &Plan) -> Result<()> {
        self.write(PLAN, json!(plan), MAX_LARGE_RECORD_BYTES)
    }

    pub fn write_round(&self, round: &Round) -> Result<()> {
        self.write(ROUND, json!(round), MAX_ROUND_BYTES)
    }

    /// For one that never started.
    pub fn discard(&self) {
        let _ = self.folder.root().dir().remove_dir_all(self.folder.relative());
    }

    fn write(&self, name: &str, mut content: Value, limit: u64) -> Result<()> {
        content["version"] = FORMAT_VERSION.into();
        let text = content.to_string();
        if text.len() as u64 > limit {
            bail!("limit_exceeded", "The batch's {name} would take more than {} MiB. Split the batch.", limit >> 20);
        }
        let written = self.folder.root().write_whole(self.folder.child(name).relative(), text.as_bytes());
        written.map_err(|cause| Error::io("record the batch", &cause))
    }

    fn read<T: DeserializeOwned>(&self, name: &str, limit: u64) -> Result<T> {
        match versioned::read(&self.folder.child(name), FORMAT_VERSION, limit) {
            Found::Whole(content) => Ok(content),
            Found::Unreadable(cause) => Err(Error::io("read the batch", &cause)),
            Found::Damaged | Found::Later => Err(self.unreadable(name)),
        }
    }

    fn unreadable(&self, what: &str) -> Error {
        let cause = format!("In the batch {}, {what} is damaged or from a later release", self.job_id);
        err!("unsupported_format", "{cause}. Start another batch.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_hold_every_item_once() {
        for (total, parts) in [(1, 1), (63, 63), (129, 65), (1001, 67), (100_000, 1000), (MOST_ITEMS, 2000)] {
            let round = Round { number: 1, total, tool: String::new(), arguments: Object::new(), answers: Vec::new() };
            assert_eq!(round.parts(), parts);
            assert!((0..=parts).flat_map(|part| round.items_of(part)).eq(0..total));
        }
    }
}
