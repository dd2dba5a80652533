//! Which cells a geometry selects.

use geowarrant_kit::prelude::*;

/// In cells. An edge this near a cell's border lies on it.
const SLACK: f64 = 1e-6;
/// Over all the bands read together.
const STRIP_CELLS: u32 = 1 << 21;

const LEAST_SAMPLED_SIDE: u32 = 200;

pub struct Cut {
    pub grid: Grid,
    /// The source's column and row of the first cell. Past the edge of a grid that goes round the world, columns start over.
    origin: (i64, u32),
    source_width: u32,
    /// In the output's columns and rows; none where every cell is selected.
    shapes: Option<Geometries>,
    pub all_touched: bool,
}

impl Cut {
    /// `shapes` are valid, and in the raster's CRS. None if they miss it.
    pub fn new(
        source: Grid,
        shapes: &Geometries,
        turn: Option<f64>,
        is_box: bool,
        all_touched: bool,
    ) -> Result<Option<Self>> {
        let (Grid { size, transform }, extent) = (source, source.bounds());
        let is_upright = transform.b == 0.0 && transform.d == 0.0;
        let shifts = shapes.turns_over(turn, Some(extent));
        let goes_round = turn.zip(shapes.extent()).is_some_and(|(turn, own)| {
            is_upright && (extent.width() - turn).abs() < transform.a.abs() / 100.0 && own.width() < turn
        });
        // Shapes across the seam of such a grid stay in one piece, and the grid is continued under them.
        let (shapes, spare) = match shifts[..] {
            [first, _, ..] if goes_round => (shapes.shifted(first, 0.0)?, f64::from(size.width)),
            _ => (shapes.with_turns(turn, Some(extent))?, 0.0),
        };
        let whole = Bounds::new(-spare, 0.0, f64::from(size.width) + spare, size.height.into());
        let cells = shapes.in_cells(&transform)?.clip(&Region::of(&Geometries::rectangle(&whole)?)?)?;
        let has_area = cells.measures().iter().any(|measure| measure.area > 0.0);
        let cells = off_the_borders(cells, &whole)?;
        let Some(bounds) = cells.extent() else { return Ok(None) };
        let span = |low: f64, high: f64, limit: f64| {
            let first = (low + SLACK).floor().min(limit - 1.0);
            let is_sliver = has_area && high - low < SLACK && (low < SLACK || high > limit - SLACK);
            (!is_sliver).then(|| (first, ((high - SLACK).ceil() - first).max(1.0) as u32))
        };
        let (Some((column, width)), Some((row, height))) =
            (span(bounds.min_x, bounds.max_x, whole.max_x), span(bounds.min_y, bounds.max_y, whole.max_y))
        else {
            return Ok(None);
        };

        let is_whole =
            (is_box && is_upright && cells.bounds().iter().flatten().count() == 1) || (width, height) == (1, 1);
        Ok(Some(Self {
            grid: Grid { size: Size { width, height }, transform: transform.starting_at(Point::new(column, row)) },
            origin: (column as i64, row as u32),
            source_width: size.width,
            shapes: (!is_whole).then(|| cells.shifted(-column, -row)).transpose()?,
            all_touched: all_touched || !has_area,
        }))
    }

    /// Its window in the source, widened to enough cells to tell what they are.
    pub fn surroundings(&self, source: Size) -> Window {
        let span = |first: u32, length: u32, whole: u32| {
            let wider = length.max(LEAST_SAMPLED_SIDE).min(whole);
            (first.saturating_sub(wider.saturating_sub(length) / 2).min(whole - wider), wider)
        };
        let (column, width) =
            span(self.origin.0.rem_euclid(source.width.into()) as u32, self.grid.size.width, source.width);
        let (row, height) = span(self.origin.1, self.grid.size.height, source.height);
        Window { column, row, width, height }
    }

    /// Gives `visit` each strip's place in the output, its cells by band with NaN for those that are hidden or outside, and how many are inside.
    pub fn for_each_strip(
        &self,
        raster: &Raster,
        bands: &[u32],
        mut visit: impl FnMut(Window, Vec<Vec<f64>>, u64) -> Result<()>,
    ) -> Result<()> {
        let strips = self.strips(bands.len() as u32);
        let in_source = |strip: &Window| Window {
            column: (self.origin.0 + i64::from(strip.column)).rem_euclid(self.source_width.into()) as u32,
            row: self.origin.1 + strip.row,
            ..*strip
        };
        let mut places = strips.iter();
        raster.for_each_window(bands, &strips.iter().map(in_source).collect::<Vec<_>>(), |tiles| {
            let Some(strip) = places.next().copied() else { return Ok(()) };
            let mut planes: Vec<Vec<f64>> = tiles.into_iter().map(|tile| tile.into_cells()).collect();
            let Some(shapes) = &self.shapes else { return visit(strip, planes, strip.cells()) };
            let inside = shapes.shifted(-f64::from(strip.column), -f64::from(strip.row))?.rasterize(
                strip.width,
                strip.height,
                self.all_touched,
            )?;
            for plane in &mut planes {
                plane
                    .iter_mut()
                    .zip(&inside)
                    .for_each(|(cell, inside)| *cell = if *inside == 0 { f64::NAN } else { *cell });
            }
            visit(strip, planes, inside.iter().map(|inside| u64::from(*inside)).sum())
        })
    }

    /// From the top down, along the source's blocks, and never across its seam.
    fn strips(&self, bands: u32) -> Vec<Window> {
        let Size { width, height } = self.grid.size;
        let step = 1 << (STRIP_CELLS / bands / width).clamp(1, 512).ilog2();
        let breaks = |length: u32, start: i64, period: u32| -> Vec<u32> {
            (0..=length)
                .filter(|at| *at == 0 || *at == length || (start + i64::from(*at)) % i64::from(period) == 0)
                .collect()
        };
        let (rows, columns) =
            (breaks(height, self.origin.1.into(), step), breaks(width, self.origin.0, self.source_width));
        let strip = |rows: &[u32], columns: &[u32]| Window {
            column: columns[0],
            row: rows[0],
            width: columns[1] - columns[0],
            height: rows[1] - rows[0],
        };
        rows.windows(2).flat_map(|rows| columns.windows(2).map(move |columns| strip(rows, columns))).collect()
    }
}

/// A point or line on the border between two cells takes the one to its right or below, except on the raster's last edge.
fn off_the_borders(cells: Geometries, whole: &Bounds) -> Result<Geometries> {
    let is_thin = cells
        .bounds()
        .into_iter()
        .zip(cells.measures())
        .any(|(bounds, measure)| bounds.is_some() && measure.area == 0.0);
    let Some(bounds) = cells.extent().filter(|_| is_thin) else { return Ok(cells) };
    // GDAL takes a line's end within 0.0001 of a border to lie on it.
    let nudge = if cells.measures().iter().any(|measure| measure.length > 0.0) { 2e-4 } else { 4.0 * SLACK };
    let shrink = |low: f64, high: f64, limit: f64| {
        let factor = if high + nudge < limit { 1.0 } else { 1.0 - 2.0 * nudge / (limit - low).max(2.0 * nudge) };
        (factor, (low + nudge).min(limit - nudge) - low * factor)
    };
    let ((x_factor, x_shift), (y_factor, y_shift)) =
        (shrink(bounds.min_x, bounds.max_x, whole.max_x), shrink(bounds.min_y, bounds.max_y, whole.max_y));
    cells.affine((x_factor, 0.0, x_shift, 0.0, y_factor, y_shift))
}
