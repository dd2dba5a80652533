//! Matches between a batch and an index, and how many a call may find.

use std::sync::atomic::{AtomicUsize, Ordering};

use geowarrant_protocol::{Result, err};

const MAX_PAIRS: usize = 1 << 24;

/// A place in a batch, and one in an index.
pub type Pair = [u32; 2];

/// Counts the pairs that the threads of one call find.
#[derive(Default)]
pub(super) struct PairBudget(AtomicUsize);

impl PairBudget {
    pub fn spend<T>(&self, pairs: Vec<T>) -> Result<Vec<T>> {
        self.check(pairs.len())?;
        self.0.fetch_add(pairs.len(), Ordering::Relaxed);
        Ok(pairs)
    }

    /// Whether there is room for so many more.
    pub fn check(&self, count: usize) -> Result<()> {
        if self.0.load(Ordering::Relaxed) + count <= MAX_PAIRS {
            return Ok(());
        }
        let remedy = "Use a shorter distance or a stricter predicate, or work on a part of the layers";
        Err(err!("limit_exceeded", "One batch of features has more than {MAX_PAIRS} matches. {remedy}."))
    }
}
