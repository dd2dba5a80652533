//! One column against another, as points or as lines.

use geowarrant_kit::prelude::*;

use super::columns::Columns;
use super::plot::{Axis, Plot};
use crate::drawing::numbers::extremes;
use crate::drawing::{Color, abridged};
use crate::layers::legend::Entry;
use crate::layers::{Legend, text_of};
use crate::picture::{Drawn, Picture};
use crate::request::{Call, MOST_LINES};

const MOST_DOTTED: usize = 80;
const MOST_NAMES: usize = 400;

pub fn pairs(call: &Call, are_joined: bool) -> Result<Drawn> {
    let columns = Columns::read(call, MOST_LINES as usize)?;
    let (places, x) = along(&columns, are_joined)?;
    let Columns { layer, values, groups, sheet, .. } = &columns;
    let is_whole = |row: &usize| !places[*row].is_nan() && !values[*row].is_nan();
    let mut note = columns.note((0..values.len()).filter(is_whole).count());
    let mut legend =
        Legend { style: "classes", symbol: Some(if are_joined { "line" } else { "point" }), ..columns.legend.clone() };
    if layer.label.is_some() {
        call.spec.refuse(&["color"], "with label, which gives each group its own")?;
    }
    let entry = |(place, (label, rows)): (usize, &(String, Vec<usize>))| {
        let color = if layer.label.is_some() { Color::distinct(place) } else { columns.color };
        Entry { count: Some(rows.iter().filter(|row| is_whole(row)).count() as u64), ..Entry::new(label, color) }
    };
    legend.legend = groups.iter().enumerate().map(entry).collect();
    let y = match call.spec.range {
        Some(range) => Axis::of_numbers(range, 7.0, legend.title.clone()),
        None => Axis::around(extremes(values.iter().copied()).unwrap_or_default(), 7.0, legend.title.clone()),
    };
    if let beyond @ 1.. = values.iter().filter(|value| **value < y.range[0] || **value > y.range[1]).count() {
        note += &format!("; {beyond} lie beyond the axis, and are drawn at its end");
    }
    let key = layer.label.as_ref().map(|label| Legend { title: layer.title_of(label), ..legend.clone() });
    let mut plot = Plot::new(sheet.clone(), [x, y], key, &note);
    let (radius, opacity) = if values.len() > 1000 { (1.6, 0.5) } else { (3.2, if are_joined { 1.0 } else { 0.8 }) };
    for ((_, rows), Entry { swatch, .. }) in groups.iter().zip(&legend.legend) {
        let mut rows = Vec::from_iter(rows.iter().copied().filter(|row| !places[*row].is_nan()));
        rows.sort_by(|a, b| places[*a].total_cmp(&places[*b]));
        if let Some(pair) = rows.windows(2).find(|pair| are_joined && places[pair[0]] == places[pair[1]]) {
            let (name, at) = (&layer.dataset.name, clip(&text_of(&columns.versus[pair[0]]), 40));
            bail_argument!(
                "{name} has several rows for {at} in one line. Pass label, the column that tells them apart, or use kind scatter."
            );
        }
        for run in rows.split(|row| values[*row].is_nan()) {
            let points = Vec::from_iter(run.iter().map(|row| plot.at(places[*row], values[*row])));
            if !are_joined || rows.len() <= MOST_DOTTED || run.len() == 1 {
                points.iter().for_each(|point| plot.canvas.dot(*point, radius, swatch.faded(opacity)));
            }
            if are_joined {
                plot.canvas.stroke(&[points], *swatch, 1.8);
            }
        }
    }
    plot.canvas.flatten_if_crowded();
    let bounds = Some(plot.spans());
    Ok(plot.finish(Picture { bounds, legends: vec![legend], ..Picture::default() }))
}

/// Each row's place on the x axis. Along a line, names such as those of months are evenly spaced in the table's order.
fn along(columns: &Columns, are_joined: bool) -> Result<(Vec<f64>, Axis)> {
    let Columns { layer, versus: cells, sheet, .. } = columns;
    let field =
        layer.versus.as_ref().ok_or_else(|| Error::invalid_argument("Pass versus, the column for the x axis."))?;
    let (caption, most_marks) = (layer.title_of(field), sheet.width / 90.0);
    let texts = Vec::from_iter(cells.iter().map(text_of));
    if field.dtype.starts_with("date") {
        bail_argument!("{} holds dates. Use kind series, which spaces them truly.", field.name);
    }
    // Numbers with a stray word among them must not be spaced as names.
    if field.is_number()
        || !are_joined
        || 2 * texts.iter().filter(|text| text.trim().replace(',', ".").parse::<f64>().is_ok()).count() > texts.len()
    {
        let places = layer.measures(field, &Vec::from_iter(cells))?;
        let span = extremes(places.iter().copied())
            .ok_or_else(|| err!("nothing_to_draw", "{} has no value. Check the file.", field.name))?;
        let mut axis = Axis::around(span, most_marks, caption);
        if places.iter().all(|place| place.is_nan() || place.fract() == 0.0) {
            axis.marks.retain(|(value, _)| value.fract() == 0.0);
            axis.marks.iter_mut().for_each(|(value, label)| *label = crate::drawing::numbers::to_step(*value, 1.0));
        }
        return Ok((places, axis));
    }
    let mut names = Vec::<&String>::new();
    for text in texts.iter().filter(|text| !text.is_empty()) {
        names.extend((!names.contains(&text)).then_some(text));
        if names.len() > MOST_NAMES {
            bail!(
                "limit_exceeded",
                "{} has more than {MOST_NAMES} different texts. Pass a column of numbers as versus.",
                field.name
            );
        }
    }
    let place = |text: &String| names.iter().position(|name| *name == text).map_or(f64::NAN, |place| place as f64);
    let widest = names.iter().map(|name| name.chars().count().min(16)).max().unwrap_or(1) as f64;
    let step = (names.len() as f64 * (widest + 2.0) / (9.0 * most_marks)).ceil().max(1.0) as usize;
    let marks = names.iter().step_by(step).map(|name| (place(name), abridged(name, 16))).collect();
    Ok((
        texts.iter().map(place).collect(),
        Axis { range: [-0.5, names.len() as f64 - 0.5], marks, caption, is_named: false },
    ))
}
