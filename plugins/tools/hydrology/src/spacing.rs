//! The steps from a cell to its neighbours, on the ground.

use geowarrant_kit::message;
use geowarrant_kit::raster::Footprints;

use crate::lattice::Lattice;

/// Cells within this distance share one measurement, which is then right to about a part in 5,000.
const PATCH_METRES: f64 = 2500.0;
const MOST_PATCHES_ACROSS: usize = 256;

/// For the first four ways. The other four are their opposites.
#[message]
#[derive(Clone, Copy)]
pub struct Steps {
    vectors: [[f64; 2]; 4],
    lengths: [f64; 4],
    weights: [f32; 4],
}

impl Steps {
    /// From the steps to the next column and to the next row.
    pub fn new(lattice: &Lattice, along_row: [f64; 2], along_column: [f64; 2]) -> Self {
        let vectors: [[f64; 2]; 4] = std::array::from_fn(|way| {
            let [across, down] = lattice.moves[way].map(f64::from);
            [0, 1].map(|axis| across * along_row[axis] + down * along_column[axis])
        });
        let lengths = vectors.map(|[x, y]| x.hypot(y));
        let longest = lengths.into_iter().fold(0.0, f64::max);
        let mut weights = lengths.map(|length| (longest / length) as f32);
        // Otherwise the last digits of a measurement would settle ties between the sides of a square cell.
        for way in 0..2 {
            if (lengths[way] / lengths[way + 2] - 1.0).abs() < 1e-6 {
                weights[way + 2] = weights[way];
            }
        }
        Self { vectors, lengths, weights }
    }

    /// In metres.
    #[inline]
    pub fn length(&self, way: usize) -> f64 {
        self.lengths[way % 4]
    }

    /// In metres.
    #[inline]
    pub fn vector(&self, way: usize) -> [f64; 2] {
        self.vectors[way % 4].map(|part| if way < 4 { part } else { -part })
    }

    /// Drops times their weights compare as slopes do. It is at least 1, so that no drop rounds to nothing.
    #[inline]
    pub fn weight(&self, way: usize) -> f32 {
        self.weights[way % 4]
    }

    /// The distance to the cell this many columns and rows away.
    pub fn distance(&self, lattice: &Lattice, [across, down]: [f64; 2]) -> f64 {
        let (east, south) = (across * f64::from(lattice.moves[0][0]), down * f64::from(lattice.moves[2][1]));
        let [x, y] = [0, 1].map(|axis| east * self.vectors[0][axis] + south * self.vectors[2][axis]);
        x.hypot(y)
    }

    /// The most columns, and the most rows, that lie within a distance.
    pub fn reach(&self, metres: f64) -> [f64; 2] {
        let [u, _, v, _] = self.vectors;
        let area = (u[0] * v[1] - u[1] * v[0]).abs();
        [metres * self.lengths[2] / area, metres * self.lengths[0] / area]
    }

    /// The side of a square as large as the cell.
    pub fn side(&self) -> f64 {
        let [u, _, v, _] = self.vectors;
        (u[0] * v[1] - u[1] * v[0]).abs().sqrt()
    }
}

/// Steps for patches of the grid.
#[message]
#[derive(Clone)]
pub struct Spacing {
    /// The columns and rows of the first patch that lie before the grid.
    offset: [usize; 2],
    /// A patch's columns and rows, as powers of two.
    shifts: [u32; 2],
    across: usize,
    patches: Vec<Steps>,
}

impl Spacing {
    pub fn uniform(steps: Steps) -> Self {
        Self { offset: [0; 2], shifts: [30; 2], across: 1, patches: vec![steps] }
    }

    /// `by_rows` is for a grid whose rows are parallels. None if no patch is on the Earth.
    pub fn measured(lattice: &Lattice, footprints: &Footprints, cell_metres: f64, by_rows: bool) -> Option<Self> {
        let shift = |cells: usize| {
            let least = cells.div_ceil(MOST_PATCHES_ACROSS).next_power_of_two();
            ((PATCH_METRES / cell_metres) as usize).clamp(least, 1 << 30).ilog2()
        };
        let shifts = if by_rows { [30, 0] } else { [shift(lattice.width), shift(lattice.height)] };
        let middles = |cells: usize, shift: u32| {
            (0..cells).step_by(1 << shift).map(move |first| first.midpoint(cells.min(first + (1 << shift))) as u32)
        };
        let mut found = Vec::new();
        for row in middles(lattice.height, shifts[1]) {
            for column in middles(lattice.width, shifts[0]) {
                footprints.for_each(row, column..column + 1, |cell| {
                    let steps = Steps::new(lattice, cell.along_row, cell.along_column);
                    found.push(Some(steps).filter(|steps| steps.weights.iter().all(|weight| weight.is_finite())));
                });
            }
        }
        // A patch on the limb of the Earth has its middle beyond it.
        let mut last = found.iter().flatten().next().copied()?;
        let nearest = |steps: Option<Steps>| {
            last = steps.unwrap_or(last);
            last
        };
        let patches = found.into_iter().map(nearest).collect();
        Some(Self { offset: [0; 2], shifts, across: lattice.width.div_ceil(1 << shifts[0]), patches })
    }

    #[inline]
    pub fn at(&self, [column, row]: [usize; 2]) -> &Steps {
        &self.patches
            [((row + self.offset[1]) >> self.shifts[1]) * self.across + ((column + self.offset[0]) >> self.shifts[0])]
    }

    /// How many columns from this one on share its steps.
    pub fn run_from(&self, column: usize) -> usize {
        (1 << self.shifts[0]) - (column + self.offset[0]) % (1 << self.shifts[0])
    }

    /// For a lattice that begins at this column and row, which may lie before the grid.
    pub fn part(&self, first: [i64; 2], lattice: &Lattice) -> Self {
        let (size, counts) = ([lattice.width, lattice.height], [self.across, self.patches.len() / self.across]);
        let [columns, rows] = [0, 1].map(|axis| {
            let [from, to] = [first[axis], first[axis] + size[axis] as i64].map(|at| at >> self.shifts[axis]);
            Vec::from_iter((from..=to).map(|patch| patch.clamp(0, counts[axis] as i64 - 1) as usize))
        });
        let patches =
            rows.iter().flat_map(|row| columns.iter().map(move |column| self.patches[row * self.across + column]));
        let offset = [0, 1].map(|axis| first[axis].rem_euclid(1 << self.shifts[axis]) as usize);
        Self { offset, shifts: self.shifts, across: columns.len(), patches: patches.collect() }
    }
}
