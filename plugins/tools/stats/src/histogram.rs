//! Equal bins from the lowest value to the highest, each closed on the left and the last on both sides, as in NumPy.

use crate::cell::Cell;
use crate::result::Bin;

pub struct Histogram {
    edges: Vec<f64>,
    counts: Vec<u64>,
}

impl Histogram {
    pub fn new(min: f64, max: f64, bins: usize) -> Self {
        let (min, max) = if min == max { (min - 0.5, max + 0.5) } else { (min, max) };
        let width = (max - min) / bins as f64;
        Self { edges: (0..bins).map(|bin| bin as f64 * width + min).chain([max]).collect(), counts: vec![0; bins] }
    }

    pub fn add<T: Cell>(&mut self, values: &[T]) {
        let last = self.counts.len() - 1;
        let (min, per_unit) = (self.edges[0], self.counts.len() as f64 / (self.edges[last + 1] - self.edges[0]));
        for value in values.iter().map(|value| (*value).into()) {
            // Rounding can put a value on an edge one bin off.
            let guess = (((value - min) * per_unit) as usize).min(last);
            let bin = guess - usize::from(guess > 0 && value < self.edges[guess])
                + usize::from(guess < last && value >= self.edges[guess + 1]);
            self.counts[bin] += 1;
        }
    }

    pub fn bins(&self) -> Vec<Bin> {
        self.edges
            .windows(2)
            .zip(&self.counts)
            .map(|(edges, count)| Bin { min_value: edges[0], max_value: edges[1], count: *count })
            .collect()
    }
}
