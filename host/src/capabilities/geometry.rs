//! The `geometry` import.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::geometry::{Host, HostGeometries, HostRegion, Measure, Path};
use super::bindings::geowarrant::plugin::types::{Bounds, Point};
use super::{Answer, Guest, to_bounds, to_points};
use crate::geo::crs::{Crs, Transformer};
use crate::geo::geometry::{Geometries, Ground, Region, Simplification};

type Handle = Resource<Geometries>;

impl Host for Guest {}

impl Guest {
    fn ground(&self, crs: Option<Resource<Crs>>) -> Answer<Option<Ground>> {
        crs.map(|crs| Ok(Ground::of(self.table.get(&crs)?)?)).transpose()
    }

    /// Makes a new batch from one that the guest holds.
    fn derive(
        &mut self,
        geometries: Handle,
        work: impl FnOnce(&Self, &Geometries) -> Answer<Geometries>,
    ) -> Answer<Handle> {
        let made = work(self, self.table.get(&geometries)?)?;
        Ok(self.table.push(made)?)
    }
}

impl HostGeometries for Guest {
    fn parse(&mut self, texts: Vec<String>) -> Answer<Handle> {
        Ok(self.table.push(Geometries::parse(&texts)?)?)
    }

    fn decode(&mut self, encoded: Vec<Vec<u8>>) -> Answer<Handle> {
        Ok(self.table.push(Geometries::decode(&encoded)?)?)
    }

    fn join(&mut self, batches: Vec<Handle>) -> Answer<Handle> {
        let joined =
            Geometries::join(&batches.iter().map(|batch| self.table.get(batch)).collect::<Result<Vec<_>, _>>()?)?;
        Ok(self.table.push(joined)?)
    }

    fn select(&mut self, geometries: Handle, indices: Vec<u32>) -> Answer<Handle> {
        self.derive(geometries, |_, all| Ok(all.select(&indices)?))
    }

    fn type_codes(&mut self, geometries: Handle) -> Result<Vec<u32>> {
        Ok(self.table.get(&geometries)?.type_codes())
    }

    fn bounds(&mut self, geometries: Handle) -> Result<Vec<Option<Bounds>>> {
        Ok(self.table.get(&geometries)?.bounds().into_iter().map(|bounds| bounds.map(to_bounds)).collect())
    }

    fn vertex_counts(&mut self, geometries: Handle) -> Result<Vec<u32>> {
        Ok(self.table.get(&geometries)?.vertex_counts())
    }

    fn measures(&mut self, geometries: Handle) -> Result<Vec<Measure>> {
        Ok(self.table.get(&geometries)?.measures().into_iter().map(|(area, length)| Measure { area, length }).collect())
    }

    fn paths(&mut self, geometries: Handle, index: u32) -> Answer<Vec<Vec<Point>>> {
        Ok(self.table.get(&geometries)?.paths(index)?.into_iter().map(to_points).collect())
    }

    fn outlines(&mut self, geometries: Handle) -> Result<Vec<Vec<Path>>> {
        let to_path = |(points, fill)| Path { points: to_points(points), fill };
        Ok(self
            .table
            .get(&geometries)?
            .outlines()
            .into_iter()
            .map(|paths| paths.into_iter().map(to_path).collect())
            .collect())
    }

    fn transform(&mut self, geometries: Handle, transformer: Resource<Transformer>) -> Answer<Handle> {
        self.transform_and_cut(geometries, transformer, Vec::new())
    }

    fn transform_and_cut(
        &mut self,
        geometries: Handle,
        transformer: Resource<Transformer>,
        indices: Vec<u32>,
    ) -> Answer<Handle> {
        self.derive(geometries, |guest, all| {
            Ok(all.transform(guest.table.get(&transformer)?, &indices, &guest.rights.control)?)
        })
    }

    fn affine(&mut self, geometries: Handle, factors: (f64, f64, f64, f64, f64, f64)) -> Answer<Handle> {
        self.derive(geometries, |guest, all| Ok(all.affine(factors.into(), &guest.rights.control)?))
    }

    fn densify(&mut self, geometries: Handle, length: f64) -> Answer<Handle> {
        self.derive(geometries, |guest, all| Ok(all.densify(length, &guest.rights.control)?))
    }

    fn to_multi(&mut self, geometries: Handle) -> Answer<Handle> {
        self.derive(geometries, |_, all| Ok(all.to_multi()))
    }

    fn faults(&mut self, geometries: Handle) -> Answer<Vec<Option<String>>> {
        Ok(self.table.get(&geometries)?.faults(&self.rights.control)?)
    }

    fn repair(&mut self, geometries: Handle, indices: Vec<u32>, keep_collapsed: bool) -> Answer<Handle> {
        self.derive(geometries, |guest, all| Ok(all.repair(&indices, keep_collapsed, &guest.rights.control)?))
    }

    fn union(&mut self, geometries: Handle) -> Answer<Handle> {
        self.derive(geometries, |guest, all| Ok(all.union(&guest.rights.control)?))
    }

    fn intersects(&mut self, geometries: Handle, region: Resource<Region>) -> Answer<Vec<bool>> {
        Ok(self.table.get(&geometries)?.intersects(self.table.get(&region)?, &self.rights.control)?)
    }

    fn clip(&mut self, geometries: Handle, region: Resource<Region>) -> Answer<Handle> {
        self.derive(geometries, |guest, all| Ok(all.clip(guest.table.get(&region)?, &guest.rights.control)?))
    }

    fn buffer(
        &mut self,
        geometries: Handle,
        distance: f64,
        segments: u32,
        ground: Option<Resource<Crs>>,
    ) -> Answer<Handle> {
        let ground = self.ground(ground)?;
        self.derive(geometries, |guest, all| {
            Ok(all.buffer(distance, segments, ground.as_ref(), &guest.rights.control)?)
        })
    }

    fn simplify(
        &mut self,
        geometries: Handle,
        method: String,
        tolerance: f64,
        topology: String,
        ground: Option<Resource<Crs>>,
    ) -> Answer<Handle> {
        let ground = self.ground(ground)?;
        let how = Simplification { method: &method, tolerance, topology: &topology, ground: ground.as_ref() };
        self.derive(geometries, |guest, all| Ok(all.simplify(&how, &guest.rights.control)?))
    }

    fn rasterize(&mut self, geometries: Handle, width: u32, height: u32, all_touched: bool) -> Answer<Vec<u8>> {
        Ok(self.table.get(&geometries)?.rasterize(width, height, all_touched)?)
    }

    fn drop(&mut self, geometries: Handle) -> Result<()> {
        self.release(geometries)
    }
}

impl HostRegion for Guest {
    fn of(&mut self, geometries: Handle) -> Answer<Resource<Region>> {
        let region = Region::of(self.table.get(&geometries)?)?;
        Ok(self.table.push(region)?)
    }

    fn drop(&mut self, region: Resource<Region>) -> Result<()> {
        self.release(region)
    }
}
