//! A long series in cubes. It is read along their chunks, and a statistic that can be kept as it goes never holds all the steps.

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::TileStream;

use crate::frame::Frame;
use crate::reducing::Reducing;

/// Shorter series go by blocks, on all cores.
const LEAST_STEPS: usize = 64;
/// Of one request.
const SLAB_CELLS: u64 = 1 << 20;
/// Of one window, where every step of it is held.
const MOST_HELD_CELLS: u64 = 24 << 20;
const MOST_WINDOW_CELLS: u64 = 1 << 22;

pub struct Series<'a> {
    steps: Vec<&'a Channel>,
    /// How many steps each file has.
    counts: Vec<usize>,
}

/// What is kept of each cell of a window.
struct Kept {
    statistic: Statistic,
    /// A sum or an extreme.
    values: Vec<f64>,
    counts: Vec<u32>,
}

fn is_running(statistic: Statistic) -> bool {
    matches!(statistic, Statistic::Mean | Statistic::Sum | Statistic::Count | Statistic::Min | Statistic::Max)
}

impl Kept {
    fn add<T: Copy + Into<f64>>(&mut self, cells: &[T]) {
        match self.statistic {
            Statistic::Min => self.fold(cells, f64::min),
            Statistic::Max => self.fold(cells, f64::max),
            _ => self.fold(cells, |sum, cell| sum + cell),
        }
    }

    fn fold<T: Copy + Into<f64>>(&mut self, cells: &[T], next: impl Fn(f64, f64) -> f64) {
        let all = self.values.iter_mut().zip(&mut self.counts).zip(cells.iter().map(|cell| (*cell).into()));
        for ((kept, count), cell) in all {
            let has_data = cell.abs() < f64::INFINITY;
            *kept = if has_data { next(*kept, cell) } else { *kept };
            *count += u32::from(has_data);
        }
    }
}

impl<'a> Series<'a> {
    /// Whether the scenes are many steps of cubes on one grid.
    pub fn suits(scenes: &[Scene], frame: &Frame) -> bool {
        let fills_frame =
            |first: &Channel| first.raster.is_cube() && first.grid.size.cells() == frame.grid.size.cells();
        scenes.len() >= LEAST_STEPS
            && !frame.resamples()
            && scenes.iter().all(|scene| scene.channels.len() == 1)
            && scenes.chunk_by(|a, b| a.file == b.file).all(|steps| fills_frame(&steps[0].channels[0]))
    }

    pub fn of(scenes: &'a [Scene], steps: &[usize]) -> Self {
        Self {
            steps: steps.iter().map(|step| &scenes[*step].channels[0]).collect(),
            counts: steps.chunk_by(|a, b| scenes[*a].file == scenes[*b].file).map(<[usize]>::len).collect(),
        }
    }

    /// Whole chunks, and as many as one request takes in their full depth.
    fn window(&self, statistic: Statistic) -> Result<(Size, u64)> {
        let (band, whole) = (self.steps[0].band()?, self.steps[0].grid.size);
        let (chunk, depth) = (band.block_size(), u64::from(band.block_depth()).min(self.counts[0] as u64));
        let cells = match is_running(statistic) {
            true => (SLAB_CELLS / depth).max(chunk.cells()).min(MOST_WINDOW_CELLS),
            false => (MOST_HELD_CELLS / self.steps.len() as u64).max(1),
        };
        let fit = |room: u64, side: u32, most: u32| {
            (if room >= side.into() { room / u64::from(side) * u64::from(side) } else { room.max(1) }).min(most.into())
                as u32
        };
        let width = fit((cells / u64::from(chunk.height)).max(cells.min(chunk.width.into())), chunk.width, whole.width);
        Ok((Size { width, height: fit(cells / u64::from(width), chunk.height, whole.height) }, depth))
    }

    /// Gives `visit` each step's cells in the window, while the host decodes the next ones.
    fn read(&self, window: Window, depth: u64, mut visit: impl FnMut(usize, Tile)) -> Result<()> {
        let room = (SLAB_CELLS / window.cells()).max(1);
        let length = if room >= depth {
            room / depth * depth
        } else if depth * window.cells() <= 4 * SLAB_CELLS {
            depth
        } else {
            room
        } as usize;
        let mut first = 0;
        let slabs = Vec::from_iter(self.counts.iter().flat_map(|count| {
            first += count;
            self.steps[first - count..first].chunks(length)
        }));
        let begin =
            |slab: &&[&Channel]| slab[0].raster.scan(&Vec::from_iter(slab.iter().map(|step| step.index)), &[window]);
        let (mut coming, mut step): (Option<TileStream>, _) = (slabs.first().map(begin).transpose()?, 0);
        for number in 1..=slabs.len() {
            let tiles = coming.take().map(|stream| stream.next()).transpose()?.flatten();
            coming = slabs.get(number).map(begin).transpose()?;
            for tile in tiles.unwrap_or_default() {
                visit(step, tile);
                step += 1;
            }
        }
        Ok(())
    }

    fn scaled(&self, step: usize, tile: Tile) -> Vec<f64> {
        let mut cells = tile.into_cells();
        self.steps[step].scaling.apply(&mut cells);
        cells
    }

    /// Adds to `short` the cells that have some values, and too few.
    pub fn paint(&self, kernel: &Reducing, painting: &mut Painting, band: usize, short: &mut u64) -> Result<()> {
        let (statistic, steps) = (kernel.statistic, self.steps.len());
        self.steps[0].grid.size.check_limit(steps)?;
        let (size, depth) = self.window(statistic)?;
        let mut result = |count: usize, value: f64| {
            *short += u64::from((1..kernel.least).contains(&count));
            if count >= kernel.least || (statistic == Statistic::Count && kernel.least == 1) { value } else { f64::NAN }
        };
        painting.fill(band, size, |window, output| {
            let cells = window.cells() as usize;
            if !is_running(statistic) {
                let mut all = vec![f64::NAN; cells * steps];
                self.read(window, depth, |step, tile| {
                    all[step..]
                        .iter_mut()
                        .step_by(steps)
                        .zip(self.scaled(step, tile))
                        .for_each(|(kept, cell)| *kept = cell)
                })?;
                for series in all.chunks_exact(steps) {
                    let (mut values, times): (Vec<f64>, Vec<f64>) =
                        series.iter().zip(&kernel.times).filter(|(value, _)| value.is_finite()).unzip();
                    output.push(result(
                        values.len(),
                        if values.is_empty() { f64::NAN } else { kernel.reduce(&mut values, &times) },
                    ));
                }
                return Ok(());
            }
            let start = if matches!(statistic, Statistic::Min | Statistic::Max) { f64::NAN } else { 0.0 };
            let mut kept = Kept { statistic, values: vec![start; cells], counts: vec![0; cells] };
            self.read(window, depth, |step, tile| match (&tile.values, &tile.valid) {
                (Values::Single(cells), None) if self.steps[step].scaling == Scaling::NONE => kept.add(cells),
                _ => kept.add(&self.scaled(step, tile)),
            })?;
            output.extend(kept.values.iter().zip(&kept.counts).map(|(value, count)| match statistic {
                Statistic::Count => result(*count as usize, f64::from(*count)),
                Statistic::Mean => result(*count as usize, value / f64::from(*count)),
                _ => result(*count as usize, *value),
            }));
            Ok(())
        })
    }
}
