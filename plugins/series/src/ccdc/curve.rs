//! A trend and up to three yearly cycles for each band, by the lasso on standardised terms (Friedman, Hastie and Tibshirani 2010).

use super::{Bands, Ccdc, FULL_FIT, MOST_BANDS, Observation};
use crate::least_squares::{Gram, TERMS, Terms, add_scaled, dot};

const MOST_SWEEPS: usize = 200;
/// The descent ends when no coefficient moves by more than this share of the penalty.
const SETTLED: f64 = 0.01;

pub(super) struct Curve {
    coefficients: [Terms; MOST_BANDS],
    /// Each band's RMSE.
    pub errors: Bands,
    /// For each observation: its time of year, and its squared residuals.
    residuals: Vec<(f64, Bands)>,
}

/// What is kept of a stretch that grows, so that each fit goes on from the last.
pub(super) struct Fitter {
    count: usize,
    /// The first term is 1, so the first row has the sums of the terms.
    products: Gram<TERMS>,
    /// For each band, of its values times each term.
    sums: [Terms; MOST_BANDS],
    coefficients: [Terms; MOST_BANDS],
}

impl Fitter {
    pub const NEW: Self = Self {
        count: 0,
        products: Gram::EMPTY,
        sums: [[0.0; TERMS]; MOST_BANDS],
        coefficients: [[0.0; TERMS]; MOST_BANDS],
    };

    /// `seen` begins with what the last fit had, and `size` is no less than it was.
    pub fn fit(&mut self, seen: &[Observation], size: usize, settings: &Ccdc) -> Curve {
        for own in &seen[std::mem::replace(&mut self.count, seen.len())..] {
            self.products.add(own.terms, 1.0);
            (0..settings.bands).for_each(|band| add_scaled(&mut self.sums[band], own.terms, own.values[band]));
        }
        let share = (seen.len() as f64).recip();
        let means = self.products.0[0].map(|sum| sum * share);
        let covariances =
            |sums: &Terms| -> Terms { std::array::from_fn(|term| (sums[term] - sums[0] * means[term]) * share) };
        let (gram, mut left) =
            (Gram(self.products.0.each_ref().map(covariances)), self.sums.each_ref().map(covariances));
        let coefficients = &mut self.coefficients[..settings.bands];
        for (own, left) in coefficients.iter().zip(&mut left) {
            (1..size).for_each(|term| add_scaled(left, &gram.0[term], -own[term]));
        }
        descend(&gram, &mut left, size, settings.penalty, coefficients);
        coefficients.iter_mut().zip(&self.sums).for_each(|(own, sums)| own[0] += sums[0] * share - dot(own, &means));
        Curve::judged(self.coefficients, seen, size, settings)
    }
}

impl Curve {
    pub fn fit(seen: &[Observation], size: usize, settings: &Ccdc) -> Self {
        { Fitter::NEW }.fit(seen, size, settings)
    }

    fn judged(coefficients: [Terms; MOST_BANDS], seen: &[Observation], size: usize, settings: &Ccdc) -> Self {
        let mut curve = Self { coefficients, errors: Bands::default(), residuals: Vec::with_capacity(seen.len()) };
        for own in seen {
            let mut squares = Bands::default();
            (0..settings.bands)
                .for_each(|band| squares[band] = (own.values[band] - curve.predict(band, own.terms)).powi(2));
            add_scaled(&mut curve.errors, &squares, 1.0);
            curve.residuals.push((own.time.fract(), squares));
        }
        curve.errors = curve.errors.map(|squares| (squares / (seen.len() - size) as f64).sqrt());
        curve
    }

    #[inline]
    pub fn predict(&self, band: usize, terms: &Terms) -> f64 {
        dot(&self.coefficients[band], terms)
    }

    pub fn trend(&self, band: usize) -> f64 {
        self.coefficients[band][1]
    }

    /// From the observations that are nearest in the time of year, since some seasons vary more than others.
    pub fn errors_in_season(&self, time: f64, bands: usize) -> Bands {
        let (phase, mut squares) = (time.fract(), Bands::default());
        // The distance in the high bits, and the place in the low ones.
        let key = |(place, (own, _)): (usize, &(f64, Bands))| {
            (((0.5 - ((own - phase).abs() - 0.5).abs()) as f32).to_bits() as u64) << 32 | place as u64
        };
        let mut keys = Vec::from_iter(self.residuals.iter().enumerate().map(key));
        let count = FULL_FIT.min(keys.len());
        keys.select_nth_unstable(count - 1);
        keys[..count].iter().for_each(|key| add_scaled(&mut squares, &self.residuals[*key as u32 as usize].1, 1.0));
        squares[..bands].iter_mut().for_each(|own| *own = (*own / (count - TERMS) as f64).sqrt());
        squares
    }
}

/// Coordinate descent. `left` has each term's covariance with what each band's model leaves unexplained.
/// The bands take turns, since each step of one must wait for its last.
fn descend(covariances: &Gram<TERMS>, left: &mut [Terms], size: usize, penalty: f64, coefficients: &mut [Terms]) {
    let deviations: Terms = std::array::from_fn(|term| covariances.0[term][term].sqrt());
    for _ in 0..MOST_SWEEPS {
        let mut moved = Bands::default();
        for term in (1..TERMS).filter(|term| *term < size && deviations[*term] > 1e-6) {
            let (row, deviation) = (covariances.0[term], deviations[term]);
            let (toll, scale) = (penalty * deviation, row[term].recip());
            for ((own, left), moved) in coefficients.iter_mut().zip(&mut *left).zip(&mut moved) {
                let pull = left[term] + row[term] * own[term];
                // Half of a number and its size is the number or 0, without a branch.
                let beyond = pull.abs() - toll;
                let shrunk = (0.5 * scale * (beyond + beyond.abs())).copysign(pull);
                add_scaled(left, &row, own[term] - shrunk);
                *moved += (shrunk - own[term]).abs() * deviation;
                own[term] = shrunk;
            }
        }
        if moved.iter().all(|moved| *moved <= SETTLED * penalty) {
            break;
        }
    }
}
