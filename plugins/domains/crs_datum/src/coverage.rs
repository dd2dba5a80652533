//! Whether the data lies where its own CRS, and the target, are meant to be used.

use geowarrant_kit::ground::degrees_outside;
use geowarrant_kit::prelude::*;

/// Working a little beyond a zone's edge is normal practice.
const TARGET_MARGIN_DEGREES: f64 = 3.0;
/// Whole countries are kept in one UTM zone, so the source gets as much room as its area is long, up to this.
const SOURCE_MARGIN_DEGREES: f64 = 25.0;

/// Returns whether the source CRS is implausible, in which case other measurements would mislead.
pub fn check_source(survey: &Survey, dataset: &Dataset, findings: &mut Findings) -> Result<bool> {
    let Some((bounds, doubt)) =
        Bounds::of(survey.points.iter().copied()).and_then(|bounds| Some((bounds, doubt(survey, &bounds)?)))
    else {
        return Ok(false);
    };
    let message = format!(
        "{} claims to be in {}, but its coordinates (x {} to {}, y {} to {}) {doubt}. If so, pass the true CRS as src_crs.",
        dataset.name,
        survey.crs.label(),
        rounded(bounds.min_x),
        rounded(bounds.max_x),
        rounded(bounds.min_y),
        rounded(bounds.max_y)
    );
    findings.hazard("source_crs_implausible", message).with("bounds", bounds.to_array()).about(dataset);
    Ok(true)
}

fn doubt(survey: &Survey, bounds: &Bounds) -> Option<String> {
    let (reach_x, reach_y) = (bounds.min_x.abs().max(bounds.max_x.abs()), bounds.min_y.abs().max(bounds.max_y.abs()));
    if survey.crs.is_geographic() {
        let turn = survey.crs.full_turn();
        if reach_x > turn * 1.01 || reach_y > turn * 0.2501 {
            return Some("cannot be longitudes and latitudes: they are probably projected, or swapped".to_owned());
        }
    } else if survey.is_terrestrial {
        // A small grid of whole metres at the origin is a test pattern, not degrees.
        let has_degree_cells = survey.cell_size.is_none_or(|cell| cell < 1.0 || bounds.width() > 300.0);
        if reach_x <= 360.0 && reach_y <= 90.0 && reach_x > 0.0 && has_degree_cells {
            return Some(format!(
                "look like degrees, not {}: they are probably longitudes and latitudes",
                survey.crs.unit().name
            ));
        }
    }
    if survey.is_terrestrial && survey.places.is_empty() {
        return Some("are nowhere on the Earth in it: the CRS is probably wrong".to_owned());
    }
    let area = survey.crs.area_of_use()?;
    let nearest = survey.places.iter().map(|(_, place)| degrees_outside(&area.bounds, *place)).reduce(f64::min)?;
    let length = area.bounds.width().rem_euclid(360.0).max(area.bounds.height());
    (nearest > length.clamp(TARGET_MARGIN_DEGREES, SOURCE_MARGIN_DEGREES)).then(|| {
        format!("lie {} degrees outside the area that it is meant for: the CRS is probably wrong", rounded(nearest))
    })
}

/// Returns whether most of the data lies outside the target's area of use, or cannot be shown in it at all.
pub fn check_target(survey: &Survey, target: &Crs, dataset: &Dataset, findings: &mut Findings) -> Result<bool> {
    let area = target.area_of_use().or_else(|| utm_area(target));
    let projected = survey.crs.transformer_to(target)?.transform(&survey.native())?;
    let distance = |(place, projected): (Point, Point)| match (&area, projected.is_somewhere()) {
        (Some(area), _) => degrees_outside(&area.bounds, place),
        (None, shown) => {
            if shown {
                0.0
            } else {
                180.0
            }
        }
    };
    let mut distances: Vec<f64> = survey.degrees().into_iter().zip(projected).map(distance).collect();

    let share =
        distances.iter().filter(|distance| **distance > TARGET_MARGIN_DEGREES).count() as f64 / distances.len() as f64;
    if share <= 0.5 {
        return Ok(false);
    }
    let median = geowarrant_kit::quantile::median(&mut distances).unwrap_or_default();
    let message = match &area {
        Some(area) => format!(
            "{} of {} lies over {TARGET_MARGIN_DEGREES} degrees outside the area that {} is meant for, typically by {} degrees. That area is: {}",
            percent(share),
            dataset.name,
            target.label(),
            rounded(median),
            report::clip(&area.name, 120)
        ),
        None => format!("{} of {} cannot be shown in this CRS at all.", percent(share), dataset.name),
    };
    let evidence = json!({"share_outside": share, "median_degrees_outside": median, "area_of_use": area.map(|area| area.bounds.to_array())});
    findings.hazard("outside_area_of_use", message).with_all(evidence).about(dataset);
    Ok(true)
}

/// A UTM zone given as a PROJ string has no area of its own, but is meant for the same place as ever.
fn utm_area(crs: &Crs) -> Option<geowarrant_kit::Area> {
    let definition = crs.proj_string()?;
    let zone: u32 = definition.strip_prefix("+proj=utm +zone=")?.split(' ').next()?.parse().ok()?;
    Crs::parse(&format!("EPSG:{}", if definition.contains("+south") { 32700 } else { 32600 } + zone))
        .ok()?
        .area_of_use()
}

/// A `src_crs` that is the target moves no coordinate, and so moves the data on the ground, if the file's own CRS was right.
pub fn check_relabelling(survey: &Survey, target: &Crs, dataset: &Dataset, findings: &mut Findings) {
    if dataset.setting("src_crs").is_none() || survey.crs.text() != target.text() {
        return;
    }
    let Ok(own) = Survey::take(&dataset.clone().with("src_crs", None::<&str>)) else { return };
    let is_plausible = Bounds::of(own.points.iter().copied()).is_some_and(|bounds| doubt(&own, &bounds).is_none());
    let has_moved =
        own.places.first().zip(survey.places.first()).is_some_and(|(own, stated)| own.1.distance_to(stated.1) > 0.01);
    if own.crs.id().is_some() && is_plausible && has_moved {
        let message = format!(
            "{} says that it is in {}, which suits its coordinates. src_crs gives them the target's name without converting them, and so puts the data elsewhere.",
            dataset.name,
            own.crs.label()
        );
        findings.hazard("crs_relabelled", message).about(dataset);
        findings.better("leave src_crs out", "converts the coordinates");
    }
}
