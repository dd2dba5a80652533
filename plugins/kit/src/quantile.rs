//! Quantiles between the two nearest ranks, which is NumPy's default and Hyndman and Fan's (1996) type 7.
//!
//! For weighted values, and for more than fit in memory, there is [`ranks`](crate::ranks).

/// Where a quantile lies among `count` sorted values, from 0. `fraction` runs from 0 to 1.
pub fn rank(fraction: f64, count: u64) -> f64 {
    fraction * (count - 1) as f64
}

/// `sorted` gives the value at a rank.
pub fn at_rank(rank: f64, mut sorted: impl FnMut(u64) -> f64) -> f64 {
    let below = sorted(rank as u64);
    if rank.fract() == 0.0 { below } else { below + (sorted(rank as u64 + 1) - below) * rank.fract() }
}

/// It reorders the values. None if there are none.
#[inline]
pub fn quantile(values: &mut [f64], fraction: f64) -> Option<f64> {
    let rank = rank(fraction, Some(values.len() as u64).filter(|count| *count > 0)?);
    let (_, below, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    Some(at_rank(
        rank,
        |at| if at == rank as u64 { *below } else { above.iter().copied().fold(f64::INFINITY, f64::min) },
    ))
}

/// Of so many values, which `at` gives from the lowest up.
#[inline]
pub fn quantile_of_sorted(count: usize, fraction: f64, at: impl Fn(usize) -> f64) -> Option<f64> {
    (count > 0).then(|| at_rank(rank(fraction, count as u64), |rank| at(rank as usize)))
}

pub fn median(values: &mut [f64]) -> Option<f64> {
    quantile(values, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_lies_between_the_nearest_ranks() {
        let at = |fraction| quantile(&mut [4.0, 1.0, 3.0, 2.0], fraction);
        assert_eq!([0.0, 0.25, 0.5, 1.0].map(at), [1.0, 1.75, 2.5, 4.0].map(Some));
        assert_eq!(median(&mut []), None);
    }
}
