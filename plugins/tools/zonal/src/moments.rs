//! Sums over weighted cells, which add up across blocks.

use geowarrant_sdk::blocks::lanes::{fold, fold_pairs};
use geowarrant_sdk::message;

use crate::taken::Taken;

#[message]
#[derive(Clone, Copy, Default)]
pub struct Moments {
    /// Shares of cells, with data or without.
    pub selected: f64,
    /// Those with data.
    pub count: f64,
    pub area: f64,
    /// In m², where cells are weighed by area.
    pub area_without_data: f64,
    pub sum: f64,
    pub weight: f64,
    /// The least and the most that a cell has, short of none.
    weights: Option<(f64, f64)>,
    pub mean: f64,
    /// The weighted squares of the distances from the mean.
    pub squares: f64,
    /// Of the cells with any weight.
    pub range: Option<(f64, f64)>,
    /// East and north, for values that are bearings.
    pub heading: [f64; 2],
}

impl Moments {
    pub fn of(cells: &Taken, with_heading: bool) -> Self {
        let (values, weights) = (cells.values(), cells.weights());
        let total = |numbers: &[f64]| fold(numbers, 0.0, |sum, number| sum + number).sum::<f64>();
        let count = total(cells.shares());
        let mut all = Self {
            selected: count + cells.without_data(),
            count,
            area: total(cells.areas()),
            area_without_data: cells.area_without_data,
            sum: sum(values, cells.amounts(), |value, amount| amount * value),
            weight: total(weights),
            ..Self::default()
        };
        if all.weight > 0.0 {
            // Distances from a value among them lose no digits, and give equal values their exact mean.
            let origin = values[0];
            let mean = origin + sum(values, weights, |value, weight| weight * (value - origin)) / all.weight;
            (all.mean, all.range, all.weights) = (mean, Some(range(values, weights)), Some(range(weights, weights)));
            all.squares = sum(values, weights, |value, weight| weight * (value - mean).powi(2));
        }
        for (value, weight) in values.iter().zip(weights).take_while(|_| with_heading) {
            let (east, north) = value.to_radians().sin_cos();
            all.heading = [all.heading[0] + weight * east, all.heading[1] + weight * north];
        }
        all
    }

    /// That of a cell, if all have the same.
    pub fn equal_weight(&self) -> Option<f64> {
        self.weights.filter(|(least, most)| most - least <= least * 1e-9).map(|(least, _)| least)
    }

    /// After Chan, Golub and LeVeque (1979).
    pub fn merge(&mut self, other: &Self) {
        if other.weight > 0.0 {
            let (step, share) = (other.mean - self.mean, other.weight / (self.weight + other.weight));
            self.squares += other.squares + step * step * self.weight * share;
            self.mean += step * share;
        }
        self.range = self.range.into_iter().chain(other.range).reduce(widened);
        self.weights = self.weights.into_iter().chain(other.weights).reduce(widened);
        self.selected += other.selected;
        self.count += other.count;
        self.area += other.area;
        self.area_without_data += other.area_without_data;
        self.sum += other.sum;
        self.weight += other.weight;
        self.heading = [0, 1].map(|axis| self.heading[axis] + other.heading[axis]);
    }
}

#[inline]
fn sum(values: &[f64], weights: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    fold_pairs(values, weights, 0.0, |sum, value, weight| sum + term(value, weight)).sum()
}

/// Of the values that have any weight.
fn range(values: &[f64], weights: &[f64]) -> (f64, f64) {
    (
        extreme(values, weights, f64::INFINITY, |a, b| if b < a { b } else { a }),
        extreme(values, weights, f64::NEG_INFINITY, |a, b| if a < b { b } else { a }),
    )
}

#[inline]
fn extreme(values: &[f64], weights: &[f64], none: f64, pick: impl Fn(f64, f64) -> f64) -> f64 {
    let step = |so_far, value, weight| pick(so_far, if weight > 0.0 { value } else { none });
    fold_pairs(values, weights, none, step).fold(none, &pick)
}

fn widened(range: (f64, f64), by: (f64, f64)) -> (f64, f64) {
    (if by.0 < range.0 { by.0 } else { range.0 }, if by.1 > range.1 { by.1 } else { range.1 })
}
