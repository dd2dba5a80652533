//! The geometry types of ISO WKB. WIT carries their codes, and both sides read those here.

use std::fmt;

use GeometryType::*;

macro_rules! geometry_types {
    ($($name:ident)*) => {
        /// `Unknown` is a layer of any type, or a missing geometry.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub enum GeometryType { #[default] $($name),* }

        const ALL: &[GeometryType] = &[$($name),*];
    };
}

// In the order of their codes.
geometry_types! {
    Unknown Point LineString Polygon MultiPoint MultiLineString MultiPolygon GeometryCollection CircularString
    CompoundCurve CurvePolygon MultiCurve MultiSurface Curve Surface PolyhedralSurface Tin Triangle
}

impl GeometryType {
    /// The single type for 0 (points), 1 (lines) or 2 (polygons).
    pub fn of_dimension(dimension: u32) -> Self {
        [Point, LineString, Polygon].get(dimension as usize).copied().unwrap_or_default()
    }

    /// None for a type that may hold any.
    pub fn dimension(self) -> Option<u32> {
        match self {
            Unknown | GeometryCollection => None,
            Point | MultiPoint => Some(0),
            LineString | MultiLineString | CircularString | CompoundCurve | MultiCurve | Curve => Some(1),
            _ => Some(2),
        }
    }

    /// None unless it is a single point, line or polygon.
    pub fn multi(self) -> Option<Self> {
        match self {
            Point => Some(MultiPoint),
            LineString => Some(MultiLineString),
            Polygon => Some(MultiPolygon),
            _ => None,
        }
    }

    pub fn is_collection(self) -> bool {
        matches!(self, MultiPoint | MultiLineString | MultiPolygon | GeometryCollection | MultiCurve | MultiSurface)
    }

    /// It may have arcs.
    pub fn is_curved(self) -> bool {
        (CircularString..=Surface).contains(&self)
    }

    pub fn is_polygonal(self) -> bool {
        matches!(self, Polygon | MultiPolygon)
    }

    pub fn is_points(self) -> bool {
        self.dimension() == Some(0)
    }

    /// Without Z and M.
    pub fn code(self) -> u32 {
        self as u32
    }
}

/// A geometry type, with the coordinates that it has beyond x and y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WkbType {
    pub has_m: bool,
    pub has_z: bool,
    pub flat: GeometryType,
}

impl WkbType {
    /// What is no ISO code is `Unknown`.
    pub fn from_code(code: u32) -> Self {
        let (flat, axes) = (ALL.get(code as usize % 1000).copied().unwrap_or_default(), code / 1000);
        Self { flat, has_z: axes & 1 != 0, has_m: axes & 2 != 0 }
    }

    pub fn code(self) -> u32 {
        self.flat.code() + 1000 * u32::from(self.has_z) + 2000 * u32::from(self.has_m)
    }

    /// With the Z and M of both.
    #[must_use]
    pub fn with_axes_of(self, other: Self) -> Self {
        Self { has_z: self.has_z || other.has_z, has_m: self.has_m || other.has_m, ..self }
    }
}

impl From<GeometryType> for WkbType {
    fn from(flat: GeometryType) -> Self {
        Self { flat, has_z: false, has_m: false }
    }
}

/// Such as `MultiPolygon Z`.
impl fmt::Display for WkbType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = ["", " Z", " M", " ZM"][usize::from(self.has_z) + 2 * usize::from(self.has_m)];
        if self.flat == Tin { write!(f, "TIN{axes}") } else { write!(f, "{:?}{axes}", self.flat) }
    }
}
