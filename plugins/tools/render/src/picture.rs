//! What `render` says of its picture.

use geowarrant_kit::prelude::*;

use crate::drawing::{Canvas, Color, Rect, Text};
use crate::layers::Legend;

pub struct Drawn {
    /// What the agent is shown.
    pub canvas: Canvas,
    /// A GIF file.
    pub film: Option<Vec<u8>>,
    pub picture: Picture,
}

#[output]
#[derive(Default)]
pub struct Picture {
    /// What was drawn.
    pub kind: Kind,
    /// The width in pixels; for an animation, that of the GIF.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    /// The pixels that the map or the plot takes.
    pub frame: Frame,
    /// What the frame spans: minx, miny, maxx, maxy, in crs or along a chart's axes.
    #[field(omit_if_empty)]
    pub bounds: Option<[f64; 4]>,
    /// The CRS that a map is drawn in.
    #[field(omit_if_empty)]
    pub crs: Option<String>,
    /// None where the scale varies by more than a quarter across the map.
    #[field(omit_if_empty)]
    pub scale_bar: Option<ScaleBar>,
    /// What each layer's colours stand for, the lowest first.
    pub legends: Vec<Legend>,
    /// Its bars. Classes are in the layer's legend.
    #[field(omit_if_empty)]
    pub histogram: Option<Histogram>,
    /// A chart's lines.
    #[field(omit_if_empty)]
    pub series: Vec<Line>,
    /// A box chart's boxes.
    #[field(omit_if_empty)]
    pub boxes: Vec<BoxPlot>,
    /// The date or name of each step of a series or an animation, or of each bar.
    #[field(omit_if_empty)]
    pub steps: Vec<String>,
    /// Map size over true size across the extent, as the crs_datum domain measures it.
    #[field(omit_if_empty)]
    pub distortion: Option<Value>,
    /// The file, if one was asked for.
    #[field(omit_if_empty)]
    pub output: Option<OutputRef>,
}

#[output]
#[derive(Default)]
pub struct Frame {
    /// Pixels from the picture's left edge.
    x: u32,
    /// Pixels from the picture's top edge.
    y: u32,
    /// The width in pixels.
    width: u32,
    /// The height in pixels.
    height: u32,
}

#[output]
pub struct ScaleBar {
    /// On the ground, across the middle of the map.
    pub length_m: f64,
    /// The bar's length in pixels.
    pub pixels: f64,
}

impl Drawn {
    /// The height of a source line, which may wrap once.
    pub const CREDIT: f64 = 30.0;

    /// With a source line beneath.
    #[must_use]
    pub fn credited(mut self, credit: &str) -> Self {
        let (area, scale) = (self.canvas.area(), self.canvas.scale);
        let lines = Text::SMALL.wrapped(&clip(credit, 600), area.width - 28.0);
        let added = ((13.0 * lines.len() as f64 + 4.0) * scale) as u32;
        let mut canvas =
            Canvas::new(self.canvas.pixmap.width(), self.canvas.pixmap.height() + added, scale, Color::WHITE);
        if self.canvas.marks.is_some() {
            canvas = canvas.keeping_marks(Color::WHITE);
        }
        canvas.paste(&self.canvas, 0, 0);
        for (line, place) in lines.iter().zip(0..) {
            canvas.text(16.0, area.height + 6.0 + 13.0 * f64::from(place), line, Text::SMALL);
        }
        self.picture.height = canvas.pixmap.height();
        Self { canvas, ..self }
    }

    /// `frame` is in points.
    pub fn new(canvas: Canvas, frame: Rect, picture: Picture) -> Self {
        let [x, y, width, height] =
            [frame.x, frame.y, frame.width, frame.height].map(|points| (points * canvas.scale).round() as u32);
        let frame = Frame { x, y, width, height };
        let picture = Picture { width: canvas.pixmap.width(), height: canvas.pixmap.height(), frame, ..picture };
        Self { canvas, film: None, picture }
    }
}

impl Picture {
    /// The picture stays whole.
    pub fn fitted(mut self) -> Self {
        let is_large = |picture: &Self| report::size_of(picture) > report::RESULT_BYTES;
        for most in [100, 30, 10, 3] {
            if most == 100 || is_large(&self) {
                self.legends.iter_mut().for_each(|legend| legend.shorten(most));
            }
        }
        if is_large(&self) {
            call::warn(
                "truncated",
                "The values of each step do not fit in the result. Pass start and end for fewer, or use raster_sample.",
            );
            self.series.iter_mut().for_each(|line| line.values.clear());
            self.steps.clear();
        }
        self
    }
}

#[value]
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    Map,
    Histogram,
    Series,
    Animation,
    Distortion,
    Panels,
    Bar,
    Line,
    Scatter,
    Box,
}

impl Kind {
    pub fn is_chart(self) -> bool {
        !matches!(self, Self::Map | Self::Animation | Self::Distortion | Self::Panels)
    }
}

#[output]
pub struct BoxPlot {
    /// The box's label.
    pub name: String,
    /// How many values it stands for.
    pub count: usize,
    /// The first, the median and the third.
    pub quartiles: [f64; 3],
    /// The furthest values within 1.5 times the box's length from it.
    pub whiskers: [f64; 2],
    /// How many lie beyond those.
    pub outlier_count: usize,
}

#[output]
pub struct Histogram {
    /// A bin holds values from its edge to below the next, and the last its upper edge too.
    pub edges: Vec<f64>,
    /// For each band or field, those in each bin.
    pub counts: Vec<Vec<u64>>,
    /// For each, those below the first edge and above the last.
    pub outside: Vec<[u64; 2]>,
}

#[output]
pub struct Line {
    /// The place, band or group.
    pub name: String,
    /// The colour, as #rrggbb.
    pub color: String,
    /// One for each step, after scale and offset; null where there is none.
    pub values: Vec<Option<f64>>,
}
