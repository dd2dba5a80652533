//! Features for the page, on a fine grid over their extent, each with its colour and the attributes that were asked for.

use geowarrant_kit::prelude::*;

use super::part::Part;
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
    let (drawn, carried) = (layer.drawn_fields(), layer.carried_fields()?);
    let names = Vec::from_iter(carried.iter().map(|field| field.name.clone()));
    let features =
        layer.features(&view, &Wanted { fields: &[drawn.clone(), carried].concat(), most_features: MOST_FEATURES })?;
    let Symbols { colors, are_filled, opacity, radii, legend } = Symbols::of(layer, &features, place)?;
    let describe = |(place, feature): (usize, &Feature)| {
        let [rings, lines] =
            [&feature.rings, &feature.lines].map(|paths| Vec::from_iter(paths.iter().map(|path| steps_of(path))));
        let values = Vec::from_iter(feature.values.iter().skip(drawn.len()).map(shown));
        let label = layer.label.as_ref().map(|_| shown(&feature.values[drawn.len() - 1]));
        let radius = radii.as_ref().map(|radii| radii[place].max(0.0));
        let anchor = (label.is_some() || radius.is_some()).then(|| steps_of(feature.anchor().as_slice()));
        json!([colors[place].hex(), rings, lines, steps_of(&feature.points), values, anchor, label, radius])
    };
    let data = json!({
        "kind": "vector",
        "size": [view.width, view.height],
        "fields": names,
        "features": Vec::from_iter(features.iter().enumerate().map(describe)),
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
        for field in self.drawn_fields().into_iter().chain(named) {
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
