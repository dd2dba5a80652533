//! Spreading each point's weight over the cells near it.

use std::f64::consts::{PI, TAU};

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, Ball, GroundGrid, Lattice, Plane, squared};

use super::mesh;
use crate::sites::{Site, Sites};

const SQUARE_METRES: f64 = 1e6;
/// Within so many metres of its centre, a plane's scale is true to 1 in 10,000.
const FLAT_WITHIN: f64 = 125_000.0;
const FEW_CELLS: usize = 64;

#[value]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Gaussian,
    Quartic,
}

impl Shape {
    /// In bandwidths.
    fn reach(self) -> f64 {
        if self == Self::Gaussian { mesh::DEVIATIONS } else { 1.0 }
    }

    /// In bandwidths: what holds all but a ten-thousandth of a point's weight to one side.
    pub fn margin(self) -> f64 {
        self.reach().min(4.0)
    }

    /// The bandwidth at which its deviation along an axis is 1.
    pub fn per_deviation(self) -> f64 {
        if self == Self::Gaussian { 1.0 } else { 8f64.sqrt() }
    }
}

#[message]
pub struct Spreading {
    pub grid: GroundGrid,
    pub sites: Sites,
    pub shape: Shape,
    pub bandwidth: f64,
}

impl Kernel for Spreading {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        let (area, cells) = (Area::from(block.window), &mut block.outputs[0]);
        let (lattice, mut near) = (self.grid.lattice(area)?, Vec::new());
        cells.resize(area.cells(), f64::NAN);
        let Some(ball) = lattice.ball(area) else { return Ok(()) };
        for (number, _) in self.sites.runs.iter().enumerate().filter(|(_, run)| self.reaches(run.ball, ball)) {
            near.extend(self.sites.read(number)?);
        }
        self.descend(&lattice, area, &near, &mut |part, values| {
            part.rows()
                .zip(values.chunks(part.width))
                .for_each(|(row, line)| cells[area.index(part.column, row)..][..part.width].copy_from_slice(line));
        });
        Ok(())
    }
}

impl Spreading {
    fn reaches(&self, one: Ball, other: Ball) -> bool {
        squared(one.centre, other.centre) <= (one.radius + other.radius + self.shape.reach() * self.bandwidth).powi(2)
    }

    fn descend(&self, lattice: &Lattice, area: Area, sites: &[Site], put: &mut impl FnMut(Area, &[f64])) {
        let Some(ball) = lattice.ball(area) else { return };
        let near = Vec::from_iter(
            sites.iter().filter(|site| self.reaches(Ball { centre: site.start, radius: 0.0 }, ball)).copied(),
        );
        let (reach, deviation) = (self.shape.reach() * self.bandwidth, self.bandwidth);
        let is_flat = self.grid.ground.is_flat() || ball.radius + reach < FLAT_WITHIN;
        // Roughly how many pairs of a point and a cell there are.
        let pairs = near.len() as f64 * area.cells() as f64 * (reach / (ball.radius + reach)).powi(2);
        if self.shape == Shape::Gaussian && is_flat && mesh::is_cheaper(ball.radius / deviation, area.cells(), pairs) {
            let plane = Plane::about(&self.grid.ground, ball.centre);
            let mut places = Vec::with_capacity(area.cells());
            lattice.for_each(area, |position| places.push(plane.project(position)));
            let points = near.iter().map(|site| (plane.project(site.start), site.value * SQUARE_METRES));
            put(area, &mesh::densities(points, &places, deviation));
        } else if area.cells() <= FEW_CELLS || near.is_empty() {
            put(area, &self.one_by_one(lattice, area, &near));
        } else {
            area.parts(area.width > 8, area.height > 8).for_each(|part| self.descend(lattice, part, &near, put));
        }
    }

    fn one_by_one(&self, lattice: &Lattice, area: Area, sites: &[Site]) -> Vec<f64> {
        let (positions, per_square) = (lattice.positions(area), self.bandwidth.powi(-2));
        let mut sums = Vec::from_iter(positions.iter().map(|at| 0.0 * at[0].abs()));
        let ground = &self.grid.ground;
        for site in sites {
            let cells = sums.iter_mut().zip(&positions);
            match self.shape {
                Shape::Gaussian => cells.for_each(|(sum, at)| {
                    let square = ground.distance(site.start, *at).powi(2) * per_square;
                    *sum += if square <= mesh::DEVIATIONS.powi(2) { site.value * (-0.5 * square).exp() } else { 0.0 };
                }),
                // A cap of the globe is as large as the disc whose radius is its chord, so this keeps the total.
                Shape::Quartic => cells.for_each(|(sum, at)| {
                    let left = 1.0 - squared(site.start, *at) * per_square;
                    *sum += site.value * if left < 0.0 { 0.0 } else { left * left };
                }),
            }
        }
        let peak = SQUARE_METRES * per_square * if self.shape == Shape::Gaussian { TAU.recip() } else { 3.0 / PI };
        sums.iter_mut().for_each(|sum| *sum *= peak);
        sums
    }
}
