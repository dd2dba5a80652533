//! Each cell's horizon, from those of the two neighbours towards the observer (Wang, Robinson and White 2000).
//!
//! A tile needs only the edges of the tiles before it. So tiles are swept in rings round each observer, a ring on all cores.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use geowarrant_kit::blocks::{self, Scratch};
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid, Position, squared};

/// Each holds the edges of a ring of tiles.
const OBSERVERS_AT_ONCE: usize = 64;
pub const VOID: u16 = u16::MAX;
const SIDE: i64 = blocks::SIDE as i64;

/// Heights are in metres.
#[message]
#[derive(Clone, Copy)]
pub struct Observer {
    pub cell: [i64; 2],
    pub position: Position,
    pub eye: f64,
    /// What a cell without data hides as. Most such cells are the sea.
    pub void: f64,
}

/// Its input is the DEM.
#[message]
pub struct Sweep {
    pub grid: GroundGrid,
    /// Of the tiles that were swept, with `VOID` where the DEM has no height.
    pub counts: Scratch<u16>,
    pub metres_per_height: f64,
    /// Times a distance squared, how far the ground falls away.
    pub drop: f64,
    pub target_height: f64,
    pub furthest: Option<f64>,
}

/// One observer's look over one tile.
#[message]
pub struct Look {
    /// With its column counted as the tile's are.
    observer: Observer,
    /// The steps to the columns that it may count.
    sideways: [i64; 2],
    /// The horizons along the tile's side and end that face the observer, if those are beyond it, with their corners.
    side: Vec<f64>,
    end: Vec<f64>,
}

/// Of a tile with its border: left, right, top and bottom.
type Edges = [Vec<f64>; 4];

impl Sweep {
    /// Gives the first row and column of each tile that it swept.
    pub fn run(&self, dem: &Channel, observers: &[Observer]) -> Result<BTreeSet<[u32; 2]>> {
        let mut swept = BTreeSet::new();
        observers.chunks(OBSERVERS_AT_ONCE).try_for_each(|some| self.run_together(dem, some, &mut swept))?;
        Ok(swept)
    }

    fn run_together(&self, dem: &Channel, observers: &[Observer], swept: &mut BTreeSet<[u32; 2]>) -> Result<()> {
        let [width, height] = self.grid.size.map(i64::from);
        // Round the globe, tiles are numbered on past the raster's edge.
        let across = (width + SIDE - 1) / SIDE;
        let tile_of =
            |[column, row]: [i64; 2]| [column.div_euclid(width) * across + column.rem_euclid(width) / SIDE, row / SIDE];
        let mut ranges = Vec::new();
        for &Observer { cell: [column, row], .. } in observers {
            let own = Area { column, row, width: 1, height: 1 }.window();
            let [x, y] = self.grid.reach(own, self.furthest.unwrap_or(1e9))?.map(|cells| cells as i64);
            let sideways = if self.grid.wraps {
                [-x.min((width - 1) / 2), x]
            } else {
                [-x.min(column), x.min(width - 1 - column)]
            };
            let corners = [[column + sideways[0], (row - y).max(0)], [column + sideways[1], (row + y).min(height - 1)]];
            ranges.push((sideways, tile_of([column, row]), corners.map(tile_of)));
        }
        let mut edges = HashMap::<(usize, [i64; 2]), Edges>::new();
        for ring in 0.. {
            let mut tiles = BTreeMap::<[i64; 2], (Vec<_>, Vec<Look>)>::new();
            for (number, (sideways, home, [first, last])) in ranges.iter().enumerate() {
                let near = (first[1]..=last[1]).flat_map(|y| (first[0]..=last[0]).map(move |x| [x, y]));
                for [x, y] in near.filter(|[x, y]| (x - home[0]).abs() + (y - home[1]).abs() == ring) {
                    let [right, down] = [x - home[0], y - home[1]].map(i64::signum);
                    let edge = |way: i64, before: [i64; 2], place: usize| {
                        if way == 0 {
                            Vec::new()
                        } else {
                            edges[&(number, before)][place + usize::from(way > 0)].clone()
                        }
                    };
                    let mut observer = observers[number];
                    observer.cell[0] -= x.div_euclid(across) * width;
                    let (keys, looks) = tiles.entry([y, x.rem_euclid(across)]).or_default();
                    keys.push((number, [x, y]));
                    looks.push(Look {
                        observer,
                        sideways: *sideways,
                        side: edge(right, [x - right, y], 0),
                        end: edge(down, [x, y - down], 2),
                    });
                }
            }
            if tiles.is_empty() {
                break;
            }
            let window = |[y, x]: [i64; 2]| {
                self.grid
                    .whole()
                    .overlap(Area { column: x * SIDE, row: y * SIDE, width: SIDE as usize, height: SIDE as usize })
                    .window()
            };
            let (keys, tasks): (Vec<_>, Vec<_>) =
                tiles.into_iter().map(|(tile, (keys, looks))| (keys, (window(tile), looks))).unzip();
            let mut keys = keys.into_iter();
            edges.clear();
            swept.extend(tasks.iter().map(|(window, _)| [window.row, window.column]));
            dem.blocks().run(self, tasks, |found| {
                edges.extend(keys.next().into_iter().flatten().zip(found));
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Kernel for Sweep {
    type Task = Vec<Look>;
    type Summary = Vec<Edges>;

    fn work(&self, block: &mut Block, looks: Vec<Look>) -> Result<Vec<Edges>> {
        let tile = Area::from(block.window);
        let (heights, lattice) = (&block.inputs[0], self.grid.lattice(tile)?);
        let (mut counts, mut horizons) = (self.counts.read(block.window)?, vec![0.0; tile.grown([1, 1]).cells()]);
        let (mut rises, mut needed, stride) = (vec![0.0; tile.width], vec![0.0; tile.width], tile.width + 2);
        let (furthest, mut all) =
            (self.furthest.map_or(f64::INFINITY, |metres| metres * metres * (1.0 + 1e-9)), Vec::new());
        let mut distances = Vec::with_capacity(tile.width);
        for Look { observer, sideways, side, end } in looks {
            let [x, y] = [observer.cell[0] - tile.column, observer.cell[1] - tile.row];
            let border = |at: i64, cells: usize| if at < 0 { 0 } else { cells + 1 };
            side.iter()
                .enumerate()
                .for_each(|(row, horizon)| horizons[row * stride + border(x, tile.width)] = *horizon);
            horizons[border(y, tile.height) * stride..][..end.len()].copy_from_slice(&end);
            let split = y.clamp(0, tile.height as i64) as usize;
            for row in (split..tile.height).chain((0..split).rev()) {
                distances.clear();
                lattice.for_each(Area { row: tile.row + row as i64, height: 1, ..tile }, |at| {
                    distances.push(squared(observer.position, at))
                });
                for ((rise, height), distance) in rises.iter_mut().zip(&heights[row * tile.width..]).zip(&distances) {
                    let height = if height.is_nan() { observer.void } else { height * self.metres_per_height };
                    *rise = height - observer.eye - self.drop * if distance.is_nan() { 0.0 } else { *distance };
                }
                let (upper, lower) = horizons.split_at_mut((row + 1) * stride);
                let (own, lower) = lower.split_at_mut(stride);
                let before = if row >= split { &upper[row * stride..] } else { &lower[..stride] };
                sweep_row(own, before, &rises, &mut needed, x, (row as i64 - y).unsigned_abs() as usize);
                let counted =
                    [x + sideways[0], x + sideways[1] + 1].map(|column| column.clamp(0, tile.width as i64) as usize);
                let cells = rises.iter().zip(&needed).zip(&distances).zip(&mut counts[row * tile.width..]);
                for (((rise, needed), distance), count) in cells.take(counted[1]).skip(counted[0]) {
                    *count =
                        count.wrapping_add(u16::from((rise + self.target_height >= *needed) & (*distance <= furthest)));
                }
            }
            let column = |at: usize| Vec::from_iter(horizons[at..].iter().step_by(stride).copied());
            all.push([
                column(1),
                column(tile.width),
                horizons[stride..][..stride].to_vec(),
                horizons[tile.height * stride..][..stride].to_vec(),
            ]);
        }
        counts.iter_mut().zip(heights).for_each(|(count, height)| *count = if height.is_nan() { VOID } else { *count });
        self.counts.write(block.window, &counts).map(|()| all)
    }
}

/// Outwards from the observer's column `x`, so many `rows` from its row. `own` and `before` have a border cell at each end.
fn sweep_row(own: &mut [f64], before: &[f64], rises: &[f64], needed: &mut [f64], x: i64, rows: usize) {
    let (width, down) = (rises.len(), rows as f64);
    let within = |column: i64| column.clamp(0, width as i64) as usize;
    let higher = |needed: f64, rise: f64| if needed < rise { rise } else { needed };
    // Where a sight line is steeper than the diagonal, a cell needs only the row before, so those go side by side.
    let reach = if rows > 1 { rows as i64 - 1 } else { -1 };
    let (left, split, right) = (within(x - reach.max(0)), within(x), within(x + reach + 1));
    for (columns, previous) in [(left..split, left + 2), (split..right, split)] {
        let (first, per_row) = ((columns.start as i64 - x) as i32, (down - 1.0).recip());
        let horizons = before[previous.min(before.len())..].iter().zip(&before[columns.start + 1..]);
        let cells = own[columns.start + 1..].iter_mut().zip(&mut needed[columns.clone()]).zip(&rises[columns]);
        for (step, (((own, needed), rise), (aside, behind))) in cells.zip(horizons).enumerate() {
            let across = f64::from(first + step as i32).abs();
            *needed = (aside * across + behind * (down - across)) * per_row;
            *own = higher(*needed, *rise);
        }
    }
    let mut visit = |column: usize, previous: usize| {
        let across = (column as i64 - x).abs() as f64;
        let per_column = (across - 1.0).recip();
        needed[column] = match across <= 1.0 && rows <= 1 {
            true => f64::NEG_INFINITY,
            false => before[previous] * (down * per_column) + own[previous] * ((across - down) * per_column),
        };
        own[column + 1] = higher(needed[column], rises[column]);
    };
    (right..width).for_each(|column| visit(column, column));
    (0..left).rev().for_each(|column| visit(column, column + 2));
}
