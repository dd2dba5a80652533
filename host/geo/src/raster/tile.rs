//! Reading a window of cells with its validity.

use gdal::raster::GdalType;
use gdal_sys::{CPLErr, GDALRWFlag};
use geowarrant_protocol::{Result, bail, bail_argument};

use super::Band;
use crate::ffi;

pub const MAX_CELLS_AT_ONCE: u64 = 1 << 24;

#[derive(Clone, Copy)]
pub struct Window {
    pub column: u32,
    pub row: u32,
    pub width: u32,
    pub height: u32,
}

impl Window {
    pub fn cells(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}

pub enum Values {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

pub struct Tile {
    pub window: Window,
    pub values: Values,
    /// 0 or 1 for each cell; none when all are valid.
    pub valid: Option<Vec<u8>>,
}

/// Marks NaN and nodata. Floats match within two units in the last place of a float32, as in GDAL's own nodata mask.
macro_rules! validity {
    ($values:expr, $nodata:expr, $is_float:expr, $float:ty) => {{
        let nodata = $nodata.unwrap_or(f64::NAN) as $float;
        let tolerance = if $is_float { 2.0 * f32::EPSILON as $float } else { 0.0 };
        let is_nodata =
            |value: $float| (value == nodata) | ((value - nodata).abs() < tolerance * (value + nodata).abs());
        $values.iter().map(|value| u8::from(!(value.is_nan() | is_nodata(*value)))).collect::<Vec<u8>>()
    }};
}

impl Band {
    /// `copies` is how many such windows will be held at once.
    pub(super) fn check_window(&self, window: Window, copies: u64) -> Result<()> {
        let Window { column, row, width, height } = window;
        let raster = &self.raster;
        let fits =
            |start: u32, length: u32, size: u32| length > 0 && start.checked_add(length).is_some_and(|end| end <= size);
        if !fits(column, width, raster.width) || !fits(row, height, raster.height) {
            bail_argument!(
                "The window of {width} x {height} cells at column {column}, row {row} does not lie inside the {} x {} cells of {}.",
                raster.width,
                raster.height,
                raster.source.path
            );
        }
        if window.cells().saturating_mul(copies) > MAX_CELLS_AT_ONCE {
            bail!("limit_exceeded", "At most {MAX_CELLS_AT_ONCE} cells can be read at once. Read smaller windows.");
        }
        if self.dtype.is_complex() {
            bail!(
                "unsupported_dtype",
                "{} holds complex numbers. Derive amplitude or phase from it first.",
                raster.source.path
            );
        }
        Ok(())
    }

    pub fn read(&self, window: Window) -> Result<Tile> {
        self.check_window(window, 1)?;
        self.read_as(window, window)
    }

    /// GDAL takes the nearest cells of whichever overview suits.
    pub fn read_reduced(&self, window: Window, width: u32, height: u32) -> Result<Tile> {
        self.check_window(window, 0)?;
        if width > window.width || height > window.height {
            bail_argument!("A window cannot be read as more cells than it has.");
        }
        let reduced = Window { width, height, ..window };
        self.check_window(reduced, 1)?;
        self.read_as(window, reduced)
    }

    fn read_as(&self, source: Window, window: Window) -> Result<Tile> {
        let (nodata, is_float) = (self.nodata(), self.dtype.is_float());
        let (values, mut valid) = if self.dtype.fits_f32() {
            let values = self.read_plane::<f32>(self.index, false, source, window)?;
            let valid = validity!(values, nodata, is_float, f32);
            (Values::Single(values), valid)
        } else {
            let values = self.read_plane::<f64>(self.index, false, source, window)?;
            let valid = validity!(values, nodata, is_float, f64);
            (Values::Double(values), valid)
        };
        let alpha = self.alpha_index().map(|alpha| (alpha, false));
        for (index, is_mask) in alpha.into_iter().chain(self.has_mask_band().then_some((self.index, true))) {
            let shown = self.read_plane::<u8>(index, is_mask, source, window)?;
            valid.iter_mut().zip(shown).for_each(|(valid, shown)| *valid &= u8::from(shown != 0));
        }
        Ok(Tile { window, values, valid: valid.contains(&0).then_some(valid) })
    }

    fn read_plane<T: GdalType + Clone + Default>(
        &self,
        index: u32,
        its_mask: bool,
        source: Window,
        window: Window,
    ) -> Result<Vec<T>> {
        let mut cells = vec![T::default(); window.cells() as usize];
        let [column, row, width, height] = [source.column, source.row, source.width, source.height].map(|n| n as i32);
        let dataset = self.raster.dataset();
        // SAFETY: the index and windows were checked, and the buffer holds the window's cells as `T`.
        let (status, complaints) = ffi::listen(|| unsafe {
            let band = gdal_sys::GDALGetRasterBand(dataset.c_dataset(), index as i32);
            let band = if its_mask { gdal_sys::GDALGetMaskBand(band) } else { band };
            gdal_sys::GDALRasterIO(
                band,
                GDALRWFlag::GF_Read,
                column,
                row,
                width,
                height,
                cells.as_mut_ptr().cast(),
                window.width as i32,
                window.height as i32,
                T::gdal_ordinal(),
                0,
                0,
            )
        });
        if status != CPLErr::CE_None || !complaints.failures.is_empty() {
            return Err(self.raster.damaged(&complaints));
        }
        Ok(cells)
    }
}
