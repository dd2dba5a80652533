//! GDAL's layers in memory.

use std::ptr::null_mut;

use gdal::{Dataset, DriverManager};
use gdal_sys::{OGRLayerH, OGRwkbGeometryType};
use geowarrant_protocol::{Error, Result};

use crate::ffi;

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
    // SAFETY: the caller's promise.
    unsafe { super::Field::new(name, dtype, 0).add_to(layer, name) }
}
