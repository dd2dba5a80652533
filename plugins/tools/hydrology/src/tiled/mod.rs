//! Filling, D8 and accumulation tile by tile, on every core, with the cells that the whole grid would give.
//!
//! Each method works on a tile alone, settles what passes between tiles on a graph of their rims, and then puts each tile
//! right. Between passes the cells lie in scratch rasters, so memory grows only with the rims.

mod accumulation;
mod directions;
mod filling;
mod tiling;
mod voids;

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;

use crate::conditioning::{Changes, Method, flood};
use crate::drainage::{Ends, Inputs, Source};
use crate::height::Height;
use crate::outputs::Writer;
use crate::routing::{Network, flats, steepest};
use tiling::Tiling;

const FILLING: &str = "Barnes, R. (2016). Parallel Priority-Flood depression filling for trillion cell digital elevation \
    models on desktops or clusters. Computers & Geosciences 96.";
const ACCUMULATION: &str = "Barnes, R. (2017). Parallel non-divergent flow accumulation for trillion cell digital elevation \
    models on desktops or clusters. Environmental Modelling & Software 92.";

pub fn route<H: Height>(source: &Source, inputs: &Inputs, writer: &mut Writer) -> Result<(Changes, Ends)> {
    let (site, fills) = (&inputs.site, source.conditioning.check(&inputs.site)? == Method::Fill);
    site.warn_without_ground();
    site.hide_off_the_earth(drop);
    let references = [flood::REFERENCE, FILLING, steepest::REFERENCE, flats::REFERENCE, ACCUMULATION];
    references[if fills { 0 } else { 2 }..].iter().for_each(|reference| call::cite(reference));
    let tiling = Tiling::of(site);
    let (heights, changes) = filling::condition::<H>(source, inputs, tiling, fills)?;
    let sign = if site.channel.holds_depths()? { -1.0 } else { 1.0 };
    let routed = directions::route(site, tiling, heights)?;
    let blocks = tiling.blocks();
    writer.painted("conditioned", |painting| painting.paint(0..1, &blocks, &Heights(heights, sign), drop))?;
    heights.discard();
    let (ways, ends) = accumulation::accumulate(inputs, tiling, routed, writer)?;
    writer.painted("direction", |painting| painting.paint(0..1, &blocks, &Codes(ways), drop))?;
    Ok((changes, ends))
}

/// With their sign.
#[message]
struct Heights<H>(Scratch<H>, f64);

impl<H: Height> Kernel for Heights<H> {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        block.outputs[0].extend(self.0.read(block.window)?.into_iter().map(|height| self.1 * height.into()));
        Ok(())
    }
}

#[message]
struct Codes(Scratch<u8>);

impl Kernel for Codes {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        block.outputs[0].extend(self.0.read(block.window)?.into_iter().map(Network::code_of));
        Ok(())
    }
}
