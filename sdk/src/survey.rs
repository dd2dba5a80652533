//! Points spread over a dataset, which stand for it in every measurement.

use crate::ground::bounds_of_places;
use crate::prelude::*;

const LATTICE_STEPS: u32 = 20;
const SAMPLED_FEATURES: u32 = 500;
const SAMPLED_VERTICES: usize = 1000;

pub struct Survey {
    pub crs: Crs,
    /// In the dataset's own CRS.
    pub points: Vec<Point>,
    /// Those of them that are on the Earth: each in the dataset's CRS, and in WGS 84.
    pub places: Vec<(Point, Point)>,
    /// False for a local CRS, or another planet's.
    pub is_terrestrial: bool,
    /// A raster's, in the CRS's unit.
    pub cell_size: Option<f64>,
    /// The area for which a warp picks its one operation. Vectors get one for each point.
    pub warp_area: Option<Bounds>,
}

impl Survey {
    pub fn take(dataset: &Dataset) -> Result<Self> {
        let (crs, points, cell_size, warp_area) = if dataset.is_raster() {
            let raster = dataset.raster()?;
            let placement = raster.placement(&dataset.name)?;
            // Cell centres, since the edge of a world grid may lie on a pole.
            let whole = raster.size().rectangle();
            let centres = Bounds::new(0.5, 0.5, whole.max_x - 0.5, whole.max_y - 0.5).lattice(LATTICE_STEPS);
            let (points, area) = (placement.locate(&centres, &placement.crs)?, placement.wgs84_bounds().ok().flatten());
            (placement.crs, points, raster.transform().map(|transform| transform.resolution()[0]), area)
        } else {
            let layer = dataset.layer()?;
            (Crs::required(layer.crs()?, &dataset.name)?, vertices(&layer)?, None, None)
        };
        let degrees =
            crs.transformer_to(&Crs::wgs84()?).ok().map(|transformer| transformer.transform(&points)).transpose()?;
        let is_terrestrial = degrees.is_some();
        let places = points
            .iter()
            .copied()
            .zip(degrees.unwrap_or_default())
            .filter(|(_, place)| place.is_somewhere() && place.y.abs() <= 90.0)
            .collect();
        Ok(Self { crs, points, places, is_terrestrial, cell_size, warp_area })
    }

    /// The places in the dataset's own CRS.
    pub fn native(&self) -> Vec<Point> {
        self.places.iter().map(|(point, _)| *point).collect()
    }

    /// The places in WGS 84.
    pub fn degrees(&self) -> Vec<Point> {
        self.places.iter().map(|(_, place)| *place).collect()
    }

    /// West exceeds east across the antimeridian.
    pub fn extent(&self) -> Option<Bounds> {
        bounds_of_places(&self.degrees())
    }
}

/// Each sampled feature counts alike, so one detailed coastline cannot outvote the rest.
fn vertices(layer: &Layer) -> Result<Vec<Point>> {
    let geometries = layer.sample(SAMPLED_FEATURES)?.geometries();
    let count = geometries.type_codes().len();
    let mut chosen = Vec::new();
    for index in 0..count as u32 {
        let all: Vec<Point> = geometries.paths(index)?.into_iter().flatten().filter(Point::is_somewhere).collect();
        chosen.extend(all.iter().step_by(all.len().div_ceil(SAMPLED_VERTICES / count).max(1)));
    }
    Ok(chosen)
}
