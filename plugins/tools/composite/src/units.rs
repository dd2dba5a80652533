//! The unit of a statistic over time.

use geowarrant_kit::prelude::*;

#[derive(Clone, Copy)]
pub enum Derived {
    Same,
    None,
    /// A trend, for each of these.
    Per(&'static str),
    /// A sum of steps that last so many seconds.
    Total(Option<f64>),
}

impl Derived {
    pub fn of(self, unit: Option<String>) -> Option<String> {
        match self {
            Self::Same => unit,
            Self::None => None,
            Self::Per(step) => Some(format!("{} per {step}", unit.unwrap_or_default()).trim().to_owned()),
            Self::Total(step) => total(&unit?, step).map(str::to_owned),
        }
    }
}

/// Twelve months of mm/month add up to mm. Any other sum of rates has no unit that could be named.
fn total(unit: &str, step: Option<f64>) -> Option<&str> {
    let lasts_a_step = |seconds: f64| step.is_some_and(|step| (0.8..1.25).contains(&(step / seconds)));
    let inverse =
        ["-1", "⁻¹"].iter().find_map(|power| unit.strip_suffix(power)?.trim_end_matches(['^', '*']).rsplit_once(' '));
    let parts = inverse.or_else(|| unit.rsplit_once(" per ")).or_else(|| unit.rsplit_once('/'));
    let amount = parts.filter(|(_, time)| {
        // Climate files write mm/m for a month's rain.
        let time = if *time == "m" && unit.starts_with("mm") { "month" } else { time };
        Unit::parse(time).is_some_and(|time| time.is_time() && lasts_a_step(time.factor))
    });
    match amount {
        Some((amount, _)) => Some(amount.trim()),
        None => Unit::parse(unit).is_none_or(|unit| unit.per_time.is_none()).then_some(unit),
    }
}
