//! Histograms and exact quantiles of weighted values, gathered a block at a time in bounded memory.
//!
//! A quantile is found by narrowing: each pass over the data bins the range that it is known to lie in, until one value is left.

use crate::message;

const BINS_PER_SEARCH: u32 = 1024;
/// The share of a sum of weights by which it may be off.
const ROUNDING: f64 = 1e-11;

#[message]
#[derive(Clone, Copy)]
pub struct Bin {
    key: u64,
    /// The lowest value in it.
    pub low: f64,
    /// The highest.
    pub high: f64,
    pub weight: f64,
}

impl Bin {
    fn absorb(&mut self, other: &Self) {
        self.low = if other.low < self.low { other.low } else { self.low };
        self.high = if other.high > self.high { other.high } else { self.high };
        self.weight += other.weight;
    }
}

#[message]
#[derive(Clone)]
#[non_exhaustive]
pub enum Binning {
    /// A bin for each value.
    Exact,
    /// Each range, ends included, in this many equal steps. The ranges are in order and apart.
    Within(Vec<(f64, f64)>, u32),
}

impl Binning {
    /// Takes values, none NaN, with their weights.
    pub fn tally(&self, cells: impl Iterator<Item = (f64, f64)>) -> Bins {
        let Self::Within(ranges, steps) = self else {
            let mut bins: Vec<Bin> = Vec::new();
            for (value, weight) in cells {
                match bins.last_mut().filter(|last| last.low == value) {
                    Some(last) => last.weight += weight,
                    None => bins.push(Bin { key: sortable(value), low: value + 0.0, high: value + 0.0, weight }),
                }
            }
            return Bins::sorted(bins);
        };
        let empty = |key| Bin { key, low: f64::INFINITY, high: f64::NEG_INFINITY, weight: 0.0 };
        let mut bins: Vec<Bin> = (0..ranges.len() as u64 * u64::from(*steps)).map(empty).collect();
        for (value, weight) in cells {
            let number = ranges.partition_point(|(_, high)| *high < value);
            if let Some((low, high)) = ranges.get(number).filter(|(low, _)| *low <= value) {
                // Halved, so that the widest range does not overflow.
                let step = ((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) * f64::from(*steps)) as u32;
                let step = if value == *high { steps - 1 } else { step.min(steps - 1) };
                bins[number * *steps as usize + step as usize].absorb(&Bin { key: 0, low: value, high: value, weight });
            }
        }
        bins.retain(|bin| bin.weight > 0.0);
        Bins(bins)
    }
}

/// Bits that sort as the numbers do.
fn sortable(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if value < 0.0 { !bits } else { bits | 1 << 63 }
}

/// In order of value, without the empty ones.
#[message]
#[derive(Default)]
pub struct Bins(pub Vec<Bin>);

impl Bins {
    fn sorted(mut bins: Vec<Bin>) -> Self {
        bins.sort_by_key(|bin| bin.key);
        bins.dedup_by(|later, kept| (later.key == kept.key).then(|| kept.absorb(later)).is_some());
        Self(bins)
    }

    /// Both must come from the same binning.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        *self = Self::sorted(std::mem::take(&mut self.0));
    }
}

/// With equal weights these are NumPy's default, Hyndman and Fan's (1996) type 7. With others, a quantile is the value at
/// which that share of the weight is reached, or midway where it is reached just between two: their type 2.
pub struct Quantiles(Vec<([Search; 2], f64)>);

#[derive(Clone, Copy)]
struct Search {
    /// How much weight within the range lies before the value.
    before: f64,
    range: (f64, f64),
}

impl Quantiles {
    /// `fractions` run from 0 to 1. `total` is the sum of the weights, and `each` the weight of a value if all have the same.
    pub fn new(fractions: &[f64], total: f64, each: Option<f64>, range: (f64, f64)) -> Self {
        let searches = |fraction: &f64| {
            let range = match *fraction {
                0.0 => (range.0, range.0),
                1.0 => (range.1, range.1),
                _ => range,
            };
            let (places, share) = match each {
                Some(each) => {
                    let rank = fraction * ((total / each).round() - 1.0);
                    ([0.5, 1.5].map(|middle| (rank.floor() + middle) * each), rank.fract())
                }
                None => ([-ROUNDING, ROUNDING].map(|slack| (fraction + slack) * total), 0.5),
            };
            (places.map(|before| Search { before, range }), share)
        };
        Self(fractions.iter().map(searches).collect())
    }

    /// For the next pass; none once all are known.
    pub fn binning(&self) -> Option<Binning> {
        let searches = self.0.iter().flat_map(|(searches, _)| searches);
        let mut ranges: Vec<_> = searches.map(|search| search.range).filter(|(low, high)| low < high).collect();
        ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranges.dedup();
        (!ranges.is_empty()).then_some(Binning::Within(ranges, BINS_PER_SEARCH))
    }

    /// Takes all the data under the last binning, or under an exact one.
    pub fn narrow(&mut self, bins: &Bins) {
        for search in
            self.0.iter_mut().flat_map(|(searches, _)| searches).filter(|search| search.range.0 < search.range.1)
        {
            let (low, high) = search.range;
            let within =
                &bins.0[bins.0.partition_point(|bin| bin.high < low)..bins.0.partition_point(|bin| bin.low <= high)];
            // Where the data has changed under the call, there may be none.
            search.range = (low, low);
            for (number, bin) in within.iter().enumerate() {
                if search.before < bin.weight || number + 1 == within.len() {
                    search.range = (bin.low, bin.high);
                    break;
                }
                search.before -= bin.weight;
            }
        }
    }

    pub fn values(&self) -> Vec<f64> {
        self.0.iter().map(|([lower, upper], share)| lower.range.0 + (upper.range.0 - lower.range.0) * share).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantiles(cells: &[(f64, f64)], fractions: &[f64]) -> Vec<f64> {
        let range =
            cells.iter().fold((f64::MAX, f64::MIN), |(low, high), (value, _)| (low.min(*value), high.max(*value)));
        let total = cells.iter().map(|(_, weight)| weight).sum();
        let each = Some(cells[0].1).filter(|first| cells.iter().all(|(_, weight)| weight == first));
        let [mut narrowed, mut direct] = [(); 2].map(|()| Quantiles::new(fractions, total, each, range));
        while let Some(binning) = narrowed.binning() {
            let mut bins = Bins::default();
            cells.chunks(7).for_each(|chunk| bins.merge(binning.tally(chunk.iter().copied())));
            narrowed.narrow(&bins);
        }
        direct.narrow(&Binning::Exact.tally(cells.iter().copied()));
        assert_eq!(narrowed.values(), direct.values());
        direct.values()
    }

    #[test]
    fn equal_weights_of_any_size_interpolate_between_ranks() {
        for weight in [1.0, 0.125, 64.0] {
            let cells: Vec<_> = (1..=9).map(|value| (f64::from(value), weight)).collect();
            assert_eq!(quantiles(&cells, &[0.0, 0.0625, 0.5, 0.9375, 1.0]), [1.0, 1.5, 5.0, 8.5, 9.0]);
        }
    }

    #[test]
    fn unequal_weights_give_a_value_that_is_there() {
        assert_eq!(quantiles(&[(10.5, 0.91), (1000.5, 0.09)], &[0.5, 0.9, 0.95]), [10.5, 10.5, 1000.5]);
        assert_eq!(quantiles(&[(1.0, 0.1), (2.0, 0.2), (4.0, 0.3)], &[0.5]), [3.0]);
    }

    #[test]
    fn slivers_hardly_count_and_wild_values_do_no_harm() {
        assert!((quantiles(&[(1.0, 1e-6), (5.0, 1.0), (900.0, 1e-6)], &[0.5])[0] - 5.0).abs() < 1e-2);
        let cells: Vec<_> = (0..99)
            .map(|step| 1.0 + f64::from(step) * 1e-9)
            .chain([f64::MIN, f64::MAX])
            .map(|value| (value, 1.0))
            .collect();
        assert_eq!(quantiles(&cells, &[0.5]), [1.0 + 49.0 * 1e-9]);
    }
}
