//! How a raster's values, or a field's, are spread.

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::fill_among;
use geowarrant_kit::vector::number;

use super::plot::{Axis, Plot};
use crate::drawing::numbers::{extremes, multiples, to_step};
use crate::drawing::{Color, Sheet, Text};
use crate::layers::legend::Stretch;
use crate::layers::{Legend, Overviews, Plane, RasterLayer, Source, Spec, VectorLayer, by_field};
use crate::picture::Histogram;
use crate::picture::{Drawn, Picture};
use crate::request::Call;

const MOST_CELLS: u64 = 1 << 22;
const MOST_ROWS: usize = 2_000_000;
const MOST_BINS: f64 = 80.0;
const MOST_BARS: usize = 24;

struct Values {
    /// Of each band.
    numbers: Vec<Vec<f64>>,
    legend: Legend,
    /// What is counted.
    unit: &'static str,
    note: String,
}

pub fn histogram(call: &Call) -> Result<Drawn> {
    let [source] = &call.sources()?[..] else {
        bail_argument!("A histogram is of one layer. Pass uri.");
    };
    let values = match source {
        Source::Raster(layer) => of_raster(layer, call)?,
        Source::Vector(_) if call.bounds.is_some() => {
            bail_argument!("A field's histogram takes no bounds. Pass the handle from vector_query as uri.");
        }
        Source::Vector(layer) => of_field(layer)?,
    };
    let (spec, sheet) = (source.spec(), call.sheet(&source.spec().caption()));
    let is_classed = values.legend.style == "classes" || spec.breaks.is_some();
    if values.legend.legend.iter().all(|entry| entry.count.unwrap_or(0) == 0)
        && values.numbers.iter().all(Vec::is_empty)
    {
        bail!("nothing_to_draw", "{} has no valid value there to count.", source.dataset().name);
    }
    Ok(if is_classed { bars(values, sheet) } else { bins(values, spec, sheet) })
}

fn of_raster(layer: &RasterLayer, call: &Call) -> Result<Values> {
    let window =
        call.area(&layer.space)?.map_or(Ok(layer.whole()), |(bounds, space)| layer.window_under(&bounds, &space))?;
    let plane =
        Plane::read(layer, window, Plane::size_of(window, MOST_CELLS / layer.bands.len() as u64), Overviews::Avoided)?;
    let finite = |band: &Vec<f64>| band.iter().copied().filter(|value| value.is_finite()).collect();
    let numbers: Vec<Vec<f64>> = plane.bands.iter().map(finite).collect();
    let legend = Legend { read: Some(plane.reading()), ..layer.palette(&numbers)?.1 };
    let [valid, read, all] =
        [numbers[0].len() as u64, plane.size.cells(), window.cells()].map(|count| to_step(count as f64, 1.0));
    let note = match read == all {
        true => format!("{valid} valid cells of {all}"),
        false => format!("{valid} valid cells in an even sample of {read} from {all}"),
    };
    Ok(Values { numbers, legend, unit: "cells", note })
}

fn of_field(layer: &VectorLayer) -> Result<Values> {
    let field = layer.field.as_ref().ok_or_else(|| Error::invalid_argument("Pass field, the attribute to count."))?;
    let cells = layer.columns(std::slice::from_ref(field), MOST_ROWS)?.concat();
    let mut legend = Legend { feature_count: Some(cells.len()), ..Legend::of(&layer.spec) };
    by_field(layer, field, &Vec::from_iter(&cells), &mut legend)?;
    let mut numbers = Vec::from_iter(cells.iter().filter_map(number).filter(|value| value.is_finite()));
    let mark = fill_among(numbers.iter().copied());
    numbers.retain(|value| Some(*value) != mark);
    let missing = cells.iter().filter(|cell| cell.is_null() || (mark.is_some() && number(cell) == mark)).count();
    let note = format!("{} features, {missing} without a value", to_step(cells.len() as f64, 1.0));
    Ok(Values { numbers: vec![numbers], legend, unit: "features", note })
}

/// Round ones, unless a range is given. Whole numbers get bins that each hold equally many of them.
fn edges(numbers: &[Vec<f64>], spec: &Spec) -> Vec<f64> {
    let all = numbers.concat();
    let (Stretch { min, max, .. }, _) =
        Stretch::of(&all, spec, extremes(all.iter().copied()).filter(|[low, high]| low < high));
    let step = report::round_step((max - min) / (2.0 * (all.len() as f64).sqrt()).clamp(10.0, MOST_BINS));
    let is_whole = all.iter().all(|value| value.fract() == 0.0);
    let step = if is_whole { step.max(1.0) } else { step };
    let last = if is_whole { (max / step).floor() + 1.0 } else { (max / step).ceil() };
    let round = multiples((min / step).floor() * step, last * step, step);
    if round.len() > 1 && (spec.range.is_none() || (round[0] == min && round.contains(&max))) {
        return round.into_iter().filter(|edge| spec.range.is_none() || *edge <= max).collect();
    }
    (0..=50).map(|part| min + (max - min) * f64::from(part) / 50.0).collect()
}

fn bins(Values { numbers, mut legend, unit, mut note }: Values, spec: &Spec, sheet: Sheet) -> Drawn {
    let edges = edges(&numbers, spec);
    let (bins, span) = (edges.len() - 1, [edges[0], edges[edges.len() - 1]]);
    let (mut counts, mut outside) = (vec![vec![0; bins]; numbers.len()], vec![[0; 2]; numbers.len()]);
    for (band, value) in
        numbers.iter().enumerate().flat_map(|(band, values)| values.iter().map(move |value| (band, *value)))
    {
        match edges.partition_point(|edge| *edge <= value) {
            0 => outside[band][0] += 1,
            _ if value > span[1] => outside[band][1] += 1,
            after => counts[band][after.min(bins) - 1] += 1,
        }
    }
    if outside[0] != [0, 0] {
        note += &format!("; {} lie below the axis and {} above it", outside[0][0], outside[0][1]);
    }
    let is_rgb = numbers.len() == 3;
    legend.legend.retain(|_| is_rgb);
    legend
        .legend
        .iter_mut()
        .for_each(|entry| entry.label = entry.label.rsplit_once(':').map_or("", |(name, _)| name).to_owned());
    (legend.style, legend.method, legend.colormap, legend.ramp) =
        (if is_rgb { "rgb" } else { "single" }, None, None, None);
    let reach = |values: &Vec<f64>| {
        extremes(values.iter().copied()).map(|[data_min, data_max]| Stretch {
            min: span[0],
            max: span[1],
            data_min,
            data_max,
        })
    };
    legend.stretch = numbers.iter().filter_map(reach).collect();
    let x = Axis::of_numbers(span, sheet.width / 90.0, legend.title.clone());
    let y = Axis::of_counts(counts.iter().flatten().copied().max().unwrap_or(0), unit);
    let mut plot = Plot::new(sheet, [x, y], is_rgb.then(|| legend.clone()), &note);
    for (band, counts) in counts.iter().enumerate() {
        let color = legend.legend.get(band).map_or(Color::distinct(0), |entry| entry.swatch);
        let bars = || edges.windows(2).zip(counts).map(|(ends, count)| ([ends[0], ends[1]], *count as f64));
        bars()
            .filter(|(_, count)| *count > 0.0)
            .for_each(|(ends, count)| plot.bar(ends, [0.0, count], color.faded(if is_rgb { 0.15 } else { 1.0 })));
        if is_rgb {
            let outline = bars().flat_map(|(ends, count)| ends.map(|x| plot.at(x, count))).collect();
            plot.canvas.stroke(&[outline], color, 1.5);
        }
    }
    let bounds = Some(plot.spans());
    plot.finish(Picture {
        bounds,
        legends: vec![legend],
        histogram: Some(Histogram { edges, counts, outside }),
        ..Picture::default()
    })
}

fn bars(Values { legend, unit, mut note, .. }: Values, sheet: Sheet) -> Drawn {
    let (total, mut shown) = (legend.legend.iter().filter_map(|entry| entry.count).sum::<u64>(), legend.clone());
    shown.shorten(MOST_BARS);
    shown.unlisted_count.iter().for_each(|count| note += &format!("; {count} rarer classes are not shown"));
    let y = Axis::of_names(shown.legend.iter().map(|entry| entry.label.clone()), legend.title.clone());
    let mut x = Axis::of_counts(shown.legend.iter().filter_map(|entry| entry.count).max().unwrap_or(0), unit);
    x.range[1] *= 1.04;
    let mut plot = Plot::new(sheet, [x, y], None, &note);
    for (place, entry) in shown.legend.iter().enumerate() {
        let (length, middle) = (entry.count.unwrap_or(0) as f64, Axis::row(place));
        plot.bar([0.0, length], [middle - 0.38, middle + 0.38], entry.swatch);
        let end = plot.at(length, middle);
        plot.canvas.text(
            end.x + 6.0,
            end.y,
            &report::percent(length / total as f64),
            Text { has_halo: true, ..Text::SMALL },
        );
    }
    plot.finish(Picture { legends: vec![legend], ..Picture::default() })
}
