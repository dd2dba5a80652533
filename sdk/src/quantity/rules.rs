//! The one table of operation against kind.

use std::f64::consts::TAU;

use super::{Copied, Evidence, Kind, Quantity, Support, Unit};
use crate::raster::{Fill, Sample};
use crate::report::rounded;
use crate::{Finding, Findings, message};

/// What a tool is about to do with a quantity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// A sum over cells or features.
    Total,
    /// A sum over time, in one place.
    Accumulate,
    /// Sharing it out among the pieces of its feature.
    Split,
    /// A mean in which each feature counts alike.
    Mean,
    /// A mean in which each cell counts by its area.
    MeanByArea,
    /// A mean with weights, or over time.
    WeightedMean,
    /// A median or percentile.
    Rank,
    /// A deviation or a trend.
    Spread,
    /// Finding values between its cells, as bilinear resampling and contours do.
    Interpolate,
    /// Using it as the weight of something else.
    Weigh,
    /// Taking it for the height of the ground, and deriving slopes from it.
    Slope,
    /// Likewise, for the shape between neighbouring cells: curvature or ruggedness.
    Texture,
    /// Dividing its values, which span so much, at a number.
    Cut(f64, Span),
}

/// The lowest and highest of some values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub low: f64,
    pub high: f64,
    pub are_whole: bool,
}

impl Span {
    pub fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        values.map(|value| Self { low: value, high: value, are_whole: value.fract() == 0.0 }).reduce(Self::union)
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let are_whole = self.are_whole && other.are_whole;
        Self { low: self.low.min(other.low), high: self.high.max(other.high), are_whole }
    }

    /// How far from 0 it reaches.
    pub fn size(self) -> f64 {
        self.high.max(-self.low)
    }
}

/// Why an operation would give a wrong result.
#[message]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    pub code: String,
    pub message: String,
    /// What to do instead, and why.
    pub better: Vec<(String, String)>,
}

impl Fault {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), better: Vec::new() }
    }

    #[must_use]
    pub fn better(mut self, method: impl Into<String>, reason: &str) -> Self {
        self.better.push((method.into(), reason.to_owned()));
        self
    }
}

impl Findings {
    /// Adds a fault as a hazard, with its remedies.
    pub fn fault(&mut self, fault: Fault) -> &mut Finding {
        fault.better.into_iter().for_each(|(method, reason)| self.better(method, reason));
        self.hazard(&fault.code, fault.message)
    }
}

impl Quantity {
    /// A fault of this quantity. `effect` is a sentence on what would go wrong. A guess can be corrected, so that remedy is first.
    pub fn fault(&self, code: &str, effect: &str) -> Fault {
        let message = format!("{} holds {}, because {}. {effect}", self.subject, self.describe(), self.because);
        let (fault, reason) = (Fault::new(code, message), "if the guess is wrong, state the kind; it is remembered");
        let other =
            if matches!(self.kind, Kind::Measure | Kind::Density | Kind::Ratio) { "count" } else { "continuous" };
        match &self.field {
            _ if self.evidence != Evidence::Guessed => fault,
            Some(field) => {
                fault.better(format!("vector_info with quantities: {{{field:?}: {{\"kind\": ...}}}}"), reason)
            }
            None => fault.better(format!("data_kind: {other}"), reason),
        }
    }

    /// None where the operation is sound, or too little is known to say otherwise.
    pub fn check(&self, operation: Operation) -> Option<Fault> {
        use Operation::*;
        if let (Some(copies), Total | Split | Weigh) = (&self.copies, operation) {
            return Some(self.copied_fault(copies.into));
        }
        let of_kind = match operation {
            Cut(at, span) => self.check_cut(at, span),
            _ if self.is_tentative => None,
            Slope | Texture => self.check_surface(operation),
            _ => self.check_kind(operation),
        };
        of_kind
            .or_else(|| self.check_filler(operation))
            .or_else(|| self.check_support(self.support.as_ref()?, operation))
    }

    fn check_filler(&self, operation: Operation) -> Option<Fault> {
        use Operation::*;
        let filler =
            self.filler.filter(|_| matches!(operation, Mean | MeanByArea | Rank | Spread | Slope | Texture))?;
        let message = format!(
            "{} holds {filler} where its {} were masked or missing, and that would count as a value.",
            self.subject,
            self.describe()
        );
        let remedy = if self.field.is_some() { "leave those values null" } else { "where(test, x, nodata)" };
        Some(Fault::new("filler_as_data", message).better(remedy, "leaves them out"))
    }

    fn check_kind(&self, operation: Operation) -> Option<Fault> {
        use Operation::*;
        let (unit, is_raster) = (self.parsed_unit(), self.field.is_none());
        let is_percent = unit.is_some_and(|unit| unit.is_percent());
        let sums = |effect: &str| self.fault("sums_measurements", effect).better("mean", "is what such values have");
        Some(match (self.kind, operation) {
            (_, Total | Split | Mean | Weigh) if self.has_role("planar size") => {
                self.fault("planar_size", "That is no size on the ground.").better(
                    "ST_Area or ST_Length in vector_sql, or vector_overlay's measure",
                    "is in metres on the ground",
                )
            }
            (Kind::Class, Rank | Weigh) if self.has_role("rank") => return None,
            (Kind::Class | Kind::Identifier | Kind::Mask, Interpolate) => self
                .fault("interpolates_classes", "There are no values between two codes.")
                .better("nearest", "keeps every class code")
                .better("mode", "keeps the commonest class where cells grow"),
            (Kind::Class | Kind::Identifier, _) => self
                .fault("arithmetic_on_classes", "Arithmetic on codes means nothing.")
                .better("majority", "the commonest class; in a composite, mode")
                .better("fractions", "each class's share of a zone"),
            (Kind::Angle, Interpolate) if self.has_role("direction") => self
                .fault("interpolates_angles", "Between 350 and 10 lies 0, and not 180.")
                .better("nearest", "never blends across north; or resample the DEM and derive the angles again"),
            (Kind::Angle, _) if self.has_role("direction") => self
                .fault(
                    "arithmetic_on_angles",
                    "Arithmetic treats 350 and 10 as far apart, and puts their middle at 180.",
                )
                .better(
                    if is_raster { "circular_mean" } else { "atan2 of the mean sine and cosine, in vector_sql" },
                    "averages directions, so 350 and 10 give 0",
                ),
            (Kind::Logarithm, Total | Accumulate | Split | Mean | MeanByArea | WeightedMean | Weigh) => self
                .fault("arithmetic_on_logarithms", "Their sum means nothing, and their mean is below the mean power.")
                .better("10 ^ (x / 10) first, and 10 * log10(x) afterwards", "works on the power")
                .better("median", "is the same on either scale"),
            // The shares of cells that are covered add up to the cells covered.
            (Kind::Ratio, Total)
                if is_raster && !is_percent && self.base.as_deref().is_none_or(|base| base == "area") =>
            {
                return None;
            }
            (Kind::Density | Kind::Ratio, Total | Split) => {
                self.fault("rate_taken_for_amount", "A rate or an average neither adds up nor splits.").better(
                    format!(
                        "multiply it by {} first",
                        self.base.as_deref().unwrap_or(if self.kind == Kind::Density { "area" } else { "its base" })
                    ),
                    "gives the amount behind it",
                )
            }
            (Kind::Ratio, Accumulate) if is_percent => sums("Percentages do not add up over time."),
            (Kind::Density | Kind::Ratio, Mean | MeanByArea) => {
                let base = self.base.as_deref().filter(|base| operation == Mean || *base != "area")?;
                let remedy = match &self.field {
                    Some(field) => format!("SUM({field} * {base}) / SUM({base})"),
                    None => "weights".to_owned(),
                };
                self.fault("unweighted_mean", &format!("In a plain mean a small {base} counts as much as a large one."))
                    .better(remedy, "weighs each ratio by its base")
            }
            (Kind::Angle | Kind::Score, Total | Split) => sums("They do not add up."),
            (Kind::Measure, Total | Split) => {
                let is_depth = |unit: Unit| is_raster && unit.is_length() && unit.factor < 0.03;
                let is_intensive =
                    self.role.is_some() || unit.is_some_and(|unit| unit.is_intensive() || is_depth(unit));
                is_intensive
                    .then(|| sums("They do not add up: their sum depends on how many cells or rows there are."))?
            }
            (Kind::Measure, Accumulate) if ["temperature", "elevation"].iter().any(|role| self.has_role(role)) => {
                sums("They do not add up over time.")
            }
            _ => return None,
        })
    }

    /// For the mean of a mask, which is its cover only if the uncovered cells count.
    pub fn check_zeros(&self, sample: &Sample) -> Option<Fault> {
        let effect = "All its other cells are nodata, so its mean would be 1 wherever there is any.";
        let fault =
            self.fault("mask_without_zeros", effect).better("coalesce(x, 0) in raster_calc", "counts the other cells");
        (self.kind == Kind::Mask && sample.has_hidden_cells() && sample.range() == Some((1.0, 1.0))).then_some(fault)
    }

    fn copied_fault(&self, into: Copied) -> Fault {
        let (history, method, reason) = match into {
            Copied::Rows => {
                ("repeated for each match in a join", "vector_join with aggregates", "keeps one row for each feature")
            }
            Copied::Pieces => (
                "copied whole into each piece of its feature",
                "vector_overlay with apportion",
                "shares it out by size",
            ),
            Copied::Cells => (
                "burnt whole into every cell of its feature",
                "burn the amount divided by the feature's cells",
                "keeps the total",
            ),
            Copied::Totals => {
                ("added up over zones that share what they count", "dissolve the zones first", "counts each place once")
            }
            Copied::Overlaps => ("measured on shapes that overlap", "dissolve them first", "counts each place once"),
            Copied::Years => {
                ("counted anew in each year of the table", "keep one year, or group by it", "counts everybody once")
            }
        };
        let message = format!("{} was {history}, so a sum would count it too often.", self.subject);
        Fault::new("repeated_amounts", message).better(method, reason)
    }

    fn check_surface(&self, operation: Operation) -> Option<Fault> {
        let is_other = match self.kind {
            Kind::Class | Kind::Mask | Kind::Identifier => true,
            Kind::Angle if self.has_role("direction") => true,
            // The texture of an image is a measure in its own right.
            _ if operation == Operation::Texture || self.evidence == Evidence::Stated => false,
            Kind::Measure if self.role.is_some() => !self.has_role("elevation"),
            Kind::Measure => self.parsed_unit().is_some_and(|unit| !unit.is_length() && !unit.is_number()),
            _ => true,
        };
        let fault = self.fault("not_elevation", "Those are no heights.");
        let better =
            fault.better.iter().map(|(_, reason)| ("data_kind: continuous".to_owned(), reason.clone())).collect();
        is_other.then(|| Fault { better, ..fault }.better("a DEM", "holds heights"))
    }

    fn check_support(&self, support: &Support, operation: Operation) -> Option<Fault> {
        let Support { cells_across, resampling } = support;
        let history = match cells_across {
            1.2.. => format!("{} was made {} times finer by {resampling}", self.subject, rounded(*cells_across)),
            ..0.8 => {
                format!("{} was made {} times coarser by {resampling}", self.subject, rounded(cells_across.recip()))
            }
            _ => format!("{} was moved to another grid by {resampling}", self.subject),
        };
        let (code, effect) = match operation {
            Operation::Slope | Operation::Texture if support.is_stepped() => {
                ("stepped_surface", "so it rises in steps, with false flats and cliffs")
            }
            Operation::Texture if *cells_across >= 1.9 => {
                ("refined_surface", "so its shape between cells is the method's")
            }
            Operation::Slope | Operation::Texture if *cells_across <= 0.13 => {
                ("smoothed_surface", "which has flattened its slopes")
            }
            _ => return None,
        };
        let fault = Fault::new(code, format!("{history}, {effect}."));
        Some(
            fault.better(
                "derive it from the original DEM, and resample the result",
                "uses the cells that were measured",
            ),
        )
    }

    /// A number that was meant for the same thing on another scale.
    fn check_cut(&self, at: f64, span: Span) -> Option<Fault> {
        let (unit, size) = (self.parsed_unit(), at.abs());
        let is_bounded = self.has_role("index") || self.is_spectral();
        let is_fraction = size > 0.0 && size < 1.0;
        let is_stored = span.are_whole && (2500.0..=16_000.0).contains(&span.high) && span.low >= -10_000.0;
        let meant = match self.kind {
            _ if at == 0.0 || Fill::is_usual(at) => return None,
            Kind::Measure if is_fraction && (is_bounded && span.size() > 20.0 || self.is_plain() && is_stored) => {
                "values up to 1"
            }
            Kind::Measure | Kind::Ratio
                if span.size() <= 1.5 && size > if is_bounded || self.kind == Kind::Ratio { 2.0 } else { 99.0 } =>
            {
                Some("percentages or stored values")
                    .filter(|_| is_bounded || unit.is_none_or(|unit| unit.is_number()))?
            }
            Kind::Ratio
                if unit.is_some_and(|unit| unit.is_percent()) && span.high > 20.0 && (0.1..1.0).contains(&at) =>
            {
                "fractions"
            }
            Kind::Measure if self.has_role("temperature") && span.low > 150.0 && size < 130.0 => {
                "degrees Celsius or Fahrenheit"
            }
            Kind::Measure if self.has_role("temperature") && span.high < 150.0 && at > 200.0 => "kelvins",
            Kind::Measure if self.has_role("backscatter") && span.low >= 0.0 && at <= -2.0 => "decibels",
            Kind::Logarithm if span.low < -10.0 && self.has_role("backscatter") && is_fraction && at > 0.0 => {
                "linear power"
            }
            Kind::Angle if unit.is_some_and(|unit| unit.factor == 1.0) && size > span.size().max(TAU / 4.0) => {
                "degrees"
            }
            _ => return None,
        };
        let (low, high) = (rounded(span.low), rounded(span.high));
        let message = format!(
            "{} holds {} from {low} to {high}, and a threshold of {at} looks meant for {meant}.",
            self.subject,
            self.describe()
        );
        Some(
            Fault::new("threshold_scale", message)
                .better(format!("a threshold between {low} and {high}"), "is on the data's scale"),
        )
    }

    /// What the operation makes of it, for an output.
    #[must_use]
    pub fn after(&self, operation: Operation) -> Self {
        use Operation::*;
        let derived = |kind, because| Self::derived(kind, because).in_unit(self.unit.clone());
        match (self.kind, operation) {
            (_, Total) => derived(Kind::Amount, "it is a total"),
            (_, Split) => derived(Kind::Amount, "it was shared out"),
            (Kind::Mask, Accumulate) => Self::derived(Kind::Measure, "it counts steps"),
            (Kind::Mask, Mean | MeanByArea | WeightedMean | Interpolate) => {
                Self::derived(Kind::Ratio, "it is the mean of a mask").in_unit(Some("1")).with_base("area")
            }
            (_, Spread) => derived(Kind::Measure, "it is a deviation or a trend").with_role("spread"),
            (Kind::Class | Kind::Identifier, Accumulate | Mean | MeanByArea | WeightedMean | Interpolate) => {
                Self::unknown()
            }
            _ => self.clone(),
        }
    }
}
