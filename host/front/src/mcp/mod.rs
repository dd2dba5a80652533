//! The MCP front door, and the only module that knows rmcp.

mod client;
mod confirmation;
mod http;
mod instructions;
mod server;
mod tasks;
mod underway;

pub use client::Client;
pub use http::Endpoint;
pub use server::{serve_stdio, tool_list};

/// Where a failure's code and details travel.
const ERROR_META_KEY: &str = "geowarrant/error";
