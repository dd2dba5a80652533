//! Two fields in one colour, and a field as the area of circles.

use geowarrant_kit::prelude::*;

use super::Legend;
use super::legend::{Circle, Circles, Entry};
use crate::drawing::Color;
use crate::drawing::numbers::{apart, extremes, to_step};

/// Joshua Stevens's scheme. The first field rises within a row, and the second from row to row.
const SQUARE: [[u32; 3]; 3] =
    [[0xe8e8e8, 0xdfb0d6, 0xbe64ac], [0xace4e4, 0xa5add3, 0x8c62aa], [0x5ac8c8, 0x5698b9, 0x3b4994]];
const THIRDS: [&str; 3] = ["low", "middle", "high"];
const LARGEST_RADIUS: f64 = 22.0;
/// A smaller circle would not be seen.
const LEAST_RADIUS: f64 = 1.2;

/// Each field, with its title, is cut into thirds. NaN is no value.
pub fn bivariate(fields: [(String, Vec<f64>); 2], legend: &mut Legend) -> Vec<Color> {
    let limits = fields.each_ref().map(|(_, values)| {
        let mut known = Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
        let [first, second] = [1.0, 2.0].map(|third| quantile(&mut known, third / 3.0).unwrap_or_default());
        // A limit that ties with the one below it would leave a third empty, so it moves up to the next value.
        let above = |limit: f64, below: f64| match limit > below {
            true => limit,
            false => known.iter().copied().filter(|value| *value > below).reduce(f64::min).unwrap_or(below + 1.0),
        };
        let first = above(first, extremes(known.iter().copied()).unwrap_or_default()[0]);
        [first, above(second, first)]
    });
    let [(first_title, firsts), (second_title, seconds)] = fields;
    let entry = |place: usize| {
        let [_, red, green, blue] = SQUARE[place / 3][place % 3].to_be_bytes();
        let label = format!(
            "{} {}, {} {}",
            THIRDS[place % 3],
            clip(&first_title, 22),
            THIRDS[place / 3],
            clip(&second_title, 22)
        );
        Entry { count: Some(0), ..Entry::new(label, Color([red, green, blue, 255])) }
    };
    let mut entries = Vec::from_iter((0..9).map(entry));
    let third = |field: usize, value: f64| limits[field].partition_point(|limit| *limit <= value);
    let color = |(first, second): (&f64, &f64)| {
        if !(first.is_finite() && second.is_finite()) {
            return Color::CLEAR;
        }
        let entry = &mut entries[3 * third(1, *second) + third(0, *first)];
        entry.count = entry.count.map(|count| count + 1);
        entry.swatch
    };
    let colors = firsts.iter().zip(&seconds).map(color).collect();
    let [own, other] = limits.map(|limits| apart(&limits));
    legend.method = Some(format!("thirds, at {} and at {}", own.join(" and "), other.join(" and ")));
    (legend.style, legend.legend, legend.axes) =
        ("bivariate", entries, vec![(first_title, own), (second_title, other)]);
    colors
}

/// In points, and negative for a feature without a value.
pub fn radii(title: String, values: &[f64], legend: &mut Legend) -> Result<Vec<f64>> {
    let [least, most] = extremes(values.iter().copied()).unwrap_or_default();
    if least < 0.0 {
        bail_argument!("{title} has negative values, which no circle's area can show. Colour by it with field.");
    }
    let radius =
        |value: f64| if value > 0.0 { (LARGEST_RADIUS * (value / most).sqrt()).max(LEAST_RADIUS) } else { 0.0 };
    let top = report::round_step(most / 2.5).min(most);
    let samples = [1.0, 0.2, 0.02]
        .map(|share| top * share)
        .into_iter()
        .filter(|value| *value > 0.0 && (*value == top || *value >= least / 2.0));
    let samples = samples.chain((least == 0.0).then_some(0.0));
    let samples = samples
        .map(|value| Circle { label: to_step(value, value.max(f64::from(value == 0.0))), radius: radius(value) })
        .collect();
    legend.circles = Some(Circles { title, samples });
    if let count @ 1.. = values.iter().filter(|value| value.is_nan()).count() {
        warning!("null_values", "{count} feature(s) of {} have no value for size, and get no circle.", legend.name);
    }
    Ok(values.iter().map(|value| if value.is_nan() { -1.0 } else { radius(*value) }).collect())
}
