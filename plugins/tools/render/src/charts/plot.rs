//! A chart's frame and axes.

use geowarrant_kit::prelude::*;

use crate::drawing::numbers::ticks;
use crate::drawing::{Align, Canvas, Color, Rect, Sheet, Text};
use crate::layers::Legend;
use crate::maps::Key;
use crate::picture::{Drawn, Picture};

const FOOT: f64 = 72.0;
/// Of its width.
const TALLEST: f64 = 0.56;

pub struct Axis {
    pub range: [f64; 2],
    pub marks: Vec<(f64, String)>,
    pub caption: String,
    /// Its marks are the names of rows.
    pub is_named: bool,
}

impl Axis {
    pub fn of_numbers(range: [f64; 2], marks: f64, caption: String) -> Self {
        Self { range, marks: ticks(range[0], range[1], marks), caption, is_named: false }
    }

    /// Round these values, with some room.
    pub fn around([low, high]: [f64; 2], marks: f64, caption: String) -> Self {
        let margin = if high > low { 0.06 * (high - low) } else { 0.1 * high.abs().max(1.0) };
        Self::of_numbers([low - margin, high + margin], marks, caption)
    }

    /// Downwards. `row` gives the middle of each.
    pub fn of_names(names: impl IntoIterator<Item = String>, caption: String) -> Self {
        let marks = Vec::from_iter(names.into_iter().enumerate().map(|(place, name)| (Self::row(place), name)));
        Self { range: [-(marks.len() as f64), 0.0], marks, caption, is_named: true }
    }

    pub fn row(place: usize) -> f64 {
        -0.5 - place as f64
    }

    /// From 0, with room above the largest.
    pub fn of_counts(most: u64, caption: &str) -> Self {
        let mut axis = Self::of_numbers([0.0, 1.08 * most.max(1) as f64], 7f64.min(most as f64), caption.to_owned());
        axis.marks.retain(|(value, _)| value.fract() == 0.0);
        axis
    }

    fn share(&self, value: f64) -> f64 {
        (value - self.range[0]) / (self.range[1] - self.range[0])
    }
}

pub struct Plot {
    pub canvas: Canvas,
    frame: Rect,
    x: Axis,
    y: Axis,
}

impl Plot {
    /// `note` says what the figures rest on.
    pub fn new(sheet: Sheet, [x, y]: [Axis; 2], key: Option<Legend>, note: &str) -> Self {
        let sheet = sheet.furnished();
        // Rows that are named need a line each, and few of them little room.
        let widest = y.marks.iter().map(|(_, label)| Text::PLAIN.width_of(label)).fold(0.0, f64::max);
        let row = if y.marks.len() < 10 || widest > sheet.width / 3.0 { 32.0 } else { 20.0 };
        let rows = sheet.heading() + FOOT + y.marks.len() as f64 * row;
        let height = sheet.height.min(if y.is_named { rows.max(160.0) } else { TALLEST * sheet.width });
        let mut canvas = sheet.canvas(sheet.width, height, Color::WHITE);
        let key = Key::new(key.as_slice(), height - sheet.heading() - FOOT);
        let left = 44.0 + widest.min(sheet.width / 3.0);
        let frame = Rect::new(
            left.round(),
            sheet.heading() + 4.0,
            (sheet.width - left - key.width).round(),
            (height - sheet.heading() - FOOT).round(),
        );
        sheet.write_title(&mut canvas, frame.x);
        key.draw(&mut canvas, frame.right(), frame.y);
        let (middle, end) = (Text::PLAIN.aligned(Align::Middle), Text::PLAIN.aligned(Align::End));
        for (value, label) in &y.marks {
            let at = frame.bottom() - y.share(*value) * frame.height;
            if !y.is_named {
                canvas.fill_rect(Rect::new(frame.x, at - 0.5, frame.width, 1.0), Color::RULE);
            }
            let most_lines = if frame.height / y.marks.len() as f64 >= 28.0 { 2 } else { 1 };
            canvas.lines(frame.x - 8.0, at, &end.fitted(label, left - 43.0, most_lines), end);
        }
        for (value, label) in &x.marks {
            let at = frame.x + x.share(*value) * frame.width;
            if y.is_named {
                canvas.fill_rect(Rect::new(at - 0.5, frame.y, 1.0, frame.height), Color::RULE);
            }
            canvas.fill_rect(Rect::new(at - 0.5, frame.bottom(), 1.0, 5.0), Color::FAINT_INK);
            canvas.text(at, frame.bottom() + 15.0, label, middle);
        }
        canvas.fill_rect(Rect::new(frame.x, frame.bottom(), frame.width, 1.0), Color::FAINT_INK);
        canvas.text(
            frame.x + frame.width / 2.0,
            frame.bottom() + 36.0,
            &middle.shortened(&x.caption, frame.width),
            middle,
        );
        canvas.text(
            16.0,
            frame.y + frame.height / 2.0,
            &middle.shortened(&y.caption, frame.height),
            Text { is_turned: true, ..middle },
        );
        canvas.lines(frame.x, height - 14.0, &Text::SMALL.fitted(note, sheet.width - frame.x - 8.0, 2), Text::SMALL);
        Self { canvas, frame, x, y }
    }

    pub fn at(&self, x: f64, y: f64) -> Point {
        Point::new(
            self.frame.x + self.x.share(x) * self.frame.width,
            self.frame.bottom() - self.y.share(y).clamp(0.0, 1.0) * self.frame.height,
        )
    }

    pub fn bar(&mut self, [left, right]: [f64; 2], [bottom, top]: [f64; 2], color: Color) {
        let (from, to) = (self.at(left, top), self.at(right, bottom));
        let gap = if to.x - from.x > 4.0 { 1.0 } else { 0.0 };
        let bar = Rect::new(from.x, from.y, to.x - from.x - gap, to.y - from.y);
        self.canvas.fill_rect(bar, color);
        if color.0[..3].iter().all(|level| *level > Color::RULE.0[0]) {
            self.canvas.frame(bar, Color::MISSING);
        }
    }

    pub fn finish(self, picture: Picture) -> Drawn {
        Drawn::new(self.canvas, self.frame, picture)
    }

    pub fn spans(&self) -> [f64; 4] {
        [self.x.range[0], self.y.range[0], self.x.range[1], self.y.range[1]]
    }
}
