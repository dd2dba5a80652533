//! A small map that shows where the large one lies.

use geowarrant_kit::prelude::*;

use super::Figure;
use crate::drawing::{Canvas, Color, Sheet};
use crate::layers::{Labels, Source, Spec, extent_of};

const SIZE: [f64; 2] = [176.0, 130.0];
const MARKER: Color = Color([220, 38, 38, 255]);

pub fn inset(outlines: &InputVector, map: &Figure) -> Result<Canvas> {
    let spec: Spec = from_json(&json!({"uri": outlines.name(), "color": "#e4e4e4"}).to_string())?;
    let sources = [Source::open(&spec)?];
    let [Source::Vector(layer)] = &sources else {
        bail_argument!("locator needs outlines, and {outlines} is a raster.")
    };
    let (space, sheet) =
        (layer.space.clone(), Sheet { width: SIZE[0], height: SIZE[1], is_bare: true, ..map.sheet.clone() });
    let whole = extent_of(&sources, &space)?;
    let shown = map.view.space.project(&map.view.bounds, &space, "The map")?;
    let shown = shown.and_then(|own| Some(own.shifted(*space.shifts(&own, &whole).first()?)));
    let shown =
        shown.ok_or_else(|| err_argument!("The map lies outside {outlines}. Pass a locator that surrounds it."))?;

    let figure = Figure::new(sheet, space, whole.union(shown));
    let mut canvas = figure.blank(Color::WHITE);
    layer.draw(&figure.view, &mut canvas, 0, &mut Labels::default())?;
    // Its outlines must not outweigh the marker.
    canvas.fill_rect(canvas.area(), Color::WHITE.faded(0.55));
    let edge = Vec::from_iter(shown.outline(1).into_iter().map(|corner| figure.view.pixel_of(corner)));
    match Bounds::of(edge.iter().copied()).filter(|own| own.width().max(own.height()) < 6.0) {
        Some(small) => canvas.dot(small.lattice(2)[4], 3.5, MARKER),
        None => canvas.stroke(&[edge], MARKER, 1.6),
    }
    Ok(canvas)
}
