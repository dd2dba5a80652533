//! A straight line and yearly cycles, by least squares.

use geowarrant_kit::prelude::*;

use crate::Holds;
use crate::least_squares::{Gram, Terms, add_scaled, dot, terms_at};

/// Below this share of a term that is its own, as from one month of each year, the cycle would be made up.
const LEAST_OWN_SHARE: f64 = 1e-3;

#[message]
#[derive(Clone)]
pub struct Harmonic {
    cycles: usize,
    /// For each slot.
    terms: Vec<Terms>,
}

impl Harmonic {
    pub fn new(times: &[f64], cycles: usize) -> Self {
        let middle = times[0].midpoint(times[times.len() - 1]);
        Self { cycles, terms: times.iter().map(|time| terms_at(*time, middle)).collect() }
    }

    pub fn products(&self) -> Vec<(String, Holds)> {
        let first = [
            ("amplitude", Holds::Difference),
            ("phase", Holds::Angle),
            ("trend", Holds::Rate),
            ("residual", Holds::Difference),
            ("mean", Holds::Value),
        ];
        let further =
            |cycle| [(format!("amplitude{cycle}"), Holds::Difference), (format!("phase{cycle}"), Holds::Angle)];
        first
            .map(|(name, holds)| (name.to_owned(), holds))
            .into_iter()
            .chain((2..=self.cycles).flat_map(further))
            .collect()
    }

    fn fit(&self, values: &[f64], known: &[usize]) -> Option<(Terms, f64)> {
        match self.cycles {
            1 => self.fit_of::<4>(values, known),
            2 => self.fit_of::<6>(values, known),
            _ => self.fit_of::<8>(values, known),
        }
    }

    /// The coefficients, and the root mean square of what is left.
    fn fit_of<const N: usize>(&self, values: &[f64], known: &[usize]) -> Option<(Terms, f64)> {
        // About the first value, so that a small residual under a large mean is kept.
        let (level, mut gram, mut sums, mut squares) = (values[known[0]], Gram::<N>::EMPTY, [0.0; N], 0.0);
        for slot in known {
            let (terms, value) = (self.terms[*slot].first_chunk()?, values[*slot] - level);
            gram.add(terms, 1.0);
            add_scaled(&mut sums, terms, value);
            squares += value * value;
        }
        // A cosine near its crest hardly varies, so each cycle's terms are judged beside what they would be over a whole year.
        let varies = |term: usize| gram.0[term][term] > LEAST_OWN_SHARE * known.len() as f64;
        let (own, mut all) =
            (gram.factored(N, LEAST_OWN_SHARE).filter(|_| (2..N).all(varies))?.solve(sums), Terms::default());
        all[..N].copy_from_slice(&own);
        all[0] += level;
        Some((all, ((squares - dot(&own, &sums)).max(0.0) / known.len() as f64).sqrt()))
    }

    pub fn describe(&self, values: &[f64], known: &[usize], found: &mut [f64]) -> Option<()> {
        let (terms, residual) = self.fit(values, known)?;
        found[2..5].copy_from_slice(&[terms[1], residual, terms[0]]);
        for ([cosine, sine], place) in terms[2..].as_chunks().0.iter().zip([0, 5, 7]).take(self.cycles) {
            // Storing it as float32 must not round it up to a full turn.
            let phase = f64::from((sine.atan2(*cosine).to_degrees() + 360.0 * f64::from(*sine < 0.0)) as f32);
            found[place..place + 2]
                .copy_from_slice(&[(cosine * cosine + sine * sine).sqrt(), if phase < 360.0 { phase } else { 0.0 }]);
        }
        Some(())
    }

    pub fn curve(&self, values: &[f64], known: &[usize], fit: &mut [f64]) {
        if let Some((own, _)) = self.fit(values, known) {
            fit.iter_mut().zip(&self.terms).for_each(|(fit, terms)| *fit = dot(terms, &own));
        }
    }
}
