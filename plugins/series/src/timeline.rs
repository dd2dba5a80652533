//! The times at which a method looks at a series. Steps that share one count as their median.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

/// In years. A shorter stretch without scenes does not part one season from the next.
const OFF_SEASON: f64 = 0.25;

#[message]
#[derive(Clone)]
pub struct Timeline {
    /// In order, as 2024.5.
    pub times: Vec<f64>,
    /// For each time, its steps.
    pub steps: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub enum Slots {
    Dates,
    Months,
    Years,
}

/// Monthly and yearly dates come out evenly spaced, whatever the lengths of their months.
pub fn decimal_years(dates: &[Date]) -> Vec<f64> {
    let into_month = |date: &Date| date.years() - Date::month(date.month_number()).years();
    let are_monthly = dates.iter().all(|date| (into_month(date) - into_month(&dates[0])).abs() < 1e-9);
    let decimal = |date: &Date| {
        let year = date.month_number().div_euclid(12);
        let [start, end] = [year, year + 1].map(|year| Date::month(12 * year).years());
        if are_monthly {
            date.month_number() as f64 / 12.0 + into_month(date)
        } else {
            year as f64 + (date.years() - start) / (end - start)
        }
    };
    dates.iter().map(decimal).collect()
}

/// What to add to a time so that its whole part names its season: a southern summer is of the year that holds most of it.
fn season_shift(times: &[f64]) -> f64 {
    let mut phases = Vec::from_iter(times.iter().map(|time| time.fract()));
    phases.sort_by(f64::total_cmp);
    let over_new_year = phases[0] + 1.0 - phases[phases.len() - 1];
    let widest = phases
        .array_windows()
        .map(|[end, start]| (start - end, end.midpoint(*start)))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match widest {
        Some((gap, middle)) if gap > OFF_SEASON && gap > 2.0 * over_new_year => {
            if middle < 0.5 {
                -middle
            } else {
                1.0 - middle
            }
        }
        _ => 0.0,
    }
}

impl Timeline {
    pub(crate) fn new(dates: &[Date], slots: Slots) -> Self {
        let (times, mut all) = (decimal_years(dates), BTreeMap::<u64, Vec<usize>>::new());
        let shift = season_shift(&times);
        for (step, (date, time)) in dates.iter().zip(times).enumerate() {
            let time = match slots {
                Slots::Dates => time,
                Slots::Months => date.month_number() as f64 / 12.0,
                Slots::Years => (time + shift).floor(),
            };
            all.entry(time.to_bits()).or_default().push(step);
        }
        Self { times: all.keys().copied().map(f64::from_bits).collect(), steps: all.into_values().collect() }
    }

    #[expect(clippy::len_without_is_empty, reason = "it never is")]
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// The value of a slot, from those of its steps.
    pub fn merge(values: impl Iterator<Item = f64>, spare: &mut Vec<f64>) -> f64 {
        spare.clear();
        spare.extend(values.filter(|own| !own.is_nan()));
        median(spare).unwrap_or(f64::NAN)
    }

    /// One band's slots, from what `at` says of each step.
    pub fn gather(&self, at: impl Fn(usize) -> f64) -> Vec<f64> {
        self.steps.iter().map(|steps| Self::merge(steps.iter().copied().map(&at), &mut Vec::new())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn years(dates: &[&str]) -> Vec<f64> {
        Timeline::new(&Vec::from_iter(dates.iter().filter_map(|date| Date::parse(date))), Slots::Years).times
    }

    #[test]
    fn a_season_over_new_year_is_one_year() {
        assert_eq!(years(&["2018-12-20", "2019-02-10", "2019-12-15", "2020-01-30"]), [2019.0, 2020.0]);
        assert_eq!(years(&["2018-06-20", "2018-09-10", "2019-07-15"]), [2018.0, 2019.0]);
        assert_eq!(years(&["2018-03-01", "2018-10-01", "2019-03-01"]), [2018.0, 2019.0]);
    }
}
