//! Computing a band from others, a cell at a time.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Block, Blocks, Kernel, Produced, RasterTarget};
use crate::{Result, call};

/// A cell with those round it.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    inputs: &'a [Vec<f64>],
    cells: &'a [f64],
    index: usize,
    stride: usize,
    halo: i32,
}

impl Cell<'_> {
    /// None where it has no data.
    pub fn value(self) -> Option<f64> {
        self.at(0, 0)
    }

    /// The same place in another of the job's inputs, counted from 0.
    #[must_use]
    pub fn of(self, input: usize) -> Self {
        Self { cells: &self.inputs[input], ..self }
    }

    /// The cell this many columns and rows away. None where it has no data. It must lie within the halo.
    pub fn at(self, columns: i32, rows: i32) -> Option<f64> {
        assert!(
            columns.abs().max(rows.abs()) <= self.halo,
            "that cell lies beyond the halo; widen it with Blocks::halo"
        );
        let step = rows as isize * self.stride as isize + columns as isize;
        Some(self.cells[self.index.wrapping_add_signed(step)]).filter(|value| !value.is_nan())
    }

    /// The other cells within the halo that have data.
    pub fn neighbours(self) -> impl Iterator<Item = f64> {
        assert!(self.halo > 0, "without a halo no cell has neighbours; set one with Blocks::halo");
        let steps = move || -self.halo..=self.halo;
        let others =
            steps().flat_map(move |rows| steps().map(move |columns| (columns, rows))).filter(|step| *step != (0, 0));
        others.filter_map(move |(columns, rows)| self.at(columns, rows))
    }
}

/// Each is None where there are no values.
pub trait Summaries: Iterator<Item = f64> + Sized {
    fn mean(self) -> Option<f64> {
        let (count, sum) = self.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
        (count > 0.0).then_some(sum / count)
    }

    fn lowest(self) -> Option<f64> {
        self.reduce(f64::min)
    }

    fn highest(self) -> Option<f64> {
        self.reduce(f64::max)
    }
}

impl<I: Iterator<Item = f64>> Summaries for I {}

/// # Safety
///
/// The caller must have been given a value of `F`.
pub(crate) unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "the function runs in another instance, so pass what it needs through map_with") };
    // SAFETY: `F` has no bytes and is `Copy`, and a value of it exists.
    unsafe { std::mem::zeroed() }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "S: Serialize + DeserializeOwned")]
struct Mapping<S, F>(S, PhantomData<F>);

impl<S, F> Kernel for Mapping<S, F>
where
    S: Serialize + DeserializeOwned + 'static,
    F: Fn(&S, Cell) -> Option<f64> + Copy + 'static,
{
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        // SAFETY: only `map_with` makes a `Mapping`, and it was given the function.
        let function: F = unsafe { conjure() };
        let (stride, halo, inputs) = (block.stride(), block.halo as usize, &block.inputs[..]);
        let cells = &inputs[0][..];
        for row in halo..halo + block.window.height as usize {
            let indices = (row * stride + halo..).take(block.window.width as usize);
            let value =
                |index| function(&self.0, Cell { inputs, cells, index, stride, halo: halo as i32 }).unwrap_or(f64::NAN);
            block.outputs[0].extend(indices.map(value));
        }
        Ok(())
    }
}

impl Blocks<'_> {
    /// Writes float32 on the first input's grid, with nodata where `function` gives none. It runs in other instances,
    /// so it can capture nothing.
    pub fn map_to<F>(&self, target: impl Into<RasterTarget>, _function: F) -> Result<Produced>
    where
        F: Fn(Cell) -> Option<f64> + Copy + 'static,
    {
        // SAFETY: the function was given.
        self.map_with(target, (), |(), cell| unsafe { conjure::<F>() }(cell))
    }

    /// Likewise, for a function that needs `settings`.
    pub fn map_with<S, F>(&self, target: impl Into<RasterTarget>, settings: S, _function: F) -> Result<Produced>
    where
        S: Serialize + DeserializeOwned + 'static,
        F: Fn(&S, Cell) -> Option<f64> + Copy + 'static,
    {
        let (first, ..) = self.inputs.first().expect("a job has an input");
        self.inputs.iter().try_for_each(|(input, ..)| input.require_grid_of(first))?;
        call::begin_step("Computing", 0.98);
        self.paint(&Mapping(settings, PhantomData::<F>), &target.into().canvas(first, "float32")?, drop)
    }
}
