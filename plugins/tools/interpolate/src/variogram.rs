//! How unlike two values are, by the distance between them.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{chord, order_in_runs};

use crate::samples::{Sample, Samples};

/// Fewer give too few pairs to fit three numbers to.
const LEAST_POINTS: usize = 8;
/// All pairs among so many are compared.
const MOST_POINTS: usize = 1024;
/// Of more, some runs of so many close neighbours add the short distances.
const RUN: usize = 64;
const LAGS: usize = 20;
const RANGES: i32 = 200;

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Spherical,
    Exponential,
    Gaussian,
}

/// A model with its numbers.
#[value]
#[derive(Clone, Copy)]
pub struct Variogram {
    /// The form of the curve, as PyKrige defines it.
    pub model: Model,
    /// The variance far from a point, with the nugget.
    pub sill: f64,
    /// Where it reaches the sill, or 95% of it.
    pub range_m: f64,
    /// The variance at no distance.
    pub nugget: f64,
}

impl Model {
    /// At a distance in ranges.
    #[inline]
    fn correlation(self, distance: f64) -> f64 {
        match self {
            Self::Spherical => {
                let within = if 1.0 < distance { 1.0 } else { distance };
                1.0 - within * (1.5 - 0.5 * within * within)
            }
            Self::Exponential => (-3.0 * distance).exp(),
            Self::Gaussian => (-(1.75 * distance).powi(2)).exp(),
        }
    }
}

impl Variogram {
    /// Turns squared distances into covariances, as shares of the sill.
    #[inline]
    pub fn covariances(&self, squares: &mut [f64]) {
        let (per_metre, partial) = (self.range_m.recip(), 1.0 - self.nugget / self.sill);
        let mut apply = |model: Model| {
            squares.iter_mut().for_each(|square| {
                *square = if *square < 1e-12 { 1.0 } else { partial * model.correlation(square.sqrt() * per_metre) }
            });
        };
        // With the model known, the loop compiles to SIMD.
        if self.model == Model::Spherical { apply(Model::Spherical) } else { apply(self.model) }
    }

    /// By least squares, with each lag weighed by its pairs over its distance, up to half the points' extent.
    pub fn fit(samples: &Samples, models: &[Model]) -> Result<Self> {
        let lags = lags(samples);
        if samples.all.len() < LEAST_POINTS || lags.len() < 3 {
            bail!("no_data", "There are too few points to fit a variogram. Give its sill and range, or use idw.");
        } else if lags.iter().all(|[_, variance, _]| *variance == 0.0) {
            bail!("no_data", "All near points have the same value, so no variogram fits. Use idw.");
        }
        let [shortest, longest] = [lags[0][0], 4.0 * samples.ball.radius];
        let ranges = (0..=RANGES).map(|step| shortest * (longest / shortest).powf(f64::from(step) / f64::from(RANGES)));
        let fits = models.iter().flat_map(|model| ranges.clone().flat_map(|range| Self::best_at(*model, range, &lags)));
        fits.min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, best)| best)
            .ok_or_else(|| err!("no_data", "No variogram fits these values. Use idw."))
    }

    /// With its misfit. Neither the nugget nor the rest of the sill may be negative.
    fn best_at(model: Model, range_m: f64, lags: &[[f64; 3]]) -> Option<(f64, Self)> {
        let terms = Vec::from_iter(lags.iter().map(|[distance, variance, pairs]| {
            [1.0 - model.correlation(distance / range_m), *variance, pairs / distance]
        }));
        let sum =
            |term: &dyn Fn(f64, f64) -> f64| terms.iter().map(|[x, y, weight]| weight * term(*x, *y)).sum::<f64>();
        let [w, x, y, xx, xy] =
            [sum(&|_, _| 1.0), sum(&|x, _| x), sum(&|_, y| y), sum(&|x, _| x * x), sum(&|x, y| x * y)];
        let free = (w * xy - x * y) / (w * xx - x * x);
        let allowed = [[(y - free * x) / w, free], [0.0, xy / xx], [y / w, 0.0]]
            .into_iter()
            .filter(|both| both.iter().all(|own| own.is_finite() && *own >= 0.0));
        let judged = allowed.map(|[nugget, partial]| {
            (sum(&|x, y| (nugget + partial * x - y).powi(2)), Self { model, sill: nugget + partial, range_m, nugget })
        });
        judged.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// Each has its mean distance, half its mean squared difference, and its count of pairs. The short ones are narrower.
fn lags(samples: &Samples) -> Vec<[f64; 3]> {
    let (mut sums, per_metre) = ([[0.0; 3]; LAGS], samples.ball.radius.recip());
    let mut add_pairs = |some: &[Sample]| {
        for (place, one) in some.iter().enumerate() {
            for other in &some[..place] {
                let distance = chord(one.position, other.position);
                if let Some([distances, halves, pairs]) =
                    sums.get_mut(((distance * per_metre).sqrt() * LAGS as f64) as usize)
                {
                    (*distances, *halves, *pairs) =
                        (*distances + distance, *halves + (one.value - other.value).powi(2) / 2.0, *pairs + 1.0);
                }
            }
        }
    };
    let stride = samples.all.len().div_ceil(MOST_POINTS);
    add_pairs(&Vec::from_iter(samples.all.iter().step_by(stride).copied()));
    if stride > 1 {
        let mut ordered = samples.all.clone();
        order_in_runs(&mut ordered, RUN, &|sample| sample.position);
        ordered.chunks(RUN).step_by(stride).for_each(add_pairs);
    }
    sums.into_iter()
        .filter(|[.., pairs]| *pairs > 0.0)
        .map(|[distances, halves, pairs]| [distances / pairs, halves / pairs, pairs])
        .collect()
}
