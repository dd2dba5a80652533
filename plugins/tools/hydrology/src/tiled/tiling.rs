//! A grid cut into squares, and the cells round the edge of each.

use geowarrant_kit::blocks::{SIDE, Scratch, Stored};
use geowarrant_kit::prelude::*;

use crate::lattice::Lattice;
use crate::site::Site;

/// A column and a row.
pub type Place = [u32; 2];

#[message]
#[derive(Clone, Copy)]
pub struct Tiling {
    pub size: [u32; 2],
    pub side: u32,
    signs: [i32; 2],
}

impl Tiling {
    pub fn of(site: &Site) -> Self {
        let (Size { width, height }, side) = (site.channel.grid.size, call::limit("block_side"));
        Self { size: [width, height], side: side.map_or(SIDE, |side| side as u32), signs: site.lattice.signs() }
    }

    fn extent(&self) -> Size {
        Size { width: self.size[0], height: self.size[1] }
    }

    pub fn blocks<'a>(&self) -> Blocks<'a> {
        Blocks::new(self.extent())
    }

    pub fn scratch<T: Stored>(&self) -> Result<Scratch<T>> {
        Scratch::new(self.extent(), self.side)
    }

    /// Row by row.
    pub fn windows(&self) -> Vec<Window> {
        self.extent().cover(Size { width: self.side, height: self.side })
    }

    pub fn tile_at(&self, [column, row]: Place) -> usize {
        (row / self.side * self.size[0].div_ceil(self.side) + column / self.side) as usize
    }

    /// A cell's tile, and its number on that tile's rim, where it must lie.
    pub fn on_rim(&self, place: Place) -> (usize, usize) {
        let size = [0, 1].map(|axis| self.side.min(self.size[axis] - place[axis] / self.side * self.side));
        (self.tile_at(place), rim_number(size, place.map(|at| at % self.side)))
    }

    /// None beyond the grid.
    pub fn beside(&self, [column, row]: Place, [across, down]: [i32; 2]) -> Option<Place> {
        let place = [column.checked_add_signed(across)?, row.checked_add_signed(down)?];
        (place[0] < self.size[0] && place[1] < self.size[1]).then_some(place)
    }

    pub fn lattice(&self, [width, height]: [u32; 2]) -> Lattice {
        Lattice::new(width as usize, height as usize, self.signs)
    }

    /// A cell's number in the whole grid's lattice.
    pub fn cell(&self, [column, row]: Place) -> usize {
        (row as usize + 1) * (self.size[0] as usize + 2) + column as usize + 1
    }
}

pub fn size_of(window: Window) -> [u32; 2] {
    [window.width, window.height]
}

/// Of a cell of a window, in the whole grid.
pub fn placed(window: Window, [column, row]: Place) -> Place {
    [window.column + column, window.row + row]
}

pub fn cell_in(lattice: &Lattice, [column, row]: Place) -> usize {
    lattice.cell(column as usize, row as usize)
}

/// The cells round the edge of a rectangle, in the order of their numbers: the top, the bottom, and then each row's ends.
pub fn rim([width, height]: [u32; 2]) -> impl Iterator<Item = Place> {
    let ends = move |length: u32| (0..length).step_by(length.max(2) as usize - 1);
    let rows = ends(height).flat_map(move |row| (0..width).map(move |column| [column, row]));
    rows.chain((1..height - 1).flat_map(move |row| ends(width).map(move |column| [column, row])))
}

pub fn rim_number([width, height]: [u32; 2], [column, row]: Place) -> usize {
    (match row {
        0 => column,
        _ if row == height - 1 => width + column,
        _ => 2 * width + (row - 1) * width.min(2) + column.min(1),
    }) as usize
}

/// The rows of a window's own cells, out of a lattice that has `margin` more before them on each axis.
pub fn own_rows<'a, T>(
    cells: &'a [T],
    lattice: &'a Lattice,
    margin: usize,
    window: Window,
) -> impl Iterator<Item = &'a [T]> {
    (0..window.height as usize).map(move |row| &cells[lattice.cell(margin, row + margin)..][..window.width as usize])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rim_has_each_outer_cell_once_under_its_number() {
        for size @ [width, height] in [[1, 1], [1, 5], [5, 1], [2, 2], [2, 4], [4, 2], [5, 3]] {
            let numbers = Vec::from_iter(super::rim(size).map(|place| super::rim_number(size, place) as u32));
            assert_eq!(numbers, Vec::from_iter(0..width * height - width.saturating_sub(2) * height.saturating_sub(2)));
        }
    }
}
