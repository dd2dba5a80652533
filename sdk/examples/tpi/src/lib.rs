//! A neighbourhood tool, with a domain of its own for the choice that it puts to the agent.
//!
//! The topographic position index is a cell's height above the mean of its neighbours, after Weiss (2001).

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::report::rounded;

plugin! { name: "tpi", tools: [Tpi], domains: [AnalysisScale] }

/// Write the topographic position index over a square neighbourhood of any size.
#[input]
struct Tpi {
    /// The elevation raster.
    uri: InputRaster,
    /// Half the neighbourhood's width, in cells.
    #[arg(range = 1..=50)]
    radius: u32,
    /// Receives the index in the DEM's vertical unit: positive on ridges, negative in valleys.
    output: OutputRaster,
}

impl Tool for Tpi {
    const DOMAINS: &[&str] = &[AnalysisScale::NAME];
    type Output = Produced;

    fn plan(&self) -> Result<Plan> {
        Ok(Plan::new().decide(AnalysisScale::NAME, AnalysisScale { radius: self.radius }, &self.uri))
    }

    fn run(&self) -> Result<Produced> {
        self.uri.channel()?.blocks().halo(self.radius).map_to(&self.output, height_above_neighbours)
    }
}

fn height_above_neighbours(cell: Cell) -> Option<f64> {
    Some(cell.value()? - cell.neighbours().mean()?)
}

/// A neighbourhood's size decides which landforms a result can show. How large are those that you are after?
#[choice]
struct AnalysisScale {
    /// Half the neighbourhood's width, in cells.
    radius: u32,
}

impl Domain for AnalysisScale {
    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, side) = (Findings::new(), 2 * self.radius + 1);
        for dem in case.channels()? {
            let metres = dem.ground_cell_size()? * f64::from(side);
            findings.note("window", format!("The window is {} m wide.", rounded(metres))).with("metres", metres);
            let narrowest = dem.grid.size.width.min(dem.grid.size.height);
            if side > narrowest {
                let message = format!(
                    "It spans {side} cells and {} only {narrowest}, so every cell lacks neighbours.",
                    dem.name()
                );
                findings.hazard("window_exceeds_data", message);
            }
        }
        Ok(findings)
    }
}
