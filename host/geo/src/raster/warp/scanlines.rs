//! Where a chunk's cells lie in the source: each row as straight segments, halved where gdalwarp halves them.

use std::ops::Range;

use geowarrant_protocol::Result;

use crate::Point;
use crate::raster::Window;

/// gdalwarp's, in cells of the source, at the middle of a segment.
const TOLERANCE: f64 = 0.125;
/// gdalwarp does not interpolate along so few cells.
const FEW: u32 = 5;
/// A place this close to the next cell counts as in it.
pub const NUDGE: f64 = 1e-10;

/// From columns and rows of the chunk to those of the source, with NaN where there are none.
pub type Locate<'a> = &'a dyn Fn(Vec<Point>) -> Result<Vec<Point>>;

#[derive(Clone)]
struct Segment {
    columns: Range<u32>,
    /// The column that lies at `start`.
    origin: u32,
    start: Point,
    step: Point,
}

impl Segment {
    #[inline]
    fn at(&self, column: u32) -> Point {
        let along = f64::from(column - self.origin);
        [self.start[0] + self.step[0] * along, self.start[1] + self.step[1] * along]
    }

    fn within(&self, part: Window) -> Range<u32> {
        self.columns.start.max(part.column)..self.columns.end.min(part.column + part.width)
    }
}

pub struct Scanlines {
    /// Of the point in each cell that is followed, from its corner.
    offset: f64,
    rows: Vec<Vec<Segment>>,
}

impl Scanlines {
    /// None where the rows break or bend sharply, as at the edge of a map.
    pub fn trace(chunk: Window, offset: f64, locate: Locate) -> Result<Option<Self>> {
        let mut rows = vec![Vec::new(); chunk.height as usize];
        let mut open = Vec::from_iter((0..chunk.height).map(|row| (row, 0..chunk.width)));
        let middle = |columns: &Range<u32>| columns.start.midpoint(columns.end - 1);
        while !open.is_empty() {
            let ends = |(row, columns): &(u32, Range<u32>)| {
                [columns.start, middle(columns), columns.end - 1]
                    .map(|column| [column, *row].map(|at| f64::from(at) + offset))
            };
            if open.iter().any(|(_, columns)| columns.end - columns.start <= FEW) {
                return Ok(None);
            }
            let places = locate(open.iter().flat_map(ends).collect())?;
            if places.iter().any(|place| place[0].is_nan()) {
                return Ok(None);
            }
            for ((row, columns), [start, halfway, end]) in
                std::mem::take(&mut open).into_iter().zip(places.as_chunks().0)
            {
                let step = [0, 1].map(|axis| (end[axis] - start[axis]) / f64::from(columns.end - 1 - columns.start));
                let (middle, segment) =
                    (middle(&columns), Segment { origin: columns.start, columns, start: *start, step });
                let [x, y] = segment.at(middle);
                if (x - halfway[0]).abs() + (y - halfway[1]).abs() > TOLERANCE {
                    open.extend([(row, segment.columns.start..middle), (row, middle..segment.columns.end)]);
                } else {
                    rows[row as usize].push(segment);
                }
            }
        }
        Ok(Some(Self { offset, rows }))
    }

    /// Drops the cells that miss a source of this size. Those that miss it narrowly are first placed exactly.
    pub fn keep_inside(&mut self, size: Point, locate: Locate) -> Result<()> {
        let is_within = |[x, y]: Point, margin: f64| {
            x >= -margin && y >= -margin && x + NUDGE <= size[0] + margin && y + NUDGE <= size[1] + margin
        };
        let mut near = Vec::new();
        for (row, segments) in (0u32..).zip(&mut self.rows) {
            for segment in segments {
                let mut is_inside = |column: &u32| {
                    let place = segment.at(*column);
                    near.extend((!is_within(place, 0.0) && is_within(place, 1.0)).then_some([*column, row]));
                    is_within(place, 0.0)
                };
                let first = segment.columns.clone().find(&mut is_inside).unwrap_or(segment.columns.end);
                let last = (first..segment.columns.end).rfind(is_inside);
                segment.columns = first..last.map_or(first, |last| last + 1);
            }
        }
        let places = locate(near.iter().map(|cell| cell.map(|at| f64::from(at) + self.offset)).collect())?;
        for ([column, row], start) in near.into_iter().zip(places).filter(|(_, place)| is_within(*place, 0.0)) {
            self.rows[row as usize].push(Segment {
                columns: column..column + 1,
                origin: column,
                start,
                step: [0.0; 2],
            });
        }
        Ok(())
    }

    /// The places of a part's outermost cells, among others.
    pub fn outline(&self, part: Window) -> impl Iterator<Item = Point> {
        let segments = self.rows[part.row as usize..][..part.height as usize].iter().flatten();
        let spans = segments.map(move |segment| (segment, segment.within(part))).filter(|(_, span)| !span.is_empty());
        spans.flat_map(|(segment, span)| [segment.at(span.start), segment.at(span.end - 1)])
    }

    /// The columns that a part has in one row, each with its place.
    #[inline]
    pub fn visit(&self, part: Window, row: u32, mut visit: impl FnMut(usize, Point)) {
        for segment in &self.rows[row as usize] {
            segment.within(part).for_each(|column| visit(column as usize, segment.at(column)));
        }
    }
}
