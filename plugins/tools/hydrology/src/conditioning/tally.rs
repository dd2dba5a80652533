//! What conditioning changed, gathered cell by cell and part by part.

use geowarrant_kit::message;

#[message]
#[derive(Clone, Copy, Default)]
pub struct Side {
    pub count: u64,
    /// In metres, with the first cell that changed by so much.
    pub most: f64,
    pub most_at: usize,
    /// In m³.
    pub volume: f64,
}

#[message]
#[derive(Clone, Copy)]
pub struct Tally {
    pub valid: u64,
    /// In metres.
    pub total: f64,
    /// Of the heights beforehand.
    pub range: [f64; 2],
    /// Raised, and lowered.
    pub sides: [Side; 2],
}

impl Default for Tally {
    fn default() -> Self {
        Self { valid: 0, total: 0.0, range: [f64::INFINITY, f64::NEG_INFINITY], sides: Default::default() }
    }
}

impl Tally {
    /// Cells come in their order. `metres` is the heights' unit.
    #[inline]
    pub fn add(&mut self, cell: usize, [old, new]: [f64; 2], area: f64, metres: f64) {
        let ([low, high], amount) = (self.range, (new - old).abs() * metres);
        self.valid += u64::from(!old.is_nan());
        self.range = [if old < low { old } else { low }, if old > high { old } else { high }];
        if amount > 0.0 {
            let side = &mut self.sides[usize::from(new < old)];
            (side.count, side.volume, self.total) = (side.count + 1, side.volume + amount * area, self.total + amount);
            if amount > side.most {
                (side.most, side.most_at) = (amount, cell);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        (self.valid, self.total) = (self.valid + other.valid, self.total + other.total);
        self.range = [self.range[0].min(other.range[0]), self.range[1].max(other.range[1])];
        for (own, other) in self.sides.iter_mut().zip(other.sides) {
            let most = if (other.most, own.most_at) > (own.most, other.most_at) { other } else { *own };
            *own = Side { count: own.count + other.count, volume: own.volume + other.volume, ..most };
        }
    }
}
