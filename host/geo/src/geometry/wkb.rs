//! One geometry, held as well-known binary with its Z and M values, and what is read straight from that.

use std::sync::Arc;

use arrow_buffer::Buffer;
use geowarrant_common::{GeometryType, WkbType};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::{Bounds, Point};

/// x, y, z and m.
pub type Vertex = [f64; 4];

/// The byte order and the type.
const HEADER: usize = 5;
/// GDAL refuses collections that nest deeper than 32.
const MOST_DEPTH: usize = 30;

#[derive(Clone)]
pub struct Geometry {
    /// Sound, little-endian, with ISO's type codes, and with the same axes throughout. Often a slice of a whole column.
    wkb: Buffer,
    /// As it was written, if reading it has cut it along the antimeridian.
    pub(super) uncut: Option<Arc<Geometry>>,
}

/// A point, a line, or a ring whose last vertex repeats its first.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub vertices: Vec<Vertex>,
    pub is_ring: bool,
}

/// A point, a line or a ring, where it lies in its geometry.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    /// Empty for an empty point.
    coordinates: &'a [u8],
    start: usize,
    own: WkbType,
    /// Its number in its polygon.
    pub ring: Option<u32>,
}

impl<'a> Leaf<'a> {
    pub fn count(&self) -> usize {
        self.coordinates.len() / stride(self.own)
    }

    pub fn points(&self) -> impl Iterator<Item = Point> + use<'a> {
        self.coordinates.chunks_exact(stride(self.own)).map(|vertex| [real(vertex, 0), real(vertex, 1)])
    }

    fn vertices(&self) -> impl Iterator<Item = Vertex> + use<'a> {
        let WkbType { has_z, has_m, .. } = self.own;
        self.coordinates.chunks_exact(stride(self.own)).map(move |vertex| {
            let more = |is_there: bool, axis: usize| if is_there { real(vertex, axis) } else { 0.0 };
            [real(vertex, 0), real(vertex, 1), more(has_z, 2), more(has_m, 2 + usize::from(has_z))]
        })
    }

    /// 1 for a shell, -1 for a hole, and 0 for a point or line.
    pub fn fill(&self) -> i8 {
        self.ring.map_or(0, |number| if number == 0 { 1 } else { -1 })
    }
}

fn stride(own: WkbType) -> usize {
    16 + 8 * (usize::from(own.has_z) + usize::from(own.has_m))
}

fn real(vertex: &[u8], axis: usize) -> f64 {
    f64::from_le_bytes(vertex.as_chunks().0[axis])
}

fn whole(wkb: &[u8], at: usize) -> Option<u32> {
    wkb.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

fn type_at(wkb: &[u8], at: usize) -> Option<WkbType> {
    let code = whole(wkb, at + 1).filter(|_| wkb[at] == 1)?;
    Some(WkbType::from_code(code)).filter(|own| own.code() == code && own.flat != GeometryType::Unknown)
}

/// Shows `visit` each leaf of the geometry that starts at `at`, and gives where that ends. None if it is not as `Geometry` holds it.
fn walk<'a>(wkb: &'a [u8], at: usize, depth: usize, visit: &mut impl FnMut(Leaf<'a>)) -> Option<usize> {
    let (own, mut at) = (type_at(wkb, at).filter(|_| depth < MOST_DEPTH)?, at + HEADER);
    let mut path = |at: usize, ring| {
        let start = at + 4;
        let coordinates = wkb.get(start..)?.get(..whole(wkb, at)? as usize * stride(own))?;
        visit(Leaf { coordinates, start, own, ring });
        Some(start + coordinates.len())
    };
    match own.flat {
        GeometryType::LineString | GeometryType::CircularString => path(at, None),
        GeometryType::Polygon | GeometryType::Triangle => {
            (0..whole(wkb, at)?).try_fold(at + 4, |at, ring| path(at, Some(ring)))
        }
        GeometryType::Point => {
            let vertex = wkb.get(at..at + stride(own))?;
            let is_empty = real(vertex, 0).is_nan() && real(vertex, 1).is_nan();
            visit(Leaf { coordinates: if is_empty { &[] } else { vertex }, start: at, own, ring: None });
            Some(at + vertex.len())
        }
        _ => {
            let count = whole(wkb, at)?;
            at += 4;
            for _ in 0..count {
                let part = type_at(wkb, at).filter(|part| WkbType { flat: own.flat, ..*part } == own)?;
                let fits = own.flat > GeometryType::MultiPolygon || part.flat.multi() == Some(own.flat);
                at = walk(wkb, at, depth + 1, visit).filter(|_| fits)?;
            }
            Some(at)
        }
    }
}

/// Appends one path's vertices, with the Z and M of `like`.
pub(super) fn write_vertices(vertices: &[Vertex], like: WkbType, wkb: &mut Vec<u8>) {
    for [x, y, z, m] in vertices {
        let present = [Some(x), Some(y), like.has_z.then_some(z), like.has_m.then_some(m)];
        present.into_iter().flatten().for_each(|value| wkb.extend_from_slice(&value.to_le_bytes()));
    }
}

pub(crate) fn write_header(own: WkbType, wkb: &mut Vec<u8>) {
    wkb.push(1);
    wkb.extend(own.code().to_le_bytes());
}

impl Geometry {
    /// Gives the bytes back unless they are of the plainest kind.
    pub(super) fn from_plain_wkb(wkb: Buffer) -> Result<Self, Buffer> {
        let is_simple = type_at(&wkb, 0).is_some_and(|own| own.flat <= GeometryType::MultiPolygon);
        if is_simple && walk(&wkb, 0, 0, &mut |_| ()) == Some(wkb.len()) {
            Ok(Self { wkb, uncut: None })
        } else {
            Err(wkb)
        }
    }

    /// For what GDAL has written. None if it nests too deep.
    pub(super) fn from_iso_wkb(wkb: Vec<u8>) -> Option<Self> {
        walk(&wkb, 0, 0, &mut |_| ()).map(|_| Self { wkb: wkb.into(), uncut: None })
    }

    pub fn point(x: f64, y: f64) -> Self {
        let mut wkb = Vec::with_capacity(HEADER + 16);
        write_header(GeometryType::Point.into(), &mut wkb);
        write_vertices(&[[x, y, 0.0, 0.0]], GeometryType::Point.into(), &mut wkb);
        Self { wkb: wkb.into(), uncut: None }
    }

    /// In ISO's dialect.
    pub fn wkb(&self) -> &[u8] {
        &self.wkb
    }

    /// A copy that does not keep the rest of its column in memory.
    pub fn detached(&self) -> Self {
        Self { wkb: self.wkb.to_vec().into(), uncut: self.uncut.clone() }
    }

    pub fn was_cut(&self) -> bool {
        self.uncut.is_some()
    }

    pub fn wkb_type(&self) -> WkbType {
        WkbType::from_code(whole(&self.wkb, 1).unwrap_or_default())
    }

    pub fn flat_type(&self) -> GeometryType {
        self.wkb_type().flat
    }

    pub(super) fn for_each_leaf<'a>(&'a self, mut visit: impl FnMut(Leaf<'a>)) {
        walk(&self.wkb, 0, 0, &mut visit);
    }

    pub(super) fn leaves(&self) -> Vec<Leaf<'_>> {
        let mut leaves = Vec::new();
        self.for_each_leaf(|leaf| leaves.push(leaf));
        leaves
    }

    /// None unless it is a single point that is not empty.
    pub fn as_point(&self) -> Option<Point> {
        let vertex = (whole(&self.wkb, 1)? % 1000 == 1).then(|| &self.wkb[HEADER..])?;
        Some([real(vertex, 0), real(vertex, 1)]).filter(|[x, y]| !(x.is_nan() && y.is_nan()))
    }

    pub fn bounds(&self) -> Option<Bounds> {
        if let Some([x, y]) = self.as_point() {
            return Some([x, y, x, y]);
        } else if self.has_arcs() {
            return self.to_ogr().bounds();
        }
        let mut bounds = None;
        self.for_each_leaf(|leaf| {
            let Some([x, y]) = leaf.points().next() else { return };
            let widen = |[west, south, east, north]: Bounds, [x, y]: Point| {
                let (low, high) =
                    (|a: f64, b: f64| if b < a { b } else { a }, |a: f64, b: f64| if b > a { b } else { a });
                [low(west, x), low(south, y), high(east, x), high(north, y)]
            };
            bounds = Some(leaf.points().fold(bounds.unwrap_or([x, y, x, y]), widen));
        });
        bounds
    }

    pub fn has_arcs(&self) -> bool {
        let mut has_arcs = false;
        if self.flat_type() > GeometryType::MultiPolygon {
            self.for_each_leaf(|leaf| has_arcs |= leaf.own.flat == GeometryType::CircularString);
        }
        has_arcs
    }

    pub fn vertex_count(&self) -> u32 {
        let mut count = 0;
        self.for_each_leaf(|leaf| count += leaf.count() as u32);
        count
    }

    /// For each of its paths.
    pub fn fills(&self) -> Vec<i8> {
        self.leaves().iter().map(Leaf::fill).collect()
    }

    /// Its paths in the plane, with curves as short straight segments, each with its fill.
    pub fn outline(&self) -> Vec<(Vec<Point>, i8)> {
        let (straightened, mut paths) = (self.straightened(), Vec::new());
        straightened.as_ref().unwrap_or(self).for_each_leaf(|leaf| paths.push((leaf.points().collect(), leaf.fill())));
        paths
    }

    pub fn paths(&self) -> Vec<Path> {
        let mut paths = Vec::new();
        self.for_each_leaf(|leaf| {
            paths.push(Path { vertices: leaf.vertices().collect(), is_ring: leaf.ring.is_some() })
        });
        paths
    }

    /// A copy with other vertices, given in the order of `paths`.
    pub fn with_paths(&self, paths: &[Path]) -> Self {
        let (mut wkb, mut done, mut paths) = (Vec::with_capacity(self.wkb.len()), 0, paths.iter());
        self.for_each_leaf(|leaf| {
            let Some(Path { vertices, .. }) = paths.next().filter(|path| !path.vertices.is_empty()) else { return };
            if leaf.own.flat == GeometryType::Point {
                wkb.extend(&self.wkb[done..leaf.start]);
                write_vertices(&vertices[..1], leaf.own, &mut wkb);
                done = leaf.start + stride(leaf.own);
            } else {
                wkb.extend(&self.wkb[done..leaf.start - 4]);
                wkb.extend((vertices.len() as u32).to_le_bytes());
                write_vertices(vertices, leaf.own, &mut wkb);
                done = leaf.start + leaf.coordinates.len();
            }
        });
        wkb.extend(&self.wkb[done..]);
        Self { wkb: wkb.into(), uncut: None }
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
        self.with_axes(self.wkb_type().has_z, true).with_paths(&paths)
    }

    /// None unless it is a single point, line or polygon.
    pub fn to_multi(&self) -> Option<Self> {
        let (own, mut wkb) = (self.wkb_type(), Vec::with_capacity(self.wkb.len() + HEADER + 4));
        write_header(WkbType { flat: own.flat.multi()?, ..own }, &mut wkb);
        wkb.extend(1u32.to_le_bytes());
        wkb.extend(self.wkb());
        Self::from_wkb(wkb)
    }

    /// The members of a multi geometry or collection, at any depth, without the empty ones.
    pub fn members(&self) -> Vec<Self> {
        let flat = self.flat_type();
        if !flat.is_collection() && !matches!(flat, GeometryType::PolyhedralSurface | GeometryType::Tin) {
            return Vec::from_iter((self.vertex_count() > 0).then(|| Self { wkb: self.wkb.clone(), uncut: None }));
        }
        let (mut start, mut members) = (HEADER + 4, Vec::new());
        while let Some(end) = walk(&self.wkb, start, 0, &mut |_| ()) {
            members.extend(Self { wkb: self.wkb.slice_with_length(start, end - start), uncut: None }.members());
            start = end;
        }
        members
    }
}

#[cfg(test)]
mod tests {
    use super::Geometry;

    #[test]
    fn what_is_read_from_the_bytes_is_what_gdal_reads() {
        for (text, vertices, members) in [
            ("POINT ZM (1 2 3 4)", 1, 1),
            ("POINT EMPTY", 0, 0),
            ("MULTIPOLYGON (((0 0,4 0,4 4,0 0),(2 1,3 1,3 2,2 1)),EMPTY)", 8, 1),
            ("GEOMETRYCOLLECTION M (MULTIPOINT M ((9 9 1),(8 7 2)),LINESTRING M (0 -1 5,1 1 6))", 4, 3),
            ("CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0),(2 0,0 0)))", 5, 1),
        ] {
            let geometry = Geometry::from_wkt(text).unwrap();
            assert_eq!(geometry.bounds(), geometry.to_ogr().bounds(), "{text}");
            assert_eq!((geometry.vertex_count(), geometry.members().len()), (vertices, members), "{text}");
            assert_eq!(geometry.with_paths(&geometry.paths()).wkb(), geometry.wkb(), "{text}");
            let cut = |length| Geometry::from_wkb(&geometry.wkb()[..length]);
            assert!((0..geometry.wkb().len()).all(|length| cut(length).is_none()), "{text}");
        }
    }

    #[test]
    fn other_dialects_are_spelled_anew() {
        // Big-endian, and PostGIS's with Z and an SRID.
        for (digits, text) in [
            ("00000000013FF00000000000004000000000000000", "POINT (1 2)"),
            ("01010000A0E6100000000000000000F03F00000000000000400000000000000840", "POINT Z (1 2 3)"),
        ] {
            let geometry = Geometry::from_wkb(hex::decode(digits).unwrap()).unwrap();
            assert_eq!(geometry.wkb(), Geometry::from_wkt(text).unwrap().wkb());
        }
    }
}
