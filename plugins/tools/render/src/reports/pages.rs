//! A report set on pages.

use geowarrant_methods::document::{Block, Line, Style};

use super::table::Table;
use super::{Document, Paper, Part};
use crate::drawing::{Align, Canvas, Color, Font, Rect, Text};

const MARGIN: f64 = 56.0;
const INDENT: f64 = 20.0;
const LEADING: f64 = 1.45;
const PADDING: f64 = 5.0;
/// A figure may shrink by so much to stay on a page.
const LEAST_SHRUNK: f64 = 0.78;
const BODY: Text = Text { size: 9.5, ..Text::PLAIN };
const DETAIL: Text = Text { size: 8.3, color: Color::gray(70), ..Text::PLAIN };
const CELL: Text = Text { size: 8.3, ..Text::PLAIN };
const TINT: Color = Color([244, 244, 242, 255]);
/// Of the pages that the reply shows.
const MOST_SHOWN: usize = 6;

/// One line of text: each run with its distance from the start.
type Runs = Vec<(f64, String, Text)>;

struct Pages {
    done: Vec<Canvas>,
    page: Canvas,
    y: f64,
}

pub(super) fn lay_out(document: &Document, paper: Paper) -> Vec<Canvas> {
    let [width, height] = match paper {
        Paper::A4 => [595, 842],
        Paper::Letter => [612, 792],
    };
    let mut pages = Pages { done: Vec::new(), page: blank(width, height), y: MARGIN };
    pages.write(&Line::plain(&document.title), Text { size: 20.0, ..Text::TITLE }, 0.0);
    pages.write(&Line::plain(&document.byline), Text { color: Color::FAINT_INK, ..BODY }, 0.0);
    pages.y += 4.0;
    pages.rule(pages.width(), Color::INK);
    pages.y += 10.0;
    for (place, part) in document.parts.iter().enumerate() {
        // A heading stays with the start of what it heads.
        let next = match document.parts.get(place + 1) {
            Some(Part::Figure(figure, _)) => LEAST_SHRUNK * pages.size_of(figure)[1] + 50.0,
            _ => 70.0,
        };
        match part {
            Part::Heading(heading) => pages.heading(heading, 13.0, next),
            Part::Words(Block::Heading(heading)) => pages.heading(heading, 10.0, 45.0),
            Part::Words(block) => {
                // So does a listing's label.
                if let Some(Part::Words(Block::Listing(_))) = document.parts.get(place + 1) {
                    pages.need(45.0);
                }
                pages.block(block);
            }
            Part::Figure(figure, caption) => pages.figure(figure, caption),
            Part::Table(table, caption) => pages.table(table, caption),
        }
    }
    pages.turn();
    let (count, foot) = (pages.done.len(), Text { size: 7.5, ..Text::SMALL });
    for (number, page) in (1..).zip(&mut pages.done) {
        let (right, y) = (f64::from(width) - MARGIN, f64::from(height) - MARGIN / 2.0);
        page.text(MARGIN, y, &foot.shortened(&document.title, right - MARGIN - 60.0), foot);
        page.text(right, y, &format!("{number} of {count}"), foot.aligned(Align::End));
    }
    pages.done
}

/// The first pages side by side.
pub fn overview(pages: &[Canvas]) -> Canvas {
    let (shown, Rect { width, height, .. }) = (&pages[..pages.len().min(MOST_SHOWN)], pages[0].area());
    let (columns, [across, down]) = (shown.len().min(3), [width, height].map(|side| side as u32 + 8));
    let mut sheet =
        Canvas::new(columns as u32 * across, shown.len().div_ceil(columns) as u32 * down, 1.0, Color::MISSING);
    for (place, page) in shown.iter().enumerate() {
        sheet.paste(page, (place % columns) as u32 * across + 4, (place / columns) as u32 * down + 4);
    }
    sheet
}

fn blank(width: u32, height: u32) -> Canvas {
    Canvas::new(width, height, 1.0, Color::WHITE).keeping_marks(Color::CLEAR)
}

fn broken(line: &Line, base: Text, width: f64) -> Vec<Runs> {
    let (mut lines, mut used) = (vec![Runs::new()], 0.0);
    for (style, text) in &line.0 {
        let style = match style {
            Style::Plain => base,
            Style::Strong => Text { font: Font::Bold, ..base },
            Style::Code => Text { font: Font::Mono, size: 0.93 * base.size, ..base },
        };
        for (place, piece) in style.pieces(text, width).into_iter().enumerate() {
            // A mark stays with the name before it.
            let is_mark = place == 0 && piece.trim_end().chars().all(|letter| ".,;:)".contains(letter));
            if used > 0.0 && !is_mark && used + style.width_of(piece.trim_end()) > width {
                lines.push(Runs::new());
                used = 0.0;
            }
            let Some(runs) = lines.last_mut() else { continue };
            match runs.last_mut() {
                Some((_, run, own)) if own.font == style.font => run.push_str(piece),
                _ => runs.push((used, piece.to_owned(), style)),
            }
            used += style.width_of(piece);
        }
    }
    lines
}

impl Pages {
    fn width(&self) -> f64 {
        self.page.area().width - 2.0 * MARGIN
    }

    fn room(&self) -> f64 {
        self.page.area().height - MARGIN - self.y
    }

    fn turn(&mut self) {
        let next = blank(self.page.pixmap.width(), self.page.pixmap.height());
        self.done.push(std::mem::replace(&mut self.page, next));
        self.y = MARGIN;
    }

    /// Whether it had to turn the page.
    fn need(&mut self, height: f64) -> bool {
        let is_short = height > self.room() && self.y > MARGIN;
        if is_short {
            self.turn();
        }
        is_short
    }

    fn rule(&mut self, width: f64, color: Color) {
        self.page.fill_rect(Rect::new(MARGIN, self.y, width, 0.6), color);
    }

    fn write(&mut self, line: &Line, style: Text, indent: f64) {
        let (lines, height) = (broken(line, style, self.width() - indent), LEADING * style.size);
        for (place, runs) in lines.iter().enumerate().filter(|_| !line.is_empty()) {
            // No page gets only the first or the last line.
            self.need(height * if lines.len() > 1 && (place == 0 || place + 2 == lines.len()) { 2.0 } else { 1.0 });
            runs.iter()
                .for_each(|(x, text, style)| self.page.text(MARGIN + indent + x, self.y + height / 2.0, text, *style));
            self.y += height;
        }
    }

    fn heading(&mut self, heading: &str, size: f64, next: f64) {
        self.y += if self.y > MARGIN { 0.7 * size } else { 0.0 };
        self.need(LEADING * size + next);
        self.write(&Line::plain(heading), Text { size, ..Text::HEADING }, 0.0);
        self.y += 3.0;
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Heading(_) => {}
            Block::Paragraph(line) => {
                self.write(line, BODY, 0.0);
                self.y += 3.0;
            }
            Block::Item(number, line) => {
                self.need(2.0 * LEADING * BODY.size);
                let marker = number.map_or("•".to_owned(), |number| format!("{number}."));
                self.page.text(
                    MARGIN + INDENT - 5.0,
                    self.y + LEADING * BODY.size / 2.0,
                    &marker,
                    BODY.aligned(Align::End),
                );
                self.write(line, BODY, INDENT);
            }
            Block::Note(line) => self.write(line, DETAIL, INDENT),
            Block::Listing(code) => {
                let (style, width) = (Text { font: Font::Mono, size: 7.8, ..BODY }, self.width() - INDENT);
                let height = LEADING * style.size;
                for line in
                    code.lines().flat_map(|line| style.wrapped(&line.replace('\t', "  "), width - 2.0 * PADDING))
                {
                    self.need(height);
                    self.page.fill_rect(Rect::new(MARGIN + INDENT, self.y, width, height + 0.3), TINT);
                    self.page.text(MARGIN + INDENT + PADDING, self.y + height / 2.0, &line, style);
                    self.y += height;
                }
            }
        }
        self.y += 3.0;
    }

    /// All figures are reduced alike, so that their text has one size.
    fn size_of(&self, figure: &Canvas) -> [f64; 2] {
        let (Rect { width, height, .. }, tallest) = (figure.area(), self.page.area().height - 2.0 * MARGIN - 90.0);
        let factor = (self.width() / width.max(720.0)).min(tallest / height);
        [width * factor, height * factor]
    }

    fn figure(&mut self, figure: &Canvas, caption: &Line) {
        let words = LEADING * DETAIL.size * broken(caption, DETAIL, self.width()).len() as f64 + 8.0;
        let [width, height] = self.size_of(figure);
        self.need(LEAST_SHRUNK * height + words);
        let factor = ((self.room() - words) / height).clamp(LEAST_SHRUNK, 1.0);
        let part = Rect::new(MARGIN + (self.width() - width * factor) / 2.0, self.y, width * factor, height * factor);
        self.page.overlay(figure, part);
        self.y = part.bottom() + 2.0;
        self.write(caption, DETAIL, 0.0);
        self.y += 12.0;
    }

    fn table(&mut self, table: &Table, caption: &Line) {
        let (widths, factor) = column_widths(table, self.width());
        let (cell, padding) = (Text { size: factor * CELL.size, ..CELL }, factor * PADDING);
        let bold = Text { font: Font::Bold, ..cell };
        let (whole, headings) =
            (widths.iter().sum(), Vec::from_iter(table.headings.iter().map(|(heading, _)| heading.clone())));
        let wrap = |cells: &[String], style: Text| {
            Vec::from_iter(
                cells.iter().zip(&widths).map(|(text, width)| style.wrapped(text, width - 2.0 * padding + 0.01)),
            )
        };
        let depth = |cells: &[Vec<String>]| cells.iter().map(Vec::len).max().unwrap_or(1);
        let line = LEADING * cell.size;
        let set = |pages: &mut Self, cells: &[Vec<String>], style: Text, is_tinted: bool| {
            for place in 0..depth(cells) {
                pages.need(line);
                if is_tinted {
                    pages.page.fill_rect(Rect::new(MARGIN, pages.y + 0.6, whole, line + 2.0), TINT);
                }
                let mut x = MARGIN;
                for ((lines, width), (_, is_number)) in cells.iter().zip(&widths).zip(&table.headings) {
                    let (at, align) =
                        if *is_number { (x + width - padding, Align::End) } else { (x + padding, Align::Start) };
                    lines
                        .get(place)
                        .into_iter()
                        .for_each(|text| pages.page.text(at, pages.y + 1.8 + line / 2.0, text, style.aligned(align)));
                    x += width;
                }
                pages.y += line + if place + 1 == depth(cells) { 3.0 } else { 0.0 };
            }
        };
        let head = |pages: &mut Self| {
            pages.rule(whole, Color::INK);
            set(pages, &wrap(&headings, bold), bold, false);
            pages.rule(whole, Color::INK);
        };
        // A short table is not parted.
        self.need((line + 3.0) * (4 + if table.rows.len() > 12 { 3 } else { table.rows.len() }) as f64);
        self.write(caption, DETAIL, 0.0);
        self.y += 3.0;
        head(self);
        for (place, row) in table.rows.iter().enumerate() {
            let cells = wrap(row, cell);
            if self.need(line * depth(&cells) as f64 + 3.0) {
                head(self);
            }
            set(self, &cells, cell, place % 2 == 1);
        }
        self.rule(whole, Color::INK);
        self.y += 14.0;
    }
}

/// As wide as their texts. Where that is too wide, columns of words give way down to their longest word.
/// Then the whole table is set smaller by a factor, so that no number is parted.
fn column_widths(table: &Table, room: f64) -> (Vec<f64>, f64) {
    let widest = |place: usize, parts: fn(&str) -> Vec<&str>| {
        let heading =
            parts(&table.headings[place].0).into_iter().map(|part| Text { font: Font::Bold, ..CELL }.width_of(part));
        let cells = table.rows.iter().flat_map(|row| parts(&row[place])).map(|part| CELL.width_of(part));
        heading.chain(cells).fold(0.0, f64::max) + 2.0 * PADDING
    };
    let columns = 0..table.headings.len();
    let natural = Vec::from_iter(columns.clone().map(|place| widest(place, |text| vec![text])));
    let least = Vec::from_iter(columns.map(|place| widest(place, |text| text.split(' ').collect()).min(room / 4.0)));
    let [full, tight] = [&natural, &least].map(|widths| widths.iter().sum::<f64>());
    let share = if full <= room { 1.0 } else { ((room - tight) / (full - tight)).max(0.0) };
    let factor = (room / tight).min(1.0);
    (natural.iter().zip(&least).map(|(natural, least)| (least + share * (natural - least)) * factor).collect(), factor)
}
