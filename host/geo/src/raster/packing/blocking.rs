//! Which tile or strip of a TIFF holds which cells.

use super::codec::Rows;
use crate::raster::planes::Planes;
use crate::raster::{Dtype, Window};

#[derive(Clone, Copy)]
pub struct Blocking {
    pub size: [u32; 2],
    pub block: [u32; 2],
    pub is_tiled: bool,
    pub bands: u32,
    /// How many of the bands each block holds: one, or all.
    pub samples: u32,
    pub dtype: Dtype,
}

impl Blocking {
    fn counts(self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.block[axis]) as usize)
    }

    pub fn count(self) -> usize {
        self.counts().iter().product::<usize>() * (self.bands / self.samples) as usize
    }

    pub fn rows(self) -> Rows {
        Rows { width: self.block[0] as usize, samples: self.samples as usize, bytes: self.dtype.bytes as usize }
    }

    /// The blocks that hold any of these cells, in so many bands from `first`, which counts from 0.
    pub fn under(self, window: Window, first: u32, bands: u32) -> Vec<usize> {
        let span =
            |start: u32, length: u32, step: u32| (start / step) as usize..(start + length).div_ceil(step) as usize;
        let [across, down] = self.counts();
        let rows = |plane| span(window.row, window.height, self.block[1]).map(move |row| plane * down + row);
        let blocks = |row| span(window.column, window.width, self.block[0]).map(move |column| row * across + column);
        span(first, bands, self.samples).flat_map(rows).flat_map(blocks).collect()
    }

    /// Whether those cells are all that their blocks hold.
    pub fn is_whole(self, window: Window, first: u32, bands: u32) -> bool {
        let fits = |start: u32, length: u32, step: u32, end: u32| {
            start.is_multiple_of(step) && (length.is_multiple_of(step) || start + length == end)
        };
        fits(window.column, window.width, self.block[0], self.size[0])
            && fits(window.row, window.height, self.block[1], self.size[1])
            && fits(first, bands, self.samples, self.bands)
    }

    /// A block's cells, and its first band.
    pub fn place(self, block: usize) -> (Window, u32) {
        let [across, down] = self.counts();
        let (column, row) = ((block % across) as u32 * self.block[0], (block / across % down) as u32 * self.block[1]);
        let (width, height) = (self.block[0].min(self.size[0] - column), self.block[1].min(self.size[1] - row));
        (Window { column, row, width, height }, (block / across / down) as u32 * self.samples)
    }

    /// A tile is padded to its full height, and the last strip is not.
    pub fn blank(self, block: usize) -> Vec<u8> {
        let height = if self.is_tiled { self.block[1] } else { self.place(block).0.height };
        vec![0; height as usize * self.rows().length()]
    }

    /// A block as the file stores it, from planes that cover it.
    pub fn cut(self, block: usize, planes: &Planes, window: Window, first: u32) -> Vec<u8> {
        let ((own, band), rows, mut bytes) = (self.place(block), self.rows(), self.blank(block));
        let planes = planes.each();
        for (sample, (plane, dtype)) in planes[(band - first) as usize..][..rows.samples].iter().enumerate() {
            let size = dtype.bytes as usize;
            let lines = plane.chunks_exact(window.width as usize * size).skip((own.row - window.row) as usize);
            for (to, line) in bytes.chunks_exact_mut(rows.length()).zip(lines) {
                let from = &line[(own.column - window.column) as usize * size..][..own.width as usize * size];
                // SAFETY: `from` holds that many cells of its type, and `to` is a whole row, which has room for as many at this step.
                unsafe {
                    gdal_sys::GDALCopyWords(
                        from.as_ptr().cast(),
                        dtype.code,
                        size as i32,
                        to[sample * rows.bytes..].as_mut_ptr().cast(),
                        self.dtype.code,
                        (rows.samples * rows.bytes) as i32,
                        own.width as i32,
                    );
                }
            }
        }
        bytes
    }

    /// The reverse.
    pub fn split(self, block: usize, bytes: &[u8]) -> Planes {
        let (own, rows) = (self.place(block).0, self.rows());
        let lines = || bytes.chunks_exact(rows.length()).take(own.height as usize);
        let cells = || lines().flat_map(|line| line.chunks_exact(rows.samples * rows.bytes).take(own.width as usize));
        let plane = |sample: usize| cells().flat_map(move |cell| &cell[sample * rows.bytes..][..rows.bytes]);
        Planes::Stored(
            (0..rows.samples).flat_map(plane).copied().collect(),
            self.dtype,
            own.cells() as usize * rows.bytes,
        )
    }
}
