//! The mean with each cell weighed by the ground that it covers.

use geowarrant_kit::blocks::lanes::fold;
use geowarrant_kit::raster::{Footprints, Tile, Values};

use crate::cell::Cell;

#[derive(Default)]
pub struct GroundMean {
    sum: f64,
    area: f64,
}

impl GroundMean {
    pub fn add(&mut self, tile: &Tile, footprints: &Footprints) {
        let (window, mut masked) = (tile.window, Vec::new());
        for (line, row) in (window.row..window.row + window.height).enumerate() {
            footprints.for_each_run(row, window.column..window.column + window.width, |columns, area| {
                let first = line * window.width as usize + (columns.start - window.column) as usize;
                let cells = first..first + columns.len();
                let valid = tile.valid.as_ref().map(|valid| &valid[cells.clone()]);
                let [sum, count] = match &tile.values {
                    Values::Single(values) => total(&values[cells], valid, &mut masked),
                    Values::Double(values) => total(&values[cells], valid, &mut masked),
                };
                (self.sum, self.area) = (self.sum + sum * area, self.area + count * area);
            });
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.area > 0.0).then(|| self.sum / self.area)
    }
}

/// The sum and the count of those that are valid and finite.
fn total<T: Cell>(values: &[T], valid: Option<&[u8]>, masked: &mut Vec<f64>) -> [f64; 2] {
    masked.clear();
    match valid {
        Some(valid) => masked.extend(
            values.iter().zip(valid).map(|(value, valid)| if *valid == 0 { f64::NAN } else { (*value).into() }),
        ),
        None => masked.extend(values.iter().map(|value| (*value).into())),
    }
    let if_finite = |value: f64, term: f64| if value.abs() < f64::INFINITY { term } else { 0.0 };
    [
        fold(masked, 0.0, |sum, value| sum + if_finite(value, value)).sum(),
        fold(masked, 0.0, |count, value| count + if_finite(value, 1.0)).sum(),
    ]
}
