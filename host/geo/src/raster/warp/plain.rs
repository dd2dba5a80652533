//! The usual warps of plain rasters, through our own kernels. They give gdalwarp's cells several times as fast.

use gdal_sys::{CPLErr, GDALRWFlag};
use geowarrant_protocol::{Error, Result};
use rayon::prelude::*;

use super::Warp;
use super::kernels::{Cell, Patch, Row};
use super::scanlines::Scanlines;
use crate::crs::Crs;
use crate::raster::{Band, Dtype, Layout, Raster, Window};
use crate::{Point, ffi, threads};

/// Over all bands. A chunk that needs more of the source is warped in parts.
const MOST_SAMPLES: u64 = 4 << 20;
/// In cells: the cubic kernel's reach, and one to spare.
const MARGIN: f64 = 3.0;
/// gdalwarp's is a half, of a window that it measures a little differently.
const LEAST_FILL: f64 = 0.55;
const POINTS_AT_ONCE: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Nearest,
    Bilinear,
    Cubic,
    Average,
}

pub struct Plain<'a> {
    layout: &'a Layout,
    crs: &'a Crs,
    dtype: Dtype,
    method: Method,
    nodata: Option<f64>,
    /// Whether rows go to every core, because the chunks are too few to.
    shares_rows: bool,
}

impl<'a> Plain<'a> {
    /// None for what only GDAL does: wider kernels, alpha and masks, heights, and rasters without a geotransform.
    pub fn of(warp: &Warp, bands: &[Band], layout: &'a Layout, shares_rows: bool) -> Option<Self> {
        let (source, first, is_narrow) = (&warp.source, &bands[0], warp.scale == Some([1.0; 2]));
        let method = match warp.resampling.as_str() {
            "nearest" => Method::Nearest,
            "bilinear" if is_narrow => Method::Bilinear,
            "cubic" if is_narrow => Method::Cubic,
            "average" => Method::Average,
            _ => return None,
        };
        let (dtype, nodata) = (first.dtype, first.nodata());
        let is_alike = |band: &Band| {
            band.dtype() == layout.dtype
                && !band.has_mask_band()
                && band.nodata().map(f64::to_bits) == nodata.map(f64::to_bits)
        };
        let suits = ["uint8", "uint16", "int16", "float32"].contains(&dtype.name)
            && bands.iter().all(is_alike)
            && [nodata, layout.nodata].into_iter().flatten().all(|value| dtype.can_hold(value))
            && source.is_plain()
            && source.alpha_index().is_none()
            && source.transform().is_some_and(|own| own.map(f64::abs) != [0.0, 1.0, 0.0, 0.0, 0.0, 1.0])
            && source.width.min(source.height) > 1
            && !(source.is_uneven() || layout.masked || warp.checks_round_trip || warp.converts_heights);
        Some(Self { layout, crs: layout.crs.as_ref().filter(|_| suits)?, dtype, method, nodata, shares_rows })
    }

    /// The chunk's cells, band after band. None where it must be left to GDAL. `goes_on` is told the share that is done.
    pub fn filled(&self, source: &Raster, chunk: Window, goes_on: &dyn Fn(f64) -> bool) -> Result<Option<Vec<u8>>> {
        let [x, across, skew, y, tilt, down] = self.layout.grid.part(chunk).transform;
        let transformer = source.transformer_to(self.crs)?;
        let locate = |mut cells: Vec<Point>| {
            cells
                .iter_mut()
                .for_each(|cell| *cell = [x + cell[0] * across + cell[1] * skew, y + cell[0] * tilt + cell[1] * down]);
            let places = cells.chunks(POINTS_AT_ONCE).map(|places| transformer.transform(places, true));
            Ok(places.collect::<Result<Vec<_>>>()?.concat())
        };

        let offsets: &[f64] = if self.method == Method::Average { &[0.0, 1.0] } else { &[0.5] };
        let lines = offsets.iter().map(|offset| Scanlines::trace(chunk, *offset, &locate));
        let Some(mut lines) = lines.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        if self.is_special(source, &lines, Window { column: 0, row: 0, ..chunk })? {
            return Ok(None);
        } else if self.method != Method::Average {
            lines[0].keep_inside([source.width, source.height].map(f64::from), &locate)?;
        }
        match self.dtype.name {
            "uint8" => self.fill::<u8>(source, chunk, &lines, goes_on),
            "uint16" => self.fill::<u16>(source, chunk, &lines, goes_on),
            "int16" => self.fill::<i16>(source, chunk, &lines, goes_on),
            _ => self.fill::<f32>(source, chunk, &lines, goes_on),
        }
    }

    /// gdalwarp cuts up a chunk that mostly misses the source, which moves its cells a little. And its averages go round the globe.
    fn is_special(&self, source: &Raster, lines: &[Scanlines], whole: Window) -> Result<bool> {
        let ([low, high], Some(window)) = (bounds(lines, whole), reach(source, lines, whole)) else { return Ok(false) };
        let wraps = window.width == source.width && source.required_crs()?.period().is_some();
        let share = window.cells() as f64 / (high[0] - low[0]) / (high[1] - low[1]);
        Ok(share < LEAST_FILL || (wraps && self.method == Method::Average))
    }

    fn fill<T: Cell>(
        &self,
        source: &Raster,
        chunk: Window,
        lines: &[Scanlines],
        goes_on: &dyn Fn(f64) -> bool,
    ) -> Result<Option<Vec<u8>>> {
        let (whole, bands) = (Window { column: 0, row: 0, ..chunk }, source.band_count as usize);
        let avoided = self.layout.nodata.map(T::from_value);
        let mut bytes = vec![0; bands * chunk.cells() as usize * size_of::<T>()];
        let cells: &mut [T] = bytemuck::try_cast_slice_mut(&mut bytes).map_err(Error::internal)?;
        cells.fill(avoided.unwrap_or(T::zeroed()));
        let mut rows = Vec::from_iter((0..chunk.height).map(|_| Vec::with_capacity(bands)));
        for (number, row) in cells.chunks_exact_mut(chunk.width as usize).enumerate() {
            rows[number % chunk.height as usize].push(row);
        }
        let (mut parts, mut read, mut done) = (vec![whole], Vec::new(), 0);
        while let Some(part) = parts.pop() {
            if let Some(window) = reach(source, lines, part) {
                if window.cells() * bands as u64 > MOST_SAMPLES {
                    let Some([first, second]) = halves(part) else { return Ok(None) };
                    parts.extend([second, first]);
                    continue;
                }
                self.read(source, window, &mut read)?;
                let patch = Patch::new(&read, window, self.nodata.map(T::from_value), avoided);
                let own = &mut rows[part.row as usize..][..part.height as usize];
                let resample = |(number, row): (usize, &mut Vec<_>)| {
                    self.resample(&patch, lines, part, part.row + number as u32, row)
                };
                match self.shares_rows {
                    true => threads::on_all_cores(|| own.par_iter_mut().enumerate().for_each(resample)),
                    false => own.iter_mut().enumerate().for_each(resample),
                }
            }
            done += part.cells();
            if !goes_on(done as f64 / chunk.cells() as f64) {
                return Err(Error::internal("the warp was stopped"));
            }
        }
        Ok(Some(bytes))
    }

    fn resample<T: Cell>(&self, patch: &Patch<T>, lines: &[Scanlines], part: Window, number: u32, row: Row<T>) {
        match self.method {
            Method::Nearest => lines[0].visit(part, number, |column, place| patch.nearest(place, column, row)),
            Method::Bilinear => lines[0].visit(part, number, |column, place| patch.bilinear(place, column, row)),
            Method::Cubic => lines[0].visit(part, number, |column, place| patch.cubic(place, column, row)),
            Method::Average => {
                let (mut upper, left) = (vec![[0.0; 2]; part.width as usize], part.column as usize);
                lines[0].visit(part, number, |column, place| upper[column - left] = place);
                lines[1].visit(part, number, |column, place| patch.average([upper[column - left], place], column, row));
            }
        }
    }

    /// Every band, as it is stored.
    fn read<T: Cell>(&self, source: &Raster, window: Window, cells: &mut Vec<T>) -> Result<()> {
        cells.resize(window.cells() as usize * source.band_count as usize, T::zeroed());
        let [column, row, width, height] = [window.column, window.row, window.width, window.height].map(|n| n as i32);
        let (dataset, to) = (source.dataset(), cells.as_mut_ptr().cast());
        // SAFETY: the dataset is open, and the buffer holds the window's cells of every band in this type.
        let (status, complaints) = ffi::listen(|| unsafe {
            let (read, dtype, bands) = (GDALRWFlag::GF_Read, self.dtype.code, source.band_count as i32);
            let (dataset, all) = (dataset.c_dataset(), std::ptr::null());
            gdal_sys::GDALDatasetRasterIO(
                dataset, read, column, row, width, height, to, width, height, dtype, bands, all, 0, 0, 0,
            )
        });
        if status != CPLErr::CE_None || !complaints.failures.is_empty() {
            return Err(source.damaged(&complaints));
        }
        Ok(())
    }
}

/// Of the columns and rows that a part of a chunk needs, whether the source has them or not.
fn bounds(lines: &[Scanlines], part: Window) -> [Point; 2] {
    let widen = |[low, high]: [Point; 2], place: Point| {
        [[0, 1].map(|axis| low[axis].min(place[axis])), [0, 1].map(|axis| high[axis].max(place[axis]))]
    };
    let [low, high] = lines.iter().flat_map(|line| line.outline(part)).fold([[f64::MAX; 2], [f64::MIN; 2]], widen);
    [low.map(|at| at - MARGIN), high.map(|at| at + MARGIN + 1.0)]
}

/// Those that it has.
fn reach(source: &Raster, lines: &[Scanlines], part: Window) -> Option<Window> {
    let ([column, row], [right, bottom]) = bounds(lines, part).map(|corner| corner.map(|at| at as u32)).into();
    let (right, bottom) = (right.min(source.width), bottom.min(source.height));
    (column < right && row < bottom).then(|| Window { column, row, width: right - column, height: bottom - row })
}

fn halves(part: Window) -> Option<[Window; 2]> {
    let (width, height) = (part.width / 2, part.height / 2);
    (part.cells() > 1).then(|| match part.width > part.height {
        true => [Window { width, ..part }, Window { column: part.column + width, width: part.width - width, ..part }],
        false => [Window { height, ..part }, Window { row: part.row + height, height: part.height - height, ..part }],
    })
}
