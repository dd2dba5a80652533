//! Files, layers and batches.

use geowarrant_geo::WkbType;
use geowarrant_geo::columns::Scalar;
use geowarrant_geo::crs::Crs;
use geowarrant_geo::geometry::Geometries;
use geowarrant_geo::vector::{Batch, Combination, Reader};
use geowarrant_protocol::Error;
use geowarrant_protocol::sync::Locked;
use geowarrant_workspace::remote::services::Need;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::{SharedVector, columns, wit};
use crate::capabilities::bindings::geowarrant::plugin::types::{Bounds, Dataset};
use crate::capabilities::{Answer, Guest, from_bounds, to_bounds};

const MAX_RECORD_BYTES: usize = 8 << 10;

impl Guest {
    fn combined<'a>(
        &mut self,
        reader: &Resource<Reader>,
        sources: &[Option<Resource<Batch>>],
        picks: &[Vec<u32>],
        count: usize,
        added: impl ExactSizeIterator<Item = impl Iterator<Item = Scalar<'a>>>,
    ) -> Answer<Resource<Batch>> {
        let sources = sources.iter().map(|source| source.as_ref().map(|batch| self.table.get(batch)).transpose());
        let batch =
            self.table.get(reader)?.combine_batch(&sources.collect::<Result<Vec<_>, _>>()?, picks, count, added)?;
        Ok(self.table.push(batch)?)
    }
}

impl wit::HostVector for Guest {
    fn open(&mut self, dataset: Dataset) -> Answer<Resource<SharedVector>> {
        let vector = self.call.datasets.vector(self.source(&dataset)?)?;
        self.effects.files_read.extend(vector.files.iter().cloned());
        Ok(self.table.push(vector)?)
    }

    fn need_only(
        &mut self,
        dataset: Dataset,
        bounds: Option<Bounds>,
        crs: Option<String>,
        condition: Option<String>,
    ) -> Answer<()> {
        let source = self.source(&dataset)?;
        if let Some(service) = self.call.host.remote.service(&source.path) {
            // The server would place its features by the CRS that the caller says is wrong.
            *service.need.locked() =
                Need { bounds: bounds.filter(|_| source.crs.is_none()).map(from_bounds), crs, condition };
        }
        Ok(())
    }

    getter!(driver(vector: SharedVector) -> Result<String> = vector.driver.clone());
    getter!(layer_names(vector: SharedVector) -> Result<Vec<String>> = vector.layer_names.clone());

    fn layer(&mut self, vector: Resource<SharedVector>, name: Option<String>) -> Answer<Resource<Reader>> {
        let reader = self.table.get(&vector)?.layer(name.as_deref())?;
        self.effects.layers_read.insert((reader.layer.path().to_string(), reader.layer.name()));
        if let Some(known) = self.call.statements().of(&reader.layer.path().to_string()) {
            let name = reader.layer.name();
            reader.layer.learn(&known.derived_of(&name), &known.stated_of(&name));
        }
        for note in &reader.layer.notes {
            self.warn_caller(&note.code, &note.message);
        }
        Ok(self.table.push(reader)?)
    }

    released_on_drop!(SharedVector);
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
            geometry_type: geometry_type.map(WkbType::from_code),
            keeps_ids: true,
        };
        let layer = Reader::combine(self.destination(&output)?.path, &combination, &self.call.host.geo.registry)?;
        Ok(self.table.push(layer)?)
    }

    fn make_batch(
        &mut self,
        reader: Resource<Reader>,
        base: Option<Resource<Batch>>,
        rows: String,
    ) -> Answer<Resource<Batch>> {
        let count = base.as_ref().map(|base| self.table.get(base).map(Batch::count)).transpose()?;
        let picks = Vec::from_iter(count.map(|count| (0..count as u32).collect()));
        self.combine_batch(reader, Vec::from_iter(base.map(Some)), picks, rows)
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
            geometry_type: geometry_type.map(WkbType::from_code),
            keeps_ids,
        };
        let layer = Reader::combine(self.destination(&output)?.path, &combination, &self.call.host.geo.registry)?;
        Ok(self.table.push(layer)?)
    }

    fn combine_batch(
        &mut self,
        reader: Resource<Reader>,
        sources: Vec<Option<Resource<Batch>>>,
        picks: Vec<Vec<u32>>,
        rows: String,
    ) -> Answer<Resource<Batch>> {
        let rows = serde_json::from_str::<Vec<Vec<serde_json::Value>>>(&rows).ok();
        let rows = rows.filter(|rows| rows.iter().all(|row| row.len() == rows[0].len()));
        let rows = &rows.ok_or_else(|| {
            Error::invalid_argument("A batch needs a list of rows, each with a value for each added column.")
        })?;
        let column = |index: usize| rows.iter().map(move |row| Scalar::of_json(&row[index]));
        self.combined(&reader, &sources, &picks, rows.len(), (0..rows.first().map_or(0, Vec::len)).map(column))
    }

    fn batch_from_columns(
        &mut self,
        reader: Resource<Reader>,
        sources: Vec<Option<Resource<Batch>>>,
        picks: Vec<Vec<u32>>,
        count: u32,
        added: Vec<wit::Column>,
    ) -> Answer<Resource<Batch>> {
        self.combined(&reader, &sources, &picks, count as usize, added.iter().map(columns::from_guest))
    }

    fn order_fields(&mut self, reader: Resource<Reader>, names: Vec<String>) -> Result<()> {
        wasmtime::ensure!(
            self.table.get_mut(&reader)?.order_fields(&names),
            "the fields of a layer in use cannot be ordered"
        );
        Ok(())
    }

    fn read_only(&mut self, reader: Resource<Reader>, fields: Vec<String>, geometry: bool) -> Answer<()> {
        Ok(self.table.get_mut(&reader)?.read_only(&fields, geometry)?)
    }

    getter!(key(reader: Reader) -> Result<Option<String>> = reader.layer.key().map(str::to_owned));

    fn read_all(&mut self, reader: Resource<Reader>) -> Answer<Resource<Batch>> {
        let batch = self.table.get_mut(&reader)?.read_all(&self.control)?;
        Ok(self.table.push(batch)?)
    }

    getter!(geometry_fields(reader: Reader) -> Result<Vec<String>> = reader.layer.geometry_fields.clone());
    fn exact_type(&mut self, reader: Resource<Reader>, field: String) -> Result<Option<String>> {
        Ok(self.table.get(&reader)?.layer.fields.iter().find(|own| own.name == field).and_then(|own| own.exact_type()))
    }

    getter!(name(reader: Reader) -> Result<String> = reader.layer.name());

    fn crs(&mut self, reader: Resource<Reader>) -> Answer<Option<Resource<Crs>>> {
        let crs = self.table.get(&reader)?.layer.crs()?;
        Ok(crs.map(|crs| self.table.push(crs)).transpose()?)
    }

    getter!(geometry_type(reader: Reader) -> Result<Option<u32>> = reader.layer.geometry_type.map(WkbType::code));

    fn fields(&mut self, reader: Resource<Reader>) -> Result<Vec<wit::Field>> {
        let fields = &self.table.get(&reader)?.layer.fields;
        Ok(fields.iter().map(|field| wit::Field { name: field.name.clone(), dtype: field.dtype.to_owned() }).collect())
    }

    getter!(quantity_records(reader: Reader) -> Result<String> = serde_json::Value::from(reader.layer.quantities().clone()).to_string());

    fn set_quantity_record(&mut self, reader: Resource<Reader>, field: String, record: String) -> Result<()> {
        wasmtime::ensure!(record.len() < MAX_RECORD_BYTES, "a quantity that is too long");
        self.table.get(&reader)?.layer.set_quantity(&field, serde_json::from_str(&record)?);
        Ok(())
    }

    getter!(feature_count(reader: Reader) -> Answer<u64> = reader.layer.feature_count()?);

    fn extent(&mut self, reader: Resource<Reader>) -> Answer<Option<Bounds>> {
        Ok(self.table.get_mut(&reader)?.extent(&self.control)?.map(to_bounds))
    }

    fn set_condition(&mut self, reader: Resource<Reader>, condition: String) -> Answer<()> {
        Ok(self.table.get_mut(&reader)?.set_condition(&condition, &self.control)?)
    }

    fn narrow(&mut self, reader: Resource<Reader>, bounds: Bounds) -> Result<()> {
        self.table.get_mut(&reader)?.narrow(from_bounds(bounds));
        Ok(())
    }

    fn next_batch(&mut self, reader: Resource<Reader>, limit: u32) -> Answer<Option<Resource<Batch>>> {
        self.control.check()?;
        let batch = self.table.get_mut(&reader)?.next_batch(limit, &self.control)?;
        Ok(batch.map(|batch| self.table.push(batch)).transpose()?)
    }

    fn sample(&mut self, reader: Resource<Reader>, limit: u32) -> Answer<Resource<Batch>> {
        let batch = self.table.get_mut(&reader)?.sample(limit, &self.control)?;
        Ok(self.table.push(batch)?)
    }

    fn rewind(&mut self, reader: Resource<Reader>) -> Result<()> {
        self.table.get_mut(&reader)?.rewind();
        Ok(())
    }

    released_on_drop!(Reader);
}

impl wit::HostBatch for Guest {
    fn geometries(&mut self, batch: Resource<Batch>) -> Result<Resource<Geometries>> {
        let geometries = self.table.get(&batch)?.geometries.clone();
        Ok(self.table.push(geometries)?)
    }

    getter!(ids(batch: Batch) -> Result<Vec<i64>> = batch.ids().to_vec());
    getter!(count(batch: Batch) -> Result<u32> = batch.count() as u32);

    fn select(&mut self, batch: Resource<Batch>, indices: Vec<u32>) -> Answer<Resource<Batch>> {
        let selected = self.table.get(&batch)?.select(&indices)?;
        Ok(self.table.push(selected)?)
    }

    fn column(&mut self, batch: Resource<Batch>, field: String) -> Answer<String> {
        let batch = self.table.get(&batch)?;
        let column = batch.column(&field)?;
        Ok(serde_json::Value::from_iter((0..batch.count()).map(|row| column.json(row))).to_string())
    }

    fn read_column(&mut self, batch: Resource<Batch>, field: String) -> Answer<wit::Column> {
        Ok(columns::to_guest(&self.table.get(&batch)?.column(&field)?))
    }

    fn rows(&mut self, batch: Resource<Batch>, limit: u32) -> Result<String> {
        let rows = serde_json::to_string(&self.table.get(&batch)?.rows(limit))?;
        if rows.contains(char::REPLACEMENT_CHARACTER) {
            let message =
                "Some letters could not be decoded, and are shown as \u{fffd}. For a shapefile, pass src_encoding.";
            self.warn_caller("unknown_encoding", message);
        }
        Ok(rows)
    }

    released_on_drop!(Batch);
}
