//! The cells of some bands over one window, on their way into an output.

use super::{Dtype, Values};

pub(super) enum Planes {
    Values(Vec<Values>),
    /// Band after band, with the bytes that each takes.
    Stored(Vec<u8>, Dtype, usize),
}

impl Planes {
    /// Each band's bytes, and their type.
    pub fn each(&self) -> Vec<(&[u8], Dtype)> {
        match self {
            Self::Values(bands) => Vec::from_iter(bands.iter().map(|values| match values {
                Values::Single(cells) => (bytemuck::cast_slice(cells), Dtype::FLOAT32),
                Values::Double(cells) => (bytemuck::cast_slice(cells), Dtype::FLOAT64),
            })),
            Self::Stored(cells, dtype, length) => cells.chunks(*length).map(|plane| (plane, *dtype)).collect(),
        }
    }
}
