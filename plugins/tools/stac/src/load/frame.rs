//! The one grid that every asset is brought onto.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use super::files::{File, Opened, data_files};
use geowarrant_kit::narrowest_union;
use geowarrant_kit::raster::covering;

/// In cells.
const SLACK: f64 = 1e-6;
const OUTLINE_STEPS: u32 = 16;

pub struct Frame {
    pub crs: Crs,
    crs_text: String,
    pub grid: Grid,
    /// In the grid's columns and rows. None where every cell is kept.
    pub shapes: Option<Geometries>,
    /// By the text of each file's CRS.
    ways: BTreeMap<String, Way>,
}

struct Way {
    there: Transformer,
    back: Transformer,
    turn: Option<f64>,
}

impl Frame {
    /// By default it continues the grid of the finest asset in the commonest CRS, so that those cells are not resampled.
    pub fn choose(
        files: &[File],
        area: Option<&StudyArea>,
        dst_crs: Option<&str>,
        resolution: Option<f64>,
    ) -> Result<Self> {
        let data = Vec::from_iter(data_files(files));
        let commonest = data.iter().rev().max_by_key(|file| data.iter().filter(|other| other.crs == file.crs).count());
        let unknown = || {
            Error::invalid_argument(
                "These assets would have to be downloaded to learn their grid. Pass an area, dst_crs and resolution.",
            )
        };
        let crs = Crs::parse(dst_crs.or(commonest.map(|file| file.crs.as_str())).ok_or_else(unknown)?)?;
        let mut ways = BTreeMap::new();
        for file in files.iter().filter_map(|file| file.opened.as_ref()) {
            if !ways.contains_key(&file.crs) {
                let own = Crs::parse(&file.crs)?;
                ways.insert(
                    file.crs.clone(),
                    Way {
                        there: crs.transformer_to(&own)?,
                        back: own.transformer_to(&crs)?,
                        turn: own.turn_of_longitude(),
                    },
                );
            }
        }
        let (crs_text, wgs84) = (crs.text(), Crs::wgs84()?);
        let into_crs = |area: &StudyArea| {
            if crs_text == wgs84.text() { Geometries::join(&[&area.shapes]) } else { area.shapes.moved(&wgs84, &crs) }
        };
        let shapes = area.map(into_crs).transpose()?;
        let extent = match &shapes {
            Some(shapes) => shapes.extent(),
            None => {
                let in_degrees = crs.turn_of_longitude() == Some(360.0);
                let extents =
                    data.iter().map(|file| extent_of(file, &ways[&file.crs], in_degrees && file.crs != crs_text));
                let join = |all, own| if in_degrees { narrowest_union(all, own) } else { Bounds::union(all, own) };
                extents.collect::<Result<Vec<_>>>()?.into_iter().flatten().reduce(join)
            }
        };
        let extent = extent.ok_or_else(|| {
            err!(
                "no_transformation",
                "The area cannot be placed in {}. Pass a smaller one, or another dst_crs.",
                crs.label()
            )
        })?;

        let is_upright =
            |file: &&&Opened| matches!(file.grid.transform.to_array(), [a, 0.0, _, 0.0, e, _] if a > 0.0 && e < 0.0);
        let native = data
            .iter()
            .filter(|file| file.crs == crs_text)
            .filter(is_upright)
            .map(|file| file.grid.transform)
            .min_by(|a, b| a.a.total_cmp(&b.a));
        let sides = data.iter().map(|file| cell_side(file, &ways[&file.crs], &extent)).collect::<Result<Vec<_>>>()?;
        let lattice = match (native, resolution) {
            (Some(native), None) => native,
            (Some(native), Some(side)) => Affine { a: side, e: -side, ..native },
            (None, side) => {
                let side =
                    side.or(sides.iter().flatten().copied().reduce(f64::min).map(three_digits)).ok_or_else(unknown)?;
                Affine { a: side, b: 0.0, c: 0.0, d: 0.0, e: -side, f: 0.0 }
            }
        };
        let grid = covering(&extent, lattice)?;
        let Affine { a, c, e, f, .. } = grid.transform;
        let cutting = shapes.filter(|_| area.is_some_and(|area| !area.is_box));
        let shapes = cutting.map(|shapes| shapes.affine((1.0 / a, 0.0, -c / a, 0.0, 1.0 / e, -f / e))).transpose()?;
        Ok(Self { crs, crs_text, grid, shapes, ways })
    }

    /// The file's cells under a grid in this CRS; none if they miss each other.
    pub fn window_in(&self, file: &Opened, grid: &Grid) -> Result<Option<Window>> {
        let way = &self.ways[&file.crs];
        let mut places = way.there.transform(&grid.bounds().lattice(OUTLINE_STEPS))?;
        if let Some(turn) = way.turn {
            let middle = file.grid.transform.apply(file.grid.size.centre()).x;
            places.iter_mut().for_each(|place| place.x -= ((place.x - middle) / turn).round() * turn);
        }
        let cells = Bounds::of(places.into_iter().map(|place| file.grid.transform.cell_at(place)));
        let Some(cells) = cells.and_then(|cells| cells.overlap(file.grid.size.rectangle())) else { return Ok(None) };
        let [column, row] = [cells.min_x, cells.min_y].map(|edge| (edge + SLACK).floor() as u32);
        let [right, bottom] = [cells.max_x, cells.max_y].map(|edge| (edge - SLACK).ceil() as u32);
        Ok((right > column && bottom > row).then(|| Window {
            column,
            row,
            width: right - column,
            height: bottom - row,
        }))
    }

    pub fn coincides_with(&self, file: &Opened) -> bool {
        let Size { width, height } = self.grid.size;
        let corners = [(0, 0), (width, 0), (0, height)].map(|(x, y)| Point::new(x.into(), y.into()));
        let shifts = corners.map(|corner| {
            let cell = file.grid.transform.cell_at(self.grid.transform.apply(corner));
            Point::new(cell.x - corner.x, cell.y - corner.y)
        });
        let whole = Point::new(shifts[0].x.round(), shifts[0].y.round());
        file.crs == self.crs_text && shifts.iter().all(|shift| shift.distance_to(whole) < SLACK)
    }

    /// How many of the file's cells one of the grid's is across.
    pub fn growth(&self, file: &Opened) -> Result<Option<f64>> {
        let [across, down] = self.grid.transform.resolution();
        Ok(cell_side(file, &self.ways[&file.crs], &self.grid.bounds())?.map(|side| (across * down).sqrt() / side))
    }
}

/// Into degrees, it takes in any pole and goes on past the antimeridian.
fn extent_of(file: &Opened, way: &Way, into_degrees: bool) -> Result<Option<Bounds>> {
    if !into_degrees {
        return Ok(Bounds::of(way.back.transform(&file.grid.bounds().lattice(OUTLINE_STEPS))?));
    }
    let found = geographic_bounds(&file.grid.bounds(), |points| way.back.transform(points))?;
    Ok(found.map(|found| Bounds { max_x: found.max_x + if found.width() < 0.0 { 360.0 } else { 0.0 }, ..found }))
}

/// The side of a square as large as the file's cell in the middle of `extent`, in that CRS.
fn cell_side(file: &Opened, way: &Way, extent: &Bounds) -> Result<Option<f64>> {
    let cell = file.grid.transform.cell_at(way.there.transform(&[extent.lattice(2)[4]])?[0]);
    let steps = [cell, Point::new(cell.x + 1.0, cell.y), Point::new(cell.x, cell.y + 1.0)]
        .map(|cell| file.grid.transform.apply(cell));
    let [corner, right, below] = way.back.transform(&steps)?[..] else { return Ok(None) };
    let area = (right.x - corner.x) * (below.y - corner.y) - (right.y - corner.y) * (below.x - corner.x);
    Ok(Some(area.abs().sqrt()).filter(|side| side.is_normal()))
}

fn three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
