//! Checks on what a warp cannot promise, each ending in a warning with the measured number.

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::raster::{Placement, Sample};

const TOTAL_TOLERANCE: f64 = 1e-5;

/// A cropped or wrapped grid, and GDAL's own edge cases, lose counts without a word.
pub fn compare_totals(source: &Raster, output: &Raster) -> Result<()> {
    let bands = source.data_bands()?;
    let (before, after) = (totals(source, &bands, 0.98)?, totals(output, &bands, 1.0)?);
    for (band, (before, after)) in bands.iter().zip(before.into_iter().zip(after)) {
        if (after - before).abs() > TOTAL_TOLERANCE * before.abs() {
            call::warn(
                "total_changed",
                format!(
                    "Band {band} adds up to {} in the output and {} in the source ({}). The difference lies outside the output's extent, or was lost at an edge of the map.",
                    report::rounded(after),
                    report::rounded(before),
                    report::percent(after / before - 1.0)
                ),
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
    if raster.transform().is_some() {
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
    call::warn(
        "placed_by_control_points",
        format!(
            "The raster was placed by a polynomial through {} ground control points, which misses them by {} cells (root mean square). Terrain is not corrected for.",
            points.len(),
            report::rounded(cells_off)
        ),
    );
    Ok(())
}
