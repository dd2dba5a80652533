//! k-means by Lloyd's method, from the best of several greedy k-means++ starts (Arthur and Vassilvitskii 2007).
//!
//! Points lie in small runs, and a run that is wholly nearest one mean is assigned at once.

use fastrand::Rng;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Position, along, chord, order_in_runs, squared};

const STARTS: usize = 10;
/// The starts are tried on so many, or on so many for each cluster.
const SAMPLE: usize = 10_000;
const SAMPLE_EACH: usize = 20;
const MOST_ROUNDS: usize = 300;
const RUN: usize = 32;
/// It ends when the means move less than this share of the points' extent.
const SETTLED: f64 = 1e-5;

struct Runs {
    points: Vec<(Position, u32)>,
    /// Each with the sum of its positions.
    balls: Vec<(Ball, Position)>,
}

/// Each point's cluster, numbered by its first point, and the sum of the squared distances to the means.
pub fn cluster(positions: &[Position], k: usize, seed: u64) -> Result<(Vec<Option<u32>>, f64)> {
    let mut points = Vec::from_iter(positions.iter().copied().zip(0..).filter(|(position, _)| !position[0].is_nan()));
    let mut random = Rng::with_seed(seed);
    random.shuffle(&mut points);
    let sample = Runs::new(points[..points.len().min(SAMPLE.max(SAMPLE_EACH * k))].to_vec());
    let mut best = (f64::INFINITY, Vec::new());
    for _ in 0..if k > 100 { 1 } else { STARTS } {
        let means = sample.settle(sample.start(k, &mut random)?);
        let inertia = sample.points.iter().map(|(position, _)| nearest(&means, 0..k, *position).1).sum();
        best = if inertia < best.0 { (inertia, means) } else { best };
    }
    let (all, mut labels, mut inertia) = (Runs::new(points), vec![None; positions.len()], 0.0);
    let means = all.settle(best.1);
    all.for_each(&means, |near, points, _| {
        for (position, place) in points {
            let (mean, square) = nearest(&means, near.iter().copied(), *position);
            (labels[*place as usize], inertia) = (Some(mean as u32), inertia + square);
        }
    });
    let (mut numbers, mut next) = (vec![None; k], 0..);
    labels
        .iter_mut()
        .for_each(|label| *label = label.and_then(|mean| *numbers[mean as usize].get_or_insert_with(|| next.next())));
    Ok((labels, inertia))
}

#[inline]
fn nearest(means: &[Position], among: impl Iterator<Item = usize>, position: Position) -> (usize, f64) {
    among
        .map(|mean| (mean, squared(means[mean], position)))
        .fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}

impl Runs {
    fn new(mut points: Vec<(Position, u32)>) -> Self {
        order_in_runs(&mut points, RUN, &|(position, _)| *position);
        let describe = |run: &[(Position, u32)]| {
            Some((
                Ball::round(run.iter().map(|own| own.0))?,
                run.iter().fold([0.0; 3], |sum, own| along(sum, own.0, 1.0)),
            ))
        };
        Self { balls: points.chunks(RUN).filter_map(describe).collect(), points }
    }

    fn start(&self, k: usize, random: &mut Rng) -> Result<Vec<Position>> {
        let mut means = vec![self.points[random.usize(..self.points.len())].0];
        let mut squares = Vec::from_iter(self.points.iter().map(|own| squared(own.0, means[0])));
        while means.len() < k {
            let mut totals = squares.clone();
            (1..totals.len()).for_each(|place| totals[place] += totals[place - 1]);
            let Some(total) = totals.last().filter(|total| **total > 0.0) else {
                bail_argument!("The features lie in only {} place(s). Pass a k of at most that.", means.len());
            };
            let drawn = (0..2 + k.ilog2())
                .map(|_| random.f64() * total)
                .map(|at| self.points[totals.partition_point(|sum| *sum <= at).min(totals.len() - 1)].0);
            let left = |mean: Position| {
                self.points.iter().zip(&squares).map(|(own, square)| square.min(squared(own.0, mean))).sum::<f64>()
            };
            let mean = drawn
                .map(|mean| (left(mean), mean))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map_or(means[0], |(_, mean)| mean);
            squares.iter_mut().zip(&self.points).for_each(|(square, own)| *square = square.min(squared(own.0, mean)));
            means.push(mean);
        }
        Ok(means)
    }

    /// Gives `visit` each run, with the means that can be nearest to its points, and its sum.
    fn for_each(&self, means: &[Position], mut visit: impl FnMut(&[usize], &[(Position, u32)], Position)) {
        let mut near = Vec::new();
        for (points, (ball, sum)) in self.points.chunks(RUN).zip(&self.balls) {
            let limit =
                (nearest(means, 0..means.len(), ball.centre).1.sqrt() + 2.0 * ball.radius).powi(2) * (1.0 + 1e-12);
            near.clear();
            near.extend((0..means.len()).filter(|mean| squared(means[*mean], ball.centre) <= limit));
            visit(&near, points, *sum);
        }
    }

    fn settle(&self, mut means: Vec<Position>) -> Vec<Position> {
        let extent = Ball::round(self.balls.iter().map(|(ball, _)| ball.centre)).map_or(0.0, |ball| ball.radius);
        for _ in 0..MOST_ROUNDS {
            let mut sums = vec![([0.0; 3], 0); means.len()];
            let mut add = |mean: usize, sum: Position, count: usize| {
                sums[mean] = (along(sums[mean].0, sum, 1.0), sums[mean].1 + count)
            };
            self.for_each(&means, |near, points, sum| match near {
                [only] => add(*only, sum, points.len()),
                _ => points
                    .iter()
                    .for_each(|(position, _)| add(nearest(&means, near.iter().copied(), *position).0, *position, 1)),
            });
            let mut furthest = 0.0f64;
            for (mean, (sum, count)) in means.iter_mut().zip(sums).filter(|(_, (_, count))| *count > 0) {
                let moved = sum.map(|own| own / count as f64);
                furthest = furthest.max(chord(std::mem::replace(mean, moved), moved));
            }
            if furthest <= SETTLED * extent {
                break;
            }
        }
        means
    }
}
