//! What both tools begin with: a DEM or a direction grid, made into a network.

use geowarrant_sdk::InputBand;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::raster::{HeightUnit, Scaling};
use geowarrant_sdk::report::percent;

use crate::conditioning::{Changes, Conditioning};
use crate::height::Height;
use crate::routing::Network;
use crate::routing::spreading::Routing;
use crate::site::Site;

/// Bytes a cell, queues included: with float32 heights, and with float64 ones.
pub type Appetite = [u64; 2];
/// For conditioning, directions and counts.
pub const LEAN: Appetite = [12, 20];

#[input]
pub struct Source {
    /// The DEM, or D8 directions.
    uri: InputRaster,
    /// Default dem. Directions run from E=1 clockwise to NE=128.
    uri_kind: Option<UriKind>,
    /// Default 1.
    band: Option<u32>,
    /// Which raster of a NetCDF file.
    variable: Option<String>,
    /// Its true CRS.
    src_crs: Option<String>,
    /// Its true nodata value.
    src_nodata: Option<report::Nodata>,
    /// continuous, for a DEM that does not look it.
    data_kind: Option<DataKind>,
    /// Of the heights, as in raster_terrain.
    z_unit: Option<HeightUnit>,
    /// Heights to go with directions.
    #[arg(brief)]
    dem: Option<InputBand>,
    #[arg(flatten)]
    conditioning: Conditioning,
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
}

pub struct Drainage<H> {
    pub network: Network,
    /// Conditioned. Empty where directions were given.
    pub heights: Vec<H>,
    pub changes: Option<Changes>,
}

impl Source {
    pub fn is_direction(&self) -> bool {
        self.uri_kind == Some(UriKind::Direction)
    }

    pub fn open(&self, appetite: Appetite) -> Result<Inputs> {
        let mut source = RasterSource::new(self.uri.clone());
        (source.variable, source.src_crs) = (self.variable.clone(), self.src_crs.clone());
        (source.src_nodata, source.data_kind) = (self.src_nodata, self.data_kind);
        let channel = source.channel(self.band)?;
        let channel = if self.is_direction() { channel } else { channel.into_heights()? };
        let dem = match (self.is_direction(), &self.dem) {
            (true, _) if self.conditioning.is_asked_for() => {
                return Err(Error::invalid_argument(
                    "Directions cannot be conditioned or burned. Leave that out, or start from the DEM.",
                ));
            }
            (true, dem) => dem.as_ref().map(|dem| dem.dataset().channel(dem.band)?.into_heights()).transpose()?,
            (false, None) => Some(channel.clone()),
            (false, Some(_)) => {
                return Err(Error::invalid_argument("dem goes with uri_kind: direction. Otherwise uri is the DEM."));
            }
        };
        let is_wide =
            dem.as_ref().map_or(Ok(false), |dem| Ok::<_, Error>(dem.is_wide()? || dem.scaling != Scaling::NONE))?;
        let site = Site::new(channel, appetite[usize::from(is_wide)])?;
        dem.iter().try_for_each(|dem| dem.require_grid_of(&site.channel))?;
        let z_unit = dem.as_ref().map(|dem| self.z_unit.map_or_else(|| HeightUnit::of(dem), Ok)).transpose()?;
        Ok(Inputs { site, dem, is_wide, z_unit })
    }

    pub fn plan(&self, site: &Site, routing: Routing) -> Result<Plan> {
        if self.is_direction() {
            return Network::check_codes(site).map(|()| Plan::new());
        }
        let (method, burns) = (self.conditioning.check(site)?, self.conditioning.burn.is_some());
        let choice = json!({"conditioning_method": method, "routing": routing, "burn": burns.to_string()});
        Ok(Plan::new().decide("hydrology", choice, &site.channel.dataset).with("band", site.channel.index))
    }

    /// Takes the call's progress to a half.
    pub fn drain<H: Height>(&self, inputs: &Inputs) -> Result<Drainage<H>> {
        let site = &inputs.site;
        if site.footprints.is_none() {
            let message = format!(
                "{} has no CRS, so no area or length can be given. State it with src_crs.",
                site.channel.name()
            );
            call::warn("missing_crs", message);
        }
        let no_data = || {
            Error::new(
                "no_data",
                format!("Every cell of {} is nodata. Check the file, and src_nodata.", site.channel.name()),
            )
        };
        call::begin_step("Reading", 0.1);
        if self.is_direction() {
            inputs.dem.iter().try_for_each(Channel::warn_of_fill)?;
            let network = Network::read(site)?;
            network.cells().next().ok_or_else(no_data)?;
            return Ok(Drainage { network, heights: Vec::new(), changes: None });
        }
        let mut heights: Vec<H> = site.read_heights(&site.channel)?;
        site.hide_off_the_earth(|cell| heights[cell] = H::of(f64::NAN));
        heights.iter().find(|height| !height.is_void()).ok_or_else(no_data)?;
        call::begin_step("Conditioning", 0.35);
        call::progress(0.0)?;
        let changes = self.conditioning.apply(site, &mut heights, inputs.metres())?;
        call::begin_step("Routing", 0.5);
        call::progress(0.0)?;
        Ok(Drainage {
            network: Network::steepest(&site.lattice, &site.spacing, &heights),
            heights,
            changes: Some(changes),
        })
    }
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
    /// How many cells have data.
    pub valid_count: u64,
    /// How many drain off the grid or into nodata.
    outlet_count: u64,
    /// How many others have no way out.
    sink_count: u64,
    /// The most cells that drain through one, by D8.
    pub max_accumulation: u32,
    /// That cell: [x, y].
    main_outlet: [f64; 2],
}

impl Ends {
    /// Warns of water that never leaves.
    pub fn of(site: &Site, network: &Network, counts: &[u32]) -> Self {
        let (mut ends, mut trapped) = (Self::default(), 0);
        for cell in network.cells().filter(|cell| network.receiver(*cell).is_none()) {
            let count = u64::from(counts[cell]);
            ends.valid_count += count;
            if network.is_sink(cell) && !network.is_at_edge(cell) {
                (ends.sink_count, trapped) = (ends.sink_count + 1, trapped + count);
            } else {
                ends.outlet_count += 1;
            }
            if counts[cell] > ends.max_accumulation {
                (ends.max_accumulation, ends.main_outlet) = (counts[cell], site.place(cell));
            }
        }
        if trapped > 0 {
            let share = percent(trapped as f64 / ends.valid_count as f64);
            let remedy = "Unless those are real closed basins, streams stop short and watersheds are too small: fill or breach the DEM.";
            call::warn(
                "undrained_cells",
                format!("{share} of the cells drain into {} sink(s), and no further. {remedy}", ends.sink_count),
            );
        }
        ends
    }
}
