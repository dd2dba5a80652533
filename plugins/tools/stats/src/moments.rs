//! Count, extremes, mean and variance.
//!
//! Each tile's squares are taken about its own mean and tiles are merged by the formula of Chan, Golub and LeVeque (1979),
//! so a small spread round a large mean is not lost to rounding.

use geowarrant_sdk::blocks::lanes::fold;

use crate::cell::Cell;

#[derive(Clone, Copy)]
pub struct Moments {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    pub const EMPTY: Self = Self { count: 0, min: f64::INFINITY, max: f64::NEG_INFINITY, mean: 0.0, squares: 0.0 };

    /// Returns the lowest and highest of these values.
    pub fn add<T: Cell>(&mut self, values: &[T]) -> Option<(f64, f64)> {
        let first = *values.first()?;
        let added = values.len() as f64;
        let mean = fold(values, 0.0, |sum, value| sum + value.into()).sum::<f64>() / added;
        let squares: f64 = fold(values, 0.0, |sum, value| sum + (value.into() - mean) * (value.into() - mean)).sum();
        let lows = fold(values, first, |low, value| if value < low { value } else { low });
        let highs = fold(values, first, |high, value| if high < value { value } else { high });

        let (before, shift) = (self.count as f64, mean - self.mean);
        self.count += values.len() as u64;
        let low = lows.map(Into::into).reduce(f64::min)?;
        let high = highs.map(Into::into).reduce(f64::max)?;
        (self.min, self.max) = (self.min.min(low), self.max.max(high));
        self.mean += shift * (added / (before + added));
        self.squares += squares + shift * shift * (before * added / (before + added));
        Some((low, high))
    }

    /// The population form.
    pub fn std(&self) -> f64 {
        (self.squares / self.count as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_spread_survives_a_large_mean() {
        let values: Vec<f64> = (1..=10).map(|n| 1e12 + f64::from(n)).collect();
        let mut moments = Moments::EMPTY;
        values.chunks(3).for_each(|chunk| _ = moments.add(chunk));
        assert_eq!((moments.count, moments.min, moments.max, moments.mean), (10, 1e12 + 1.0, 1e12 + 10.0, 1e12 + 5.5));
        assert!((moments.std() - 8.25f64.sqrt()).abs() < 1e-9);
    }
}
