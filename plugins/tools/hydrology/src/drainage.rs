//! What both tools begin with: a DEM or a direction grid, made into a network.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;

use crate::conditioning::{Changes, Conditioning};
use crate::height::Height;
use crate::routing::Network;
use crate::routing::spreading::Routing;
use crate::site::Site;
use crate::voids::{self, Crossed, Treatment};
use geowarrant_kit::vector::Given;

/// Bytes a cell, queues included: with float32 heights, and with float64 ones.
pub type Appetite = [u64; 2];
/// For conditioning, directions and counts.
pub const LEAN: Appetite = [12, 20];

#[input]
pub struct Source {
    /// The DEM, or D8 directions.
    uri: InputRaster,
    /// What uri holds. Default dem. Directions run from E=1 clockwise to NE=128.
    uri_kind: Option<UriKind>,
    /// The band to read. Default 1.
    band: Option<u32>,
    /// Which raster of a cube or archive.
    variable: Option<String>,
    /// Values of a cube's dimensions, as {"level": 850}.
    select: Option<Selection>,
    /// The raster's true CRS, if missing or wrong.
    src_crs: Option<String>,
    /// The raster's true nodata value(s).
    src_nodata: Option<Missing>,
    /// continuous, for a DEM that does not look it.
    data_kind: Option<DataKind>,
    /// The unit of the heights. Default: the file's, or else the CRS's, or metres.
    z_unit: Option<HeightUnit>,
    /// Heights to go with directions.
    dem: Option<InputBand>,
    #[arg(flatten)]
    pub conditioning: Conditioning,
    /// Where water truly leaves: [x, y] pairs or a file of points, in dolines or in lakes of nodata.
    sinks: Option<Given>,
    /// The CRS of sinks. Default: the file's, or for pairs that of the outlets or else the raster's.
    sinks_crs: Option<String>,
    /// drain lets water leave at all nodata. By default it crosses any that has data all round it.
    pub voids: Option<Treatment>,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum UriKind {
    Dem,
    Direction,
}

/// A call's inputs, opened and checked.
pub struct Inputs {
    pub site: Site,
    /// None for directions that come alone.
    pub dem: Option<Channel>,
    /// Whether float32 could merge different heights.
    pub is_wide: bool,
    pub z_unit: Option<HeightUnit>,
    /// The cells that the caller named.
    pub sinks: Vec<usize>,
}

pub struct Drainage<H> {
    pub network: Network,
    /// Conditioned. Empty where directions were given.
    pub heights: Vec<H>,
    pub changes: Option<Changes>,
    /// The cells of the voids that were crossed, in order.
    pub bridged: Vec<u32>,
}

impl Source {
    pub fn is_direction(&self) -> bool {
        self.uri_kind == Some(UriKind::Direction)
    }

    pub fn open(&self, appetite: Appetite, outlets_crs: Option<&String>) -> Result<Inputs> {
        let mut source = RasterSource::new(self.uri.clone());
        (source.variable, source.src_crs) = (self.variable.clone(), self.src_crs.clone());
        (source.src_nodata, source.data_kind) = (self.src_nodata.clone(), self.data_kind);
        source.select.clone_from(&self.select);
        let channel = source.channel(self.band)?;
        let channel = if self.is_direction() { channel } else { channel.into_heights()? };
        let dem = match (self.is_direction(), &self.dem) {
            (true, _) if self.conditioning.is_asked_for() => {
                bail_argument!("Directions cannot be conditioned or burned. Leave that out, or start from the DEM.");
            }
            (true, dem) => dem.as_ref().map(|dem| dem.dataset().channel(dem.band)?.into_heights()).transpose()?,
            (false, None) => Some(channel.clone()),
            (false, Some(_)) => {
                bail_argument!("dem goes with uri_kind: direction. Otherwise uri is the DEM.");
            }
        };
        let is_wide =
            dem.as_ref().map_or(Ok(false), |dem| Ok::<_, Error>(dem.is_wide()? || dem.scaling != Scaling::NONE))?;
        let site = Site::new(channel, appetite[usize::from(is_wide)])?;
        dem.iter().try_for_each(|dem| dem.require_fixed_grid_of(&site.channel))?;
        let z_unit = dem.as_ref().map(|dem| self.z_unit.map_or_else(|| HeightUnit::of(dem), Ok)).transpose()?;
        let crs = self.sinks_crs.as_ref().or(outlets_crs.filter(|_| matches!(self.sinks, Some(Given::Pairs(_)))));
        let sinks = self.sinks.as_ref().map_or(Ok(Vec::new()), |sinks| crate::outlets::sinks(sinks, crs, &site))?;
        Ok(Inputs { site, dem, is_wide, z_unit, sinks })
    }

    pub fn plan(&self, site: &Site, routing: Routing) -> Result<Plan> {
        if self.is_direction() {
            Network::check_codes(site)?;
            let quantity = site.channel.quantity()?;
            let moved = quantity.support.map(|_| {
                let message =
                    format!("{} was resampled, so its directions no longer lead from cell to cell.", quantity.subject);
                Fault::new("resampled_directions", message)
                    .better("resample the DEM, and route again", "gives a connected network")
            });
            return Ok(Plan::new().unless("routing", moved, [site.channel.dataset.clone()]));
        }
        let (method, burns) = (self.conditioning.check(site)?, self.conditioning.burn.is_some());
        let choice = json!({"conditioning_method": method, "routing": routing, "burn": burns.to_string()});
        Ok(Plan::new()
            .decide("hydrology", choice, &site.channel.dataset)
            .with_all(facts::Hydrology { band: Some(site.channel.index), scaled: None }))
    }

    /// Takes the call's progress to a half.
    pub fn drain<H: Height>(&self, inputs: &Inputs) -> Result<Drainage<H>> {
        let site = &inputs.site;
        site.warn_without_ground();
        let no_data = || site.no_data();
        call::begin_step("Reading", 0.1);
        if self.is_direction() {
            inputs.dem.iter().try_for_each(Channel::warn_of_fill)?;
            let mut network = Network::read(site)?;
            network.cells().next().ok_or_else(no_data)?;
            inputs.sinks.iter().for_each(|cell| network.end_at(*cell));
            self.refuse_swallowed_streams(inputs, &network)?;
            return Ok(Drainage { network, heights: Vec::new(), changes: None, bridged: Vec::new() });
        }
        let mut heights: Vec<H> = site.read_heights(&site.channel)?;
        site.hide_off_the_earth(|cell| heights[cell] = H::of(f64::NAN));
        heights.iter().find(|height| !height.is_void()).ok_or_else(no_data)?;
        call::begin_step("Conditioning", 0.35);
        call::progress(0.0)?;
        let found = self.find_voids(inputs, |cell| heights[cell].is_void());
        found.iter().try_for_each(|void| voids::bridge(&site.lattice, &mut heights, void))?;
        // To conditioning, a named sink is nodata.
        let floors: Vec<H> =
            inputs.sinks.iter().map(|cell| std::mem::replace(&mut heights[*cell], H::of(f64::NAN))).collect();
        let mut changes = self.conditioning.apply(site, &mut heights, inputs.metres())?;
        for (cell, floor) in inputs.sinks.iter().zip(floors).filter(|(_, floor)| !floor.is_void()) {
            heights[*cell] = sink_height(floor, site.lattice.around(*cell).map(|next| heights[next]));
        }
        changes.voids = report_voids(site, &found);
        let mut bridged = found.concat();
        bridged.sort_unstable();
        call::begin_step("Routing", 0.5);
        call::progress(0.0)?;
        Ok(Drainage {
            network: Network::steepest(&site.lattice, &site.spacing, &heights),
            heights,
            changes: Some(changes),
            bridged,
        })
    }

    fn find_voids(&self, inputs: &Inputs, is_void: impl Fn(usize) -> bool) -> Vec<Vec<u32>> {
        if self.voids == Some(Treatment::Drain) {
            Vec::new()
        } else {
            voids::find(&inputs.site.lattice, is_void, &inputs.sinks)
        }
    }

    /// Directions do not tell where water comes out of a void.
    fn refuse_swallowed_streams(&self, inputs: &Inputs, network: &Network) -> Result<()> {
        let found = self.find_voids(inputs, |cell| !network.has(cell));
        let Some(cell) =
            found.iter().flatten().map(|cell| *cell as usize).find(|cell| network.donors(*cell).next().is_some())
        else {
            return Ok(());
        };
        let facts = format!(
            "In {}, water flows into nodata that has data all round it, at {:?}",
            inputs.site.channel.name(),
            inputs.site.place(cell)
        );
        let remedy = "Start from the DEM, which is routed across. If water truly ends there, name the place in sinks, or pass voids: drain for all such";
        Err(err!("void_in_directions", "{facts}, so every basin below would be too small. {remedy}."))
    }
}

/// Below all the cells round it.
pub fn sink_height<H: Height>(floor: H, around: [H; 8]) -> H {
    let lowest = around.into_iter().map(Into::into).fold(f64::INFINITY, f64::min);
    H::of(floor.into().min(lowest - (lowest.abs() * 1e-6).max(1e-4)))
}

pub fn report_voids(site: &Site, voids: &[Vec<u32>]) -> Option<Crossed> {
    let largest = voids.iter().max_by_key(|void| void.len())?;
    let (count, cell_count, largest_at) =
        (voids.len(), voids.iter().map(Vec::len).sum(), site.place(largest[largest.len() / 2] as usize));
    let facts = format!(
        "Water was routed across {count} void(s) of {cell_count} cell(s) in all, over heights taken from their rims"
    );
    let remedy = "If one is a closed lake, name it in sinks, or pass voids: drain for all";
    warning!("voids_crossed", "{facts}. The largest has {}, at {largest_at:?}. {remedy}.", largest.len());
    Some(Crossed { count, cell_count, largest_cell_count: largest.len(), largest_at })
}

impl Inputs {
    /// In one unit of height.
    pub fn metres(&self) -> f64 {
        self.z_unit.map_or(1.0, HeightUnit::metres)
    }
}

/// Where the water ends up.
#[output]
#[derive(Default)]
pub struct Ends {
    /// How many cells have data, or lie in a void that was crossed.
    pub valid_count: u64,
    /// How many drain off the grid, into the sea or into a named sink.
    outlet_count: u64,
    /// How many others have no way out.
    sink_count: u64,
    /// The most cells that drain through one, by D8.
    pub max_accumulation: u32,
    /// The cell with the highest accumulation: [x, y].
    main_outlet: [f64; 2],
}

/// The same, gathered cell by cell and part by part.
#[message]
#[derive(Default)]
pub struct EndTally {
    valid: u64,
    outlets: u64,
    sinks: u64,
    trapped: u64,
    /// The most cells that drain through one, and the first such cell.
    most: (u32, usize),
}

impl EndTally {
    /// A cell without a receiver, through which so many drain.
    pub fn add(&mut self, cell: usize, count: u32, is_trap: bool) {
        let (valid, sinks) = (count.into(), u64::from(is_trap));
        self.merge(&Self { valid, outlets: 1 - sinks, sinks, trapped: sinks * valid, most: (count, cell) });
    }

    pub fn merge(&mut self, other: &Self) {
        (self.valid, self.outlets) = (self.valid + other.valid, self.outlets + other.outlets);
        (self.sinks, self.trapped) = (self.sinks + other.sinks, self.trapped + other.trapped);
        if (other.most.0, self.most.1) > (self.most.0, other.most.1) {
            self.most = other.most;
        }
    }

    /// Warns of water that never leaves.
    pub fn conclude(self, site: &Site) -> Ends {
        if self.trapped > 0 {
            let (share, sinks) = (percent(self.trapped as f64 / self.valid as f64), self.sinks);
            let remedy = "Unless those are real closed basins, streams stop short and watersheds are too small: fill or breach the DEM.";
            warning!("undrained_cells", "{share} of the cells drain into {sinks} sink(s), and no further. {remedy}");
        }
        Ends {
            valid_count: self.valid,
            outlet_count: self.outlets,
            sink_count: self.sinks,
            max_accumulation: self.most.0,
            main_outlet: site.place(self.most.1),
        }
    }
}

impl Ends {
    pub fn of(inputs: &Inputs, network: &Network, counts: &[u32]) -> Self {
        let (named, mut tally) = (BTreeSet::from_iter(&inputs.sinks), EndTally::default());
        for cell in network.cells().filter(|cell| network.receiver(*cell).is_none()) {
            tally.add(cell, counts[cell], network.is_sink(cell) && !network.is_at_edge(cell) && !named.contains(&cell));
        }
        tally.conclude(&inputs.site)
    }
}
