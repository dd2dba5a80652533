//! The legends beside a picture, the top layer's first.

use geowarrant_kit::prelude::*;

use crate::drawing::numbers::{apart, ticks};
use crate::drawing::{Canvas, Color, Colormap, Rect, Text};
use crate::layers::Legend;
use crate::layers::legend::Stretch;

const INDENT: f64 = 16.0;
const LINE: f64 = 18.0;
const SWATCH: f64 = 22.0;
const RAMP_LINES: usize = 9;

enum Row {
    Words(String, Text),
    Swatch(String, Color, &'static str),
    Ramp(Colormap, Stretch),
    Gap,
}

pub struct Key {
    rows: Vec<Row>,
    pub width: f64,
    pub height: f64,
}

impl Key {
    /// The most that it takes.
    pub const WIDTH: f64 = 216.0;

    /// Rare classes are left out until it fits. A layer's name that is the title is not repeated.
    pub fn new(legends: &[Legend], title: &str, room: f64) -> Self {
        let rows_of = |most: usize| {
            Vec::from_iter(
                legends.iter().rev().flat_map(|legend| rows(legend, most, legends.len() == 1 && legend.name == title)),
            )
        };
        let height = |rows: &[Row]| rows.iter().map(Row::height).sum::<f64>();
        let mut rows = (1..=40).rev().map(rows_of).find(|rows| height(rows) <= room).unwrap_or_else(|| rows_of(1));
        while height(&rows) > room {
            rows.pop();
        }
        let width = rows.iter().map(Row::width).fold(0.0, f64::max) + INDENT + 12.0;
        Self { height: height(&rows), width: width.min(Self::WIDTH), rows }
    }

    pub fn draw(&self, canvas: &mut Canvas, left: f64, mut top: f64) {
        let (x, room) = (left + INDENT, Self::WIDTH - INDENT - 8.0);
        for row in &self.rows {
            let y = top + LINE / 2.0 - 2.0;
            match row {
                Row::Words(text, style) => canvas.text(x, y, &style.shortened(text, room), *style),
                Row::Swatch(text, color, symbol) => {
                    draw_swatch(canvas, Rect::new(x, y - 6.0, 15.0, 12.0), *color, symbol);
                    canvas.text(x + SWATCH, y, &Text::PLAIN.shortened(text, room - SWATCH), Text::PLAIN);
                }
                Row::Ramp(colormap, stretch) => {
                    draw_ramp(canvas, Rect::new(x, top + 6.0, 15.0, row.height() - 16.0), colormap, stretch)
                }
                Row::Gap => {}
            }
            top += row.height();
        }
    }
}

impl Row {
    fn height(&self) -> f64 {
        match self {
            Self::Ramp(..) => RAMP_LINES as f64 * LINE,
            Self::Gap => 10.0,
            _ => LINE,
        }
    }

    fn width(&self) -> f64 {
        match self {
            Self::Words(text, style) => style.width_of(text),
            Self::Swatch(text, ..) => SWATCH + Text::PLAIN.width_of(text),
            Self::Ramp(_, stretch) => {
                SWATCH + marks(stretch).iter().map(|(_, label)| Text::PLAIN.width_of(label)).fold(0.0, f64::max)
            }
            Self::Gap => 0.0,
        }
    }
}

fn rows(legend: &Legend, most_classes: usize, is_titled: bool) -> Vec<Row> {
    let (mut legend, mut rows) = (legend.clone(), Vec::new());
    legend.shorten(most_classes);
    if legend.style != "single" && !is_titled {
        rows.push(Row::Words(legend.name.clone(), Text::HEADING));
    }
    let mut notes = Vec::from_iter(legend.method.clone().filter(|method| method != "given" && method != "full range"));
    if legend.style != "hillshade" {
        rows.extend(wrapped(legend.caption(), if is_titled { Text::HEADING } else { Text::PLAIN }));
    }
    let ramp = legend.ramp.clone().zip(legend.stretch.first());
    let entries = legend.legend.iter().filter(|entry| ramp.is_none() || entry.value.is_none());
    let swatches = Vec::from_iter(
        entries.map(|entry| Row::Swatch(entry.label.clone(), entry.swatch, legend.symbol.unwrap_or("polygon"))),
    );
    rows.extend(ramp.map(|(colormap, stretch)| Row::Ramp(colormap, *stretch)).into_iter().chain(swatches));
    notes.extend(legend.unlisted_count.map(|count| format!("and {count} more")));
    notes.extend(
        legend
            .exaggeration
            .map(|times| if times > 1.0 { format!("hillshade, heights ×{times}") } else { "hillshade".to_owned() }),
    );
    rows.extend(notes.into_iter().flat_map(|note| wrapped(Some(note), Text::SMALL)));
    rows.push(Row::Gap);
    rows
}

/// On up to three lines.
fn wrapped(text: Option<String>, style: Text) -> Vec<Row> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.iter().flat_map(|text| text.split(' ')) {
        let is_last = lines.len() == 3;
        match lines.last_mut() {
            Some(line) if is_last || style.width_of(&format!("{line} {word}")) < Key::WIDTH - INDENT - 8.0 => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.into_iter().map(|line| Row::Words(line, style)).collect()
}

fn draw_swatch(canvas: &mut Canvas, area: Rect, color: Color, symbol: &str) {
    let y = area.y + area.height / 2.0;
    if symbol != "polygon" && color.0[..3].iter().map(|part| u32::from(*part)).sum::<u32>() > 500 {
        // A pale symbol needs a ground.
        canvas.fill_rect(Rect::new(area.x - 2.0, area.y - 2.0, area.width + 4.0, area.height + 4.0), Color::gray(150));
    }
    match symbol {
        "point" => canvas.dot(Point::new(area.x + area.width / 2.0, y), 4.5, color),
        "line" => canvas.stroke(&[vec![Point::new(area.x, y), Point::new(area.right(), y)]], color, 2.0),
        "outline" => canvas.stroke(&[area.bounds().outline(1)], color, 1.6),
        _ => {
            canvas.fill_rect(area, color);
            canvas.frame(area, Color::gray(170));
        }
    }
}

/// Its ends, which say whether values lie beyond, and round values between.
fn marks(stretch: &Stretch) -> Vec<(f64, String)> {
    let ends = apart(&[stretch.min, stretch.max]);
    let low = format!("{}{}", if stretch.data_min < stretch.min { "≤ " } else { "" }, ends[0]);
    let high = format!("{}{}", if stretch.data_max > stretch.max { "≥ " } else { "" }, ends[1]);
    let between =
        ticks(stretch.min, stretch.max, 6.0).into_iter().map(|(value, label)| (stretch.fraction(value), label));
    between.filter(|(share, _)| (0.1..=0.9).contains(share)).chain([(0.0, low), (1.0, high)]).collect()
}

fn draw_ramp(canvas: &mut Canvas, area: Rect, colormap: &Colormap, stretch: &Stretch) {
    for line in 0..area.height as u32 {
        let share = 1.0 - (f64::from(line) + 0.5) / area.height;
        canvas.fill_rect(Rect { y: area.y + f64::from(line), height: 1.0, ..area }, colormap.at(share));
    }
    canvas.frame(area, Color::gray(170));
    for (share, label) in marks(stretch) {
        let y = area.bottom() - share * area.height;
        canvas.fill_rect(Rect::new(area.right(), y - 0.5, 4.0, 1.0), Color::FAINT_INK);
        canvas.text(area.x + SWATCH, y, &label, Text::PLAIN);
    }
}
