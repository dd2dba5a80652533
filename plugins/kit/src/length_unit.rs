//! The units in which a caller gives a distance on the ground.

use crate::value;

/// A unit for distances on the ground.
#[value]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LengthUnit {
    M,
    Km,
    Ft,
    Mi,
}

impl LengthUnit {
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
