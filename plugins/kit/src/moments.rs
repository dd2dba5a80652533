//! The mean and variance of values that arrive in parts.
//!
//! Each part's squares are taken about its own mean, and parts are merged by the formula of Chan, Golub and LeVeque (1979),
//! so a small spread round a large mean is not lost to rounding.

use crate::blocks::lanes::{fold, fold_pairs};
use crate::message;

#[message]
#[derive(Clone, Copy, Default)]
pub struct Moments {
    /// The count, where values have no weights.
    pub weight: f64,
    pub mean: f64,
    /// The weighted squares of the distances from the mean.
    squares: f64,
}

impl Moments {
    #[inline]
    pub fn of<T: Copy + Into<f64>>(values: &[T]) -> Self {
        let weight = values.len() as f64;
        let mean = fold(values, 0.0, |sum, value| sum + value.into()).sum::<f64>() / weight.max(1.0);
        let squares = fold(values, 0.0, |sum, value| sum + (value.into() - mean) * (value.into() - mean)).sum();
        Self { weight, mean, squares }
    }

    #[inline]
    pub fn weighted(values: &[f64], weights: &[f64]) -> Self {
        let weight = fold(weights, 0.0, |sum, weight| sum + weight).sum::<f64>();
        let Some(origin) = values.first().filter(|_| weight > 0.0) else { return Self::default() };
        // Distances from a value among them lose no digits, and give equal values their exact mean.
        let mean = origin
            + fold_pairs(values, weights, 0.0, |sum, value, weight| sum + weight * (value - origin)).sum::<f64>()
                / weight;
        let squares =
            fold_pairs(values, weights, 0.0, |sum, value, weight| sum + weight * (value - mean).powi(2)).sum();
        Self { weight, mean, squares }
    }

    #[inline]
    pub fn add(&mut self, value: f64) {
        self.merge(&Self { weight: 1.0, mean: value, squares: 0.0 });
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if other.weight > 0.0 {
            let (step, share) = (other.mean - self.mean, other.weight / (self.weight + other.weight));
            self.squares += other.squares + step * (step * self.weight * share);
            self.mean += step * share;
            self.weight += other.weight;
        }
    }

    /// The population form.
    pub fn std(&self) -> f64 {
        (self.squares / self.weight).sqrt()
    }

    pub fn sample_std(&self) -> f64 {
        (self.squares / (self.weight - 1.0)).sqrt()
    }
}

/// Pearson's. NaN where either has no spread.
pub fn correlation(one: &[f64], other: &[f64]) -> f64 {
    let [first, second] = [one, other].map(Moments::of);
    let products = one.iter().zip(other).map(|(a, b)| (a - first.mean) * (b - second.mean)).sum::<f64>();
    products / one.len() as f64 / first.std() / second.std()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_spread_survives_a_large_mean() {
        let (values, mut moments) = (Vec::from_iter((1..=10).map(|n| 1e12 + f64::from(n))), Moments::default());
        values.chunks(3).for_each(|chunk| moments.merge(&Moments::of(chunk)));
        assert_eq!((moments.weight, moments.mean), (10.0, 1e12 + 5.5));
        assert!((moments.std() - 8.25f64.sqrt()).abs() < 1e-9);
    }

    #[test]
    fn a_weight_counts_as_repeats() {
        let (weighted, mut repeated) = (Moments::weighted(&[1.0, 5.0], &[3.0, 1.0]), Moments::default());
        [1.0, 1.0, 1.0, 5.0].into_iter().for_each(|value| repeated.add(value));
        assert_eq!((weighted.mean, weighted.std()), (2.0, 3f64.sqrt()));
        assert_eq!((repeated.mean, repeated.sample_std()), (2.0, 2.0));
    }
}
