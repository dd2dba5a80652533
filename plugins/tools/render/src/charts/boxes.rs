//! Tukey's box plot of each group's values.

use geowarrant_kit::prelude::*;

use super::columns::Columns;
use super::plot::{Axis, Plot};
use crate::drawing::numbers::extremes;
use crate::drawing::{Color, abridged};
use crate::picture::BoxPlot;
use crate::picture::{Drawn, Picture};
use crate::request::Call;

const MOST_BOXES: usize = 30;

pub fn boxes(call: &Call) -> Result<Drawn> {
    call.spec.refuse(&["range"], "to boxes")?;
    let columns = Columns::read(call, MOST_BOXES)?;
    let quantity = columns.layer.field.as_ref().map(|field| columns.layer.layer.quantity(&field.name)).transpose()?;
    if let Some(fault) = quantity.and_then(|quantity| quantity.check(Operation::Rank)) {
        let remedy = "Use kind histogram, or say what the field holds with vector_info's quantities";
        bail_argument!("{} So its quartiles would mislead. {remedy}.", fault.message);
    }
    let known =
        |rows: &[usize]| Vec::from_iter(rows.iter().map(|row| columns.values[*row]).filter(|value| !value.is_nan()));
    let groups = Vec::from_iter(columns.groups.iter().map(|(label, rows)| (abridged(label, 100), known(rows))));
    let note = columns.note(groups.iter().map(|(_, values)| values.len()).sum());
    let note = format!("{note}. Boxes span the quartiles, and whiskers the values within 1.5 times that span.");
    let Columns { values, legend, sheet, color, .. } = columns;
    let x = Axis::around(extremes(values).unwrap_or_default(), sheet.width / 130.0, legend.title.clone());
    let y =
        Axis::of_names(groups.iter().map(|(label, values)| format!("{label} (n = {})", values.len())), String::new());
    let (mut plot, mut boxes) = (Plot::new(sheet, [x, y], None, &note), Vec::new());
    for (place, (name, mut values)) in groups.into_iter().enumerate().filter(|(_, (_, values))| !values.is_empty()) {
        let quartiles @ [first, median, third] =
            [0.25, 0.5, 0.75].map(|share| quantile(&mut values, share).unwrap_or_default());
        let (reach, middle) = (1.5 * (third - first), Axis::row(place));
        let (near, far): (Vec<f64>, Vec<f64>) =
            values.iter().partition(|value| (first - reach..=third + reach).contains(value));
        let whiskers = extremes(near).unwrap_or([first, third]);
        plot.canvas.stroke(&[whiskers.map(|end| plot.at(end, middle)).into()], Color::INK, 1.0);
        plot.bar([first, third], [middle - 0.3, middle + 0.3], color);
        for (value, half, width) in [(whiskers[0], 0.15, 1.0), (median, 0.3, 2.0), (whiskers[1], 0.15, 1.0)] {
            plot.canvas.stroke(
                &[vec![plot.at(value, middle - half), plot.at(value, middle + half)]],
                Color::INK,
                width,
            );
        }
        far.iter().for_each(|value| plot.canvas.dot(plot.at(*value, middle), 2.2, Color::FAINT_INK.faded(0.6)));
        boxes.push(BoxPlot { name, count: values.len(), quartiles, whiskers, outlier_count: far.len() });
    }
    plot.canvas.flatten_if_crowded();
    let bounds = Some(plot.spans());
    Ok(plot.finish(Picture { bounds, boxes, legends: vec![legend], ..Picture::default() }))
}
