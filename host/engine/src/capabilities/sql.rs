//! The `sql` import.

use geowarrant_geo::crs::Crs;
use geowarrant_geo::geometry::Geometries;
use geowarrant_geo::vector::sql::{self, Database};
use geowarrant_geo::vector::{Batch, Reader};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::sql::{Host, HostAnswer, HostDatabase};
use super::bindings::geowarrant::plugin::vector::Field;
use super::{Answer, Guest};

impl Host for Guest {}

impl HostDatabase for Guest {
    fn new(&mut self, crs: Option<Resource<Crs>>) -> Result<Resource<Database>> {
        let crs = crs.map(|crs| self.table.get(&crs).cloned()).transpose()?;
        Ok(self.table.push(Database::new(crs))?)
    }

    fn add_table(&mut self, database: Resource<Database>, name: String, like: Resource<Reader>) -> Answer<()> {
        let like = self.table.get(&like)?.layer.clone();
        Ok(self.table.get_mut(&database)?.add_table(&name, like)?)
    }

    fn add_layer(&mut self, database: Resource<Database>, name: String, layer: Resource<Reader>) -> Answer<()> {
        let reader = self.table.get_mut(&layer)?;
        reader.rewind();
        let layer = reader.layer.clone();
        Ok(self.table.get_mut(&database)?.add_layer(&name, layer)?)
    }

    fn add_rows(
        &mut self,
        database: Resource<Database>,
        attributes: Resource<Batch>,
        geometries: Resource<Geometries>,
    ) -> Answer<()> {
        let (attributes, geometries) = (self.table.get(&attributes)?.clone(), self.table.get(&geometries)?.clone());
        Ok(self.table.get_mut(&database)?.add_rows(&attributes, &geometries)?)
    }

    fn check(&mut self, database: Resource<Database>, sql: String, params: String) -> Answer<()> {
        Ok(self.table.get(&database)?.check(&sql, &params, &self.control)?)
    }

    fn query(
        &mut self,
        database: Resource<Database>,
        sql: String,
        params: String,
        first: u64,
        limit: u64,
    ) -> Answer<Resource<sql::Answer>> {
        let answer =
            self.table.get(&database)?.query(&sql, &params, first..first.saturating_add(limit), &self.control)?;
        Ok(self.table.push(answer)?)
    }

    released_on_drop!(Database);
}

impl HostAnswer for Guest {
    getter!(fields(answer: sql::Answer) -> Result<Vec<Field>> =
        answer.fields().map(|(name, dtype)| Field { name: name.to_owned(), dtype: dtype.to_owned() }).collect());

    getter!(geometry_name(answer: sql::Answer) -> Result<Option<String>> = answer.geometry_name().map(str::to_owned));
    getter!(row_count(answer: sql::Answer) -> Result<u64> = answer.row_count);

    fn read(
        &mut self,
        answer: Resource<sql::Answer>,
        first: u64,
        limit: u32,
    ) -> Answer<(String, Resource<Geometries>)> {
        let (rows, geometries) = self.table.get(&answer)?.read(first, limit);
        Ok((rows.to_string(), self.table.push(geometries)?))
    }

    fn as_layer(
        &mut self,
        answer: Resource<sql::Answer>,
        output: String,
        names: Vec<String>,
    ) -> Answer<(Resource<Reader>, Resource<Batch>)> {
        let output = self.destination(&output)?.path;
        let (layer, batch) = self.table.get(&answer)?.as_layer(output, &names, &self.call.host.geo.registry)?;
        Ok((self.table.push(layer)?, self.table.push(batch)?))
    }

    released_on_drop!(sql::Answer);
}
