//! Layers in memory, and the fields of any layer.

use std::ptr::null_mut;

use gdal::{Dataset, DriverManager};
use gdal_sys::OGRFieldSubType::*;
use gdal_sys::OGRFieldType::*;
use gdal_sys::{OGRErr, OGRFieldDefnH, OGRFieldSubType, OGRFieldType, OGRLayerH, OGRwkbGeometryType};
use geowarrant_protocol::{Error, Result};

use crate::ffi;

const TYPES: &[(&str, OGRFieldType::Type, OGRFieldSubType::Type)] = &[
    ("bool", OFTInteger, OFSTBoolean),
    ("int16", OFTInteger, OFSTInt16),
    ("int32", OFTInteger, OFSTNone),
    ("int64", OFTInteger64, OFSTNone),
    ("float32", OFTReal, OFSTFloat32),
    ("float64", OFTReal, OFSTNone),
    ("date", OFTDate, OFSTNone),
    ("time", OFTTime, OFSTNone),
    ("datetime", OFTDateTime, OFSTNone),
    ("binary", OFTBinary, OFSTNone),
    ("list", OFTStringList, OFSTNone),
    ("list", OFTIntegerList, OFSTNone),
    ("list", OFTInteger64List, OFSTNone),
    ("list", OFTRealList, OFSTNone),
];

pub fn dataset() -> Result<Dataset> {
    let driver = DriverManager::get_driver_by_name("MEM");
    driver.and_then(|driver| driver.create_vector_only("")).map_err(Error::internal)
}

/// Takes names and types. The layer lives as long as the dataset.
pub fn add_layer<'a>(dataset: &Dataset, fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<OGRLayerH> {
    // SAFETY: the dataset is open, and the layer is used only if it is not null.
    unsafe {
        let layer = gdal_sys::GDALDatasetCreateLayer(
            dataset.c_dataset(),
            c"rows".as_ptr(),
            null_mut(),
            OGRwkbGeometryType::wkbUnknown,
            null_mut(),
        );
        let is_made = !layer.is_null() && fields.into_iter().all(|(name, dtype)| add_field(layer, name, dtype));
        if is_made {
            Ok(layer)
        } else {
            Err(Error::new("unreadable_dataset", "A column's name holds a NUL character. Rename it."))
        }
    }
}

/// With the CRS and the geometry type of `model`, and no fields.
///
/// # Safety
/// `model` is live.
pub unsafe fn add_layer_like(dataset: &Dataset, name: &str, model: OGRLayerH) -> Result<OGRLayerH> {
    let name = ffi::c_string(name)?;
    // SAFETY: the caller's promise; the dataset is open, and the new layer copies the reference.
    let layer = unsafe {
        let (crs, shape) = (gdal_sys::OGR_L_GetSpatialRef(model), gdal_sys::OGR_L_GetGeomType(model));
        gdal_sys::GDALDatasetCreateLayer(dataset.c_dataset(), name.as_ptr(), crs, shape, null_mut())
    };
    (!layer.is_null()).then_some(layer).ok_or_else(|| Error::internal("a layer could not be made in memory"))
}

/// # Safety
/// `layer` is live.
pub unsafe fn add_field(layer: OGRLayerH, name: &str, dtype: &str) -> bool {
    let Ok(name) = ffi::c_string(name) else { return false };
    let (_, kind, subtype) =
        TYPES.iter().find(|(known, ..)| *known == dtype).copied().unwrap_or(("text", OFTString, OFSTNone));
    // SAFETY: the caller's promise; the layer copies the definition before it is destroyed.
    unsafe {
        let field = gdal_sys::OGR_Fld_Create(name.as_ptr(), kind);
        gdal_sys::OGR_Fld_SetSubType(field, subtype);
        let status = gdal_sys::OGR_L_CreateField(layer, field, 1);
        gdal_sys::OGR_Fld_Destroy(field);
        status == OGRErr::OGRERR_NONE
    }
}

/// With the type and the width of `model`, and none of its constraints, which a row that comes twice or is empty would break.
///
/// # Safety
/// `layer` and `model` are live.
pub unsafe fn add_field_like(layer: OGRLayerH, name: &str, model: OGRFieldDefnH) -> bool {
    let Ok(name) = ffi::c_string(name) else { return false };
    // SAFETY: the caller's promise; the layer copies the definition before it is destroyed.
    unsafe {
        let field = gdal_sys::OGR_Fld_Create(name.as_ptr(), gdal_sys::OGR_Fld_GetType(model));
        gdal_sys::OGR_Fld_SetSubType(field, gdal_sys::OGR_Fld_GetSubType(model));
        gdal_sys::OGR_Fld_SetWidth(field, gdal_sys::OGR_Fld_GetWidth(model));
        gdal_sys::OGR_Fld_SetPrecision(field, gdal_sys::OGR_Fld_GetPrecision(model));
        let status = gdal_sys::OGR_L_CreateField(layer, field, 1);
        gdal_sys::OGR_Fld_Destroy(field);
        status == OGRErr::OGRERR_NONE
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub dtype: &'static str,
    pub(super) index: i32,
}

/// # Safety
/// `layer` is live.
pub unsafe fn fields_of(layer: OGRLayerH) -> Vec<Field> {
    // SAFETY: the caller's promise; the indices stay within the count.
    unsafe {
        let describe = |index| {
            let field = definition_of(layer, index);
            let (kind, subtype) = (gdal_sys::OGR_Fld_GetType(field), gdal_sys::OGR_Fld_GetSubType(field));
            let known = TYPES.iter().find(|known| known.1 == kind && [subtype, OFSTNone].contains(&known.2));
            Field {
                name: ffi::text(gdal_sys::OGR_Fld_GetNameRef(field)).unwrap_or_default(),
                dtype: known.map_or("text", |known| known.0),
                index,
            }
        };
        (0..gdal_sys::OGR_FD_GetFieldCount(gdal_sys::OGR_L_GetLayerDefn(layer))).map(describe).collect()
    }
}

/// # Safety
/// `layer` is live, and has a field with this index. The definition is the layer's.
pub unsafe fn definition_of(layer: OGRLayerH, index: i32) -> OGRFieldDefnH {
    // SAFETY: the caller's promise.
    unsafe { gdal_sys::OGR_FD_GetFieldDefn(gdal_sys::OGR_L_GetLayerDefn(layer), index) }
}
