//! Attributes that are summed, averaged or split.

use geowarrant_kit::prelude::*;

pub const APPORTION: &str = "apportion";
pub const APPORTION_ALIASES: [&str; 6] =
    ["apportioning", "apportionment", "areal weighting", "areal interpolation", "area weighted", "area-weighted"];
const SAMPLED_FEATURES: u32 = 1000;
const MOST_NOTES: usize = 4;

pub fn judge(case: &Case, reduced: &[(usize, String, String)], groups: Option<&[String]>) -> Result<Findings> {
    let (mut findings, mut notes) = (Findings::new(), 0);
    for (number, dataset) in
        case.datasets.iter().enumerate().filter(|(number, _)| reduced.iter().any(|(of, ..)| of == number))
    {
        let layer = dataset.layer()?;
        let fields = Fields::of(&layer)?.seen_in(layer.sample(SAMPLED_FEATURES)?);
        for (_, name, statistic) in reduced.iter().filter(|(of, ..)| *of == number) {
            let operation = match statistic.as_str() {
                APPORTION => Some(Operation::Split),
                _ => Statistic::named(statistic)?.operation(false),
            };
            let (Some(operation), Some(Span { low, high, .. })) = (operation, fields.span(name)?) else { continue };
            let operation = if operation == Operation::MeanByArea { Operation::Mean } else { operation };
            let quantity = layer.quantity_within(&fields, name, groups.unwrap_or_default())?;
            let evidence = json!({"field": name, "range": [low, high]});
            // No weights change the mean of equal values.
            let fault = quantity.check(operation).filter(|fault| fault.code != "unweighted_mean" || low < high);
            match fields.fill_fault(name)?.or(fault) {
                Some(fault) if !findings.has(&fault.code) => {
                    findings.fault(fault).with_all(evidence).scoped(format!("{} {name}", dataset.fingerprint()?));
                }
                None if operation == Operation::Split && notes < MOST_NOTES => {
                    notes += 1;
                    let range = format!("{name} of {} runs from {} to {}", dataset.name, rounded(low), rounded(high));
                    let message = format!("{range}. Each value is taken to be spread evenly over its feature.");
                    findings.note("even_spread", message).with_all(evidence);
                }
                _ => {}
            }
        }
    }
    Ok(findings)
}
