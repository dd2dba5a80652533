//! The `change` domain: can these dates tell a change on the ground from the seasons, or from the instrument?

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::Source;

plugin! { name: "change", domains: [Change] }

/// The distance between two dates on a circle of radius 1, when they are two months apart.
const TWO_MONTHS: f64 = 1.0;
/// How far the centre of a year's dates moves when four months in a row are lacking.
const FOUR_LACKING: f64 = 0.35;

struct Rule {
    /// The canonical one first.
    names: &'static [&'static str],
    /// The values of a usual cell, and what they are.
    needs: (f64, &'static str),
    /// The least length of the series, in years.
    years: f64,
    seasons: Seasons,
    /// It looks for abrupt steps, which are far larger than those between sensors.
    finds_steps: bool,
}

/// What a method assumes of them.
#[derive(PartialEq)]
enum Seasons {
    /// Every date is of the same one.
    One,
    /// Each year is seen in the same ones.
    Alike,
    /// Most of the year is seen.
    All,
    /// Each is compared with itself, where there are several.
    Apart,
    Any,
}

const fn rule(
    names: &'static [&'static str],
    needs: (f64, &'static str),
    years: f64,
    seasons: Seasons,
    finds_steps: bool,
) -> Rule {
    Rule { names, needs, years, seasons, finds_steps }
}

const RULES: &[Rule] = &[
    // Below 8, the normal approximation to Kendall's score fails.
    rule(&["mann_kendall", "sen", "theil sen"], (8.0, "values"), 0.0, Seasons::One, false),
    rule(&["seasonal mann_kendall", "seasonal kendall", "mann_kendall"], (8.0, "months"), 2.0, Seasons::Any, false),
    rule(&["harmonic", "fourier"], (12.0, "values"), 1.5, Seasons::All, false),
    // A step has four vertices, which leave a shorter series no freedom for its F test.
    rule(&["landtrendr"], (9.0, "years"), 0.0, Seasons::Alike, true),
    rule(&["ccdc", "cold"], (30.0, "values"), 2.0, Seasons::Any, true),
    rule(&["anomaly", "anomalies"], (3.0, "values in each season of the baseline"), 0.0, Seasons::Apart, false),
    rule(&["gap_fill", "linear interpolation"], (2.0, "values"), 0.0, Seasons::Any, true),
    rule(&["transitions", "post classification"], (0.0, ""), 0.0, Seasons::Alike, true),
];

/// Reason about how change is told from a series of dates.
#[choice]
struct Change {
    /// Such as mann_kendall, landtrendr or ccdc.
    method: String,
}

impl Change {
    fn rule(&self) -> Result<&'static Rule> {
        Choice::among("method of finding change", &self.method, RULES, |rule| &rule.names[..1])
    }
}

impl Domain for Change {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT: &str = "You are about to look for change by {method}.

- Is the change gradual or abrupt? mann_kendall and harmonic give one trend. landtrendr dates a change to the year, and ccdc to the scene.
- Has each cell enough clear values, once clouds are hidden?
- Are like seasons compared? A later date in a drier month passes for a loss.
- Is it one instrument throughout? Landsat 8 reads a little greener than Landsat 5 and 7, and Sentinel-2's numbers rose by 1,000 in January 2022.";

    fn canonicalise(&self) -> Result<Choice> {
        let names = self.rule()?.names;
        Ok(Choice::new(json!({"method": names[0]}), names[0]).also_called(names.iter().copied()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts, rule) = (Findings::new(), case.facts::<facts::Change>()?, self.rule()?);
        judge_count(rule, &facts, &mut findings);
        judge_seasons(rule, &facts, &mut findings);
        judge_sources(rule, &facts.sources, &mut findings);
        facts.faults.into_iter().for_each(|fault| _ = findings.fault(fault));
        if let Some(band) = facts.band {
            let files = Vec::from_iter(case.rasters());
            geowarrant_kit::scaling::judge(&files, band, facts.scaled != Some(false), &mut findings)?;
        }
        Ok(findings)
    }
}

fn judge_count(rule: &Rule, facts: &facts::Change, findings: &mut Findings) {
    let ((needed, noun), method) = (rule.needs, rule.names[0]);
    let years = Span::of(facts.dates.iter().copied()).map_or(0.0, |span| span.high - span.low);
    let message = match facts.usual_count {
        Some(count) if count < needed => {
            format!("The usual cell has {count} {noun}, and {method} needs {needed} or more.")
        }
        Some(_) if years < rule.years => format!(
            "The series spans {years:.1} years, and {method} needs {} to tell change from the seasons.",
            rule.years
        ),
        Some(count) => {
            findings.note("observations", format!("The usual cell has {count} {noun}, over {years:.1} years."));
            return;
        }
        None => return,
    };
    findings.hazard("too_few_observations", message).with("count", facts.usual_count).with("years", rounded(years));
    findings.better("a longer series, or more scenes of it", "gives each cell more values");
}

/// On a circle of radius 1.
fn place_in_year(date: f64) -> [f64; 2] {
    (TAU * date).sin_cos().into()
}

fn widest_apart(places: &[[f64; 2]]) -> f64 {
    places
        .iter()
        .flat_map(|[x, y]| places.iter().map(move |[other_x, other_y]| (x - other_x).hypot(y - other_y)))
        .fold(0.0, f64::max)
}

fn judge_seasons(rule: &Rule, facts: &facts::Change, findings: &mut Findings) {
    let mut phases = Vec::from_iter(facts.dates.iter().map(|date| date.fract()));
    phases.sort_by(f64::total_cmp);
    phases.extend(phases.first().map(|first| first + 1.0));
    let Some((gap, end)) =
        phases.array_windows().map(|[from, to]| (to - from, from.midpoint(*to))).max_by(|a, b| a.0.total_cmp(&b.0))
    else {
        return;
    };
    // Years are parted in the longest stretch without a date, or else at New Year.
    let mut years = BTreeMap::<i64, Vec<[f64; 2]>>::new();
    let start = if gap > 0.25 { end } else { 0.0 };
    facts
        .dates
        .iter()
        .for_each(|date| years.entry((date - start).floor() as i64).or_default().push(place_in_year(*date)));
    let centre = |places: &Vec<[f64; 2]>| {
        [0, 1].map(|axis| places.iter().map(|own| own[axis]).sum::<f64>() / places.len() as f64)
    };
    let is_yearly = facts.dates.array_windows().all(|[earlier, later]| earlier.floor() != later.floor());
    let centres = match facts.dates[..] {
        [one, other] => vec![place_in_year(one), place_in_year(other)],
        _ => years.values().map(centre).collect(),
    };
    // A year that is seen all round has its centre in the middle, and one that lacks a few months is not far from it.
    let narrowness = centres.iter().map(|[x, y]| x.hypot(*y)).sum::<f64>() / centres.len() as f64;
    let years_differ = widest_apart(&centres) > FOUR_LACKING + (TWO_MONTHS - FOUR_LACKING) * narrowness;
    let (months, like_with_like) = (
        rounded((12.0 * (1.0 - gap)).round().max(1.0)),
        ("the same months of each year, with start and end on whole years", "compares like with like"),
    );
    let (code, message, (remedy, reason)) = match rule.seasons {
        Seasons::All if gap > 0.5 => (
            "part_of_year",
            format!("The dates cover only {months} month(s) of the year, so the rest of the cycle would be made up."),
            ("mann_kendall, or scenes from all the year", "needs no cycle, or shows it"),
        ),
        Seasons::One if facts.is_seasonal && gap < 0.75 && !is_yearly => (
            "seasons_differ",
            format!("The dates cover {months} months of the year, whose cycle would hide a trend or pass for one."),
            ("seasonal: true", "compares each month only with itself"),
        ),
        Seasons::One | Seasons::Alike | Seasons::Apart
            if facts.is_seasonal && years_differ && (is_yearly || rule.seasons == Seasons::Alike) =>
        {
            (
                "seasons_differ",
                "Some years are seen in other months than the rest, or only in part, which would pass for a change."
                    .to_owned(),
                like_with_like,
            )
        }
        _ => return,
    };
    findings.hazard(code, message);
    findings.better(remedy, reason);
}

fn judge_sources(rule: &Rule, sources: &[Source], findings: &mut Findings) {
    let has = |offset: bool| sources.iter().any(|source| source.has_offset == Some(offset));
    if has(true) && has(false) {
        let message = "Sentinel-2's numbers are 1,000 higher from processing baseline 04.00 on, and only some of these are. The step would pass for a change.";
        findings.hazard("baseline_changes", message);
        findings.better("stac_load with its scaling, or raster_calc", "takes the offset off");
    }
    if sources.iter().any(|source| source.sensor != sources[0].sensor) {
        let year = |years: f64| Date::from_years(years).month_number().div_euclid(12);
        let describe = |own: &Source| {
            own.dates.map_or(own.sensor.clone(), |[first, last]| {
                format!("{} ({} to {})", own.sensor, year(first), year(last))
            })
        };
        let message = format!(
            "The dates come from {}, whose bands differ. NDVI steps by some 0.02 to 0.05 between them.",
            Vec::from_iter(sources.iter().map(describe)).join(" and ")
        );
        if rule.finds_steps {
            findings.note("sensor_changes", message);
        } else {
            findings.hazard("sensor_changes", message);
            findings.better("start and end within one sensor's years", "leaves the step out");
        }
    }
}
