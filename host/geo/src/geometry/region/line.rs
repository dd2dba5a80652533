//! Cutting a line in its own order. GEOS's overlay would merge the stretches that it retraces, and drop its vertical steps.

use geos::{CoordSeq, CoordType};
use geowarrant_protocol::Result;

use super::Indexed;
use crate::geometry::shape::OrInvalid;
use crate::geometry::shape::{Geom, Part, Shape};

/// x, y and z, which is NaN in a line without heights.
type Vertex = [f64; 3];

impl Indexed {
    pub(super) fn cut_line(&self, line: &Shape) -> Result<Vec<Shape>> {
        let coordinates = line.get_coord_seq().or_invalid()?.as_buffer(Some(CoordType::XYZ)).or_invalid()?;
        let (mut pending, mut runs) = (vec![coordinates.as_chunks::<3>().0], Vec::<Vec<Vertex>>::new());
        let mut keep = |stretch: &[Vertex]| match runs.last_mut().filter(|run| is_same(run[run.len() - 1], stretch[0]))
        {
            Some(run) => run.extend(&stretch[1..]),
            None => runs.push(stretch.to_vec()),
        };
        // Halving finds the few segments that cross the outline without testing every one.
        while let Some(stretch) = pending.pop() {
            let flat = flatten(stretch).to_shape()?;
            if self.index.covers(&flat).or_invalid()? {
                keep(stretch);
            } else if !self.index.intersects(&flat).or_invalid()? {
                continue;
            } else if let [from, to] = *stretch {
                self.cut_segment(&flat, from, to)?.iter().for_each(|ends| keep(ends));
            } else {
                pending.extend([&stretch[stretch.len() / 2..], &stretch[..=stretch.len() / 2]]);
            }
        }
        runs.retain(|run| flatten(run).paths[0].len() > 1);
        let has_heights = line.has_z().or_invalid()?;
        let to_shape = |run: &Vec<Vertex>| match has_heights {
            true => Shape::create_line_string(
                CoordSeq::new_from_buffer(run.as_flattened(), run.len(), CoordType::XYZ).or_invalid()?,
            )
            .or_invalid(),
            false => flatten(run).to_shape(),
        };
        runs.iter().map(to_shape).collect()
    }

    /// The ends of each stretch that lies inside, from `from` on.
    fn cut_segment(&self, flat: &Shape, from: Vertex, to: Vertex) -> Result<Vec<[Vertex; 2]>> {
        let along = |vertex: &[f64]| {
            (vertex[0] - from[0]).hypot(vertex[1] - from[1]) / (to[0] - from[0]).hypot(to[1] - from[1])
        };
        let lifted = |[x, y]: [f64; 2]| {
            if [x, y] == to[..2] { to } else { [x, y, from[2] + (to[2] - from[2]) * along(&[x, y])] }
        };
        let mut inside = Vec::new();
        for part in Part::all_of(flat.intersection(&self.shape).or_invalid()?)?
            .iter()
            .map(|part| &part.paths[0])
            .filter(|path| path.len() > 1)
        {
            let mut ends = [part[0], part[part.len() - 1]].map(lifted);
            ends.sort_by(|a, b| along(a).total_cmp(&along(b)));
            inside.push(ends);
        }
        inside.sort_by(|a, b| along(&a[0]).total_cmp(&along(&b[0])));
        Ok(inside)
    }
}

fn is_same(a: Vertex, b: Vertex) -> bool {
    a[..2] == b[..2] && (a[2] == b[2] || a[2].is_nan())
}

/// A point, if the vertices differ only in height.
fn flatten(vertices: &[Vertex]) -> Part {
    let mut path: Vec<_> = vertices.iter().map(|vertex| [vertex[0], vertex[1]]).collect();
    path.dedup();
    Part::line(path)
}
