//! A geometry as its single points, lines and polygons in plain vertices, with their Z and M values.

use geowarrant_common::{GeometryType, WkbType};
use geowarrant_protocol::{Error, Result};

use super::Geometry;
use super::shape::Part;
use super::wkb::{Vertex, write_header, write_vertices};
use crate::Point;

#[derive(Clone)]
pub struct Member {
    /// 0 for a point, 1 for a line and 2 for a polygon.
    pub dimension: u32,
    /// One path, or a shell and then its holes. None is empty.
    pub paths: Vec<Vec<Vertex>>,
}

impl Member {
    pub fn in_the_plane(&self) -> Part {
        Part { paths: self.paths.iter().map(|path| flat(path)).collect(), is_polygon: self.dimension == 2 }
    }

    /// As ISO well-known binary, with the Z and M of `like`.
    fn write(&self, like: WkbType, wkb: &mut Vec<u8>) {
        write_header(WkbType { flat: GeometryType::of_dimension(self.dimension), ..like }, wkb);
        if self.dimension == 2 {
            wkb.extend((self.paths.len() as u32).to_le_bytes());
        }
        for path in &self.paths {
            if self.dimension > 0 {
                wkb.extend((path.len() as u32).to_le_bytes());
            }
            write_vertices(path, like, wkb);
        }
    }
}

impl Geometry {
    /// With curves as short straight segments.
    pub(super) fn to_members(&self) -> Vec<Member> {
        let member = |single: Self| Member {
            dimension: single.flat_type().dimension().unwrap_or_default(),
            paths: single.paths().into_iter().map(|path| path.vertices).filter(|path| !path.is_empty()).collect(),
        };
        self.straightened().as_ref().unwrap_or(self).members().into_iter().map(member).collect()
    }

    /// With its shells running one way and its holes the other.
    pub fn oriented(&self, shells_anticlockwise: bool) -> Self {
        let straight = self
            .straightened()
            .filter(|_| self.has_arcs() && self.flat_type().dimension() != Some(1))
            .unwrap_or(self.clone());
        let mut paths = straight.paths();
        for (path, fill) in
            paths.iter_mut().zip(straight.fills()).filter(|(path, fill)| *fill != 0 && !path.vertices.is_empty())
        {
            if twice_area(&path.vertices) * f64::from(if shells_anticlockwise { fill } else { -fill }) < 0.0 {
                path.vertices.reverse();
            }
        }
        straight.with_paths(&paths)
    }

    /// Of the type of `like`, as far as that can hold them.
    pub(super) fn from_members(members: &[Member], like: &Self) -> Result<Self> {
        let (like, mut wkb) = (like.wkb_type(), Vec::new());
        if members.len() != 1 || like.flat.is_collection() {
            let is_uniform = like.flat != GeometryType::GeometryCollection
                && members.array_windows().all(|[a, b]| a.dimension == b.dimension);
            let multi = members
                .first()
                .filter(|_| is_uniform)
                .and_then(|first| GeometryType::of_dimension(first.dimension).multi());
            write_header(WkbType { flat: multi.unwrap_or(GeometryType::GeometryCollection), ..like }, &mut wkb);
            wkb.extend((members.len() as u32).to_le_bytes());
        }
        members.iter().for_each(|member| member.write(like, &mut wkb));
        Self::from_wkb(wkb).ok_or_else(|| Error::internal("GDAL cannot read a geometry that was put together"))
    }
}

pub fn flat(path: &[Vertex]) -> Vec<Point> {
    path.iter().map(|vertex| [vertex[0], vertex[1]]).collect()
}

/// The vertex that share of the way along an edge.
pub fn between(from: Vertex, to: Vertex, share: f64) -> Vertex {
    std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * share)
}

/// Twice the area of a ring, positive where it runs anticlockwise.
pub fn twice_area(ring: &[Vertex]) -> f64 {
    let swept = |&[from, to]: &[Vertex; 2]| (from[0] - to[0]) * (from[1] + to[1] - 2.0 * ring[0][1]);
    ring.array_windows().map(swept).sum()
}
