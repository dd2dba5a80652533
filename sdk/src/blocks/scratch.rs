//! Cells on disk between the passes of a job that does not fit in memory.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::bindings::geowarrant::plugin::parallel;
use crate::raster::{Size, Window};

/// A type that a scratch raster's cells can have.
pub trait Stored: Copy + Serialize + DeserializeOwned + 'static {
    fn to_bytes(cells: &[Self]) -> Vec<u8>;
    fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = Self>;
}

macro_rules! stored {
    ($($number:ty),*) => {$(
        impl Stored for $number {
            #[inline]
            fn to_bytes(cells: &[Self]) -> Vec<u8> {
                Vec::from_iter(cells.iter().map(|cell| cell.to_le_bytes())).into_flattened()
            }

            #[inline]
            fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = Self> {
                bytes.as_chunks().0.iter().map(|cell| Self::from_le_bytes(*cell))
            }
        }
    )*};
}

stored!(u8, u16, u32, f32, f64);

/// Put it in a kernel, and workers can read and write it too. What one job writes, the next can read.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scratch<T> {
    number: u32,
    size: [u32; 2],
    cell: PhantomData<T>,
}

impl<T: Stored> Scratch<T> {
    /// Its cells are 0. Windows that are whole squares of this `side` are fastest.
    pub fn new(size: Size, side: u32) -> Result<Self> {
        let number = parallel::create_scratch(size, side, size_of::<T>() as u32)?;
        Ok(Self { number, size: [size.width, size.height], cell: PhantomData })
    }

    /// Row by row.
    pub fn read(&self, window: Window) -> Result<Vec<T>> {
        Ok(T::from_bytes(&parallel::read_scratch(self.number, window)?).collect())
    }

    /// With `halo` more cells on every side, which are `beyond` outside the raster.
    pub fn read_round(&self, window: Window, halo: u32, beyond: T) -> Result<Vec<T>> {
        let (column, row) = (window.column.saturating_sub(halo), window.row.saturating_sub(halo));
        let width = (window.column + window.width + halo).min(self.size[0]) - column;
        let height = (window.row + window.height + halo).min(self.size[1]) - row;
        let (bytes, stride) = (
            parallel::read_scratch(self.number, Window { column, row, width, height })?,
            (window.width + 2 * halo) as usize,
        );
        let mut cells = Vec::with_capacity(stride * (window.height + 2 * halo) as usize);
        let first = (row + halo - window.row) as usize * stride + (column + halo - window.column) as usize;
        for (number, line) in bytes.chunks_exact(width as usize * size_of::<T>()).enumerate() {
            cells.resize(first + number * stride, beyond);
            cells.extend(T::from_bytes(line));
        }
        cells.resize(stride * (window.height + 2 * halo) as usize, beyond);
        Ok(cells)
    }

    pub fn write(&self, window: Window, cells: &[T]) -> Result<()> {
        parallel::write_scratch(self.number, window, &T::to_bytes(cells))
    }

    /// Frees its disk before the call ends.
    pub fn discard(self) {
        parallel::drop_scratch(self.number);
    }
}
