//! Estimating each cell of a block. It is quartered until each part has few points that can be among any cell's nearest.

use std::cell::RefCell;

use geowarrant_kit::blocks::lanes::fold_pairs;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid, Lattice, Position, squared};

use crate::kriging::System;
use crate::samples::{Sample, Samples};
use crate::triangles::{self, Corner, Triangles};
use crate::variogram::Variogram;

const FEW_CELLS: usize = 16;
/// So many cells of a part with settled neighbours are done at once.
const MOST_CELLS: usize = 1024;

#[message]
#[derive(Clone, Copy)]
pub enum Estimator {
    Idw { neighbours: usize, power: f64 },
    Linear,
    Kriging { neighbours: usize, variogram: Variogram },
}

impl Estimator {
    pub fn neighbours(self) -> Option<usize> {
        match self {
            Self::Idw { neighbours, .. } | Self::Kriging { neighbours, .. } => Some(neighbours),
            Self::Linear => None,
        }
    }
}

/// Turns squared distances into weights. A point at no distance outweighs all others.
#[inline]
pub fn weigh(squares: &mut [f64], power: f64) {
    const LEAST: f64 = 1e-24;
    match power {
        2.0 => squares.iter_mut().for_each(|square| *square = (*square + LEAST).recip()),
        _ => squares.iter_mut().for_each(|square| *square = (*square + LEAST).powf(-0.5 * power)),
    }
}

#[message]
pub struct Surface {
    grid: GroundGrid,
    samples: Samples,
    estimator: Estimator,
    extrapolates: bool,
    /// Each worker makes these once.
    #[serde(skip)]
    triangles: RefCell<Option<Triangles>>,
    #[serde(skip)]
    system: RefCell<System>,
}

impl Kernel for Surface {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        let (area, Samples { all, plane, .. }) = (Area::from(block.window), &self.samples);
        let (lattice, mut triangles) = (self.grid.lattice(area)?, self.triangles.borrow_mut());
        let Some(neighbours) = self.estimator.neighbours() else {
            let triangles = triangles.get_or_insert_with(|| {
                Triangles::new(all.iter().map(|own| Corner(plane.project(own.position), own.value)))
            });
            lattice.for_each(area, |position| block.outputs[0].push(triangles.at(plane.project(position))));
            return Ok(());
        };
        block.outputs.iter_mut().for_each(|band| band.resize(area.cells(), f64::NAN));
        Estimating { surface: self, lattice: &lattice, block: area, outputs: &mut block.outputs, neighbours }.descend(
            area,
            &[],
            all,
        );
        if !self.extrapolates {
            let (hull, mut cell) = (triangles.get_or_insert_with(|| triangles::hull(&self.samples)), 0);
            lattice.for_each(area, |position| {
                let zero_or_nan = hull.at(plane.project(position));
                block.outputs.iter_mut().for_each(|band| band[cell] += zero_or_nan);
                cell += 1;
            });
        }
        Ok(())
    }
}

impl Surface {
    pub fn new(grid: GroundGrid, samples: Samples, estimator: Estimator, extrapolates: bool) -> Self {
        Self { grid, samples, estimator, extrapolates, triangles: RefCell::default(), system: RefCell::default() }
    }
}

struct Estimating<'a> {
    surface: &'a Surface,
    lattice: &'a Lattice,
    block: Area,
    outputs: &'a mut [Vec<f64>],
    neighbours: usize,
}

impl Estimating<'_> {
    /// `sure` are among the nearest of every cell of the area, and `possible` of some.
    fn descend(&mut self, area: Area, sure: &[Sample], possible: &[Sample]) {
        let Some(ball) = self.lattice.ball(area) else { return };
        let (mut sure, mut open, wanted) = (sure.to_vec(), Vec::new(), self.neighbours - sure.len());
        if possible.len() <= wanted {
            sure.extend(possible);
        } else if wanted > 0 {
            let mut squares = Vec::from_iter(possible.iter().map(|own| squared(own.position, ball.centre)));
            let (nearer, first_out, _) = squares.select_nth_unstable_by(wanted, f64::total_cmp);
            let (last_in, first_out) = (nearer.iter().copied().fold(0.0, f64::max).sqrt(), first_out.sqrt());
            let [inner, outer] =
                [(first_out - 2.0 * ball.radius).max(0.0), (last_in + 2.0 * ball.radius) * (1.0 + 1e-12)]
                    .map(|metres| metres * metres * (1.0 - 1e-13));
            for sample in possible {
                match squared(sample.position, ball.centre) {
                    square if square < inner => sure.push(*sample),
                    square if square <= outer => open.push(*sample),
                    _ => {}
                }
            }
        }
        if area.cells() > if open.is_empty() { MOST_CELLS } else { FEW_CELLS } {
            return area.parts(area.width > 4, area.height > 4).for_each(|part| self.descend(part, &sure, &open));
        }
        let positions = self.lattice.positions(area);
        let places = Vec::from_iter(
            area.rows()
                .flat_map(|row| self.block.index(area.column, row)..self.block.index(area.column, row) + area.width),
        );
        match self.surface.estimator {
            Estimator::Idw { power, .. } => self.weigh(&positions, &places, &sure, &open, power),
            Estimator::Kriging { variogram, .. } => self.krige(&positions, &places, &sure, &open, &variogram),
            Estimator::Linear => {}
        }
    }

    fn weigh(&mut self, positions: &[Position], places: &[usize], sure: &[Sample], open: &[Sample], power: f64) {
        let (mut weights, wanted) = (vec![0.0; positions.len()], self.neighbours - sure.len());
        let (mut sums, mut totals) = (weights.clone(), weights.clone());
        for sample in sure {
            weights.iter_mut().zip(positions).for_each(|(weight, at)| *weight = squared(sample.position, *at));
            weigh(&mut weights, power);
            sums.iter_mut()
                .zip(&mut totals)
                .zip(&weights)
                .for_each(|((sum, total), weight)| (*sum, *total) = (*sum + weight * sample.value, *total + weight));
        }
        let (mut chosen, mut values) = (Vec::new(), Vec::new());
        for (cell, position) in positions.iter().enumerate() {
            choose(open, *position, wanted, &mut chosen);
            weights.clear();
            values.clear();
            weights.extend(chosen.iter().map(|(square, _)| square));
            values.extend(chosen.iter().map(|(_, point)| open[*point].value));
            weigh(&mut weights, power);
            let sum =
                sums[cell] + fold_pairs(&weights, &values, 0.0, |sum, weight, value| sum + weight * value).sum::<f64>();
            // One neighbour's value is handed on as it is.
            let only = sure
                .first()
                .map(|own| own.value)
                .or(values.first().copied())
                .filter(|_| self.neighbours == 1 && !position[0].is_nan());
            self.outputs[0][places[cell]] = only.unwrap_or(sum / (totals[cell] + weights.iter().sum::<f64>()));
        }
    }

    fn krige(
        &mut self,
        positions: &[Position],
        places: &[usize],
        sure: &[Sample],
        open: &[Sample],
        variogram: &Variogram,
    ) {
        let (mut system, mut chosen, mut last) = (self.surface.system.borrow_mut(), Vec::new(), None::<Vec<usize>>);
        for (position, place) in positions.iter().zip(places).filter(|(position, _)| !position[0].is_nan()) {
            choose(open, *position, self.neighbours - sure.len(), &mut chosen);
            if last.as_ref().is_none_or(|last| !last.iter().eq(chosen.iter().map(|(_, point)| point))) {
                let points = last.insert(chosen.iter().map(|(_, point)| *point).collect());
                system.set(variogram, sure.iter().copied().chain(points.iter().map(|point| open[*point])));
            }
            match &mut self.outputs {
                [estimates, variances] => [estimates[*place], variances[*place]] = system.at(variogram, *position),
                only => only[0][*place] = system.estimate(variogram, *position),
            }
        }
    }
}

/// So many of the nearest, each with its squared distance, in the samples' order.
#[inline]
fn choose(samples: &[Sample], position: Position, wanted: usize, chosen: &mut Vec<(f64, usize)>) {
    chosen.clear();
    chosen.extend(samples.iter().map(|own| squared(own.position, position)).zip(0..));
    if chosen.len() > 2 * wanted + 8 {
        chosen.select_nth_unstable_by(wanted, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        chosen.truncate(wanted);
        chosen.sort_unstable_by_key(|(_, point)| *point);
    }
    while chosen.len() > wanted {
        let furthest = (1..chosen.len()).fold(0, |most, own| if chosen[own].0 >= chosen[most].0 { own } else { most });
        chosen.remove(furthest);
    }
}
