//! One point for each feature of a layer, with some of its numbers.

use super::{Ground, Position};
use crate::ground::bounds_of_places;
use crate::prelude::*;

/// Each takes about 100 bytes in the tools that hold them all.
const MOST_POINTS: u64 = 12_000_000;

pub struct Points {
    pub crs: Crs,
    /// NaN for a feature without geometry.
    pub places: Vec<Point>,
    /// For each field, with NaN for null.
    pub columns: Vec<Vec<f64>>,
    /// The highest among the shapes that their centroids stand for. 0 where there are multipoints.
    pub dimension_of_shapes: Option<u32>,
    /// The narrowest round them, which may run past the antimeridian.
    pub bounds: Bounds,
    name: String,
}

impl Points {
    /// Of all the features, or of so many spread over the layer.
    pub fn read(dataset: &Dataset, layer: &Layer, fields: &[&Field], sample: Option<u32>) -> Result<Self> {
        let (crs, name) = (Crs::required(layer.crs()?, &dataset.name)?, dataset.name.clone());
        let count = layer.feature_count()?;
        if count > MOST_POINTS {
            bail!(
                "limit_exceeded",
                "{name} has {count} features, and this tool takes {MOST_POINTS}. Work on a part of it."
            );
        } else if let Some(field) = fields.iter().find(|field| !field.is_number()) {
            bail_argument!(
                "{} is {}, and numbers are needed. Choose another field, or cast it with vector_edit.",
                field.name,
                field.dtype
            );
        }
        let (mut places, mut columns, mut dimension_of_shapes) = (Vec::new(), vec![Vec::new(); fields.len()], None);
        let mut add = |batch: Batch| {
            let mut shapes = batch.geometries();
            if shapes.vertex_counts().iter().any(|count| *count > 1) {
                let dimensions = shapes.flat_types().into_iter().filter_map(GeometryType::dimension);
                dimension_of_shapes = dimension_of_shapes.max(Some(dimensions.max().unwrap_or(2)));
                shapes = Repairs::keeping_collapsed().apply(shapes, &[])?.derive("centroid", Some(&crs))?;
            }
            let corner = |own: Option<Bounds>| {
                own.map_or(Point::new(f64::NAN, f64::NAN), |own| Point::new(own.min_x, own.min_y))
            };
            places.extend(shapes.bounds().into_iter().map(corner));
            for (column, field) in columns.iter_mut().zip(fields) {
                column.extend(
                    batch
                        .numbers(field)?
                        .into_iter()
                        .map(|value| value.filter(|own| own.is_finite()).unwrap_or(f64::NAN)),
                );
            }
            Ok(())
        };
        match sample {
            Some(limit) => add(layer.sample(limit)?)?,
            None => {
                layer.read_only(&Vec::from_iter(fields.iter().map(|field| field.name.clone())), true)?;
                layer.for_each_batch(add)?;
                layer.read_only(&layer.column_names(), true)?;
            }
        }
        let bounds = narrowest_bounds(dataset, &crs, &places)?;
        Ok(Self { crs, places, columns, dimension_of_shapes, bounds, name })
    }

    /// On the map where that is true, and otherwise on the ellipsoid.
    pub fn ground(&self) -> Ground {
        Ground::or_true_map(&self.crs, &self.bounds)
    }

    /// NaN for a feature without geometry.
    pub fn positions(&self, ground: &Ground) -> Result<Vec<Position>> {
        let positions = ground.positions_from(&self.crs, &self.places)?;
        let is_lost = |(place, position): (&Point, &Position)| place.is_somewhere() && !position[0].is_finite();
        if self.places.iter().zip(&positions).any(is_lost) {
            let (name, crs) = (&self.name, ground.crs()?.label());
            bail!(
                "no_transformation",
                "Some points of {name} have no place in {crs}. Clip it first, or correct its CRS with src_crs."
            );
        }
        Ok(positions)
    }

    /// For a tool whose method is about points. A polygon may stand for its centroid, and a line or a multipoint may not.
    pub fn require_single(&self) -> Result<()> {
        match self.dimension_of_shapes {
            Some(0 | 1) => bail!(
                "unsupported_geometry",
                "{} has lines or multipoints. Make single points first, with explode or centroid in vector_overlay.",
                self.name
            ),
            Some(_) => {
                warning!("centroids_used", "{} has polygons, and each counts as a point at its centroid.", self.name)
            }
            None => {}
        }
        Ok(())
    }
}

/// Round a dataset's places, past the antimeridian if that is shorter. Fails if there are none, or if they belie their CRS.
pub fn narrowest_bounds(dataset: &Dataset, crs: &Crs, places: &[Point]) -> Result<Bounds> {
    let name = &dataset.name;
    let plain = Bounds::of(places.iter().copied())
        .ok_or_else(|| err!("no_data", "{name} has no feature with a geometry. Choose another layer."))?;
    let (across, down) = (plain.max_x.max(-plain.min_x), plain.max_y.max(-plain.min_y));
    let is_like_degrees =
        crs.kind() == "projected" && across <= 360.0 && down <= 90.0 && dataset.setting("src_crs").is_none();
    if is_like_degrees || (crs.is_geographic() && down > crs.full_turn() / 4.0 + 1e-6) {
        let facts = format!("{name} covers {}, which does not suit {}", plain.text(), crs.label());
        bail!(
            "source_crs_implausible",
            "{facts}. Check that x comes first, and state its true CRS with src_crs, even if it is that one."
        );
    }
    let Some(turn) = crs.period().filter(|turn| plain.width() > turn / 2.0) else { return Ok(plain) };
    let longitudes = Vec::from_iter(places.iter().map(|place| Point::new(place.x * 360.0 / turn, 0.0)));
    let round = bounds_of_places(&longitudes).filter(|own| own.width() < 0.0 && degrees_across(own) < 180.0);
    Ok(round.map_or(plain, |own| Bounds {
        min_x: own.min_x * turn / 360.0,
        max_x: (own.max_x + 360.0) * turn / 360.0,
        ..plain
    }))
}
