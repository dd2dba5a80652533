//! A picture under way. Lengths are in points, of which a large picture gives each several pixels.

use geowarrant_kit::prelude::*;
use tiny_skia::{
    FillRule, FilterQuality, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Stroke, Transform,
};
use ttf_parser::{Face, OutlineBuilder};

use super::Color;

#[derive(Clone, Copy)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub const fn new(x: f64, y: f64, width: f64, height: f64) -> Self {
        Self { x, y, width, height }
    }

    pub fn right(&self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.y + self.height
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::new(self.x, self.y, self.right(), self.bottom())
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
    pub is_bold: bool,
    /// It reads upwards.
    pub is_turned: bool,
    /// A white edge sets it off from a map.
    pub has_halo: bool,
}

impl Text {
    pub const PLAIN: Self =
        Self { size: 12.0, color: Color::INK, align: Align::Start, is_bold: false, is_turned: false, has_halo: false };
    pub const SMALL: Self = Self { size: 11.0, color: Color::FAINT_INK, ..Self::PLAIN };
    pub const HEADING: Self = Self { is_bold: true, ..Self::PLAIN };
    pub const TITLE: Self = Self { size: 16.0, ..Self::HEADING };

    #[must_use]
    pub const fn aligned(self, align: Align) -> Self {
        Self { align, ..self }
    }

    pub fn width_of(&self, text: &str) -> f64 {
        self.outline(text).1
    }

    /// Cut to fit.
    pub fn shortened(&self, text: &str, width: f64) -> String {
        let text = report::clip(text, 200);
        let cuts = (1..=text.chars().count()).rev().map(|length| report::clip(&text, length));
        cuts.into_iter().find(|cut| self.width_of(cut) <= width).unwrap_or_default()
    }

    /// From the origin, on a line through the middle of its digits; and its width.
    fn outline(&self, text: &str) -> (PathBuilder, f64) {
        let face = Face::parse(dejavu::sans::regular(), 0).expect("the font is whole");
        let mut pen =
            Pen { path: PathBuilder::new(), x: 0.0, scale: self.size as f32 / f32::from(face.units_per_em()) };
        for letter in text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }) {
            let glyph = face.glyph_index(letter).unwrap_or_default();
            face.outline_glyph(glyph, &mut pen);
            pen.x += f32::from(face.glyph_hor_advance(glyph).unwrap_or_default()) * pen.scale;
        }
        (pen.path, pen.x.into())
    }
}

struct Pen {
    path: PathBuilder,
    x: f32,
    scale: f32,
}

impl Pen {
    fn place(&self, x: f32, y: f32) -> (f32, f32) {
        const HALF_DIGIT_HEIGHT: f32 = 746.0;
        (self.x + x * self.scale, (HALF_DIGIT_HEIGHT - y) * self.scale)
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

#[derive(Clone)]
pub struct Canvas {
    pub pixmap: Pixmap,
    /// Pixels to a point.
    pub scale: f64,
}

impl Canvas {
    /// The size is in pixels.
    pub fn new(width: u32, height: u32, scale: f64, background: Color) -> Self {
        let mut pixmap = Pixmap::new(width.max(1), height.max(1)).expect("the size is bounded");
        let [red, green, blue, alpha] = background.0;
        pixmap.fill(tiny_skia::Color::from_rgba8(red, green, blue, alpha));
        Self { pixmap, scale }
    }

    /// In points.
    pub fn area(&self) -> Rect {
        Rect::new(0.0, 0.0, f64::from(self.pixmap.width()) / self.scale, f64::from(self.pixmap.height()) / self.scale)
    }

    fn transform(&self) -> Transform {
        Transform::from_scale(self.scale as f32, self.scale as f32)
    }

    /// On whole pixels, so that its edges are sharp.
    pub fn fill_rect(&mut self, rect: Rect, color: Color) {
        let [left, top, right, bottom] = rect.bounds().to_array().map(|edge| (edge * self.scale).round() as f32);
        if let Some(rect) = tiny_skia::Rect::from_ltrb(left, top, right.max(left + 1.0), bottom.max(top + 1.0)) {
            self.pixmap.fill_rect(rect, &paint(color), Transform::identity(), None);
        }
    }

    /// Just outside it.
    pub fn frame(&mut self, Rect { x, y, width, height }: Rect, color: Color) {
        let across = [y - 1.0, y + height].map(|y| Rect::new(x - 1.0, y, width + 2.0, 1.0));
        let down = [x - 1.0, x + width].map(|x| Rect::new(x, y, 1.0, height));
        across.into_iter().chain(down).for_each(|side| self.fill_rect(side, color));
    }

    /// A ring inside another is a hole.
    pub fn fill(&mut self, rings: &[Vec<Point>], color: Color) {
        if let Some(path) = joined(rings) {
            self.pixmap.fill_path(&path, &paint(color), FillRule::EvenOdd, self.transform(), None);
        }
    }

    pub fn stroke(&mut self, lines: &[Vec<Point>], color: Color, width: f64) {
        if let Some(path) = joined(lines) {
            self.pixmap.stroke_path(&path, &paint(color), &round(width), self.transform(), None);
        }
    }

    pub fn dot(&mut self, centre: Point, radius: f64, color: Color) {
        if let Some(path) = PathBuilder::from_circle(centre.x as f32, centre.y as f32, radius as f32) {
            self.pixmap.fill_path(&path, &paint(color), FillRule::Winding, self.transform(), None);
        }
    }

    /// `y` is the middle of the line.
    pub fn text(&mut self, x: f64, y: f64, text: &str, style: Text) {
        let (outline, width) = style.outline(text);
        let Some(path) = outline.finish() else { return };
        let shift = match style.align {
            Align::Start => 0.0,
            Align::Middle => width / 2.0,
            Align::End => width,
        };
        let placed = self.transform().pre_translate(x as f32, y as f32);
        let placed = placed.pre_rotate(if style.is_turned { -90.0 } else { 0.0 }).pre_translate(-shift as f32, 0.0);
        if style.has_halo {
            self.pixmap.stroke_path(&path, &paint(Color::WHITE.faded(0.9)), &round(3.0), placed, None);
        }
        self.pixmap.fill_path(&path, &paint(style.color), FillRule::Winding, placed, None);
        if style.is_bold {
            self.pixmap.stroke_path(&path, &paint(style.color), &round(style.size / 30.0), placed, None);
        }
    }

    /// Lays a colour over each pixel, row by row. With `multiplies`, what is there shows through as shade.
    pub fn cover(&mut self, colors: impl Iterator<Item = Color>, multiplies: bool) {
        for (pixel, Color(color)) in self.pixmap.data_mut().chunks_exact_mut(4).zip(colors) {
            let (alpha, below) = (u32::from(color[3]), u32::from(pixel[3]));
            if alpha == 255 && !multiplies {
                pixel.copy_from_slice(&color);
            } else if alpha > 0 {
                for (own, new) in pixel.iter_mut().zip(color).take(3) {
                    let light = if multiplies { u32::from(*own) + 255 - below } else { 255 };
                    *own = ((u32::from(new) * light * alpha / 255 + u32::from(*own) * (255 - alpha) + 127) / 255) as u8;
                }
                pixel[3] = ((255 * alpha + below * (255 - alpha) + 127) / 255) as u8;
            }
        }
    }

    /// Replaces what is there, at this pixel.
    pub fn paste(&mut self, other: &Self, left: u32, top: u32) {
        let (own, width) = (4 * self.pixmap.width() as usize, 4 * other.pixmap.width() as usize);
        let rows = self.pixmap.data_mut().chunks_exact_mut(own).skip(top as usize);
        for (row, new) in rows.zip(other.pixmap.data().chunks_exact(width)) {
            row[4 * left as usize..][..width].copy_from_slice(new);
        }
    }

    /// Draws another over it, resized to fill this part.
    pub fn overlay(&mut self, other: &Self, part: Rect) {
        let factor = (part.width / f64::from(other.pixmap.width())) as f32;
        let placed = self.transform().pre_translate(part.x as f32, part.y as f32).pre_scale(factor, factor);
        let style = PixmapPaint { quality: FilterQuality::Bilinear, ..PixmapPaint::default() };
        self.pixmap.draw_pixmap(0, 0, other.pixmap.as_ref(), &style, placed, None);
    }
}

fn paint(Color([red, green, blue, alpha]): Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, alpha);
    paint
}

fn round(width: f64) -> Stroke {
    Stroke { width: width as f32, line_cap: LineCap::Round, line_join: LineJoin::Round, ..Stroke::default() }
}

fn joined(lines: &[Vec<Point>]) -> Option<Path> {
    let mut path = PathBuilder::new();
    for (first, rest) in lines.iter().filter_map(|line| line.split_first()) {
        path.move_to(first.x as f32, first.y as f32);
        rest.iter().for_each(|point| path.line_to(point.x as f32, point.y as f32));
    }
    path.finish()
}
