//! The sites of a layer's shapes, and the cells that they cover.

use geowarrant_kit::blocks::{SIDE, Scratch};
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{GroundGrid, narrowest_bounds};

use super::marks::{Marks, To};
use crate::sites::{Gathering, Site};

pub struct Features<'a> {
    crs: Crs,
    reconciler: Reconciler,
    grid: Grid,
    cells: &'a GroundGrid,
    to: To,
    marks_all: bool,
    /// Those that mark cells, in columns and rows, and the id of each.
    burnt: Vec<Geometries>,
    ids: Vec<f64>,
}

impl<'a> Features<'a> {
    /// They are in `crs`, and `reconciler` brings them to the grid's.
    pub fn new(crs: Crs, reconciler: Reconciler, grid: Grid, cells: &'a GroundGrid, to: To, marks_all: bool) -> Self {
        Self { crs, reconciler, grid, cells, to, marks_all, burnt: Vec::new(), ids: Vec::new() }
    }

    /// Gives how many have a geometry.
    pub fn read(
        &mut self,
        dataset: &Dataset,
        layer: &Layer,
        field: Option<&Field>,
        gathering: &mut Gathering,
    ) -> Result<u64> {
        let (mut repairs, mut count, mut merged) = (Repairs::keeping_collapsed(), 0, Vec::new());
        let mut extent = None;
        layer.for_each_batch(|batch| {
            let shapes = repairs.apply(batch.geometries(), &batch.ids())?;
            (count, extent) = (
                count + shapes.bounds().iter().flatten().count() as u64,
                shapes.extent().into_iter().chain(extent).reduce(Bounds::union),
            );
            let ids = match field {
                Some(field) => batch.numbers(field)?,
                None => batch.ids().into_iter().map(|id| Some(id as f64)).collect(),
            };
            let ids = ids.into_iter().collect::<Option<Vec<f64>>>().ok_or_else(|| {
                err!("no_data", "Some features are null in field. Leave them out with where, or leave out field.")
            })?;
            if self.to == To::Edge {
                merged.push(shapes.union()?);
                return Ok(());
            }
            self.add(shapes, &ids, gathering)
        })?;
        repairs.warn_of_repairs();
        extent.iter().try_for_each(|own| narrowest_bounds(dataset, &self.crs, &own.lattice(1)).map(drop))?;
        if self.to == To::Edge {
            self.add(Geometries::join(&Vec::from_iter(&merged))?.union()?, &[0.0], gathering)?;
        }
        Ok(count)
    }

    fn add(&mut self, shapes: Geometries, ids: &[f64], gathering: &mut Gathering) -> Result<()> {
        let (parts, owners) = shapes.explode()?;
        let ids = Vec::from_iter(owners.iter().map(|owner| ids[*owner as usize]));
        let polygons = indices_where(parts.flat_types(), |flat| flat.dimension() == Some(2));
        if self.marks_all && self.to != To::Shapes {
            bail_argument!("With cost, sources are whole shapes. Leave out to.");
        } else if self.marks_all {
            // A polygon that holds no cell's centre still marks the cell that it lies in.
            self.mark(parts.derive("point-on-surface", None)?, &ids)?;
            return self.mark(parts, &ids);
        } else if self.to == To::Shapes && !polygons.is_empty() {
            self.mark(parts.select(&polygons)?, &Vec::from_iter(polygons.iter().map(|part| ids[*part as usize])))?;
        }
        let has_edges = parts.vertex_counts().iter().any(|count| *count > 1);
        let followed = if has_edges && !self.cells.ground.is_flat() {
            parts.densify_on_ground(self.cells.straight_length(), &self.crs)?
        } else {
            parts
        };
        let (outlines, turn) = (followed.outlines(), self.crs.turn_of_longitude());
        let places = Vec::from_iter(outlines.iter().flatten().flat_map(|path| &path.points).copied());
        let positions = self.cells.ground.positions_from(&self.crs, &places)?;
        // Where a polygon was cut at the antimeridian or closed along a pole, it has no true outline.
        let is_seam = |[from, to]: [Point; 2]| {
            let is_at = |at: f64, share: f64| turn.is_some_and(|turn| (at.abs() - turn * share).abs() < turn * 1e-7);
            (is_at(from.x, 0.5) && is_at(to.x, 0.5)) || (is_at(from.y, 0.25) && is_at(to.y, 0.25))
        };
        let mut first = 0;
        for (path, id) in outlines.iter().zip(ids).flat_map(|(paths, id)| paths.iter().map(move |path| (path, id))) {
            let own = &positions[first..first + path.points.len()];
            first += own.len();
            let edges = own
                .array_windows()
                .zip(path.points.array_windows())
                .filter(|(_, ends)| path.fill == 0 || !is_seam(**ends));
            let lone = own.iter().filter(|_| own.len() == 1).map(|position| Site::point(*position, id));
            gathering.add(edges.map(|([start, end], _)| Site::segment(*start, *end, id)).chain(lone))?;
        }
        Ok(())
    }

    fn mark(&mut self, shapes: Geometries, ids: &[f64]) -> Result<()> {
        self.burnt.push(self.reconciler.near(shapes)?.0.in_cells(&self.grid.transform)?);
        self.ids.extend(ids);
        Ok(())
    }

    pub fn burn(self) -> Result<Marks> {
        if self.ids.is_empty() {
            return Ok(Marks::None);
        }
        let (shapes, numbers) = (Geometries::join(&Vec::from_iter(&self.burnt))?, Scratch::new(self.grid.size, SIDE)?);
        let bounds = shapes.bounds();
        for tile in self.grid.size.cover(Size { width: SIDE, height: SIDE }) {
            let frame = Bounds::new(
                tile.column.into(),
                tile.row.into(),
                (tile.column + tile.width).into(),
                (tile.row + tile.height).into(),
            );
            let near = indices_where(&bounds, |own| own.is_some_and(|own| own.meets(&frame)));
            if !near.is_empty() {
                let labels = shapes.select(&near)?.label(tile, false)?;
                numbers.write(
                    tile,
                    &Vec::from_iter(
                        labels
                            .into_iter()
                            .map(|label| label.checked_sub(1).map_or(0, |place| near[place as usize] + 1)),
                    ),
                )?;
            }
        }
        Ok(Marks::Burnt(numbers, self.ids))
    }
}
