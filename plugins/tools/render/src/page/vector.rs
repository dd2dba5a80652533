//! Features for the page, on a fine grid over their extent, each with its colour and the attributes that were asked for.

use geowarrant_kit::prelude::*;

use super::content::Part;
use crate::layers::{Feature, Symbols, VectorLayer, Wanted};
use crate::view::View;

const MOST_FEATURES: usize = 100_000;

/// The grid's steps along the longer side, at full detail.
const STEPS: f64 = 4e6;
/// JavaScript would round a longer number.
const LARGEST_EXACT: f64 = 9e15;

pub fn part(layer: &VectorLayer, view: &View, detail: f64, place: usize) -> Result<Part> {
    let steps = (STEPS * detail.powf(1.5)).max(2000.0);
    let view = view.scaled(steps / view.width.max(view.height));
    let mut fields = layer.carried_fields()?;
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
    let note = (steps < 1e5)
        .then(|| format!("Shapes are simplified to a {}th of the layer's extent.", report::rounded(steps)));
    Ok(Part { data, legend, note })
}

impl VectorLayer {
    /// A page is passed on, and its reader can see all that it holds. So it holds only what it draws, and what `fields` names.
    pub fn carried_fields(&self) -> Result<Vec<Field>> {
        let mut fields = Vec::<Field>::new();
        let named = self.spec.fields.iter().flatten().map(|name| self.layer.field(name)).collect::<Result<Vec<_>>>()?;
        for field in self.field.iter().chain(&self.label).cloned().chain(named) {
            if fields.iter().all(|known| known.name != field.name) {
                fields.push(field);
            }
        }
        Ok(fields)
    }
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
