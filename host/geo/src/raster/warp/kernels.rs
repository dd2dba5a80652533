//! Nearest, bilinear, cubic convolution (Keys 1981) and average, with gdalwarp's rules for edges and for hidden cells.

use bytemuck::Pod;

use super::scanlines::NUDGE;
use crate::Point;
use crate::raster::Window;

/// Below this share of its weight, a bilinear value is left out.
const LEAST_WEIGHT: f64 = 1e-5;

pub trait Cell: Pod + PartialEq + Into<f64> + Send + Sync {
    /// The closest that the type has.
    fn from_value(value: f64) -> Self;
    /// What a cell with data becomes in place of the nodata value.
    fn beside(self) -> Self;
    fn is(self, nodata: Self) -> bool;
}

macro_rules! whole_cells {
    ($($whole:ty),*) => {$(
        impl Cell for $whole {
            #[inline(always)]
            fn from_value(value: f64) -> Self {
                // From the lowest up, so that the cast rounds down.
                let (low, high) = (i32::from(Self::MIN), i32::from(Self::MAX));
                (((value + 0.5 - f64::from(low)) as i32).clamp(0, high - low) + low) as Self
            }

            fn beside(self) -> Self {
                if self == Self::MIN { self + 1 } else { self - 1 }
            }

            #[inline(always)]
            fn is(self, nodata: Self) -> bool {
                self == nodata
            }
        }
    )*};
}
whole_cells!(u8, u16, i16);

impl Cell for f32 {
    #[inline(always)]
    fn from_value(value: f64) -> Self {
        value as Self
    }

    fn beside(self) -> Self {
        self
    }

    #[inline(always)]
    fn is(self, nodata: Self) -> bool {
        let is_close = (self - nodata).abs() < 2.0 * Self::EPSILON * (self + nodata).abs();
        (self == nodata) | is_close | (self.is_nan() & nodata.is_nan())
    }
}

/// A window of the source, which reaches past every kernel unless the source ends there.
pub struct Patch<'a, T> {
    /// Band after band.
    cells: &'a [T],
    /// 1 for each of them that is hidden. Empty if none is.
    hidden: Vec<u8>,
    corner: [i32; 2],
    size: [i32; 2],
    plane: usize,
    /// The output's nodata value.
    avoided: Option<T>,
}

/// One row of the output, in each band.
pub type Row<'a, 'b, T> = &'a mut [&'b mut [T]];

/// The first and last cells under an output's cell along one axis, and how much of them it covers.
#[derive(Clone, Copy)]
struct Span {
    first: i32,
    last: i32,
    shares: [f64; 2],
}

impl Span {
    #[inline(always)]
    fn new(from: f64, to: f64, size: i32) -> Option<Self> {
        let (low, high) = if from < to { (from, to) } else { (to, from) };
        let (first, end) = (((low + NUDGE) as i32).max(0), ((high - NUDGE) as i32).max(0));
        let last = (end - i32::from(f64::from(end) >= high - NUDGE)).max(first).min(size - 1);
        let shares = [1.0 - (low - f64::from(first)), 1.0 - (f64::from(last + 1) - high)];
        (first <= last && high > -NUDGE).then_some(Self {
            first,
            last,
            shares: if first == last { [1.0, 0.0] } else { shares },
        })
    }

    #[inline(always)]
    fn weight(self, at: i32) -> f64 {
        match at {
            _ if at == self.first => self.shares[0],
            _ if at == self.last => self.shares[1],
            _ => 1.0,
        }
    }
}

impl<'a, T: Cell> Patch<'a, T> {
    pub fn new(cells: &'a [T], window: Window, nodata: Option<T>, avoided: Option<T>) -> Self {
        let has_any =
            |nodata: &T| cells.chunks(4096).any(|some| some.iter().fold(false, |any, cell| any | cell.is(*nodata)));
        let marks = |nodata: T| cells.iter().map(|cell| u8::from(cell.is(nodata))).collect();
        Self {
            hidden: nodata.filter(has_any).map(marks).unwrap_or_default(),
            corner: [window.column as i32, window.row as i32],
            size: [window.width as i32, window.height as i32],
            plane: window.cells() as usize,
            cells,
            avoided,
        }
    }

    #[inline(always)]
    fn is_hidden(&self, index: usize) -> bool {
        self.hidden.get(index).is_some_and(|mark| *mark != 0)
    }

    #[inline(always)]
    fn index(&self, column: i32, row: i32) -> usize {
        row as usize * self.size[0] as usize + column as usize
    }

    /// The cell that a place lies in.
    #[inline(always)]
    fn under(&self, place: Point) -> usize {
        let cell = |axis: usize| ((place[axis] + NUDGE) as i32 - self.corner[axis]).min(self.size[axis] - 1);
        self.index(cell(0), cell(1))
    }

    #[inline(always)]
    fn stored(&self, cell: T) -> T {
        if Some(cell) == self.avoided { cell.beside() } else { cell }
    }

    /// The last cell whose centre is at or before a place, and the way from there to the next.
    #[inline(always)]
    fn before(&self, place: Point) -> ([i32; 2], Point) {
        let (column, row) = ((place[0] + 0.5) as i32 - 1, (place[1] + 0.5) as i32 - 1);
        (
            [column - self.corner[0], row - self.corner[1]],
            [place[0] - 0.5 - f64::from(column), place[1] - 0.5 - f64::from(row)],
        )
    }

    /// Of the square of cells from this index, unless one is hidden.
    #[inline(always)]
    fn weighed<const N: usize>(&self, index: usize, across: &[f64; N], down: &[f64; N]) -> Option<f64> {
        let (stride, mut columns) = (self.size[0] as usize, [0.0; N]);
        let square = index..index + (N - 1) * stride + N;
        if let Some(hidden) = self.hidden.get(square.clone())
            && (0..N).any(|row| hidden[row * stride..][..N] != [0; N])
        {
            return None;
        }
        let cells = &self.cells[square];
        for (row, weight) in down.iter().enumerate() {
            let cells = &cells[row * stride..][..N];
            (0..N).for_each(|column| columns[column] += cells[column].into() * weight);
        }
        Some((1..N).fold(columns[0] * across[0], |sum, column| sum + columns[column] * across[column]))
    }

    #[inline(always)]
    pub fn nearest(&self, place: Point, column: usize, row: Row<T>) {
        let index = self.under(place);
        for (band, to) in row.iter_mut().enumerate() {
            let index = index + band * self.plane;
            if !self.is_hidden(index) {
                to[column] = self.stored(self.cells[index]);
            }
        }
    }

    #[inline(always)]
    pub fn bilinear(&self, place: Point, column: usize, row: Row<T>) {
        self.convolve(place, column, row, |along| [1.0 - along, along]);
    }

    #[inline(always)]
    pub fn cubic(&self, place: Point, column: usize, row: Row<T>) {
        self.convolve(place, column, row, |t| {
            let (half, square) = (0.5 * t, 0.5 * t * t);
            [
                half * (t * (2.0 - t) - 1.0),
                1.0 + square * (3.0 * t - 5.0),
                half * (1.0 + t * (4.0 - 3.0 * t)),
                square * (t - 1.0),
            ]
        });
    }

    #[inline(always)]
    fn convolve<const N: usize>(&self, place: Point, column: usize, row: Row<T>, weights: impl Fn(f64) -> [f64; N]) {
        let (cell, along) = self.before(place);
        let (across, down) = (weights(along[0]), weights(along[1]));
        let (left, top) = (cell[0] + 1 - N as i32 / 2, cell[1] + 1 - N as i32 / 2);
        let fits = left >= 0 && top >= 0 && left + N as i32 <= self.size[0] && top + N as i32 <= self.size[1];
        for (band, to) in row.iter_mut().enumerate() {
            let value =
                if fits { self.weighed(self.index(left, top) + band * self.plane, &across, &down) } else { None };
            if let Some(value) = value.or_else(|| self.bilinear_with_gaps(place, band)) {
                to[column] = self.stored(T::from_value(value));
            }
        }
    }

    /// From those of the four cells that have data. None in a cell that is hidden in every band.
    #[inline(never)]
    fn bilinear_with_gaps(&self, place: Point, band: usize) -> Option<f64> {
        if (self.under(place)..self.cells.len()).step_by(self.plane).all(|index| self.is_hidden(index)) {
            return None;
        }
        let (([left, top], [x, y]), mut sum, mut total) = (self.before(place), 0.0, 0.0);
        for (row, down) in [(top, 1.0 - y), (top + 1, y)].into_iter().filter(|(at, _)| (0..self.size[1]).contains(at)) {
            for (column, across) in
                [(left, 1.0 - x), (left + 1, x)].into_iter().filter(|(at, _)| (0..self.size[0]).contains(at))
            {
                let index = self.index(column, row) + band * self.plane;
                if !self.is_hidden(index) {
                    sum += self.cells[index].into() * (across * down);
                    total += across * down;
                }
            }
        }
        (total >= LEAST_WEIGHT).then(|| sum / total)
    }

    /// Over the box between two opposite corners of the output's cell. It is a running mean, so that halves round as in gdalwarp.
    #[inline(always)]
    pub fn average(&self, [upper, lower]: [Point; 2], column: usize, row: Row<T>) {
        let Some((across, down)) = self.spans(upper, lower) else { return };
        let (right, below) =
            ((across.last - across.first) as usize, (down.last - down.first) as usize * self.size[0] as usize);
        // Where cells are about as large as the source's, four of those share their weights among the bands.
        let (is_small, ([a, b], [c, d])) = (right <= 1 && down.last - down.first <= 1, (across.shares, down.shares));
        let (second, third) = (c * a + c * b, c * a + c * b + d * a);
        let steps = [c * b / second, d * a / third, d * b / (third + d * b)];
        for (band, to) in row.iter_mut().enumerate() {
            let first = self.index(across.first, down.first) + band * self.plane;
            let (mut mean, under) = (f64::NAN, first..first + below + right + 1);
            let is_hidden = |marks: &[u8]| marks[0] | marks[right] | marks[below] | marks[below + right] != 0;
            if is_small && !self.hidden.get(under.clone()).is_some_and(is_hidden) {
                let cells = &self.cells[under];
                mean = cells[0].into();
                mean += steps[0] * (cells[right].into() - mean);
                mean += steps[1] * (cells[below].into() - mean);
                mean += steps[2] * (cells[below + right].into() - mean);
            }
            if let Some(mean) =
                Some(mean).filter(|mean| !mean.is_nan()).or_else(|| self.mean_of_any(upper, lower, band))
            {
                to[column] = self.stored(T::from_value(mean));
            }
        }
    }

    #[inline(always)]
    fn spans(&self, upper: Point, lower: Point) -> Option<(Span, Span)> {
        let (left, top) = (f64::from(self.corner[0]), f64::from(self.corner[1]));
        Span::new(upper[0] - left, lower[0] - left, self.size[0]).zip(Span::new(
            upper[1] - top,
            lower[1] - top,
            self.size[1],
        ))
    }

    #[inline(never)]
    fn mean_of_any(&self, upper: Point, lower: Point, band: usize) -> Option<f64> {
        let ((across, down), mut mean, mut total) = (self.spans(upper, lower)?, 0.0, 0.0);
        for y in down.first..down.last + 1 {
            let (start, share) = (self.index(0, y) + band * self.plane, down.weight(y));
            for x in across.first..across.last + 1 {
                let (index, weight) = (start + x as usize, share * across.weight(x));
                if weight > 0.0 && !self.is_hidden(index) {
                    total += weight;
                    mean += weight / total * (self.cells[index].into() - mean);
                }
            }
        }
        (total > 0.0).then_some(mean)
    }
}
