//! The exact value at given ranks, by radix selection over several passes.
//!
//! The first pass counts values by the first 16 bits of their keys. Each later pass looks only inside the buckets that hold
//! a wanted rank, and settles 16 more bits, or collects the bucket if it is small. Integers of up to 16 bits need one pass,
//! float32 one or two, and wider types at most four.

use std::collections::BTreeMap;

use crate::cell::Cell;
use crate::tails::Tails;

const DIGIT_BITS: u32 = 16;
const DIGITS: usize = 1 << DIGIT_BITS;

pub struct Ranks {
    /// Set for an integer type whose every value has a bucket of its own.
    lowest_integer: Option<f64>,
    key_bits: u32,
    value_of: fn(u64) -> f64,
    first_counts: Vec<u64>,
    tails: Option<Tails>,
    /// Those being searched in this pass, in order.
    searching: Vec<Bucket>,
    waiting: Vec<Bucket>,
    /// For each first digit, whether a searched bucket starts with it.
    is_searched: Vec<bool>,
    found: BTreeMap<u64, f64>,
}

/// The values whose keys start with the first `bits` bits of `prefix`.
struct Bucket {
    prefix: u64,
    bits: u32,
    /// How many values sort before the bucket.
    below: u64,
    count: u64,
    ranks: Vec<u64>,
    /// The keys themselves if there are few, or else a count for each next digit.
    seen: Vec<u64>,
}

impl Bucket {
    fn collects(&self) -> bool {
        self.count <= DIGITS as u64
    }
}

impl Ranks {
    /// `tails` is only for float32.
    pub fn new(integer_range: Option<(f64, f64)>, tails: Option<Tails>) -> Self {
        Self {
            lowest_integer: integer_range.filter(|(low, high)| high - low < DIGITS as f64).map(|(low, _)| low),
            key_bits: 0,
            value_of: |_| f64::NAN,
            first_counts: vec![0; DIGITS],
            tails,
            searching: Vec::new(),
            waiting: Vec::new(),
            is_searched: Vec::new(),
            found: BTreeMap::new(),
        }
    }

    /// The first pass.
    pub fn count<T: Cell>(&mut self, values: &[T]) {
        (self.key_bits, self.value_of) = (T::KEY_BITS, |key| T::from_key(key).into());
        let counts = &mut self.first_counts[..DIGITS];
        match (self.lowest_integer, &mut self.tails) {
            (Some(lowest), _) => {
                values.iter().for_each(|value| counts[usize::from(((*value).into() - lowest) as i32 as u16)] += 1)
            }
            (None, None) => values.iter().for_each(|value| counts[first_digit(value.key())] += 1),
            (None, Some(tails)) => {
                if !tails.count(values, counts) {
                    tails.complete(counts);
                    self.tails = None;
                }
            }
        }
    }

    /// Ends the first pass. Ranks count from 0.
    pub fn want(&mut self, mut ranks: Vec<u64>) {
        ranks.sort_unstable();
        ranks.dedup();
        let mut seen = std::mem::take(&mut self.first_counts);
        self.tails.iter().for_each(|tails| tails.complete(&mut seen));
        self.divide(Bucket { prefix: 0, bits: 0, below: 0, count: u64::MAX, ranks, seen });
        let Some(tails) = self.tails.take() else { return };
        for bucket in std::mem::take(&mut self.waiting) {
            match tails.counts(first_digit(bucket.prefix)) {
                Some(seen) => self.divide(Bucket { seen, ..bucket }),
                None => self.waiting.push(bucket),
            }
        }
    }

    /// Whether another pass is needed. It takes half a MiB for each of at most `buckets` buckets.
    pub fn begin_pass(&mut self, buckets: usize) -> bool {
        self.searching = self.waiting.split_off(self.waiting.len().saturating_sub(buckets));
        self.searching.sort_by_key(|bucket| bucket.prefix);
        self.is_searched = vec![false; DIGITS];
        for bucket in &mut self.searching {
            self.is_searched[first_digit(bucket.prefix)] = true;
            bucket.seen = if bucket.collects() { Vec::with_capacity(bucket.count as usize) } else { vec![0; DIGITS] };
        }
        !self.searching.is_empty()
    }

    /// Whether values from `low` to `high` can fall in a bucket that is being searched.
    pub fn searches_within(&self, low: f64, high: f64) -> bool {
        // An end of the outermost buckets is NaN, which excludes nothing.
        let misses = |bucket: &Bucket| {
            high < (self.value_of)(bucket.prefix) || low > (self.value_of)(bucket.prefix | u64::MAX >> bucket.bits)
        };
        !self.searching.iter().all(misses)
    }

    pub fn search<T: Cell>(&mut self, values: &[T]) {
        let mut keys = [0; 512];
        for chunk in values.chunks(keys.len()) {
            // Few values are wanted, and a branch on each would mispredict.
            let (is_searched, mut wanted) = (&self.is_searched[..DIGITS], 0);
            for key in chunk.iter().map(|value| value.key()) {
                keys[wanted % 512] = key;
                wanted += usize::from(is_searched[first_digit(key)]);
            }
            self.sort_into_buckets(&keys[..wanted]);
        }
    }

    fn sort_into_buckets(&mut self, keys: &[u64]) {
        for key in keys.iter().copied() {
            let after = self.searching.partition_point(|bucket| bucket.prefix <= key);
            let Some(bucket) =
                self.searching[..after].last_mut().filter(|bucket| (key ^ bucket.prefix) >> (64 - bucket.bits) == 0)
            else {
                continue;
            };
            if bucket.collects() {
                bucket.seen.push(key);
            } else {
                bucket.seen[first_digit(key << bucket.bits)] += 1;
            }
        }
    }

    /// False if the values were not those of the first pass.
    #[must_use]
    pub fn end_pass(&mut self) -> bool {
        for mut bucket in std::mem::take(&mut self.searching) {
            if bucket.count != if bucket.collects() { bucket.seen.len() as u64 } else { bucket.seen.iter().sum() } {
                return false;
            }
            if bucket.collects() {
                bucket.seen.sort_unstable();
                self.found.extend(
                    bucket
                        .ranks
                        .iter()
                        .map(|rank| (*rank, (self.value_of)(bucket.seen[(rank - bucket.below) as usize]))),
                );
            } else {
                self.divide(bucket);
            }
        }
        true
    }

    pub fn value(&self, rank: u64) -> f64 {
        self.found[&rank]
    }

    /// Passes each rank on to the part of a counted bucket that holds it.
    fn divide(&mut self, bucket: Bucket) {
        let (mut below, mut ranks, bits) = (bucket.below, &bucket.ranks[..], bucket.bits + DIGIT_BITS);
        for (digit, count) in (0u64..).zip(bucket.seen) {
            let (inside, later) = ranks.split_at(ranks.partition_point(|rank| *rank < below + count));
            let prefix = bucket.prefix | digit << (64 - bits);
            let value = self
                .lowest_integer
                .map(|lowest| lowest + digit as f64)
                .or((bits == self.key_bits).then(|| (self.value_of)(prefix)));
            match value {
                Some(value) => self.found.extend(inside.iter().map(|rank| (*rank, value))),
                None if inside.is_empty() => {}
                None => {
                    self.waiting.push(Bucket { prefix, bits, below, count, ranks: inside.to_vec(), seen: Vec::new() })
                }
            }
            (below, ranks) = (below + count, later);
        }
    }
}

fn first_digit(key: u64) -> usize {
    (key >> (64 - DIGIT_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn agrees_with_sorting<T: Cell>(values: Vec<T>, integer_range: Option<(f64, f64)>) {
        check(&values, Ranks::new(integer_range, None));
        if T::KEY_BITS == 32 && integer_range.is_none() {
            // With room for every digit's table, and for only two.
            [64 << 20, 200_000].into_iter().for_each(|bytes| check(&values, Ranks::new(None, Some(Tails::new(bytes)))));
        }
    }

    fn check<T: Cell>(values: &[T], mut ranks: Ranks) {
        let wanted: Vec<u64> = (0..=6).map(|sixth| (values.len() as u64 - 1) * sixth / 6).collect();
        values.chunks(1000).for_each(|chunk| ranks.count(chunk));
        ranks.want(wanted.clone());
        while ranks.begin_pass(3) {
            for chunk in values.chunks(7) {
                let ends = |pick: fn(f64, f64) -> f64| chunk.iter().map(|value| (*value).into()).reduce(pick).unwrap();
                if ranks.searches_within(ends(f64::min), ends(f64::max)) {
                    ranks.search(chunk);
                }
            }
            assert!(ranks.end_pass());
        }
        let mut sorted: Vec<f64> = values.iter().map(|value| (*value).into()).collect();
        sorted.sort_by(f64::total_cmp);
        for rank in wanted {
            assert_eq!(ranks.value(rank), sorted[rank as usize]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_values(doubles in prop::collection::vec(-1e9..1e9f64, 1..300), integers in prop::collection::vec(any::<i16>(), 1..300)) {
            agrees_with_sorting(doubles.iter().map(|value| *value as f32).collect(), None);
            agrees_with_sorting(doubles, None);
            agrees_with_sorting(integers.into_iter().map(f32::from).collect(), Some((-32768.0, 32767.0)));
        }
    }

    #[test]
    fn buckets_too_large_to_collect() {
        let close = |index: u32| -1000.0 - f64::from(index * 7919 % 100_003) * 1e-5;
        agrees_with_sorting((0..200_000).map(close).collect(), None);
        agrees_with_sorting((0..200_000).map(|index| close(index) as f32).collect(), None);
        agrees_with_sorting(vec![0.1f64; 100_000], None);
    }
}
