//! Writing a raster's cells into staging.
//!
//! A plain GeoTIFF is written in place. Anything else is drafted as one and copied at the end.

use std::cell::{Cell, RefCell};

use gdal::raster::RasterBand;
use gdal::{Dataset, DriverManager};
use gdal_sys::{CPLErr, GDALRWFlag};
use geowarrant_protocol::{Control, Error, Limits, Result, bail, bail_argument};

use super::copy::{Job, declare_nodata};
use super::packing::{Blocking, Packing, Stream};
use super::planes::Planes;
use super::{Dtype, Layout, Values, Window, description, utilities};
use crate::{Staged, ffi};

pub struct Writer {
    // Declared before `staged`, so that the file is closed before its stage is removed.
    dataset: Dataset,
    pub(super) staged: Staged,
    pub(super) layout: Layout,
    pub(super) cores: usize,
    packing: Option<Packing>,
    stream: Option<RefCell<Stream>>,
    /// What windows of every band have left in GDAL's cache: the corners of a rectangle round it, and its count of cells.
    unsent: Cell<Option<([u32; 4], u64)>>,
}

impl Writer {
    pub fn create(layout: Layout, limits: &Limits, cores: usize, control: &Control) -> Result<Self> {
        let staged = layout.stage(limits, control)?;
        let layout = layout.lent()?;
        let packing = Packing::of(&layout, &staged)?;
        let job = Job { layout: &layout, staged: &staged, packing, cores, control };
        let (mut dataset, streamed) = (create_tiff(&job)?, streamed(&job)?);
        let source = layout.described_like.as_ref().map(|(source, _)| source.dataset());
        staged.attempt(control, || {
            description::apply(&layout, &mut dataset, source.as_deref(), control)?;
            if layout.masked {
                dataset.rasterband(1).ok()?.create_mask_band(true).ok()?;
            }
            Some(())
        })?;
        drop(source);
        let mut writer = Self { dataset, staged, layout, cores, packing, stream: None, unsent: Cell::new(None) };
        if let Some(packing) = streamed {
            writer.staged.attempt(control, || writer.dataset.flush_cache().ok())?;
            writer.stream = Some(packing.stream(&writer.staged, writer.blocking()?, cores)?.into());
        }
        Ok(writer)
    }

    fn blocking(&self) -> Result<Blocking> {
        let (layout, (width, height)) =
            (&self.layout, self.dataset.rasterband(1).map_err(Error::internal)?.block_size());
        let is_apart = crate::ffi::are_bands_apart(&self.dataset);
        Ok(Blocking {
            size: [layout.grid.width, layout.grid.height],
            block: [width as u32, height as u32],
            is_tiled: layout.options.get("TILED").is_none_or(|value| ffi::is_true(value)),
            bands: layout.band_count,
            samples: if is_apart { 1 } else { layout.band_count },
            dtype: layout.cell_type()?,
        })
    }

    pub(super) fn ends_with_alpha(&self) -> bool {
        let last = self.dataset.rasterband(self.dataset.raster_count());
        last.is_ok_and(|band| band.color_interpretation() == gdal::raster::ColorInterpretation::AlphaBand)
    }

    pub fn write_band(&self, band: u32, window: Window, values: Values, control: &Control) -> Result<()> {
        self.write_bands(band, window, vec![values], control)
    }

    pub fn write_bands(&self, first: u32, window: Window, bands: Vec<Values>, control: &Control) -> Result<()> {
        let last = u64::from(first) + bands.len() as u64 - 1;
        if first == 0 || last > self.layout.band_count.into() {
            bail!("unknown_band", "{} has no band {}.", self.staged.target, if first == 0 { 0 } else { last });
        }
        self.write(Planes::Values(bands), window, first - 1, control)
    }

    pub fn write_block(&self, window: Window, bands: Vec<Values>, control: &Control) -> Result<()> {
        if bands.len() != self.layout.band_count as usize {
            bail_argument!("A block must have values for every band of the output.");
        }
        self.write_bands(1, window, bands, control)
    }

    /// The bands count from 0 here, and any mask follows the last. Whole blocks go to be compressed while the work goes on.
    pub(super) fn write(&self, planes: Planes, window: Window, first: u32, control: &Control) -> Result<()> {
        self.check(&planes.each(), window)?;
        let plain = match &self.stream {
            Some(stream) => {
                stream.borrow_mut().offer(planes, window, first).map_err(|cause| self.staged.unwritten(&cause))?
            }
            None => vec![(planes, window, first)],
        };
        for (planes, window, first) in plain {
            let (planes, blocking) = (planes.each(), self.blocking()?);
            let bands = first + 1..=first + planes.len() as u32;
            bands.clone().zip(&planes).try_for_each(|(band, plane)| self.write_plane(band, window, *plane, control))?;
            if planes.len() >= blocking.bands as usize {
                self.send_if_whole(window, blocking, control)?;
            } else if blocking.is_whole(window, first, planes.len() as u32) {
                self.staged.attempt(control, || bands.filter_map(|band| self.plane(band)).all(send).then_some(()))?;
            }
        }
        control.check()
    }

    fn check(&self, planes: &[(&[u8], Dtype)], window: Window) -> Result<()> {
        let fits = |start: u32, length: u32, size: u32| start.checked_add(length).is_some_and(|end| end <= size);
        if planes.iter().any(|(cells, dtype)| dtype.bytes.checked_mul(window.cells()) != Some(cells.len() as u64))
            || window.cells() == 0
            || !fits(window.column, window.width, self.layout.grid.width)
            || !fits(window.row, window.height, self.layout.grid.height)
        {
            bail_argument!("A window must lie inside the output, and have one value for each cell.");
        }
        Ok(())
    }

    /// Once windows of every band make up whole blocks.
    fn send_if_whole(&self, window: Window, blocking: Blocking, control: &Control) -> Result<()> {
        let own = corners(window);
        let (earlier, cells) = self.unsent.take().unwrap_or((own, 0));
        let ([left, top], [right, bottom]) =
            ([0, 1].map(|edge| own[edge].min(earlier[edge])), [2, 3].map(|edge| own[edge].max(earlier[edge])));
        let (cells, all) = (cells + window.cells(), [left, top, right, bottom]);
        let round = Window { column: left, row: top, width: right - left, height: bottom - top };
        if cells != round.cells() || !blocking.is_whole(round, 0, blocking.bands) {
            self.unsent.set(Some((all, cells)));
            return Ok(());
        }
        self.staged.attempt(control, || {
            let mask = self.plane(self.layout.band_count + 1).filter(|_| self.layout.masked);
            self.dataset.rasterbands().flatten().chain(mask).all(send).then_some(())
        })
    }

    pub fn write_mask(&self, window: Window, mut valid: Vec<u8>, control: &Control) -> Result<()> {
        if !self.layout.masked {
            bail_argument!("The output was laid out without a mask band.");
        }
        valid.iter_mut().for_each(|cell| *cell = if *cell == 0 { 0 } else { u8::MAX });
        self.check(&[(&valid, Dtype::UINT8)], window)?;
        self.write_plane(self.layout.band_count + 1, window, (&valid, Dtype::UINT8), control)
    }

    /// The mask comes after the last band.
    fn plane(&self, band: u32) -> Option<RasterBand<'_>> {
        let is_mask = band > self.layout.band_count;
        // SAFETY: the dataset is open and has the band, and owns it and its mask.
        unsafe {
            let own = gdal_sys::GDALGetRasterBand(self.dataset.c_dataset(), if is_mask { 1 } else { band as i32 });
            let own = if is_mask { gdal_sys::GDALGetMaskBand(own) } else { own };
            (!own.is_null()).then(|| RasterBand::from_c_rasterband(&self.dataset, own))
        }
    }

    /// Of a window that has been checked.
    fn write_plane(&self, band: u32, window: Window, (cells, dtype): (&[u8], Dtype), control: &Control) -> Result<()> {
        let Window { column, row, width, height } = window;
        let ([column, row, width, height], from) =
            ([column, row, width, height].map(|n| n as i32), cells.as_ptr().cast_mut());
        // SAFETY: the band is live, and the buffer, which is only read, holds the window's cells in this type.
        self.staged.attempt(control, || unsafe {
            let (band, write) = (self.plane(band)?.c_rasterband(), GDALRWFlag::GF_Write);
            let status = gdal_sys::GDALRasterIO(
                band,
                write,
                column,
                row,
                width,
                height,
                from.cast(),
                width,
                height,
                dtype.code,
                0,
                0,
            );
            (status == CPLErr::CE_None).then_some(())
        })
    }

    pub fn finish(self, control: &Control) -> Result<Staged> {
        self.staged.attempt(control, || declare_nodata(&self.layout, &self.dataset))?;
        let Self { mut dataset, staged, layout, cores, packing, stream, .. } = self;
        let job = Job { layout: &layout, staged: &staged, packing, cores, control };
        if layout.sieve > 1 {
            staged.attempt(control, || utilities::sieve(&dataset, layout.sieve, &staged.progress(control)))?;
        }
        staged.attempt(control, || dataset.flush_cache().ok())?;
        if is_drafted(&job)? {
            let bands: Vec<u32> = (1..=layout.band_count).collect();
            let mut view = job.view(&dataset, &bands)?;
            description::copy(&dataset, &bands, &mut view, control);
            job.copy_out(&view)?;
        }
        staged.attempt(control, || dataset.close().ok())?;
        job.finish(stream.map(RefCell::into_inner))?;
        Ok(staged)
    }
}

fn corners(window: Window) -> [u32; 4] {
    [window.column, window.row, window.column + window.width, window.row + window.height]
}

/// Unlike a flush of the dataset, this does not wait for the compression.
fn send(band: RasterBand) -> bool {
    // SAFETY: the band is live.
    unsafe { gdal_sys::GDALFlushRasterCache(band.c_rasterband()) == CPLErr::CE_None }
}

/// A lossy block would lose more each time that it is written to, and a sieve writes each twice. Only a copy knows which blocks may be sparse.
fn is_drafted(job: &Job) -> Result<bool> {
    Ok(job.layout.sieve > 1
        || job.layout.options.contains_key("SPARSE_OK")
        || job.staged.driver != "GTiff"
        || job.layout.abilities()?.lossy.is_some())
}

/// How the blocks are compressed as they come, where GDAL will not read them again.
fn streamed(job: &Job) -> Result<Option<Packing>> {
    let is_read_again = is_drafted(job)? || !job.layout.overview_factors.is_empty() || job.layout.masked;
    Ok(job.packing.filter(|_| !is_read_again))
}

/// Options that cut a raster's only tile down to it, since the padding is compressed and decoded like any cell.
fn single_tile(layout: &Layout) -> Option<[String; 2]> {
    const USUAL_SIDE: u32 = 256;
    const STEP: u32 = 16;
    let sides = [("BLOCKXSIZE", layout.grid.width), ("BLOCKYSIZE", layout.grid.height)];
    let is_free = |name: &str| !layout.options.contains_key(name);
    (is_free("TILED") && sides.iter().all(|(name, side)| is_free(name) && *side <= USUAL_SIDE))
        .then(|| sides.map(|(name, side)| format!("{name}={}", side.next_multiple_of(STEP))))
}

fn create_tiff(job: &Job) -> Result<Dataset> {
    let Job { layout, staged, .. } = job;
    let (path, mut options) = if is_drafted(job)? {
        let plain = if layout.has_palette() { "PALETTE" } else { "MINISBLACK" };
        let options = ["TILED=YES", "BIGTIFF=YES", &format!("PHOTOMETRIC={}", job.photometric()?.unwrap_or(plain))]
            .map(String::from);
        (staged.stage.draft("draft.tif"), options.to_vec())
    } else if let Some(tile) = single_tile(layout) {
        // One tile is no work for further threads.
        (staged.main_file(), [Job { cores: 1, ..*job }.options()?, tile.to_vec()].concat())
    } else {
        (staged.main_file(), job.options()?)
    };
    let is_sparse = streamed(job)?.is_some();
    options.extend(is_sparse.then(|| "SPARSE_OK=YES".to_owned()));
    // GDAL would leave out a block of zeros, and it would read as the nodata value that is declared at the end.
    options.extend((is_sparse || layout.nodata.is_some()).then(|| "@WRITE_EMPTY_TILES_SYNCHRONOUSLY=YES".to_owned()));
    let driver = DriverManager::get_driver_by_name("GTiff").map_err(Error::internal)?;
    let (name, options) = (ffi::c_string(path.absolute().to_string_lossy())?, ffi::c_list(options)?);
    let [width, height, bands] = [layout.grid.width, layout.grid.height, layout.band_count].map(|n| n as i32);
    let cell_type = layout.cell_type()?;
    // SAFETY: the driver is registered, the name and options outlive the call, and a handle that is not null is ours.
    staged.attempt(job.control, || unsafe {
        let handle = gdal_sys::GDALCreate(
            driver.c_driver(),
            name.as_ptr(),
            width,
            height,
            bands,
            cell_type.code,
            options.as_ptr(),
        );
        (!handle.is_null()).then(|| Dataset::from_c_dataset(handle))
    })
}
