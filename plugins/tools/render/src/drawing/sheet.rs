//! The room that a picture has, and its heading.

use super::{Canvas, Color, Text};

/// A smaller sheet has no room for a legend.
const LEAST_FURNISHED: u32 = 400;
/// The long side, in points, of the largest and the smallest sheet.
const POINTS: [f64; 2] = [1000.0, 640.0];

#[derive(Clone)]
pub struct Sheet {
    /// In points.
    pub width: f64,
    pub height: f64,
    /// Pixels to a point.
    pub scale: f64,
    pub title: String,
    pub is_bare: bool,
    /// Its canvases keep their marks, for SVG or PDF.
    pub is_vector: bool,
}

impl Sheet {
    const HEADING: f64 = 44.0;

    /// The size is in pixels.
    pub fn new(width: u32, height: u32, title: &str, bare: Option<bool>) -> Self {
        let (title, is_bare) = (title.to_owned(), true);
        let sheet = Self { width: width.into(), height: height.into(), scale: 1.0, title, is_bare, is_vector: false };
        if bare.unwrap_or(width.min(height) < LEAST_FURNISHED) { sheet } else { sheet.furnished() }
    }

    /// Text grows with a large sheet, and shrinks to fit a small one.
    #[must_use]
    pub fn furnished(self) -> Self {
        if !self.is_bare {
            return self;
        }
        let [width, height] = [self.width, self.height].map(|side| side * self.scale);
        let scale = (width.max(height) / POINTS[0]).max(1.0).min(width / POINTS[1]).min(height / 320.0);
        Self { width: width / scale, height: height / scale, scale, is_bare: false, ..self }
    }

    /// In points, on a whole pixel.
    pub fn snapped(&self, points: f64) -> f64 {
        (points * self.scale + 1e-6).floor().max(1.0) / self.scale
    }

    pub fn canvas(&self, width: f64, height: f64, background: Color) -> Canvas {
        let [width, height] = [width, height].map(|points| (self.snapped(points) * self.scale).round() as u32);
        let canvas = Canvas::new(width, height, self.scale, background);
        if self.is_vector { canvas.keeping_marks(background) } else { canvas }
    }

    /// The room above a picture.
    pub fn heading(&self) -> f64 {
        if self.title.is_empty() { 12.0 } else { Self::HEADING }
    }

    pub fn write_title(&self, canvas: &mut Canvas, x: f64) {
        let width = canvas.area().width - x - 12.0;
        let style =
            if Text::TITLE.width_of(&self.title) > width { Text { size: 13.0, ..Text::TITLE } } else { Text::TITLE };
        canvas.lines(x, Self::HEADING / 2.0, &style.fitted(&self.title, width, 2), style);
    }
}
