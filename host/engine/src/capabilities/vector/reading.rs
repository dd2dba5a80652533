//! Files, layers and batches.

use geowarrant_geo::crs::Crs;
use geowarrant_geo::geometry::Geometries;
use geowarrant_geo::vector::{Batch, Combination, Reader, Vector};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::{SharedVector, wit};
use crate::capabilities::bindings::geowarrant::plugin::types::{Bounds, Dataset};
use crate::capabilities::{Answer, Guest, from_bounds, to_bounds};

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
        self.layers_read.insert((reader.layer.path().to_string(), reader.layer.name()));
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
        let whole =
            |base: &Reader| base.layer.fields.iter().map(|field| (0, field.name.clone(), field.name.clone())).collect();
        let combination = Combination {
            sources: Vec::from_iter(base),
            borrowed: base.map(whole).unwrap_or_default(),
            fields: fields.into_iter().map(|field| (field.name, field.dtype)).collect(),
            geometry_type,
            keeps_ids: true,
        };
        let layer = Reader::combine(self.destination(&output)?.path, &combination)?;
        Ok(self.table.push(layer)?)
    }

    fn make_batch(
        &mut self,
        reader: Resource<Reader>,
        base: Option<Resource<Batch>>,
        rows: String,
    ) -> Answer<Resource<Batch>> {
        let base = base.map(|base| self.table.get(&base)).transpose()?;
        let picks = Vec::from_iter(base.map(|base| (0..base.count() as u32).collect()));
        let batch = self.table.get(&reader)?.combine_batch(&Vec::from_iter(base.map(Some)), &picks, &rows)?;
        Ok(self.table.push(batch)?)
    }

    fn combine(
        &mut self,
        output: String,
        sources: Vec<Resource<Reader>>,
        borrowed: Vec<wit::BorrowedField>,
        fields: Vec<wit::Field>,
        geometry_type: Option<u32>,
        keeps_ids: bool,
    ) -> Answer<Resource<Reader>> {
        let combination = Combination {
            sources: sources.iter().map(|source| self.table.get(source)).collect::<Result<_, _>>()?,
            borrowed: borrowed.into_iter().map(|one| (one.source as usize, one.field, one.name)).collect(),
            fields: fields.into_iter().map(|field| (field.name, field.dtype)).collect(),
            geometry_type,
            keeps_ids,
        };
        let layer = Reader::combine(self.destination(&output)?.path, &combination)?;
        Ok(self.table.push(layer)?)
    }

    fn combine_batch(
        &mut self,
        reader: Resource<Reader>,
        sources: Vec<Option<Resource<Batch>>>,
        picks: Vec<Vec<u32>>,
        rows: String,
    ) -> Answer<Resource<Batch>> {
        let sources = sources.iter().map(|source| source.as_ref().map(|batch| self.table.get(batch)).transpose());
        let batch = self.table.get(&reader)?.combine_batch(&sources.collect::<Result<Vec<_>, _>>()?, &picks, &rows)?;
        Ok(self.table.push(batch)?)
    }

    fn key(&mut self, reader: Resource<Reader>) -> Result<Option<String>> {
        Ok(self.table.get(&reader)?.layer.key().map(str::to_owned))
    }

    fn read_all(&mut self, reader: Resource<Reader>) -> Answer<Resource<Batch>> {
        let batch = self.table.get_mut(&reader)?.read_all(&self.rights.control)?;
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
        Ok(self.table.get_mut(&reader)?.set_condition(&condition, &self.rights.control)?)
    }

    fn narrow(&mut self, reader: Resource<Reader>, bounds: Bounds) -> Result<()> {
        self.table.get_mut(&reader)?.narrow(from_bounds(bounds));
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
        let rows = serde_json::to_string(&self.table.get(&batch)?.rows(limit))?;
        if self.rights.running && rows.contains(char::REPLACEMENT_CHARACTER) {
            let message =
                "Some letters could not be decoded, and are shown as \u{fffd}. For a shapefile, pass src_encoding.";
            self.rights.control.warn("unknown_encoding", message);
        }
        Ok(rows)
    }

    fn drop(&mut self, batch: Resource<Batch>) -> Result<()> {
        self.release(batch)
    }
}
