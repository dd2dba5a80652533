//! The edits of geometry.

use geowarrant_kit::prelude::*;

use crate::{Input, VectorEdit};

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Force {
    Multi,
    Single,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Orient {
    Ccw,
    Cw,
}

pub struct Editor<'a> {
    edit: &'a VectorEdit,
    crs: Option<Crs>,
    targets: Option<(Layer, Reconciler)>,
    index: Option<Index>,
    repairs: Repairs,
    /// Snapping made them invalid.
    spoilt: Repairs,
    collapsed: Tally,
    straightened: Tally,
}

impl VectorEdit {
    pub fn moves_vertices(&self) -> bool {
        self.snap_to.is_some() || self.densify.or(self.snap_to_grid).is_some()
    }
}

/// The commonest slip is to assign degrees to metres, or the reverse.
pub fn check_assigned(layer: &Layer) -> Result<()> {
    let Some((crs, extent)) = layer.crs()?.zip(layer.extent()?) else { return Ok(()) };
    let fits_degrees =
        extent.min_x.abs().max(extent.max_x.abs()) <= 361.0 && extent.min_y.abs().max(extent.max_y.abs()) <= 90.5;
    if crs.turn_of_longitude() == Some(360.0) && !fits_degrees {
        bail!(
            "source_crs_implausible",
            "{} covers {}, which cannot be degrees. Assign the CRS that it was made in, and then use vector_reproject.",
            layer.name(),
            extent.text()
        );
    } else if crs.kind() == "projected" && fits_degrees {
        warning!(
            "like_degrees",
            "{} covers {}, which looks like degrees. If it is, assign those, and then use vector_reproject.",
            layer.name(),
            extent.text()
        );
    }
    Ok(())
}

impl<'a> Editor<'a> {
    pub fn new(edit: &'a VectorEdit, Input { dataset, layer, .. }: &Input) -> Result<Self> {
        let needs_shapes = [
            edit.force.is_some(),
            edit.orient.is_some(),
            edit.moves_vertices(),
            edit.drop_empty == Some(true),
            edit.drop_duplicates == Some(crate::Alike::Geometry),
        ];
        if layer.geometry_type().is_none() && (needs_shapes.contains(&true) || edit.assign_crs.is_some()) {
            bail!(
                "no_geometry",
                "{} is a table without geometry, so only its fields can be edited. If it has coordinates, pass x_field and y_field.",
                layer.name()
            );
        }
        let is_on_the_ground = edit.snap_distance.or(edit.densify).is_some() || edit.split_antimeridian == Some(true);
        let crs = if is_on_the_ground { Some(Crs::required(layer.crs()?, &dataset.name)?) } else { layer.crs()? };
        if edit.split_antimeridian == Some(true) && crs.as_ref().and_then(Crs::turn_of_longitude) != Some(360.0) {
            bail_argument!(
                "split_antimeridian is for degrees. vector_reproject to EPSG:4326 cuts shapes there by itself."
            );
        } else if edit.snap_to_grid.is_some_and(|size| size >= 1.0) && crs.as_ref().is_some_and(Crs::is_geographic) {
            warning!(
                "distance_in_crs_units",
                "snap_to_grid is in the unit of the coordinates, and a degree is about 111 km. For a metre, give 0.00001."
            );
        }
        let open = |uri: &InputVector| {
            let own = uri.dataset().with("layer", edit.snap_layer.as_ref());
            let targets = own
                .layer()
                .and_then(Layer::spatial)
                .map_err(|error| error.for_input("snap_to", &[("layer", "snap_layer")]))?;
            Reconciler::new(&own, &targets, Some(dataset), layer.crs()?, layer.extent()?)
                .map(|reconciler| (targets, reconciler))
        };
        let (index, repairs, spoilt, collapsed, straightened) = Default::default();
        Ok(Self {
            edit,
            crs,
            targets: edit.snap_to.as_ref().map(open).transpose()?,
            index,
            repairs,
            spoilt,
            collapsed,
            straightened,
        })
    }

    pub fn reconciler(&self) -> Option<&Reconciler> {
        self.targets.as_ref().map(|(_, reconciler)| reconciler)
    }

    /// What the output is first declared as.
    pub fn geometry_type(&self, layers: &[&Layer]) -> Result<Option<WkbType>> {
        let Some(declared) = layers[0].wkb_type() else { return Ok(None) };
        let single = match layers[0].dimensions()?[..] {
            [only] if !declared.flat.is_curved() => GeometryType::of_dimension(only),
            _ => return Ok(Some(declared)),
        };
        let flat = match self.edit.force {
            Some(Force::Multi) => single.multi().unwrap_or_default(),
            None if declared.flat != GeometryType::Unknown => declared.flat,
            _ => single,
        };
        Ok(Some(WkbType { flat, ..declared }))
    }

    /// Before each pass over the inputs.
    pub fn start(&mut self) -> Result<()> {
        (self.repairs, self.spoilt, self.collapsed, self.straightened) = Default::default();
        if let Some((targets, reconciler)) = self.targets.as_ref().filter(|_| self.index.is_none()) {
            targets.read_only(&[], true)?;
            self.index = Some(Index::of(&reconciler.whole_unrepaired(targets.read_all()?.geometries())?));
        }
        Ok(())
    }

    /// With the feature that each shape belongs to.
    pub fn apply(&mut self, mut shapes: Geometries, ids: &[i64]) -> Result<(Geometries, Vec<u32>)> {
        let (edit, before) = (self.edit, shapes.flat_types());
        let metres = |length: f64| length * edit.unit.map_or(1.0, LengthUnit::metres);
        let strays = || shapes.extent().is_some_and(|all| all.min_x < -180.0 || all.max_x > 180.0);
        if edit.split_antimeridian == Some(true) && strays() {
            shapes = self.repairs.apply(shapes, ids)?.wrapped(-180.0, 360.0)?;
        }
        if let Some((index, distance)) = self.index.as_ref().zip(edit.snap_distance) {
            let snapped = index.snap(&self.repairs.apply(shapes, ids)?, metres(distance), self.crs.as_ref())?;
            shapes = self.spoilt.apply(snapped, ids)?;
        }
        if let Some((longest, crs)) = edit.densify.zip(self.crs.as_ref()) {
            shapes = shapes.densify_on_ground(metres(longest), crs)?;
        }
        if let Some(size) = edit.snap_to_grid {
            let valid = self.repairs.apply(shapes, ids)?;
            shapes = valid.snap_to_grid(size)?;
            self.collapsed.add(
                &indices_where(valid.bounds().into_iter().zip(shapes.present()), |(before, is_left)| {
                    before.is_some() && !is_left
                }),
                ids,
            );
        }
        if let Some(orient) = edit.orient {
            shapes = shapes.orient(orient == Orient::Ccw)?;
        }
        let is_straightened = |(before, after): (GeometryType, GeometryType)| {
            before.is_curved() && after != GeometryType::Unknown && !after.is_curved()
        };
        self.straightened.add(&indices_where(before.into_iter().zip(shapes.flat_types()), is_straightened), ids);
        match edit.force {
            Some(Force::Single) => shapes.explode(),
            Some(Force::Multi) => Ok((shapes.to_multi()?, (0..ids.len() as u32).collect())),
            None => Ok((shapes, (0..ids.len() as u32).collect())),
        }
    }

    pub fn warn(&self) {
        self.repairs.warn();
        if let count @ 1.. = self.spoilt.count() {
            warning!(
                "snapping_repaired",
                "Snapping folded {count} feature(s), which were then repaired. One with nothing left has no geometry. A shorter snap_distance avoids that."
            );
        }
        self.collapsed.warn("geometry_collapsed", "are smaller than the grid, so nothing is left of their shapes.");
        self.straightened.warn("curves_linearised", "had curves, which became short straight segments.");
    }
}
