//! How wide a warp's kernel is. GDAL before 3.13 takes that from the shape of each chunk, which blurs a grid that is turned,
//! and differently from chunk to chunk (OSGeo/gdal#2810). Here it comes from the transformation.

use geowarrant_protocol::Result;

use super::Warp;
use crate::Point;
use crate::crs::Crs;
use crate::raster::Grid;

/// The scale is measured at so many places along each side.
const PLACES: u32 = 5;
/// GDAL keeps its narrowest kernel down to this scale.
const NEARLY_ONE: f64 = 0.95;
/// One width serves a whole grid where the scales on it differ by less than this factor.
const EVEN: f64 = 1.25;

impl Warp {
    /// With one width for the whole grid, if its cells span about as many of the source's everywhere.
    pub(in crate::raster) fn scaled_for(&self, grid: Grid, crs: &Crs) -> Result<Self> {
        let scales = self.scales_on(grid, crs)?;
        let is_even = |axis: &Vec<f64>| axis.first().zip(axis.last()).is_some_and(|(low, high)| high / low < EVEN);
        Ok(Self { scale: scales.iter().all(is_even).then(|| scales.map(|axis| middle(&axis))), ..self.clone() })
    }

    /// For each axis of the source, in order: how many of the grid's cells one of its own spans, up to 1, at some places on both.
    fn scales_on(&self, grid: Grid, crs: &Crs) -> Result<[Vec<f64>; 2]> {
        let (source, mut scales) = (&self.source, [Vec::new(), Vec::new()]);
        if !self.has_kernel() || source.is_uneven() {
            return Ok(scales);
        }
        let along =
            |cells: u32| (0..PLACES).map(move |step| (f64::from(step) + 0.5) / f64::from(PLACES) * f64::from(cells));
        let [x, across, skew, y, tilt, down] = grid.transform;
        let place = |[column, row]: Point| [x + column * across + row * skew, y + column * tilt + row * down];
        let steps = |column: f64, row: f64| [[column, row], [column + 1.0, row], [column, row + 1.0]].map(place);
        let places = Vec::from_iter(
            along(grid.height).flat_map(|row| along(grid.width).flat_map(move |column| steps(column, row))),
        );
        let size = [source.width, source.height].map(f64::from);
        for [at, right, below] in source.cells_at(&places, crs)?.as_chunks().0 {
            // A turn changes no length, so it widens nothing.
            let spans = [0, 1].map(|axis| (right[axis] - at[axis]).hypot(below[axis] - at[axis]));
            if (0..2).all(|axis| (0.0..=size[axis]).contains(&at[axis]) && spans[axis].is_normal()) {
                (0..2).for_each(|axis| scales[axis].push(spans[axis].recip().min(1.0)));
            }
        }
        scales.iter_mut().for_each(|axis| axis.sort_by(f64::total_cmp));
        Ok(scales)
    }
}

/// Close to a whole ratio it is that, as in GDAL. Otherwise it has three digits, so that a user can give gdalwarp the same.
fn middle(scales: &[f64]) -> f64 {
    match scales[scales.len() / 2] {
        NEARLY_ONE.. => 1.0,
        scale if (scale.recip() - scale.recip().round()).abs() < 0.05 => scale.recip().round().recip(),
        scale => format!("{scale:.2e}").parse().unwrap_or(scale),
    }
}
