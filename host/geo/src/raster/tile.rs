//! Reading a window of cells with its validity.

use gdal::raster::GdalType;
use gdal_sys::{CPLErr, GDALRWFlag};
use geowarrant_protocol::{Result, bail, bail_argument};

use super::Values;
use super::{Band, Raster, Window};
use crate::{MAX_CELLS_AT_ONCE, ffi};

pub struct Tile {
    pub window: Window,
    pub values: Values,
    /// 0 or 1 for each cell; none when all are valid.
    pub valid: Option<Vec<u8>>,
}

/// What hides a band's cells by their values.
struct Gaps<'a> {
    nodata: Option<f64>,
    others: &'a [f64],
    range: Option<[f64; 2]>,
    is_float: bool,
}

/// Marks NaN and nodata, after turning the other kinds of missing value into nodata.
/// Floats match within two units in the last place of a float32, as in GDAL's own nodata mask.
macro_rules! validity {
    ($values:expr, $gaps:expr, $float:ty) => {{
        let nodata = $gaps.nodata.unwrap_or(f64::NAN) as $float;
        let tolerance = if $gaps.is_float { 2.0 * f32::EPSILON as $float } else { 0.0 };
        let is =
            |value: $float, mark: $float| (value == mark) | ((value - mark).abs() < tolerance * (value + mark).abs());
        for other in $gaps.others.iter().map(|other| *other as $float).filter(|other| *other != nodata) {
            $values.iter_mut().for_each(|value| *value = if is(*value, other) { nodata } else { *value });
        }
        if let Some([low, high]) = $gaps.range.map(|ends| ends.map(|end| end as $float)) {
            $values
                .iter_mut()
                .for_each(|value| *value = if (*value < low) | (*value > high) { nodata } else { *value });
        }
        $values.iter().map(|value| u8::from(!(value.is_nan() | is(*value, nodata)))).collect::<Vec<u8>>()
    }};
}

impl Gaps<'_> {
    fn mark(&self, values: &mut Values) -> Vec<u8> {
        match values {
            Values::Single(cells) => validity!(cells, self, f32),
            Values::Double(cells) => validity!(cells, self, f64),
        }
    }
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

    /// Bands of one raster. A cube's are read together, along its chunks.
    pub(super) fn read_together(bands: &[&Self], window: Window) -> Result<Vec<Tile>> {
        let Some((first, cube)) = bands.first().and_then(|first| Some((first, first.raster.cube()?))) else {
            return bands.iter().map(|band| band.read(window)).collect();
        };
        first.check_window(window, bands.len() as u64)?;
        let (numbers, gaps) =
            (Vec::from_iter(bands.iter().map(|band| cube.bands[band.index as usize - 1])), first.gaps());
        let tile = |mut values| Tile {
            valid: Some(gaps.mark(&mut values)).filter(|valid| valid.contains(&0)),
            values,
            window,
        };
        Ok(cube.store.read(&numbers, window)?.into_iter().map(tile).collect())
    }

    fn gaps(&self) -> Gaps<'_> {
        let others = self.missing().filter(|values| values.len() > 1).unwrap_or_default();
        Gaps { nodata: self.nodata(), others, range: self.valid_range(), is_float: self.dtype.is_float() }
    }

    /// A cube has no overviews, so the nearest cells are picked from strips of it.
    fn thin_out(&self, source: Window, window: Window) -> Result<Values> {
        let nearest = |at: u32, reduced: u32, whole: u32| {
            ((2 * u64::from(at) + 1) * u64::from(whole) / (2 * u64::from(reduced))) as u32
        };
        let mut cells = Vec::new();
        for row in (0..window.height).map(|row| source.row + nearest(row, window.height, source.height)) {
            let line = self.read(Window { row, height: 1, ..source })?.values.into_doubles();
            cells.extend((0..window.width).map(|column| line[nearest(column, window.width, source.width) as usize]));
        }
        Ok(if self.dtype.fits_f32() {
            Values::Single(cells.into_iter().map(|cell| cell as f32).collect())
        } else {
            Values::Double(cells)
        })
    }

    fn read_as(&self, source: Window, window: Window) -> Result<Tile> {
        let raster = &self.raster.holder_of(self.index, source).unwrap_or_else(|| self.raster.clone());
        let mut values = match raster.cube() {
            Some(_) if source.cells() == window.cells() => {
                return Ok(Self::read_together(&[self], source)?.swap_remove(0));
            }
            Some(_) => self.thin_out(source, window)?,
            None if self.dtype.fits_f32() => Values::Single(raster.read_plane(self.index, false, source, window)?),
            None => Values::Double(raster.read_plane(self.index, false, source, window)?),
        };
        let mut valid = self.gaps().mark(&mut values);
        let alpha = self.alpha_index().map(|alpha| (alpha, false));
        for (index, is_mask) in alpha.into_iter().chain(self.has_mask_band().then_some((self.index, true))) {
            let shown = raster.read_plane::<u8>(index, is_mask, source, window)?;
            valid.iter_mut().zip(shown).for_each(|(valid, shown)| *valid &= u8::from(shown != 0));
        }
        Ok(Tile { window, values, valid: valid.contains(&0).then_some(valid) })
    }
}

impl Raster {
    pub(super) fn read_plane<T: GdalType + Clone + Default>(
        &self,
        index: u32,
        its_mask: bool,
        source: Window,
        window: Window,
    ) -> Result<Vec<T>> {
        let mut cells = vec![T::default(); window.cells() as usize];
        let [column, row, width, height] = [source.column, source.row, source.width, source.height].map(|n| n as i32);
        let dataset = self.dataset();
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
            return Err(self.damaged(&complaints));
        }
        Ok(cells)
    }
}
