//! A stack as a GIF, in one set of colours. Models see only a GIF's first frame, so the agent is shown a contact sheet.

use geowarrant_kit::prelude::*;

use super::{Figure, Key, draw_layers};
use crate::drawing::encoding::Film;
use crate::drawing::{Canvas, Color, Rect, Sheet, Text};
use crate::layers::{Legend, Overviews, Palette, Plane, RasterLayer, Source};
use crate::picture::Drawn;
use crate::request::{Call, Medium};
use crate::steps::Step;

const MOST_FRAMES: usize = 200;
const MOST_PIXELS: f64 = 2e8;
const MOST_ON_SHEET: usize = 16;
const CELLS_FOR_STRETCH: u64 = 1 << 21;
const CAPTION: f64 = 22.0;

pub fn animation(call: &Call) -> Result<Drawn> {
    let steps = Step::all(call, MOST_FRAMES)?;
    let layers = steps.iter().map(|step| shown(step, call)).collect::<Result<Vec<_>>>()?;
    let over = call.layers.iter().flatten().map(Source::open).collect::<Result<Vec<_>>>()?;
    let mut files = layers.clone();
    files.dedup_by_key(|layer| layer.dataset.name.clone());
    let (space, bounds) = call.scope(&Vec::from_iter(files.into_iter().map(Source::Raster)))?;
    let quantity = steps[0].quantity()?.filter(|_| layers[0].bands.len() == 1);
    let name = call.stack_name(quantity.as_deref());
    let mut figure = Figure::new(call.sheet(&name), space, bounds);
    let (sheet, pixels) = (figure.sheet.clone(), figure.pixels());
    if pixels.width * pixels.height * steps.len() as f64 > MOST_PIXELS {
        bail!(
            "limit_exceeded",
            "An animation may have 200 million pixels in all. Pass a smaller width, or fewer steps."
        );
    }
    let (palette, legend) = common_palette(&layers, &figure)?;
    let mut legend = Legend { name, quantity: quantity.clone(), step: None, ..legend };
    legend.entitle(&call.spec, quantity.as_deref(), None);
    let mut overlay = figure.blank(Color::CLEAR);
    let above = draw_layers(&over, &figure, &mut overlay, 1)?;

    call::begin_step("Drawing the frames", 1.0);
    let is_filmed = call.medium == Medium::Film;
    let mut contacts = Contacts::new(&figure, steps.len());
    let (mut film, mut last) = (Film::default(), None);
    for (number, (step, layer)) in steps.iter().zip(&layers).enumerate() {
        if !is_filmed && !contacts.chosen.contains(&number) {
            continue;
        }
        let mut map = figure.blank(Color::WHITE);
        if let Some(sampled) = layer.sample(&pixels)? {
            layer.draw(&sampled, &palette, &mut legend, &mut map, false)?;
        }
        map.overlay(&overlay, map.area());
        contacts.add(number, &map, &step.label);
        if sheet.is_bare {
            map.text(6.0, 12.0, &step.label, Text { has_halo: true, ..Text::HEADING });
        }
        figure.sheet.title = format!("{}   {}", step.label, sheet.title);
        let drawn = figure.finish(map, [&[legend.clone()], &above[..]].concat(), None)?;
        if is_filmed {
            film.add(&drawn.canvas, (8.0 / steps.len() as f64).clamp(0.1, 0.7))?;
        }
        last = Some(drawn.picture);
        call::progress(number as f64 / steps.len() as f64)?;
    }
    let mut picture = last.unwrap_or_default();
    picture.legends[0].read = None;
    picture.steps = steps.into_iter().map(|step| step.label).collect();
    let canvas = contacts.finish(&sheet, &picture.legends);
    Ok(Drawn { canvas, film: is_filmed.then(|| film.finish()).transpose()?, picture })
}

fn shown(step: &Step, call: &Call) -> Result<RasterLayer> {
    let RasterLayer { spec, dataset, raster, .. } = &step.layer;
    let bands = match call.spec.bands.is_some() && step.bands.len() == 3 {
        true => step.bands.clone(),
        false => RasterLayer::usual_bands(spec, dataset, raster, &step.bands)?,
    };
    Ok(step.layer.with_bands(&bands))
}

/// From a part of every step, so that a colour means the same in each.
fn common_palette(layers: &[RasterLayer], figure: &Figure) -> Result<(Palette, Legend)> {
    let mut values = vec![Vec::new(); layers[0].bands.len()];
    for layer in layers {
        if layer.bands.len() != values.len() {
            bail_argument!("{} has other bands than the first step. Pass band.", layer.dataset.name);
        }
        let Ok(window) = layer.window_under(&figure.view.bounds, &figure.view.space) else { continue };
        let size = Plane::size_of(window, CELLS_FOR_STRETCH / layers.len() as u64);
        let measured = match layer.overviews() {
            Overviews::Welcome => Plane::read(layer, window, size, Overviews::Welcome)?.measured(),
            // Every class that will be drawn needs its colour.
            Overviews::Avoided => {
                layer.sample(&figure.pixels())?.map_or(Vec::new(), |sampled| sampled.plane.distinct())
            }
        };
        values.iter_mut().zip(measured).for_each(|(all, own)| all.extend(own));
    }
    let (palette, mut legend) = layers[0].palette(&values)?;
    if layers[0].overviews() == Overviews::Avoided {
        legend.legend.iter_mut().for_each(|entry| entry.count = None);
    }
    Ok((palette, legend))
}

/// Some of the frames, evenly spread, side by side.
struct Contacts {
    chosen: Vec<usize>,
    columns: usize,
    /// Of one, in points.
    size: [f64; 2],
    top: f64,
    canvas: Canvas,
}

impl Contacts {
    fn new(figure: &Figure, steps: usize) -> Self {
        let (count, view, sheet) = (steps.min(MOST_ON_SHEET), &figure.view, figure.sheet.clone().furnished());
        let room = [sheet.width - Key::WIDTH - 16.0, sheet.height - sheet.heading()];
        let factor = |columns: &usize| {
            let [across, down] = [*columns, count.div_ceil(*columns)].map(|count| count as f64);
            ((room[0] / across - 8.0) / view.width).min((room[1] / down - CAPTION - 8.0) / view.height)
        };
        let columns = (1..=count).max_by(|a, b| factor(a).total_cmp(&factor(b))).unwrap_or(1);
        let size = [view.width, view.height].map(|side| (side * factor(&columns)).floor().max(1.0));
        let chosen = (0..count).map(|place| place * (steps - 1) / (count - 1)).collect();
        let height = sheet.heading() + count.div_ceil(columns) as f64 * (size[1] + CAPTION + 8.0);
        Self {
            chosen,
            columns,
            size,
            top: sheet.heading(),
            canvas: sheet.canvas(sheet.width, height.max(280.0), Color::WHITE),
        }
    }

    fn add(&mut self, number: usize, map: &Canvas, label: &str) {
        let Some(place) = self.chosen.iter().position(|own| *own == number) else { return };
        let ([width, height], [column, row]) =
            (self.size, [place % self.columns, place / self.columns].map(|at| at as f64));
        let area = Rect::new(16.0 + column * (width + 8.0), self.top + row * (height + CAPTION + 8.0), width, height);
        let factor = width * self.canvas.scale / f64::from(map.pixmap.width());
        self.canvas.overlay(&map.resized(factor.min(1.0)), area);
        self.canvas.frame(area, Color::gray(170));
        self.canvas.text(area.x, area.bottom() + 12.0, &Text::PLAIN.shortened(label, width), Text::PLAIN);
    }

    fn finish(mut self, sheet: &Sheet, legends: &[Legend]) -> Canvas {
        sheet.write_title(&mut self.canvas, 16.0);
        let key = Key::new(legends, self.canvas.area().height - sheet.heading());
        key.draw(&mut self.canvas, 8.0 + self.columns as f64 * (self.size[0] + 8.0), sheet.heading());
        self.canvas
    }
}
