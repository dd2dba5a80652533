//! Bringing many rasters onto one small grid in memory, side by side, since most of the time is spent waiting for them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use gdal::DriverManager;
use gdal::raster::GdalType;
use geowarrant_protocol::{Control, Error, Result, bail};

use super::{Band, Grid, Values, Warp, Window};
use crate::crs::Crs;
use crate::threads;

const MAX_CELLS: u64 = 1 << 25;
const MOST_CELLS_AHEAD: u64 = 48 << 20;
const MOST_WAITING_THREADS: usize = 48;
/// In cells.
const SLACK: f64 = 1e-6;

/// Gives each warp's data bands in turn, with NaN for the hidden cells.
pub struct Resampling {
    /// Warp `n` arrives on channel `n` modulo their number.
    channels: Vec<Receiver<Result<Vec<Values>>>>,
    threads: Vec<JoinHandle<bool>>,
    turns: Range<usize>,
}

impl Resampling {
    pub fn start(warps: &[Warp], grid: Grid, crs: &Crs, cores: usize, control: &Arc<Control>) -> Result<Self> {
        let largest = warps.iter().map(|warp| warp.cells_on(grid)).max().unwrap_or(0);
        check_cells(largest)?;
        // Here, since each thread that looks at a CRS must first open PROJ's database.
        let placed = |warp: &Warp| match warp.origin_of(grid, crs)? {
            None => Ok((warp.scaled_for(grid, crs)?, None)),
            origin => Ok((warp.clone(), origin)),
        };
        let warps = warps.iter().map(placed).collect::<Result<Vec<_>>>()?;
        let waits = warps.iter().any(|(warp, _)| warp.source.source.path.remote_parts().is_some());
        let count = if waits { MOST_WAITING_THREADS } else { cores }
            .min(warps.len())
            .min((MOST_CELLS_AHEAD / largest) as usize);
        let mut started = Self { channels: Vec::new(), threads: Vec::new(), turns: 0..warps.len() };
        for first in 0..count {
            let (share, crs, control) =
                (Vec::from_iter(warps.iter().skip(first).step_by(count).cloned()), crs.clone(), control.clone());
            let (sender, receiver) = sync_channel(0);
            let read = move |(warp, origin): (Warp, _)| control.check().and_then(|()| warp.read(origin, grid, &crs));
            started.threads.push(threads::spawn(move || share.into_iter().all(|one| sender.send(read(one)).is_ok()))?);
            started.channels.push(receiver);
        }
        Ok(started)
    }

    pub fn all(
        warps: &[Warp],
        grid: Grid,
        crs: &Crs,
        cores: usize,
        control: &Arc<Control>,
    ) -> Result<Vec<Vec<Values>>> {
        check_cells(warps.iter().map(|warp| warp.cells_on(grid)).fold(0, u64::saturating_add))?;
        match warps {
            [only] => Ok(vec![only.scaled_for(grid, crs)?.read(only.origin_of(grid, crs)?, grid, crs)?]),
            _ => Self::start(warps, grid, crs, cores, control)?.collect(),
        }
    }
}

impl Iterator for Resampling {
    type Item = Result<Vec<Values>>;

    fn next(&mut self) -> Option<Self::Item> {
        let channel = &self.channels[self.turns.next()? % self.channels.len()];
        Some(channel.recv().map_err(Error::internal).flatten())
    }
}

impl Drop for Resampling {
    /// The threads end once their channels are gone, and must not outlast the call's files.
    fn drop(&mut self) {
        self.channels.clear();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn check_cells(cells: u64) -> Result<()> {
    if !(1..=MAX_CELLS).contains(&cells) {
        bail!("limit_exceeded", "From 1 to {MAX_CELLS} cells can be resampled at once.");
    }
    Ok(())
}

impl Warp {
    fn cells_on(&self, grid: Grid) -> u64 {
        (u64::from(grid.width) * u64::from(grid.height)).saturating_mul(self.source.band_count.into())
    }

    fn read(&self, origin: Option<[i64; 2]>, grid: Grid, crs: &Crs) -> Result<Vec<Values>> {
        let bands = self.data_bands()?;
        bands[0].check_window(Window { column: 0, row: 0, width: 1, height: 1 }, 1)?;
        match origin {
            Some(origin) => bands.iter().map(|band| copied(band, origin, grid)).collect(),
            None if bands.iter().all(|band| band.dtype.fits_f32()) => self.warped(&bands, grid, crs, Values::Single),
            None => self.warped(&bands, grid, crs, Values::Double),
        }
    }

    /// These of its data bands.
    pub(super) fn read_bands(&self, indices: &[u32], grid: Grid, crs: &Crs) -> Result<Vec<Values>> {
        let all = self.read(None, grid, crs)?;
        let missing =
            || Error::new("unknown_band", "An alpha band cannot be resampled as data. Choose the other bands.");
        indices.iter().map(|index| all.get(*index as usize - 1).cloned().ok_or_else(missing)).collect()
    }

    /// The source's column and row of the grid's first cell, if their cells coincide.
    fn origin_of(&self, grid: Grid, crs: &Crs) -> Result<Option<[i64; 2]>> {
        let own_crs = self.source.required_crs()?;
        let is_same = own_crs == *crs || (own_crs.id.is_some() && own_crs.id == crs.id);
        let (Some([x, across, 0.0, y, 0.0, down]), [west, width, 0.0, north, 0.0, height], true) =
            (self.source.transform(), grid.transform, is_same)
        else {
            return Ok(None);
        };
        let origin = [(west - x) / across, (north - y) / down];
        let drift = [(width / across - 1.0) * f64::from(grid.width), (height / down - 1.0) * f64::from(grid.height)];
        let coincide = origin.map(|cells| cells - cells.round()).iter().chain(&drift).all(|error| error.abs() < SLACK);
        // Past the antimeridian the cells lie at the source's other end, where only a warp looks.
        let may_wrap = (origin[0] < -SLACK || origin[0] + f64::from(grid.width) > f64::from(self.source.width) + SLACK)
            && own_crs.period().is_some();
        Ok((coincide && !may_wrap).then(|| origin.map(|cells| cells.round() as i64)))
    }

    fn warped<T: GdalType + Copy>(
        &self,
        bands: &[Band],
        grid: Grid,
        crs: &Crs,
        wrap: fn(Vec<T>) -> Values,
    ) -> Result<Vec<Values>> {
        let create = || {
            let driver = DriverManager::get_driver_by_name("MEM")?;
            let mut target =
                driver.create_with_band_type::<T, _>("", grid.width as usize, grid.height as usize, bands.len())?;
            target.set_geo_transform(&grid.transform)?;
            target.set_projection(&crs.wkt).map(|()| target)
        };
        let (target, mut arguments) = (create().map_err(Error::internal)?, self.arguments(bands, 1)?);
        arguments.extend(["-dstnodata", "nan", "-wo", "INIT_DEST=nan", "-wo", "SKIP_NOSOURCE=NO"].map(String::from));
        self.fill(&target, bands, &arguments, &|_| true)?;
        let plane = |index| Ok(wrap(target.rasterband(index)?.read_band_as::<T>()?.into_shape_and_vec().1));
        (1..=bands.len()).map(plane).collect::<gdal::errors::Result<_>>().map_err(Error::internal)
    }
}

fn copied(band: &Band, origin: [i64; 2], grid: Grid) -> Result<Values> {
    let span = |first: i64, length: u32, size: u32| {
        [first, first.saturating_add(length.into())].map(|at| at.clamp(0, size.into()) as u32)
    };
    let ([left, right], [top, bottom]) =
        (span(origin[0], grid.width, band.raster.width), span(origin[1], grid.height, band.raster.height));
    let window = Window { column: left, row: top, width: right - left, height: bottom - top };
    if window.cells() == 0 {
        return Ok(Values::Single(vec![f32::NAN; grid.width as usize * grid.height as usize]));
    }
    let (tile, corner) =
        (band.read(window)?, [i64::from(left) - origin[0], i64::from(top) - origin[1]].map(|cells| cells as usize));
    Ok(match tile.values {
        Values::Single(values) => Values::Single(laid_out(values, tile.valid, f32::NAN, window, corner, grid)),
        Values::Double(values) => Values::Double(laid_out(values, tile.valid, f64::NAN, window, corner, grid)),
    })
}

fn laid_out<T: Copy>(
    mut values: Vec<T>,
    valid: Option<Vec<u8>>,
    hidden: T,
    window: Window,
    [left, top]: [usize; 2],
    grid: Grid,
) -> Vec<T> {
    values
        .iter_mut()
        .zip(valid.unwrap_or_default())
        .for_each(|(value, valid)| *value = if valid == 0 { hidden } else { *value });
    if (window.width, window.height) == (grid.width, grid.height) {
        return values;
    }
    let mut cells = vec![hidden; grid.width as usize * grid.height as usize];
    for (line, row) in
        cells.chunks_exact_mut(grid.width as usize).skip(top).zip(values.chunks_exact(window.width as usize))
    {
        line[left..left + row.len()].copy_from_slice(row);
    }
    cells
}
