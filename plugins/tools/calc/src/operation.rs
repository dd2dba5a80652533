//! The operators and functions, each as a loop over many cells. NaN stands for nodata, and no result is infinite.

use geowarrant_kit::message;

/// Declares the operations of one arity, with the names that they have as functions and what each does to a cell.
macro_rules! operations {
    ($kind:ident($cells:ident $(, $others:ident)?) over $pairs:expr, $pattern:pat, $own:ident; $($variant:ident $names:tt => $value:expr,)*) => {
        #[message]
        #[derive(Clone, Copy, PartialEq)]
        pub enum $kind {
            $($variant,)*
        }

        impl $kind {
            const NAMES: &[(Self, &[&str])] = &[$((Self::$variant, &$names),)*];

            pub fn named(name: &str) -> Option<Self> {
                Self::NAMES.iter().find(|(_, names)| names.contains(&name)).map(|(operation, _)| *operation)
            }

            /// As a function; empty for an operator.
            pub fn name(self) -> &'static str {
                Self::NAMES.iter().find(|(operation, _)| *operation == self).and_then(|(_, names)| names.first()).unwrap_or(&"")
            }

            /// In place.
            pub fn apply(self, $cells: &mut [f64] $(, $others: &[f64])?) {
                match self {
                    $(Self::$variant => $pairs.for_each(|$pattern| *$own = $value),)*
                }
            }
        }
    };
}

operations! {
    Unary(cells) over cells.iter_mut(), x, x;
    Negate [] => -*x,
    Not [] => test(*x == 0.0, *x, 0.0),
    Abs ["abs"] => x.abs(),
    Sqrt ["sqrt"] => x.sqrt(),
    Exp ["exp"] => finite(x.exp()),
    Log ["log", "ln"] => finite(x.ln()),
    Log10 ["log10"] => finite(x.log10()),
    Log2 ["log2"] => finite(x.log2()),
    Sin ["sin"] => x.sin(),
    Cos ["cos"] => x.cos(),
    Tan ["tan"] => x.tan(),
    Asin ["asin", "arcsin"] => x.asin(),
    Acos ["acos", "arccos"] => x.acos(),
    Atan ["atan", "arctan"] => x.atan(),
    Radians ["radians"] => x.to_radians(),
    Degrees ["degrees"] => finite(x.to_degrees()),
    Floor ["floor"] => x.floor(),
    Ceil ["ceil"] => x.ceil(),
    Round ["round"] => x.round(),
    Trunc ["trunc", "int"] => x.trunc(),
    Sign ["sign"] => if *x == 0.0 { 0.0 } else { x.signum() },
    IsNodata ["isnodata", "isnan"] => test(x.is_nan(), 0.0, 0.0),
}

operations! {
    Binary(cells, others) over cells.iter_mut().zip(others.iter().copied()), (x, y), x;
    Add [] => finite(*x + y),
    Subtract [] => finite(*x - y),
    Multiply [] => finite(*x * y),
    Divide [] => finite(*x / y),
    Remainder ["mod"] => remainder(*x, y),
    Power ["pow", "power"] => known(finite(if y == 2.0 { *x * *x } else { x.powf(y) }), *x, y),
    Less [] => test(*x < y, *x, y),
    AtMost [] => test(*x <= y, *x, y),
    More [] => test(*x > y, *x, y),
    AtLeast [] => test(*x >= y, *x, y),
    Equal [] => test(*x == y, *x, y),
    Unequal [] => test(*x != y, *x, y),
    And [] => test((*x != 0.0) & (y != 0.0), *x, y),
    Or [] => test((*x != 0.0) | (y != 0.0), *x, y),
    Min ["min", "minimum"] => known(if y < *x { y } else { *x }, *x, y),
    Max ["max", "maximum"] => known(if y > *x { y } else { *x }, *x, y),
    Atan2 ["atan2", "arctan2"] => x.atan2(y),
    Hypot ["hypot"] => finite(x.hypot(y)),
    Bit ["bit"] => bits(*x, y, |flags, place| u32::try_from(place).ok().and_then(|place| flags.checked_shr(place)).map(|rest| rest & 1)),
    BitAnd ["bitand"] => bits(*x, y, |flags, mask| Some(flags & mask)),
    Coalesce ["coalesce"] => if x.is_nan() { y } else { *x },
}

/// Each function's own.
pub fn names() -> String {
    let all = Unary::NAMES.iter().map(|(_, names)| names).chain(Binary::NAMES.iter().map(|(_, names)| names));
    all.filter_map(|names| names.first().copied()).collect::<Vec<_>>().join(", ")
}

fn finite(value: f64) -> f64 {
    if value.abs() < f64::INFINITY { value } else { f64::NAN }
}

fn known(value: f64, x: f64, y: f64) -> f64 {
    if x.is_nan() | y.is_nan() { f64::NAN } else { value }
}

fn test(holds: bool, x: f64, y: f64) -> f64 {
    known(if holds { 1.0 } else { 0.0 }, x, y)
}

/// With the sign of the divisor, so that an angle stays within 0 to 360.
fn remainder(x: f64, y: f64) -> f64 {
    let rest = x % y;
    if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest }
}

fn bits(x: f64, y: f64, work: impl Fn(i64, i64) -> Option<i64>) -> f64 {
    let whole = |value: f64| (value.fract() == 0.0 && value.abs() <= 2f64.powi(53)).then_some(value as i64);
    whole(x).zip(whole(y)).and_then(|(x, y)| work(x, y)).map_or(f64::NAN, |value| value as f64)
}
