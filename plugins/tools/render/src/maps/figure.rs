//! A map on its sheet: the frame with its coordinates, the key beside it, and the scale beneath.

use geowarrant_kit::prelude::*;

use super::Key;
use super::scale::Scale;
use crate::drawing::numbers::{multiples, to_step};
use crate::drawing::{Align, Canvas, Color, Rect, Sheet, Text};
use crate::layers::Legend;
use crate::picture::{Drawn, Picture, ScaleBar};
use crate::view::{Space, View, grown};

const LEFT: f64 = 32.0;
const FOOT: f64 = 72.0;
const LEAST_WIDTH: f64 = 480.0;
const TICK_SPACING: f64 = 90.0;
/// Over more degrees than this, no one latitude gives the right shape.
const REGIONAL_DEGREES: f64 = 60.0;

pub struct Figure {
    pub sheet: Sheet,
    /// In points.
    pub view: View,
}

impl Figure {
    pub fn new(sheet: Sheet, space: Space, bounds: Bounds) -> Self {
        let [across, down] = match sheet.is_bare {
            true => [sheet.width, sheet.height],
            false => [sheet.width - LEFT - Key::WIDTH, sheet.height - sheet.heading() - FOOT],
        };
        let degrees = space.period.filter(|_| space.is_geographic()).map(|turn| 360.0 / turn);
        let latitude = degrees
            .filter(|unit| bounds.height() * unit < REGIONAL_DEGREES)
            .map(|unit| bounds.min_y.midpoint(bounds.max_y) * unit);
        let squeeze =
            latitude.filter(|latitude| latitude.abs() < 85.0).map_or(1.0, |latitude| latitude.to_radians().cos());
        let factor = (across / (bounds.width() * squeeze)).min(down / bounds.height());
        let [width, height] = [bounds.width() * squeeze, bounds.height()].map(|side| sheet.snapped(side * factor));
        Self { view: View { space, bounds, width, height }, sheet }
    }

    /// The same view, in pixels.
    pub fn pixels(&self) -> View {
        let View { width, height, .. } = self.view.scaled(self.sheet.scale);
        View { width: width.round(), height: height.round(), ..self.view.clone() }
    }

    /// Of the frame's size.
    pub fn blank(&self, background: Color) -> Canvas {
        self.sheet.canvas(self.view.width, self.view.height, background)
    }

    /// `inset` goes beneath the key.
    pub fn finish(&self, map: Canvas, legends: Vec<Legend>, inset: Option<Canvas>) -> Result<Drawn> {
        let Self { sheet, view } = self;
        let crs = view.space.crs.as_ref();
        let mut picture = Picture {
            bounds: Some(view.bounds.to_array()),
            crs: crs.map(|crs| crs.short_text()),
            legends,
            ..Picture::default()
        };
        if sheet.is_bare {
            let frame = map.area();
            return Ok(Drawn::new(map, frame, picture));
        }
        let frame = Rect::new(sheet.snapped(LEFT), sheet.snapped(sheet.heading()), view.width, view.height);
        let Rect { width: inset_width, height: inset_height, .. } =
            inset.as_ref().map_or(Rect::new(0.0, 0.0, 0.0, 0.0), Canvas::area);
        let key = Key::new(&picture.legends, sheet.height - sheet.heading() - FOOT + 24.0 - inset_height);
        let bottom = frame.bottom().max(frame.y + key.height + inset_height - 24.0);
        let width = (frame.right() + key.width.max(inset_width + 24.0)).max(LEAST_WIDTH).min(sheet.width);
        let mut canvas = sheet.canvas(width, bottom + FOOT, Color::WHITE);
        canvas.paste(&map, (frame.x * sheet.scale).round() as u32, (frame.y * sheet.scale).round() as u32);
        canvas.frame(frame, Color::FAINT_INK);
        sheet.write_title(&mut canvas, frame.x);
        self.mark_axes(&mut canvas, frame);
        key.draw(&mut canvas, frame.right(), frame.y);
        if let Some(inset) = &inset {
            let top = (frame.bottom() - inset_height).max(frame.y + key.height);
            let part = Rect::new(frame.right() + 16.0, top, inset_width, inset_height);
            canvas.overlay(inset, part);
            canvas.frame(part, Color::gray(170));
        }

        picture.scale_bar = self.mark_foot(&mut canvas, Point::new(frame.x, bottom + 48.0))?;
        Ok(Drawn::new(canvas, frame, picture))
    }

    /// The scale, north and the CRS.
    pub fn mark_foot(&self, canvas: &mut Canvas, at: Point) -> Result<Option<ScaleBar>> {
        let longest = (self.view.width / 3.0).clamp(70.0, 180.0);
        let (bar, end) = Scale::of(&self.view)?.map(|scale| scale.draw(canvas, at, longest)).unzip();
        let named = |crs: &Crs| crs.id().map_or(crs.label(), |id| format!("{} ({id})", crs.name()));
        let (note, width) = (self.view.space.crs.as_deref().map_or("No CRS".to_owned(), named), canvas.area().width);
        let note = Text::SMALL.shortened(&note, width - end.unwrap_or(at.x) - 24.0);
        canvas.text(width - 12.0, at.y + 4.0, &note, Text::SMALL.aligned(Align::End));
        Ok(bar)
    }

    fn mark_axes(&self, canvas: &mut Canvas, frame: Rect) {
        let View { space, bounds, .. } = &self.view;
        let is_degrees = space.is_geographic() && space.period.is_some_and(|turn| (turn - 360.0).abs() < 1e-6);
        let label = |value: f64, step: f64, sides: [&str; 2]| match value {
            _ if !is_degrees => to_step(value, step),
            _ if value == 0.0 || value.abs() == 180.0 => format!("{}°", value.abs()),
            _ => format!("{}°{}", to_step(value.abs(), step), sides[usize::from(value > 0.0)]),
        };
        let step_over = |span: f64, points: f64| tick_step(span / (points / TICK_SPACING).max(1.5), is_degrees);
        // Labels in a corner would run into each other.
        let (style, inner) = (Text::SMALL.aligned(Align::Middle), grown(bounds, -0.02));
        let step = step_over(bounds.width(), frame.width);
        for value in multiples(inner.min_x, inner.max_x, step) {
            let x = frame.x + self.view.pixel_of(Point::new(value, 0.0)).x;
            canvas.fill_rect(Rect::new(x - 0.5, frame.bottom(), 1.0, 5.0), Color::FAINT_INK);
            canvas.text(
                x,
                frame.bottom() + 14.0,
                &label(if is_degrees { wrap_longitude(value) } else { value }, step, ["W", "E"]),
                style,
            );
        }
        let step = step_over(bounds.height(), frame.height);
        for value in multiples(inner.min_y, inner.max_y, step) {
            let y = frame.y + self.view.pixel_of(Point::new(0.0, value)).y;
            canvas.fill_rect(Rect::new(frame.x - 5.0, y - 0.5, 5.0, 1.0), Color::FAINT_INK);
            canvas.text(frame.x - 14.0, y, &label(value, step, ["S", "N"]), Text { is_turned: true, ..style });
        }
    }
}

/// Large steps in degrees divide the circle.
pub fn tick_step(least: f64, is_degrees: bool) -> f64 {
    let of_circle = [15.0, 30.0, 60.0].into_iter().find(|step| *step >= least).unwrap_or(90.0);
    if is_degrees && least > 10.0 { of_circle } else { report::round_step(least) }
}
