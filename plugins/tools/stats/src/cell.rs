//! The two types that cells arrive in.

use geowarrant_kit::blocks::lanes;
use geowarrant_kit::raster::{Tile, Values};

pub trait Cell: Copy + Into<f64> + PartialOrd {
    /// The leading bits of a key that tell values apart.
    const KEY_BITS: u32;

    /// A number that sorts as the value does.
    fn key(self) -> u64;
    fn from_key(key: u64) -> Self;
}

impl Cell for f32 {
    const KEY_BITS: u32 = 32;

    fn key(self) -> u64 {
        let bits = self.to_bits();
        u64::from(bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)) << 32
    }

    fn from_key(key: u64) -> Self {
        let key = (key >> 32) as u32;
        Self::from_bits(if key >> 31 == 1 { key ^ 1 << 31 } else { !key })
    }
}

impl Cell for f64 {
    const KEY_BITS: u32 = 64;

    fn key(self) -> u64 {
        let bits = self.to_bits();
        bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63)
    }

    fn from_key(key: u64) -> Self {
        Self::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key })
    }
}

/// A tile's valid, finite values, and how many infinite ones it has.
pub fn usable_values(tile: Tile) -> (Values, u64) {
    let Tile { mut values, valid, .. } = tile;
    let infinite = match &mut values {
        Values::Single(values) => compact(values, valid, f32::is_finite),
        Values::Double(values) => compact(values, valid, f64::is_finite),
    };
    (values, infinite)
}

fn compact<T: Copy>(values: &mut Vec<T>, valid: Option<Vec<u8>>, is_finite: impl Fn(T) -> bool) -> u64 {
    if let Some(valid) = valid {
        // Without a branch, which a ragged mask would mispredict.
        let mut kept = 0;
        for (index, valid) in valid.into_iter().enumerate() {
            values[kept] = values[index];
            kept += usize::from(valid);
        }
        values.truncate(kept);
    }
    let before = values.len();
    if lanes::any(values, |value| !is_finite(value)) {
        values.retain(|value| is_finite(*value));
    }
    (before - values.len()) as u64
}
