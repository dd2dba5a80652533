//! Moving points to another CRS, and measuring between them.

use geowarrant_kit::ground::degrees_outside;
use geowarrant_kit::prelude::*;

/// As in the `crs_datum` domain.
const MARGIN_DEGREES: f64 = 3.0;

#[output]
pub struct Moved {
    /// In dst_crs, in order; null for one that it cannot show.
    points: Vec<Option<[f64; 2]>>,
    /// The ways that PROJ took.
    operations: Vec<Way>,
    /// A more accurate way for the first point, and the grid that it lacks.
    missing_grid: Option<String>,
}

#[output]
struct Way {
    /// PROJ's name for it.
    name: String,
    /// Where its authority states it.
    accuracy_m: Option<f64>,
    /// No datum shift is known, so none was applied.
    ballpark: bool,
    /// The points that took it, counted from 0.
    points: Vec<usize>,
}

#[output]
pub struct Route {
    /// Along the ellipsoid, through all the points.
    distance_m: f64,
    /// The distance from each point to the next.
    legs: Vec<Leg>,
}

#[output]
struct Leg {
    /// Along the ellipsoid.
    distance_m: f64,
    /// On leaving, clockwise from north.
    azimuth_degrees: f64,
}

pub fn require_places(points: &[Point], crs: &Crs) -> Result<()> {
    let is_off = |point: &&Point| {
        crs.turn_of_longitude().is_some_and(|turn| point.y.abs() > turn / 4.0 + 1e-9 || point.x.abs() > 1.5 * turn)
    };
    points.iter().find(is_off).map_or(Ok(()), |Point { x, y }| {
        Err(err_argument!(
            "({x}, {y}) is no longitude and latitude. Put the longitude first, or pass the CRS of the coordinates as crs."
        ))
    })
}

pub fn transform(points: &[Point], source: &Crs, target: &Crs) -> Result<Moved> {
    require_places(points, source)?;
    let (transformer, mut operations) = (source.transformer_to(target)?, Vec::<Way>::new());
    let moved: Vec<_> = transformer
        .transform(points)?
        .into_iter()
        .map(|point| point.is_somewhere().then_some([point.x, point.y]))
        .collect();
    for (place, used) in
        transformer.operations(points)?.into_iter().enumerate().filter_map(|(place, used)| Some((place, used?)))
    {
        let name = clip(&used.name, 300);
        match operations.iter_mut().find(|known| known.name == name) {
            Some(known) => known.points.push(place),
            None => {
                operations.push(Way { name, accuracy_m: used.accuracy, ballpark: used.ballpark, points: vec![place] })
            }
        }
    }
    source.warn_of_unknown_shift(target, points)?;
    let missing = points.first().map(|point| source.better_with_grid(target, *point)).transpose()?.flatten();
    if let count @ 1.. = moved.iter().filter(|point| point.is_none()).count() {
        warning!("no_transformation", "{count} point(s) lie where {} cannot show them.", target.label());
    }
    [source, target].into_iter().try_for_each(|crs| warn_if_outside(points, source, crs))?;
    Ok(Moved { points: moved, operations, missing_grid: missing.map(|(_, advice)| advice) })
}

pub fn measure(points: &[Point], crs: &Crs) -> Result<Route> {
    if points.len() < 2 {
        bail_argument!("A distance needs two points or more. To transform one, pass dst_crs.");
    }
    require_places(points, crs)?;
    let legs: Vec<_> = crs
        .geodesics(points)?
        .into_iter()
        .map(|leg| Leg { distance_m: leg.metres, azimuth_degrees: leg.azimuth })
        .collect();
    warn_if_outside(points, crs, crs)?;
    Ok(Route { distance_m: legs.iter().map(|leg| leg.distance_m).sum(), legs })
}

fn warn_if_outside(points: &[Point], own: &Crs, crs: &Crs) -> Result<()> {
    let (Some(area), survey) = (crs.area_of_use(), Survey::of(Crs::parse(&own.wkt())?, points.to_vec())?) else {
        return Ok(());
    };
    let furthest = survey.degrees().into_iter().map(|place| degrees_outside(&area.bounds, place)).fold(0.0, f64::max);
    if furthest > MARGIN_DEGREES {
        let facts =
            format!("A point lies {} degrees outside the area that {} is meant for", rounded(furthest), crs.label());
        warning!(
            "outside_area_of_use",
            "{facts}. Check that x or longitude comes first. That area is: {}",
            clip(&area.name, 200)
        );
    }
    Ok(())
}
