//! Maps of one area side by side, with one key.

use geowarrant_kit::prelude::*;

use super::{Figure, Key, draw_layers};
use crate::drawing::numbers::extremes;
use crate::drawing::{Canvas, Color, Rect, Sheet, Text};
use crate::layers::{Legend, Source, naming};
use crate::picture::{Drawn, Picture};
use crate::request::Call;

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
    let (beside, stacked) = ((3..=count).map(figure_for).fold(figure_for(2), largest), figure_for(1));
    // Wide maps would be slivers side by side.
    let (columns, figure) = if stacked.1.view.width > 1.6 * beside.1.view.width { stacked } else { beside };

    let mut drawn = draw_each(&own, &over, &figure)?;
    let groups = groups(&own, &drawn);
    for (members, change) in &groups {
        for place in members.iter().copied().filter(|_| members.len() > 1) {
            own[place] = Source::open(&own[place].spec().with(change.clone())?)?;
            drawn[place] = draw_each(&own[place..=place], &over, &figure)?.remove(0);
        }
    }
    let mut legends = Vec::from_iter(drawn.iter().map(|(_, legends)| legends[0].clone()));
    let (mut keyed, mut captions) = (drawn[0].1[1..].to_vec(), vec![String::new(); count]);
    for (members, _) in groups.iter().rev() {
        let all = Vec::from_iter(members.iter().map(|place| &legends[*place]));
        let key = if let [only] = all[..] { only.clone() } else { shared_legend(&own[members[0]], &all)? };
        for place in members.iter().copied() {
            let (spec, legend) = (own[place].spec(), &legends[place]);
            let is_unique = all.iter().filter(|other| other.title == legend.title).count() == 1;
            let title = spec.given_name().or_else(|| is_unique.then(|| legend.title.clone()));
            let name = match (title, legend.step.clone()) {
                (None, None) => vec![spec.caption()],
                (title, step) => title.into_iter().chain(step).collect(),
            };
            // Where there are several keys, a caption says which is its own.
            let of_key = (groups.len() > 1 && !is_unique).then(|| key.title.clone());
            captions[place] = Vec::from_iter(of_key.into_iter().chain(name)).join(", ");
        }
        keyed.push(Legend { step: None, ..key });
    }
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

/// The panels that share their colours, with the change that makes them.
fn groups(own: &[Source], drawn: &[(Canvas, Vec<Legend>)]) -> Vec<(Vec<usize>, Value)> {
    let mut groups = Vec::<(Vec<usize>, Value)>::new();
    for place in 0..own.len() {
        let joined = groups.iter().enumerate().find_map(|(group, (members, _))| {
            let members = [&members[..], &[place]].concat();
            let panels = Vec::from_iter(members.iter().map(|member| (&own[*member], &drawn[*member].1[0])));
            Some((group, common_scale(&panels)?, members))
        });
        match joined {
            Some((group, change, members)) => groups[group] = (members, change),
            None => groups.push((vec![place], Value::Null)),
        }
    }
    groups
}

/// The change that gives a colour one meaning in these panels. None unless they show measurements in one unit and colour map.
fn common_scale(panels: &[(&Source, &Legend)]) -> Option<Value> {
    let (own, legends): (Vec<&Source>, Vec<&Legend>) = panels.iter().copied().unzip();
    let are_alike = |legend: &&Legend| {
        ["ramp", "steps"].contains(&legend.style)
            && (&legend.unit, &legend.colormap) == (&legends[0].unit, &legends[0].colormap)
    };
    let given = |source: &Source| (source.spec().range, source.spec().breaks.clone());
    if !legends.iter().all(are_alike)
        || own.iter().any(|source| given(source) != given(own[0]) || source.spec().size.is_some())
    {
        return None;
    } else if given(own[0]) != (None, None) {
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
fn shared_legend(first: &Source, legends: &[&Legend]) -> Result<Legend> {
    let (mut legend, spec) = (legends[0].clone(), first.spec().with(json!({"name": null}))?);
    let all = || legends.iter().copied();
    let reach = extremes(all().flat_map(|legend| &legend.stretch).flat_map(|own| [own.data_min, own.data_max]));
    for (stretch, reach) in legend.stretch.iter_mut().zip(reach) {
        [stretch.data_min, stretch.data_max] = reach;
    }
    // The outer steps reach as far as any panel's values.
    if let (Some(breaks), "steps") = (&spec.breaks, legend.style) {
        let ends = all().flat_map(|legend| &legend.legend).flat_map(|entry| [entry.from, entry.to]).flatten();
        crate::layers::Palette::steps(&Vec::from_iter(ends), breaks.clone(), &spec.colormap("viridis")?, &mut legend);
    }
    // The words that all their names begin with, as in rain_2020 and rain_2021.
    let names = Vec::from_iter(all().map(|legend| {
        let name = legend.quantity.as_deref().filter(|name| Some(*name) != legend.step.as_deref());
        Vec::from_iter(name.and_then(|name| name.split(", ").next()).unwrap_or(&legend.name).split(['_', ' ', '.']))
    }));
    let is_common = |(place, word): &(usize, &&str)| names.iter().all(|name| name.get(*place) == Some(*word));
    let common = Vec::from_iter(names[0].iter().enumerate().take_while(is_common).map(|(_, word)| *word)).join("_");
    let common = Some(common).filter(|words| words.chars().any(char::is_alphabetic) && !naming::is_vague(words));
    let (title, unit) = naming::title(common.as_deref(), None, legend.unit.as_deref(), "values");
    let is_named_alike = all().all(|other| other.title == legend.title) && first.spec().given_name().is_none();
    if !is_named_alike {
        legend.title = naming::with_unit(&title, unit.as_deref());
    }
    Ok(legend)
}
