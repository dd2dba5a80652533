//! Cross-validation: each of some points is left out in turn, and predicted from the rest.

use geowarrant_kit::facts::Trial;
use geowarrant_kit::space::squared;

use crate::kriging::System;
use crate::samples::{Sample, Samples};
use crate::surface::{Estimator, weigh};
use crate::triangles::{Corner, Triangles};

const LEAST_POINTS: usize = 5;
const MOST_TRIALS: usize = 500;
/// The triangle round a point is sought among so many, and a moving window is tried with no more.
const NEAR_CORNERS: usize = 40;
const MOST_KRIGED: usize = 64;

/// One for each method that can predict enough of them.
pub fn leave_one_out(samples: &Samples, methods: &[(String, Estimator)]) -> Vec<Trial> {
    let (all, count) = (&samples.all, samples.all.len());
    if count < LEAST_POINTS {
        return Vec::new();
    }
    let (total, mut system) = (all.iter().map(|own| own.value).sum::<f64>(), System::default());
    // Where kriging uses every point, all its errors come from one system.
    let at_once = |(_, estimator): &(String, Estimator)| match estimator {
        Estimator::Kriging { neighbours, variogram } if *neighbours == count && count <= MOST_TRIALS => {
            let mut whole = System::default();
            whole.set(variogram, all.iter().copied());
            Some(whole.errors_left_out())
        }
        _ => None,
    };
    let (known, mut errors) = (Vec::from_iter(methods.iter().map(at_once)), vec![Vec::new(); methods.len()]);
    let most = methods.iter().filter_map(|(_, own)| own.neighbours()).fold(NEAR_CORNERS, usize::max).min(count - 1);
    let trials = count.min(MOST_TRIALS);
    for point in (0..trials).map(|trial| (trial as u64 * count as u64 / trials as u64) as usize) {
        let (own, others) = (all[point], nearest(all, point, most));
        let of_mean = (total - own.value) / (count - 1) as f64 - own.value;
        for (((_, estimator), known), errors) in methods.iter().zip(&known).zip(&mut errors) {
            let error = known.as_ref().map_or_else(
                || predict(*estimator, samples, own, &others, &mut system) - own.value,
                |known| known[point],
            );
            errors.extend(error.is_finite().then_some([error, of_mean]));
        }
    }
    let trial = |((method, _), errors): (&(String, Estimator), Vec<[f64; 2]>)| {
        let mean = |term: &dyn Fn(&[f64; 2]) -> f64| errors.iter().map(term).sum::<f64>() / errors.len() as f64;
        let [rmse, rmse_of_mean] = [0, 1].map(|kind| mean(&|both| both[kind].powi(2)).sqrt());
        (errors.len() >= LEAST_POINTS).then(|| Trial {
            method: method.clone(),
            rmse,
            bias: mean(&|both| both[0]),
            rmse_of_mean,
            count: errors.len(),
        })
    };
    methods.iter().zip(errors).filter_map(trial).collect()
}

/// So many of the others, the nearest first.
fn nearest(all: &[Sample], point: usize, wanted: usize) -> Vec<Sample> {
    let (position, mut found, mut limit) = (all[point].position, Vec::<(f64, usize)>::new(), f64::INFINITY);
    // Outwards from it, since the points are in order along an axis.
    for side in [&mut (point + 1..all.len()) as &mut dyn Iterator<Item = usize>, &mut (0..point).rev()] {
        for other in side {
            let square = squared(all[other].position, position);
            if (all[other].position[0] - position[0]).powi(2) > limit + 1.0 {
                break;
            }
            found.extend((square < limit).then_some((square, other)));
            if found.len() == 2 * wanted {
                limit = found.select_nth_unstable_by(wanted - 1, |a, b| a.0.total_cmp(&b.0)).1.0;
                found.truncate(wanted);
            }
        }
    }
    found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().take(wanted).map(|(_, other)| all[other]).collect()
}

fn predict(estimator: Estimator, samples: &Samples, own: Sample, others: &[Sample], system: &mut System) -> f64 {
    match estimator {
        Estimator::Idw { neighbours, power } => {
            let mut weights =
                Vec::from_iter(others.iter().take(neighbours).map(|other| squared(other.position, own.position)));
            weigh(&mut weights, power);
            weights.iter().zip(others).map(|(weight, other)| weight * other.value).sum::<f64>()
                / weights.iter().sum::<f64>()
        }
        Estimator::Linear => {
            let corners = others
                .iter()
                .take(NEAR_CORNERS)
                .map(|other| Corner(samples.plane.project(other.position), other.value));
            Triangles::new(corners).at(samples.plane.project(own.position))
        }
        Estimator::Kriging { neighbours, variogram } => {
            system.set(&variogram, others.iter().take(neighbours.min(MOST_KRIGED)).copied());
            system.estimate(&variogram, own.position)
        }
    }
}
