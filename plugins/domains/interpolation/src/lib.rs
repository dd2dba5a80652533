//! The `interpolation` domain: can these data say anything about the places between them?

use geowarrant_kit::facts::Trial;
use geowarrant_kit::prelude::*;

plugin! { name: "interpolation", domains: [Interpolation] }

/// A method must bring the error of the mean below this share to have shown any skill.
const SKILL: f64 = 0.95;
/// A rival is better with an error below this share of the chosen method's.
const CLEARLY_LESS: f64 = 0.9;
const MOSTLY: f64 = 0.5;
/// The spellings of a method, the canonical one first.
const METHODS: &[&[&str]] = &[
    &["idw", "inverse distance", "inverse distance weighting", "inverse distance weighted"],
    &["linear", "tin", "triangulation", "delaunay"],
    &["kriging", "ordinary kriging"],
    &["nearest", "nearest neighbour", "nearest neighbor", "voronoi", "thiessen"],
];

/// Reason about how values between measured places are estimated.
#[choice]
struct Interpolation {
    /// idw, linear, kriging or nearest.
    method: String,
}

impl Interpolation {
    fn names(&self) -> Result<&'static [&'static str]> {
        Choice::among("method of interpolation", &self.method, METHODS, |names| *names).copied()
    }
}

impl Domain for Interpolation {
    const PROMPT: &str = "You are about to estimate values between measured places by {method}.

- Do near places resemble each other in what was measured? If not, no method beats the mean.
- idw never leaves the range of the data, and draws rings round each point. linear is exact at the points, and ends at their hull.
- kriging weighs by a fitted variogram and gives its own variance. It needs some 30 points or more. nearest suits classes.
- Compare the errors of cross-validation in the findings. Beyond the outermost points, every method only guesses.";

    fn canonicalise(&self) -> Result<Choice> {
        let names = self.names()?;
        Ok(Choice::new(json!({"method": names[0]}), names[0]).also_called(names.iter().copied()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), case.facts::<facts::Interpolation>()?);
        let method = self.names()?[0];
        facts.faults.into_iter().for_each(|fault| _ = findings.fault(fault));
        if let Some(chosen) = facts.trials.iter().find(|trial| trial.method == method) {
            compare(chosen, &facts.trials, &mut findings);
        }
        if let Some(share) = facts.extrapolated.filter(|share| *share > MOSTLY) {
            let message =
                format!("{} of the cells to be estimated lie beyond the data, and not between them.", percent(share));
            findings.hazard("mostly_extrapolated", message).with("share", share);
            findings.better(facts.remedy, "leaves those cells empty");
        }
        Ok(findings)
    }
}

fn compare(chosen: &Trial, all: &[Trial], findings: &mut Findings) {
    let errors = Vec::from_iter(all.iter().map(|trial| format!("{} {}", trial.method, rounded(trial.rmse))));
    let [own, of_mean] = [chosen.rmse, chosen.rmse_of_mean].map(rounded);
    let message = format!(
        "Leaving out {} points in turn, the RMSE is: {}; the mean alone {of_mean}.",
        chosen.count,
        errors.join(", ")
    );
    findings.note("cross_validation", message).with("trials", all);
    // Each is set against the mean on its own points, since triangles do not reach the outermost.
    let share = |trial: &Trial| trial.rmse / trial.rmse_of_mean;
    if share(chosen) >= SKILL {
        let message = format!(
            "{} errs by {own}, and the mean of all points by {of_mean}. The surface would show noise as pattern.",
            chosen.method
        );
        findings
            .hazard("no_better_than_mean", message)
            .with("rmse", chosen.rmse)
            .with("rmse_of_mean", chosen.rmse_of_mean);
    }
    for rival in all.iter().filter(|rival| share(rival) < SKILL && share(rival) < CLEARLY_LESS * share(chosen)) {
        findings.better(&rival.method, format!("errs by {} in cross-validation", rounded(rival.rmse)));
    }
}
