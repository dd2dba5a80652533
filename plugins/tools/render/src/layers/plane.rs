//! A window of a raster, read as no more cells than are needed.

use geowarrant_kit::prelude::*;

use super::RasterLayer;
use super::legend::Reading;

/// So that a row of blocks stays in GDAL's cache while its lines are read.
const STRIP_COLUMNS: u32 = 2048;
/// A larger window is read from overviews whatever it holds, and is worth having them.
const SLOW_CELLS: u64 = 1 << 28;

#[derive(Clone, Copy, PartialEq)]
pub enum Overviews {
    Welcome,
    /// They may be averages, which invent classes and narrow a distribution.
    Avoided,
}

pub struct Plane {
    pub window: Window,
    pub size: Size,
    /// Row by row, after scale and offset unless they are classes, with NaN for the hidden cells.
    pub bands: Vec<Vec<f64>>,
    /// What seems to stand for nodata, though the file does not say so.
    pub fill: Option<f64>,
    source: &'static str,
}

impl Plane {
    /// The largest size of the window's shape that has no more than `most` cells.
    pub fn size_within(Size { width, height }: Size, most: u64) -> Size {
        let factor = (most as f64 / (f64::from(width) * f64::from(height))).sqrt().min(1.0);
        let side = |cells: u32| ((f64::from(cells) * factor) as u32).clamp(1, most as u32);
        Size { width: side(width), height: side(height) }
    }

    pub fn size_of(Window { width, height, .. }: Window, most: u64) -> Size {
        Self::size_within(Size { width, height }, most)
    }

    pub fn read(layer: &RasterLayer, window: Window, size: Size, overviews: Overviews) -> Result<Self> {
        let bands = layer.bands.iter().map(|index| layer.raster.band(*index)).collect::<Result<Vec<_>>>()?;
        let (name, factor) = (&layer.dataset.name, f64::from(window.width) / f64::from(size.width));
        // GDAL takes an overview that is up to a fifth too coarse.
        let has_overview = bands[0].overview_factors().iter().any(|own| f64::from(*own) < 1.2 * factor);
        let is_slow = window.cells() > SLOW_CELLS;
        let (mut cells, source) = if size.cells() == window.cells() {
            (bands.iter().map(|band| Ok(band.read(window)?.into_cells())).collect::<Result<Vec<_>>>()?, "full")
        } else if has_overview && (overviews == Overviews::Welcome || is_slow || bands[0].is_remote()) {
            if overviews == Overviews::Avoided {
                warning!(
                    "from_overviews",
                    "{name} was read from its overviews. If those are averages, they hold values that the raster does not. Pass smaller bounds to see its own."
                );
            }
            (
                bands.iter().map(|band| Ok(band.read_reduced(window, size)?.into_cells())).collect::<Result<_>>()?,
                "overviews",
            )
        } else {
            if is_slow {
                warning!(
                    "no_overviews",
                    "{name} has no overviews, so drawing it is slow. raster_convert with driver COG adds them."
                );
            }
            (decimated(&bands, window, size)?, "decimated")
        };
        let is_measured = layer.kind != DataKind::Categorical;
        let fill = is_measured.then(|| Fill::find(&Sample::of_cells(size.width as usize, cells[0].clone()))).flatten();
        fill.iter().for_each(|fill| warning!("undeclared_nodata", "{name}: {}", fill.describe()));
        let mut fill = fill.map(|fill| fill.value);
        if is_measured {
            cells.iter_mut().zip(&bands).for_each(|(cells, band)| Scaling::of(band).apply(cells));
            Scaling::of(&bands[0]).apply(fill.as_mut_slice());
        }
        Ok(Self { window, size, bands: cells, fill, source })
    }

    /// Its own column and row of a place in the raster's.
    pub fn position(&self, cell: Point) -> Point {
        let Window { column, row, width, height } = self.window;
        Point::new(
            (cell.x - f64::from(column)) * f64::from(self.size.width) / f64::from(width),
            (cell.y - f64::from(row)) * f64::from(self.size.height) / f64::from(height),
        )
    }

    pub fn index_at(&self, Point { x, y }: Point) -> Option<usize> {
        let is_inside = x >= 0.0 && y >= 0.0 && x < f64::from(self.size.width) && y < f64::from(self.size.height);
        is_inside.then(|| y as usize * self.size.width as usize + x as usize)
    }

    /// The raster's column and row at the middle of one of its cells.
    pub fn centre(&self, index: usize) -> Point {
        let (Window { column, row, width, height }, across) = (self.window, self.size.width as usize);
        Point::new(
            f64::from(column) + ((index % across) as f64 + 0.5) * f64::from(width) / f64::from(self.size.width),
            f64::from(row) + ((index / across) as f64 + 0.5) * f64::from(height) / f64::from(self.size.height),
        )
    }

    /// Each band's values, to choose a stretch by.
    pub fn measured(&self) -> Vec<Vec<f64>> {
        let is_real = |value: &f64| !value.is_nan() && Some(*value) != self.fill;
        self.bands.iter().map(|band| band.iter().copied().filter(is_real).collect()).collect()
    }

    /// The same, with each value once.
    pub fn distinct(&self) -> Vec<Vec<f64>> {
        let mut bands = self.measured();
        for values in &mut bands {
            values.dedup();
            values.sort_unstable_by(f64::total_cmp);
            values.dedup();
        }
        bands
    }

    pub fn reading(&self) -> Reading {
        let (Window { column, row, width, height }, Size { width: across, height: down }) = (self.window, self.size);
        let valid = self.bands[0].iter().filter(|value| !value.is_nan()).count() as f64 / self.size.cells() as f64;
        Reading {
            window: [column, row, width, height],
            width: across,
            height: down,
            source: self.source,
            valid_fraction: valid,
        }
    }
}

/// The cell under the middle of each larger one, at full resolution.
fn decimated(bands: &[Band], window: Window, size: Size) -> Result<Vec<Vec<f64>>> {
    let picks = |first: u32, length: u32, count: u32| {
        let at = |index: u64| first + ((2 * index + 1) * u64::from(length) / (2 * u64::from(count))) as u32;
        Vec::from_iter((0..count as usize).map(|index| (index, at(index as u64))))
    };
    let (columns, rows) =
        (picks(window.column, window.width, size.width), picks(window.row, window.height, size.height));
    let (block, mut planes) = (bands[0].block_size(), vec![vec![f64::NAN; size.cells() as usize]; bands.len()]);
    let strip = STRIP_COLUMNS.next_multiple_of(block.width.max(1));
    for lines in rows.chunk_by(|a, b| a.1 / block.height.max(1) == b.1 / block.height.max(1)) {
        for part in columns.chunk_by(|a, b| a.1 / strip == b.1 / strip) {
            let (column, width) = (part[0].1, part[part.len() - 1].1 - part[0].1 + 1);
            for ((line, row), (band, number)) in
                lines.iter().flat_map(|line| bands.iter().zip(0..).map(move |band| (line, band)))
            {
                let cells = band.read(Window { column, row: *row, width, height: 1 })?.into_cells();
                let into = &mut planes[number][line * size.width as usize..];
                part.iter().for_each(|(index, at)| into[*index] = cells[(at - column) as usize]);
            }
        }
        call::progress(lines[0].0 as f64 / f64::from(size.height))?;
    }
    Ok(planes)
}
