//! The Mann-Kendall test with Sen's slope, over all dates or within each month (Hirsch, Slack and Smith 1982).

use std::f64::consts::SQRT_2;

use geowarrant_kit::prelude::*;
use statrs::function::erf::erfc;

use crate::Holds;

pub const PRODUCTS: [(&str, Holds); 4] =
    [("slope", Holds::Rate), ("tau", Holds::Score), ("p", Holds::Score), ("count", Holds::Count)];

#[message]
#[derive(Clone)]
pub struct MannKendall {
    /// For each slot. Only those of one season are compared.
    seasons: Vec<u8>,
    season_count: u8,
}

impl MannKendall {
    pub fn new(months: &[i64], is_seasonal: bool) -> Self {
        let count = if is_seasonal { 12 } else { 1 };
        Self { seasons: months.iter().map(|month| month.rem_euclid(count) as u8).collect(), season_count: count as u8 }
    }

    pub fn test(&self, times: &[f64], values: &[f64], known: &[usize], slopes: &mut Vec<f64>) -> [f64; 4] {
        let (mut variance, mut xs, mut ys) = (0.0, Vec::with_capacity(known.len()), Vec::with_capacity(known.len()));
        let spread = |count: usize| (count * count.saturating_sub(1)) as f64 * (2 * count + 5) as f64 / 18.0;
        slopes.clear();
        for season in 0..self.season_count {
            for slot in known.iter().filter(|slot| self.seasons[**slot] == season) {
                xs.push(times[*slot]);
                ys.push(values[*slot]);
            }
            let earlier = slopes.len();
            for (after, (x, y)) in (1..).zip(xs.iter().zip(&ys)) {
                slopes.extend(
                    xs[after..].iter().zip(&ys[after..]).map(|(later_x, later_y)| (later_y - y) / (later_x - x)),
                );
            }
            variance += spread(ys.len());
            if slopes[earlier..].iter().fold(false, |any, slope| any | (*slope == 0.0)) {
                ys.sort_unstable_by(f64::total_cmp);
                variance -= ys.chunk_by(|a, b| a == b).map(|tie| spread(tie.len())).sum::<f64>();
            }
            xs.clear();
            ys.clear();
        }
        let score =
            f64::from(slopes.iter().map(|slope| i32::from(*slope > 0.0) - i32::from(*slope < 0.0)).sum::<i32>());
        let p = if score == 0.0 { 1.0 } else { erfc((score.abs() - 1.0) / variance.sqrt() / SQRT_2) };
        let tau = score / slopes.len() as f64;
        median(slopes).map_or([f64::NAN; 4], |slope| [slope, tau, p, known.len() as f64])
    }

    /// With the slope, through the middle of the values.
    pub fn line(&self, times: &[f64], values: &[f64], known: &[usize], fit: &mut [f64]) {
        let [slope, ..] = self.test(times, values, known, &mut Vec::new());
        let start =
            median(&mut Vec::from_iter(known.iter().map(|slot| values[*slot] - slope * (times[*slot] - times[0]))));
        fit.iter_mut().zip(times).for_each(|(fit, time)| *fit = start.unwrap_or(f64::NAN) + slope * (time - times[0]));
    }
}
