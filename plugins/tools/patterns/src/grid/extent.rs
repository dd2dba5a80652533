//! The area that a grid covers.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{GroundGrid, narrowest_bounds};

#[input]
pub struct ExtentArguments {
    /// The area: polygons, or the extent of any other layer or of a raster. Give this or bbox.
    uri: Option<InputDataset>,
    /// Which layer of the input.
    layer: Option<String>,
    /// The true CRS of uri, if missing or wrong.
    src_crs: Option<String>,
    /// The area as [west, south, east, north].
    bbox: Option<[f64; 4]>,
    /// The CRS of bbox. Default EPSG:4326.
    crs: Option<String>,
}

pub struct Extent {
    /// Valid polygons.
    pub shapes: Geometries,
    pub crs: Crs,
    /// Where they are a layer's own.
    features: Option<(Layer, Batch)>,
    pub raster: Option<Channel>,
}

/// What each stratum is called, and the places of its shapes.
pub type Strata = Vec<(Value, Vec<u32>)>;

impl ExtentArguments {
    pub fn read(&self) -> Result<Extent> {
        let dataset = match (&self.uri, self.bbox, &self.crs) {
            (Some(uri), None, None) => uri.dataset(self.layer.as_ref()).with("src_crs", self.src_crs.as_ref()),
            (None, Some([west, south, east, north]), crs) => {
                let crs = Crs::parse(crs.as_deref().unwrap_or("EPSG:4326"))?;
                if crs.is_geographic()
                    && (north.max(-south) > crs.full_turn() / 4.0 || east.abs().max(west.abs()) > crs.full_turn())
                {
                    bail_argument!(
                        "bbox is not in degrees, or has its latitudes first. Correct it, or name its CRS with crs."
                    );
                }
                let east = if east < west { east + crs.period().unwrap_or(0.0) } else { east };
                return Extent::within(Bounds::new(west, south, east, north), crs, None);
            }
            _ => bail_argument!("Give either uri, or bbox and its crs."),
        };
        if dataset.is_raster() {
            let channel = dataset.channel(None)?;
            return Extent::within(channel.grid.bounds(), GroundGrid::crs_of(&channel)?, Some(channel));
        }
        let layer = dataset.layer()?.spatial()?;
        let (crs, all) = (Crs::required(layer.crs()?, &dataset.name)?, layer.read_all()?);
        let corners =
            Vec::from_iter(all.geometries().explode()?.0.bounds().into_iter().flatten().flat_map(|own| own.lattice(2)));
        let bounds = narrowest_bounds(&dataset, &crs, &corners)?;
        if layer.dimensions()? != [2] {
            // So that a point on the edge is within a cell.
            let slack = 1e-3 / crs.metres_per_unit() + 1e-5 * bounds.width().max(bounds.height());
            return Extent::within(
                Bounds::new(bounds.min_x - slack, bounds.min_y - slack, bounds.max_x + slack, bounds.max_y + slack),
                crs,
                None,
            );
        }
        let shapes = all.geometries().made_valid(&dataset.name)?;
        Ok(Extent { shapes, crs: crs.horizontal()?, features: Some((layer, all)), raster: None })
    }
}

impl Extent {
    fn within(bounds: Bounds, crs: Crs, raster: Option<Channel>) -> Result<Self> {
        if bounds.width().min(bounds.height()) <= 0.0 {
            bail_argument!("The area {} is empty. Give west, south, east and north, in that order.", bounds.text());
        }
        let whole = Geometries::rectangle(&bounds)?.densify(bounds.width().max(bounds.height()) / 4.0)?;
        Ok(Self { shapes: whole, crs: crs.horizontal()?, features: None, raster })
    }

    /// A box that was unrolled past the antimeridian has its places rolled back. A layer's polygons keep their own longitudes.
    pub fn rolled_back(&self) -> impl Fn([f64; 2]) -> [f64; 2] {
        let turn = self.crs.period().filter(|_| self.features.is_none());
        move |[x, y]| [turn.map_or(x, |turn| x - turn * (x / turn).round()), y]
    }

    /// With the type of their names.
    pub fn strata(&self, by: Option<&String>) -> Result<(&'static str, Strata)> {
        let Some((layer, all)) = &self.features else {
            bail_argument!("Strata are polygons, or a raster's classes. For even cover of this area, pass size.")
        };
        let (dtype, names) = match by.map(|name| layer.field(name)).transpose()? {
            Some(field) => (
                if field.dtype.starts_with("int") {
                    "int64"
                } else if field.is_number() && !field.is_whole() {
                    "float64"
                } else {
                    "text"
                },
                all.cells(&field)?,
            ),
            None => ("int64", all.ids().into_iter().map(Value::from).collect()),
        };
        let (mut strata, mut places) = (Strata::new(), std::collections::HashMap::new());
        for ((feature, name), _) in (0..).zip(names).zip(self.shapes.bounds()).filter(|(_, bounds)| bounds.is_some()) {
            let place = *places.entry(name.to_string()).or_insert(strata.len());
            strata.resize(strata.len().max(place + 1), (name, Vec::new()));
            strata[place].1.push(feature);
        }
        Ok((dtype, strata))
    }
}
