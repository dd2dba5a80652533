//! Cells as indices into a grid with a ring of empty cells round it, so that every real cell has eight neighbours.

use std::ops::Range;

/// East, then clockwise. Rows run south.
const COMPASS: [[i32; 2]; 8] = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];

/// The order in which equally good ways are taken: along the axes first.
pub const PREFERRED_WAYS: [usize; 8] = [0, 2, 4, 6, 1, 3, 5, 7];

pub const fn opposite(way: usize) -> usize {
    way ^ 4
}

#[derive(Clone, Copy)]
pub struct Lattice {
    pub width: usize,
    pub height: usize,
    /// The columns and rows that each way spans.
    pub moves: [[i32; 2]; 8],
    offsets: [isize; 8],
}

impl Lattice {
    /// `signs` are -1 for columns that run west, and for rows that run north.
    pub fn new(width: usize, height: usize, signs: [i32; 2]) -> Self {
        let moves = COMPASS.map(|[across, down]| [across * signs[0], down * signs[1]]);
        let offsets = moves.map(|[across, down]| across as isize + down as isize * (width as isize + 2));
        Self { width, height, moves, offsets }
    }

    /// With the ring.
    pub fn len(&self) -> usize {
        self.stride() * (self.height + 2)
    }

    pub fn stride(&self) -> usize {
        self.width + 2
    }

    pub fn cell(&self, column: usize, row: usize) -> usize {
        (row + 1) * self.stride() + column + 1
    }

    /// The column and row of a real cell.
    #[inline]
    pub fn position(&self, cell: usize) -> [usize; 2] {
        [cell % self.stride() - 1, cell / self.stride() - 1]
    }

    /// In columns and rows from the raster's corner.
    pub fn centre(&self, cell: usize) -> [f64; 2] {
        self.position(cell).map(|index| index as f64 + 0.5)
    }

    pub fn row(&self, row: usize) -> Range<usize> {
        self.cell(0, row)..self.cell(self.width, row)
    }

    /// From the first real cell to the last. Those of the ring between them are empty.
    pub fn cells(&self) -> Range<usize> {
        self.cell(0, 0)..self.cell(self.width, self.height - 1)
    }

    #[inline]
    pub fn next(&self, cell: usize, way: usize) -> usize {
        cell.wrapping_add_signed(self.offsets[way])
    }

    #[inline]
    pub fn around(&self, cell: usize) -> [usize; 8] {
        self.offsets.map(|offset| cell.wrapping_add_signed(offset))
    }
}
