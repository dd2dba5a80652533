//! Where to search or load, in longitudes and latitudes.

use crate::prelude::*;

const TURN: f64 = 360.0;
/// A longer geometry is searched by its box, and tested here.
const MAX_SENT_BYTES: usize = 200_000;

pub struct StudyArea {
    /// In one piece across the antimeridian, where its longitudes go on past 180.
    pub shapes: Geometries,
    /// One, or one on each side of the antimeridian, which many servers mishandle.
    pub boxes: Vec<Bounds>,
    pub is_box: bool,
    /// What a server can take as `intersects`.
    pub geojson: Option<Value>,
    region: Region,
}

impl StudyArea {
    pub fn of(bbox: Option<&Vec<f64>>, geometry: Option<&Place>) -> Result<Option<Self>> {
        let place = match (bbox, geometry) {
            (Some(bbox), None) => Place(json!(bbox)),
            (None, Some(place)) => place.clone(),
            (None, None) => return Ok(None),
            _ => bail_argument!("Pass a box or a geometry, not both."),
        };
        let bounds = place.bounds(Some(TURN))?;
        if bounds.min_y < -90.0
            || bounds.max_y > 90.0
            || bounds.min_x < -TURN
            || bounds.max_x > 1.5 * TURN
            || bounds.width() > TURN
        {
            let remedy = "Give WGS 84 degrees, longitude first; crs_info converts points";
            bail_argument!("The area covers {}, which is not on the Earth. {remedy}.", bounds.text());
        }
        let shapes = place.geometries(Some(TURN))?;
        let is_sendable = shapes.faults()?.iter().all(Option::is_none) && bounds.min_x >= -180.0 && bounds.max_x <= 180.0
// Servers differ on which way round a longer edge runs.
&& bounds.width() <= 180.0;
        let geojson =
            only_geometry(&place.0).filter(|geometry| is_sendable && report::size_of(geometry) < MAX_SENT_BYTES);
        let mut area = Self::round(shapes.made_valid("The geometry")?)?;
        if place.is_box() && bounds.min_x < 180.0 && bounds.max_x > 180.0 {
            area.boxes =
                vec![Bounds { max_x: 180.0, ..bounds }, Bounds { min_x: -180.0, max_x: bounds.max_x - TURN, ..bounds }];
        }
        Ok(Some(Self { is_box: place.is_box(), geojson: geojson.map(right_handed), ..area }))
    }

    /// Of valid shapes in WGS 84.
    pub fn round(shapes: Geometries) -> Result<Self> {
        let wrapped = shapes.wrapped(-180.0, TURN)?;
        let extent =
            wrapped.extent().ok_or_else(|| Error::invalid_argument("The area has no geometry. Give one that has."))?;
        let half = |west: f64| {
            wrapped.clip(&Region::of(&Geometries::rectangle(&Bounds::new(west, -90.0, west + 180.0, 90.0))?)?)
        };
        let (region, (west, east)) = (Region::of(&wrapped)?, (half(-180.0)?, half(0.0)?));
        let sides =
            west.extent().zip(east.extent()).filter(|(west, east)| east.min_x - west.max_x > TURN - extent.width());
        let (shapes, boxes) = match sides {
            Some((western, eastern)) => {
                (Geometries::join(&[&east, &west.shifted(TURN, 0.0)?])?, vec![eastern, western])
            }
            None => (wrapped, vec![extent]),
        };
        Ok(Self { shapes, boxes, is_box: false, geojson: None, region })
    }

    /// Of a layer's features, wherever the file has them.
    pub fn of_layer(dataset: &Dataset) -> Result<Self> {
        let (layer, name) = (dataset.layer()?.spatial()?, &dataset.name);
        let crs = layer
            .crs()?
            .ok_or_else(|| err!("missing_crs", "{name} has no CRS. Give it one with vector_convert and src_crs."))?;
        Self::round(layer.read_all()?.geometries().made_valid(name)?.moved(&crs, &Crs::wgs84()?)?)
    }

    /// Of shapes in WGS 84.
    pub fn meets(&self, shapes: Geometries) -> Result<bool> {
        Ok(shapes
            .with_turns(Some(TURN), Some(Bounds::new(-180.0, -90.0, 180.0, 90.0)))?
            .intersects(&self.region)?
            .contains(&true))
    }
}

/// Of two boxes in degrees, whichever way round the Earth is shorter.
pub fn narrowest_union(one: Bounds, other: Bounds) -> Bounds {
    let ways = [0.0, -TURN, TURN].map(|shift| one.union(other.shifted(shift)));
    ways.into_iter().reduce(|best, way| if way.width() < best.width() - 1e-9 { way } else { best }).unwrap_or(one)
}

/// With shells counterclockwise and holes clockwise, as RFC 7946 has them. NASA's CMR takes no other.
fn right_handed(geometry: &Value) -> Value {
    let mut geometry = geometry.clone();
    let polygons = match text(&geometry["type"]) {
        "Polygon" => vec![&mut geometry["coordinates"]],
        "MultiPolygon" => geometry["coordinates"].as_array_mut().into_iter().flatten().collect(),
        _ => Vec::new(),
    };
    for rings in polygons.into_iter().filter_map(Value::as_array_mut) {
        for (index, ring) in rings.iter_mut().filter_map(Value::as_array_mut).enumerate() {
            let at = |vertex: &Value, axis: usize| vertex[axis].as_f64().unwrap_or(0.0);
            let edges = ring.iter().zip(ring.iter().cycle().skip(1));
            let clockwise: f64 = edges.map(|(a, b)| (at(b, 0) - at(a, 0)) * (at(b, 1) + at(a, 1))).sum();
            if (clockwise > 0.0) == (index == 0) {
                ring.reverse();
            }
        }
    }
    geometry
}

fn only_geometry(geojson: &Value) -> Option<&Value> {
    match list(&geojson["features"]) {
        [feature] => only_geometry(feature),
        _ if geojson["coordinates"].is_array() => Some(geojson),
        _ => geojson.get("geometry").and_then(only_geometry),
    }
}

/// Whether these could be longitudes and latitudes.
pub fn fits_degrees(bounds: &Bounds) -> bool {
    bounds.min_x >= -180.0 && bounds.max_x <= 360.0 && bounds.min_y >= -90.0 && bounds.max_y <= 90.0
}
