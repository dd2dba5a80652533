//! Sums over weighted cells, which add up across blocks.

use geowarrant_sdk::message;

/// A cell that has data.
#[derive(Clone, Copy)]
pub struct Taken {
    pub value: f64,
    /// How much of it the zone takes.
    pub share: f64,
    /// That times its own weight, which a sum is taken with.
    pub amount: f64,
    /// That, perhaps times its area, which all else is taken with.
    pub weight: f64,
    /// Of the share, in m².
    pub area: f64,
}

#[message]
#[derive(Clone, Copy, Default)]
pub struct Moments {
    /// Shares of cells, with data or without.
    pub selected: f64,
    /// Those with data.
    pub count: f64,
    pub area: f64,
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
    pub fn of(cells: &[Taken], selected: f64, with_heading: bool) -> Self {
        let mut all = Self { selected, ..Self::default() };
        // Distances from a value among them lose no digits, and give equal values their exact mean.
        let (origin, mut offsets) = (cells.first().map_or(0.0, |cell| cell.value), 0.0);
        let [mut range, mut weights] = [(f64::INFINITY, f64::NEG_INFINITY); 2];
        for Taken { value, share, amount, weight, area } in cells.iter().copied() {
            (all.count, all.area, all.sum) = (all.count + share, all.area + area, all.sum + amount * value);
            all.weight += weight;
            offsets += weight * (value - origin);
            if weight > 0.0 {
                (range, weights) = (widened(range, (value, value)), widened(weights, (weight, weight)));
            }
        }
        if all.weight > 0.0 {
            (all.mean, all.range, all.weights) = (origin + offsets / all.weight, Some(range), Some(weights));
            all.squares = cells.iter().map(|cell| cell.weight * (cell.value - all.mean).powi(2)).sum();
        }
        for cell in cells.iter().filter(|_| with_heading) {
            let (east, north) = cell.value.to_radians().sin_cos();
            all.heading = [all.heading[0] + cell.weight * east, all.heading[1] + cell.weight * north];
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
        self.sum += other.sum;
        self.weight += other.weight;
        self.heading = [0, 1].map(|axis| self.heading[axis] + other.heading[axis]);
    }
}

#[inline]
fn widened(range: (f64, f64), by: (f64, f64)) -> (f64, f64) {
    (if by.0 < range.0 { by.0 } else { range.0 }, if by.1 > range.1 { by.1 } else { range.1 })
}
