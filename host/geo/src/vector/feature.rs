//! One of GDAL's features, for the drivers that take or give them one at a time.

use std::ffi::{CStr, c_int};

use gdal_sys::*;
use serde_json::Value;

use super::field::Field;
use crate::columns::Scalar;
use crate::ffi;
use crate::geometry::Ogr;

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

    /// # Safety
    /// As for `next`.
    pub unsafe fn with_id(layer: OGRLayerH, id: i64) -> Option<Self> {
        // SAFETY: the caller's promise; a feature that is not null is ours.
        let handle = unsafe { OGR_L_GetFeature(layer, id) };
        (!handle.is_null()).then(|| Self(handle))
    }

    pub fn id(&self) -> i64 {
        // SAFETY: the feature is live.
        unsafe { OGR_F_GetFID(self.0) }
    }

    pub fn set_id(&mut self, id: i64) {
        // SAFETY: the feature is live.
        unsafe { OGR_F_SetFID(self.0, id) };
    }

    pub fn set(&mut self, index: c_int, value: &Scalar) {
        // SAFETY: the feature is live, GDAL checks the index, and it copies the text, or no more bytes than there are.
        unsafe {
            match value {
                Scalar::Null => OGR_F_SetFieldNull(self.0, index),
                Scalar::Bool(flag) => OGR_F_SetFieldInteger(self.0, index, (*flag).into()),
                Scalar::Integer(whole) => OGR_F_SetFieldInteger64(self.0, index, *whole),
                Scalar::Real(real) => OGR_F_SetFieldDouble(self.0, index, *real),
                Scalar::Text(text) => OGR_F_SetFieldString(
                    self.0,
                    index,
                    ffi::c_string(text.replace('\0', "")).unwrap_or_default().as_ptr(),
                ),
                Scalar::Bytes(bytes) => OGR_F_SetFieldBinary(
                    self.0,
                    index,
                    bytes.len().min(c_int::MAX as usize) as c_int,
                    bytes.as_ptr().cast(),
                ),
            }
        }
    }

    pub fn set_geometry(&mut self, geometry: Ogr) {
        // SAFETY: the feature is live, and takes the geometry over.
        unsafe { OGR_F_SetGeometryDirectly(self.0, geometry.into_handle()) };
    }

    pub fn take_geometry(&mut self, index: c_int) -> Option<Ogr> {
        // SAFETY: the feature is live, and gives up its geometry, which is null or ours.
        unsafe { Ogr::own(OGR_F_StealGeometryEx(self.0, index)) }
    }

    /// A text comes as its bytes where it is not UTF-8.
    pub fn value(&self, field: &Field) -> Scalar<'_> {
        // SAFETY: the feature is live, and the index is checked first. A text or bytes are the feature's own, which last
        // until the field is set again. GDAL gives as many bytes as it says, and may give null for none.
        unsafe {
            if field.index >= OGR_F_GetFieldCount(self.0) || OGR_F_IsFieldSetAndNotNull(self.0, field.index) == 0 {
                return Scalar::Null;
            }
            match field.dtype {
                "bool" | "int16" | "int32" | "int64" => Scalar::Integer(OGR_F_GetFieldAsInteger64(self.0, field.index)),
                "float32" => Scalar::of_float32(OGR_F_GetFieldAsDouble(self.0, field.index) as f32),
                "float64" => Scalar::Real(OGR_F_GetFieldAsDouble(self.0, field.index)),
                "date" | "time" | "datetime" => Scalar::Text(self.moment(field).into()),
                "list" => Scalar::Text(self.list(field.index).to_string().into()),
                "binary" => {
                    let mut count = 0;
                    let bytes = OGR_F_GetFieldAsBinary(self.0, field.index, &mut count);
                    Scalar::Bytes(if count == 0 { &[] } else { std::slice::from_raw_parts(bytes, count as usize) })
                }
                _ => {
                    let text = CStr::from_ptr(OGR_F_GetFieldAsString(self.0, field.index));
                    text.to_str().map_or(Scalar::Bytes(text.to_bytes()), |text| Scalar::Text(text.into()))
                }
            }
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
