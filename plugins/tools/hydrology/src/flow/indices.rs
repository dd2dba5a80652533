//! Wetness, and height above drainage.

use geowarrant_kit::prelude::*;

use crate::height::Height;
use crate::routing::Network;
use crate::site::Site;

/// Rise over run. Level ground would otherwise be infinitely wet.
const LEAST_SLOPE: f64 = 0.001;
/// Some cells along any edge drain off the grid before they meet a stream.
const NOTABLE_SHARE_WITHOUT_STREAM: f64 = 0.1;

/// Burned and breached channels steer the flow, but their walls and depths are not the ground's.
pub fn refill_channels<H: Height>(site: &Site, heights: &mut [H]) -> Result<()> {
    site.read(&site.channel, |first, ground| {
        for (height, ground) in heights[first..].iter_mut().zip(ground.iter().copied().map(H::of)) {
            *height = if ground > *height { ground } else { *height };
        }
        Ok(())
    })
}

/// ln(a / tan β), with a the upstream area in m² over the cell's side, and β the steepest descent.
///
/// Beven and Kirkby (1979), "A physically based, variable contributing area model of basin hydrology", Hydrological
/// Sciences Bulletin 24.
pub fn wetness<H: Height>(site: &Site, heights: &[H], metres: f64, cell: usize, area: f64) -> f64 {
    let (steps, own) = (site.steps(cell), heights[cell].into());
    let slope = |way: usize| (own - heights[site.lattice.next(cell, way)].into()) * metres / steps.length(way);
    if own.is_nan() { f64::NAN } else { (area / steps.side() / (0..8).map(slope).fold(LEAST_SLOPE, f64::max)).ln() }
}

/// Each cell's height above the first stream cell on its path, and never below 0. NaN where the path meets none.
///
/// Rennó et al. (2008), "HAND, a new terrain descriptor using SRTM-DEM", Remote Sensing of Environment 112.
pub fn heights_above_drainage<H: Height>(network: &Network, heights: &[H], orders: &[u8]) -> Vec<f32> {
    geowarrant_kit::call::cite(
        "Rennó, C. D. et al. (2008). HAND, a new terrain descriptor using SRTM-DEM. Remote Sensing of \
         Environment 112.",
    );
    let (mut above, mut slope, mut reached) = (vec![f32::NAN; heights.len()], Vec::new(), 0u64);
    for stream in network.cells().filter(|cell| orders[*cell] > 0) {
        slope.push(stream);
        while let Some(cell) = slope.pop() {
            let rise = (heights[cell].into() - heights[stream].into()) as f32;
            (above[cell], reached) = (if rise < 0.0 { 0.0 } else { rise }, reached + 1);
            slope.extend(network.donors(cell).filter(|donor| orders[*donor] == 0));
        }
    }
    let missed = 1.0 - reached as f64 / network.cells().count() as f64;
    if missed > NOTABLE_SHARE_WITHOUT_STREAM {
        let remedy = "A lower stream threshold or a wider DEM covers more.";
        warning!(
            "no_stream_reached",
            "{} of the cells drain away without meeting a stream, so their hand is nodata. {remedy}",
            percent(missed)
        );
    }
    above
}
