//! The points that a call names, as outlets or as sinks, and the cells that they stand for.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Given, GivenReading};

use crate::site::Site;

/// A label takes two bytes.
const MOST_OUTLETS: u32 = 10_000;

#[input]
pub struct OutletSource {
    /// The outlets: [x, y] pairs, longitude first, or a file or table of points.
    outlets: Given,
    /// The CRS of outlets. Default: the file's, or for pairs the raster's.
    pub outlets_crs: Option<String>,
    /// The outlets' layer.
    layer: Option<String>,
    #[arg(flatten)]
    table: TableReading,
}

pub struct Outlets {
    /// In columns and rows. None for a feature without geometry, or a place that the raster's CRS cannot show.
    pub positions: Vec<Option<[f64; 2]>>,
    /// Where they came from a file.
    pub features: Option<(Layer, Batch)>,
}

/// The cell under each.
pub fn sinks(given: &Given, crs: Option<&String>, site: &Site) -> Result<Vec<usize>> {
    let (reading, channel) =
        (GivenReading { noun: "sink", crs, most: MOST_OUTLETS, ..Default::default() }, &site.channel);
    let cells = given.read(&reading, channel.crs()?.as_ref(), channel.name())?.cells(channel)?;
    Ok(cells.into_iter().filter_map(|cell| site.lattice.cell_at(cell.map(|at| f64::from(at) + 0.5))).collect())
}

impl OutletSource {
    /// Refuses outlets of which none lies on the raster, or within `margin` metres of it.
    pub fn read(&self, site: &Site, margin: f64) -> Result<Outlets> {
        let (crs, layer, table) = (self.outlets_crs.as_ref(), self.layer.as_ref(), self.table.clone());
        let reading = GivenReading { noun: "outlet", crs, layer, table, most: MOST_OUTLETS };
        let spots = self.outlets.read(&reading, site.channel.crs()?.as_ref(), site.channel.name())?;
        Ok(Outlets {
            positions: spots.on_grid(&site.channel, site.central_steps().reach(margin))?,
            features: spots.features,
        })
    }
}
