//! Sums under one stencil, as a product of Fourier transforms.

use geowarrant_kit::space::Area;
use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use super::stencil::{Frame, Stencil};

/// So many columns are gathered at once, to use whole cache lines.
const COLUMNS: usize = 8;

/// The next whose only factors are 2 and 3, and that is a multiple of `COLUMNS`.
fn quick_length(least: usize) -> usize {
    [1, 3, 9, 27]
        .map(|odd| odd * least.div_ceil(odd).next_power_of_two().max(COLUMNS))
        .into_iter()
        .min()
        .unwrap_or(least)
}

/// The block's upper half goes in as the real part and its lower half as the imaginary, since the stencil is real.
pub fn sums(frame: &Frame, plane: &[f64], stencil: &Stencil) -> Vec<f64> {
    let ([across, down], inner) = (frame.reach.map(|cells| cells as usize), frame.inner);
    let half = inner.height.div_ceil(2);
    let upper = Area { height: half, ..inner }.grown([across, down]);
    let (width, height, mut planner) = (quick_length(upper.width), quick_length(upper.height), FftPlanner::new());
    let ([forward, inverse], [downward, upward]) = (
        [planner.plan_fft_forward(width), planner.plan_fft_inverse(width)],
        [planner.plan_fft_forward(height), planner.plan_fft_inverse(height)],
    );
    let mut cells = vec![Complex64::ZERO; width * upper.height];
    for (row, line) in upper.rows().zip(cells.chunks_mut(width)) {
        let source = |row: i64| {
            if frame.area.rows().contains(&row) {
                &plane[frame.area.index(upper.column, row)..][..upper.width]
            } else {
                &[]
            }
        };
        line.iter_mut().zip(source(row)).for_each(|(cell, value)| cell.re = *value);
        line.iter_mut().zip(source(row + half as i64)).for_each(|(cell, value)| cell.im = *value);
    }
    let norm = cells.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
    let (mut kernel, scale) = (vec![Complex64::ZERO; width * stencil.0.len()], 1.0 / (width * height) as f64);
    for ((_, columns), line) in stencil.0.iter().zip(kernel.chunks_mut(width)) {
        columns.clone().for_each(|column| line[(-column).rem_euclid(width as i64) as usize].re = scale);
    }
    forward.process(&mut cells);
    forward.process(&mut kernel);
    let (mut own, mut weights) = (vec![Complex64::ZERO; COLUMNS * height], vec![Complex64::ZERO; COLUMNS * height]);
    for first in (0..width).step_by(COLUMNS) {
        let gather = |columns: &mut [Complex64], lines: &[Complex64], place: &dyn Fn(usize) -> usize| {
            columns.fill(Complex64::ZERO);
            for (row, line) in lines.chunks_exact(width).enumerate() {
                let place = place(row);
                line[first..first + COLUMNS]
                    .iter()
                    .enumerate()
                    .for_each(|(column, cell)| columns[column * height + place] = *cell);
            }
            downward.process(columns);
        };
        gather(&mut own, &cells, &|row| row);
        gather(&mut weights, &kernel, &|row| (-stencil.0[row].0).rem_euclid(height as i64) as usize);
        own.iter_mut().zip(&weights).for_each(|(cell, weight)| *cell *= weight);
        upward.process(&mut own);
        for (row, line) in cells.chunks_exact_mut(width).enumerate().skip(down).take(half) {
            line[first..first + COLUMNS]
                .iter_mut()
                .enumerate()
                .for_each(|(column, cell)| *cell = own[column * height + row]);
        }
    }
    let kept = &mut cells[down * width..(down + half) * width];
    inverse.process(kept);
    // Rounding off the transform's noise leaves an empty window exactly 0, and a sum of whole numbers whole.
    let unit = ((norm * (stencil.cells() as f64).sqrt() * 16.0 * f64::EPSILON).log2().ceil()).max(-500.0).exp2();
    let (mut sums, scale) = (Vec::with_capacity(2 * half * inner.width), unit.recip());
    for is_lower in [false, true] {
        for line in kept.chunks_exact(width) {
            let part = |cell: &Complex64| ((if is_lower { cell.im } else { cell.re }) * scale).round_ties_even() * unit;
            sums.extend(line[across..across + inner.width].iter().map(part));
        }
    }
    sums.truncate(inner.cells());
    sums
}
