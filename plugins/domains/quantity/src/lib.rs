//! The `quantity` domain: does this operation mean anything for what these numbers are?

use geowarrant_kit::prelude::*;

plugin! { name: "quantity", domains: [Meaning] }

const MOST_HAZARDS: usize = 6;

/// Reason about what the numbers mean, before computing with them.
#[choice]
struct Meaning {
    /// What is done with them, such as expression, sql or slope.
    operation: String,
}

impl Domain for Meaning {
    const NAME: &str = "quantity";
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT: &str = "You are about to compute with numbers whose meaning may not allow it: {operation}.

- What are they: measures, amounts, densities, ratios, classes, angles or logarithms? If the server has guessed wrongly, state it with raster_info or vector_info.
- Are they in the same unit, and on the scale that your constants assume?
- What have earlier steps done to them? An amount that was repeated no longer adds up, and a refined surface has no new detail.";

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts::Quantity { faults }) = (Findings::new(), case.facts()?);
        faults.into_iter().take(MOST_HAZARDS).for_each(|fault| _ = findings.fault(fault));
        Ok(findings)
    }
}
