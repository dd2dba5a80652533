//! Grids that GDAL cannot lay out: Gaussian and reduced ones, and those that are scanned in an unusual order.

use super::message::{Message, signed, unsigned};
use crate::cells::GeoTransform;

const WESTWARDS: u8 = 0x80;
pub const NORTHWARDS: u8 = 0x40;
const BY_COLUMNS: u8 = 0x20;
const TO_AND_FRO: u8 = 0x10;

pub struct Rows {
    /// How many points each has, in the stored order.
    lengths: Vec<usize>,
    /// Of the first point and of the last.
    longitudes: [f64; 2],
    latitudes: [f64; 2],
    scanning: u8,
    pub is_reduced: bool,
    /// For a grid on a map, where its section has the scanning mode.
    pub on_a_map: Option<usize>,
}

impl Rows {
    /// None for a grid that is left to GDAL.
    pub fn of(message: &Message) -> Option<Self> {
        let grid = &message.grid[..];
        // Where the size begins, the two corners, the scanning mode and the list of lengths; and the bytes of a length.
        let (is_geographic, size, [first, last], scanning, list, item, unit) = match message.edition {
            1 => (
                matches!(grid.get(5)?, 0 | 4),
                (6, 2),
                [(10, 3), (17, 3)],
                27,
                (usize::from(grid[4]) + 4 * usize::from(grid[3])).checked_sub(1)?,
                2,
                1e3,
            ),
            _ => (
                matches!(unsigned(grid, 12..14)?, 0 | 40),
                (30, 4),
                [(46, 4), (55, 4)],
                71,
                72,
                usize::from(grid[10]).min(4),
                1e6,
            ),
        };
        let on_a_map = match (message.edition, unsigned(grid, if message.edition == 1 { 5..6 } else { 12..14 })?) {
            (1, 1 | 3 | 5) => Some(27),
            (2, 10) => Some(59),
            (2, 20 | 30 | 31) => Some(64),
            _ => None,
        };
        let [width, height] =
            [0, 1].map(|place| unsigned(grid, size.0 + place * size.1..size.0 + (place + 1) * size.1));
        let (width, height, scanning) = (
            width?,
            height.filter(|height| (1..1 << 16).contains(height))? as usize,
            *grid.get(on_a_map.unwrap_or(scanning))?,
        );
        let is_reduced = width == (1 << (8 * size.1)) - 1;
        if on_a_map.is_some() {
            // GDAL takes the first point for the south-western one.
            let latitudes = if scanning & NORTHWARDS == 0 { [1.0, 0.0] } else { [0.0, 1.0] };
            let rows = Self {
                lengths: vec![width as usize; height],
                longitudes: [0.0; 2],
                latitudes,
                scanning,
                is_reduced: false,
                on_a_map,
            };
            return Some(rows).filter(|_| {
                scanning & (WESTWARDS | NORTHWARDS | BY_COLUMNS) != NORTHWARDS && (1..1 << 16).contains(&width)
            });
        }
        let is_gaussian = if message.edition == 1 { grid[5] == 4 } else { grid[13] == 40 };
        if !is_geographic || !(is_reduced || is_gaussian || scanning & (WESTWARDS | BY_COLUMNS) != 0) {
            return None;
        }
        let length = |row: usize| {
            if is_reduced { unsigned(grid, list + row * item..list + (row + 1) * item) } else { Some(width) }
        };
        let lengths = (0..height)
            .map(|row| length(row).filter(|length| *length < 1 << 16).map(|length| length as usize))
            .collect::<Option<_>>()?;
        let angles = |place: usize| {
            let [first, last] =
                [first, last].map(|(at, bytes)| signed(grid, at + place * bytes..at + (place + 1) * bytes));
            Some([first? / unit, last? / unit])
        };
        Some(Self { lengths, latitudes: angles(0)?, longitudes: angles(1)?, scanning, is_reduced, on_a_map })
            .filter(|rows| rows.count() > 0)
    }

    pub fn count(&self) -> usize {
        self.lengths.iter().sum()
    }

    /// A reduced grid is as wide as its longest row.
    pub fn size(&self) -> [usize; 2] {
        [self.lengths.iter().copied().max().unwrap_or(0), self.lengths.len()]
    }

    /// None for a part of a reduced grid, whose rows each begin somewhere else.
    pub fn transform(&self) -> Option<GeoTransform> {
        let [width, height] = self.size().map(|count| count as f64);
        let [west, east] =
            if self.scanning & WESTWARDS == 0 { self.longitudes } else { [self.longitudes[1], self.longitudes[0]] };
        let span = if east < west { east + 360.0 - west } else { east - west };
        let down = (self.latitudes[0] - self.latitudes[1]).abs() / (height - 1.0);
        let across = if self.is_reduced { 360.0 / width } else { span / (width - 1.0) };
        let west = if west >= 180.0 { west - 360.0 } else { west };
        let transform =
            [west - across / 2.0, across, 0.0, self.latitudes[0].max(self.latitudes[1]) + down / 2.0, 0.0, -down];
        Some(transform).filter(|_| (across * down).is_normal() && (!self.is_reduced || span + 1.5 * across >= 360.0))
    }

    /// From the transform that the grid would have if it were scanned eastwards and northwards.
    pub fn moved(&self, [x, across, _, y, _, down]: GeoTransform) -> GeoTransform {
        let [columns, rows] = self.size().map(|count| count as f64 - 1.0);
        let x = if self.scanning & WESTWARDS == 0 { x } else { x - columns * across };
        [x, across, 0.0, if self.scanning & NORTHWARDS == 0 { y + rows * down } else { y }, 0.0, down]
    }

    /// Row by row from the north-west. In a short row, each cell takes the point that is nearest.
    pub fn arrange(&self, stored: &[f64]) -> Vec<f64> {
        let ([width, height], has) = (self.size(), |flag: u8| self.scanning & flag != 0);
        let (mut cells, mut start) = (vec![f64::NAN; width * height], 0);
        for (row, length) in self.lengths.iter().copied().enumerate().filter(|(_, length)| *length > 0) {
            let line = if self.latitudes[0] < self.latitudes[1] { height - 1 - row } else { row };
            for (column, cell) in cells[line * width..][..width].iter_mut().enumerate() {
                let eastwards = (2 * column * length + width) / (2 * width) % length;
                let point = if has(WESTWARDS) { length - 1 - eastwards } else { eastwards };
                let turned = |index: usize, count: usize, pass: usize| {
                    if has(TO_AND_FRO) && pass % 2 == 1 { count - 1 - index } else { index }
                };
                let index = if has(BY_COLUMNS) {
                    point * height + turned(row, height, point)
                } else {
                    start + turned(point, length, row)
                };
                *cell = stored.get(index).copied().unwrap_or(f64::NAN);
            }
            start += length;
        }
        cells
    }
}
