//! Each cell's nearest site, exactly. A block is quartered again and again, and each part keeps only the sites that could be
//! nearest somewhere in it. A site cannot if, at all four corners, one point of another is nearer (Kanungo et al. 2002).

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hint::select_unpredictable;

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid, Lattice, Position, along, chord, squared, step};

use super::marks::Marks;
use crate::sites::{Site, Sites};

/// A part is measured cell by cell once its cells times its sites are no more than this, or it has only so many cells.
const FEW_PAIRS: usize = 1024;
const FEW_CELLS: usize = 64;
/// In metres. Up to here, the way that a chord points changes its arc by less than a float32 shows.
const SHORT: f64 = 50_000.0;

#[message]
pub struct Nearest {
    pub grid: GroundGrid,
    pub sites: Sites,
    pub marks: Marks,
    pub per_metre: f64,
    /// In the output's unit.
    pub furthest: f64,
}

impl Kernel for Nearest {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        let (area, marks) = (Area::from(block.window), self.marks.of(block)?);
        block.outputs.iter_mut().for_each(|band| band.resize(area.cells(), f64::NAN));
        if marks.is_empty() || marks.iter().any(|mark| mark.is_nan()) {
            let lattice = self.grid.lattice(area)?;
            let mut search = Search {
                kernel: self,
                lattice,
                block: area,
                outputs: &mut block.outputs,
                read: HashMap::new(),
                leaf: Default::default(),
            };
            search.descend(area, &Vec::from_iter(0..self.sites.runs.len()), &[])?;
        }
        for (band, cells) in block.outputs.iter_mut().enumerate() {
            cells.iter_mut().zip(&marks).for_each(|(cell, mark)| {
                *cell = if mark.is_nan() {
                    *cell
                } else if band == 0 {
                    0.0
                } else {
                    *mark
                }
            });
        }
        Ok(())
    }
}

struct Search<'a> {
    kernel: &'a Nearest,
    lattice: Lattice,
    block: Area,
    outputs: &'a mut [Vec<f64>],
    read: HashMap<usize, Vec<Site>>,
    /// For each cell of a part: its position along three axes, its least squared distance so far, and that site's number.
    leaf: [Vec<f64>; 5],
}

/// Where a part's cells lie: within `bulge` of the hull of its corners.
struct Hull {
    centre: Position,
    corners: [Position; 4],
    bulge: f64,
    radius: f64,
}

impl Search<'_> {
    fn hull(&self, area: Area) -> Option<Hull> {
        let probes = area.probes();
        let [a, b, c, d, centre] = [0, 2, 6, 8, 4].map(|probe| self.lattice.at(probes[probe][0], probes[probe][1]));
        if (a[0] + b[0] + c[0] + d[0] + centre[0]).is_nan() {
            return self.lattice.ball(area).map(|ball| Hull {
                centre: ball.centre,
                corners: [ball.centre; 4],
                bulge: ball.radius,
                radius: ball.radius,
            });
        }
        let bulge_at = |[column, row]: [i64; 2]| {
            let [x, y] = [(column - area.column, area.width), (row - area.row, area.height)]
                .map(|(at, cells)| at as f64 / (cells - 1).max(1) as f64);
            let [top, bottom] = [along(a, step(a, b), x), along(c, step(c, d), x)];
            chord(self.lattice.at(column, row), along(top, step(top, bottom), y))
        };
        // A small part bulges no more than the lattice itself strays.
        let is_small = area.width.max(area.height) as i64 <= self.kernel.grid.spacing;
        let bulge = if is_small {
            0.0
        } else {
            1.5 * [1, 3, 4, 5, 7].map(|probe| bulge_at(probes[probe])).into_iter().fold(0.0, f64::max)
        };
        Some(Hull { centre, corners: [a, b, c, d], bulge, radius: chord(a, d).max(chord(b, c)) / 2.0 + bulge })
    }

    fn descend(&mut self, area: Area, runs: &[usize], sites: &[Site]) -> Result<()> {
        let Some(Hull { centre, corners, bulge, radius }) = self.hull(area) else { return Ok(()) };
        let all = &self.kernel.sites.runs;

        let limits = |rival: Position| corners.map(|corner| chord(corner, rival) * (1.0 + 1e-12) + 2.0 * bulge);
        let mut rival = nearest(centre, sites.iter().map(|site| site.nearest_to(centre)), [f64::MAX.cbrt(); 3]);
        rival = nearest(centre, runs.iter().map(|run| all[*run].member), rival);
        let (mut reach, mut kept_runs, mut kept) = (limits(rival), Vec::new(), Vec::new());
        for run in runs {
            let ball = all[*run].ball;
            if (0..4).all(|corner| squared(corners[corner], ball.centre) > (reach[corner] + ball.radius).powi(2)) {
                continue;
            } else if area.cells() > FEW_CELLS && ball.radius < radius / 2.0 && runs.len() > 8 {
                kept_runs.push(*run);
                continue;
            }
            let own = match self.read.entry(*run) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(self.kernel.sites.read(*run)?),
            };
            rival = nearest(centre, own.iter().map(|site| site.nearest_to(centre)), rival);
            reach = limits(rival);
            kept.extend_from_slice(own);
        }
        let reach = reach.map(|metres| metres * metres);
        let may_win = |site: &Site| (0..4).any(|corner| site.squared_to(corners[corner]) <= reach[corner]);
        kept.retain(may_win);
        kept.extend(sites.iter().filter(|site| may_win(site)));
        if kept_runs.is_empty() && (area.cells() <= FEW_CELLS || area.cells().saturating_mul(kept.len()) <= FEW_PAIRS) {
            self.measure(area, &kept);
            return Ok(());
        }
        area.parts(area.width > 8, area.height > 8).try_for_each(|part| self.descend(part, &kept_runs, &kept))
    }

    fn measure(&mut self, area: Area, sites: &[Site]) {
        let count = area.cells();
        self.leaf.iter_mut().for_each(|list| list.resize(count, 0.0));
        let [xs, ys, zs, least, winners] = self.leaf.each_mut().map(|list| &mut list[..count]);
        let mut cell = 0;
        self.lattice.for_each(area, |position| {
            [xs[cell], ys[cell], zs[cell]] = position;
            cell += 1;
        });
        least.fill(f64::INFINITY);
        let (Nearest { grid, per_metre, furthest, .. }, corner) = (self.kernel, [xs[0], ys[0], zs[0]]);
        let is_near = |site: &Site| {
            site.squared_to(corner) + squared(corner, [xs[count - 1], ys[count - 1], zs[count - 1]])
                < SHORT * SHORT / 2.0
        };
        let is_short = grid.ground.is_flat() || sites.first().is_some_and(is_near);
        let wants_winners = !is_short || self.outputs.len() > 1;
        let mut first = 0;
        // Four at once spare three in four of the loads and stores.
        for four in sites.as_chunks::<4>().0.iter().take_while(|four| !wants_winners && four.iter().all(Site::is_point))
        {
            let ([a, b, c, d], lower) =
                (four.map(|site| site.start), |one: f64, other: f64| if one < other { one } else { other });
            for (((least, x), y), z) in least.iter_mut().zip(&*xs).zip(&*ys).zip(&*zs) {
                let to = |site: Position| squared(site, [*x, *y, *z]);
                *least = lower(lower(lower(to(a), to(b)), lower(to(c), to(d))), *least);
            }
            first += 4;
        }
        for (number, site) in sites.iter().enumerate().skip(first) {
            let positions = xs.iter().zip(&*ys).zip(&*zs).map(|((x, y), z)| [*x, *y, *z]);
            match site.is_point() {
                true => keep_least(positions.map(|at| squared(site.start, at)), number, least, winners),
                false => keep_least(positions.map(|at| site.squared_to(at)), number, least, winners),
            }
        }
        if is_short {
            // An arc exceeds its chord by a share that grows with the chord's square.
            let excess = (grid.ground.distance([0.0; 3], [SHORT, 0.0, 0.0]) / SHORT - 1.0) / (SHORT * SHORT);
            least.iter_mut().for_each(|own| *own = own.sqrt() * (1.0 + *own * excess) * per_metre);
        } else {
            for (cell, own) in least.iter_mut().enumerate() {
                let (position, site) = ([xs[cell], ys[cell], zs[cell]], sites.get(winners[cell] as usize));
                *own =
                    site.map_or(f64::NAN, |site| grid.ground.distance(position, site.nearest_to(position)) * per_metre);
            }
        }
        let furthest = furthest.min(f64::MAX);
        for ((row, distances), winners) in area.rows().zip(least.chunks(area.width)).zip(winners.chunks(area.width)) {
            let first = self.block.index(area.column, row);
            for (cell, distance) in self.outputs[0][first..].iter_mut().zip(distances) {
                *cell = if *distance <= furthest { *distance } else { f64::NAN };
            }
            for ids in &mut self.outputs[1..] {
                let cells =
                    ids[first..].iter_mut().zip(distances).zip(winners).filter(|((_, own), _)| **own <= furthest);
                cells.for_each(|((id, _), winner)| *id = sites[*winner as usize].value);
            }
        }
    }
}

#[inline]
fn keep_least(distances: impl Iterator<Item = f64>, site: usize, least: &mut [f64], winners: &mut [f64]) {
    for ((own, least), winner) in distances.zip(least).zip(winners) {
        (*least, *winner) = if own < *least { (own, site as f64) } else { (*least, *winner) };
    }
}

/// Of these and one more.
fn nearest(centre: Position, positions: impl Iterator<Item = Position>, first: Position) -> Position {
    let (mut least, mut best) = (squared(centre, first), first);
    for own in positions {
        let square = squared(centre, own);
        // Without a branch, which could not be predicted.
        best = [0, 1, 2].map(|axis| select_unpredictable(square < least, own[axis], best[axis]));
        least = select_unpredictable(square < least, square, least);
    }
    best
}
