//! One feature, with its attributes as the driver read them.

use std::ffi::{CStr, c_int};

use gdal_sys::*;
use serde_json::Value;

use super::memory::Field;
use crate::ffi;
use crate::geometry::Geometry;
use crate::table::Typed;

pub struct Feature(pub OGRFeatureH);

// SAFETY: a feature belongs to no thread.
unsafe impl Send for Feature {}

impl Feature {
    /// # Safety
    /// `layer` is live, and outlives the feature.
    pub unsafe fn next(layer: OGRLayerH) -> Option<Self> {
        // SAFETY: the caller's promise; a feature that is not null is ours.
        let handle = unsafe { OGR_L_GetNextFeature(layer) };
        (!handle.is_null()).then(|| Self(handle))
    }

    /// # Safety
    /// As for `next`.
    pub unsafe fn blank(layer: OGRLayerH) -> Self {
        // SAFETY: the caller's promise; the feature is ours.
        Self(unsafe { OGR_F_Create(OGR_L_GetLayerDefn(layer)) })
    }

    pub fn id(&self) -> i64 {
        // SAFETY: the feature is live.
        unsafe { OGR_F_GetFID(self.0) }
    }

    pub fn set_id(&mut self, id: i64) {
        // SAFETY: the feature is live.
        unsafe { OGR_F_SetFID(self.0, id) };
    }

    pub fn set(&mut self, index: c_int, value: &Typed) {
        // SAFETY: the feature is live, GDAL checks the index, and it copies the string.
        unsafe {
            match value {
                Typed::Null => OGR_F_SetFieldNull(self.0, index),
                Typed::Integer(whole) => OGR_F_SetFieldInteger64(self.0, index, *whole),
                Typed::Real(real) => OGR_F_SetFieldDouble(self.0, index, *real),
                Typed::Text(text) => OGR_F_SetFieldString(
                    self.0,
                    index,
                    ffi::c_string(text.replace('\0', "")).unwrap_or_default().as_ptr(),
                ),
            }
        }
    }

    pub fn set_bytes(&mut self, index: c_int, bytes: &[u8]) {
        // SAFETY: the feature is live, GDAL checks the index, and it copies no more bytes than there are.
        unsafe {
            OGR_F_SetFieldBinary(self.0, index, bytes.len().min(c_int::MAX as usize) as c_int, bytes.as_ptr().cast())
        };
    }

    /// `map` has, for each of the source's fields, the index of the one that takes its value, or -1. It clears the id.
    pub fn copy_fields(&mut self, source: &Self, map: &[c_int]) {
        // SAFETY: both are live, the map has an entry for each of the source's fields, and GDAL checks those entries.
        unsafe {
            assert_eq!(OGR_F_GetFieldCount(source.0) as usize, map.len(), "a layer keeps its fields");
            OGR_F_SetFromWithMap(self.0, source.0, 1, map.as_ptr());
        }
    }

    pub fn geometry_bytes(&self) -> usize {
        // SAFETY: the feature is live, and so is its geometry unless null.
        unsafe {
            let geometry = OGR_F_GetGeometryRef(self.0);
            if geometry.is_null() { 0 } else { OGR_G_WkbSizeEx(geometry) }
        }
    }

    pub fn take_geometry(&mut self, index: c_int) -> Option<Geometry> {
        // SAFETY: the feature is live, and gives up its geometry, which is null or ours.
        unsafe { Geometry::own(OGR_F_StealGeometryEx(self.0, index)) }
    }

    fn is_set(&self, field: &Field) -> bool {
        // SAFETY: the feature is live, and the index is checked first.
        unsafe { field.index < OGR_F_GetFieldCount(self.0) && OGR_F_IsFieldSetAndNotNull(self.0, field.index) != 0 }
    }

    /// None for null, and for a field of another type.
    pub fn text(&self, field: &Field) -> Option<&CStr> {
        // SAFETY: the field is a string and is set, so GDAL gives the feature's own, which lasts until the field is set again.
        (field.dtype == "text" && self.is_set(field))
            .then(|| unsafe { CStr::from_ptr(OGR_F_GetFieldAsString(self.0, field.index)) })
    }

    /// The bytes that its long values take, such as photographs.
    pub fn attribute_bytes(&self, fields: &[Field]) -> usize {
        let size = |field: &Field| {
            let mut count = 0;
            // SAFETY: the feature is live and the field is set.
            unsafe { OGR_F_GetFieldAsBinary(self.0, field.index, &mut count) };
            count as usize
        };
        fields.iter().filter(|field| ["binary", "text"].contains(&field.dtype) && self.is_set(field)).map(size).sum()
    }

    /// Dates and times are ISO 8601, bytes are hexadecimal, and a real that is not finite is text.
    pub fn value(&self, field: &Field) -> Value {
        if !self.is_set(field) {
            return Value::Null;
        }
        let number = |real: f64| if real.is_finite() { real.into() } else { real.to_string().to_lowercase().into() };
        // SAFETY: the feature is live and the field is set; GDAL gives as many bytes as it says, and may give null for none.
        unsafe {
            match field.dtype {
                "bool" => (OGR_F_GetFieldAsInteger64(self.0, field.index) != 0).into(),
                "int16" | "int32" | "int64" => OGR_F_GetFieldAsInteger64(self.0, field.index).into(),
                // The shortest digits for a float32, not those of the float64 that it widens to.
                "float32" => {
                    number((OGR_F_GetFieldAsDouble(self.0, field.index) as f32).to_string().parse().unwrap_or(f64::NAN))
                }
                "float64" => number(OGR_F_GetFieldAsDouble(self.0, field.index)),
                "date" | "time" | "datetime" => self.moment(field).into(),
                "list" => self.list(field.index),
                "binary" => {
                    let mut count = 0;
                    let bytes = OGR_F_GetFieldAsBinary(self.0, field.index, &mut count);
                    hex::encode_upper(if count == 0 { &[] } else { std::slice::from_raw_parts(bytes, count as usize) })
                        .into()
                }
                _ => self.text(field).map(CStr::to_string_lossy).into(),
            }
        }
    }

    /// The value for a format that can hold it only as text.
    pub fn value_as_text(&self, field: &Field) -> Option<String> {
        match self.value(field) {
            Value::Null => None,
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        }
    }

    fn moment(&self, field: &Field) -> String {
        let ([mut year, mut month, mut day, mut hour, mut minute, mut zone], mut second) = ([0; 6], 0f32);
        // SAFETY: the feature is live, and each pointer is to a number of the type that GDAL fills in.
        unsafe {
            OGR_F_GetFieldAsDateTimeEx(
                self.0,
                field.index,
                &mut year,
                &mut month,
                &mut day,
                &mut hour,
                &mut minute,
                &mut second,
                &mut zone,
            )
        };
        // A leap second aside, rounding must not make a 60th.
        let second = if second < 60.0 { second.min(59.999) } else { second };
        let date = format!("{year:04}-{month:02}-{day:02}");
        let time = format!("{hour:02}:{minute:02}:{}", format!("{second:06.3}").trim_end_matches(".000"));
        // 0 and 1 are unknown and local; from there on, quarters of an hour about 100.
        let zone = match (zone - 100) * 15 {
            ..=-1485 => String::new(),
            0 => "Z".to_owned(),
            minutes => {
                format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
            }
        };
        match field.dtype {
            "date" => date,
            "time" => time,
            _ => format!("{date}T{time}{zone}"),
        }
    }

    fn list(&self, index: c_int) -> Value {
        let mut count = 0;
        // SAFETY: the feature is live and the field is set; each getter returns `count` items, or null for another type.
        unsafe {
            let integers = OGR_F_GetFieldAsIntegerList(self.0, index, &mut count);
            if !integers.is_null() {
                return std::slice::from_raw_parts(integers, count as usize).into();
            }
            let wide = OGR_F_GetFieldAsInteger64List(self.0, index, &mut count);
            if !wide.is_null() {
                return std::slice::from_raw_parts(wide, count as usize).into();
            }
            let reals = OGR_F_GetFieldAsDoubleList(self.0, index, &mut count);
            if !reals.is_null() {
                return std::slice::from_raw_parts(reals, count as usize).into();
            }
            ffi::texts(OGR_F_GetFieldAsStringList(self.0, index)).into()
        }
    }
}

impl Drop for Feature {
    fn drop(&mut self) {
        // SAFETY: the feature is ours, and this is its last use.
        unsafe { OGR_F_Destroy(self.0) };
    }
}
