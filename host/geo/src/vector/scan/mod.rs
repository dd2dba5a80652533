//! One pass over a layer, in chunks of whatever size suits its format.

mod features;
mod geopackage;
mod sheet;
mod stream;

use std::sync::Arc;

use gdal_sys::OGRLayerH;
use geowarrant_protocol::Result;

use super::layer::Layer;
use super::{Batch, Store};
use crate::Bounds;

/// A batch takes about so many, unless one feature alone takes more.
pub const BATCH_BYTES: usize = 8 << 20;

pub type Scan = Box<dyn Iterator<Item = Result<Batch>> + Send>;

#[derive(Clone)]
pub struct Request {
    /// For each column, whether it is needed.
    pub columns: Vec<bool>,
    pub has_geometry: bool,
    /// Features that lie wholly outside may be left out.
    pub bounds: Option<Bounds>,
    /// How many features are wanted at a time.
    pub rows: usize,
    /// One of every so many is wanted.
    pub stride: u64,
}

pub fn start(layer: &Arc<Layer>, request: Request) -> Result<Scan> {
    let stride = request.stride;
    Ok(match &layer.vector.store {
        Store::Nothing => Box::new(std::iter::empty()),
        Store::Sheets(_) => thinned(Box::new(sheet::SheetScan::new(layer, request)?), stride),
        Store::Parquet(table) => table.scan(layer, request),
        // SAFETY: the layer is live.
        Store::Gdal(_) if stride == 1 && layer.with(|handle| unsafe { can(handle, c"FastGetArrowStream") }) => {
            Box::new(stream::StreamScan::new(layer, request)?)
        }
        Store::Gdal(_) => Box::new(features::FeatureScan::new(layer, request)),
    })
}

/// Every so many of a scan's features.
pub fn thinned(scan: Scan, stride: u64) -> Scan {
    if stride == 1 {
        return scan;
    }
    let mut seen = 0u64;
    Box::new(scan.map(move |chunk| {
        let chunk = chunk?;
        let first = (seen.next_multiple_of(stride) - seen).min(u32::MAX.into()) as u32;
        seen += chunk.count() as u64;
        let mut chosen = chunk.select(&Vec::from_iter((first..chunk.count() as u32).step_by(stride as usize)))?;
        chosen.geometries.0.iter_mut().flatten().for_each(|geometry| *geometry = geometry.detached());
        Ok(chosen)
    }))
}

/// # Safety
/// `layer` is live.
pub(super) unsafe fn can(layer: OGRLayerH, capability: &std::ffi::CStr) -> bool {
    // SAFETY: the caller's promise.
    unsafe { gdal_sys::OGR_L_TestCapability(layer, capability.as_ptr()) != 0 }
}

/// Has a layer of GDAL's read from its start, and no more than a request asks for, until this is dropped.
struct Narrowed {
    layer: Arc<Layer>,
    /// For each field, whether the driver still reads it.
    is_read: Vec<bool>,
}

impl Narrowed {
    fn new(layer: &Arc<Layer>, request: &Request) -> Self {
        let test = request.bounds.and_then(|bounds| geopackage::test_of_bounds(layer, bounds));
        let (is_read, _) = crate::ffi::listen(|| {
            // SAFETY: the layer is live, the indices stay within its counts, and it copies the texts.
            layer.with(|handle| unsafe {
                use gdal_sys::*;
                let (definition, fields) = (OGR_L_GetLayerDefn(handle), super::field::fields_of(handle));
                let unwanted = fields.iter().zip(&request.columns).filter(|(_, is_wanted)| !**is_wanted);
                let mut names = Vec::from_iter(unwanted.map(|(field, _)| field.name.as_str()));
                // GDAL finds a field by its name in any letter case.
                names.retain(|name| fields.iter().filter(|field| field.name.eq_ignore_ascii_case(name)).count() == 1);
                names.extend((!request.has_geometry && layer.geometry_fields.is_empty()).then_some("OGR_GEOMETRY"));
                if let Some(names) = crate::ffi::c_list(names).ok().filter(|_| can(handle, c"IgnoreFields")) {
                    OGR_L_SetIgnoredFields(handle, names.as_ptr().cast());
                }
                test.iter().for_each(|test| _ = OGR_L_SetAttributeFilter(handle, test.as_ptr()));
                OGR_L_ResetReading(handle);
                fields
                    .iter()
                    .map(|field| OGR_Fld_IsIgnored(OGR_FD_GetFieldDefn(definition, field.index)) == 0)
                    .collect()
            })
        });
        Self { layer: layer.clone(), is_read }
    }
}

impl Drop for Narrowed {
    fn drop(&mut self) {
        crate::ffi::listen(|| {
            // SAFETY: the layer is live, and null clears each setting.
            self.layer.with(|handle| unsafe {
                gdal_sys::OGR_L_SetIgnoredFields(handle, std::ptr::null_mut());
                gdal_sys::OGR_L_SetAttributeFilter(handle, std::ptr::null());
                gdal_sys::OGR_L_ResetReading(handle);
            })
        });
    }
}
