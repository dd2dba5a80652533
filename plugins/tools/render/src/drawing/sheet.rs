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
}

impl Sheet {
    pub const HEADING: f64 = 44.0;

    /// The size is in pixels.
    pub fn new(width: u32, height: u32, title: &str, bare: Option<bool>) -> Self {
        let is_bare = bare.unwrap_or(width.min(height) < LEAST_FURNISHED);
        let sheet = Self { width: width.into(), height: height.into(), scale: 1.0, title: title.to_owned(), is_bare };
        if is_bare { sheet } else { sheet.furnished() }
    }

    /// Text grows with a large sheet, and shrinks to fit a small one.
    #[must_use]
    pub fn furnished(self) -> Self {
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
        Canvas::new(width, height, self.scale, background)
    }

    pub fn write_title(&self, canvas: &mut Canvas, x: f64) {
        let title = Text::TITLE.shortened(&self.title, canvas.area().width - x - 12.0);
        canvas.text(x, Self::HEADING / 2.0, &title, Text::TITLE);
    }
}
