//! One geometry as GDAL holds it, with its Z and M values.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use gdal_sys::*;
use geowarrant_protocol::{Result, clip, err};
use geowarrant_wkb_type::{GeometryType, WkbType};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::{Bounds, Point, ffi};

/// x, y, z and m.
pub type Vertex = [f64; 4];

const VERTEX_BYTES: i32 = size_of::<Vertex>() as i32;

/// With the geometry as it was written, if reading it has cut it along the antimeridian.
pub struct Geometry(NonNull<c_void>, pub(super) Option<Box<Geometry>>);

// SAFETY: a geometry belongs to no thread.
unsafe impl Send for Geometry {}
// SAFETY: nothing changes a geometry through a shared reference.
unsafe impl Sync for Geometry {}

impl Geometry {
    /// # Safety
    /// `handle` is null or a geometry that nothing else will free.
    pub unsafe fn own(handle: OGRGeometryH) -> Option<Self> {
        NonNull::new(handle).map(|handle| Self(handle, None))
    }

    /// # Safety
    /// `handle` is a geometry that nothing else will free.
    unsafe fn made(handle: OGRGeometryH) -> Self {
        Self(NonNull::new(handle).expect("GDAL makes a geometry unless memory has run out"), None)
    }

    pub fn point(x: f64, y: f64) -> Self {
        // SAFETY: the new point is ours.
        unsafe {
            let point = Self::made(OGR_G_CreateGeometry(OGRwkbGeometryType::wkbPoint));
            OGR_G_SetPoint_2D(point.handle(), 0, x, y);
            point
        }
    }

    pub fn from_wkt(text: &str) -> Result<Self> {
        let wkt = ffi::c_string(text)?;
        let (mut rest, mut handle) = (wkt.as_ptr().cast_mut(), null_mut());
        // SAFETY: GDAL only moves `rest` along the C string, and the result is null or ours.
        let (parsed, _) = ffi::listen(|| unsafe {
            OGR_G_CreateFromWkt(&mut rest, null_mut(), &mut handle);
            Self::own(handle).filter(|_| ffi::text(rest).is_none_or(|rest| rest.trim().is_empty()))
        });
        parsed.ok_or_else(|| err!("invalid_geometry", "{:?} is not well-known text.", clip(text, 60)))
    }

    pub fn from_wkb(wkb: &[u8]) -> Option<Self> {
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

    /// A copy, after `change` has had the only handle to it.
    pub fn changed(&self, change: impl FnOnce(OGRGeometryH)) -> Self {
        // SAFETY: the geometry is live, and the clone is ours.
        let copy = unsafe { Self::made(OGR_G_Clone(self.handle())) };
        change(copy.handle());
        copy
    }

    /// The ISO WKB type code.
    pub fn wkb_type(&self) -> WkbType {
        // SAFETY: the geometry is live.
        wkb_type(unsafe { OGR_G_GetGeometryType(self.handle()) })
    }

    pub fn flat_type(&self) -> GeometryType {
        self.wkb_type().flat
    }

    /// Such as `MULTIPOLYGON`.
    pub fn type_name(&self) -> String {
        // SAFETY: the geometry is live, and its name is a constant.
        unsafe { ffi::text(OGR_G_GetGeometryName(self.handle())) }.unwrap_or_default()
    }

    pub fn bounds(&self) -> Option<Bounds> {
        let mut found = OGREnvelope { MinX: 0.0, MaxX: 0.0, MinY: 0.0, MaxY: 0.0 };
        // SAFETY: the geometry is live.
        unsafe {
            OGR_G_GetEnvelope(self.handle(), &mut found);
            (OGR_G_IsEmpty(self.handle()) == 0).then_some([found.MinX, found.MinY, found.MaxX, found.MaxY])
        }
    }

    /// In the dialect that every GEOS reads, so there must be no M values.
    pub fn wkb(&self) -> Vec<u8> {
        // SAFETY: the geometry is live, and the buffer has the size that it asks for.
        unsafe {
            let mut wkb = vec![0; OGR_G_WkbSizeEx(self.handle())];
            OGR_G_ExportToWkb(self.handle(), OGRwkbByteOrder::wkbNDR, wkb.as_mut_ptr());
            wkb
        }
    }

    /// With its M values, which GDAL reads back.
    pub fn iso_wkb(&self) -> Vec<u8> {
        // SAFETY: the geometry is live, and the buffer has the size that it asks for.
        unsafe {
            let mut wkb = vec![0; OGR_G_WkbSizeEx(self.handle())];
            OGR_G_ExportToIsoWkb(self.handle(), OGRwkbByteOrder::wkbNDR, wkb.as_mut_ptr());
            wkb
        }
    }

    pub fn geojson(&self) -> Option<String> {
        // SAFETY: the geometry is live, and the string is copied before it is freed.
        unsafe {
            let json = OGR_G_ExportToJson(self.handle());
            let copy = ffi::text(json);
            VSIFree(json.cast());
            copy
        }
    }

    pub fn wkt(&self) -> String {
        let mut wkt = null_mut();
        // SAFETY: the geometry is live, and the string is copied before it is freed.
        unsafe {
            OGR_G_ExportToIsoWkt(self.handle(), &mut wkt);
            let copy = ffi::text(wkt);
            VSIFree(wkt.cast());
            copy.unwrap_or_default()
        }
    }

    /// The same in points, straight lines and polygons; none if it is that already.
    pub fn straightened(&self) -> Option<Self> {
        // A circle then lacks half a millionth of its area, where by GDAL's own 4 degrees it would lack a thousandth.
        self.with_chords(0.1)
    }

    /// As `straightened`, with a chord for every so many degrees of an arc.
    pub fn with_chords(&self, degrees: f64) -> Option<Self> {
        // SAFETY: the geometry is live, and each result is null or ours.
        unsafe {
            match self.flat_type() {
                GeometryType::PolyhedralSurface | GeometryType::Tin | GeometryType::Triangle => {
                    Some(self.forced(GeometryType::MultiPolygon))
                }
                flat if may_have_arcs(flat) && OGR_G_HasCurveGeometry(self.handle(), 0) != 0 => {
                    Self::own(OGR_G_GetLinearGeometry(self.handle(), degrees, null_mut()))
                }
                _ => None,
            }
        }
    }

    pub fn has_arcs(&self) -> bool {
        // SAFETY: the geometry is live.
        may_have_arcs(self.flat_type()) && unsafe { OGR_G_HasCurveGeometry(self.handle(), 1) != 0 }
    }

    /// With the M values of the nearest vertices of `source`, which GEOS has dropped on the way here.
    pub fn measured_like(self, source: &Self) -> Self {
        if !source.wkb_type().has_m {
            return self;
        }
        let known =
            source.paths().into_iter().flat_map(|path| path.vertices).map(|[x, y, _, m]| GeomWithData::new([x, y], m));
        let (known, mut paths) = (RTree::bulk_load(known.collect()), self.paths());
        for [x, y, _, m] in paths.iter_mut().flat_map(|path| &mut path.vertices) {
            *m = known.nearest_neighbor([*x, *y]).map_or(0.0, |nearest| nearest.data);
        }
        // SAFETY: the copy is ours alone.
        self.changed(|copy| unsafe { OGR_G_SetMeasured(copy, 1) }).with_paths(&paths)
    }

    /// None unless it is a single point, line or polygon.
    pub fn to_multi(&self) -> Option<Self> {
        self.flat_type().multi().map(|multi| self.forced(multi))
    }

    fn forced(&self, flat: GeometryType) -> Self {
        // SAFETY: GDAL takes the copy, which is therefore not dropped, and returns a geometry that is ours.
        unsafe {
            let wanted = ogr_type(WkbType { flat, ..self.wkb_type() });
            Self::made(OGR_G_ForceTo(ManuallyDrop::new(self.changed(|_| ())).handle(), wanted, null_mut()))
        }
    }

    /// Its points, lines and rings in order, each ring with its number in its polygon.
    fn leaves(&self) -> Vec<(OGRGeometryH, Option<i32>)> {
        let (mut pending, mut leaves) = (vec![(self.handle(), None)], Vec::new());
        while let Some((part, ring)) = pending.pop() {
            // SAFETY: every part belongs to the live geometry, and indices stay within the count that it gives.
            unsafe {
                match wkb_type(OGR_G_GetGeometryType(part)).flat {
                    GeometryType::Point | GeometryType::LineString | GeometryType::CircularString => {
                        leaves.push((part, ring))
                    }
                    shape => pending.extend(
                        (0..OGR_G_GetGeometryCount(part))
                            .rev()
                            .map(|i| (OGR_G_GetGeometryRef(part, i), (shape == GeometryType::Polygon).then_some(i))),
                    ),
                }
            }
        }
        leaves
    }

    /// For each of its paths: 1 for a shell, -1 for a hole, and 0 for a point or line.
    pub fn fills(&self) -> Vec<i8> {
        self.leaves().into_iter().map(|(_, ring)| ring.map_or(0, |number| if number == 0 { 1 } else { -1 })).collect()
    }

    /// Its paths in the plane, with curves as short straight segments, each with its fill.
    pub fn outline(&self) -> Vec<(Vec<Point>, i8)> {
        let straightened = self.straightened();
        let geometry = straightened.as_ref().unwrap_or(self);
        let flatten = |path: Path| path.vertices.iter().map(|vertex| [vertex[0], vertex[1]]).collect();
        geometry.paths().into_iter().map(flatten).zip(geometry.fills()).collect()
    }

    /// Copies of the members of a multi geometry or collection, at any depth, without the empty ones.
    pub fn members(&self) -> Vec<Self> {
        let (mut pending, mut members) = (vec![self.handle()], Vec::new());
        while let Some(part) = pending.pop() {
            // SAFETY: every part belongs to the live geometry, indices stay within its count, and each clone is ours.
            unsafe {
                match wkb_type(OGR_G_GetGeometryType(part)).flat {
                    flat if flat.is_collection()
                        || matches!(flat, GeometryType::PolyhedralSurface | GeometryType::Tin) =>
                    {
                        pending.extend((0..OGR_G_GetGeometryCount(part)).rev().map(|i| OGR_G_GetGeometryRef(part, i)));
                    }
                    _ if OGR_G_IsEmpty(part) != 0 => {}
                    _ => members.push(Self::made(OGR_G_Clone(part))),
                }
            }
        }
        members
    }

    pub fn vertex_count(&self) -> u32 {
        // SAFETY: each leaf is a live point or curve.
        self.leaves().into_iter().map(|(leaf, _)| unsafe { OGR_G_GetPointCount(leaf) } as u32).sum()
    }

    pub fn paths(&self) -> Vec<Path> {
        let read = |(leaf, ring): (_, Option<i32>)| {
            // SAFETY: the leaf is a live point or curve, and the four strided arrays lie within its count of vertices.
            unsafe {
                let count = if OGR_G_IsEmpty(leaf) != 0 { 0 } else { OGR_G_GetPointCount(leaf) };
                let mut vertices = vec![[0.0; 4]; count as usize];
                if count > 0 {
                    let [x, y, z, m] = [0, 1, 2, 3].map(|axis| vertices.as_mut_ptr().cast::<f64>().add(axis).cast());
                    OGR_G_GetPointsZM(leaf, x, VERTEX_BYTES, y, VERTEX_BYTES, z, VERTEX_BYTES, m, VERTEX_BYTES);
                }
                Path { vertices, is_ring: ring.is_some() }
            }
        };
        self.leaves().into_iter().map(read).collect()
    }

    /// A copy with other vertices, given in the order of `paths`.
    pub fn with_paths(&self, paths: &[Path]) -> Self {
        let copy = self.changed(|_| ());
        for ((leaf, _), Path { vertices, .. }) in
            copy.leaves().into_iter().zip(paths).filter(|(_, path)| !path.vertices.is_empty())
        {
            // SAFETY: the leaf belongs to our copy, and the strided arrays lie within `vertices`.
            unsafe {
                let axis = |axis, present| {
                    if present { vertices.as_ptr().cast::<f64>().add(axis).cast() } else { std::ptr::null() }
                };
                let (z, m) = (axis(2, OGR_G_Is3D(leaf) != 0), axis(3, OGR_G_IsMeasured(leaf) != 0));
                let stride = VERTEX_BYTES;
                OGR_G_SetPointsZM(
                    leaf,
                    vertices.len() as i32,
                    axis(0, true),
                    stride,
                    axis(1, true),
                    stride,
                    z,
                    stride,
                    m,
                    stride,
                );
            }
        }
        copy
    }
}

impl Drop for Geometry {
    fn drop(&mut self) {
        // SAFETY: the geometry is ours, and this is its last use.
        unsafe { OGR_G_DestroyGeometry(self.handle()) };
    }
}

/// A point, a line, or a ring whose last vertex repeats its first.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub vertices: Vec<Vertex>,
    pub is_ring: bool,
}

fn may_have_arcs(flat: GeometryType) -> bool {
    flat.is_curved() || flat == GeometryType::GeometryCollection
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
