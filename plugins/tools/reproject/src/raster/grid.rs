//! The output's grid, from the arguments that shape it.

use geowarrant_kit::prelude::*;

use super::footprint::{self, Footprint, north_up};

/// Of a cell. It keeps rounding noise from adding a row or column.
const SLACK: f64 = 1e-6;

#[input]
pub struct GridOptions {
    /// Cell size [x, y], or one number for both, in the unit of dst_crs. The top-left corner stays.
    #[arg(length = 1..=2)]
    resolution: Option<Vec<f64>>,
    /// Columns across the whole extent. Without height, cells are about square.
    #[arg(range = 1..)]
    width: Option<u32>,
    /// Rows down the whole extent.
    #[arg(range = 1..)]
    height: Option<u32>,
    /// The extent [minx, miny, maxx, maxy] in dst_crs. Default: all of the source.
    bounds: Option<[f64; 4]>,
    /// Another raster, whose CRS and grid the output takes exactly.
    pub like: Option<InputRaster>,
}

impl GridOptions {
    /// With `whole`, the default extent leaves out not even part of a cell.
    pub fn resolve(
        &self,
        raster: &Raster,
        placement: &Placement,
        dst_crs: Option<&str>,
        whole: bool,
    ) -> Result<(Crs, Grid)> {
        let stated = dst_crs.map(Crs::parse).transpose()?;
        let (target, copied) = match (&self.like, stated) {
            (Some(like), stated) => self.copy(like, stated).map(|(crs, grid)| (crs, Some(grid)))?,
            (None, Some(stated)) => (stated, None),
            (None, None) => {
                bail_argument!("The target is not named. Give dst_crs, or like to match another raster.");
            }
        };
        // Fails plainly where there is no way between the two.
        placement.crs.transformer_to(&target)?;
        let footprint = footprint::find(raster, placement, &target, whole)?;
        let grid = copied.map_or_else(|| self.shape(&footprint, &target), Ok)?;
        require_overlap(&grid.bounds(), &footprint, &target)?;
        Ok((target, grid))
    }

    fn copy(&self, like: &InputRaster, stated: Option<Crs>) -> Result<(Crs, Grid)> {
        if self.resolution.is_some() || self.width.is_some() || self.height.is_some() || self.bounds.is_some() {
            bail_argument!("like sets the whole grid. Leave out resolution, width, height and bounds.");
        }
        let model = Raster::open(&like.dataset())?;
        let transform = model.transform().ok_or_else(|| {
            err!("not_georeferenced", "{like} is not a single raster on a regular grid. Give another as like.")
        })?;
        let crs = match (model.crs()?, stated) {
            (Some(own), Some(stated)) if own.short_text() != stated.short_text() => {
                bail_argument!(
                    "{like} is in {}, but dst_crs is {}. Leave out dst_crs.",
                    own.short_text(),
                    stated.short_text()
                );
            }
            (own, stated) => {
                own.or(stated).ok_or_else(|| err!("missing_crs", "{like} has no CRS. State it with dst_crs."))?
            }
        };
        Ok((crs, Grid { size: model.size(), transform }))
    }

    fn shape(&self, footprint: &Footprint, target: &Crs) -> Result<Grid> {
        let extent = self.bounds.map_or(Ok(footprint.grid.bounds()), |bounds| extent(bounds, target))?;
        let lengths = [extent.width(), extent.height()];
        if let Some(resolution) = &self.resolution {
            let cell = [resolution[0], resolution[resolution.len() - 1].abs()];
            return self.by_resolution(&extent, cell, target);
        }
        let counts = match (self.width.map(f64::from), self.height.map(f64::from)) {
            (Some(width), Some(height)) => [width, height],
            (Some(width), None) => [width, width * lengths[1] / lengths[0]],
            (None, Some(height)) => [height * lengths[0] / lengths[1], height],
            (None, None) if self.bounds.is_none() => return Ok(footprint.grid),
            (None, None) => [0, 1].map(|axis| lengths[axis] / footprint.grid.transform.resolution()[axis]),
        };
        let counts = counts.map(|count| count.round().max(1.0));
        Ok(north_up(&extent, [0, 1].map(|axis| lengths[axis] / counts[axis]), counts))
    }

    fn by_resolution(&self, extent: &Bounds, cell: [f64; 2], target: &Crs) -> Result<Grid> {
        if cell.iter().any(|side| *side <= 0.0) {
            bail_argument!("resolution must be above zero. Give the cell size in the unit of dst_crs.");
        }
        let (width, height) = (extent.width(), extent.height());
        // Usually metres given for a CRS in degrees.
        if cell[0] > 2.0 * width && cell[1] > 2.0 * height {
            bail_argument!(
                "resolution is in the unit of dst_crs ({}), and a cell of {} is far larger than the whole extent of {} by {}. Give a smaller one, or a CRS in metres.",
                target.unit().name,
                cell[0],
                report::rounded(width),
                report::rounded(height)
            );
        }
        if self.width.is_some() || self.height.is_some() {
            call::warn("option_ignored", "resolution was given, so width and height were not used.");
        }
        Ok(north_up(extent, cell, [width / cell[0], height / cell[1]].map(|count| (count - SLACK).ceil().max(1.0))))
    }
}

fn extent([west, south, east, north]: [f64; 4], target: &Crs) -> Result<Bounds> {
    let crosses_antimeridian = target.is_geographic() && west > 0.0 && east < 0.0;
    let extent = Bounds::new(west, south, if crosses_antimeridian { east + target.full_turn() } else { east }, north);
    if extent.width() <= 0.0 || extent.height() <= 0.0 {
        bail_argument!("bounds has no area. Give [minx, miny, maxx, maxy] in dst_crs.");
    }
    Ok(extent)
}

fn require_overlap(extent: &Bounds, footprint: &Footprint, target: &Crs) -> Result<()> {
    let data = footprint.grid.bounds();
    let period = footprint.period.unwrap_or(0.0);
    let overlaps = |shift: f64| {
        extent.min_x + shift < data.max_x
            && data.min_x < extent.max_x + shift
            && extent.min_y < data.max_y
            && data.min_y < extent.max_y
    };
    if [-period, 0.0, period].into_iter().any(overlaps) {
        return Ok(());
    }
    let list = |bounds: &Bounds| bounds.to_array().map(|edge| ((edge * 1e4).round() / 1e4).to_string()).join(", ");
    Err(err!(
        "outside_extent",
        "The output would be empty: it covers [{}], and the data lies at [{}] in {} ({}). Give bounds in dst_crs, with x first.",
        list(extent),
        list(&data),
        target.label(),
        target.unit().name
    ))
}
