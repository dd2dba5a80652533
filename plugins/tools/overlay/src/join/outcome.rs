//! What matched once, often or never.

use geowarrant_kit::call;
use geowarrant_kit::vector::Tally;

use super::{How, VectorJoin};

#[derive(Default)]
pub struct Outcome {
    pub seen: u64,
    pub unmatched: Tally,
    pub multiple: Tally,
    /// For each of other's features, its matches so far.
    pub uses: Vec<u8>,
}

impl Outcome {
    /// Gives how many of other's features match nothing.
    pub fn warn(&self, join: &VectorJoin, matched: u64) -> u64 {
        let [unused, reused] =
            [0..=0, 2..=u8::MAX].map(|uses| self.uses.iter().filter(|count| uses.contains(count)).count() as u64);
        if matched == 0 {
            return unused;
        }
        if join.aggregates.is_none() {
            self.multiple.warn(
                "multiply_matched",
                "have several matches and a row for each, so a sum of their own fields counts them again.",
            );
        } else if !join.measures() {
            let of_other = |code, count, what| {
                (count > 0).then(|| call::warn(code, format!("{count} feature(s) of other {what}.")))
            };
            of_other("other_unmatched", unused, "match nothing, so they are in no total");
            of_other(
                "counted_twice",
                reused,
                "match several features of uri, and count whole in each. To split them, use vector_overlay with apportion",
            );
        }
        self.unmatched.warn(
            "unmatched",
            if join.how == Some(How::Inner) { "have no match, and are left out." } else { "have no match." },
        );
        unused
    }
}
