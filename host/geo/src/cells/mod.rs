//! What rasters and cubes have in common: grids, windows, cell types and variables.

mod dtype;
mod variable;
mod window;

pub use dtype::Dtype;
pub use variable::{Variable, find_variable};
pub use window::Window;

/// In GDAL's order: x of the corner, x per column, x per row, y of the corner, y per column, y per row.
pub type GeoTransform = [f64; 6];

#[derive(Clone, Copy)]
pub struct Grid {
    pub width: u32,
    pub height: u32,
    pub transform: GeoTransform,
}

impl Grid {
    pub(crate) fn part(self, Window { column, row, width, height }: Window) -> Self {
        let ([x, across, skew, y, tilt, down], [column, row]) = (self.transform, [column, row].map(f64::from));
        Self {
            width,
            height,
            transform: [x + column * across + row * skew, across, skew, y + column * tilt + row * down, tilt, down],
        }
    }
}

#[derive(Clone)]
pub enum Values {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

impl Values {
    pub(crate) fn into_doubles(self) -> Vec<f64> {
        match self {
            Self::Single(cells) => cells.into_iter().map(f64::from).collect(),
            Self::Double(cells) => cells,
        }
    }
}
