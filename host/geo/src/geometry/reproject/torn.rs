//! A geometry that crosses the edge of the target's map. It is cut there as longitudes and latitudes, and then drawn.

use std::cell::Cell;

use geowarrant_protocol::Result;

use super::course::{Course, Node, distance};
use super::{Fit, Followed};
use crate::Point;
use crate::crs::Transformer;
use crate::geometry::Ground;
use crate::geometry::members::{Member, between, flat, twice_area};
use crate::geometry::seam::Seam;
use crate::geometry::wkb::Vertex;

/// In metres on the source's map. No edge of this length can be taken the wrong way round the world.
const LONGEST_EDGE: f64 = 5e6;

/// None if the target tears it anywhere else, as an interrupted map does.
pub fn cut(followed: &[Followed], transformer: &Transformer) -> Result<Option<Vec<Member>>> {
    let Transformer { source, target, .. } = transformer;
    let (here, there) = (Ground::on_datum(source, target)?, Ground::of(target)?);
    let (seam, map) = (Seam::new(&there, [0.0; 4])?, |places: &[Point]| there.coordinates(places));
    let course = Course { map: &map, source_metres: 111e3, target, fit: Fit::Course, is_torn: Cell::new(false) };
    let mut drawn = Vec::new();
    for (dimension, paths) in followed {
        let paths: Vec<_> =
            paths.iter().map(|path| in_short_edges(path, LONGEST_EDGE / here.metres_per_unit)).collect();
        let locate = |path: &Vec<Vertex>| {
            Ok(here.places(&flat(path))?.into_iter().zip(path).map(|([x, y], own)| [x, y, own[2], own[3]]).collect())
        };
        let Ok(places) = paths.iter().map(locate).collect::<Result<_>>() else { return Ok(None) };
        // What a ring encloses lies to its left where it runs anticlockwise, and left of east is north.
        let pole =
            |ring: usize, is_eastward| if (twice_area(&paths[ring]) > 0.0) == is_eastward { 90.0 } else { -90.0 };
        for piece in seam.cut(&Member { dimension: *dimension, paths: places }, pole)? {
            let paths = piece.paths.iter().map(|path| draw(path, &seam, &course)).collect::<Result<_>>()?;
            drawn.push(Member { paths, ..piece });
        }
    }
    let is_shown = drawn.iter().flat_map(|member| &member.paths).flatten().all(|vertex| !vertex[0].is_nan());
    Ok((is_shown && !drawn.is_empty() && !course.is_torn.get()).then_some(drawn))
}

fn in_short_edges(path: &[Node], longest: f64) -> Vec<Vertex> {
    let steps = |&[Node { from: start, .. }, Node { from: end, .. }]: &[Node; 2]| {
        let count = (distance([start[0], start[1]], [end[0], end[1]]) / longest).ceil().clamp(1.0, 64.0);
        (1..count as u32).map(move |step| between(start, end, f64::from(step) / count)).chain([end])
    };
    std::iter::once(path[0].from).chain(path.array_windows().flat_map(steps)).collect()
}

/// Only the edges along the seam or a pole are new, and the others have their vertices already.
fn draw(path: &[Vertex], seam: &Seam, course: &Course) -> Result<Vec<Vertex>> {
    let nodes: Vec<_> =
        path.iter().zip((course.map)(&flat(path))?).map(|(from, to)| Node { from: *from, to }).collect();
    let mut drawn = vec![nodes[0].arrived()];
    for edge in nodes.windows(2) {
        let (followed, is_new) = (course.follow(edge)?, edge.iter().all(|end| seam.holds([end.from[0], end.from[1]])));
        drawn.extend(if is_new { &followed[1..] } else { &edge[1..] }.iter().map(Node::arrived));
    }
    Ok(drawn)
}
