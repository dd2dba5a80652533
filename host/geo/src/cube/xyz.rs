//! Lines of x, y and z: a raster where they lie on a grid, and points in any case.

use std::io::{BufRead, BufReader};

use geowarrant_protocol::{Error, Result, bail, clip, err};
use geowarrant_workspace::{CheckedPath, sidecars};

use super::PointTable;
use super::{Coding, Contents, Cube, Field, Place, Store, Tags};
use crate::Source;
use crate::cells::{Dtype, Values, Window, find_variable};
use crate::columns::Scalar;

/// They are held in memory.
const MAX_POINTS: usize = 30_000_000;
const MAX_FEATURES: usize = 2_000_000;
/// A grid may lack its empty cells, but points that fill less than one in so many are no grid.
const SPARSEST: f64 = 20.0;

/// With the columns in the order that a header gives, if there is one.
fn points(path: &CheckedPath, most: usize) -> Result<Vec<[f64; 3]>> {
    let failed = |cause| Error::io(&format!("read {path}"), &cause);
    let (mut points, mut order) = (Vec::new(), [0, 1, 2]);
    for (number, line) in (1..).zip(BufReader::new(path.open().map_err(failed)?).split(b'\n')) {
        let line = line.map_err(failed)?;
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim();
        // A comma is the decimal mark where something else parts the columns.
        let is_parted =
            line.split([' ', '\t', ';']).filter(|word| !word.is_empty() && !word.ends_with(',')).count() >= 3;
        let line = if is_parted { line.replace(',', ".") } else { line.to_owned() };
        let words = Vec::from_iter(line.split([' ', '\t', ';', ',']).filter(|word| !word.is_empty()));
        match order.map(|column| words.get(column).and_then(|word| word.parse::<f64>().ok())) {
            [Some(x), Some(y), Some(z)] if (x + y).is_finite() => points.push([x, y, z]),
            _ if words.is_empty() || line.starts_with(['#', '/']) => {}
            [None, None, None] if points.is_empty() && number <= 100 => {
                let first = words[0].trim_matches('"').to_lowercase();
                order = if ["y", "lat", "north"].iter().any(|name| first.starts_with(name)) {
                    [1, 0, 2]
                } else {
                    [0, 1, 2]
                };
            }
            _ => bail!(
                "unreadable_dataset",
                "Line {number} of {path}, {:?}, is not three numbers for x, y and z. Correct it.",
                clip(&line, 60)
            ),
        }
        if points.len() > most {
            bail!("limit_exceeded", "{path} has more than {most} lines. Split it, or save it as GeoTIFF or CSV.");
        }
    }
    if points.is_empty() {
        bail!("unreadable_dataset", "{path} has no line of x, y and z. Copy or export it again.");
    }
    Ok(points)
}

/// The first centre, the step and the count of an even axis that every value lies on.
fn axis(points: &[[f64; 3]], axis: usize) -> Option<(f64, f64, f64)> {
    let mut values = Vec::from_iter(points.iter().map(|point| point[axis]));
    values.dedup();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    // Counted gap by gap, since the smallest is only as exact as the digits of the text.
    let least = values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min)?;
    let steps: f64 = values.windows(2).map(|pair| ((pair[1] - pair[0]) / least).round()).sum();
    let step = (values[values.len() - 1] - values[0]) / steps;
    let is_on_it = |value: &f64| ((value - values[0]) / step - ((value - values[0]) / step).round()).abs() < 0.05;
    values.iter().all(is_on_it).then_some((values[0], step, steps + 1.0))
}

struct Plane {
    field: Field,
    width: u32,
    cells: Vec<f64>,
}

impl Store for Plane {
    fn field(&self, _: u32) -> &Field {
        &self.field
    }

    fn chunk(&self) -> [u32; 3] {
        [self.width, 1, 1]
    }

    fn read(&self, bands: &[u32], window: Window) -> Result<Vec<Values>> {
        Ok(bands.iter().map(|_| super::cut_out(&self.cells, self.width, window)).collect())
    }
}

pub(super) fn open(source: &Source) -> Result<Contents> {
    let (path, points) = (&source.path, points(&source.path, MAX_POINTS)?);
    source.variable.iter().try_for_each(|wanted| find_variable(path, &[], wanted).map(drop))?;
    let scattered = || {
        err!(
            "wrong_dataset_kind",
            "The points of {path} do not each have a cell of one grid, so it is no raster. Start with vector_info."
        )
    };
    let axes = axis(&points, 0)
        .zip(axis(&points, 1))
        .filter(|(x, y)| x.2 * y.2 <= (SPARSEST * points.len() as f64).min(2.0 * MAX_POINTS as f64));
    let ((west, across, width), (south, down, height)) = axes.ok_or_else(scattered)?;
    let mut cells = vec![f64::NAN; (width * height) as usize];
    for [x, y, z] in points {
        let cell = &mut cells
            [((height - 1.0 - ((y - south) / down).round()) * width + ((x - west) / across).round()) as usize];
        if !cell.is_nan() && *cell != z {
            return Err(scattered());
        }
        *cell = z;
    }
    let field =
        Field { dtype: Dtype::FLOAT64, unit: None, description: None, coding: Coding::plain(), tags: Tags::default() };
    let cube = Cube {
        size: [width as u32, height as u32],
        place: Place::Even([west - across / 2.0, across, 0.0, south + down * (height - 0.5), 0.0, -down]),
        crs: None,
        tags: Tags::default(),
        bands: vec![0],
        store: Box::new(Plane { field, width: width as u32, cells }),
    };
    Ok(Contents { driver: "XYZ".to_owned(), cube: Some(cube), files: sidecars::existing(path), ..Contents::default() })
}

pub fn read_points(path: &CheckedPath) -> Result<PointTable> {
    let points = points(path, MAX_FEATURES)?;
    let column = |(axis, name): (usize, &str)| {
        (name.to_owned(), "float64", points.iter().map(|point| Scalar::Real(point[axis])).collect())
    };
    let columns = ["x", "y", "z"].into_iter().enumerate().map(column).collect();
    Ok(PointTable {
        driver: "XYZ".to_owned(),
        columns,
        axes: [0, 1],
        files: sidecars::existing(path),
        ..PointTable::default()
    })
}
