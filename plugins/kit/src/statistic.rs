//! The statistics that many cells are reduced to, as tools and the `aggregation` domain name them.

use crate::prelude::*;

/// What many values are reduced to.
#[message]
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    Std,
    Median,
    /// From 0 to 100.
    Percentile(f64),
    Majority,
    Fractions,
    Area,
    CircularMean,
    First,
    Last,
    Trend,
    ClassAreas,
    Medoid,
    DateOfMin,
    DateOfMax,
}

/// The first name of each is its own.
const NAMES: &[(Statistic, &[&str])] = &[
    (Statistic::Count, &["count"]),
    (Statistic::Sum, &["sum", "total"]),
    (Statistic::Mean, &["mean", "average", "avg"]),
    (Statistic::Min, &["min", "minimum"]),
    (Statistic::Max, &["max", "maximum"]),
    (Statistic::Std, &["std", "stdev", "stddev", "standard_deviation"]),
    (Statistic::Median, &["median"]),
    (Statistic::Percentile(50.0), &["percentile", "percentiles", "quantile"]),
    (Statistic::Majority, &["majority", "mode"]),
    (Statistic::Fractions, &["fractions", "class_fractions", "fraction"]),
    (Statistic::Area, &["area"]),
    (Statistic::CircularMean, &["circular_mean"]),
    (Statistic::First, &["first", "mosaic"]),
    (Statistic::Last, &["last"]),
    (Statistic::Trend, &["trend", "slope"]),
    (Statistic::ClassAreas, &["class_areas", "class_area", "areas"]),
    (Statistic::Medoid, &["medoid"]),
    (Statistic::DateOfMin, &["date_of_min", "argmin"]),
    (Statistic::DateOfMax, &["date_of_max", "argmax"]),
];

impl Statistic {
    /// In lower case, with underscores.
    pub fn spelling(name: &str) -> String {
        name.trim().to_lowercase().replace([' ', '-'], "_")
    }

    /// A percentile is `p90` or `percentile_90`.
    pub fn named(name: &str) -> Result<Self> {
        let spelling = Self::spelling(name);
        let rank =
            spelling.strip_prefix("percentile_").or(spelling.strip_prefix('p')).and_then(|number| number.parse().ok());
        let listed =
            || NAMES.iter().find(|(_, names)| names.contains(&spelling.as_str())).map(|(statistic, _)| *statistic);
        rank.filter(|rank| (0.0..=100.0).contains(rank)).map(Self::Percentile).or_else(listed).ok_or_else(|| {
            err_argument!(
                "{:?} is not a statistic. Use count, sum, mean, min, max, std, median, a percentile from p0 to p100, majority, fractions, class_areas, area or circular_mean.",
                clip(name, 40)
            )
        })
    }

    /// Its own name first. All percentiles have the same.
    pub fn names(self) -> &'static [&'static str] {
        let is_it = |other: &Self| std::mem::discriminant(other) == std::mem::discriminant(&self);
        NAMES.iter().find(|(other, _)| is_it(other)).map_or(&[], |(_, names)| names)
    }

    /// What it does with values over a zone, or over time. None for one that only counts or picks them.
    pub fn operation(self, is_over_time: bool) -> Option<Operation> {
        Some(match self {
            Self::Sum if is_over_time => Operation::Accumulate,
            Self::Sum => Operation::Total,
            Self::Mean if is_over_time => Operation::WeightedMean,
            Self::Mean => Operation::MeanByArea,
            Self::Std | Self::Trend => Operation::Spread,
            Self::Median | Self::Percentile(_) | Self::Medoid | Self::DateOfMin | Self::DateOfMax => Operation::Rank,
            _ => return None,
        })
    }

    /// What it makes of a quantity. A mean over a zone or group is an average of `count` values.
    pub fn quantity_of(self, of: &Quantity, is_over_time: bool) -> Quantity {
        let mut made = match self {
            Self::Count if is_over_time => Quantity::derived(Kind::Measure, "it counts steps"),
            Self::Count => Quantity::derived(Kind::Amount, "it is a count"),
            Self::DateOfMin | Self::DateOfMax => {
                Quantity::derived(Kind::Identifier, "it is a date, written as YYYYMMDD")
            }
            Self::Area | Self::ClassAreas => Quantity::derived(Kind::Amount, "it is an area").in_unit(Some("m2")),
            Self::CircularMean => {
                Quantity::derived(Kind::Angle, "it is a mean direction").in_unit(Some("degrees")).with_role("direction")
            }
            Self::Mean if !is_over_time && of.kind != Kind::Logarithm => {
                Quantity::derived(Kind::Ratio, "it is a mean").in_unit(of.unit.clone()).with_base("count")
            }
            _ => self.operation(is_over_time).map_or(of.clone(), |operation| of.after(operation)),
        };
        if !is_over_time {
            (made.support, made.copies) = (None, None);
        }
        made
    }

    /// From 0 to 1, for a median or percentile.
    pub fn fraction(self) -> Option<f64> {
        match self {
            Self::Median => Some(0.5),
            Self::Percentile(rank) => Some(rank / 100.0),
            _ => None,
        }
    }

    /// The bearing of a sum of `weight` unit vectors, in degrees. None where they cancel.
    pub fn bearing(east: f64, north: f64, weight: f64) -> Option<f64> {
        // Rounded, so that 350 and 10 give 0 and not 359.999….
        let degrees = (east.atan2(north).to_degrees() * 1e9).round() / 1e9;
        (east.hypot(north) > weight * 1e-9).then_some(degrees.rem_euclid(360.0) + 0.0)
    }
}
