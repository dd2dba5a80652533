//! Shade for a DEM, lit from the top left of its map at 45 degrees, with slopes true on the ground before any exaggeration.

use geowarrant_kit::prelude::*;

use super::{Plane, RasterLayer};

/// Heights are stretched until a tenth of the cells are about this steep.
const TELLING_SLOPE: f64 = 0.25;

pub struct Relief {
    /// By how much each cell's colour is multiplied.
    pub light: Vec<f32>,
    pub exaggeration: f64,
    width: usize,
}

impl Relief {
    pub fn of(layer: &RasterLayer, plane: &Plane) -> Result<Self> {
        let channel = layer.dataset.channel(Some(layer.bands[0]))?;
        let sign = if channel.holds_depths()? { -1.0 } else { 1.0 };
        let (footprints, metres) = (channel.footprints()?, sign * HeightUnit::of(&channel)?.metres());
        let (heights, width) = (&plane.bands[0], plane.size.width as usize);
        let spacing = [(plane.window.width, plane.size.width), (plane.window.height, plane.size.height)]
            .map(|(cells, read)| f64::from(cells) / f64::from(read));
        let gradient = |index: usize| {
            let at = |other: Option<usize>| {
                heights.get(other?).copied().filter(|height| height.is_finite() && Some(*height) != plane.fill)
            };
            let rise = |before, after| match (at(before), at(Some(index)), at(after)) {
                (Some(before), _, Some(after)) => (after - before) / 2.0,
                (Some(from), Some(to), _) | (_, Some(from), Some(to)) => to - from,
                _ => 0.0,
            };
            let column = index % width;
            let along =
                rise((column > 0).then(|| index - 1), (column + 1 < width).then_some(index + 1)) * metres / spacing[0];
            let down = rise(index.checked_sub(width), Some(index + width)) * metres / spacing[1];
            let (cell, mut found) = (plane.centre(index), [0.0; 2]);
            footprints.for_each(cell.y as u32, cell.x as u32..cell.x as u32 + 1, |footprint| {
                let ([a, b], [c, d]) = (footprint.along_row, footprint.along_column);
                found = [d * along - b * down, a * down - c * along].map(|part| part / (a * d - b * c));
            });
            found.map(|part| if part.is_finite() { part as f32 } else { 0.0 })
        };
        let gradients = Vec::from_iter((0..heights.len()).map(gradient));
        let slopes =
            gradients.iter().step_by((gradients.len() / 50_000) | 1).map(|[east, north]| f64::from(east.hypot(*north)));
        let mut slopes = Vec::from_iter(slopes.filter(|slope| *slope > 0.0));
        let steep = quantile(&mut slopes, 0.9).unwrap_or(1.0);
        let exaggeration = report::round_step(TELLING_SLOPE / steep).clamp(1.0, 100.0);
        let light = |gradient: &[f32; 2]| {
            let [east, north] = gradient.map(|part| part * exaggeration as f32);
            let facing = (0.5 * east - 0.5 * north + std::f32::consts::FRAC_1_SQRT_2)
                / (1.0 + east * east + north * north).sqrt();
            (0.3 + 0.82 * facing.max(0.0)).min(1.0)
        };
        Ok(Self { light: gradients.iter().map(light).collect(), exaggeration, width })
    }

    /// Smoothed between the cells' middles. Colours are not, so that each is one that the legend has.
    pub fn at(&self, position: Point) -> f32 {
        let split = |place: f64, cells: usize| {
            let place = (place - 0.5).clamp(0.0, (cells - 1) as f64);
            (place as usize, (place as usize + 1).min(cells - 1), place.fract() as f32)
        };
        let ((left, right, x), (top, bottom, y)) =
            (split(position.x, self.width), split(position.y, self.light.len() / self.width));
        let along =
            |row: usize| self.light[row * self.width + left] * (1.0 - x) + self.light[row * self.width + right] * x;
        along(top) * (1.0 - y) + along(bottom) * y
    }
}
