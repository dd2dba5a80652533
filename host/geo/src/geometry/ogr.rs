//! What only GDAL does with a geometry: text, curves, and the dialects of well-known binary.

use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use gdal_sys::*;
use geowarrant_common::{GeometryType, WkbType};
use geowarrant_protocol::{Result, clip, err};

use super::Geometry;
use crate::{Bounds, ffi};
use arrow_buffer::Buffer;

/// In PostGIS's type codes: an SRID follows.
const HAS_SRID: u32 = 0x2000_0000;

/// A geometry as GDAL holds it.
pub struct Ogr(NonNull<c_void>);

impl Ogr {
    /// # Safety
    /// `handle` is null or a geometry that nothing else will free.
    pub unsafe fn own(handle: OGRGeometryH) -> Option<Self> {
        NonNull::new(handle).map(Self)
    }

    pub(super) fn from_wkb(wkb: &[u8]) -> Option<Self> {
        if let [1, a, b, c, d, _, _, _, _, rest @ ..] = wkb
            && let code = u32::from_le_bytes([*a, *b, *c, *d])
            && code & HAS_SRID != 0
        {
            return Self::from_wkb(&[&[1][..], &(code & !HAS_SRID).to_le_bytes(), rest].concat());
        }
        let mut handle = null_mut();
        // SAFETY: GDAL reads no more than the length, and the result is null or ours.
        unsafe {
            OGR_G_CreateFromWkbEx(wkb.as_ptr().cast(), null_mut(), &mut handle, wkb.len());
            Self::own(handle)
        }
    }

    pub fn handle(&self) -> OGRGeometryH {
        self.0.as_ptr()
    }

    /// For a function that takes the geometry over.
    pub fn into_handle(self) -> OGRGeometryH {
        ManuallyDrop::new(self).handle()
    }

    /// None if its collections nest too deep.
    pub fn to_geometry(&self) -> Option<Geometry> {
        // SAFETY: the geometry is live, and the buffer has the size that it asks for.
        Geometry::from_iso_wkb(unsafe {
            // A driver may have left some members without an axis that others have.
            if OGR_G_Is3D(self.handle()) != 0 {
                OGR_G_Set3D(self.handle(), 1);
            }
            if OGR_G_IsMeasured(self.handle()) != 0 {
                OGR_G_SetMeasured(self.handle(), 1);
            }
            let mut wkb = vec![0; OGR_G_WkbSizeEx(self.handle())];
            OGR_G_ExportToIsoWkb(self.handle(), OGRwkbByteOrder::wkbNDR, wkb.as_mut_ptr());
            wkb
        })
    }

    pub(super) fn bounds(&self) -> Option<Bounds> {
        let mut found = OGREnvelope { MinX: 0.0, MaxX: 0.0, MinY: 0.0, MaxY: 0.0 };
        // SAFETY: the geometry is live.
        unsafe {
            OGR_G_GetEnvelope(self.handle(), &mut found);
            (OGR_G_IsEmpty(self.handle()) == 0).then_some([found.MinX, found.MinY, found.MaxX, found.MaxY])
        }
    }
}

impl Drop for Ogr {
    fn drop(&mut self) {
        // SAFETY: the geometry is ours, and this is its last use.
        unsafe { OGR_G_DestroyGeometry(self.handle()) };
    }
}

impl Geometry {
    /// In any dialect. What is not of the plainest kind is checked and spelled anew by GDAL.
    pub fn from_wkb(wkb: impl Into<Buffer>) -> Option<Self> {
        Self::from_plain_wkb(wkb.into()).map_or_else(|wkb| Ogr::from_wkb(&wkb)?.to_geometry(), Some)
    }

    pub fn to_ogr(&self) -> Ogr {
        Ogr::from_wkb(self.wkb()).expect("GDAL reads a sound geometry unless memory has run out")
    }

    pub fn from_wkt(text: &str) -> Result<Self> {
        let wkt = ffi::c_string(text)?;
        let (mut rest, mut handle) = (wkt.as_ptr().cast_mut(), null_mut());
        // SAFETY: GDAL only moves `rest` along the C string, and the result is null or ours.
        let (parsed, _) = ffi::listen(|| unsafe {
            OGR_G_CreateFromWkt(&mut rest, null_mut(), &mut handle);
            Ogr::own(handle).filter(|_| ffi::text(rest).is_none_or(|rest| rest.trim().is_empty()))?.to_geometry()
        });
        parsed.ok_or_else(|| err!("invalid_geometry", "{:?} is not well-known text.", clip(text, 60)))
    }

    /// After `change` has had the only handle to GDAL's copy.
    fn changed(&self, change: impl FnOnce(OGRGeometryH)) -> Self {
        let copy = self.to_ogr();
        change(copy.handle());
        copy.to_geometry().expect("it nests no deeper than before")
    }

    /// An axis that it lacked is 0 throughout.
    pub fn with_axes(&self, has_z: bool, has_m: bool) -> Self {
        let own = self.wkb_type();
        if (own.has_z, own.has_m) == (has_z, has_m) {
            return self.clone();
        }
        // SAFETY: the copy is ours alone.
        self.changed(|copy| unsafe {
            OGR_G_Set3D(copy, has_z.into());
            OGR_G_SetMeasured(copy, has_m.into());
        })
    }

    /// With no segment longer than this.
    pub(super) fn segmentized(&self, longest: f64) -> Self {
        // SAFETY: the copy is ours alone.
        self.changed(|copy| unsafe { OGR_G_Segmentize(copy, longest) })
    }

    /// Such as `MULTIPOLYGON`.
    pub fn type_name(&self) -> String {
        WkbType::from(self.flat_type()).to_string().to_uppercase()
    }

    pub fn geojson(&self) -> Option<String> {
        // SAFETY: the geometry is live, and the string is ours.
        unsafe { take_text(OGR_G_ExportToJson(self.to_ogr().handle())) }
    }

    pub fn wkt(&self) -> String {
        let mut wkt = null_mut();
        // SAFETY: the geometry is live, and the string is ours.
        unsafe {
            OGR_G_ExportToIsoWkt(self.to_ogr().handle(), &mut wkt);
            take_text(wkt).unwrap_or_default()
        }
    }

    /// The same in points, straight lines and polygons; none if it is that already.
    pub fn straightened(&self) -> Option<Self> {
        // A circle then lacks half a millionth of its area, where by GDAL's own 4 degrees it would lack a thousandth.
        self.with_chords(0.1)
    }

    /// As `straightened`, with a chord for every so many degrees of an arc.
    pub fn with_chords(&self, degrees: f64) -> Option<Self> {
        let own = Some(self.wkb_type()).filter(|own| own.flat > GeometryType::MultiPolygon)?;
        let copy = self.to_ogr();
        // SAFETY: the copy is live until GDAL takes it over, and each result is null or ours.
        let straight = unsafe {
            Ogr::own(match own.flat {
                GeometryType::PolyhedralSurface | GeometryType::Tin | GeometryType::Triangle => {
                    let wanted = ogr_type(WkbType { flat: GeometryType::MultiPolygon, ..own });
                    OGR_G_ForceTo(copy.into_handle(), wanted, null_mut())
                }
                _ if OGR_G_HasCurveGeometry(copy.handle(), 0) == 0 => null_mut(),
                _ => OGR_G_GetLinearGeometry(copy.handle(), degrees, null_mut()),
            })
        };
        straight?.to_geometry()
    }
}

/// # Safety
/// `text` is null, or a C string of GDAL's that is the caller's to free.
unsafe fn take_text(text: *mut c_char) -> Option<String> {
    // SAFETY: the caller's promise; it is copied before it is freed.
    unsafe {
        let copy = ffi::text(text);
        VSIFree(text.cast());
        copy
    }
}

pub fn wkb_type(ogr_type: OGRwkbGeometryType::Type) -> WkbType {
    // SAFETY: arithmetic on a number.
    let (flat, z, m) = unsafe { (OGR_GT_Flatten(ogr_type), OGR_GT_HasZ(ogr_type), OGR_GT_HasM(ogr_type)) };
    WkbType { flat: WkbType::from_code(flat).flat, has_z: z != 0, has_m: m != 0 }
}

pub fn ogr_type(WkbType { flat, has_z, has_m }: WkbType) -> OGRwkbGeometryType::Type {
    // SAFETY: arithmetic on a number.
    unsafe { OGR_GT_SetModifier(flat.code(), has_z.into(), has_m.into()) }
}
