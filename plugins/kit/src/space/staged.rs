//! A band copied to a scratch raster, from which workers read any area, however far it reaches.

use super::{Area, GroundGrid};
use crate::blocks::{SIDE, Scratch};
use crate::prelude::*;

#[message]
#[derive(Clone, Copy)]
pub enum Staged {
    Single(Scratch<f32>),
    Double(Scratch<f64>),
}

impl Staged {
    pub const TILE: Size = Size { width: SIDE, height: SIDE };

    /// Only the tiles that are needed.
    pub fn of(channel: &Channel, is_needed: impl Fn(&Window) -> bool) -> Result<Self> {
        let size = channel.grid.size;
        size.check_limit(1)?;
        let staged = match channel.is_wide()? || channel.scaling != Scaling::NONE {
            true => Self::Double(Scratch::new(size, SIDE)?),
            false => Self::Single(Scratch::new(size, SIDE)?),
        };
        let tiles = size.cover(Self::TILE).into_iter().filter(is_needed).map(|tile| (tile, ()));
        channel.blocks().run(&staged, tiles, Ok).map(|()| staged)
    }

    /// NaN beyond the grid.
    pub fn read(self, grid: &GroundGrid, area: Area) -> Result<Vec<f64>> {
        match self {
            Self::Single(cells) => grid.read(cells, area, f64::NAN),
            Self::Double(cells) => grid.read(cells, area, f64::NAN),
        }
    }
}

impl Kernel for Staged {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        match self {
            Self::Single(cells) => {
                cells.write(block.window, &Vec::from_iter(block.inputs[0].iter().map(|cell| *cell as f32)))
            }
            Self::Double(cells) => cells.write(block.window, &block.inputs[0]),
        }
    }
}
