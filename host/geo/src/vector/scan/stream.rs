//! Columns from GDAL's Arrow stream, for the drivers that fill one without making features.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BinaryArray, make_array};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use geowarrant_protocol::{Error, Result};

use super::{BATCH_BYTES, Narrowed, Request, geopackage};
use crate::columns::{Builder, Scalar};
use crate::ffi;
use crate::geometry::Geometries;
use crate::open::damaged;
use crate::vector::Batch;
use crate::vector::layer::Layer;

pub struct StreamScan {
    /// Only missing while it is dropped.
    stream: Option<FFI_ArrowArrayStream>,
    schema: FFI_ArrowSchema,
    source: Narrowed,
    request: Request,
}

impl StreamScan {
    pub fn new(layer: &Arc<Layer>, request: Request) -> Result<Self> {
        // GDAL counts only features, so the file's size must tell how large they are.
        let each = layer.path().size().unwrap_or_default() / layer.feature_count()?.max(1);
        let rows = (BATCH_BYTES / each.max(1) as usize).clamp(1, request.rows * 4);
        let options = ffi::c_list([format!("MAX_FEATURES_IN_BATCH={rows}"), "DATETIME_AS_STRING=YES".to_owned()])?;
        let source = Narrowed::new(layer, &request);
        let mut scan =
            Self { stream: Some(FFI_ArrowArrayStream::empty()), schema: FFI_ArrowSchema::empty(), source, request };
        // SAFETY: the layer is live, and outlives the stream. Both structs have the C interface's layout, and are empty.
        let is_open = layer.read(|handle| unsafe {
            let stream = scan.stream.get_or_insert_with(FFI_ArrowArrayStream::empty);
            gdal_sys::OGR_L_GetArrowStream(handle, std::ptr::from_mut(stream).cast(), options.as_ptr())
                && stream.get_schema().is_some_and(|fill| fill(stream, &mut scan.schema) == 0)
        })?;
        is_open.then_some(scan).ok_or_else(|| Error::internal("GDAL gave no stream of features"))
    }

    fn read(&mut self) -> Result<Option<Batch>> {
        let (layer, mut array) = (self.source.layer.clone(), FFI_ArrowArray::empty());
        let Some(stream) = &mut self.stream else { return Ok(None) };
        // SAFETY: the stream is open, and fills the empty array.
        let status = layer.read(|_| stream.get_next().map(|fill| unsafe { fill(stream, &mut array) }))?;
        if status != Some(0) {
            return Err(damaged(layer.path(), "its features could not be read to their end"));
        } else if array.is_released() {
            return Ok(None);
        }
        // SAFETY: GDAL made the array for this schema. It does not check text, so `column` does before any is read.
        let all = unsafe { from_ffi(array, &self.schema) }.map_err(Error::internal)?;
        let (mut parts, mut is_garbled) = (all.child_data().iter(), false);
        let mut next = || parts.next().ok_or_else(|| Error::internal("GDAL's stream lacks a column"));
        let (ids, mut columns) = (make_array(next()?.clone()).as_primitive::<Int64Type>().clone(), Vec::new());
        for (index, is_read) in self.source.is_read.iter().enumerate() {
            let data = is_read.then(&mut next).transpose()?.filter(|_| self.request.columns[index]);
            let dtype =
                layer.fields.iter().find(|field| field.index == index as i32).map_or("text", |field| field.dtype);
            let misfit = |text: String| damaged(layer.path(), &format!("a field of type {dtype} holds {text:?}"));
            columns.push(data.map(|data| column(data, dtype, &mut is_garbled).map_err(misfit)).transpose()?);
        }
        for field in layer.fields.iter().filter(|field| field.dtype == "date") {
            let dates = columns[field.index as usize].as_ref();
            dates
                .into_iter()
                .try_for_each(|dates| geopackage::require_true_nulls(&layer, Some(&field.name), dates, ids.values()))?;
        }
        let shapes =
            parts.nth(layer.geometry_index as usize).filter(|_| self.request.has_geometry).cloned().map(make_array);
        shapes.iter().try_for_each(|shapes| geopackage::require_true_nulls(&layer, None, shapes, ids.values()))?;
        let geometries = shapes.map(|shapes| Geometries::of_wkb(&shapes)).transpose();
        let geometries = geometries.map_err(|row| layer.malformed_geometry(ids.value(row)))?.unwrap_or_default();
        Ok(Some(Batch { is_garbled, ..Batch::new(&layer, columns, ids, geometries) }))
    }
}

/// Gives the first value that is not of its type, if there is one.
fn column(data: &ArrayData, dtype: &'static str, is_garbled: &mut bool) -> Result<ArrayRef, String> {
    let array = match data.data_type() {
        DataType::Utf8 if data.validate_full().is_err() => {
            let bytes =
                data.clone().into_builder().data_type(DataType::Binary).build().map_err(|cause| cause.to_string())?;
            let bytes = BinaryArray::from(bytes);
            *is_garbled = true;
            Builder::collect(
                "text",
                bytes.iter().map(|text| text.map_or(Scalar::Null, |text| Scalar::Text(String::from_utf8_lossy(text)))),
            )?
        }
        // The keys are the codes of a field's domain, and so its values.
        DataType::Dictionary(..) => make_array(make_array(data.clone()).as_any_dictionary().keys().to_data()),
        _ => make_array(data.clone()),
    };
    if dtype != "datetime" {
        return Ok(array);
    }
    let blank_as_null = |value| if value == Scalar::Text("".into()) { Scalar::Null } else { value };
    Builder::collect(dtype, (0..array.len()).map(|row| blank_as_null(Scalar::at(&array, row))))
}

impl Iterator for StreamScan {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.read().transpose()
    }
}

impl Drop for StreamScan {
    /// Releasing the stream works on its layer.
    fn drop(&mut self) {
        ffi::listen(|| self.source.layer.with(|_| drop(self.stream.take())));
    }
}
