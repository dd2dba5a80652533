//! A domain that measures data: heights that are combined must share a vertical datum and a unit.
//!
//! It looks at the first band of each input of `raster_calc`.

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::report::rounded;

plugin! { name: "vertical_reference", domains: [VerticalReference] }

const FEET_IN_A_METRE: f64 = 1.0 / 0.3048;
const TOLERANCE: f64 = 0.02;

/// A difference of heights shows a change of datum or unit as if the ground had moved. Does the expression allow for it?
#[choice]
struct VerticalReference {
    /// What is computed, unless it is a named index.
    expression: Option<String>,
}

struct Heights {
    name: String,
    datum: Option<String>,
    mean: f64,
    spread: f64,
}

impl Domain for VerticalReference {
    const ASKS: Asks = Asks::OnHazard;
    const WATCHES: &[&str] = &["raster_calc"];

    fn assess(&self, case: &Case) -> Result<Findings> {
        let all = case.channels()?.iter().map(Heights::of).collect::<Result<Vec<_>>>()?;
        let mut findings = Findings::new();
        let pairs = || all.iter().flat_map(|one| all.iter().map(move |other| (one, other)));
        if let Some((one, other)) = pairs().find(|(one, other)| one.datum.is_some() && other.datum > one.datum) {
            let [first, second] = [one, other].map(|heights| heights.datum.as_deref().unwrap_or_default());
            let offset = other.mean - one.mean;
            let message = format!(
                "{} is in {first} and {} in {second}; their means differ by {}.",
                one.name,
                other.name,
                rounded(offset.abs())
            );
            findings.hazard("vertical_datums_differ", message).with("offset", offset);
        }
        if let Some((feet, metres)) = pairs().find(|(one, other)| one.looks_like_feet_beside(other)) {
            let ratio = feet.mean / metres.mean;
            let message = format!(
                "The values of {} are {} times those of {}, as feet are to metres.",
                feet.name,
                rounded(ratio),
                metres.name
            );
            findings.hazard("feet_beside_metres", message).with("ratio", ratio);
            findings.better(format!("{} * 0.3048", feet.name), "puts both in metres");
        }
        Ok(findings)
    }
}

impl Heights {
    fn of(channel: &Channel) -> Result<Self> {
        let mut values: Vec<f64> = channel.sample()?.values().collect();
        channel.scaling.apply(&mut values);
        let mean = values.iter().copied().mean().unwrap_or(f64::NAN);
        let spread = values.iter().map(|value| (value - mean).abs()).mean().unwrap_or(f64::NAN);
        Ok(Self {
            name: channel.name().to_owned(),
            datum: channel.crs()?.and_then(|crs| crs.vertical_name()),
            mean,
            spread,
        })
    }

    /// Two unrelated bands may well have means in that ratio, but hardly their spreads too.
    fn looks_like_feet_beside(&self, other: &Self) -> bool {
        [self.mean / other.mean, self.spread / other.spread]
            .iter()
            .all(|ratio| (ratio / FEET_IN_A_METRE - 1.0).abs() < TOLERANCE)
    }
}
