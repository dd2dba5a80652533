//! Dropping vertices, with shared borders kept together.
//!
//! Paths are split into arcs wherever they meet or part, and each arc is simplified once. Only vertices are ever dropped,
//! so Z and M values stay. GEOS's own coverage simplifier takes only polygons that do not overlap, and only by Visvalingam's method.

mod arcs;
mod douglas_peucker;
mod network;
mod visvalingam;

use geowarrant_protocol::{Control, Result, bail, bail_argument};

use super::ground::Scale;
use super::wkb::Path;
use super::{Geometries, Geometry, Ground, Slot};
use arcs::Arcs;
use network::Network;

pub struct Simplification<'a> {
    pub method: &'a str,
    pub tolerance: f64,
    pub topology: &'a str,
    pub ground: Option<&'a Ground>,
}

impl Geometries {
    pub fn simplify(&self, how: &Simplification, control: &Control) -> Result<Self> {
        let is_known = ["douglas-peucker", "visvalingam"].contains(&how.method)
            && ["none", "feature", "batch"].contains(&how.topology);
        if !(is_known && how.tolerance >= 0.0) {
            bail_argument!("The method, topology or tolerance of a simplification is not valid.");
        }
        if how.topology == "batch" {
            return how.together(&self.0, control).map(Self);
        }
        self.in_parallel(control, |_, geometry| Ok(how.together(&[Some(geometry.clone())], control)?.remove(0)))
            .map(Self)
    }
}

impl Simplification<'_> {
    fn together(&self, slots: &[Slot], control: &Control) -> Result<Vec<Slot>> {
        let straighten = |geometry: &Geometry| geometry.straightened().unwrap_or_else(|| geometry.clone());
        let straight: Vec<Slot> = slots.iter().map(|slot| slot.as_ref().map(straighten)).collect();
        let (mut paths, mut spans) = (Vec::new(), Vec::new());
        for slot in &straight {
            let start = paths.len();
            paths.extend(slot.iter().flat_map(|geometry| geometry.paths()));
            spans.push(start..paths.len());
        }
        self.apply(&mut paths, control)?;
        Ok(straight.iter().zip(spans).map(|(slot, span)| Some(slot.as_ref()?.with_paths(&paths[span]))).collect())
    }

    fn apply(&self, paths: &mut [Path], control: &Control) -> Result<()> {
        if paths.iter().flat_map(|path| &path.vertices).any(|vertex| !(vertex[0] + vertex[1]).is_finite()) {
            bail!("invalid_geometry", "A geometry has a vertex that is no number. Correct or remove it.");
        }
        if self.topology == "batch" {
            arcs::add_touching_vertices(paths, control)?;
        }
        let arcs = Arcs::of(paths);
        let scales = self
            .ground
            .map_or_else(|| Ok(vec![Scale::UNIT; arcs.points.len()]), |ground| ground.scales(&arcs.points))?;
        let mut network = Network::new(&arcs, scales, self.topology != "none");
        for arc in &arcs.arcs {
            match self.method {
                "visvalingam" => visvalingam::simplify(&mut network, arc, self.tolerance, control)?,
                _ => douglas_peucker::simplify(&mut network, arc, self.tolerance, control)?,
            }
        }
        arcs.retain(paths, &network.kept);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
