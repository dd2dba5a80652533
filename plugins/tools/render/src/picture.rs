//! What `render` says of its picture.

use geowarrant_kit::prelude::*;

use crate::charts::{Histogram, Line};
use crate::drawing::{Canvas, Rect};
use crate::layers::Legend;
use crate::render::Kind;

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
    /// In pixels. For an animation, of the GIF.
    pub width: u32,
    /// Likewise.
    pub height: u32,
    /// The pixels that the map or the plot takes.
    pub frame: Frame,
    /// What the frame spans: minx, miny, maxx, maxy, in crs or along a chart's axes.
    #[field(omit_if_empty)]
    pub bounds: Option<[f64; 4]>,
    /// That of a map.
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
    /// Its lines.
    #[field(omit_if_empty)]
    pub series: Vec<Line>,
    /// The date or name of each step of a series or an animation.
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
    /// From the left.
    x: u32,
    /// From the top.
    y: u32,
    /// Across.
    width: u32,
    /// Down.
    height: u32,
}

#[output]
pub struct ScaleBar {
    /// On the ground, across the middle of the map.
    pub length_m: f64,
    /// Its length.
    pub pixels: f64,
}

impl Drawn {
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
