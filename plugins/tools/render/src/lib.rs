//! `render`, `map` and `report`: pictures of the data, a page to explore it, and a document to hand over.

mod charts;
mod drawing;
mod layers;
mod maps;
mod page;
mod picture;
mod render;
mod reports;
mod request;
mod steps;
mod view;

use geowarrant_kit::prelude::*;

plugin! {
    name: "render",
    capabilities: ["documents", "provenance", "state"],
    tools: [render::Render, page::Map, reports::Report],
    resources: [page::App, page::MapData],
}
