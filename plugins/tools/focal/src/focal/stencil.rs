//! Which cells lie within a radius of a cell. Where cells change their size across a block, each patch of it has its own stencil.

use std::ops::Range;

use geowarrant_kit::ground::{cross, length};
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid, Lattice, dot};

use crate::surround::Reach;

/// Cells of one patch differ in size by less than this.
const EVEN: f64 = 1e-4;
/// So that a cell exactly at the radius is inside.
const SLACK: f64 = 1.0 + 1e-7;

#[value]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Circle,
    Square,
}

/// For each of its rows, the steps to that row and to its columns.
#[derive(Clone, PartialEq)]
pub struct Stencil(pub Vec<(i64, Range<i64>)>);

impl Stencil {
    pub fn cells(&self) -> i64 {
        self.0.iter().map(|(_, columns)| columns.end - columns.start).sum()
    }
}

/// A cell's shape. The step (x, y) spans `across · (x + shear · y)` along its row, and `down · y` square to that.
#[derive(Clone, Copy)]
pub struct Metric {
    pub across: f64,
    pub down: f64,
    pub shear: f64,
}

impl Metric {
    pub fn at(lattice: &Lattice, column: i64, row: i64) -> Self {
        let [u, v] = lattice.steps(column, row);
        Self { across: length(u), down: length(cross(u, v)) / length(u), shear: dot(u, v) / dot(u, u) }
    }

    /// Also where either is off the Earth.
    fn differs_from(self, other: Self) -> bool {
        let changes = [
            self.across / other.across - 1.0,
            self.down / other.down - 1.0,
            (self.shear - other.shear) * self.across / self.down,
        ];
        self.across.is_nan() != other.across.is_nan() || changes.iter().any(|change| change.abs() > EVEN)
    }
}

/// A block with its margin.
pub struct Frame<'a> {
    grid: &'a GroundGrid,
    pub area: Area,
    pub inner: Area,
    pub reach: [i64; 2],
    pub lattice: Lattice,
    /// They cover the block.
    pub patches: Vec<Area>,
}

impl<'a> Frame<'a> {
    pub fn new(grid: &'a GroundGrid, area: Area, inner: Area, reach: Reach) -> Result<Self> {
        let (lattice, mut patches, mut left) = (grid.lattice(area)?, Vec::new(), vec![inner]);
        while let Some(patch) = left.pop() {
            let metrics = patch.probes().map(|[column, row]| Metric::at(&lattice, column, row));
            let differ =
                |pairs: [[usize; 2]; 4]| pairs.iter().any(|[one, other]| metrics[*one].differs_from(metrics[*other]));
            let across = patch.width > grid.spacing as usize && differ([[0, 2], [3, 4], [3, 5], [6, 8]]);
            let down = patch.height > 1 && differ([[0, 6], [1, 4], [1, 7], [2, 8]]);
            if across || down { left.extend(patch.parts(across, down)) } else { patches.push(patch) }
        }
        Ok(Self { grid, area, inner, reach: reach.map(|cells| cells as i64), lattice, patches })
    }

    /// For each row of a patch: its first cell's place in the frame, and its places in the block.
    pub fn rows_of(&self, patch: Area) -> impl Iterator<Item = (usize, Range<usize>)> {
        patch.rows().map(move |row| {
            let first = self.inner.index(patch.column, row);
            (self.area.index(patch.column, row), first..first + patch.width)
        })
    }

    /// Of each cell of the frame, beside the raster's middle one.
    pub fn areas(&self) -> Vec<f64> {
        let area = |column, row| {
            Some(Metric::at(&self.lattice, column, row)).map(|own| own.across * own.down).filter(|own| own.is_finite())
        };
        let usual = self.grid.cell[0] * self.grid.cell[1];
        self.area
            .rows()
            .flat_map(|row| self.area.columns().map(move |column| area(column, row).unwrap_or(0.0) / usual))
            .collect()
    }

    /// The steps along a row that meet no cell twice.
    pub fn sideways(&self) -> Range<i64> {
        let half = if self.grid.wraps { i64::from(self.grid.size[0] - 1) / 2 } else { i64::MAX };
        -self.reach[0].min(half)..self.reach[0] + 1
    }

    pub fn stencils(&self, shape: Shape, radius: f64) -> Vec<(Area, Stencil)> {
        let mut all: Vec<(Area, Stencil)> = Vec::new();
        for patch in &self.patches {
            let stencil = self.stencil(patch.probes()[4], shape, radius * SLACK);
            match all.last_mut() {
                // Strips come from the bottom up.
                Some((last, own))
                    if *own == stencil && last.columns() == patch.columns() && last.row == patch.rows().end =>
                {
                    (last.row, last.height) = (patch.row, last.height + patch.height);
                }
                _ => all.push((*patch, stencil)),
            }
        }
        all
    }

    fn stencil(&self, [column, row]: [i64; 2], shape: Shape, radius: f64) -> Stencil {
        let (centre, sideways, metric) =
            (self.lattice.at(column, row), self.sideways(), Metric::at(&self.lattice, column, row));
        if metric.across.is_nan() {
            return Stencil(Vec::new());
        } else if shape == Shape::Square {
            let [across, down] = self.lattice.steps(column, row).map(|step| (radius / length(step)) as i64);
            let (columns, down) =
                (sideways.start.max(-across)..sideways.end.min(across.saturating_add(1)), down.min(self.reach[1]));
            return Stencil((-down..=down).map(|y| (y, columns.clone())).collect());
        }
        let span = |y: i64| {
            let distance = |x: i64| self.grid.ground.distance(centre, self.lattice.at(column + x, row + y));
            let mut nearest = ((-metric.shear * y as f64).round() as i64).clamp(sideways.start, sideways.end - 1);
            for way in [-1, 1] {
                while sideways.contains(&(nearest + way)) && distance(nearest + way) < distance(nearest) {
                    nearest += way;
                }
            }
            let last_before = |mut outside: i64| {
                let mut inside = nearest;
                while (outside - inside).abs() > 1 {
                    let middle = inside.midpoint(outside);
                    *(if distance(middle) <= radius { &mut inside } else { &mut outside }) = middle;
                }
                inside
            };
            (distance(nearest) <= radius).then(|| (y, last_before(sideways.start - 1)..last_before(sideways.end) + 1))
        };
        Stencil((-self.reach[1]..=self.reach[1]).filter_map(span).collect())
    }
}
