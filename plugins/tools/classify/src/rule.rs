//! Which class a value belongs to.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

const MAX_RANGES: usize = 2000;

#[message]
#[derive(Clone)]
pub enum Rule {
    Breaks(Vec<f64>),
    /// Ranges with both their ends, in order and apart; and the code of all else.
    Remap(Vec<(f64, f64, u16)>, Option<u16>),
}

impl Rule {
    pub fn remap(codes: &BTreeMap<String, u16>) -> Result<Self> {
        if !(1..=MAX_RANGES).contains(&codes.len()) || codes.values().any(|code| *code == u16::MAX) {
            bail_argument!("remap takes from 1 to {MAX_RANGES} entries, with codes from 0 to 65534.");
        }
        let range = |(key, code): (&String, &u16)| {
            let (low, high) = key.split_once("..").unwrap_or((key, key));
            let end =
                |text: &str, open: f64| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
            let ends =
                end(low, f64::MIN).zip(end(high, f64::MAX)).filter(|(low, high)| low <= high && !key.trim().is_empty());
            ends.map(|(low, high)| (low, high, *code)).ok_or_else(|| {
                err_argument!("The remap key {:?} is not a value, a range such as 21..24, or *.", report::clip(key, 40))
            })
        };
        let mut ranges = codes.iter().filter(|(key, _)| *key != "*").map(range).collect::<Result<Vec<_>>>()?;
        ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
        match ranges.windows(2).find(|pair| pair[0].1 >= pair[1].0) {
            Some(pair) => Err(err_argument!(
                "Two keys of remap both hold {}, since a range includes its ends. Part them, or use the method breaks.",
                pair[1].0
            )),
            None => Ok(Self::Remap(ranges, codes.get("*").copied())),
        }
    }

    /// In order.
    pub fn codes(&self) -> Vec<u16> {
        let mut codes: Vec<u16> = match self {
            Self::Breaks(breaks) => (1..=breaks.len() as u16 + 1).collect(),
            Self::Remap(ranges, rest) => ranges.iter().map(|range| range.2).chain(*rest).collect(),
        };
        codes.sort_unstable();
        codes.dedup();
        codes
    }

    pub fn ranges(&self) -> Option<Vec<[f64; 2]>> {
        let Self::Remap(ranges, _) = self else { return None };
        Some(ranges.iter().map(|range| [range.0.max(f64::MIN), range.1.min(f64::MAX)]).collect())
    }

    /// For a band of float32, in which the cell that reads as 0.3 must lie on the break 0.3.
    pub fn as_stored(&self, is_single: bool) -> Self {
        let stored = |value: f64| if is_single { f64::from(value as f32) } else { value };
        match self {
            Self::Breaks(breaks) => Self::Breaks(breaks.iter().copied().map(stored).collect()),
            Self::Remap(ranges, rest) => Self::Remap(
                ranges.iter().map(|(low, high, code)| (stored(*low), stored(*high), *code)).collect(),
                *rest,
            ),
        }
    }

    fn class_of(&self, value: f64) -> Option<u16> {
        match self {
            Self::Breaks(breaks) => Some(breaks.partition_point(|limit| *limit <= value) as u16 + 1),
            Self::Remap(ranges, rest) => ranges
                .get(ranges.partition_point(|range| range.1 < value))
                .filter(|range| range.0 <= value)
                .map(|range| range.2)
                .or(*rest),
        }
    }
}

impl Kernel for Rule {
    type Task = ();
    /// How many cells have a value and no class.
    type Summary = u64;

    fn work(&self, block: &mut Block, (): ()) -> Result<u64> {
        let mut unmatched = 0;
        let class = |value: &f64| {
            let class = (!value.is_nan()).then(|| self.class_of(*value));
            unmatched += u64::from(class == Some(None));
            class.flatten().map_or(f64::NAN, f64::from)
        };
        block.outputs[0].extend(block.inputs[0].iter().map(class));
        Ok(unmatched)
    }
}
