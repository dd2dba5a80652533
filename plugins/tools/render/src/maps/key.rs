//! The legends beside a picture, the top layer's first.

use geowarrant_kit::prelude::*;

use crate::drawing::numbers::{apart, ticks};
use crate::drawing::{Align, Canvas, Color, Colormap, Rect, Text};
use crate::layers::Legend;
use crate::layers::legend::{Entry, Stretch};

const INDENT: f64 = 16.0;
const LINE: f64 = 18.0;
const SWATCH: f64 = 22.0;
const CELL: f64 = 36.0;
/// A ramp gets the first of these heights that leaves room for all legends.
const RAMP_LINES: [f64; 3] = [9.0, 5.0, 3.0];

enum Row {
    Words(String, Text),
    Swatch(Vec<String>, Color, &'static str),
    /// With its height in lines.
    Ramp(Colormap, Stretch, f64),
    /// A bivariate legend.
    Square(Box<Legend>),
    Circle(String, f64, Color),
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

    /// Ramps are shortened, and then rare classes left out, until it fits.
    pub fn new(legends: &[Legend], room: f64) -> Self {
        let rows_of = |(most, lines): (usize, f64)| {
            Vec::from_iter(legends.iter().rev().flat_map(|legend| rows(legend, most, lines)))
        };
        let height = |rows: &[Row]| rows.iter().map(Row::height).sum::<f64>();
        let sizes = (1..=40).rev().flat_map(|most| RAMP_LINES.map(|lines| (most, lines)));
        let mut rows =
            sizes.map(rows_of).find(|rows| height(rows) <= room).unwrap_or_else(|| rows_of((1, RAMP_LINES[2])));
        while height(&rows) > room {
            if !matches!(rows.pop(), Some(Row::Gap)) && height(&rows) <= room {
                warning!("truncated", "The picture has no room for all of its legends. Pass a larger height.");
            }
        }
        let width = rows.iter().map(Row::width).fold(0.0, f64::max) + INDENT + 12.0;
        Self { height: height(&rows), width: width.min(Self::WIDTH), rows }
    }

    pub fn draw(&self, canvas: &mut Canvas, left: f64, mut top: f64) {
        let x = left + INDENT;
        for row in &self.rows {
            let y = top + LINE / 2.0 - 2.0;
            match row {
                Row::Words(text, style) => canvas.text(x, y, text, *style),
                Row::Swatch(lines, color, symbol) => {
                    draw_swatch(canvas, Rect::new(x, y - 6.0, 15.0, 12.0), *color, symbol);
                    canvas.lines(x + SWATCH, top + row.height() / 2.0 - 2.0, lines, Text::PLAIN);
                }
                Row::Ramp(colormap, stretch, _) => {
                    draw_ramp(canvas, Rect::new(x, top + 6.0, 15.0, row.height() - 16.0), colormap, stretch)
                }
                Row::Square(legend) => draw_square(canvas, Point::new(x + 62.0, top + 4.0), legend),
                Row::Circle(label, radius, color) => {
                    let centre = Point::new(x + 22.0, top + row.height() / 2.0);
                    if *radius == 0.0 {
                        canvas.cross(centre);
                    } else {
                        canvas.dot(centre, *radius + 0.8, Color::FAINT_INK);
                        canvas.dot(centre, *radius, *color);
                    }
                    canvas.text(x + 52.0, centre.y, label, Text::PLAIN);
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
            Self::Ramp(.., lines) => lines * LINE,
            Self::Square(_) => 3.0 * CELL + 52.0,
            Self::Swatch(lines, ..) => LINE + 14.0 * (lines.len() - 1) as f64,
            Self::Circle(_, radius, _) => LINE.max(2.0 * radius + 5.0),
            Self::Gap => 10.0,
            _ => LINE,
        }
    }

    fn width(&self) -> f64 {
        match self {
            Self::Words(text, style) => style.width_of(text),
            Self::Swatch(lines, ..) => SWATCH + lines.iter().map(|line| Text::PLAIN.width_of(line)).fold(0.0, f64::max),
            Self::Ramp(_, stretch, _) => {
                SWATCH
                    + marks(stretch, self.height() - 16.0)
                        .iter()
                        .map(|(_, label)| Text::PLAIN.width_of(label))
                        .fold(0.0, f64::max)
            }
            Self::Square(_) => Key::WIDTH,
            Self::Circle(label, ..) => 52.0 + Text::PLAIN.width_of(label),
            Self::Gap => 0.0,
        }
    }
}

fn rows(legend: &Legend, most_classes: usize, ramp_lines: f64) -> Vec<Row> {
    let (mut legend, mut rows) = (legend.clone(), Vec::new());
    legend.shorten(most_classes);
    let symbol = legend.symbol.unwrap_or("polygon");
    let swatch = |label: &str, entry: &Entry| {
        Row::Swatch(Text::PLAIN.fitted(label, Key::WIDTH - INDENT - 8.0 - SWATCH, 2), entry.swatch, symbol)
    };
    let mut notes = Vec::from_iter(legend.method.clone().filter(|method| method != "given" && method != "full range"));
    match legend.style {
        "single" if legend.circles.is_some() => {}
        "single" => rows.extend(legend.legend.iter().map(|entry| swatch(&legend.title, entry))),
        "hillshade" => {}
        "bivariate" => {
            rows.push(Row::Square(Box::new(legend.clone())));
            rows.extend(legend.legend.iter().skip(9).map(|entry| swatch(&entry.label, entry)));
            notes = vec!["thirds of each".to_owned()];
        }
        _ => {
            rows.extend(
                wrapped(&legend.title, Text::HEADING)
                    .chain(legend.step.iter().flat_map(|step| wrapped(step, Text::PLAIN))),
            );
            let ramp = legend.ramp.clone().zip(legend.stretch.first());
            let entries = legend.legend.iter().filter(|entry| ramp.is_none() || entry.value.is_none());
            let swatches = Vec::from_iter(entries.map(|entry| swatch(&entry.label, entry)));
            rows.extend(
                ramp.map(|(colormap, stretch)| Row::Ramp(colormap, *stretch, ramp_lines)).into_iter().chain(swatches),
            );
        }
    }
    notes.extend(legend.unlisted_count.map(|count| format!("and {count} more")));
    notes.extend(
        legend
            .exaggeration
            .map(|times| if times > 1.0 { format!("hillshade, heights ×{times}") } else { "hillshade".to_owned() }),
    );
    rows.extend(notes.iter().flat_map(|note| wrapped(note, Text::SMALL)));
    if let Some(circles) = &legend.circles {
        rows.extend(wrapped(&circles.title, Text::HEADING));
        let color =
            legend.legend.first().filter(|_| legend.style == "single").map_or(Color::RULE, |entry| entry.swatch);
        rows.extend(circles.samples.iter().map(|circle| Row::Circle(circle.label.clone(), circle.radius, color)));
    }
    rows.push(Row::Gap);
    rows
}

/// On up to three lines.
fn wrapped(text: &str, style: Text) -> impl Iterator<Item = Row> + use<> {
    style
        .fitted(text, Key::WIDTH - INDENT - 8.0, 3)
        .into_iter()
        .filter(|line| !line.is_empty())
        .map(move |line| Row::Words(line, style))
}

/// The first field rises upwards, and the second to the right.
fn draw_square(canvas: &mut Canvas, corner: Point, legend: &Legend) {
    let ([(up, rows), (across, columns)], bottom) = (&legend.axes[..], corner.y + 3.0 * CELL) else { return };
    for (entry, place) in legend.legend.iter().zip(0..9) {
        let (x, y) = (corner.x + CELL * f64::from(place / 3), bottom - CELL * f64::from(1 + place % 3));
        canvas.fill_rect(Rect::new(x, y, CELL, CELL), entry.swatch);
    }
    let widest = rows.iter().map(|label| Text::SMALL.width_of(label)).fold(1.0, f64::max);
    let (small, middle) = (
        Text { size: (46.0 * Text::SMALL.size / widest).min(10.0), ..Text::SMALL },
        Text::PLAIN.aligned(Align::Middle),
    );
    for (third, align) in [(0, Align::End), (1, Align::Start)] {
        let step = CELL * (third + 1) as f64;
        canvas.text(corner.x - 3.0, bottom - step, &rows[third], small.aligned(Align::End));
        let is_wide = small.width_of(&columns[1]) > CELL - 4.0;
        let (shift, align) = if is_wide { (24.0 - 48.0 * third as f64, align) } else { (0.0, Align::Middle) };
        canvas.text(corner.x + step + shift / 2.0, bottom + 9.0, &columns[third], small.aligned(align));
    }
    canvas.text(
        corner.x - 58.0,
        corner.y + 1.8 * CELL,
        &middle.shortened(up, 3.8 * CELL),
        Text { is_turned: true, ..middle },
    );
    canvas.text(corner.x + 1.2 * CELL, bottom + 27.0, &middle.shortened(across, 4.8 * CELL), middle);
}

fn draw_swatch(canvas: &mut Canvas, area: Rect, color: Color, symbol: &str) {
    let y = area.y + area.height / 2.0;
    let (centre, line) =
        (Point::new(area.x + area.width / 2.0, y), vec![Point::new(area.x, y), Point::new(area.right(), y)]);
    // A pale symbol needs an edge.
    let edge = color.is_pale().then_some((Color::FAINT_INK, 1.4));
    for (color, more) in edge.into_iter().chain([(color, 0.0)]) {
        match symbol {
            "point" => canvas.dot(centre, 4.5 + more / 2.0, color),
            "line" => canvas.stroke(std::slice::from_ref(&line), color, 2.0 + more),
            "outline" => canvas.stroke(&[area.bounds().outline(1)], color, 1.6 + more),
            _ => {
                canvas.fill_rect(area, color);
                canvas.frame(area, Color::gray(170));
            }
        }
    }
}

/// Its ends, which say whether values lie beyond, and round values between.
fn marks(stretch: &Stretch, height: f64) -> Vec<(f64, String)> {
    let ends = apart(&[stretch.min, stretch.max]);
    let low = format!("{}{}", if stretch.data_min < stretch.min { "≤ " } else { "" }, ends[0]);
    let high = format!("{}{}", if stretch.data_max > stretch.max { "≥ " } else { "" }, ends[1]);
    let between = ticks(stretch.min, stretch.max, height / 24.0)
        .into_iter()
        .map(|(value, label)| (stretch.fraction(value), label));
    between.filter(|(share, _)| share.min(1.0 - share) * height >= 14.0).chain([(0.0, low), (1.0, high)]).collect()
}

fn draw_ramp(canvas: &mut Canvas, area: Rect, colormap: &Colormap, stretch: &Stretch) {
    for line in 0..area.height as u32 {
        let share = 1.0 - (f64::from(line) + 0.5) / area.height;
        // They overlap, or a PDF would show seams.
        let height = (area.height - f64::from(line)).min(2.0);
        canvas.fill_rect(Rect { y: area.y + f64::from(line), height, ..area }, colormap.at(share));
    }
    canvas.frame(area, Color::gray(170));
    for (share, label) in marks(stretch, area.height) {
        let y = area.bottom() - share * area.height;
        canvas.fill_rect(Rect::new(area.right(), y - 0.5, 4.0, 1.0), Color::FAINT_INK);
        canvas.text(area.x + SWATCH, y, &label, Text::PLAIN);
    }
}
