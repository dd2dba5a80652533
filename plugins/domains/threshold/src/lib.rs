//! The `threshold` domain: do these breaks or levels divide this data?

mod matter;

use geowarrant_kit::prelude::*;

plugin! { name: "threshold", domains: [Threshold] }

/// The first name of each is its own.
const METHODS: &[&[&str]] = &[
    &["breaks", "break", "manual", "threshold", "thresholds"],
    &["remap", "reclassify", "reclass", "lookup"],
    &["equal_interval", "equal intervals"],
    &["quantile", "quantiles"],
    &["jenks", "natural breaks", "fisher"],
    &["otsu"],
    &["interval", "intervals"],
    &["levels", "level"],
];
/// A larger raster is judged by a sample.
const SCANNED_CELLS: u64 = 1 << 30;
/// A topographic sheet has about a tenth as many.
const MOST_LEVELS: f64 = 1000.0;
const MOST_LINES_PER_CELL: f64 = 5.0;

/// Reason about where values are divided, before classifying or contouring.
#[choice]
struct Threshold {
    /// breaks, remap, equal_interval, quantile, jenks or otsu; for contours, interval or levels.
    method: String,
}

impl Domain for Threshold {
    const PROMPT: &str = "You are about to divide a raster's values by: {method}. Every area and outline that follows depends on where they are cut.

- Where do the numbers come from? A standard or a published threshold can be compared between places and dates. Breaks found in the data (quantile, jenks, otsu, equal_interval) change with every scene, and otsu always finds two classes, even where there is one.
- Are they in the data's unit, after its scale and offset?
- Is the step wider than the data's error? Contours finer than a DEM's accuracy draw its noise.
- How much would the answer move if a break did?";

    fn canonicalise(&self) -> Result<Choice> {
        let names = Choice::among("way to set thresholds", &self.method, METHODS, |names| *names)?;
        Ok(Choice::new(json!({"method": names[0]}), names[0]).also_called(names[1..].iter().copied()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), &case.facts()?);
        for channel in case.channels()? {
            let sample = channel.sample()?;
            let range = scaled_range(&channel, &sample);
            findings.holds_for(matter::describe(facts, &channel, range)?);
            let Some(range) = range else { continue };
            let mut check = Check { channel, sample, range, facts };
            // A rare extreme may be what the threshold is after.
            if !check.is_divided()? && !check.sample.complete && check.channel.grid.size.cells() <= SCANNED_CELLS {
                check.range = check.channel.extremes()?.range().unwrap_or(range);
            }
            check.run(&mut findings)?;
        }
        Ok(findings)
    }
}

fn scaled_range(channel: &Channel, sample: &Sample) -> Option<(f64, f64)> {
    let mut ends: [f64; 2] = sample.range()?.into();
    channel.scaling.apply(&mut ends);
    Some((ends[0].min(ends[1]), ends[0].max(ends[1])))
}

struct Check<'a> {
    channel: Channel,
    sample: Sample,
    range: (f64, f64),
    facts: &'a facts::Threshold,
}

impl Check<'_> {
    /// True where the tool finds its own breaks.
    fn is_divided(&self) -> Result<bool> {
        let ((low, high), is_single) = (self.range, self.channel.is_single()?);
        let stored = |number: f64| if is_single { f64::from(number as f32) } else { number };
        Ok(if let Some(values) = &self.facts.values {
            values.iter().copied().map(stored).any(|value| value > low && value <= high)
        } else if let Some(ranges) = &self.facts.ranges {
            ranges.is_empty() || ranges.iter().any(|&[from, to]| stored(from) <= high && stored(to) >= low)
        } else if let Some(interval) = self.facts.interval {
            let steps = |value: f64| ((value - self.facts.base.unwrap_or(0.0)) / interval).floor();
            steps(low) < steps(high)
        } else {
            true
        })
    }

    fn run(&self, findings: &mut Findings) -> Result<()> {
        let ((low, high), unit) =
            (self.range, self.channel.band()?.unit().map_or(String::new(), |unit| format!(" {unit}")));
        let holds = format!("{} holds values from {} to {}{unit}", self.channel.name(), rounded(low), rounded(high));
        let evidence = json!({"range": [low, high]});
        if !self.is_divided()? {
            let message = format!(
                "{holds}, and nothing that was given parts them, so no cell would be told from another. Check their unit and scale; a break or level must lie above the lowest value."
            );
            findings.hazard("threshold_outside_range", message).with_all(evidence).about(&self.channel.dataset);
            findings.better(format!("values between {} and {}", rounded(low), rounded(high)), "they divide the data");
        } else if let Some(cause) = self.facts.interval.and_then(|interval| self.too_fine(interval)) {
            findings
                .hazard("interval_too_fine", format!("{holds}. {cause}"))
                .with_all(evidence)
                .about(&self.channel.dataset);
            findings.better(
                format!("interval: {}", rounded(report::round_step((high - low) / 20.0))),
                "gives about 20 levels",
            );
        } else if let Some(fault) = self.fault()? {
            findings.fault(fault).with_all(evidence).about(&self.channel.dataset);
        } else {
            let sampled = if self.sample.complete { "" } else { ", by a sample" };
            findings.note("value_range", format!("{holds}{sampled}.")).with_all(evidence);
        }
        Ok(())
    }

    fn fault(&self) -> Result<Option<Fault>> {
        let (quantity, facts) = (self.channel.quantity()?, self.facts);
        // What is declared to be no surface is refused by the tool itself.
        let is_guessed = quantity.evidence == geowarrant_kit::quantity::Evidence::Guessed;
        if facts.interpolates
            && is_guessed
            && quantity.kind != Kind::Mask
            && let Some(fault) = quantity.check(Operation::Interpolate)
        {
            return Ok(Some(fault));
        }
        let (Some(values), Some(span)) = (&facts.values, self.channel.span()?) else { return Ok(None) };
        // One odd break among sound ones may be meant.
        let faults = values.iter().filter(|at| **at != 0.0).map(|at| quantity.check(Operation::Cut(*at, span)));
        Ok(faults.collect::<Option<Vec<_>>>().and_then(|mut faults| faults.pop()))
    }

    fn too_fine(&self, interval: f64) -> Option<String> {
        let (scale, levels) = (self.channel.scaling.scale.abs(), (self.range.1 - self.range.0) / interval);
        let mut steps: Vec<f64> = self.sample.neighbours().map(|(a, b)| (a - b).abs() * scale).collect();

        let per_cell = geowarrant_kit::quantile::median(&mut steps).map_or(0.0, |step| step / interval);
        if levels > MOST_LEVELS {
            Some(format!("An interval of {interval} makes {} levels or more.", rounded(levels)))
        } else if interval < scale * 0.999 && self.sample.values().all(|value| value.fract() == 0.0) {
            Some(format!(
                "They come in steps of {scale}, so an interval of {interval} would draw lines that were never measured."
            ))
        } else {
            (per_cell > MOST_LINES_PER_CELL).then(|| {
                format!(
                    "An interval of {interval} puts about {} lines between two neighbouring cells.",
                    rounded(per_cell)
                )
            })
        }
    }
}
