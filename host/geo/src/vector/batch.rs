//! Some features of a layer, as columns held in the host.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int64Array, UInt32Array};
use geowarrant_protocol::{Error, Object, Result, bail, clip, err, err_argument};

use super::field::{Field, Origin};
use super::layer::Layer;
use super::places::Places;
use crate::columns::{self, Column};
use crate::geometry::Geometries;

#[derive(Clone)]
pub struct Batch {
    pub(super) layer: Arc<Layer>,
    /// None for one that was not read.
    pub(super) columns: Vec<Option<ArrayRef>>,
    pub(super) ids: Int64Array,
    pub geometries: Geometries,
    /// The ids say more than the row numbers do.
    pub(super) has_own_ids: bool,
    /// Some text was not UTF-8, and has replacement characters.
    pub(super) is_garbled: bool,
}

impl Batch {
    /// `geometries` is empty where there are none, or they were not read.
    pub(super) fn new(
        layer: &Arc<Layer>,
        columns: Vec<Option<ArrayRef>>,
        ids: Int64Array,
        mut geometries: Geometries,
    ) -> Self {
        geometries.0.resize(ids.len(), None);
        Self { layer: layer.clone(), columns, ids, geometries, has_own_ids: false, is_garbled: false }
    }

    pub(super) fn geometries_at(&self, places: &Places) -> Result<Geometries> {
        let fields = places.fields();
        let columns = fields.iter().map(|field| self.values(field)).collect::<Result<Vec<_>>>()?;
        let column =
            |field: &Field| &columns[fields.iter().position(|own| std::ptr::eq(*own, field)).unwrap_or_default()];
        let (noun, path) = (if self.layer.sheet().is_some() { "data row" } else { "feature" }, self.layer.path());
        let read = |(row, id): (usize, &i64)| {
            places.geometry(&|field| column(field).at(row), &|| format!("{noun} {id} of {path}"))
        };
        crate::ffi::listen(|| self.ids().iter().enumerate().map(read).collect()).0
    }

    pub(super) fn empty(layer: &Arc<Layer>) -> Self {
        let columns = vec![Some(arrow_array::new_empty_array(&arrow_schema::DataType::Null)); layer.column_count];
        Self::new(layer, columns, Vec::<i64>::new().into(), Geometries::default())
    }

    /// Of batches that were read alike.
    pub(super) fn concat(layer: &Arc<Layer>, mut batches: Vec<Self>) -> Result<Self> {
        if batches.len() < 2 {
            return Ok(batches.pop().unwrap_or_else(|| Self::empty(layer)));
        }
        let column = |index: usize| {
            let parts = batches.iter().map(|batch| batch.columns[index].as_deref()).collect::<Option<Vec<_>>>();
            parts.map(|parts| joined(&parts)).transpose()
        };
        Ok(Self {
            layer: layer.clone(),
            columns: (0..layer.column_count).map(column).collect::<Result<_, _>>().map_err(too_large)?,
            ids: Int64Array::from_iter_values(batches.iter().flat_map(|batch| batch.ids().iter().copied())),
            has_own_ids: batches.iter().any(|batch| batch.has_own_ids),
            is_garbled: batches.iter().any(|batch| batch.is_garbled),
            geometries: batches.into_iter().flat_map(|batch| batch.geometries.0).collect(),
        })
    }

    /// Takes the first so many features away from it.
    pub(super) fn take_first(&mut self, count: usize) -> Self {
        let rest = self.count() - count;
        let part = |start, length| {
            Vec::from_iter(self.columns.iter().map(|column| Some(column.as_ref()?.slice(start, length))))
        };
        let (columns, ids, geometries) =
            (part(0, count), self.ids.slice(0, count), self.geometries.0.drain(..count).collect());
        (self.columns, self.ids) = (part(count, rest), self.ids.slice(count, rest));
        Self { layer: self.layer.clone(), columns, ids, geometries, ..*self }
    }

    /// Gives whether any geometry was cut at the antimeridian.
    pub(super) fn read_long_edges(&mut self) -> Result<bool> {
        let Some((crs, reading)) = self.layer.long_edges() else { return Ok(false) };
        let ask = |index: usize, doubt: &str| {
            let (id, path) = (self.ids.value(index), self.layer.path());
            format!(
                "The feature with FID {id} of {path} has {doubt}. Say which, with long_edges: short or drawn. For an input that does not take that argument, such as a mask, first make a copy with it in vector_convert."
            )
        };
        self.geometries.read_long_edges(crs, reading, ask)
    }

    pub fn count(&self) -> usize {
        self.ids.len()
    }

    /// About how many its values take.
    pub(super) fn bytes(&self) -> usize {
        self.attribute_bytes() + self.geometries.0.iter().flatten().map(|geometry| geometry.wkb().len()).sum::<usize>()
    }

    pub(super) fn attribute_bytes(&self) -> usize {
        self.columns.iter().flatten().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum()
    }

    pub fn select(&self, indices: &[u32]) -> Result<Self> {
        // This checks the indices.
        let geometries = self.geometries.select(indices)?;
        let columns = self.columns.iter().map(|column| column.as_ref().map(|column| pick(column, indices)).transpose());
        let ids = Int64Array::from_iter_values(indices.iter().map(|index| self.ids.value(*index as usize)));
        Ok(Self { layer: self.layer.clone(), columns: columns.collect::<Result<_>>()?, ids, geometries, ..*self })
    }

    pub fn ids(&self) -> &[i64] {
        self.ids.values()
    }

    /// Of the fields that were read.
    pub fn rows(&self, limit: u32) -> Vec<Object> {
        let columns =
            Vec::from_iter(self.layer.fields.iter().filter_map(|field| Some((field, self.values(field).ok()?))));
        let row = |row| columns.iter().map(|(field, column)| (field.name.clone(), column.json(row))).collect();
        (0..self.count().min(limit as usize)).map(row).collect()
    }

    /// Of a field or the key.
    pub fn column(&self, name: &str) -> Result<Column> {
        if self.layer.is_key(name) {
            return Ok(Column { array: Arc::new(self.ids.clone()), dtype: "int64" });
        }
        self.readable(self.layer.field(name)?)
    }

    /// The whole column that a field is, or is a member of.
    pub(super) fn array(&self, field: &Field) -> Result<&ArrayRef> {
        let column = self.columns[field.index as usize].as_ref();
        column.ok_or_else(|| err_argument!("The field {} was not read. Name it in read-only.", field.name))
    }

    /// With replacement characters where its text is garbled.
    pub(super) fn values(&self, field: &Field) -> Result<Column> {
        let path = if let Origin::Parquet(_, path) = &field.origin { &path[..] } else { &[] };
        let column = Column { array: columns::member(self.array(field)?, path), dtype: field.dtype };
        // Whole numbers beyond 64 bits make their field text.
        if field.dtype == "text" && column.array.data_type().is_numeric() {
            return Ok(Column {
                array: columns::Builder::collect("text", column.scalars()).map_err(Error::internal)?,
                ..column
            });
        }
        Ok(column)
    }

    /// For SQL, and for formats whose numbers have 64 bits.
    pub(super) fn within_64_bits(&self, field: &Field) -> Result<Column> {
        let column = self.readable(field)?;
        let Some(digits) = column.too_large() else { return Ok(column) };
        bail!(
            "values_do_not_fit",
            "{} holds {digits}, which is too long for a 64-bit number. Cast it to text with vector_edit, or leave it out.",
            field.name
        )
    }

    /// Texts that differ only in garbled letters would be joined or grouped as one, and once written be garbled for good.
    pub(super) fn readable(&self, field: &Field) -> Result<Column> {
        let (column, is_doubtful) = (self.values(field)?, self.is_garbled && field.dtype == "text");
        let texts = column.scalars().take_while(|_| is_doubtful).filter_map(|value| value.into_text());
        if let Some(text) = { texts }.find(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            bail!(
                "unknown_encoding",
                "The field {} of {} holds text that is not UTF-8 ({:?}), and the file does not say what it is. \
                     For a shapefile pass src_encoding, such as CP1252 or CP1251; save any other format as UTF-8.",
                field.name,
                self.layer.path(),
                clip(&text, 40)
            );
        }
        Ok(column)
    }
}

/// An index beyond the end gives null.
pub(super) fn pick(column: &ArrayRef, indices: &[u32]) -> Result<ArrayRef> {
    if indices.len() == column.len() && (0..).zip(indices).all(|(place, index)| place == *index) {
        return Ok(column.clone());
    } else if column.is_empty() {
        return Ok(arrow_array::new_null_array(column.data_type(), indices.len()));
    }
    let indices = UInt32Array::from_iter(
        indices.iter().map(|index| Some(*index).filter(|index| (*index as usize) < column.len())),
    );
    arrow_select::take::take(column, &indices, None).map_err(too_large)
}

/// A part that is all null may have no type of its own.
fn joined(parts: &[&dyn Array]) -> Result<ArrayRef, arrow_schema::ArrowError> {
    let typed = parts.iter().map(|part| part.data_type()).find(|own| !own.is_null()).unwrap_or(parts[0].data_type());
    let filled = |part: &&dyn Array| match part.data_type().is_null() {
        true => arrow_array::new_null_array(typed, part.len()),
        false => part.slice(0, part.len()),
    };
    let parts = Vec::from_iter(parts.iter().map(filled));
    arrow_select::concat::concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))
}

fn too_large(cause: arrow_schema::ArrowError) -> Error {
    err!(
        "limit_exceeded",
        "A column is too large to be held at once ({cause}). Work on a part of the layer, or on fewer fields."
    )
}
