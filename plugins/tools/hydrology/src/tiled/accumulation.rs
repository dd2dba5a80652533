//! Accumulating flow tile by tile (Barnes 2017).
//!
//! Each tile tells what leaves it at each exit, and by which exit water that comes in at its rim leaves again. What passes
//! between tiles is added up along those links, and each tile is then accumulated again with what flows into it.

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;

use super::directions::{Routed, Steps, WAY, drain_open_flats};
use super::tiling::{Place, Tiling, cell_in, own_rows, placed, rim, size_of};
use crate::drainage::{EndTally, Ends, Inputs};
use crate::outputs::Writer;
use crate::routing::{Network, VOID};
use crate::spacing::Spacing;

/// In the place of an exit, for water that stays or leaves the grid.
const NOWHERE: u16 = u16::MAX;
const UNKNOWN: u16 = u16::MAX - 1;

/// What crosses into a tile at one cell.
#[message]
#[derive(Clone, Copy)]
struct Flow {
    /// In the whole grid.
    into: Place,
    cells: u32,
    /// In m², if areas are wanted.
    area: f64,
}

#[message]
struct Links {
    exits: Vec<Flow>,
    /// For each cell of the rim, the exit that its water takes.
    leads: Vec<u16>,
}

#[message]
struct Tiles {
    tiling: Tiling,
    ways: Scratch<u8>,
    /// Where areas are wanted.
    footprints: Option<Footprints>,
}

#[message]
struct Linking(Tiles, Spacing);

/// It paints areas if it has footprints, and otherwise counts.
#[message]
struct Gathering(Tiles);

impl Tiles {
    /// The tile with the ring round it, and the tile alone.
    fn networks(&self, window: Window, mut ways: Vec<u8>) -> [Network; 2] {
        let lattice = self.tiling.lattice(size_of(window));
        ways.iter_mut().for_each(|way| *way &= WAY);
        let mut alone = vec![VOID; ways.len()];
        (0..lattice.height).map(|row| lattice.row(row)).for_each(|row| alone[row.clone()].copy_from_slice(&ways[row]));
        [ways, alone].map(|ways| Network { lattice, ways })
    }

    /// Each cell's own. Empty unless they are wanted.
    fn areas(&self, window: Window, network: &Network) -> Vec<f64> {
        let Some(footprints) = &self.footprints else { return Vec::new() };
        let mut areas = vec![0.0; network.lattice.len()];
        for row in 0..window.height {
            let (mut cells, columns) =
                (areas[network.lattice.row(row as usize)].iter_mut(), window.column..window.column + window.width);
            footprints.for_each(window.row + row, columns, |footprint| {
                cells.next().into_iter().for_each(|own| *own = footprint.area)
            });
        }
        areas
    }
}

impl Kernel for Linking {
    /// The ring of a tile that has open flats.
    type Task = Option<Steps>;
    type Summary = Links;

    fn work(&self, block: &mut Block, ring: Self::Task) -> Result<Links> {
        let (Self(tiles, spacing), window) = (self, block.window);
        // Another worker may be writing the ring, but that never changes which of its cells are void.
        let (mut ways, lattice) = (tiles.ways.read_round(window, 1, VOID)?, tiles.tiling.lattice(size_of(window)));
        ring.iter().for_each(|ring| {
            drain_open_flats(
                &lattice,
                &spacing.part([window.column, window.row].map(i64::from), &lattice),
                &mut ways,
                ring,
            )
        });
        let [wide, alone] = tiles.networks(window, ways);
        if ring.is_some() {
            tiles.ways.write(window, &Vec::from_iter(own_rows(&alone.ways, &lattice, 0, window)).concat())?;
        }
        let (counts, mut areas) = (alone.counts(), tiles.areas(window, &alone));
        if !areas.is_empty() {
            alone.accumulate(&mut areas);
        }
        let (mut exits, mut taken, mut path) = (Vec::new(), vec![UNKNOWN; lattice.len()], Vec::new());
        for (place, cell) in rim(size_of(window)).map(|place| (place, cell_in(&lattice, place))) {
            let way = alone.way(cell).filter(|_| alone.receiver(cell).is_none() && wide.receiver(cell).is_some());
            if let Some(into) = way.and_then(|way| tiles.tiling.beside(placed(window, place), lattice.moves[way])) {
                taken[cell] = exits.len() as u16;
                exits.push(Flow { into, cells: counts[cell], area: areas.get(cell).copied().unwrap_or(0.0) });
            }
        }
        let lead = |place: Place| {
            let mut next = Some(cell_in(&lattice, place));
            while let Some(cell) = next.filter(|cell| taken[*cell] == UNKNOWN) {
                path.push(cell);
                next = alone.receiver(cell);
            }
            let exit = next.map_or(NOWHERE, |cell| taken[cell]);
            path.drain(..).for_each(|cell| taken[cell] = exit);
            exit
        };
        Ok(Links { leads: rim(size_of(window)).map(lead).collect(), exits })
    }
}

impl Kernel for Gathering {
    /// With the cells that the caller named as sinks.
    type Task = (Vec<Flow>, Vec<usize>);
    type Summary = EndTally;

    fn work(&self, block: &mut Block, (inflows, named): Self::Task) -> Result<EndTally> {
        let (Self(tiles), window, mut ends) = (self, block.window, EndTally::default());
        let [wide, alone] = tiles.networks(window, tiles.ways.read_round(window, 1, VOID)?);
        let (lattice, mut areas) = (alone.lattice, tiles.areas(window, &alone));
        let entry = |flow: &Flow| cell_in(&lattice, [flow.into[0] - window.column, flow.into[1] - window.row]);
        let rows = || (0..lattice.height).map(|row| lattice.row(row));
        if !areas.is_empty() {
            inflows.iter().for_each(|flow| areas[entry(flow)] += flow.area);
            alone.accumulate(&mut areas);
            rows().for_each(|row| {
                block.outputs[0].extend(row.map(|cell| if alone.has(cell) { areas[cell] } else { f64::NAN }))
            });
            return Ok(ends);
        }
        let mut counts = Vec::from_iter(alone.ways.iter().map(|way| u32::from(*way != VOID)));
        inflows.iter().for_each(|flow| counts[entry(flow)] += flow.cells);
        alone.accumulate(&mut counts);
        for cell in alone.cells().filter(|cell| wide.receiver(*cell).is_none()) {
            let whole = tiles.tiling.cell(placed(window, lattice.position(cell).map(|at| at as u32)));
            ends.add(whole, counts[cell], wide.is_sink(cell) && !wide.is_at_edge(cell) && !named.contains(&whole));
        }
        for output in &mut block.outputs {
            rows().for_each(|row| {
                output.extend(counts[row].iter().map(|count| if *count == 0 { f64::NAN } else { (*count).into() }))
            });
        }
        Ok(ends)
    }
}

/// For each tile, all that flows into it. `firsts` has the place of each tile's first exit among `exits`.
fn inflows(tiling: &Tiling, mut exits: Vec<Flow>, firsts: &[usize], leads: Vec<Vec<u16>>) -> Vec<Vec<Flow>> {
    const PASSED: u16 = u16::MAX;
    let next_of = |flow: &Flow| {
        let (tile, number) = tiling.on_rim(flow.into);
        Some(leads[tile][number]).filter(|exit| *exit != NOWHERE).map(|exit| firsts[tile] + usize::from(exit))
    };
    let mut waiting = vec![0u16; exits.len()];
    exits.iter().filter_map(next_of).for_each(|next| waiting[next] += 1);
    for mut exit in 0..exits.len() {
        while waiting[exit] == 0 {
            waiting[exit] = PASSED;
            let (Flow { cells, area, .. }, Some(next)) = (exits[exit], next_of(&exits[exit])) else { break };
            (exits[next].cells, exits[next].area) = (exits[next].cells + cells, exits[next].area + area);
            waiting[next] -= 1;
            exit = next;
        }
    }
    let mut inflows = vec![Vec::new(); leads.len()];
    exits.into_iter().for_each(|flow| inflows[tiling.tile_at(flow.into)].push(flow));
    inflows
}

/// Settles the ways on open flats too, and gives them. It writes accumulation and area.
pub fn accumulate(inputs: &Inputs, tiling: Tiling, routed: Routed, writer: &mut Writer) -> Result<(Scratch<u8>, Ends)> {
    let (site, windows, blocks, ways) = (&inputs.site, tiling.windows(), tiling.blocks(), routed.ways);
    let tiles = |with_areas: bool| Tiles { tiling, ways, footprints: site.footprints.clone().filter(|_| with_areas) };
    let (mut exits, mut firsts, mut leads) = (Vec::new(), Vec::new(), Vec::new());
    let ring = |(tile, window): (usize, &Window)| {
        (*window, routed.has_open_flats(tile).then(|| [0, 1].map(|side| routed.ring(&tiling, *window, side))))
    };
    blocks.run(
        &Linking(tiles(writer.wants("area")), site.spacing.clone()),
        windows.iter().enumerate().map(ring),
        |links| {
            firsts.push(exits.len());
            exits.extend(links.exits);
            leads.push(links.leads);
            Ok(())
        },
    )?;
    drop(routed);
    let (inflows, mut named, mut ends) =
        (inflows(&tiling, exits, &firsts, leads), vec![Vec::new(); windows.len()], EndTally::default());
    inputs
        .sinks
        .iter()
        .for_each(|cell| named[tiling.tile_at(site.lattice.position(*cell).map(|at| at as u32))].push(*cell));
    let tasks = || windows.iter().copied().zip(inflows.iter().cloned().zip(named.iter().cloned()));
    let counting = Gathering(tiles(false));
    writer.painted("accumulation", |painting| {
        painting.paint_windows(0..1, &blocks, &counting, tasks(), |own| ends.merge(&own))
    })?;
    if !writer.wants("accumulation") {
        blocks.run(&counting, tasks(), |own| {
            ends.merge(&own);
            Ok(())
        })?;
    }
    writer.painted("area", |painting| painting.paint_windows(0..1, &blocks, &Gathering(tiles(true)), tasks(), drop))?;
    Ok((ways, ends.conclude(site)))
}
