//! Features as a layer, with fields of the types that their values have.

use std::collections::HashMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Added, NewLayer, wkb};

/// They are held in memory until every field's type is known.
pub const MOST_FEATURES: usize = 500_000;
/// The service gives it as a feature's `id`.
const INDEX_FIELD: &str = "system_index";

pub struct Table {
    pub columns: Vec<Added>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// The columns are in the order in which they are first met.
    pub fn of(records: impl IntoIterator<Item = serde_json::Map<String, Value>>) -> Self {
        let (mut names, mut places, mut rows) = (Vec::new(), HashMap::new(), Vec::new());
        for record in records {
            let mut row = vec![Value::Null; names.len()];
            for (name, value) in record {
                let place = *places.entry(name).or_insert_with_key(|name| {
                    names.push(name.clone());
                    names.len() - 1
                });
                row.resize(names.len(), Value::Null);
                row[place] = value;
            }
            rows.push(row);
        }
        rows.iter_mut().for_each(|row| row.resize(names.len(), Value::Null));
        let column = |(place, name): (usize, String)| {
            let are_all = |test: fn(&Value) -> bool| rows.iter().all(|row| row[place].is_null() || test(&row[place]));
            let types = [
                ("int64", Value::is_i64 as fn(&Value) -> bool),
                ("float64", Value::is_number),
                ("bool", Value::is_boolean),
            ];
            let dtype = types.into_iter().find(|(_, test)| are_all(*test)).map_or("text", |(dtype, _)| dtype);
            // Lists and dictionaries stay whole, as JSON.
            let other = rows
                .iter_mut()
                .map(|row| &mut row[place])
                .filter(|cell| dtype == "text" && !cell.is_null() && !cell.is_string());
            other.for_each(|cell| *cell = cell.to_string().into());
            (Field::new(name, dtype), None)
        };
        Self { columns: names.into_iter().enumerate().map(column).collect(), rows }
    }

    /// `shapes` are well-known binary in WGS 84, and an empty shape stands for none.
    pub fn write(&self, output: &OutputVector, shapes: Option<&[Vec<u8>]>) -> Result<Written> {
        let crs = Crs::wgs84()?;
        NewLayer::new(output, &self.columns, shapes.map(|_| (GeometryType::Unknown, &crs)))?.write(|put| {
            (0..self.rows.len()).step_by(BATCH_SIZE as usize).try_for_each(|first| {
                let some = first..self.rows.len().min(first + BATCH_SIZE as usize);
                put(
                    &self.rows[some.clone()],
                    shapes.map(|shapes| Geometries::decode(&shapes[some])?.without_empty()).transpose()?,
                )
            })
        })
    }
}

pub fn write_features(features: Vec<Value>, output: &OutputVector) -> Result<Written> {
    let unreadable = || err!("remote_failed", "Earth Engine sent a geometry that is not GeoJSON. Nothing was written.");
    let shapes = features
        .iter()
        .map(|feature| encoded(&feature["geometry"]).ok_or_else(unreadable))
        .collect::<Result<Vec<_>>>()?;
    let has_shapes = features.iter().any(|feature| {
        !list(&feature["geometry"]["coordinates"]).is_empty() || feature["geometry"]["geometries"].is_array()
    });
    let record = |mut feature: Value| {
        let mut record =
            if let Value::Object(properties) = feature["properties"].take() { properties } else { Default::default() };
        record.entry(INDEX_FIELD).or_insert(feature["id"].take());
        record
    };
    Table::of(features.into_iter().map(record)).write(output, has_shapes.then_some(&shapes))
}

fn encoded(geometry: &Value) -> Option<Vec<u8>> {
    let each = |items: &Value, encode: &dyn Fn(&Value) -> Option<Vec<u8>>| {
        list(items).iter().map(encode).collect::<Option<Vec<_>>>().map(Vec::into_iter)
    };
    let place = |place: &Value| Some([place[0].as_f64()?, place[1].as_f64()?]);
    let path = |places: &Value| list(places).iter().map(place).collect::<Option<Vec<_>>>().map(Vec::into_iter);
    let (point, line) = (|at: &Value| place(at).map(wkb::point), |places: &Value| path(places).map(wkb::line));
    let polygon =
        |rings: &Value| Some(wkb::polygon(list(rings).iter().map(path).collect::<Option<Vec<_>>>()?.into_iter()));
    let coordinates = &geometry["coordinates"];
    match text(&geometry["type"]) {
        "Point" => point(coordinates),
        "LineString" | "LinearRing" => line(coordinates),
        "Polygon" => polygon(coordinates),
        "MultiPoint" | "" => Some(wkb::multi(GeometryType::MultiPoint, each(coordinates, &point)?)),
        "MultiLineString" => Some(wkb::multi(GeometryType::MultiLineString, each(coordinates, &line)?)),
        "MultiPolygon" => Some(wkb::multi(GeometryType::MultiPolygon, each(coordinates, &polygon)?)),
        "GeometryCollection" => {
            Some(wkb::multi(GeometryType::GeometryCollection, each(&geometry["geometries"], &encoded)?))
        }
        _ => None,
    }
}
