//! One layer: its schema, and its features in order.

use std::sync::Arc;

use gdal_sys::{OGRFieldDefnH, OGRFieldSubType, OGRFieldType, OGRLayerH, OGRwkbGeometryType};

use super::batch::{Batch, Feature};
use super::{Vector, geometries};
use crate::geo::crs::Crs;
use crate::geo::{ffi, open};
use crate::protocol::{Control, Error, Result};
use crate::sync::Locked;

const MAX_BATCH_FEATURES: u32 = 65_536;
const MAX_BATCH_GEOMETRY_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub struct Layer {
    pub(super) vector: Arc<Vector>,
    index: usize,
}

impl Layer {
    pub(super) fn new(vector: Arc<Vector>, index: usize) -> Result<Self> {
        let layer = Self { vector, index };
        // SAFETY: the layer is live. Asking for its definition makes lazy drivers read it, and report any damage.
        layer.read(|handle| unsafe { gdal_sys::OGR_L_GetLayerDefn(handle) })?;
        Ok(layer)
    }

    /// The handle is live, and this thread's alone, for the length of `work`.
    pub(super) fn with<T>(&self, work: impl FnOnce(OGRLayerH) -> T) -> T {
        let dataset = self.vector.dataset.locked();
        // SAFETY: the dataset is open, and the index is that of one of its layer names.
        work(unsafe { gdal_sys::GDALDatasetGetLayer(dataset.c_dataset(), self.index as i32) })
    }

    /// Drivers report a damaged record and then go on, or end as if the layer had.
    fn read<T>(&self, work: impl FnOnce(OGRLayerH) -> T) -> Result<T> {
        match ffi::listen(|| self.with(work)) {
            (value, complaints) if complaints.failures.is_empty() => Ok(value),
            (_, complaints) => Err(open::damaged(&self.vector.source.path, &complaints.cause())),
        }
    }

    pub fn name(&self) -> String {
        self.vector.layer_names[self.index].clone()
    }

    pub fn crs(&self) -> Result<Option<Crs>> {
        match &self.vector.source.crs {
            Some(stated) => Ok(Some(stated.clone())),
            None => {
                // SAFETY: the layer is live, and returns null or a reference that it keeps alive.
                ffi::listen(|| self.with(|handle| unsafe { Crs::from_handle(gdal_sys::OGR_L_GetSpatialRef(handle)) })).0
            }
        }
    }

    /// The ISO code; none for a table.
    pub fn geometry_type(&self) -> Option<u32> {
        // SAFETY: the layer is live.
        let declared = self.with(|handle| unsafe { gdal_sys::OGR_L_GetGeomType(handle) });
        (declared != OGRwkbGeometryType::wkbNone).then(|| geometries::iso_code(declared))
    }

    /// Names and types.
    pub fn fields(&self) -> Vec<(String, &'static str)> {
        // SAFETY: the layer is live, and so are its field definitions.
        self.with(|handle| unsafe {
            field_definitions(handle).into_iter().map(|field| (field_name(field), field_type(field))).collect()
        })
    }

    pub fn feature_count(&self) -> Result<u64> {
        // SAFETY: the layer is live.
        self.read(|handle| unsafe { gdal_sys::OGR_L_GetFeatureCount(handle, 1) }.max(0) as u64)
    }

    pub fn rewind(&self) {
        // SAFETY: the layer is live.
        ffi::listen(|| self.with(|handle| unsafe { gdal_sys::OGR_L_ResetReading(handle) }));
    }

    pub fn next_batch(&self, limit: u32) -> Result<Option<Batch>> {
        let features = self.read(|handle| {
            // SAFETY: the layer is live.
            bounded(std::iter::from_fn(|| unsafe { Feature::next(handle) }), limit)
        })?;
        Ok((!features.is_empty()).then(|| Batch::new(self.clone(), features)))
    }

    pub fn sample(&self, limit: u32, control: &Control) -> Result<Batch> {
        let stride = self.feature_count()?.div_ceil(u64::from(limit.max(1))).max(1);
        self.rewind();
        // SAFETY: the layer is live.
        let features = self.read(|handle| unsafe {
            if stride > 1 && gdal_sys::OGR_L_TestCapability(handle, c"FastSetNextByIndex".as_ptr()) != 0 {
                let at = |number: i64| {
                    (gdal_sys::OGR_L_SetNextByIndex(handle, number * stride as i64) == 0)
                        .then(|| Feature::next(handle))?
                };
                bounded((0..).map_while(at), limit)
            } else {
                let all = std::iter::from_fn(|| control.check().ok().and_then(|()| Feature::next(handle)));
                bounded(all.step_by(stride as usize), limit)
            }
        });
        self.rewind();
        control.check()?;
        Ok(Batch::new(self.clone(), features?))
    }

    pub(super) fn require_one_geometry_column(&self) -> Result<()> {
        // SAFETY: the layer is live.
        let columns =
            self.with(|handle| unsafe { gdal_sys::OGR_FD_GetGeomFieldCount(gdal_sys::OGR_L_GetLayerDefn(handle)) });
        if columns > 1 {
            return Err(Error::new(
                "unsupported_geometry",
                format!(
                    "The layer {} has {columns} geometry columns, and only one can be written. Export each as a layer of its own.",
                    self.name()
                ),
            ));
        }
        Ok(())
    }
}

fn bounded(features: impl Iterator<Item = Feature>, limit: u32) -> Vec<Feature> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for feature in features.take(limit.clamp(1, MAX_BATCH_FEATURES) as usize) {
        bytes += feature.geometry_bytes();
        batch.push(feature);
        if bytes > MAX_BATCH_GEOMETRY_BYTES {
            break;
        }
    }
    batch
}

/// # Safety
/// `layer` is live. The definitions are the layer's.
pub(super) unsafe fn field_definitions(layer: OGRLayerH) -> Vec<OGRFieldDefnH> {
    // SAFETY: the caller's promise; the indices stay within the count.
    unsafe {
        let definition = gdal_sys::OGR_L_GetLayerDefn(layer);
        (0..gdal_sys::OGR_FD_GetFieldCount(definition))
            .map(|index| gdal_sys::OGR_FD_GetFieldDefn(definition, index))
            .collect()
    }
}

/// # Safety
/// `field` is live.
pub(super) unsafe fn field_name(field: OGRFieldDefnH) -> String {
    // SAFETY: the caller's promise.
    unsafe { ffi::text(gdal_sys::OGR_Fld_GetNameRef(field)) }.unwrap_or_default()
}

/// # Safety
/// `field` is live.
pub(super) unsafe fn field_type(field: OGRFieldDefnH) -> &'static str {
    use {OGRFieldSubType::*, OGRFieldType::*};
    // SAFETY: the caller's promise.
    #[allow(non_upper_case_globals, reason = "GDAL's names")]
    match unsafe { (gdal_sys::OGR_Fld_GetType(field), gdal_sys::OGR_Fld_GetSubType(field)) } {
        (OFTInteger, OFSTBoolean) => "bool",
        (OFTInteger, OFSTInt16) => "int16",
        (OFTInteger, _) => "int32",
        (OFTInteger64, _) => "int64",
        (OFTReal, OFSTFloat32) => "float32",
        (OFTReal, _) => "float64",
        (OFTDate, _) => "date",
        (OFTTime, _) => "time",
        (OFTDateTime, _) => "datetime",
        (OFTBinary, _) => "binary",
        (OFTIntegerList | OFTInteger64List | OFTRealList | OFTStringList, _) => "list",
        _ => "text",
    }
}
