//! `hydro_watershed`.

mod basins;

mod snapping;
mod writing;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::conditioning::Changes;
use crate::drainage::{Drainage, Ends, Inputs, LEAN, Source};
use crate::height::Height;
use crate::outlets::{OutletSource, Outlets};
use crate::routing::Network;
use crate::routing::spreading::Routing;
use basins::Basins;
use snapping::{MOST_SNAP_CELLS, Snapped, Snapper};
use writing::Target;

const DEFAULT_ROWS: u32 = 200;
const ROW_BYTES: usize = 14_000;
const LISTED_OUTLETS: usize = 10;

/// Delineate and measure the watershed above each outlet, straight from a DEM or from D8 directions. Outlets may be nested.
#[input]
pub struct HydroWatershed {
    #[arg(flatten)]
    source: Source,
    #[arg(flatten)]
    outlets: OutletSource,
    /// Moves outlets up to this many metres, to the nearest large stream. Default 0; try 3 cells.
    #[arg(range = 0..)]
    snap_distance: Option<f64>,
    /// The file to write: polygons or, by its extension, a raster of outlet numbers.
    output: Option<OutputDataset>,
    /// End each polygon at the outlets above it.
    #[arg(default)]
    split: bool,
    #[arg(flatten)]
    page: Page,
}

#[output]
pub struct Delineated {
    /// How many outlets there are.
    watershed_count: usize,
    /// One for each outlet, in order.
    watersheds: Vec<Watershed>,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
    /// The raster's CRS: the authority's code, or else WKT.
    crs: Option<String>,
    /// What conditioning changed over the whole DEM; null for given directions.
    conditioning: Option<Changes>,
    /// What the heights were taken to be in.
    z_unit: Option<HeightUnit>,
    /// The file written, if any.
    output: Option<OutputRef>,
}

#[output]
#[derive(Default)]
struct Watershed {
    /// Its number from 1, which is its value in a raster.
    outlet: usize,
    /// The first six fields of an outlet from a file.
    attributes: Option<Value>,
    /// The centre of the outlet's cell, in the raster's CRS; null where it has none.
    point: Option<[f64; 2]>,
    /// From the given point to that centre; 0 if it stayed in its cell.
    moved_m: Option<f64>,
    /// All cells that drain through the outlet, its own included.
    cell_count: u64,
    /// The watershed's ground area.
    area_m2: Option<f64>,
    /// How many of them lie in voids that were crossed.
    void_cell_count: u64,
    /// Short of those above another outlet.
    local_cell_count: u64,
    /// The ground area of the cells that drain to no outlet upstream.
    local_area_m2: Option<f64>,
    /// The lowest height before conditioning.
    min_elevation_m: Option<f64>,
    /// The highest.
    max_elevation_m: Option<f64>,
    /// The highest height less the lowest; null without heights.
    relief_m: Option<f64>,
    /// From cell centre to cell centre, down to the outlet.
    longest_flow_path_m: Option<f64>,
    /// The next outlet downstream, if any.
    drains_to: Option<u16>,
    /// Whether it touches the edge, or nodata that drains, so that it may go on beyond.
    truncated: bool,
    /// Whether a far larger stream runs beside the outlet.
    off_stream: bool,
    /// Of its own cells: the first outlet in the same cell, or 0.
    #[field(skip)]
    label: u16,
}

impl Tool for HydroWatershed {
    const INDEX_LINE: Option<&str> = Some("(uri, conditioning, outlets, snap_distance, output): watersheds");
    const DOMAINS: &[&str] = &["hydrology", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Delineated;

    fn plan(&self) -> Result<Plan> {
        self.source.plan(&self.open()?.0.site, Routing::D8)
    }

    fn run(&self) -> Result<Delineated> {
        let (inputs, outlets, target) = self.open()?;
        let (network, conditioning, bridged) =
            if inputs.is_wide { self.drain::<f64>(&inputs)? } else { self.drain::<f32>(&inputs)? };
        let site = &inputs.site;
        call::begin_step("Delineating", 0.8);
        let snapped = self.snap(&inputs, &network, &outlets)?;
        let mut firsts = BTreeMap::new();
        let label = |(number, outlet): (u16, &Option<Snapped>)| {
            outlet.map_or(0, |outlet| *firsts.entry(outlet.cell).or_insert(number))
        };
        let labels: Vec<u16> = (1..).zip(&snapped).map(label).collect();
        let basins = Basins::delineate(site, &network, &firsts, labels.len(), inputs.dem.as_ref(), &bridged)?;
        let describe = |(index, outlet): (usize, &Option<Snapped>)| {
            Watershed::new(index + 1, *outlet, labels[index], &basins, &inputs)
        };
        let watersheds: Vec<Watershed> = snapped.iter().enumerate().map(describe).collect();
        warn_of(&watersheds);

        call::begin_step("Writing", 0.98);
        target.map_or(Ok(()), |target| target.write(site, &outlets, &basins, &watersheds, self.split))?;
        let (watershed_count, page) = (watersheds.len(), self.page.rows(DEFAULT_ROWS));
        let mut shown: Vec<_> = watersheds.into_iter().filter(|row| page.contains(&(row.outlet as u64 - 1))).collect();
        if let Some((layer, batch)) = &outlets.features {
            let batch = batch.select(&shown.iter().map(|row| row.outlet as u32 - 1).collect::<Vec<_>>())?;
            shown
                .iter_mut()
                .zip(batch.brief_rows(&layer.leading_fields())?)
                .for_each(|(row, fields)| row.attributes = Some(fields));
        }
        Ok(Delineated {
            watershed_count,
            next_offset: self.page.finish(&mut shown, watershed_count as u64, ROW_BYTES),
            watersheds: shown,
            crs: site.channel.crs()?.as_ref().map(Crs::text),
            conditioning,
            z_unit: inputs.z_unit,
            output: self
                .output
                .as_ref()
                .map(|output| OutputRef::new(output.name(), json!({"watershed_count": watershed_count}))),
        })
    }
}

impl HydroWatershed {
    fn open(&self) -> Result<(Inputs, Outlets, Option<Target>)> {
        let (inputs, distance) =
            (self.source.open(LEAN, self.outlets.outlets_crs.as_ref())?, self.snap_distance.unwrap_or(0.0));
        let site = &inputs.site;
        if distance > 0.0 {
            site.ground()?;
            let side = site.central_steps().side();
            if !(side / 2.0..=MOST_SNAP_CELLS * side).contains(&distance) {
                bail_argument!(
                    "snap_distance is in metres, and a cell is {} m across. Pass from half a cell to {MOST_SNAP_CELLS} cells, or 0 for none.",
                    report::rounded(side)
                );
            }
        }
        let outlets = self.outlets.read(site, distance)?;
        let target = self.output.as_ref().map(|output| Target::new(output, site, &outlets, self.split)).transpose()?;
        Ok((inputs, outlets, target))
    }

    fn drain<H: Height>(&self, inputs: &Inputs) -> Result<(Network, Option<Changes>, Vec<u32>)> {
        self.source.drain::<H>(inputs).map(|Drainage { network, changes, bridged, .. }| (network, changes, bridged))
    }

    fn snap(&self, inputs: &Inputs, network: &Network, outlets: &Outlets) -> Result<Vec<Option<Snapped>>> {
        let (site, counts) = (&inputs.site, network.counts());
        Ends::of(inputs, network, &counts);
        let snapper = Snapper { site, counts: &counts, distance: self.snap_distance.unwrap_or(0.0) };
        let snapped: Vec<_> =
            (1..).zip(&outlets.positions).map(|(number, position)| snapper.snap(number, (*position)?)).collect();
        if snapped.iter().all(Option::is_none) {
            bail!(
                "no_data",
                "No outlet lies on a cell of {} that has data. Move them inland, or pass a wider snap_distance.",
                site.channel.name()
            );
        }
        Ok(snapped)
    }
}

impl Watershed {
    fn new(outlet: usize, snapped: Option<Snapped>, label: u16, basins: &Basins, inputs: &Inputs) -> Self {
        let Some(snapped) = snapped else { return Self { outlet, ..Self::default() } };
        let (site, basin) = (&inputs.site, &basins.all[usize::from(label)]);
        let heights = basin.whole.heights.map(|(low, high)| (low * inputs.metres(), high * inputs.metres()));
        Self {
            outlet,
            attributes: None,
            point: Some(site.place(snapped.cell)),
            moved_m: site.measured(snapped.moved),
            cell_count: basin.whole.cells,
            area_m2: site.measured(basin.whole.area),
            void_cell_count: basin.whole.void_cells,
            local_cell_count: basin.local.cells,
            local_area_m2: site.measured(basin.local.area),
            min_elevation_m: heights.map(|(low, _)| low),
            max_elevation_m: heights.map(|(_, high)| high),
            relief_m: heights.map(|(low, high)| high - low),
            longest_flow_path_m: site.measured(basin.whole.longest_path),
            drains_to: Some(basin.below).filter(|below| *below != 0),
            truncated: basin.whole.edge_cells > 0,
            off_stream: snapped.is_off_stream,
            label,
        }
    }
}

fn warn_of(watersheds: &[Watershed]) {
    let warn = |code: &str, applies: fn(&Watershed) -> bool, what: &str| {
        let numbers: Vec<_> = watersheds.iter().filter(|row| applies(row)).map(|row| row.outlet.to_string()).collect();
        let (listed, more) =
            if numbers.len() > LISTED_OUTLETS { (&numbers[..LISTED_OUTLETS], ", …") } else { (&numbers[..], "") };
        if !numbers.is_empty() {
            call::warn(code, format!("{} outlet(s) (number {}{more}) {what}", numbers.len(), listed.join(", ")));
        }
    };
    warn(
        "outlet_without_data",
        |row| row.label == 0,
        "have no place, or lie off the raster or on nodata, so they have no watershed.",
    );
    warn(
        "duplicate_outlets",
        |row| row.label != 0 && usize::from(row.label) != row.outlet,
        "share a cell with an earlier one, and repeat its watershed. A raster shows the earlier number.",
    );
    warn(
        "truncated_catchment",
        |row| row.truncated,
        "have a watershed that touches the edge of the grid or nodata, so its true area may be larger. Unless that is a coast, use a wider DEM.",
    );
}
