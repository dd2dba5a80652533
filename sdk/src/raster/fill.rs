//! Finding a value that stands for "no data" although the file does not say so.

use super::Sample;
use super::sample::range;
use crate::report::{percent, rounded};

/// Nobody measures these; they are chosen for lying outside every real range.
const SENTINELS: &[f64] = &[
    -999_999.0, -99_999.0, -32_768.0, -32_767.0, -28_672.0, -9999.9, -9999.0, -9998.0, -3000.0, -999.9, -999.0, -99.99,
    -99.9, -99.0, 9999.0, 32_767.0, 65_535.0, 99_999.0,
];
/// MODIS gives each reason for a gap, such as water or town, a code of its own.
const REASONS: std::ops::RangeInclusive<f64> = 32_761.0..=32_767.0;
/// Beyond this, any repeated extreme is a type's limit or a NetCDF fill.
const HUGE: f64 = 2e9;
/// These are real values as often as not, so they must also form a collar round the data.
const COLLAR_VALUES: &[f64] = &[0.0, 255.0];

#[crate::output]
#[non_exhaustive]
pub struct Fill {
    pub value: f64,
    /// Of the sampled cells.
    pub share: f64,
    /// The range of the other values.
    #[field(skip)]
    pub others: (f64, f64),
}

impl Fill {
    /// An extreme of the sample that is a usual fill value, and is cut off from the rest by a gap.
    pub fn find(sample: &Sample) -> Option<Self> {
        Self::among(sample, sample.range()?.into())
    }

    /// Whether `value` is one that people use as a fill.
    pub fn is_usual(value: f64) -> bool {
        is_sentinel(value) || COLLAR_VALUES.contains(&value)
    }

    /// As `find`, given the extremes of the whole band.
    pub fn among(sample: &Sample, extremes: [f64; 2]) -> Option<Self> {
        extremes.into_iter().filter(|value| Self::is_usual(*value)).find_map(|value| {
            let is_fill = |other: f64| other == value || REASONS.contains(&other) && REASONS.contains(&value);
            let others = range(sample.values().filter(|other| !is_fill(*other)))?;
            let (gap, spread) = ((others.0 - value).max(value - others.1), others.1 - others.0);
            let share = sample.values().filter(|other| *other == value).count() as f64 / sample.values().count() as f64;
            let in_corners = sample.corners().iter().filter(|corner| **corner == value).count();
            let stands_apart = match is_sentinel(value) {
                true => gap > spread / 2.0 && gap > value.abs() / 4.0,
                // Among a few classes, 0 and 255 are just two more.
                false => {
                    let is_apart =
                        gap >= (spread / 10.0).max(30.0) || (in_corners == 4 && frames_a_scene(sample, value));
                    share >= 0.02 && in_corners >= 2 && is_apart && sample.levels(16).is_none()
                }
            };
            stands_apart.then_some(Self { value, share, others })
        })
    }

    pub fn is_sentinel(&self) -> bool {
        is_sentinel(self.value)
    }

    /// The evidence, and the argument that settles it.
    pub fn describe(&self) -> String {
        let exact = if self.value.abs() > HUGE { format!("{:e}", self.value) } else { self.value.to_string() };
        let cells = if self.share > 0.0 {
            format!("{} of sampled cells", percent(self.share))
        } else {
            "A few cells".to_owned()
        };
        format!(
            "{cells} hold {exact}, apart from the other values ({} to {}), but it is not treated as nodata. If it marks missing data, pass src_nodata: {exact}.",
            rounded(self.others.0),
            rounded(self.others.1)
        )
    }
}

/// An 8-bit scene has dark cells next to 0 in value, but meets its collar at full brightness and along a few long edges.
/// A coast fades into the sea, and counts are scattered among their zeros.
fn frames_a_scene(sample: &Sample, fill: f64) -> bool {
    let is_bright = |value: f64| (value - fill).abs() > 127.0;
    if !sample.values().all(|value| value == f64::from(value as u8)) || !sample.values().any(is_bright) {
        return false;
    }
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    };
    let beside = |(a, b): (f64, f64)| ((a == fill) != (b == fill)).then(|| (a - b).abs());
    let at_edge = Vec::from_iter(sample.neighbours().filter_map(beside));
    let inside = Vec::from_iter(sample.values().filter(|value| *value != fill).map(|value| (value - fill).abs()));
    let is_plain = at_edge.len() * 10 < inside.len().min(sample.values().count() - inside.len());
    is_plain && median(at_edge).zip(median(inside)).is_some_and(|(edge, usual)| edge >= usual / 2.0)
}

fn is_sentinel(value: f64) -> bool {
    value.abs() > HUGE
        || REASONS.contains(&value) && value.fract() == 0.0
        || SENTINELS.iter().any(|sentinel| (sentinel - value).abs() < 1e-3)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(value: impl FnMut(f64, f64) -> f64) -> Option<f64> {
        Fill::find(&Sample::of(60, value)).map(|fill| fill.value)
    }

    #[test]
    fn sentinels_and_collars_are_found() {
        assert_eq!(found(|x, y| if (x, y) == (7.0, 9.0) { -9999.0 } else { 200.0 + x + y }), Some(-9999.0));
        assert_eq!(found(|x, y| if x < 5.0 { f32::MIN.into() } else { x * y }), Some(f32::MIN.into()));
        assert_eq!(found(|x, y| if x < 5.0 { 0.0 } else { 7000.0 + 90.0 * x + y }), Some(0.0));
        let is_inside = |x: f64, y: f64| (8.0..52.0).contains(&x) && (8.0..52.0).contains(&y);
        let scene =
            Sample::of(180, |x, y| if is_inside(x / 3.0, y / 3.0) { 1.0 + (x * 37.0 + y * y) % 200.0 } else { 0.0 });
        assert_eq!(Fill::find(&scene).map(|fill| fill.value), Some(0.0));
    }

    #[test]
    fn real_extremes_are_left_alone() {
        assert_eq!(found(|x, y| (x + y - 30.0).max(0.0) * 3.0), None, "a coast at sea level");
        assert_eq!(found(|x, y| -9999.0 + 50.0 * (x + y)), None, "a trench");
        assert_eq!(found(|x, y| (x * y * 40.0).min(65_535.0)), None, "a saturated sensor");
        assert_eq!(found(|x, _| if x < 30.0 { 0.0 } else { 255.0 }), None, "a mask");
        assert_eq!(found(|x, y| if x < 40.0 { 0.0 } else { 20.0 + y }), None, "percent cover above a threshold");
        assert_eq!(found(|x, y| 3e9 + x + y), None, "timestamps");
        let island = Sample::of(180, |x, y| (240.0 - 3.0 * (x - 90.0).hypot(y - 90.0)).max(0.0).round());
        assert!(Fill::find(&island).is_none(), "an island");
    }
}
