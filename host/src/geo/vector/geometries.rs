//! A batch of geometries. Every operation makes a new batch.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use gdal_sys::{OGREnvelope, OGRErr, OGRGeometryH, OGRwkbGeometryType};

use crate::geo::crs::Transformer;
use crate::geo::{Bounds, Point, ffi};
use crate::protocol::{Error, Result};

pub(super) struct Geometry(NonNull<c_void>);

// SAFETY: a geometry belongs to no thread.
unsafe impl Send for Geometry {}
// SAFETY: nothing changes a geometry once it is in a batch.
unsafe impl Sync for Geometry {}

impl Geometry {
    /// # Safety
    /// `handle` is null or a geometry that nothing else will free.
    pub unsafe fn own(handle: OGRGeometryH) -> Option<Self> {
        NonNull::new(handle).map(Self)
    }

    pub fn handle(&self) -> OGRGeometryH {
        self.0.as_ptr()
    }

    fn copy(&self) -> Option<Self> {
        // SAFETY: the geometry is live, and the clone is ours.
        unsafe { Self::own(gdal_sys::OGR_G_Clone(self.handle())) }
    }

    fn ogr_type(&self) -> OGRwkbGeometryType::Type {
        // SAFETY: the geometry is live.
        unsafe { gdal_sys::OGR_G_GetGeometryType(self.handle()) }
    }

    fn bounds(&self) -> Option<Bounds> {
        let mut envelope = OGREnvelope { MinX: 0.0, MaxX: 0.0, MinY: 0.0, MaxY: 0.0 };
        // SAFETY: the geometry is live.
        unsafe {
            gdal_sys::OGR_G_GetEnvelope(self.handle(), &mut envelope);
            (gdal_sys::OGR_G_IsEmpty(self.handle()) == 0).then_some([
                envelope.MinX,
                envelope.MinY,
                envelope.MaxX,
                envelope.MaxY,
            ])
        }
    }
}

impl Drop for Geometry {
    fn drop(&mut self) {
        // SAFETY: the geometry is ours, and this is its last use.
        unsafe { gdal_sys::OGR_G_DestroyGeometry(self.handle()) };
    }
}

pub struct Geometries(pub(super) Vec<Option<Geometry>>);

impl Geometries {
    pub(super) fn new(geometries: Vec<Option<Geometry>>) -> Self {
        Self(geometries)
    }

    pub fn type_codes(&self) -> Vec<u32> {
        self.0.iter().map(|geometry| geometry.as_ref().map_or(0, |geometry| iso_code(geometry.ogr_type()))).collect()
    }

    pub fn bounds(&self) -> Vec<Option<Bounds>> {
        self.0.iter().map(|geometry| geometry.as_ref()?.bounds()).collect()
    }

    pub fn paths(&self, index: u32) -> Result<Vec<Vec<Point>>> {
        let geometry = self
            .0
            .get(index as usize)
            .ok_or_else(|| Error::invalid_argument(format!("The batch has no geometry {index}.")))?;
        let mut pending: Vec<OGRGeometryH> = geometry.iter().map(Geometry::handle).collect();
        let mut paths = Vec::new();
        while let Some(part) = pending.pop() {
            // SAFETY: every part belongs to the live geometry, and indices stay within the counts that it gives.
            ffi::listen(|| unsafe {
                match gdal_sys::OGR_G_GetGeometryCount(part) {
                    0 => paths.push(
                        (0..gdal_sys::OGR_G_GetPointCount(part))
                            .map(|i| [gdal_sys::OGR_G_GetX(part, i), gdal_sys::OGR_G_GetY(part, i)])
                            .collect(),
                    ),
                    count => pending.extend((0..count).rev().map(|i| gdal_sys::OGR_G_GetGeometryRef(part, i))),
                }
            });
        }
        Ok(paths)
    }

    /// Those at the indices in `cut` are split along the antimeridian, which needs a geographic target.
    pub fn transform(&self, transformer: &Transformer, cut: &[u32]) -> Result<Self> {
        let cut: HashSet<usize> = cut.iter().map(|index| *index as usize).collect();
        let options = ffi::c_list(["WRAPDATELINE=YES", "DATELINEOFFSET=90"])?;
        let (moved, _) = ffi::listen(|| {
            // SAFETY: the transformation is locked; the cutter copies it and is destroyed last; results are ours.
            transformer.with_handle(|transformation| unsafe {
                let cutter = if cut.is_empty() {
                    null_mut()
                } else {
                    gdal_sys::OGR_GeomTransformer_Create(transformation, options.as_ptr())
                };
                let move_one = |(index, geometry): (usize, &Option<Geometry>)| match geometry.as_ref()? {
                    whole if cut.contains(&index) => {
                        Geometry::own(gdal_sys::OGR_GeomTransformer_Transform(cutter, whole.handle()))
                    }
                    whole => whole.copy().filter(|copy| {
                        whole.bounds().is_none()
                            || gdal_sys::OGR_G_Transform(copy.handle(), transformation) == OGRErr::OGRERR_NONE
                    }),
                };
                let moved = self.0.iter().enumerate().map(move_one).collect();
                gdal_sys::OGR_GeomTransformer_Destroy(cutter);
                moved
            })
        });
        Ok(Self(moved))
    }

    pub fn to_multi(&self) -> Self {
        let wrap = |geometry: &Option<Geometry>| {
            let copy = geometry.as_ref()?.copy()?;
            if !matches!(iso_code(copy.ogr_type()) % 1000, 1..=3) {
                return Some(copy);
            }
            // SAFETY: GDAL takes the copy, which is therefore not dropped, and returns a geometry that is ours.
            unsafe {
                let multi = gdal_sys::OGR_GT_GetCollection(copy.ogr_type());
                Geometry::own(gdal_sys::OGR_G_ForceTo(std::mem::ManuallyDrop::new(copy).handle(), multi, null_mut()))
            }
        };
        Self(self.0.iter().map(wrap).collect())
    }
}

pub(super) fn iso_code(ogr_type: OGRwkbGeometryType::Type) -> u32 {
    // SAFETY: arithmetic on a number.
    unsafe {
        gdal_sys::OGR_GT_Flatten(ogr_type)
            + 1000 * u32::from(gdal_sys::OGR_GT_HasZ(ogr_type) != 0)
            + 2000 * u32::from(gdal_sys::OGR_GT_HasM(ogr_type) != 0)
    }
}

pub(super) fn ogr_type(iso_code: u32) -> Result<OGRwkbGeometryType::Type> {
    let (shape, dimensions) = (iso_code % 1000, iso_code / 1000);
    if shape > 17 || dimensions > 3 {
        return Err(Error::invalid_argument(format!("{iso_code} is no ISO geometry type code.")));
    }
    // SAFETY: arithmetic on a number.
    Ok(unsafe { gdal_sys::OGR_GT_SetModifier(shape, (dimensions & 1) as i32, (dimensions >> 1) as i32) })
}
