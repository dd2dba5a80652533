//! The files that `hydro_flow` writes.

mod links;
pub mod streams;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::drainage::Inputs;
use crate::routing::spreading::Routing;
use streams::Streams;

#[input]
pub struct Outputs {
    /// The DEM after conditioning.
    pub conditioned: Option<OutputRaster>,
    /// D8 flow directions.
    pub direction: Option<OutputRaster>,
    /// The number of cells upstream.
    pub accumulation: Option<OutputRaster>,
    /// The area upstream, in m².
    pub area: Option<OutputRaster>,
    /// Streams with Strahler orders, as a raster or as lines.
    pub streams: Option<OutputDataset>,
    /// The topographic wetness index.
    pub twi: Option<OutputRaster>,
    /// The height above the nearest drainage.
    pub hand: Option<OutputRaster>,
}

#[output]
#[field(untagged)]
pub enum Product {
    Raster(Box<Produced>),
    Lines {
        /// The file written.
        output: OutputRef,
        #[field(flatten)]
        written: Written,
    },
}

pub struct Writer<'a> {
    inputs: &'a Inputs,
    routing: Routing,
    rasters: BTreeMap<&'static str, OutputRaster>,
    lines: Option<OutputVector>,
    pub written: BTreeMap<String, Product>,
}

impl<'a> Writer<'a> {
    pub fn new(outputs: &Outputs, inputs: &'a Inputs, routing: Routing) -> Self {
        let Outputs { conditioned, direction, accumulation, area, streams, twi, hand } = outputs;
        let (orders, lines) = streams.as_ref().map_or((None, None), |streams| (streams.raster(), streams.vector()));
        let all = [
            ("conditioned", conditioned),
            ("direction", direction),
            ("accumulation", accumulation),
            ("area", area),
            ("streams", &orders),
            ("twi", twi),
            ("hand", hand),
        ];
        let rasters = all.into_iter().filter_map(|(product, output)| Some((product, output.clone()?))).collect();
        Self { inputs, routing, rasters, lines, written: BTreeMap::new() }
    }

    pub fn check(&self) -> Result<()> {
        self.rasters.iter().try_for_each(|(product, output)| self.canvas(product, output).map(drop))?;
        self.lines.iter().try_for_each(|output| links::lay_out(output, &self.inputs.site).map(drop))
    }

    /// Does nothing unless the product is wanted as a raster.
    pub fn raster(&mut self, product: &str, value: impl Fn(usize) -> f64) -> Result<()> {
        let Some(output) = self.rasters.get(product) else { return Ok(()) };
        self.begin(product);
        let produced = self.inputs.site.write(&self.canvas(product, output)?, value)?;
        self.written.insert(product.to_owned(), Product::Raster(produced.into()));
        Ok(())
    }

    /// Likewise, by workers. `paint` fills the output's one band.
    pub fn painted(&mut self, product: &str, paint: impl FnOnce(&mut Painting) -> Result<()>) -> Result<()> {
        let Some(output) = self.rasters.get(product) else { return Ok(()) };
        self.begin(product);
        let canvas = self.canvas(product, output)?;
        let mut painting = canvas.begin()?;
        paint(&mut painting)?;
        self.written.insert(product.to_owned(), Product::Raster(painting.finish()?.into()));
        Ok(())
    }

    pub fn wants(&self, product: &str) -> bool {
        self.rasters.contains_key(product)
    }

    pub fn streams(&mut self, streams: &Streams) -> Result<()> {
        self.raster("streams", |cell| if streams.network.has(cell) { streams.orders[cell].into() } else { f64::NAN })?;
        let Some(output) = &self.lines else { return Ok(()) };
        self.begin("streams");
        let lines = Product::Lines {
            output: OutputRef::new(output.name(), json!({})),
            written: links::write(output, streams)?,
        };
        self.written.insert("streams".to_owned(), lines);
        Ok(())
    }

    fn begin(&self, product: &str) {
        let count = self.rasters.len() + usize::from(self.lines.is_some());
        call::begin_step(&format!("Writing {product}"), 0.5 + 0.48 * (self.written.len() + 1) as f64 / count as f64);
    }

    fn canvas(&self, product: &str, output: &OutputRaster) -> Result<Canvas> {
        let z_unit = json!(self.inputs.z_unit);
        let z_unit = z_unit.as_str().unwrap_or_default();
        // An accumulation is no amount per cell: summing it on resampling would count cells many times over.
        let (dtype, unit, kind, role) = match product {
            "conditioned" => {
                (if self.inputs.is_wide { "float64" } else { "float32" }, z_unit, Kind::Measure, "elevation")
            }
            "direction" => ("uint8", "", Kind::Class, "flow direction"),
            "streams" => ("uint8", "", Kind::Class, "rank"),
            "accumulation" => {
                (if self.routing == Routing::D8 { "uint32" } else { "float64" }, "cells", Kind::Measure, "accumulation")
            }
            "area" => ("float64", "m2", Kind::Measure, "accumulation"),
            "hand" => ("float32", z_unit, Kind::Measure, "height above drainage"),
            _ => ("float32", "", Kind::Measure, "wetness"),
        };
        let canvas = RasterTarget::from(output).canvas(&self.inputs.site.channel, dtype)?;
        canvas.layout.set_label(1, product, unit);
        let quantity = Quantity::derived(kind, format!("it is hydro_flow's {product}")).with_role(role);
        Ok(canvas.holding([quantity.in_unit(Some(unit).filter(|unit| !unit.is_empty()))]))
    }
}
