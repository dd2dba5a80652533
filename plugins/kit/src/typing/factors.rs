//! Constants that mean something: 0.3048, 273.15, or the area of a cell.

use std::f64::consts::PI;

use super::{Checker, Term};
use crate::prelude::*;

/// What a factor may turn a unit into.
const UNITS: &[&str] = &[
    "m",
    "ft",
    "km",
    "cm",
    "mm",
    "in",
    "mi",
    "m2",
    "ha",
    "km2",
    "acre",
    "degrees",
    "radians",
    "degC",
    "degF",
    "1",
    "%",
    "kg",
    "t",
    "mm/day",
    "mm/h",
    "m/s",
    "km/h",
    "t/ha",
    "kg/m2",
    "people/km2",
    "people/ha",
    "Pa",
    "hPa",
];
/// Nobody multiplies by these but to convert from the first unit.
const TELLING_FACTORS: [(f64, &str); 4] =
    [(0.3048, "ft"), (1.0 / 0.3048, "m"), (PI / 180.0, "degrees"), (180.0 / PI, "radians")];
/// These may well change a unit into one that is not listed.
const CONVERTING_FACTORS: [f64; 11] = [10.0, 100.0, 1e3, 1e4, 1e5, 1e6, 24.0, 60.0, 365.0, 3600.0, 86_400.0];
const AREAS: [(&str, f64); 4] = [("km2", 1e6), ("ha", 1e4), ("m2", 1.0), ("acre", 4046.856)];
const MOST_FACTORS: usize = 6;
const KELVIN: f64 = 273.15;

fn is_near(one: f64, other: f64, within: f64) -> bool {
    (one / other - 1.0).abs() < within
}

impl Checker {
    pub(super) fn scale(&mut self, mut term: Term, factor: f64) -> Term {
        if factor == 1.0 {
            return term;
        }
        if term.is_log10 && [10.0, 20.0].contains(&factor) {
            let mut decibels = term.becoming(Kind::Logarithm, "it is 10 times a logarithm").in_unit(Some("dB"));
            decibels.quantity.role = term.quantity.role;
            return decibels;
        }
        // A tenth or a thousandth may as well be a weight or a change of unit.
        let is_telling = |scale: &f64| *scale < 9e-4 || scale.log10().fract().abs() > 1e-6 && *scale < 0.05;
        if let Some(scale) = term.applied_scale.filter(is_telling).filter(|scale| is_near(factor, *scale, 1e-3)) {
            let message = format!(
                "{} declares a scale of {scale}, which was applied as it was read, and the expression applies it again.",
                term.name()
            );
            self.raise([Fault::new("wrong_conversion", message)
                .better("scaled: false, or leave the factor out", "applies it once")]);
        }
        if let Some(unit) = &mut term.exact_unit {
            unit.factor /= factor.abs();
            unit.per_area = unit.per_area.map(|area| area * factor.abs());
        }
        // Codes stay codes under a whole factor.
        if term.is_nominal() && factor.fract() != 0.0 && !term.may_be_score() {
            term.pending = term.quantity.check(Operation::Spread);
        }
        let ends = |span: Span| Span::of([span.low * factor, span.high * factor].into_iter());
        term.span =
            term.span.and_then(|span| Some(Span { are_whole: span.are_whole && factor.fract() == 0.0, ..ends(span)? }));
        term.quantity.added_offset = term.quantity.added_offset.map(|offset| offset * factor);
        // A share of the cells or pieces that an amount was copied into puts it right.
        term.quantity.copies = term.quantity.copies.filter(|copies| copies.into != Copied::Cells || factor > 0.5);
        term.factors.extend((term.factors.len() < MOST_FACTORS).then_some(factor));
        Term { is_untouched: false, unscaled: None, ..term }
    }

    pub(super) fn shift(&mut self, term: Term, by: f64) -> Term {
        let mut term = self.explain_factors(term);
        let (unit, size) = (term.quantity.parsed_unit(), term.span.map_or(0.0, Span::size));
        if by == 0.0 {
            return term;
        } else if term.is(Kind::Mask) {
            return if by == 1.0 && term.factors == [-1.0] { Term::mask() } else { Term::unknown() };
        } else if term.quantity.is_spectral()
            && size > 100.0
            && ([0.5, 0.16].contains(&by) || by == 1.0 && !term.factors.is_empty())
        {
            let effect =
                format!("They reach {}, and the constant {by} is meant for reflectances from 0 to 1.", rounded(size));
            self.raise([term
                .quantity
                .fault("not_reflectance", &effect)
                .better("scale the bands first", "gives reflectances")]);
        }
        let is_in_kelvins = term.quantity.has_role("temperature") && term.span.is_some_and(|span| span.low > 200.0);
        if is_in_kelvins && (by == 32.0 || by.fract() == 0.0 && (-65.0..=-5.0).contains(&by)) {
            let effect = format!("They are in kelvins, and {} looks meant for Celsius or Fahrenheit.", by.abs());
            self.raise([term
                .quantity
                .fault("wrong_conversion", &effect)
                .better("subtract 273.15 first", "gives Celsius")]);
        }
        if is_near(by.abs(), KELVIN, 1e-3) && term.factors.is_empty() {
            let is_kelvin = term.span.map(|span| span.low > 100.0).or(unit.map(|unit| unit.zero == 0.0));
            if is_kelvin == Some(by > 0.0) && term.quantity.has_role("temperature") {
                let from = if by < 0.0 { "kelvins" } else { "degrees Celsius" };
                self.raise([wrong_conversion(&term, &format!("{by} converts from {from}"))]);
            }
            let span = term.span;
            term = Term { span, ..term.becoming(Kind::Measure, "it was converted by 273.15") };
            term.quantity = term.quantity.in_unit(Some(if by < 0.0 { "degC" } else { "K" })).with_role("temperature");
        } else if term.quantity.has_role("temperature") && by.abs() != 32.0 && by < 0.0 {
            // Degrees above a base do add up.
            term.quantity.role = None;
        } else {
            term.is_shifted = true;
        }
        term.quantity.added_offset = term.quantity.added_offset.filter(|_| by > 0.0);
        term.span = term.span.map(|span| Span {
            low: span.low + by,
            high: span.high + by,
            are_whole: span.are_whole && by.fract() == 0.0,
        });
        Term { is_untouched: false, ..term }
    }

    /// Takes out of a term's factors those that change its unit or its kind.
    pub(super) fn explain_factors(&mut self, mut term: Term) -> Term {
        let factors = term.factors.clone();
        let product = |chosen: usize| {
            (0..)
                .zip(&factors)
                .filter(|(bit, _)| chosen >> bit & 1 == 1)
                .map(|(_, factor)| factor.abs())
                .product::<f64>()
        };
        for chosen in (1..1usize << factors.len()).rev() {
            if let Some(mut changed) = self.converted(&term, product(chosen)) {
                changed.factors =
                    (0..).zip(&factors).filter(|(bit, _)| chosen >> bit & 1 == 0).map(|(_, factor)| *factor).collect();
                return changed;
            }
        }
        for product in (1..1usize << factors.len()).map(product) {
            self.raise(self.wrong_cell_area(&term, product));
            let telling = TELLING_FACTORS.iter().find(|(factor, _)| is_near(product, *factor, 5e-4));
            let is_like = |(_, from): &&(f64, &str)| {
                Unit::parse(from)
                    .zip(term.quantity.parsed_unit())
                    .is_some_and(|(from, own)| from.is_like(&own) || from.is_angle() && own.is_percent())
            };
            if let Some((_, from)) = telling.filter(is_like) {
                self.raise([wrong_conversion(
                    &term,
                    &format!("a factor of {} converts from {from}", rounded(product)),
                )]);
            }
            if CONVERTING_FACTORS
                .iter()
                .any(|factor| is_near(product, *factor, 1e-3) || is_near(product, factor.recip(), 1e-3))
            {
                term.quantity.unit = term.quantity.unit.filter(|_| term.quantity.kind == Kind::Logarithm);
            }
        }
        let is_rescaled = !factors.is_empty() && term.is_shifted && factors != [-1.0];
        let keeps_its_nature =
            term.is(Kind::Angle) || term.is(Kind::Logarithm) || term.is_nominal() || term.quantity.is_spectral();
        match term.kind() {
            Some(Kind::Class) if term.may_be_score() && factors.iter().any(|factor| factor.fract() != 0.0) => {
                Term { factors, ..term.becoming(Kind::Score, "it weighs ranks") }
            }
            _ if is_rescaled && !keeps_its_nature && !term.quantity.has_role("temperature") => {
                Term { span: term.span, factors, ..Term::unknown() }
            }
            _ => term,
        }
    }

    /// A factor that is a cell's area on a distorting map, or that of Landsat's cells on another grid.
    fn wrong_cell_area(&self, term: &Term, factor: f64) -> Option<Fault> {
        let ground = self.cell_area.filter(|_| term.is(Kind::Mask) || term.is(Kind::Density) || term.is_cover())?;
        let is_round = (factor.log10() - factor.log10().round()).abs() < 1e-6;
        let mut meant = self.map_cell_area.into_iter().chain([900.0]).filter(|area| !is_near(*area, ground, 0.06));
        let meant = meant.find(|area| AREAS[..3].iter().any(|(_, metres)| is_near(factor, area / metres, 5e-3)));
        let meant = meant.filter(|area| !is_round || Some(*area) == self.map_cell_area && factor != 100.0)?;
        let message = format!(
            "The expression takes a cell to cover {} m2, but on the ground the middle one covers {}.",
            rounded(meant),
            rounded(ground)
        );
        Some(Fault::new("planar_size", message).better("zonal_stats with fractions and area", "measures on the ground"))
    }

    fn converted(&self, term: &Term, factor: f64) -> Option<Term> {
        let (unit, quantity) = (term.quantity.parsed_unit(), &term.quantity);
        let area_in = |times: f64| {
            AREAS.iter().find(|(_, metres)| self.cell_area.is_some_and(|area| is_near(times, area / metres, 0.03)))
        };
        let is_cover = term.is(Kind::Mask) || term.is_cover();
        let is_depth =
            term.is(Kind::Measure) && unit.is_some_and(|unit| unit.is_length()) && !quantity.has_role("elevation");
        let fits = |(_, metres): &&(&str, f64)| {
            unit.and_then(|unit| unit.per_area).is_none_or(|per| is_near(per, *metres, 0.01))
        };
        let times_area = || term.becoming(Kind::Amount, "it was multiplied by the area of a cell");
        if let Some((name, _)) = area_in(factor).filter(|_| is_cover && factor != 1.0) {
            return Some(times_area().in_unit(Some(name)));
        } else if area_in(factor).filter(fits).is_some() && (term.is(Kind::Density) || is_depth && factor > 1.0) {
            return Some(times_area());
        } else if let Some((name, _)) = area_in(factor.recip()).filter(|_| term.is(Kind::Amount) && factor != 1.0) {
            let unit = format!("{}/{name}", quantity.unit.as_deref().unwrap_or("count"));
            return Some(term.becoming(Kind::Density, "it was divided by the area of a cell").in_unit(Some(&unit)));
        }
        let from = match unit {
            None if quantity.kind == Kind::Measure && quantity.unit.is_none() && is_near(factor, 0.3048, 5e-4) => {
                Unit::parse("ft")?
            }
            None if quantity.unit.is_none() && is_near(factor, PI / 180.0, 5e-4) => {
                return Some(
                    Term { span: term.span, ..term.becoming(Kind::Angle, "it was turned into radians") }
                        .in_unit(Some("radians")),
                );
            }
            _ => unit?,
        };
        let is_target = |name: &&&str| {
            Unit::parse(name).is_some_and(|to| to.is_like(&from) && is_near(from.factor / to.factor, factor, 2e-3))
        };
        let name =
            UNITS.iter().find(is_target).filter(|_| factor != 1.0 && (from.zero > 0.0 || !from.is_temperature()))?;
        Some(term.clone().in_unit(Some(name)))
    }
}

fn wrong_conversion(term: &Term, what: &str) -> Fault {
    term.quantity
        .fault("wrong_conversion", &format!("But {what}."))
        .better("leave the conversion out, or turn it round", "suits its unit")
}

/// Two that should be alike, and whose values show that they are not.
pub(super) fn unlike_scales(left: &Term, right: &Term) -> Option<Fault> {
    let ([own, other], (one, two)) = ([&left.quantity, &right.quantity], left.span.zip(right.span)?);
    let is_unweighted = |term: &Term| term.factors.iter().all(|factor| factor.abs() >= 0.1 && factor.abs() <= 10.0);
    let ratio = (one.size() / two.size()).max(two.size() / one.size());
    let is_bounded = |quantity: &Quantity| quantity.is_spectral() || quantity.has_role("index");
    let is_height = |quantity: &Quantity| {
        quantity.kind == Kind::Measure && quantity.role.as_deref().is_none_or(|role| role == "elevation")
    };
    let in_step = [one.low / two.low, one.high / two.high].map(|times| times.max(times.recip()));
    let cause = if is_bounded(own) && is_bounded(other) && ratio > 500.0 && ratio.is_finite() {
        "One is stored as whole numbers, and the other is not"
    } else if is_height(own)
        && is_height(other)
        && in_step.iter().all(|times| is_near(*times, 1.0 / 0.3048, 0.03))
        && left.factors.is_empty()
        && right.factors.is_empty()
        && (own.unit.is_none() || other.unit.is_none())
    {
        "One looks to be in feet, and the other in metres"
    } else if own.has_role("temperature")
        && other.has_role("temperature")
        && (one.low - two.low).abs() > 220.0
        && own.unit.is_none() != other.unit.is_none()
    {
        "One looks to be in kelvins, and the other not"
    } else if own.has_role("backscatter") && other.has_role("backscatter") && own.kind != other.kind {
        "One is in decibels, and the other is not"
    } else if own.kind == Kind::Ratio
        && other.kind == Kind::Ratio
        && ratio > 30.0
        && one.size().min(two.size()) <= 1.0
        && one.size().max(two.size()) > 20.0
    {
        "One looks like a fraction, and the other like a percentage"
    } else {
        return None;
    };
    let [first, second] = [(left, one), (right, two)]
        .map(|(term, span)| format!("{} runs from {} to {}", term.name(), rounded(span.low), rounded(span.high)));
    let fault = Fault::new("units_differ", format!("{first}, and {second}. {cause}."));
    (is_unweighted(left) && is_unweighted(right))
        .then(|| fault.better("bring one to the other's scale first", "makes them compare"))
}
