//! `hydro_flow` and `hydro_watershed`. Water can travel any distance, so the whole grid is held in memory.

mod conditioning;
mod drainage;
mod flow;
mod height;
mod lattice;
mod outlets;
#[cfg(test)]
mod properties;
mod routing;
mod site;
mod spacing;
mod voids;
mod watershed;

use geowarrant_kit::prelude::*;

plugin! { name: "hydro", tools: [flow::HydroFlow, watershed::HydroWatershed] }
