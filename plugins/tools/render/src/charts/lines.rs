//! Values over time, as lines. A step without a value leaves a gap.

use geowarrant_kit::prelude::*;

use super::plot::{Axis, Plot};
use super::series::Series;
use super::{fits, stack, table};
use crate::drawing::Color;
use crate::drawing::numbers::{extremes, multiples};
use crate::layers::Legend;
use crate::layers::legend::Entry;
use crate::picture::Line;
use crate::picture::{Drawn, Picture};
use crate::request::Call;

const MOST_DOTTED: usize = 80;

pub fn series(call: &Call) -> Result<Drawn> {
    call.spec.refuse(&["colormap", "percentiles", "breaks", "hillshade", "opacity", "color"], "to a series")?;
    let is_table = call.uris.is_none() && !call.spec.dataset()?.is_raster();
    let Series { steps, mut lines, mut legend, note } = if is_table { table::read(call)? } else { stack::read(call)? };
    let observed = lines.len();
    if let Some(method) = call.fit {
        lines.extend(fits::of(method, &steps, &lines, legend.quantity.as_deref())?);
    }
    let empty = || err!("nothing_to_draw", "{} has no value there at any step.", legend.name);
    let [low, high] =
        extremes(lines.iter().flat_map(|(_, values)| values.iter().flatten().copied())).ok_or_else(empty)?;

    let sheet = call.sheet(&call.stack_name(legend.quantity.as_deref()));
    let dates = steps.iter().map(|(date, _)| *date).collect::<Option<Vec<_>>>().map(|dates| places_of(&dates));
    let (places, x) = match dates.filter(|dates| dates[0] < dates[dates.len() - 1]) {
        Some(dates) => (dates.clone(), time_axis(dates[0], dates[dates.len() - 1], (sheet.width / 130.0).max(3.0))),
        None => {
            call::warn(
                "no_dates",
                "The steps have no dates that tell them apart, so they are evenly spaced. Pass dates.",
            );
            let marks = steps
                .iter()
                .zip(0..)
                .step_by(steps.len().div_ceil(6))
                .map(|((_, label), at)| (f64::from(at), report::clip(label, 16)));
            (
                Vec::from_iter((0..steps.len()).map(|at| at as f64)),
                Axis {
                    range: [-0.5, steps.len() as f64 - 0.5],
                    marks: marks.collect(),
                    caption: String::new(),
                    is_named: false,
                },
            )
        }
    };
    if !is_table {
        legend.entitle(&call.spec, legend.quantity.clone().as_deref(), None);
    }
    let y = match call.spec.range {
        Some(range) => Axis::of_numbers(range, 7.0, legend.title.clone()),
        None => Axis::around([low, high], 7.0, legend.title.clone()),
    };
    (legend.style, legend.symbol) = ("classes", Some("line"));
    legend.legend = lines.iter().zip(0..).map(|((name, _), index)| Entry::new(name, Color::distinct(index))).collect();
    let key = (lines.len() > 1).then(|| Legend { title: String::new(), step: None, method: None, ..legend.clone() });
    let mut plot = Plot::new(sheet, [x, y], key, &note);
    for (number, ((_, values), Entry { swatch, .. })) in lines.iter().zip(&legend.legend).enumerate() {
        let (is_fit, has_fit) = (number >= observed, number < observed && call.fit.is_some());
        let points = Vec::from_iter(places.iter().zip(values).map(|(x, value)| value.map(|y| plot.at(*x, y))));
        // In a table, groups need not share their dates.
        let runs = points
            .split(|point| point.is_none() && !(is_table && lines.len() > 1))
            .map(|run| Vec::from_iter(run.iter().flatten().copied()));
        for run in runs {
            run.iter()
                .filter(|_| has_fit || (steps.len() <= MOST_DOTTED && !is_fit) || run.len() == 1)
                .for_each(|point| plot.canvas.dot(*point, 3.2, *swatch));
            if !has_fit {
                plot.canvas.stroke(&[run], *swatch, 1.8);
            }
        }
    }
    let series = lines
        .into_iter()
        .zip(&legend.legend)
        .map(|((_, values), entry)| Line { name: entry.label.clone(), color: entry.color.clone(), values })
        .collect();
    Ok(plot.finish(Picture {
        series,
        steps: steps.into_iter().map(|(_, label)| label).collect(),
        legends: vec![legend],
        ..Picture::default()
    }))
}

/// In years. Months or years that are dated by their last day stand at their start, or each would be read as the next.
fn places_of(dates: &[Date]) -> Vec<f64> {
    let is_last_day = |date: &Date| Date::from_years(date.years() + 1.0 / 365.25).day() == 1;
    let months = if dates.iter().all(|date| date.month_number() % 12 == 11) { 12 } else { 1 };
    let are_ends = dates.iter().all(is_last_day)
        && dates.array_windows().all(|[one, next]| one.month_number() < next.month_number());
    let start = |date: &Date| Date::month(date.month_number() / months * months);
    dates.iter().map(|date| if are_ends { start(date) } else { *date }.years()).collect()
}

/// Marked at the starts of years, months, days or hours.
fn time_axis(first: f64, last: f64, count: f64) -> Axis {
    let range = [first - 0.03 * (last - first), last + 0.03 * (last - first)];
    let least = (range[1] - range[0]) / count;
    let text =
        |date: Date, letters: usize| format!("{date}T00:00").replacen('T', " ", 1).chars().take(letters).collect();
    let marks = if least > 0.04 {
        let months = [1.0, 2.0, 3.0, 6.0]
            .into_iter()
            .find(|months| *months >= 12.0 * least)
            .unwrap_or(12.0 * report::round_step(least.max(1.0)));
        let [from, to] = range.map(|years| (years - Date::month(0).years()) * 12.0);
        let starts = multiples(from - 2.0, to + 2.0, months).into_iter().map(|number| Date::month(number as i64));
        starts
            .map(|date| (date.years(), text(date, if months < 12.0 { 7 } else { 4 })))
            .filter(|(at, _)| (range[0]..=range[1]).contains(at))
            .collect()
    } else {
        const MINUTES: f64 = 365.25 * 1440.0;
        let steps = [1.0, 10.0, 30.0, 60.0, 180.0, 360.0, 720.0, 1440.0, 2880.0, 7200.0, 10_080.0];
        let step = steps.into_iter().find(|step| *step >= least * MINUTES).unwrap_or(20_160.0);
        let times =
            multiples(range[0] * MINUTES, range[1] * MINUTES, step).into_iter().map(|minutes| minutes / MINUTES);
        times.map(|at| (at, text(Date::from_years(at), if step < 1440.0 { 16 } else { 10 }))).collect()
    };
    Axis { range, marks, caption: String::new(), is_named: false }
}
