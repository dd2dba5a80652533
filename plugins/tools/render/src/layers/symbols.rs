//! The colour of each feature: one for all, by the steps of a number, or by category.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use super::legend::Entry;
use super::text_of;
use super::{Feature, Legend, Palette, VectorLayer, naming, thematic};
use crate::drawing::numbers::apart;
use crate::drawing::{Color, Colormap};

const QUINTILES: [f64; 4] = [20.0, 40.0, 60.0, 80.0];
const OVER_RASTERS: f64 = 0.75;
/// They stand out from the usual colour maps, and from each other.
const OVERLAYS: [Color; 4] =
    [Color([220, 38, 38, 255]), Color::INK, Color([30, 100, 220, 255]), Color([240, 140, 0, 255])];
const GROUND: Color = Color([190, 208, 224, 255]);

pub struct Symbols {
    /// One for each feature.
    pub colors: Vec<Color>,
    /// Polygons are filled, and not only outlined.
    pub are_filled: bool,
    pub opacity: f64,
    /// Of the circle that stands for each feature, in points.
    pub radii: Option<Vec<f64>>,
    pub legend: Legend,
}

impl Symbols {
    /// The features' values start with those of the layer's drawn fields. `place` counts the layers beneath.
    pub fn of(layer: &VectorLayer, features: &[Feature], place: usize) -> Result<Self> {
        let (spec, mut legend) = (&layer.spec, Legend::of(&layer.spec));
        let drawn = layer.drawn_fields();
        let cells = |field: &Field| {
            let column = drawn.iter().position(|own| own.name == field.name).unwrap_or(0);
            Vec::from_iter(features.iter().map(|feature| &feature.values[column]))
        };
        let measured = |field: &Field| Result::<_>::Ok((layer.title_of(field), layer.measures(field, &cells(field))?));
        let are_filled = place == 0 || spec.opacity.is_some() || layer.field.is_some();
        let has_polygons = layer.size.is_none() && features.iter().any(|feature| !feature.rings.is_empty());
        let symbol = match () {
            () if layer.size.is_some() => "point",
            () if has_polygons => {
                if are_filled {
                    "polygon"
                } else {
                    "outline"
                }
            }
            () if features.iter().any(|feature| !feature.lines.is_empty()) => "line",
            () => "point",
        };
        (legend.symbol, legend.feature_count) = (Some(symbol), Some(features.len()));
        let colors = match (&layer.field, &layer.versus) {
            (Some(field), Some(versus)) => {
                spec.refuse(&["colormap", "range", "percentiles", "breaks"], "to a bivariate map")?;
                with_missing(thematic::bivariate([measured(field)?, measured(versus)?], &mut legend), &mut legend)
            }
            (Some(field), None) => by_field(layer, field, &cells(field), &mut legend)?,
            (None, _) => {
                let usual = match place {
                    0 if has_polygons => GROUND,
                    0 => Color::distinct(0),
                    _ => OVERLAYS[(place - 1) % OVERLAYS.len()],
                };
                let color = spec.color.as_deref().map_or(Ok(usual), Color::parse)?;
                legend.legend.push(Entry::new(&legend.name, color));
                vec![color; features.len()]
            }
        };
        let opacity = spec.opacity.unwrap_or(if symbol == "polygon" && place > 0 { OVER_RASTERS } else { 1.0 });
        let sized = layer.size.as_ref().map(measured).transpose()?;
        let radii = sized.map(|(title, values)| thematic::radii(title, &values, &mut legend)).transpose()?;
        Ok(Self { colors, are_filled, opacity, radii, legend })
    }
}

pub fn by_field(layer: &VectorLayer, field: &Field, values: &[&Value], legend: &mut Legend) -> Result<Vec<Color>> {
    let spec = &layer.spec;
    layer.entitle(legend, field);
    let is_ordered = naming::are_years(
        values.iter().filter(|value| !value.is_null()).map(|value| text_of(value).parse().unwrap_or(f64::NAN)),
    ) || field.dtype.starts_with("date");
    let is_numeric = field.is_number() && field.dtype != "bool" && spec.data_kind != Some(DataKind::Categorical);
    let numbers = if is_numeric { layer.measures(field, values)? } else { Vec::new() };
    let mut known = Vec::from_iter(numbers.iter().copied().filter(|value| value.is_finite()));
    known.sort_by(f64::total_cmp);
    let are_few = known.chunk_by(|a, b| a == b).count() <= QUINTILES.len() + 1;
    let colormap = spec.colormap("viridis")?;
    let palette = match &spec.breaks {
        _ if !is_numeric => {
            spec.refuse(
                &["range", "percentiles", "breaks"],
                &format!("to {}, which holds {}", field.name, field.dtype),
            )?;
            None
        }
        Some(breaks) => {
            legend.method = Some("given".to_owned());
            Some(Palette::steps(&numbers, breaks.clone(), &colormap, legend))
        }
        None if spec.is_stretched() => Some(Palette::ramp(&numbers, spec, colormap.clone(), None, legend)),
        None if are_few => None,
        None => {
            let lowest = known[0];
            let mut limits =
                Vec::from_iter(QUINTILES.map(|percent| quantile(&mut known, percent / 100.0).unwrap_or_default()));
            // Where most values are the lowest, they get a step of their own.
            let next = known.iter().copied().filter(|value| *value > lowest).fold(f64::MAX, f64::min);
            limits.iter_mut().filter(|limit| **limit == lowest).for_each(|limit| *limit = next);
            limits.sort_by(f64::total_cmp);
            limits.dedup();
            legend.method = Some("quintiles".to_owned());
            Some(Palette::steps(&numbers, limits, &colormap, legend))
        }
    };
    let colors = match palette {
        Some(palette) => numbers.iter().map(|value| palette.color(*value)).collect(),
        None => {
            let is_missing = |row: usize| numbers.get(row).is_some_and(|value| value.is_nan());
            let values = Vec::from_iter(
                values.iter().enumerate().map(|(row, value)| if is_missing(row) { &Value::Null } else { *value }),
            );
            by_category(&values, Some(colormap).filter(|_| is_numeric || is_ordered || spec.colormap.is_some()), legend)
        }
    };
    Ok(with_missing(colors, legend))
}

fn with_missing(colors: Vec<Color>, legend: &mut Legend) -> Vec<Color> {
    // The first of a bivariate map's colours is a pale grey.
    let missing = if legend.style == "bivariate" { Color::gray(120) } else { Color::MISSING };
    if let count @ 1.. = colors.iter().filter(|color| **color == Color::CLEAR).count() {
        legend.legend.push(Entry { count: Some(count as u64), ..Entry::new("no value", missing) });
    }
    colors.into_iter().map(|color| if color == Color::CLEAR { missing } else { color }).collect()
}

fn by_category(values: &[&Value], colormap: Option<Colormap>, legend: &mut Legend) -> Vec<Color> {
    let mut counts = BTreeMap::new();
    values
        .iter()
        .filter(|value| !value.is_null())
        .for_each(|value| counts.entry(text_of(value)).or_insert((*value, 0)).1 += 1);
    let mut found = Vec::from_iter(counts);
    found.sort_by(|(_, (a, _)), (_, (b, _))| a.as_f64().unwrap_or(0.0).total_cmp(&b.as_f64().unwrap_or(0.0)));
    let measures = apart(&Vec::from_iter(found.iter().map(|(_, (value, _))| value.as_f64().unwrap_or(0.0))));
    let mut colors = BTreeMap::new();
    for (index, (text, (value, count))) in found.iter().enumerate() {
        let color = colormap.as_ref().map_or(Color::distinct(index), |colormap| colormap.step(index, found.len()));
        let value = value.as_str().map_or((*value).clone(), |text| report::clip(text, 60).into());
        let label = if value.is_f64() { &measures[index] } else { text };
        legend.legend.push(Entry { value: Some(value), count: Some(*count), ..Entry::new(label, color) });
        colors.insert(text.as_str(), color);
    }
    (legend.style, legend.colormap) = ("classes", colormap.map(|colormap| colormap.name));
    values.iter().map(|value| if value.is_null() { Color::CLEAR } else { colors[text_of(value).as_str()] }).collect()
}
