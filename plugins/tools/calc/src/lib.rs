//! `raster_calc`.

mod heights;
mod index;
mod meaning;
mod operation;
mod parser;
mod program;
mod tokens;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::Evidence;

use index::Index;
use meaning::Checked;
use parser::{Compiled, Variable};

plugin! { name: "calc", tools: [RasterCalc] }

const MAX_INPUTS: usize = 64;

/// Compute a raster from others on the same grid, by an expression or a spectral index. It works in floating point after scale and offset.
/// Differing units are converted, and arithmetic that means nothing for the inputs is stopped.
/// A cell is nodata where an input is, or on division by zero.
#[input]
struct RasterCalc {
    /// The bands to read, by the names that the expression uses, as {"red": {"uri": "a.tif", "band": 3}}.
    inputs: BTreeMap<String, InputBand>,
    /// The formula, with + - * / % ^, comparisons, and, or, not, where(test, a, b), min, max, clamp, abs, sqrt, log, exp, sin, round, bit(x, n), isnodata, coalesce, nodata.
    expression: Option<String>,
    /// A spectral index in place of expression, over inputs named blue, green, red, nir, swir1 and swir2.
    index: Option<Index>,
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
    /// As given, or the index's formula.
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
    /// One for each input, used or not.
    all: Vec<Channel>,
    expression: String,
    compiled: Compiled,
    checked: Checked,
}

impl Tool for RasterCalc {
    const DOMAINS: &[&str] = &["quantity"];
    const INDEX_LINE: Option<&str> =
        Some("(inputs: {name: {uri, band}}, expression or index, output): band math; NDVI and the like from red, nir…");
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Calculated;

    fn plan(&self) -> Result<Plan> {
        let Job { all, compiled, checked, .. } = self.prepare()?;

        let used = Vec::from_iter(compiled.used.iter().map(|number| &all[*number]));
        let is_whole = self.dtype.is_some_and(|dtype| spelled(dtype).contains("int"));
        let rounding = is_whole.then(|| meaning::rounding_fault(&checked.program, &used)).transpose()?.flatten();
        Ok(Plan::new().unless(
            "expression",
            checked.faults.into_iter().chain(rounding),
            used.into_iter().map(Dataset::from),
        ))
    }

    fn run(&self) -> Result<Calculated> {
        let Job { all, expression, compiled, checked } = self.prepare()?;
        let used: Vec<&Channel> = compiled.used.iter().map(|number| &all[*number]).collect();
        let like = used.first().copied().unwrap_or(&all[0]);
        for (number, channel) in used.iter().enumerate() {
            used.iter().try_for_each(|other| channel.require_heights_of(other))?;
            // An expression that names the fill value deals with it, as does one that turns it into nodata.
            channel.require_no_fill(|fill| {
                expression.contains(&fill.abs().to_string())
                    || expression.contains(&format!("{:e}", fill.abs()))
                    || compiled.names_nodata && meaning::disarms(&compiled.program, used.len(), number, fill)
            })?;
        }
        self.index.into_iter().for_each(|index| call::cite(index.reference()));
        checked.conversions.iter().for_each(|conversion| warning!("units_converted", "{conversion}."));

        let is_wide = used.iter().map(|channel| channel.is_wide()).collect::<Result<Vec<_>>>()?.contains(&true);
        let fitting = match (compiled.is_test, is_wide) {
            (true, _) => Dtype::Uint8,
            (false, true) => Dtype::Float64,
            (false, false) => Dtype::Float32,
        };
        let (crs, unit) = heights::of_result(&checked.program, &used, like)?;
        let canvas = self.target.canvas_on(like.grid, crs.as_ref(), 1, &spelled(self.dtype.unwrap_or(fitting)))?;
        let mut quantity = checked.quantity;
        if let Some(kind) = self.data_kind {
            quantity = quantity.within(kind);
            (quantity.evidence, quantity.because) = (Evidence::Stated, "the call that wrote it says so".to_owned());
        }
        quantity.unit = unit.map(str::to_owned).or(quantity.unit);
        quantity.unit.iter().for_each(|unit| canvas.layout.set_label(1, "", unit));
        let canvas = canvas.holding([quantity]);
        let canvas =
            if self.nodata.is_some() { canvas.with_nodata(self.nodata.map(|nodata| nodata.0)) } else { canvas };
        self.index.iter().for_each(|index| canvas.layout.set_label(1, &spelled(index), ""));
        call::begin_step("Computing", 0.98);
        let (blocks, mut undefined_count) = (used.iter().copied().fold(Blocks::new(like.grid.size), Blocks::input), 0);
        let produced = blocks.paint(&checked.program, &canvas, |undefined| undefined_count += undefined)?;

        if undefined_count > 0 && !compiled.names_nodata {
            warning!(
                "undefined_cells",
                "{undefined_count} cell(s) have no result, as on division by zero, and are nodata."
            );
        }
        self.index.iter().for_each(|index| index.warn_of_range(&produced));
        let names = Vec::from_iter(self.inputs.keys());
        let applied = |number: &usize| {
            let Channel { index, scaling, .. } = &all[*number];
            (names[*number].clone(), Applied { band: *index, scale: scaling.scale, offset: scaling.offset })
        };
        Ok(Calculated {
            produced,
            expression,
            inputs: compiled.used.iter().map(applied).collect(),
            undefined_count,
            conversions: checked.conversions,
        })
    }
}

impl RasterCalc {
    fn prepare(&self) -> Result<Job> {
        let (all, expression) = (self.open()?, self.expression()?);
        let variable =
            |(name, channel): (&String, &Channel)| Ok(Variable { name: name.clone(), is_single: channel.is_single()? });
        let variables = self.inputs.keys().zip(&all).map(variable).collect::<Result<Vec<_>>>()?;
        let compiled = parser::compile(&expression, &variables)?;
        let named =
            Vec::from_iter(compiled.used.iter().map(|number| (variables[*number].name.as_str(), &all[*number])));
        let used = Vec::from_iter(named.iter().map(|(_, channel)| *channel));
        used.iter().try_for_each(|channel| channel.require_grid_of(used[0]))?;
        self.index.map(|index| index.check(&used)).transpose()?;
        require_like_scaling(&used, self.index.is_some())?;
        let checked = meaning::check(&compiled.program, &named)?;
        Ok(Job { all, expression, compiled, checked })
    }

    fn expression(&self) -> Result<String> {
        match (&self.expression, self.index) {
            (Some(expression), None) => Ok(expression.clone()),
            (None, Some(index)) => index.formula(self.inputs.keys()),
            _ => Err(Error::invalid_argument("Pass either expression or index.")),
        }
    }

    /// Bands of one file share it, so that it is decoded once.
    fn open(&self) -> Result<Vec<Channel>> {
        if !(1..=MAX_INPUTS).contains(&self.inputs.len()) {
            bail_argument!("inputs takes from 1 to {MAX_INPUTS} rasters. For a stack use raster_composite.");
        }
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
}

/// Bands of one type, of which only some declare a scale, are likely to be in different units.
fn require_like_scaling(used: &[&Channel], are_alike: bool) -> Result<()> {
    let is_scaled = |channel: &&&Channel| channel.scaling != Scaling::NONE;
    if let (Some(scaled), Some(plain), true) =
        (used.iter().find(is_scaled), used.iter().find(|channel| !is_scaled(channel)), are_alike)
        && !plain.band()?.is_float()
    {
        bail!(
            "mixed_scaling",
            "{} declares a scale or offset, and {} does not, so their values do not compare. Pass scaled: false, or scale them in an expression.",
            scaled.name(),
            plain.name()
        );
    }
    Ok(())
}
