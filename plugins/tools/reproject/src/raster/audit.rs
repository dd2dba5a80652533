//! Checks on what a warp cannot promise, each ending in a warning with the measured number.

use geowarrant_kit::prelude::*;

const TOTAL_TOLERANCE: f64 = 1e-5;

/// A cropped or wrapped grid, and GDAL's own edge cases, lose counts without a word.
pub fn compare_totals(source: &Raster, output: &Raster) -> Result<()> {
    let bands = source.data_bands()?;
    let (before, after) = (totals(source, &bands, 0.98)?, totals(output, &bands, 1.0)?);
    for (band, (before, after)) in bands.iter().zip(before.into_iter().zip(after)) {
        if (after - before).abs() > TOTAL_TOLERANCE * before.abs() {
            warning!(
                "total_changed",
                "Band {band} adds up to {} in the output and {} in the source ({}). The difference lies outside the output's extent, or was lost at an edge of the map.",
                report::rounded(after),
                report::rounded(before),
                report::percent(after / before - 1.0)
            );
        }
    }
    Ok(())
}

fn totals(raster: &Raster, bands: &[u32], step_end: f64) -> Result<Vec<f64>> {
    let mut totals = vec![0.0; bands.len()];
    call::begin_step("Comparing totals", step_end);
    raster.for_each_window(bands, &raster.windows(bands.len())?, |tiles| {
        for (total, tile) in totals.iter_mut().zip(tiles) {
            *total += tile.into_cells().into_iter().filter(|cell| cell.is_finite()).sum::<f64>();
        }
        Ok(())
    })?;
    Ok(totals)
}

/// The warper works in float64, even for `nearest`.
pub fn check_wide_integers(raster: &Raster) -> Result<()> {
    let band = raster.band(1)?;
    if band.dtype().ends_with("int64") {
        Sample::thorough(&band, raster.size())?.range().into_iter().for_each(|range| band.warn_of_rounding(1, range));
    }
    Ok(())
}

pub fn check_control_points(raster: &Raster, placement: &Placement) -> Result<()> {
    let points = raster.control_points();
    if raster.transform().is_some() || points.is_empty() {
        return Ok(());
    }
    let centre = raster.size().centre();
    let cells: Vec<_> = [centre, Point::new(centre.x + 1.0, centre.y)]
        .into_iter()
        .chain(points.iter().map(|point| point.cell))
        .collect();
    let fitted = placement.locate(&cells, &placement.crs)?;
    let squares: f64 =
        fitted[2..].iter().zip(&points).map(|(fitted, point)| fitted.distance_to(point.place).powi(2)).sum();
    let cells_off = (squares / points.len() as f64).sqrt() / fitted[0].distance_to(fitted[1]);
    warning!(
        "placed_by_control_points",
        "The raster was placed by a polynomial through {} ground control points, which misses them by {} cells (root mean square). Terrain is not corrected for.",
        points.len(),
        report::rounded(cells_off)
    );
    Ok(())
}

/// What of the source lies outside the grid of `like`.
#[output]
pub struct Cropped {
    /// Its share of the source's cells, from up to 200 x 200 of them.
    fraction: f64,
    /// [minx, miny, maxx, maxy] of the centres of all those cells, in dst_crs.
    source_bounds: Option<[f64; 4]>,
}

/// None where the grid holds the centre of every cell.
pub fn cropped(raster: &Raster, placement: &Placement, target: &Crs, grid: &Grid) -> Result<Option<Cropped>> {
    let (size, turn) = (raster.size(), target.period().unwrap_or(0.0));
    let is_outside = |place: &&Point| {
        let lies_inside = |shift: f64| {
            let cell = grid.transform.cell_at(Point::new(place.x + shift, place.y));
            grid.size.rectangle().meets(&Bounds::new(cell.x, cell.y, cell.x, cell.y))
        };
        place.is_somewhere() && ![0.0, -turn, turn].into_iter().any(lies_inside)
    };
    let centres = Bounds::new(0.5, 0.5, f64::from(size.width) - 0.5, f64::from(size.height) - 0.5);
    let rim = placement.locate(&[centres.outline(32), centres.lattice(8)].concat(), target)?;
    if !rim.iter().any(|place| is_outside(&place)) {
        return Ok(None);
    }
    let along = |cells: u32| {
        (0..cells.min(200)).map(move |step| (f64::from(step) + 0.5) * f64::from(cells) / f64::from(cells.min(200)))
    };
    let cells: Vec<_> = along(size.height).flat_map(|y| along(size.width).map(move |x| Point::new(x, y))).collect();
    let places = placement.locate(&cells, target)?;
    let fraction = places.iter().filter(is_outside).count() as f64 / places.len() as f64;
    let (share, whole) =
        (if fraction > 0.0 { report::percent(fraction) } else { "A strip".to_owned() }, Bounds::of(rim));
    let extents = format!(
        "which covers {} where the source reaches over {}",
        grid.bounds().text(),
        whole.map(|all| all.text()).unwrap_or_default()
    );
    warning!(
        "cropped",
        "{share} of the source lies outside the grid of like, {extents}. To keep it all, give dst_crs and resolution instead."
    );
    Ok(Some(Cropped { fraction, source_bounds: whole.map(Bounds::to_array) }))
}
