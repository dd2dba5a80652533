//! The cells and ground area of each class of a map, or of each pair of classes in two, and a random sample of each.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::MOST_CLASSES;
use crate::labelled::Cell;

const CODES: std::ops::Range<i32> = -32_768..65_536;
/// A block's classes are numbered from 1, and nodata is 0.
const SLOTS: usize = MOST_CLASSES + 1;

#[message]
#[derive(Clone, Default)]
pub struct Share {
    pub count: u64,
    /// In m².
    pub area: f64,
    /// The cells with the lowest keys. A key is a random number over the cell's area, so each piece of ground is equally likely.
    pub drawn: Vec<(f64, Cell)>,
}

impl Share {
    /// Gives the highest key that could still be kept.
    fn keep_lowest(&mut self, count: usize) -> f64 {
        self.drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.drawn.truncate(count);
        self.drawn.last().filter(|_| self.drawn.len() == count).map_or(f64::INFINITY, |last| last.0)
    }
}

/// By the code in each map, with None for nodata and for a second map that is not there.
pub type Shares = BTreeMap<[Option<i32>; 2], Share>;

#[message]
struct Counting {
    footprints: Footprints,
    names: Vec<String>,
    /// Of each class.
    wanted: usize,
    seed: u64,
}

fn not_classes(name: &str, cause: &str) -> Error {
    err!(
        "not_classes",
        "{name} {cause}. Choose its band of classes, or make up to {MOST_CLASSES} with raster_classify."
    )
}

/// Each cell's slot, and each slot's code.
fn slots_of(cells: &[f64], name: &str) -> Result<(Vec<u8>, Vec<Option<i32>>)> {
    let (mut known, mut codes, mut slots) = (vec![0u8; CODES.len()], vec![None], Vec::with_capacity(cells.len()));
    for run in cells.chunk_by(|a, b| a.to_bits() == b.to_bits()) {
        let (cell, code) = (&run[0], run[0] as i32);
        let slot = match known.get_mut(code.wrapping_sub(CODES.start) as usize).filter(|_| f64::from(code) == *cell) {
            Some(slot) if *slot != 0 => *slot,
            None if cell.is_nan() => 0,
            None => return Err(not_classes(name, &format!("holds {}, which is no class code", rounded(*cell)))),
            Some(_) if codes.len() == SLOTS => return Err(not_classes(name, "has too many different values")),
            Some(slot) => {
                *slot = codes.len() as u8;
                codes.push(Some(code));
                *slot
            }
        };
        slots.resize(slots.len() + run.len(), slot);
    }
    Ok((slots, codes))
}

impl Kernel for Counting {
    type Task = ();
    type Summary = Shares;

    fn work(&self, block: &mut Block, (): ()) -> Result<Shares> {
        let (window, (first, before)) = (block.window, slots_of(&block.inputs[0], &self.names[0])?);
        let (second, after) = block
            .inputs
            .get(1)
            .map_or(Ok((vec![0; first.len()], vec![None])), |cells| slots_of(cells, &self.names[1]))?;
        let (mut shares, mut bars) = (vec![Share::default(); before.len() * after.len()], [f64::INFINITY; SLOTS]);
        let pair = |(one, other): (&u8, &u8)| u16::from(*one) * after.len() as u16 + u16::from(*other);
        let pairs = Vec::from_iter(first.iter().zip(&second).map(pair));
        let mut random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(self.seed).u64(..) ^ (u64::from(window.row) << 32 | u64::from(window.column)),
        )
        .fork();
        for (row, start) in (window.row..window.row + window.height).zip((0..).step_by(window.width as usize)) {
            self.footprints.for_each_run(row, window.column..window.column + window.width, |columns, area| {
                let start = start + (columns.start - window.column) as usize;
                let mut column = columns.start;
                for run in pairs[start..][..columns.len()].chunk_by(|a, b| a == b) {
                    let (slot, count) = (usize::from(run[0]), run.len() as u32);
                    let share = &mut shares[slot];
                    (share.count, share.area) = (share.count + u64::from(count), share.area + f64::from(count) * area);
                    for column in (column..column + count).take_while(|_| self.wanted > 0) {
                        let key = random.f64() / area;
                        if key < bars[slot] {
                            share.drawn.push((key, [column, row]));
                            if share.drawn.len() == 2 * self.wanted {
                                bars[slot] = share.keep_lowest(self.wanted);
                            }
                        }
                    }
                    column += count;
                }
            });
        }
        let keys = before.iter().flat_map(|one| after.iter().map(|other| [*one, *other]));
        Ok(keys.zip(shares).filter(|(key, share)| share.count > 0 && *key != [None; 2]).collect())
    }
}

/// Of one map, or two on one grid. `wanted` cells are drawn from each class.
pub fn take(maps: &[&Channel], wanted: usize, seed: u64) -> Result<Shares> {
    let names = maps.iter().map(|map| map.name().to_owned()).collect();
    let (kernel, mut all) = (Counting { footprints: maps[0].footprints()?, names, wanted, seed }, Shares::new());
    maps.iter().copied().fold(Blocks::new(maps[0].grid.size), Blocks::input).fold(&kernel, |shares| {
        for (key, Share { count, area, drawn }) in shares {
            let sum = all.entry(key).or_default();
            (sum.count, sum.area) = (sum.count + count, sum.area + area);
            sum.drawn.extend(drawn);
            sum.keep_lowest(wanted);
        }
        let count = |side: usize| std::collections::BTreeSet::from_iter(all.keys().filter_map(|key| key[side])).len();
        (0..maps.len())
            .find(|side| count(*side) > MOST_CLASSES)
            .map_or(Ok(()), |side| Err(not_classes(maps[side].name(), "has too many different values")))
    })?;
    if all.is_empty() {
        bail!("no_data", "{} has no cell with data. Check its nodata value.", maps[0].name());
    }
    Ok(all)
}
