//! The size, shape and bearing of every cell on the ground, in a form that workers can carry.
//!
//! They are measured on the ellipsoid for a lattice of cells, and interpolated between. On a grid of longitudes and
//! latitudes every row is measured.

use std::ops::Range;

use super::{Affine, Channel, Grid};
use crate::ground::{Globe, cross, length};
use crate::{Crs, Error, Point, Result, message};

/// Interpolating over this distance is right to about a millionth.
const SPACING_METRES: f64 = 10_000.0;
const MOST_NODES_ACROSS: u32 = 256;
const MOST_UNEVEN_NODES: u32 = 512;
const MOST_ROWS: u32 = 30_000;
/// The share of a cell over which it is measured, since the chord across a large one is too short.
const PROBE: f64 = 0.0625;
/// Cells whose areas differ by less count alike. That moves a mean by at most a 4,000th of the range of its values.
const EVEN_AREAS: f64 = 1e-3;
/// Near the origin of a projection, a smaller cell is likely to be in degrees.
const SUSPECT_CELL: f64 = 0.3;

/// One cell. Directions are given to the right of and along grid north, which is where the CRS's y grows. NaN off the Earth.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Footprint {
    /// The step to the next column, in metres.
    pub along_row: [f64; 2],
    /// The step to the next row, in metres.
    pub along_column: [f64; 2],
    /// Towards the North Pole.
    pub north: [f64; 2],
    /// In m².
    pub area: f64,
}

type Node = [f64; 7];

/// The [`Footprint`] of every cell, interpolated between measured ones.
#[message]
#[derive(Clone)]
pub struct Footprints {
    axes: [Axis; 2],
    /// Row by row.
    nodes: Vec<Node>,
}

/// Every `step`th cell has a node, and so has the last.
#[message]
#[derive(Clone, Copy)]
struct Axis {
    cells: u32,
    step: u32,
}

impl Axis {
    fn count(self) -> u32 {
        (self.cells - 1) / self.step + 2
    }

    fn cell_of(self, node: u32) -> u32 {
        node.saturating_mul(self.step).min(self.cells - 1)
    }

    /// The node before a cell, and how much of the way to the next one a cell takes.
    fn locate(self, cell: u32) -> (u32, f64) {
        let node = cell / self.step;
        (node, 1.0 / f64::from((self.cell_of(node + 1) - self.cell_of(node)).max(1)))
    }
}

impl Channel {
    /// A local CRS is taken as flat.
    pub fn footprints(&self) -> Result<Footprints> {
        let (crs, size, transform) = (Crs::required(self.crs()?, self.name())?, self.grid.size, self.grid.transform);
        if self.raster.is_uneven() {
            return self.uneven_footprints(&crs);
        }
        self.check_plausible(&crs)?;
        let by_rows = Globe::of(&crs).filter(|_| transform.b == 0.0 && transform.d == 0.0);
        let spacing = SPACING_METRES / crs.metres_per_unit() / transform.resolution().into_iter().fold(0.0, f64::max);
        let axis = |cells: u32| Axis { cells, step: (spacing as u32).max(cells.div_ceil(MOST_NODES_ACROSS)) };
        let axes = match by_rows {
            Some(_) => [
                Axis { cells: size.width, step: size.width },
                Axis { cells: size.height, step: size.height.div_ceil(MOST_ROWS) },
            ],
            None => [axis(size.width), axis(size.height)],
        };
        let cells = centres(axes);
        let mut nodes =
            measure(&cells, &transform, &crs, |cells| Ok(cells.iter().map(|cell| transform.apply(*cell)).collect()))?;
        if let Some(globe) = by_rows {
            for (node, cell) in nodes.iter_mut().zip(&cells) {
                node[6] =
                    globe.zone_area([-0.5, 0.5].map(|edge| transform.f + transform.e * (cell.y + edge)), transform.a);
            }
        }
        Ok(Footprints { axes, nodes })
    }

    fn uneven_footprints(&self, crs: &Crs) -> Result<Footprints> {
        let Grid { size, transform } = self.grid;
        let axes = [size.width, size.height].map(|cells| Axis { cells, step: cells.div_ceil(MOST_UNEVEN_NODES) });
        Ok(Footprints {
            axes,
            nodes: measure(&centres(axes), &transform, crs, |cells| self.raster.locate(cells, crs))?,
        })
    }

    /// The side in metres of a square as large on the ground as the middle cell.
    pub fn ground_cell_size(&self) -> Result<f64> {
        Ok(self.footprints()?.area_at(self.grid.size.width / 2, self.grid.size.height / 2).sqrt())
    }

    /// Metres that are said to be degrees, and the reverse, would give sizes that are wrong many thousand times over.
    pub fn check_plausible(&self, crs: &Crs) -> Result<()> {
        let (bounds, [across, down]) = (self.grid.bounds(), self.grid.transform.resolution());
        let furthest = bounds.max_y.max(-bounds.min_y);
        let facts = || format!("{} covers {} in {}", self.name(), bounds.text(), crs.label());
        if crs.is_geographic() && furthest > crs.full_turn() / 4.0 + down.min(crs.full_turn() / 36.0) {
            return Err(Error::new(
                "source_crs_implausible",
                format!("{}, beyond a pole. State its true CRS with src_crs.", facts()),
            ));
        }
        if crs.kind() == "projected"
            && furthest <= 91.0
            && bounds.max_x.max(-bounds.min_x) <= 361.0
            && across < SUSPECT_CELL
            && self.dataset.setting("src_crs").is_none()
        {
            let cause = format!("{}, with cells of {across}. If those are degrees, every size would be wrong", facts());
            return Err(Error::new(
                "source_crs_implausible",
                format!("{cause}. State its true CRS with src_crs, even if it is that one."),
            ));
        }
        Ok(())
    }
}

fn centres(axes: [Axis; 2]) -> Vec<Point> {
    let along = |axis: Axis| (0..axis.count()).map(move |node| f64::from(axis.cell_of(node)) + 0.5);
    along(axes[1]).flat_map(|y| along(axes[0]).map(move |x| Point::new(x, y))).collect()
}

fn measure(
    cells: &[Point],
    transform: &Affine,
    crs: &Crs,
    locate: impl Fn(&[Point]) -> Result<Vec<Point>>,
) -> Result<Vec<Node>> {
    let base = crs.geographic().ok();
    let (globe, metres) = (base.as_ref().and_then(Globe::of), crs.unit().factor);
    let probes = |cell: &Point| {
        [(0.0, 0.0), (-0.5, 0.0), (0.5, 0.0), (0.0, -0.5), (0.0, 0.5)]
            .map(|(x, y)| Point::new(cell.x + x * PROBE, cell.y + y * PROBE))
    };
    let mut places = locate(&Vec::from_iter(cells.iter().flat_map(probes)))?;
    if let Some(base) = base.filter(|_| !crs.is_geographic()) {
        places = crs.transformer_to(&base)?.transform(&places)?;
    }
    let step = |from: Point, to: Point| {
        let flat = [(to.x - from.x) * metres, (to.y - from.y) * metres, 0.0];
        globe.map_or(flat, |globe| globe.chord(from, to)).map(|part| part / PROBE)
    };
    let northward = transform.cells_in(Point::new(0.0, 1.0));
    let node = |places: &[Point]| {
        let (u, v) = (step(places[1], places[2]), step(places[3], places[4]));
        let [up, north] = globe.map_or([[0.0, 0.0, 1.0], [0.0, 1.0, 0.0]], |globe| globe.up_and_north(places[0]));
        let ahead = [0, 1, 2].map(|axis| u[axis] * northward.x + v[axis] * northward.y);
        let ahead = ahead.map(|part| part / length(ahead));
        let [u2, v2, north] = [u, v, north].map(|vector| {
            [cross(ahead, up), ahead].map(|axis| (0..3).map(|part| vector[part] * axis[part]).sum::<f64>())
        });
        [u2[0], u2[1], v2[0], v2[1], north[0], north[1], length(cross(u, v))]
    };
    Ok(places.chunks_exact(5).map(node).collect())
}

impl Footprints {
    /// Gives `visit` each of these cells of a row, from left to right.
    #[inline]
    pub fn for_each(&self, row: u32, columns: Range<u32>, mut visit: impl FnMut(Footprint)) {
        let [across, down] = self.axes;
        let (above, share) = down.locate(row);
        let on_row = |node: u32| {
            let [upper, lower] = [above, above + 1].map(|line| self.nodes[(line * across.count() + node) as usize]);
            let share = f64::from(row - down.cell_of(above)) * share;
            if share == 0.0 { upper } else { between(&upper, &lower, share) }
        };
        let mut column = columns.start;
        while column < columns.end {
            let (node, share) = across.locate(column);
            let (first, left) = (across.cell_of(node), on_row(node));
            let (right, end) = (
                if across.step == 1 { left } else { on_row(node + 1) },
                first.saturating_add(across.step).min(columns.end),
            );
            for past in column - first..end - first {
                let [a, b, c, d, e, f, area] = between(&left, &right, f64::from(past) * share);
                visit(Footprint { along_row: [a, b], along_column: [c, d], north: [e, f], area });
            }
            column = end;
        }
    }

    /// Gives `visit` runs of a row's cells that are as good as equal, each with the area of one. It is 0 off the Earth.
    #[inline]
    pub fn for_each_run(&self, row: u32, columns: Range<u32>, mut visit: impl FnMut(Range<u32>, f64)) {
        let (step, mut first) = (self.axes[0].step, columns.start);
        while first < columns.end {
            let end = (first / step + 1).saturating_mul(step).min(columns.end);
            let area = f64::midpoint(self.area_at(first, row), self.area_at(end - 1, row));
            visit(first..end, if area.is_nan() { 0.0 } else { area });
            first = end;
        }
    }

    /// Whether these cells differ so much in area that a mean must weigh them.
    pub fn are_uneven(&self, columns: Range<u32>, rows: Range<u32>) -> bool {
        let stations = |axis: Axis, cells: &Range<u32>| {
            let inner = (cells.start.next_multiple_of(axis.step)..cells.end).step_by(axis.step as usize);
            [cells.start, cells.end - 1].into_iter().chain(inner)
        };
        let (mut least, mut most) = (f64::NAN, f64::NAN);
        stations(self.axes[1], &rows).any(|row| {
            for area in stations(self.axes[0], &columns).map(|column| self.area_at(column, row)) {
                (least, most) = (least.min(area), most.max(area));
            }
            most > least * (1.0 + EVEN_AREAS)
        })
    }

    /// The ground area of a cell in m², or of the nearest one.
    pub fn area_at(&self, column: u32, row: u32) -> f64 {
        let (column, mut area) = (column.min(self.axes[0].cells - 1), f64::NAN);
        self.for_each(row.min(self.axes[1].cells - 1), column..column + 1, |cell| area = cell.area);
        area
    }

    /// The largest angle between grid north and true north, in degrees.
    pub fn convergence(&self) -> f64 {
        self.nodes.iter().map(|node| node[4].atan2(node[5]).to_degrees().abs()).fold(0.0, f64::max)
    }

    /// Whether part of the grid lies off the Earth, so that the cells near that edge have no size.
    pub fn has_gaps(&self) -> bool {
        self.nodes.iter().any(|node| node[6].is_nan())
    }
}

#[inline]
fn between(from: &Node, to: &Node, share: f64) -> Node {
    std::array::from_fn(|part| from[part] + (to[part] - from[part]) * share)
}
