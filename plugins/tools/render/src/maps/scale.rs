//! The scale bar and the north arrow, where one of each is true of the whole map.

use geowarrant_kit::prelude::*;

use crate::drawing::numbers::{extremes, to_step};
use crate::drawing::{Align, Canvas, Color, Rect, Text};
use crate::picture::ScaleBar;
use crate::view::{Space, View};

const MOST_VARIATION: f64 = 1.25;

pub struct Scale {
    metres_to_a_point: f64,
    /// In radians, clockwise from the top.
    north: Option<f64>,
}

impl Scale {
    pub fn of(view: &View) -> Result<Option<Self>> {
        let Some(crs) = &view.space.crs else { return Ok(None) };
        if crs.ellipsoid().is_none() {
            return Ok(Some(Self {
                metres_to_a_point: crs.metres_per_unit() * view.bounds.width() / view.width,
                north: None,
            }));
        }
        let ground = Space::new(Some(crs.geographic()?));
        let stencil = |at: Point| [Point::new(at.x + 1.0, at.y), at, Point::new(at.x, at.y - 1.0)];
        let pixels = Vec::from_iter(
            Bounds::new(0.0, 1.0, view.width - 1.0, view.height).lattice(2).into_iter().flat_map(stencil),
        );
        let places = view.places_in(&ground, &pixels)?;
        let Some(ground) = ground.crs.filter(|_| places.iter().all(Point::is_somewhere)) else { return Ok(None) };
        let steps = places.chunks(3).map(|three| ground.geodesics(three)).collect::<Result<Vec<_>>>()?;
        let lengths = extremes(steps.iter().flatten().map(|step| step.metres));
        let is_even = lengths.is_some_and(|[least, most]| most <= MOST_VARIATION * least);
        let tops = Vec::from_iter(steps.iter().map(|pair| pair[1].azimuth.to_radians()));
        let north = tops.iter().all(|top| (top - tops[4]).cos() > 0.95).then_some(-tops[4]);
        Ok(is_even.then(|| Self { metres_to_a_point: steps[4][0].metres, north }))
    }

    /// With where it ends.
    pub fn draw(&self, canvas: &mut Canvas, at: Point, longest: f64) -> (ScaleBar, f64) {
        let metres = report::round_step(longest * self.metres_to_a_point / 2.5);
        let length = metres / self.metres_to_a_point;
        let (number, unit) = if metres >= 1000.0 { (metres / 1000.0, "km") } else { (metres, "m") };
        canvas.fill_rect(Rect::new(at.x, at.y + 4.0, length, 5.0), Color::INK);
        canvas.fill_rect(Rect::new(at.x + length / 2.0, at.y + 5.0, length / 2.0 - 1.0, 3.0), Color::WHITE);
        let style = Text { size: 11.0, ..Text::PLAIN.aligned(Align::Middle) };
        canvas.text(at.x, at.y - 5.0, "0", style);
        canvas.text(at.x + length, at.y - 5.0, &format!("{} {unit}", to_step(number, number)), style);
        let middle = Point::new(at.x + length + 52.0, at.y + 1.0);
        if let Some((sine, cosine)) = self.north.map(f64::sin_cos) {
            let turned =
                |[x, y]: [f64; 2]| Point::new(middle.x + x * cosine - y * sine, middle.y + x * sine + y * cosine);
            canvas.fill(&[[[0.0, -11.0], [6.0, 10.0], [0.0, 5.0], [-6.0, 10.0]].map(turned).into()], Color::INK);
            canvas.text(middle.x + 16.0, middle.y, "N", style);
        }
        (ScaleBar { length_m: metres, pixels: length * canvas.scale }, middle.x + 28.0)
    }
}
