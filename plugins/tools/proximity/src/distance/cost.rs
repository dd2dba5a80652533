//! Least costs by Dijkstra's method over eight neighbours, where a step costs its length times the mean of its two cells.
//!
//! It works a tile at a time, and a tile is visited again whenever a neighbour offers it a cheaper way in. Tiles that do not
//! touch are worked on together, the cheapest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid};

use super::marks::Marks;

pub const SIDE: u32 = 256;
/// In columns and rows. The way back is as far from the end of the list.
pub const WAYS: [[i64; 2]; 8] = [[-1, -1], [0, -1], [1, -1], [-1, 0], [1, 0], [-1, 1], [0, 1], [1, 1]];
/// In place of a way back.
pub const SOURCE: u8 = 8;

#[message]
#[derive(Clone)]
pub struct Surface {
    pub grid: GroundGrid,
    /// Half the cost of a metre. NaN for a barrier.
    halves: Scratch<f64>,
    pub totals: Scratch<f64>,
    /// Each cell's way towards its source.
    pub backs: Scratch<u8>,
    owners: Option<Scratch<f64>>,
    dearest: f64,
}

/// Its last input is the cost.
#[message]
struct Seeding {
    surface: Surface,
    marks: Marks,
    metres: f64,
}

impl Kernel for Seeding {
    type Task = ();
    /// The block's sources: those that can be left, and those on a barrier.
    type Summary = [u64; 2];

    fn work(&self, block: &mut Block, (): ()) -> Result<[u64; 2]> {
        let (window, mut marks, costs) = (block.window, self.marks.of(block)?, &block.inputs[block.inputs.len() - 1]);
        if let Some(cost) = costs.iter().find(|cost| **cost < 0.0) {
            bail_argument!(
                "cost has a cell of {cost}, and no cost may be below 0. If it marks a barrier, pass it as the cost's src_nodata."
            );
        }
        marks.resize(costs.len(), f64::NAN);
        let mut counts = [0; 2];
        let total = |(mark, cost): (&f64, &f64)| {
            counts[usize::from(cost.is_nan())] += u64::from(!mark.is_nan());
            if (mark + cost).is_nan() { f64::INFINITY } else { 0.0 }
        };
        self.surface.totals.write(window, &Vec::from_iter(marks.iter().zip(costs).map(total)))?;
        self.surface.halves.write(window, &Vec::from_iter(costs.iter().map(|cost| cost / self.metres / 2.0)))?;
        self.surface.backs.write(window, &vec![SOURCE; marks.len()])?;
        self.surface.owners.iter().try_for_each(|owners| owners.write(window, &marks))?;
        Ok(counts)
    }
}

impl Surface {
    /// Also gives how many cells are sources.
    pub fn spread(
        grid: GroundGrid,
        inputs: Blocks,
        marks: &Marks,
        unit: LengthUnit,
        dearest: f64,
        has_owners: bool,
    ) -> Result<(Self, u64)> {
        let size = Size { width: grid.size[0], height: grid.size[1] };
        size.check_limit(1)?;
        let (halves, totals, backs) = (Scratch::new(size, SIDE)?, Scratch::new(size, SIDE)?, Scratch::new(size, SIDE)?);
        let surface = Self {
            grid,
            halves,
            totals,
            backs,
            owners: has_owners.then(|| Scratch::new(size, SIDE)).transpose()?,
            dearest,
        };
        let (tiles, mut counts) = (size.cover(Size { width: SIDE, height: SIDE }), Vec::new());
        let seeding = Seeding { surface: surface.clone(), marks: marks.clone(), metres: unit.metres() };
        inputs.run(&seeding, tiles.iter().map(|tile| (*tile, ())), |own| {
            counts.push(own);
            Ok(())
        })?;
        let [open, barred] = [0, 1].map(|kind| counts.iter().map(|own| own[kind]).sum::<u64>());
        if open == 0 {
            bail!(
                "no_data",
                "No source lies on a cell of cost that has data. Check that they overlap; nodata is a barrier."
            );
        } else if barred > 0 {
            warning!("sources_on_barriers", "{barred} source cell(s) are nodata in cost, so no path starts there.");
        }
        // For each tile that waits: the cheapest offer to it, and whether it has sources that are yet to spread.
        let mut waiting = BTreeMap::from_iter(
            indices_where(&counts, |own| own[0] > 0).into_iter().map(|tile| (tile as usize, (0.0, true))),
        );
        while !waiting.is_empty() {
            let is_first = |(tile, (offer, _)): &(&usize, &(f64, bool))| {
                let mut beside = (0..8).filter_map(|way| surface.beside(**tile, way));
                beside.all(|other| waiting.get(&other).is_none_or(|(theirs, _)| (*offer, **tile) <= (*theirs, other)))
            };
            let mut turn = Vec::from_iter(
                waiting.iter().filter(is_first).map(|(tile, (offer, has_sources))| (*offer, *tile, *has_sources)),
            );
            turn.sort_by(|a, b| a.0.total_cmp(&b.0));
            turn.iter().for_each(|(_, tile, _)| _ = waiting.remove(tile));
            let mut visited = turn.iter();
            Blocks::new(size).run(
                &surface,
                turn.iter().map(|(_, tile, has_sources)| (tiles[*tile], *has_sources)),
                |offers| {
                    let tile = visited.next().map_or(0, |(_, tile, _)| *tile);
                    for (other, offer) in (0..8)
                        .filter(|way| offers[*way].is_finite())
                        .filter_map(|way| Some((surface.beside(tile, way)?, offers[way])))
                    {
                        let (least, _) = waiting.entry(other).or_insert((offer, false));
                        *least = offer.min(*least);
                    }
                    Ok(())
                },
            )?;
        }
        Ok((surface, open))
    }

    fn beside(&self, tile: usize, way: usize) -> Option<usize> {
        let [across, down] = self.grid.size.map(|cells| i64::from(cells.div_ceil(SIDE)));
        let [x, y] = [tile as i64 % across + WAYS[way][0], tile as i64 / across + WAYS[way][1]];
        let x = if self.grid.wraps { x.rem_euclid(across) } else { x };
        ((0..across).contains(&x) && (0..down).contains(&y)).then_some((y * across + x) as usize)
    }
}

impl Kernel for Surface {
    /// Whether its own sources are yet to spread.
    type Task = bool;
    /// By way: the cheapest that it can offer the tile there.
    type Summary = [f64; 8];

    fn work(&self, block: &mut Block, has_sources: bool) -> Result<[f64; 8]> {
        let (tile, grid) = (Area::from(block.window), &self.grid);
        // A further border keeps every step within the lists.
        let (area, stride) = (tile.grown([2, 2]), tile.width + 4);
        let (halves, mut totals) =
            (grid.read(self.halves, area, f64::NAN)?, grid.read(self.totals, area, f64::INFINITY)?);
        let (mut backs, mut owners) =
            (grid.read(self.backs, area, SOURCE)?, self.owners.map(|own| grid.read(own, area, f64::NAN)).transpose()?);
        let (positions, steps) =
            (grid.lattice(area)?.positions(area), WAYS.map(|[x, y]| (y * stride as i64 + x) as isize));
        let side = |at: i64, own: std::ops::Range<i64>| usize::from(at >= own.start) + usize::from(at >= own.end);
        // Which tile each cell is of, among the nine.
        let zones = Vec::from_iter(area.rows().flat_map(|row| {
            area.columns().map(move |column| (3 * side(row, tile.rows()) + side(column, tile.columns())) as u8)
        }));
        let ring = tile.grown([1, 1]);
        let cells = ring.rows().flat_map(|row| ring.columns().map(move |column| area.index(column, row)));
        let starts = cells.filter(|cell| {
            if zones[*cell] == 4 { has_sources && totals[*cell] == 0.0 } else { totals[*cell].is_finite() }
        });
        let mut queue = BinaryHeap::from_iter(starts.map(|cell| Reverse(key(totals[cell], cell))));
        let mut offers = [f64::INFINITY; 9];
        while let Some(Reverse(first)) = queue.pop() {
            let cell = (first & CELL_BITS) as usize;
            if first != key(totals[cell], cell) {
                continue;
            }
            for (way, step) in steps.iter().enumerate() {
                let next = cell.wrapping_add_signed(*step);
                if totals[next] <= totals[cell] {
                    continue;
                }
                let total = totals[cell]
                    + (halves[cell] + halves[next]) * grid.ground.distance(positions[cell], positions[next]);
                if total < totals[next] && total <= self.dearest {
                    match zones[next] as usize {
                        4 => {
                            (totals[next], backs[next]) = (total, 7 - way as u8);
                            owners.iter_mut().for_each(|owners| owners[next] = owners[cell]);
                            queue.push(Reverse(key(total, next)));
                        }
                        // Both tiles work out a step's length, and may round it apart.
                        zone if zones[cell] == 4 && total < totals[next] * (1.0 - 1e-12) => {
                            offers[zone] = offers[zone].min(total)
                        }
                        _ => {}
                    }
                }
            }
        }
        self.totals.write(block.window, &area.cut(&totals, tile))?;
        self.backs.write(block.window, &area.cut(&backs, tile))?;
        self.owners
            .zip(owners)
            .into_iter()
            .try_for_each(|(scratch, owners)| scratch.write(block.window, &area.cut(&owners, tile)))?;
        Ok([0, 1, 2, 3, 5, 6, 7, 8].map(|zone| offers[zone]))
    }
}

const CELL_BITS: u64 = (1 << 17) - 1;

/// The cell takes the place of its total's last digits. A cell that comes a little early is only visited again.
#[inline]
fn key(total: f64, cell: usize) -> u64 {
    (total.to_bits() & !CELL_BITS) | cell as u64
}

#[message]
pub struct Totals(pub Surface);

impl Kernel for Totals {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        let totals = self.0.totals.read(block.window)?;
        for (band, scratch) in block.outputs.iter_mut().zip([Some(self.0.totals), self.0.owners].into_iter().flatten())
        {
            band.extend(
                scratch
                    .read(block.window)?
                    .into_iter()
                    .zip(&totals)
                    .map(|(cell, total)| if total.is_finite() { cell } else { f64::NAN }),
            );
        }
        Ok(())
    }
}
