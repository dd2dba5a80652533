//! STAC: describing catalogs, searching them, loading their assets and publishing to them.

mod assets;
mod catalog;
mod describe;
mod edit;
mod fetch;
mod item;
mod load;
mod location;
mod pages;
mod period;
mod prompts;
mod ranking;
mod resources;
mod search;

use geowarrant_kit::prelude::*;

plugin! {
    name: "stac",
    capabilities: ["catalog", "documents", "handles", "http", "provenance", "state"],
    tools: [describe::StacDescribe, search::StacSearch, load::StacLoad, edit::StacEdit],
    resources: [
        resources::CatalogRoot,
        resources::CatalogCollections,
        resources::AvailableCatalogs,
        resources::CatalogConformance,
        resources::CatalogQueryables,
        resources::CollectionMetadata,
        resources::CollectionSchema,
        resources::CollectionExtent,
        resources::ItemProperties,
        resources::ItemAssets,
        resources::ItemGeometry,
        resources::StacExtensions,
        resources::RecentSearches,
        resources::WorkspaceCatalogs,
        resources::WorkspaceConfiguration,
    ],
    workflows: [prompts::SearchMethodology, prompts::TemporalFilter, prompts::CollectionChoice],
}

type Object = serde_json::Map<String, Value>;

/// Some names, for a message.
fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    report::clip(&Vec::from_iter(names.into_iter().map(|name| name.as_ref().to_owned())).join(", "), 600)
}
