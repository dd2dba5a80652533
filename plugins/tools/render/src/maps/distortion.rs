//! Where a CRS stretches an extent: its error in steps of colour, under a graticule and circles that are equal on the ground.

use std::f64::consts::TAU;

use geowarrant_kit::ground::length;
use geowarrant_kit::prelude::*;

use super::figure::tick_step;
use super::{Figure, draw_layers};
use crate::drawing::numbers::{extremes, multiples};
use crate::drawing::{Canvas, Color, Colormap};
use crate::layers::{Legend, Palette, Source, extent_of, roomy};
use crate::picture::Drawn;
use crate::request::{Call, Property, off_the_map};
use crate::view::{Space, View, grown};

/// The error is measured this many times each way, and interpolated between.
const NODES: u32 = 160;
/// In percent. Finite differences tell no less from none.
const LEAST_ERROR: f64 = 0.002;

impl Property {
    /// In percent.
    fn error(self, found: &Distortion) -> f64 {
        let (least, most) = (found.scale.0 - 1.0, found.scale.1 - 1.0);
        100.0
            * match self {
                Self::Area => found.area.0 - 1.0,
                Self::Distance => {
                    if most >= -least {
                        most
                    } else {
                        least
                    }
                }
                Self::Shape => found.shape_error,
            }
    }

    fn caption(self) -> &'static str {
        match self {
            Self::Area => "Error in areas",
            Self::Distance => "Largest error in distances",
            Self::Shape => "Elongation of a circle",
        }
    }
}

pub fn distortion(call: &Call) -> Result<Drawn> {
    let mut sources = call.sources()?;
    let first = sources.first().map_or(Space::named("EPSG:4326"), |source| Ok(source.space().clone()))?;
    let (extent, own) = match (call.area(&first)?, sources.first()) {
        (Some(area), _) => area,
        (None, Some(source)) => {
            (source.extent(&first)?.map_or_else(|| extent_of(&sources, &first), Ok)?, first.clone())
        }
        (None, None) => bail_argument!("Pass uri or bounds for the extent, and crs."),
    };
    let (extent, space) = (roomy(extent, &own), call.crs.as_deref().map_or(Ok(first), Space::named)?);
    let name = sources
        .first()
        .filter(|_| call.bounds.is_none())
        .map_or("these bounds".to_owned(), |source| source.spec().name());
    let (Some(crs), Some(own_crs)) = (space.crs.clone(), &own.crs) else { return Err(Crs::missing(&name)) };
    let survey = Survey::over(Crs::parse(&own_crs.wkt())?, &extent)?;
    let whole = Distortion::measure(&survey, &crs)?.ok_or_else(off_the_map)?;
    let bounds = own.project(&extent, &space, &name)?.ok_or_else(off_the_map)?;
    let bounds = roomy(grown(&bounds, 0.02), &space);
    let figure = Figure::new(call.sheet(&format!("Distortion of {}", crs.label())), space, bounds);

    let (property, mut canvas) = (call.preserve.unwrap_or_default(), figure.blank(Color::WHITE));
    let errors = errors(&figure.pixels(), &crs, property, (&extent, &own))?;
    let mut legend =
        Legend { name: property.caption().to_owned(), unit: Some("percent".to_owned()), ..Legend::default() };
    let palette = palette(&errors, &mut legend)?;
    canvas.cover(errors.iter().map(|error| palette.color(*error)), false);
    sources.retain(|source| matches!(source, Source::Vector(_)));
    // The second overlay's colour is ink, which no step has.
    let mut legends = draw_layers(&sources, &figure, &mut canvas, 2)?;
    legends.insert(0, legend);
    if let Some(degrees) = survey.extent() {
        draw_graticule(&mut canvas, &figure.view, &degrees, |at| is_within(&figure.view, at, (&extent, &own)))?;
    }
    let mut drawn = figure.finish(canvas, legends, None)?;
    let mut figures = whole.evidence();
    figures["summary"] = whole.describe(&crs, &name).into();
    drawn.picture.distortion = Some(figures);
    Ok(drawn)
}

fn is_within(view: &View, pixels: &[Point], (extent, space): (&Bounds, &Space)) -> Result<Vec<bool>> {
    Ok(view
        .places_in(space, pixels)?
        .into_iter()
        .map(|place| place.is_somewhere() && space.contains(extent, place))
        .collect())
}

/// At each pixel; NaN beyond the extent.
fn errors(view: &View, crs: &Crs, property: Property, extent: (&Bounds, &Space)) -> Result<Vec<f64>> {
    let nodes = Bounds::new(0.0, 0.0, view.width, view.height).lattice(NODES);
    let places = view.places_in(&Space::new(Some(crs.geographic()?)), &nodes)?;
    let measured = Vec::from_iter(
        Distortion::at(&places, crs)?
            .iter()
            .map(|found| found.as_ref().map_or(f64::NAN, |found| property.error(found))),
    );
    let (inside, side) = (is_within(view, &nodes, extent)?, NODES as usize + 1);
    let (mut errors, mut on_edge) = (Vec::new(), Vec::new());
    for index in 0..(view.width * view.height) as usize {
        let pixel = Point::new((index % view.width as usize) as f64 + 0.5, (index / view.width as usize) as f64 + 0.5);
        let [x, y] = [pixel.x / view.width, pixel.y / view.height].map(|share| share * f64::from(NODES));
        let corners = [0, 1, side, side + 1].map(|step| y as usize * side + x as usize + step);
        let weights = [
            (1.0 - x.fract()) * (1.0 - y.fract()),
            x.fract() * (1.0 - y.fract()),
            (1.0 - x.fract()) * y.fract(),
            x.fract() * y.fract(),
        ];
        let known = corners.iter().zip(weights).filter(|(node, _)| measured[**node].is_finite());
        let (sum, weight) =
            known.fold((0.0, 0.0), |(sum, all), (node, weight)| (sum + measured[*node] * weight, all + weight));
        let count = corners.iter().filter(|node| inside[**node]).count();
        on_edge.extend((1..4).contains(&count).then_some((index, pixel)));
        errors.push(if count == 0 { f64::NAN } else { sum / weight });
    }
    let exact = is_within(view, &Vec::from_iter(on_edge.iter().map(|(_, pixel)| *pixel)), extent)?;
    on_edge.iter().zip(exact).filter(|(_, is_inside)| !is_inside).for_each(|((index, _), _)| errors[*index] = f64::NAN);
    Ok(errors)
}

/// Red is too large and blue too small. Steps are even, or 1, 2, 5 where the error grows many times over.
fn palette(errors: &[f64], legend: &mut Legend) -> Result<Palette> {
    let mut sizes = Vec::from_iter(errors.iter().step_by(7).filter(|error| error.is_finite()).map(|error| error.abs()));
    let [low, high] = extremes(errors.iter().copied()).filter(|_| !sizes.is_empty()).ok_or_else(off_the_map)?;
    let (reach, colormap) = (high.max(-low), Colormap::named("rdbu_r")?);
    let mut limits = if reach < LEAST_ERROR {
        Vec::new()
    } else if reach > 100.0 && reach > 5.0 * quantile(&mut sizes, 0.25).unwrap_or_default() {
        [-50.0, -20.0, -5.0, 5.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0].into()
    } else {
        multiples(low, high, report::round_step((high - low).max(LEAST_ERROR) / 9.0))
    };
    limits.retain(|limit| low < *limit && *limit < high);
    let is_true = reach < LEAST_ERROR;
    Palette::steps(errors, limits.clone(), &colormap, legend);
    let [below, above] = [-1.0, 1.0].map(|sign| {
        legend.legend.iter().filter(|entry| sign * (entry.from.unwrap_or(0.0) + entry.to.unwrap_or(0.0)) > 0.0).count()
    });
    for (index, entry) in legend.legend.iter_mut().enumerate() {
        let rank = if index < below { index as f64 - below as f64 + 0.5 } else { (index - below) as f64 + 0.5 };
        entry.swatch = colormap.at(if is_true { 0.5 } else { 0.5 + 0.42 * rank / below.max(above).max(1) as f64 });
        (entry.color, entry.count) = (entry.swatch.hex(), None);
        if limits.is_empty() {
            entry.label = if is_true { "none".to_owned() } else { report::rounded(low.midpoint(high)) };
        }
    }
    Ok(Palette::Steps(limits, legend.legend.iter().map(|entry| entry.swatch).collect()))
}

fn draw_graticule(
    canvas: &mut Canvas,
    view: &View,
    degrees: &Bounds,
    is_within: impl Fn(&[Point]) -> Result<Vec<bool>>,
) -> Result<()> {
    let (wgs84, east) = (Space::named("EPSG:4326")?, degrees.min_x + degrees_across(degrees));
    let step = tick_step((east - degrees.min_x).max(degrees.height()) / 10.0, true).min(30.0);
    let (meridians, parallels) = (multiples(degrees.min_x, east, step), multiples(degrees.min_y, degrees.max_y, step));
    let route = wgs84.route_to(&view.space, "The graticule")?;
    let middle = view.bounds.min_x.midpoint(view.bounds.max_x);
    let pixels = |places: &[Point]| {
        Ok::<_, Error>(Vec::from_iter(
            route
                .apply(places)?
                .into_iter()
                .map(|place| view.pixel_of(Point::new(view.space.near(place.x, middle), place.y))),
        ))
    };
    let along =
        |from: Point, to: Point| Vec::from_iter((0..=200).map(|part| from.towards(to, f64::from(part) / 200.0)));
    let lines = meridians.iter().map(|x| along(Point::new(*x, degrees.min_y), Point::new(*x, degrees.max_y)));
    for line in lines.chain(parallels.iter().map(|y| along(Point::new(degrees.min_x, *y), Point::new(east, *y)))) {
        let line = pixels(&line)?;
        let pieces = line.chunk_by(|a, b| a.distance_to(*b) < view.width / 8.0).filter(|piece| piece.len() > 1);
        canvas.stroke(&Vec::from_iter(pieces.map(<[Point]>::to_vec)), Color::INK.faded(0.3), 0.7);
    }
    let Some(globe) = wgs84.crs.as_deref().and_then(Globe::of) else { return Ok(()) };
    // Small enough not to touch at the latitude where meridians are closest, up to 60 degrees.
    let radius = 0.2 * step * 111_000.0 * degrees.max_y.max(-degrees.min_y).min(60.0).to_radians().cos().sqrt();
    for centre in meridians.iter().flat_map(|x| parallels.iter().filter(|y| y.abs() < 89.0).map(|y| Point::new(*x, *y)))
    {
        const NUDGE: f64 = 1e-4;
        let ground =
            [centre, Point::new(centre.x - NUDGE.copysign(centre.x), centre.y), Point::new(centre.x, centre.y + NUDGE)];
        let map = pixels(&ground)?;
        let [first, second] =
            [1, 2].map(|end| map[0].towards(map[end], radius / length(globe.chord(centre, ground[end]))));
        let at = |(sine, cosine): (f64, f64)| {
            Point::new(
                map[0].x + (first.x - map[0].x) * cosine + (second.x - map[0].x) * sine,
                map[0].y + (first.y - map[0].y) * cosine + (second.y - map[0].y) * sine,
            )
        };
        if first.distance_to(second) < view.width / 4.0 && is_within(&map[..1])?[0] {
            canvas.stroke(
                &[(0..=48).map(|part| at((f64::from(part) / 48.0 * TAU).sin_cos())).collect()],
                Color::INK.faded(0.8),
                1.1,
            );
        }
    }
    Ok(())
}
