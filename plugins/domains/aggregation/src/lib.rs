//! The `aggregation` domain: do these statistics mean anything for these values, over zones of this size?

mod fields;

use geowarrant_kit::prelude::*;
use geowarrant_kit::scaling;

plugin! { name: "aggregation", domains: [Aggregation] }

const SAMPLES: usize = 64;
const SAMPLED_BANDS: usize = 8;
/// Fewer small zones than this are slivers among real ones.
const SMALL_ZONE_TOLERANCE: f64 = 0.1;
/// The cells along its edge add over a tenth to a zone of fewer.
const EDGE_HEAVY_CELLS: f64 = 400.0;
/// Cells that differ less than this may count alike.
const EVEN_AREA_RATIO: f64 = 1.5;

/// Reason about how many cells are reduced to one figure, before doing it.
#[choice]
struct Aggregation {
    /// The statistics, such as mean or "count, majority", or apportion.
    statistic: String,
    /// Over zones: coverage, center or all_touched.
    rule: Option<String>,
    /// What is aggregated, such as zonal or temporal.
    aggregation_type: Option<String>,
}

impl Domain for Aggregation {
    const PROMPT_NAME: &str = "justify_aggregation_strategy";
    const PROMPT: &str = "You are about to reduce many cells or features to: {statistic}. Kind of aggregation: {aggregation_type}. Rule for a zone's cells: {rule}.

- What are the values? Class codes have a majority and fractions, but no mean. Angles need circular_mean. Amounts per cell, such as people, are summed; rates and densities are averaged.
- Would one cloud or one fire decide the figure? A median or percentile resists outliers, and a mean does not.
- How large are the zones beside the cells? coverage shares a border cell out exactly; center can miss a small zone, and all_touched counts a cell in every zone that meets it.
- To apportion is to split an amount by area. Is it spread evenly over each feature?
- Are all the inputs in one unit, with every fill value declared as nodata?

For choice.method, name the statistics.";

    fn canonicalise(&self) -> Result<Choice> {
        if Statistic::spelling(&self.statistic) == fields::APPORTION {
            return Ok(Choice::new(json!({"statistics": [fields::APPORTION]}), fields::APPORTION)
                .also_called(fields::APPORTION_ALIASES));
        }
        let statistics = self.statistics()?;
        let mut names: Vec<&str> = statistics.iter().map(|statistic| statistic.names()[0]).collect();
        names.sort_unstable();
        names.dedup();
        // A count or an area comes along with most choices, and is not what needs the reason.
        let is_incidental = |statistic: &&Statistic| matches!(statistic, Statistic::Count | Statistic::Area);
        let has_others = !statistics.iter().all(|statistic| is_incidental(&statistic));
        let telling = statistics
            .iter()
            .filter(|statistic| !has_others || !is_incidental(statistic))
            .flat_map(|statistic| statistic.names());
        let spelled =
            self.statistic.split(',').filter(|name| matches!(Statistic::named(name), Ok(Statistic::Percentile(_))));
        let choice = Choice::new(json!({"statistics": names, "rule": self.rule()}), names.join(", "));
        Ok(choice.also_called(telling.copied()).also_called(spelled).also_called([self.statistic.clone()]))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let facts: facts::Aggregation = case.facts()?;
        if let Some(reduced) = &facts.fields {
            return fields::judge(case, reduced, facts.groups.as_deref());
        }
        let (mut findings, statistics) = (Findings::new(), self.statistics()?);
        let rasters: Vec<&Dataset> = case.rasters().collect();
        let bands = facts.bands.as_deref().unwrap_or(&[1]);
        // Any one file may be the odd one, so each is looked at, and in a long stack by fewer of its bands.
        let chosen: Vec<u32> = spread(bands, (SAMPLES / rasters.len().max(1)).clamp(1, SAMPLED_BANDS)).collect();
        for dataset in rasters.iter().copied() {
            let raster = dataset.raster()?;
            for index in chosen.iter().copied().filter(|index| *index <= raster.band_count()) {
                Check { dataset, raster: &raster, index, statistics: &statistics, facts: &facts }.run(&mut findings)?;
            }
        }
        if let Some(first) = rasters.first() {
            self.judge_zones(&facts, first, &mut findings)?;
            if statistics.iter().any(|statistic| *statistic != Statistic::Count) {
                chosen
                    .iter()
                    .try_for_each(|band| scaling::judge(&rasters, *band, facts.scaled != Some(false), &mut findings))?;
            }
        }
        Ok(findings)
    }
}

/// At most `count` or one more, evenly from the first to the last.
fn spread<T: Copy>(items: &[T], count: usize) -> impl Iterator<Item = T> {
    let step = items.len().div_ceil(count).max(1);
    items.iter().enumerate().filter(move |(at, _)| at % step == 0 || at + 1 == items.len()).map(|(_, item)| *item)
}

impl Aggregation {
    fn statistics(&self) -> Result<Vec<Statistic>> {
        self.statistic.split(',').map(Statistic::named).collect()
    }

    /// None for coverage, so that a reason given without a rule serves the default.
    fn rule(&self) -> Option<String> {
        self.rule
            .as_deref()
            .map(|rule| Statistic::spelling(rule).replace("centre", "center"))
            .filter(|rule| rule != "coverage")
    }

    fn judge_zones(&self, zones: &facts::Aggregation, raster: &Dataset, findings: &mut Findings) -> Result<()> {
        let (Some(small), Some(median)) = (zones.small_zone_share, zones.median_zone_cells) else {
            return Ok(());
        };
        let facts = format!(
            "{} of the sampled zones are smaller than a cell, and the middle one spans {} cell(s).",
            percent(small),
            rounded(median)
        );
        let evidence = json!({"small_zone_share": small, "median_zone_cells": median});
        let adds = self
            .statistics()?
            .iter()
            .any(|statistic| matches!(statistic, Statistic::Sum | Statistic::Area | Statistic::ClassAreas));
        let effect = match self.rule().as_deref() {
            _ if small < SMALL_ZONE_TOLERANCE => None,
            Some("center") => Some("Under center most of those get no cell, and the rest get a whole one."),
            Some(_) if adds => Some(
                "Under all_touched each of those gets whole cells, so sums and areas come out many times too large.",
            ),
            _ => None,
        };
        match effect {
            Some(effect) => {
                findings
                    .hazard("zones_smaller_than_cells", format!("{facts} {effect}"))
                    .with_all(evidence)
                    .about(raster);
                findings.better("rule: coverage", "gives each zone its exact share of a cell");
            }
            None if adds && median < EDGE_HEAVY_CELLS && self.rule().as_deref() == Some("all_touched") => {
                let excess = percent((1.0 + median.sqrt().recip()).powi(2) - 1.0);
                let message =
                    format!("{facts} Under all_touched the cells on its edge count whole, which adds about {excess}.");
                findings.hazard("edges_counted_whole", message).with_all(evidence).about(raster);
                findings.better("rule: coverage", "gives each zone its exact share of a cell");
            }
            None => {
                findings.note("zone_size", facts).with_all(evidence);
            }
        }
        Ok(())
    }
}

struct Check<'a> {
    dataset: &'a Dataset,
    raster: &'a Raster,
    index: u32,
    statistics: &'a [Statistic],
    facts: &'a facts::Aggregation,
}

impl Check<'_> {
    fn run(&self, findings: &mut Findings) -> Result<()> {
        let quantity = self.raster.quantity(self.dataset, self.index)?;
        let sample = Sample::standard(&self.raster.band(self.index)?, self.raster.size())?;
        let (subject, kind) = (&quantity.subject, quantity.data_kind());
        let evidence = json!({"band": self.index, "data_kind": kind, "range": sample.range()});
        if !findings.has("data_kind") {
            findings
                .note("data_kind", format!("{subject} is {kind}, because {}.", quantity.because))
                .with_all(&evidence);
        }
        for statistic in self.statistics {
            if let Some(fault) = self.fault(&quantity, *statistic, &sample)?.filter(|fault| !findings.has(&fault.code))
            {
                findings.fault(fault).with_all(&evidence).about(self.dataset);
            }
        }
        if let Some(fill) =
            Fill::find(&sample).filter(|_| kind != DataKind::Categorical && !findings.has("undeclared_nodata"))
        {
            let message = format!("{subject}: {}", fill.describe());
            findings.hazard("undeclared_nodata", message).about(self.dataset).with("band", self.index).with_all(fill);
        }
        Ok(())
    }

    fn fault(&self, quantity: &Quantity, statistic: Statistic, sample: &Sample) -> Result<Option<Fault>> {
        let facts::Aggregation { is_over_time, is_weighted, step, .. } = *self.facts;
        Ok(match statistic.operation(is_over_time) {
            None if statistic == Statistic::CircularMean && quantity.data_kind() == DataKind::Categorical => {
                quantity.check(Operation::Spread)
            }
            None if matches!(statistic, Statistic::Majority | Statistic::Fractions | Statistic::ClassAreas) => {
                let is_measured = quantity.data_kind() != DataKind::Categorical
                    && sample.levels(1000).is_none()
                    && sample.values().any(|value| value.fract() != 0.0);
                let fault = quantity.fault("not_classes", "Hardly two cells are equal, so no value is the commonest.");
                is_measured.then(|| fault.better("median, or raster_classify first", "suits measurements"))
            }
            None if is_over_time
                && matches!(statistic, Statistic::Min | Statistic::Max)
                && quantity.kind == Kind::Class =>
            {
                quantity.check(Operation::Rank)
            }
            Some(Operation::MeanByArea)
                if let Some(ratio) = self.facts.unweighted_ratio.filter(|ratio| *ratio > EVEN_AREA_RATIO) =>
            {
                let message = format!(
                    "Some cells of a zone are {} times as large as others, and would count alike.",
                    rounded(ratio)
                );
                let fault =
                    Fault::new("unweighted_mean", message).better("leave area_weighted out", "weighs cells by area");
                quantity.check(Operation::MeanByArea).or((quantity.kind != Kind::Amount).then_some(fault))
            }
            None => None,
            Some(Operation::MeanByArea | Operation::Total) if is_weighted => quantity.check(Operation::WeightedMean),
            Some(Operation::Accumulate) => {
                quantity.check(Operation::Accumulate).or_else(|| rate_fault(quantity, quantity.parsed_unit()?, step?))
            }
            Some(operation) => self.unweighted_fault(quantity, operation, sample)?,
        })
    }

    fn unweighted_fault(&self, quantity: &Quantity, operation: Operation, sample: &Sample) -> Result<Option<Fault>> {
        let per_area = quantity.parsed_unit().and_then(|unit| unit.per_area).filter(|_| operation == Operation::Total);
        if let Some(per_area) = per_area.filter(|_| quantity.copies.is_none()) {
            let side = self.dataset.channel_on_any_grid(Some(self.index))?.ground_cell_size().unwrap_or(f64::NAN);
            let factor = side * side / per_area;
            // Tonnes a hectare on cells of a hectare are tonnes a cell.
            let fault = quantity.check(operation).filter(|_| factor.is_nan() || (factor - 1.0).abs() > 0.02);
            return Ok(fault.map(|fault| match factor.is_finite() {
                true => {
                    fault.better(format!("x * {} in raster_calc", rounded(factor)), "is the area of the middle cell")
                }
                false => fault,
            }));
        }
        Ok(quantity
            .check(operation)
            .or_else(|| quantity.check_zeros(sample).filter(|_| operation == Operation::MeanByArea)))
    }
}

/// Rates add up to a total only if each holds for as long as its unit says.
fn rate_fault(quantity: &Quantity, unit: Unit, step: f64) -> Option<Fault> {
    let steps = step / unit.per_time?;
    let effect =
        format!("Each step lasts {} times as long as that unit's time, so their sum is no total.", rounded(steps));
    let fault = quantity.fault("sums_rates", &effect).better("mean, times the length of the period", "gives the total");
    (!(0.8..1.25).contains(&steps)).then_some(fault)
}
