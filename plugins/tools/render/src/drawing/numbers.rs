//! Round numbers for axes and legends.

use geowarrant_kit::report::{round_step, rounded};

/// A coordinate in millimetres has so many. What was computed has 15 or more.
const MOST_TYPED_DIGITS: usize = 10;

/// The multiples of `step` from `low` to `high`.
pub fn multiples(low: f64, high: f64, step: f64) -> Vec<f64> {
    let (first, last) = ((low / step - 1e-9).ceil(), (high / step + 1e-9).floor());
    let count = if step.is_normal() && last >= first { (last - first).min(1000.0) as u32 + 1 } else { 0 };
    // Dividing gives 0.3 where multiplying gives 0.30000000000000004.
    let nth = |number: f64| if step < 1.0 { number / step.recip().round() } else { number * step };
    (0..count).map(|index| nth(first + f64::from(index)) + 0.0).collect()
}

/// At most about `count` round values, each with its label.
pub fn ticks(low: f64, high: f64, count: f64) -> Vec<(f64, String)> {
    let step = round_step((high - low) / count.max(2.0));
    multiples(low, high, step).into_iter().map(|value| (value, to_step(value, step))).collect()
}

/// With the decimals that tell it from a number `step` away.
pub fn to_step(value: f64, step: f64) -> String {
    if value != 0.0 && !(1e-6..1e12).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    grouped(&format!("{value:.0$}", (-(step.log10() + 1e-9).floor()).clamp(0.0, 9.0) as usize))
}

/// The fewest decimals that give it back, if it then has at most so many digits, as a number that a person typed has.
fn typed_decimals(value: f64, most_digits: usize) -> Option<usize> {
    let text = value.abs().to_string();
    let digits = text.replace('.', "").trim_matches('0').len();
    Some(text.split_once('.').map_or(0, |(_, tail)| tail.len()))
        .filter(|decimals| digits <= most_digits && *decimals <= 9)
}

/// Short numbers stand whole. Others get about three digits, or more where two that differ would read alike.
pub fn apart(values: &[f64]) -> Vec<String> {
    let brief = |value: &f64| match typed_decimals(*value, 5) {
        Some(decimals @ 1..) => grouped(&format!("{value:.decimals$}")),
        _ => grouped(&rounded(*value)),
    };
    let short = Vec::from_iter(values.iter().map(brief));
    let confused = values.windows(2).zip(short.windows(2)).filter(|(_, texts)| texts[0] == texts[1]);
    match confused.map(|(pair, _)| (pair[1] - pair[0]).abs()).filter(|gap| *gap > 0.0).reduce(f64::min) {
        Some(gap) => values.iter().map(|value| to_step(*value, gap)).collect(),
        None => short,
    }
}

/// With one number of decimals: all that typed numbers have, or else enough for three digits of the largest and of the spread.
/// NaN is empty, and nothing else reads as 0.
pub fn column_of(values: &[f64], decimals: Option<u32>) -> Vec<String> {
    let [low, high] = extremes(values.iter().copied()).unwrap_or_default();
    let size = [high - low, high.abs().max(low.abs())].into_iter().find(|size| *size > 0.0).unwrap_or(1.0);
    let mut known = values.iter().filter(|value| value.is_finite());
    let typed = known.try_fold(0, |most, value| Some(typed_decimals(*value, MOST_TYPED_DIGITS)?.max(most)));
    // Up to two more, for the smallest to have three digits too.
    let least = values.iter().map(|value| value.abs()).filter(|value| *value > 0.0).fold(size, f64::min);
    let [for_size, for_least] = [size, least].map(|value| 2.0 - value.log10().floor());
    let usual = typed.unwrap_or(for_least.clamp(for_size, for_size + 2.0).clamp(0.0, 9.0) as usize);
    let step = 0.1f64.powi(decimals.map_or(usual as i32, |decimals| decimals as i32));
    let too_small = step * if decimals.or(typed.map(|_| 0)).is_some() { 0.5 } else { 10.0 };
    let text = |value: &f64| match *value {
        value if value.is_nan() => String::new(),
        value if value != 0.0 && value.abs() < too_small => grouped(&rounded(value)),
        value => to_step(value, step),
    };
    values.iter().map(text).collect()
}

/// A narrow space parts the thousands of five digits and more.
fn grouped(number: &str) -> String {
    let (sign, rest) = number.strip_prefix('-').map_or(("", number), |rest| ("−", rest));
    let (whole, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let groups = whole.as_bytes().rchunks(if whole.len() > 4 { 3 } else { 4 }).rev().map(String::from_utf8_lossy);
    format!("{sign}{}{tail}", Vec::from_iter(groups).join("\u{202f}"))
}

pub fn extremes(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let [low, high] = finite.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
    (low <= high).then_some([low, high])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_round_and_distinct() {
        let labels = |low, high| Vec::from_iter(ticks(low, high, 5.0).into_iter().map(|(_, label)| label));
        assert_eq!(labels(-0.12, 0.33), ["−0.1", "0.0", "0.1", "0.2", "0.3"]);
        assert_eq!(labels(499_000.0, 521_000.0)[1], "505\u{202f}000");
        assert_eq!(apart(&[1000.12, 1000.34, 2000.0]), ["1000.1", "1000.3", "2000.0"]);
        assert_eq!(apart(&[1234.5, 1234.5, 1_537.702_612]), ["1234.5", "1234.5", "1538"]);
    }

    #[test]
    fn typed_numbers_stand_whole_and_computed_ones_keep_their_first_digits() {
        assert_eq!(column_of(&[10.42, -170.5, 4.49], None), ["10.42", "−170.50", "4.49"]);
        assert_eq!(column_of(&[40_000.0 / 3.0, 40.0 / 9.0, f64::NAN], None), ["13\u{202f}333", "4.44", ""]);
    }
}
