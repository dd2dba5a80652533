//! The cells that drain enough ground to be streams, and their order.

use geowarrant_kit::prelude::*;

use crate::routing::Network;
use crate::site::Site;

const DEFAULT_SHARE_OF_LARGEST_BASIN: u32 = 100;

/// What a cell must drain, by D8.
#[derive(Clone, Copy)]
pub enum Threshold {
    Cells(u32),
    Area(f64),
}

impl Threshold {
    pub fn new(cells: Option<u32>, area: Option<f64>, largest_basin: u32) -> Self {
        let usual = || largest_basin.div_ceil(DEFAULT_SHARE_OF_LARGEST_BASIN).max(2);
        area.map_or_else(|| Self::Cells(cells.unwrap_or_else(usual)), Self::Area)
    }

    /// Sets the streams' orders to 1, if it is in cells.
    pub fn mark_by_cells(self, counts: &[u32], orders: &mut [u8]) {
        if let Self::Cells(least) = self {
            orders.iter_mut().zip(counts).for_each(|(order, count)| *order = u8::from(*count >= least));
        }
    }

    /// Likewise, if it is an area.
    pub fn mark_by_area(self, areas: &[f64], orders: &mut [u8]) {
        if let Self::Area(least) = self {
            orders.iter_mut().zip(areas).for_each(|(order, area)| *order = u8::from(*area >= least));
        }
    }
}

/// Gives the marked cells their order, which rises where two streams of the highest order meet.
///
/// Strahler (1957), "Quantitative analysis of watershed geomorphology", Transactions of the American Geophysical Union 38.
pub fn rank(network: &Network, orders: &mut [u8]) {
    geowarrant_kit::call::cite(
        "Strahler, A. N. (1957). Quantitative analysis of watershed geomorphology. Transactions of the \
         American Geophysical Union 38.",
    );
    network.lattice.cells().filter(|cell| !network.has(*cell)).for_each(|cell| orders[cell] = 0);
    // The last donor to arrive finds all the others done.
    network.downstream(|cell, next| {
        if orders[cell] > 0 {
            let highest = network.donors(next).map(|donor| orders[donor]).max().unwrap_or_default();
            orders[next] =
                highest + u8::from(network.donors(next).filter(|donor| orders[*donor] == highest).count() > 1);
        }
    });
}

pub struct Streams<'a> {
    pub site: &'a Site,
    pub network: &'a Network,
    /// 0 off the streams.
    pub orders: &'a [u8],
    /// By D8.
    pub areas: &'a [f64],
}

#[output]
pub struct StreamSummary {
    /// The threshold used, if it was in cells.
    stream_cells: Option<u32>,
    /// The threshold in m²; for one in cells, at the middle of the grid.
    stream_area: Option<f64>,
    /// How many cells are streams.
    cell_count: u64,
    /// How many stretches lie between heads, confluences and outlets.
    link_count: u64,
    /// The highest Strahler order.
    max_order: u8,
    /// The length of all streams, from cell to cell.
    length_m: Option<f64>,
}

impl Streams<'_> {
    pub fn cells(&self) -> impl Iterator<Item = usize> {
        self.network.lattice.cells().filter(|cell| self.orders[*cell] > 0)
    }

    /// A head or a confluence.
    pub fn starts_link(&self, cell: usize) -> bool {
        self.network.donors(cell).filter(|donor| self.orders[*donor] > 0).count() != 1
    }

    /// To the next cell's centre, or to the border where the stream leaves the data.
    pub fn step_length(&self, cell: usize) -> f64 {
        let share = if self.network.receiver(cell).is_some() { 1.0 } else { 0.5 };
        self.network.way(cell).map_or(0.0, |way| share * self.site.steps(cell).length(way))
    }

    /// One that begins in a sink has no length.
    pub fn link_starts(&self) -> impl Iterator<Item = usize> {
        self.cells().filter(|cell| self.starts_link(*cell) && !self.network.is_sink(*cell))
    }

    pub fn summary(&self, threshold: Threshold) -> StreamSummary {
        let Site { lattice, footprints, .. } = self.site;
        let cell_area =
            footprints.as_ref().map(|cells| cells.area_at(lattice.width as u32 / 2, lattice.height as u32 / 2));
        let (stream_cells, stream_area) = match threshold {
            Threshold::Cells(cells) => (Some(cells), cell_area.map(|area| area * f64::from(cells))),
            Threshold::Area(area) => (None, Some(area)),
        };
        let (mut cell_count, mut max_order, mut length) = (0, 0, 0.0);
        for cell in self.cells() {
            (cell_count, max_order, length) =
                (cell_count + 1, max_order.max(self.orders[cell]), length + self.step_length(cell));
        }
        if cell_count == 0 {
            call::warn(
                "no_streams",
                "No cell drains enough to be a stream. Lower stream_cells or stream_area; max_accumulation is the most there is.",
            );
        }
        let (link_count, length_m) = (self.link_starts().count() as u64, self.site.measured(length));
        StreamSummary { stream_cells, stream_area, cell_count, link_count, max_order, length_m }
    }
}
