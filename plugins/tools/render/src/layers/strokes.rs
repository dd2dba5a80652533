//! Drawing features: their fills, outlines and circles.

use super::VectorLayer;
use super::{Feature, Labels, Legend, Symbols, Wanted};
use crate::drawing::{Canvas, Color};
use crate::view::View;
use geowarrant_kit::prelude::*;

const MOST_FEATURES: usize = 1_000_000;
/// Beyond these, edges would hide the colours.
const MOST_OUTLINED: usize = 10_000;
/// Beyond these, casings would hide the ground.
const MOST_CASED: usize = 200;

impl VectorLayer {
    /// `place` counts the layers beneath.
    pub fn draw(&self, view: &View, canvas: &mut Canvas, place: usize, labels: &mut Labels) -> Result<Legend> {
        self.own_extent()?;
        let features = self.features(view, &Wanted { fields: &self.drawn_fields(), most_features: MOST_FEATURES })?;
        let symbols = Symbols::of(self, &features, place)?;
        if let Some(radii) = &symbols.radii {
            draw_circles(&features, radii, &symbols, canvas, place);
        } else {
            if place > 0 {
                draw_casings(&features, &symbols, canvas);
            }
            for (number, (feature, color)) in features.iter().zip(&symbols.colors).enumerate() {
                draw_feature(feature, *color, &symbols, canvas);
                if number % 4096 == 0 {
                    call::progress(number as f64 / features.len() as f64)?;
                }
            }
        }
        canvas.flatten_if_crowded();
        if self.label.is_some() {
            labels.add(&features, symbols.radii.as_deref());
        }
        Ok(symbols.legend)
    }
}

/// A pale edge under a dark line, or the reverse, shows it on any ground.
fn draw_casings(features: &[Feature], symbols: &Symbols, canvas: &mut Canvas) {
    let count = features.len();
    for (feature, color) in features.iter().zip(&symbols.colors).filter(|_| count <= MOST_CASED) {
        let casing = if color.is_pale() { Color::INK } else { Color::WHITE }.faded(0.7 * symbols.opacity);
        if !symbols.are_filled {
            canvas.stroke(&feature.rings, casing, outline_width(count) + 1.4);
        }
        canvas.stroke(&feature.lines, casing, 2.0 * weight(count) + 1.4);
    }
}

/// The largest first, so that none is hidden.
fn draw_circles(features: &[Feature], radii: &[f64], symbols: &Symbols, canvas: &mut Canvas, place: usize) {
    for feature in features.iter().filter(|_| place == 0) {
        canvas.fill(&feature.rings, Color::gray(238));
        canvas.stroke(&feature.rings, Color::gray(170), 0.6);
    }
    let zeros = features.iter().zip(radii).filter(|(_, radius)| **radius == 0.0);
    zeros.filter_map(|(feature, _)| feature.anchor()).for_each(|centre| canvas.cross(centre));
    let mut order = Vec::from_iter((0..features.len()).filter(|place| radii[*place] > 0.0));
    order.sort_by(|a, b| radii[*b].total_cmp(&radii[*a]));
    for (place, centre) in order.into_iter().filter_map(|place| Some((place, features[place].anchor()?))) {
        canvas.dot(centre, radii[place] + 0.8, Color::WHITE.faded(symbols.opacity));
        canvas.dot(centre, radii[place], symbols.colors[place].faded(symbols.opacity));
    }
}

/// Of the symbols of so many features.
fn weight(count: usize) -> f64 {
    match count {
        0..=200 => 1.0,
        201..=2000 => 0.6,
        _ => 0.4,
    }
}

fn outline_width(count: usize) -> f64 {
    weight(count) * if count > 30 { 0.9 } else { 1.6 }
}

fn draw_feature(feature: &Feature, color: Color, symbols: &Symbols, canvas: &mut Canvas) {
    let (count, faded) = (symbols.colors.len(), color.faded(symbols.opacity));
    let weight = weight(count);
    match Bounds::of(feature.rings.iter().flatten().copied()) {
        // It would be too faint to see.
        Some(own) if own.width().max(own.height()) < 1.0 => canvas.dot(Point::new(own.min_x, own.min_y), 0.7, faded),
        Some(_) if symbols.are_filled => {
            canvas.fill(&feature.rings, faded);
            let edge = if count <= MOST_OUTLINED { Color::gray(50).faded(0.7) } else { faded };
            canvas.stroke(&feature.rings, edge, 0.8 * weight);
        }
        Some(_) => canvas.stroke(&feature.rings, faded, outline_width(count)),
        None => {}
    }
    canvas.stroke(&feature.lines, faded, 2.0 * weight);
    for point in &feature.points {
        if count <= MOST_OUTLINED {
            canvas.dot(*point, 4.5 * weight + 1.0, Color::WHITE.faded(symbols.opacity));
        }
        canvas.dot(*point, 4.5 * weight, faded);
    }
}
