//! The meridian along which a map is cut open, and the poles.

use geowarrant_protocol::Result;

use super::shape::OrInvalid;
use crate::geometry::Ground;
use crate::geometry::shape::{Geom, Part, Shape, areas, gather, merge};
use crate::geometry::validity::valid;
use crate::{Bounds, Point};

/// In degrees: about 10 cm.
pub(super) const ON_THE_SEAM: f64 = 1e-6;
/// Keeps a projection from taking a vertex on one edge of the map for one on the other.
const INSET: f64 = 1e-9;
/// Mercator puts a pole far beyond this many metres from its origin, and nothing else does.
const MAP_LIMIT: f64 = 1e8;

#[derive(Clone, Copy)]
pub struct Seam<'a> {
    ground: &'a Ground,
    /// The longitude opposite the seam.
    middle: f64,
}

impl<'a> Seam<'a> {
    /// For a shape with these bounds, which may count longitudes from 0 to 360, or from anywhere.
    pub fn new(ground: &'a Ground, [west, _, east, _]: Bounds) -> Result<Self> {
        if !ground.is_geographic() {
            return Ok(Self { ground, middle: ground.central_meridian });
        }
        let ends = ground.places(&[[west, 0.0], [east, 0.0]])?;
        let holds_both = |middle: &f64| ends.iter().all(|end| (end[0] - middle).abs() <= 180.0 + ON_THE_SEAM);
        Ok(Self {
            ground,
            middle: [0.0, 180.0].into_iter().find(holds_both).unwrap_or((ends[0][0] + ends[1][0]) / 2.0),
        })
    }

    /// Whether a place is on the seam or a pole, where an outline may be an artefact of the map.
    pub fn holds(&self, place: Point) -> bool {
        is_pole(place) || self.is_along(place)
    }

    /// Whether these places lie close together, on one side of the seam.
    pub fn is_clear_of(&self, places: &[Point]) -> bool {
        let is_inside = |place: &Point| {
            (place[0] - self.middle).abs() < 180.0 - ON_THE_SEAM && (place[0] - places[0][0]).abs() < 10.0
        };
        places.iter().all(is_inside)
    }

    fn is_along(&self, [longitude, _]: Point) -> bool {
        ((longitude - self.middle).rem_euclid(360.0) - 180.0).abs() < ON_THE_SEAM
    }

    /// The outlines, without the edges that only close a polygon along a pole, or along the seam where it goes on beyond it.
    pub fn true_edges(&self, parts: &[Part]) -> Vec<Vec<Point>> {
        let is_along = |edge: &[Point]| edge.iter().all(|place| self.is_along(*place));
        let rings = parts.iter().filter(|part| part.is_polygon).flat_map(|part| &part.paths);
        let mut along: Vec<[f64; 2]> = rings
            .flat_map(|ring| ring.windows(2))
            .filter(|edge| is_along(edge))
            .map(|edge| [edge[0][1].min(edge[1][1]), edge[0][1].max(edge[1][1])])
            .collect();
        let mut ends: Vec<f64> = along.iter().map(|span| span[1]).collect();
        along.sort_by(|a, b| a[0].total_cmp(&b[0]));
        ends.sort_by(f64::total_cmp);
        let covering = |latitude: f64| {
            along.partition_point(|span| span[0] <= latitude) - ends.partition_point(|end| *end < latitude)
        };
        let is_false = |edge: &[Point]| {
            edge.iter().all(|place| is_pole(*place))
                || (is_along(edge) && covering((edge[0][1] + edge[1][1]) / 2.0) > 1)
        };

        let mut edges = Vec::new();
        for (part, path) in parts.iter().flat_map(|part| part.paths.iter().map(move |path| (part, path))) {
            let stretches = path.chunk_by(|from, to| !part.is_polygon || !is_false(&[*from, *to]));
            edges.extend(stretches.filter(|stretch| stretch.len() > 1 || !part.is_polygon).map(<[Point]>::to_vec));
        }
        edges
    }

    /// Puts the vertices of a ring in the CRS that lie on the map's edge, but for rounding, just where `draw` cuts.
    pub fn align(&self, ring: &[Point]) -> Result<Vec<Point>> {
        let align_one = |(point, place): (&Point, Point)| {
            if !self.is_along(place) || !self.tears_at(place[1])? {
                return Ok(*point);
            }
            let sides = self.ground.coordinates(&self.edges().map(|edge| [edge, place[1]]))?;
            let nearer = sides[usize::from((sides[1][0] - point[0]).abs() < (sides[0][0] - point[0]).abs())];
            Ok([nearer[0], point[1]])
        };
        ring.iter().zip(self.ground.places(ring)?).map(align_one).collect()
    }

    /// The longitudes of the map's western and eastern edge.
    pub(super) fn edges(&self) -> [f64; 2] {
        let half = if self.ground.is_geographic() { 180.0 } else { 180.0 - INSET };
        [self.middle - half, self.middle + half]
    }

    /// A polygon of places as a shape in the CRS. If it holds a pole, that is the one nearer to `centre`.
    pub fn draw(&self, polygon: &Part, centre: Point) -> Result<Shape> {
        let unwound = polygon.map(|ring| Ok(self.unwind(ring)))?;
        let crossing = unwound.paths.iter().flatten().find(|place| (place[0] - self.middle).abs() > 180.0);
        if !crossing.map_or(Ok(false), |place| self.tears_at(place[1]))? {
            return self.project(&unwound);
        }
        let mut parts = self.polygon_within_the_map(&unwound.paths, |_, _| 90f64.copysign(centre[1]))?;
        if !self.ground.is_geographic() {
            // The map's edge may be curved.
            parts = Part::all_of(
                gather(parts.iter().map(Part::to_shape).collect::<Result<_>>()?)?.densify(0.1).or_invalid()?,
            )?;
        }
        gather(parts.iter().map(|part| self.project(part)).collect::<Result<_>>()?)
    }

    /// The longitude of the seam, in the turn nearest to this one.
    pub(super) fn nearest_meridian(&self, longitude: f64) -> f64 {
        self.middle + 180.0 + 360.0 * ((longitude - self.middle - 180.0) / 360.0).round()
    }

    /// What a shell and its holes enclose once they are unwound, between the map's two edges. `pole` is as for `cut`.
    pub(super) fn polygon_within_the_map(
        &self,
        rings: &[Vec<Point>],
        pole: impl Fn(usize, bool) -> f64,
    ) -> Result<Vec<Part>> {
        let mut enclosed = rings
            .iter()
            .enumerate()
            .map(|(number, ring)| self.within_the_map(ring, pole(number, ring[ring.len() - 1][0] > ring[0][0])));
        let shell = enclosed.next().unwrap_or_else(|| gather(Vec::new()))?;
        Part::all_of(gather(areas(enclosed.try_fold(shell, |shape, hole| shape.difference(&hole?).or_invalid())?)?)?)
    }

    /// Takes the jumps of 360 degrees out of a ring. One that goes round a pole ends a turn from its start.
    pub(super) fn unwind(&self, ring: &[Point]) -> Vec<Point> {
        let mut previous = self.middle;
        let follow = |[longitude, latitude]: &Point| {
            previous = longitude - 360.0 * ((longitude - previous) / 360.0).round();
            [previous, *latitude]
        };
        ring.iter().map(follow).collect()
    }

    /// A polar map, for one, has no edge there.
    fn tears_at(&self, latitude: f64) -> Result<bool> {
        let sides = self.ground.coordinates(&self.edges().map(|edge| [edge, latitude]))?;
        Ok((sides[0][0] - sides[1][0]).hypot(sides[0][1] - sides[1][1]) * self.ground.metres_per_unit > 1.0)
    }

    /// What an unwound ring encloses, brought between the map's two edges.
    fn within_the_map(&self, ring: &[Point], pole: f64) -> Result<Shape> {
        let [west, east] = self.edges();
        let map =
            Part::polygon(vec![[west, -90.0], [east, -90.0], [east, 90.0], [west, 90.0], [west, -90.0]]).to_shape()?;
        let turn = ((ring[ring.len() - 1][0] - ring[0][0]) / 360.0).round() * 360.0;
        let shifted = |places: &[Point], by: f64| places.iter().map(|[x, y]| [x + by, *y]).collect::<Vec<_>>();
        let outlines = if turn == 0.0 {
            let closed = [&ring[..ring.len() - 1], &ring[..1]].concat();
            [-360.0, 0.0, 360.0].map(|by| shifted(&closed, by)).to_vec()
        } else {
            let mut turns: Vec<Point> =
                (-3..=3).flat_map(|count| shifted(&ring[1..], turn * f64::from(count))).collect();
            turns.extend([[turns[turns.len() - 1][0], pole], [turns[0][0], pole], turns[0]]);
            vec![turns]
        };
        let mut inside = Vec::new();
        for outline in outlines {
            inside.extend(areas(valid(Part::polygon(outline).to_shape()?)?.intersection(&map).or_invalid()?)?);
        }
        merge(inside)
    }

    fn project(&self, polygon: &Part) -> Result<Shape> {
        let project_ring = |ring: &[Point]| {
            let mut points = self.ground.coordinates(ring)?;
            if !points.iter().flatten().all(|coordinate| coordinate.abs() * self.ground.metres_per_unit < MAP_LIMIT) {
                return Err(self.ground.beyond_the_map());
            }
            // A turn round a pole ends where it began, but for rounding.
            points[ring.len() - 1] = points[0];
            Ok(points)
        };
        polygon.map(project_ring)?.to_shape()
    }
}

pub(super) fn is_pole([_, latitude]: Point) -> bool {
    latitude.abs() > 90.0 - ON_THE_SEAM
}
