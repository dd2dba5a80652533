//! A box or a GeoJSON geometry, as a call gives it.

use serde::Deserialize;

use crate::described_as;
use crate::prelude::*;
use crate::report::size_of;

const MAX_ECHOED_BYTES: usize = 2000;
/// GeoJSON's types, and how deep each nests its positions.
const TYPES: &[(&str, u32)] =
    &[("Point", 0), ("MultiPoint", 1), ("LineString", 1), ("MultiLineString", 2), ("Polygon", 2), ("MultiPolygon", 3)];

/// `[minx, miny, maxx, maxy]`, `[x, y]`, or a GeoJSON geometry, feature or collection.
#[derive(Clone, Deserialize)]
pub struct Place(pub Value);

described_as!(Place, {"anyOf": [{"type": "object"}, {"type": "array", "items": {"type": "number"}}]});

impl Place {
    pub fn is_box(&self) -> bool {
        self.0.is_array()
    }

    /// Perhaps invalid. `turn` is 360 degrees in the unit of longitudes, where a box may cross the antimeridian.
    pub fn geometries(&self, turn: Option<f64>) -> Result<Geometries> {
        if self.is_box() {
            return Geometries::rectangle(&self.bounds(turn)?);
        }
        let shapes = Geometries::parse(&self.parts()?.0)?;
        if turn == Some(360.0) { shapes.read_long_edges(&Crs::wgs84()?) } else { Ok(shapes) }
    }

    /// `turn` is the width of the world in a CRS that wraps round it.
    pub fn bounds(&self, turn: Option<f64>) -> Result<Bounds> {
        let Some(items) = self.0.as_array() else {
            return Bounds::of(self.parts()?.1).ok_or_else(|| malformed("it has no coordinates"));
        };
        let bounds = match items.iter().map(Value::as_f64).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[x, y]) => Bounds::new(x, y, x, y),
            Some(&[west, south, east, north] | &[west, south, _, east, north, _]) => {
                Bounds::new(west, south, east, north)
            }
            _ => return Err(malformed("a box has four numbers")),
        };
        match turn {
            _ if bounds.height() < 0.0 => Err(malformed("the box's miny exceeds its maxy")),
            Some(turn) if bounds.width() < 0.0 && bounds.width() >= -turn => {
                Ok(Bounds { max_x: bounds.max_x + turn, ..bounds })
            }
            _ if bounds.width() < 0.0 => Err(malformed("the box's minx exceeds its maxx")),
            _ => Ok(bounds),
        }
    }

    /// Itself, or its bounds if it is too long to repeat.
    pub fn brief(&self) -> Result<Value> {
        if size_of(&self.0) <= MAX_ECHOED_BYTES { Ok(self.0.clone()) } else { Ok(json!(self.bounds(None)?.to_array())) }
    }

    /// Has the `spatial_query` domain check that it lies where the caller thinks.
    pub fn plan(&self, crs: Option<&str>, purpose: Option<&str>, dataset: &Dataset) -> Result<Plan> {
        let choice = json!({"geometry": self.brief()?, "purpose": purpose.map(|text| clip(text, 1000))});
        Ok(Plan::new()
            .decide("spatial_query", choice, dataset)
            .with_all(facts::SpatialQuery { geometry_crs: crs.map(str::to_owned), crs_argument: None }))
    }

    /// Each geometry as well-known text, and all their vertices.
    fn parts(&self) -> Result<(Vec<String>, Vec<Point>)> {
        let (mut pending, mut texts, mut vertices) = (vec![&self.0], Vec::new(), Vec::new());
        while let Some(object) = pending.pop() {
            let kind = object["type"].as_str().unwrap_or_default();
            if object.get("crs").is_some_and(|crs| !crs.is_null()) {
                return Err(malformed(
                    "its crs member would be ignored. Take that out, and pass the CRS as geometry_crs",
                ));
            } else if let Some(members) = object["features"].as_array().or(object["geometries"].as_array()) {
                pending.extend(members);
            } else if let Some(geometry) = object.get("geometry") {
                pending.extend(Some(geometry).filter(|geometry| !geometry.is_null()));
            } else {
                let known = TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(kind));
                let (name, depth) = known.ok_or_else(|| malformed(&format!("its type is {:?}", clip(kind, 40))))?;
                let text = nest(&object["coordinates"], *depth, &mut vertices);
                let text = text.ok_or_else(|| {
                    malformed(&format!(
                        "a {name} nests its [x, y] pairs in {depth} further list(s), none of them empty"
                    ))
                })?;
                texts.push(if *depth == 0 { format!("{name}({text})") } else { format!("{name}{text}") });
            }
        }
        Ok((texts, vertices))
    }
}

fn nest(coordinates: &Value, depth: u32, vertices: &mut Vec<Point>) -> Option<String> {
    if depth == 0 {
        let (x, y) = (coordinates[0].as_f64()?, coordinates[1].as_f64()?);
        vertices.push(Point::new(x, y));
        return Some(format!("{x:e} {y:e}"));
    }
    let inner =
        coordinates.as_array().filter(|items| !items.is_empty())?.iter().map(|item| nest(item, depth - 1, vertices));
    Some(format!("({})", inner.collect::<Option<Vec<_>>>()?.join(",")))
}

fn malformed(cause: &str) -> Error {
    err_argument!("The geometry or box cannot be read: {cause}. Give [minx, miny, maxx, maxy] or a GeoJSON geometry.")
}
