//! Breaks that the data decides, from every cell.

use geowarrant_kit::prelude::*;
use geowarrant_kit::ranks::{Bin, Binning, Bins, Quantiles};

use crate::Method;

/// So that every value of a 16-bit band has its own.
const HISTOGRAM_BINS: u32 = 1 << 16;

#[message]
struct Counting(Binning);

impl Kernel for Counting {
    type Task = ();
    type Summary = Bins;

    fn work(&self, block: &mut Block, (): ()) -> Result<Bins> {
        Ok(self.0.tally(block.inputs[0].iter().filter(|value| !value.is_nan()).map(|value| (*value, 1.0))))
    }
}

fn histogram(channel: &Channel, binning: Binning) -> Result<Bins> {
    let mut all = Bins::default();
    channel.blocks().fold(&Counting(binning), |bins| {
        all.merge(bins);
        Ok(())
    })?;
    Ok(all)
}

/// There may be fewer than are needed for `classes`, where many values are equal.
pub fn find(channel: &Channel, method: Method, classes: usize) -> Result<Vec<f64>> {
    call::begin_step("Finding the range", 0.15);
    let extremes = channel.extremes()?;
    let empty = || {
        err!("no_data", "{} has no cell with data, so no breaks can be found. Check its nodata value.", channel.name())
    };
    let ((low, high), count) = (extremes.range().ok_or_else(empty)?, extremes.count as f64);
    let fractions: Vec<f64> = (1..classes).map(|class| class as f64 / classes as f64).collect();
    call::begin_step("Finding the breaks", 0.5);
    let mut breaks = match method {
        Method::EqualInterval => (1..classes).map(|class| low + (high - low) * class as f64 / classes as f64).collect(),
        Method::Quantile => {
            let mut quantiles = Quantiles::new(&fractions, count, Some(1.0), (low, high));
            while let Some(binning) = quantiles.binning() {
                quantiles.narrow(&histogram(channel, binning)?);
            }
            quantiles.values()
        }
        _ => {
            let (Bins(bins), is_single) =
                (histogram(channel, Binning::Within(vec![(low, high)], HISTOGRAM_BINS))?, channel.is_single()?);
            let between = |start: usize| {
                let (below, above) = (bins[start - 1].high, bins[start].low);
                let middle = below.midpoint(above);
                // Between neighbouring floats there is no other.
                if middle > below && !(is_single && middle as f32 == below as f32) { middle } else { above }
            };
            least_variance(&bins, classes.min(bins.len())).into_iter().map(between).collect()
        }
    };
    // Where the lowest value fills a class and more, as zeros do, it gets one to itself.
    if low < high && breaks.first().is_some_and(|first| *first <= low) {
        let Bins(others) = histogram(channel, Binning::Within(vec![(low.next_up(), high)], 1))?;
        breaks.iter_mut().for_each(|limit| *limit = others.first().map_or(*limit, |next| limit.max(next.low)));
    }
    breaks.retain(|limit| *limit > low);
    breaks.dedup();
    Ok(breaks)
}

/// The bins at which all classes but the first begin, such that the variance within classes is least (Fisher 1958).
/// That is what Jenks's (1967) method seeks, and Otsu's (1979) too.
fn least_variance(bins: &[Bin], classes: usize) -> Vec<usize> {
    let (middle, total) = (|bin: &Bin| bin.low.midpoint(bin.high), bins.iter().map(|bin| bin.weight).sum::<f64>());
    let mean = bins.iter().map(|bin| middle(bin) * (bin.weight / total)).sum::<f64>();
    let mut sums = vec![(0.0, 0.0)];
    for bin in bins {
        let (weight, sum) = sums[sums.len() - 1];
        sums.push((weight + bin.weight, sum + bin.weight * (middle(bin) - mean)));
    }
    // What a class of these bins takes off the total sum of squares.
    let gain = |from: usize, to: usize| (sums[to].1 - sums[from].1).powi(2) / (sums[to].0 - sums[from].0);
    let (mut best, mut starts): (Vec<f64>, Vec<Vec<u32>>) =
        ((0..=bins.len()).map(|end| gain(0, end)).collect(), Vec::new());
    for earlier in 1..classes {
        let (mut gains, mut start_of) = (vec![f64::NAN; bins.len() + 1], vec![0; bins.len() + 1]);
        // The last class begins no earlier when it ends later, so each half of the ends needs only its half of the starts.
        let mut pending = vec![(earlier + 1, bins.len(), earlier, bins.len() - 1)];
        while let Some((first_end, last_end, first_start, last_start)) = pending.pop() {
            let end = first_end.midpoint(last_end);
            let options = (first_start..=last_start.min(end - 1)).map(|start| (best[start] + gain(start, end), start));
            let (most, start) = options
                .fold((f64::NEG_INFINITY, first_start), |kept, other| if other.0 > kept.0 { other } else { kept });
            (gains[end], start_of[end]) = (most, start as u32);
            pending.extend((first_end < end).then_some((first_end, end - 1, first_start, start)));
            pending.extend((end < last_end).then_some((end + 1, last_end, start, last_start)));
        }
        best = gains;
        starts.push(start_of);
    }
    let step_back = |end: &mut usize, start_of: &Vec<u32>| {
        *end = start_of[*end] as usize;
        Some(*end)
    };
    let mut found: Vec<usize> = starts.iter().rev().scan(bins.len(), step_back).collect();
    found.reverse();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_other_breaks_leave_less_variance() {
        for seed in 1..30u32 {
            let cells = (0..14)
                .map(|step: u32| (f64::from((step * step * seed + step * 7) % 101), f64::from(1 + (step + seed) % 4)));
            let Bins(bins) = Binning::Exact.tally(cells);
            let squares = |class: &[Bin]| {
                let mean = class.iter().map(|bin| bin.low * bin.weight).sum::<f64>()
                    / class.iter().map(|bin| bin.weight).sum::<f64>();
                class.iter().map(|bin| bin.weight * (bin.low - mean).powi(2)).sum::<f64>()
            };
            let within = |a: usize, b: usize| squares(&bins[..a]) + squares(&bins[a..b]) + squares(&bins[b..]);
            let least = (2..bins.len()).flat_map(|b| (1..b).map(move |a| within(a, b))).fold(f64::MAX, f64::min);
            let found = least_variance(&bins, 3);
            assert!((within(found[0], found[1]) - least).abs() < 1e-6, "{seed}");
        }
    }
}
