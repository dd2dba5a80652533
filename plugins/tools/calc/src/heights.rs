//! What an expression makes of heights. Only a result that rises with them, one for one, keeps their vertical CRS.

use geowarrant_kit::prelude::*;

use crate::program::Program;

/// Heights at which the expression is tried, since a condition may hide some.
const PROBES: [f64; 8] = [-3000.25, -30.25, 3.25, 30.25, 300.25, 1000.25, 3000.25, 9000.25];
const UNITS: [(&str, f64); 4] = [("metre", 1.0), ("foot", 0.3048), ("centimetre", 0.01), ("kilometre", 1000.0)];

/// The output's CRS, and its unit where that no longer says it.
pub fn of_result(program: &Program, used: &[&Channel], like: &Channel) -> Result<(Option<Crs>, Option<&'static str>)> {
    let units = used.iter().map(|channel| Ok(channel.raster.crs()?.and_then(|crs| crs.height_unit())));
    let (units, crs) = (units.collect::<Result<Vec<_>>>()?, like.crs()?);
    let Some((first, unit)) = units.iter().enumerate().find_map(|(place, unit)| Some((place, unit.as_ref()?))) else {
        return Ok((crs, None));
    };
    let together = slope(program, &units, |place| units[place].is_some());
    if together.is_some_and(|slope| (slope - 1.0).abs() < 1e-6) && first == 0 {
        return Ok((crs, None));
    }
    // A difference of two heights does not rise with both, and is in their unit all the same.
    let metres =
        together.or_else(|| slope(program, &units, |place| place == first)).map(|slope| unit.factor / slope.abs());
    let name = UNITS.iter().find(|(_, known)| metres.is_some_and(|metres| (metres / known - 1.0).abs() < 1e-3));
    Ok((crs.map(|crs| crs.horizontal()).transpose()?, name.map(|(name, _)| *name)))
}

/// How much the result rises when the chosen inputs rise by 1, if that is the same wherever it rises at all.
fn slope<T>(program: &Program, heights: &[Option<T>], rises: impl Fn(usize) -> bool) -> Option<f64> {
    let [low, high] = [0.0, 1.0].map(|rise| {
        let input = |(place, height): (usize, &Option<T>)| {
            PROBES.map(|probe| if height.is_some() { probe + rise * f64::from(rises(place)) } else { 1.0 }).to_vec()
        };
        let mut results = Vec::new();
        program.evaluate(&Vec::from_iter(heights.iter().enumerate().map(input)), PROBES.len(), &mut results);
        results
    });
    let mut slopes = low.iter().zip(high).map(|(low, high)| high - low).filter(|slope| slope.abs() > 1e-9);
    slopes.next().filter(|first| slopes.all(|slope| (slope / first - 1.0).abs() < 1e-6))
}
