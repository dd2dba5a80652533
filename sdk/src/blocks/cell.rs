//! Computing one band from another, a cell at a time.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Block, Kernel, Produced, RasterTarget};
use crate::raster::Channel;
use crate::{Result, call};

/// A cell with those round it.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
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

    /// The cell this many columns and rows away. None where it has no data, or lies beyond the halo.
    pub fn at(self, columns: i32, rows: i32) -> Option<f64> {
        let step = (columns.abs().max(rows.abs()) <= self.halo)
            .then(|| rows as isize * self.stride as isize + columns as isize)?;
        Some(self.cells[self.index.wrapping_add_signed(step)]).filter(|value| !value.is_nan())
    }

    /// The other cells within the halo that have data.
    pub fn neighbours(self) -> impl Iterator<Item = f64> {
        let steps = move || -self.halo..=self.halo;
        let others =
            steps().flat_map(move |rows| steps().map(move |columns| (columns, rows))).filter(|step| *step != (0, 0));
        others.filter_map(move |(columns, rows)| self.at(columns, rows))
    }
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
        const {
            assert!(size_of::<F>() == 0, "the function runs in another instance, so pass what it needs as its settings")
        };
        // SAFETY: `F` has no bytes and is `Copy`, and `map_to` was given a value of it.
        let function: F = unsafe { std::mem::zeroed() };
        let (stride, halo, cells) = (block.stride(), block.halo as usize, &block.inputs[0]);
        for row in halo..halo + block.window.height as usize {
            let indices = (row * stride + halo..).take(block.window.width as usize);
            let value = |index| function(&self.0, Cell { cells, index, stride, halo: halo as i32 }).unwrap_or(f64::NAN);
            block.outputs[0].extend(indices.map(value));
        }
        Ok(())
    }
}

impl Channel {
    /// Writes float32 on the same grid, with nodata where `function` gives none. It sees `halo` cells each way,
    /// and captures nothing: `settings` carries what it needs.
    pub fn map_to<S, F>(&self, target: &RasterTarget, halo: u32, settings: S, _function: F) -> Result<Produced>
    where
        S: Serialize + DeserializeOwned + 'static,
        F: Fn(&S, Cell) -> Option<f64> + Copy + 'static,
    {
        call::begin_step("Computing", 0.98);
        self.blocks().halo(halo).paint(&Mapping(settings, PhantomData::<F>), &target.canvas(self, "float32")?, drop)
    }
}
