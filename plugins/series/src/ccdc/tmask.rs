//! Clouds and shadows that a mask missed, as observations far from a robust seasonal fit (Zhu and Woodcock 2014, Tmask).

use std::f64::consts::TAU;

use geowarrant_kit::prelude::*;

use super::{Bands, Observation};
use crate::least_squares::{Gram, add_scaled, dot};

/// In usual steps between observations.
const FAR: f64 = 4.42;
/// Tukey's bisquare, in standard deviations; and the median absolute deviation of a normal variable.
const TUNING: f64 = 4.685;
const NORMAL_MAD: f64 = 0.6745;
const MOST_ROUNDS: usize = 30;

type Terms = [f64; 5];

pub(super) fn clouded(seen: &[Observation], bands: [usize; 2], floors: &Bands) -> Vec<bool> {
    let years = (seen[seen.len() - 1].time - seen[0].time).ceil().max(2.0);
    let terms = Vec::from_iter(seen.iter().map(|own| {
        let (sine, cosine) = (TAU * (own.time - seen[0].time) / years).sin_cos();
        [1.0, own.terms[2], own.terms[3], cosine, sine]
    }));
    let mut found = vec![false; seen.len()];
    for band in &bands[..1 + usize::from(bands[0] != bands[1])] {
        let residuals =
            robust_residuals(&terms, &Vec::from_iter(seen.iter().map(|own| own.values[*band])), floors[*band]);
        found
            .iter_mut()
            .zip(residuals.unwrap_or_default())
            .for_each(|(own, residual)| *own |= residual.abs() > FAR * floors[*band]);
    }
    found
}

/// By iteratively reweighted least squares. None where the dates cannot carry the fit.
fn robust_residuals(terms: &[Terms], values: &[f64], usual_step: f64) -> Option<Vec<f64>> {
    let fit = |weights: &[f64]| {
        let (mut gram, mut sums) = (Gram::EMPTY, Terms::default());
        for ((own, value), weight) in terms.iter().zip(values).zip(weights) {
            gram.add(own, *weight);
            add_scaled(&mut sums, own, value * weight);
        }
        let factor = gram.factored(5, 1e-12)?;
        let coefficients = factor.solve(sums);
        Some((Vec::from_iter(terms.iter().zip(values).map(|(own, value)| value - dot(own, &coefficients))), factor))
    };
    let (mut residuals, factor) = fit(&vec![1.0; values.len()])?;
    // An observation that pulls the fit to itself hides part of its residual.
    let stretches =
        Vec::from_iter(terms.iter().map(|own| (1.0 - dot(own, &factor.solve(*own)).min(0.9999)).sqrt().recip()));
    for _ in 0..MOST_ROUNDS {
        let sizes =
            Vec::from_iter(residuals.iter().zip(&stretches).map(|(residual, stretch)| residual.abs() * stretch));
        let mut sorted = sizes.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        // The fit itself can make a residual 0 for each of its terms.
        let reach = TUNING * (median(&mut sorted[4..])? / NORMAL_MAD).max(1e-6 * usual_step);
        let weights = Vec::from_iter(sizes.iter().map(|size| (1.0 - (size / reach).powi(2)).max(0.0).powi(2)));
        let Some((next, _)) = fit(&weights) else { break };
        let has_settled = next.iter().zip(&residuals).all(|(new, old)| (new - old).abs() < 1e-3 * usual_step);
        residuals = next;
        if has_settled {
            break;
        }
    }
    Some(residuals)
}
