//! The `weighting` domain: why these weights, and will they count as they say?

use std::collections::BTreeMap;

use geowarrant_kit::facts::Criterion;
use geowarrant_kit::prelude::*;

plugin! { name: "weighting", domains: [Weighting] }

/// Scales are unlike where one's top is over this many times another's.
const UNLIKE: f64 = 2.0;
const ALIKE: f64 = 0.9;

/// Reason about the weights of an overlay.
#[choice]
struct Weighting {
    /// Each criterion's weight, by its name.
    weights: BTreeMap<String, f64>,
}

impl Domain for Weighting {
    const PROMPT: &str = "You are about to add up criteria with the weights {weights}.

- Whose judgement are they: the client's, a regulation's, a published study's, or your own guess? Say so.
- A weight trades one criterion against another, so all must be scored on one scale, on which more is better.
- What must never be traded, such as a protected area, is a constraint and not a criterion.
- The result says how far the ranking moves with each weight. Report that with the map.";

    fn canonicalise(&self) -> Result<Choice> {
        let total: f64 = self.weights.values().sum();
        let shares = BTreeMap::from_iter(self.weights.iter().map(|(name, weight)| (name, rounded(weight / total))));
        Ok(Choice::new(json!({"weights": shares}), "weighted overlay")
            .also_called(["weights", "weighted", "weighting", "weight", "ahp"])
            .also_called(self.weights.keys()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts::Weighting { criteria, closest }) = (Findings::new(), case.facts()?);
        let total: f64 = criteria.iter().map(|own| own.weight * own.deviation).sum();
        if total > 0.0 {
            let share = |own: &Criterion| {
                format!(
                    "{} {} for {}",
                    clip(&own.name, 40),
                    percent(own.weight * own.deviation / total),
                    percent(own.weight)
                )
            };
            let shares = Vec::from_iter(criteria.iter().take(12).map(share)).join(", ");
            findings.note(
                "influence",
                format!("By the spread of their scores, the criteria's influence for their weight is: {shares}."),
            );
        }
        let mut pairs = criteria.iter().flat_map(|one| criteria.iter().map(move |other| [one, other]));
        if let Some([one, other]) = pairs.find(|[one, other]| are_unlike(one, other)) {
            let message = format!(
                "{}, and {}. Added up, they count by their scales and not by their weights.",
                describe(one),
                describe(other)
            );
            findings.hazard("unlike_scales", message);
            findings.better("prefer, or worst and best, for each criterion", "scores each from 0 to 1");
        }
        if let Some((one, other, r)) = closest.filter(|(.., r)| *r > ALIKE) {
            findings.note(
                "criteria_alike",
                format!("{one} and {other} score alike (r = {r:.2}), so what they share counts twice."),
            );
        }
        Ok(findings)
    }
}

fn are_unlike(one: &Criterion, other: &Criterion) -> bool {
    let top = |own: &Criterion| own.scale[1].max(-own.scale[0]).max(1.0);
    top(one) > UNLIKE * top(other) || (one.is_raw && one.unit.is_some() && one.unit != other.unit)
}

fn describe(criterion: &Criterion) -> String {
    let ([low, high], unit) = (criterion.scale.map(rounded), criterion.unit.as_deref().filter(|_| criterion.is_raw));
    format!("{} runs from {low} to {high} {}", clip(&criterion.name, 40), unit.unwrap_or_default())
        .trim_end()
        .to_owned()
}
