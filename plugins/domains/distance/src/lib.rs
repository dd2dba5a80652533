//! The `distance` domain: does a number in the CRS's own unit mean one length on the ground?

use geowarrant_kit::fits_degrees;
use geowarrant_kit::ground::length;
use geowarrant_kit::prelude::*;

plugin! { name: "distance", domains: [Distance] }

const TOLERANCE: f64 = 0.02;
/// The spellings of a unit, the canonical one first.
const UNITS: &[&[&str]] = &[
    &["degree", "degrees", "deg"],
    &["metre", "m", "metres", "meter", "meters"],
    &["kilometre", "km", "kilometres", "kilometer", "kilometers"],
    &["foot", "ft", "feet", "us survey foot"],
    &["mile", "mi", "miles"],
];

/// Reason about the unit of a distance before using it.
#[choice]
struct Distance {
    /// What the number is in, such as degree or metre.
    unit: String,
    /// The number.
    distance: Option<Value>,
}

impl Domain for Distance {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT_NAME: &str = "justify_distance_unit";
    const PROMPT: &str = "You are about to use a distance of {distance} in the unit {unit}.

- Is it meant on the ground? Then pass `unit` (m, km, ft or mi), and it is true in any CRS.
- A degree of longitude shrinks from 111 km at the equator to nothing at the poles, so a circle in degrees is an ellipse on the ground.
- A projected metre is not always a metre: Web Mercator's is half of one at 60 degrees.
- A distance in the CRS's own unit suits work on the map itself, such as a halo for a symbol or a tolerance for one zoom level.";

    fn canonicalise(&self) -> Result<Choice> {
        let given = self.unit.trim().to_lowercase();
        let spellings = UNITS
            .iter()
            .find(|spellings| spellings.contains(&given.as_str()))
            .map_or(vec![given.as_str()], |spellings| spellings.to_vec());
        Ok(Choice::new(json!({"unit": spellings[0]}), spellings[0]).also_called(spellings).also_called([
            "CRS units",
            "CRS unit",
            "map units",
            "planar",
        ]))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), case.facts::<facts::Distance>()?);
        for dataset in case.datasets.iter().filter(|_| !facts.on_the_ground) {
            match Survey::take(dataset) {
                Err(error) if error.code == "missing_crs" => self.judge_without_crs(dataset, &mut findings)?,
                survey => self.judge(dataset, &survey?, &mut findings)?,
            }
        }
        Ok(findings)
    }

    fn review(review: &Review) -> Vec<String> {
        let is_untrue = review.findings.iter().any(|finding| finding.code.starts_with("distance_"));
        let claims = review.justification.preserve.as_deref() == Some("distance") && is_untrue;
        claims
            .then(|| {
                "preserve says distance, but the distance is not true on the ground here. Pass unit instead.".to_owned()
            })
            .into_iter()
            .collect()
    }
}

impl Distance {
    fn amount(&self) -> f64 {
        self.distance
            .as_ref()
            .and_then(|given| given.as_f64().or_else(|| given.as_str()?.parse().ok()))
            .map_or(1.0, f64::abs)
    }

    /// A reason for a thousandth of a degree is none for 500 of them.
    fn scope(&self, dataset: &Dataset) -> Result<String> {
        Ok(format!("{} 1e{}", dataset.fingerprint()?, self.amount().log10().floor()))
    }

    fn judge(&self, dataset: &Dataset, survey: &Survey, findings: &mut Findings) -> Result<()> {
        let Some((least, most)) = ground_per_unit(survey)? else { return Ok(()) };
        let (amount, crs) = (self.amount(), &survey.crs);
        let [low, high] = [least, most].map(|metres| rounded(amount * metres));
        let span = if low == high { low } else { format!("{low} to {high}") };
        let meaning = format!(
            "{amount} is taken in the unit {}, which makes it {span} m on the ground in {}",
            crs.unit().name,
            dataset.name
        );
        let error =
            [least, most].map(|metres| (metres / crs.unit().factor - 1.0).abs()).into_iter().fold(0.0, f64::max);
        let evidence = json!({"ground_metres": [amount * least, amount * most]});
        let (code, message) = if crs.is_geographic() {
            ("distance_in_degrees", format!("{meaning}, depending on direction and latitude."))
        } else if error > TOLERANCE {
            ("distance_distorted", format!("{meaning}: off by up to {}.", percent(error)))
        } else {
            findings.note("ground_distance", format!("{meaning}.")).with_all(evidence);
            return Ok(());
        };
        findings.hazard(code, message).with_all(evidence).scoped(self.scope(dataset)?);
        findings.better("unit: m", "or km, ft or mi; true on the ground in any CRS");
        Ok(())
    }

    /// Coordinates that would all pass for degrees, under a distance larger than the data, are most likely that.
    fn judge_without_crs(&self, dataset: &Dataset, findings: &mut Findings) -> Result<()> {
        let extent = if dataset.is_raster() { None } else { dataset.layer()?.extent()? };
        if let Some(extent) =
            extent.filter(|extent| fits_degrees(extent) && self.amount() > extent.width().max(extent.height()).max(5.0))
        {
            let message = format!(
                "{} has no CRS, but covers {}, which looks like degrees; {} would be taken in those.",
                dataset.name,
                extent.text(),
                self.amount()
            );
            findings
                .hazard("distance_in_degrees", message)
                .with("bounds", extent.to_array())
                .scoped(self.scope(dataset)?);
            findings.better("src_crs: EPSG:4326, unit: m", "true on the ground");
        }
        Ok(())
    }
}

/// The least and the most metres on the ground that one unit spans, in eight directions over the data.
fn ground_per_unit(survey: &Survey) -> Result<Option<(f64, f64)>> {
    let (crs, places) = (
        &survey.crs,
        if survey.crs.is_geographic() && survey.places.is_empty() {
            vec![Point::new(0.0, 0.0)]
        } else {
            survey.native()
        },
    );
    let Some((globe, base)) = crs.geographic().ok().and_then(|base| Globe::of(&base).map(|globe| (globe, base))) else {
        return Ok(None);
    };
    let step = 1.0 / crs.metres_per_unit();
    let towards = |place: &Point, turn: u32| {
        let (sin, cos) = (f64::from(turn) * std::f64::consts::PI / 8.0).sin_cos();
        [*place, Point::new(place.x + step * cos, place.y + step * sin)]
    };
    let pairs: Vec<Point> = places.iter().flat_map(|place| (0..8).flat_map(move |turn| towards(place, turn))).collect();
    let spans = crs.transformer_to(&base)?.transform(&pairs)?;
    let spans =
        spans.chunks_exact(2).map(|ends| length(globe.chord(ends[0], ends[1])) / step).filter(|span| span.is_finite());
    Ok(spans.map(|span| (span, span)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))))
}
