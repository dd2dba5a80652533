//! Shapes as columns and rows of a raster.

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::ring_area;
use geowarrant_kit::vector::Path;

use crate::zone::{Outline, Place, Zone, cut};

/// In cells. A vertex this near a cell's border lies on it.
const SNAP: f64 = 1e-7;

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
                    if (ring_area(&places) < 0.0) != (path.fill < 0) {
                        places.reverse();
                    }
                    let size = ring_area(&places);
                    let ring =
                        (0..2).fold(places, |ring, axis| cut(cut(ring, axis, 0.0, true), axis, self.size[axis], false));
                    let on_raster = ring_area(&ring);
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
