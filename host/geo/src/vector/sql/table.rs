//! A layer as SQL sees it: its columns, and where its rows come from.

use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Result, bail_argument};

use super::text::MOMENT;
use crate::Bounds;
use crate::geometry::{Geometries, union};
use crate::vector::layer::Layer;
use crate::vector::{Batch, Field, Reader, distinct};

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

/// A declaration goes on with its table and its column. Digits change no affinity, and an answer's columns keep them.
pub const MARK: &str = "__";

pub struct Table {
    pub name: String,
    pub layer: Arc<Layer>,
    pub columns: Vec<Column>,
    pub source: Source,
}

pub enum Source {
    /// They were handed in.
    Batches(Vec<Batch>),
    /// Read when a query needs them, and only in the columns that it uses.
    Reader(Mutex<Reader>),
}

pub struct Column {
    name: String,
    pub content: Content,
    /// From `*`.
    is_hidden: bool,
}

pub enum Content {
    Field(Field),
    Geometry,
    Id,
}

impl Table {
    pub fn new(name: &str, layer: Arc<Layer>, source: Source) -> Self {
        let is_spatial = layer.geometry_type.is_some();
        let names = is_spatial
            .then(|| "geometry".to_owned())
            .into_iter()
            .chain(layer.fields.iter().map(|field| field.name.clone()));
        let mut names = distinct(&names.collect::<Vec<_>>());
        names.rotate_left(usize::from(is_spatial));
        let contents = layer.fields.iter().cloned().map(Content::Field);
        let column = |(name, content), is_hidden| Column { name, content, is_hidden };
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
        Self { name: name.to_owned(), layer, columns, source }
    }

    /// Gives about how many bytes the attributes take.
    pub fn append(&mut self, attributes: &Batch, geometries: &Geometries) -> Result<usize> {
        let fits = Arc::ptr_eq(&attributes.layer, &self.layer) && attributes.count() == geometries.0.len();
        let (Source::Batches(batches), true) = (&mut self.source, fits) else {
            bail_argument!("Rows must come from the layer that the table is like, with one geometry for each.");
        };
        batches.push(Batch { geometries: geometries.clone(), ..attributes.clone() });
        Ok(attributes.attribute_bytes())
    }

    pub fn row_count(&self) -> Result<u64> {
        match &self.source {
            Source::Batches(batches) => Ok(batches.iter().map(|batch| batch.count() as u64).sum()),
            Source::Reader(_) => self.layer.feature_count(),
        }
    }

    /// Not while a query runs, and neither is `has_feature`.
    pub fn extent(&self, control: &Control) -> Result<Option<Bounds>> {
        match &self.source {
            Source::Batches(batches) => Ok(batches.iter().filter_map(|batch| batch.geometries.extent()).reduce(union)),
            Source::Reader(reader) => reader.locked().extent(control),
        }
    }

    /// Whether the bounds of any pass the test.
    pub fn has_feature(&self, test: impl Fn(Bounds) -> bool, control: &Arc<Control>) -> Result<bool> {
        let passes = |batch: &Batch| batch.geometries.bounds().into_iter().flatten().any(&test);
        let mut reader = match &self.source {
            Source::Batches(batches) => return Ok(batches.iter().any(passes)),
            Source::Reader(reader) => reader.locked(),
        };
        reader.read_columns(vec![false; self.layer.column_count], true);
        while let Some(batch) = reader.next_batch(u32::MAX, control)? {
            if passes(&batch) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| !column.is_hidden).map(|column| column.name.as_str())
    }

    pub fn dtype_of(&self, lower_case: &str) -> Option<&'static str> {
        match &self.columns.iter().find(|column| column.name.to_lowercase() == lower_case)?.content {
            Content::Field(field) => Some(field.dtype),
            Content::Geometry | Content::Id => None,
        }
    }

    /// The field that a column of an answer is, by its declared type.
    pub fn declared_field(&self, declared: &str) -> Option<&Field> {
        let (rest, index) = declared.rsplit_once(MARK)?;
        let column = self.columns.get(index.parse::<usize>().ok()?)?;
        let Content::Field(field) = &column.content else { return None };
        (rest.split_once(MARK)?.1 == hex::encode(&self.name)).then_some(field)
    }

    pub fn declaration(&self) -> String {
        let declare = |(index, column): (usize, &Column)| {
            let dtype = match &column.content {
                Content::Field(field) => field.dtype,
                Content::Geometry => "geometry",
                Content::Id => "int64",
            };
            let declared = DECLARED.iter().find(|(known, _)| *known == dtype).map_or("TEXT", |(_, declared)| declared);
            let collation =
                if matches!(dtype, "date" | "datetime") { format!(" COLLATE {MOMENT}") } else { String::new() };
            format!(
                "\"{}\" {declared}{MARK}{}{MARK}{index}{}{collation}",
                column.name.replace('"', "\"\""),
                hex::encode(&self.name),
                if column.is_hidden { " HIDDEN" } else { "" }
            )
        };
        format!("CREATE TABLE x({})", self.columns.iter().enumerate().map(declare).collect::<Vec<_>>().join(", "))
    }
}
