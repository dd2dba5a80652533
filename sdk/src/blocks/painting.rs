//! An output that is filled in parts: some bands at a time, by workers or without.

use std::ops::Range;

use super::{Blocks, Canvas, Encoding, Extremes, Kernel, Produced, SIDE};
use crate::raster::{RasterWriter, Size, Window};
use crate::{Result, call};

/// Its bands count from 0 here. Each must be filled once.
pub struct Painting<'a> {
    canvas: &'a Canvas,
    writer: RasterWriter,
    first_band: Extremes,
    has_data: bool,
}

impl Canvas {
    pub fn begin(&self) -> Result<Painting<'_>> {
        self.complete_layout();
        Ok(Painting { canvas: self, writer: self.layout.create()?, first_band: Extremes::default(), has_data: false })
    }

    /// Has a GeoTIFF keep its bands apart, so that they can be written, and later read, one at a time.
    pub fn keep_bands_apart(&self) -> Result<()> {
        if self.encoding().bands > 1 && self.layout.abilities()?.driver == "GTiff" && !self.has_stated_interleave {
            self.layout.set_option("INTERLEAVE", "BAND");
        }
        Ok(())
    }
}

impl Painting<'_> {
    /// Over the whole grid.
    pub fn paint<K: Kernel<Task = ()>>(
        &mut self,
        bands: Range<usize>,
        blocks: &Blocks,
        kernel: &K,
        visit: impl FnMut(K::Summary),
    ) -> Result<()> {
        let tasks = blocks.cover(call::limit("block_side").map_or(SIDE, |side| side as u32))?;
        self.paint_windows(bands, blocks, kernel, tasks, visit)
    }

    /// The windows must cover the grid.
    pub fn paint_windows<K: Kernel>(
        &mut self,
        bands: Range<usize>,
        blocks: &Blocks,
        kernel: &K,
        tasks: impl IntoIterator<Item = (Window, K::Task)>,
        mut visit: impl FnMut(K::Summary),
    ) -> Result<()> {
        let whole = self.canvas.encoding();
        let first = (bands.len() < whole.bands).then_some(bands.start as u32 + 1);
        let target = (&self.writer, Encoding { bands: bands.len(), ..whole }, first);
        blocks.drive(kernel, tasks, Some(target), |summary, (extremes, has_data)| {
            if bands.start == 0 {
                self.first_band.merge(&extremes);
            }
            self.has_data |= has_data;
            visit(summary);
            Ok(())
        })
    }

    /// One band, without workers. `cells` pushes a window's values row by row, with NaN for nodata.
    pub fn fill(
        &mut self,
        band: usize,
        size: Size,
        mut cells: impl FnMut(Window, &mut Vec<f64>) -> Result<()>,
    ) -> Result<()> {
        let (windows, mut block) = (self.canvas.grid.size.cover(size), Vec::new());
        for (done, window) in windows.iter().enumerate() {
            block.clear();
            cells(*window, &mut block)?;
            let (values, extremes) = self.canvas.encoding().store(&mut block)?;
            self.writer.write(band as u32 + 1, *window, &values)?;
            if band == 0 {
                self.first_band.merge(&extremes);
            }
            self.has_data |= extremes.count > 0;
            call::progress((done + 1) as f64 / windows.len() as f64)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Produced> {
        self.writer.finish()?;
        if !self.has_data {
            call::warn(
                "empty_output",
                "No cell of the output has data. Check the inputs' nodata, and any masks or conditions.",
            );
        }
        Ok(self.canvas.describe(&self.first_band))
    }
}
