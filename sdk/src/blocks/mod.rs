//! Pixel work on all cores.
//!
//! A [`Kernel`] is copied to further instances of the plugin, which the host feeds with blocks. Their summaries come back in
//! the order of the blocks, whatever the number of cores. For one output a cell at a time, [`Blocks::map_to`] is enough.

mod cell;
mod encoding;
pub mod lanes;
mod output;
mod worker;

pub use cell::{Cell, Summaries};
pub use encoding::Extremes;
pub use output::{Canvas, Produced, RasterTarget};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::geowarrant::plugin::parallel::{self, Job};
use crate::raster::{Channel, RasterWriter, Size, Window};
use crate::{Result, call, message};
pub(crate) use cell::conjure;
use encoding::Encoding;
use worker::{Setup, decode, encode};

/// The side of the blocks that sums are taken over. It is fixed, so that they are always added in the same order.
pub const SIDE: u32 = 512;
/// Over all the inputs of a block.
const MOST_CELLS: u32 = 1 << 21;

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
    inputs: Vec<(&'a Channel, [u32; 2])>,
    halo: u32,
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
    pub fn input_at(mut self, channel: &'a Channel, origin: [u32; 2]) -> Self {
        self.inputs.push((channel, origin));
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
        mut visit: impl FnMut(K::Summary),
    ) -> Result<Produced> {
        canvas.complete_layout();
        let (writer, mut first_band) = (canvas.layout.create()?, Extremes::default());
        let tasks = self.cover(call::limit("block_side").map_or(SIDE, |side| side as u32))?;
        self.drive(kernel, tasks, Some((&writer, canvas.encoding())), |summary, extremes| {
            first_band.merge(&extremes);
            visit(summary);
            Ok(())
        })?;
        writer.finish()?;
        Ok(canvas.describe(&first_band))
    }

    fn drive<K: Kernel>(
        &self,
        kernel: &K,
        tasks: impl IntoIterator<Item = (Window, K::Task)>,
        target: Option<(&RasterWriter, Encoding)>,
        mut visit: impl FnMut(K::Summary, Extremes) -> Result<()>,
    ) -> Result<()> {
        let (writer, encoding) = target.unzip();
        let scalings = self.inputs.iter().map(|(channel, _)| channel.scaling).collect();
        let job = Job::new(&Setup::new::<K>(self.halo, scalings, encoding).with(kernel)?, self.halo);
        self.inputs
            .iter()
            .try_for_each(|(channel, [column, row])| job.add_input(&channel.raster, channel.index, *column, *row))?;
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
            let meets = |(channel, [column, row]): &&(&Channel, [u32; 2])| {
                let overlaps =
                    |from: u32, length: u32, start: u32, side: u32| from < start + side && start < from + length;
                overlaps(*column, channel.grid.size.width, square.column, side)
                    && overlaps(*row, channel.grid.size.height, square.row, side)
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
