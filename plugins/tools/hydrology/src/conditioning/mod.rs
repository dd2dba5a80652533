//! Making a DEM drain, and saying what that changed.

pub mod breach;
mod burn;
pub mod flood;
mod queue;
mod tally;

use geowarrant_kit::prelude::*;

use crate::height::Height;
use crate::site::Site;
use crate::voids::Crossed;
use breach::Limits;
pub use burn::Burn;
pub use tally::Tally;

const DEFAULT_BREACH_CELLS: f64 = 50.0;
const MOST_BREACH_CELLS: f64 = 2000.0;
const DEFAULT_BREACH_DEPTH: f64 = 20.0;
/// Conditioning is heavy when it changes this share of the cells,
const HEAVY_SHARE: f64 = 0.1;
/// or changes one by this share of the relief and by this many metres.
const HEAVY_CHANGE: (f64, f64) = (0.1, 10.0);

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Fill,
    Breach,
    None,
}

#[input]
pub struct Conditioning {
    /// Required for a DEM. fill raises depressions; breach cuts a way out, and fills the rest; none keeps them as sinks.
    #[arg(rename = "conditioning")]
    pub method: Option<Method>,
    /// The longest cut that breach may make, in metres. Default: 50 cells.
    max_breach_length: Option<f64>,
    /// The deepest cut that breach may make, in metres. Default 20.
    max_breach_depth: Option<f64>,
    /// Mapped streams, to lower the DEM along by depth metres first.
    pub burn: Option<Burn>,
}

/// What conditioning did, after any burning.
#[output]
#[derive(Default)]
pub struct Changes {
    /// The conditioning used.
    method: Option<Method>,
    /// How many cells it changed.
    changed_count: u64,
    /// The changed cells' share of the cells with data.
    changed_fraction: f64,
    /// The mean change of the changed cells, up or down.
    mean_change_m: f64,
    /// The cells that were filled.
    raised: Change,
    /// The cells that were cut.
    lowered: Change,
    /// How many channels were cut.
    breach_count: u64,
    /// The limit used in breaching.
    max_breach_length: Option<f64>,
    /// The limit on a breach's depth that was used.
    max_breach_depth: Option<f64>,
    /// How many cells were lowered under streams beforehand.
    burned_count: u64,
    /// The voids that water was routed across; null if there are none.
    pub voids: Option<Crossed>,
}

#[output]
#[derive(Default)]
struct Change {
    /// How many cells changed in this direction.
    cell_count: u64,
    /// The greatest change.
    max_m: f64,
    /// Where that is: [x, y].
    max_at: Option<[f64; 2]>,
    /// Of all the ground moved; null without a CRS.
    volume_m3: Option<f64>,
}

impl Conditioning {
    pub fn is_asked_for(&self) -> bool {
        self.method.is_some_and(|method| method != Method::None) || self.burn.is_some() || self.has_limits()
    }

    fn has_limits(&self) -> bool {
        self.max_breach_length.is_some() || self.max_breach_depth.is_some()
    }

    pub fn check(&self, site: &Site) -> Result<Method> {
        let method = self.method.ok_or_else(|| {
            Error::invalid_argument("A DEM needs conditioning: fill, breach or none. For a grid of flow directions, pass uri_kind: direction.")
        })?;
        if self.has_limits() && method != Method::Breach {
            bail_argument!("max_breach_length and max_breach_depth are for conditioning: breach. Leave them out.");
        }
        self.burn.iter().try_for_each(|burn| burn.open(site).map(drop))?;
        self.limits(site).map(|_| method)
    }

    /// Both in metres.
    fn limits(&self, site: &Site) -> Result<Limits> {
        let side = site.central_steps().side();
        self.max_breach_length.iter().try_for_each(|_| site.ground().map(drop))?;
        let length = self.max_breach_length.unwrap_or(DEFAULT_BREACH_CELLS * side);
        let depth = self.max_breach_depth.unwrap_or(DEFAULT_BREACH_DEPTH);
        if !(side..=MOST_BREACH_CELLS * side).contains(&length) || depth <= 0.0 {
            let [least, most] = [side.ceil(), (MOST_BREACH_CELLS * side).floor()];
            bail_argument!(
                "max_breach_length is in metres, from one cell to {MOST_BREACH_CELLS}: here {least} to {most}. max_breach_depth must be above 0."
            );
        }
        Ok(Limits { length, depth })
    }

    /// `metres` is the heights' unit.
    pub fn apply<H: Height>(&self, site: &Site, heights: &mut [H], metres: f64) -> Result<Changes> {
        let (method, mut changes) = (self.check(site)?, Changes::none(self.method));
        if let Some(burn) = &self.burn {
            changes.burned_count = burn.apply(site, heights, burn.depth / metres)?;
        }
        if method == Method::None {
            return Ok(changes);
        }
        let before = heights.to_vec();
        if method == Method::Breach {
            let limits = self.limits(site)?;
            changes.breach_count = breach::breach(
                &site.lattice,
                &site.spacing,
                heights,
                Limits { depth: limits.depth / metres, ..limits },
            );
            (changes.max_breach_length, changes.max_breach_depth) = (site.measured(limits.length), Some(limits.depth));
        } else {
            flood::fill(&site.lattice, heights);
        }
        let mut tally = Tally::default();
        site.for_each_area(|cell, area| tally.add(cell, [before[cell].into(), heights[cell].into()], area, metres));
        changes.conclude(site, &tally, metres);
        Ok(changes)
    }
}

impl Changes {
    pub fn has_lowered_cells(&self) -> bool {
        self.lowered.cell_count + self.burned_count > 0
    }

    pub fn none(method: Option<Method>) -> Self {
        Self { method, ..Self::default() }
    }

    /// Warns if the conditioning was heavy.
    pub fn conclude(&mut self, site: &Site, tally: &Tally, metres: f64) {
        [self.raised, self.lowered] = tally.sides.map(|side| Change {
            cell_count: side.count,
            max_m: side.most,
            max_at: (side.count > 0).then(|| site.place(side.most_at)),
            volume_m3: site.measured(side.volume),
        });
        self.changed_count = self.raised.cell_count + self.lowered.cell_count;
        self.changed_fraction = self.changed_count as f64 / tally.valid as f64;
        self.mean_change_m = tally.total / self.changed_count.max(1) as f64;
        self.warn_if_heavy((tally.range[1] - tally.range[0]) * metres);
    }

    fn warn_if_heavy(&self, relief: f64) {
        let most = if self.raised.max_m >= self.lowered.max_m { &self.raised } else { &self.lowered };
        if self.changed_fraction <= HEAVY_SHARE && most.max_m <= (HEAVY_CHANGE.0 * relief).max(HEAVY_CHANGE.1) {
            return;
        }
        let remedy = if self.method == Some(Method::Fill) {
            "breach usually changes less"
        } else {
            "other limits may change less"
        };
        warning!(
            "heavy_conditioning",
            "Conditioning changed {} of the cells, by {} m on average and by up to {} m, at {:?}, in a relief of {} m. Flow there follows \
                 the method more than the ground. Look for dams, real closed basins or undeclared nodata; {remedy}.",
            percent(self.changed_fraction),
            rounded(self.mean_change_m),
            rounded(most.max_m),
            most.max_at.unwrap_or_default(),
            rounded(relief)
        );
    }
}
