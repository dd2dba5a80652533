//! A layer's rows in memory, with indexes that are built when a query first needs them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use geowarrant_protocol::{Result, bail_argument};
use rusqlite::types::{Value as Cell, ValueRef};
use serde_json::Value;

use super::dialect::{MOMENT, in_utc};
use super::shapes::{self, Session, Stored};
use crate::geometry::{Geometries, Geometry, Index, Surroundings};
use crate::vector::layer::Layer;
use crate::vector::{Batch, distinct};

/// Each type, and a declaration that gives it the right affinity and tells it again in an answer.
pub const DECLARED: &[(&str, &str)] = &[
    ("bool", "BOOL_INT"),
    ("int16", "INT16"),
    ("int32", "INT32"),
    ("int64", "INTEGER"),
    ("float32", "FLOAT32"),
    ("float64", "REAL"),
    ("date", "DATE_TEXT"),
    ("time", "TIME_TEXT"),
    ("datetime", "DATETIME_TEXT"),
    ("binary", "BLOB"),
    ("text", "TEXT"),
    ("geometry", "GEOMETRY_BLOB"),
];

pub struct Table {
    pub name: String,
    layer: Arc<Layer>,
    pub columns: Vec<Column>,
    pub ids: Vec<i64>,
    pub geometries: Geometries,
    numbers: Vec<Option<u32>>,
    /// For each field, whether any statement can name it.
    is_filled: Vec<bool>,
    has_geometries: bool,
    boxes: OnceLock<Index>,
    outlines: OnceLock<Result<Surroundings>>,
}

pub struct Column {
    name: String,
    pub content: Content,
    /// From `*`.
    is_hidden: bool,
    by_value: OnceLock<HashMap<String, Vec<u32>>>,
}

pub enum Content {
    Field { dtype: &'static str, cells: Vec<Cell> },
    Geometry,
    Id,
}

impl Table {
    pub fn new(name: &str, layer: Arc<Layer>) -> Self {
        let is_spatial = layer.geometry_type.is_some();
        let names = is_spatial
            .then(|| "geometry".to_owned())
            .into_iter()
            .chain(layer.fields.iter().map(|field| field.name.clone()));
        let mut names = distinct(&names.collect::<Vec<_>>());
        names.rotate_left(usize::from(is_spatial));
        let contents = layer.fields.iter().map(|field| Content::Field { dtype: field.dtype, cells: Vec::new() });
        let column = |(name, content), is_hidden| Column { name, content, is_hidden, by_value: OnceLock::new() };
        let mut columns: Vec<_> =
            names.into_iter().zip(contents.chain([Content::Geometry])).map(|own| column(own, false)).collect();
        let key = layer.key().unwrap_or("fid");
        for (name, content) in [(key, Content::Id), ("fid", Content::Id)]
            .into_iter()
            .chain(is_spatial.then_some(("geom", Content::Geometry)))
        {
            if !columns.iter().any(|column| column.name.eq_ignore_ascii_case(name)) {
                columns.push(column((name.to_owned(), content), ["fid", "geom"].contains(&name)));
            }
        }
        let (ids, geometries, numbers, boxes, outlines) = Default::default();
        let is_filled = vec![true; layer.fields.len()];
        Self {
            name: name.to_owned(),
            layer,
            columns,
            ids,
            geometries,
            numbers,
            is_filled,
            has_geometries: true,
            boxes,
            outlines,
        }
    }

    /// The other columns read as null.
    pub fn fill_only(&mut self, is_named: impl Fn(&str) -> bool, has_geometries: bool) {
        self.is_filled = self.columns.iter().map(|column| is_named(&column.name)).collect();
        self.has_geometries = has_geometries;
    }

    /// Gives about how many bytes that took.
    pub fn append(&mut self, attributes: &Batch, geometries: &Geometries, stored: &mut Stored) -> Result<usize> {
        if !Arc::ptr_eq(&attributes.layer, &self.layer) || attributes.count() != geometries.0.len() {
            bail_argument!("Rows must come from the layer that the table is like, with one geometry for each.");
        }

        let mut bytes = 0;
        for ((field, column), _) in
            self.layer.fields.iter().zip(&mut self.columns).zip(&self.is_filled).filter(|(_, is_filled)| **is_filled)
        {
            attributes.require_utf8_in(std::slice::from_ref(field))?;
            let Content::Field { cells, .. } = &mut column.content else { continue };
            let cell = |value: Value| match (field.dtype, value) {
                ("binary", Value::String(digits)) => Cell::Blob(hex::decode(digits).unwrap_or_default()),
                ("float32" | "float64", Value::String(text)) => text.parse().map_or(Cell::Null, Cell::Real),
                (_, value) => cell_of(value),
            };
            let first = cells.len();
            attributes.with_features(|features| cells.extend(features.map(|feature| cell(feature.value(field)))));
            bytes += cells[first..].iter().map(|cell| size_of_cell(cell.into())).sum::<usize>();
        }
        self.ids.extend(attributes.ids());
        self.numbers.extend(
            geometries
                .0
                .iter()
                .map(|slot| slot.as_ref().filter(|_| self.has_geometries).map(|geometry| stored.add(geometry))),
        );
        self.geometries.0.extend(geometries.0.iter().cloned());
        Ok(bytes)
    }

    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| !column.is_hidden).map(|column| column.name.as_str())
    }

    pub fn dtype_of(&self, lower_case: &str) -> Option<&'static str> {
        match self.columns.iter().find(|column| column.name.to_lowercase() == lower_case)?.content {
            Content::Field { dtype, .. } => Some(dtype),
            Content::Geometry | Content::Id => None,
        }
    }

    pub fn declaration(&self) -> String {
        let declare = |column: &Column| {
            let dtype = match column.content {
                Content::Field { dtype, .. } => dtype,
                Content::Geometry => "geometry",
                Content::Id => "int64",
            };
            let declared = DECLARED.iter().find(|(known, _)| *known == dtype).map_or("TEXT", |(_, declared)| declared);
            let collation =
                if matches!(dtype, "date" | "datetime") { format!(" COLLATE {MOMENT}") } else { String::new() };
            format!(
                "\"{}\" {declared}{}{collation}",
                column.name.replace('"', "\"\""),
                if column.is_hidden { " HIDDEN" } else { "" }
            )
        };
        format!("CREATE TABLE x({})", self.columns.iter().map(declare).collect::<Vec<_>>().join(", "))
    }

    pub fn with_cell<T>(&self, column: usize, row: usize, look: impl FnOnce(&Cell) -> T) -> T {
        match &self.columns[column].content {
            Content::Field { cells, .. } => look(cells.get(row).unwrap_or(&Cell::Null)),
            Content::Geometry => look(&self.numbers[row].map_or(Cell::Null, shapes::numbered)),
            Content::Id => look(&Cell::Integer(self.ids[row])),
        }
    }

    /// Every row that might equal the value, under any of SQLite's affinities and collations. SQLite then tests each.
    pub fn rows_like(&self, column: usize, value: ValueRef) -> &[u32] {
        let by_value = self.columns[column].by_value.get_or_init(|| {
            let mut rows: HashMap<String, Vec<u32>> = HashMap::new();
            for row in 0..self.ids.len() {
                rows.entry(self.with_cell(column, row, |cell| likeness(cell.into()))).or_default().push(row as u32);
            }
            rows
        });
        by_value.get(&likeness(value)).filter(|_| value != ValueRef::Null).map_or(&[], Vec::as_slice)
    }

    /// Every row that might meet the geometry, or come within so many metres of it.
    pub fn rows_near(&self, geometry: &Geometry, metres: Option<f64>, session: &Session) -> Result<Vec<u32>> {
        let mut rows = self.boxes.get_or_init(|| Index::of(&self.geometries)).candidates(geometry.bounds());
        if let Some(metres) = metres {
            let (surface, control) = (session.surface()?, &session.control);
            let outlines =
                self.outlines.get_or_init(|| Surroundings::of(&self.geometries, surface, surface.clone(), control));
            // A metre more, since the distance is measured again from the other side.
            let near = outlines.as_ref().map_err(Clone::clone)?.near(geometry, metres + 1.0, false, control)?;
            rows.extend(near.into_iter().map(|(row, _)| row));
            rows.sort_unstable();
            rows.dedup();
        }
        Ok(rows)
    }
}

fn likeness(value: ValueRef) -> String {
    // A real that is compared with a text is first written to 15 digits.
    let number = |real: f64| format!("{:.14e}", real + 0.0);
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(whole) => number(whole as f64),
        ValueRef::Real(real) => number(real),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let text = String::from_utf8_lossy(bytes);
            text.trim().parse().map_or_else(|_| in_utc(text.trim_end()).to_ascii_lowercase(), number)
        }
    }
}

/// A list or an object becomes its JSON text.
pub fn cell_of(value: Value) -> Cell {
    match value {
        Value::Null => Cell::Null,
        Value::Bool(flag) => Cell::Integer(flag.into()),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| Cell::Real(number.as_f64().unwrap_or(f64::NAN)), Cell::Integer)
        }
        Value::String(text) => Cell::Text(text),
        other => Cell::Text(other.to_string()),
    }
}

pub fn size_of_cell(value: ValueRef) -> usize {
    size_of::<Cell>() + value.as_bytes().map_or(0, <[u8]>::len)
}
