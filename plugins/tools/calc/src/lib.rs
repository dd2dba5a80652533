//! `raster_calc`.

mod formula;
mod heights;
mod index;
mod meaning;
mod operation;
mod parser;
mod program;
mod steps;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::bands::steps_at_once;

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::Evidence;
use geowarrant_kit::sensors::Source;

use formula::Formula;
use index::Index;
use program::Programs;
use steps::Step;

plugin! { name: "calc", tools: [RasterCalc] }

const MAX_INPUTS: usize = 64;
const CHECKED_STEPS: usize = 16;
const MOST_CONVERSIONS: usize = 10;
const MOST_DESCRIBED_BANDS: usize = 2000;

/// Compute a raster from others on the same grid, by an expression or a spectral index, in floating point
/// after scale and offset.
/// Units are converted, and meaningless arithmetic is stopped.
/// A cell is nodata where an input is, or on division by zero.
#[input]
struct RasterCalc {
    /// The bands to read, by the names that the expression uses, as {"red": {"uri": "a.tif", "band": 3}}.
    inputs: BTreeMap<String, InputBand>,
    /// The formula, with + - * / % ^, comparisons, and, or, not, where(test, a, b), min, max, clamp, abs, sqrt, log, exp, sin, round, bit(x, n), isnodata, coalesce, nodata.
    expression: Option<String>,
    /// A spectral index in place of expression, over inputs named blue, green, red, nir, swir1 and swir2.
    index: Option<Index>,
    /// Several formulas in place of expression, by output band name.
    expressions: Option<Ordered<String>>,
    /// "all", or some bands: computes each band or date of the inputs that have no band.
    bands: Option<Bands>,
    #[arg(flatten)]
    target: RasterTarget,
    /// false reads stored values, without scale and offset.
    scaled: Option<bool>,
    /// The output's data type. Default float32; float64 for wider inputs; uint8 for a test.
    dtype: Option<Dtype>,
    /// The output's nodata value.
    nodata: Option<Nodata>,
    /// The kind of values that the output is tagged as holding.
    data_kind: Option<DataKind>,
}

#[output]
struct Calculated {
    #[field(flatten)]
    produced: Produced,
    /// Bands in the output.
    band_count: usize,
    /// The expression as given, or the index's formula.
    expression: String,
    /// For each input that was read: its band, and the scale and offset that were applied.
    inputs: BTreeMap<String, Applied>,
    /// How many cells have data in every input, and none in the output.
    undefined_count: u64,
    /// The units that were converted.
    #[field(omit_if_empty)]
    conversions: Vec<String>,
}

#[output]
struct Applied {
    band: u32,
    scale: f64,
    offset: f64,
}

/// What `plan` and `run` both work out.
struct Job {
    steps: Vec<Step>,
    /// Each with the name of its band, if it has one.
    expressions: Vec<(Option<String>, String)>,
    /// By step, one for each expression. A step without any is like the last before it that has.
    formulas: BTreeMap<usize, Vec<Formula>>,
}

impl Job {
    fn formulas_at(&self, step: usize) -> &[Formula] {
        self.formulas.range(..=step).next_back().map_or(&[], |(_, formulas)| formulas)
    }

    /// Each formula, with its expression and all the inputs of its step.
    fn checked(&self) -> impl Iterator<Item = (&Formula, &str, &[Channel])> {
        self.formulas.iter().flat_map(|(step, formulas)| {
            formulas
                .iter()
                .zip(&self.expressions)
                .map(|(formula, (_, text))| (formula, text.as_str(), &self.steps[*step].channels[..]))
        })
    }

    /// Any input that is read, on whose grid the output lies.
    fn like(&self) -> &Channel {
        self.checked()
            .find_map(|(formula, _, all)| formula.used(all).first().copied())
            .unwrap_or(&self.steps[0].channels[0])
    }
}

impl Tool for RasterCalc {
    const DOMAINS: &[&str] = &["quantity"];
    const INDEX_LINE: Option<&str> =
        Some("(inputs: {name: {uri, band}}, expression or index, bands): band math; NDVI from red, nir…");
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Calculated;

    fn plan(&self) -> Result<Plan> {
        let (job, mut faults, mut read) = (self.prepare()?, Vec::<Fault>::new(), Vec::<Dataset>::new());
        let is_whole = self.dtype.is_some_and(|dtype| spelled(dtype).contains("int"));
        for (number, (formula, _, all)) in job.checked().enumerate() {
            let used = formula.used(all);
            let rounding =
                is_whole.then(|| meaning::rounding_fault(&formula.checked.program, &used)).transpose()?.flatten();
            let is_new = |fault: &Fault| faults.iter().all(|known| known.code != fault.code);
            faults.extend(Vec::from_iter(formula.checked.faults.iter().cloned().chain(rounding).filter(is_new)));
            read.extend(used.into_iter().map(Dataset::from).filter(|_| number < job.expressions.len()));
        }
        Ok(Plan::new().unless("expression", faults, read))
    }

    fn run(&self) -> Result<Calculated> {
        let job = self.prepare()?;
        job.checked().try_for_each(|(formula, expression, all)| formula.require_sound_inputs(expression, all))?;
        self.index.into_iter().for_each(|index| call::cite(index.reference()));
        let conversions =
            BTreeSet::from_iter(job.checked().flat_map(|(formula, ..)| formula.checked.conversions.clone()));
        let conversions = Vec::from_iter(conversions.into_iter().take(MOST_CONVERSIONS));
        conversions.iter().for_each(|conversion| warning!("units_converted", "{conversion}."));

        let (produced, undefined_count) = paint(&job, &self.canvas(&job)?)?;
        if undefined_count > 0 && !job.checked().all(|(formula, ..)| formula.compiled.names_nodata) {
            warning!(
                "undefined_cells",
                "{undefined_count} cell(s) have no result, as on division by zero, and are nodata."
            );
        }
        self.index.iter().for_each(|index| index.warn_of_range(&produced));
        let names = Vec::from_iter(self.inputs.keys());
        let applied = |number: &usize| {
            let Channel { index, scaling, .. } = &job.steps[0].channels[*number];
            (names[*number].clone(), Applied { band: *index, scale: scaling.scale, offset: scaling.offset })
        };
        Ok(Calculated {
            produced,
            band_count: job.steps.len() * job.expressions.len(),
            expression: clip(&Vec::from_iter(job.expressions.iter().map(|(_, text)| text.as_str())).join("; "), 10_000),
            inputs: job.formulas_at(0).iter().flat_map(|formula| &formula.compiled.used).map(applied).collect(),
            undefined_count,
            conversions,
        })
    }
}

/// Some steps at a time. Gives how many cells have no result.
fn paint(job: &Job, canvas: &Canvas) -> Result<(Produced, u64)> {
    let (size, count) = (job.like().grid.size, job.expressions.len());
    let read = Vec::from_iter(BTreeSet::from_iter(
        job.formulas_at(0).iter().flat_map(|formula| formula.compiled.used.iter().copied()),
    ));
    let at_once = steps_at_once(size, read.len().max(count));
    if at_once < job.steps.len() || job.steps.len() * count > 4 {
        canvas.keep_bands_apart()?;
    }
    let (mut painting, mut undefined_count) = (canvas.begin()?, 0);
    for steps in (0..job.steps.len()).step_by(at_once).map(|first| first..job.steps.len().min(first + at_once)) {
        call::begin_step("Computing", 0.98 * steps.end as f64 / job.steps.len() as f64);
        // Input by input, so that the steps of a cube are read together.
        let inputs = read.iter().flat_map(|input| job.steps[steps.clone()].iter().map(|step| &step.channels[*input]));
        let bound = |step: usize, formula: &Formula| {
            let place = |input: &usize| read.partition_point(|own| own < input) * steps.len() + step - steps.start;
            (formula.checked.program.clone(), formula.compiled.used.iter().map(place).collect())
        };
        let programs = Programs(
            steps.clone().flat_map(|step| job.formulas_at(step).iter().map(move |own| bound(step, own))).collect(),
        );
        let (bands, blocks) = (steps.start * count..steps.end * count, inputs.fold(Blocks::new(size), Blocks::input));
        painting.paint(bands, &blocks, &programs, |undefined| undefined_count += undefined)?;
    }
    Ok((painting.finish()?, undefined_count))
}

impl RasterCalc {
    fn prepare(&self) -> Result<Job> {
        if !(1..=MAX_INPUTS).contains(&self.inputs.len()) {
            bail_argument!("inputs takes from 1 to {MAX_INPUTS} rasters. For a stack use raster_composite.");
        }
        let steps = match &self.bands {
            Some(bands) => steps::of(self.inputs.iter(), bands, self.scaled)?,
            None => vec![Step { channels: self.open()?, date: None, name: None }],
        };
        let (names, expressions) = (Vec::from_iter(self.inputs.keys()), self.expressions()?);
        // The steps of a long series are stored alike, so some stand for all.
        let stride = if steps[0].date.is_some() { steps.len().div_ceil(CHECKED_STEPS) } else { 1 };
        let check = |(number, step): (usize, &Step)| {
            let formulas = expressions.iter().map(|(_, text)| Formula::new(text, self.index, &names, &step.channels));
            Ok((number, formulas.collect::<Result<_>>()?))
        };
        let storage = |step: &Step| {
            step.channels.iter().map(|own| Ok((own.unit()?, own.is_single()?))).collect::<Result<Vec<_>>>()
        };
        let stored = steps.iter().map(storage).collect::<Result<Vec<_>>>()?;
        let is_checked = |(number, _): &(usize, &Step)| number % stride == 0 || stored[*number] != stored[number - 1];
        let formulas = steps.iter().enumerate().filter(is_checked).map(check).collect::<Result<_>>()?;
        let job = Job { steps, expressions, formulas };
        let firsts =
            job.formulas_at(0).iter().filter_map(|formula| formula.used(&job.steps[0].channels).first().copied());
        firsts.into_iter().try_for_each(|first| first.require_grid_of(job.like()))?;
        Ok(job)
    }

    fn expressions(&self) -> Result<Vec<(Option<String>, String)>> {
        match (&self.expression, self.index, &self.expressions) {
            (Some(expression), None, None) => Ok(vec![(None, expression.clone())]),
            (None, Some(index), None) => {
                Ok(index.formulas(self.inputs.keys())?.into_iter().map(|(name, text)| (Some(name), text)).collect())
            }
            (None, None, Some(Ordered(named))) if named.len() <= MAX_INPUTS => {
                Ok(named.iter().map(|(name, text)| (Some(name.clone()), text.clone())).collect())
            }
            _ => Err(err_argument!("Pass either expression or index, or up to {MAX_INPUTS} expressions.")),
        }
    }

    /// Bands of one file share it, so that it is decoded once.
    fn open(&self) -> Result<Vec<Channel>> {
        let mut channels: Vec<Channel> = Vec::new();
        for input in self.inputs.values() {
            let dataset = input.dataset();
            let open = channels.iter().find(|other| other.dataset.is_same(&dataset));
            channels.push(
                open.map_or_else(|| dataset.channel(input.band), |other| other.sibling(input.band))?
                    .scaled_if(self.scaled),
            );
        }
        Ok(channels)
    }

    fn canvas(&self, job: &Job) -> Result<Canvas> {
        let used = job.checked().flat_map(|(formula, _, all)| formula.used(all));
        let is_wide = used.map(Channel::is_wide).collect::<Result<Vec<_>>>()?.contains(&true);
        let fitting = match (job.checked().all(|(formula, ..)| formula.compiled.is_test), is_wide) {
            (true, _) => Dtype::Uint8,
            (false, true) => Dtype::Float64,
            (false, false) => Dtype::Float32,
        };
        let heights = |formula: &Formula| {
            heights::of_result(&formula.checked.program, &formula.used(&job.steps[0].channels), job.like())
        };
        let (mut crss, units): (Vec<_>, Vec<_>) = job.formulas_at(0).iter().map(heights).collect::<Result<_>>()?;
        // Only bands that are all heights have a vertical CRS.
        crss.sort_by_key(|crs| crs.as_ref().is_some_and(|crs| crs.height_reference().is_some()));
        let count = job.steps.len() * job.expressions.len();
        let canvas = self.target.canvas_on(
            job.like().grid,
            crss[0].as_ref(),
            count as u32,
            &spelled(self.dtype.unwrap_or(fitting)),
        )?;
        let mut quantities = Vec::new();
        for (place, step) in job.steps.iter().enumerate() {
            for ((formula, (name, _)), unit) in job.formulas_at(place).iter().zip(&job.expressions).zip(&units) {
                let mut quantity = formula.checked.quantity.clone();
                if let Some(kind) = self.data_kind {
                    quantity = quantity.within(kind);
                    (quantity.evidence, quantity.because) =
                        (Evidence::Stated, "the call that wrote it says so".to_owned());
                }
                quantity.unit = unit.map(str::to_owned).or(quantity.unit);
                let label = match step.date {
                    Some(date) => format!("{} {date}", name.as_deref().unwrap_or("value")),
                    None => Vec::from_iter(name.iter().chain(&step.name).map(String::as_str)).join(" "),
                };
                // An index's name already says that it has no unit.
                let unit = quantity.unit.as_deref().filter(|_| self.index.is_none());
                canvas.layout.set_label(quantities.len() as u32 + 1, &label, unit.unwrap_or_default());
                quantities.push(quantity);
            }
        }
        let of_input = |input: usize| Source::of(job.steps.iter().map(|step| (&step.channels[input], step.date)));
        Source::keep(
            Source::merged(job.formulas_at(0).iter().flat_map(|own| own.compiled.used.clone()).flat_map(of_input)),
            &canvas.layout,
        )?;
        if job.steps[0].date.is_some() {
            canvas.layout.mark_as_dated(job.steps[0].channels.iter().find_map(|channel| Period::of(&channel.raster)));
        }
        let canvas = canvas.holding(quantities.into_iter().take(MOST_DESCRIBED_BANDS));
        Ok(if self.nodata.is_some() { canvas.with_nodata(self.nodata.map(|nodata| nodata.0)) } else { canvas })
    }
}
