//! The `hydrology` domain: are these heights, and can water find its way across them?

mod hollows;
mod identity;

use geowarrant_kit::prelude::*;

use hollows::Hollows;

plugin! { name: "hydrology", domains: [Hydrology] }

/// Up to this size every cell is looked at.
const WHOLLY_SAMPLED_CELLS: u64 = 2_000_000;

/// Reason about how a DEM's depressions are treated, before routing water over it.
#[choice]
struct Hydrology {
    /// fill, breach or none.
    conditioning_method: String,
    /// d8, dinf or mfd.
    routing: Option<String>,
    /// true if mapped streams are burned in first.
    burn: Option<String>,
    /// What the analysis is for.
    intent: Option<String>,
    /// The area studied.
    watershed_extent: Option<String>,
    /// The DEM's cell size.
    data_resolution: Option<String>,
}

impl Domain for Hydrology {
    const PROMPT_NAME: &str = "justify_hydrology_conditioning";
    const PROMPT: &str = "You are about to route water over a DEM. Conditioning: {conditioning_method}. Routing: {routing}. Streams burned in: {burn}. \
Purpose: {intent}. Area: {watershed_extent}. Cell size: {data_resolution}.

- Are the depressions errors or landforms? Noise, tree canopy in gorges, and roads over culverts are errors. Karst, kettles and desert basins are real, and may hold their water.
- fill raises a depression to its spill level, which erases the valley behind a dam. breach cuts through the dam instead, and suits lidar. none is for a DEM that is conditioned already, or whose sinks are real.
- On a plain, heights alone may not show where rivers run. Burning in mapped streams does, if the map is as detailed as the DEM.
- d8 gives crisp streams and watersheds. dinf and mfd spread water over slopes, which suits wetness.

For choice.method, name the conditioning.";

    fn canonicalise(&self) -> Result<Choice> {
        let (names, routing) = (self.names()?, self.routing()?);
        let burns = self.burn.as_deref().is_some_and(|flag| ["true", "yes", "1"].contains(&flag.to_lowercase().trim()));
        Ok(Choice::new(json!({"conditioning": names[0], "routing": routing, "burn": burns}), names[0])
            .also_called(names.iter().copied()))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let mut findings = Findings::new();
        let facts::Hydrology { band, scaled } = case.facts()?;
        let Some(dataset) = case.rasters().next() else { return Ok(findings) };
        let dem = dataset.channel(band)?.scaled_if(scaled);
        let is_unconditioned = self.names()?[0] == "none";
        let mut sample = match is_unconditioned || dem.grid.size.cells() <= WHOLLY_SAMPLED_CELLS {
            true => Sample::thorough(&dem.band()?, dem.grid.size)?,
            false => dem.sample()?,
        };
        if let Some(fill) = Fill::find(&sample) {
            let message = format!("{}: {} As it is, it would be a chasm or a wall.", dem.name(), fill.describe());
            findings.hazard("undeclared_nodata", message).with_all(&fill);
            sample.hide(fill.value);
        }
        identity::judge(&dem, &sample, &mut findings)?;

        let Hollows { cells, pits, flat_cells } = Hollows::of(&sample);
        let scope = if sample.complete { format!("Its {cells} cells") } else { format!("A sample of {cells} cells") };
        let (low, high) = sample.range().map_or((0.0, 0.0), |range| identity::scaled(&dem, range));
        let facts = format!(
            "{scope}, from {} to {}, hold {pits} pit(s), and {flat_cells} other cell(s) ({}) with no lower neighbour, which lie on flats.",
            rounded(low),
            rounded(high),
            percent(flat_cells as f64 / cells.max(1) as f64)
        );
        let evidence =
            json!({"sampled_cells": cells, "complete": sample.complete, "pits": pits, "flat_cells": flat_cells});
        findings.note("pits_and_flats", facts).with_all(&evidence);
        if is_unconditioned && pits > 0 {
            let message = format!(
                "{} has {}{pits} pit(s). Without conditioning each swallows its stream, so accumulations and watersheds below it come out too small.",
                dem.name(),
                if sample.complete { "" } else { "at least " }
            );
            findings.hazard("unconditioned_pits", message).with_all(evidence);
            findings.better("breach", "cuts each pit the cheapest way out, and fills only what is left");
            findings.better("fill", "raises each pit to the level at which it spills");
        }
        Ok(findings)
    }
}

impl Hydrology {
    /// The canonical name, then the others.
    fn names(&self) -> Result<&'static [&'static str]> {
        const METHODS: [&[&str]; 3] = [
            &["breach", "breaching", "breached", "carve", "carving", "hybrid"],
            &["fill", "filling", "filled", "priority-flood"],
            &["none", "no conditioning", "unconditioned"],
        ];
        let given = self.conditioning_method.to_lowercase().replace('_', " ");
        METHODS.into_iter().find(|names| names.iter().any(|name| given.contains(name))).ok_or_else(|| {
            err_argument!("{:?} is no conditioning. Use fill, breach or none.", report::clip(&given, 60))
        })
    }

    fn routing(&self) -> Result<String> {
        let given = self
            .routing
            .as_deref()
            .unwrap_or_default()
            .to_lowercase()
            .replace(['-', '_', ' '], "")
            .replace("infinity", "inf");
        match given.as_str() {
            "" => Ok("d8".to_owned()),
            "d8" | "dinf" | "mfd" => Ok(given),
            _ => Err(err_argument!("{:?} is no routing. Use d8, dinf or mfd.", report::clip(&given, 60))),
        }
    }
}
