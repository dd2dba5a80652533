//! What functions make of a quantity.

use std::f64::consts::{PI, TAU};

use super::{Checker, Conversion, Term};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    /// A sine, cosine or tangent.
    OfAngle,
    /// The inverse of one.
    ToAngle,
    Radians,
    Degrees,
    Log10,
    /// To any other base.
    Log,
    /// `floor`, `round` and the like.
    Rounding,
    Abs,
    /// A remainder or a bit, which codes do have.
    Digits,
    Other,
}

impl Function {
    /// By the name that `raster_calc` and SQLite share.
    pub fn named(name: &str) -> Self {
        match name {
            "sin" | "cos" | "tan" => Self::OfAngle,
            "asin" | "acos" | "atan" | "atan2" => Self::ToAngle,
            "radians" => Self::Radians,
            "degrees" => Self::Degrees,
            "log10" => Self::Log10,
            "log" | "ln" | "log2" => Self::Log,
            "floor" | "ceil" | "ceiling" | "round" | "trunc" => Self::Rounding,
            "abs" => Self::Abs,
            "mod" | "bitand" | "sign" => Self::Digits,
            _ => Self::Other,
        }
    }
}

impl Checker {
    /// The conversion is for the argument.
    pub fn apply(&mut self, function: Function, mut term: Term) -> (Term, Conversion) {
        let factor = match function {
            Function::Radians => Some(PI / 180.0),
            Function::Degrees => Some(180.0 / PI),
            _ => None,
        };
        if let Some(factor) = factor {
            let settled = self.settle(term);
            return (self.multiply(settled, Term::constant(factor)), None);
        } else if term.is_constant() {
            return (if function == Function::Rounding { term } else { Term::unknown() }, None);
        }
        // The leading digits of a code are a code.
        term.pending = term
            .pending
            .filter(|_| function != Function::Rounding || !term.quantity.data_kind().eq(&DataKind::Categorical));
        let term = self.settle(term);
        let result = match function {
            Function::Rounding => Term { is_untouched: false, ..term },
            Function::Abs => Term { span: None, is_untouched: false, ..term },
            Function::Digits if term.is_direction() => Term { span: None, is_untouched: false, ..term },
            Function::Digits => Term::unknown(),
            _ if term.is_nominal() && !term.may_be_score() => {
                self.raise(term.quantity.check(Operation::Spread));
                Term::unknown()
            }
            Function::OfAngle => return (Term::unknown(), self.in_radians(&term)),
            Function::ToAngle => term.becoming(Kind::Angle, "it is an arc function").in_unit(Some("radians")),
            Function::Log10 | Function::Log if term.is(Kind::Logarithm) => {
                self.raise([term
                    .quantity
                    .fault("wrong_conversion", "They would be turned into logarithms a second time.")]);
                Term::unknown()
            }
            Function::Log10 => {
                let mut logarithm = Term { is_log10: true, ..Term::unknown() };
                logarithm.quantity.role = term.quantity.role.filter(|role| role == "backscatter");
                logarithm
            }
            _ => Term::unknown(),
        };
        (result, None)
    }

    fn in_radians(&mut self, term: &Term) -> Conversion {
        let remedy = |fault: Fault| fault.better("radians(x)", "is what sin, cos and tan take");
        match term.quantity.parsed_unit() {
            Some(unit) if unit.is_angle() && unit.factor != 1.0 => {
                // A factor below a tenth is a conversion of the caller's own, however rough.
                if term.factors.iter().product::<f64>().abs() < 0.1 {
                    return None;
                } else if self.converts {
                    self.conversions.push(format!("{} was converted from degrees to radians", term.name()));
                    return Some([unit.factor, 0.0]);
                }
                self.raise([remedy(term.quantity.fault("angle_not_in_radians", "The function takes radians."))]);
            }
            Some(unit) if unit.is_percent() => {
                let fault = term.quantity.fault("angle_not_in_radians", "A percentage is no angle.");
                self.raise([fault.better("x / 100", "is the tangent of a slope in percent")]);
            }
            None if term.factors.is_empty() => {
                let is_angle = term.is(Kind::Angle)
                    || term.quantity.has_role("slope")
                    || term.is_untouched && term.quantity.is_plain();
                let size = term.span.map(Span::size).filter(|size| is_angle && (1.5 * TAU..=360.0).contains(size))?;
                let message = format!(
                    "{} reaches {}, so it looks to be in degrees, and the function takes radians.",
                    term.name(),
                    rounded(size)
                );
                self.raise([remedy(Fault::new("angle_not_in_radians", message))]);
            }
            _ => {}
        }
        None
    }

    pub fn power(&mut self, base: Term, exponent: Term) -> Term {
        if let Some((base, exponent)) = base.constant.zip(exponent.constant) {
            return Term::constant(base.powf(exponent));
        }
        if exponent.constant == Some(2.0) {
            self.square(&base);
        }
        if base.constant == Some(10.0) && exponent.is(Kind::Logarithm) {
            if exponent.factors.is_empty() {
                let fault = exponent.quantity.fault("wrong_conversion", "A decibel is a tenth of a power of ten.");
                self.raise([fault.better("10 ^ (x / 10)", "is the power")]);
            }
            let mut power = exponent.becoming(Kind::Measure, "it was turned from decibels into power");
            power.quantity.role = exponent.quantity.role.filter(|role| role == "backscatter");
            return power;
        }
        [base, exponent].into_iter().for_each(|term| drop(self.apply(Function::Other, term)));
        Term::unknown()
    }
}
