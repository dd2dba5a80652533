//! The rows that a query gave, and the type that suits each column.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Field as ArrowField;
use geowarrant_common::WkbType;
use geowarrant_protocol::{Result, bail_argument, clip, err};
use geowarrant_workspace::CheckedPath;
use rusqlite::Statement;
use rusqlite::types::{Value as SqlValue, ValueRef};
use serde_json::Value;

use super::require_room;
use super::session::Session;
use super::table::{DECLARED, MARK, Table};
use crate::columns::{self, Builder, Scalar, dtype_of, restored};
use crate::crs::Registry;
use crate::geometry::{Geometries, Geometry};
use crate::vector::field::Origin;
use crate::vector::{Field, Reader, distinct};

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
    /// That of the input's column, where it is one of Parquet.
    exact: Option<ArrowField>,
    entries: Vec<Entry>,
}

enum Entry {
    Plain(SqlValue),
    Shape(Geometry),
}

impl Answer {
    pub(super) fn of(
        statement: &mut Statement,
        tables: &[Arc<Table>],
        session: &Session,
        kept: Range<u64>,
    ) -> rusqlite::Result<Self> {
        let names = distinct(
            &statement
                .columns()
                .iter()
                .map(|column| super::numerals::as_written(&super::division::as_written(column.name())))
                .collect::<Vec<_>>(),
        );
        let column = |(name, column): (String, rusqlite::Column)| {
            let own = column.decl_type().unwrap_or_default();
            let declared = DECLARED.iter().find(|(_, declared)| own.split(MARK).next() == Some(declared));
            let exact = tables.iter().find_map(|table| table.declared_field(own)).and_then(exact_type);
            Column { name, declared: declared.map(|(dtype, _)| *dtype), found: None, exact, entries: Vec::new() }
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
        let values = |row: usize| self.plain_columns().map(|column| column.value(row).into_json()).collect::<Value>();
        (rows().map(values).collect(), self.geometries(rows()))
    }

    fn geometries(&self, rows: impl Iterator<Item = usize>) -> Geometries {
        let shape = |row: usize| match &self.columns[self.geometry?].entries[row] {
            Entry::Shape(geometry) => Some(geometry.clone()),
            Entry::Plain(_) => None,
        };
        Geometries(rows.map(shape).collect())
    }

    /// A layer for `output`, and every row as one batch of it.
    pub fn as_layer(
        &self,
        output: CheckedPath,
        names: &[String],
        registry: &Arc<Registry>,
    ) -> Result<(Reader, crate::vector::Batch)> {
        if names.len() != self.plain_columns().count() {
            bail_argument!("An answer's layer needs a name for each of its fields.");
        }
        let built = self.plain_columns().zip(names).enumerate().map(|(index, (own, name))| own.build(name, index));
        let geometries = self.geometries(0..self.columns[0].entries.len());
        let types = geometries.0.iter().flatten().map(Geometry::wkb_type);
        let first = { types }.find(|found: &WkbType| found.flat.dimension().is_some());
        let geometry_type = self.geometry.map(|_| first.unwrap_or_default());
        Reader::of_columns(output, built.collect::<Result<_>>()?, geometries, geometry_type, registry)
    }
}

fn exact_type(field: &Field) -> Option<ArrowField> {
    match &field.origin {
        Origin::Parquet(column, path) if path.is_empty() => Some((**column).clone()),
        _ => Some(ArrowField::new("", field.parquet_type()?, true)),
    }
}

impl Column {
    fn push(&mut self, value: ValueRef, session: &Session) {
        let plain = |dtype, value| (dtype, Entry::Plain(value));
        let (dtype, entry) = match value {
            ValueRef::Null => return self.entries.push(Entry::Plain(SqlValue::Null)),
            ValueRef::Integer(whole) => plain("int64", whole.into()),
            ValueRef::Real(real) => plain("float64", real.into()),
            ValueRef::Text(text) => plain("text", String::from_utf8_lossy(text).into_owned().into()),
            ValueRef::Blob(bytes) => match session.geometry(value) {
                Some(geometry) => ("geometry", Entry::Shape(geometry)),
                None => plain("binary", bytes.to_vec().into()),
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

    fn value(&self, row: usize) -> Scalar<'_> {
        match &self.entries[row] {
            Entry::Plain(SqlValue::Null) => Scalar::Null,
            Entry::Plain(SqlValue::Integer(flag)) if self.declared == Some("bool") => Scalar::Bool(*flag == 1),
            Entry::Plain(SqlValue::Integer(whole)) => Scalar::Integer(*whole),
            Entry::Plain(SqlValue::Real(real)) => Scalar::Real(*real),
            Entry::Plain(SqlValue::Text(text)) => Scalar::Text(text.into()),
            Entry::Plain(SqlValue::Blob(bytes)) => Scalar::Bytes(bytes),
            Entry::Shape(geometry) => Scalar::Text(geometry.wkt().into()),
        }
    }

    fn build(&self, name: &str, index: usize) -> Result<(Field, ArrayRef)> {
        let dtype = self.dtype();
        let values = || (0..self.entries.len()).map(|row| self.value(row));
        let is_rounded =
            |value: &Scalar| matches!(value, Scalar::Integer(whole) if *whole as f64 as i128 != i128::from(*whole));
        let built = match values().take_while(|_| dtype == "float64").find(is_rounded) {
            Some(whole) => Err(whole.into_json().to_string()),
            None => Builder::collect(dtype, values()),
        };
        let array = built.map_err(|value| {
            err!(
                "values_do_not_fit",
                "{name} is of type {dtype}, and cannot hold {:?}. Cast it to TEXT.",
                clip(&value, 60)
            )
        })?;
        let column = columns::Column { array, dtype };
        // A UNION may bring values that the first SELECT's type cannot hold.
        Ok(match self.exact.as_ref().and_then(|exact| Some((exact, restored(&column, exact.data_type())?))) {
            Some((exact, array)) => {
                let origin = Origin::Parquet(exact.clone().with_name(name).into(), Vec::new());
                let dtype = if exact.data_type().is_numeric() { dtype } else { dtype_of(exact.data_type()) };
                (Field { origin, ..Field::new(name, dtype, index) }, array)
            }
            None => (Field::new(name, dtype, index), column.array),
        })
    }
}
