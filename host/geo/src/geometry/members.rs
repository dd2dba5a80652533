//! A geometry as its single points, lines and polygons in plain vertices, with their Z and M values.

use geowarrant_protocol::{Error, Result};

use super::Geometry;
use super::ogr::Vertex;
use super::shape::Part;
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

    /// As ISO well-known binary. `axes` is 1 for Z, 2 for M and 3 for both.
    fn write(&self, axes: u32, wkb: &mut Vec<u8>) {
        wkb.push(1);
        wkb.extend((self.dimension + 1 + 1000 * axes).to_le_bytes());
        if self.dimension == 2 {
            wkb.extend((self.paths.len() as u32).to_le_bytes());
        }
        for path in &self.paths {
            if self.dimension > 0 {
                wkb.extend((path.len() as u32).to_le_bytes());
            }
            for vertex in path {
                let present =
                    vertex.iter().zip([true, true, axes & 1 != 0, axes & 2 != 0]).filter(|(_, is_there)| *is_there);
                wkb.extend(present.flat_map(|(value, _)| value.to_le_bytes()));
            }
        }
    }
}

impl Geometry {
    /// With curves as short straight segments.
    pub(super) fn to_members(&self) -> Vec<Member> {
        let member = |single: Self| Member {
            dimension: (single.code() % 1000).clamp(1, 3) - 1,
            paths: single.paths().into_iter().map(|path| path.vertices).filter(|path| !path.is_empty()).collect(),
        };
        self.straightened().as_ref().unwrap_or(self).members().into_iter().map(member).collect()
    }

    /// Of the type of `like`, as far as that can hold them.
    pub(super) fn from_members(members: &[Member], like: &Self) -> Result<Self> {
        let (shape, axes, mut wkb) = (like.code() % 1000, like.code() / 1000, Vec::new());
        if members.len() != 1 || matches!(shape, 4..=7 | 11 | 12) {
            let common = members.iter().map(|member| member.dimension + 4).reduce(|a, b| if a == b { a } else { 7 });
            wkb.push(1);
            wkb.extend((common.filter(|_| shape != 7).unwrap_or(7) + 1000 * axes).to_le_bytes());
            wkb.extend((members.len() as u32).to_le_bytes());
        }
        members.iter().for_each(|member| member.write(axes, &mut wkb));
        Self::from_wkb(&wkb).ok_or_else(|| Error::internal("GDAL cannot read a geometry that was put together"))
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
