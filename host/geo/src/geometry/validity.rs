//! Finding and repairing invalid geometry.

use std::collections::HashSet;

use geos::{MakeValidMethod, MakeValidParams};
use geowarrant_common::GeometryType;
use geowarrant_protocol::{Control, Result, bail};

use super::shape::{Geom, OrInvalid, Shape};
use super::wkb::Leaf;
use super::{Geometries, Geometry, rings};
use crate::Point;

impl Geometries {
    pub fn faults(&self, control: &Control) -> Result<Vec<Option<String>>> {
        self.in_parallel(control, |_, geometry| geometry.fault())
    }

    pub fn repair(&self, indices: &[u32], keep_collapsed: bool, control: &Control) -> Result<Self> {
        let chosen: HashSet<usize> = indices.iter().map(|index| *index as usize).collect();
        let repair_one = |index, geometry: &Geometry| match chosen.contains(&index) {
            true => Ok(geometry.repaired(keep_collapsed)?),
            false => Ok(Some(geometry.clone())),
        };
        self.in_parallel(control, repair_one).map(Self)
    }
}

impl Geometry {
    pub fn fault(&self) -> Result<Option<String>> {
        if self.is_plainly_valid() {
            return Ok(None);
        }
        Ok(match self.to_shape() {
            Ok(shape) => Some(shape.is_valid_reason().or_invalid()?).filter(|reason| reason != "Valid Geometry"),
            Err(_) => Some("A ring is not closed, or a line or ring has too few points".to_owned()),
        })
    }

    /// True only where that is sure: for points, lines, and a small polygon without holes. GEOS judges the rest.
    fn is_plainly_valid(&self) -> bool {
        let is_place = |[x, y]: Point| (x + y).is_finite();
        if let Some(point) = self.as_point() {
            return is_place(point);
        }
        let leaves = if self.flat_type() <= GeometryType::MultiPolygon { self.leaves() } else { return false };
        let has_length = |line: &Leaf| line.points().zip(line.points().skip(1)).any(|(from, to)| from != to);
        leaves.iter().all(|leaf| leaf.points().all(is_place))
            && match (self.flat_type().dimension(), &leaves[..]) {
                (Some(0), _) => true,
                (Some(1), lines) => lines.iter().all(has_length),
                (_, [shell]) => rings::is_simple(&Vec::from_iter(shell.points())),
                _ => false,
            }
    }

    pub(super) fn repaired(&self, keep_collapsed: bool) -> Result<Option<Self>> {
        let shape = well_formed(self)?.to_shape().or_invalid()?;
        let repaired = match make_valid(&shape, false)? {
            nothing if keep_collapsed && nothing.is_empty().or_invalid()? => make_valid(&shape, true)?,
            repaired => repaired,
        };
        Ok(Self::from_shape(&repaired)?.map(|repaired| repaired.multi_like(self)))
    }

    /// Keeps a layer of multi geometries from gaining single ones.
    pub(super) fn multi_like(self, source: &Self) -> Self {
        (source.flat_type().is_collection() && source.flat_type().dimension().is_some())
            .then(|| self.to_multi())
            .flatten()
            .unwrap_or(self)
    }
}

/// Closes rings and pads paths that are too short, which GEOS would not even read.
fn well_formed(geometry: &Geometry) -> Result<Geometry> {
    let straightened = geometry.straightened();
    let geometry = straightened.as_ref().unwrap_or(geometry);
    let mut paths = geometry.paths();
    // GEOS would drop such a vertex, and join its neighbours as if that were the shape.
    if let Some([x, y, ..]) =
        paths.iter().flat_map(|path| &path.vertices).find(|vertex| !(vertex[0] + vertex[1]).is_finite())
    {
        bail!(
            "invalid_geometry",
            "A geometry has the vertex ({x}, {y}), which is no place. Correct or remove it; nothing was written."
        );
    }
    let has_lines = matches!(geometry.flat_type(), GeometryType::LineString | GeometryType::MultiLineString);
    for path in paths.iter_mut().filter(|path| !path.vertices.is_empty()) {
        let (first, count) = (path.vertices[0], path.vertices.len());
        let is_open_ring = path.is_ring && path.vertices[count - 1][..2] != first[..2];
        let least = if path.is_ring { 4 } else { 1 + usize::from(has_lines) };
        path.vertices.resize(least.max(count + usize::from(is_open_ring)), first);
    }
    Ok(geometry.with_paths(&paths))
}

/// GEOS's default method would cut a hole wherever two parts overlap.
fn make_valid(shape: &Shape, keep_collapsed: bool) -> Result<Shape> {
    let mut parameters = MakeValidParams::new().or_invalid()?;
    parameters.set_method(MakeValidMethod::Structure).or_invalid()?;
    parameters.set_keep_collapsed(keep_collapsed).or_invalid()?;
    shape.make_valid_with_params(&parameters).or_invalid()
}

/// For a shape of our own making, which rounding may have spoilt.
pub fn valid(shape: Shape) -> Result<Shape> {
    if shape.is_valid().or_invalid()? { Ok(shape) } else { make_valid(&shape, false) }
}
