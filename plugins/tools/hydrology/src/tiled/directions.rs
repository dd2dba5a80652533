//! D8 directions tile by tile.
//!
//! A flat within one tile is drained there. One that is *open* to another tile needs each cell's steps from higher ground and
//! from an exit, which may lie anywhere on it. Tiles pass those across their rims until none gets shorter.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;

use super::tiling::{Tiling, cell_in, own_rows, placed, rim, size_of};
use crate::height::Height;
use crate::lattice::Lattice;
use crate::routing::{SINK, VOID, flats, steepest};
use crate::site::Site;
use crate::spacing::Spacing;

/// In a cell's byte: its way, whether it lies on an open flat, and whether it then lies beside higher ground.
pub const WAY: u8 = 0x0F;
const OPEN: u8 = 0x10;
const UPPER: u8 = 0x20;
/// In the place of a number of steps.
const NOT_OPEN: u32 = u32::MAX;
const UNREACHED: u32 = u32::MAX - 1;

/// The steps from higher ground, and from an exit, for each cell of a rim or of the ring round it. Either is empty where it is
/// not asked for.
pub type Steps = [Vec<u32>; 2];

pub struct Routed {
    pub ways: Scratch<u8>,
    /// For the tiles that have open flats: the steps on their rims.
    rims: BTreeMap<usize, Steps>,
}

#[message]
struct Descending<H> {
    tiling: Tiling,
    spacing: Spacing,
    heights: Scratch<H>,
    ways: Scratch<u8>,
}

#[message]
struct Stepping(Tiling, Scratch<u8>);

impl<H: Height> Kernel for Descending<H> {
    type Task = ();
    /// Whether it has open flats.
    type Summary = bool;

    fn work(&self, block: &mut Block, (): ()) -> Result<bool> {
        let (window, heights) = (block.window, self.heights.read_round(block.window, 2, H::of(f64::NAN))?);
        let size = size_of(window).map(|length| length + 2);
        let lattice = self.tiling.lattice(size);
        let spacing = self.spacing.part([window.column, window.row].map(|at| i64::from(at) - 1), &lattice);
        let mut ways = steepest::descents(&lattice, &spacing, &heights);
        let mut open =
            Vec::from_iter(rim(size).map(|place| cell_in(&lattice, place)).filter(|cell| ways[*cell] == SINK));
        let (beyond, mut done) = (open.len(), 0);
        open.iter().for_each(|cell| ways[*cell] = OPEN | SINK);
        while let Some(cell) = open.get(done).copied() {
            for (_, next) in lattice.each(cell, lattice.gather(&ways, cell).matching(u8::MAX, SINK)) {
                ways[next] = OPEN | SINK;
                open.push(next);
            }
            done += 1;
        }
        let describe = |cell: &usize| {
            let (mut byte, mut exits) = (OPEN | SINK, [0; 8]);
            for (way, next) in lattice.each(*cell, lattice.gather(&ways, *cell).matching(OPEN | SINK, 0)) {
                exits[way] = i32::from(heights[next] == heights[*cell]);
                byte |= if heights[next] == heights[*cell] { 0 } else { UPPER };
            }
            if exits == [0; 8] {
                byte
            } else {
                byte & !WAY | flats::steepest(spacing.at(lattice.position(*cell)), exits)
            }
        };
        let bytes = Vec::from_iter(open[beyond..].iter().map(describe));
        open.iter().for_each(|cell| ways[*cell] = VOID);
        flats::drain(&lattice, &spacing, &heights, &mut ways);
        open[beyond..].iter().zip(&bytes).for_each(|(cell, byte)| ways[*cell] = *byte);
        self.ways.write(window, &Vec::from_iter(own_rows(&ways, &lattice, 1, window)).concat())?;
        Ok(!bytes.is_empty())
    }
}

/// The cells of the ring round a lattice, in the order of a rim's.
fn ring_cells(lattice: &Lattice) -> impl Iterator<Item = usize> {
    rim([lattice.width, lattice.height].map(|length| length as u32 + 2))
        .map(|[column, row]| row as usize * lattice.stride() + column as usize)
}

/// For each cell, its steps over the open flats from higher ground, for `side` 0, or from an exit. `ring` has those of the ring.
fn steps(lattice: &Lattice, ways: &[u8], side: usize, ring: &[u32]) -> Vec<u32> {
    let mut steps = Vec::from_iter(ways.iter().map(|way| if way & OPEN == 0 { NOT_OPEN } else { UNREACHED }));
    let mut left = Vec::from_iter(ways.iter().map(|way| way & OPEN));
    ring_cells(lattice).zip(ring).for_each(|(cell, own)| (steps[cell], left[cell]) = (*own, 0));
    let from_ring = |cell: usize| {
        Some((lattice.around(cell).into_iter().map(|next| steps[next]).min().filter(|own| *own < UNREACHED)? + 1, cell))
    };
    let rim = rim([lattice.width as u32, lattice.height as u32]).map(|place| cell_in(lattice, place));
    let mut seeds = Vec::from_iter(rim.filter(|cell| left[*cell] != 0).filter_map(from_ring));
    let is_start =
        |cell: &usize| left[*cell] != 0 && if side == 0 { ways[*cell] & UPPER != 0 } else { ways[*cell] & WAY != SINK };
    seeds.sort_unstable_by(|a, b| b.cmp(a));
    seeds.extend(lattice.cells().filter(is_start).map(|cell| (0, cell)));
    let (mut wave, mut next_wave, mut count) = (Vec::new(), Vec::new(), 0);
    while let Some(first) = if wave.is_empty() { seeds.last().map(|seed| seed.0) } else { Some(count) } {
        count = first;
        while let Some((_, cell)) = seeds.pop_if(|seed| seed.0 <= count) {
            wave.extend((std::mem::take(&mut left[cell]) != 0).then_some(cell));
        }
        for cell in wave.drain(..) {
            steps[cell] = count;
            for (_, next) in lattice.each(cell, lattice.gather(&left, cell).matching(OPEN, OPEN)) {
                left[next] = 0;
                next_wave.push(next);
            }
        }
        (wave, next_wave, count) = (next_wave, wave, count + 1);
    }
    steps
}

impl Kernel for Stepping {
    type Task = Steps;
    type Summary = Steps;

    fn work(&self, block: &mut Block, ring: Steps) -> Result<Steps> {
        let (lattice, ways) = (self.0.lattice(size_of(block.window)), self.1.read_round(block.window, 1, VOID)?);
        Ok([0, 1].map(|side| {
            let Some(steps) = (!ring[side].is_empty()).then(|| steps(&lattice, &ways, side, &ring[side])) else {
                return Vec::new();
            };
            rim(size_of(block.window)).map(|place| steps[cell_in(&lattice, place)]).collect()
        }))
    }
}

/// Gives the cells of a tile's open flats their ways, as [`flats`] does, once the steps of its ring are settled.
pub fn drain_open_flats(lattice: &Lattice, spacing: &Spacing, ways: &mut [u8], ring: &Steps) {
    let [from_above, to_exit] = [0, 1].map(|side| steps(lattice, ways, side, &ring[side]));
    let rank = |(above, exit): (&u32, &u32)| {
        if *exit >= UNREACHED {
            i32::MAX
        } else {
            2 * *exit as i32 - if *above < UNREACHED { *above as i32 } else { 0 }
        }
    };
    let ranks = Vec::from_iter(from_above.iter().zip(&to_exit).map(rank));
    for row in 0..lattice.height {
        for (column, cell) in lattice.row(row).enumerate().filter(|(_, cell)| (1..UNREACHED).contains(&to_exit[*cell]))
        {
            ways[cell] = flats::steepest(
                spacing.at([column, row]),
                lattice.around(cell).map(|next| ranks[cell].saturating_sub(ranks[next])),
            );
        }
    }
}

impl Routed {
    pub fn has_open_flats(&self, tile: usize) -> bool {
        self.rims.contains_key(&tile)
    }

    fn at(&self, tiling: &Tiling, side: usize, place: Option<[u32; 2]>) -> u32 {
        let found =
            place.map(|place| tiling.on_rim(place)).and_then(|(tile, number)| self.rims.get(&tile)?[side].get(number));
        found.copied().unwrap_or(NOT_OPEN)
    }

    /// The steps round a tile, as far as they are known.
    pub fn ring(&self, tiling: &Tiling, window: Window, side: usize) -> Vec<u32> {
        let places =
            rim(size_of(window).map(|length| length + 2)).map(|place| tiling.beside(placed(window, place), [-1, -1]));
        places.map(|place| self.at(tiling, side, place)).collect()
    }

    /// Those, if they would shorten any of the tile's own.
    fn shortening_ring(&self, tiling: &Tiling, tile: usize, window: Window, side: usize) -> Vec<u32> {
        let (ring, own, size) = (self.ring(tiling, window, side), &self.rims[&tile][side], size_of(window));
        let shortens = |([column, row], steps): ([u32; 2], &u32)| {
            let around = (column..column + 3).flat_map(|column| (row..row + 3).map(move |row| [column, row]));
            let mut beyond = around.filter(|place| (0..2).any(|axis| place[axis] == 0 || place[axis] > size[axis]));
            *steps != NOT_OPEN
                && beyond.any(|place| {
                    ring[super::tiling::rim_number(size.map(|length| length + 2), place)].saturating_add(1) < *steps
                })
        };
        if own.is_empty() || rim(size).zip(own).any(shortens) { ring } else { Vec::new() }
    }
}

/// Takes the call's progress to a half.
pub fn route<H: Height>(site: &Site, tiling: Tiling, heights: Scratch<H>) -> Result<Routed> {
    let (windows, blocks, mut routed) =
        (tiling.windows(), tiling.blocks(), Routed { ways: tiling.scratch()?, rims: BTreeMap::new() });
    call::begin_step("Routing", 0.42);
    let (kernel, mut tiles) = (Descending { tiling, spacing: site.spacing.clone(), heights, ways: routed.ways }, 0..);
    blocks.run(&kernel, windows.iter().map(|window| (*window, ())), |has_open_flats| {
        routed.rims.extend(tiles.next().filter(|_| has_open_flats).map(|tile| (tile, Steps::default())));
        Ok(())
    })?;
    call::begin_step("Draining flats", 0.5);
    let mut doubtful = BTreeSet::from_iter(routed.rims.keys().copied());
    // Like the squares of a chessboard in turns, so that a tile starts from what its neighbours have just found.
    for turn in (0..2).cycle() {
        if doubtful.is_empty() {
            break;
        }
        let is_due = |tile: &usize| (windows[*tile].column + windows[*tile].row) / tiling.side % 2 == turn;
        let due = Vec::from_iter(doubtful.extract_if(.., is_due));
        let ring = |tile: usize| (tile, [0, 1].map(|side| routed.shortening_ring(&tiling, tile, windows[tile], side)));
        let (tiles, rings): (Vec<usize>, Vec<Steps>) =
            due.into_iter().map(ring).filter(|(_, ring)| ring.iter().any(|own| !own.is_empty())).unzip();
        let (tasks, mut tiles) =
            (Vec::from_iter(tiles.iter().map(|tile| windows[*tile]).zip(rings)), tiles.into_iter());
        blocks.run(&Stepping(tiling, routed.ways), tasks, |found| {
            let tile = tiles.next().unwrap_or_default();
            let own = routed.rims.entry(tile).or_default().iter_mut().zip(found);
            own.filter(|(_, found)| !found.is_empty()).for_each(|(own, found)| *own = found);
            let corner = [windows[tile].column, windows[tile].row];
            let around = tiling
                .lattice([1, 1])
                .moves
                .into_iter()
                .filter_map(|step| tiling.beside(corner, step.map(|by| by * tiling.side as i32)));
            doubtful.extend(around.map(|place| tiling.tile_at(place)).filter(|tile| routed.rims.contains_key(tile)));
            Ok(())
        })?;
    }
    Ok(routed)
}
