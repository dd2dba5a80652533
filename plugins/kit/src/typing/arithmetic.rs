//! Sums, differences, products and quotients of quantities.

use super::{Checker, Conversion, Term};
use crate::prelude::*;

impl Checker {
    pub fn negate(&mut self, term: Term) -> Term {
        term.constant.map_or_else(|| self.scale(term.clone(), -1.0), |value| Term::constant(-value))
    }

    pub fn add(&mut self, left: Term, right: Term, subtracts: bool) -> (Term, Conversion) {
        let sign = if subtracts { -1.0 } else { 1.0 };
        let term = match (left.constant, right.constant) {
            (Some(one), Some(other)) => Term::constant(one + sign * other),
            (None, Some(by)) => self.shift(left, sign * by),
            (Some(by), None) => {
                let turned = self.scale(right, sign);
                self.shift(turned, by)
            }
            (None, None) => return self.add_values(left, right, subtracts),
        };
        (term, None)
    }

    fn add_values(&mut self, left: Term, right: Term, subtracts: bool) -> (Term, Conversion) {
        let (left, right) = (self.settle(left), self.settle(right));
        let (pair, both) = ([&left, &right], |test: &dyn Fn(&Term) -> bool| test(&left) && test(&right));
        if let Some(codes) = pair.into_iter().find(|term| term.is_nominal() && (subtracts || !term.may_be_score())) {
            // One map's codes in the hundreds and another's in the units, or each in its own part of the grid.
            let is_spread = |term: &&Term| term.factors.iter().product::<f64>() >= 10.0 || term.is_masked;
            let is_coded =
                |term: &Term| term.quantity.data_kind() == DataKind::Categorical || term.quantity.is_tentative;
            let is_recoding = !subtracts && pair.iter().any(is_spread) && both(&is_coded);
            let pending = codes.quantity.check(Operation::Spread).filter(|_| !is_recoding);
            let term = if is_recoding { codes.becoming(Kind::Class, "it combines codes") } else { Term::unknown() };
            return (Term { pending, is_masked: left.is_masked, ..term }, None);
        }
        if !subtracts
            && (both(&Term::is_direction) || both(&|term| term.is(Kind::Logarithm) && !term.quantity.has_role("gain")))
        {
            self.raise(left.quantity.check(Operation::Accumulate));
        }
        let is_rate = |term: &Term| term.is(Kind::Density) || term.is(Kind::Ratio);
        let is_unweighted = both(&|term| term.factors.is_empty());
        if is_unweighted && (left.is(Kind::Amount) && is_rate(&right) || is_rate(&left) && right.is(Kind::Amount)) {
            let [own, other] = pair.map(|term| format!("{} holds {}", term.name(), term.quantity.describe()));
            self.raise([Fault::new(
                "units_differ",
                format!("{own}, and {other}. An amount and a rate cannot be added or compared."),
            )]);
        }
        self.raise(super::unlike_legends(&left, &right).filter(|_| subtracts));
        let (conversion, is_longitude) = (self.align(&left, &right, !subtracts), both(&|term| term.is_longitude));
        (Term { is_longitude, ..sum_of(left, right, subtracts) }, conversion)
    }

    pub fn multiply(&mut self, left: Term, right: Term) -> Term {
        match (left.constant, right.constant) {
            (Some(one), Some(other)) => return Term::constant(one * other),
            (None, Some(factor)) => return self.scale(left, factor),
            (Some(factor), None) => return self.scale(right, factor),
            (None, None) => {}
        }
        if left.is_longitude && right.is_longitude {
            self.square(&left);
        }
        // The factors of either are the product's, which may need them to be explained.
        let factors = [&left.factors[..], &right.factors].concat();
        let (left, right) = (self.settle(left), self.settle(right));
        if let Some((mask, term)) = [(&left, &right), (&right, &left)].into_iter().find(|(mask, _)| mask.is(Kind::Mask))
        {
            let span = term.span.map(|span| span.union(Span { low: 0.0, high: 0.0, are_whole: true }));
            let masked = Term { span, is_masked: true, is_untouched: false, ..term.clone().filled(0.0, Some(mask)) };
            return mask.factors.iter().fold(masked, |masked, factor| self.scale(masked, *factor));
        }
        for term in [&left, &right]
            .into_iter()
            .filter(|term| term.is_nominal() && !term.may_be_score() || term.is(Kind::Logarithm))
        {
            self.raise(term.quantity.check(Operation::Weigh));
        }
        let is_area = |term: &Term| term.quantity.parsed_unit().is_some_and(|unit| unit.is_area());
        let rank = |term: &Term| {
            [Kind::Density, Kind::Ratio, Kind::Amount].iter().position(|kind| term.is(*kind)).unwrap_or(3)
        };
        let is_weight = |term: &Term| u8::from(is_area(term)) + u8::from(term.is(Kind::Amount));
        let weighed = if is_weight(&left) <= is_weight(&right) { &left } else { &right };
        let weighted = Some(Box::new(weighed.clone().without_copies().quantity));
        let (first, second) = if rank(&left) <= rank(&right) { (left, right) } else { (right, left) };
        let amount = |of: &Term| Term {
            weighted: weighted.clone(),
            ..of.becoming(Kind::Amount, "it is a product with an amount").without_copies()
        };
        let unscaled = |term: &Term, effect: String| {
            factors
                .is_empty()
                .then(|| term.quantity.fault("units_differ", &effect).better("apply that factor", "gives the amount"))
        };
        let (own, other) = (first.quantity.parsed_unit(), second.quantity.parsed_unit());
        match (first.kind(), second.kind()) {
            (Some(Kind::Density), _) if is_area(&second) => {
                let excess = own
                    .and_then(|unit| unit.per_area)
                    .zip(other)
                    .map(|(per, area)| per / area.factor)
                    .filter(|excess| (excess - 1.0).abs() > 1e-3);
                let effect = |excess| {
                    format!(
                        "The area is in {}, so the product must be divided by {excess}.",
                        second.quantity.unit.as_deref().unwrap_or_default()
                    )
                };
                Term { unscaled: excess.and_then(|excess| unscaled(&first, effect(excess))), ..amount(&second) }
            }
            (Some(Kind::Density), Some(Kind::Ratio)) => Term { factors, is_untouched: false, span: None, ..first },
            (Some(Kind::Ratio), Some(Kind::Amount)) => {
                let is_percent = own.is_some_and(|unit| unit.is_percent());
                let unscaled =
                    unscaled(&first, "The product must be divided by 100.".to_owned()).filter(|_| is_percent);
                Term { unscaled, ..amount(&second) }
            }
            (Some(Kind::Amount), _) => amount(&first),
            (_, Some(Kind::Amount)) => amount(&second),
            _ => Term::unknown(),
        }
    }

    /// Pythagoras holds for degrees of longitude only once they are shortened for the latitude.
    pub(super) fn square(&mut self, term: &Term) {
        let is_shortened =
            term.factors.iter().any(|factor| !(110.0..112.0).contains(factor) && !(110e3..112e3).contains(factor));
        let message =
            "The query takes a degree of longitude to be as long as one of latitude, which holds only at the equator.";
        let fault = Fault::new("distance_in_degrees", message).better("ST_Distance", "is in metres on the ground");
        self.raise((term.is_longitude && !is_shortened).then_some(fault));
    }

    pub fn divide(&mut self, left: Term, right: Term) -> (Term, Conversion) {
        match (left.constant, right.constant) {
            (Some(one), Some(other)) => return (Term::constant(one / other), None),
            (None, Some(divisor)) => return (self.scale(left, divisor.recip()), None),
            _ => {}
        }
        let factors = left.factors.clone();
        let (left, right) = (self.settle(left), self.settle(right));
        if right.is(Kind::Mask) {
            return (left, None);
        } else if let Some(weighted) = &left.weighted {
            return (Term::derived(*weighted.clone()), None);
        }
        for term in [&left, &right]
            .into_iter()
            .filter(|term| term.is_nominal() && !term.may_be_score() || term.is(Kind::Logarithm))
        {
            self.raise(term.quantity.check(Operation::Weigh));
        }
        self.raise(right.quantity.check(Operation::Weigh).filter(|fault| fault.code == "planar_size"));
        if left.quantity.is_spectral() && right.quantity.is_spectral() {
            return (self.spectral_index(&left, &right), None);
        }
        let (own, other) = (left.quantity.parsed_unit(), right.quantity.parsed_unit());
        let are_alike = own.zip(other).is_some_and(|(own, other)| own.is_like(&other) && !own.is_temperature());
        let conversion = if are_alike && factors.is_empty() { self.align(&left, &right, false) } else { None };
        // Whole numbers in a table that nothing describes are counts far more often than not.
        let counts = |term: &Term| {
            let is_whole = term.span.is_some_and(|span| span.are_whole && span.low >= 0.0);
            term.is(Kind::Amount) || term.quantity.is_tentative && term.quantity.field.is_some() && is_whole
        };
        let is_area = other.is_some_and(|unit| unit.is_area());
        let mut term = match () {
            () if left.is_constant()
                || !counts(&right)
                || left.quantity.copies.is_some() && right.quantity.copies.is_none() && !is_area =>
            {
                return (Term::unknown(), conversion);
            }
            () if is_area && !are_alike => {
                // A factor of the amount, such as 10,000, is the area that it is per.
                let per = left.factors.iter().product::<f64>();
                let [over, under] = [&left, &right].map(|term| term.quantity.unit.as_deref());
                let number = if per == 1.0 { String::new() } else { format!("{per} ") };
                let unit = format!("{}/{number}{}", over.unwrap_or("count"), under.unwrap_or_default());
                let is_known = per >= 1.0 && left.factors == factors && right.factors.is_empty();
                left.becoming(Kind::Density, "it was divided by an area").in_unit(is_known.then_some(&unit))
            }
            () => left
                .becoming(Kind::Ratio, "it was divided by an amount")
                .in_unit((are_alike || own.is_none() && other.is_none()).then_some("1")),
        };
        let base = right.quantity.field.clone().unwrap_or_else(|| "denominator".to_owned());
        (term.quantity.base, term.quantity.copies) = (Some(if is_area { "area".to_owned() } else { base }), None);
        if term.is(Kind::Ratio) {
            term.factors = factors;
        }
        // With factors on either side, the unit that it has by name is not the whole of it.
        term.exact_unit = term.exact_unit.filter(|_| {
            term.factors.is_empty() && right.factors.is_empty() && left.factors.is_empty() && left.exact_unit == own
        });
        (term, conversion)
    }

    fn spectral_index(&mut self, over: &Term, under: &Term) -> Term {
        if let Some(offset) = under.quantity.added_offset {
            let effect = "Its darkest cells show that its producer's offset is still in its values, which pulls a ratio of bands towards 0.";
            let remedy =
                format!("subtract {} from each band first", rounded(offset / under.factors.iter().product::<f64>()));
            self.raise([Fault::new("offset_not_applied", format!("{} is a band of an image. {effect}", under.name()))
                .better(remedy, "gives reflectances")]);
        }
        if over.difference_of.as_ref().is_some_and(|bands| *bands == ["red", "nir"]) {
            let message = "The expression takes near infrared from red, so vegetation comes out negative.";
            self.raise([Fault::new("bands_swapped", message).better("(nir - red) / (nir + red)", "is NDVI")]);
        }
        let mut index = over.becoming(Kind::Measure, "it is a ratio of spectral bands");
        if over.difference_of.is_some() {
            let size = over.factors.iter().product::<f64>().abs().max(1.0);
            index.span = Some(Span { low: -1.0, high: 1.0, are_whole: false }).filter(|_| size < 3.0);
            index.quantity.role = Some("index".to_owned());
        }
        index
    }
}

fn sum_of(left: Term, right: Term, subtracts: bool) -> Term {
    let is_score = |term: &Term| term.is(Kind::Score) || term.may_be_score();
    let are_spectral = left.quantity.is_spectral() && right.quantity.is_spectral();
    // The one without a factor sets the unit, as a temperature does beside a lapse rate times a height.
    let (main, minor) = match () {
        () if left.quantity.is_plain() && !right.quantity.is_plain() && right.factors.is_empty() => (&right, &left),
        () if !left.factors.is_empty() && right.factors.is_empty() && !are_spectral => (&right, &left),
        () => (&left, &right),
    };
    let is_alike = main.quantity.kind == minor.quantity.kind && main.quantity.role == minor.quantity.role;
    if is_score(&left) && is_score(&right) && [&left, &right].iter().any(|term| term.is(Kind::Score)) {
        return left.becoming(Kind::Score, "it adds up scores");
    } else if main.quantity.data_kind() == DataKind::Categorical
        || !(main.factors.is_empty() || is_alike || are_spectral)
    {
        return Term::unknown();
    }
    let mut sum = Term { exact_unit: None, ..Term::derived(main.quantity.clone()) };
    // Two masked parts may make a whole.
    sum.quantity.filler = None;
    sum.quantity.copies = sum.quantity.copies.or(minor.quantity.copies.clone());
    sum.quantity.support = sum.quantity.support.or(minor.quantity.support.clone());
    sum.quantity.added_offset = sum.quantity.added_offset.or(minor.quantity.added_offset);
    if are_spectral {
        sum.difference_of =
            left.quantity.role.clone().zip(right.quantity.role.clone()).map(Into::into).filter(|_| subtracts);
        (sum.quantity.role, sum.span) = (Some("reflectance".to_owned()), left.span);
        sum.factors = [left.factors, right.factors]
            .into_iter()
            .find(|factors| factors.iter().any(|factor| *factor > 1.0))
            .map_or(Vec::new(), |_| vec![1.0]);
    } else if subtracts && is_alike && sum.is(Kind::Logarithm) {
        sum.quantity.role = Some("gain".to_owned());
    } else if subtracts && is_alike && sum.quantity.has_role("index") {
        sum.span = left.span.zip(right.span).map(|(one, two)| Span {
            low: one.low - two.high,
            high: one.high - two.low,
            ..one.union(two)
        });
    } else if subtracts && is_alike {
        sum.quantity.role = None;
    } else if is_alike && sum.quantity.has_role("temperature") {
        sum.span = left.span.zip(right.span).map(|(one, two)| Span {
            low: one.low + two.low,
            high: one.high + two.high,
            ..one.union(two)
        });
    }
    sum
}
