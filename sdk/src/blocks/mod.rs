//! Pixel work on all cores.
//!
//! A [`Kernel`] is copied to further instances of the plugin, which the host feeds with blocks. Their summaries come back in
//! the order of the blocks, whatever the number of cores. For one output a cell at a time, [`Blocks::map_to`] is enough.

mod cell;
mod encoding;
pub mod lanes;
mod output;
mod painting;
mod scratch;
mod worker;

pub use cell::{Cell, Summaries};
pub use encoding::Extremes;
pub use output::{Canvas, Produced, RasterTarget};
pub use painting::Painting;
pub use scratch::{Scratch, Stored};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::geowarrant::plugin::parallel::{self, Job};
use crate::raster::{Channel, Grid, RasterWriter, Size, Warp, Window};
use crate::{Crs, Result, message};
pub(crate) use cell::conjure;
use encoding::Encoding;
use worker::{Setup, decode, encode};

/// The side of the blocks that sums are taken over. It is fixed, so that they are always added in the same order.
pub const SIDE: u32 = 512;
/// Over all the inputs of a block.
pub const MOST_CELLS: u32 = 1 << 21;

/// Mark it, and its own task and summary types, with `#[message]`.
pub trait Kernel: Serialize + DeserializeOwned + 'static {
    /// What a worker is told about one block.
    type Task: Serialize + DeserializeOwned;
    /// What it reports back.
    type Summary: Serialize + DeserializeOwned;

    /// Runs in any instance and in any order, so it may depend on nothing but its arguments.
    fn work(&self, block: &mut Block, task: Self::Task) -> Result<Self::Summary>;
}

/// Values are scaled. NaN stands for a cell that is hidden, infinite, or beyond its raster.
#[non_exhaustive]
pub struct Block {
    pub window: Window,
    /// How many cells the inputs reach beyond the window on each side.
    pub halo: u32,
    /// For each input, the window and its halo row by row. Empty for one that lies wholly elsewhere.
    pub inputs: Vec<Vec<f64>>,
    /// For each band of the output, an empty list to push the window's cells to, row by row.
    pub outputs: Vec<Vec<f64>>,
}

impl Block {
    /// How many cells a row of an input has.
    pub fn stride(&self) -> usize {
        (self.window.width + 2 * self.halo) as usize
    }
}

/// Work that needs no cells, such as on shares of a batch of features. The summaries are in the order of the tasks.
pub fn in_workers<K: Kernel>(kernel: &K, tasks: impl IntoIterator<Item = K::Task>) -> Result<Vec<K::Summary>> {
    let (nowhere, mut summaries) = (Window { column: 0, row: 0, width: 1, height: 1 }, Vec::new());
    Blocks::new(Size { width: 1, height: 1 }).run(
        kernel,
        tasks.into_iter().map(|task| (nowhere, task)),
        |summary| {
            summaries.push(summary);
            Ok(())
        },
    )?;
    Ok(summaries)
}

/// The inputs of a job, on one grid.
pub struct Blocks<'a> {
    size: Size,
    inputs: Vec<(&'a Channel, [u32; 2], Option<&'a Resampled>)>,
    halo: u32,
}

/// How a raster is brought onto some of a job's cells.
pub struct Resampled {
    pub warp: Warp,
    pub grid: Grid,
    pub crs: std::rc::Rc<Crs>,
}

impl Channel {
    /// A job with this as its first input.
    pub fn blocks(&self) -> Blocks<'_> {
        Blocks::new(self.grid.size).input(self)
    }

    /// From every cell.
    pub fn extremes(&self) -> Result<Extremes> {
        let mut all = Extremes::default();
        self.blocks().fold(&Measuring, |part| {
            all.merge(&part);
            Ok(())
        })?;
        Ok(all)
    }
}

#[message]
struct Measuring;

impl Kernel for Measuring {
    type Task = ();
    type Summary = Extremes;

    fn work(&self, block: &mut Block, (): ()) -> Result<Extremes> {
        Ok(Extremes::of(&block.inputs[0]))
    }
}

impl<'a> Blocks<'a> {
    pub fn new(size: Size) -> Self {
        Self { size, inputs: Vec::new(), halo: 0 }
    }

    /// The next of a block's inputs.
    #[must_use]
    pub fn input(self, channel: &'a Channel) -> Self {
        self.input_at(channel, [0, 0])
    }

    /// One whose first cell lies at this column and row.
    #[must_use]
    pub fn input_at(self, channel: &'a Channel, origin: [u32; 2]) -> Self {
        self.resampled_at(channel, origin, None)
    }

    /// The same for one that may be resampled as it is read.
    #[must_use]
    pub fn resampled_at(mut self, channel: &'a Channel, origin: [u32; 2], resampled: Option<&'a Resampled>) -> Self {
        self.inputs.push((channel, origin, resampled));
        self
    }

    /// Has each block read with this many more cells on every side.
    #[must_use]
    pub fn halo(self, halo: u32) -> Self {
        Self { halo, ..self }
    }

    /// Works on these windows only. `visit` gets their summaries in the same order.
    pub fn run<K: Kernel>(
        &self,
        kernel: &K,
        tasks: impl IntoIterator<Item = (Window, K::Task)>,
        mut visit: impl FnMut(K::Summary) -> Result<()>,
    ) -> Result<()> {
        self.drive(kernel, tasks, None, |summary, _| visit(summary))
    }

    /// Works on the whole grid, and writes nothing.
    pub fn fold<K: Kernel<Task = ()>>(&self, kernel: &K, visit: impl FnMut(K::Summary) -> Result<()>) -> Result<()> {
        self.run(kernel, self.cover(SIDE)?, visit)
    }

    /// Works on the whole grid, and completes the output.
    pub fn paint<K: Kernel<Task = ()>>(
        &self,
        kernel: &K,
        canvas: &Canvas,
        visit: impl FnMut(K::Summary),
    ) -> Result<Produced> {
        let mut painting = canvas.begin()?;
        painting.paint(0..canvas.encoding().bands, self, kernel, visit)?;
        painting.finish()
    }

    /// `target` has the first band to write, where that is not all. `visit` gets its extremes, and whether any band has data.
    fn drive<K: Kernel>(
        &self,
        kernel: &K,
        tasks: impl IntoIterator<Item = (Window, K::Task)>,
        target: Option<(&RasterWriter, Encoding, Option<u32>)>,
        mut visit: impl FnMut(K::Summary, (Extremes, bool)) -> Result<()>,
    ) -> Result<()> {
        let (writer, encoding) = target.map(|(writer, encoding, _)| (writer, encoding)).unzip();
        let scalings = self.inputs.iter().map(|(channel, ..)| channel.scaling).collect();
        let job = Job::new(&Setup::new::<K>(self.halo, scalings, encoding).with(kernel)?, self.halo);
        for (channel, [column, row], resampled) in &self.inputs {
            match resampled {
                Some(Resampled { warp, grid, crs }) => {
                    job.add_warped_input(warp, channel.index, *grid, crs, *column, *row)?
                }
                None => job.add_input(&channel.raster, channel.index, *column, *row)?,
            }
        }
        target.and_then(|(.., first)| first).into_iter().for_each(|band| job.set_first_band(band));
        let block = |(window, task)| Ok(parallel::Block { window, task: encode(&task)? });
        job.start(&tasks.into_iter().map(block).collect::<Result<Vec<_>>>()?)?;
        while let Some(bytes) = job.next(writer)? {
            let (summary, extremes) = decode(&bytes)?;
            visit(summary, extremes)?;
        }
        Ok(())
    }

    /// Squares row by row, each cut into strips where many inputs meet it.
    fn cover(&self, side: u32) -> Result<Vec<(Window, ())>> {
        let mut windows = Vec::new();
        self.size.check_limit(1)?;
        for square in self.size.cover(Size { width: side, height: side }) {
            let meets = |(channel, [column, row], resampled): &&(&Channel, [u32; 2], Option<&Resampled>)| {
                let size = resampled.map_or(channel.grid, |own| own.grid).size;
                let overlaps =
                    |from: u32, length: u32, start: u32, side: u32| from < start + side && start < from + length;
                overlaps(*column, size.width, square.column, side) && overlaps(*row, size.height, square.row, side)
            };
            let cells = (MOST_CELLS / self.inputs.iter().filter(meets).count().max(1) as u32).max(1);
            let strips = Size { width: square.width, height: square.height }
                .cover(Size { width: side.min(1 << cells.ilog2()), height: 1 << (cells / side).max(1).ilog2() });
            windows.extend(strips.into_iter().map(|strip| {
                (Window { column: square.column + strip.column, row: square.row + strip.row, ..strip }, ())
            }));
        }
        Ok(windows)
    }
}
