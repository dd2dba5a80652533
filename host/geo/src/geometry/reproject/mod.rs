//! Moving geometry into another CRS, so that it covers the same ground there.

mod course;
mod torn;

use std::cell::Cell;

use geowarrant_common::GeometryType;
use geowarrant_protocol::{Control, Result};

use super::members::{Member, twice_area};
use super::wkb::Vertex;
use super::{Geometries, Geometry, Slot};
use crate::Point;
use crate::crs::Transformer;
use course::{Course, Node, distance};

/// The chord of an arc of this many degrees strays by under 0.1% of its length.
const ARC_STEP: f64 = 0.45;
/// In metres. Up to this size, a map that keeps angles keeps circles.
const SMALL_CURVE: f64 = 10_000.0;

/// What is kept of an edge.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Vertices,
    /// To 0.1% of each piece.
    Course,
    /// Also to a millionth of its whole length, for shapes that select or cut.
    Line,
}

/// What befell a geometry.
#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub cut: bool,
    pub torn: bool,
    pub flattened: bool,
}

impl Geometries {
    /// Moves the vertices in the plane, and does nothing else.
    pub fn transform(&self, transformer: &Transformer, control: &Control) -> Result<Self> {
        self.in_parallel(control, |_, geometry| geometry.transformed(transformer)).map(Self)
    }

    /// One that the target cannot show comes back missing.
    pub fn reproject(&self, transformer: &Transformer, fit: Fit, control: &Control) -> Result<(Self, Vec<Fate>)> {
        let move_one = |_, geometry: &Geometry| -> Result<(Slot, Fate)> {
            let map = |points: &[Point]| transformer.transform(points);
            let (source_metres, target) = (transformer.source.metres_per_unit(), &transformer.target);
            let course = Course { map: &map, source_metres, target, fit, is_torn: Cell::new(false) };
            let mut journey = Journey { transformer, course, fate: Fate::default() };
            Ok((journey.carry(geometry)?, journey.fate))
        };
        let (moved, fates) = self.in_parallel(control, move_one)?.into_iter().unzip();
        Ok((Self(moved), fates))
    }
}

impl Geometry {
    fn transformed(&self, transformer: &Transformer) -> Result<Option<Self>> {
        let mut paths = self.paths();
        let mut vertices = Vec::from_iter(paths.iter_mut().flat_map(|path| &mut path.vertices));
        let is_moved = transformer.move_vertices(&mut vertices)?;
        Ok(is_moved.then(|| self.with_paths(&paths)))
    }

    fn has_heights(&self) -> bool {
        self.wkb_type().has_z
    }
}

/// Of one geometry.
struct Journey<'a> {
    transformer: &'a Transformer,
    course: Course<'a>,
    fate: Fate,
}

/// A member's dimension, and its paths on both maps.
type Followed = (u32, Vec<Vec<Node>>);

impl Journey<'_> {
    fn carry(&mut self, given: &Geometry) -> Result<Option<Geometry>> {
        let remade = self.with_heights_converted(given)?;
        let remade = self.without_bending_arcs(remade.as_ref().unwrap_or(given))?.or(remade);
        let source = remade.as_ref().unwrap_or(given);
        let Some(mut moved) = source.transformed(self.transformer)? else { return Ok(None) };
        if source.flat_type().is_points() {
            return Ok(Some(moved));
        }
        if self.has_long_edge(source, &moved) || self.meets_itself_round_the_world(source) {
            let Some(followed) = self.follow(source)? else { return Ok(None) };
            let count: usize = followed.iter().flat_map(|(_, paths)| paths).map(Vec::len).sum();
            let may_add = self.course.fit != Fit::Vertices;
            if self.course.is_torn.get() {
                let cut = torn::cut(&followed, self.transformer)?;
                (self.fate.cut, self.fate.torn) = (cut.is_some(), cut.is_none());
                let Some(cut) = cut else { return Ok(None) };
                moved = Geometry::from_members(&cut, source)?;
            } else if may_add && self.is_inside_out(&followed)? {
                self.fate.torn = true;
                return Ok(None);
            } else if may_add && (count > source.vertex_count() as usize || self.meets_itself_round_the_world(source)) {
                moved = Geometry::from_members(&self.arrive(&followed, source)?, source)?;
            }
        }
        self.kept_valid(source, moved)
    }

    /// With the target's heights, where it still lies in the source. None if they need no change.
    fn with_heights_converted(&mut self, geometry: &Geometry) -> Result<Option<Geometry>> {
        if !geometry.has_heights() || !self.transformer.changes_heights() {
            return Ok(None);
        }
        let mut paths = geometry.paths();
        let heights =
            self.transformer.heights(paths.iter().flat_map(|path| &path.vertices).map(|&[x, y, z, _]| [x, y, z]))?;
        if heights.iter().any(|height| height.is_nan()) {
            self.fate.flattened = true;
            return Ok(Some(geometry.with_axes(false, geometry.wkb_type().has_m)));
        }
        paths
            .iter_mut()
            .flat_map(|path| &mut path.vertices)
            .zip(heights)
            .for_each(|(vertex, height)| vertex[2] = height);
        Ok(Some(geometry.with_paths(&paths)))
    }

    /// In straight segments, if it has arcs that would no longer be circular.
    fn without_bending_arcs(&self, geometry: &Geometry) -> Result<Option<Geometry>> {
        let has_arcs = self.course.fit != Fit::Vertices && geometry.has_arcs();
        let Some([west, south, east, north]) = has_arcs.then(|| geometry.bounds()).flatten() else { return Ok(None) };
        let [[a, b], [c, d]] = self.axes_at([west, south, 0.0, 0.0])?;
        let (turning, mirroring) = (distance([a, b], [d, -c]), distance([a, b], [-d, c]));
        let keeps_angles = turning.min(mirroring) < 1e-4 * turning.max(mirroring);
        let is_small = distance([west, south], [east, north]) * self.course.source_metres < SMALL_CURVE;
        Ok(if keeps_angles && is_small { None } else { geometry.with_chords(ARC_STEP) })
    }

    /// Where a metre along each of the source's axes leads in the target.
    fn axes_at(&self, [x, y, ..]: Vertex) -> Result<[Point; 2]> {
        let step = 1.0 / self.course.source_metres;
        let [here, ends @ ..] =
            self.course.nodes([[x, y], [x + step, y], [x, y + step]].map(|[x, y]| [x, y, 0.0, 0.0]))?;
        Ok(ends.map(|end| [end.to[0] - here.to[0], end.to[1] - here.to[1]]))
    }

    fn has_long_edge(&self, source: &Geometry, moved: &Geometry) -> bool {
        let node = |(from, to): (&Vertex, &Vertex)| Node { from: *from, to: [to[0], to[1]] };
        let Some((here, there)) = source.bounds().zip(moved.bounds()) else { return false };
        let [start, end] =
            [0, 2].map(|at| Node { from: [here[at], here[at + 1], 0.0, 0.0], to: [there[at], there[at + 1]] });
        !self.course.is_short(start, end)
            && source.paths().iter().zip(moved.paths()).any(|(before, after)| {
                let nodes = || before.vertices.iter().zip(&after.vertices).map(node);
                nodes().zip(nodes().skip(1)).any(|(start, end)| !self.course.is_short(start, end))
            })
    }

    /// Whether it reaches both edges of a map in degrees, which another map may join.
    fn meets_itself_round_the_world(&self, source: &Geometry) -> bool {
        self.transformer.source.is_in_degrees()
            && source.bounds().is_some_and(|[west, _, east, _]| (east - west - 360.0).abs() < 1e-6)
    }

    /// None if an edge passes where the target cannot show it.
    fn follow(&self, source: &Geometry) -> Result<Option<Vec<Followed>>> {
        let follow_path = |path: &Vec<Vertex>| {
            let images = self.transformer.transform_all(&super::members::flat(path))?;
            self.course.follow(&path.iter().zip(images).map(|(from, to)| Node { from: *from, to }).collect::<Vec<_>>())
        };
        let follow_member =
            |member: &Member| Ok((member.dimension, member.paths.iter().map(follow_path).collect::<Result<Vec<_>>>()?));
        let mut followed: Vec<Followed> = source.to_members().iter().map(follow_member).collect::<Result<_>>()?;
        let is_shown = |node: &Node| !node.to[0].is_nan();
        if self.course.fit == Fit::Vertices {
            followed.iter_mut().flat_map(|(_, paths)| paths).for_each(|path| path.retain(is_shown));
        }
        let is_whole = followed.iter().flat_map(|(_, paths)| paths).flatten().all(is_shown);
        Ok(is_whole.then_some(followed))
    }

    /// A shell round a place that the target cannot show, such as the far pole of a polar map, comes to enclose all the rest.
    fn is_inside_out(&self, followed: &[Followed]) -> Result<bool> {
        for shell in followed.iter().filter(|(dimension, _)| *dimension == 2).map(|(_, rings)| &rings[0]) {
            let (before, after): (Vec<_>, Vec<_>) = shell.iter().map(|node| (node.from, node.arrived())).unzip();
            let (before, after) = (twice_area(&before), twice_area(&after));
            // Only a large shell is looked at, since a sliver may turn over by rounding.
            if after.abs() * self.course.target.metres_per_unit().powi(2) > 1e14 {
                let mut votes = 0.0;
                for node in shell.iter().step_by(shell.len().div_ceil(9)) {
                    let [[a, b], [c, d]] = self.axes_at(node.from)?;
                    votes += Some((a * d - b * c).signum()).filter(|sign| !sign.is_nan()).unwrap_or(0.0);
                }
                if votes * before * after < 0.0 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Where the target joins the two edges of the source's map, they get the very same vertices.
    fn arrive(&self, followed: &[Followed], source: &Geometry) -> Result<Vec<Member>> {
        let west = source.bounds().filter(|_| self.meets_itself_round_the_world(source)).map(|[west, ..]| west);
        let arrive = |node: &Node| {
            let [x, y, z, m] = node.from;
            if west.is_some_and(|west| x - west < 1e-6 || x - west > 360.0 - 1e-6) {
                let [twin] = self.course.nodes([[west.unwrap_or(x), y, z, m]])?;
                if distance(twin.to, node.to) * self.course.target.metres_per_unit() < 1.0 {
                    return Ok(twin.arrived());
                }
            }
            Ok(node.arrived())
        };
        let member = |(dimension, paths): &Followed| {
            let paths = paths.iter().map(|path| path.iter().map(arrive).collect()).collect::<Result<_>>()?;
            Ok(Member { dimension: *dimension, paths })
        };
        followed.iter().map(member).collect()
    }

    /// Parts that the target joins are merged, and edges that have come to cross by a hair are parted.
    fn kept_valid(&self, source: &Geometry, moved: Geometry) -> Result<Option<Geometry>> {
        // A triangle or a quadrangle has no two edges that pass close by each other.
        let is_plain = moved.vertex_count() <= 5 && self.course.fit != Fit::Line;
        let is_checked = (moved.flat_type().is_polygonal() || moved.flat_type() == GeometryType::GeometryCollection)
            && self.course.fit != Fit::Vertices
            && !is_plain;
        if !is_checked || moved.fault()?.is_none() || source.fault()?.is_some() {
            return Ok(Some(moved));
        }
        Ok(moved.repaired(false)?.map(|repaired| repaired.measured_like(&moved)).or(Some(moved)))
    }
}

impl Node {
    fn arrived(&self) -> Vertex {
        [self.to[0], self.to[1], self.from[2], self.from[3]]
    }
}
