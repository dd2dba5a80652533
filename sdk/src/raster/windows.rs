//! Cutting a raster into windows that read fast and fit in memory.

use super::{Raster, Size, Tile, Window};
use crate::{Error, Result, call};

/// Over all the bands read together. Small enough to stay in the processor's cache.
const WINDOW_CELLS: u64 = 1 << 18;
/// The host's limit, over all the bands read together.
const MAX_WINDOW_CELLS: u64 = 1 << 24;

impl Raster {
    /// Covers the raster once, along the file's own blocks, for reading `bands` bands together.
    pub fn windows(&self, bands: usize) -> Result<Vec<Window>> {
        let size = self.size();
        size.check_limit(bands)?;
        Ok(size.cover(window_size(size, self.band(1)?.block_size(), bands.max(1) as u64)))
    }

    /// Gives `visit` each window as one tile for each band, and reports progress through the current step.
    pub fn for_each_window(
        &self,
        bands: &[u32],
        windows: &[Window],
        mut visit: impl FnMut(Vec<Tile>) -> Result<()>,
    ) -> Result<()> {
        let stream = self.scan(bands, windows)?;
        let mut done = 0.0;
        while let Some(tiles) = stream.next()? {
            visit(tiles)?;
            done += 1.0;
            call::progress(done / windows.len() as f64)?;
        }
        Ok(())
    }
}

impl Window {
    pub fn cells(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}

fn window_size(raster: Size, block: Size, bands: u64) -> Size {
    let (mut width, mut height) =
        (u64::from(block.width.clamp(1, raster.width)), u64::from(block.height.clamp(1, raster.height)));
    let blocks = WINDOW_CELLS / bands / (width * height);
    let across = blocks.clamp(1, u64::from(raster.width).div_ceil(width));
    (width, height) = (width * across, height * (blocks / across).max(1));
    // A file may be one huge block.
    let most = (MAX_WINDOW_CELLS / 8 / bands).max(1);
    width = width.min(most);
    Size { width: width as u32, height: height.min(most / width) as u32 }
}

impl Size {
    /// Fails if one call may not read this many bands of it.
    pub fn check_limit(self, bands: usize) -> Result<()> {
        match call::limit("cells").filter(|limit| self.cells().saturating_mul(bands as u64) > *limit) {
            Some(limit) => Err(Error::new(
                "limit_exceeded",
                format!(
                    "The raster has {} x {} cells in each of {bands} band(s); one call may read {limit} (--max-cells). Use fewer bands, a sample or a smaller raster.",
                    self.width, self.height
                ),
            )),
            None => Ok(()),
        }
    }

    /// Windows of at most `step`, row by row.
    pub fn cover(self, step: Self) -> Vec<Window> {
        let window = |column, row| Window {
            column,
            row,
            width: step.width.min(self.width - column),
            height: step.height.min(self.height - row),
        };
        let rows = (0..self.height).step_by(step.height as usize);
        rows.flat_map(|row| (0..self.width).step_by(step.width as usize).map(move |column| window(column, row)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_cover_every_cell_within_the_limit() {
        for (raster, block) in
            [((1000, 777), (256, 256)), ((50_000, 40), (50_000, 1)), ((9000, 9000), (9000, 9000)), ((3, 3), (512, 512))]
        {
            for bands in [1, 7, 300] {
                let [raster, block] = [raster, block].map(|(width, height)| Size { width, height });
                let windows = raster.cover(window_size(raster, block, bands));
                assert_eq!(windows.iter().map(|window| window.cells()).sum::<u64>(), raster.cells());
                assert!(windows.iter().all(|window| window.cells() * bands <= MAX_WINDOW_CELLS));
            }
        }
    }
}
