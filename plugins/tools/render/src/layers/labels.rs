//! The labels of all layers, placed last so that they avoid each other.

use geowarrant_kit::prelude::*;

use super::{Feature, text_of};
use crate::drawing::{Align, Canvas, Text, abridged};

const MOST_PLACED: usize = 300;
const MOST_TRIED: usize = 3000;
const STYLE: Text = Text { size: 11.0, has_halo: true, ..Text::PLAIN.aligned(Align::Middle) };

/// For each layer, the lowest first: the text, its place, and the radius of the symbol there.
#[derive(Default)]
pub struct Labels(Vec<Vec<(String, Point, f64)>>);

impl Labels {
    /// Each feature's last value is its label.
    pub fn add(&mut self, features: &[Feature], radii: Option<&[f64]>) {
        let label = |(place, feature): (usize, &Feature)| {
            let radius = radii.map_or(if feature.rings.is_empty() { 5.0 } else { 0.0 }, |radii| radii[place].max(3.0));
            Some((abridged(&text_of(feature.values.last()?), 32), feature.anchor()?, radius))
        };
        self.0.push(
            features
                .iter()
                .enumerate()
                .take(MOST_TRIED)
                .filter_map(label)
                .filter(|(text, ..)| !text.is_empty())
                .collect(),
        );
    }

    /// The top layer chooses first. One that finds no free place beside its symbol is left out.
    pub fn draw(&self, canvas: &mut Canvas) {
        let (area, mut taken) = (canvas.area(), Vec::<Bounds>::new());
        for (text, anchor, radius) in self.0.iter().rev().flatten() {
            let half = STYLE.width_of(text) / 2.0 + 2.0;
            let shifts = match *radius {
                0.0 => vec![[0.0, 0.0], [0.0, 14.0], [0.0, -14.0]],
                _ => vec![
                    [0.0, -radius - 8.0],
                    [0.0, radius + 8.0],
                    [radius + half + 1.0, 0.0],
                    [-radius - half - 1.0, 0.0],
                ],
            };
            let place = |[across, down]: [f64; 2]| {
                let (x, y) = ((anchor.x + across).min(area.width - half).max(half), (anchor.y + down).max(8.0));
                Bounds::new(x - half, y - 6.9, x + half, y + 6.9)
            };
            let is_free = |own: &Bounds| own.max_y <= area.height && !taken.iter().any(|other| other.meets(own));
            if let Some(own) = shifts.into_iter().map(place).find(is_free).filter(|_| taken.len() < MOST_PLACED) {
                canvas.text(own.min_x + half, own.min_y.midpoint(own.max_y), text, STYLE);
                taken.push(own);
            }
        }
    }
}
