//! The `validation` domain: is there enough to learn from, and would the accuracy be honest?

use geowarrant_kit::facts::{BandProfile, ClassSample};
use geowarrant_kit::prelude::*;

plugin! { name: "validation", domains: [Validation] }

/// Fewer cells do not show how a class varies.
const LEAST_TRAINING: f64 = 20.0;
/// Olofsson et al. (2014) give no stratum fewer than 50. Below this, an interval means little.
const LEAST_REFERENCE: f64 = 20.0;
/// Scenes on one scale differ by less than this factor.
const OTHER_SCALE: f64 = 3.0;
const MOST_NAMED: usize = 8;

/// The spellings of a method, the canonical one first.
const METHODS: &[&[&str]] = &[
    &["random_forest", "forest"],
    &["maximum_likelihood", "gaussian"],
    &["regression_forest", "forest"],
    &["kmeans", "k means"],
    &["accuracy assessment", "accuracy", "olofsson", "stratified", "confusion matrix"],
];

/// Reason about what a model learns from, and how a map's accuracy is known.
#[choice]
struct Validation {
    /// Such as random_forest, or accuracy assessment.
    method: String,
}

impl Validation {
    fn names(&self) -> Result<&'static [&'static str]> {
        Choice::among("method of learning or validation", &self.method, METHODS, |names| &names[..1]).copied()
    }
}

impl Domain for Validation {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT: &str = "You are about to make or judge a map by {method}.

- Does each class have several separate places to learn from? Neighbouring cells are nearly copies of each other.
- Accuracy counts only on places that the model never saw. Reference data on or beside the training data flatter it.
- Areas and their intervals need points drawn at random within each mapped class. raster_accuracy draws them.
- A model knows only the bands, scale and season that it learnt from.";

    fn canonicalise(&self) -> Result<Choice> {
        let names = self.names()?;
        Ok(Choice::new(json!({"method": names[0]}), names[0]).also_called(names.iter().copied()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), case.facts::<facts::Validation>()?);
        judge_classes(&facts, self.names()?[0] == METHODS[4][0], &mut findings);
        if let Some([count, all]) = facts.overlap.filter(|[count, _]| *count > 0) {
            let message = format!(
                "{count} of {all} reference features lie on or beside the training data, where the map is right because it was told."
            );
            findings.hazard("reference_overlaps_training", message).with("count", count);
            findings.better("reference data from elsewhere", "tests what the model has not seen");
        }
        if let Some(name) = &facts.lost_training {
            findings.note(
                "training_not_found",
                format!("The map learnt from {name}, which cannot be read. Pass training to check for overlap."),
            );
        }
        if facts.are_areas {
            let message = "The reference features are areas, and each counts as one sample. If they were drawn where the class is plain, the map is worse than they show.";
            findings.note("not_a_random_sample", message);
        }
        judge_bands(&facts.bands, &mut findings);
        facts.faults.into_iter().for_each(|fault| _ = findings.fault(fault));
        Ok(findings)
    }
}

fn judge_classes(facts: &facts::Validation, is_reference: bool, findings: &mut Findings) {
    let least = if is_reference { LEAST_REFERENCE } else { LEAST_TRAINING };
    let describe = |class: &ClassSample| match is_reference {
        true => format!("{} has {}", clip(&class.name, 40), rounded(class.count)),
        false => format!("{} has {} cell(s) in {} place(s)", clip(&class.name, 40), class.count, class.groups),
    };
    let few = Vec::from_iter(
        facts.classes.iter().filter(|class| class.count < least || class.groups < 2).take(MOST_NAMED).map(describe),
    );
    if !few.is_empty() {
        let need = if is_reference {
            format!("Each mapped class needs {least} reference points for its accuracy to mean much")
        } else {
            format!("Each class needs {least} cells, in two places or more so that one can be held out")
        };
        findings.hazard("few_samples", format!("{need}, and {}.", few.join("; ")));
        findings.better("more samples of those, or fewer classes", "shows how each varies");
    }
}

fn judge_bands(bands: &[[BandProfile; 2]], findings: &mut Findings) {
    let label = |band: &BandProfile| band.role.clone().or(band.name.clone());
    let differ = |[learnt, given]: &[BandProfile; 2]| match learnt.role.as_ref().zip(given.role.as_ref()) {
        Some((one, other)) => one != other,
        None => learnt.name.as_ref().zip(given.name.as_ref()).is_some_and(|(one, other)| one != other),
    };
    if let Some((number, pair)) = (1..).zip(bands).find(|(_, pair)| differ(pair)) {
        let [learnt, given] = pair.each_ref().map(|band| label(band).unwrap_or_default());
        findings.hazard(
            "other_bands",
            format!("The model learnt from {learnt} as its band {number}, and is given {given}."),
        );
        findings.better("bands, in the model's order", "gives it what it knows");
    }
    let is_unnamed = |pair: &[BandProfile; 2]| pair.iter().any(|band| label(band).is_none());
    let distance = |one: &BandProfile, other: &BandProfile| {
        one.percentiles.iter().zip(other.percentiles).map(|(one, other)| (one - other).abs()).sum::<f64>()
    };
    let is_misplaced = |pair @ [learnt, given]: &[BandProfile; 2]| {
        let own = distance(learnt, given);
        let is_far = own > 0.5 * (learnt.percentiles[2] - learnt.percentiles[0]);
        is_unnamed(pair) && is_far && bands.iter().any(|[other, _]| 3.0 * distance(other, given) < own)
    };
    if let misplaced @ [_, _, ..] = &indices_where(bands, is_misplaced)[..] {
        let [one, other] = [misplaced[0] + 1, misplaced[1] + 1];
        findings.hazard("other_bands", format!("Without names, bands are taken in their order, and bands {one} and {other} have the values that the model knows of other bands."));
        findings.better("bands, in the model's order", "gives it what it knows");
    } else if bands.len() > 1 && bands.iter().any(is_unnamed) {
        findings.note("bands_by_place", "Some bands have no names, so they are taken to be in the model's order.");
    }
    // A scene may well lack some of the covers, or be all of one. So its values must lie clear of the model's, or spread far wider.
    let is_apart = |[learnt, given]: &[BandProfile; 2]| {
        let ([low, _, high], [own_low, middle, own_high]) = (learnt.percentiles, given.percentiles);
        let (spread, size) = (high - low, high.abs().max(low.abs()));
        own_low > high
            || own_high < low - 0.1 * spread
            || middle > high + spread
            || own_high.abs().max(own_low.abs()) * 10.0 * OTHER_SCALE < size
            || (middle > high && own_high - own_low > OTHER_SCALE * spread)
    };
    // An offset lifts even the darkest cells of every band.
    let is_lifted = |[learnt, given]: &[BandProfile; 2]| {
        given.percentiles[0] - learnt.percentiles[0] > 0.2 * (learnt.percentiles[2] - learnt.percentiles[0])
    };
    let is_lowered = |[learnt, given]: &[BandProfile; 2]| is_lifted(&[given.clone(), learnt.clone()]);
    let are_shifted = bands.len() > 1 && (bands.iter().all(is_lifted) || bands.iter().all(is_lowered));
    if let Some((number, [learnt, given])) = (1..).zip(bands).find(|(_, pair)| are_shifted || is_apart(pair)) {
        let [learnt, given] =
            [learnt, given].map(|band| format!("{} to {}", rounded(band.percentiles[0]), rounded(band.percentiles[2])));
        findings.hazard(
            "other_scale",
            format!("Band {number} ran from {learnt} where the model learnt, and runs from {given} here."),
        );
        findings.better(
            "the same scale and offset, or training on this scene",
            "keeps the classes where the model looks for them",
        );
    }
}
