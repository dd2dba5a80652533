//! The steps that are combined into each of the output's dates.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::period::days;
use geowarrant_kit::prelude::*;

/// A series is regular if this share of its steps are about as long as the usual one.
const REGULAR_SHARE: f64 = 0.75;
/// A period stands for itself with this share of its steps, and with all of them if they are months.
const ENOUGH_STEPS: f64 = 0.8;
const SHORTEST_MONTH: f64 = 28.0;

#[input]
pub struct Grouping {
    /// Gives bands for each such period. Seasons are DJF, MAM, JJA and SON, with December in the next year's.
    group_by: Option<Period>,
    /// With group_by: pool the years, as for a climatology of 4 seasons or 12 months.
    #[arg(default)]
    across_years: bool,
}

pub struct Group {
    /// Places among the scenes.
    pub steps: Vec<usize>,
    /// As `2024-DJF`, or `DJF` across the years. Empty without a period.
    pub name: String,
    /// Its first day, unless it is of all years.
    start: Option<Date>,
    /// False where a regular series lacks some of its steps.
    pub is_complete: bool,
    /// It lacks so many that a statistic would lean towards the part that is there.
    pub is_partial: bool,
}

/// One period of the output.
#[output]
pub struct Grouped {
    /// The period, as 2024, 2024-DJF, 2024-06 or 2024-W05.
    period: String,
    /// How many scenes or times went in.
    step_count: usize,
    /// False where a regular series lacks some of its steps.
    is_complete: bool,
}

impl Grouping {
    pub fn is_asked_for(&self) -> bool {
        self.group_by.is_some()
    }

    /// In the order of time. Without a period, one of all the steps.
    pub fn groups(&self, scenes: &[Scene]) -> Result<Vec<Group>> {
        if self.across_years && self.group_by.is_none_or(|period| period == Period::Year) {
            bail_argument!("across_years needs group_by: season, month or week.");
        }
        let Some(period) = self.group_by else {
            return Ok(vec![Group {
                steps: (0..scenes.len()).collect(),
                name: String::new(),
                start: None,
                is_complete: true,
                is_partial: false,
            }]);
        };
        let dates = require_dates(scenes, "group_by")?;
        let (pace, mut periods) = (regular_step(&dates), BTreeMap::<Date, Vec<usize>>::new());
        dates.iter().enumerate().for_each(|(step, date)| periods.entry(period.start(*date)).or_default().push(step));
        let mut groups = BTreeMap::<(i64, i64), Group>::new();
        for (start, steps) in periods {
            let own = || steps.iter().map(|step| dates[*step]).collect();
            let is_complete = pace.is_none_or(|pace| is_complete(own(), [start, period.end(start)], pace));
            let (year, place, within) = period.parts(start);
            let (year, name, start) =
                if self.across_years { (0, within, None) } else { (year, period.name(start), Some(start)) };
            let group = groups.entry((year, place)).or_insert(Group {
                steps: Vec::new(),
                name,
                start,
                is_complete,
                is_partial: false,
            });
            group.steps.extend(steps);
            group.is_complete &= is_complete;
        }
        for group in groups.values_mut() {
            group.steps.sort_unstable();
            let own = Vec::from_iter(group.steps.iter().map(|step| dates[*step]));
            group.is_partial = !group.is_complete && pace.is_some_and(|pace| is_partial(&own, period, pace));
        }
        Ok(groups.into_values().collect())
    }

    /// Gives one of each group's bands its label. `band` counts from 0, of `count` in a group.
    pub fn label(&self, layout: &RasterLayout, groups: &[Group], [band, count]: [usize; 2], name: &str, unit: &str) {
        let shared = match name {
            "" if count > 1 => format!("band{}", band + 1),
            "" => "value".to_owned(),
            name => name.to_owned(),
        };
        for (number, group) in numbers(groups, band, count).zip(groups) {
            let label = match (group.start, self.group_by) {
                (Some(start), _) => format!("{shared} {start}"),
                (None, Some(_)) if count == 1 => group.name.clone(),
                (None, Some(_)) => format!("{shared} {}", group.name),
                (None, None) => name.to_owned(),
            };
            layout.set_label(number, &label, unit);
        }
        if self.is_asked_for() && !self.across_years {
            layout.mark_as_dated(self.group_by);
        }
    }

    /// `is_empty` tells which were left as nodata for the steps that they lack.
    pub fn report(&self, groups: &[Group], statistic: Statistic, is_empty: impl Fn(&Group) -> bool) -> Vec<Grouped> {
        let empty = Vec::from_iter(groups.iter().filter(|group| is_empty(group)).map(|group| group.name.as_str()));
        if !empty.is_empty() {
            let code = if statistic == Statistic::Sum { "incomplete_sums" } else { "incomplete_periods" };
            let names = clip(&empty.join(", "), 200);
            call::warn(
                code,
                format!(
                    "The series lacks steps of {names}, so those are nodata. To use the steps that there are, pass min_count."
                ),
            );
        }
        let describe = |group: &Group| Grouped {
            period: group.name.clone(),
            step_count: group.steps.len(),
            is_complete: group.is_complete,
        };
        let mut listed = Vec::from_iter(groups.iter().filter(|_| self.is_asked_for()).map(describe));
        if report::fit(&mut listed, &mut (RESULT_BYTES / 2)) > 0 {
            warning!(
                "truncated",
                "groups lists the first {} of {}. raster_info names every band.",
                listed.len(),
                groups.len()
            );
        }
        listed
    }
}

/// In the output, from 1: one of each group's bands.
pub fn numbers(groups: &[Group], band: usize, count: usize) -> impl Iterator<Item = u32> {
    (0..groups.len()).map(move |group| (group * count + band + 1) as u32)
}

pub fn require_dates(scenes: &[Scene], what: &str) -> Result<Vec<Date>> {
    Scene::warn_of_guessed_dates(scenes, &format!("{what} rests on"));
    let date = |scene: &Scene| {
        scene
            .date
            .ok_or_else(|| err_argument!("{what} needs dates, and {} has none. Pass dates.", scene.channels[0].name()))
    };
    scenes.iter().map(date).collect()
}

/// In days. None where steps come unevenly, as cloud-free scenes do.
fn regular_step(dates: &[Date]) -> Option<f64> {
    let distinct = Vec::from_iter(BTreeSet::from_iter(dates).into_iter().copied().map(days));
    let mut gaps = Vec::from_iter(distinct.array_windows().map(|[early, late]| late - early));
    let usual = median(&mut gaps)?;
    let regular = gaps.iter().filter(|gap| (*gap / usual - 1.0).abs() < 0.15).count();
    (regular as f64 >= REGULAR_SHARE * gaps.len() as f64).then_some(usual)
}

/// A step may be dated at its start, its middle or its end.
fn is_complete(mut dates: Vec<Date>, [start, end]: [Date; 2], pace: f64) -> bool {
    dates.sort_unstable();
    // A model's calendar may lack a month's last day.
    let spare = |early: Date, late: Date| {
        if early.month_number() < late.month_number() && early.day() >= 28 && early.day() < 31 { 1.0 } else { 0.0 }
    };
    let gap = |early: Date, late: Date| days(late) - days(early) - spare(early, late);
    let (first, last) = (dates[0], dates[dates.len() - 1]);
    gap(start, first) + gap(last, end) < 1.7 * pace
        && dates.array_windows().all(|[early, late]| gap(*early, *late) < 1.7 * pace)
}

/// The dates may be of several years, which then fill each other's gaps.
fn is_partial(dates: &[Date], period: Period, pace: f64) -> bool {
    let start = period.start(dates[0]);
    let offsets = Vec::from_iter(dates.iter().map(|date| days(*date) - days(period.start(*date))));
    let first = offsets.iter().copied().fold(f64::INFINITY, f64::min);
    let filled = BTreeSet::from_iter(offsets.iter().map(|offset| ((offset - first) / pace).round() as i64)).len();
    let all = ((days(period.end(start)) - days(start)) / pace).round();
    (filled as f64) < if pace < SHORTEST_MONTH { ENOUGH_STEPS * all } else { all }
}
