//! What both queries say about themselves, in gdal-mcp's shape.

use geowarrant_kit::OutputSize;
use geowarrant_kit::handles::Handle;
use geowarrant_kit::prelude::*;

#[output]
pub struct Record {
    /// The handle. Its `uri` is a valid input for every tool until it expires.
    query: Reference,
    /// The file written, if one was asked for.
    output: Option<OutputRef>,
    /// Also the content of the `query://result/{query_id}` resource.
    metadata: Metadata,
}

#[output]
#[derive(Default)]
struct Reference {
    /// `query://result/` and the id.
    uri: String,
    /// Always null, as are size, checksum and driver.
    path: (),
    size: (),
    checksum: (),
    driver: (),
    /// Always empty.
    meta: std::collections::BTreeMap<String, String>,
}

#[output]
struct Metadata {
    /// The query's id, a UUID.
    id: String,
    /// ISO 8601, in UTC.
    created_at: String,
    /// When the handle stops working, unless later queries push it out first.
    expires_at: String,
    /// `raster` or `vector`.
    kind: String,
    /// The input's absolute path.
    source_uri: InputPath,
    /// The geometry as given, or its bounds if it is long.
    geometry: Value,
    /// The other arguments that chose the data.
    filters: Value,
    /// `pixel_count` for each band of the window, or `feature_count`.
    counts: Value,
    /// Of the output, or else of the handle's file.
    size_bytes: OutputSize,
    /// Whether there is an output.
    persisted: bool,
    /// The file or handle that holds the selection.
    output: Option<OutputRef>,
}

impl Record {
    pub fn new(
        handle: Handle,
        source: &Dataset,
        output: Option<&str>,
        geometry: Value,
        filters: Value,
        counts: Value,
    ) -> Self {
        let reference = || output.map(|name| OutputRef::new(name, json!({})));
        Self {
            query: Reference { uri: handle.uri, ..Reference::default() },
            output: reference(),
            metadata: Metadata {
                id: handle.id,
                created_at: handle.created_at,
                expires_at: handle.expires_at,
                kind: source.kind.clone(),
                source_uri: source.path(),
                geometry,
                filters,
                counts,
                size_bytes: OutputSize(output.map_or(handle.output, str::to_owned)),
                persisted: output.is_some(),
                output: reference(),
            },
        }
    }
}

/// A text that the caller gave, short enough to repeat.
pub fn echo(text: &Option<String>) -> Option<String> {
    text.as_deref().map(|text| report::clip(text, 500))
}
