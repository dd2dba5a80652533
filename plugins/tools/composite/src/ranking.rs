//! A quantile of each cell over a few steps, by a sorting network. It has no branches, so many cells are sorted at once.

use geowarrant_kit::quantile::quantile_of_sorted;

/// With more steps, selecting for each cell alone is faster.
pub const MOST_STEPS: usize = 128;
const LANES: usize = 32;

/// The pairs to put in order, by Batcher's odd-even merge sort (1968).
fn network(count: usize) -> Vec<[usize; 2]> {
    let mut pairs = Vec::new();
    for run in (0..count.next_power_of_two().ilog2()).map(|power| 1 << power) {
        for gap in std::iter::successors(Some(run), |gap| Some(gap / 2).filter(|gap| *gap > 0)) {
            let firsts = (gap % run..count).step_by(2 * gap).flat_map(|start| start..start + gap);
            let merged = firsts.filter(|first| first + gap < count && first / (2 * run) == (first + gap) / (2 * run));
            pairs.extend(merged.map(|first| [first, first + gap]));
        }
    }
    pairs
}

/// Gives each cell's count of values, and their quantile. NaN is no value.
pub fn quantiles(planes: &[&[f64]], cells: usize, fraction: f64, mut each: impl FnMut(usize, Option<f64>)) {
    let (pairs, mut ranks) = (network(planes.len()), vec![[0.0; LANES]; planes.len()]);
    for start in (0..cells).step_by(LANES) {
        let (width, mut counts) = (LANES.min(cells - start), [0usize; LANES]);
        for (rank, plane) in ranks.iter_mut().zip(planes) {
            for ((own, value), count) in rank.iter_mut().zip(&plane[start..][..width]).zip(&mut counts) {
                *own = if *value < f64::INFINITY { *value } else { f64::INFINITY };
                *count += usize::from(!value.is_nan());
            }
        }
        for [first, second] in &pairs {
            let (before, after) = ranks.split_at_mut(*second);
            for (low, high) in before[*first].iter_mut().zip(&mut after[0]) {
                (*low, *high) = (if *high < *low { *high } else { *low }, if *high < *low { *low } else { *high });
            }
        }
        for (lane, count) in counts.into_iter().enumerate().take(width) {
            each(count, quantile_of_sorted(count, fraction, |rank| ranks[rank][lane]));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_count_of_steps_is_sorted() {
        for count in 1..=super::MOST_STEPS {
            // Each cell has the numbers from 0 in another order, and one step without a value.
            let shuffled = |cell: usize| {
                let mut values = Vec::from_iter((0..count - 1).map(|n| n as f64).chain([f64::NAN]));
                (0..count).for_each(|at| values.swap(at, (at * at * 7 + cell * (at + 13)) % count));
                values
            };
            let cells = Vec::from_iter((0..40).map(shuffled));
            let planes = Vec::from_iter((0..count).map(|step| Vec::from_iter(cells.iter().map(|cell| cell[step]))));
            for fraction in [0.0, 0.25, 0.5, 1.0] {
                let (mut found, expected) = (Vec::new(), (count > 1).then_some(fraction * (count as f64 - 2.0)));
                let planes = Vec::from_iter(planes.iter().map(Vec::as_slice));
                super::quantiles(&planes, 40, fraction, |count, value| found.push((count, value)));
                assert_eq!(found, [(count - 1, expected); 40]);
            }
        }
    }
}
