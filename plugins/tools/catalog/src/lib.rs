//! What the workspaces hold right now, as `workspace_list` and the `catalog://` resources, and the tools that change them.

mod by_crs;
mod facts;
mod file;
mod listing;
mod manage;
mod scenes;
mod search;
mod summary;
mod write;

use geowarrant_kit::prelude::*;

plugin! {
    name: "catalog",
    capabilities: ["catalog", "documents", "filing", "state"],
    tools: [search::WorkspaceList, manage::WorkspaceManage, write::WorkspaceWrite],
    resources: [listing::All, listing::Rasters, listing::Vectors, by_crs::ByCrs, summary::Summary],
}

/// How many datasets one read or call opens.
const MAX_OPENED: usize = 2000;
