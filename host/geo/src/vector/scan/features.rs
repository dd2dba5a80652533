//! Columns from a driver that has only features. GDAL's own way to gather those takes no heed of their size,
//! and puts 0 for a value that a required field lacks.

use std::sync::Arc;

use gdal_sys::{OGRErr, OGRLayerH};
use geowarrant_protocol::Result;

use super::{BATCH_BYTES, Narrowed, Request, can, geopackage};
use crate::columns::{Builder, Scalar};
use crate::geometry::Geometries;
use crate::open::damaged;
use crate::vector::Batch;
use crate::vector::feature::Feature;
use crate::vector::field::{Field, fields_of};
use crate::vector::layer::Layer;

/// Others also claim to seek fast, but a GeoPackage counts from its first row each time.
const INDEXED_BY_ROW: &[&str] = &["ESRI Shapefile", "OpenFileGDB"];
/// Features are passed over in no more than so many at a time, so that the call can be stopped.
const MOST_SEEN: u64 = 1 << 16;

pub struct FeatureScan {
    source: Narrowed,
    request: Request,
    fields: Vec<Field>,
    leap: Option<Leap>,
    /// How many features lie behind. None after the last, from where some drivers would start over.
    position: Option<u64>,
}

/// How to reach a feature without reading those before it.
enum Leap {
    ByRow,
    /// From this one.
    ById(i64),
}

impl FeatureScan {
    pub fn new(layer: &Arc<Layer>, request: Request) -> Self {
        let is_indexed = INDEXED_BY_ROW.contains(&layer.vector.driver.as_str());
        let leap = match request.stride {
            1 => None,
            // SAFETY: the layer is live.
            _ if is_indexed && layer.with(|handle| unsafe { can(handle, c"FastSetNextByIndex") }) => Some(Leap::ByRow),
            _ => geopackage::first_of_dense_ids(layer).map(Leap::ById),
        };
        // SAFETY: the layer is live.
        let fields = layer.with(|handle| unsafe { fields_of(handle) });
        Self { source: Narrowed::new(layer, &request), request, fields, leap, position: Some(0) }
    }

    /// With its row's number. `handle` is the layer's.
    fn next_feature(&mut self, handle: OGRLayerH) -> Option<(Feature, u64)> {
        let row = self.position.take()?;
        // SAFETY: the layer is live, and outlives the feature.
        let feature = unsafe {
            match self.leap {
                Some(Leap::ById(first)) => Feature::with_id(handle, first + row as i64),
                Some(Leap::ByRow) if gdal_sys::OGR_L_SetNextByIndex(handle, row as i64) != OGRErr::OGRERR_NONE => None,
                _ => Feature::next(handle),
            }
        }?;
        self.position = Some(row + self.leap.as_ref().map_or(1, |_| self.request.stride));
        Some((feature, row))
    }

    fn gather(&mut self, layer: &Arc<Layer>, handle: OGRLayerH) -> Result<Batch> {
        let wanted = self.fields.iter().zip(&self.request.columns);
        let mut builders =
            Vec::from_iter(wanted.map(|(field, is_wanted)| is_wanted.then(|| Builder::new(field.dtype))));
        let (mut ids, mut geometries, mut bytes, mut is_garbled) = (Vec::new(), Geometries::default(), 0, false);
        for _ in 0..MOST_SEEN {
            let has_room = ids.len() < self.request.rows && bytes < BATCH_BYTES;
            let Some((mut feature, row)) = has_room.then(|| self.next_feature(handle)).flatten() else { break };
            if !row.is_multiple_of(self.request.stride) {
                continue;
            }
            let id = feature.id();
            let fault = |what: &str| damaged(layer.path(), &format!("the feature with FID {id} has {what}"));
            for (field, builder) in self.fields.iter().zip(&mut builders) {
                let Some(builder) = builder else { continue };
                let mut value = feature.value(field);
                if let (Scalar::Bytes(text), "text") = (&value, field.dtype) {
                    (value, is_garbled) = (Scalar::Text(String::from_utf8_lossy(text)), true);
                }
                bytes += if let Scalar::Bytes(own) = value { own.len() } else { value.as_str().map_or(8, str::len) };
                builder.push(value).map_err(|text| fault(&format!("{text:?} in {}", field.name)))?;
            }
            if self.request.has_geometry {
                let found = feature.take_geometry(layer.geometry_index);
                let geometry =
                    found.map(|own| own.to_geometry().ok_or_else(|| fault("collections that nest too deep")));
                let geometry = geometry.transpose()?;
                bytes += geometry.as_ref().map_or(0, |own| own.wkb().len());
                geometries.0.push(geometry);
            }
            ids.push(id);
        }
        let columns = builders.iter_mut().map(|builder| builder.as_mut().map(Builder::finish)).collect();
        Ok(Batch { is_garbled, ..Batch::new(layer, columns, ids.into(), geometries) })
    }
}

impl Iterator for FeatureScan {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let layer = self.position.map(|_| self.source.layer.clone())?;
        Some(layer.read(|handle| self.gather(&layer, handle)).flatten())
    }
}
