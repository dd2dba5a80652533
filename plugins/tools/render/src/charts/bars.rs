//! A bar for each row, in the table's order.

use geowarrant_kit::prelude::*;

use super::columns::Columns;
use super::plot::{Axis, Plot};
use crate::drawing::numbers::{column_of, extremes};
use crate::drawing::{Align, Text};
use crate::picture::Line;
use crate::picture::{Drawn, Picture};
use crate::request::Call;

const MOST_BARS: usize = 40;

pub fn bars(call: &Call) -> Result<Drawn> {
    call.spec.refuse(&["range"], "to bars, which start at zero")?;
    let Columns { layer, values, groups, legend, sheet, color, .. } = Columns::read(call, MOST_BARS)?;
    if layer.label.is_none() {
        bail_argument!("Pass label, the column that names each bar.");
    } else if let Some((label, _)) = groups.iter().find(|(_, rows)| rows.len() > 1) {
        let name = &layer.dataset.name;
        bail_argument!(
            "{name} has several rows for {:?}. Sum or average them with vector_sql, or use kind box.",
            clip(label, 40)
        );
    }
    let [low, high] = extremes(values.iter().copied().chain([0.0])).unwrap_or_default();
    let room = if high > low { 0.14 * (high - low) } else { 1.0 };
    let x = Axis::of_numbers(
        [if low < 0.0 { low - room } else { 0.0 }, high + room],
        sheet.width / 130.0,
        legend.title.clone(),
    );
    let steps = Vec::from_iter(groups.into_iter().map(|(label, _)| label));
    let mut plot = Plot::new(sheet, [x, Axis::of_names(steps.clone(), String::new())], None, "");
    for (place, (value, label)) in values.iter().zip(column_of(&values, None)).enumerate() {
        let (middle, length) = (Axis::row(place), if value.is_nan() { 0.0 } else { *value });
        if length != 0.0 {
            plot.bar([length.min(0.0), length.max(0.0)], [middle - 0.38, middle + 0.38], color);
        }
        let (end, (shift, align)) =
            (plot.at(length, middle), if length < 0.0 { (-5.0, Align::End) } else { (5.0, Align::Start) });
        let style = Text { has_halo: true, ..Text::SMALL.aligned(align) };
        plot.canvas.text(end.x + shift, end.y, if value.is_nan() { "no value" } else { &label }, style);
    }
    let values = values.into_iter().map(|value| Some(value).filter(|value| !value.is_nan())).collect();
    let (series, bounds) = (vec![Line { name: legend.title.clone(), color: color.hex(), values }], Some(plot.spans()));
    Ok(plot.finish(Picture { bounds, series, steps, legends: vec![legend], ..Picture::default() }))
}
