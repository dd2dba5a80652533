//! Whether a datum shift is known for the way from the data's CRS to the target.

use geowarrant_kit::prelude::*;

const EXAMINED_PLACES: usize = 60;
/// A raster's corners and a layer's outliers often lie just past the area of a shift.
const TOLERATED_SHARE: f64 = 0.1;

pub fn check_meeting(case: &Case, target: &Crs) -> Result<Findings> {
    let (mut surveys, mut findings) = (Vec::new(), Findings::new());
    for dataset in &case.datasets {
        let survey = Survey::take(dataset)?;
        if crate::coverage::check_source(&survey, dataset, &mut findings)? {
            return Ok(findings);
        }
        surveys.push(survey);
    }
    let mut surveys = surveys.into_iter();
    if let Some(moved) = surveys.next().filter(|moved| !moved.places.is_empty()) {
        check(&moved.where_it_meets(surveys.next().as_ref())?, target, &mut findings)?;
    }
    Ok(findings)
}

pub fn check(survey: &Survey, target: &Crs, findings: &mut Findings) -> Result<()> {
    let (from, to) = (survey.crs.geographic()?, target.geographic()?);
    if from.text() == to.text() {
        return Ok(());
    }
    let places = survey.native();
    let examined: Vec<_> = places.iter().copied().step_by(places.len().div_ceil(EXAMINED_PLACES)).collect();
    let operations: Vec<_> = Transformer::between(&survey.crs, target, survey.warp_area)?
        .operations(&examined)?
        .into_iter()
        .flatten()
        .collect();
    let ballpark =
        operations.iter().filter(|operation| operation.ballpark).count() as f64 / operations.len().max(1) as f64;

    let known = operations
        .iter()
        .filter(|operation| !operation.ballpark && operation.accuracy.is_none_or(|metres| metres > 0.0));
    if let Some(worst) = known.max_by(|a, b| a.accuracy.unwrap_or(0.0).total_cmp(&b.accuracy.unwrap_or(0.0))) {
        let accuracy = worst
            .accuracy
            .map_or("of unstated accuracy".to_owned(), |metres| format!("accurate to {} m", rounded(metres)));
        let message = format!(
            "The datum changes from {} to {} by \"{}\", {accuracy}.",
            from.label(),
            to.label(),
            report::clip(&worst.name, 200)
        );
        findings.note("datum_shift", message).with("operation", &worst.name).with("accuracy_m", worst.accuracy);
    }
    let middle =
        examined.get(examined.len() / 2).map(|point| survey.crs.better_with_grid(target, *point)).transpose()?;
    if let Some((missing, advice)) = middle.flatten() {
        findings.note("missing_grid", advice).with("grids", &missing.grids).with("accuracy_m", missing.accuracy);
    }
    // Longitudes and latitudes on a sphere are WGS 84's, so no shift is the right one.
    let is_spherical = (from.is_spherical() || to.is_spherical()) && from.needs_no_shift() && to.needs_no_shift();
    if ballpark == 0.0 || is_spherical {
        return Ok(());
    }
    let unknown = format!(
        "No shift from {} to {} is known for {} of the data, so none is applied there.",
        from.label(),
        to.label(),
        percent(ballpark)
    );
    let evidence = json!({"share": ballpark, "source_datum": from.label(), "target_datum": to.label()});
    if from.is_modern() && to.is_modern() {
        findings.note("ballpark_datum", format!(
                "{unknown} Both use the GRS 80 or WGS 84 ellipsoid, and such datums mostly agree within a few metres."
            )).with_all(evidence);
    } else if ballpark <= TOLERATED_SHARE {
        findings
            .note("ballpark_datum", format!("{unknown} That part may be off by tens to hundreds of metres."))
            .with_all(evidence);
    } else {
        let message = format!(
            "{unknown} Positions may be off by tens to hundreds of metres. If you know the shift, give it in src_crs as +towgs84."
        );
        findings.hazard("ballpark_datum", message).with_all(evidence).scoped(survey.crs.text());
    }
    Ok(())
}
