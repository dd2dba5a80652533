//! MCP, and the only module that knows rmcp.

mod client;
mod confirmation;
mod http;
mod instructions;
mod quirks;
mod replies;
mod running_call;
mod server;
mod tasks;
mod tool_list;

pub use client::Client;
pub use http::Endpoint;
pub use server::serve_stdio;
pub use tool_list::listed as listed_tools;

/// Where a failure's code and details travel.
const ERROR_META_KEY: &str = "geowarrant/error";
