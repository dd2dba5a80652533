//! A picture under way. Lengths are in points, of which a large picture gives each several pixels.

use std::rc::Rc;
use std::sync::Once;

use geowarrant_kit::prelude::*;
use tiny_skia::{
    FillRule, FilterQuality, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Stroke, Transform,
};

use super::{Color, Text};

/// More would make a file that is slow to open.
const MOST_MARKS: usize = 20_000;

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

/// What was drawn, for a format that keeps lines and text as such.
#[derive(Clone)]
pub enum Mark {
    Fill(Vec<Vec<Point>>, Color),
    Stroke(Vec<Vec<Point>>, Color, f64),
    Dot(Point, f64, Color),
    Text(Point, String, Text),
    Image(Rc<Pixmap>, Rect),
    /// Cut to this part, and enlarged by this factor.
    Group(Vec<Mark>, Rect, f64),
}

#[derive(Clone)]
pub struct Canvas {
    pub pixmap: Pixmap,
    /// Pixels to a point.
    pub scale: f64,
    /// None unless they are wanted.
    pub marks: Option<Vec<Mark>>,
}

impl Canvas {
    /// The size is in pixels.
    pub fn new(width: u32, height: u32, scale: f64, background: Color) -> Self {
        let mut pixmap = Pixmap::new(width.max(1), height.max(1)).expect("the size is bounded");
        let [red, green, blue, alpha] = background.0;
        pixmap.fill(tiny_skia::Color::from_rgba8(red, green, blue, alpha));
        Self { pixmap, scale, marks: None }
    }

    /// Of a canvas that has only this background yet.
    #[must_use]
    pub fn keeping_marks(self, background: Color) -> Self {
        let ground = Mark::Fill(vec![self.area().bounds().outline(1)], background);
        Self { marks: Some(Vec::from_iter((background != Color::CLEAR).then_some(ground))), ..self }
    }

    fn keep(&mut self, mark: impl FnOnce() -> Mark) {
        if let Some(marks) = &mut self.marks {
            marks.push(mark());
        }
    }

    /// All that was drawn so far becomes one image.
    fn flatten(&mut self) {
        self.marks.iter_mut().for_each(Vec::clear);
        let area = self.area();
        if let Some(marks) = &mut self.marks {
            marks.push(Mark::Image(Rc::new(self.pixmap.clone()), area));
        }
    }

    pub fn flatten_if_crowded(&mut self) {
        if self.marks.as_ref().is_some_and(|marks| marks.len() > MOST_MARKS) {
            self.flatten();
        }
    }

    fn keep_whole(&mut self, other: &Self, part: Rect) {
        self.keep(|| match &other.marks {
            Some(marks) => Mark::Group(marks.clone(), part, part.width / other.area().width),
            None => Mark::Image(Rc::new(other.pixmap.clone()), part),
        });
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
        self.keep(|| Mark::Fill(vec![rect.bounds().outline(1)], color));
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
            self.keep(|| Mark::Fill(rings.to_vec(), color));
        }
    }

    pub fn stroke(&mut self, lines: &[Vec<Point>], color: Color, width: f64) {
        if let Some(path) = joined(lines) {
            self.pixmap.stroke_path(&path, &paint(color), &round(width), self.transform(), None);
            self.keep(|| Mark::Stroke(lines.to_vec(), color, width));
        }
    }

    pub fn dot(&mut self, centre: Point, radius: f64, color: Color) {
        if let Some(path) = PathBuilder::from_circle(centre.x as f32, centre.y as f32, radius as f32) {
            self.pixmap.fill_path(&path, &paint(color), FillRule::Winding, self.transform(), None);
            self.keep(|| Mark::Dot(centre, radius, color));
        }
    }

    /// The mark of a zero among circles.
    pub fn cross(&mut self, Point { x, y }: Point) {
        let arms = [-2.5, 2.5].map(|rise| vec![Point::new(x - 2.5, y - rise), Point::new(x + 2.5, y + rise)]);
        self.stroke(&arms, Color::gray(130), 1.0);
    }

    /// `y` is the middle of the line.
    pub fn text(&mut self, x: f64, y: f64, text: &str, style: Text) {
        let Some(path) = style.outline(text).finish() else { return };
        self.keep(|| Mark::Text(Point::new(x, y), text.replace(char::is_control, " "), style));
        if self.marks.is_none() && text.chars().any(|letter| style.font.glyph(letter).0 == 0) {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                let (text, remedy) = (clip(text, 40), "An .svg output, an .html report and map take any script");
                warning!("missing_letters", "The picture's font lacks letters of {text:?}, and shows boxes. {remedy}.");
            });
        }
        let shift = style.lead_of(text);
        let placed = self.transform().pre_translate(x as f32, y as f32);
        let placed = placed.pre_rotate(if style.is_turned { -90.0 } else { 0.0 }).pre_translate(-shift as f32, 0.0);
        if style.has_halo {
            self.pixmap.stroke_path(&path, &paint(Text::HALO.0), &round(Text::HALO.1), placed, None);
        }
        self.pixmap.fill_path(&path, &paint(style.color), FillRule::Winding, placed, None);
    }

    /// Lines of text round this middle.
    pub fn lines(&mut self, x: f64, y: f64, lines: &[String], style: Text) {
        let leading = 1.15 * style.size;
        for (line, place) in lines.iter().zip(0..) {
            self.text(x, y + leading * (f64::from(place) - (lines.len() - 1) as f64 / 2.0), line, style);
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
        self.flatten();
    }

    /// Replaces what is there, at this pixel.
    pub fn paste(&mut self, other: &Self, left: u32, top: u32) {
        let (own, width) = (4 * self.pixmap.width() as usize, 4 * other.pixmap.width() as usize);
        let rows = self.pixmap.data_mut().chunks_exact_mut(own).skip(top as usize);
        for (row, new) in rows.zip(other.pixmap.data().chunks_exact(width)) {
            row[4 * left as usize..][..width].copy_from_slice(new);
        }
        self.keep_whole(
            other,
            Rect { x: f64::from(left) / self.scale, y: f64::from(top) / self.scale, ..other.area() },
        );
    }

    /// Draws another over it, resized to fill this part.
    pub fn overlay(&mut self, other: &Self, part: Rect) {
        let factor = (part.width / f64::from(other.pixmap.width())) as f32;
        let placed = self.transform().pre_translate(part.x as f32, part.y as f32).pre_scale(factor, factor);
        let style = PixmapPaint { quality: FilterQuality::Bilinear, ..PixmapPaint::default() };
        self.pixmap.draw_pixmap(0, 0, other.pixmap.as_ref(), &style, placed, None);
        self.keep_whole(other, part);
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
