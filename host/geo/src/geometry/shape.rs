//! Geometries as GEOS holds them, and the ways there and back.

pub use geos::{Geom, Geometry as Shape};

use geos::{CoordDimensions, CoordSeq, CoordType, GeometryTypes, WKBWriter};
use geowarrant_protocol::{Error, Result, clip, err};

use super::Geometry;
use crate::Point;

/// For the outcome of a call to GEOS.
pub trait OrInvalid<T> {
    fn or_invalid(self) -> Result<T>;
}

impl<T> OrInvalid<T> for geos::GResult<T> {
    fn or_invalid(self) -> Result<T> {
        self.map_err(|cause| {
            let cause = clip(cause.to_string().trim_end_matches(['\0', '\n']), 200);
            err!(
                "invalid_geometry",
                "A geometry cannot be worked on ({cause}). Correct or remove it; nothing was written."
            )
        })
    }
}

impl Geometry {
    pub(super) fn to_shape(&self) -> geos::GResult<Shape> {
        let without_m = self.with_axes(self.wkb_type().has_z, false);
        Shape::new_from_wkb(without_m.straightened().unwrap_or(without_m).wkb())
    }

    /// None for an empty shape.
    pub(super) fn from_shape(shape: &Shape) -> Result<Option<Self>> {
        if shape.is_empty().or_invalid()? {
            return Ok(None);
        }
        let mut writer = WKBWriter::new().or_invalid()?;
        writer.set_output_dimension(CoordDimensions::ThreeD);
        Self::from_wkb(writer.write_wkb(shape).or_invalid()?)
            .map(Some)
            .ok_or_else(|| Error::internal("GDAL cannot read a geometry from GEOS"))
    }
}

/// The single points, lines and polygons in a shape, without the empty ones.
pub fn pieces(shape: Shape) -> Result<Vec<Shape>> {
    if shape.is_empty().or_invalid()? {
        return Ok(Vec::new());
    }
    if matches!(
        shape.geometry_type().or_invalid()?,
        GeometryTypes::Point | GeometryTypes::LineString | GeometryTypes::LinearRing | GeometryTypes::Polygon
    ) {
        return Ok(vec![shape]);
    }
    let mut found = Vec::new();
    for index in 0..shape.get_num_geometries().or_invalid()? {
        found.extend(pieces(Geom::clone(&shape.get_geometry_n(index).or_invalid()?).or_invalid()?)?);
    }
    Ok(found)
}

/// 0 for a point, 1 for a line and 2 for a polygon, given a single one.
pub fn dimension(piece: &Shape) -> Result<usize> {
    Ok(match piece.geometry_type().or_invalid()? {
        GeometryTypes::Point => 0,
        GeometryTypes::Polygon => 2,
        _ => 1,
    })
}

/// The plainest shape that holds these single ones.
pub fn gather(mut pieces: Vec<Shape>) -> Result<Shape> {
    let mut dimensions = pieces.iter().map(dimension).collect::<Result<Vec<_>>>()?;
    dimensions.dedup();
    Ok(match dimensions[..] {
        _ if pieces.len() == 1 => pieces.remove(0),
        [0] => Shape::create_multipoint(pieces).or_invalid()?,
        [1] => Shape::create_multiline_string(pieces).or_invalid()?,
        [2] => Shape::create_multipolygon(pieces).or_invalid()?,
        _ => Shape::create_geometry_collection(pieces).or_invalid()?,
    })
}

pub fn merge(shapes: Vec<Shape>) -> Result<Shape> {
    Shape::create_geometry_collection(shapes).or_invalid()?.unary_union().or_invalid()
}

/// Only the polygons of a shape.
pub fn areas(shape: Shape) -> Result<Vec<Shape>> {
    let mut found = pieces(shape)?;
    found.retain(|piece| matches!(dimension(piece), Ok(2)));
    Ok(found)
}

/// A single point, line or polygon as plain coordinates.
pub struct Part {
    /// One path, or a shell and then its holes.
    pub paths: Vec<Vec<Point>>,
    pub is_polygon: bool,
}

impl Part {
    pub fn all_of(shape: Shape) -> Result<Vec<Self>> {
        pieces(shape)?.iter().map(Self::of).collect()
    }

    fn of(piece: &Shape) -> Result<Self> {
        if dimension(piece)? < 2 {
            return Ok(Self { paths: vec![coordinates(piece)?], is_polygon: false });
        }
        let mut paths = vec![coordinates(&piece.get_exterior_ring().or_invalid()?)?];
        for index in 0..piece.get_num_interior_rings().or_invalid()? {
            paths.push(coordinates(&piece.get_interior_ring_n(index).or_invalid()?)?);
        }
        Ok(Self { paths, is_polygon: true })
    }

    pub fn line(path: Vec<Point>) -> Self {
        Self { paths: vec![path], is_polygon: false }
    }

    pub fn polygon(shell: Vec<Point>) -> Self {
        Self { paths: vec![shell], is_polygon: true }
    }

    pub fn map(&self, mut change: impl FnMut(&[Point]) -> Result<Vec<Point>>) -> Result<Self> {
        Ok(Self { paths: self.paths.iter().map(|path| change(path)).collect::<Result<_>>()?, ..*self })
    }

    pub fn to_shape(&self) -> Result<Shape> {
        let sequence = |path: &[Point]| CoordSeq::new_from_buffer(path.as_flattened(), path.len(), CoordType::XY);
        let ring = |path: &Vec<Point>| Shape::create_linear_ring(sequence(path)?);
        let first = &self.paths[0];
        Ok(match first.len() {
            _ if self.is_polygon => Shape::create_polygon(
                ring(first).or_invalid()?,
                self.paths[1..].iter().map(ring).collect::<geos::GResult<_>>().or_invalid()?,
            )
            .or_invalid()?,
            1 => Shape::create_point(sequence(first).or_invalid()?).or_invalid()?,
            _ => Shape::create_line_string(sequence(first).or_invalid()?).or_invalid()?,
        })
    }
}

fn coordinates(path: &impl Geom) -> Result<Vec<Point>> {
    Ok(path.get_coord_seq().or_invalid()?.as_buffer(Some(CoordType::XY)).or_invalid()?.as_chunks().0.to_vec())
}
