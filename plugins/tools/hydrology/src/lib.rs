//! `hydro_flow` and `hydro_watershed`. Water can travel any distance. Filling, D8 and accumulation go tile by tile all the
//! same, and everything else holds the whole grid in memory.

mod conditioning;
mod drainage;
mod flow;
mod height;
mod lattice;
mod outlets;
mod outputs;
#[cfg(test)]
mod properties;
mod routing;
mod site;
mod spacing;
mod tiled;
mod voids;
mod watershed;

use geowarrant_kit::prelude::*;

plugin! { name: "hydro", tools: [flow::HydroFlow, watershed::HydroWatershed] }
