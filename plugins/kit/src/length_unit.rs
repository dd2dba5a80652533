//! The units in which a caller gives a distance on the ground.

use crate::value;

/// A unit for distances on the ground.
#[value]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum LengthUnit {
    #[default]
    M,
    Km,
    Ft,
    Mi,
}

impl LengthUnit {
    /// An argument in this unit, in metres. It must be above 0.
    pub fn positive(self, argument: &str, length: f64) -> crate::Result<f64> {
        Some(length * self.metres())
            .filter(|metres| *metres > 0.0 && *metres <= 1e9)
            .ok_or_else(|| crate::err_argument!("{argument} must be above 0, and at most a million kilometres."))
    }

    /// How long one is. Feet and miles are the international ones.
    pub const fn metres(self) -> f64 {
        match self {
            Self::M => 1.0,
            Self::Km => 1000.0,
            Self::Ft => 0.3048,
            Self::Mi => 1609.344,
        }
    }
}
