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

/// Each field, with its title, is cut into thirds. NaN is no value.
pub fn bivariate(fields: [(String, Vec<f64>); 2], legend: &mut Legend) -> Vec<Color> {
    let limits = fields.each_ref().map(|(_, values)| {
        let mut known = Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
        let (lowest, cuts) = (
            extremes(known.iter().copied()).unwrap_or_default()[0],
            [1.0, 2.0].map(|third| quantile(&mut known, third / 3.0).unwrap_or_default()),
        );
        // Where most values are the lowest, they are still low.
        let next = known.iter().copied().filter(|value| *value > lowest).reduce(f64::min).unwrap_or(lowest + 1.0);
        cuts.map(|cut| if cut == lowest { next } else { cut })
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

/// In points. A feature without a value gets none.
pub fn radii(title: String, values: &[f64], legend: &mut Legend) -> Result<Vec<f64>> {
    let [least, most] = extremes(values.iter().copied()).unwrap_or_default();
    if least < 0.0 {
        bail_argument!("{title} has negative values, which no circle's area can show. Colour by it with field.");
    }
    let radius = |value: f64| if value > 0.0 { LARGEST_RADIUS * (value / most).sqrt() } else { 0.0 };
    let top = report::round_step(most / 2.5).min(most);
    let samples = [1.0, 0.2, 0.02]
        .map(|share| top * share)
        .into_iter()
        .filter(|value| *value > 0.0 && (*value == top || *value >= least / 2.0));
    let samples = samples.map(|value| Circle { label: to_step(value, value), radius: radius(value) }).collect();
    legend.circles = Some(Circles { title, samples });
    if let count @ 1.. = values.iter().filter(|value| value.is_nan()).count() {
        warning!("null_values", "{count} feature(s) of {} have no value for size, and get no circle.", legend.name);
    }
    Ok(values.iter().map(|value| radius(*value)).collect())
}
