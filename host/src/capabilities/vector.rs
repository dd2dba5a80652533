//! The `vector` import.

use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::types::Dataset;
use super::bindings::geowarrant::plugin::vector::{
    Field, Host, HostBatch, HostLayer, HostVector, HostVectorLayout, HostVectorWriter,
};
use super::geometry::SharedGeometries;
use super::{Answer, Guest, finished_writer};
use crate::geo::crs::Crs;
use crate::geo::vector::{Batch, Layer, Layout, Vector, Writer};

pub type SharedVector = Arc<Vector>;
/// None once finished.
pub type OpenWriter = Option<Writer>;

impl Host for Guest {}

impl HostVector for Guest {
    fn open(&mut self, dataset: Dataset) -> Answer<Resource<SharedVector>> {
        let vector = Vector::open(self.source(&dataset)?)?;
        self.files_read.extend(vector.files.iter().cloned());
        Ok(self.table.push(vector)?)
    }

    fn driver(&mut self, vector: Resource<SharedVector>) -> Result<String> {
        Ok(self.table.get(&vector)?.driver.clone())
    }

    fn layer_names(&mut self, vector: Resource<SharedVector>) -> Result<Vec<String>> {
        Ok(self.table.get(&vector)?.layer_names.clone())
    }

    fn layer(&mut self, vector: Resource<SharedVector>, name: Option<String>) -> Answer<Resource<Layer>> {
        let layer = self.table.get(&vector)?.layer(name.as_deref())?;
        Ok(self.table.push(layer)?)
    }

    fn drop(&mut self, vector: Resource<SharedVector>) -> Result<()> {
        self.release(vector)
    }
}

impl HostLayer for Guest {
    fn name(&mut self, layer: Resource<Layer>) -> Result<String> {
        Ok(self.table.get(&layer)?.name())
    }

    fn crs(&mut self, layer: Resource<Layer>) -> Answer<Option<Resource<Crs>>> {
        let crs = self.table.get(&layer)?.crs()?;
        Ok(crs.map(|crs| self.table.push(crs)).transpose()?)
    }

    fn geometry_type(&mut self, layer: Resource<Layer>) -> Result<Option<u32>> {
        Ok(self.table.get(&layer)?.geometry_type())
    }

    fn fields(&mut self, layer: Resource<Layer>) -> Result<Vec<Field>> {
        let fields = self.table.get(&layer)?.fields();
        Ok(fields.into_iter().map(|(name, dtype)| Field { name, dtype: dtype.to_owned() }).collect())
    }

    fn feature_count(&mut self, layer: Resource<Layer>) -> Answer<u64> {
        Ok(self.table.get(&layer)?.feature_count()?)
    }

    fn next_batch(&mut self, layer: Resource<Layer>, limit: u32) -> Answer<Option<Resource<Batch>>> {
        self.rights.control.check()?;
        let batch = self.table.get(&layer)?.next_batch(limit)?;
        Ok(batch.map(|batch| self.table.push(batch)).transpose()?)
    }

    fn sample(&mut self, layer: Resource<Layer>, limit: u32) -> Answer<Resource<Batch>> {
        let batch = self.table.get(&layer)?.sample(limit, &self.rights.control)?;
        Ok(self.table.push(batch)?)
    }

    fn rewind(&mut self, layer: Resource<Layer>) -> Result<()> {
        self.table.get(&layer)?.rewind();
        Ok(())
    }

    fn drop(&mut self, layer: Resource<Layer>) -> Result<()> {
        self.release(layer)
    }
}

impl HostBatch for Guest {
    fn geometries(&mut self, batch: Resource<Batch>) -> Result<Resource<SharedGeometries>> {
        let geometries = self.table.get(&batch)?.geometries.clone();
        Ok(self.table.push(geometries)?)
    }

    fn rows(&mut self, batch: Resource<Batch>, limit: u32) -> Result<String> {
        Ok(serde_json::to_string(&self.table.get(&batch)?.rows(limit))?)
    }

    fn drop(&mut self, batch: Resource<Batch>) -> Result<()> {
        self.release(batch)
    }
}

impl HostVectorLayout for Guest {
    fn new(&mut self, output: String, like: Resource<Layer>, crs: Resource<Crs>) -> Result<Resource<Layout>> {
        let like = self.table.get(&like)?.clone();
        let layout = Layout {
            destination: self.destination(&output)?,
            crs: self.table.get(&crs)?.clone(),
            geometry_type: like.geometry_type().unwrap_or(0),
            like,
        };
        Ok(self.table.push(layout)?)
    }

    fn set_geometry_type(&mut self, layout: Resource<Layout>, code: u32) -> Result<()> {
        self.table.get_mut(&layout)?.geometry_type = code;
        Ok(())
    }

    fn enforces_geometry_type(&mut self, layout: Resource<Layout>) -> Result<bool> {
        Ok(self.table.get(&layout)?.enforces_geometry_type())
    }

    fn check(&mut self, layout: Resource<Layout>) -> Answer<()> {
        self.table.get(&layout)?.check()?;
        Ok(())
    }

    fn create(&mut self, layout: Resource<Layout>) -> Answer<Resource<OpenWriter>> {
        let layout = self.table.get(&layout)?.clone();
        self.begin_writing(&layout.destination)?;
        let writer = Writer::create(&layout, &self.rights.control)?;
        Ok(self.table.push(Some(writer))?)
    }

    fn drop(&mut self, layout: Resource<Layout>) -> Result<()> {
        self.release(layout)
    }
}

impl HostVectorWriter for Guest {
    fn write(
        &mut self,
        handle: Resource<OpenWriter>,
        attributes: Resource<Batch>,
        geometries: Resource<SharedGeometries>,
    ) -> Answer<()> {
        // After a failed write the writer stays taken, so a partial layer cannot be finished.
        let mut writer = self.table.get_mut(&handle)?.take().ok_or_else(finished_writer)?;
        writer.write(self.table.get(&attributes)?, self.table.get(&geometries)?, &self.rights.control)?;
        *self.table.get_mut(&handle)? = Some(writer);
        Ok(())
    }

    fn finish(&mut self, writer: Resource<OpenWriter>) -> Answer<()> {
        let writer = self.table.get_mut(&writer)?.take().ok_or_else(finished_writer)?;
        let staged = writer.finish(&self.rights.control)?;
        self.hand_over(staged);
        Ok(())
    }

    fn drop(&mut self, writer: Resource<OpenWriter>) -> Result<()> {
        self.release(writer)
    }
}
