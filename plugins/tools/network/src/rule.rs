//! Who travels, and what one line allows them.

use geowarrant_kit::prelude::*;

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Drive,
    Walk,
    Cycle,
    Any,
}

/// Of one feature.
#[derive(Clone, Copy)]
pub struct Rule {
    /// Along its vertices, and against them.
    pub is_open: [bool; 2],
    /// In km/h. NaN where it is not known.
    pub speed: f64,
}

impl Rule {
    pub const CLOSED: Self = Self { is_open: [false; 2], speed: f64::NAN };
}

pub fn word(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_lowercase(),
        other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
    }
}
