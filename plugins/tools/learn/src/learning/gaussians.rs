//! Maximum likelihood: each class as a normal distribution of its own, and all classes equally likely beforehand.

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;
use smartcore::linalg::basic::arrays::{Array, Array2};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linalg::traits::cholesky::CholeskyDecomposable;

use super::training::Table;

/// This share of each band's variance over all classes is added within each, so that a band may be constant in one.
const FLOOR: f64 = 1e-6;
/// So many cells stay in the processor's cache.
const RUN: usize = 512;

#[message]
#[derive(Clone)]
pub struct Gaussian {
    mean: Vec<f64>,
    /// The rows of Cholesky's factor of its covariance, up to the diagonal.
    factor: Vec<Vec<f64>>,
}

/// None for a class with too few cells.
pub fn fit(table: &Table, classes: usize) -> Vec<Option<Gaussian>> {
    let floors = Vec::from_iter(
        (0..table.bands).map(|band| FLOOR * Moments::of(&Vec::from_iter(table.column(band))).std().powi(2).max(1e-30)),
    );
    let of_class = |class: usize| {
        let rows = Vec::from_iter(table.rows().filter(|(_, target)| *target == class as f64).map(|(row, _)| row));
        let (count, bands) = (Some(rows.len()).filter(|count| *count > table.bands)? as f64, 0..table.bands);
        let mean = Vec::from_iter(bands.clone().map(|band| rows.iter().map(|row| row[band]).sum::<f64>() / count));
        let covariance = |one: usize, other: usize| {
            let sum: f64 = rows.iter().map(|row| (row[one] - mean[one]) * (row[other] - mean[other])).sum();
            sum / (count - 1.0) + if one == other { floors[one] } else { 0.0 }
        };
        let cells = bands.clone().flat_map(|one| bands.clone().map(move |other| covariance(one, other)));
        let lower = DenseMatrix::from_iterator(cells, table.bands, table.bands, 0).cholesky().ok()?.L();
        Some(Gaussian {
            factor: bands.map(|row| (0..=row).map(|column| *lower.get((row, column))).collect()).collect(),
            mean,
        })
    };
    (0..classes).map(of_class).collect()
}

impl Gaussian {
    pub fn is_sound(&self, bands: usize) -> bool {
        let is_row = |(number, row): (usize, &Vec<f64>)| row.len() == number + 1 && row[number] > 0.0;
        self.mean.len() == bands && self.factor.len() == bands && self.factor.iter().enumerate().all(is_row)
    }

    /// The logarithm of each cell's density, less a constant.
    fn score(&self, bands: &[Vec<f64>], first: usize, whitened: &mut [Vec<f64>], scores: &mut [f64]) {
        scores.fill(-(0..bands.len()).map(|band| self.factor[band][band].ln()).sum::<f64>());
        for (band, row) in self.factor.iter().enumerate() {
            let (earlier, own) = whitened.split_at_mut(band);
            let (own, mean, scale) = (&mut own[0], self.mean[band], row[band].recip());
            own.clear();
            own.extend(bands[band][first..][..scores.len()].iter().map(|value| (value - mean) * scale));
            for (other, weight) in earlier.iter().zip(row.iter().map(|weight| weight * scale)) {
                own.iter_mut().zip(other).for_each(|(own, other)| *own -= weight * other);
            }
            scores.iter_mut().zip(&*own).for_each(|(score, own)| *score -= 0.5 * own * own);
        }
    }
}

/// For each cell, its class's place and that class's probability.
pub fn predict(classes: &[Option<Gaussian>], bands: &[Vec<f64>]) -> Vec<[f64; 2]> {
    let (cells, mut whitened) = (bands[0].len(), vec![Vec::new(); bands.len()]);
    let (mut scores, mut found) = (vec![[f64::NEG_INFINITY; RUN]; classes.len()], Vec::with_capacity(cells));
    for first in (0..cells).step_by(RUN) {
        let count = RUN.min(cells - first);
        for (class, scores) in classes.iter().zip(&mut scores) {
            class.iter().for_each(|own| own.score(bands, first, &mut whitened, &mut scores[..count]));
        }
        found.extend((0..count).map(|cell| {
            let each = || scores.iter().map(|own| own[cell]);
            let (class, best) =
                each().enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best });
            // A class that is far less likely changes no percentage.
            let rivals = each().enumerate().filter(|(other, score)| *other != class && best - score < 9.0);
            [class as f64, (1.0 + rivals.map(|(_, score)| (score - best).exp()).sum::<f64>()).recip()]
        }));
    }
    found
}
