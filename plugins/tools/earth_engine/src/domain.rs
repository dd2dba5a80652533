//! The `earth_engine` domain: does the expression treat its bands as what the catalog says they are?

use geowarrant_kit::prelude::*;
use serde::{Deserialize, Serialize};

pub const NAME: &str = <EarthEngine as Domain>::NAME;

/// Reason about a step of an Earth Engine expression that will probably give a wrong result.
#[choice]
pub struct EarthEngine {
    /// The step, such as mean, bilinear or reduceRegion.
    pub method: String,
}

#[derive(Deserialize, Serialize)]
pub struct Facts {
    /// Each with what it is about, which is as far as accepting it extends.
    pub faults: Vec<(Fault, String)>,
}

impl Domain for EarthEngine {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT: &str = "You are about to use {method} in Earth Engine.

- Is a band a class code or a set of flags? Then a mean, a median or an interpolation of it is no class. Use the mode, or select other bands first.
- Earth Engine computes at the scale that is asked for. Without one it may use cells of one degree, and bestEffort coarsens it without a word.
- Stored numbers are not real values. A ratio, a threshold or a mix of datasets is wrong until the catalog's scale and offset are applied.
- Counts for each cell, such as people, add up only on their own grid.";

    fn assess(&self, case: &Case) -> Result<Findings> {
        let mut findings = Findings::new();
        for (fault, about) in case.facts::<Facts>()?.faults {
            findings.fault(fault).scoped(about);
        }
        Ok(findings)
    }
}
