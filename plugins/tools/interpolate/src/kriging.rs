//! Ordinary kriging (Cressie 1993, section 3.2), through the Cholesky factor of the points' covariances.
//!
//! With C = LLᵀ, everything is a product of L⁻¹ times the values, times ones, and times a place's covariances.

use geowarrant_kit::blocks::lanes::fold_pairs;
use geowarrant_kit::space::{Position, squared};

use crate::samples::Sample;
use crate::variogram::Variogram;

/// As a share of the sill. It keeps a Gaussian model without a nugget solvable.
const JITTER: f64 = 1e-10;

#[derive(Default)]
pub struct System {
    positions: Vec<Position>,
    /// L, row by row up to the diagonal, where it has the reciprocal.
    factor: Vec<f64>,
    /// L⁻¹ times ones, and times the values less their mean.
    ones: Vec<f64>,
    residuals: Vec<f64>,
    /// C⁻¹ times the values less their mean.
    weights: Vec<f64>,
    /// The generalised least-squares one, and one over its variance.
    mean: f64,
    precision: f64,
    work: Vec<f64>,
}

#[inline]
fn dot(one: &[f64], other: &[f64]) -> f64 {
    let count = one.len().min(other.len());
    fold_pairs(&one[..count], &other[..count], 0.0, |sum, a, b| sum + a * b).sum()
}

fn row(factor: &[f64], number: usize) -> &[f64] {
    &factor[number * (number + 1) / 2..][..=number]
}

/// Multiplies by L⁻¹.
#[inline]
fn forward(factor: &[f64], values: &mut [f64]) {
    for number in 0..values.len() {
        let own = row(factor, number);
        values[number] = (values[number] - dot(&own[..number], values)) * own[number];
    }
}

impl System {
    /// The rows of the points with which the last ones began are kept, so a change of the last few is cheap.
    pub fn set(&mut self, variogram: &Variogram, samples: impl Iterator<Item = Sample> + Clone) {
        let kept = self.positions.iter().zip(samples.clone()).take_while(|(old, new)| **old == new.position).count();
        self.positions.truncate(kept);
        self.factor.truncate(kept * (kept + 1) / 2);
        self.ones.truncate(kept);
        for sample in samples.clone().skip(kept) {
            self.covariances(variogram, sample.position);
            forward(&self.factor, &mut self.work);
            let diagonal = (1.0 + JITTER - dot(&self.work, &self.work)).max(JITTER).sqrt().recip();
            self.factor.extend(self.work.iter().chain([&diagonal]));
            self.ones.push((1.0 - dot(&self.work, &self.ones)) * diagonal);
            self.positions.push(sample.position);
        }
        self.residuals.clear();
        self.residuals.extend(samples.map(|sample| sample.value));
        forward(&self.factor, &mut self.residuals);
        self.precision = dot(&self.ones, &self.ones);
        self.mean = dot(&self.ones, &self.residuals) / self.precision;
        self.residuals.iter_mut().zip(&self.ones).for_each(|(residual, one)| *residual -= self.mean * one);
        self.weights.clear();
    }

    fn covariances(&mut self, variogram: &Variogram, position: Position) {
        self.work.clear();
        self.work.extend(self.positions.iter().map(|own| squared(*own, position)));
        variogram.covariances(&mut self.work);
    }

    /// The estimate, and its variance.
    pub fn at(&mut self, variogram: &Variogram, position: Position) -> [f64; 2] {
        self.covariances(variogram, position);
        forward(&self.factor, &mut self.work);
        let unexplained =
            1.0 - dot(&self.work, &self.work) + (1.0 - dot(&self.work, &self.ones)).powi(2) / self.precision;
        [
            self.mean + dot(&self.work, &self.residuals),
            variogram.sill * if unexplained < 0.0 { 0.0 } else { unexplained },
        ]
    }

    /// The estimate alone, which takes one pass over the points.
    pub fn estimate(&mut self, variogram: &Variogram, position: Position) -> f64 {
        if self.weights.is_empty() {
            self.weights.extend(&self.residuals);
            for number in (0..self.weights.len()).rev() {
                let (own, (before, rest)) = (row(&self.factor, number), self.weights.split_at_mut(number));
                rest[0] *= own[number];
                before.iter_mut().zip(own).for_each(|(weight, entry)| *weight -= entry * rest[0]);
            }
        }
        self.covariances(variogram, position);
        self.mean + dot(&self.work, &self.weights)
    }

    /// What the others would predict for each point, less its own value (Dubrule 1983).
    pub fn errors_left_out(&self) -> Vec<f64> {
        let error = |point: usize| {
            let mut unit = Vec::from_iter((0..self.positions.len()).map(|own| f64::from(own == point)));
            forward(&self.factor, &mut unit);
            -dot(&unit, &self.residuals) / (dot(&unit, &unit) - dot(&unit, &self.ones).powi(2) / self.precision)
        };
        (0..self.positions.len()).map(error).collect()
    }
}
