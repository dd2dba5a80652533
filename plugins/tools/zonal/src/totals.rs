//! Sums over weighted cells, which add up across blocks.

use geowarrant_kit::blocks::lanes::{fold, fold_pairs};
use geowarrant_kit::{Moments, message};

use crate::taken::Taken;

#[message]
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Shares of cells, with data or without.
    pub selected: f64,
    /// Those with data.
    pub count: f64,
    pub area: f64,
    /// In m², where cells are weighed by area.
    pub area_without_data: f64,
    pub sum: f64,
    pub moments: Moments,
    /// The least and the most that a cell has, short of none.
    weights: Option<(f64, f64)>,

    /// Of the cells with any weight.
    pub range: Option<(f64, f64)>,
    /// East and north, for values that are bearings.
    pub heading: [f64; 2],
}

impl Totals {
    pub fn of(cells: &Taken, with_heading: bool) -> Self {
        let (values, weights) = (cells.values(), cells.weights());
        let total = |numbers: &[f64]| fold(numbers, 0.0, |sum, number| sum + number).sum::<f64>();
        let count = total(cells.shares());
        let mut all = Self {
            selected: count + cells.without_data(),
            count,
            area: total(cells.areas()),
            area_without_data: cells.area_without_data,
            sum: fold_pairs(values, cells.amounts(), 0.0, |sum, value, amount| sum + amount * value).sum(),
            moments: Moments::weighted(values, weights),
            ..Self::default()
        };
        if all.moments.weight > 0.0 {
            (all.range, all.weights) = (Some(range(values, weights)), Some(range(weights, weights)));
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

    pub fn merge(&mut self, other: &Self) {
        self.moments.merge(&other.moments);
        self.range = self.range.into_iter().chain(other.range).reduce(widened);
        self.weights = self.weights.into_iter().chain(other.weights).reduce(widened);
        self.selected += other.selected;
        self.count += other.count;
        self.area += other.area;
        self.area_without_data += other.area_without_data;
        self.sum += other.sum;

        self.heading = [0, 1].map(|axis| self.heading[axis] + other.heading[axis]);
    }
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
