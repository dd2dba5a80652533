//! Following a band's scale and offset through sums and products, to where something is divided by it.

use super::band::{Band, Bands, Flaw, Role, is_near};
use super::faults::Ledger;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// It gives one of the two.
    Choose,
    Compare,
    Other,
}

impl Operator {
    pub fn named(name: &str) -> Self {
        match name {
            "add" | "+" => Self::Add,
            "subtract" | "-" => Self::Subtract,
            "multiply" | "*" => Self::Multiply,
            "divide" | "/" => Self::Divide,
            "min" | "max" | "firstNonZero" => Self::Choose,
            "lt" | "lte" | "gt" | "gte" | "eq" | "neq" | "and" | "or" => Self::Compare,
            "<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||" => Self::Compare,
            _ => Self::Other,
        }
    }
}

/// `method` is what the expression calls this step.
pub fn operate(ledger: &mut Ledger, method: &str, operator: Operator, left: &Bands, right: &Bands) -> Bands {
    left.paired(right, |left, right| {
        let mut band = match (operator, left.constant, right.constant) {
            (Operator::Other, ..) => Band::default(),
            (Operator::Compare, ..) => Band { role: Role::Mask, ..Band::default() },
            // A bound on stored numbers is a stored number.
            (Operator::Choose, _, Some(_)) => Band { constant: None, ..left.clone() },
            (Operator::Choose, ..) => left.or(right),
            (_, _, Some(constant)) => with_constant(left, operator, constant),
            (Operator::Add | Operator::Multiply, Some(constant), _) => with_constant(right, operator, constant),
            (Operator::Subtract, Some(constant), _) => {
                with_constant(&with_constant(right, Operator::Multiply, -1.0), Operator::Add, constant)
            }
            (Operator::Multiply, ..) => product(left, right),
            // Stored numbers cancel, and a computed number may be their scale.
            (Operator::Divide, ..) if right.role == Role::Factor || left.pending() == right.pending() => {
                Band::default()
            }
            (Operator::Divide, ..) => {
                Band { unscaled: left.unscaled.clone().or(right.unscaled.clone()), ..Band::default() }
            }
            _ => sum(left, operator, right),
        };
        (band.name, band.faults) = (left.name.clone(), &left.faults | &right.faults);
        // The first band that has a projection gives it.
        band.is_composite = if left.constant.is_some() { right.is_composite } else { left.is_composite };
        let is_like_with_like =
            matches!(operator, Operator::Add | Operator::Subtract | Operator::Choose | Operator::Compare);
        if operator == Operator::Divide && right.flaw() >= Flaw::Constant {
            band.faults.insert(ledger.unscaled_index(right, method));
        } else if is_like_with_like {
            band.faults.extend(ledger.scales_mixed(left, right, method));
            // The offset is a fraction too, and is judged where it matters.
            let may_be_offset = operator != Operator::Compare && left.pending()[1] != 0.0;
            let fraction = right.constant.filter(|constant| constant.fract() != 0.0 && !may_be_offset);
            band.faults.extend(fraction.and_then(|constant| ledger.real_constant(left, constant, method)));
        }
        band
    })
}

fn product(left: &Band, right: &Band) -> Band {
    let (band, other) =
        if left.role == Role::Value || right.role == Role::Mask { (left, right) } else { (right, left) };
    let counts = [left, right].into_iter().find(|band| band.is_amount);
    match (other.role, counts) {
        (Role::Mask, _) => band.or(&Band::of_constant(0.0)),
        (Role::Value | Role::Factor, Some(counts)) => {
            Band { origin: counts.origin.clone(), is_amount: true, ..Band::default() }
        }
        (Role::Factor, _) => Band::default(),
        _ => mixture(left, right),
    }
}

fn sum(left: &Band, operator: Operator, right: &Band) -> Band {
    let are_stored_alike = left.stored().is_some() && right.stored().is_some() && left.pending() == right.pending();
    match left.pending() {
        // Their scale is the result's too.
        [scale, 0.0] if are_stored_alike && scale != 1.0 => Band { is_summed: true, ..left.clone() },
        // The offsets cancel.
        _ if operator == Operator::Subtract && [left.flaw(), right.flaw()] == [Flaw::Offset; 2] => left.derived(),
        _ => Band { is_amount: left.is_amount && right.is_amount, ..mixture(left, right) },
    }
}

fn mixture(left: &Band, right: &Band) -> Band {
    let worse = if right.flaw() > left.flaw() { right } else { left };
    let unscaled = left.unscaled.clone().or(right.unscaled.clone());
    Band { origin: worse.origin.clone(), mixed: worse.flaw(), unscaled, ..Band::default() }
}

fn with_constant(band: &Band, operator: Operator, constant: f64) -> Band {
    let [factor, added] = match operator {
        Operator::Add => [1.0, constant],
        Operator::Subtract => [1.0, -constant],
        Operator::Divide => [1.0 / constant, 0.0],
        _ => [constant, 0.0],
    };
    // A sum of reflectances is followed as one, for the constant that a formula may add to it.
    let band = &if band.is_summed && added != 0.0 {
        Band { mixed: band.flaw(), linear: None, ..band.clone() }
    } else {
        band.clone()
    };
    let ([scale, _], earlier) = (band.pending(), band.linear.map_or(1.0, |[earlier, _]| earlier));
    let is_scaled = match scale {
        1.0 => added != 0.0,
        _ => is_near(factor, scale) || is_near(earlier * factor, scale),
    };
    let mixed = match band.mixed {
        // An offset is taken away at last.
        Flaw::Offset if added < 0.0 => Flaw::None,
        Flaw::Unscaled if factor.abs() <= 0.01 => Flaw::None,
        Flaw::Unscaled if (0.01..=10.0).contains(&added.abs()) => Flaw::Constant,
        other => other,
    };
    Band {
        linear: band.linear.filter(|_| factor != 0.0).map(|[earlier, sum]| [earlier * factor, sum * factor + added]),
        constant: band.constant.map(|own| own * factor + added),
        has_classes: band.has_classes && [factor, added] == [1.0, 0.0],
        unscaled: band.unscaled.clone().filter(|_| !is_scaled && factor != 0.0),
        role: if band.role == Role::Mask { Role::Value } else { band.role },
        mixed,
        ..band.clone()
    }
}
