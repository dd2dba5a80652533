//! CRSs that suit the data better. Each is measured over the data before it is offered.

use geowarrant_kit::prelude::*;

use crate::TOLERANCE;

/// An error this small is not worth a change of CRS.
const GOOD_ENOUGH: f64 = 0.003;

/// `current` is none where the target cannot be used for this data.
pub fn suggest(survey: &Survey, target: &Crs, current: Option<&Distortion>, findings: &mut Findings) -> Result<()> {
    let Some([conformal, equal_area]) = survey.usual_crss()? else { return Ok(()) };
    // A country's own grid is what its other data is in, which is worth more than a smaller error.
    let is_official = target.id().is_some_and(|id| id.starts_with("EPSG:"))
        && !target.is_geographic()
        && !target.name().starts_with("WGS 84")
        && target.area_of_use().is_some_and(|area| survey.lies_within(&area.bounds, 0.2));
    let good_enough = if is_official { TOLERANCE } else { GOOD_ENOUGH };
    let mut offer = |spelling: &str, error_of: fn(&Distortion) -> f64, property: &str| -> Result<()> {
        let (present, candidate) = (current.map_or(f64::INFINITY, error_of), Crs::parse(spelling)?);
        if present <= good_enough || candidate.short_text() == target.short_text() {
            return Ok(());
        }
        if let Some(error) = Distortion::measure(survey, &candidate)?
            .map(|measured| error_of(&measured))
            .filter(|error| *error < TOLERANCE.min(present / 2.0))
        {
            let name = if candidate.id().is_some() {
                candidate.name()
            } else {
                "Lambert equal-area centred on the data".to_owned()
            };
            let within = if error < 5e-6 { "true".to_owned() } else { format!("within {}", percent(error)) };
            findings.better(spelling, format!("{name}: {property} {within} here"));
        }
        Ok(())
    };
    offer(&conformal, Distortion::distance_error, "distances and shapes")?;
    offer(&equal_area, Distortion::area_error, "areas")
}
