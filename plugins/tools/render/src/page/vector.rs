//! Features for the page, on a fine grid over their extent, each with its colour and attributes.

use geowarrant_sdk::prelude::*;

use super::content::Part;
use crate::layers::{Feature, Symbols, VectorLayer, Wanted};
use crate::view::View;

const MOST_FEATURES: usize = 100_000;
const MOST_FIELDS: usize = 100;
/// The grid's steps along the longer side, at full detail.
const STEPS: f64 = 4e6;
/// JavaScript would round a longer number.
const LARGEST_EXACT: f64 = 9e15;

pub fn part(layer: &VectorLayer, view: &View, detail: f64, place: usize) -> Result<Part> {
    let steps = (STEPS * detail.powf(1.5)).max(2000.0);
    let view = view.scaled(steps / view.width.max(view.height));
    let mut fields = layer.layer.fields();
    fields.retain(|field| field.dtype != "binary");
    let dropped = fields.drain(fields.len().min(MOST_FIELDS)..).count();
    let names = Vec::from_iter(fields.iter().map(|field| field.name.clone()));
    fields.extend(layer.field.iter().chain(&layer.label).cloned());
    let features = layer.features(&view, &Wanted { fields: &fields, most_features: MOST_FEATURES })?;
    let values = Vec::from_iter(features.iter().filter_map(|feature| feature.values.get(names.len())));
    let Symbols { colors, are_filled, opacity, legend } = Symbols::of(layer, &features, &values, place)?;
    let describe = |(feature, color): (&Feature, &crate::drawing::Color)| {
        let [rings, lines] =
            [&feature.rings, &feature.lines].map(|paths| Vec::from_iter(paths.iter().map(|path| steps_of(path))));
        let values = Vec::from_iter(feature.values.iter().take(names.len()).map(shown));
        let label = layer
            .label
            .as_ref()
            .and(feature.values.last().zip(feature.anchor()))
            .map(|(text, at)| json!([shown(text), steps_of(&[at])]));
        json!([color.hex(), rings, lines, steps_of(&feature.points), values, label])
    };
    let data = json!({
        "kind": "vector",
        "size": [view.width, view.height],
        "fields": names,
        "features": Vec::from_iter(features.iter().zip(&colors).map(describe)),
        "areFilled": are_filled,
        "opacity": opacity,
    });
    let notes = [
        (steps < 1e5)
            .then(|| format!("Shapes are simplified to a {}th of the layer's extent.", report::rounded(steps))),
        (dropped > 0).then(|| format!("The last {dropped} fields are left out.")),
    ];
    Ok(Part { data, legend, note: notes.into_iter().flatten().reduce(|first, second| format!("{first} {second}")) })
}

/// x and y in turn, each less the one before.
fn steps_of(path: &[Point]) -> Vec<i64> {
    let mut last = [0; 2];
    let step = |point: &Point| {
        let own = [point.x, point.y].map(|part| part.round() as i64);
        let before = std::mem::replace(&mut last, own);
        [own[0] - before[0], own[1] - before[1]]
    };
    path.iter().flat_map(step).collect()
}

fn shown(value: &Value) -> Value {
    match value {
        Value::String(text) => report::clip(text, 1000).into(),
        Value::Number(number) if number.as_f64().is_some_and(|own| own.abs() < LARGEST_EXACT) => value.clone(),
        Value::Null | Value::Bool(_) => value.clone(),
        other => report::clip(&other.to_string(), 1000).into(),
    }
}
