//! The grid of a raster that is made from features.

use super::{Ground, GroundGrid};
use crate::prelude::*;

/// On a map whose scale is this near to 1, cells have round sides in its own unit.
const NEARLY_TRUE: f64 = 0.01;

/// Flatten it into a tool's arguments.
#[input]
pub struct GridChoice {
    /// A raster whose grid to use. Give this or resolution.
    pub like: Option<InputRaster>,
    /// A cell's side on the ground, in unit. The grid is in the layer's CRS.
    pub resolution: Option<f64>,
}

impl GridChoice {
    pub fn is_given(&self) -> bool {
        self.like.is_some() || self.resolution.is_some()
    }

    /// That of `like`, or one over the bounds and `margin` metres round them.
    pub fn grid(&self, crs: &Crs, bounds: &Bounds, margin: f64, unit: LengthUnit) -> Result<(Grid, Crs)> {
        match (&self.like, self.resolution) {
            (Some(like), None) => {
                let channel = like.dataset().channel(Some(1))?;
                Ok((channel.grid, GroundGrid::crs_of(&channel)?.horizontal()?))
            }
            (None, Some(side)) if side > 0.0 => {
                Ok((over(crs, bounds, margin, side * unit.metres())?, crs.horizontal()?))
            }
            _ => bail_argument!("Give exactly one of like, and a resolution above 0."),
        }
    }

    /// Has the way from a layer's CRS to that of `like` checked.
    pub fn plan(&self, plan: Plan, dataset: &Dataset, layer: &Layer) -> Result<Plan> {
        let Some(like) = &self.like else { return Ok(plan) };
        Ok(Reconciler::onto_raster(dataset, layer, &like.dataset().channel(Some(1))?)?.plan(plan))
    }
}

/// Its edges are multiples of its cells' sides, so that grids of different layers line up.
fn over(crs: &Crs, bounds: &Bounds, margin: f64, metres: f64) -> Result<Grid> {
    let (middle, probe, ground) = (bounds.lattice(2)[4], 1.0 / crs.metres_per_unit(), Ground::of(crs));
    let near =
        ground.positions(&[middle, Point::new(middle.x + probe, middle.y), Point::new(middle.x, middle.y + probe)])?;
    let scales = [1, 2].map(|other| super::chord(near[0], near[other]));
    let is_true =
        !crs.is_geographic() && scales.iter().all(|scale| (scale - 1.0).abs() < NEARLY_TRUE || scale.is_nan());
    let [mut across, down] = scales.map(|scale| metres * probe / if is_true { 1.0 } else { scale.max(0.01) });
    let cells = margin / metres;
    let [mut west, south] = [bounds.min_x / across, bounds.min_y / down].map(|edge| (edge - cells).floor());
    let [mut east, north] = [bounds.max_x / across, bounds.max_y / down].map(|edge| (edge + cells).floor() + 1.0);
    if let Some(turn) = crs.period().filter(|turn| (east - west) * across > *turn) {
        east = (turn / across / 2.0).ceil();
        (west, across) = (-east, turn / east / 2.0);
    }
    let pole = if crs.is_geographic() { (crs.full_turn() / 4.0 / down).floor().max(1.0) } else { f64::INFINITY };
    let north = north.clamp(1.0 - pole, pole);
    let [width, height] = [east - west, (north - south.max(-pole)).max(1.0)];
    if width * height > call::limit("cells").map_or(1e10, |limit| limit as f64)
        || width.max(height) > f64::from(i32::MAX)
    {
        let size = format!("{} x {} cells of {metres} m", rounded(width), rounded(height));
        bail!(
            "limit_exceeded",
            "The grid would have {size}. Choose a coarser resolution; it is a length on the ground, never degrees."
        );
    }
    let transform = Affine { a: across, b: 0.0, c: west * across, d: 0.0, e: -down, f: north * down };
    Ok(Grid { size: Size { width: width as u32, height: height as u32 }, transform })
}
