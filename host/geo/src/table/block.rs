//! Many rows of a sheet as they stand in its file, in a few allocations.

use super::Record;
use super::cell::Cell;

#[derive(Default)]
pub struct Block {
    text: String,
    /// Where each cell's text ends.
    cell_ends: Vec<u32>,
    /// For a workbook: each cell's number, if it is one.
    numbers: Vec<Option<f64>>,
    /// How many cells there are up to each row's end.
    row_ends: Vec<u32>,
}

impl Block {
    /// A block is ended at so many rows, or bytes of text.
    const FULL: (usize, usize) = (16_384, 2 << 20);

    pub fn push_fields(&mut self, record: &csv::StringRecord) {
        let mut end = self.text.len() as u32;
        self.text.push_str(record.as_slice());
        self.cell_ends.extend(record.as_byte_record().iter().map(|field| {
            end += field.len() as u32;
            end
        }));
        self.row_ends.push(self.cell_ends.len() as u32);
    }

    pub fn push_cells(&mut self, record: &Record) {
        for cell in record {
            self.text.push_str(if let Cell::Text(text) = cell { text } else { "" });
            self.numbers.push(if let Cell::Number(number) = cell { Some(*number) } else { None });
            self.cell_ends.push(self.text.len() as u32);
        }
        self.row_ends.push(self.cell_ends.len() as u32);
    }

    pub fn is_full(&self) -> bool {
        self.row_ends.len() >= Self::FULL.0 || self.text.len() + 4 * self.cell_ends.len() >= Self::FULL.1
    }

    fn text(&self, cell: usize) -> &str {
        let start = cell.checked_sub(1).map_or(0, |before| self.cell_ends[before]);
        &self.text[start as usize..self.cell_ends[cell] as usize]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.row_ends.len()).map(|row| {
            let first = row.checked_sub(1).map_or(0, |before| self.row_ends[before]);
            Row { block: self, first, count: self.row_ends[row] - first }
        })
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    block: &'a Block,
    first: u32,
    count: u32,
}

impl<'a> Row<'a> {
    pub fn len(self) -> usize {
        self.count as usize
    }

    /// Blank beyond its end.
    pub fn get(self, column: usize) -> Cell<'a> {
        let index = self.first as usize + column;
        match self.block.numbers.get(index) {
            _ if column >= self.len() => Cell::Blank,
            Some(Some(number)) => Cell::Number(*number),
            _ => Cell::of(self.block.text(index)),
        }
    }

    pub fn cells(self) -> impl DoubleEndedIterator<Item = Cell<'a>> + ExactSizeIterator {
        (0..self.len()).map(move |column| self.get(column))
    }

    /// How many cells there are up to the last that is not blank.
    pub fn extent(self) -> usize {
        self.cells().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
    }

    /// A line of nothing but `""`, which is how a table of one column writes null.
    pub fn is_lone_null(self) -> bool {
        self.count == 1 && self.block.numbers.is_empty() && self.block.text(self.first as usize).is_empty()
    }

    pub fn to_record(self) -> Record {
        self.cells().map(Cell::into_owned).collect()
    }
}
