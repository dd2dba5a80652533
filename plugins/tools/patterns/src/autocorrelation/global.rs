//! Moran's I, with weights that add up to 1 for each feature (Cliff and Ord 1981).

use geowarrant_kit::blocks::in_workers;
use geowarrant_kit::prelude::*;

use crate::neighbours::Neighbours;

/// So many shuffles go side by side, since each value is far from the last in memory.
const LANES: usize = 8;

#[message]
pub struct Moran {
    pub neighbours: Neighbours,
    /// From the mean.
    pub deviations: Vec<f64>,
}

impl Moran {
    pub fn squares(&self) -> f64 {
        self.deviations.iter().map(|own| own * own).sum()
    }

    fn total_weight(&self) -> f64 {
        self.neighbours.all().filter(|own| !own.is_empty()).count() as f64
    }

    pub fn value(&self) -> f64 {
        let [products] = self.products(&Vec::from_iter(self.deviations.iter().map(|own| [*own])));
        products * self.deviations.len() as f64 / self.total_weight() / self.squares()
    }

    /// Of each value and the mean of its neighbours', in several orders at once.
    fn products<const N: usize>(&self, values: &[[f64; N]]) -> [f64; N] {
        let mut products = [0.0; N];
        for (own, others) in values.iter().zip(self.neighbours.all()).filter(|(_, others)| !others.is_empty()) {
            let mut sums = [0.0; N];
            others
                .iter()
                .for_each(|other| sums.iter_mut().zip(&values[*other as usize]).for_each(|(sum, value)| *sum += value));
            let weight = 1.0 / others.len() as f64;
            (0..N).for_each(|lane| products[lane] += own[lane] * sums[lane] * weight);
        }
        products
    }

    /// Where the values are normal.
    pub fn variance(&self) -> f64 {
        let (n, s0, weight) = (self.deviations.len() as f64, self.total_weight(), |own: usize| {
            1.0 / self.neighbours.of(own).len() as f64
        });
        let (mut s1, mut margins) = (0.0, Vec::from_iter(self.neighbours.all().map(|own| f64::from(!own.is_empty()))));
        for (own, others) in self.neighbours.all().enumerate() {
            for other in others.iter().map(|other| *other as usize) {
                let back =
                    if self.neighbours.of(other).binary_search(&(own as u32)).is_ok() { weight(other) } else { 0.0 };
                s1 += weight(own) * (weight(own) + back);
                margins[other] += weight(own);
            }
        }
        let s2: f64 = margins.iter().map(|margin| margin * margin).sum();
        (n * n * s1 - n * s2 + 3.0 * s0 * s0) / ((n * n - 1.0) * s0 * s0) - (n - 1.0).powi(-2)
    }

    pub fn p(&self, permutations: u32, seed: u64) -> Result<f64> {
        let [own] = self.products(&Vec::from_iter(self.deviations.iter().map(|own| [*own])));
        let mut seeds = fastrand::Rng::with_seed(seed);
        let shuffled = in_workers(self, (0..permutations.div_ceil(LANES as u32)).map(|_| seeds.u64(..)))?;
        let (all, slack) = (&shuffled.as_flattened()[..permutations as usize], 1e-10 * self.squares());
        let tails = [
            all.iter().filter(|other| **other >= own - slack).count(),
            all.iter().filter(|other| **other <= own + slack).count(),
        ];
        Ok((tails[0].min(tails[1]) + 1) as f64 / f64::from(permutations + 1))
    }
}

impl Kernel for Moran {
    /// A seed.
    type Task = u64;
    type Summary = [f64; LANES];

    fn work(&self, _: &mut Block, seed: u64) -> Result<[f64; LANES]> {
        let (mut random, mut orders) = (fastrand::Rng::with_seed(seed), vec![self.deviations.clone(); LANES]);
        orders.iter_mut().for_each(|order| random.shuffle(order));
        Ok(self.products(&Vec::from_iter(
            (0..self.deviations.len()).map(|own| std::array::from_fn(|lane| orders[lane][own])),
        )))
    }
}
