//! `ee_compute`, which also stands behind `getInfo`.

use geowarrant_kit::prelude::*;

use crate::computation::{Computation, Expression};
use crate::domain;

/// Compute an Earth Engine expression's value, as getInfo() does in run_code. Numbers are as stored, without the catalog's scale.
#[input]
pub struct EeCompute {
    /// An ee object in run_code, a serialised expression, or an asset's id.
    expression: Expression,
}

#[output]
pub struct Computed {
    /// What Earth Engine gave.
    value: Value,
}

impl Tool for EeCompute {
    const INDEX_LINE: Option<&str> = Some("(expression): an Earth Engine value");
    const DOMAINS: &[&str] = &[domain::NAME];
    type Output = Computed;

    fn plan(&self) -> Result<Plan> {
        let mut computation = Computation::new()?;
        let object = computation.read(&self.expression)?;
        let shape = computation.shape_of(&object)?;
        // Of an image, only the description is computed.
        Ok(computation.flow.plan(&if shape.form.is_imagery() { shape.faults } else { shape.all_faults() }))
    }

    fn run(&self) -> Result<Computed> {
        let mut computation = Computation::new()?;
        let object = computation.read(&self.expression)?;
        let value = computation.value_of(object.into())?;
        let spelled = value.to_string();
        if spelled.len() > crate::room() {
            let remedy = "Ask for less, use getInfo() in run_code, or bring it home with ee_load";
            bail!(
                "limit_exceeded",
                "The value takes {} bytes, and a result holds {}. {remedy}.",
                spelled.len(),
                crate::room()
            );
        } else if spelled.contains("\"$input\":") || spelled.contains("\"$output\":") {
            bail_argument!("The value has a key $input or $output, which a result cannot hold. Rename it.");
        }
        Ok(Computed { value })
    }
}
