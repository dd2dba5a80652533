//! Local Moran and Gi*, tested by conditional permutation: a feature keeps its value, and its neighbours' are drawn from the rest.
//!
//! As in PySAL, one draw serves every feature. Those with equally many neighbours are in order of their sums, so one search
//! tells all whom a draw exceeds.

use geowarrant_kit::prelude::*;

use super::global::Moran;
use crate::neighbours::Neighbours;

/// Over all permutations, by default.
const MOST_DRAWS: u64 = 30_000_000;

#[value]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Correction {
    #[default]
    Fdr,
    Bonferroni,
    None,
}

pub struct Local {
    pub value: f64,
    /// On the side where it lies.
    pub p: f64,
    /// Of both sides.
    pub adjusted: f64,
    kind: &'static str,
}

impl Local {
    pub fn cluster(&self, alpha: f64) -> &'static str {
        if self.adjusted <= alpha { self.kind } else { "not significant" }
    }
}

/// So that the least p can still be significant for one feature alone.
pub fn enough_permutations(neighbours: &Neighbours) -> u32 {
    let most = neighbours.all().map(<[u32]>::len).max().unwrap_or(0) as u64;
    let is_enough =
        |count: &u32| u64::from(*count) >= 40 * neighbours.count() as u64 || u64::from(*count) * 10 * most > MOST_DRAWS;
    [999, 9_999, 99_999].into_iter().find(is_enough).unwrap_or(999_999)
}

/// None for a feature without neighbours.
pub fn test(all: &Moran, is_gi: bool, permutations: u32, seed: u64, correction: Correction) -> Vec<Option<Local>> {
    let (Moran { neighbours, deviations }, squares, n) = (all, all.squares(), all.deviations.len() as f64);
    let sums = Vec::from_iter(
        neighbours.all().map(|others| others.iter().map(|other| deviations[*other as usize]).sum::<f64>()),
    );
    let [above, below] = [1.0, -1.0].map(|sign| at_least(all, &sums, sign, permutations, seed));
    let local = |own: usize| {
        let (count, p) =
            (neighbours.of(own).len() as f64, f64::from(above[own].min(below[own]) + 1) / f64::from(permutations + 1));
        let (value, kind) = match (is_gi, deviations[own] > 0.0, above[own] < below[own]) {
            (true, _, is_high) => {
                let spread = (squares / n * (count + 1.0) * (n - count - 1.0) / (n - 1.0)).sqrt();
                let z = (sums[own] + deviations[own]) / spread;
                // Its own value may outweigh its neighbours', and the test is only of those.
                (
                    z,
                    if (z > 0.0) != is_high {
                        "not significant"
                    } else if is_high {
                        "hot"
                    } else {
                        "cold"
                    },
                )
            }
            (false, is_high, are_high) => {
                let kind =
                    [["low-low", "low-high"], ["high-low", "high-high"]][usize::from(is_high)][usize::from(are_high)];
                ((n - 1.0) * deviations[own] * sums[own] / count / squares, kind)
            }
        };
        (count > 0.0).then_some(Local { value, p, adjusted: (2.0 * p).min(1.0), kind })
    };
    let mut locals = Vec::from_iter((0..sums.len()).map(local));
    correct(Vec::from_iter(locals.iter_mut().flatten().map(|own| &mut own.adjusted)), correction);
    locals
}

/// For each feature, how many draws add up to at least its sum, with both taken times `sign`.
fn at_least(
    Moran { neighbours, deviations }: &Moran,
    sums: &[f64],
    sign: f64,
    permutations: u32,
    seed: u64,
) -> Vec<u32> {
    let (size, slack) =
        (|own: usize| neighbours.of(own).len(), 1e-10 * deviations.iter().fold(0.0, |most, own| own.abs().max(most)));
    let bar = |own: usize| sign * sums[own] - slack;
    let mut order = Vec::from_iter((0..sums.len()).map(|own| (size(own), bar(own), own)));
    order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let classes = Vec::from_iter(order.chunk_by(|a, b| a.0 == b.0));
    let bars = Vec::from_iter(classes.iter().map(|class| Vec::from_iter(class.iter().map(|own| own.1))));
    // For each class: how many draws passed just so many of its bars.
    let mut passed = Vec::from_iter(classes.iter().map(|class| vec![0u32; class.len() + 1]));
    let (mut random, mut pool, mut counts) =
        (fastrand::Rng::with_seed(seed), Vec::from_iter(0..sums.len()), vec![0u32; sums.len()]);
    let (most, mut totals) = (order[order.len() - 1].0, Vec::new());
    for _ in 0..permutations {
        totals.clear();
        totals.push(0.0);
        for place in 0..=most {
            pool.swap(place, random.usize(place..sums.len()));
            totals.push(totals[place] + sign * deviations[pool[place]]);
        }
        for ((class, bars), passed) in classes.iter().zip(&bars).zip(&mut passed) {
            passed[bars.partition_point(|bar| *bar <= totals[class[0].0])] += 1;
        }
        // A feature that drew itself takes the next value instead.
        for (_, own) in pool[..most].iter().copied().enumerate().filter(|(place, own)| *place < size(*own)) {
            let [with, without] = [totals[size(own)], totals[size(own) + 1] - sign * deviations[own]]
                .map(|total| u32::from(bar(own) <= total));
            counts[own] = counts[own].wrapping_add(without).wrapping_sub(with);
        }
    }
    for (class, passed) in classes.iter().zip(&passed) {
        let mut draws = 0;
        for ((.., own), more) in class.iter().zip(&passed[1..]).rev() {
            draws += more;
            counts[*own] = counts[*own].wrapping_add(draws);
        }
    }
    counts
}

fn correct(mut all: Vec<&mut f64>, correction: Correction) {
    let (count, mut least) = (all.len() as f64, 1.0f64);
    match correction {
        Correction::None => {}
        Correction::Bonferroni => all.into_iter().for_each(|p| *p = (*p * count).min(1.0)),
        Correction::Fdr => {
            call::cite(
                "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate. Journal of the Royal Statistical Society B 57(1).",
            );
            all.sort_unstable_by(|a, b| a.total_cmp(b));
            for (rank, p) in all.into_iter().enumerate().rev() {
                least = least.min(*p * count / (rank + 1) as f64);
                *p = least;
            }
        }
    }
}
