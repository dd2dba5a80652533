//! The `crs_datum` domain: does this CRS suit where the data lies, and is the way there sound?

mod better;
mod coverage;
mod datum;

use geowarrant_kit::prelude::*;

plugin! { name: "crs_datum", domains: [CrsDatum] }

/// A claim to preserve a property fails when that is off by more than this anywhere in the data.
const TOLERANCE: f64 = 0.02;

/// Reason about a target CRS before reprojecting to it.
#[choice]
struct CrsDatum {
    /// The target CRS, in any spelling.
    dst_crs: String,
}

impl Domain for CrsDatum {
    const PROMPT_NAME: &str = "justify_crs_selection";
    const PROMPT: &str = "You are about to reproject data to {dst_crs}. No flat map keeps areas, distances and shapes all true.

- Which of them does the work depend on? Say so in `preserve`; the claim is checked against the distortion measured over the data.
- Is this CRS meant for where the data lies? A UTM zone suits a few hundred kilometres; Web Mercator and plain degrees suit display and exchange, not measuring.
- Must the result line up with other data, and in which CRS is that?
- Does the datum change, and is the shift known well enough for the scale of the work?";
    const GDAL_MCP_PROMPTS: &[&str] = &["ca0c6a71b57bda23", "33a09c0b4c269ea1", "e891a3be4af21e27"];
    const EXTRA_FIELDS: &[(&str, &str)] = &[("preserve", "<area|distance|shape|none>")];

    fn canonicalise(&self) -> Result<Choice> {
        let crs = Crs::parse(&self.dst_crs)?;
        let method = crs.short_text();
        let is_telling = |name: &String| !Crs::is_placeholder_name(name) && name.len() <= 300;
        let code = crs.id().and_then(|id| Some(id.split_once(':')?.1.to_owned()));
        // "WGS 84 / UTM zone 33N" is commonly called by its second half.
        let projection = crs.name().split_once(" / ").map(|(_, projection)| projection.to_owned());
        let nickname = match method.as_str() {
            "EPSG:3857" => Some("Web Mercator".to_owned()),
            "EPSG:4326" => Some("WGS84".to_owned()),
            _ => None,
        };
        let aliases = [Some(crs.name()), Some(self.dst_crs.clone()), code, projection, nickname]
            .into_iter()
            .flatten()
            .filter(is_telling);
        Ok(Choice::new(json!({"dst_crs": method}), &method).also_called(aliases))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (target, mut findings) = (Crs::parse(&self.dst_crs)?, Findings::new());
        if case.facts::<facts::CrsDatum>()?.reconciles {
            return datum::check_meeting(case, &target);
        }
        for dataset in &case.datasets {
            let survey = Survey::take(dataset)?;
            if coverage::check_source(&survey, dataset, &mut findings)? || survey.places.is_empty() {
                continue;
            }
            coverage::check_relabelling(&survey, &target, dataset, &mut findings);
            let distortion = Distortion::measure(&survey, &target)?;
            if let Some(distortion) = &distortion {
                findings
                    .note("distortion", distortion.describe(&target, &dataset.name))
                    .with_all(distortion.evidence());
            }
            let is_outside = coverage::check_target(&survey, &target, dataset, &mut findings)?;
            datum::check(&survey, &target, &mut findings)?;
            better::suggest(&survey, &target, distortion.filter(|_| !is_outside).as_ref(), &mut findings)?;
        }
        Ok(findings)
    }

    fn review(review: &Review) -> Vec<String> {
        let mut objections = Vec::from_iter(names_another_crs(review));
        let Some(property) = review.justification.preserve.as_deref().filter(|property| *property != "none") else {
            return objections;
        };
        for finding in review.findings.iter().filter(|finding| finding.code == "distortion") {
            if let Some(error) =
                finding.measured::<f64>(&format!("max_{property}_error")).filter(|error| *error > TOLERANCE)
            {
                objections.push(format!(
                    "It claims to preserve {property}, but over this data {} gets {property} wrong by up to {}, and {} is the limit. Choose a CRS that does, or change preserve.",
                    review.method,
                    percent(error),
                    percent(TOLERANCE)
                ));
            }
        }
        objections
    }
}

/// "WGS 84 / UTM zone 33N" holds the name of EPSG:4326, but is another CRS.
fn names_another_crs(review: &Review) -> Option<String> {
    let named = Crs::parse(&review.justification.method).ok()?.id()?;
    let is_known = review.method.starts_with("EPSG:");
    (is_known && named != review.method && named.starts_with("EPSG:"))
        .then(|| format!("choice.method names {named}, but the call uses {}. Make the two agree.", review.method))
}
