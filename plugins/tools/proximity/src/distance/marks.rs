//! Which cells, or which parts of a shape, count as sources.

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;

#[input]
#[derive(Clone, Copy, PartialEq)]
pub enum To {
    Shapes,
    Edge,
    Outlines,
    Nodata,
}

#[message]
#[derive(Clone)]
pub enum Pick {
    NotZero,
    Values(Vec<f64>),
    Nodata,
}

impl Pick {
    /// The cell's value if it is a source, and otherwise NaN.
    #[inline]
    pub fn of(&self, cell: f64) -> f64 {
        match self {
            Self::NotZero if cell != 0.0 => cell,
            Self::Values(values) if values.contains(&cell) => cell,
            Self::Nodata if cell.is_nan() => 0.0,
            _ => f64::NAN,
        }
    }
}

/// How a worker tells which of a block's cells are sources.
#[message]
#[derive(Clone)]
pub enum Marks {
    None,
    /// Numbers from 1 among these ids.
    Burnt(Scratch<u32>, Vec<f64>),
    /// From the block's first input.
    Read(Pick),
}

impl Marks {
    /// Each cell's id, or NaN. Empty where there are none.
    pub fn of(&self, block: &Block) -> Result<Vec<f64>> {
        Ok(match self {
            Self::None => Vec::new(),
            Self::Burnt(numbers, ids) => numbers
                .read(block.window)?
                .into_iter()
                .map(|number| number.checked_sub(1).map_or(f64::NAN, |place| ids[place as usize]))
                .collect(),
            Self::Read(pick) => block.inputs[0].iter().map(|cell| pick.of(*cell)).collect(),
        })
    }
}
