//! Where each cell's water goes, and how much gathers.

mod codes;
pub mod flats;
pub mod spreading;
pub mod steepest;

use std::ops::AddAssign;

use crate::lattice::{Lattice, opposite};

/// In place of a way, for a cell that water never leaves.
pub const SINK: u8 = 8;
/// In place of a way, for nodata.
pub const VOID: u8 = 9;

/// One way out of each cell. There are no cycles.
pub struct Network {
    pub lattice: Lattice,
    pub ways: Vec<u8>,
}

impl Network {
    #[inline]
    pub fn has(&self, cell: usize) -> bool {
        self.ways[cell] != VOID
    }

    /// Makes a sink of a cell with data.
    pub fn end_at(&mut self, cell: usize) {
        if self.has(cell) {
            self.ways[cell] = SINK;
        }
    }

    pub fn is_sink(&self, cell: usize) -> bool {
        self.ways[cell] == SINK
    }

    /// It may lead off the grid, or into nodata.
    #[inline]
    pub fn way(&self, cell: usize) -> Option<usize> {
        Some(usize::from(self.ways[cell])).filter(|way| *way < 8)
    }

    /// The cell with data that takes its water.
    #[inline]
    pub fn receiver(&self, cell: usize) -> Option<usize> {
        self.way(cell).map(|way| self.lattice.next(cell, way)).filter(|next| self.has(*next))
    }

    /// The cells that drain straight into it.
    #[inline]
    pub fn donors(&self, cell: usize) -> impl Iterator<Item = usize> {
        let around = self.lattice.around(cell).into_iter().enumerate();
        around.filter(|(way, next)| usize::from(self.ways[*next]) == opposite(*way)).map(|(_, next)| next)
    }

    /// On the edge of the grid, or beside nodata.
    pub fn is_at_edge(&self, cell: usize) -> bool {
        !self.lattice.around(cell).into_iter().all(|next| self.has(next))
    }

    /// Those with data.
    pub fn cells(&self) -> impl Iterator<Item = usize> {
        self.lattice.cells().filter(|cell| self.has(*cell))
    }

    /// Gives `visit` each cell and its receiver, after all the cells above it.
    ///
    /// Zhou, Wei and Fu (2019), "A fast and simple algorithm for calculating flow accumulation matrices from raster
    /// digital elevation", Frontiers of Earth Science 13.
    pub fn downstream(&self, visit: impl FnMut(usize, usize)) {
        self.descend(visit);
    }

    /// Returns what each cell is still waiting for, which is 1 on a cycle.
    fn descend(&self, mut visit: impl FnMut(usize, usize)) -> Vec<u8> {
        const PASSED: u8 = u8::MAX;
        let mut waiting = vec![0u8; self.ways.len()];
        let cells = self.lattice.cells();
        for way in 0..8 {
            let around = &self.ways[self.lattice.next(cells.start, way)..][..cells.len()];
            let back = opposite(way) as u8;
            waiting[cells.clone()].iter_mut().zip(around).for_each(|(count, next)| *count += u8::from(*next == back));
        }
        for mut cell in cells {
            while waiting[cell] == 0 {
                waiting[cell] = PASSED;
                let Some(next) = self.receiver(cell) else { break };
                visit(cell, next);
                waiting[next] -= 1;
                cell = next;
            }
        }
        waiting
    }

    /// Adds to each cell's amount those of all the cells above it.
    pub fn accumulate<T: Copy + AddAssign>(&self, amounts: &mut [T]) {
        self.downstream(|cell, next| {
            let amount = amounts[cell];
            amounts[next] += amount;
        });
    }

    /// How many cells drain through each, itself included; 0 for nodata. Memory ends long before the type does.
    pub fn counts(&self) -> Vec<u32> {
        let mut counts: Vec<u32> = self.ways.iter().map(|way| u32::from(*way != VOID)).collect();
        self.accumulate(&mut counts);
        counts
    }
}
