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
    /// The ways in the order of their cells in memory, and the same of their offsets.
    by_place: [(u8, i32); 8],
}

impl Lattice {
    /// `signs` are -1 for columns that run west, and for rows that run north.
    pub fn new(width: usize, height: usize, signs: [i32; 2]) -> Self {
        let moves = COMPASS.map(|[across, down]| [across * signs[0], down * signs[1]]);
        let offsets = moves.map(|[across, down]| across as isize + down as isize * (width as isize + 2));
        let mut by_place: [(u8, i32); 8] = std::array::from_fn(|way| (way as u8, offsets[way] as i32));
        by_place.sort_by_key(|(_, offset)| *offset);
        Self { width, height, moves, offsets, by_place }
    }

    pub fn signs(&self) -> [i32; 2] {
        [self.moves[0][0], self.moves[2][1]]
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

    /// On a border it is the next one, except on the raster's last edge.
    pub fn cell_at(&self, [column, row]: [f64; 2]) -> Option<usize> {
        let index = |at: f64, cells: usize| (0.0..=cells as f64).contains(&at).then(|| (at as usize).min(cells - 1));
        Some(self.cell(index(column, self.width)?, index(row, self.height)?))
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

    /// The bytes of a cell's neighbours in one word. Testing them together spares eight branches that cannot be predicted.
    #[inline]
    pub fn gather(&self, bytes: &[u8], cell: usize) -> Gathered {
        let word = |first: usize| u64::from(u32::from_le_bytes(bytes[first..first + 4].try_into().unwrap_or_default()));
        let (above, beside, below) = (word(cell - self.stride() - 1), word(cell - 1), word(cell + self.stride() - 2));
        Gathered(above & 0xFF_FFFF | (beside & 0xFF) << 24 | (beside & 0xFF_0000) << 16 | (below >> 8) << 40)
    }

    /// Each with its way.
    #[inline]
    pub fn each(&self, cell: usize, Chosen(mut chosen): Chosen) -> impl Iterator<Item = (usize, usize)> {
        std::iter::from_fn(move || {
            let (way, offset) = self.by_place.get(chosen.trailing_zeros() as usize / 8)?;
            chosen &= chosen - 1;
            Some((usize::from(*way) % 8, cell.wrapping_add_signed(*offset as isize)))
        })
    }
}

#[derive(Clone, Copy)]
pub struct Gathered(u64);

/// Some of a cell's neighbours: the top bit of each one's byte.
#[derive(Clone, Copy)]
pub struct Chosen(u64);

impl Gathered {
    /// Those whose byte is `value` in the bits of `mask`.
    #[inline]
    pub fn matching(self, mask: u8, value: u8) -> Chosen {
        let spread = |byte: u8| u64::from_le_bytes([byte; 8]);
        let differing = self.0 & spread(mask) ^ spread(value);
        Chosen(!(((differing & spread(0x7F)) + spread(0x7F)) | differing) & spread(0x80))
    }
}

impl Chosen {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
