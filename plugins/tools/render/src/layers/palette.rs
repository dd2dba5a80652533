//! From numbers to colours: stretches, steps and classes.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use super::legend::{Entry, Stretch};
use super::{Legend, Spec};
use crate::drawing::numbers::{apart, extremes};
use crate::drawing::{Color, Colormap};

const DEFAULT_PERCENTILES: [f64; 2] = [2.0, 98.0];
/// Percentiles are taken over at most this many values, evenly spread.
const MOST_RANKED: usize = 100_000;
const STOPS: u32 = 10;

pub enum Palette {
    Ramp(Colormap, Stretch),
    /// The limits between them, and one more colour.
    Steps(Vec<f64>, Vec<Color>),
    /// In order of value.
    Classes(Vec<(f64, Color)>),
    Rgb([Stretch; 3]),
    /// Only relief shows.
    Blank,
}

impl Stretch {
    /// With how it was chosen. NaN and infinities do not count. `usual` stands in for the default percentiles.
    pub fn of(values: &[f64], spec: &Spec, usual: Option<[f64; 2]>) -> (Self, String) {
        let [data_min, data_max] = extremes(values.iter().copied()).unwrap_or([0.0, 1.0]);
        let between = |[min, max]: [f64; 2], method: &str| (Self { min, max, data_min, data_max }, method.to_owned());
        if let Some(range) = spec.range {
            return between(range, "given");
        } else if let Some(range) = usual.filter(|_| spec.percentiles.is_none()) {
            return between(range, "full range");
        }
        // An odd step does not fall into one column of a grid.
        let step = (values.len() / MOST_RANKED) | 1;
        let mut ranked = Vec::from_iter(values.iter().step_by(step).copied().filter(|value| value.is_finite()));
        let percents = spec.percentiles.unwrap_or(DEFAULT_PERCENTILES);
        let end = |percent: f64| match percent {
            0.0 => data_min,
            100.0 => data_max,
            _ if ranked.is_empty() => data_min,
            _ => quantile(&mut ranked, percent / 100.0).unwrap_or_default(),
        };
        match percents.map(end) {
            [min, max] if min < max => between([min, max], &format!("percentiles {} to {}", percents[0], percents[1])),
            _ if data_min < data_max => between([data_min, data_max], "minimum to maximum"),
            _ => between([data_min, data_min + data_min.abs().max(1.0)], "one value"),
        }
    }

    pub fn fraction(&self, value: f64) -> f64 {
        (value - self.min) / (self.max - self.min)
    }
}

impl Palette {
    /// A diverging colour map has its middle at zero, unless the range is given or lies to one side.
    pub fn ramp(values: &[f64], spec: &Spec, colormap: Colormap, usual: Option<[f64; 2]>, legend: &mut Legend) -> Self {
        let (mut stretch, mut method) = Stretch::of(values, spec, usual);
        if colormap.is_diverging && spec.range.is_none() && stretch.min < 0.0 && stretch.max > 0.0 {
            let reach = stretch.max.max(-stretch.min);
            (stretch.min, stretch.max, method) = (-reach, reach, format!("{method}, centred on 0"));
        }
        let fractions = Vec::from_iter((0..=STOPS).map(|stop| f64::from(stop) / f64::from(STOPS)));
        let stops = Vec::from_iter(fractions.iter().map(|share| stretch.min * (1.0 - share) + stretch.max * share));
        let entry = |((label, value), share): ((String, f64), f64)| Entry {
            value: Some(json!(value)),
            ..Entry::new(label, colormap.at(share))
        };
        legend.legend = apart(&stops).into_iter().zip(stops).zip(fractions).map(entry).collect();
        (legend.style, legend.method, legend.stretch) = ("ramp", Some(method), vec![stretch]);
        (legend.colormap, legend.ramp) = (Some(colormap.name.clone()), Some(colormap.clone()));
        Self::Ramp(colormap, stretch)
    }

    /// Each limit belongs to the step above it.
    pub fn steps(values: &[f64], limits: Vec<f64>, colormap: &Colormap, legend: &mut Legend) -> Self {
        let count = limits.len() + 1;
        let (colors, mut counts) =
            (Vec::from_iter((0..count).map(|index| colormap.step(index, count))), vec![0; count]);
        values.iter().filter(|value| !value.is_nan()).for_each(|value| counts[step_of(&limits, *value)] += 1);
        let [low, high] = extremes(values.iter().chain(&limits).copied()).unwrap_or_default();
        let edges = [&[low], &limits[..], &[high]].concat();
        let labels = apart(&edges);
        let entry = |index: usize| {
            let label = match index {
                0 if low == edges[1] => format!("below {}", labels[1]),
                _ if edges[index] == high => format!("{} or more", labels[index]),
                _ => format!("{} – {}", labels[index], labels[index + 1]),
            };
            Entry {
                from: Some(edges[index]),
                to: Some(edges[index + 1]),
                count: Some(counts[index]),
                ..Entry::new(label, colors[index])
            }
        };
        (legend.style, legend.legend, legend.colormap) =
            ("steps", (0..count).map(entry).collect(), Some(colormap.name.clone()));
        Self::Steps(limits, colors)
    }

    /// In the file's colours, unless a colour map is asked for. Ranks and years without any get colours in order.
    pub fn classes(values: &[f64], band: &Band, spec: &Spec, quantity: &Quantity, legend: &mut Legend) -> Result<Self> {
        let mut counts = BTreeMap::new();
        for run in values.chunk_by(|a, b| a == b).filter(|run| !run[0].is_nan()) {
            *counts.entry((run[0] + 0.0).to_bits()).or_insert(0) += run.len() as u64;
        }
        let mut found = Vec::from_iter(counts.into_iter().map(|(bits, count)| (f64::from_bits(bits), count)));
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (table, names) = (band.colors(), band.class_names());
        let is_ordered = table.is_empty()
            && (quantity.has_role("rank") || super::naming::are_years(found.iter().map(|(value, _)| *value)));
        let colormap = spec.colormap.as_deref().or(is_ordered.then_some("viridis")).map(Colormap::named).transpose()?;
        let entry = |(index, (value, count)): (usize, &(f64, u64))| {
            let own = table.get(*value as usize).filter(|_| *value >= 0.0).map(|own| Color((*own).into()));
            let color = colormap.as_ref().map(|colormap| colormap.step(index, found.len())).or(own);
            let name = names.iter().find(|class| class.value == *value);
            let is_shared = |own: &str| {
                names
                    .iter()
                    .filter(|class| class.name == own && found.iter().any(|(value, _)| *value == class.value))
                    .count()
                    > 1
            };
            let label = match name {
                Some(class) if is_shared(&class.name) => format!("{} ({value})", class.name),
                Some(class) => class.name.clone(),
                None if quantity.kind == Kind::Mask && !quantity.is_tentative && [0.0, 1.0].contains(value) => {
                    ["No", "Yes"][*value as usize].to_owned()
                }
                None => value.to_string(),
            };
            Entry {
                value: Some(json!(value)),
                count: Some(*count),
                ..Entry::new(label, color.unwrap_or(Color::distinct(index)))
            }
        };
        legend.legend = found.iter().enumerate().map(entry).collect();
        (legend.style, legend.colormap) = ("classes", colormap.map(|colormap| colormap.name));
        Ok(Self::Classes(found.iter().zip(&legend.legend).map(|((value, _), entry)| (*value, entry.swatch)).collect()))
    }

    /// Of one value. NaN is clear.
    pub fn color(&self, value: f64) -> Color {
        match self {
            _ if value.is_nan() => Color::CLEAR,
            Self::Ramp(colormap, stretch) => colormap.at(stretch.fraction(value)),
            Self::Steps(limits, colors) => colors[step_of(limits, value)],
            Self::Classes(classes) => {
                let found = classes.get(classes.partition_point(|(own, _)| *own < value));
                found.filter(|(own, _)| *own == value).map_or(Color::MISSING, |(_, color)| *color)
            }
            Self::Rgb(_) | Self::Blank => Color::WHITE,
        }
    }

    /// A cell of three bands is clear only where all are empty, since pure red is often stored with 0 for nodata.
    pub fn paint(&self, bands: &[Vec<f64>]) -> Vec<Color> {
        let (Self::Rgb(stretches), [red, green, blue]) = (self, bands) else {
            return bands[0].iter().map(|value| self.color(*value)).collect();
        };
        let color = |((red, green), blue): ((&f64, &f64), &f64)| {
            let level = |band: usize, value: f64| (255.0 * stretches[band].fraction(value) + 0.5) as u8;
            let is_empty = red.is_nan() && green.is_nan() && blue.is_nan();
            Color([level(0, *red), level(1, *green), level(2, *blue), if is_empty { 0 } else { 255 }])
        };
        red.iter().zip(green).zip(blue).map(color).collect()
    }
}

fn step_of(limits: &[f64], value: f64) -> usize {
    limits.partition_point(|limit| *limit <= value)
}
