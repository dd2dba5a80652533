//! Cutting a warp's output into chunks, each of which is warped in memory while others are warped or written.

use gdal::raster::ColorInterpretation;
use gdal::{Dataset, DriverManager};
use geowarrant_protocol::{Error, Result};

use crate::ffi;
use crate::raster::{Layout, Window};

/// gdalwarp's limit on a chunk's source and output together.
const MOST_BYTES: u64 = 64 << 20;
/// A chunk with no more cells than this is not worth cutting up for further threads.
const FEW_CELLS: u64 = 1 << 20;
/// So many keep the threads evenly busy.
const ENOUGH: u64 = 8;
/// Over all bands. The memory of a chunk this small is used again, and not handed back to the system.
const MOST_SAMPLES: u64 = 2 << 20;
const TILE: u32 = 256;

/// gdalwarp interpolates the transformation along each row of a chunk. So columns are cut where it cuts them, to get its cells.
/// With `is_even`, the cells do not depend on how the rows are cut.
pub fn of(layout: &Layout, is_even: bool) -> Result<Vec<Window>> {
    let whole = Window { column: 0, row: 0, width: layout.grid.width, height: layout.grid.height };
    let cell_bytes = 2 * layout.plain_bytes()? / whole.cells() + if layout.masked { 4 } else { 0 };
    let most_cells = (MOST_SAMPLES / u64::from(layout.band_count)).min(whole.cells() / ENOUGH).max(FEW_CELLS);
    let (mut chunks, mut left) = (Vec::new(), vec![whole]);
    while let Some(chunk @ Window { column, row, width, height }) = left.pop() {
        let is_large = chunk.cells() * cell_bytes > MOST_BYTES && chunk.cells() > 1;
        let is_slow = is_even && height >= 2 * TILE && chunk.cells() > most_cells;
        let half = |side: u32| if side / 2 > TILE { side / 2 / TILE * TILE } else { side / 2 };
        if is_large && width > height {
            let first = half(width);
            left.extend([
                Window { column: column + first, width: width - first, ..chunk },
                Window { width: first, ..chunk },
            ]);
        } else if is_large || is_slow {
            let first = half(height);
            left.extend([
                Window { row: row + first, height: height - first, ..chunk },
                Window { height: first, ..chunk },
            ]);
        } else {
            chunks.push(chunk);
        }
    }
    Ok(chunks)
}

/// So that threads which take turns each get a run of neighbours, whose source they have partly decoded.
pub fn dealt(chunks: &[Window], threads: usize) -> Vec<Window> {
    let start = |thread: usize| thread * (chunks.len() / threads) + thread.min(chunks.len() % threads);
    (0..chunks.len()).map(|turn| chunks[start(turn % threads) + turn / threads]).collect()
}

/// Turns Float32 cells, with NaN for nodata, into whole numbers between `ends`. Like GDAL, it keeps those with data off the nodata value.
pub fn round(cells: &mut [u8], [low, high]: [f64; 2], nodata: f64) {
    let beside = if nodata == low { nodata + 1.0 } else { nodata - 1.0 };
    for cell in cells.as_chunks_mut().0 {
        let value = f64::from(f32::from_ne_bytes(*cell));
        let whole = f64::from((value.clamp(low, high) - low + 0.5) as i32) + low;
        let kept = if whole == nodata { beside } else { whole };
        *cell = (if value.is_nan() { nodata } else { kept } as f32).to_ne_bytes();
    }
}

/// The window's cells as `fill` leaves them, band after band. An output's mask is one more band, which it sees as alpha.
pub fn filled(
    layout: &Layout,
    window: Window,
    has_alpha: bool,
    fill: impl FnOnce(&Dataset) -> Result<()>,
) -> Result<Vec<u8>> {
    let (dtype, grid) = (layout.cell_type()?, layout.grid.part(window));
    let (count, plane) =
        ((layout.band_count + u32::from(layout.masked)) as usize, (window.cells() * dtype.bytes) as usize);
    let mut cells = vec![0u8; count * plane];
    let driver = DriverManager::get_driver_by_name("MEM").map_err(Error::internal)?;
    let mut dataset = driver.create("", grid.width as usize, grid.height as usize, 0).map_err(Error::internal)?;
    for band in cells.chunks_exact_mut(plane) {
        let options = ffi::c_list([format!("DATAPOINTER={:#x}", band.as_mut_ptr().expose_provenance())])?;
        // SAFETY: the slice holds a whole band of this type, and nothing else touches it until the dataset is dropped.
        unsafe { gdal_sys::GDALAddBand(dataset.c_dataset(), dtype.code, options.as_ptr()) };
    }
    dataset.set_geo_transform(&grid.transform).map_err(Error::internal)?;
    layout.crs.iter().try_for_each(|crs| dataset.set_projection(&crs.wkt)).map_err(Error::internal)?;
    if has_alpha || layout.masked {
        let last = dataset.rasterband(count);
        last.and_then(|mut band| band.set_color_interpretation(ColorInterpretation::AlphaBand))
            .map_err(Error::internal)?;
    }
    fill(&dataset)?;
    drop(dataset);
    Ok(cells)
}
