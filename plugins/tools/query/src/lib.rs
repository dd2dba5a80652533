//! `raster_query` and `vector_query`: the part of a dataset in some place, kept under a handle.

mod raster;
mod record;
mod vector;

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::{Place, handles};

plugin! {
    name: "query",
    capabilities: ["crs", "raster", "geometry", "vector", "handles"],
    tools: [raster::RasterQuery, vector::VectorQuery],
    domains: [],
    resources: [QueryResult],
}

/// Of a result, for its rows. The summary and the metadata take the rest.
const ROW_BYTES: usize = 12_000;

/// Which rows a result shows. The handle and any output always hold them all.
#[input]
struct Page {
    /// How many rows to show. Default 20. The handle and output hold them all.
    #[schemars(range(max = 1000))]
    limit: Option<u32>,
    /// How many to skip; a result's next_offset goes on.
    offset: Option<u64>,
}

impl Page {
    fn rows(&self) -> std::ops::Range<u64> {
        let first = self.offset.unwrap_or(0);
        first..first.saturating_add(self.limit.unwrap_or(20).into())
    }

    /// Cuts the rows to size, and says where the next page begins.
    fn finish(&self, rows: &mut Vec<Value>, total: u64) -> Option<u64> {
        let had_rows = !rows.is_empty();
        if report::fit(rows, &mut ROW_BYTES.clone()) > 0 {
            call::warn(
                "truncated",
                format!(
                    "Only {} row(s) fit in the result. Go on with next_offset, or ask for fewer attributes or bands.",
                    rows.len()
                ),
            );
        }
        // A row too large to show is passed over, or paging would never end.
        Some(self.rows().start + rows.len().max(had_rows.into()) as u64).filter(|next| *next < total)
    }
}

fn plan(place: &Place, crs: Option<&str>, purpose: Option<&str>, dataset: &Dataset) -> Result<Plan> {
    let choice = json!({"geometry": place.brief()?, "purpose": purpose.map(|text| report::clip(text, 1000))});
    Ok(Plan::new().decide("spatial_query", choice, dataset).in_context(json!({"geometry_crs": crs})))
}

/// The metadata of a query's result, until it expires.
#[input]
struct QueryResult {
    query_id: String,
}

impl Resource for QueryResult {
    const NAME: &str = "query_result";
    const URI_TEMPLATE: &str = "query://result/{query_id}";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        Ok(handles::describe(&self.query_id)?.parse()?)
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        Ok(handles::live())
    }
}
