//! Count, extremes, mean and variance.

use geowarrant_kit::Moments;
use geowarrant_kit::blocks::lanes::fold;

use crate::cell::Cell;

#[derive(Clone, Copy)]
pub struct Totals {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub moments: Moments,
}

impl Totals {
    pub fn new() -> Self {
        Self { count: 0, min: f64::INFINITY, max: f64::NEG_INFINITY, moments: Moments::default() }
    }

    /// Returns the lowest and highest of these values.
    pub fn add<T: Cell>(&mut self, values: &[T]) -> Option<(f64, f64)> {
        let first = *values.first()?;
        let low =
            fold(values, first, |low, value| if value < low { value } else { low }).map(Into::into).reduce(f64::min)?;
        let high = fold(values, first, |high, value| if high < value { value } else { high })
            .map(Into::into)
            .reduce(f64::max)?;
        self.moments.merge(&Moments::of(values));
        (self.count, self.min, self.max) = (self.count + values.len() as u64, self.min.min(low), self.max.max(high));
        Some((low, high))
    }
}
