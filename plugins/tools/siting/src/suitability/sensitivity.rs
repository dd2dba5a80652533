//! How far the ranking of cells moves when one weight at a time is changed.

use geowarrant_kit::correlation;
use geowarrant_kit::prelude::*;

const MOST_CELLS: u64 = 40_000;
const TOP: f64 = 0.1;

/// Null where all cells score alike.
#[output]
pub struct Moved {
    /// Spearman's correlation of the new ranking with the result's.
    rank_correlation: Option<f64>,
    /// The share of the best tenth of the cells that stays in the best tenth.
    top_tenth_kept: Option<f64>,
}

pub fn stride(size: Size) -> u32 {
    (size.cells() as f64 / MOST_CELLS as f64).sqrt().ceil().max(1.0) as u32
}

/// `scores` has each cell's for all the criteria.
pub fn of(scores: &[f64], weights: &[f64], share: f64) -> Vec<Moved> {
    let ranked = |weights: &[f64]| {
        ranks(&Vec::from_iter(
            scores.chunks(weights.len()).map(|own| own.iter().zip(weights).map(|(score, weight)| score * weight).sum()),
        ))
    };
    let usual = ranked(weights);
    let least = |ranks: &[f64]| quantile(&mut ranks.to_vec(), 1.0 - TOP).unwrap_or(0.0);
    let bar = least(&usual);
    let top = indices_where(&usual, |rank| *rank >= bar);
    let moved = |criterion: usize| {
        let both = [1.0 - share, 1.0 + share].map(|factor| {
            let changed = ranked(&Vec::from_iter(
                weights
                    .iter()
                    .enumerate()
                    .map(|(own, weight)| if own == criterion { weight * factor } else { *weight }),
            ));
            let least = least(&changed);
            [
                correlation(&usual, &changed),
                top.iter().filter(|cell| changed[**cell as usize] >= least).count() as f64 / top.len() as f64,
            ]
        });
        let [rank_correlation, top_tenth_kept] = [0, 1].map(|figure| {
            Some((both[0][figure].min(both[1][figure]) * 1e4).round() / 1e4).filter(|own| own.is_finite())
        });
        Moved { rank_correlation, top_tenth_kept: rank_correlation.and(top_tenth_kept) }
    };
    (0..weights.len()).map(moved).collect()
}

/// Those that tie share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(values.iter().copied().zip(0..));
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut before) = (vec![0.0; values.len()], 0.0);
    for tie in order.chunk_by(|a, b| a.0 == b.0) {
        tie.iter().for_each(|(_, place): &(f64, usize)| ranks[*place] = before + tie.len() as f64 / 2.0);
        before += tie.len() as f64;
    }
    ranks
}
