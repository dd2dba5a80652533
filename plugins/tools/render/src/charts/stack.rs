//! A series from a stack: the cell under a point, or the mean over an area, weighted by the ground that each cell covers.

use geowarrant_kit::prelude::*;

use super::series::{Series, too_many_lines};
use crate::layers::{Legend, Overviews, Plane, RasterLayer, VectorLayer, text_of};
use crate::request::Call;
use crate::steps::Step;
use crate::view::Space;

const MOST_STEPS: usize = 5000;
/// Of each step. A larger area is sampled evenly.
const MOST_CELLS: u64 = 1 << 18;

struct Place {
    name: String,
    /// None for the whole raster.
    shape: Option<(Geometries, Space)>,
}

/// The cells of one file that a place takes, with the weight of each that is read.
struct Cover {
    window: Window,
    weights: Vec<f64>,
}

pub fn read(call: &Call) -> Result<Series> {
    let steps = Step::all(call, MOST_STEPS)?;
    let (first, places) = (&steps[0], places(call, &steps[0].layer)?);
    too_many_lines(places.len() * first.bands.len())?;
    first.layer.dataset.channel(Some(first.bands[0]))?.require_no_fill(|_| false)?;
    let mut lines = Vec::new();
    let (mut is_averaged, mut is_sampled) = (false, false);
    for (place, number) in places.iter().zip(1..) {
        call::begin_step(&format!("Reading {}", place.name), f64::from(number) / places.len() as f64);
        let mut values = vec![Vec::new(); first.bands.len()];
        let mut is_covered = false;
        for file in steps.chunk_by(|a, b| a.layer.dataset.name == b.layer.dataset.name) {
            let cover = Cover::of(place, &file[0].layer)?;
            if let Some(cover) = &cover {
                (is_covered, is_averaged, is_sampled) =
                    (true, is_averaged || cover.window.cells() > 1, is_sampled || cover.window.cells() > MOST_CELLS);
            }
            if is_averaged && matches!(first.layer.kind, DataKind::Categorical | DataKind::Circular) {
                let remedy = "Pass points, use zonal_stats, or state data_kind if they are measurements";
                bail_argument!(
                    "{} holds {} values, whose mean says nothing. {remedy}.",
                    first.layer.dataset.name,
                    first.layer.kind
                );
            }
            for step in file {
                let missing = || err_argument!("{} has fewer bands than the first step. Pass band.", step.label);
                for (at, line) in values.iter_mut().enumerate() {
                    let layer = step.layer.with_bands(step.bands.get(at..=at).ok_or_else(missing)?);
                    line.push(cover.as_ref().map(|cover| cover.mean(&layer)).transpose()?.flatten());
                }
                call::progress(values[0].len() as f64 / steps.len() as f64)?;
            }
        }
        if !is_covered && places.len() == 1 {
            return Err(first.layer.missed("the places given"));
        } else if !is_covered {
            warning!("outside_extent", "{} lies off the raster, so it has no line.", place.name);
        }
        let name = |at: usize| {
            let band = Some(first.names[at].clone())
                .filter(|name| !name.is_empty())
                .unwrap_or(format!("band {}", first.bands[at]));
            match (places.len(), first.bands.len()) {
                (_, 1) => place.name.clone(),
                (1, _) => band,
                _ => format!("{}, {band}", place.name),
            }
        };
        lines.extend(values.into_iter().enumerate().map(|(at, values)| (name(at), values)));
    }
    let method = match (is_averaged, is_sampled) {
        (false, _) => "the cell under the point",
        (true, false) => "mean of the valid cells, weighted by ground area",
        (true, true) => "mean of an even sample of the valid cells, weighted by ground area",
    };
    let quantity = first.quantity()?.filter(|_| first.bands.len() == 1);
    let name = call.stack_name(quantity.as_deref());
    let legend = Legend {
        name,
        quantity,
        unit: first.layer.legend()?.unit,
        method: Some(method.to_owned()),
        ..Legend::default()
    };
    let note =
        if let [only] = &places[..] { format!("{}: {method}", only.name) } else { format!("Each line: {method}") };
    Ok(Series { steps: steps.into_iter().map(|step| (step.date, step.label)).collect(), lines, legend, note })
}

fn places(call: &Call, raster: &RasterLayer) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    for [x, y] in call.points.iter().flatten() {
        let shape = Geometries::parse(&[format!("POINT ({x} {y})")])?;
        places.push(Place { name: format!("{x}, {y}"), shape: Some((shape, call.geometry_space(&raster.space)?)) });
    }
    if let Some((bounds, space)) = call.area(&raster.space)? {
        places.push(Place { name: "Within bounds".to_owned(), shape: Some((Geometries::rectangle(&bounds)?, space)) });
    }
    for spec in call.layers.iter().flatten() {
        let layer = VectorLayer::open(spec, spec.dataset()?)?;
        too_many_lines(layer.layer.feature_count()? as usize)?;
        let batch = layer.layer.read_all()?;
        let label = layer.label.clone().or(layer.layer.fields().into_iter().find(|field| field.dtype == "text"));
        let names = label.map(|field| batch.cells(&field)).transpose()?.unwrap_or_default();
        for (index, id) in batch.ids().into_iter().enumerate() {
            let name = names.get(index).filter(|name| !name.is_null()).map_or(format!("feature {id}"), text_of);
            let shape = batch.geometries().select(&[index as u32])?.made_valid(&name)?;
            places.push(Place { name, shape: Some((shape, layer.space.clone())) });
        }
    }
    places.extend(places.is_empty().then(|| Place { name: "Whole raster".to_owned(), shape: None }));
    Ok(places)
}

impl Cover {
    /// The cells whose middles the shape holds, or else those that it touches.
    fn of(place: &Place, layer: &RasterLayer) -> Result<Option<Self>> {
        let channel = layer.dataset.channel(Some(layer.bands[0]))?;
        let Some((shape, space)) = &place.shape else { return Self::weighed(layer.whole(), None, &channel).map(Some) };
        let shape = match (&space.crs, &layer.space.crs) {
            (Some(own), Some(crs)) if own.text() != crs.text() => shape.moved(own, crs)?,
            _ => space.route_to(&layer.space, &place.name).and_then(|_| shape.select(&[0]))?,
        };
        let shape = shape.with_turns(layer.space.period, Some(channel.grid.bounds()))?;
        let cells = shape.in_cells(&channel.grid.transform)?;
        let whole = channel.grid.size.rectangle();
        let Some(part) = cells.extent().and_then(|extent| extent.overlap(whole)) else { return Ok(None) };
        let corners = [
            Point::new(part.min_x, part.min_y),
            Point::new(
                part.max_x.min(whole.max_x - 0.5).max(part.min_x),
                part.max_y.min(whole.max_y - 0.5).max(part.min_y),
            ),
        ];
        layer.window_round(&corners).map(|window| Self::weighed(window, Some(&cells), &channel)).transpose()
    }

    /// `shape` is in columns and rows.
    fn weighed(window: Window, shape: Option<&Geometries>, channel: &Channel) -> Result<Self> {
        let size = Plane::size_of(window, MOST_CELLS);
        let [across, down] =
            [f64::from(size.width) / f64::from(window.width), f64::from(size.height) / f64::from(window.height)];
        let mut marks = vec![1; size.cells() as usize];
        if let Some(shape) = shape.filter(|_| window.cells() > 1) {
            let shape = shape.affine((
                across,
                0.0,
                -f64::from(window.column) * across,
                0.0,
                down,
                -f64::from(window.row) * down,
            ))?;
            marks = shape.rasterize(size.width, size.height, false)?;
            if !marks.contains(&1) {
                marks = shape.rasterize(size.width, size.height, true)?;
            }
        }
        let footprints = (window.cells() > 1 && channel.crs()?.is_some()).then(|| channel.footprints()).transpose()?;
        let weight = |(mark, index): (u8, u32)| {
            let (column, row) = (
                ((f64::from(index % size.width) + 0.5) / across) as u32,
                ((f64::from(index / size.width) + 0.5) / down) as u32,
            );
            f64::from(mark)
                * footprints.as_ref().map_or(1.0, |all| all.area_at(window.column + column, window.row + row))
        };
        Ok(Self { window, weights: marks.into_iter().zip(0..).map(weight).collect() })
    }

    fn mean(&self, layer: &RasterLayer) -> Result<Option<f64>> {
        let plane = Plane::read(layer, self.window, Plane::size_of(self.window, MOST_CELLS), Overviews::Avoided)?;
        let cells =
            plane.bands[0].iter().zip(&self.weights).filter(|(value, weight)| value.is_finite() && **weight > 0.0);
        let (sum, total) =
            cells.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value * weight, total + weight));
        Ok((total > 0.0).then(|| sum / total))
    }
}
