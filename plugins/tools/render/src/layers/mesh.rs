//! Which cell of a raster lies under each pixel: exactly on a lattice, and interpolated wherever that is as good.

use geowarrant_kit::prelude::*;

use super::RasterLayer;
use crate::view::{NOWHERE, View};

/// In cells, or in pixels where those are larger.
const TOLERANCE: f64 = 0.02;

pub struct Mesh {
    /// Patches each way.
    pub across: usize,
    pub down: usize,
    /// The columns and rows at the patches' corners, row by row.
    pub nodes: Vec<Point>,
    /// The patches in which interpolating misses.
    pub rough: Vec<bool>,
    /// The columns in a full turn of longitude, and the one at which a turn is taken to begin.
    pub turn: Option<(f64, f64)>,
}

impl Mesh {
    pub fn new(layer: &RasterLayer, view: &View, across: usize, down: usize) -> Result<Self> {
        let (width, height) = (view.width / across as f64, view.height / down as f64);
        let lattice = |extra: usize, shift: f64| {
            let row = move |row| (0..across + extra).map(move |column| (column as f64 + shift, row as f64 + shift));
            Vec::from_iter((0..down + extra).flat_map(row).map(|(x, y)| Point::new(x * width, y * height)))
        };
        let (nodes, centres) = (layer.cells_at(view, &lattice(1, 0.0))?, layer.cells_at(view, &lattice(0, 0.5))?);
        let mut mesh = Self { across, down, nodes, rough: Vec::new(), turn: layer.turn_in_columns() };
        let is_rough = |(patch, exact): (usize, Point)| {
            let (corners, guess) = (mesh.corners(patch), mesh.within(&mesh.corners(patch), 0.5, 0.5));
            let cells_to_a_pixel = corners[0].distance_to(corners[3]) / width.hypot(height);
            let is_close = guess.distance_to(exact) <= TOLERANCE * cells_to_a_pixel.max(1.0);
            !is_close && corners.iter().chain([&exact]).any(Point::is_somewhere)
        };
        mesh.rough = centres.into_iter().enumerate().map(is_rough).collect();
        Ok(mesh)
    }

    /// All on one side of the seam.
    fn corners(&self, patch: usize) -> [Point; 4] {
        let first = patch + patch / self.across;
        let corners = [0, 1, self.across + 1, self.across + 2].map(|step| self.nodes[first + step]);
        let Some((turn, _)) = self.turn else { return corners };
        corners.map(|corner| Point::new(corner.x - turn * ((corner.x - corners[0].x) / turn).round(), corner.y))
    }

    fn within(&self, [a, b, c, d]: &[Point; 4], x: f64, y: f64) -> Point {
        let cell = a.towards(*b, x).towards(c.towards(*d, x), y);
        match self.turn {
            Some((turn, start)) if !(start..start + turn).contains(&cell.x) => {
                Point::new(start + (cell.x - start).rem_euclid(turn), cell.y)
            }
            _ => cell,
        }
    }

    /// For every pixel, row by row.
    pub fn cells(&self, layer: &RasterLayer, view: &View) -> Result<Vec<Point>> {
        let split = |pixels: f64, patches: usize| {
            let place = move |pixel| (pixel as f64 + 0.5) / pixels * patches as f64;
            Vec::from_iter((0..pixels as usize).map(place).map(|place| (place as usize, place.fract())))
        };
        let (columns, rows) = (split(view.width, self.across), split(view.height, self.down));
        let (mut cells, mut pending) = (Vec::with_capacity(columns.len() * rows.len()), Vec::new());
        for (patch_row, y) in rows {
            for run in columns.chunk_by(|a, b| a.0 == b.0) {
                let patch = patch_row * self.across + run[0].0;
                if self.rough[patch] {
                    pending.extend(cells.len()..cells.len() + run.len());
                    cells.extend(run.iter().map(|_| NOWHERE));
                } else {
                    let corners = self.corners(patch);
                    cells.extend(run.iter().map(|(_, x)| self.within(&corners, *x, y)));
                }
            }
        }
        let centre =
            |index: &usize| Point::new((index % columns.len()) as f64 + 0.5, (index / columns.len()) as f64 + 0.5);
        if !pending.is_empty() {
            let exact = layer.cells_at(view, &Vec::from_iter(pending.iter().map(centre)))?;
            pending.into_iter().zip(exact).for_each(|(index, cell)| cells[index] = cell);
        }
        Ok(cells)
    }

    /// The columns and the rows that a pixel spans, in the finer part of the picture.
    pub fn cells_to_a_pixel(&self, view: &View, raster: &Bounds) -> [f64; 2] {
        let (width, height) = (view.width / self.across as f64, view.height / self.down as f64);
        let smooth = (0..self.rough.len()).filter(|patch| !self.rough[*patch]).map(|patch| self.corners(patch));
        let shown = Vec::from_iter(smooth.filter(|corners| Bounds::of(*corners).is_some_and(|own| own.meets(raster))));
        [|cell: Point| cell.x, |cell: Point| cell.y].map(|axis: fn(Point) -> f64| {
            let span =
                |[a, b, c, _]: &[Point; 4]| ((axis(*b) - axis(*a)) / width).hypot((axis(*c) - axis(*a)) / height);
            let mut spans = Vec::from_iter(shown.iter().map(span));
            quantile(&mut spans, 0.25).unwrap_or(1.0)
        })
    }
}
