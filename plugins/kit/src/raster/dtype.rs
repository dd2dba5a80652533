//! The types that a caller may choose for an output's cells.

use crate::value;

/// The type of an output's cells.
#[value]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Dtype {
    Uint8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Float32,
    Float64,
}
