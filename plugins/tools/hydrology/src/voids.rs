//! Nodata that has data all round it. The sea and the edge take water away, but such a void is only ground that was not measured.
//!
//! Its cells get heights ring by ring from its rim. That would dam a valley, so a channel is then cut through the void from
//! each rim cell that has no lower ground, to a lower cell. No measured height is changed.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet, VecDeque};

use geowarrant_kit::prelude::*;

use crate::height::Height;
use crate::lattice::Lattice;

/// The cells of each void. `outlets` are cells of nodata that take water away, as all that touch the edge do.
pub fn find(lattice: &Lattice, is_void: impl Fn(usize) -> bool, outlets: &[usize]) -> Vec<Vec<u32>> {
    if !(0..lattice.height).flat_map(|row| lattice.row(row)).any(&is_void) {
        return Vec::new();
    }
    let (mut is_open, mut wave): (Vec<bool>, _) = ((0..lattice.len()).map(is_void).collect(), VecDeque::new());
    let mut spread = |start: usize, visit: &mut dyn FnMut(u32)| {
        wave.extend(std::mem::take(&mut is_open[start]).then_some(start));
        while let Some(cell) = wave.pop_front() {
            visit(cell as u32);
            wave.extend(
                lattice.around(cell).into_iter().filter(|next| is_open.get_mut(*next).is_some_and(std::mem::take)),
            );
        }
    };
    // The first cell is of the ring round the grid.
    [0].iter().chain(outlets).for_each(|outlet| spread(*outlet, &mut |_| {}));
    let gather = |start: usize| {
        let mut cells = Vec::new();
        spread(start, &mut |cell| cells.push(cell));
        cells.sort_unstable();
        Some(cells).filter(|cells| !cells.is_empty())
    };
    lattice.cells().filter_map(gather).collect()
}

/// Gives heights to the cells of one void, which are in order.
pub fn bridge<H: Height>(lattice: &Lattice, heights: &mut [H], void: &[u32]) -> Result<()> {
    let around = |cell: &u32| lattice.around(*cell as usize);
    let mut rim: Vec<usize> = void.iter().flat_map(around).filter(|cell| !heights[*cell].is_void()).collect();
    rim.sort_unstable_by_key(|cell| (heights[*cell].key(), *cell));
    rim.dedup();
    let lowest = heights[rim[0]];
    rim.retain(|cell| !lattice.around(*cell).into_iter().any(|next| heights[next] < heights[*cell]));
    interpolate(lattice, heights, void);
    let mut channels = HashSet::new();
    for (number, inlet) in rim.into_iter().enumerate() {
        let level = heights[inlet];
        // At the lowest level, which of them is the way out is for the flat to tell. So they are joined.
        let path = if number == 0 && level == lowest {
            Vec::new()
        } else {
            cheapest_path(lattice, heights, void, inlet, lowest, &channels)
        };
        path.iter().for_each(|cell| heights[*cell] = if heights[*cell] > level { level } else { heights[*cell] });
        channels.extend(path.into_iter().chain([inlet]));
        if number % 256 == 255 {
            call::progress(0.0)?;
        }
    }
    Ok(())
}

fn interpolate<H: Height>(lattice: &Lattice, heights: &mut [H], void: &[u32]) {
    let mean_round = |heights: &[H], cell: usize| {
        let known = lattice.around(cell).map(|next| heights[next].into()).into_iter().filter(|height| !height.is_nan());
        let (sum, count) = known.fold((0.0, 0.0), |(sum, count), height| (sum + height, count + 1.0));
        H::of(sum / count)
    };
    let mut ring: Vec<usize> =
        void.iter().map(|cell| *cell as usize).filter(|cell| !mean_round(heights, *cell).is_void()).collect();
    while !ring.is_empty() {
        let means: Vec<H> = ring.iter().map(|cell| mean_round(heights, *cell)).collect();
        ring.iter().zip(means).for_each(|(cell, mean)| heights[*cell] = mean);
        ring = ring.iter().flat_map(|cell| lattice.around(*cell)).filter(|cell| heights[*cell].is_void()).collect();
        ring.sort_unstable();
        ring.dedup();
    }
}

/// The cells of the void between an inlet and what takes its water, by Dijkstra's search for the least ground to cut.
fn cheapest_path<H: Height>(
    lattice: &Lattice,
    heights: &[H],
    void: &[u32],
    inlet: usize,
    lowest: H,
    channels: &HashSet<usize>,
) -> Vec<usize> {
    let (level, is_inside) = (heights[inlet], |cell: usize| void.binary_search(&(cell as u32)).is_ok());
    let drains =
        |cell: usize| lattice.around(cell).into_iter().any(|next| heights[next] < heights[cell] && !is_inside(next));
    let is_exit = |cell: usize| {
        channels.contains(&cell)
            || (!is_inside(cell) && (heights[cell] < level || (heights[cell] == lowest && drains(cell))))
    };
    // The cost as the bits of an `f32`, which sort alike, then the steps.
    let (mut open, mut came_from) = (BinaryHeap::from([Reverse((0u32, 0u32, inlet))]), HashMap::from([(inlet, inlet)]));
    while let Some(Reverse((cost, steps, cell))) = open.pop() {
        if cell != inlet && lattice.around(cell).into_iter().any(is_exit) {
            return std::iter::successors(Some(cell), |cell| Some(came_from[cell]).filter(|earlier| *earlier != inlet))
                .collect();
        }
        for next in lattice.around(cell).into_iter().filter(|next| is_inside(*next)) {
            came_from.entry(next).or_insert_with(|| {
                let cut = (heights[next].into() - level.into()).max(0.0) as f32;
                open.push(Reverse(((f32::from_bits(cost) + cut).to_bits(), steps + 1, next)));
                cell
            });
        }
    }
    Vec::new()
}

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Cross,
    Drain,
}

/// The voids that water was routed across.
#[output]
pub struct Crossed {
    /// How many there are.
    pub count: usize,
    /// The number of cells in all voids.
    pub cell_count: usize,
    /// The number of cells in the largest void.
    pub largest_cell_count: usize,
    /// One of them: [x, y].
    pub largest_at: [f64; 2],
}
