//! A geometry as plain coordinates, and its well-known binary.

use crate::Point;

const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
/// Added to the code of a single type, it gives that of its multi type.
const MULTI: u32 = 3;
const COLLECTION: u32 = 7;

/// In the plane: Z and M are left out, and curves are short straight segments.
#[derive(Clone, Default)]
pub struct Shape {
    pub points: Vec<Point>,
    pub lines: Vec<Vec<Point>>,
    /// Each is a shell and then its holes. A ring's last point repeats its first.
    pub polygons: Vec<Vec<Vec<Point>>>,
}

impl Shape {
    pub fn point(point: Point) -> Self {
        Self { points: vec![point], ..Self::default() }
    }

    pub fn line(points: Vec<Point>) -> Self {
        Self { lines: vec![points], ..Self::default() }
    }

    /// Without holes. The ring need not be closed.
    pub fn polygon(shell: Vec<Point>) -> Self {
        Self { polygons: vec![vec![shell]], ..Self::default() }
    }

    /// Of its points, lines and rings.
    pub fn vertices(&self) -> impl Iterator<Item = Point> {
        self.points.iter().chain(self.lines.iter().chain(self.polygons.iter().flatten()).flatten()).copied()
    }

    /// Of what the host's `encode` gives. None for a missing or empty geometry.
    pub(super) fn decode(mut wkb: &[u8]) -> Option<Self> {
        fn take<const N: usize>(wkb: &mut &[u8]) -> Option<[u8; N]> {
            wkb.split_off(..N)?.try_into().ok()
        }
        fn list<T>(wkb: &mut &[u8], item: fn(&mut &[u8]) -> Option<T>) -> Option<Vec<T>> {
            (0..u32::from_le_bytes(take(wkb)?)).map(|_| item(wkb)).collect()
        }
        fn point(wkb: &mut &[u8]) -> Option<Point> {
            Some(Point { x: f64::from_le_bytes(take(wkb)?), y: f64::from_le_bytes(take(wkb)?) })
        }
        let mut shape = Self::default();
        while let Some([_, code @ ..]) = take::<5>(&mut wkb) {
            match u32::from_le_bytes(code) {
                POINT => shape.points.extend(Some(point(&mut wkb)?).filter(|own| !own.x.is_nan())),
                LINE => shape.lines.extend(Some(list(&mut wkb, point)?).filter(|own| !own.is_empty())),
                POLYGON => {
                    shape.polygons.extend(Some(list(&mut wkb, |wkb| list(wkb, point))?).filter(|own| !own.is_empty()))
                }
                // The members of a collection follow its count.
                _ => _ = take::<4>(&mut wkb)?,
            }
        }
        let has_vertices = shape.vertices().next().is_some();
        has_vertices.then_some(shape)
    }

    /// No bytes for an empty shape.
    pub(super) fn encode(&self) -> Vec<u8> {
        let header = |code: u32| [&[1][..], &code.to_le_bytes()].concat();
        let counted = |count: usize| (count as u32).to_le_bytes().to_vec();
        let point = |point: &Point| [point.x.to_le_bytes(), point.y.to_le_bytes()].into_iter().flatten();
        let path =
            |points: &[Point]| Vec::from_iter(counted(points.len()).into_iter().chain(points.iter().flat_map(point)));
        let ring = |points: &Vec<Point>| {
            let closing =
                points.first().filter(|first| points.last().is_some_and(|last| (first.x, first.y) != (last.x, last.y)));
            path(&Vec::from_iter(points.iter().chain(closing).copied()))
        };
        let points = self.points.iter().map(|own| (POINT, Vec::from_iter(point(own))));
        let polygons = self
            .polygons
            .iter()
            .map(|rings| (POLYGON, [counted(rings.len()), rings.iter().flat_map(ring).collect()].concat()));
        let members = Vec::from_iter(points.chain(self.lines.iter().map(|line| (LINE, path(line)))).chain(polygons));
        let mut wkb = match &members[..] {
            [(first, _), .., (last, _)] => {
                [header(if first == last { first + MULTI } else { COLLECTION }), counted(members.len())].concat()
            }
            _ => Vec::new(),
        };
        members.into_iter().for_each(|(code, body)| wkb.extend([header(code), body].concat()));
        wkb
    }
}
