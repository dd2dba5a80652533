//! Writing a raster's cells into staging.
//!
//! A plain GeoTIFF is written in place. Anything else is drafted as one and copied at the end.

use std::cell::Cell;

use gdal::raster::{GdalType, RasterBand};
use gdal::{Dataset, DriverManager, Metadata};
use gdal_sys::{CPLErr, GDALDataType, GDALRWFlag};
use geowarrant_protocol::{Control, Error, Limits, Result, bail, bail_argument};

use super::copy::{Job, declare_nodata};
use super::packing::Packing;
use super::{Dtype, Layout, Values, Window, description, utilities};
use crate::{Staged, ffi};

pub struct Writer {
    // Declared before `staged`, so that the file is closed before its stage is removed.
    dataset: Dataset,
    pub(super) staged: Staged,
    pub(super) layout: Layout,
    pub(super) cores: usize,
    packing: Option<Packing>,
    /// What `write_block` has left in GDAL's cache: the corners of a rectangle round it, and its count of cells.
    unsent: Cell<Option<([u32; 4], u64)>>,
}

impl Writer {
    pub fn create(layout: Layout, limits: &Limits, cores: usize, control: &Control) -> Result<Self> {
        let staged = layout.stage(limits, control)?;
        let layout = layout.lent()?;
        let packing = Packing::of(&layout, &staged)?;
        let mut dataset = create_tiff(&Job { layout: &layout, staged: &staged, packing, cores, control })?;
        let source = layout.described_like.as_ref().map(|(source, _)| source.dataset());
        staged.attempt(control, || {
            description::apply(&layout, &mut dataset, source.as_deref(), control)?;
            if layout.masked {
                dataset.rasterband(1).ok()?.create_mask_band(true).ok()?;
            }
            Some(())
        })?;
        drop(source);
        Ok(Self { dataset, staged, layout, cores, packing, unsent: Cell::new(None) })
    }

    pub(super) fn ends_with_alpha(&self) -> bool {
        let last = self.dataset.rasterband(self.dataset.raster_count());
        last.is_ok_and(|band| band.color_interpretation() == gdal::raster::ColorInterpretation::AlphaBand)
    }

    /// An only band is a whole block. Bands that the file keeps apart are sent on one by one.
    pub fn write_band(&self, band: u32, window: Window, values: Values, control: &Control) -> Result<()> {
        if (band, self.layout.band_count) == (1, 1) {
            return self.write_block(window, vec![values], control);
        }
        self.write(band, window, values, control)?;
        self.staged.attempt(control, || {
            let is_apart = self.dataset.metadata_item("INTERLEAVE", "IMAGE_STRUCTURE").as_deref() == Some("BAND");
            let is_whole = is_apart && self.lies_on_seams(corners(window))?;
            (!is_whole || send(self.dataset.rasterband(band as usize).ok()?)).then_some(())
        })
    }

    pub fn write_bands(&self, first: u32, window: Window, bands: Vec<Values>, control: &Control) -> Result<()> {
        (first..=u32::MAX).zip(bands).try_for_each(|(band, values)| self.write_band(band, window, values, control))
    }

    fn write(&self, band: u32, window: Window, values: Values, control: &Control) -> Result<()> {
        if !(1..=self.layout.band_count).contains(&band) {
            bail!("unknown_band", "{} has no band {band}.", self.staged.target);
        }
        match values {
            Values::Single(values) => self.write_cells(band, window, &values, control),
            Values::Double(values) => self.write_cells(band, window, &values, control),
        }
    }

    /// Writes every band. Once such windows make up whole blocks of the file, they go to be compressed while the work goes on.
    pub fn write_block(&self, window: Window, bands: Vec<Values>, control: &Control) -> Result<()> {
        if bands.len() != self.layout.band_count as usize {
            bail_argument!("A block must have values for every band of the output.");
        }
        (1..).zip(bands).try_for_each(|(band, values)| self.write(band, window, values, control))?;
        self.send_if_whole(window, control)
    }

    /// The same for cells of any type: band after band, and then any mask.
    pub(super) fn write_stored(&self, window: Window, cells: &[u8], dtype: Dtype, control: &Control) -> Result<()> {
        for (band, plane) in (1..).zip(cells.chunks((window.cells() * dtype.bytes) as usize)) {
            self.write_plane(band, window, plane, dtype.code, control)?;
        }
        self.send_if_whole(window, control)
    }

    fn send_if_whole(&self, window: Window, control: &Control) -> Result<()> {
        let own = corners(window);
        let (earlier, cells) = self.unsent.take().unwrap_or((own, 0));
        let ([left, top], [right, bottom]) =
            ([0, 1].map(|edge| own[edge].min(earlier[edge])), [2, 3].map(|edge| own[edge].max(earlier[edge])));
        let (cells, all) = (cells + window.cells(), [left, top, right, bottom]);
        self.staged.attempt(control, || {
            if cells != u64::from(right - left) * u64::from(bottom - top) || !self.lies_on_seams(all)? {
                self.unsent.set(Some((all, cells)));
                return Some(());
            }
            let mask = self.plane(self.layout.band_count + 1).filter(|_| self.layout.masked);
            self.dataset.rasterbands().flatten().chain(mask).all(send).then_some(())
        })
    }

    /// Whether the rectangle is made of whole blocks of the file.
    fn lies_on_seams(&self, [left, top, right, bottom]: [u32; 4]) -> Option<bool> {
        let ((width, height), grid) = (self.dataset.rasterband(1).ok()?.block_size(), self.layout.grid);
        let is_on_seam = |at: u32, step: usize, end: u32| at == end || at.is_multiple_of(step as u32);
        Some(
            [left, right].into_iter().all(|at| is_on_seam(at, width, grid.width))
                && [top, bottom].into_iter().all(|at| is_on_seam(at, height, grid.height)),
        )
    }

    pub fn write_mask(&self, window: Window, mut valid: Vec<u8>, control: &Control) -> Result<()> {
        if !self.layout.masked {
            bail_argument!("The output was laid out without a mask band.");
        }
        valid.iter_mut().for_each(|cell| *cell = if *cell == 0 { 0 } else { u8::MAX });
        self.write_cells(self.layout.band_count + 1, window, &valid, control)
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

    fn write_cells<T: GdalType>(&self, band: u32, window: Window, cells: &[T], control: &Control) -> Result<()> {
        self.write_plane(band, window, cells, T::gdal_ordinal(), control)
    }

    fn write_plane<T>(
        &self,
        band: u32,
        window: Window,
        cells: &[T],
        dtype: GDALDataType::Type,
        control: &Control,
    ) -> Result<()> {
        let (Window { column, row, width, height }, grid) = (window, self.layout.grid);
        let fits = |start: u32, length: u32, size: u32| start.checked_add(length).is_some_and(|end| end <= size);
        let bytes = Dtype::of(dtype).and_then(|dtype| dtype.bytes.checked_mul(window.cells()));
        if bytes != Some(size_of_val(cells) as u64)
            || !fits(column, width, grid.width)
            || !fits(row, height, grid.height)
        {
            bail_argument!("A window must lie inside the output, and have one value for each cell.");
        }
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
                dtype,
                0,
                0,
            );
            (status == CPLErr::CE_None).then_some(())
        })
    }

    pub fn finish(self, control: &Control) -> Result<Staged> {
        self.staged.attempt(control, || declare_nodata(&self.layout, &self.dataset))?;
        let Self { mut dataset, staged, layout, cores, packing, .. } = self;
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
        job.finish()?;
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
    // GDAL would leave out a block of zeros, and it would read as the nodata value that is declared at the end.
    options.extend(layout.nodata.map(|_| "@WRITE_EMPTY_TILES_SYNCHRONOUSLY=YES".to_owned()));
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
