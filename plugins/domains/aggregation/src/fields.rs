//! Attributes that are summed, averaged or split. A field's name raises a doubt, and its values must bear that out.

use geowarrant_kit::prelude::*;

pub const APPORTION: &str = "apportion";
pub const APPORTION_ALIASES: [&str; 6] =
    ["apportioning", "apportionment", "areal weighting", "areal interpolation", "area weighted", "area-weighted"];

const SAMPLED_FEATURES: u32 = 1000;
const RATE_WORDS: &[&str] = &[
    "density",
    "dens",
    "rate",
    "ratio",
    "pct",
    "perc",
    "percent",
    "percentage",
    "per",
    "mean",
    "avg",
    "average",
    "median",
];
/// As the last word, since `class_size` is an amount.
const CODE_WORDS: &[&str] = &[
    "id",
    "fid",
    "objectid",
    "geoid",
    "code",
    "fips",
    "fipsno",
    "zip",
    "zipcode",
    "postcode",
    "class",
    "type",
    "category",
    "landuse",
    "landcover",
    "lulc",
    "nlcd",
];
const ANGLE_WORDS: &[&str] = &["bearing", "azimuth", "aspect", "heading", "direction"];
const FILLS: &[f64] = &[-999.0, -9999.0, -99_999.0, -666_666_666.0, -999_999_999.0];
const MOST_NOTES: usize = 4;

pub fn judge(case: &Case, reduced: &[(usize, String, String)]) -> Result<Findings> {
    let (mut findings, mut notes) = (Findings::new(), 0);
    for (number, dataset) in
        case.datasets.iter().enumerate().filter(|(number, _)| reduced.iter().any(|(of, ..)| of == number))
    {
        let layer = dataset.layer()?;
        let sample = layer.sample(SAMPLED_FEATURES)?;
        for (_, name, statistic) in reduced.iter().filter(|(of, ..)| *of == number) {
            let adds_up = statistic == APPORTION || Statistic::named(statistic)? == Statistic::Sum;
            let is_arithmetic = adds_up
                || matches!(
                    Statistic::named(statistic)?,
                    Statistic::Mean | Statistic::Std | Statistic::Median | Statistic::Percentile(_)
                );
            if !is_arithmetic {
                continue;
            }
            let values: Vec<f64> = sample.numbers(&layer.field(name)?)?.into_iter().flatten().collect();
            let Some((low, high)) =
                values.iter().map(|value| (*value, *value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            else {
                continue;
            };
            let (words, are_whole) = (words(name), values.iter().all(|value| value.fract() == 0.0));
            let facts = format!(
                "{name} of {} holds {} from {} to {}",
                dataset.name,
                if are_whole { "whole numbers" } else { "fractions" },
                rounded(low),
                rounded(high)
            );
            let is_lone_fill = FILLS.contains(&low) && values.iter().all(|value| *value == low || *value > low / 10.0);
            // Also the last two as one, as in `land_use`.
            let endings = [1, 2].map(|count| words[words.len().saturating_sub(count)..].concat());
            let is_named_angle = words.iter().any(|word| ANGLE_WORDS.contains(&word.as_str()));
            let hazard = if is_lone_fill {
                Some((
                    "undeclared_nodata",
                    format!(
                        "{low} looks like a mark for a missing value, and would count as a number. Make it null first, with NULLIF in vector_sql"
                    ),
                ))
            } else if are_whole && high > 1.0 && endings.iter().any(|word| CODE_WORDS.contains(&word.as_str())) {
                Some((
                    "arithmetic_on_classes",
                    format!("It is named like a code, and a {statistic} of codes means nothing"),
                ))
            } else if is_named_angle && low >= -180.0 && high <= 360.0 && high - low > 180.0 {
                let remedy = "Average their sines and cosines in vector_sql";
                Some((
                    "arithmetic_on_angles",
                    format!("It is named like an angle, and the mean of 350 and 10 is not 180. {remedy}"),
                ))
            } else if adds_up && words.iter().any(|word| RATE_WORDS.contains(&word.as_str())) {
                Some(("rate_taken_for_amount", "It is named like a rate or an average, which neither adds up nor splits. Use the amounts behind it, and divide afterwards".to_owned()))
            } else {
                None
            };
            let evidence = json!({"field": name, "range": [low, high]});
            match hazard {
                Some((code, cause)) if !findings.has(code) => {
                    findings
                        .hazard(code, format!("{facts}. {cause}."))
                        .with_all(evidence)
                        .scoped(format!("{} {name}", dataset.fingerprint()?));
                }
                None if statistic == APPORTION && notes < MOST_NOTES => {
                    notes += 1;
                    findings
                        .note("even_spread", format!("{facts}. Each is taken to be spread evenly over its feature."))
                        .with_all(evidence);
                }
                _ => {}
            }
        }
    }
    Ok(findings)
}

/// In lower case. They part at marks, digits and capitals.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_small) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((follows_small && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        follows_small = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
