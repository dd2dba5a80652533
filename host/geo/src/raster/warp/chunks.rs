//! Cutting a warp's output into chunks, each of which is warped in memory while others are warped or written.

use geowarrant_protocol::Result;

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
