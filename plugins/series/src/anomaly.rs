//! Each value less the baseline's mean for its month.

use geowarrant_kit::prelude::*;

#[message]
#[derive(Clone)]
pub struct Anomaly {
    seasons: Vec<Season>,
    pub standardizes: bool,
}

/// Slots.
#[message]
#[derive(Clone, Default)]
struct Season {
    all: Vec<usize>,
    baseline: Vec<usize>,
}

impl Season {
    /// The count, mean and standard deviation of the baseline.
    #[inline]
    fn normal(&self, values: &[f64], needs_spread: bool) -> [f64; 3] {
        let over = |term: &dyn Fn(f64) -> f64| {
            self.baseline.iter().map(|slot| values[*slot]).filter(|own| !own.is_nan()).map(term).sum::<f64>()
        };
        let (count, sum) = self.baseline.iter().map(|slot| values[*slot]).fold((0.0, 0.0), |(count, sum), own| {
            (count + f64::from(!own.is_nan()), sum + if own.is_nan() { 0.0 } else { own })
        });
        let mean = sum / count;
        [count, mean, if needs_spread { (over(&|own| (own - mean).powi(2)) / (count - 1.0)).sqrt() } else { 1.0 }]
    }
}

impl Anomaly {
    /// `months` are counted from the year 0. A series of one step a year has one season.
    pub fn new(months: &[i64], baseline: Option<[i32; 2]>, standardizes: bool) -> Result<Self> {
        let year = |month: &i64| month.div_euclid(12) as i32;
        let is_yearly = months.array_windows().all(|[earlier, later]| year(earlier) != year(later));
        let [first, last] = [0, months.len() - 1].map(|end| year(&months[end]));
        let ([from, to], mut seasons) = (baseline.unwrap_or([first, last]), vec![Season::default(); 12]);
        for (slot, month) in months.iter().enumerate() {
            let season = &mut seasons[if is_yearly { 0 } else { month.rem_euclid(12) as usize }];
            season.all.push(slot);
            season.baseline.extend((from..=to).contains(&year(month)).then_some(slot));
        }
        seasons.retain(|season| !season.all.is_empty());
        if from < first || to > last || seasons.iter().all(|season| season.baseline.is_empty()) {
            bail_argument!(
                "The baseline from {from} to {to} is not all there: the series runs from {first} to {last}. Choose years within it."
            );
        }
        Ok(Self { seasons, standardizes })
    }

    pub fn apply(&self, values: &[f64], found: &mut [f64]) {
        for season in &self.seasons {
            let [_, mean, deviation] = season.normal(values, self.standardizes);
            // A baseline without spread gives no score, and not one that is made of rounding.
            let factor =
                if deviation > 1e-12 * mean.abs() || !self.standardizes { deviation.recip() } else { f64::NAN };
            season.all.iter().for_each(|slot| found[*slot] = (values[*slot] - mean) * factor);
        }
    }

    pub fn normals(&self, values: &[f64], fit: &mut [f64]) {
        for season in &self.seasons {
            let [_, mean, _] = season.normal(values, false);
            season.all.iter().for_each(|slot| fit[*slot] = mean);
        }
    }

    pub fn usual_count(&self, values: &[f64]) -> f64 {
        median(&mut Vec::from_iter(self.seasons.iter().map(|season| season.normal(values, false)[0]))).unwrap_or(0.0)
    }
}
