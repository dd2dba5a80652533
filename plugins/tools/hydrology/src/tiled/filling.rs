//! Filling depressions tile by tile (Barnes 2016).
//!
//! Tiles share their edge cells with the next ones. Each is flooded from its edge, and every cell is labelled with the edge cell
//! that it drains to. Where labels meet, water can spill from one to the other. The least height at which each edge cell
//! spills to the sea is found on that graph, and the cells with its label are then raised to it.

use std::collections::HashMap;

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;

use super::tiling::{Place, Tiling, cell_in, own_rows, placed, rim};
use super::voids::{self, Run};
use crate::conditioning::flood::Flood;
use crate::conditioning::{Changes, Tally};
use crate::drainage::{Inputs, Source, report_voids, sink_height};
use crate::height::Height;
use crate::lattice::Lattice;
use crate::voids::Treatment;
use geowarrant_kit::Sets;

/// The label and the node of all that drains off the grid or into nodata. Any other label is one more than a number on the rim.
const SEA: u16 = 0;

/// Heights that take the place of the DEM's.
type Patch = Vec<(Place, f64)>;

/// Its input is the DEM, with a halo of one cell.
#[message]
struct Sheet<H> {
    tiling: Tiling,
    heights: Scratch<H>,
    /// None where nothing is filled.
    labels: Option<Scratch<u16>>,
    footprints: Option<Footprints>,
    /// The heights' unit.
    metres: f64,
}

#[message]
struct Flooding<H>(Sheet<H>);

#[message]
#[derive(Default)]
struct Flooded {
    /// Two labels, and the height at which one spills into the other.
    spills: Vec<([u16; 2], f64)>,
    voids: Vec<Run>,
}

#[message]
struct Raising<H>(Sheet<H>);

/// Of a window with the first column and row of the next ones.
fn shared_size(tiling: &Tiling, window: Window) -> [u32; 2] {
    [(window.width + 1).min(tiling.size[0] - window.column), (window.height + 1).min(tiling.size[1] - window.row)]
}

impl<H: Height> Sheet<H> {
    fn read(&self, block: &mut Block, patch: &Patch) -> (Lattice, Vec<H>) {
        let (window, stride) = (block.window, block.stride());
        let lattice = self.tiling.lattice(shared_size(&self.tiling, window));
        let mut heights = vec![H::of(f64::NAN); lattice.len()];
        let gaps = self.footprints.as_ref().filter(|own| own.has_gaps());
        for row in 0..lattice.height {
            let given = &mut block.inputs[0][(row + 1) * stride + 1..][..lattice.width];
            voids::hide_off_the_earth(gaps, placed(window, [0, row as u32]), given);
            heights[lattice.row(row)].iter_mut().zip(given).for_each(|(height, given)| *height = H::of(*given));
        }
        patch.iter().for_each(|(place, height)| heights[cell_in(&lattice, *place)] = H::of(*height));
        (lattice, heights)
    }

    /// Gives the labels, and a tree that joins them by their lowest spills.
    fn flood(&self, window: Window, lattice: &Lattice, heights: &mut [H]) -> (Vec<u16>, Vec<([u16; 2], f64)>) {
        let (size, mut spills) = (shared_size(&self.tiling, window), HashMap::new());
        let mut flood = Flood::new(lattice, heights, |_, _| {});
        flood.labels = vec![SEA; lattice.len()];
        for (label, place) in (1..).zip(rim(size)) {
            let (cell, whole) = (cell_in(lattice, place), placed(window, place));
            let is_open = |way: usize| {
                let is_seen = (0..2).all(|axis| {
                    place[axis].checked_add_signed(lattice.moves[way][axis]).is_some_and(|at| at < size[axis])
                });
                if is_seen {
                    flood.heights[lattice.next(cell, way)].is_void()
                } else {
                    self.tiling.beside(whole, lattice.moves[way]).is_none()
                }
            };
            if !flood.heights[cell].is_void() && (0..8).any(is_open) {
                spills.insert([SEA, label], flood.heights[cell]);
            }
            flood.labels[cell] = label;
        }
        flood.rise_to(H::of(f64::INFINITY), &mut |_, _| {});
        let (labels, stride) = (flood.labels, lattice.stride());
        for step in [1, stride - 1, stride, stride + 1] {
            // A border runs on for many cells, so most of its spills are higher than the last.
            let mut last = ([SEA; 2], H::of(f64::NAN));
            let cells = lattice.cells();
            for (cell, (own, other)) in
                cells.clone().zip(labels[cells.clone()].iter().zip(&labels[cells.start + step..]))
            {
                if own == other || heights[cell].is_void() || heights[cell + step].is_void() {
                    continue;
                }
                let (pair, level) = (
                    [*own.min(other), *own.max(other)],
                    if heights[cell] > heights[cell + step] { heights[cell] } else { heights[cell + step] },
                );
                if last.0 != pair || level < last.1 {
                    let lowest = spills.entry(pair).or_insert(level);
                    *lowest = if level < *lowest { level } else { *lowest };
                    last = (pair, *lowest);
                }
            }
        }
        let (mut spills, mut sets) = (Vec::from_iter(spills), Sets::new(rim(size).count() + 1));
        spills.sort_unstable_by_key(|(pair, level)| (level.key(), *pair));
        spills.retain(|([one, other], _)| sets.join((*one).into(), (*other).into()).is_some());
        (labels, spills.into_iter().map(|(pair, level)| (pair, level.into())).collect())
    }
}

impl<H: Height> Kernel for Flooding<H> {
    type Task = Patch;
    type Summary = Flooded;

    fn work(&self, block: &mut Block, patch: Patch) -> Result<Flooded> {
        let (Self(sheet), window, mut flooded) = (self, block.window, Flooded::default());
        let (lattice, mut heights) = sheet.read(block, &patch);
        for (row, cells) in (window.row..).zip(own_rows(&heights, &lattice, 0, window)) {
            let mut column = window.column;
            let has_voids = cells.iter().fold(false, |any, height| any | height.is_void());
            for run in cells.chunk_by(|a, b| a.is_void() == b.is_void()).take_while(|_| has_voids) {
                flooded.voids.extend(run[0].is_void().then_some([row, column, column + run.len() as u32]));
                column += run.len() as u32;
            }
        }
        if let Some(stored) = sheet.labels {
            let labels;
            (labels, flooded.spills) = sheet.flood(window, &lattice, &mut heights);
            stored.write(window, &Vec::from_iter(own_rows(&labels, &lattice, 0, window)).concat())?;
        }
        sheet.heights.write(window, &Vec::from_iter(own_rows(&heights, &lattice, 0, window)).concat())?;
        Ok(flooded)
    }
}

impl<H: Height> Kernel for Raising<H> {
    /// With the level of each label.
    type Task = (Patch, Vec<H>);
    type Summary = Tally;

    fn work(&self, block: &mut Block, (patch, levels): Self::Task) -> Result<Tally> {
        let (Self(sheet), window, mut tally) = (self, block.window, Tally::default());
        let ((lattice, before), mut heights) = (sheet.read(block, &patch), sheet.heights.read(window)?);
        for (height, label) in heights.iter_mut().zip(sheet.labels.map_or(Ok(Vec::new()), |own| own.read(window))?) {
            *height = if levels[usize::from(label)] > *height { levels[usize::from(label)] } else { *height };
        }
        let rows = own_rows(&before, &lattice, 0, window).zip(heights.chunks_exact(window.width as usize));
        for (row, (before, after)) in (window.row..).zip(rows) {
            let (mut place, first) = (0, sheet.tiling.cell([window.column, row]));
            let mut add = |area: f64| {
                tally.add(first + place, [before[place].into(), after[place].into()], area, sheet.metres);
                place += 1;
            };
            match &sheet.footprints {
                Some(footprints) => {
                    footprints.for_each(row, window.column..window.column + window.width, |cell| add(cell.area))
                }
                None => (0..window.width).for_each(|_| add(0.0)),
            }
        }
        sheet.heights.write(window, &heights).map(|()| tally)
    }
}

/// The cells that tiles share, as the nodes of a graph.
struct Seams(Tiling);

impl Seams {
    fn count(&self) -> u32 {
        let Tiling { size: [width, height], side, .. } = self.0;
        1 + height.div_ceil(side) * width + width.div_ceil(side) * height
    }

    /// For each of a tile's labels. The grid's last row and column are the sea's.
    fn nodes(&self, window: Window) -> Vec<u32> {
        let Tiling { size: [width, height], side, .. } = self.0;
        let node = |[column, row]: Place| match (column % side, row % side) {
            (_, 0) => 1 + row / side * width + column,
            (0, _) => 1 + height.div_ceil(side) * width + column / side * height + row,
            _ => SEA.into(),
        };
        [SEA.into()]
            .into_iter()
            .chain(rim(shared_size(&self.0, window)).map(|place| node(placed(window, place))))
            .collect()
    }

    /// By Kruskal's order: a set of nodes has the level of the spill that first joins it to the sea.
    fn levels<H: Height>(&self, tiles: Vec<Vec<([u32; 2], H)>>) -> Vec<H> {
        let mut spills = Vec::with_capacity(tiles.iter().map(Vec::len).sum());
        tiles.into_iter().for_each(|own| spills.extend(own));
        spills.sort_unstable_by_key(|(_, level)| level.key());
        let (mut sets, mut levels) =
            (Sets::new(self.count() as usize), vec![H::of(f64::NEG_INFINITY); self.count() as usize]);
        // The members of each set make a ring.
        let mut next = Vec::from_iter(0..self.count());
        for ([one, other], level) in spills {
            match sets.join(one, other) {
                Some([0, first]) => {
                    let members =
                        std::iter::successors(Some(first), |own| Some(next[*own as usize]).filter(|own| *own != first));
                    members.for_each(|node| levels[node as usize] = level);
                }
                Some([one, other]) => next.swap(one as usize, other as usize),
                None => {}
            }
        }
        levels
    }
}

/// By tile, for each that has the cell, if only on its last edge.
fn patches<H: Height>(inputs: &Inputs, tiling: &Tiling, heights: HashMap<u32, H>) -> HashMap<usize, Patch> {
    let mut patches = HashMap::<usize, Patch>::new();
    for (cell, height) in heights {
        let place = inputs.site.lattice.position(cell as usize).map(|at| at as u32);
        let [columns, rows] =
            place.map(|at| [at.saturating_sub(1), at].map(|at| at / tiling.side)).map(|[first, last]| first..=last);
        for corner in rows.flat_map(|row| columns.clone().map(move |column| [column, row].map(|at| at * tiling.side))) {
            patches
                .entry(tiling.tile_at(corner))
                .or_default()
                .push(([place[0] - corner[0], place[1] - corner[1]], height.into()));
        }
    }
    patches
}

/// Takes the call's progress to 0.3.
pub fn condition<H: Height>(
    source: &Source,
    inputs: &Inputs,
    tiling: Tiling,
    fills: bool,
) -> Result<(Scratch<H>, Changes)> {
    let (site, windows, seams, heights) = (&inputs.site, tiling.windows(), Seams(tiling), tiling.scratch::<H>()?);
    let labels = fills.then(|| tiling.scratch()).transpose()?;
    let sheet = || Sheet { tiling, heights, labels, footprints: site.footprints.clone(), metres: inputs.metres() };
    let (blocks, mut spills) = (site.channel.blocks().halo(1), vec![Vec::new(); windows.len()]);
    let mut flood = |tiles: Vec<(usize, Patch)>, runs: &mut Vec<Run>| {
        let mut numbers = Vec::from_iter(tiles.iter().map(|(tile, _)| *tile)).into_iter();
        blocks.run(&Flooding(sheet()), tiles.into_iter().map(|(tile, patch)| (windows[tile], patch)), |flooded| {
            let tile = numbers.next().unwrap_or_default();
            let nodes = seams.nodes(windows[tile]);
            spills[tile] = flooded
                .spills
                .into_iter()
                .map(|(pair, level)| (pair.map(|label| nodes[usize::from(label)]), H::of(level)))
                .collect();
            runs.extend(flooded.voids);
            Ok(())
        })
    };
    call::begin_step("Conditioning", 0.2);
    let mut runs = Vec::new();
    flood((0..windows.len()).map(|tile| (tile, Vec::new())).collect(), &mut runs)?;
    if runs.iter().map(|[_, first, end]| u64::from(end - first)).sum::<u64>() == site.channel.grid.size.cells() {
        return Err(site.no_data());
    }

    call::begin_step("Bridging voids", 0.23);
    let found =
        if source.voids == Some(Treatment::Drain) { Vec::new() } else { voids::find(site, runs, &inputs.sinks) };
    let (mut changed, mut floors) = (voids::bridge::<H>(site, &found)?, Vec::new());
    for cell in &inputs.sinks {
        let [column, row] = site.lattice.position(*cell).map(|at| at as u32);
        let own = H::of(voids::read(site, Window { column, row, width: 1, height: 1 })?[0]);
        // To conditioning, a named sink is nodata.
        floors.push((
            Window { column, row, width: 1, height: 1 },
            changed.insert(*cell as u32, H::of(f64::NAN)).unwrap_or(own),
        ));
    }
    let mut patches = patches(inputs, &tiling, changed);
    flood(patches.iter().map(|(tile, patch)| (*tile, patch.clone())).collect(), &mut Vec::new())?;

    call::begin_step("Raising depressions", 0.3);
    let mut changes = Changes::none(source.conditioning.method);
    if let Some(labels) = labels {
        let (levels, mut tally) = (seams.levels(spills), Tally::default());
        let task = |(tile, window): (usize, &Window)| {
            let own = seams.nodes(*window).into_iter().map(|node| levels[node as usize]).collect();
            (*window, (patches.remove(&tile).unwrap_or_default(), own))
        };
        blocks.run(&Raising(sheet()), windows.iter().enumerate().map(task), |own| {
            tally.merge(&own);
            Ok(())
        })?;
        labels.discard();
        changes.conclude(site, &tally, inputs.metres());
    }
    for (window, floor) in floors.into_iter().filter(|(_, floor)| !floor.is_void()) {
        let (around, lattice) = (heights.read_round(window, 1, H::of(f64::NAN))?, tiling.lattice([1, 1]));
        heights.write(window, &[sink_height(floor, lattice.around(lattice.cell(0, 0)).map(|cell| around[cell]))])?;
    }
    changes.voids = report_voids(site, &found);
    Ok((heights, changes))
}
