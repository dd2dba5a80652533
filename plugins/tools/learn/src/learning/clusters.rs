//! k-means on a sample of the cells, by smartcore, from the best of several starts.

use geowarrant_kit::Moments;
use geowarrant_kit::blocks::in_workers;
use geowarrant_kit::prelude::*;
use smartcore::cluster::kmeans::{KMeans, KMeansParameters};
use smartcore::linalg::basic::arrays::Array2;
use smartcore::linalg::basic::matrix::DenseMatrix;

use super::training::Table;

const STARTS: u64 = 6;
/// Where one band varies this many times as much as another, it alone would make the clusters.
const UNLIKE: f64 = 10.0;

#[message]
#[derive(Clone)]
pub struct Clusters {
    /// From the darkest up, in the bands' own values.
    pub centres: Vec<Vec<f64>>,
    /// What each band is multiplied by: 1, or where bands are unlike, one over its deviation.
    pub weights: Vec<f64>,
}

#[message]
struct Starting {
    /// Weighted.
    values: Vec<f64>,
    bands: usize,
    count: usize,
}

impl Kernel for Starting {
    type Task = u64;
    /// The sum of the squared distances, and the centres.
    type Summary = (f64, Vec<Vec<f64>>);

    fn work(&self, _: &mut Block, seed: u64) -> Result<Self::Summary> {
        let cells =
            DenseMatrix::from_iterator(self.values.iter().copied(), self.values.len() / self.bands, self.bands, 0);
        let found = KMeans::<f64, u32, _, Vec<u32>>::fit(
            &cells,
            KMeansParameters { k: self.count, max_iter: 300, seed: Some(seed) },
        );
        let labels = found
            .and_then(|found| found.predict(&cells))
            .map_err(|cause| err!("no_data", "k-means failed: {cause}. Ask for fewer classes."))?;
        let mut moments = vec![vec![Moments::default(); self.bands]; self.count];
        for (row, label) in self.values.chunks(self.bands).zip(labels) {
            moments[label as usize].iter_mut().zip(row).for_each(|(own, value)| own.add(*value));
        }
        moments.retain(|own| own[0].weight > 0.0);
        let squares = moments.iter().flatten().map(|own| own.weight * own.std().powi(2)).sum();
        Ok((squares, moments.into_iter().map(|own| own.iter().map(|band| band.mean).collect()).collect()))
    }
}

impl Clusters {
    pub fn find(table: &Table, count: usize, seed: u64) -> Result<Self> {
        let distinct = rustc_hash::FxHashSet::<Vec<u64>>::from_iter(
            table.rows().map(|(row, _)| row.iter().map(|value| value.to_bits()).collect()),
        );
        if distinct.len() < count {
            bail!(
                "no_data",
                "The sampled cells have only {} different value(s). Ask for no more classes than that.",
                distinct.len()
            );
        }
        let deviations =
            Vec::from_iter((0..table.bands).map(|band| Moments::of(&Vec::from_iter(table.column(band))).std()));
        let are_unlike = Span::of(deviations.iter().copied().filter(|own| *own > 0.0))
            .is_some_and(|span| span.high > UNLIKE * span.low);
        let weights =
            Vec::from_iter(deviations.into_iter().map(|own| if are_unlike && own > 0.0 { own.recip() } else { 1.0 }));
        let values = table.values.iter().zip(weights.iter().cycle()).map(|(value, weight)| value * weight).collect();
        let seeds = (0..STARTS).map(|start| seed.wrapping_mul(STARTS).wrapping_add(start));
        let found = in_workers(&Starting { values, bands: table.bands, count }, seeds)?;
        let (_, mut centres) = found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        centres.sort_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
        centres
            .iter_mut()
            .flat_map(|centre| centre.iter_mut().zip(&weights))
            .for_each(|(value, weight)| *value /= weight);
        Ok(Self { centres, weights })
    }

    /// The same for every map that is made with these clusters.
    pub fn identity(&self) -> String {
        let mix = |all: u64, value: &f64| all.wrapping_mul(1_000_003) ^ u64::from((*value as f32).to_bits());
        format!("{:016x}", self.centres.iter().flatten().fold(0, mix))
    }

    pub fn is_sound(&self, bands: usize, classes: usize) -> bool {
        self.centres.len() == classes
            && classes > 0
            && self.centres.iter().chain([&self.weights]).all(|own| own.len() == bands)
    }

    /// For each cell: its cluster's place, and how much nearer that is than the next, as a share of the way to the next.
    pub fn predict(&self, bands: &[Vec<f64>]) -> Vec<[f64; 2]> {
        const RUN: usize = 1024;
        let (cells, mut found) = (bands[0].len(), Vec::with_capacity(bands[0].len()));
        for first in (0..cells).step_by(RUN) {
            let ([mut nearest, mut next], mut winners) = ([[f64::INFINITY; RUN]; 2], [0.0; RUN]);
            for (number, centre) in self.centres.iter().enumerate() {
                let mut squares = [0.0; RUN];
                for ((band, middle), weight) in bands.iter().zip(centre).zip(&self.weights) {
                    squares
                        .iter_mut()
                        .zip(&band[first..])
                        .for_each(|(sum, value)| *sum += ((value - middle) * weight).powi(2));
                }
                for (cell, own) in squares.into_iter().enumerate() {
                    let (is_nearer, other) =
                        (own < nearest[cell], if own < nearest[cell] { nearest[cell] } else { own });
                    next[cell] = if other < next[cell] { other } else { next[cell] };
                    (nearest[cell], winners[cell]) =
                        if is_nearer { (own, number as f64) } else { (nearest[cell], winners[cell]) };
                }
            }
            found.extend(
                (0..RUN.min(cells - first)).map(|cell| [winners[cell], 1.0 - (nearest[cell] / next[cell]).sqrt()]),
            );
        }
        found
    }
}
