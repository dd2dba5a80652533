//! Features held in the host, with their attributes as the driver read them.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use gdal_sys::{OGRFeatureH, OGRLayerH};
use serde_json::Value;

use super::geometries::Geometry;
use super::{Geometries, Layer};
use crate::geo::ffi;
use crate::protocol::{Error, Object, Result};

pub(super) struct Feature(pub OGRFeatureH);

// SAFETY: a feature belongs to no thread, and is only read after it has been made.
unsafe impl Send for Feature {}

impl Feature {
    /// # Safety
    /// `layer` is live, and outlives the feature.
    pub unsafe fn next(layer: OGRLayerH) -> Option<Self> {
        // SAFETY: the caller's promise; a feature that is not null is ours.
        let handle = unsafe { gdal_sys::OGR_L_GetNextFeature(layer) };
        (!handle.is_null()).then(|| Self(handle))
    }

    pub fn geometry_bytes(&self) -> usize {
        // SAFETY: the feature is live, and so is its geometry unless null.
        unsafe {
            let geometry = gdal_sys::OGR_F_GetGeometryRef(self.0);
            if geometry.is_null() { 0 } else { gdal_sys::OGR_G_WkbSizeEx(geometry) }
        }
    }

    /// None for null.
    fn text(&self, index: c_int) -> Option<&CStr> {
        // SAFETY: the feature is live; GDAL checks the index, and keeps the string until the feature is next asked for one.
        unsafe {
            let is_set = gdal_sys::OGR_F_IsFieldSetAndNotNull(self.0, index) != 0;
            is_set.then(|| CStr::from_ptr(gdal_sys::OGR_F_GetFieldAsString(self.0, index)))
        }
    }

    pub fn value(&self, index: c_int, dtype: &str) -> Value {
        let Some(text) = self.text(index).map(|text| text.to_string_lossy().into_owned()) else { return Value::Null };
        // SAFETY: the feature is live and the field is set.
        let (integer, real) = (
            || unsafe { gdal_sys::OGR_F_GetFieldAsInteger64(self.0, index) },
            || unsafe { gdal_sys::OGR_F_GetFieldAsDouble(self.0, index) },
        );
        match dtype {
            "bool" => (integer() != 0).into(),
            "int16" | "int32" | "int64" => integer().into(),
            "float32" | "float64" if real().is_finite() => real().into(),
            "date" | "datetime" => text.replace('/', "-").replacen(' ', "T", 1).into(),
            "list" => self.list(index),
            _ => text.into(),
        }
    }

    fn list(&self, index: c_int) -> Value {
        use gdal_sys::*;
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
        unsafe { gdal_sys::OGR_F_Destroy(self.0) };
    }
}

pub struct Batch {
    // Declared before `layer`, so that they go before the file is closed.
    pub(super) features: Vec<Feature>,
    pub(super) layer: Layer,
    pub geometries: Arc<Geometries>,
}

impl Batch {
    pub(super) fn new(layer: Layer, features: Vec<Feature>) -> Self {
        // SAFETY: each feature is live, and gives up its geometry, which is null or ours.
        let taken = features.iter().map(|feature| unsafe { Geometry::own(gdal_sys::OGR_F_StealGeometry(feature.0)) });
        let (geometries, _) = ffi::listen(|| Arc::new(Geometries::new(taken.collect())));
        Self { features, layer, geometries }
    }

    pub fn rows(&self, limit: u32) -> Vec<Object> {
        let fields = self.layer.fields();
        let row = |feature: &Feature| {
            (0..).zip(&fields).map(|(index, (name, dtype))| (name.clone(), feature.value(index, dtype))).collect()
        };
        self.features.iter().take(limit as usize).map(row).collect()
    }

    /// Text in an undeclared encoding would be written as if it were UTF-8, and be garbled for good.
    pub(super) fn require_utf8(&self) -> Result<()> {
        for (index, (name, _)) in (0..).zip(self.layer.fields()).filter(|(_, (_, dtype))| *dtype == "text") {
            if let Some(text) =
                self.features.iter().filter_map(|feature| feature.text(index)).find(|text| text.to_str().is_err())
            {
                return Err(Error::new(
                    "unknown_encoding",
                    format!(
                        "The field {name} of {} holds text that is not UTF-8 ({:?}), and the file does not say what it is. \
                         For a shapefile pass src_encoding, such as CP1252 or CP1251; save any other format as UTF-8.",
                        self.layer.vector.source.path,
                        crate::protocol::clip(&text.to_string_lossy(), 40)
                    ),
                ));
            }
        }
        Ok(())
    }
}
