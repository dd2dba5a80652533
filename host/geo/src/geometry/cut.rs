//! Cutting lines and polygons of places along the edge of a map. Every edge is taken the short way.

use std::collections::HashMap;

use geowarrant_protocol::Result;

use super::members::{Member, between, flat};
use super::seam::{ON_THE_SEAM, Seam};
use super::shape::Part;
use super::wkb::Vertex;
use crate::Point;

impl Seam<'_> {
    /// `pole` gives the latitude of the pole that a ring holds, from its number and whether it goes round eastwards.
    pub(super) fn cut(&self, member: &Member, pole: impl Fn(usize, bool) -> f64) -> Result<Vec<Member>> {
        let paths: Vec<_> = member.paths.iter().map(|path| self.with_crossings(path)).collect();
        Ok(match member.dimension {
            0 => vec![Member { dimension: 0, paths }],
            1 => self.split(&paths[0]).into_iter().map(|line| Member { dimension: 1, paths: vec![line] }).collect(),
            _ => {
                let rings: Vec<_> = paths.iter().map(|ring| flat(ring)).collect();
                let known = Known::of(&paths, self);
                let restore = |part: Part| Member {
                    dimension: 2,
                    paths: part
                        .paths
                        .iter()
                        .map(|ring| ring.iter().map(|place| known.vertex_at(*place)).collect())
                        .collect(),
                };
                self.polygon_within_the_map(&rings, pole)?.into_iter().map(restore).collect()
            }
        })
    }

    /// Unwound, with a vertex wherever it crosses the seam.
    fn with_crossings(&self, path: &[Vertex]) -> Vec<Vertex> {
        let mut crossed: Vec<Vertex> = Vec::new();
        for (vertex, [x, y]) in path.iter().zip(self.unwind(&flat(path))) {
            let seam = self.nearest_meridian(x);
            let next = [if (x - seam).abs() < ON_THE_SEAM { seam } else { x }, y, vertex[2], vertex[3]];
            if let Some(&last) = crossed.last() {
                let seam = self.nearest_meridian(f64::midpoint(last[0], next[0]));
                if (last[0] - seam) * (next[0] - seam) < 0.0 {
                    let [_, y, z, m] = between(last, next, (seam - last[0]) / (next[0] - last[0]));
                    crossed.push([seam, y, z, m]);
                }
            }
            crossed.push(next);
        }
        crossed
    }

    /// An unwound line's stretches between crossings, each brought onto the map.
    fn split(&self, line: &[Vertex]) -> Vec<Vec<Vertex>> {
        let ([west, east], mut stretches) = (self.edges(), Vec::<(f64, Vec<Vertex>)>::new());
        for &[from, to] in line.array_windows() {
            let middle = f64::midpoint(from[0], to[0]);
            let is_along = middle == self.nearest_meridian(middle);
            if is_along && (from[1] - to[1]).abs() < ON_THE_SEAM {
                continue;
            }
            let shift = 360.0 * ((middle - f64::midpoint(west, east)) / 360.0).round();
            match stretches.last_mut() {
                Some((own, stretch)) if is_along || *own == shift => stretch.push(to),
                _ => stretches.push((shift, vec![from, to])),
            }
        }
        let onto_the_map = |(shift, stretch): (f64, Vec<Vertex>)| {
            stretch.into_iter().map(|[x, y, z, m]| [(x - shift).clamp(west, east), y, z, m]).collect()
        };
        stretches.into_iter().map(onto_the_map).collect()
    }
}

/// GEOS cuts in the plane, so the vertices are found again for their Z and M.
struct Known {
    by_place: HashMap<[i64; 2], Vertex>,
    /// For the corners that cutting adds.
    on_the_seam: Vec<Vertex>,
}

impl Known {
    fn of(rings: &[Vec<Vertex>], seam: &Seam) -> Self {
        let all = || rings.iter().flatten().copied();
        let on_the_seam = all().filter(|vertex| seam.holds([vertex[0], vertex[1]])).chain(all().take(1)).collect();
        Self { by_place: all().map(|vertex| (Self::key([vertex[0], vertex[1]]), vertex)).collect(), on_the_seam }
    }

    fn key([x, y]: Point) -> [i64; 2] {
        [x.rem_euclid(360.0), y].map(|angle| (angle * 1e8).round() as i64)
    }

    fn vertex_at(&self, [x, y]: Point) -> Vertex {
        let nearest = || self.on_the_seam.iter().min_by(|a, b| (a[1] - y).abs().total_cmp(&(b[1] - y).abs()));
        let [_, _, z, m] = self.by_place.get(&Self::key([x, y])).or_else(nearest).copied().unwrap_or_default();
        [x, y, z, m]
    }
}
