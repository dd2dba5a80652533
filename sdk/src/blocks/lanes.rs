//! Loops over cells in the forms that the compiler turns into SIMD.

/// So many running values go side by side, since each step waits for the one before it.
const LANES: usize = 8;

/// Folds the values into several running values, which the caller then joins.
#[inline]
pub fn fold<T: Copy, A: Copy>(values: &[T], start: A, step: impl Fn(A, T) -> A) -> impl Iterator<Item = A> {
    fold_pairs(values, values, start, move |lane, value, _| step(lane, value))
}

/// [`fold`] over two slices.
///
/// # Panics
/// If their lengths differ.
#[inline]
pub fn fold_pairs<T: Copy, A: Copy>(
    firsts: &[T],
    seconds: &[T],
    start: A,
    step: impl Fn(A, T, T) -> A,
) -> impl Iterator<Item = A> {
    assert_eq!(firsts.len(), seconds.len());
    let ((firsts, last_firsts), (seconds, last_seconds)) = (firsts.as_chunks::<LANES>(), seconds.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (firsts, seconds) in firsts.iter().zip(seconds) {
        lanes = std::array::from_fn(|lane| step(lanes[lane], firsts[lane], seconds[lane]));
    }
    for ((lane, first), second) in lanes.iter_mut().zip(last_firsts).zip(last_seconds) {
        *lane = step(*lane, *first, *second);
    }
    lanes.into_iter()
}

/// Faster than `Iterator::any` for what is seldom there, because it does not stop early.
#[inline]
pub fn any<T: Copy>(values: &[T], is_it: impl Fn(T) -> bool) -> bool {
    values.iter().fold(false, |found, value| found | is_it(*value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_taken_once_whatever_the_length() {
        for count in 0..30 {
            let values = Vec::from_iter(1..=count);
            assert_eq!(fold(&values, 0, |sum, value| sum + value).sum::<i32>(), count * (count + 1) / 2);
            let squares: i32 = fold_pairs(&values, &values, 0, |sum, a, b| sum + a * b).sum();
            assert_eq!(squares, count * (count + 1) * (2 * count + 1) / 6);
        }
    }
}
