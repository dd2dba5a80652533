//! Maps of one area side by side, with one key.

use geowarrant_kit::prelude::*;

use super::{Figure, Key, draw_layers};
use crate::drawing::numbers::extremes;
use crate::drawing::{Canvas, Color, Rect, Sheet, Text};
use crate::layers::{Legend, Source};
use crate::picture::{Drawn, Picture};
use crate::render::Call;

const MARGIN: f64 = 16.0;
const GAP: f64 = 10.0;
const CAPTION: f64 = 20.0;
const FOOT: f64 = 40.0;

/// A layer of one colour lies on every panel, and each other layer has a panel of its own.
pub fn panels(call: &Call) -> Result<Drawn> {
    let sources = call.sources()?;
    let (space, bounds) = call.scope(&sources)?;
    let is_plain =
        |source: &Source| matches!(source, Source::Vector(layer) if layer.field.is_none() && layer.size.is_none());
    let (over, mut own): (Vec<_>, Vec<_>) = sources.into_iter().partition(is_plain);
    if own.len() < 2 {
        bail_argument!("panels needs two or more rasters, or layers with a field. Pass them as layers.");
    }
    let (sheet, count) = (call.sheet("").furnished(), own.len());
    let figure_for = |columns: usize| {
        let width = (sheet.width - MARGIN - Key::WIDTH) / columns as f64 - GAP;
        let height = (sheet.height - sheet.heading() - FOOT) / count.div_ceil(columns) as f64 - CAPTION - GAP;
        (
            columns,
            Figure::new(
                Sheet { width, height: height.max(8.0), is_bare: true, ..sheet.clone() },
                space.clone(),
                bounds,
            ),
        )
    };
    let largest =
        |best: (usize, Figure), next: (usize, Figure)| if next.1.view.width >= best.1.view.width { next } else { best };
    let (columns, figure) = (3..=count).map(figure_for).fold(figure_for(2), largest);

    let mut drawn = draw_each(&own, &over, &figure)?;
    let shared = common_scale(&own, &drawn);
    if let Some(change) = &shared {
        own = own.iter().map(|source| Source::open(&source.spec().with(change.clone())?)).collect::<Result<_>>()?;
        drawn = draw_each(&own, &over, &figure)?;
    }
    let mut legends = Vec::from_iter(drawn.iter().map(|(_, legends)| legends[0].clone()));
    let captions = Vec::from_iter(own.iter().zip(&legends).map(|(source, legend)| {
        source
            .spec()
            .given_name()
            .or(legend.step.clone())
            .unwrap_or_else(|| if shared.is_some() { source.spec().caption() } else { legend.title.clone() })
    }));
    let mut keyed = drawn[0].1[1..].to_vec();
    keyed.extend(if shared.is_some() {
        vec![unnamed(&own[0], &drawn)?]
    } else {
        legends.iter().rev().cloned().collect()
    });
    legends.extend_from_slice(&drawn[0].1[1..]);

    let (view, top) = (&figure.view, sheet.heading());
    let [across, down] = [view.width + GAP, view.height + CAPTION + GAP];
    let frame = Rect::new(MARGIN, top, columns as f64 * across - GAP, count.div_ceil(columns) as f64 * down - GAP);
    let key = Key::new(&keyed, sheet.height - top - FOOT);
    let bottom = frame.bottom().max(top + key.height);
    let mut canvas = sheet.canvas(frame.right() + key.width, bottom + FOOT, Color::WHITE);
    sheet.write_title(&mut canvas, MARGIN);
    for (place, ((map, _), caption)) in drawn.iter().zip(&captions).enumerate() {
        let (x, y) = (MARGIN + (place % columns) as f64 * across, top + (place / columns) as f64 * down);
        let part = Rect::new(sheet.snapped(x), sheet.snapped(y + CAPTION), view.width, view.height);
        canvas.text(x, y + 8.0, &Text::PLAIN.shortened(caption, view.width), Text::PLAIN);
        canvas.paste(map, (part.x * sheet.scale).round() as u32, (part.y * sheet.scale).round() as u32);
        canvas.frame(part, Color::FAINT_INK);
    }
    key.draw(&mut canvas, frame.right(), top);
    let scale_bar = figure.mark_foot(&mut canvas, Point::new(MARGIN + 4.0, bottom + 22.0))?;
    let (crs, first) = (
        view.space.crs.as_ref().map(|crs| crs.short_text()),
        Rect::new(MARGIN, top + CAPTION, view.width, view.height),
    );
    Ok(Drawn::new(
        canvas,
        first,
        Picture { bounds: Some(bounds.to_array()), crs, scale_bar, legends, ..Picture::default() },
    ))
}

/// Each with its own legend first.
fn draw_each(own: &[Source], over: &[Source], figure: &Figure) -> Result<Vec<(Canvas, Vec<Legend>)>> {
    let draw = |source: &Source| {
        let mut canvas = figure.blank(Color::WHITE);
        let legends = draw_layers(&Vec::from_iter([source].into_iter().chain(over)), figure, &mut canvas, 0)?;
        match legends.first().is_some_and(|first| first.name == source.spec().name()) {
            true => Ok((canvas, legends)),
            false => {
                Err(err!("nothing_to_draw", "Nothing of {} lies in the picture. Check bounds.", source.dataset().name))
            }
        }
    };
    own.iter().map(draw).collect()
}

/// The change that gives a colour one meaning in all panels. None unless they show measurements in one unit and colour map.
fn common_scale(own: &[Source], drawn: &[(Canvas, Vec<Legend>)]) -> Option<Value> {
    let legends = Vec::from_iter(drawn.iter().map(|(_, legends)| &legends[0]));
    let are_alike = |legend: &&Legend| {
        ["ramp", "steps"].contains(&legend.style)
            && (&legend.unit, &legend.colormap) == (&legends[0].unit, &legends[0].colormap)
    };
    let given = |source: &Source| (source.spec().range, source.spec().breaks.clone());
    if !legends.iter().all(are_alike)
        || own.iter().any(|source| given(source) != given(&own[0]) || source.spec().size.is_some())
    {
        return None;
    } else if given(&own[0]) != (None, None) {
        return Some(json!({}));
    }
    let ends = |legend: &Legend| {
        let steps = legend.legend.iter().flat_map(|entry| [entry.from, entry.to]).flatten();
        extremes(legend.stretch.iter().flat_map(|stretch| [stretch.min, stretch.max]).chain(steps))
    };
    let ranges = legends.iter().map(|legend| ends(legend)).collect::<Option<Vec<_>>>()?;
    let [low, high] = extremes(ranges.iter().flatten().copied())?;
    // Without a unit, values of quite another size are of something else.
    let are_comparable =
        legends[0].unit.is_some() || ranges.iter().all(|[least, most]| most - least > (high - low) / 10.0);
    (are_comparable && low < high).then(|| json!({"range": [low, high], "percentiles": null}))
}

/// The first panel's legend, as one for them all.
fn unnamed(first: &Source, drawn: &[(Canvas, Vec<Legend>)]) -> Result<Legend> {
    let (mut legend, spec) = (drawn[0].1[0].clone(), first.spec().with(json!({"name": null}))?);
    let all = || drawn.iter().map(|(_, legends)| &legends[0]);
    let reach = extremes(all().flat_map(|legend| &legend.stretch).flat_map(|own| [own.data_min, own.data_max]));
    for (stretch, reach) in legend.stretch.iter_mut().zip(reach) {
        [stretch.data_min, stretch.data_max] = reach;
    }
    // The outer steps reach as far as any panel's values.
    if let (Some(breaks), "steps") = (&spec.breaks, legend.style) {
        let ends = all().flat_map(|legend| &legend.legend).flat_map(|entry| [entry.from, entry.to]).flatten();
        crate::layers::Palette::steps(&Vec::from_iter(ends), breaks.clone(), &spec.colormap("viridis")?, &mut legend);
    }
    let name =
        |legend: &Legend| legend.quantity.as_deref().map(|words| words.split(", ").next().unwrap_or(words).to_owned());
    let common = name(&legend).filter(|own| all().all(|other| name(other).as_ref() == Some(own)));
    legend.entitle(&spec, common.as_deref(), None);
    if common.is_none() {
        legend.title = legend.unit.clone().unwrap_or_default();
    }
    Ok(Legend { step: None, ..legend })
}
