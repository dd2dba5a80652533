//! One expression, compiled and checked against the bands that it reads.

use geowarrant_kit::prelude::*;

use crate::index::Index;
use crate::meaning::{self, Checked};
use crate::parser::{self, Compiled, Variable};

pub struct Formula {
    pub compiled: Compiled,
    pub checked: Checked,
}

impl Formula {
    /// `names` and `all` are those of every input, used or not.
    pub fn new(expression: &str, index: Option<Index>, names: &[&String], all: &[Channel]) -> Result<Self> {
        let variable = |(name, channel): (&&String, &Channel)| {
            Ok(Variable { name: (*name).clone(), is_single: channel.is_single()? })
        };
        let compiled = parser::compile(expression, &names.iter().zip(all).map(variable).collect::<Result<Vec<_>>>()?)?;
        let named = Vec::from_iter(compiled.used.iter().map(|number| (names[*number].as_str(), &all[*number])));
        let used = Vec::from_iter(named.iter().map(|(_, channel)| *channel));
        used.iter().try_for_each(|channel| channel.require_grid_of(used[0]))?;
        index.map(|index| index.check(&used)).transpose()?;
        require_like_scaling(&used, index.is_some())?;
        Ok(Self { checked: meaning::check(&compiled.program, &named)?, compiled })
    }

    pub fn used<'a>(&self, all: &'a [Channel]) -> Vec<&'a Channel> {
        self.compiled.used.iter().map(|number| &all[*number]).collect()
    }

    pub fn require_sound_inputs(&self, expression: &str, all: &[Channel]) -> Result<()> {
        let (used, compiled) = (self.used(all), &self.compiled);
        for (number, channel) in used.iter().enumerate() {
            used.iter().try_for_each(|other| channel.require_heights_of(other))?;
            // An expression that names the fill value deals with it, as does one that turns it into nodata.
            channel.require_no_fill(|fill| {
                expression.contains(&fill.abs().to_string())
                    || expression.contains(&format!("{:e}", fill.abs()))
                    || compiled.names_nodata && meaning::disarms(&compiled.program, used.len(), number, fill)
            })?;
        }
        Ok(())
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
