//! `raster_query` and `vector_query`: the part of a dataset in some place, kept under a handle.

mod raster;
mod record;
mod vector;

use geowarrant_kit::handles;
use geowarrant_kit::prelude::*;

plugin! {
    name: "query",
    capabilities: ["handles"],
    tools: [raster::RasterQuery, vector::VectorQuery],
    resources: [QueryResult],
}

const DEFAULT_ROWS: u32 = 20;
/// Of a result, for its rows. The summary and the metadata take the rest.
const ROW_BYTES: usize = 12_000;

/// The metadata of a query's result, until it expires.
#[input]
struct QueryResult {
    query_id: String,
}

impl Resource for QueryResult {
    const URI_TEMPLATE: &str = "query://result/{query_id}";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        Ok(handles::describe(&self.query_id)?.parse()?)
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        Ok(handles::live())
    }
}
