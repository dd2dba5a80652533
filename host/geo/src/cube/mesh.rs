//! Grids that no geotransform describes: unevenly spaced ones, curvilinear ones and swaths.
//!
//! A cell is the quadrilateral between its four corners. Searches halve the grid by columns and rows, and prune by each half's bounds.

use std::sync::OnceLock;

use crate::{Bounds, NOWHERE, Point};

/// The cells of a part this small are looked at one by one.
const LEAF_CELLS: usize = 8;
/// Of a cell. It keeps a point on a border from falling between two cells.
const SLACK: f64 = 1e-9;
const POLAR: f64 = 80.0;
const EMPTY: Bounds = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];

enum Corners {
    /// The edges of the columns and of the rows.
    Edges([Vec<f64>; 2]),
    /// Row by row, and whether each cell's centre is known.
    Points(Vec<Point>, Vec<bool>),
}

pub struct Mesh {
    size: [usize; 2],
    corners: Corners,
    /// x is a longitude in degrees.
    wraps: bool,
    /// Of each part of `Corners::Points`. The halves of part n are 2n and 2n + 1.
    bounds: OnceLock<Vec<Bounds>>,
}

/// A rectangle of cells.
#[derive(Clone, Copy)]
struct Part {
    number: usize,
    first: [usize; 2],
    end: [usize; 2],
}

impl Part {
    fn halves(self) -> Option<[Self; 2]> {
        let sides = [0, 1].map(|axis| self.end[axis] - self.first[axis]);
        let axis = usize::from(sides[1] > sides[0]);
        let (mut low, mut high) =
            (Self { number: 2 * self.number, ..self }, Self { number: 2 * self.number + 1, ..self });
        low.end[axis] = self.first[axis] + sides[axis] / 2;
        high.first[axis] = low.end[axis];
        (sides[0] * sides[1] > LEAF_CELLS).then_some([low, high])
    }

    fn cells(self) -> impl Iterator<Item = [usize; 2]> {
        (self.first[1]..self.end[1]).flat_map(move |row| (self.first[0]..self.end[0]).map(move |column| [column, row]))
    }
}

impl Mesh {
    pub fn between(edges: [Vec<f64>; 2], wraps: bool) -> Self {
        Self {
            size: [edges[0].len() - 1, edges[1].len() - 1],
            corners: Corners::Edges(edges),
            wraps,
            bounds: OnceLock::new(),
        }
    }

    /// From the longitude and latitude of each centre, row by row, on a grid of at least 2 by 2. Corners lie midway between them on
    /// the sphere, so neither a pole nor the antimeridian is in the way.
    pub fn round(centres: &[Point], [width, height]: [usize; 2]) -> Self {
        let on_sphere = |[x, y]: &Point| {
            let ((sin_x, cos_x), (sin_y, cos_y)) = (x.to_radians().sin_cos(), y.to_radians().sin_cos());
            [cos_y * cos_x, cos_y * sin_x, sin_y]
        };
        let mut vectors = Vec::from_iter(centres.iter().map(on_sphere));
        let known = Vec::from_iter(vectors.iter().map(|vector| !vector[0].is_nan()));
        // A lost scan line must not take its neighbours' corners with it, so the lines beside it are carried on by one.
        for (stride, count) in [(width, height), (1, width)] {
            let carried = |index: usize| {
                let at = index / stride % count;
                let before = (at >= 2).then(|| [index - stride, index - 2 * stride]);
                let pairs = before.into_iter().chain((at + 2 < count).then(|| [index + stride, index + 2 * stride]));
                let mut guesses =
                    pairs.map(|[near, far]| std::array::from_fn(|part| 2.0 * vectors[near][part] - vectors[far][part]));
                Some((index, guesses.find(|guess: &[f64; 3]| !guess[0].is_nan())?))
            };
            let found =
                Vec::from_iter((0..vectors.len()).filter(|index| vectors[*index][0].is_nan()).filter_map(carried));
            found.into_iter().for_each(|(index, guess)| vectors[index] = guess);
        }
        // The two centres that a corner is weighed from, which at the rim lie on one side of it.
        let weights = |corner: usize, count: usize| match corner {
            0 => [(0, 1.5), (1, -0.5)],
            _ if corner == count => [(count - 1, 1.5), (count - 2, -0.5)],
            _ => [(corner - 1, 0.5), (corner, 0.5)],
        };
        let corner = |[column, row]: [usize; 2]| {
            let mut sum = [0.0; 3];
            for (y, down) in weights(row, height) {
                for (x, across) in weights(column, width) {
                    sum = std::array::from_fn(|part| sum[part] + down * across * vectors[y * width + x][part]);
                }
            }
            [sum[1].atan2(sum[0]).to_degrees(), sum[2].atan2(sum[0].hypot(sum[1])).to_degrees()]
        };
        let corners = Part { number: 1, first: [0, 0], end: [width + 1, height + 1] }.cells().map(corner).collect();
        Self { size: [width, height], corners: Corners::Points(corners, known), wraps: true, bounds: OnceLock::new() }
    }

    fn whole(&self) -> Part {
        Part { number: 1, first: [0, 0], end: self.size }
    }

    fn turns(&self) -> &'static [f64] {
        if self.wraps { &[0.0, 360.0, -360.0] } else { &[0.0] }
    }

    /// From the cell's first corner, along its row and round. NaN where a corner is not known.
    fn quad(&self, [column, row]: [usize; 2]) -> [Point; 4] {
        let corners = [[column, row], [column + 1, row], [column + 1, row + 1], [column, row + 1]];
        match &self.corners {
            Corners::Edges([x, y]) => corners.map(|[column, row]| [x[column], y[row]]),
            Corners::Points(_, known) if !known[row * self.size[0] + column] => [NOWHERE; 4],
            Corners::Points(points, _) => {
                let quad = corners.map(|[column, row]| points[row * (self.size[0] + 1) + column]);
                quad.map(|[x, y]| [x - ((x - quad[0][0]) / 360.0).round() * 360.0, y])
            }
        }
    }

    /// There a cell's sides are far from straight in longitude and latitude.
    fn is_polar(&self, quad: &[Point; 4]) -> bool {
        matches!(self.corners, Corners::Points(..)) && quad.iter().all(|[_, y]| y.abs() > POLAR)
    }

    /// Two corners of a box that holds a cell.
    fn reach(&self, quad: &[Point; 4]) -> [Point; 2] {
        let [west, south, east, north] = round_all(*quad);
        let (bulge, is_northern) = (north - south, north > 0.0);
        match self.is_polar(quad) {
            true if east - west > 80.0 => {
                [[-180.0, if is_northern { south } else { -90.0 }], [180.0, if is_northern { 90.0 } else { north }]]
            }
            true => [[west, south - bulge], [east, north + bulge]],
            false if west > east => [NOWHERE; 2],
            false => [[west, south], [east, north]],
        }
    }

    fn bounds_of(&self, part: Part) -> Bounds {
        match &self.corners {
            Corners::Edges([x, y]) => round_all([part.first, part.end].map(|[column, row]| [x[column], y[row]])),
            Corners::Points(..) => {
                let measure_all = || {
                    let mut all = Vec::new();
                    self.measure(self.whole(), &mut all);
                    all
                };
                self.bounds.get_or_init(measure_all)[part.number]
            }
        }
    }

    fn measure(&self, part: Part, all: &mut Vec<Bounds>) -> Bounds {
        let bounds = match part.halves().map(|halves| halves.map(|half| self.measure(half, all))) {
            Some([a, b]) => crate::geometry::union(a, b),
            None => round_all(part.cells().flat_map(|cell| self.reach(&self.quad(cell)))),
        };
        all.resize(all.len().max(part.number + 1), EMPTY);
        all[part.number] = bounds;
        bounds
    }

    /// The place of a column and row. Past the rim, the outermost cell is carried on.
    pub fn place(&self, cell: Point) -> Point {
        let index = [0, 1].map(|axis| (cell[axis] as usize).min(self.size[axis] - 1));
        let (quad, shares) = (self.quad(index), [0, 1].map(|axis| cell[axis] - index[axis] as f64));
        if self.is_polar(&quad) {
            let [x, y] = blend(&quad.map(from_above), shares);
            return [y.atan2(x).to_degrees(), (90.0 - x.hypot(y)).copysign(quad[0][1])];
        }
        let [x, y] = blend(&quad, shares);
        [x, if self.wraps { y.clamp(-90.0, 90.0) } else { y }]
    }

    /// The column and row of a place. NaN where no cell holds it.
    pub fn cell(&self, [x, y]: Point) -> Point {
        self.turns().iter().find_map(|turn| self.search(self.whole(), [x + turn, y])).unwrap_or(NOWHERE)
    }

    fn search(&self, part: Part, place: Point) -> Option<Point> {
        if !holds(self.bounds_of(part), place) {
            return None;
        } else if let Some([low, high]) = part.halves() {
            return self.search(high, place).or_else(|| self.search(low, place));
        }
        let within = |cell: [usize; 2]| {
            let quad = Some(self.quad(cell)).filter(|quad| holds(round_all(self.reach(quad)), place))?;
            let (quad, place) =
                if self.is_polar(&quad) { (quad.map(from_above), from_above(place)) } else { (quad, place) };
            let shares = Some(unblend(&quad, place))
                .filter(|shares| shares.iter().all(|share| (-SLACK..=1.0 + SLACK).contains(share)))?;
            Some([0, 1].map(|axis| cell[axis] as f64 + shares[axis].clamp(0.0, 1.0)))
        };
        part.cells().find_map(within)
    }

    /// The parts of a ring that lie on the grid, in columns and rows, and their share of its area.
    pub fn cover(&self, ring: &[Point]) -> (Vec<Vec<Point>>, f64) {
        let mut pieces = Vec::new();
        let shifted = |turn: &f64| ring.iter().map(|[x, y]| [x + turn, *y]).collect();
        let covered: f64 = self.turns().iter().map(|turn| self.divide(self.whole(), shifted(turn), &mut pieces)).sum();
        (pieces, covered / area(ring).abs())
    }

    /// Gives the area of what it added.
    fn divide(&self, part: Part, ring: Vec<Point>, pieces: &mut Vec<Vec<Point>>) -> f64 {
        let [west, south, east, north] = self.bounds_of(part);
        let ring = if west < east {
            clip(ring, &[[west, south], [east, south], [east, north], [west, north]])
        } else {
            Vec::new()
        };
        let size = area(&ring).abs();
        if size == 0.0 {
            return 0.0;
        } else if size >= (east - west) * (north - south) * (1.0 - 1e-12) {
            let ([left, top], [right, bottom]) = (part.first.map(|at| at as f64), part.end.map(|at| at as f64));
            let areas = Vec::from_iter(part.cells().map(|cell| area(&self.quad(cell)).abs()));
            if !areas.iter().any(|area| area.is_nan()) {
                pieces.push(vec![[left, top], [right, top], [right, bottom], [left, bottom]]);
                return areas.iter().sum();
            }
        }
        if let Some(halves) = part.halves() {
            return halves.into_iter().map(|half| self.divide(half, ring.clone(), pieces)).sum();
        }
        let add = |cell: [usize; 2]| {
            let quad = Some(self.quad(cell)).filter(|quad| area(quad).abs() > 0.0)?;
            let piece = clip(ring.clone(), &quad);
            let size = Some(area(&piece).abs()).filter(|size| *size > 0.0)?;
            let in_cells = |place: &Point| {
                let shares = unblend(&quad, *place);
                [0, 1].map(|axis| cell[axis] as f64 + shares[axis].clamp(0.0, 1.0))
            };
            pieces.push(piece.iter().map(in_cells).filter(|cell| !(cell[0] + cell[1]).is_nan()).collect());
            Some(size)
        };
        part.cells().filter_map(add).sum()
    }
}

/// On a plane round the nearer pole.
fn from_above([x, y]: Point) -> Point {
    let ((sin, cos), distance) = (x.to_radians().sin_cos(), 90.0 - y.abs());
    [distance * cos, distance * sin]
}

fn round_all(points: impl IntoIterator<Item = Point>) -> Bounds {
    points
        .into_iter()
        .fold(EMPTY, |[west, south, east, north], [x, y]| [west.min(x), south.min(y), east.max(x), north.max(y)])
}

fn holds([west, south, east, north]: Bounds, [x, y]: Point) -> bool {
    (west..=east).contains(&x) && (south..=north).contains(&y)
}

fn blend([a, b, c, d]: &[Point; 4], [u, v]: Point) -> Point {
    [0, 1].map(|axis| (a[axis] + (b[axis] - a[axis]) * u) * (1.0 - v) + (d[axis] + (c[axis] - d[axis]) * u) * v)
}

/// The inverse of `blend`, by Newton's method. NaN where that does not settle.
fn unblend(quad: &[Point; 4], place: Point) -> Point {
    let minus = |a: Point, b: Point| [a[0] - b[0], a[1] - b[1]];
    // Near the origin, so that the steps keep their digits.
    let (quad, place, mut shares) = (quad.map(|corner| minus(corner, quad[0])), minus(place, quad[0]), [0.5, 0.5]);
    for _ in 0..20 {
        let [u, v] = shares;
        let along = minus(blend(&quad, [1.0, v]), blend(&quad, [0.0, v]));
        let down = minus(blend(&quad, [u, 1.0]), blend(&quad, [u, 0.0]));
        let miss = minus(place, blend(&quad, shares));
        let step = [cross(miss, down), cross(along, miss)].map(|part| part / cross(along, down));
        shares = [u + step[0], v + step[1]];
        if step[0].abs() + step[1].abs() < SLACK {
            return shares;
        }
    }
    NOWHERE
}

fn cross(a: Point, b: Point) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

fn area(ring: &[Point]) -> f64 {
    let from_first = |point: Point| [point[0] - ring[0][0], point[1] - ring[0][1]];
    ring.windows(2).map(|ends| cross(from_first(ends[0]), from_first(ends[1]))).sum::<f64>() / 2.0
}

/// What of a ring lies in a convex quadrilateral (Sutherland and Hodgman 1974).
fn clip(ring: Vec<Point>, quad: &[Point; 4]) -> Vec<Point> {
    let turning = area(quad).signum();
    (0..4).fold(ring, |ring, side| {
        let (a, b) = (quad[side], quad[(side + 1) % 4]);
        let depth = |point: &Point| turning * cross([b[0] - a[0], b[1] - a[1]], [point[0] - a[0], point[1] - a[1]]);
        let mut kept = Vec::new();
        for (from, to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            let (before, after) = (depth(from), depth(to));
            kept.extend((before >= 0.0).then_some(*from));
            kept.extend(
                (before * after < 0.0)
                    .then(|| [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * before / (before - after))),
            );
        }
        kept
    })
}
