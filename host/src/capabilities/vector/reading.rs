//! Files, layers and batches.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::{SharedVector, wit};
use crate::capabilities::bindings::geowarrant::plugin::types::{Bounds, Dataset};
use crate::capabilities::{Answer, Guest, to_bounds};
use crate::geo::crs::Crs;
use crate::geo::geometry::Geometries;
use crate::geo::vector::{Batch, Reader, Vector};

impl wit::HostVector for Guest {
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

    fn layer(&mut self, vector: Resource<SharedVector>, name: Option<String>) -> Answer<Resource<Reader>> {
        let reader = self.table.get(&vector)?.layer(name.as_deref())?;
        for note in reader.layer.notes.iter().filter(|_| self.rights.running) {
            self.rights.control.warn(&note.code, &note.message);
        }
        Ok(self.table.push(reader)?)
    }

    fn drop(&mut self, vector: Resource<SharedVector>) -> Result<()> {
        self.release(vector)
    }
}

impl wit::HostLayer for Guest {
    fn define(
        &mut self,
        output: String,
        base: Option<Resource<Reader>>,
        fields: Vec<wit::Field>,
        geometry_type: Option<u32>,
    ) -> Answer<Resource<Reader>> {
        let base = base.map(|base| self.table.get(&base)).transpose()?;
        let fields: Vec<_> = fields.into_iter().map(|field| (field.name, field.dtype)).collect();
        let layer = Reader::define(self.destination(&output)?.path, base, &fields, geometry_type)?;
        Ok(self.table.push(layer)?)
    }

    fn make_batch(
        &mut self,
        reader: Resource<Reader>,
        base: Option<Resource<Batch>>,
        rows: String,
    ) -> Answer<Resource<Batch>> {
        let base = base.map(|base| self.table.get(&base)).transpose()?;
        let batch = self.table.get(&reader)?.make_batch(base, &rows)?;
        Ok(self.table.push(batch)?)
    }

    fn name(&mut self, reader: Resource<Reader>) -> Result<String> {
        Ok(self.table.get(&reader)?.layer.name())
    }

    fn crs(&mut self, reader: Resource<Reader>) -> Answer<Option<Resource<Crs>>> {
        let crs = self.table.get(&reader)?.layer.crs()?;
        Ok(crs.map(|crs| self.table.push(crs)).transpose()?)
    }

    fn geometry_type(&mut self, reader: Resource<Reader>) -> Result<Option<u32>> {
        Ok(self.table.get(&reader)?.layer.geometry_type)
    }

    fn fields(&mut self, reader: Resource<Reader>) -> Result<Vec<wit::Field>> {
        let fields = &self.table.get(&reader)?.layer.fields;
        Ok(fields.iter().map(|field| wit::Field { name: field.name.clone(), dtype: field.dtype.to_owned() }).collect())
    }

    fn feature_count(&mut self, reader: Resource<Reader>) -> Answer<u64> {
        Ok(self.table.get(&reader)?.feature_count()?)
    }

    fn extent(&mut self, reader: Resource<Reader>) -> Answer<Option<Bounds>> {
        Ok(self.table.get_mut(&reader)?.extent(&self.rights.control)?.map(to_bounds))
    }

    fn set_condition(&mut self, reader: Resource<Reader>, condition: String) -> Answer<()> {
        Ok(self.table.get_mut(&reader)?.set_condition(&condition)?)
    }

    fn narrow(&mut self, reader: Resource<Reader>, bounds: Bounds) -> Result<()> {
        self.table.get_mut(&reader)?.narrow([bounds.min_x, bounds.min_y, bounds.max_x, bounds.max_y]);
        Ok(())
    }

    fn next_batch(&mut self, reader: Resource<Reader>, limit: u32) -> Answer<Option<Resource<Batch>>> {
        self.rights.control.check()?;
        let batch = self.table.get_mut(&reader)?.next_batch(limit, &self.rights.control)?;
        Ok(batch.map(|batch| self.table.push(batch)).transpose()?)
    }

    fn sample(&mut self, reader: Resource<Reader>, limit: u32) -> Answer<Resource<Batch>> {
        let batch = self.table.get_mut(&reader)?.sample(limit, &self.rights.control)?;
        Ok(self.table.push(batch)?)
    }

    fn rewind(&mut self, reader: Resource<Reader>) -> Result<()> {
        self.table.get_mut(&reader)?.rewind();
        Ok(())
    }

    fn drop(&mut self, reader: Resource<Reader>) -> Result<()> {
        self.release(reader)
    }
}

impl wit::HostBatch for Guest {
    fn geometries(&mut self, batch: Resource<Batch>) -> Result<Resource<Geometries>> {
        let geometries = self.table.get(&batch)?.geometries.clone();
        Ok(self.table.push(geometries)?)
    }

    fn ids(&mut self, batch: Resource<Batch>) -> Result<Vec<i64>> {
        Ok(self.table.get(&batch)?.ids())
    }

    fn select(&mut self, batch: Resource<Batch>, indices: Vec<u32>) -> Answer<Resource<Batch>> {
        let selected = self.table.get(&batch)?.select(&indices)?;
        Ok(self.table.push(selected)?)
    }

    fn column(&mut self, batch: Resource<Batch>, field: String) -> Answer<String> {
        Ok(serde_json::Value::from(self.table.get(&batch)?.column(&field)?).to_string())
    }

    fn rows(&mut self, batch: Resource<Batch>, limit: u32) -> Result<String> {
        Ok(serde_json::to_string(&self.table.get(&batch)?.rows(limit))?)
    }

    fn drop(&mut self, batch: Resource<Batch>) -> Result<()> {
        self.release(batch)
    }
}
