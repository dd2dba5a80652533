//! The extent and cell size that a raster has in another CRS when nothing else is asked for.
//!
//! That is GDAL's suggestion, except where GDAL's is useless: across the edge of the target's map,
//! and where the target flings part of the data towards infinity.

use geowarrant_sdk::ground::find_tear;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::raster::{Grid, Placement, Size};

use super::grid::north_up;

const STEPS: u32 = 64;
/// An extent this many times as long as the equator has run away.
const RUNAWAY: f64 = 2.0;

pub struct Footprint {
    pub grid: Grid,
    /// How far apart two x coordinates of one place are, where the map repeats.
    pub period: Option<f64>,
}

pub fn find(raster: &Raster, placement: &Placement, target: &Crs) -> Result<Footprint> {
    let period = target.is_geographic().then(|| target.full_turn());
    let on_earth = placement.wgs84_bounds().ok().flatten();
    let goes_all_round = on_earth.is_none_or(|bounds| bounds.width() == 360.0);
    if !goes_all_round && let Some((extent, period)) = across_the_edge(raster.size(), placement, target)? {
        return Ok(Footprint { grid: keeping_detail(raster.size(), extent), period: Some(period) });
    }
    let suggested = raster.suggest_grid(target);
    let has_run_away = |grid: &Grid| {
        grid.bounds().width().max(grid.bounds().height()) > RUNAWAY * target.full_turn() || grid.size.cells() == 0
    };
    if suggested.as_ref().is_ok_and(has_run_away)
        && let Some(extent) = within_area_of_use(raster.size(), placement, target)?
    {
        return Ok(Footprint { grid: keeping_detail(raster.size(), extent), period });
    }
    Ok(Footprint { grid: suggested?, period })
}

/// Square cells, as many along the diagonal as the source has. That is GDAL's rule too.
fn keeping_detail(source: Size, extent: Bounds) -> Grid {
    let cell = extent.width().hypot(extent.height()) / f64::from(source.width).hypot(source.height.into());
    north_up(&extent, [cell, cell], [extent.width(), extent.height()].map(|length| (length / cell).ceil()))
}

/// If the target's map tears the raster, its extent with the western part moved on past the eastern edge, and by how much.
fn across_the_edge(size: Size, placement: &Placement, target: &Crs) -> Result<Option<(Bounds, f64)>> {
    let mut cells = size.rectangle().outline(STEPS);
    let mut places = placement.locate(&cells, target)?;
    // A full disc has no corners.
    if !places.iter().all(Point::is_somewhere) {
        cells = size.rectangle().lattice(2 * STEPS);
        places = placement.locate(&cells, target)?;
    }
    let Some(torn) = Bounds::of(places.iter().copied()).filter(|bounds| bounds.width() > target.full_turn() / 4.0)
    else {
        return Ok(None);
    };
    let leaps = (1..cells.len()).filter(|index| (places[*index].x - places[index - 1].x).abs() > torn.width() / 2.0);
    let mut tears =
        leaps.map(|index| find_tear(cells[index - 1], cells[index], |cells| placement.locate(cells, target)));
    let Some((near, far)) = tears.find_map(Result::transpose).transpose()? else { return Ok(None) };

    let period = if target.is_geographic() { target.full_turn() } else { (near.x - far.x).abs() };
    places.retain(Point::is_somewhere);
    places.sort_by(|a, b| a.x.total_cmp(&b.x));
    let widest_gap = (1..places.len())
        .max_by(|a, b| (places[*a].x - places[a - 1].x).total_cmp(&(places[*b].x - places[b - 1].x)))
        .unwrap_or(0);
    let western = places[..widest_gap].to_vec();
    places[..widest_gap].iter_mut().for_each(|place| place.x += period);
    if !target.is_geographic() && !are_same_places(&western, &places[..widest_gap], target)? {
        return Err(Error::invalid_argument(format!(
            "The raster lies across the edge of the map in {}, which would tear it into two far-apart pieces. Choose a CRS centred on the data, such as its UTM zone.",
            target.name()
        )));
    }
    call::warn(
        "crosses_antimeridian",
        format!(
            "The raster lies across the edge of the map, so the output's x runs on past it, by {} a turn.",
            report::rounded(period)
        ),
    );
    Ok(Bounds::of(places).map(|extent| (extent, period)))
}

/// Only cylindrical projections repeat sideways.
fn are_same_places(first: &[Point], second: &[Point], crs: &Crs) -> Result<bool> {
    let to_degrees = crs.transformer_to(&crs.geographic()?)?;
    Ok(to_degrees
        .transform(first)?
        .into_iter()
        .zip(to_degrees.transform(second)?)
        .all(|(a, b)| a.distance_to(b) < 1e-6))
}

/// The extent of the part whose latitudes the target is meant for.
fn within_area_of_use(size: Size, placement: &Placement, target: &Crs) -> Result<Option<Bounds>> {
    let Some(area) = target.area_of_use().map(|area| area.bounds) else { return Ok(None) };
    let wgs84 = Crs::wgs84()?;
    let mut places = placement.locate(&size.rectangle().lattice(STEPS), &wgs84)?;
    if placement.wgs84_bounds()?.is_some_and(|bounds| bounds.width() == 360.0) {
        places.extend([-180.0, 180.0].map(|edge| Point::new(edge, places[places.len() / 2].y)));
    }
    places.iter_mut().for_each(|place| place.y = place.y.clamp(area.min_y, area.max_y));
    call::warn(
        "clipped_to_area_of_use",
        format!(
            "{} cannot show the whole raster, so the default extent covers latitudes {} to {} at most. Pass bounds for another.",
            target.name(),
            area.min_y,
            area.max_y
        ),
    );
    Ok(Bounds::of(wgs84.transformer_to(target)?.transform(&places)?))
}
