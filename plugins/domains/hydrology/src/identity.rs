//! Telling a DEM from the rasters that are passed by mistake for one.

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::Evidence;

/// In feet, from the deepest trench to the highest peak.
const EARTHLY_RANGE: std::ops::RangeInclusive<f64> = -37_000.0..=30_000.0;

/// A range of stored values as real ones.
pub fn scaled(dem: &Channel, (low, high): (f64, f64)) -> (f64, f64) {
    let mut ends = [low, high];
    dem.scaling.apply(&mut ends);
    (ends[0].min(ends[1]), ends[0].max(ends[1]))
}

pub fn judge(dem: &Channel, sample: &Sample, findings: &mut Findings) -> Result<()> {
    let is_code = |value: f64| value == 0.0 || (value == f64::from(value as u8) && (value as u8).is_power_of_two());
    let are_directions =
        sample.levels(9).is_some_and(|levels| levels.len() >= 5 && levels.iter().all(|level| is_code(level.0)));
    let quantity = dem.surface()?;
    let unlike = |because: String| {
        let message =
            format!("{} does not look like heights: {because}. Water routed over it would mean nothing.", dem.name());
        Fault::new("not_elevation", message)
    };
    // Coarse cells flatten slopes, and water still finds its way down them.
    let fault = match quantity.check(Operation::Slope).filter(|fault| fault.code != "smoothed_surface") {
        _ if are_directions => Some(
            unlike("it holds only the codes of D8 directions".to_owned())
                .better("uri_kind: direction", "follows these directions as they are"),
        ),
        None if quantity.evidence != Evidence::Stated => other_nature(dem, &quantity, sample)?.map(unlike),
        fault => fault,
    };
    fault.into_iter().for_each(|fault| _ = findings.fault(fault).with("range", sample.range()).about(&dem.dataset));
    Ok(())
}

/// Why it is something else, where its quantity does not say so.
fn other_nature(dem: &Channel, quantity: &Quantity, sample: &Sample) -> Result<Option<String>> {
    let (low, high) = sample.range().map_or((0.0, 0.0), |range| scaled(dem, range));
    let length = quantity.unit.as_deref().and_then(HeightUnit::named);
    let feet = length.map_or(1.0, |unit| unit.metres() / HeightUnit::Ft.metres()).min(1.0);
    let is_on_earth = [low, high].iter().all(|end| EARTHLY_RANGE.contains(&(end * feet)));
    let is_named = quantity.has_role("elevation");
    Ok(Some(match &quantity.unit {
        _ if ["red", "green", "blue"].contains(&dem.band()?.color_interpretation().as_str()) => {
            "it is a colour image".to_owned()
        }
        Some(unit) if !is_named && length.is_none() => format!("its unit is {:?}", report::clip(unit, 40)),
        None if !is_named && dem.raster.data_bands()?.len() >= 3 => {
            format!("it has {} bands, as an image or a series does", dem.raster.band_count())
        }
        _ if !is_on_earth => {
            format!("its values run from {} to {}, beyond any on Earth in metres or feet", rounded(low), rounded(high))
        }
        _ => return Ok(None),
    }))
}
