//! The extent and cell size that a raster has in another CRS when nothing else is asked for.
//!
//! That is GDAL's suggestion, except where GDAL's misleads: across the edge of the target's map, where the target
//! flings part of the data towards infinity, and where GDAL misses data, as round a pole or at the limb of a full disc.

use geowarrant_kit::ground::{find_tear, on_the_earth};
use geowarrant_kit::prelude::*;

const STEPS: u32 = 64;
/// An extent this many times as long as the equator has run away.
const RUNAWAY: f64 = 2.0;

pub struct Footprint {
    pub grid: Grid,
    /// How far apart two x coordinates of one place are, where the map repeats.
    pub period: Option<f64>,
}

/// With `whole`, the extent may not fall short by even the half cell that GDAL rounds off.
pub fn find(raster: &Raster, placement: &Placement, target: &Crs, whole: bool) -> Result<Footprint> {
    let (size, period) = (raster.size(), target.period());
    let Some(on_earth) = placement.wgs84_bounds().ok().flatten() else {
        return Ok(Footprint { grid: raster.suggest_grid(target)?, period });
    };
    let goes_all_round = on_earth.width() == 360.0;
    let (cells, places) = extremes(size, placement, target, goes_all_round)?;
    if !goes_all_round && let Some((extent, period)) = across_the_edge(&cells, &places, placement, target)? {
        return Ok(Footprint { grid: keeping_detail(size, extent), period: Some(period) });
    }
    let suggested = raster.suggest_grid(target)?;
    // No cell need lie on a pole or on the antimeridian for the data to reach it.
    let rim = if goes_all_round {
        Bounds::new(-180.0, on_earth.min_y, 180.0, on_earth.max_y).outline(STEPS)
    } else {
        Vec::new()
    };
    let reached = |place: &Point| place.y.abs() == 90.0 || placement.crs.is_geographic();
    let rim: Vec<Point> = rim.into_iter().filter(reached).collect();
    let rim_places = Crs::wgs84()?.transformer_to(target)?.transform(&rim)?;
    let in_same_degrees = placement.crs.is_geographic() && period == Some(placement.crs.full_turn());
    let columns =
        raster.transform().filter(|_| in_same_degrees).map(|transform| (transform.c, transform.resolution()[0]));
    let extent = Bounds::of(places.into_iter().chain(rim_places.iter().copied())).unwrap_or(suggested.bounds());

    let has_run_away = extent.width().max(extent.height()) > RUNAWAY * target.full_turn()
        || !rim_places.iter().all(Point::is_somewhere);
    let grid = match period {
        _ if has_run_away => {
            within_area_of_use(&cells, rim, placement, target)?.map_or(suggested, |extent| keeping_detail(size, extent))
        }
        Some(turn) if goes_all_round && target.is_geographic() => once_round(suggested, &extent, turn, columns, whole),
        _ if covers(&suggested, &extent, whole) => suggested,
        _ => keeping_detail(size, extent),
    };
    Ok(Footprint { grid, period })
}

/// Cells among which lie the raster's extremes, and their places. Those lie on its outline, unless that is off the Earth or goes round it.
fn extremes(size: Size, placement: &Placement, target: &Crs, goes_all_round: bool) -> Result<(Vec<Point>, Vec<Point>)> {
    let outline = size.rectangle().outline(STEPS);
    let places = placement.locate(&outline, target)?;
    if !goes_all_round && places.iter().all(Point::is_somewhere) {
        return Ok((outline, places));
    }
    let cells = on_the_earth(&size.rectangle(), |cells| placement.locate(cells, target))?;
    let places = placement.locate(&cells, target)?;
    Ok((cells, places))
}

fn covers(grid: &Grid, extent: &Bounds, whole: bool) -> bool {
    let (have, slack) = (grid.bounds(), grid.transform.resolution()[0] * if whole { 1e-6 } else { 1.0 });
    let gaps =
        [have.min_x - extent.min_x, have.min_y - extent.min_y, extent.max_x - have.max_x, extent.max_y - have.max_y];
    gaps.iter().all(|gap| *gap <= slack)
}

/// For longitudes of 0 to 360, GDAL may suggest more than a turn, with some places twice.
/// `columns` is a geographic source's western edge and cell width, which are kept so as not to shift by part of a cell.
fn once_round(suggested: Grid, extent: &Bounds, turn: f64, columns: Option<(f64, f64)>, whole: bool) -> Grid {
    let (have, [cell, _]) = (suggested.bounds(), suggested.transform.resolution());
    let latitudes = Bounds::new(have.min_x, extent.min_y, have.max_x, extent.max_y);
    if (have.width() - turn).abs() <= cell / 2.0 && covers(&suggested, &latitudes, whole) {
        return suggested;
    }
    let cell = columns.map_or(cell, |(_, width)| width);
    let counts = [turn, extent.height()].map(|length| (length / cell).round().max(1.0));
    let cell = [turn / counts[0], extent.height() / counts[1]];
    let west = columns.map_or(-turn / 2.0, |(corner, _)| corner - ((corner + turn / 2.0) / cell[0]).round() * cell[0]);
    north_up(&Bounds { min_x: west, ..*extent }, cell, counts)
}

/// Square cells, as many along the diagonal as the source has. That is GDAL's rule too.
fn keeping_detail(source: Size, extent: Bounds) -> Grid {
    let cell = extent.width().hypot(extent.height()) / f64::from(source.width).hypot(source.height.into());
    north_up(&extent, [cell, cell], [extent.width(), extent.height()].map(|length| (length / cell - 1e-6).ceil()))
}

/// If the target's map tears the raster, its extent with the western part moved on past the eastern edge, and by how much.
fn across_the_edge(
    cells: &[Point],
    places: &[Point],
    placement: &Placement,
    target: &Crs,
) -> Result<Option<(Bounds, f64)>> {
    let mut places = places.to_vec();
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
        bail_argument!(
            "The raster lies across the edge of the map in {}, which would tear it into two far-apart pieces. Choose a CRS centred on the data, such as its UTM zone.",
            target.label()
        );
    }
    warning!(
        "crosses_antimeridian",
        "The raster lies across the edge of the map, so the output's x runs on past it, by {} a turn.",
        report::rounded(period)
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

/// Whether the grid has cells off the map that PROJ would still find a place for, as in the corners of a sinusoidal world.
/// They would be filled with a second copy of the data. Past the edge of a cylindrical map that copy is what is asked for.
pub fn has_ghosts(grid: &Grid, crs: &Crs) -> Result<bool> {
    let Some(base) = crs.geographic().ok().filter(|_| !crs.is_geographic()) else { return Ok(false) };
    let points: Vec<Point> =
        grid.size.rectangle().lattice(16).into_iter().map(|cell| grid.transform.apply(cell)).collect();
    let places = crs.transformer_to(&base)?.transform(&points)?;
    let nearer_the_equator: Vec<Point> = places.iter().map(|place| Point::new(place.x, place.y / 2.0)).collect();
    let to_map = base.transformer_to(crs)?;
    let (returned, along_meridian) = (to_map.transform(&places)?, to_map.transform(&nearer_the_equator)?);
    let far = crs.full_turn() / 1000.0;
    let is_ghost = |index: usize| {
        points[index].distance_to(returned[index]) > far && (returned[index].x - along_meridian[index].x).abs() > 1e-3
    };
    Ok((0..points.len()).any(is_ghost))
}

/// The extent of the part whose latitudes the target is meant for.
fn within_area_of_use(cells: &[Point], rim: Vec<Point>, placement: &Placement, target: &Crs) -> Result<Option<Bounds>> {
    let Some(area) = target.area_of_use().map(|area| area.bounds) else { return Ok(None) };
    let wgs84 = Crs::wgs84()?;
    let mut places = [placement.locate(cells, &wgs84)?, rim].concat();
    places.iter_mut().for_each(|place| place.y = place.y.clamp(area.min_y, area.max_y));
    warning!(
        "clipped_to_area_of_use",
        "{} cannot show the whole raster, so the default extent covers latitudes {} to {} at most. Pass bounds for another.",
        target.name(),
        area.min_y,
        area.max_y
    );
    Ok(Bounds::of(wgs84.transformer_to(target)?.transform(&places)?))
}

/// From the top-left corner of `extent`. A count too large for a raster becomes one that the host's limit refuses.
pub fn north_up(extent: &Bounds, cell: [f64; 2], counts: [f64; 2]) -> Grid {
    Grid {
        size: Size { width: counts[0] as u32, height: counts[1] as u32 },
        transform: Affine { a: cell[0], b: 0.0, c: extent.min_x, d: 0.0, e: -cell[1], f: extent.max_y },
    }
}
