//! The `catalog://` resources: what the workspaces hold right now.

mod by_crs;
mod file;
mod listing;
mod summary;

use geowarrant_sdk::prelude::*;

plugin! {
    name: "catalog",
    capabilities: ["catalog"],
    resources: [listing::All, listing::Rasters, listing::Vectors, by_crs::ByCrs, summary::Summary],
}

/// How many datasets one read opens to learn their CRS.
const MAX_OPENED: usize = 2000;
