//! Shapes as columns and rows of a raster, cut along its blocks.

use std::collections::BTreeMap;

use geowarrant_kit::blocks::SIDE;
use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Path;

/// In cells. A vertex this near a cell's border lies on it.
const SNAP: f64 = 1e-7;

/// A column and a row.
pub type Place = [f64; 2];
/// Without its closing vertex. A shell has a positive area, and a hole a negative one.
pub type Ring = Vec<Place>;

/// What lies on the raster of a shape, or in one block.
#[message]
#[derive(Clone, Default)]
pub struct Outline {
    pub rings: Vec<Ring>,
    /// Those that its points and lines lie in, each once. Only for a shape without area.
    pub cells: Vec<[u32; 2]>,
}

pub struct Zone {
    pub outline: Outline,
    /// Of the whole shape, in cells; 0 for points and lines.
    pub area: f64,
    /// The share of it that lies on the raster.
    pub inside: f64,
}

/// Places shapes on a raster.
pub struct Placer<'a> {
    channel: &'a Channel,
    crs: Option<Crs>,
    /// The shifts under which an x may lie on the grid.
    turns: Vec<f64>,
    /// Columns and rows, short of any that repeat the first a turn later.
    size: Place,
}

impl<'a> Placer<'a> {
    pub fn new(channel: &'a Channel) -> Result<Self> {
        let (crs, grid) = (channel.crs()?, channel.grid);
        let turn = crs.as_ref().and_then(Crs::period).filter(|_| !channel.raster.is_uneven());
        let columns_round =
            turn.filter(|_| grid.transform.b == 0.0).map_or(f64::MAX, |turn| snapped(turn / grid.transform.a.abs()));
        let size = [f64::from(grid.size.width).min(columns_round), grid.size.height.into()];
        Ok(Self { channel, crs, turns: turn.map_or(vec![0.0], |turn| vec![0.0, -turn, turn]), size })
    }

    /// One zone for each geometry. They are valid, and in `crs` or else the raster's.
    pub fn place(&self, geometries: Geometries, crs: Option<&Crs>) -> Result<Vec<Zone>> {
        let (geometries, kept) = match (crs, &self.crs) {
            (Some(from), Some(to)) => geometries
                .brought_in_part(&from.horizontal()?, &to.horizontal()?, |_| self.channel.bounds().map(Some))?,
            (Some(_), None) => return Err(Crs::missing(self.channel.name())),
            (None, _) => (geometries, Vec::new()),
        };
        let kept = kept.into_iter().chain(std::iter::repeat(1.0));
        let zones = match self.channel.raster.is_uneven() {
            true => crate::uneven::zones(self.channel, &geometries)?,
            false => geometries.outlines().iter().map(|paths| self.zone(paths)).collect(),
        };
        Ok(zones.into_iter().zip(kept).map(|(zone, kept)| Zone { inside: zone.inside * kept, ..zone }).collect())
    }

    fn zone(&self, paths: &[Path]) -> Zone {
        let has_area = paths.iter().any(|path| path.fill != 0);
        let (mut outline, mut whole, mut inside) = (Outline::default(), 0.0, 0.0);
        let (extent, [margin, _]) = (self.channel.grid.bounds(), self.channel.grid.transform.resolution());
        let reach = Bounds::new(extent.min_x - margin, f64::MIN, extent.max_x + margin, f64::MAX);
        for path in paths.iter().filter(|path| (path.fill != 0) == has_area && !path.points.is_empty()) {
            let reaches = |turn: &f64| {
                *turn == 0.0
                    || Bounds::of(path.points.iter().copied()).is_some_and(|own| own.shifted(*turn).meets(&reach))
            };
            for turn in self.turns.iter().copied().filter(reaches) {
                let to_cell = |point: &Point| self.channel.grid.transform.cell_at(Point::new(point.x + turn, point.y));
                let mut places: Vec<Place> =
                    path.points.iter().map(to_cell).map(|cell| [snapped(cell.x), snapped(cell.y)]).collect();
                let (size, on_raster) = if has_area {
                    places.pop();
                    if (area(&places) < 0.0) != (path.fill < 0) {
                        places.reverse();
                    }
                    let size = area(&places);
                    let ring =
                        (0..2).fold(places, |ring, axis| cut(cut(ring, axis, 0.0, true), axis, self.size[axis], false));
                    let on_raster = area(&ring);
                    outline.rings.extend((on_raster != 0.0).then_some(ring));
                    (size, on_raster)
                } else {
                    self.walk(&places, &mut outline.cells)
                };
                whole += if turn == 0.0 { size } else { 0.0 };
                inside += on_raster;
                // On the seam of a grid that goes round the world, a point lies on both edges.
                if path.points.len() == 1 && on_raster > 0.0 {
                    break;
                }
            }
        }
        outline.cells.sort_unstable_by_key(|[column, row]| (*row, *column));
        outline.cells.dedup();
        Zone {
            outline,
            area: if has_area { whole } else { 0.0 },
            inside: if whole > 0.0 { (inside / whole).min(1.0) } else { 0.0 },
        }
    }

    /// Adds the cells under a point or line, and gives its size and how much of that lies on the raster.
    /// On a border it takes the cell to the right or below, except on the raster's last edge.
    fn walk(&self, places: &[Place], cells: &mut Vec<[u32; 2]>) -> (f64, f64) {
        let cell_at = |place: Place| {
            let is_inside = (0..2).all(|axis| (0.0..=self.size[axis]).contains(&place[axis]));
            is_inside.then(|| [0, 1].map(|axis| place[axis].min(self.size[axis].ceil() - 1.0) as u32))
        };
        if let [only] = places {
            cells.extend(cell_at(*only));
            return (1.0, cell_at(*only).is_some().into());
        }
        let (mut whole, mut inside) = (0.0, 0.0);
        for ends in places.windows(2) {
            let (from, step) = (ends[0], [0, 1].map(|axis| ends[1][axis] - ends[0][axis]));
            let mut shares = vec![0.0, 1.0];
            for axis in (0..2).filter(|axis| step[*axis] != 0.0) {
                let [low, high] = [f64::min, f64::max].map(|extreme| extreme(from[axis], ends[1][axis]));
                shares.extend(
                    (low.max(0.0).ceil() as i64..=high.min(self.size[axis]).floor() as i64)
                        .map(|border| (border as f64 - from[axis]) / step[axis]),
                );
            }
            shares.sort_by(f64::total_cmp);
            let length = step[0].hypot(step[1]);
            whole += length;
            for pair in shares.windows(2).filter(|pair| (pair[1] - pair[0]) * length > SNAP) {
                if let Some(cell) = cell_at([0, 1].map(|axis| from[axis] + step[axis] * pair[0].midpoint(pair[1]))) {
                    cells.push(cell);
                    inside += (pair[1] - pair[0]) * length;
                }
            }
        }
        (whole, inside)
    }
}

fn snapped(value: f64) -> f64 {
    if (value - value.round()).abs() < SNAP { value.round() } else { value }
}

pub fn area(ring: &[Place]) -> f64 {
    let Some([x, y]) = ring.first() else { return 0.0 };
    ring.windows(2).map(|ends| (ends[0][0] - x) * (ends[1][1] - y) - (ends[1][0] - x) * (ends[0][1] - y)).sum::<f64>()
        / 2.0
}

/// What lies above or below a limit on one axis (Sutherland and Hodgman 1974). Separate parts stay joined along the limit, by edges that cancel.
fn cut(ring: Ring, axis: usize, limit: f64, keeps_above: bool) -> Ring {
    let is_kept = |place: &Place| if keeps_above { place[axis] >= limit } else { place[axis] <= limit };
    if ring.iter().all(is_kept) {
        return ring;
    }
    let mut kept = Vec::new();
    for (from, to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        kept.extend(is_kept(from).then_some(*from));
        if is_kept(from) != is_kept(to) {
            // Measured the same way by the neighbour that shares this edge.
            let (low, high) = if from[axis] < to[axis] { (from, to) } else { (to, from) };
            let mut crossing = [limit; 2];
            let (start, end) = (low[1 - axis], high[1 - axis]);
            // Rounding must not take it past an earlier limit.
            crossing[1 - axis] = (start + (end - start) * (limit - low[axis]) / (high[axis] - low[axis]))
                .max(start.min(end))
                .min(start.max(end));
            kept.push(crossing);
        }
    }
    kept
}

impl Outline {
    /// The first column and row, and those after the last.
    pub fn span(&self) -> Option<[[u32; 2]; 2]> {
        let rings =
            self.rings.iter().flatten().map(|place| [place.map(|at| at as u32), place.map(|at| at.ceil() as u32)]);
        let span = rings.chain(self.cells.iter().map(|cell| [*cell, cell.map(|at| at + 1)])).reduce(union)?;
        (0..2).all(|axis| span[0][axis] < span[1][axis]).then_some(span)
    }

    /// Its parts, by the row and column of their block. Halving keeps a long outline from being cut once for every block.
    pub fn by_block(&self) -> BTreeMap<[u32; 2], Self> {
        let (mut parts, mut pending) = (BTreeMap::new(), vec![self.clone()]);
        while let Some(part) = pending.pop() {
            let Some([first, end]) = part.span() else { continue };
            let (first, last) = (first.map(|at| at / SIDE), end.map(|at| (at - 1) / SIDE));
            let Some(axis) =
                (0..2).filter(|axis| first[*axis] < last[*axis]).max_by_key(|axis| last[*axis] - first[*axis])
            else {
                parts.insert([first[1], first[0]], part);
                continue;
            };
            let limit = (first[axis].midpoint(last[axis]) + 1) * SIDE;
            pending.extend([false, true].map(|above| {
                Self {
                    rings: part
                        .rings
                        .iter()
                        .map(|ring| cut(ring.clone(), axis, limit.into(), above))
                        .filter(|ring| area(ring) != 0.0)
                        .collect(),
                    cells: part.cells.iter().copied().filter(|cell| (cell[axis] >= limit) == above).collect(),
                }
            }));
        }
        parts
    }
}

pub fn union(a: [[u32; 2]; 2], b: [[u32; 2]; 2]) -> [[u32; 2]; 2] {
    [[0, 1].map(|axis| a[0][axis].min(b[0][axis])), [0, 1].map(|axis| a[1][axis].max(b[1][axis]))]
}
