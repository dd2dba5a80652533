//! CRSs that suit the data better. Each is measured over the data before it is offered.

use geowarrant_sdk::ground::wrap_longitude;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::report::percent;

use crate::TOLERANCE;
use crate::coverage::degrees_outside;
use crate::distortion::Distortion;
use geowarrant_sdk::Survey;

/// An error this small is not worth a change of CRS.
const GOOD_ENOUGH: f64 = 0.003;

/// The standard ones for Europe, the contiguous United States, Alaska and Australia.
const REGIONAL_EQUAL_AREA: &[&str] = &["EPSG:3035", "EPSG:5070", "EPSG:3338", "EPSG:3577"];
const EQUAL_EARTH: &str = "EPSG:8857";

/// `current` is none where the target cannot be used for this data.
pub fn suggest(survey: &Survey, target: &Crs, current: Option<&Distortion>, findings: &mut Findings) -> Result<()> {
    let Some(extent) = survey.extent() else { return Ok(()) };
    let width = if extent.width() < 0.0 { extent.width() + 360.0 } else { extent.width() };
    let centre = Point::new(wrap_longitude(extent.min_x + width / 2.0), extent.min_y + extent.height() / 2.0);
    let mut offer = |spelling: &str, error_of: fn(&Distortion) -> f64, property: &str| -> Result<()> {
        let (present, candidate) = (current.map_or(f64::INFINITY, error_of), Crs::parse(spelling)?);
        if present <= GOOD_ENOUGH || candidate.short_text() == target.short_text() {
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
    offer(&conformal(centre, width), Distortion::distance_error, "distances and shapes")?;
    offer(&equal_area(survey, &extent, centre, width)?, Distortion::area_error, "areas")
}

/// The UTM zone, or polar stereographic where zones give out.
fn conformal(centre: Point, width: f64) -> String {
    let zone = (((centre.x + 180.0) / 6.0) as u32).min(59) + 1;
    let code = match centre.y {
        north if north > 84.0 || (north > 70.0 && width > 60.0) => 3413,
        south if south < -80.0 || (south < -70.0 && width > 60.0) => 3031,
        latitude if latitude >= 0.0 => 32600 + zone,
        _ => 32700 + zone,
    };
    format!("EPSG:{code}")
}

fn equal_area(survey: &Survey, extent: &Bounds, centre: Point, width: f64) -> Result<String> {
    for code in REGIONAL_EQUAL_AREA {
        if Crs::parse(code)?
            .area_of_use()
            .is_some_and(|area| survey.places.iter().all(|(_, place)| degrees_outside(&area.bounds, *place) <= 0.0))
        {
            return Ok((*code).to_owned());
        }
    }
    Ok(match () {
        () if width <= 120.0 && extent.height() <= 90.0 => {
            format!("+proj=laea +lat_0={:.1} +lon_0={:.1} +datum=WGS84", centre.y, centre.x)
        }
        () if extent.min_y > 20.0 => "EPSG:6931".to_owned(),
        () if extent.max_y < -20.0 => "EPSG:6932".to_owned(),
        () => EQUAL_EARTH.to_owned(),
    })
}
