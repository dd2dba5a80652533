//! Telling the kind from a sample of the values, where the file does not say.

use super::{Kind, Quantity};
use crate::raster::Sample;
use crate::report::percent;

const MAX_CLASSES: usize = 1024;
/// Up to this many classes need not form patches.
const MAX_SCATTERED_CLASSES: usize = 32;

/// Saves reading a full sample from most rasters.
pub fn is_plainly_continuous(glance: &Sample) -> bool {
    let cannot_be_angles = glance.range().is_some_and(|(low, high)| low < -180.0 || high > 360.0);
    cannot_be_angles && glance.levels(256).is_none()
}

/// Values alone cannot show an amount. Nobody scales class codes.
pub fn from_sample(sample: &Sample, is_scaled: bool) -> Quantity {
    let Some((low, high)) = sample.range() else {
        return Quantity::guessed(Kind::Measure, "the sample has no valid cell to say otherwise");
    };
    if is_mask(sample) && !is_scaled && (low == 0.0 || sample.has_hidden_cells()) {
        return Quantity::guessed(Kind::Mask, "it holds only the codes 0 and 1");
    }
    let levels = sample.levels(MAX_CLASSES);
    if let Some(classes) = levels.as_deref().filter(|_| !is_scaled).and_then(|levels| classes(sample, levels)) {
        return classes;
    }
    // Flat ground is -1 in many aspect grids.
    if (-1.0..15.0).contains(&low) && (345.0..=360.0).contains(&high) && wraps_round(sample) {
        return Quantity::guessed(Kind::Angle, "neighbouring values wrap from 360 to 0").with_role("direction");
    }
    let because = match levels {
        Some(levels) => format!("its {} sampled value(s) follow on from their neighbours", levels.len()),
        None => format!("the sample holds over {MAX_CLASSES} different values"),
    };
    Quantity::guessed(Kind::Measure, because)
}

/// How a sample's values meet their neighbours.
struct Borders {
    pairs: f64,
    /// The share of borders that skip a good part of the values between. Each value counts alike,
    /// since two large classes with neighbouring codes would otherwise hide the rest.
    jumping: f64,
    /// The mean step at a border over that between cells picked at random. Below 1, close values lie together.
    disorder: f64,
}

impl Borders {
    fn of(sample: &Sample, levels: &[(f64, u64)]) -> Self {
        let count = levels.len();
        let rank = |value: f64| levels.partition_point(|level| level.0 < value);
        let (mut pairs, mut borders, mut steps) = (0.0, 0.0, 0.0);
        // For each value: its borders, and those of them that jump.
        let mut by_value = vec![(0.0, 0.0); count];
        for (a, b) in sample.neighbours().inspect(|_| pairs += 1.0).filter(|(a, b)| a != b) {
            let (a, b) = (rank(a), rank(b));
            borders += 1.0;
            steps += a.abs_diff(b) as f64;
            for side in [a, b] {
                by_value[side].0 += 1.0;
                by_value[side].1 += f64::from(u8::from(a.abs_diff(b) > (count / 5).max(1)));
            }
        }
        let random_pairs =
            || (0..count).flat_map(|b| (0..b).map(move |a| ((b - a) as f64, (levels[a].1 * levels[b].1) as f64)));
        let random_step = random_pairs().map(|(step, ways)| step * ways).sum::<f64>()
            / random_pairs().map(|(_, ways)| ways).sum::<f64>();
        let jumping: f64 = by_value.iter().filter(|(all, _)| *all > 0.0).map(|(all, jumps)| jumps / all).sum();
        Self { pairs, jumping: jumping / count as f64, disorder: steps / borders / random_step }
    }
}

/// A surface passes through the values in between, however few it has. Classes jump.
fn classes(sample: &Sample, levels: &[(f64, u64)]) -> Option<Quantity> {
    let count = levels.len();
    let (low, high) = (levels.first()?.0, levels.last()?.0);
    let whole = levels.iter().all(|(value, _)| value.fract() == 0.0);
    let consecutive = whole && high - low < 1.25 * count as f64;
    let numbered_from_start = consecutive && (0.0..=1.0).contains(&low);
    let gaps: Vec<f64> = levels.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    let evenly_spaced = gaps.iter().all(|gap| (gap - gaps[0]).abs() < 1e-6 * (high - low));

    // 0 and one more code often mark pits and nodata.
    let powers_of_two = levels.iter().filter(|(value, _)| (*value as u64).is_power_of_two()).count();
    let are_flags = whole && powers_of_two >= 5 && count <= powers_of_two + 2;

    let (pairs, equal) =
        sample.neighbours().fold((0u64, 0), |(pairs, equal), (a, b)| (pairs + 1, equal + u64::from(a == b)));
    let in_patches = equal as f64 / pairs as f64 >= 0.6;
    let look_like_codes = whole && count <= MAX_SCATTERED_CLASSES && (!consecutive || numbered_from_start);
    if !(are_flags || in_patches || look_like_codes) {
        return None;
    }
    let borders = Borders::of(sample, levels);
    // Not a coarsely quantised image, not noise round a level, and not too small to tell.
    let scattered =
        look_like_codes && borders.disorder > 0.85 && !is_peaked(levels) && borders.pairs >= 8.0 * count as f64;

    let because = match count {
        0 | 1 => return None,
        _ if are_flags => "its values are powers of two, as flow directions and flags are".to_owned(),
        _ if borders.jumping >= 0.3 && (in_patches || scattered) => {
            format!("{} of the borders between its {count} values skip others", percent(borders.jumping))
        }
        2 if numbered_from_start => format!("it holds only the codes {low} and {high}"),
        3 | 4 if numbered_from_start && in_patches => format!("it holds only the codes {low} to {high}, in patches"),
        _ if in_patches && look_like_codes && !consecutive && (count <= 3 || !evenly_spaced) => {
            format!("its {count} values form patches, with gaps between them")
        }
        _ => return None,
    };
    Some(Quantity::guessed(Kind::Class, because))
}

/// Noise round a level has one clear peak, with thin tails.
fn is_peaked(levels: &[(f64, u64)]) -> bool {
    let peak = levels.iter().map(|level| level.1).max().unwrap_or(0);
    let tail = peak / 20;
    let counts: Vec<u64> = levels.iter().map(|level| level.1.max(tail)).collect();
    let top = counts.iter().position(|count| *count == peak).unwrap_or(0);
    levels.len() >= 5 && counts[..=top].is_sorted() && counts[top..].iter().rev().is_sorted() && counts.contains(&tail)
}

/// In a field of angles, nearly full turns between neighbours outnumber three-quarter turns. Elsewhere larger steps are rarer.
fn wraps_round(sample: &Sample) -> bool {
    let steps_within = |range: std::ops::Range<f64>| {
        sample.neighbours().filter(|(a, b)| a.min(*b) >= 0.0 && range.contains(&(a - b).abs())).count()
    };
    let (full, three_quarters) = (steps_within(320.0..360.1), steps_within(220.0..260.0));
    full >= 10 && full > three_quarters
}

pub(super) fn is_mask(sample: &Sample) -> bool {
    sample.values().all(|value| value == 0.0 || value == 1.0) && sample.values().any(|value| value == 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raster::DataKind::{self, *};

    fn kind(value: impl FnMut(f64, f64) -> f64) -> DataKind {
        from_sample(&Sample::of(120, value), false).data_kind()
    }

    /// Repeatable noise from 0 to 1.
    fn noise(x: f64, y: f64) -> f64 {
        ((x * 12.9898 + y * 78.233).sin() * 43_758.545_3).rem_euclid(1.0)
    }

    fn patches(codes: &[f64], side: f64) -> impl Fn(f64, f64) -> f64 {
        move |x, y| codes[(noise((x / side).floor(), (y / side).floor()) * codes.len() as f64) as usize]
    }

    #[test]
    fn classes_jump_whatever_their_codes() {
        let one_to_eight: Vec<f64> = (1..=8).map(f64::from).collect();
        for codes in [
            &one_to_eight[..],
            &[11.0, 21.0, 41.0, 42.0, 82.0],
            &[10.0, 20.0, 30.0, 40.0, 50.0],
            &[0.0, 1.0],
            &[1.0, 2.0, 3.0],
        ] {
            assert_eq!(kind(patches(codes, 9.0)), Categorical, "{codes:?} in patches");
            assert_eq!(kind(patches(codes, 1.0)), Categorical, "{codes:?} scattered");
        }
        assert_eq!(kind(patches(&[0.5, 1.5, 2.5, 7.25], 9.0)), Categorical);
        assert_eq!(kind(|x, _| if (x / 5.0).floor() % 2.0 == 0.0 { 10.0 } else { 90.0 }), Categorical);
        assert_eq!(kind(|x, _| [11.0, 21.0, 42.0, 71.0, 90.0][(x / 24.0) as usize]), Categorical, "stripes in order");
        assert_eq!(kind(|x, y| 2f64.powi((x / 20.0 + 2.0 * noise(x, y)) as i32)), Categorical, "flow directions");
    }

    #[test]
    fn surfaces_with_few_values_are_not_classes() {
        assert_eq!(kind(|_, _| 100.0), Continuous);
        assert_eq!(kind(|x, y| (100.0 + (x + y) / 40.0).floor()), Continuous, "a flat integer DEM");
        assert_eq!(kind(|x, y| ((x + y) / 30.0).floor()), Continuous, "a coastal plain");
        assert_eq!(kind(|x, _| (100.0 + x / 60.0).floor()), Continuous, "two heights");
        assert_eq!(kind(|x, y| 10.0 * ((x + y) / 20.0).floor()), Continuous, "terraces");
        assert_eq!(kind(|x, y| (50.0 + 6.0 * noise(x, y)).floor()), Continuous, "a noisy flat");
        assert_eq!(kind(|x, y| (255.0 * noise(x, y)).floor()), Continuous, "a noisy image");
        let filled = Sample::of(120, |x, y| if x < 9.0 { -9999.0 } else { (100.0 + y / 20.0).floor() });
        assert_eq!(from_sample(&crate::quantity::band::without_fill(filled), false).kind, Kind::Measure);
    }

    #[test]
    fn angles_wrap_and_heights_of_the_same_range_do_not() {
        assert_eq!(kind(|x, y| (y - 60.3).atan2(x - 60.3).to_degrees().rem_euclid(360.0)), Circular);
        assert_eq!(kind(|x, y| (x + y) * 1.5), Continuous);
        assert_eq!(kind(|x, y| 360.0 * noise(x, y)), Continuous);
    }

    #[test]
    fn scaled_values_are_measurements() {
        let fields = Sample::of(120, patches(&[1200.0, 3400.0, 7100.0, 8000.0], 9.0));
        assert_eq!(from_sample(&fields, true).data_kind(), Continuous);
    }
}
