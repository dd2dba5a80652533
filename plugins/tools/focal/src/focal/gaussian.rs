//! A Gaussian blur in two passes: down the ground's own vertical, which on a sheared grid slants, and then along the row.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid};

use super::stencil::{Frame, Metric};

/// Where its tails are cut, as in SciPy.
const DEVIATIONS: f64 = 4.0;
/// So many sums stay in registers.
const RUN: usize = 16;

/// How far it reads, in metres. The two passes cover a square, which on a sheared grid needs a wider margin than its circle.
pub fn furthest(grid: &GroundGrid, deviation: f64) -> Result<f64> {
    let mut is_sheared = false;
    for [column, row] in grid.whole().probes() {
        let metric = Metric::at(&grid.lattice(Area { column, row, width: 1, height: 1 })?, column, row);
        is_sheared |= (metric.shear * metric.across / metric.down).abs() > 0.01;
    }
    Ok(DEVIATIONS * deviation * if is_sheared { 1.5 } else { 1.0 })
}

/// Steps and their weights, which add up to 1.
fn taps(deviation: f64, steps: std::ops::Range<i64>) -> Vec<(i64, f64)> {
    let reach = ((DEVIATIONS * deviation + 0.5) as i64).min(steps.end);
    let weight = |step: i64| (step, (-0.5 * (step as f64 / deviation).powi(2)).exp());
    let taps = Vec::from_iter((steps.start.max(-reach)..steps.end.min(reach + 1)).map(weight));
    let total: f64 = taps.iter().map(|(_, weight)| weight).sum();
    taps.into_iter().map(|(step, weight)| (step, weight / total)).collect()
}

/// Each sum is of the cells at these steps from its own, times their weights.
fn add_up(sums: &mut [f64], cells: &[f64], first: usize, taps: &[(i64, f64)]) {
    let (runs, rest) = sums.as_chunks_mut::<RUN>();
    let after = first + runs.len() * RUN;
    runs.iter_mut().zip((first..).step_by(RUN)).for_each(|(run, first)| *run = weighed(cells, first, taps));
    rest.iter_mut().zip(after..).for_each(|(sum, first)| [*sum] = weighed(cells, first, taps));
}

#[inline]
fn weighed<const N: usize>(cells: &[f64], first: usize, taps: &[(i64, f64)]) -> [f64; N] {
    let mut sums = [0.0; N];
    for (step, weight) in taps {
        let own = &cells[first.wrapping_add_signed(*step as isize)..][..N];
        (0..N).for_each(|cell| sums[cell] += own[cell] * weight);
    }
    sums
}

/// `plane` has the frame's cells, and no NaN. Gives the block's.
pub fn blur(frame: &Frame, plane: &[f64], metres: f64) -> Vec<f64> {
    let (mut blurred, mut line, stride) = (vec![0.0; frame.inner.cells()], Vec::new(), frame.area.width as i64);
    for patch in &frame.patches {
        let [column, row] = patch.probes()[4];
        let Metric { across, down, shear } = Metric::at(&frame.lattice, column, row);
        if across.is_nan() {
            continue;
        }
        let along = taps(metres / across, frame.sideways());
        let margin = along.iter().map(|(step, _)| step.abs()).max().unwrap_or(0);
        let (room, mut downward) = ((frame.reach[0] - margin) as f64, Vec::new());
        for (step, weight) in taps(metres / down, -frame.reach[1]..frame.reach[1] + 1) {
            let aside = (-shear * step as f64).clamp(-room, room);
            let shares = [(aside.floor(), 1.0 - (aside - aside.floor())), (aside.ceil(), aside - aside.floor())];
            let shares = if (aside - aside.round()).abs() < 1e-3 { &[(aside.round(), 1.0)][..] } else { &shares };
            downward.extend(shares.iter().map(|(aside, share)| (step * stride + *aside as i64, weight * share)));
        }
        for (first, own) in frame.rows_of(*patch) {
            line.resize(patch.width + 2 * margin as usize, 0.0);
            add_up(&mut line, plane, first - margin as usize, &downward);
            add_up(&mut blurred[own], &line, margin as usize, &along);
        }
    }
    blurred
}
