//! Maps as pictures: one, an animation of them, or a CRS's distortion.

mod animation;
mod distortion;
mod figure;
mod key;
mod locator;
mod panels;
mod scale;

use std::borrow::Borrow;

use geowarrant_kit::prelude::*;

use crate::drawing::{Canvas, Color};
use crate::layers::{Labels, Legend, Source};
use crate::picture::Drawn;
use crate::request::Call;
pub use animation::animation;
pub use distortion::distortion;
use figure::Figure;
pub use key::Key;
pub use panels::panels;

pub fn map(call: &Call) -> Result<Drawn> {
    let sources = call.sources()?;
    let (space, bounds) = call.scope(&sources)?;
    let sheet = call.sheet(&sources[0].spec().caption());
    let figure = Figure::new(if call.locator.is_some() { sheet.furnished() } else { sheet }, space, bounds);
    let has_raster = sources.iter().any(|source| matches!(source, Source::Raster(_)));
    let mut canvas = figure.blank(if has_raster { Color::CLEAR } else { Color::WHITE });
    let legends = draw_layers(&sources, &figure, &mut canvas, 0)?;
    if legends.is_empty() {
        let extent = sources[0].extent(sources[0].space())?.map(|own| own.text()).unwrap_or_default();
        let (name, remedy) = (&sources[0].dataset().name, "Check bounds and geometry_crs, and that x comes first");
        bail!("nothing_to_draw", "Nothing lies in the picture; {name} spans {extent}. {remedy}.");
    }
    if let [Source::Raster(first), ..] = &sources[..]
        && !first.is_placed()
    {
        warning!("not_georeferenced", "{} is placed nowhere, so the axes count its cells.", first.dataset.name);
    }
    let inset = call.locator.as_ref().map(|outlines| locator::inset(outlines, &figure)).transpose()?;
    figure.finish(canvas, legends, inset)
}

/// The legends of those that show. `beneath` counts the layers already there.
fn draw_layers(
    sources: &[impl Borrow<Source>],
    figure: &Figure,
    canvas: &mut Canvas,
    beneath: usize,
) -> Result<Vec<Legend>> {
    let (mut legends, mut is_shaded) = (Vec::new(), false);
    let mut labels = Labels::default();
    for (number, source) in sources.iter().map(Borrow::borrow).enumerate() {
        let name = &source.dataset().name;
        call::begin_step(&format!("Drawing {name}"), (number + 1) as f64 / sources.len() as f64);
        let legend = match source {
            Source::Vector(layer) => Some(layer.draw(&figure.view, canvas, beneath + number, &mut labels)?)
                .filter(|legend| legend.feature_count != Some(0)),
            Source::Raster(layer) => match layer.sample(&figure.pixels())? {
                Some(sampled) => {
                    let (palette, mut legend) = layer.palette(&sampled.plane.measured())?;
                    layer.draw(&sampled, &palette, &mut legend, canvas, is_shaded)?;
                    Some(legend)
                }
                None => None,
            },
        };
        is_shaded = source.spec().is_underlay();
        if legend.is_none() {
            warning!(
                "layer_not_visible",
                "Nothing of {name} lies in the picture. If it should, its CRS or the bounds are wrong."
            );
        }
        legends.extend(legend);
    }
    labels.draw(canvas);
    Ok(legends)
}
