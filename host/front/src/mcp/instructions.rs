//! What a client is told at the start. Some clients drop it, so the tools' own descriptions say all of it too.

use geowarrant_protocol::HostSettings;

const GENERAL: &str = "GIS tools for the files in the user's workspace; relative paths start there. \
Find files with workspace_list, inspect one before you change it, and look at results with render. \
help finds the tool for a task, and call_tool runs those that are not listed. \
A tool that involves a choice of method, such as a CRS, first refuses with measurements of the data. \
Read them, then change the choice or repeat the call with `justifications` as the refusal lays out. \
Reasons are remembered and attached to the output. \
A hazard means that the result will probably be wrong: acknowledge one only when you can say why it is acceptable, and tell the user. \
Pass on a result's `warnings`. For work of a minute or more set `background`, and follow it with jobs.";

pub fn of(settings: &HostSettings) -> String {
    GENERAL.to_owned() + &of_site(settings)
}

/// What depends on how this server was started. Each sentence begins with a space.
pub fn of_site(settings: &HostSettings) -> String {
    let (access, mut text) = (&settings.network_access, String::new());
    if !access.is_closed() {
        text += " An input may also be an https:// or s3:// URL on the hosts that workspace://configuration lists.";
    }
    if !access.catalogs.is_empty() {
        let names = Vec::from_iter(access.catalogs.iter().map(|(name, _)| name.as_str())).join(", ");
        text += &format!(" `catalog_url` takes these names, and defaults to the first: {names}.");
    }
    if access.earth_engine.is_some() {
        text += " Earth Engine is `ee` in run_code; ee_search finds its datasets, and ee_load brings a result into the workspace.";
    }
    let Some(tenancy) = &settings.tenancy else { return text };
    let shares: String = tenancy.shares.keys().map(|name| format!(" Shared data lies under @{name}/.")).collect();
    format!("{text} The user brings and fetches files with PUT and GET under {}.{shares}", tenancy.files_url)
}
