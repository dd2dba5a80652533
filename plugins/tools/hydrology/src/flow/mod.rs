//! `hydro_flow`.

mod indices;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::conditioning::{Changes, Method};
use crate::drainage::{Appetite, Drainage, Ends, Inputs, LEAN, Source};
use crate::height::Height;
use crate::outputs::streams::{self, StreamSummary, Streams, Threshold};
use crate::outputs::{Outputs, Product, Writer};
use crate::routing::spreading::{self, Routing};
use crate::tiled;

/// Where a float64 is kept for each cell.
const FULL: Appetite = [17, 21];

/// Condition a DEM, route flow over it, and write any of its products. Distances and areas are measured on the ground,
/// so do not reproject first. Water crosses voids, and leaves at the edge and the sea.
#[input]
pub struct HydroFlow {
    #[arg(flatten)]
    source: Source,
    /// How flow is routed for accumulation, area and twi. The rest is by d8, the default.
    routing: Option<Routing>,
    /// A path for each product to write, or "query://" for a handle.
    outputs: Outputs,
    /// A stream drains this many cells. Default: 1% of the largest basin.
    #[arg(range = 1..)]
    stream_cells: Option<u32>,
    /// A stream drains this many m², in place of stream_cells.
    stream_area: Option<f64>,
}

#[output]
pub struct Routed {
    /// The files written, by product.
    outputs: BTreeMap<String, Product>,
    /// What conditioning changed; null for given directions.
    conditioning: Option<Changes>,
    /// The routing used.
    routing: Routing,
    /// What the heights were taken to be in.
    z_unit: Option<HeightUnit>,
    #[field(flatten)]
    ends: Ends,
    /// The stream network, if streams or hand was asked for.
    streams: Option<StreamSummary>,
}

impl Tool for HydroFlow {
    const INDEX_LINE: Option<&str> = Some(
        "(uri, conditioning: fill|breach, outputs: {conditioned|direction|accumulation|streams|twi|hand: path}): route flow",
    );
    const DOMAINS: &[&str] = &["hydrology", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Routed;

    fn plan(&self) -> Result<Plan> {
        let inputs = self.open()?;
        let plan = self.source.plan(&inputs.site, self.routing())?;
        Writer::new(&self.outputs, &inputs, self.routing()).check().map(|()| plan)
    }

    fn run(&self) -> Result<Routed> {
        let inputs = self.open()?;
        if !self.goes_by_tiles() {
            return if inputs.is_wide { self.route::<f64>(&inputs) } else { self.route::<f32>(&inputs) };
        }
        let (mut writer, route) = (
            Writer::new(&self.outputs, &inputs, Routing::D8),
            if inputs.is_wide { tiled::route::<f64> } else { tiled::route::<f32> },
        );
        let (changes, ends) = route(&self.source, &inputs, &mut writer)?;
        Ok(Routed {
            outputs: writer.written,
            conditioning: Some(changes),
            routing: Routing::D8,
            z_unit: inputs.z_unit,
            ends,
            streams: None,
        })
    }
}

impl HydroFlow {
    fn routing(&self) -> Routing {
        self.routing.unwrap_or_default()
    }

    fn has_streams(&self) -> bool {
        self.outputs.streams.is_some() || self.outputs.hand.is_some()
    }

    /// Its scratch rasters lie beside an output, so it needs one.
    fn goes_by_tiles(&self) -> bool {
        let (Outputs { conditioned, direction, accumulation, area, twi, .. }, conditioning) =
            (&self.outputs, &self.source.conditioning);
        [conditioned, direction, accumulation, area].iter().any(|own| own.is_some())
            && twi.is_none()
            && !self.has_streams()
            && self.routing() == Routing::D8
            && !self.source.is_direction()
            && conditioning.method != Some(Method::Breach)
            && conditioning.burn.is_none()
    }

    fn open(&self) -> Result<Inputs> {
        let Outputs { conditioned, area, twi, hand, .. } = &self.outputs;
        let (needs_area, spreads) = (area.is_some() || twi.is_some(), self.routing() != Routing::D8);
        let whole = if needs_area || spreads || self.has_streams() { FULL } else { LEAN };
        let inputs = self.source.open(if self.goes_by_tiles() { [0, 0] } else { whole }, None)?;
        let fault = match (self.stream_cells, self.stream_area) {
            (Some(_), Some(_)) => "Pass stream_cells or stream_area, and not both.",
            (_, Some(..=0.0)) => "stream_area is in m². Make it more than 0.",
            (Some(_), _) | (_, Some(_)) if !self.has_streams() => {
                "A stream threshold is for the outputs streams and hand. Ask for one, or leave it out."
            }
            _ if self.source.is_direction() && (spreads || conditioned.is_some()) => {
                "dinf, mfd and the output conditioned need a DEM as uri. Start from that."
            }
            _ if inputs.dem.is_none() && (twi.is_some() || hand.is_some()) => {
                "twi and hand need heights. Pass dem beside the directions."
            }
            _ if needs_area || self.stream_area.is_some() => return inputs.site.ground().map(drop).map(|()| inputs),
            _ => return Ok(inputs),
        };
        Err(Error::invalid_argument(fault))
    }

    /// The large grids are made one after another, so that each can take the memory of the last.
    fn route<H: Height>(&self, inputs: &Inputs) -> Result<Routed> {
        let Drainage { network, mut heights, changes, bridged } = self.source.drain::<H>(inputs)?;
        let (site, routing, wanted) = (&inputs.site, self.routing(), &self.outputs);
        let mut writer = Writer::new(wanted, inputs, routing);
        let shown = |cell: usize, value: f64| if network.has(cell) { value } else { f64::NAN };
        // These rest on a cell's own height, which a void lacks.
        let measured = |cell: usize, value: f64| {
            if bridged.binary_search(&(cell as u32)).is_ok() { f64::NAN } else { shown(cell, value) }
        };
        let areas = |routing: Routing, heights: &[H]| {
            let mut areas = vec![0.0; site.lattice.len()];
            site.for_each_area(|cell, area| areas[cell] = area);
            spreading::accumulate(routing, &network, &site.spacing, heights, &mut areas);
            areas
        };
        let sign = if site.channel.holds_depths()? { -1.0 } else { 1.0 };
        writer.raster("conditioned", |cell| sign * heights[cell].into())?;
        writer.raster("direction", |cell| network.code(cell))?;

        let mut orders = vec![0; if self.has_streams() { site.lattice.len() } else { 0 }];
        let counts = network.counts();
        let ends = Ends::of(inputs, &network, &counts);
        let threshold = Threshold::new(self.stream_cells, self.stream_area, ends.max_accumulation);
        threshold.mark_by_cells(&counts, &mut orders);
        if routing == Routing::D8 {
            writer.raster("accumulation", |cell| shown(cell, counts[cell].into()))?;
        }
        drop(counts);
        if routing != Routing::D8 && wanted.accumulation.is_some() {
            let mut counts = vec![1.0; site.lattice.len()];
            spreading::accumulate(routing, &network, &site.spacing, &heights, &mut counts);
            writer.raster("accumulation", |cell| shown(cell, counts[cell]))?;
        }

        let mut summary = None;
        if self.has_streams() {
            let areas = areas(Routing::D8, &heights);
            threshold.mark_by_area(&areas, &mut orders);
            streams::rank(&network, &mut orders);
            let streams = Streams { site, network: &network, orders: &orders, areas: &areas };
            summary = Some(streams.summary(threshold));
            writer.streams(&streams)?;
        }

        if wanted.twi.is_some() {
            call::cite(
                "Beven, K. J. and Kirkby, M. J. (1979). A physically based, variable contributing area model of basin \
                 hydrology. Hydrological Sciences Bulletin 24(1).",
            );
        }
        let areas = if wanted.area.is_some() || wanted.twi.is_some() { areas(routing, &heights) } else { Vec::new() };
        writer.raster("area", |cell| shown(cell, areas[cell]))?;
        if let Some(dem) = inputs.dem.as_ref().filter(|_| wanted.twi.is_some() || wanted.hand.is_some()) {
            match &changes {
                None => heights = site.read_heights(dem)?,
                Some(changes) if changes.has_lowered_cells() => indices::refill_channels(site, &mut heights)?,
                Some(_) => {}
            }
        }
        writer.raster("twi", |cell| {
            measured(cell, indices::wetness(site, &heights, inputs.metres(), cell, areas[cell]))
        })?;
        drop(areas);
        if wanted.hand.is_some() {
            let above = indices::heights_above_drainage(&network, &heights, &orders);
            writer.raster("hand", |cell| measured(cell, above[cell].into()))?;
        }
        Ok(Routed {
            outputs: writer.written,
            conditioning: changes,
            routing,
            z_unit: inputs.z_unit,
            ends,

            streams: summary,
        })
    }
}
