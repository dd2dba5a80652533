//! `render` and `map`: pictures of the data for the agent, and a page to explore it for the person.

mod charts;
mod drawing;
mod layers;
mod maps;
mod page;
mod picture;
mod render;
mod steps;
mod view;

use geowarrant_kit::prelude::*;

plugin! {
    name: "render",
    capabilities: ["documents", "provenance", "state"],
    tools: [render::Render, page::Map],
    resources: [page::App, page::MapData],
}
