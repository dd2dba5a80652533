//! Shapes as columns and rows of a grid that no transform places.

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::ring_area;
use geowarrant_kit::vector::Path;

use crate::zone::{Outline, Ring, Zone};

/// How many points along a line stand for it in each cell.
const POINTS_IN_A_CELL: f64 = 8.0;
const MOST_POINTS_ON_AN_EDGE: f64 = 100_000.0;

/// The geometries are in the raster's CRS.
pub fn zones(channel: &Channel, geometries: &Geometries) -> Result<Vec<Zone>> {
    let (crs, Size { width, height }) = (Crs::required(channel.crs()?, channel.name())?, channel.grid.size);
    let extent = channel.bounds()?;
    let spacing = (extent.width() / f64::from(width)).min(extent.height() / f64::from(height)) / POINTS_IN_A_CELL;
    let zone = |paths: &Vec<Path>| {
        if paths.iter().any(|path| path.fill != 0) {
            return Ok(covered(channel, paths));
        }
        let between = |ends: &[Point]| {
            let (from, to) = (ends[0], ends[1]);
            let steps = (from.distance_to(to) / spacing).ceil().clamp(1.0, MOST_POINTS_ON_AN_EDGE);
            (1..=steps as u32)
                .map(move |step| f64::from(step) / steps)
                .map(move |share| Point::new(from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share))
        };
        let points =
            Vec::from_iter(paths.iter().flat_map(|path| {
                path.points.first().copied().into_iter().chain(path.points.windows(2).flat_map(between))
            }));
        let found = channel.raster.cells_at(&points, &crs)?.into_iter().filter(Point::is_somewhere);
        let mut cells =
            Vec::from_iter(found.map(|cell| [(cell.x as u32).min(width - 1), (cell.y as u32).min(height - 1)]));
        let inside = cells.len() as f64 / points.len().max(1) as f64;
        cells.sort_unstable_by_key(|[column, row]| (*row, *column));
        cells.dedup();
        Ok(Zone { outline: Outline { rings: Vec::new(), cells }, area: 0.0, inside })
    };
    geometries.outlines().iter().map(zone).collect()
}

fn covered(channel: &Channel, paths: &[Path]) -> Zone {
    let ring = |points: &[Point]| Ring::from_iter(points.iter().map(|point| [point.x, point.y]));
    let (mut rings, mut whole, mut on_raster) = (Vec::new(), 0.0, 0.0);
    for path in paths.iter().filter(|path| path.fill != 0 && path.points.len() > 3) {
        let ((pieces, share), size) =
            (channel.raster.cover(&path.points[1..]), ring_area(&ring(&path.points)).abs() * f64::from(path.fill));
        (whole, on_raster) = (whole + size, on_raster + if size == 0.0 { 0.0 } else { size * share });
        for mut piece in pieces.iter().map(|piece| ring(piece)).filter(|piece| ring_area(piece) != 0.0) {
            if (ring_area(&piece) < 0.0) != (path.fill < 0) {
                piece.reverse();
            }
            rings.push(piece);
        }
    }
    let inside = if on_raster > 0.0 { (on_raster / whole).min(1.0) } else { 0.0 };
    let cells: f64 = rings.iter().map(|ring| ring_area(ring)).sum();
    Zone {
        outline: Outline { rings, cells: Vec::new() },
        area: if inside > 0.0 { cells / inside } else { 1.0 },
        inside,
    }
}
