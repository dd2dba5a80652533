//! The `geometry` import.

use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::geometry::{Host, HostGeometries};
use super::bindings::geowarrant::plugin::types::{Bounds, Point};
use super::{Answer, Guest, to_bounds, to_points};
use crate::geo::crs::Transformer;
use crate::geo::vector::Geometries;

pub type SharedGeometries = Arc<Geometries>;
type Handle = Resource<SharedGeometries>;

impl Host for Guest {}

impl HostGeometries for Guest {
    fn type_codes(&mut self, geometries: Handle) -> Result<Vec<u32>> {
        Ok(self.table.get(&geometries)?.type_codes())
    }

    fn bounds(&mut self, geometries: Handle) -> Result<Vec<Option<Bounds>>> {
        Ok(self.table.get(&geometries)?.bounds().into_iter().map(|bounds| bounds.map(to_bounds)).collect())
    }

    fn paths(&mut self, geometries: Handle, index: u32) -> Answer<Vec<Vec<Point>>> {
        Ok(self.table.get(&geometries)?.paths(index)?.into_iter().map(to_points).collect())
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
        let moved = self.table.get(&geometries)?.transform(self.table.get(&transformer)?, &indices)?;
        Ok(self.table.push(Arc::new(moved))?)
    }

    fn to_multi(&mut self, geometries: Handle) -> Answer<Handle> {
        let wrapped = self.table.get(&geometries)?.to_multi();
        Ok(self.table.push(Arc::new(wrapped))?)
    }

    fn drop(&mut self, geometries: Handle) -> Result<()> {
        self.release(geometries)
    }
}
