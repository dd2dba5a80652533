//! The rows that a query gave, and the type that suits each column.

use std::ops::Range;

use rusqlite::Statement;
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::require_room;
use super::shapes::Session;
use super::table::DECLARED;
use crate::geometry::{Geometries, Geometry};
use crate::vector::distinct;

pub struct Answer {
    pub row_count: u64,
    columns: Vec<Column>,
    /// Which is the first of geometries.
    geometry: Option<usize>,
}

struct Column {
    name: String,
    /// That of the input's column, where it is one.
    declared: Option<&'static str>,
    /// The widest of its values'.
    found: Option<&'static str>,
    entries: Vec<Entry>,
}

enum Entry {
    Plain(Value),
    Shape(Geometry),
}

impl Answer {
    pub(super) fn of(statement: &mut Statement, session: &Session, kept: Range<u64>) -> rusqlite::Result<Self> {
        let names = distinct(
            &statement.columns().iter().map(|column| super::division::as_written(column.name())).collect::<Vec<_>>(),
        );
        let column = |(name, column): (String, rusqlite::Column)| {
            let declared = DECLARED.iter().find(|(_, declared)| column.decl_type().is_some_and(|own| own == *declared));
            Column { name, declared: declared.map(|(dtype, _)| *dtype), found: None, entries: Vec::new() }
        };
        let mut columns: Vec<Column> = names.into_iter().zip(statement.columns()).map(column).collect();
        let (mut rows, mut row_count, mut bytes) = (statement.raw_query(), 0, 0);
        while let Some(row) = rows.next()? {
            for (index, column) in columns.iter_mut().enumerate().filter(|_| kept.contains(&row_count)) {
                let value = row.get_ref(index)?;
                column.push(value, session);
                bytes += size_of::<Entry>() + value.as_bytes().map_or(0, <[u8]>::len);
            }
            require_room(bytes, "The query's rows", "Select fewer").map_err(|error| session.fail(error))?;
            row_count += 1;
        }
        let geometry = columns.iter().position(|column| column.found.or(column.declared) == Some("geometry"));
        Ok(Self { row_count, columns, geometry })
    }

    fn plain_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().enumerate().filter(|(index, _)| Some(*index) != self.geometry).map(|(_, column)| column)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.plain_columns().map(|column| (column.name.as_str(), column.dtype()))
    }

    pub fn geometry_name(&self) -> Option<&str> {
        self.geometry.map(|index| self.columns[index].name.as_str())
    }

    pub fn read(&self, first: u64, limit: u32) -> (Value, Geometries) {
        let rows = || (0..self.columns[0].entries.len()).skip(first as usize).take(limit as usize);
        let values = |row: usize| self.plain_columns().map(|column| column.value(row)).collect::<Value>();
        let shape = |row: usize| match &self.columns[self.geometry?].entries[row] {
            Entry::Shape(geometry) => Some(geometry.clone()),
            Entry::Plain(_) => None,
        };
        (rows().map(values).collect(), Geometries(rows().map(shape).collect()))
    }
}

impl Column {
    fn push(&mut self, value: ValueRef, session: &Session) {
        let (dtype, entry) = match value {
            ValueRef::Null => return self.entries.push(Entry::Plain(Value::Null)),
            ValueRef::Integer(whole) => ("int64", Entry::Plain(whole.into())),
            ValueRef::Real(real) => {
                ("float64", Entry::Plain(if real.is_finite() { real.into() } else { real.to_string().into() }))
            }
            ValueRef::Text(text) => ("text", Entry::Plain(String::from_utf8_lossy(text).into())),
            ValueRef::Blob(bytes) => match session.geometry(value) {
                Some(geometry) => ("geometry", Entry::Shape(geometry)),
                None => ("binary", Entry::Plain(hex::encode_upper(bytes).into())),
            },
        };
        self.found = Some(match (self.found.unwrap_or(dtype), dtype) {
            (earlier, _) if earlier == dtype => dtype,
            ("int64" | "float64", "int64" | "float64") => "float64",
            _ => "text",
        });
        // UNION takes its declaration from the first SELECT alone.
        let whole = value.as_i64().ok();
        self.declared = self.declared.filter(|declared| match *declared {
            "bool" => matches!(whole, Some(0 | 1)),
            "int16" => whole.is_some_and(|whole| i16::try_from(whole).is_ok()),
            "int32" => whole.is_some_and(|whole| i32::try_from(whole).is_ok()),
            "date" => value.as_bytes().is_ok_and(|text| text.len() == 10 && text[4] == b'-'),
            "time" => value.as_bytes().is_ok_and(|text| text.get(2) == Some(&b':')),
            "datetime" => value.as_bytes().is_ok_and(|text| text.get(10) == Some(&b'T')),
            other => other == dtype,
        });
        self.entries.push(entry);
    }

    fn dtype(&self) -> &'static str {
        self.declared.or(self.found).filter(|dtype| *dtype != "geometry").unwrap_or("text")
    }

    fn value(&self, row: usize) -> Value {
        match &self.entries[row] {
            Entry::Plain(Value::Number(flag)) if self.declared == Some("bool") => (flag.as_i64() == Some(1)).into(),
            Entry::Plain(value) => value.clone(),
            Entry::Shape(geometry) => geometry.wkt().into(),
        }
    }
}
