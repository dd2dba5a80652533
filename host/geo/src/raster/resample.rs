//! Bringing many rasters onto one small grid in memory, side by side, since most of the time is spent waiting for them.

use gdal::DriverManager;
use gdal::raster::GdalType;
use geowarrant_protocol::{Control, Error, Result, bail};

use super::{Band, Grid, Values, Warp, Window};
use crate::crs::Crs;
use crate::threads;

const MAX_CELLS: u64 = 1 << 25;
const MOST_WAITING_THREADS: usize = 48;
/// In cells.
const SLACK: f64 = 1e-6;

/// For each warp, its data bands with NaN for the hidden cells.
pub fn resample_all(
    warps: &[Warp],
    grid: Grid,
    crs: &Crs,
    cores: usize,
    control: &Control,
) -> Result<Vec<Vec<Values>>> {
    let planes: u64 = warps.iter().map(|warp| u64::from(warp.source.band_count)).sum();
    if !(1..=MAX_CELLS).contains(&planes.saturating_mul(u64::from(grid.width) * u64::from(grid.height))) {
        bail!("limit_exceeded", "From 1 to {MAX_CELLS} cells can be resampled at once.");
    }
    // Here, since each thread that looks at a CRS must first open PROJ's database.
    let warps = warps
        .iter()
        .map(|warp| Ok(if warp.origin_of(grid, crs)?.is_some() { warp.clone() } else { warp.scaled_for(grid, crs)? }))
        .collect::<Result<Vec<_>>>()?;
    let origins = warps.iter().map(|warp| warp.origin_of(grid, crs)).collect::<Result<Vec<_>>>()?;
    let waits = warps.iter().any(|warp| warp.source.source.path.remote_parts().is_some());
    let threads = warps.len().min(if waits { MOST_WAITING_THREADS } else { cores });
    let (read, mut all) =
        (|_, index: usize| control.check().and_then(|()| warps[index].read(origins[index], grid, crs)), Vec::new());
    threads::in_order(warps.len(), threads, read, |planes| {
        all.push(planes);
        Ok(())
    })?;
    Ok(all)
}

impl Warp {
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
