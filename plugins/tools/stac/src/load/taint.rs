//! Which cells a blending method would mix a masked cell into. Those are hidden too, or an average would hold some cloud.

use geowarrant_kit::prelude::*;

use super::Job;
use super::scenes::Plane;
use super::stack::widened;

/// Looking this much finer than the mask's cells meets every one of them, however the grids are turned.
const OVERSAMPLING: f64 = 1.5;
const CELLS_AT_ONCE: usize = 4 << 20;

impl Job {
    /// For each cell of `grid`. None where none of the planes is blended. `mask` picks the cells of the file `source`.
    pub(super) fn tainted(
        &self,
        planes: &[Plane],
        (mask, source, band): (&Warp, usize, usize),
        hides: impl Fn(&[f64]) -> Vec<bool>,
        grid: Grid,
        method: &str,
    ) -> Result<Option<Vec<bool>>> {
        let opened = |file: usize| self.files[file].opened.as_ref();
        let blended = planes
            .iter()
            .filter(|plane| !plane.reading.picks && method != "nearest")
            .filter_map(|plane| opened(plane.reading.file));
        let growths = blended
            .filter(|file| !self.frame.coincides_with(file))
            .map(|file| Ok(self.frame.growth(file)?.unwrap_or(1.0)));
        let least_growth = growths.collect::<Result<Vec<f64>>>()?.into_iter().reduce(f64::min);
        let (Some(least_growth), Some(file)) = (least_growth, opened(source)) else { return Ok(None) };
        // A kernel's radius is in the larger of the two kinds of cell.
        let radius = [("bilinear", 1.0), ("cubic", 2.0)]
            .iter()
            .find(|(name, _)| *name == method)
            .map_or(0.0, |(_, radius)| *radius);
        let reach = (radius / least_growth.min(1.0) - 0.5).ceil().max(0.0) as usize;
        let fineness = (self.frame.growth(file)?.unwrap_or(1.0) * OVERSAMPLING).ceil().max(2.0) as usize;
        let [width, height] = [grid.size.width, grid.size.height].map(|length| length as usize + 2 * reach);

        let mut touched = vec![false; width * height];
        let (across, down) = (width * fineness, height * fineness);
        let rows_at_once = (CELLS_AT_ONCE / file.bands.len() / across).max(1);
        for top in (0..down).step_by(rows_at_once) {
            let corner = grid.transform.apply(Point::new(-(reach as f64), top as f64 / fineness as f64 - reach as f64));
            let Affine { a, e, .. } = grid.transform;
            let transform =
                Affine { a: a / fineness as f64, e: e / fineness as f64, c: corner.x, f: corner.y, ..grid.transform };
            let size = Size { width: across as u32, height: rows_at_once.min(down - top) as u32 };
            let bands = Warp::read_all(&[mask], Grid { size, transform }, &self.frame.crs)?.swap_remove(0);
            let hidden = bands.get(band).map(|plane| hides(&widened(plane))).unwrap_or_default();
            for (row, line) in (top..).zip(hidden.chunks(across)) {
                let cells = touched[row / fineness * width..].iter_mut();
                cells.zip(line.chunks(fineness)).for_each(|(cell, parts)| *cell |= parts.contains(&true));
            }
        }
        let side = 2 * reach + 1;
        let in_rows =
            Vec::from_iter(touched.chunks(width).flat_map(|line| line.windows(side).map(|near| near.contains(&true))));
        let inner = grid.size.width as usize;
        Ok(Some(
            (0..grid.size.cells() as usize).map(|cell| (0..side).any(|step| in_rows[cell + step * inner])).collect(),
        ))
    }
}
