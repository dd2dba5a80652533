//! Text in DejaVu: its styles, its width and its outline.

use std::sync::LazyLock;

use tiny_skia::PathBuilder;
use ttf_parser::{Face, GlyphId, OutlineBuilder};

use super::Color;

/// From the middle of a digit down to the baseline, as a share of the size.
pub const BASELINE: f64 = 746.0 / 2048.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Font {
    Regular,
    Bold,
    Mono,
}

impl Font {
    pub const ALL: [Self; 3] = [Self::Regular, Self::Bold, Self::Mono];

    pub fn file(self) -> &'static [u8] {
        match self {
            Self::Regular => dejavu::sans::regular(),
            Self::Bold => dejavu::sans::bold(),
            Self::Mono => dejavu::sans_mono::regular(),
        }
    }

    fn face(self) -> &'static Face<'static> {
        static FACES: LazyLock<[Face; 3]> =
            LazyLock::new(|| Font::ALL.map(|font| Face::parse(font.file(), 0).expect("the font is whole")));
        &FACES[self as usize]
    }

    /// With its advance as a share of the size. The glyph is 0 where the font has none.
    pub fn glyph(self, letter: char) -> (u16, f64) {
        let face = self.face();
        let glyph = face.glyph_index(if letter.is_control() { ' ' } else { letter }).unwrap_or_default();
        (glyph.0, f64::from(face.glyph_hor_advance(glyph).unwrap_or_default()) / f64::from(face.units_per_em()))
    }
}

#[derive(Clone, Copy)]
pub enum Align {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy)]
pub struct Text {
    pub size: f64,
    pub color: Color,
    pub align: Align,
    pub font: Font,
    /// It reads upwards.
    pub is_turned: bool,
    /// A white edge sets it off from a map.
    pub has_halo: bool,
}

impl Text {
    pub const PLAIN: Self = Self {
        size: 12.0,
        color: Color::INK,
        align: Align::Start,
        font: Font::Regular,
        is_turned: false,
        has_halo: false,
    };
    pub const SMALL: Self = Self { size: 11.0, color: Color::FAINT_INK, ..Self::PLAIN };
    pub const HEADING: Self = Self { font: Font::Bold, ..Self::PLAIN };
    pub const HALO: (Color, f64) = (Color([255, 255, 255, 230]), 3.0);
    pub const TITLE: Self = Self { size: 16.0, ..Self::HEADING };

    #[must_use]
    pub const fn aligned(self, align: Align) -> Self {
        Self { align, ..self }
    }

    pub fn width_of(&self, text: &str) -> f64 {
        self.size * self.font.glyphs(text).iter().map(|glyph| glyph.advance).sum::<f64>()
    }

    /// How far before its place it begins.
    pub fn lead_of(&self, text: &str) -> f64 {
        match self.align {
            Align::Start => 0.0,
            Align::Middle => self.width_of(text) / 2.0,
            Align::End => self.width_of(text),
        }
    }

    /// On as many lines as it needs. Only a word that is wider than a line is parted.
    pub fn wrapped(&self, text: &str, width: f64) -> Vec<String> {
        let (mut lines, mut used) = (vec![String::new()], 0.0);
        for piece in self.pieces(text, width) {
            if used > 0.0 && used + self.width_of(piece.trim_end()) > width {
                lines.push(String::new());
                used = 0.0;
            }
            used += self.width_of(piece);
            lines.last_mut().into_iter().for_each(|line| line.push_str(piece));
        }
        lines.iter().map(|line| line.trim_end().to_owned()).collect()
    }

    /// Its words, each with the space after it, or the letters of one that is wider than a line.
    pub fn pieces<'a>(&self, text: &'a str, width: f64) -> Vec<&'a str> {
        let part = |word: &'a str| {
            let is_wide = self.width_of(word.trim_end()) > width;
            word.split_inclusive(move |_| is_wide)
        };
        text.split_inclusive(' ').flat_map(part).collect()
    }

    /// Cut to fit. It keeps its end, which is often what tells two labels apart.
    pub fn shortened(&self, text: &str, width: f64) -> String {
        let cuts = (1..=text.chars().count().min(200)).rev().map(|length| abridged(text, length));
        cuts.into_iter().find(|cut| self.width_of(cut) <= width).unwrap_or_default()
    }

    /// Wrapped on at most so many lines, of which the last is cut to fit.
    pub fn fitted(&self, text: &str, width: f64, most_lines: usize) -> Vec<String> {
        let mut lines = self.wrapped(&abridged(text, 600), width);
        if lines.len() > most_lines {
            let rest = lines.split_off(most_lines - 1).join(" ");
            lines.push(self.shortened(&rest, width));
        }
        lines
    }

    /// From the origin, on a line through the middle of its digits.
    pub fn outline(&self, text: &str) -> PathBuilder {
        let face = self.font.face();
        let scale = self.size as f32 / f32::from(face.units_per_em());
        let mut pen = Pen { path: PathBuilder::new(), x: 0.0, y: 0.0, scale };
        let (mut x, y) = (0.0, BASELINE * self.size);
        for glyph in self.font.glyphs(text) {
            (pen.x, pen.y) = ((x + glyph.offset[0] * self.size) as f32, (y - glyph.offset[1] * self.size) as f32);
            face.outline_glyph(GlyphId(glyph.id), &mut pen);
            x += glyph.advance * self.size;
        }
        pen.path
    }
}

/// At most so many letters of it, from both ends.
pub fn abridged(text: &str, most: usize) -> String {
    let count = text.chars().count();
    if count <= most {
        return text.to_owned();
    }
    String::from_iter(text.chars().take(most - most / 2).chain(['…']).chain(text.chars().skip(count - most / 2)))
}

struct Pen {
    path: PathBuilder,
    x: f32,
    y: f32,
    scale: f32,
}

impl Pen {
    fn place(&self, x: f32, y: f32) -> (f32, f32) {
        (self.x + x * self.scale, self.y - y * self.scale)
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        let (x, y) = self.place(x, y);
        self.path.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let (x, y) = self.place(x, y);
        self.path.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let ((x1, y1), (x, y)) = (self.place(x1, y1), self.place(x, y));
        self.path.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let ((x1, y1), (x2, y2), (x, y)) = (self.place(x1, y1), self.place(x2, y2), self.place(x, y));
        self.path.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
