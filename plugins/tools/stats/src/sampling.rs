//! A random sample of a band's values, the same on every run.

use geowarrant_kit::raster::{Size, Window};

use crate::cell::Cell;

/// A raster of up to this many cells is read whole even for a sample, which keeps its counts exact.
pub const READ_WHOLE_UP_TO: u64 = 1 << 26;
const PATCH_SIDE: u32 = 256;
const PATCHES_EACH_WAY: u32 = 32;

/// Patches spread evenly over a raster that is too large to read whole.
pub fn patches(size: Size) -> Vec<Window> {
    let starts = |length: u32| {
        let available = length.div_ceil(PATCH_SIDE);
        let count = available.min(PATCHES_EACH_WAY);
        (0..count).map(move |index| (2 * index + 1) * available / (2 * count) * PATCH_SIDE)
    };
    let patch = |column, row| Window {
        column,
        row,
        width: PATCH_SIDE.min(size.width - column),
        height: PATCH_SIDE.min(size.height - row),
    };
    starts(size.height).flat_map(|row| starts(size.width).map(move |column| patch(column, row))).collect()
}

/// Sampling without replacement in one pass (Vitter 1985, algorithm R).
pub struct Reservoir {
    pub values: Vec<f64>,
    pub offered: u64,
    capacity: usize,
    chance: fastrand::Rng,
}

impl Reservoir {
    pub fn new(capacity: usize) -> Self {
        Self { values: Vec::new(), offered: 0, capacity, chance: fastrand::Rng::with_seed(0) }
    }

    pub fn offer<T: Cell>(&mut self, values: &[T]) {
        for value in values.iter().map(|value| (*value).into()) {
            self.offered += 1;
            if self.values.len() < self.capacity {
                self.values.push(value);
            } else if let Some(slot) =
                usize::try_from(self.chance.u64(..self.offered)).ok().and_then(|index| self.values.get_mut(index))
            {
                *slot = value;
            }
        }
    }
}
