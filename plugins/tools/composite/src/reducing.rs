//! Reducing each cell's values over the steps.

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;

use crate::masks::{self, Hiding};
use crate::ranking;

/// Its inputs are each step's bands, and then each step's mask.
#[message]
pub struct Reducing {
    pub statistic: Statistic,
    pub bands: usize,
    /// Of each step: in years, or for a date of an extreme as YYYYMMDD.
    pub times: Vec<f64>,
    pub hiding: Vec<Hiding>,
    /// A cell with fewer values has no result.
    pub least: usize,
}

/// In the first band.
#[message]
#[derive(Default)]
pub struct Counts {
    /// Values that a mask hid.
    pub masked: u64,
    /// Cells that have some values, and too few.
    pub short: u64,
}

impl Kernel for Reducing {
    type Task = ();
    type Summary = Counts;

    fn work(&self, block: &mut Block, (): ()) -> Result<Counts> {
        let mut counts = Counts { masked: masks::hide(&self.hiding, &mut block.inputs, self.bands), short: 0 };
        let planes = &block.inputs[..self.times.len() * self.bands];
        if self.statistic == Statistic::Medoid {
            self.pick_medoids(planes, &mut block.outputs, block.window.cells() as usize);
            return Ok(counts);
        }
        let (mut values, mut times) = (Vec::new(), Vec::new());
        for (band, output) in block.outputs.iter_mut().enumerate() {
            let steps: Vec<_> = planes
                .iter()
                .skip(band)
                .step_by(self.bands)
                .zip(&self.times)
                .filter(|(plane, _)| !plane.is_empty())
                .collect();
            if let Some(fraction) = self.statistic.fraction().filter(|_| steps.len() <= ranking::MOST_STEPS) {
                let planes = Vec::from_iter(steps.iter().map(|(plane, _)| plane.as_slice()));
                ranking::quantiles(&planes, block.window.cells() as usize, fraction, |count, value| {
                    counts.short += u64::from(band == 0 && (1..self.least).contains(&count));
                    output.push(value.filter(|_| count >= self.least).unwrap_or(f64::NAN));
                });
                continue;
            }
            values.resize(steps.len(), 0.0);
            times.resize(steps.len(), 0.0);
            for cell in 0..block.window.cells() as usize {
                // Without a branch, since clouds cannot be predicted.
                let mut count = 0;
                for (plane, time) in &steps {
                    (values[count], times[count]) = (plane[cell], **time);
                    count += usize::from(!plane[cell].is_nan());
                }
                let values = &mut values[..count];
                counts.short += u64::from(band == 0 && (1..self.least).contains(&values.len()));
                let has_enough = values.len() >= self.least || (self.statistic == Statistic::Count && self.least == 1);
                output.push(if has_enough { self.reduce(values, &times[..count]) } else { f64::NAN });
            }
        }
        Ok(counts)
    }
}

/// Of observations with so many bands each: the first whose distances to all the others add up to the least (Flood 2013).
fn medoid(observations: &[f64], bands: usize) -> &[f64] {
    let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt();
    let sums = observations
        .chunks(bands)
        .map(|own| (own, observations.chunks(bands).map(|other| distance(own, other)).sum::<f64>()));
    sums.reduce(|best, next| if next.1 < best.1 * (1.0 - 1e-12) { next } else { best }).map_or(&[], |(own, _)| own)
}

impl Reducing {
    /// Only a step that has every band counts.
    fn pick_medoids(&self, planes: &[Vec<f64>], outputs: &mut [Vec<f64>], cells: usize) {
        let (steps, mut observations) =
            (Vec::from_iter(planes.chunks(self.bands).filter(|bands| !bands[0].is_empty())), Vec::new());
        for cell in 0..cells {
            observations.clear();
            let whole = steps.iter().filter(|bands| bands.iter().all(|band| !band[cell].is_nan()));
            observations.extend(whole.flat_map(|bands| bands.iter().map(|band| band[cell])));
            let picked =
                if observations.len() / self.bands >= self.least { medoid(&observations, self.bands) } else { &[] };
            outputs
                .iter_mut()
                .enumerate()
                .for_each(|(band, output)| output.push(picked.get(band).copied().unwrap_or(f64::NAN)));
        }
    }

    pub fn reduce(&self, values: &mut [f64], times: &[f64]) -> f64 {
        let count = values.len() as f64;
        let mean = |numbers: &[f64]| numbers.iter().sum::<f64>() / count;
        match self.statistic {
            Statistic::First => values[0],
            Statistic::Last => values[values.len() - 1],
            Statistic::Count => count,
            Statistic::Sum => values.iter().sum(),
            Statistic::Mean => mean(values),
            Statistic::Min => values.iter().copied().fold(values[0], f64::min),
            Statistic::Max => values.iter().copied().fold(values[0], f64::max),
            Statistic::Std => Moments::of(values).std(),
            Statistic::Medoid => medoid(values, 1)[0],
            Statistic::DateOfMin | Statistic::DateOfMax => {
                let extreme = values
                    .iter()
                    .copied()
                    .fold(values[0], if self.statistic == Statistic::DateOfMin { f64::min } else { f64::max });
                // Of dates that tie, the earliest.
                times
                    .iter()
                    .zip(&*values)
                    .filter(|(_, value)| **value == extreme)
                    .fold(f64::NAN, |first, (time, _)| time.min(first))
            }
            _ if let Some(fraction) = self.statistic.fraction() => quantile(values, fraction).unwrap_or(f64::NAN),
            Statistic::Majority => {
                values.sort_unstable_by(f64::total_cmp);
                // Of those that tie, the lowest.
                values.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map_or(f64::NAN, |run| run[0])
            }
            Statistic::CircularMean => {
                let [east, north] =
                    [f64::sin, f64::cos].map(|part| values.iter().map(|value| part(value.to_radians())).sum());
                // Storing it as float32 must not round it up to a full turn.
                Statistic::bearing(east, north, count).map_or(f64::NAN, |degrees| f64::from(degrees as f32) % 360.0)
            }
            // Ordinary least squares.
            Statistic::Trend if times.iter().any(|time| *time != times[0]) => {
                let (then, level) = (mean(times), mean(values));
                let (products, squares) =
                    times.iter().zip(&*values).fold((0.0, 0.0), |(products, squares), (time, value)| {
                        (products + (time - then) * (value - level), squares + (time - then).powi(2))
                    });
                products / squares
            }
            _ => f64::NAN,
        }
    }
}
