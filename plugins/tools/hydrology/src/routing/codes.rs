//! Directions as files hold them: E=1, SE=2, S=4, SW=8, W=16, NW=32, N=64, NE=128, and 0 for a sink.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;

use super::{Network, SINK, VOID};
use crate::site::Site;

/// What other programs write for a cell without a direction: pysheds -1 and -2, HydroSHEDS and pyflwdir 255.
const OTHER_SINKS: [f64; 3] = [-1.0, -2.0, 255.0];
const ENCODING: &str = "E=1, SE=2, S=4, SW=8, W=16, NW=32, N=64, NE=128, and 0 for a sink";

/// None for a value that is no code.
fn way_of(code: f64) -> Option<u8> {
    let whole = code as u8;
    match () {
        () if code.is_nan() => Some(VOID),
        () if f64::from(whole) == code && whole.is_power_of_two() => Some(whole.trailing_zeros() as u8),
        () if code == 0.0 || OTHER_SINKS.contains(&code) => Some(SINK),
        () => None,
    }
}

fn foreign(site: &Site, values: &str) -> Error {
    err!(
        "not_directions",
        "{} holds {values}, and D8 directions are {ENCODING}. If it is a DEM, leave uri_kind out. If that marks missing data, pass src_nodata. \
         Recode another program's directions with raster_classify and remap.",
        site.channel.name()
    )
}

impl Network {
    /// Looks at a sample.
    pub fn check_codes(site: &Site) -> Result<()> {
        let sample = site.channel.sample()?;
        let odd: BTreeSet<String> =
            sample.values().filter(|code| way_of(*code).is_none()).take(5).map(|code| code.to_string()).collect();
        if odd.is_empty() { Ok(()) } else { Err(foreign(site, &Vec::from_iter(odd).join(", "))) }
    }

    pub fn read(site: &Site) -> Result<Self> {
        let (mut ways, mut unresolved) = (vec![VOID; site.lattice.len()], 0u64);
        site.read(&site.channel, |first, codes| {
            for (way, code) in ways[first..].iter_mut().zip(codes) {
                *way = way_of(*code).ok_or_else(|| foreign(site, &code.to_string()))?;
                unresolved += u64::from(*way == SINK && *code != 0.0);
            }
            Ok(())
        })?;
        site.hide_off_the_earth(|cell| ways[cell] = VOID);
        if unresolved > 0 {
            warning!(
                "sinks_assumed",
                "{unresolved} cell(s) hold -1, -2 or 255, and were taken for sinks. If that marks missing data, pass src_nodata."
            );
        }
        let network = Self { lattice: site.lattice, ways };
        network.require_no_cycles(site).map(|()| network)
    }

    /// A sound grid has no cycles, and basins below one would be too small.
    fn require_no_cycles(&self, site: &Site) -> Result<()> {
        let waiting = self.descend(|_, _| {});
        let mut circling = self.lattice.cells().filter(|cell| waiting[*cell] == 1 && self.has(*cell));
        let Some(place) = circling.next().map(|cell| site.place(cell)) else { return Ok(()) };
        Err(err!(
            "not_directions",
            "In {}, {} cell(s) flow in circles, first at {place:?}, when read as {ENCODING}. Recode it with raster_classify and remap, or \
             derive directions from the DEM; a direction grid does not survive resampling.",
            site.channel.name(),
            circling.count() + 1
        ))
    }

    /// NaN for nodata.
    #[inline]
    pub fn code(&self, cell: usize) -> f64 {
        Self::code_of(self.ways[cell])
    }

    #[inline]
    pub fn code_of(way: u8) -> f64 {
        [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 0.0, f64::NAN][usize::from(way)]
    }
}
