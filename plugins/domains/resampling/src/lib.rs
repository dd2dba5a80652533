//! The `resampling` domain: does this method suit what the values are, and how much the cells grow?

mod method;

use geowarrant_kit::prelude::*;

use method::Method;

plugin! { name: "resampling", domains: [Resampling] }

/// Four times, less what a projection's scale factor takes off.
const ALIASING_RATIO: f64 = 3.95;
const COUNT_TOLERANCE: f64 = 0.02;
const MAX_BANDS: usize = 16;

/// Reason about a resampling method before using it.
#[choice]
struct Resampling {
    /// The method, such as nearest, cubic or sum.
    method: String,
}

impl Domain for Resampling {
    const PROMPT_NAME: &str = "justify_resampling_method";
    const PROMPT: &str = "You are about to resample a raster with {method}. Every output value depends on that choice.

- What are the values? Classes survive only nearest and mode. Angles wrap at 360, so blending them is wrong. Amounts per cell keep their total only under sum.
- Do the cells grow or shrink? Much larger cells call for average, since nearest would keep one cell of many.
- What is computed next? Slopes need a smooth surface (bilinear or cubic); extremes are kept by nearest, min or max. Cubic and lanczos overshoot at sharp edges.
- Is every fill value declared as nodata? An undeclared one is blended into its neighbours.";

    const GDAL_MCP_PROMPTS: &[&str] = &["fca9615ce28f2486", "0346cf66a31d5923", "ad633078d3bfc8b4"];

    fn canonicalise(&self) -> Result<Choice> {
        let method = Method::named(&self.method)?;
        Ok(Choice::new(json!({"method": method.name}), method.name).also_called(method.aliases.iter().copied()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), case.facts::<facts::Resampling>()?);
        for dataset in case.rasters() {
            let raster = dataset.raster()?;
            let check = Check {
                method: Method::named(&self.method)?,
                dataset,
                raster: &raster,
                side_ratio: facts.cell_side_ratio,
                area_ratio: facts.cell_area_ratio,
            };
            check.run(&mut findings)?;
        }
        Ok(findings)
    }

    /// "cubic spline" holds the word "cubic", but is another method.
    fn review(review: &Review) -> Vec<String> {
        let other = Method::named(&review.justification.method).ok().filter(|named| named.name != review.method);
        other
            .map(|other| {
                format!("choice.method names {}, but the call uses {}. Make the two agree.", other.name, review.method)
            })
            .into_iter()
            .collect()
    }
}

struct Check<'a> {
    method: &'static Method,
    dataset: &'a Dataset,
    raster: &'a Raster,
    side_ratio: Option<f64>,
    area_ratio: Option<f64>,
}

impl Check<'_> {
    fn run(&self, findings: &mut Findings) -> Result<()> {
        // A quality band is often the last of a stack.
        let mut bands = self.raster.data_bands()?;
        if bands.len() > MAX_BANDS {
            bands.drain(MAX_BANDS - 1..bands.len() - 1);
        }
        let mut kinds_seen = Vec::new();
        for index in bands.iter().copied() {
            let inference = self.raster.data_kind(self.dataset, index)?;
            let subject = if bands.len() == 1 {
                self.dataset.name.clone()
            } else {
                format!("Band {index} of {}", self.dataset.name)
            };
            if !kinds_seen.contains(&inference.kind) {
                kinds_seen.push(inference.kind);
                self.note_kind(findings, &subject, index, &inference)?;
                self.judge_kind(findings, &subject, index, inference.kind)?;
            }
            if inference.kind != DataKind::Categorical && !findings.has("undeclared_nodata") {
                self.look_for_fill(findings, &subject, index)?;
            }
        }
        Ok(())
    }

    fn note_kind(&self, findings: &mut Findings, subject: &str, index: u32, inference: &Inference) -> Result<()> {
        let mut message = format!("{subject} is {}, because {}.", inference.kind, inference.because);
        if self.dataset.setting("data_kind").is_some() {
            let own = self.raster.data_kind(&self.dataset.clone().with("data_kind", None::<&str>), index)?;
            if own.kind != inference.kind {
                message += &format!(" By itself it looks {}, because {}.", own.kind, own.because);
            }
        }
        if let Some(ratio) = self.side_ratio {
            message += &format!(" An output cell is up to {} source cell(s) across.", rounded(ratio));
        }
        findings
            .note("data_kind", message)
            .with("band", index)
            .with("data_kind", inference.kind)
            .with("cell_side_ratio", self.side_ratio)
            .with("cell_area_ratio", self.area_ratio);
        Ok(())
    }

    fn judge_kind(&self, findings: &mut Findings, subject: &str, index: u32, kind: DataKind) -> Result<()> {
        let name = self.method.name;
        let coarser = self.side_ratio.filter(|ratio| *ratio >= ALIASING_RATIO);
        match kind {
            DataKind::Categorical if self.method.blends => {
                let sample = Sample::thorough(&self.raster.band(index)?, self.raster.size())?;
                let classes = sample.levels(4096).map_or(4096, |levels| levels.len());
                let at_least = if sample.complete && classes < 4096 { "" } else { "at least " };
                let message =
                    format!("{subject} has {at_least}{classes} classes; {name} would invent values between them.");
                findings
                    .hazard("interpolates_classes", message)
                    .about(self.dataset)
                    .with("band", index)
                    .with("classes", classes);
                findings.better("nearest", "keeps every class code");
                findings.better("mode", "keeps the commonest class where cells grow");
            }
            DataKind::Circular if self.method.blends || self.method.ranks => {
                let sample = Sample::standard(&self.raster.band(index)?, self.raster.size())?;
                let half_turn = sample.range().map_or(180.0, |(low, high)| (high - low) / 2.0);
                let wrapping = sample.neighbours().filter(|(a, b)| (a - b).abs() > half_turn).count() as f64
                    / sample.neighbours().count().max(1) as f64;
                let message = format!(
                    "{subject} holds angles, and {} of neighbouring cells lie either side of north; {name} would turn 350 and 10 into a value far from both.",
                    percent(wrapping)
                );
                findings
                    .hazard("interpolates_angles", message)
                    .about(self.dataset)
                    .with("band", index)
                    .with("wrapping_share", wrapping);
                findings
                    .better("nearest", "never blends across north; or resample the DEM and derive the angles again");
            }
            DataKind::Count
                if name != "sum" && self.area_ratio.is_none_or(|ratio| (ratio - 1.0).abs() > COUNT_TOLERANCE) =>
            {
                let effect = self.area_ratio.map_or("not be kept".to_owned(), |ratio| {
                    format!("become about {} of the true one", percent(1.0 / ratio))
                });
                let message = format!(
                    "{subject} holds amounts per cell, and the cells change size; under {name} the total would {effect}."
                );
                findings
                    .hazard("counts_not_conserved", message)
                    .about(self.dataset)
                    .with("band", index)
                    .with("cell_area_ratio", self.area_ratio);
                findings.better("sum", "shares each amount out by area, and keeps the total");
            }
            DataKind::Continuous if name == "nearest" && coarser.is_some() => {
                let message = format!(
                    "Cells grow {} times, so nearest would keep about one source cell in {} and ignore the rest.",
                    rounded(coarser.unwrap_or(1.0)),
                    rounded(self.area_ratio.unwrap_or(1.0))
                );
                findings
                    .hazard("aliasing", message)
                    .about(self.dataset)
                    .with("band", index)
                    .with("cell_side_ratio", coarser);
                findings.better("average", "uses every source cell");
            }
            DataKind::Continuous if name == "sum" => {
                findings.note("sums_measurements", "sum is right only for amounts per cell. If these are, pass data_kind: count; a sum of heights or densities means nothing.").with("band", index);
                findings.better("average", "for measurements");
            }
            _ => {}
        }
        Ok(())
    }

    fn look_for_fill(&self, findings: &mut Findings, subject: &str, index: u32) -> Result<()> {
        let band = self.raster.band(index)?;
        if band.dtype().starts_with("complex") {
            return Ok(());
        }
        let sample = if index == 1 {
            Sample::thorough(&band, self.raster.size())?
        } else {
            Sample::standard(&band, self.raster.size())?
        };
        let Some(fill) = Fill::find(&sample) else { return Ok(()) };
        let message = format!("{subject}: {}", fill.describe());
        let finding = if self.method.blends || self.method.ranks {
            let effect = format!("Otherwise {} mixes it into the cells round it.", self.method.name);
            findings.hazard("undeclared_nodata", format!("{message} {effect}"))
        } else {
            findings.note("undeclared_nodata", message)
        };
        finding.about(self.dataset).with("band", index).with_all(fill);
        Ok(())
    }
}
