//! Where a raster's cells lie, and how large they are on the ground.

use crate::ground::{self};
use crate::prelude::*;

/// Cell areas change slowly, so they are measured this far apart and interpolated, to within about a millionth.
const AREA_SPACING_METRES: f64 = 10_000.0;
const CELLS_PER_HOST_CALL: usize = 1 << 16;

/// A raster with a CRS, and a transform, control points or uneven coordinates.
pub struct Placement<'a> {
    raster: &'a Raster,
    transform: Option<Affine>,
    pub crs: Crs,
}

/// One cell on the ground. NaN off the Earth.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct CellShape {
    /// Along a row, in metres.
    pub width: f64,
    /// Along a column, in metres.
    pub height: f64,
    /// In m².
    pub area: f64,
}

#[easy_ext::ext(AffineOrigin)]
pub impl Affine {
    /// The same lattice, whose first cell is at this column and row.
    fn starting_at(&self, cell: Point) -> Affine {
        let corner = self.apply(cell);
        Affine { c: corner.x, f: corner.y, ..*self }
    }
}

#[easy_ext::ext(GridPart)]
pub impl Grid {
    fn part(&self, Window { column, row, width, height }: Window) -> Grid {
        Grid {
            size: Size { width, height },
            transform: self.transform.starting_at(Point::new(column.into(), row.into())),
        }
    }
}

#[easy_ext::ext(RasterPlacement)]
pub impl Raster {
    /// `name` is for the error that says what is missing.
    fn placement(&self, name: &str) -> Result<Placement<'_>> {
        let transform = self.transform();
        if transform.is_none() && self.control_points().is_empty() && !self.is_uneven() {
            bail!(
                "not_georeferenced",
                "{name} has neither a geotransform nor ground control points. Georeference it first."
            );
        }
        Ok(Placement { raster: self, transform, crs: Crs::required(self.crs()?, name)? })
    }
}

impl Placement<'_> {
    /// Columns and rows to coordinates in `target`.
    pub fn locate(&self, cells: &[Point], target: &Crs) -> Result<Vec<Point>> {
        match &self.transform {
            Some(transform) => self
                .crs
                .transformer_to(target)?
                .transform(&cells.iter().map(|cell| transform.apply(*cell)).collect::<Vec<_>>()),
            None => self.raster.locate(cells, target),
        }
    }

    /// West exceeds east across the antimeridian.
    pub fn wgs84_bounds(&self) -> Result<Option<Bounds>> {
        let wgs84 = Crs::wgs84()?;
        ground::geographic_bounds(&self.raster.size().rectangle(), |cells| self.locate(cells, &wgs84))
    }

    /// The shapes of the cells centred on these columns and rows. A local CRS is taken as flat.
    pub(crate) fn cell_shapes(&self, centres: &[Point]) -> Result<Vec<CellShape>> {
        let base = self.crs.geographic().ok();
        let (globe, metres) = (base.as_ref().and_then(Globe::of), self.crs.unit().factor);
        let chord = |from: Point, to: Point| {
            globe.map_or([(to.x - from.x) * metres, (to.y - from.y) * metres, 0.0], |globe| globe.chord(from, to))
        };
        let mut shapes = Vec::with_capacity(centres.len());
        for centres in centres.chunks(CELLS_PER_HOST_CALL) {
            let edges = |centre: &Point| {
                [(-0.5, 0.0), (0.5, 0.0), (0.0, -0.5), (0.0, 0.5)].map(|(x, y)| Point::new(centre.x + x, centre.y + y))
            };
            let places =
                self.locate(&centres.iter().flat_map(edges).collect::<Vec<_>>(), base.as_ref().unwrap_or(&self.crs))?;
            shapes.extend(places.chunks_exact(4).map(|edge| {
                let (u, v) = (chord(edge[0], edge[1]), chord(edge[2], edge[3]));
                CellShape {
                    width: ground::length(u),
                    height: ground::length(v),
                    area: ground::length(ground::cross(u, v)),
                }
            }));
        }
        Ok(shapes)
    }

    pub fn central_cell(&self) -> Result<CellShape> {
        Ok(self.cell_shapes(&[self.raster.size().centre()])?[0])
    }

    /// The ground area of each cell of a window in m², row by row.
    pub fn cell_areas(&self, window: Window) -> Result<Vec<f64>> {
        match (Globe::of(&self.crs), self.transform) {
            (Some(globe), Some(Affine { a, b: 0.0, d: 0.0, e, f, .. })) => {
                let area = |row: u32| globe.zone_area([row, row + 1].map(|edge| f + e * f64::from(edge)), a);
                Ok((window.row..window.row + window.height)
                    .flat_map(|row| std::iter::repeat_n(area(row), window.width as usize))
                    .collect())
            }
            _ => {
                let central = self.central_cell()?;
                let areas = self.interpolated_areas(
                    window,
                    ((AREA_SPACING_METRES / central.width.max(central.height)) as u32).clamp(1, 256),
                )?;
                // Near the edge of the Earth a measured cell may lie beyond it.
                if areas.iter().any(|area| area.is_nan()) { self.interpolated_areas(window, 1) } else { Ok(areas) }
            }
        }
    }

    fn interpolated_areas(&self, window: Window, step: u32) -> Result<Vec<f64>> {
        let nodes = |cells: u32| (cells - 1).div_ceil(step) + 1;
        let (across, down) = (nodes(window.width), nodes(window.height));
        let centre = |column: u32, row: u32| {
            Point::new(f64::from(window.column + column * step) + 0.5, f64::from(window.row + row * step) + 0.5)
        };
        let shapes = self.cell_shapes(
            &(0..down).flat_map(|row| (0..across).map(move |column| centre(column, row))).collect::<Vec<_>>(),
        )?;
        let between = |at: u32, node: &dyn Fn(u32) -> f64| match at % step {
            0 => node(at / step),
            past => node(at / step) + (node(at / step + 1) - node(at / step)) * f64::from(past) / f64::from(step),
        };
        let mut areas = Vec::with_capacity(window.cells() as usize);
        for row in 0..window.height {
            let line: Vec<f64> = (0..across)
                .map(|column| between(row, &|node| shapes[(node * across + column) as usize].area))
                .collect();
            areas.extend((0..window.width).map(|column| between(column, &|node| line[node as usize])));
        }
        Ok(areas)
    }
}

/// The cells of a lattice that an extent touches.
pub fn covering(extent: &Bounds, lattice: Affine) -> Result<Grid> {
    /// In cells.
    const SLACK: f64 = 1e-6;
    let [first, last] = [Point::new(extent.min_x, extent.max_y), Point::new(extent.max_x, extent.min_y)]
        .map(|corner| lattice.cell_at(corner));
    let first = Point::new((first.x + SLACK).floor(), (first.y + SLACK).floor());
    let [width, height] =
        [(last.x, first.x), (last.y, first.y)].map(|(end, start)| ((end - SLACK).ceil() - start).max(1.0));
    if width.max(height) > f64::from(i32::MAX) {
        bail!(
            "limit_exceeded",
            "The grid would have {width} x {height} cells. Make them larger, and check the unit of their size."
        );
    }

    Ok(Grid { size: Size { width: width as u32, height: height as u32 }, transform: lattice.starting_at(first) })
}
