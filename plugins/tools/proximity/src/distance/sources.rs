//! What distances are measured from: which cells are sources themselves, and the sites that the rest are measured to.

use std::rc::Rc;

use geowarrant_kit::blocks::Resampled;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{GroundGrid, narrowest_bounds};

use super::features::Features;
use super::marks::{Marks, Pick, To};
use crate::sites::{Gathering, Sites};

#[input]
pub struct SourceArguments {
    /// A layer of any shapes, or a raster whose cells other than 0 are the sources.
    sources: InputDataset,
    /// Which layer of sources.
    layer: Option<String>,
    /// Which band of sources. Default 1.
    band: Option<u32>,
    /// The true CRS of sources, if missing or wrong.
    src_crs: Option<String>,
    #[arg(flatten)]
    table: TableReading,
    /// Only the features that meet this SQL condition.
    #[arg(rename = "where")]
    condition: Option<String>,
    /// Only the cells with these values.
    values: Option<Vec<f64>>,
    /// What to measure to. shapes gives 0 inside a polygon; edge is the outline of all polygons together, as a coast is;
    /// outlines is that of each; nodata is a raster's empty cells. Default shapes.
    to: Option<To>,
    /// For nearest: the numeric field that tells features apart. Default: the FID.
    field: Option<String>,
}

pub enum Sources {
    Features { dataset: Dataset, layer: Layer, field: Option<Field>, to: To },
    Cells { channel: Channel, pick: Pick },
}

pub struct Found {
    pub marks: Marks,
    input: Option<(Channel, Option<Resampled>)>,
    pub count: u64,
}

impl Found {
    pub fn input_to<'a>(&'a self, blocks: Blocks<'a>) -> Blocks<'a> {
        self.input
            .iter()
            .fold(blocks, |blocks, (channel, resampled)| blocks.resampled_at(channel, [0, 0], resampled.as_ref()))
    }
}

impl SourceArguments {
    pub fn open(&self, tells_nearest: bool) -> Result<Sources> {
        let (dataset, to) = (
            self.sources.dataset(self.layer.as_ref()).with("src_crs", self.src_crs.as_ref()),
            self.to.unwrap_or(To::Shapes),
        );
        if self.field.is_some() && !tells_nearest {
            bail_argument!("field names the nearest feature. Pass nearest: true as well.");
        } else if tells_nearest && matches!(to, To::Edge | To::Nodata) {
            bail_argument!("An edge or a void has no nearest feature to tell. Leave out nearest, or use to: outlines.");
        } else if dataset.is_raster() {
            let channel = dataset.channel(self.band)?;
            let is_single = channel.is_single()?;
            let pick = match (to, &self.values, self.condition.is_some() || self.field.is_some()) {
                (To::Shapes, None, false) => Pick::NotZero,
                (To::Shapes, Some(values), false) => Pick::Values(
                    values.iter().map(|own| if is_single { f64::from(*own as f32) } else { *own }).collect(),
                ),
                (To::Nodata, None, false) => Pick::Nodata,
                _ => bail_argument!(
                    "{} is a raster, whose sources are chosen by either values or to: nodata.",
                    dataset.name
                ),
            };
            return Ok(Sources::Cells { channel, pick });
        } else if self.values.is_some() || self.band.is_some() || to == To::Nodata {
            bail_argument!(
                "{} is a layer, which takes no band, values or to: nodata. Choose its features with where.",
                dataset.name
            );
        }
        let dataset = self.table.applied_to(dataset);
        let layer = dataset.layer()?.spatial()?;
        let field = self.field.as_ref().map(|name| layer.field(name)).transpose()?;
        if let Some(field) = field.as_ref().filter(|field| !field.is_number()) {
            bail_argument!(
                "{} is {}, and cells hold numbers. Leave out field to get the FID.",
                field.name,
                field.dtype
            );
        }
        self.condition.iter().try_for_each(|condition| layer.set_condition(condition))?;
        Ok(Sources::Features { dataset, layer, field, to })
    }
}

impl Sources {
    pub fn crs(&self) -> Result<Crs> {
        match self {
            Self::Features { dataset, layer, .. } => Crs::required(layer.crs()?, &dataset.name),
            Self::Cells { channel, .. } => GroundGrid::crs_of(channel),
        }
    }

    pub fn bounds(&self) -> Result<Bounds> {
        let (dataset, layer) = match self {
            Self::Features { dataset, layer, .. } => (dataset, layer),
            Self::Cells { channel, .. } => return Ok(channel.grid.bounds()),
        };
        let mut places = Vec::new();
        layer.for_each_batch(|batch| {
            // Along each part's diagonal, so that no gap is seen within one.
            for own in batch.geometries().explode()?.0.bounds().into_iter().flatten() {
                let (from, to, steps) = (
                    Point::new(own.min_x, own.min_y),
                    Point::new(own.max_x, own.max_y),
                    if own.width() > 0.0 { 4 } else { 1 },
                );
                places.extend((0..=steps).map(|step| from.towards(to, f64::from(step) / f64::from(steps))));
            }
            Ok(())
        })?;
        narrowest_bounds(dataset, &self.crs()?, &places)
    }

    /// Of what tells the nearest.
    pub fn quantity(&self) -> Result<Quantity> {
        match self {
            Self::Cells { channel, .. } => channel.quantity(),
            Self::Features { layer, field: Some(field), .. } => layer.quantity(&field.name),
            Self::Features { .. } => Ok(Quantity::derived(Kind::Identifier, "it is the FID of the nearest feature")),
        }
        .map(|own| if own.kind == Kind::Amount { own.copied(Copied::Cells, "sources") } else { own })
    }

    /// With `marks_all`, every source marks a cell, and there are no sites.
    pub fn find(&self, grid: Grid, crs: &Crs, cells: &GroundGrid, marks_all: bool) -> Result<(Found, Sites)> {
        let mut gathering = Gathering::default();
        let (found, name) = match self {
            Self::Cells { channel, pick } => {
                let layout = |grid: Grid| (grid.transform.to_array(), grid.size.width, grid.size.height);
                let is_same = layout(channel.grid) == layout(grid) && self.crs()?.horizontal()?.text() == crs.text();
                if !is_same && (marks_all || matches!(pick, Pick::Nodata)) {
                    bail!(
                        "grid_mismatch",
                        "{} is not on the output's grid, so some of its cells would be lost. Bring it there with raster_reproject and like.",
                        channel.name()
                    );
                }
                channel.require_no_fill(|_| matches!(pick, Pick::Values(_)))?;
                let count = if marks_all {
                    1
                } else {
                    super::cells::gather(channel, pick, &self.crs()?, cells, &mut gathering)?
                };
                let resampled = (!is_same).then(|| {
                    Ok::<_, Error>(Resampled {
                        warp: Warp::new(&channel.raster),
                        grid,
                        crs: Rc::new(crs.horizontal()?),
                    })
                });
                (
                    Found {
                        marks: Marks::Read(pick.clone()),
                        input: Some((channel.clone(), resampled.transpose()?)),
                        count,
                    },
                    channel.name(),
                )
            }
            Self::Features { dataset, layer, field, to } => {
                let reconciler = Reconciler::new(dataset, layer, None, Some(crs.horizontal()?), Some(grid.bounds()))?;
                let mut features = Features::new(self.crs()?, reconciler, grid, cells, *to, marks_all);
                let count = features.read(dataset, layer, field.as_ref(), &mut gathering)?;
                (Found { marks: features.burn()?, input: None, count }, dataset.name.as_str())
            }
        };
        if found.count == 0 {
            bail!("no_data", "{name} has no source to measure from. Check values or where.");
        }
        Ok((found, gathering.finish()?))
    }
}
