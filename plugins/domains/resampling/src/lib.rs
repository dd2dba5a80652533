//! The `resampling` domain: does this method suit what the values are, and how much the cells grow?

mod method;

use geowarrant_kit::prelude::*;

use geowarrant_kit::quantity::Evidence;
use method::Method;

plugin! { name: "resampling", domains: [Resampling] }

/// Four times, less what a projection's scale factor takes off.
const ALIASING_RATIO: f64 = 3.95;
/// From here on, a method that blends takes a mean of several cells.
const AVERAGING_RATIO: f64 = 1.5;
const COUNT_TOLERANCE: f64 = 0.02;
const MAX_BANDS: usize = 16;
/// Each gives up to two of a domain's twelve findings.
const MAX_KINDS: usize = 5;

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
            let quantity = self.raster.quantity(self.dataset, index)?;
            if !kinds_seen.contains(&(quantity.kind, quantity.data_kind())) && kinds_seen.len() < MAX_KINDS {
                kinds_seen.push((quantity.kind, quantity.data_kind()));
                self.note_kind(findings, index, &quantity)?;
                self.judge_kind(findings, index, &quantity)?;
            }
            if quantity.data_kind() != DataKind::Categorical && !findings.has("undeclared_nodata") {
                self.look_for_fill(findings, &quantity.subject, index)?;
            }
        }
        Ok(())
    }

    fn note_kind(&self, findings: &mut Findings, index: u32, quantity: &Quantity) -> Result<()> {
        let mut message = format!("{} is {}, because {}.", quantity.subject, quantity.data_kind(), quantity.because);
        if quantity.evidence == Evidence::Stated {
            let own = self.raster.unstated_quantity(self.dataset, index)?;
            if own.data_kind() != quantity.data_kind() {
                message += &format!(" By itself it looks {}, because {}.", own.data_kind(), own.because);
            }
        }
        if let Some(ratio) = self.side_ratio {
            message += &format!(" An output cell is up to {} source cell(s) across.", rounded(ratio));
        }
        findings
            .note("data_kind", message)
            .with("band", index)
            .with("data_kind", quantity.data_kind())
            .with("cell_side_ratio", self.side_ratio)
            .with("cell_area_ratio", self.area_ratio);
        Ok(())
    }

    fn judge_kind(&self, findings: &mut Findings, index: u32, quantity: &Quantity) -> Result<()> {
        let (name, subject, band) = (self.method.name, &quantity.subject, self.raster.band(index)?);
        let is_coarser = self.side_ratio.is_some_and(|ratio| ratio >= ALIASING_RATIO);
        let operation = match (quantity.data_kind(), name) {
            (DataKind::Circular, _) if self.method.blends || self.method.ranks => Some(Operation::Interpolate),
            _ if self.method.ranks && quantity.kind == Kind::Class => Some(Operation::Rank),
            _ if !self.method.blends => None,
            // The mean of a mask is its cover, and the sum its count. Overviews keep the type, and so have neither.
            (DataKind::Categorical, "average" | "sum") if quantity.kind == Kind::Mask && self.side_ratio.is_some() => {
                None
            }
            (DataKind::Categorical, _) => Some(Operation::Interpolate),
            (_, "sum") => Some(Operation::Total),
            _ if self.side_ratio.is_some_and(|ratio| ratio >= AVERAGING_RATIO) => Some(Operation::MeanByArea),
            _ => None,
        };
        let mut evidence =
            json!({"band": index, "cell_side_ratio": self.side_ratio, "cell_area_ratio": self.area_ratio});
        let fault = match (operation.and_then(|operation| quantity.check(operation)), quantity.data_kind()) {
            (Some(mut fault), DataKind::Categorical) if self.method.blends => {
                let sample = Sample::thorough(&band, self.raster.size())?;
                let classes = sample.levels(4096).map_or(4096, |levels| levels.len());
                let at_least = if sample.complete && classes < 4096 { "" } else { "at least " };
                fault.message =
                    format!("{subject} has {at_least}{classes} classes; {name} would invent values between them.");
                evidence["classes"] = classes.into();
                Some(fault)
            }
            (Some(mut fault), DataKind::Circular) => {
                let sample = Sample::standard(&band, self.raster.size())?;
                let half_turn = sample.range().map_or(180.0, |(low, high)| (high - low) / 2.0);
                let wrapping = sample.neighbours().filter(|(a, b)| (a - b).abs() > half_turn).count() as f64
                    / sample.neighbours().count().max(1) as f64;
                fault.message = format!(
                    "{subject} holds angles, and {} of neighbouring cells lie either side of north; {name} would turn 350 and 10 into a value far from both.",
                    percent(wrapping)
                );
                evidence["wrapping_share"] = wrapping.into();
                Some(fault)
            }
            (Some(fault), _) => Some(fault),
            (None, DataKind::Categorical) if name == "average" => {
                quantity.check_zeros(&Sample::standard(&band, self.raster.size())?)
            }
            (None, DataKind::Count)
                if name != "sum" && self.area_ratio.is_none_or(|ratio| (ratio - 1.0).abs() > COUNT_TOLERANCE) =>
            {
                let effect = self.area_ratio.map_or("not be kept".to_owned(), |ratio| {
                    format!("become about {} of the true one", percent(1.0 / ratio))
                });
                let fault = quantity.fault(
                    "counts_not_conserved",
                    &format!("The cells change size; under {name} the total would {effect}."),
                );
                Some(fault.better("sum", "shares each amount out by area, and keeps the total"))
            }
            (None, DataKind::Continuous) if name == "nearest" && is_coarser => {
                let message = format!(
                    "Cells grow {} times, so nearest would keep about one source cell in {} and ignore the rest.",
                    rounded(self.side_ratio.unwrap_or(1.0)),
                    rounded(self.area_ratio.unwrap_or(1.0))
                );
                Some(
                    Fault::new("aliasing", message).better(
                        if quantity.kind == Kind::Logarithm { "med" } else { "average" },
                        "uses every source cell",
                    ),
                )
            }
            (None, DataKind::Continuous) if name == "sum" => {
                findings.note("sums_measurements", "sum is right only for amounts per cell. If these are, pass data_kind: count; a sum of heights or densities means nothing.").with("band", index);
                findings.better("average", "for measurements");
                None
            }
            _ => None,
        };
        fault.into_iter().for_each(|fault| _ = findings.fault(fault).about(self.dataset).with_all(&evidence));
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
