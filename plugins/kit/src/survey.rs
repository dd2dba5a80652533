//! Points spread over a dataset, which stand for it in every measurement.

use crate::ground::{bounds_of_places, degrees_outside, middle};
use crate::prelude::*;

const LATTICE_STEPS: u32 = 20;
const SAMPLED_FEATURES: u32 = 500;
const SAMPLED_VERTICES: usize = 1000;
/// The standard ones for Europe, the contiguous United States, Alaska and Australia.
const REGIONAL_EQUAL_AREA: &[&str] = &["EPSG:3035", "EPSG:5070", "EPSG:3338", "EPSG:3577"];
const EQUAL_EARTH: &str = "EPSG:8857";

/// Where a dataset lies, from a bounded number of its points.
#[non_exhaustive]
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
        Ok(Self { cell_size, warp_area, ..Self::of(crs, points)? })
    }

    /// Of a rectangle in this CRS.
    pub fn over(crs: Crs, bounds: &Bounds) -> Result<Self> {
        Self::of(crs, bounds.lattice(LATTICE_STEPS))
    }

    /// Of points that come from no dataset.
    pub fn of(crs: Crs, points: Vec<Point>) -> Result<Self> {
        let degrees =
            crs.transformer_to(&Crs::wgs84()?).ok().map(|transformer| transformer.transform(&points)).transpose()?;
        let is_terrestrial = degrees.is_some();
        let places = points
            .iter()
            .copied()
            .zip(degrees.unwrap_or_default())
            .filter(|(_, place)| place.is_somewhere() && place.y.abs() <= 90.0)
            .collect();
        Ok(Self { crs, points, places, is_terrestrial, cell_size: None, warp_area: None })
    }

    /// With only the places that lie within both extents, if there are any.
    pub fn where_it_meets(self, other: Option<&Self>) -> Result<Self> {
        let (Some(other), Some(own_extent), Some(other_extent)) = (other, self.extent(), other.and_then(Self::extent))
        else {
            return Ok(self);
        };
        let inside = |extent: Bounds| move |place: &Point| degrees_outside(&extent, *place) <= 0.0;
        let visiting: Vec<Point> = other.degrees().into_iter().filter(inside(own_extent)).collect();
        let mut places: Vec<_> =
            Crs::wgs84()?.transformer_to(&self.crs)?.transform(&visiting)?.into_iter().zip(visiting).collect();
        places.extend(self.places.iter().filter(|(_, place)| inside(other_extent)(place)));
        Ok(if places.is_empty() { self } else { Self { places, ..self } })
    }

    /// A conformal and an equal-area CRS that are usual there. None for data that is nowhere.
    pub fn usual_crss(&self) -> Result<Option<[String; 2]>> {
        let Some(extent) = self.extent() else { return Ok(None) };
        let (centre, width) = (middle(&extent), degrees_across(&extent));
        let zone = (((centre.x + 180.0) / 6.0) as u32).min(59) + 1;
        // Polar stereographic where the UTM zones give out.
        let conformal = match centre.y {
            north if north > 84.0 || (north > 70.0 && width > 60.0) => 3413,
            south if south < -80.0 || (south < -70.0 && width > 60.0) => 3031,
            latitude if latitude >= 0.0 => 32600 + zone,
            _ => 32700 + zone,
        };
        let suits = |code: &&&str| {
            Crs::parse(code)
                .ok()
                .and_then(|crs| crs.area_of_use())
                .is_some_and(|area| self.lies_within(&area.bounds, 0.0))
        };
        let equal_area = match REGIONAL_EQUAL_AREA.iter().find(suits) {
            Some(code) => (*code).to_owned(),
            None if width <= 120.0 && extent.height() <= 90.0 => {
                format!("+proj=laea +lat_0={:.1} +lon_0={:.1} +datum=WGS84", centre.y, centre.x)
            }
            None if extent.min_y > 20.0 => "EPSG:6931".to_owned(),
            None if extent.max_y < -20.0 => "EPSG:6932".to_owned(),
            None => EQUAL_EARTH.to_owned(),
        };
        Ok(Some([format!("EPSG:{conformal}"), equal_area]))
    }

    /// To within a margin in degrees.
    pub fn lies_within(&self, area: &Bounds, margin: f64) -> bool {
        self.places.iter().all(|(_, place)| degrees_outside(area, *place) <= margin)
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
