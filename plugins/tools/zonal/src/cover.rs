//! How much of each cell an outline takes.
//!
//! Every edge adds to each cell that it passes the signed area on its right, and the rest of its height to the next cell.
//! A running sum along the row then gives the exact share of each cell, at one addition for those that no edge meets.

use crate::Rule;
use crate::zone::{Outline, Place};

/// What rounding can leave in a cell that is wholly outside.
const DUST: f64 = 1e-11;

/// Fills `shares` with one for each cell of `span`, which holds the outline. Rows are one longer than it is wide.
pub fn measure(outline: &Outline, [first, end]: [[u32; 2]; 2], rule: Rule, shares: &mut Vec<f64>) {
    let [width, height] = [0, 1].map(|axis| (end[axis] - first[axis]) as usize);
    shares.clear();
    shares.resize((width + 1) * height, 0.0);
    for ring in &outline.rings {
        for ends in ring.iter().zip(ring.iter().cycle().skip(1)) {
            let [from, to] = [ends.0, ends.1].map(|place| [0, 1].map(|axis| place[axis] - f64::from(first[axis])));
            match from[1].total_cmp(&to[1]) {
                std::cmp::Ordering::Less => add_edge([from, to], -1.0, rule, shares, width),
                std::cmp::Ordering::Greater => add_edge([to, from], 1.0, rule, shares, width),
                std::cmp::Ordering::Equal => {}
            }
        }
    }
    // A speck has no dust round it.
    let dust = if width * height == 1 { 0.0 } else { DUST };
    let full = if rule == Rule::AllTouched { dust } else { 1.0 - DUST };
    for row in shares.chunks_exact_mut(width + 1) {
        let (mut sum, mut rest) = (0.0, &mut row[..width]);
        // The share changes only where an edge has left something.
        while let Some(step) = rest.first() {
            sum += *step;
            let share = match sum {
                _ if sum > full => 1.0,
                _ if sum > dust => sum,
                _ => 0.0,
            };
            let length = 1 + untouched(&rest[1..]);
            let run;
            (run, rest) = rest.split_at_mut(length);
            run.fill(share);
        }
        row[width] = 0.0;
    }
    for [column, row] in &outline.cells {
        shares[(row - first[1]) as usize * (width + 1) + (column - first[0]) as usize] = 1.0;
    }
}

/// How many of the first cells hold 0.
fn untouched(cells: &[f64]) -> usize {
    let is_blank = |four: &&[f64; 4]| four.iter().fold(0, |bits, cell| bits | cell.to_bits()) == 0;
    let fours = 4 * cells.as_chunks().0.iter().take_while(is_blank).count();
    fours + cells[fours..].iter().take_while(|cell| **cell == 0.0).count()
}

fn add_edge([top, bottom]: [Place; 2], sign: f64, rule: Rule, shares: &mut [f64], width: usize) {
    let x_at =
        |y: f64| (top[0] + (bottom[0] - top[0]) * ((y - top[1]) / (bottom[1] - top[1]))).clamp(0.0, width as f64);
    for number in top[1] as usize..bottom[1].ceil() as usize {
        let (row, y) = (&mut shares[number * (width + 1)..][..width + 1], number as f64);
        if rule == Rule::Center {
            // A centre on a border belongs to the shape on its left or below, as in GDAL, and so to one of two neighbours.
            if top[1] <= y + 0.5 && y + 0.5 < bottom[1] {
                row[(x_at(y + 0.5) + 0.5) as usize] += sign;
            }
            continue;
        }
        let (enters, leaves) = (top[1].max(y), bottom[1].min(y + 1.0));
        let (a, b, height) = (x_at(enters), x_at(leaves), sign * (leaves - enters));
        let (left, right) = if a < b { (a, b) } else { (b, a) };
        let first = (left as usize).min(width - 1);
        for column in first..(right.ceil() as usize).max(first + 1) {
            let (from, to) = (left.max(column as f64), right.min(column as f64 + 1.0));
            let (part, past) = (
                if right > left { height * (to - from) / (right - left) } else { height },
                from.midpoint(to) - column as f64,
            );
            row[column] += part * (1.0 - past);
            row[column + 1] += part * past;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// By column and row, from every block.
    fn shares(outline: &Outline, rule: Rule) -> HashMap<(usize, usize), f64> {
        let (mut all, mut shares) = (HashMap::new(), Vec::new());
        for part in outline.by_block().values() {
            let span @ [first, end] = part.span().unwrap();
            measure(part, span, rule, &mut shares);
            let stride = (end[0] - first[0] + 1) as usize;
            for (index, share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
                assert!(
                    all.insert((first[0] as usize + index % stride, first[1] as usize + index / stride), *share)
                        .is_none()
                );
            }
        }
        all
    }

    fn holds(ring: &[Place], x: f64, y: f64) -> bool {
        let crosses = |(a, b): &(&Place, &Place)| {
            (a[1] > y) != (b[1] > y) && x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])
        };
        ring.iter().zip(ring.iter().cycle().skip(1)).filter(crosses).count() % 2 == 1
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        /// Stars with a hole, round the corner where four blocks meet.
        #[test]
        fn shares_add_up_to_the_area(radii in prop::collection::vec(0.05..1.0, 4..24), size in 0.01..30.0, centre in [490.0..530.0, 490.0..530.0]) {
            let turn = std::f64::consts::TAU / radii.len() as f64;
            let star = |scale: f64| -> Vec<Place> {
                (0..).zip(&radii).map(|(step, radius): (i32, &f64)| [centre[0] + scale * radius * (turn * f64::from(step)).cos(), centre[1] + scale * radius * (turn * f64::from(step)).sin()]).collect()
            };
            let (shell, hole) = (star(size), star(size / 2.0).into_iter().rev().collect::<Vec<_>>());
            let triangles: f64 = radii.iter().zip(radii.iter().cycle().skip(1)).map(|(a, b)| a * b * turn.sin() / 2.0).sum();
            let outline = Outline { rings: vec![shell.clone(), hole.clone()], cells: Vec::new() };

            let (exact, centres) = (shares(&outline, Rule::Coverage), shares(&outline, Rule::Center));
            prop_assert!((exact.values().sum::<f64>() - triangles * size * size * 0.75).abs() < 1e-9);
            prop_assert!(shares(&outline, Rule::AllTouched) == exact.keys().map(|cell| (*cell, 1.0)).collect());
            let is_inside = |(column, row): &&(usize, usize)| [&shell, &hole].map(|ring| holds(ring, *column as f64 + 0.5, *row as f64 + 0.5)) == [true, false];
            prop_assert!(centres == exact.keys().filter(is_inside).map(|cell| (*cell, 1.0)).collect());
        }
    }
}
