//! The positions of a grid's cells, in a form that workers can carry.

use super::{Ground, Position, along, step};
use crate::blocks::{Scratch, Stored};
use crate::ground::{cross, length};
use crate::prelude::*;

/// Between places whose distance in metres is the root of this times a cell's side, a straight line strays by a thousandth of a cell.
const STRAIGHT: f64 = 8e-3 * 6.4e6;

/// Cells that may reach beyond their grid.
#[message]
#[derive(Clone, Copy, PartialEq)]
pub struct Area {
    pub column: i64,
    pub row: i64,
    pub width: usize,
    pub height: usize,
}

impl From<Window> for Area {
    fn from(Window { column, row, width, height }: Window) -> Self {
        Self { column: column.into(), row: row.into(), width: width as usize, height: height as usize }
    }
}

impl Area {
    /// By so many columns and rows on each side.
    #[must_use]
    pub fn grown(self, [across, down]: [usize; 2]) -> Self {
        let (column, row) = (self.column - across as i64, self.row - down as i64);
        Self { column, row, width: self.width + 2 * across, height: self.height + 2 * down }
    }

    /// It may have no cells.
    #[must_use]
    pub fn overlap(self, other: Self) -> Self {
        let (column, row) = (self.column.max(other.column), self.row.max(other.row));
        let [width, height] =
            [self.columns().end.min(other.columns().end) - column, self.rows().end.min(other.rows().end) - row];
        Self { column, row, width: width.max(0) as usize, height: height.max(0) as usize }
    }

    pub fn cells(self) -> usize {
        self.width * self.height
    }

    pub fn columns(self) -> std::ops::Range<i64> {
        self.column..self.column + self.width as i64
    }

    pub fn rows(self) -> std::ops::Range<i64> {
        self.row..self.row + self.height as i64
    }

    /// A cell's place among its own, row by row.
    #[inline]
    pub fn index(self, column: i64, row: i64) -> usize {
        (row - self.row) as usize * self.width + (column - self.column) as usize
    }

    /// Its corners, the middles of its sides and its centre, row by row.
    pub fn probes(self) -> [[i64; 2]; 9] {
        let part = |cells: usize, halves: usize| ((cells - 1) * halves / 2) as i64;
        std::array::from_fn(|n| [self.column + part(self.width, n % 3), self.row + part(self.height, n / 3)])
    }

    /// Halved along each axis that is asked for.
    pub fn parts(self, across: bool, down: bool) -> impl Iterator<Item = Self> {
        let cut = |cells: usize, is_cut: bool| {
            let first = if is_cut { cells.div_ceil(2) } else { cells };
            [(0, first), (first as i64, cells - first)].into_iter().filter(|(_, cells)| *cells > 0)
        };
        cut(self.height, down).flat_map(move |(top, height)| {
            cut(self.width, across).map(move |(left, width)| Self {
                column: self.column + left,
                row: self.row + top,
                width,
                height,
            })
        })
    }

    /// The part of these, its own cells, that lies in a smaller area.
    pub fn cut<T: Copy>(self, cells: &[T], part: Self) -> Vec<T> {
        let mut kept = Vec::with_capacity(part.cells());
        part.rows().for_each(|row| kept.extend_from_slice(&cells[self.index(part.column, row)..][..part.width]));
        kept
    }

    /// It must lie on its grid.
    pub fn window(self) -> Window {
        Window {
            column: self.column as u32,
            row: self.row as u32,
            width: self.width as u32,
            height: self.height as u32,
        }
    }
}

/// A grid, and the ground under it.
#[message]
#[derive(Clone)]
pub struct GroundGrid {
    pub ground: Ground,
    transform: [f64; 6],
    pub size: [u32; 2],
    /// It goes round the globe, so that its last column lies beside its first.
    pub wraps: bool,
    /// Of the middle cell, in metres: the step to the next column, and to the next row.
    pub cell: [f64; 2],
    /// Every so many cells a position is worked out, and the rest are interpolated.
    pub spacing: i64,
}

impl GroundGrid {
    pub fn new(grid: Grid, ground: Ground) -> Result<Self> {
        let Grid { size: Size { width, height }, transform } = grid;
        let wraps = !ground.is_flat() && goes_round(grid, ground.crs()?.period());
        let mut made =
            Self { ground, transform: transform.to_array(), size: [width, height], wraps, cell: [0.0; 2], spacing: 1 };
        let steps = made.steps(made.whole())?;
        let sides =
            [4, 0, 2, 6, 8].map(|probe| steps[probe].map(length)).into_iter().find(|sides| sides[0] * sides[1] > 0.0);
        made.cell = sides.ok_or_else(|| {
            err!("source_crs_implausible", "The grid lies off the Earth. State its true CRS with src_crs.")
        })?;
        let side = made.cell[0].max(made.cell[1]);
        made.spacing = if made.ground.is_flat() { 4096 } else { ((STRAIGHT / side).sqrt() as i64).clamp(1, 256) };
        Ok(made)
    }

    /// On the map where that is true, and otherwise on the ellipsoid.
    pub fn of(channel: &Channel) -> Result<Self> {
        let crs = Self::crs_of(channel)?;
        Self::new(channel.grid, Ground::or_true_map(&crs, &channel.grid.bounds()))
    }

    /// On a ground where each cell is a metre square.
    pub fn in_cells(channel: &Channel) -> Result<Self> {
        let grid = Grid { transform: Affine { a: 1.0, b: 0.0, c: 0.0, d: 0.0, e: 1.0, f: 0.0 }, ..channel.grid };
        Ok(Self { wraps: goes_round(channel.grid, channel.raster.period()?), ..Self::new(grid, Ground::plain())? })
    }

    /// Fails if it has none, or one that its coordinates belie.
    pub fn crs_of(channel: &Channel) -> Result<Crs> {
        let crs = Crs::required(channel.crs()?, channel.name())?;
        channel.check_plausible(&crs).map(|()| crs)
    }

    pub fn whole(&self) -> Area {
        Area { column: 0, row: 0, width: self.size[0] as usize, height: self.size[1] as usize }
    }

    /// Its longer side, in metres.
    pub fn span(&self) -> f64 {
        (self.cell[0] * f64::from(self.size[0])).max(self.cell[1] * f64::from(self.size[1]))
    }

    /// The longest straight piece, in metres, that follows a line closely enough for this grid.
    pub fn straight_length(&self) -> f64 {
        (STRAIGHT * self.cell[0].max(self.cell[1])).sqrt()
    }

    /// The centre of a cell, in the CRS.
    pub fn place(&self, [column, row]: [f64; 2]) -> Point {
        let ([a, b, c, d, e, f], column, row) = (self.transform, column + 0.5, row + 0.5);
        Point::new(a * column + b * row + c, d * column + e * row + f)
    }

    pub fn positions(&self, cells: impl Iterator<Item = [f64; 2]>) -> Result<Vec<Position>> {
        self.ground.positions(&Vec::from_iter(cells.map(|cell| self.place(cell))))
    }

    /// At each of an area's probes: the step to the next column, and to the next row.
    fn steps(&self, area: Area) -> Result<Vec<[Position; 2]>> {
        const SHARE: f64 = 0.0625;
        let near = |[column, row]: [i64; 2]| {
            [[0.0, 0.0], [SHARE, 0.0], [0.0, SHARE]].map(|[x, y]| [column as f64 + x, row as f64 + y])
        };
        let positions = self.positions(area.probes().into_iter().flat_map(near))?;
        let scaled = |from, to| along([0.0; 3], step(from, to), SHARE.recip());
        Ok(positions.chunks(3).map(|own| [scaled(own[0], own[1]), scaled(own[0], own[2])]).collect())
    }

    /// How many columns and rows beyond a window lie within so many metres of it, at most.
    pub fn reach(&self, window: Window, metres: f64) -> Result<[usize; 2]> {
        let most = [if self.wraps { self.size[0] / 2 } else { self.size[0] }, self.size[1]].map(f64::from);
        let slack = if self.ground.is_flat() { 1.0 + 1e-6 } else { 1.05 };
        let within = |area: Area| {
            let steps = self.steps(area)?;
            Ok::<_, Error>([0, 1].map(|axis| {
                let cells = steps.iter().map(|own| metres * length(own[1 - axis]) / length(cross(own[0], own[1])));
                (cells.fold(metres / self.cell[axis] / 64.0, f64::max) * slack).ceil().min(most[axis]) as usize
            }))
        };
        // Cells may be smaller further out, as they are towards a pole.
        let wider = Area::from(window).grown(within(window.into())?);
        let [top, bottom] = [wider.row.max(0), wider.rows().end.min(self.size[1].into())];
        within(Area { row: top, height: (bottom - top) as usize, ..wider })
    }

    pub fn lattice(&self, area: Area) -> Result<Lattice> {
        let lattice = self.lattice_by(area, self.spacing)?;
        // Beside the edge of the Earth, each cell must say for itself whether it is on it.
        if self.spacing > 1
            && lattice.nodes.iter().any(|node| node[0].is_nan())
            && lattice.nodes.iter().any(|node| !node[0].is_nan())
        {
            return self.lattice_by(area, 1);
        }
        Ok(lattice)
    }

    fn lattice_by(&self, area: Area, spacing: i64) -> Result<Lattice> {
        let nodes = |cells: std::ops::Range<i64>| cells.start.div_euclid(spacing)..cells.end.div_euclid(spacing) + 2;
        let (columns, rows) = (nodes(area.columns()), nodes(area.rows()));
        let cells = rows
            .clone()
            .flat_map(|row| columns.clone().map(move |column| [column, row].map(|node| (node * spacing) as f64)));
        let (origin, across) = ([columns.start * spacing, rows.start * spacing], columns.clone().count());
        Ok(Lattice {
            nodes: self.positions(cells)?,
            origin,
            across,
            spacing: spacing as usize,
            share: 1.0 / spacing as f64,
        })
    }

    /// An area of a scratch raster on this grid. Beyond it, cells are `beyond`.
    pub fn read<T: Stored, U: Copy + From<T>>(&self, scratch: Scratch<T>, area: Area, beyond: U) -> Result<Vec<U>> {
        let (width, mut cells) = (i64::from(self.size[0]), vec![beyond; area.cells()]);
        let turns =
            if self.wraps { area.column.div_euclid(width)..=area.columns().end.div_euclid(width) } else { 0..=0 };
        for shift in turns.map(|turn| turn * width) {
            let part = Area { column: area.column - shift, ..area }.overlap(self.whole());
            if part.cells() == 0 {
                continue;
            }
            for (row, line) in part.rows().zip(scratch.read(part.window())?.chunks(part.width)) {
                cells[area.index(part.column + shift, row)..]
                    .iter_mut()
                    .zip(line)
                    .for_each(|(cell, stored)| *cell = (*stored).into());
            }
        }
        Ok(cells)
    }
}

fn goes_round(Grid { size, transform }: Grid, turn: Option<f64>) -> bool {
    let across = transform.a.abs();
    transform.b == 0.0 && turn.is_some_and(|turn| (across * f64::from(size.width) - turn).abs() < 0.01 * across)
}

/// The positions of an area's cells, and of one more column and row.
pub struct Lattice {
    nodes: Vec<Position>,
    origin: [i64; 2],
    across: usize,
    spacing: usize,
    share: f64,
}

impl Lattice {
    /// On a row, below a column of nodes.
    #[inline]
    fn on_row(&self, node: usize, row: i64) -> Position {
        let down = (row - self.origin[1]) as usize;
        let (above, past) = (down / self.spacing * self.across + node, down % self.spacing);
        match past {
            0 => self.nodes[above],
            _ => along(
                self.nodes[above],
                step(self.nodes[above], self.nodes[above + self.across]),
                past as f64 * self.share,
            ),
        }
    }

    #[inline]
    pub fn at(&self, column: i64, row: i64) -> Position {
        let right = (column - self.origin[0]) as usize;
        let left = self.on_row(right / self.spacing, row);
        match right % self.spacing {
            0 => left,
            past => along(left, step(left, self.on_row(right / self.spacing + 1, row)), past as f64 * self.share),
        }
    }

    /// The steps from a cell to the next column, and to the next row.
    pub fn steps(&self, column: i64, row: i64) -> [Position; 2] {
        [self.at(column + 1, row), self.at(column, row + 1)].map(|next| step(self.at(column, row), next))
    }

    /// Gives `visit` each position in an area, row by row.
    #[inline]
    pub fn for_each(&self, area: Area, mut visit: impl FnMut(Position)) {
        let first = (area.column - self.origin[0]) as usize;
        for row in area.rows() {
            let (mut node, mut past, mut left_over) = (first / self.spacing, first % self.spacing, area.width);
            while left_over > 0 {
                let (left, count) = (self.on_row(node, row), left_over.min(self.spacing - past));
                let whole = if self.spacing == 1 { [0.0; 3] } else { step(left, self.on_row(node + 1, row)) };
                (past..past + count).for_each(|past| visit(along(left, whole, past as f64 * self.share)));
                (node, past, left_over) = (node + 1, 0, left_over - count);
            }
        }
    }

    pub fn positions(&self, area: Area) -> Vec<Position> {
        let mut positions = Vec::with_capacity(area.cells());
        self.for_each(area, |position| positions.push(position));
        positions
    }

    /// A sphere round an area's cells. None if all are off the Earth.
    pub fn ball(&self, area: Area) -> Option<super::Ball> {
        let probes = area.probes().map(|[column, row]| self.at(column, row));
        if area.cells() <= 9 || probes.iter().any(|probe| probe[0].is_nan()) {
            return super::Ball::round(self.positions(area).into_iter());
        }
        let radius = probes.iter().map(|probe| super::chord(probes[4], *probe)).fold(0.0, f64::max);
        // On the globe, a cell between two probes may lie a little further out.
        Some(super::Ball { centre: probes[4], radius: radius * (1.0 + radius / 2e7) })
    }
}
