//! Fetching an image in tiles that keep under the service's limits.

use std::collections::VecDeque;

use geowarrant_kit::prelude::*;

use super::frame::Frame;
use super::pixels::Pixels;
use crate::service::{self, Request};

/// The service takes 48 MiB. Smaller tiles need less of its memory, and more of them are computed side by side.
const TILE_BYTES: u32 = 16 << 20;
const MAX_SIDE: u32 = 2048;
const BLOCK_SIDE: u32 = 256;
/// A tile that is refused as too much work is quartered, down to this.
const LEAST_SIDE: u32 = 64;
/// Half of what a project may have under way.
const AT_ONCE: usize = 20;
/// In the service's complaints.
const TOO_MUCH: [&str; 3] = ["memory limit", "request size", "timed out"];
/// Beyond it, integers are rounded on their way through a float.
const EXACT: f64 = (1u64 << 53) as f64;

pub struct Tiles<'a> {
    pub expression: Value,
    pub frame: &'a Frame,
    pub pixels: &'a Pixels,
    pub band_count: u32,
    pub has_integers: bool,
}

impl Tiles<'_> {
    pub fn side(&self) -> u32 {
        // The service counts a byte of mask for each value.
        let side = (TILE_BYTES / (self.band_count * (self.pixels.bytes + 1))).isqrt().min(MAX_SIDE);
        if side >= BLOCK_SIDE { side / BLOCK_SIDE * BLOCK_SIDE } else { 1 << side.ilog2() }
    }

    /// Gives how many cells have a value, over all bands.
    pub fn write(&self, writer: &RasterWriter) -> Result<u64> {
        let (mut pending, mut done, mut valid) =
            (VecDeque::from(self.frame.grid.size.cover(Size { width: self.side(), height: self.side() })), 0, 0);
        while !pending.is_empty() {
            let windows = Vec::from_iter(pending.drain(..pending.len().min(AT_ONCE)));
            let request = |window: &Window| {
                let body =
                    json!({"expression": self.expression, "fileFormat": "GEO_TIFF", "grid": self.frame.part(*window)});
                Request::in_project("image:computePixels", body)
            };
            for (window, tile) in
                windows.iter().zip(service::download(&windows.iter().map(request).collect::<Result<Vec<_>>>()?)?)
            {
                match tile {
                    Err(error)
                        if TOO_MUCH.iter().any(|cause| error.message.contains(cause))
                            && window.width.max(window.height) > LEAST_SIDE =>
                    {
                        let (size, Window { column, row, .. }) =
                            (Size { width: window.width, height: window.height }, *window);
                        for part in size.cover(Size { width: size.width.div_ceil(2), height: size.height.div_ceil(2) })
                        {
                            pending.push_front(Window { column: column + part.column, row: row + part.row, ..part });
                        }
                    }
                    tile => (valid, done) = (valid + self.copy(&tile?, *window, writer)?, done + window.cells()),
                }
                call::progress(done as f64 / self.frame.grid.size.cells() as f64)?;
            }
        }
        Ok(valid)
    }

    fn copy(&self, tile: &Dataset, window: Window, writer: &RasterWriter) -> Result<u64> {
        let unfit = |cause: &str| {
            err!("remote_failed", "Earth Engine sent a tile that {cause}. Nothing was written; try again later.")
        };
        let raster = Raster::open(&tile.clone().with("alpha", Some("data"))).map_err(|_| unfit("is no GeoTIFF"))?;
        let (size, asked) = (raster.size(), self.frame.grid.part(window).transform);
        let is_placed = |own: Affine| {
            let is_near = |corner: Point| asked.cell_at(own.apply(corner)).distance_to(corner) < 0.01;
            is_near(Point::new(0.0, 0.0)) && is_near(Point::new(size.width.into(), size.height.into()))
        };
        if (size.width, size.height, raster.band_count()) != (window.width, window.height, self.band_count)
            || !raster.transform().is_some_and(is_placed)
        {
            return Err(unfit("has another size or place than was asked for"));
        }
        let (whole, mut valid) = (Window { column: 0, row: 0, ..window }, 0);
        let cells =
            raster.scan(&Vec::from_iter(1..=self.band_count), &[whole])?.next().map_err(|_| unfit("is damaged"))?;
        for (band, mut tile) in (1..).zip(cells.unwrap_or_default()) {
            let is_float = self.pixels.is_float();
            valid += match &mut tile.values {
                Values::Single(values) => unfilled(values, self.pixels.fill as f32, is_float.then_some(f32::NAN)),
                Values::Double(values)
                    if self.has_integers
                        && values.iter().any(|value| value.abs() > EXACT && *value != self.pixels.fill) =>
                {
                    bail!(
                        "limit_exceeded",
                        "A band has integers beyond 2^53, which would be rounded. Split it, or cast it with toDouble()."
                    );
                }
                Values::Double(values) => unfilled(values, self.pixels.fill, is_float.then_some(f64::NAN)),
            };
            writer.write(band, window, &tile.values)?;
        }
        Ok(valid)
    }
}

/// Counts the cells that are not the fill value, and puts `nodata` in the others.
fn unfilled<T: Copy + PartialEq>(values: &mut [T], fill: T, nodata: Option<T>) -> u64 {
    let valid = values.iter().filter(|value| **value != fill).count();
    if let Some(nodata) = nodata.filter(|_| valid < values.len()) {
        values.iter_mut().for_each(|value| *value = if *value == fill { nodata } else { *value });
    }
    valid as u64
}
