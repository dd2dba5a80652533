//! `zonal_stats` and `raster_sample`: the cells under shapes, reduced to a few figures.

mod cover;
mod figures;
mod placer;
mod reduction;
mod remainder;
mod sample;
mod taken;
mod totals;
mod uneven;
mod zonal;
mod zone;

use geowarrant_kit::prelude::*;

plugin! { name: "zonal", tools: [zonal::ZonalStats, sample::RasterSample] }

const DEFAULT_ROWS: u32 = 200;
const ROW_BYTES: usize = 16_000;

/// Which cells a polygon takes.
#[value]
#[derive(Clone, Copy, Default, PartialEq)]
enum Rule {
    #[default]
    Coverage,
    Center,
    AllTouched,
}
