//! What a client is told once, so that `tools/list` need not repeat it. `plugins::schema` leaves out what this explains.

use geowarrant_protocol::{HostSettings, Openings};

const GENERAL: &str = "GIS tools for the files in the user's workspace; relative paths start there. `uri` is the input: a path or a query:// handle. \
`output` is the file to write: its extension picks the format unless `driver` does, and `creation_options` are GDAL's. \
Find files with workspace_list, inspect one before you change it, and look at results with render. help has examples and full schemas. \
A tool that involves a choice of method, such as a CRS, first refuses with measurements of the data. \
Read them, then change the choice or repeat the call with `justifications` as the refusal lays out. \
Reasons are remembered and attached to the output. \
A hazard means that the result will probably be wrong: acknowledge one only when you can say why it is acceptable, and tell the user. \
Pass on a result's `warnings`. `overwrite` replaces a file, or the layer of a GeoPackage that `output_layer` names. \
`layer`, `variable` and `band` (default 1) choose within a file. `scaled` false reads stored values, without scale and offset. \
`src_crs`, `src_nodata`, `src_encoding` and `src_decimal` state what is true of an input \
where the file is silent or wrong; they never convert. `x_field` and `y_field` name a table's coordinates. Nested inputs take these too. \
`other_layer`, `other_crs`, `other_encoding`, `other_decimal`, `other_x_field` and `other_y_field` do the same for `other`. \
`data_kind` is inferred unless given: continuous, categorical, count (per cell) or circular (an angle). `limit` is the rows shown, not those written; `offset` takes `next_offset`. \
For work of a minute or more set `background`, and follow it with jobs.";

pub fn of(settings: &HostSettings) -> String {
    let Openings { catalogs, .. } = &settings.openings;
    let mut text = GENERAL.to_owned();
    if !settings.openings.is_closed() {
        text += " An input may also be an https:// or s3:// URL on the hosts that workspace://configuration lists.";
    }
    if !catalogs.is_empty() {
        let names = Vec::from_iter(catalogs.iter().map(|(name, _)| name.as_str())).join(", ");
        text += &format!(" `catalog_url` takes these names, and defaults to the first: {names}.");
    }
    let Some(tenancy) = &settings.tenancy else { return text };
    let shares: String = tenancy.shares.keys().map(|name| format!(" Shared data lies under @{name}/.")).collect();
    format!("{text} The user brings and fetches files with PUT and GET under {}.{shares}", tenancy.files_url)
}
